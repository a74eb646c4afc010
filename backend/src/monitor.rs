//! Live capture: a sampler thread for each source, a collector that fills the store, and a recorder for the disk.
//!
//! No sampler waits for another, for the window or for the disk. Nothing here needs the window to be drawn.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Select, Sender, bounded};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use serde::{Deserialize, Serialize};

pub use recorder::RecordingState;
pub use sink::Sink;

use crate::counter::{Catalogue, Custom, Offer, Pick};
use crate::event::{Event, Marker, Setup, TableId};
use crate::files::FileError;
use crate::session::{Destination, Writer};
use crate::sources::processes::Processes;
use crate::sources::{Problem, Source};
use crate::store::Store;
use crate::time::{SECOND, Span, now_ns};
use collector::{Collector, Message};
use recorder::Recorder;
use sampler::{Command, Sampler};

mod collector;
mod recorder;
mod sampler;
mod sink;
#[cfg(test)]
mod tests;

/// Polls that can wait for the collector: about a minute of them at the usual rates.
const QUEUED_POLLS: usize = 2048;
const QUEUED_COMMANDS: usize = 64;
/// How long a source may take over one step before it is reported as not responding.
const PATIENCE: Duration = Duration::from_secs(5);
const NOT_RESPONDING: &str = "It is not responding";

/// Samples per second.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Rate(f64);

#[derive(Debug, thiserror::Error)]
#[error("the rate must be a number from 1 to 10000 Hz")]
pub struct RateError;

impl TryFrom<f64> for Rate {
    type Error = RateError;

    fn try_from(hz: f64) -> Result<Self, RateError> {
        (1.0..=10_000.0).contains(&hz).then_some(Self(hz)).ok_or(RateError)
    }
}

impl From<Rate> for f64 {
    fn from(rate: Rate) -> Self {
        rate.0
    }
}

/// What to sample, beside the cheap counters that are always read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wish {
    pub picks: Vec<Pick>,
    /// The user's own counters, which picks may name.
    pub formulas: Vec<Custom>,
    /// Each source gets as near as it can. Without one, each runs at its usual rate.
    pub rate: Option<Rate>,
}

/// How one source is doing.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Health {
    pub source: &'static str,
    pub problem: Option<Problem>,
    pub requested_hz: Option<f64>,
    pub achieved_hz: Option<f64>,
    /// Samples or frames that were taken but did not reach the store.
    pub lost: u64,
    /// Polls that were skipped because the one before ended too late. They make a longer sample, not a loss.
    pub late_polls: u64,
    pub cpu_seconds: f64,
    #[serde(skip)]
    busy_since_ns: Option<i64>,
    #[serde(skip)]
    processes: Option<Arc<Processes>>,
    /// It belongs to a GPU that is no longer read.
    #[serde(skip)]
    is_retired: bool,
    /// Those that it fills.
    #[serde(skip)]
    tables: Vec<TableId>,
}

impl Health {
    /// The step that it is in, if that has taken too long.
    fn hang(&self) -> Option<Span> {
        Some(Span::new(self.busy_since_ns?, now_ns())).filter(|step| step.seconds() > PATIENCE.as_secs_f64())
    }
}

struct Shared {
    wish: Mutex<Wish>,
    history: Mutex<Duration>,
    store: RwLock<Store>,
    offers: Mutex<Vec<Option<Arc<Offer>>>>,
    catalogue: Mutex<Arc<Catalogue>>,
    health: Mutex<Vec<Health>>,
    collector_cpu_seconds: Mutex<f64>,
    recorder_cpu_seconds: Mutex<f64>,
    recording: Mutex<RecordingState>,
}

impl Shared {
    fn snapshot(&self) -> Store {
        let (mut store, wish) = (self.store.read().clone(), self.wish.lock().clone());
        (store.setup.tracks, store.setup.formulas) = (wish.picks, wish.formulas);
        store
    }

