//! Which processes use a GPU, and how much: a list for the present, and counters for the game and for everything else.
//!
//! The list is not recorded, so a session that is passed on does not tell what else its maker was running.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use holders::{Holders, name_of};

use super::pace::Pace;
use super::{Context, Problem, Rates, Reader, Request, Source, nvml};
use crate::counter::{Counter, Offer};
use crate::event::{Subject, TableId, printable};
use crate::format::quantity;
use crate::gpu::Gpu;
use crate::monitor::Sink;
use crate::time::{MILLISECOND, Span};
use clients::Clients;

mod clients;
mod fdinfo;
mod holders;
#[cfg(test)]
mod tests;

pub const NAME: &str = "GPU processes";
pub const PARTIAL_PROCESSES: &str =
    "Programs of other users, and privileged ones such as some compositors, cannot be seen";
/// Engine times grow a whole job at a time, so a shorter sample would be mostly error.
const SHORTEST_SAMPLE_NS: i64 = 200 * MILLISECOND;
/// A census may take one part in this many of the time.
const TIME_PARTS: u32 = 20;
/// What a process is taken to hold on a card whose driver does not say: more than a display needs, less than a game.
const UNKNOWN_BYTES: u64 = 64 << 20;
const VIDEO_ENGINES: [&str; 9] = ["dec", "enc", "enc_1", "jpeg", "vpe", "video", "video-enhance", "vcs", "vecs"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Processes {
    pub list: Vec<Process>,
    /// Some processes could not be looked into, so sums are lower bounds.
    pub is_partial: bool,
}

/// Each figure is `None` where the driver does not give it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub name: Option<String>,
    pub is_game: bool,
    /// The load of its busiest engine, in percent.
    pub busy: Option<f64>,
    /// Percent, by the driver's name for each engine.
    pub engines: BTreeMap<String, f64>,
    pub vram_bytes: Option<u64>,
    pub gtt_bytes: Option<u64>,
    pub evicted_bytes: Option<u64>,
    /// The DRM clients that are counted here, and the other processes that hold them too.
    pub clients: Vec<u64>,
    pub shared_with: Vec<u32>,
}

impl Process {
    /// The engines that worked for it, such as "gfx 97.0 %, compute 12.0 %".
    pub fn engines_in_words(&self) -> String {
        let mut busy: Vec<_> = self.engines.iter().filter(|(_, load)| **load > 0.0).collect();
        busy.sort_by(|a, b| b.1.total_cmp(a.1));
        let engine = |(name, load): (&String, &f64)| format!("{} {}", printable(name), quantity(load.min(100.0), "%"));
        busy.into_iter().map(engine).collect::<Vec<_>>().join(", ")
    }
}

fn add_loads<'a>(sums: &mut BTreeMap<String, f64>, loads: impl IntoIterator<Item = (&'a String, &'a f64)>) {
    loads.into_iter().for_each(|(engine, load)| *sums.entry(engine.clone()).or_default() += load);
}

/// Engines work side by side, so their loads are not added. Jobs of several clients overlap, so one can pass 100.
fn busiest<'a>(processes: impl IntoIterator<Item = &'a Process>, is_wanted: fn(&str) -> bool) -> Option<f64> {
    let mut sums = BTreeMap::new();
    processes.into_iter().for_each(|process| add_loads(&mut sums, &process.engines));
    sums.into_iter().map(|(engine, load)| if is_wanted(&engine) { load.min(100.0) } else { 0.0 }).reduce(f64::max)
}

impl Processes {
    fn value(&self, id: &str) -> Option<f64> {
        let (whose, what) = id.split_once('.')?;
        let chosen = || self.list.iter().filter(|process| whose == "processes" || process.is_game == (whose == "game"));
        if whose == "others" && chosen().next().is_none() && !self.list.is_empty() {
            // None is running, as far as can be seen; but a figure that the driver lacks stays missing.
            return self.value(&format!("game.{what}")).map(|_| 0.0);
        }
        let bytes =
            |of: fn(&Process) -> Option<u64>| chosen().filter_map(of).map(|bytes| bytes as f64).reduce(|a, b| a + b);
        match what {
            "gpu_busy" if whose == "processes" => busiest(chosen(), |engine| !VIDEO_ENGINES.contains(&engine)),
            "gpu_busy" => busiest(chosen(), |_| true),
            "video_busy" => busiest(chosen(), |engine| VIDEO_ENGINES.contains(&engine)),
            "vram" => bytes(|process| process.vram_bytes),
            "gtt" => bytes(|process| process.gtt_bytes),
            "vram_evicted" => bytes(|process| process.evicted_bytes),
            _ => None,
        }
    }
}

/// A driver's way of listing its processes. Loads are since the last call.
pub(super) trait Census {
    fn take(&mut self, now_ns: i64, games: &[u32]) -> Result<Processes, Problem>;
}

