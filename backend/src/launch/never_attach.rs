//! The file that names the programs which the probe leaves alone. The probe reads it itself, in each program.

use std::path::PathBuf;

use frameglass_wire::attach;

use crate::files::{self, FileError, Folders};

pub fn path(folders: &Folders) -> PathBuf {
    folders.config.join(attach::LIST_NAME)
}

/// Writes the usual list unless there is one.
pub(super) fn ensure(folders: &Folders) -> Result<PathBuf, FileError> {
    let path = path(folders);
    if path.exists() { Ok(path) } else { files::save(&path, attach::USUAL_LIST.as_bytes()).map(|()| path) }
}

/// The list in force, or why the probe cannot make sense of the file.
pub fn read(folders: &Folders) -> Result<String, FileError> {
    let path = path(folders);
    match path.metadata() {
        Err(_) => return Ok(attach::USUAL_LIST.to_owned()),
        Ok(file) if !file.is_file() => return Err(FileError::refused(&path, "is not a file")),
        Ok(file) if file.len() > attach::LONGEST_LIST_BYTES as u64 => {
            return Err(FileError::refused(&path, "is larger than the limit of 64 KiB"));
        }
        Ok(_) => {}
    }
    let text = String::from_utf8(std::fs::read(&path).map_err(FileError::io("read", &path))?).ok();
    text.filter(|text| !text.contains('\0')).ok_or_else(|| FileError::refused(&path, "must be saved as UTF-8"))
}
