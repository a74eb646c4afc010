//! Starts a game with the probe loaded, changing nothing but that game's environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use frameglass_wire::attach;

use crate::files::{FileError, Folders};
use crate::setup::{Order, Part, SetupError};
use unpack::Layer;

pub mod flatpak;
pub mod layer;
pub mod never_attach;
mod unpack;

pub const PARTS: &[&Part] = &[&layer::PART, &flatpak::PART];

pub const ANTI_CHEAT_CAUTION: &str =
    "The probe runs inside the game, and anti-cheat software may kick or ban for that.";

/// What an unset `XDG_DATA_DIRS` stands for. The drivers are found there, so it must stay in the list.
const USUAL_DATA_FOLDERS: &str = "/usr/local/share:/usr/share";
/// Counter-Strike 2, by its number in Steam and its files. Its anti-cheat is said to object to preloaded libraries.
const CS2_APP_ID: &str = "730";
const LAYER_ONLY_PROGRAMS: [&str; 4] = ["proton", "umu-run", "cs2", "cs2.sh"];

/// The probe's libraries, as the program carries them.
#[derive(Clone, Copy)]
pub struct Probe {
    pub library: &'static [u8],
    /// Empty if the program was built without Rust's i686 target.
    pub library_32_bit: &'static [u8],
    /// Differs between builds, so that an upgrade never touches a copy that a game has loaded.
    pub build_id: &'static str,
}

/// The ways into a game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hooks {
    Both,
    /// The layer alone, with nothing preloaded.
    Vulkan,
    OpenGl,
}

impl Hooks {
    /// Proton draws nearly everything with Vulkan, and some of its games do not survive a preloaded library.
    pub fn usual_for(command: &[OsString]) -> Self {
        let is_layer_only = |argument: &OsString| {
            Path::new(argument).file_name().is_some_and(|name| LAYER_ONLY_PROGRAMS.iter().any(|known| name == *known))
        };
        let is_cs2 = std::env::var_os("SteamAppId").is_some_and(|id| id == CS2_APP_ID);
        if is_cs2 || command.iter().any(is_layer_only) { Self::Vulkan } else { Self::Both }
    }
}

impl Probe {
    pub fn folder(self, folders: &Folders) -> PathBuf {
        folders.data.join("probe").join(self.build_id)
    }

    /// Replaces the copies that an earlier build installed. A running game keeps the file that it has loaded.
    pub fn refresh_installed(self, folders: &Folders) -> Result<(), SetupError> {
        let order = Order { folders, probe: self, from: None };
        if layer::is_installed(folders) && !layer::is_up_to_date(folders, self) {
            (layer::PART.install)(&order)?;
        }
        if flatpak::is_installed() && !flatpak::is_up_to_date(self) {
            (flatpak::PART.install)(&order)?;
        }
        Ok(())
    }

    /// Unpacks the probe if need be, and makes `game` load it.
    pub fn load_into(self, game: &mut Command, folders: &Folders, hooks: Hooks) -> Result<(), FileError> {
        if attach::is_disabled() {
            return Ok(());
        }
        let unpack_into = |folder: PathBuf| {
            unpack::require_listable(&folder)?;
            self.unpack(&folder)?;
            self.announce(&folder, &folder, Layer::OfOneGame).map(|()| folder)
        };
        // The home folder may be read-only or full.
        let folder = unpack_into(self.folder(folders))
            .or_else(|error| unpack_into(folders.runtime().join(self.build_id)).map_err(|_| error))?;
        // The probe knows the usual list, so the file is only there to be edited.
        let _ = never_attach::ensure(folders);

        // The installed layer may be of another build, and would count each frame again.
        game.env(attach::DISABLE_VARIABLE, attach::ONLY_INSTALLED);
        let mut put_first = |variable, first: &Path, unset| {
            game.env(variable, with_first(first.as_os_str(), std::env::var_os(variable), unset));
        };
        if hooks != Hooks::OpenGl {
            put_first("XDG_DATA_DIRS", &folder, USUAL_DATA_FOLDERS);
        }
        // The probe goes first: a hook before it may call the driver directly, and leave it no swaps to see.
        let library = unpack::library_for_any_program(&folder);
        match hooks {
            Hooks::Vulkan => {}
            // A space ends an entry of `LD_PRELOAD`, but not one of the search path.
            _ if folder.as_os_str().as_bytes().contains(&b' ') => {
                put_first("LD_LIBRARY_PATH", library.parent().unwrap_or(&folder), "");
                put_first("LD_PRELOAD", Path::new(unpack::LIBRARY_NAME), "");
            }
            _ => put_first("LD_PRELOAD", &library, ""),
        }
        Ok(())
    }
}

/// A list with colons between its entries, which has `first` at its start and nowhere else.
fn with_first(first: &OsStr, list: Option<OsString>, unset: &str) -> OsString {
    let list = list.filter(|list| !list.is_empty()).unwrap_or(unset.into());
    let others = std::env::split_paths(&list).filter(|other| !list.is_empty() && other != first);
    [first.to_owned()].into_iter().chain(others.map(OsString::from)).collect::<Vec<_>>().join(OsStr::new(":"))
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
