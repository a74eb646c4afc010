//! What can be asked of a running monitor while a game fills the screen: by a hotkey, a command or a button.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use socket::{ControlError, Listener, send};

use crate::event::{Marker, printable};
use crate::files::{FileError, Folders};
use crate::monitor::{Monitor, RecordingState};
use crate::session;
use crate::time::{Span, now_ns};

mod socket;

const LONGEST_LABEL: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    ToggleRecording,
    /// With its label, which may be empty.
    Mark(String),
    SaveLast,
}

#[derive(Debug)]
pub struct Done {
    pub message: String,
    /// A recording that is finished now.
    pub saved: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("recording stopped, and the file keeps what came before: {0}")]
    Stopped(FileError),
    #[error("nothing has been sampled yet")]
    Empty,
}

impl Action {
    /// May wait for the disk. `last` is how much `SaveLast` saves.
    pub fn perform(&self, monitor: &Monitor, folders: &Folders, last: Duration) -> Result<Done, ActionError> {
        let said = |message: String| Done { message, saved: None };
        match self {
            Self::Mark(label) => Ok(said(mark(monitor, label))),
            Self::ToggleRecording if monitor.recording() == RecordingState::Idle => {
                monitor.start_recording(new_name(monitor, folders))?;
                Ok(said("Recording".to_owned()))
            }
            Self::ToggleRecording => {
                let saved = monitor.stop_recording().transpose().map_err(ActionError::Stopped)?;
                let message =
                    saved.as_ref().map_or("Not recording".to_owned(), |path| format!("Saved {}", path.display()));
                Ok(Done { message, saved })
            }
            Self::SaveLast => {
                monitor.catch_up();
                let (mut store, now_ns) = (monitor.snapshot(), now_ns());
                store.setup.game_pid = store.game_in_play().map(|game| game.pid);
                let wanted = Span::new(now_ns - last.as_nanos() as i64, now_ns);
                let span = store.span().and_then(|held| held.clipped_to(wanted)).ok_or(ActionError::Empty)?;
                let path = session::save(&store, span, &new_name(monitor, folders))?;
                let message = format!("Saved the last {} to {}", crate::format::length(span.seconds()), path.display());
                Ok(Done { message, saved: Some(path) })
            }
        }
    }
}

/// Returns what to tell the user.
pub fn mark(monitor: &Monitor, label: &str) -> String {
    let label = printable(&label.trim().chars().take(LONGEST_LABEL).collect::<String>());
    monitor.mark(Marker { time_ns: now_ns(), label });
    "Marker set".to_owned()
}

fn new_name(monitor: &Monitor, folders: &Folders) -> session::Destination {
    let store = monitor.store();
    session::new_name(folders, store.game_in_play().map(|it| it.name.as_str()))
}