    fn offer(&self, source: usize, offer: Option<Arc<Offer>>) {
        let mut offers = self.offers.lock();
        offers[source] = offer;
        *self.catalogue.lock() = Arc::new(Catalogue::new(offers.iter().flatten().cloned().collect()));
    }
}

/// Sampling stops when this is dropped.
pub struct Monitor {
    shared: Arc<Shared>,
    /// With the place of each among the offers and in the list of health.
    samplers: Mutex<Vec<(usize, Sender<Command>)>>,
    collector: Sender<Message>,
    /// Held while a recording starts or stops, since a hotkey and the window may ask at once.
    switching: Mutex<()>,
}

impl Monitor {
    /// `history` is how long samples stay in memory. A recording holds all of its own.
    pub fn start(sources: Vec<Box<dyn Source>>, setup: Setup, wish: Wish, history: Duration) -> std::io::Result<Self> {
        let shared = Arc::new(Shared {
            wish: Mutex::new(wish),
            history: Mutex::new(history),
            store: RwLock::new(Store::new(Setup { recorded_at: Some(jiff::Timestamp::now().as_second()), ..setup })),
            offers: Mutex::default(),
            catalogue: Mutex::new(Arc::new(Catalogue::new(Vec::new()))),
            health: Mutex::default(),
            collector_cpu_seconds: Mutex::default(),
            recorder_cpu_seconds: Mutex::default(),
            recording: Mutex::default(),
        });
        let (collector, messages) = bounded(QUEUED_POLLS);
        let collecting = Collector::new(shared.clone());
        thread("collector").spawn(move || collecting.run(&messages))?;
        let monitor = Self { shared, samplers: Mutex::default(), collector, switching: Mutex::default() };
        monitor.add(sources).map(|()| monitor)
    }

    fn add(&self, sources: Vec<Box<dyn Source>>) -> std::io::Result<()> {
        let mut samplers = self.samplers.lock();
        for source in sources {
            let index = self.shared.offers.lock().len();
            self.shared.offers.lock().push(None);
            self.shared.health.lock().push(Health { source: source.name(), ..Health::default() });
            let (sender, commands) = bounded(QUEUED_COMMANDS);
            let (shared, collector) = (self.shared.clone(), self.collector.clone());
            thread(source.name()).spawn(move || Sampler::new(index, source, shared, collector).run(&commands))?;
            samplers.push((index, sender));
        }
        Ok(())
    }

    /// Stops every source but the ones named in `kept`, and starts those of another GPU.
    pub(crate) fn switch_gpu(&self, new: Setup, kept: &[&str], sources: Vec<Box<dyn Source>>) -> std::io::Result<()> {
        self.samplers.lock().retain(|(index, _)| {
            let health = &mut self.shared.health.lock()[*index];
            health.is_retired = !kept.contains(&health.source);
            !health.is_retired
        });
        let mut store = self.shared.store.write();
        store.setup.gpu = new.gpu;
        store.setup.details.extend(new.details);
        drop(store);
        let _ = self.collector.send(Message::SetupChanged);
        self.add(sources)
    }

