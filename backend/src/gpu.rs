//! Finds GPUs, from files that can be read without waking one.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::counter::search;
use crate::sources::nvml;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    /// The PCI address, such as `0000:01:00.0`. Card numbers change from boot to boot.
    pub address: String,
    /// The kernel driver, or nothing if none is bound.
    pub driver: String,
    pub name: String,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no GPU \"{}\"{}", wanted.escape_debug(), search::suggestion(known))]
pub struct UnknownGpu {
    wanted: String,
    known: Vec<String>,
}

impl Gpu {
    pub fn has_nvidia_driver(&self) -> bool {
        self.driver == nvml::DRIVER
    }

    pub fn is_asleep(&self, root: &Path) -> bool {
        let status = pci_folder(root).join(&self.address).join("power/runtime_status");
        fs::read_to_string(status).is_ok_and(|status| status.starts_with("suspend"))
    }

    fn from_device_folder(folder: &Path) -> Option<Self> {
        let uevent = fs::read_to_string(folder.join("uevent")).ok()?;
        let field = |key: &str| uevent.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        // Any display class: many laptop GPUs are not VGA controllers.
        u32::from_str_radix(field("PCI_CLASS")?, 16).ok().filter(|class| class >> 16 == 3)?;
        let (vendor, device) = field("PCI_ID")?.split_once(':')?;
        let (vendor, device) = (u16::from_str_radix(vendor, 16).ok()?, u16::from_str_radix(device, 16).ok()?);
        // Entries read "Navi 32 [Radeon RX 7800 XT]", and the part in brackets is what is printed on the box.
        let name = pci_ids::Device::from_vid_pid(vendor, device).map(|device| device.name());
        let name = name.map(|name| name.split_once('[').map_or(name, |(_, retail)| retail.trim_end_matches(']')));
        Some(Self {
            address: field("PCI_SLOT_NAME")?.to_owned(),
            driver: field("DRIVER").unwrap_or_default().to_owned(),
            name: name.map_or_else(|| format!("GPU {vendor:04x}:{device:04x}"), str::to_owned),
        })
    }
}

fn pci_folder(root: &Path) -> PathBuf {
    root.join("sys/bus/pci/devices")
}

/// The GPUs under `root`, by address.
pub fn discover(root: &Path) -> Vec<Gpu> {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let cards = entries(root.join("sys/class/drm")).map(|card| card.join("device"));
    let mut gpus: Vec<_> =
        cards.chain(entries(pci_folder(root))).filter_map(|folder| Gpu::from_device_folder(&folder)).collect();
    // NVML knows better names, and GPUs that a container hides from sysfs. Starting it wakes them all.
    if root == Path::new("/") && !gpus.iter().any(|gpu| gpu.has_nvidia_driver() && gpu.is_asleep(root)) {
        gpus.splice(..0, nvml::gpus());
    }
    gpus.sort_by(|a, b| a.address.cmp(&b.address));
    gpus.dedup_by(|a, b| a.address == b.address);
    gpus
}

/// The GPU that `wanted` names by its number in the list, its address or a part of its name. Unasked, it is the first
/// one that Frameglass has counters for.
pub fn choose(gpus: &[Gpu], wanted: Option<&str>) -> Result<Option<Gpu>, UnknownGpu> {
    let Some(wanted) = wanted else {
        return Ok(gpus.iter().find(|gpu| gpu.has_nvidia_driver()).or(gpus.first()).cloned());
    };
    let part = wanted.to_lowercase();
    let by_number = wanted.parse().ok().filter(|_| wanted.len() == 1).map(|number: usize| gpus.get(number));
    let found = by_number.unwrap_or_else(|| {
        gpus.iter().find(|gpu| gpu.address.ends_with(&part) || gpu.name.to_lowercase().contains(&part))
    });
    found.cloned().map(Some).ok_or_else(|| UnknownGpu {
        wanted: wanted.to_owned(),
        known: gpus.iter().map(|gpu| format!("{} ({})", gpu.address, gpu.name)).collect(),
    })
}
