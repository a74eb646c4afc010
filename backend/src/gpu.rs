//! Finds the GPUs of every DRM driver, from files that can be read without waking one.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::counter::search;
use crate::files::entries;
use crate::sources::{intel_oa, nvml, perf_monitor};

mod names;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    /// The PCI address, such as `0000:01:00.0`, or a platform device's name. Card numbers change from boot to boot.
    pub address: String,
    /// The kernel driver, or nothing if none is bound.
    pub driver: String,
    pub name: String,
    /// Its folder in sysfs. A GPU that only NVML knows, or that comes from a recording, has none.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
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

    pub fn has_intel_driver(&self) -> bool {
        intel_oa::DRIVERS.contains(&self.driver.as_str())
    }

    pub fn has_counters(&self) -> bool {
        self.has_nvidia_driver() || self.has_intel_driver() || self.driver == perf_monitor::DRIVER
    }

    pub fn is_asleep(&self) -> bool {
        let status =
            self.folder.as_ref().and_then(|folder| fs::read_to_string(folder.join("power/runtime_status")).ok());
        status.is_some_and(|status| status.starts_with("suspend"))
    }

    /// The sysfs folder of its `card` or `renderD` node. The two are not numbered in step.
    pub fn node_folder(&self, kind: &str) -> Option<PathBuf> {
        entries(&self.folder.as_ref()?.join("drm")).find(|path| is_node(path, kind))
    }

    fn from_device_folder(root: &Path, folder: &Path) -> Option<Self> {
        let uevent = fs::read_to_string(folder.join("uevent")).ok()?;
        let field = |key: &str| uevent.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        let mut gpu = Self {
            driver: field("DRIVER").unwrap_or_default().to_owned(),
            folder: Some(fs::canonicalize(folder).ok()?),
            ..Self::default()
        };
        if let Some(class) = field("PCI_CLASS") {
            // Any display class: many laptop GPUs are not VGA controllers.
            u32::from_str_radix(class, 16).ok().filter(|class| class >> 16 == 3)?;
            let (vendor, device) = field("PCI_ID")?.split_once(':')?;
            let revision = fs::read_to_string(folder.join("revision")).ok();
            let revision = revision.and_then(|text| u8::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok());
            gpu.name = names::of_pci_device(
                root,
                u16::from_str_radix(vendor, 16).ok()?,
                u16::from_str_radix(device, 16).ok()?,
                revision,
            );
            gpu.address = field("PCI_SLOT_NAME")?.to_owned();
        } else {
            // Without a render node it only drives a display.
            gpu.node_folder("renderD")?;
            (gpu.address, gpu.name) =
                (gpu.folder.as_ref()?.file_name()?.to_str()?.to_owned(), format!("{} GPU", gpu.driver));
        }
        Some(gpu)
    }

    /// The name of a PCI device, by the list that is built in.
    pub fn name_of(vendor: u16, device: u16) -> String {
        names::built_in(vendor, device)
    }
}

/// Connectors are named after their card, as in `card1-DP-1`.
fn is_node(path: &Path, kind: &str) -> bool {
    path.file_name().and_then(|name| name.to_str()?.strip_prefix(kind)?.parse::<u32>().ok()).is_some()
}

/// The GPUs under `root`, by address.
pub fn discover(root: &Path) -> Vec<Gpu> {
    let cards =
        entries(&root.join("sys/class/drm")).filter(|path| is_node(path, "card")).map(|card| card.join("device"));
    // NVIDIA's driver has no card unless nvidia-drm is loaded.
    let folders = cards.chain(entries(&root.join("sys/bus/pci/devices")));
    let mut gpus: Vec<_> = folders.filter_map(|folder| Gpu::from_device_folder(root, &folder)).collect();
    gpus.sort_by(|a, b| a.address.cmp(&b.address));
    gpus.dedup_by(|a, b| a.address == b.address);
    // NVML knows better names, and GPUs that a container hides from sysfs. Starting it wakes them all.
    if root == Path::new("/") && !gpus.iter().any(|gpu| gpu.has_nvidia_driver() && gpu.is_asleep()) {
        for found in nvml::gpus() {
            match gpus.binary_search_by(|gpu| gpu.address.cmp(&found.address)) {
                Ok(index) => gpus[index].name = found.name,
                Err(index) => gpus.insert(index, found),
            }
        }
    }
    if gpus.is_empty() { perf_monitor::gpus_without_sysfs(root) } else { gpus }
}

/// The GPU that `wanted` names by its number in the list, its address or a part of its name. Unasked, it is one that
/// Frameglass has counters for, and of those the last: a processor's own graphics come first on the bus.
pub fn choose(gpus: &[Gpu], wanted: Option<&str>) -> Result<Option<Gpu>, UnknownGpu> {
    let Some(wanted) = wanted else {
        return Ok(gpus.iter().max_by_key(|gpu| (gpu.has_nvidia_driver(), gpu.has_counters())).cloned());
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
