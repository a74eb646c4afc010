//! The processes on a GPU of NVIDIA's driver, which has no fdinfo.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use nvml_wrapper::Nvml;
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;

use super::problem;
use crate::gpu::Gpu;
use crate::sources::Problem;
use crate::sources::processes::{Census, Process, Processes, name_of};
use crate::time::SECOND;

/// The driver takes a sample up to a second apart, and only of processes that worked.
const SAMPLE_LIFE_NS: i64 = 3 * SECOND / 2;
const ENGINES: [&str; 3] = ["sm", "enc", "dec"];

pub struct Users {
    nvml: Nvml,
    address: String,
    proc: PathBuf,
    /// Each process's latest loads, and when they came.
    loads: BTreeMap<u32, ([u32; ENGINES.len()], i64)>,
    /// The driver's time of the latest sample.
    seen_us: u64,
}

impl Users {
    pub fn new(root: &Path, gpu: &Gpu) -> Result<Self, Problem> {
        let nvml = Nvml::init().map_err(problem)?;
        Ok(Self { nvml, address: gpu.address.clone(), proc: root.join("proc"), loads: BTreeMap::new(), seen_us: 0 })
    }
}

impl Census for Users {
    fn take(&mut self, now_ns: i64, _: &[u32]) -> Result<Processes, Problem> {
        let device = self.nvml.device_by_pci_bus_id(self.address.as_str()).map_err(problem)?;
        let mut running = device.running_graphics_processes().map_err(problem)?;
        running.extend(device.running_compute_processes().map_err(problem)?);
        running.sort_by_key(|process| process.pid);
        running.dedup_by_key(|process| process.pid);

        let mut samples = match device.process_utilization_stats(self.seen_us) {
            Err(NvmlError::NotFound) => Some(Vec::new()),
            samples => samples.ok(),
        };
        samples.iter_mut().for_each(|samples| samples.sort_by_key(|sample| sample.timestamp));
        for sample in samples.iter().flatten() {
            self.loads.insert(sample.pid, ([sample.sm_util, sample.enc_util, sample.dec_util], now_ns));
            self.seen_us = self.seen_us.max(sample.timestamp);
        }
        self.loads.retain(|_, (_, came_ns)| now_ns - *came_ns < SAMPLE_LIFE_NS);

        let list = running.into_iter().map(|process| {
            let loads = self.loads.get(&process.pid).map(|(loads, _)| *loads).unwrap_or_default();
            let engines = ENGINES.into_iter().zip(loads).map(|(engine, load)| (engine.to_owned(), load.into()));
            Process {
                pid: process.pid,
                name: name_of(&self.proc, process.pid),
                engines: engines.filter(|_| samples.is_some()).collect(),
                vram_bytes: if let UsedGpuMemory::Used(bytes) = process.used_gpu_memory { Some(bytes) } else { None },
                ..Process::default()
            }
        });
        Ok(Processes { list: list.collect(), is_partial: false })
    }
}
