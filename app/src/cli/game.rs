//! Starting a game. It starts even when the probe cannot be loaded.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use frameglass_backend::launch::{Hooks, never_attach};

use super::{folders, tell, warn};

const HOOKS: [(&str, &str, Hooks); 3] = [
    ("both", "The Vulkan layer and the OpenGL hook", Hooks::Both),
    ("vulkan", "The layer alone, with nothing preloaded", Hooks::Vulkan),
    ("opengl", "The preloaded OpenGL hook alone", Hooks::OpenGl),
];

#[derive(clap::Args)]
pub struct Loading {
    /// Which parts of the probe to load [default: both; vulkan for Proton and Counter-Strike 2]
    #[arg(long, value_parser = hooks(), requires = "game")]
    hooks: Option<Hooks>,
}

fn hooks() -> impl TypedValueParser<Value = Hooks> {
    let names = PossibleValuesParser::new(HOOKS.map(|(name, help, _)| PossibleValue::new(name).help(help)));
    names.try_map(|name| HOOKS.iter().find(|known| known.0 == name).map(|known| known.2).ok_or("it is not known"))
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    loading: Loading,
    /// The game and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    game: Vec<OsString>,
}

impl Run {
    pub fn execute(self) -> ExitCode {
        not_started(&self.game, &self.loading.command(&self.game).exec())
    }
}

impl Loading {
    /// `game` is not empty.
    pub fn command(&self, game: &[OsString]) -> Command {
        let mut command = Command::new(&game[0]);
        command.args(&game[1..]);
        let loaded = folders().and_then(|folders| {
            // A list that cannot be read may name this very game.
            never_attach::read(&folders)?;
            Ok(crate::PROBE.load_into(&mut command, &folders, self.hooks.unwrap_or_else(|| Hooks::usual_for(game)))?)
        });
        if let Err(error) = loaded {
            warn(format_args!("the game starts without the probe: {error:#}"));
        }
        command
    }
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
