//! The desktop's trash, by the freedesktop.org Trash specification 1.0.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{FileError, Folders, create_folder};

pub fn put(path: &Path, folders: &Folders) -> Result<(), FileError> {
    let failure = FileError::io("move to the trash", path);
    let (absolute, name) = (std::path::absolute(path).map_err(&failure)?, path.file_name().unwrap_or_default());
    // A link goes to the trash itself, and not what it points at.
    let folder = fs::canonicalize(absolute.parent().unwrap_or(&absolute)).map_err(&failure)?;
    let trash = trash_for(&folder, folders).map_err(&failure)?;
    ["files", "info"].into_iter().try_for_each(|part| create_folder(&trash.join(part)))?;
    let info = format!(
        "[Trash Info]\nPath={}\nDeletionDate={}\n",
        escaped(&folder.join(name)),
        jiff::Zoned::now().strftime("%Y-%m-%dT%H:%M:%S")
    );
    for number in 1.. {
        let free_name = format!("{}{}", if number == 1 { String::new() } else { format!("{number}-") }, name.display());
        let (info_path, target) =
            (trash.join(format!("info/{free_name}.trashinfo")), trash.join("files").join(free_name));
        if target.symlink_metadata().is_ok() {
            continue;
        }
        // Making the info file claims the name.
        let mut file = match File::create_new(&info_path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
            file => file.map_err(&failure)?,
        };
        let moved = file.write_all(info.as_bytes()).and_then(|()| fs::rename(path, target));
        return moved.inspect_err(|_| drop(fs::remove_file(&info_path))).map_err(failure);
    }
    Ok(())
}

/// The user's own, or for a folder on another disk, the one at that disk's top.
fn trash_for(folder: &Path, folders: &Folders) -> io::Result<PathBuf> {
    let (home, device) = (folders.data.with_file_name("Trash"), folder.metadata()?.dev());
    if home.ancestors().find_map(|path| path.metadata().ok()).is_some_and(|found| found.dev() == device) {
        return Ok(home);
    }
    let top = folder.ancestors().take_while(|path| path.metadata().is_ok_and(|found| found.dev() == device)).last();
    let user = rustix::process::getuid().as_raw();
    let trash = top.unwrap_or(folder).join(format!(".Trash-{user}"));
    match trash.symlink_metadata() {
        Ok(found) if !found.is_dir() || found.uid() != user => {
            Err(io::Error::other(format!("{} is not yours", trash.display())))
        }
        _ => Ok(trash),
    }
}

/// As in a URL.
fn escaped(path: &Path) -> String {
    let escape = |byte: &u8| match byte.is_ascii_alphanumeric() || b"/-_.~".contains(byte) {
        true => char::from(*byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    path.as_os_str().as_bytes().iter().map(escape).collect()
}
