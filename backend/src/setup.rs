//! The optional parts that a user can install for themselves. Nothing is installed unasked.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::files::{self, FileError, Folders};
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

impl Order<'_> {
    /// For a part that the program carries.
    pub fn refuse_source(&self) -> Result<(), SetupError> {
        let complaint = "that is part of Frameglass, so there is nothing to install it from; leave out --from";
        self.from.map_or(Ok(()), |_| Err(SetupError::Other(complaint.to_owned())))
    }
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

/// In lower-case hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Where a part is put together, so that it is installed whole or not at all.
pub struct Staging(tempfile::TempDir);

impl Staging {
    pub fn new(folders: &Folders) -> Result<Self, FileError> {
        files::create_folder(&folders.data)?;
        tempfile::tempdir_in(&folders.data).map(Self).map_err(FileError::io("write to", &folders.data))
    }

    /// For anything that is not to be kept.
    pub fn scratch(&self) -> &Path {
        self.0.path()
    }

    /// The folder to make and fill.
    pub fn new_folder(&self) -> PathBuf {
        self.scratch().join("new")
    }

    /// The old copy leaves with the staging folder. A program that has it loaded keeps its mapping.
    pub fn put_in_place(self, target: &Path) -> Result<(), FileError> {
        let moved_away = if target.exists() { fs::rename(target, self.scratch().join("old")) } else { Ok(()) };
        moved_away.and_then(|()| fs::rename(self.new_folder(), target)).map_err(FileError::io("install into", target))
    }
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
