//! The optional parts that a user can install for themselves. Nothing is installed unasked.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::files::{FileError, Folders};
use crate::launch::{self, Probe};
use crate::sources::{Fix, nvidia_pm};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    NvidiaCounters,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0}")]
    Other(String),
}

impl Part {
    pub const ALL: [Self; 1] = [Self::NvidiaCounters];

    /// Its name on the command line, and what it is.
    pub fn about(self) -> (&'static str, &'static str) {
        match self {
            Self::NvidiaCounters => ("nvidia-counters", "NVIDIA's CUPTI library, for hardware counters"),
        }
    }

    pub fn as_fix(self, advice: &str) -> Fix {
        Fix {
            advice: advice.to_owned(),
            command: launch::own_command(&format!("setup {}", self.about().0)),
            installs: Some(self),
        }
    }

    /// Returns what to tell the user.
    pub fn install(self, folders: &Folders, _probe: Probe, from: Option<&Path>) -> Result<String, SetupError> {
        match self {
            Self::NvidiaCounters => {
                Ok(format!("Installed into {}", nvidia_pm::install::install(folders, from)?.display()))
            }
        }
    }

    /// Returns what was removed.
    pub fn remove(self, folders: &Folders) -> Result<Vec<PathBuf>, FileError> {
        match self {
            Self::NvidiaCounters => nvidia_pm::install::remove(folders),
        }
    }
}
