//! Starts a game with the probe loaded, changing nothing but that game's environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::files::{self, FileError, Folders};
use crate::setup::Part;

pub const PARTS: &[&Part] = &[];

const LIBRARY_NAME: &str = "libframeglass_probe.so";
const MANIFEST_PATH: &str = "vulkan/implicit_layer.d/frameglass.json";
/// What an unset `XDG_DATA_DIRS` stands for. The drivers are found there, so it must stay in the list.
const USUAL_DATA_FOLDERS: &str = "/usr/local/share:/usr/share";

/// The probe's library, as the program carries it.
#[derive(Clone, Copy)]
pub struct Probe {
    pub library: &'static [u8],
    /// Differs between builds, so that an upgrade never touches a copy that a game has loaded.
    pub build_id: &'static str,
}

impl Probe {
    pub fn folder(self, folders: &Folders) -> PathBuf {
        folders.data.join("probe").join(self.build_id)
    }

    /// Unpacks the probe if need be, and makes the Vulkan loader of `game` find it.
    pub fn load_into(self, game: &mut Command, folders: &Folders) -> Result<(), FileError> {
        let folder = self.folder(folders);
        let others = std::env::var_os("XDG_DATA_DIRS")
            .filter(|list| !list.is_empty())
            .unwrap_or(OsString::from(USUAL_DATA_FOLDERS));
        let list = [folder.clone()].into_iter().chain(std::env::split_paths(&others).filter(|other| *other != folder));
        let list = std::env::join_paths(list).map_err(|_| {
            FileError::refused(&folder, "has a colon in its path, which the Vulkan loader cannot search")
        })?;
        ensure_file(&folder.join(LIBRARY_NAME), self.library)?;
        ensure_file(&folder.join(MANIFEST_PATH), format!("{:#}", manifest(&folder.join(LIBRARY_NAME))).as_bytes())?;
        game.env("XDG_DATA_DIRS", list);
        Ok(())
    }
}

fn ensure_file(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    if std::fs::read(path).is_ok_and(|existing| existing == bytes) { Ok(()) } else { files::save(path, bytes) }
}

fn manifest(library: &Path) -> serde_json::Value {
    serde_json::json!({
        "file_format_version": "1.2.1",
        "layer": {
            "name": "VK_LAYER_FRAMEGLASS_probe",
            "type": "GLOBAL",
            "library_path": library.to_string_lossy(),
            "library_arch": usize::BITS.to_string(),
            "api_version": "1.4.0",
            "implementation_version": frameglass_wire::VERSION.to_string(),
            "description": "Frame times for Frameglass",
            "disable_environment": { "FRAMEGLASS_DISABLE": "1" },
        },
    })
}

/// A shell command that runs this very program, which need not be on the path.
pub fn own_command(arguments: &str) -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let program = program.to_str().and_then(|path| shlex::try_quote(path).ok()).filter(|path| path.contains('/'));
    format!("{} {arguments}", program.as_deref().unwrap_or("frameglass"))
}

/// What to paste into a game's launch options in Steam.
pub fn steam_option() -> String {
    own_command("run -- %command%")
}
