//! Finds the GPUs of every DRM driver, from files that can be read without waking one.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use follower::Follower;
pub(crate) use names::AMD_NAMES;
pub(crate) use render_node::RenderNode;

use crate::counter::search;
use crate::files::entries;
use crate::sources::gauge::{SysFile, limit};
use crate::sources::{amd, intel_oa, nvml, perf_monitor};

mod follower;
mod names;
mod render_node;

pub(crate) const SLEEP_STATUS: &str = "power/runtime_status";
/// NVIDIA's driver has no delay in sysfs, and takes its time.
const LONGEST_FALLING_ASLEEP: Duration = Duration::from_secs(30);

pub(crate) fn means_asleep(status: &str) -> bool {
    status.starts_with("suspend")
}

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

    pub fn has_amd_driver(&self) -> bool {
        self.driver == amd::DRIVER
    }

    /// A server's display chip cannot, nor can a card that has no driver or is passed to a virtual machine.
    pub fn can_render(&self) -> bool {
        self.has_nvidia_driver() || self.node_name("renderD").is_some()
    }

    /// Whether it is the same device, under the same driver.
    pub fn is(&self, other: &Self) -> bool {
        (&self.address, &self.driver) == (&other.address, &other.driver)
    }

    /// A file of its folder. Only those that can be read without waking it belong here.
    fn text(&self, file: impl AsRef<Path>) -> Option<String> {
        SysFile::new(self.folder.as_ref()?.join(file)).text().ok().map(str::to_owned)
    }

    /// The vendor and the device.
    pub fn pci_id(&self) -> Option<(u16, u16)> {
        pci_id(&self.text("uevent")?)
    }

    pub(crate) fn amd_chip(&self) -> Option<amd::Chip> {
        Some(amd::Chip::of(self.has_amd_driver().then(|| self.pci_id())??.1, self.folder.as_ref()?))
    }

    /// Whether it is part of a processor.
    pub fn is_integrated(&self) -> bool {
        match self.amd_chip() {
            Some(chip) => chip.is_apu(),
            None => !self.address.contains(':') || (self.has_intel_driver() && self.address.ends_with(":00:02.0")),
        }
    }

    pub fn is_asleep(&self) -> bool {
        self.text(SLEEP_STATUS).is_some_and(|status| means_asleep(&status))
    }

    pub fn drives_display(&self) -> bool {
        let connectors = self.node_folder("card").into_iter().flat_map(|card| entries(&card));
        let states: Vec<_> = connectors.filter_map(|connector| self.text(connector.join("status"))).collect();
        match states.is_empty() {
            // Without modesetting, NVIDIA's driver lists no connectors.
            true => self.text("boot_vga").is_some_and(|is_first| is_first == "1"),
            false => states.iter().any(|state| state == "connected"),
        }
    }

    /// How long it takes at most to fall asleep when nothing uses it. `None` if it never does.
    pub fn falls_asleep_within(&self) -> Option<Duration> {
        let is_managed = self.text("power/control")? == "auto" && self.text(SLEEP_STATUS)? != "unsupported";
        let delay_ms = limit(self.folder.as_ref()?.join("power/autosuspend_delay_ms"));
        let delay = delay_ms.map(|ms| Duration::from_millis(ms as u64).saturating_mul(2) + Duration::from_secs(5));
        (is_managed && !self.drives_display()).then(|| delay.unwrap_or(LONGEST_FALLING_ASLEEP))
    }

    /// The name of its `card` or `renderD` node under `/dev/dri`.
    pub fn node_name(&self, kind: &str) -> Option<std::ffi::OsString> {
        // A GPU that sysfs does not show has its node for an address.
        let node = self.node_folder(kind).or_else(|| Some(PathBuf::from(&self.address)).filter(|it| is_node(it, kind)));
        Some(node?.file_name()?.to_owned())
    }

    /// The sysfs folder of its `card` or `renderD` node. The two are not numbered in step.
    pub fn node_folder(&self, kind: &str) -> Option<PathBuf> {
        entries(&self.folder.as_ref()?.join("drm")).find(|path| is_node(path, kind))
    }

    fn from_device_folder(root: &Path, folder: &Path) -> Option<Self> {
        let uevent = fs::read_to_string(folder.join("uevent")).ok()?;
        let field = |key| field(&uevent, key);
        let mut gpu = Self {
            driver: field("DRIVER").unwrap_or_default().to_owned(),
            folder: Some(fs::canonicalize(folder).ok()?),
            ..Self::default()
        };
        if let Some(class) = field("PCI_CLASS") {
            // Any display class: many laptop GPUs are not VGA controllers.
            u32::from_str_radix(class, 16).ok().filter(|class| class >> 16 == 3)?;
            let (vendor, device) = pci_id(&uevent)?;
            let revision = fs::read_to_string(folder.join("revision")).ok();
            let revision = revision.and_then(|text| u8::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok());
            gpu.name = names::of_pci_device(root, vendor, device, revision);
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

fn field<'a>(uevent: &'a str, key: &str) -> Option<&'a str> {
    uevent.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
}

fn pci_id(uevent: &str) -> Option<(u16, u16)> {
    let (vendor, device) = field(uevent, "PCI_ID")?.split_once(':')?;
    u16::from_str_radix(vendor, 16).ok().zip(u16::from_str_radix(device, 16).ok())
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

/// The GPU that `wanted` names by its number in the list, its address or a part of its name. Unasked, it is the one
/// that games are likeliest to run on: a card before a processor's own graphics, and then the larger.
pub fn choose(gpus: &[Gpu], wanted: Option<&str>) -> Result<Option<Gpu>, UnknownGpu> {
    let Some(wanted) = wanted else {
        let vram = |gpu: &Gpu| gpu.text("mem_info_vram_total").and_then(|bytes| bytes.parse::<u64>().ok());
        let rank = |gpu: &&Gpu| (gpu.can_render(), !gpu.is_integrated(), gpu.has_nvidia_driver(), vram(gpu));
        return Ok(gpus.iter().max_by_key(rank).cloned());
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
