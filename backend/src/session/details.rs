//! Facts about a machine's set-up that can explain why two runs differ. None names the user or the host.

use std::collections::BTreeMap;
use std::path::Path;

use crate::event::printable;
use crate::gpu::Gpu;

pub const CPU: &str = "CPU";
pub const DRIVER: &str = "Driver";
pub const KERNEL: &str = "Kernel";
pub const OS: &str = "OS";
pub const RAM: &str = "RAM";
pub const GOVERNOR: &str = "CPU governor";

/// To a tenth, since the kernel keeps a little more or less for itself from boot to boot.
pub fn ram(kib: u64) -> String {
    format!("{:.1} GiB", kib as f64 / f64::from(1 << 20))
}

pub fn of_machine(root: &Path, gpu: Option<&Gpu>) -> BTreeMap<String, String> {
    let read = |path: &str| Some(std::fs::read_to_string(root.join(path)).ok()?.trim().to_owned());
    let field = |path, name: &str| {
        let value = |line: &str| Some(line.strip_prefix(name)?.trim_matches(['\t', ' ', ':', '"']).to_owned());
        read(path)?.lines().find_map(value)
    };
    // Only drivers from outside the kernel have a version of their own.
    let driver = gpu.map(|gpu| {
        format!("{} {}", gpu.driver, read(&format!("sys/module/{}/version", gpu.driver)).unwrap_or_default())
    });
    let facts = [
        (CPU, field("proc/cpuinfo", "model name")),
        (DRIVER, driver),
        (KERNEL, read("proc/sys/kernel/osrelease")),
        (OS, field("etc/os-release", "PRETTY_NAME=")),
        (RAM, field("proc/meminfo", "MemTotal").and_then(|kib| kib.trim_end_matches(" kB").parse().ok()).map(ram)),
        (GOVERNOR, read("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")),
    ];
    let known = facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), printable(value?.trim()))));
    known.filter(|(_, value)| !value.is_empty()).collect()
}
