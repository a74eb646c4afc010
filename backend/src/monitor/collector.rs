//! Drains the samplers' channel into the store and the recording.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};

use super::recorder::Recorder;
use super::{NOT_RESPONDING, Shared, sleep_on, thread_cpu_seconds};
use crate::event::{Event, Gap, Reason, Setup};
use crate::session::suspend::{Clocks, Suspends};
use crate::time::now_ns;

/// With the time that samples wait in their source, a kill loses less than a second.
const FLUSH_PERIOD: Duration = Duration::from_millis(500);
const FLUSHES_PER_TIDY: u32 = 20;
/// History is shortened when its samples take more than this for each ten minutes that are wanted.
const MOST_RESIDENT_BYTES: usize = 128 << 20;

pub enum Message {
    Events(Vec<Event>),
    Record(Box<Recorder>),
    Stop(Sender<Option<Recorder>>),
    CatchUp(Sender<()>),
    /// The store's setup names another GPU now.
    SetupChanged,
}

pub struct Collector {
    shared: Arc<Shared>,
    recorder: Option<Recorder>,
    suspends: Suspends,
}

impl Collector {
    pub(super) fn new(shared: Arc<Shared>) -> Self {
        Self { shared, recorder: None, suspends: Suspends::new(Clocks::read()) }
    }

    pub fn run(mut self, messages: &Receiver<Message>) {
        let (mut deadline, mut flushes) = (Instant::now() + FLUSH_PERIOD, 0);
        loop {
            // A reply that nobody waits for any more is of no use, so failures to send one are ignored.
            match sleep_on(messages, deadline) {
                Ok(Message::Events(events)) => self.collect(events),
                Ok(Message::Record(recorder)) => self.record(*recorder),
                Ok(Message::Stop(reply)) => {
                    self.flush();
                    let _ = reply.send(self.recorder.take());
                }
                Ok(Message::CatchUp(reply)) => reply.send(()).unwrap_or_default(),
                Ok(Message::SetupChanged) => {
                    if let Some(recorder) = &mut self.recorder {
                        let Setup { gpu, details, .. } = self.shared.store.read().setup.clone();
                        recorder.unflushed.setup = Some(Setup { gpu, details, ..recorder.setup.clone() });
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return drop(self.recorder.map(Recorder::finish)),
            }
            if Instant::now() >= deadline {
                (deadline, flushes) = (Instant::now() + FLUSH_PERIOD, (flushes + 1) % FLUSHES_PER_TIDY);
                self.flush();
                self.forget_history(flushes == 0);
            }
        }
    }

    fn collect(&mut self, mut events: Vec<Event>) {
        let mut store = self.shared.store.write();
        self.suspends.mark(Clocks::read(), &store, &mut events);
        events.iter().for_each(|event| store.apply(event));
        if let Some(recorder) = &mut self.recorder {
            recorder.unflushed.events.extend(events);
        }
    }

    fn record(&mut self, mut recorder: Recorder) {
        let store = self.shared.store.read();
        let tables = store.tables().iter().map(|table| Event::Table(table.spec.clone()));
        let open_gaps = store.gaps().iter().filter(|gap| gap.is_open()).cloned().map(Event::Gap);
        recorder.unflushed.events.extend(tables.chain(open_gaps));
        self.recorder = Some(recorder);
    }

    /// A source that hangs cannot say so itself. Each such gap takes the place of the shorter one before it.
    fn explain_hangs(&mut self) {
        let mut gaps = Vec::new();
        for health in self.shared.health.lock().iter() {
            let Some(span) = health.hang() else { continue };
            let gap = |&table| Gap::new(table, span, Reason::Failed, NOT_RESPONDING);
            gaps.extend(health.tables.iter().map(gap).map(Event::Gap));
        }
        if !gaps.is_empty() {
            self.collect(gaps);
        }
    }

    fn flush(&mut self) {
        self.explain_hangs();
        self.recorder.iter_mut().for_each(Recorder::flush);
        *self.shared.collector_cpu_seconds.lock() = thread_cpu_seconds();
    }

    /// What is too old can wait for a tidy-up, but at the highest rates the limit is passed within seconds.
    fn forget_history(&self, tidies: bool) {
        let mut store = self.shared.store.write();
        let history = *self.shared.history.lock();
        let most_bytes = MOST_RESIDENT_BYTES * history.as_secs().div_ceil(600).max(1) as usize;
        let mut history_ns = history.as_nanos() as i64;
        if tidies {
            store.forget_before(now_ns() - history_ns);
        }
        while store.resident_bytes() > most_bytes && history_ns > 0 {
            history_ns = history_ns / 8 * 7;
            store.forget_before(now_ns() - history_ns);
        }
    }
}
