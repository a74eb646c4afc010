//! The Vulkan layer, installed for this user, so that a monitor can be opened in the middle of any Vulkan game.

use std::path::PathBuf;

use frameglass_wire::attach;

use super::unpack::{self, Layer};
use super::{ANTI_CHEAT_CAUTION, Probe, never_attach};
use crate::files::{self, FileError, Folders};
use crate::setup::{Order, Part, SetupError};

pub const PART: Part = Part {
    name: "layer",
    about: "The probe in every Vulkan and Proton game, with no launch option; anti-cheat software may object to it",
    install,
    remove,
};

fn folder(folders: &Folders) -> PathBuf {
    folders.data.join("layer")
}

pub fn is_installed(folders: &Folders) -> bool {
    unpack::manifest_paths(folders.data_home())[0].exists()
}

pub fn is_up_to_date(folders: &Folders, probe: Probe) -> bool {
    probe.is_unpacked_in(&folder(folders))
}

fn install(order: &Order<'_>) -> Result<String, SetupError> {
    order.refuse_source()?;
    let (folder, list) = (folder(order.folders), never_attach::ensure(order.folders)?);
    order.probe.unpack(&folder)?;
    order.probe.announce(&folder, order.folders.data_home(), Layer::Installed)?;
    Ok(format!(
        "The layer is installed for the Vulkan games that you start from now on.\n{ANTI_CHEAT_CAUTION} Give such a \
         game the launch option {}=1 %command%, which keeps the layer out of it.\nThe programs in {} are never measured.",
        attach::DISABLE_VARIABLE,
        list.display(),
    ))
}

fn remove(folders: &Folders) -> Result<Vec<PathBuf>, FileError> {
    files::remove(unpack::manifest_paths(folders.data_home()).into_iter().chain([folder(folders)]))
}
