//! The probe's files: a library for each kind of program, and the manifests that tell the Vulkan loader of them.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use frameglass_wire::attach;

use super::Probe;
use crate::files::{self, FileError};

pub const LIBRARY_NAME: &str = "libframeglass_probe.so";

/// What glibc puts in place of `$PLATFORM`, by the CPU, in 64-bit and in 32-bit programs. The first holds the library.
/// `$LIB` would not do: `lib` means 32 bits on some distributions and 64 on others.
const PLATFORMS: [(u32, &[&str]); 2] =
    [(64, &[std::env::consts::ARCH, "haswell", "xeon_phi"]), (32, &["i686", "i586", "i386"])];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    /// Found through the environment of one game.
    OfOneGame,
    Installed,
}

/// The path for `LD_PRELOAD`, which each program completes for itself.
pub fn library_for_any_program(folder: &Path) -> PathBuf {
    folder.join("$PLATFORM").join(LIBRARY_NAME)
}

pub fn require_listable(folder: &Path) -> Result<(), FileError> {
    if folder.as_os_str().as_bytes().contains(&b':') {
        return Err(FileError::refused(folder, "has a colon in its path, which the Vulkan loader cannot search"));
    }
    Ok(())
}

/// The manifests under a folder of the kind that `XDG_DATA_DIRS` lists.
pub fn manifest_paths(data_folder: &Path) -> [PathBuf; 2] {
    PLATFORMS.map(|(bits, _)| data_folder.join(format!("vulkan/implicit_layer.d/frameglass-{bits}.json")))
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    std::fs::read(path).is_ok_and(|existing| existing == bytes)
}

pub fn ensure_file(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    if holds(path, bytes) { Ok(()) } else { files::save(path, bytes) }
}

impl Probe {
    /// Each library with its place in `PLATFORMS`.
    fn libraries(self) -> impl Iterator<Item = (usize, &'static [u8])> {
        [self.library, self.library_32_bit].into_iter().enumerate().filter(|(_, library)| !library.is_empty())
    }

    pub(super) fn is_unpacked_in(self, folder: &Path) -> bool {
        self.libraries().all(|(index, library)| holds(&library_path(folder, index), library))
    }

    pub(super) fn unpack(self, folder: &Path) -> Result<(), FileError> {
        for (index, library) in self.libraries() {
            ensure_file(&library_path(folder, index), library)?;
            let platforms = PLATFORMS[index].1;
            for alias in platforms[1..].iter().map(|alias| folder.join(alias)) {
                match std::os::unix::fs::symlink(platforms[0], &alias) {
                    Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                    result => result.map_err(FileError::io("create", &alias))?,
                }
            }
        }
        Ok(())
    }

    /// Writes manifests under `data_folder` for the libraries in `folder`.
    pub(super) fn announce(self, folder: &Path, data_folder: &Path, layer: Layer) -> Result<(), FileError> {
        // The loader wants a switch for every layer. That of one game's layer is never set.
        let (name, switch) = match layer {
            Layer::OfOneGame => ("probe", "FRAMEGLASS_DISABLE_LAYER"),
            Layer::Installed => ("installed", attach::DISABLE_VARIABLE),
        };
        self.libraries().try_for_each(|(index, _)| {
            let bits = PLATFORMS[index].0;
            let manifest = serde_json::json!({
                "file_format_version": "1.2.1",
                "layer": {
                    // Older loaders ignore `library_arch`, and keep one layer of each name.
                    "name": format!("VK_LAYER_FRAMEGLASS_{name}_{bits}"),
                    "type": "GLOBAL",
                    "library_path": library_path(folder, index).to_string_lossy(),
                    "library_arch": bits.to_string(),
                    "api_version": "1.4.0",
                    "implementation_version": frameglass_wire::VERSION.to_string(),
                    "description": "Frame times for Frameglass",
                    "disable_environment": { switch: "1" },
                },
            });
            ensure_file(&manifest_paths(data_folder)[index], format!("{manifest:#}").as_bytes())
        })
    }
}

fn library_path(folder: &Path, index: usize) -> PathBuf {
    folder.join(PLATFORMS[index].1[0]).join(LIBRARY_NAME)
}
