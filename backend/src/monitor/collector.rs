//! Drains the samplers' channel into the store and the recording.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::{Shared, sleep_on, thread_cpu_seconds};
use crate::event::{Event, Setup};
use crate::files::FileError;
use crate::session::suspend::{Clocks, Suspends};
use crate::session::{Destination, Writer};
use crate::time::now_ns;

/// With the time that samples wait in their source, a kill loses less than a second.
const FLUSH_PERIOD: Duration = Duration::from_millis(500);
const FLUSHES_PER_TIDY: u32 = 20;
/// History is shortened when its samples take more than this for each ten minutes that are wanted.
const MOST_RESIDENT_BYTES: usize = 128 << 20;

pub enum Message {
    Events(Vec<Event>),
    Record(Destination, Sender<Result<PathBuf, FileError>>),
    Stop(Sender<Option<Result<PathBuf, FileError>>>),
    CatchUp(Sender<()>),
    /// The store's setup names another GPU now.
    SetupChanged,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum RecordingState {
    #[default]
    Idle,
    Recording {
        path: PathBuf,
        since_ns: i64,
        bytes: u64,
    },
    /// Writing failed. The file holds what came before, and `stop_recording` tells the cause.
    Failed,
}

pub struct Collector {
    shared: Arc<Shared>,
    recording: Option<Result<Writer, FileError>>,
    recorded_setup: Setup,
    suspends: Suspends,
}

impl Collector {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, recording: None, recorded_setup: Setup::default(), suspends: Suspends::new(Clocks::read()) }
    }

    pub fn run(mut self, messages: &Receiver<Message>) {
        let (mut deadline, mut flushes) = (Instant::now() + FLUSH_PERIOD, 0);
        loop {
            // A reply that nobody waits for any more is of no use, so failures to send one are ignored.
            match sleep_on(messages, deadline) {
                Ok(Message::Events(events)) => self.collect(events),
                Ok(Message::Record(destination, reply)) => drop(reply.send(self.record(&destination))),
                Ok(Message::Stop(reply)) => drop(reply.send(self.stop())),
                Ok(Message::CatchUp(reply)) => reply.send(()).unwrap_or_default(),
                Ok(Message::SetupChanged) => {
                    let setup =
                        Setup { gpu: self.shared.store.read().setup.gpu.clone(), ..self.recorded_setup.clone() };
                    self.write(|writer| writer.write_setup(&setup));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return drop(self.stop()),
            }
            if Instant::now() >= deadline {
                (deadline, flushes) = (Instant::now() + FLUSH_PERIOD, (flushes + 1) % FLUSHES_PER_TIDY);
                self.flush();
                if flushes == 0 {
                    self.write(|writer| writer.sync());
                    self.forget_old_history();
                }
            }
        }
    }

    fn collect(&mut self, mut events: Vec<Event>) {
        let mut store = self.shared.store.write();
        self.suspends.mark(Clocks::read(), &store, &mut events);
        events.iter().for_each(|event| store.apply(event));
        drop(store);
        self.write(|writer| events.iter().try_for_each(|event| writer.write(event)));
    }

    fn record(&mut self, destination: &Destination) -> Result<PathBuf, FileError> {
        if let Some(Ok(writer)) = &self.recording {
            return Ok(writer.path().to_owned());
        }
        let store = self.shared.snapshot();

        let setup = Setup { recorded_at: Some(jiff::Timestamp::now().as_second()), ..store.setup.clone() };
        let mut writer = Writer::create(destination, &setup)?;
        let tables = store.tables().iter().map(|table| Event::Table(table.spec.clone()));
        let open_gaps = store.gaps().iter().filter(|gap| gap.is_open()).cloned().map(Event::Gap);
        tables.chain(open_gaps).try_for_each(|event| writer.write(&event))?;
        let path = writer.path().to_owned();
        *self.shared.recording.lock() = RecordingState::Recording { path: path.clone(), since_ns: now_ns(), bytes: 0 };
        (self.recording, self.recorded_setup) = (Some(Ok(writer)), setup);
        Ok(path)
    }

    fn stop(&mut self) -> Option<Result<PathBuf, FileError>> {
        let finished = self.recording.take().map(|recording| recording?.finish());
        *self.shared.recording.lock() = RecordingState::Idle;
        *self.shared.collector_cpu_seconds.lock() = thread_cpu_seconds();
        finished
    }

    fn write(&mut self, write: impl FnOnce(&mut Writer) -> Result<(), FileError>) {
        if let Some(Ok(writer)) = &mut self.recording
            && let Err(error) = write(writer)
        {
            self.recording = Some(Err(error));
            *self.shared.recording.lock() = RecordingState::Failed;
        }
    }

    fn flush(&mut self) {
        self.write(Writer::flush);
        if let Some(Ok(writer)) = &self.recording {
            let written = writer.bytes_written();
            if let RecordingState::Recording { bytes, .. } = &mut *self.shared.recording.lock() {
                *bytes = written;
            }
        }
        *self.shared.collector_cpu_seconds.lock() = thread_cpu_seconds();
    }

    fn forget_old_history(&self) {
        let mut store = self.shared.store.write();
        let history = *self.shared.history.lock();
        let most_bytes = MOST_RESIDENT_BYTES * history.as_secs().div_ceil(600).max(1) as usize;
        let mut history_ns = history.as_nanos() as i64;
        store.forget_before(now_ns() - history_ns);
        while store.resident_bytes() > most_bytes && history_ns > 0 {
            history_ns = history_ns / 4 * 3;
            store.forget_before(now_ns() - history_ns);
        }
    }
}