/// The memory that a process holds on a GPU, or `None` if it does not use it. A GPU that sleeps is not asked.
pub fn held_bytes(root: &Path, gpu: &Gpu, pid: u32) -> Option<u64> {
    (!gpu.is_asleep()).then_some(())?;
    let list = if gpu.has_nvidia_driver() {
        nvml::Users::new(root, gpu).ok()?.take(0, &[]).ok()?.list
    } else {
        let mut clients = Clients::new(root, gpu);
        clients.holders.look_at(pid, 0, false);
        clients.read(0, &[])
    };
    let process = list.into_iter().find(|process| process.pid == pid)?;
    let unknown = if gpu.is_integrated() { 0 } else { UNKNOWN_BYTES };
    Some(process.vram_bytes.into_iter().chain(process.gtt_bytes).reduce(u64::saturating_add).unwrap_or(unknown))
}

pub(super) fn offer(gpu: &Gpu) -> Offer {
    let mut counters = Counter::built_in(include_str!("counters.ron"));
    let has_own_load = gpu.has_nvidia_driver() || gpu.amd_chip().is_some_and(|chip| chip.reports_load());
    for counter in &mut counters {
        counter.role.take_if(|role| role == "gpu.busy" && has_own_load);
        let is_lacking = match counter.id.as_str() {
            "game.vram_evicted" => !gpu.has_amd_driver(),
            "game.gtt" => gpu.has_nvidia_driver(),
            "game.vram" | "others.vram" => gpu.is_integrated() && !gpu.has_amd_driver(),
            _ => false,
        };
        counter.unavailable = (is_lacking || ["nouveau", "radeon"].contains(&gpu.driver.as_str()))
            .then(|| "This GPU's driver does not report it".to_owned());
    }
    Offer::cheap(counters)
}

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Use { gpu: context.gpu.clone().filter(Gpu::can_render)?, context: context.clone() }))
}

#[derive(Clone)]
struct Use {
    context: Context,
    gpu: Gpu,
}

impl Use {
    /// Whether engine times can be read without keeping the GPU awake.
    fn is_harmless(&self) -> bool {
        self.gpu.has_amd_driver() || self.gpu.driver == "i915"
    }

    fn require_readable(&self) -> Result<(), Problem> {
        if self.is_harmless() {
            self.context.watch.require_present_and_awake(&self.gpu)
        } else {
            self.context.require_awake()
        }
    }
}

impl Source for Use {
    fn name(&self) -> &'static str {
        NAME
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 2.0, highest_hz: 2.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        Ok(offer(&self.gpu))
    }

    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        self.require_readable()?;
        let census: Box<dyn Census> = if self.gpu.has_nvidia_driver() {
            Box::new(nvml::Users::new(&self.context.root, &self.gpu)?)
        } else {
            Box::new(Clients::new(&self.context.root, &self.gpu))
        };
        let mut reader = UseReader {
            source: self.clone(),
            census,
            ids: request.counters.iter().map(|counter| counter.id.clone()).collect(),
            table: sink.open_table(Subject::Gpu(self.gpu.address.clone()), &request.counters),
            pace: Pace::default(),
            last_ns: now_ns,
        };
        sink.processes = Some(reader.take_census(now_ns)?);
        Ok(Box::new(reader))
    }

    fn runs_unpicked(&self) -> bool {
        true
    }
}

struct UseReader {
    source: Use,
    census: Box<dyn Census>,
    ids: Vec<String>,
    table: TableId,
    pace: Pace,
    last_ns: i64,
}

impl UseReader {
    fn take_census(&mut self, now_ns: i64) -> Result<Arc<Processes>, Problem> {
        let games = self.source.context.games.lock().clone();
        let mut processes = self.pace.time(|| self.census.take(now_ns, &games))?;
        for process in &mut processes.list {
            (process.is_game, process.busy) = (games.contains(&process.pid), busiest([&*process], |_| true));
        }
        // Where work cannot be seen without reading the GPU, a game's next frame must not be waited for.
        let is_work = |process: &Process| {
            (process.is_game && !self.source.is_harmless())
                || (process.pid != std::process::id() && process.busy.is_some_and(|busy| busy > 0.0))
        };
        if processes.list.iter().any(is_work) {
            self.source.context.note_work();
        }
        Ok(Arc::new(processes))
    }
}

impl Reader for UseReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        self.source.require_readable()?;
        let span = Span::new(self.last_ns, now_ns);
        if span.length_ns() < self.pace.interval_ns(TIME_PARTS).max(SHORTEST_SAMPLE_NS) {
            return Ok(());
        }
        let processes = self.take_census(now_ns)?;
        if !self.ids.is_empty() {
            sink.push(self.table, span, self.ids.iter().map(|id| processes.value(id).unwrap_or(f64::NAN)));
        }
        (sink.processes, self.last_ns) = (Some(processes), now_ns);
        Ok(())
    }

    /// Only a game's stutters need the finer rate.
    fn poll_period(&self, period: Duration) -> Duration {
        if self.source.context.games.lock().is_empty() { 2 * period } else { period }
    }
}
