//! `control`: the hotkeys' actions as commands, to bind on any desktop.

use anyhow::Result;
use frameglass_backend::control::{self, Action};

use super::Common;

#[derive(clap::Subcommand)]
pub enum Control {
    /// Start or stop recording in the open window
    Record,
    /// Drop a marker, in the open window and in every running `record`
    Mark { label: Option<String> },
    /// Save the last minutes of the open window into the library
    Save,
}

impl Control {
    pub fn execute(self, common: &Common) -> Result<()> {
        let action = match self {
            Self::Record => Action::ToggleRecording,
            Self::Mark { label } => Action::Mark(label.unwrap_or_default()),
            Self::Save => Action::SaveLast,
        };
        let done = control::send(&super::folders()?, &action)?;
        common.print(&done, || done.clone())
    }
}
