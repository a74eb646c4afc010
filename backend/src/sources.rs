//! Where counters come from. A new source is a folder here and a line in `ALL`.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use chips::{catalogue_of_chip, catalogue_of_game, gpu_of_chip};
pub use context::Context;
pub use problem::{Fix, Problem};

use crate::counter::{Catalogue, Counter, Offer};
use crate::gpu::Gpu;
use crate::monitor::{Monitor, Sink};
use crate::remote::Link;
use crate::setup::Part;

pub mod amd;
mod chips;
mod context;
mod display;
pub mod frames;
pub mod game;
pub(crate) mod gauge;
pub mod intel_oa;
pub mod nvidia_pm;
pub mod nvml;
mod pace;
mod panel;
pub mod perf_monitor;
mod problem;
mod proc_file;
pub mod processes;
mod sensors;
pub mod system;
#[cfg(test)]
pub(crate) mod testing;
mod watch;

/// Makes a source, unless it does not apply to the chosen GPU.
type Constructor = fn(&Context) -> Option<Box<dyn Source>>;

/// The sources that read a GPU's sensors, which start quickly and need no permission.
const SENSORS: &[Constructor] = &[nvml::source, perf_monitor::device_source, sensors::source, processes::source];
/// The sources that drivers deny to users by default, and all that a root sampler runs.
const PRIVILEGED: &[Constructor] = &[nvidia_pm::source, intel_oa::source];
const ALL: &[&[Constructor]] = &[
    &[frames::source, frames::statistics::source],
    PRIVILEGED,
    &[amd::blocks::source, perf_monitor::source],
    SENSORS,
    &[system::source, game::source, display::source],
];

/// What sources need that is not ours to ship.
pub const PARTS: &[&Part] = &[&nvidia_pm::install::PART, &intel_oa::install::PART];

/// The counters that an imported table may name by their ids alone. Any other comes without a name or a unit.
pub(crate) fn known_counters() -> impl Iterator<Item = Counter> {
    let texts = [
        include_str!("sources/system/counters.ron"),
        include_str!("sources/game/counters.ron"),
        include_str!("sources/nvml/counters.ron"),
        include_str!("sources/amd/counters.ron"),
        include_str!("sources/sensors/counters.ron"),
        include_str!("sources/processes/counters.ron"),
    ];
    texts.into_iter().flat_map(Counter::built_in).chain(frames::counters()).chain(nvidia_pm::featured())
}

/// Whether a raw counter has values only while a game runs.
pub fn is_of_game(id: &str) -> bool {
    ["frame.", "game.", "mp.", "gl."].iter().any(|prefix| id.starts_with(prefix))
}

fn made_by(constructors: &[Constructor], context: &Context) -> Vec<Box<dyn Source>> {
    let context = Context { watch: Arc::default(), ..context.clone() };
    constructors.iter().filter_map(|make| make(&context)).collect()
}

pub fn all(context: &Context) -> Vec<Box<dyn Source>> {
    let mut served = context.link.iter().flat_map(Link::sources).collect::<Vec<_>>();
    if context.remote_name().is_some() {
        return served;
    }
    let or_served =
        |own: Box<dyn Source>| served.iter().position(|it| it.name() == own.name()).map_or(own, |at| served.remove(at));
    made_by(&ALL.concat(), context).into_iter().map(or_served).collect()
}

pub fn privileged(context: &Context) -> Vec<Box<dyn Source>> {
    made_by(PRIVILEGED, context)
}

pub fn sensors(context: &Context) -> Vec<Box<dyn Source>> {
    made_by(SENSORS, context)
}

pub fn may_need_root(context: &Context, source: &str) -> bool {
    privileged(context).iter().any(|known| known.name() == source)
}

/// Makes a running monitor read another GPU. Frames, history and a recording go on.
pub fn switch_gpu(monitor: &Monitor, context: &mut Context, gpu: Gpu) -> std::io::Result<()> {
    let kept: Vec<_> = all(&Context { gpu: None, ..context.clone() }).iter().map(|source| source.name()).collect();
    // A root sampler has only the GPU that it was started for.
    (context.gpu, context.link) = (Some(gpu), None);
    let new = all(context).into_iter().filter(|source| !kept.contains(&source.name())).collect();
    monitor.switch_gpu(context.setup(), &kept, new)
}

/// The counters of this machine, and why some sources have none.
pub fn catalogue(context: &Context) -> (Catalogue, Vec<Problem>) {
    let (mut offers, mut problems) = (Vec::new(), Vec::new());
    for mut source in all(context) {
        match source.offer() {
            Ok(offer) => offers.push(Arc::new(offer)),
            Err(problem) => problems.push(problem),
        }
        problems.extend(source.notice());
    }
    (Catalogue::new(offers), problems)
}

/// All methods run on the source's own thread, and may be slow.
pub trait Source: Send {
    fn name(&self) -> &'static str;

    /// `None` if the source has no say in when its samples are taken.
    fn rates(&self) -> Option<Rates>;

    /// Called until it succeeds once.
    fn offer(&mut self) -> Result<Offer, Problem>;

    /// Whether the source has more to offer than it did, because something was installed.
    fn is_offer_stale(&self) -> bool {
        false
    }

    /// Something that the user should know about the offer.
    fn notice(&self) -> Option<Problem> {
        None
    }

    /// Whether it is opened even when none of its counters is wanted, because it gives more than counters.
    fn runs_unpicked(&self) -> bool {
        false
    }

    /// The previous reader has been dropped. Tables that this opens are closed for it when it ends or fails.
    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem>;
}

pub trait Reader {
    /// Pushes what was sampled since the last call. After an error the source is opened again.
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem>;

    /// Hardware that buffers its samples can be polled less often than it takes them. A reader that keeps its own
    /// time, and sleeps in `poll`, gives zero.
    fn poll_period(&self, sample_period: Duration) -> Duration {
        sample_period
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Rates {
    pub usual_hz: f64,
    pub highest_hz: f64,
}

#[derive(Default, PartialEq)]
pub struct Request {
    /// Raw counters of the source's offer that fit in one pass, starting with those that it always reads.
    pub counters: Vec<Counter>,
    /// More passes, for a source that can take turns.
    pub later_turns: Vec<Vec<Counter>>,
    pub period: Duration,
}

impl Request {
    /// `counters`, and then each of the later turns.
    pub fn passes(&self) -> impl Iterator<Item = &Vec<Counter>> {
        [&self.counters].into_iter().chain(&self.later_turns)
    }
}
