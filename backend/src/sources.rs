//! Where counters come from. A new source is a folder here and a line in `ALL`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;

pub use chips::{catalogue_of_chip, catalogue_of_game, gpu_of_chip};

use crate::counter::{Catalogue, Counter, Offer};
use crate::event::Reason;
use crate::files::Folders;
use crate::gpu::Gpu;
use crate::monitor::Sink;
use crate::setup::Part;

mod chips;
mod display;
pub mod frames;
pub mod game;
pub mod intel_oa;
pub mod nvidia_pm;
pub mod nvml;
pub mod perf_monitor;
mod proc_file;
pub mod system;
#[cfg(test)]
mod testing;

/// Makes a source, unless it does not apply to the chosen GPU.
type Constructor = fn(&Context) -> Option<Box<dyn Source>>;

/// The sources that read a GPU's sensors, which start quickly and need no permission.
const SENSORS: &[Constructor] = &[nvml::source, perf_monitor::device_source];
const ALL: &[&[Constructor]] = &[
    &[frames::source, frames::statistics::source, nvidia_pm::source, intel_oa::source],
    perf_monitor::SOURCES,
    SENSORS,
    &[system::source, game::source, display::source],
];

/// What sources need that is not ours to ship.
pub const PARTS: &[&Part] = &[&nvidia_pm::install::PART, &intel_oa::install::PART];

pub fn all(context: &Context) -> Vec<Box<dyn Source>> {
    ALL.concat().iter().filter_map(|make| make(context)).collect()
}

pub fn sensors(context: &Context) -> Vec<Box<dyn Source>> {
    SENSORS.iter().filter_map(|make| make(context)).collect()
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

/// What a source needs to know of the machine.
#[derive(Clone)]
pub struct Context {
    /// The folder that holds `sys` and `proc`.
    pub root: PathBuf,
    pub folders: Folders,
    pub gpu: Option<Gpu>,
    /// The name under which games find this monitor.
    pub channel: String,
    /// The process ids of the games that are connected now.
    pub games: Arc<Mutex<Vec<u32>>>,
}

impl Context {
    pub fn new(root: PathBuf, folders: Folders, gpu: Option<Gpu>) -> Self {
        Self { root, folders, gpu, channel: frameglass_wire::link::channel_from_environment(), games: Arc::default() }
    }

    /// Takes a channel of its own, so that only the games that it claims find this monitor, and they find no other.
    pub fn make_private(&mut self) {
        self.channel = format!("private-{}-{}", std::process::id(), crate::time::now_ns());
    }

    pub fn claim(&self, game: &mut std::process::Command) {
        game.env(frameglass_wire::link::CHANNEL_VARIABLE, &self.channel);
    }

    fn nvidia_gpu(&self) -> Option<Gpu> {
        self.gpu.clone().filter(Gpu::has_nvidia_driver)
    }

    /// Call before touching a GPU's driver, which would wake it.
    fn require_awake(&self) -> Result<(), Problem> {
        match &self.gpu {
            Some(gpu) if gpu.is_asleep() => {
                Err(Problem::new(Reason::Asleep, "The GPU is asleep, and is read once a game wakes it"))
            }
            _ => Ok(()),
        }
    }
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

    /// Hardware that buffers its samples can be polled less often than it takes them.
    fn poll_period(&self, sample_period: Duration) -> Duration {
        sample_period
    }
}

#[derive(Clone, Copy)]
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

/// Why a source has nothing to give, in words for the user.
#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
    pub fix: Option<Fix>,
}

/// The one thing that makes a problem go away.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Fix {
    pub advice: String,
    pub command: String,
    /// The part that the command installs, if it is one that a button can run.
    pub installs: Option<&'static str>,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), fix: None }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Reason::Failed, message)
    }

    pub fn with_fix(self, fix: Fix) -> Self {
        Self { fix: Some(fix), ..self }
    }
}

impl Fix {
    /// A command for the user to run.
    pub fn by_hand(advice: &str, command: &str) -> Self {
        Self { advice: advice.to_owned(), command: command.to_owned(), installs: None }
    }
}
