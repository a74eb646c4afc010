//! Stands in for one source of the other end, and puts what it sampled on this machine's clock.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::Link;
use super::hardware::RemoteHardware;
use super::link::Connection;
use super::protocol::{Ask, Described, Offered, Polled, SourceAsk};
use crate::counter::{Counter, Offer};
use crate::event::{Event, Gap, Reason, TableId, TableSpec, printable};
use crate::monitor::Sink;
use crate::sources::{Problem, Rates, Reader, Request, Source};
use crate::time::Span;

const POLL_PERIODS: [Duration; 2] = [Duration::from_millis(20), Duration::from_secs(5)];

pub struct Remote {
    link: Arc<Link>,
    name: &'static str,
    described: Described,
    notice: Option<Problem>,
    is_stale: Arc<AtomicBool>,
    has_guessed: Arc<AtomicBool>,
}

/// Sources are named for the life of the program, and there are only a few names.
fn lasting(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let (name, mut names) = (printable(name), NAMES.lock());
    let name = names.get(name.as_str()).copied().unwrap_or_else(|| name.leak());
    names.insert(name);
    name
}

impl Remote {
    pub fn new(link: Arc<Link>, described: Described) -> Self {
        let (is_stale, has_guessed) = Default::default();
        Self { link, name: lasting(&described.name), described, notice: None, is_stale, has_guessed }
    }

    /// A fix is for the other machine, and no button here can apply it.
    fn named_after_link(&self, problem: Problem) -> Problem {
        let mut problem = problem.made_printable();
        if let Some(fix) = problem.fix.as_mut().filter(|_| !self.link.route.is_root) {
            fix.advice = format!("On {}: {}", self.link.route.name, fix.advice);
        }
        problem
    }

    fn call<T: serde::de::DeserializeOwned>(&self, connection: &Connection, ask: SourceAsk) -> Result<T, Problem> {
        connection
            .call(&Ask::Source(self.described.name.clone(), ask))
            .map_err(|problem| self.named_after_link(problem))
    }
}

impl Source for Remote {
    fn name(&self) -> &'static str {
        self.name
    }

    fn rates(&self) -> Option<Rates> {
        self.described
            .rates
            .filter(|rates| [rates.usual_hz, rates.highest_hz].iter().all(|hz| (0.01..=1e6).contains(hz)))
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        let Offered { counters, always, has_hardware, notice } = self.call(&*self.link.connect()?, SourceAsk::Offer)?;
        self.notice = notice.map(|notice| self.named_after_link(notice));
        self.is_stale.store(false, Relaxed);
        let hardware = has_hardware
            .then(|| RemoteHardware::new(self.link.clone(), self.described.name.clone(), self.has_guessed.clone()));
        let counters =
            counters.into_iter().filter_map(|(counter, unavailable)| Counter { unavailable, ..counter }.checked());
        Ok(Offer { counters: counters.collect(), always, hardware: hardware.map(|hardware| Box::new(hardware) as _) })
    }

    fn is_offer_stale(&self) -> bool {
        self.is_stale.load(Relaxed)
    }

    fn notice(&self) -> Option<Problem> {
        self.notice.clone()
    }

    fn runs_unpicked(&self) -> bool {
        self.described.runs_unpicked
    }

    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let connection = self.link.connect()?;
        if self.has_guessed.swap(false, Relaxed) {
            return Err(Problem::new(Reason::Lost, format!("The link to {} is coming back", self.link.route.name)));
        }
        let ids = |pass: &Vec<Counter>| pass.iter().map(|counter| counter.id.clone()).collect();
        let passes = request.passes().map(ids).collect();
        let polled = self.call(&connection, SourceAsk::Open(passes, request.period))?;
        let (source, is_stale) = (self.described.name.clone(), self.is_stale.clone());
        let mut reader = RemoteReader { connection, source, is_stale, tables: HashMap::new(), period: request.period };
        reader.take(polled, now_ns, sink)?;
        Ok(Box::new(reader))
    }
}

struct RemoteReader {
    connection: Arc<Connection>,
    source: String,
    is_stale: Arc<AtomicBool>,
    /// Theirs, and ours.
    tables: HashMap<TableId, TableId>,
    period: Duration,
}

impl RemoteReader {
    fn take(&mut self, polled: Polled, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        let lead_ns = *self.connection.clock_lead_ns.lock();
        let ours = |time_ns: i64| time_ns.saturating_add(lead_ns).clamp(0, Span::ALL.end_ns / 2);
        for event in polled.events {
            match event {
                Event::Table(spec) => {
                    let (theirs, spec) = (spec.id, TableSpec { id: TableId::unused(), ..Arc::unwrap_or_clone(spec) });
                    self.tables.extend(spec.checked().map(|spec| (theirs, sink.open(spec))));
                }
                Event::Rows(table, rows) => {
                    let Some(&table) = self.tables.get(&table) else { continue };
                    for (row, span) in rows.spans.iter().enumerate() {
                        let values = rows.columns.iter().map(|column| column.get(row).copied().unwrap_or(f64::NAN));
                        sink.push(table, Span::new(ours(span.start_ns), ours(span.end_ns)), values);
                    }
                }
                Event::Gap(gap) => {
                    let span = Span::new(ours(gap.span.start_ns), ours(gap.span.end_ns));
                    self.tables.get(&gap.table).into_iter().for_each(|table| relay_gap(&gap, *table, span, sink));
                }
                Event::Marker(_) => {}
            }
        }
        let closed = self.tables.extract_if(|theirs, _| !polled.open_tables.contains(theirs));
        closed.for_each(|(_, table)| sink.close_table(table, now_ns));
        (sink.notice, sink.processes) = (polled.notice.map(Problem::made_printable), polled.processes.map(Arc::new));
        self.is_stale.store(polled.is_offer_stale, Relaxed);
        self.period = polled.next.map_err(Problem::made_printable)?.clamp(POLL_PERIODS[0], POLL_PERIODS[1]);
        Ok(())
    }
}

fn relay_gap(gap: &Gap, table: TableId, span: Span, sink: &mut Sink) {
    let (counter, detail) = (gap.counter.as_deref().map(printable), printable(&gap.detail));
    if gap.is_open() {
        sink.set_missing(table, counter.as_deref(), span.start_ns, Some(&Problem::new(gap.reason, detail)));
    } else if gap.reason == Reason::Lost {
        sink.lose(table, span, gap.lost, &detail);
    } else {
        sink.set_missing(table, counter.as_deref(), span.end_ns, None);
    }
}

impl Reader for RemoteReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        let polled = self.connection.call(&Ask::Source(self.source.clone(), SourceAsk::Poll))?;
        self.take(polled, now_ns, sink)
    }

    fn poll_period(&self, _: Duration) -> Duration {
        self.period
    }
}

impl Drop for RemoteReader {
    fn drop(&mut self) {
        self.connection.ask(&Ask::Source(self.source.clone(), SourceAsk::Close));
    }
}
