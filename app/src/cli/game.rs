//! Starting a game. It starts even when the probe cannot be loaded.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

use super::{folders, tell, warn};

#[derive(clap::Args)]
pub struct Run {
    /// The game and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    game: Vec<OsString>,
}

impl Run {
    pub fn execute(self) -> ExitCode {
        not_started(&self.game, &command(&self.game).exec())
    }
}

/// `game` is not empty.
pub fn command(game: &[OsString]) -> Command {
    let mut command = Command::new(&game[0]);
    command.args(&game[1..]);
    if let Err(error) = folders().and_then(|folders| Ok(crate::PROBE.load_into(&mut command, &folders)?)) {
        warn(format_args!("the game starts without the probe: {error:#}"));
    }
    command
}

/// Reports the failure, and returns the status that a shell would.
pub fn not_started(game: &[OsString], error: &io::Error) -> ExitCode {
    tell(format_args!("error: cannot start {}: {error}", game[0].display()));
    ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
}

/// A game that a signal ended gives 128 plus the signal, as in a shell.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
