//! A GPU's readings at this moment, and the processes that use it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::counter::{Listing, Pick};
use crate::gpu::Gpu;
use crate::monitor::{Monitor, Wish};
use crate::report::{CounterReport, Report};
use crate::sources::processes::Process;
use crate::sources::{self, Context, Problem};

/// A rate takes two readings, and engine times need this long between them.
const WINDOW: Duration = Duration::from_millis(400);

#[derive(Debug, Serialize)]
pub struct Device {
    #[serde(flatten)]
    pub gpu: Gpu,
    pub asleep: bool,
    /// By counter id and by role.
    pub readings: BTreeMap<String, f64>,
    /// The busiest first. `None` where the driver's list cannot be read.
    pub processes: Option<Vec<Process>>,
    /// Some processes could not be looked into.
    pub processes_are_partial: bool,
    pub problems: Vec<Problem>,
    #[serde(skip)]
    pub counters: Vec<CounterReport>,
}

/// Starts reading every counter that the monitor's sources have.
fn pick_everything(monitor: &Monitor) {
    monitor.catch_up();
    let picks = monitor.catalogue().available().map(|counter| Pick::plain(&counter.id)).collect();
    monitor.set_wish(Wish { picks, ..Wish::default() });
    monitor.catch_up();
}

impl Device {
    /// A sleeping GPU is left asleep, and has no readings.
    pub fn read_all(machine: &Context, gpus: Vec<Gpu>) -> std::io::Result<Vec<Self>> {
        let start = |gpu: &Gpu| {
            let sources = sources::sensors(&Context { gpu: Some(gpu.clone()), ..machine.clone() });
            Monitor::start(sources, Default::default(), Wish::default(), Duration::from_secs(60))
                .inspect(pick_everything)
        };
        let monitors: Vec<_> = gpus.iter().map(start).collect::<Result<_, _>>()?;
        std::thread::sleep(WINDOW);
        Ok(gpus.into_iter().zip(&monitors).map(|(gpu, monitor)| Self::read(gpu, monitor)).collect())
    }

    fn read(gpu: Gpu, monitor: &Monitor) -> Self {
        monitor.catch_up();
        let mut counters = Report::new(&monitor.store(), None).counters;
        counters.retain(|counter| counter.value.is_some() && counter.listing != Listing::Internal);
        let mut problems: Vec<_> = monitor.health().into_iter().filter_map(|health| health.problem).collect();
        problems.dedup();
        let census = monitor.processes();
        let mut processes = census.as_ref().map(|census| census.list.clone());
        let weight = |process: &Process| (process.busy.unwrap_or(0.0) as u64, process.vram_bytes);
        processes.iter_mut().for_each(|list| list.sort_by_key(|process| std::cmp::Reverse(weight(process))));
        Self {
            asleep: gpu.is_asleep(),
            gpu,
            readings: counters.iter().filter_map(|counter| Some((counter.id.clone(), counter.value?))).collect(),
            processes,
            processes_are_partial: census.is_some_and(|census| census.is_partial),
            problems,
            counters,
        }
    }
}