    /// Hold this only briefly: the collector waits for it.
    pub fn store(&self) -> RwLockReadGuard<'_, Store> {
        self.shared.store.read()
    }

    /// A copy that shares the samples, with what is picked now.
    pub fn snapshot(&self) -> Store {
        self.shared.snapshot()
    }

    pub fn set_history(&self, history: Duration) {
        *self.shared.history.lock() = history;
    }

    pub fn mark(&self, marker: Marker) {
        let _ = self.collector.send(Message::Events(vec![Event::Marker(marker)]));
    }

    /// The counters of the sources that have started so far.
    pub fn catalogue(&self) -> Arc<Catalogue> {
        let mut catalogue = self.shared.catalogue.lock();
        // Whatever was worked out from the old one is then worked out again.
        if catalogue.hardware().filter(|hardware| hardware.has_news()).count() > 0 {
            *catalogue = Arc::new(Catalogue::new(catalogue.offers().to_vec()));
        }
        catalogue.clone()
    }

    pub fn health(&self) -> Vec<Health> {
        let mut all: Vec<_> = self.shared.health.lock().iter().filter(|health| !health.is_retired).cloned().collect();
        for health in all.iter_mut().filter(|health| health.hang().is_some()) {
            health.problem = Some(Problem::failed(NOT_RESPONDING));
        }
        all
    }

    /// Who uses the GPU now. `None` while that cannot be read.
    pub fn processes(&self) -> Option<Arc<Processes>> {
        self.health().into_iter().find_map(|health| health.processes)
    }

    /// CPU time of the samplers, the collector and the recorder.
    pub fn cpu_seconds(&self) -> f64 {
        let samplers: f64 = self.shared.health.lock().iter().map(|health| health.cpu_seconds).sum();
        samplers + *self.shared.collector_cpu_seconds.lock() + *self.shared.recorder_cpu_seconds.lock()
    }

    pub fn recording(&self) -> RecordingState {
        self.shared.recording.lock().clone()
    }

    /// Also makes the sources that have failed try again at once.
    pub fn set_wish(&self, wish: Wish) {
        *self.shared.wish.lock() = wish;
        for (_, sampler) in self.samplers.lock().iter() {
            // A full queue holds such a command already.
            let _ = sampler.try_send(Command::Reconsider);
        }
    }

    /// Waits until every source has acted on the wish, and all that it has sampled so far is in the store. A source
    /// that does not respond is given up on.
    pub fn catch_up(&self) {
        let (done, all_done) = bounded::<()>(0);
        self.samplers.lock().iter().for_each(|(_, sampler)| drop(sampler.try_send(Command::CatchUp(done.clone()))));
        drop(done);
        let _ = all_done.recv_deadline(Instant::now() + PATIENCE);
        self.ask(Message::CatchUp);
    }

    /// Waits for the disk. So does `stop_recording`.
    pub fn start_recording(&self, destination: Destination) -> Result<PathBuf, FileError> {
        let _switching = self.switching.lock();
        if let RecordingState::Recording { path, .. } = self.recording() {
            return Ok(path);
        }
        let setup = Setup { recorded_at: Some(jiff::Timestamp::now().as_second()), ..self.snapshot().setup };
        let writer = Writer::create(&destination, &setup)?;
        let path = writer.path().to_owned();
        let _ = self.collector.send(Message::Record(Box::new(Recorder::start(writer, setup, self.shared.clone())?)));
        Ok(path)
    }

    /// Returns the finished file, or why writing it failed. Without a recording there is neither.
    pub fn stop_recording(&self) -> Option<Result<PathBuf, FileError>> {
        let _switching = self.switching.lock();
        self.catch_up();
        let finished = self.ask(Message::Stop).map(Recorder::finish);
        *self.shared.recording.lock() = RecordingState::Idle;
        finished
    }

    fn ask<T>(&self, message: impl FnOnce(Sender<T>) -> Message) -> T {
        let (reply, answer): (_, Receiver<T>) = bounded(1);
        let _ = self.collector.send(message(reply));
        answer.recv().expect("the collector runs for as long as its monitor")
    }
}

fn thread(name: &str) -> std::thread::Builder {
    std::thread::Builder::new().name(name.to_owned())
}

/// `Receiver::recv_deadline` spins and yields before it sleeps, which would cost the game more than most polls do.
pub fn sleep_on<T>(receiver: &Receiver<T>, deadline: Instant) -> Result<T, RecvTimeoutError> {
    let mut select = Select::new();
    select.recv(receiver);
    Ok(select.select_deadline(deadline).map_err(|_| RecvTimeoutError::Timeout)?.recv(receiver)?)
}

fn thread_cpu_seconds() -> f64 {
    frameglass_wire::read_clock_ns(rustix::time::ClockId::ThreadCPUTime) as f64 / SECOND as f64
}
