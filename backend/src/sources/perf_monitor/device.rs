//! What nouveau's kernel driver tells any program: the chipset, its units and its memory.
//!
//! Every question wakes a sleeping GPU, and starts its wait before the next sleep anew.

use std::fs::File;
use std::path::Path;

use super::{DRIVER, chip};
use crate::counter::Counter;
use crate::event::Reason;
use crate::gpu::Gpu;
use crate::sources::gauge::{Gauge, Missing};
use crate::sources::panel::{Panel, Survey};
use crate::sources::{Context, Problem, Source};

const VRAM_SIZE: u64 = 8;
const CHIPSET: u64 = 11;
const UNITS: u64 = 13;
const VRAM_USED: u64 = 19;
const FIRST_FERMI: u32 = 0xc0;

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
        let name = gpu.node_name("renderD").ok_or_else(|| Problem::failed("The GPU has no render node"))?;
        Self::at(&root.join("dev/dri").join(name))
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
    Some(Panel::boxed("nouveau", context, nouveau_gpu(context)?.clone(), survey))
}

fn survey(context: &Context, gpu: &Gpu) -> Result<Survey, Problem> {
    let Device { node, chipset, multiprocessors } = Device::of(&context.root, gpu)?;
    let counters = Counter::built_in(include_str!("device.ron"));
    let always = counters.iter().map(|counter| counter.id.clone()).collect();
    let gauge = Gauge::new(counters, move |_, values| {
        let [used, size] = [VRAM_USED, VRAM_SIZE].map(|id| ioctl::parameter(&node, id).map(|bytes| bytes as f64));
        let size = size.ok_or(Missing::RESETTING)?;
        values.copy_from_slice(&[
            used.ok_or(Missing::NOT_PROVIDED),
            Ok(size),
            Ok(multiprocessors.into()),
            Ok(chipset.into()),
        ]);
        Ok(())
    });
    Ok(Survey { gauges: vec![gauge], always, notice: None })
}

#[cfg(test)]
mod tests {
    #[test]
    fn multiprocessors_are_counted_from_each_familys_units() {
        assert_eq!(super::multiprocessors(0xa0, 0x0700_03ff), 30);
        assert_eq!(super::multiprocessors(0xe4, 32 << 32 | 8 << 8 | 4), 8);
    }
}
