//! The optional parts that a user can install for themselves. Nothing is installed unasked.

use std::path::{Path, PathBuf};

use crate::files::{FileError, Folders};
use crate::launch::{self, Probe};
use crate::sources::{self, Fix};

pub struct Part {
    /// Its name on the command line.
    pub name: &'static str,
    pub about: &'static str,
    /// Returns what to tell the user.
    pub install: fn(&Order<'_>) -> Result<String, SetupError>,
    /// Returns what was removed.
    pub remove: fn(&Folders) -> Result<Vec<PathBuf>, FileError>,
}

/// What installing a part can draw on.
pub struct Order<'a> {
    pub folders: &'a Folders,
    pub probe: Probe,
    /// A file or folder to install from instead of the network.
    pub from: Option<&'a Path>,
}

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0}")]
    Other(String),
}

pub fn parts() -> impl Iterator<Item = &'static Part> {
    launch::PARTS.iter().chain(sources::PARTS).copied()
}

pub fn named(name: &str) -> Option<&'static Part> {
    parts().find(|part| part.name == name)
}

impl Part {
    pub fn as_fix(&self, advice: &str) -> Fix {
        Fix {
            advice: advice.to_owned(),
            command: launch::own_command(&format!("setup {}", self.name)),
            installs: Some(self.name),
        }
    }
}
