//! Where Frameglass keeps its files, and how it reads and writes them. Only their owner can read them.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use ron::extensions::Extensions;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) mod trash;

/// The longest preset or settings file.
const LONGEST_RON_MIB: u64 = 1;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{}:{line}:{column}: {message}", path.display())]
    Syntax { path: PathBuf, line: usize, column: usize, message: String },
    #[error("{} {what}", path.display())]
    Refused { path: PathBuf, what: String },
}

impl FileError {
    /// For `map_err`.
    pub fn io(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    pub fn refused(path: &Path, what: impl Into<String>) -> Self {
        Self::Refused { path: path.to_owned(), what: what.into() }
    }
}

#[derive(Clone, Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub data: PathBuf,
}

impl Folders {
    /// Follows the XDG variables.
    pub fn from_environment() -> Result<Self, etcetera::HomeDirError> {
        let base = etcetera::base_strategy::Xdg::new()?;
        Ok(Self { config: base.config_dir().join("frameglass"), data: base.data_dir().join("frameglass") })
    }

    /// `XDG_DATA_HOME`, where the desktop and the Vulkan loader look.
    pub fn data_home(&self) -> &Path {
        self.data.parent().unwrap_or(&self.data)
    }

    pub fn presets(&self) -> PathBuf {
        self.config.join("presets")
    }

    /// For sockets.
    pub fn runtime(&self) -> PathBuf {
        let base = etcetera::base_strategy::Xdg::new().ok().and_then(|base| base.runtime_dir());
        base.map_or_else(|| self.data.join("running"), |base| base.join("frameglass"))
    }

    pub fn library(&self) -> PathBuf {
        self.data.join("sessions")
    }
}

pub fn create_folder(path: &Path) -> Result<(), FileError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(FileError::io("create", path))
}

/// Replaces a file in one step, so that a failure leaves the old one whole and a program that has it open undisturbed.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), FileError> {
    let attempt = || {
        // A link keeps pointing at the file, and a pipe or device is written to instead of being replaced.
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return write(&mut File::options().write(true).open(path)?);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        fs::metadata(folder)?;
        let mut temporary = tempfile::Builder::new().prefix(".frameglass-").tempfile_in(folder)?;
        write(temporary.as_file_mut())?;
        temporary.as_file().sync_data()?;
        temporary.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    attempt().map_err(FileError::io("write", path))
}

/// Like `replace`, for one of our own files, whose folder may not exist yet.
pub fn save(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    path.parent().map(create_folder).transpose()?;
    replace(path, |file| file.write_all(bytes))
}

pub(crate) fn ron_options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME)
}

/// The text of `source`, which is the file at `path` or what that unpacks to.
pub(crate) fn read_text(path: &Path, source: impl Read, most_mib: u64) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    source.take((most_mib << 20) + 1).read_to_end(&mut bytes).map_err(FileError::io("read", path))?;
    if bytes.len() as u64 > most_mib << 20 {
        return Err(FileError::refused(path, format!("is larger than the limit of {most_mib} MiB")));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

pub(crate) fn load_ron<T: DeserializeOwned>(path: &Path) -> Result<T, FileError> {
    parse_ron(path, &read_text(path, File::open(path).map_err(FileError::io("read", path))?, LONGEST_RON_MIB)?)
}

pub(crate) fn parse_ron<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, FileError> {
    ron_options().from_str(text).map_err(|error| FileError::Syntax {
        path: path.to_owned(),
        line: error.span.end.line,
        column: error.span.end.col,
        message: crate::event::printable(&error.code.to_string()),
    })
}

pub(crate) fn save_ron(path: &Path, value: &impl Serialize) -> Result<(), FileError> {
    let text = ron_options().to_string_pretty(value, ron::ser::PrettyConfig::new().depth_limit(2));
    let text = text.map_err(io::Error::other).map_err(FileError::io("write", path))?;
    save(path, format!("{text}\n").as_bytes())
}

/// What was loaded from `path`, to be changed and saved again. If the file is damaged, that would destroy what its owner
/// may want to repair, so it gets another name, which the remark tells.
pub fn or_set_aside<T: Default>(path: &Path, loaded: Result<T, FileError>) -> Result<(T, Option<String>), FileError> {
    let damage = match loaded {
        Err(error @ (FileError::Syntax { .. } | FileError::Refused { .. })) => error,
        other => return other.map(|value| (value, None)),
    };
    Ok((T::default(), Some(format!("A damaged file was kept as {} ({damage})", set_aside(path, "damaged")?.display()))))
}

/// Adds an extension to a file's name, with a number if that is taken.
pub(crate) fn set_aside(path: &Path, extension: &str) -> Result<PathBuf, FileError> {
    let numbered = (2..).map(|number| format!("{extension}-{number}"));
    let mut names = [extension.to_owned()].into_iter().chain(numbered).map(|it| path.with_added_extension(it));
    let aside = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
    fs::rename(path, &aside).map(|()| aside).map_err(FileError::io("set aside", path))
}

/// Whether nobody but root can change a file, or where its path leads.
pub(crate) fn is_roots_alone(path: &Path) -> bool {
    let is_roots = |path: &Path| path.metadata().is_ok_and(|found| found.uid() == 0 && found.mode() & 0o022 == 0);
    path.is_absolute()
        && fs::canonicalize(path).is_ok_and(|real| path.ancestors().chain(real.ancestors()).all(is_roots))
}

/// What a folder holds. A missing folder holds nothing.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The files of a folder that have an extension, in any letter case.
pub(crate) fn with_extension(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = entries(folder)
        .filter(|path| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension)))
        .collect();
    paths.sort();
    paths
}

/// Removes those of these files and folders that exist, and returns them.
pub fn remove(paths: impl IntoIterator<Item = PathBuf>) -> Result<Vec<PathBuf>, FileError> {
    let remove = |path: PathBuf| {
        let result = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
        result.map_err(FileError::io("remove", &path)).map(|()| path)
    };
    paths.into_iter().filter(|path| path.symlink_metadata().is_ok()).map(remove).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_a_folder_that_others_can_write_to_is_not_roots_alone() {
        let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
        assert!(!is_roots_alone(file.path()) && !is_roots_alone(Path::new("bin/sh")));
        assert!(is_roots_alone(Path::new("/bin/sh")));
    }
}
