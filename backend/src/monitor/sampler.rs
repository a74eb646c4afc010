//! Runs one source on a timer with absolute deadlines. A source that fails is shown, and tried again ever less often.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TrySendError};

use super::collector::Message;
use super::{Shared, Sink, sleep_on, thread_cpu_seconds};
use crate::counter::{Catalogue, Counter, Pick, custom};
use crate::event::{Reason, Subject, TableId};
use crate::sources::{Problem, Reader, Request, Source};
use crate::time::{MILLISECOND, now_ns};

const FIRST_RETRY: Duration = Duration::from_millis(250);
/// A sleeping GPU is looked at this often for as long as it sleeps, so that a game's first frames are not missed.
const ASLEEP_RETRY: Duration = Duration::from_millis(500);
/// Rows wait at most this long for more, since each delivery wakes the collector. The live view trails by longer.
const DELIVERY_PERIOD_NS: i64 = 200 * MILLISECOND;
const SLOWEST_RETRY: Duration = Duration::from_secs(16);

pub enum Command {
    Reconsider,
    /// The sender is dropped when the sampler has caught up.
    CatchUp(Sender<()>),
}

/// What the wish means for one source.
#[derive(Default, PartialEq)]
struct Task {
    request: Request,
    /// Raw counters that found no room in the pass.
    left_out: Vec<Counter>,
}

pub struct Sampler {
    index: usize,
    source: Box<dyn Source>,
    shared: Arc<Shared>,
    collector: Sender<Message>,
    sink: Sink,
    /// This source's counters alone, once it has listed them.
    catalogue: Option<(Catalogue, Vec<Pick>)>,
    task: Task,
    is_started: bool,
    /// A started source has none if nothing of it is wanted.
    reader: Option<Box<dyn Reader>>,
    problem: Option<Problem>,
    /// The table without rows that carries the gap while the source is failing.
    outage: Option<TableId>,
    deadline: Instant,
    /// The rows of the last poll can wait for those of the next.
    can_wait: bool,
    retry_after: Duration,
    late_polls: u64,
}

/// Sources with the same period poll at the same moments, so that the CPU is woken once for them all.
fn first_deadline(period: Duration) -> Instant {
    let period_ns = (period.as_nanos() as i64).max(1);
    let wait_ns = period_ns - now_ns() % period_ns;
    Instant::now() + Duration::from_nanos(wait_ns as u64)
}

impl Sampler {
    pub(super) fn new(index: usize, source: Box<dyn Source>, shared: Arc<Shared>, collector: Sender<Message>) -> Self {
        Self {
            index,
            source,
            shared,
            collector,
            sink: Sink::default(),
            catalogue: None,
            task: Task::default(),
            is_started: false,
            reader: None,
            problem: None,
            outage: None,
            deadline: Instant::now(),
            can_wait: false,
            retry_after: FIRST_RETRY,
            late_polls: 0,
        }
    }

