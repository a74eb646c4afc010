//! Steam as a Flatpak, which sees neither our program nor the host's layers.
//!
//! The probe is copied into Steam's own folder, which has the same path inside the sandbox. The monitor's sockets reach
//! it there, because Steam shares the host's network namespace.

use std::path::{Path, PathBuf};

use frameglass_wire::attach;

use super::unpack::{self, Layer};
use super::{ANTI_CHEAT_CAUTION, Hooks, Probe, USUAL_DATA_FOLDERS, never_attach};
use crate::files::{self, FileError, Folders};
use crate::setup::{Order, Part, SetupError};

pub const PART: Part = Part {
    name: "flatpak",
    about: "The probe for games of the Flatpak of Steam, and their launch option",
    install,
    remove,
};

fn steam_folder() -> PathBuf {
    std::env::home_dir().unwrap_or_default().join(".var/app/com.valvesoftware.Steam")
}

fn folder() -> PathBuf {
    steam_folder().join("data/frameglass-probe")
}

pub fn has_steam() -> bool {
    steam_folder().is_dir()
}

pub fn is_up_to_date(probe: Probe) -> bool {
    probe.is_unpacked_in(&folder())
}

pub fn is_installed() -> bool {
    folder().is_dir()
}

/// A launch option made of variables alone. Steam hands it to a shell.
pub fn steam_option(hooks: Hooks) -> String {
    let quoted = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
    let folder = folder();
    let list = format!("{}={}", attach::LIST_VARIABLE, quoted(&folder.join(attach::LIST_NAME)));
    let layer = format!("XDG_DATA_DIRS={}:\"${{XDG_DATA_DIRS:-{USUAL_DATA_FOLDERS}}}\"", quoted(&folder));
    let preload = format!("LD_PRELOAD={}:\"$LD_PRELOAD\"", quoted(&unpack::library_for_any_program(&folder)));
    format!("{list} {} %command%", if hooks == Hooks::OpenGl { preload } else { layer })
}

fn install(order: &Order<'_>) -> Result<String, SetupError> {
    order.refuse_source()?;
    if !has_steam() {
        let missing = "does not exist; install the Flatpak of Steam and start it once";
        return Err(FileError::refused(&steam_folder(), missing).into());
    }
    let folder = folder();
    unpack::require_listable(&folder)?;
    unpack::ensure_file(&folder.join(attach::LIST_NAME), never_attach::read(order.folders)?.as_bytes())?;
    order.probe.unpack(&folder)?;
    order.probe.announce(&folder, &folder, Layer::OfOneGame)?;
    Ok(format!(
        "The launch option for a Vulkan or Proton game:\n  {}\nFor an OpenGL game:\n  {}\n{ANTI_CHEAT_CAUTION}",
        steam_option(Hooks::Vulkan),
        steam_option(Hooks::OpenGl),
    ))
}

fn remove(_: &Folders) -> Result<Vec<PathBuf>, FileError> {
    files::remove([folder()])
}
