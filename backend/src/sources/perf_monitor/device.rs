//! What nouveau's kernel driver tells any program: the chipset, its units and its memory.
//!
//! Every question wakes a sleeping GPU, and starts its wait before the next sleep anew.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use super::{DRIVER, chip};
use crate::counter::{Counter, Offer};
use crate::event::{Reason, Subject, TableId};
use crate::gpu::Gpu;
use crate::monitor::Sink;
use crate::sources::{Context, Problem, Rates, Reader, Request, Source};
use crate::time::Span;

const VRAM_SIZE: u64 = 8;
const CHIPSET: u64 = 11;
const UNITS: u64 = 13;
const VRAM_USED: u64 = 19;
const FIRST_FERMI: u32 = 0xc0;
/// Twice the time that nouveau lets a GPU idle before it sleeps.
const PERIOD_OF_SLEEPER: Duration = Duration::from_secs(10);

/// Through the C library, which is where Mesa's simulated GPUs answer.
#[allow(unsafe_code)]
mod ioctl {
    use std::ffi::{c_char, c_int};
    use std::fs::File;
    use std::os::fd::AsRawFd;

    /// `struct drm_version`: three numbers, and the length and address of the name, the date and the description.
    #[repr(C)]
    struct Version([c_int; 3], [Text; 3]);
    #[repr(C)]
    #[derive(Clone, Copy)]
    struct Text(usize, *mut c_char);

    pub fn is_driven_by(node: &File, driver: &str) -> bool {
        let (mut name, none) = ([0u8; 32], Text(0, std::ptr::null_mut()));
        let mut version = Version([0; 3], [Text(name.len(), name.as_mut_ptr().cast()), none, none]);
        // SAFETY: the kernel writes into `version`, and into `name` no more than its length.
        let status = unsafe { libc::ioctl(node.as_raw_fd(), libc::_IOWR::<Version>(b'd'.into(), 0), &raw mut version) };
        status == 0 && name.get(..version.1[0].0) == Some(driver.as_bytes())
    }

    /// `DRM_IOCTL_NOUVEAU_GETPARAM`. The node must be nouveau's.
    pub fn parameter(node: &File, id: u64) -> Option<u64> {
        let mut pair = [id, 0];
        // SAFETY: the call reads the id and writes the value.
        let status =
            unsafe { libc::ioctl(node.as_raw_fd(), libc::_IOWR::<[u64; 2]>(b'd'.into(), 0x40), &raw mut pair) };
        (status == 0).then_some(pair[1])
    }
}

pub struct Device {
    node: File,
    pub chipset: u32,
    pub multiprocessors: u32,
}

fn multiprocessors(chipset: u32, units: u64) -> u32 {
    match chipset {
        // A bit for each texture processor, and one for each multiprocessor in it.
        ..FIRST_FERMI => (units & 0xffff).count_ones() * (units >> 24 & 0xf).count_ones(),
        _ => units as u32 >> 8,
    }
}

impl Device {
    fn at(path: &Path) -> Result<Self, Problem> {
        let failed = |why: &dyn std::fmt::Display| Problem::failed(format!("Cannot use {}: {why}", path.display()));
        let node = File::open(path).map_err(|error| failed(&error))?;
        let ask = |id| ioctl::is_driven_by(&node, DRIVER).then(|| ioctl::parameter(&node, id))?;
        let chipset = ask(CHIPSET).ok_or_else(|| failed(&"nouveau does not answer there"))? as u32;
        Ok(Self { multiprocessors: multiprocessors(chipset, ask(UNITS).unwrap_or(0)), chipset, node })
    }

    /// The chosen GPU, if it runs on nouveau and is awake.
    pub fn open(context: &Context) -> Result<Self, Problem> {
        let gpu = nouveau_gpu(context).ok_or_else(|| Problem::new(Reason::Unsupported, "The GPU is not on nouveau"))?;
        context.require_awake()?;
        Self::of(&context.root, gpu)
    }