    pub fn run(mut self, commands: &Receiver<Command>) {
        self.step(Self::reconsider);
        loop {
            match sleep_on(commands, self.deadline) {
                Ok(Command::Reconsider) => self.step(Self::reconsider),
                Ok(Command::CatchUp(_done)) => self.step(Self::poll),
                Err(RecvTimeoutError::Timeout) if self.reader.is_some() && !self.source.is_offer_stale() => {
                    self.step(Self::poll_on_time)
                }
                Err(RecvTimeoutError::Timeout) => self.step(Self::reconsider),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        // The monitor may go on with another GPU's sources.
        self.close();
        self.deliver();
        self.shared.offer(self.index, None);
    }

    fn step(&mut self, work: fn(&mut Self) -> Result<(), Problem>) {
        self.shared.health.lock()[self.index].busy_since_ns = Some(now_ns());
        if let Err(problem) = work(self) {
            self.fail(problem);
        }
        if !std::mem::take(&mut self.can_wait) {
            self.deliver();
        }
        let is_timed = self.reader.is_some() && self.source.rates().is_some();
        let health = &mut self.shared.health.lock()[self.index];
        health.problem = self.problem.clone().or_else(|| self.sink.notice.clone()).or_else(|| self.source.notice());
        health.requested_hz = is_timed.then(|| 1.0 / self.task.request.period.as_secs_f64());
        health.achieved_hz = self.sink.achieved_hz().filter(|_| is_timed);
        (health.lost, health.late_polls, health.cpu_seconds) =
            (self.sink.lost(), self.late_polls, thread_cpu_seconds());
        (health.processes, health.busy_since_ns) = (self.sink.processes.clone(), None);
    }

    fn deliver(&mut self) {
        let events = self.sink.take_events();
        if !events.is_empty()
            && let Err(TrySendError::Full(Message::Events(events))) = self.collector.try_send(Message::Events(events))
        {
            self.sink.take_back(events);
        }
    }

    /// Brings the source in line with the wish, starting it if need be.
    fn reconsider(&mut self) -> Result<(), Problem> {
        if self.source.is_offer_stale() {
            self.close();
            self.deliver();
            self.catalogue = None;
        }
        let task = self.task_from_wish()?;
        if task != self.task {
            // What was sampled under the old selection is still wanted. A failure shows again when opening.
            let _ = self.poll();
            self.close();
            self.task = task;
        }
        if self.reader.is_none() {
            self.deadline = Instant::now() + SLOWEST_RETRY;
        }
        if self.is_started {
            return Ok(());
        }
        if !self.task.request.counters.is_empty() || self.source.runs_unpicked() {
            let reader = self.source.open(&self.task.request, now_ns(), &mut self.sink)?;
            self.deadline = first_deadline(reader.poll_period(self.task.request.period));
            self.reader = Some(reader);
        }
        (self.is_started, self.problem) = (true, None);
        self.outage.take().into_iter().for_each(|table| self.sink.close_table(table, now_ns()));
        if !self.task.left_out.is_empty() {
            let problem =
                Problem::new(Reason::DoesNotFit, "The GPU cannot count this together with the other counters");
            let table = self.sink.open_table(Subject::Machine, &self.task.left_out);
            self.sink.set_missing(table, None, now_ns(), Some(&problem));
        }
        Ok(())
    }

    fn task_from_wish(&mut self) -> Result<Task, Problem> {
        let (catalogue, always) = match &mut self.catalogue {
            Some(listed) => listed,
            unlisted => {
                let offer = Arc::new(self.source.offer()?);
                self.sink = Sink::new(&offer.counters);
                self.shared.offer(self.index, Some(offer.clone()));
                let always = offer.always.iter().map(|id| Pick::plain(id)).collect();
                unlisted.insert((Catalogue::new(vec![offer]), always))
            }
        };
        let wish = self.shared.wish.lock().clone();
        let picks =
            [always.clone(), catalogue.with_families(custom::with_inputs(&wish.picks, &wish.formulas))].concat();
        let mut passes = catalogue.plan(&picks).passes;
        passes.truncate(if catalogue.takes_turns(&picks) { passes.len() } else { 1 });
        let left_out = catalogue
            .raw_inputs(&picks)
            .into_iter()
            .filter(|id| !passes.iter().any(|pass| pass.contains(id)))
            .collect();
        let always_read = catalogue.raw_inputs(&*always);
        let counters_of = |mut ids: Vec<String>| -> Vec<_> {
            // The same counters in another order are the same task, and need no restart.
            ids.sort_by_cached_key(|id| {
                (always_read.iter().position(|always| always == id).unwrap_or(usize::MAX), id.clone())
            });
            ids.iter().filter_map(|id| Some(catalogue.get(id)?.into_owned())).collect()
        };
        let (left_out, mut passes) = (counters_of(left_out), passes.into_iter().map(counters_of));
        let (counters, later_turns) = (passes.next().unwrap_or_default(), passes.collect());
        let hz = self
            .source
            .rates()
            .map_or(10.0, |rates| wish.rate.map_or(rates.usual_hz, |rate| rates.highest_hz.min(rate.into())));
        Ok(Task { request: Request { counters, later_turns, period: Duration::from_secs_f64(1.0 / hz) }, left_out })
    }

    fn poll(&mut self) -> Result<(), Problem> {
        self.reader.as_mut().map_or(Ok(()), |reader| reader.poll(now_ns(), &mut self.sink))
    }

    fn poll_on_time(&mut self) -> Result<(), Problem> {
        self.poll()?;
        self.retry_after = FIRST_RETRY;
        let period = self.reader.as_ref().map_or(SLOWEST_RETRY, |reader| reader.poll_period(self.task.request.period));
        if period.is_zero() {
            return Ok(());
        }
        let missed = self.deadline.elapsed().div_duration_f64(period) as u32;
        self.late_polls += u64::from(missed);
        self.deadline += period * (missed + 1);
        let period_ns = period.as_nanos() as i64;
        self.can_wait =
            missed == 0 && 2 * period_ns <= DELIVERY_PERIOD_NS && now_ns() % DELIVERY_PERIOD_NS >= period_ns;
        Ok(())
    }

    fn close(&mut self) {
        (self.is_started, self.reader, self.outage) = (false, None, None);
        self.sink.close_tables(now_ns());
    }

    fn fail(&mut self, problem: Problem) {
        let since_ns = self.sink.last_sample_ns().unwrap_or_else(now_ns);
        if self.outage.is_none() && self.catalogue.is_some() {
            self.close();
            self.outage = Some(self.sink.open_table(Subject::Machine, &self.task.request.counters));
        }
        if let Some(table) = self.outage {
            self.sink.set_missing(table, None, since_ns, Some(&problem));
        }
        if problem.reason == Reason::Asleep {
            self.deadline = Instant::now() + ASLEEP_RETRY;
        } else {
            self.deadline = Instant::now() + self.retry_after;
            self.retry_after = SLOWEST_RETRY.min(self.retry_after * 2);
        }
        self.problem = Some(problem);
    }
}
