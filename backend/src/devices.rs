//! A GPU's readings at this moment, and the processes that use it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::event::printable;
use crate::gpu::Gpu;
use crate::monitor::{Monitor, Wish};
use crate::report::{CounterReport, Report};
use crate::sources::{self, Context, Problem, nvml};

#[derive(Debug, Serialize)]
pub struct Device {
    #[serde(flatten)]
    pub gpu: Gpu,
    pub asleep: bool,
    /// By counter id and by role.
    pub readings: BTreeMap<String, f64>,
    /// `None` where the driver's list cannot be read.
    pub processes: Option<Vec<Process>>,
    pub problems: Vec<Problem>,
    #[serde(skip)]
    pub counters: Vec<CounterReport>,
}

#[derive(Debug, Serialize)]
pub struct Process {
    pub pid: u32,
    pub name: Option<String>,
    pub vram_bytes: Option<u64>,
}

impl Device {
    /// A sleeping GPU is left asleep, and has no readings.
    pub fn read(machine: &Context, gpu: Gpu) -> std::io::Result<Self> {
        let context = Context { gpu: Some(gpu.clone()), ..machine.clone() };
        let monitor = Monitor::start(sources::sensors(&context), None, Wish::default(), Duration::from_secs(60))?;
        monitor.catch_up();
        let counters = Report::new(&monitor.store(), None).counters;
        let asleep = gpu.is_asleep();
        let process = |(pid, vram_bytes)| {
            let name = std::fs::read_to_string(context.root.join(format!("proc/{pid}/comm"))).ok();
            Process { pid, name: name.map(|name| printable(name.trim_end())), vram_bytes }
        };
        let processes = (gpu.has_nvidia_driver() && !asleep).then(|| nvml::processes(&gpu)).flatten();
        Ok(Self {
            readings: counters.iter().filter_map(|counter| Some((counter.id.clone(), counter.value?))).collect(),
            processes: processes.map(|processes| processes.into_iter().map(process).collect()),
            problems: monitor.health().into_iter().filter_map(|health| health.problem).collect(),
            gpu,
            asleep,
            counters,
        })
    }
}