    fn of(root: &Path, gpu: &Gpu) -> Result<Self, Problem> {
        let folder = gpu.node_folder("renderD").unwrap_or_else(|| gpu.address.clone().into());
        Self::at(&root.join("dev/dri").join(folder.file_name().unwrap_or_default()))
    }

    /// The GPU that a game runs on, which is awake, but need not be the chosen one.
    pub fn with_chipset(root: &Path, chipset: u32) -> Option<Self> {
        let gpus = crate::gpu::discover(root).into_iter().filter(|gpu| gpu.driver == DRIVER && !gpu.is_asleep());
        gpus.filter_map(|gpu| Self::of(root, &gpu).ok()).find(|device| device.chipset == chipset)
    }
}

fn nouveau_gpu(context: &Context) -> Option<&Gpu> {
    context.gpu.as_ref().filter(|gpu| gpu.driver == DRIVER)
}

/// For a sandbox that has the render nodes but no sysfs. Such a GPU has the name of its node for an address.
pub fn gpus_without_sysfs(root: &Path) -> Vec<Gpu> {
    let gpu = |node: String| {
        let chipset = Device::at(&root.join("dev/dri").join(&node)).ok()?.chipset;
        let name = format!("NVIDIA {}", chip::name(chipset));
        Some(Gpu { address: node, driver: DRIVER.to_owned(), name, ..Gpu::default() })
    };
    let is_unknown = |node: &String| !root.join("sys/class/drm").join(node).exists();
    (128..136).map(|minor| format!("renderD{minor}")).filter(is_unknown).filter_map(gpu).collect()
}

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    nouveau_gpu(context).map(|gpu| Box::new(Memory { context: context.clone(), gpu: gpu.clone() }) as _)
}

fn counters() -> Vec<Counter> {
    Counter::built_in(include_str!("device.ron"))
}

#[derive(Clone)]
struct Memory {
    context: Context,
    gpu: Gpu,
}

impl Source for Memory {
    fn name(&self) -> &'static str {
        "nouveau"
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 10.0, highest_hz: 50.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        Ok(Offer::cheap(counters()))
    }

    fn open(&mut self, _: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let device = Device::open(&self.context)?;
        let table = sink.open_table(Subject::Gpu(self.gpu.address.clone()), &counters());
        let too_old = Problem::new(Reason::Unsupported, "This kernel's nouveau does not tell the VRAM in use");
        let problem = ioctl::parameter(&device.node, VRAM_USED).is_none().then_some(&too_old);
        sink.set_missing(table, Some("nouveau.vram_used"), now_ns, problem);
        let control = self.gpu.folder.as_ref().and_then(|folder| fs::read_to_string(folder.join("power/control")).ok());
        let may_sleep = control.is_some_and(|control| control.trim() == "auto");
        Ok(Box::new(MemoryReader { context: self.context.clone(), device, table, may_sleep, last_ns: now_ns }))
    }
}

struct MemoryReader {
    context: Context,
    device: Device,
    table: TableId,
    may_sleep: bool,
    last_ns: i64,
}

impl Reader for MemoryReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        self.context.require_awake()?;
        let Device { node, chipset, multiprocessors } = &self.device;
        let [used, size] = [VRAM_USED, VRAM_SIZE].map(|id| ioctl::parameter(node, id).map(|bytes| bytes as f64));
        let size = size.ok_or_else(|| Problem::failed("nouveau does not answer any more"))?;
        let span = Span::new(std::mem::replace(&mut self.last_ns, now_ns), now_ns);
        sink.push(self.table, span, [used.unwrap_or(f64::NAN), size, (*multiprocessors).into(), (*chipset).into()]);
        Ok(())
    }

    fn poll_period(&self, sample_period: Duration) -> Duration {
        if self.may_sleep { PERIOD_OF_SLEEPER } else { sample_period }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn multiprocessors_are_counted_from_each_familys_units() {
        assert_eq!(super::multiprocessors(0xa0, 0x0700_03ff), 30);
        assert_eq!(super::multiprocessors(0xe4, 32 << 32 | 8 << 8 | 4), 8);
    }
}
