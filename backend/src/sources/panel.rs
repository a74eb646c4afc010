//! The source that reads a GPU's gauges, whatever its driver.
//!
//! A value that cannot be read is a gap in that counter alone. A gauge whose reads are slow is read less often, into a
//! table of its own, so that its samples keep their true length.

use std::time::Duration;

use super::gauge::{Gauge, Missing};
use super::pace::Pace;
use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Catalogue, Counter, Kind, Listing, Offer};
use crate::event::{Reason, Subject, TableId};
use crate::gpu::Gpu;
use crate::monitor::Sink;
use crate::time::{SECOND, Span};

/// These explain a stutter afterwards, so they are read whether or not they are picked.
const ALWAYS_READ: [&str; 13] = [
    "gpu.busy",
    "gpu.clock",
    "gpu.power",
    "gpu.temp",
    "gpu.vram_used",
    "gpu.ram_used",
    "gpu.throttled",
    "gpu.power_limited",
    "gpu.current_limited",
    "gpu.heat_limited",
    "gpu.other_limited",
    "gpu.evictions",
    "memory.busy",
];
/// A gauge may take one part in this many of the time.
const TIME_PARTS: u32 = 20;
/// Idle cards report a few percent.
const LEAST_WORK_PERCENT: f64 = 5.0;

/// What a driver has to read. Where several counters name one role, the better comes first.
#[derive(Default)]
pub struct Survey {
    pub gauges: Vec<Gauge>,
    /// Counters that are read even when they are not picked, beside those that play the usual roles.
    pub always: Vec<String>,
    pub notice: Option<Problem>,
}

type Surveyor = fn(&Context, &Gpu) -> Result<Survey, Problem>;

pub struct Panel {
    name: &'static str,
    context: Context,
    gpu: Gpu,
    survey: Surveyor,
    /// The offer was made without a look at the GPU, which was asleep.
    is_provisional: bool,
    notice: Option<Problem>,
}

impl Panel {
    pub fn boxed(name: &'static str, context: &Context, gpu: Gpu, survey: Surveyor) -> Box<dyn Source> {
        Box::new(Self { name, context: context.clone(), gpu, survey, is_provisional: false, notice: None })
    }
}

/// Counters that are never read. They give the roles something to be missing from while the GPU sleeps.
fn placeholders() -> Vec<Counter> {
    let roles = Catalogue::of(Vec::new());
    let placeholder = |role: &str| {
        let counter = roles.get(role)?.into_owned();
        Some(Counter {
            id: format!("asleep.{role}"),
            kind: if counter.is_count() { Kind::Count } else { Kind::Level },
            role: Some(role.to_owned()),
            coarse: true,
            listing: Listing::Internal,
            unavailable: None,
            ..counter
        })
    };
    ALWAYS_READ.into_iter().filter_map(placeholder).collect()
}

/// Tries every gauge, and leaves each role to the best counter that works: a role reads all of its players.
fn cast(gauges: &mut [Gauge]) -> Vec<Counter> {
    let mut tried = Vec::new();
    for gauge in gauges {
        gauge.read(crate::time::now_ns());
        for (counter, value) in gauge.counters.iter().zip(&gauge.values) {
            let missing = value.err().filter(|missing| *missing != Missing::TOO_SOON);
            let unavailable = missing.filter(|missing| missing.0 == Reason::Unsupported).map(|why| why.1.to_owned());
            tried.push((Counter { unavailable, ..counter.clone() }, missing.is_some()));
        }
    }
    let cast = |counter: &Counter| {
        let rivals = || tried.iter().filter(|(rival, _)| rival.role.is_some() && rival.role == counter.role);
        let best = rivals().min_by_key(|(rival, has_failed)| (rival.unavailable.is_some(), *has_failed));
        Counter {
            role: counter.role.clone().filter(|_| best.is_some_and(|(best, _)| best.id == counter.id)),
            max: counter.max.clone().or_else(|| rivals().find_map(|(rival, _)| rival.max.clone())),
            ..counter.clone()
        }
    };
    tried.iter().map(|(counter, _)| cast(counter)).collect()
}

impl Source for Panel {
    fn name(&self) -> &'static str {
        self.name
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 10.0, highest_hz: 50.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        self.is_provisional = self.context.require_awake().is_err();
        if self.is_provisional {
            return Ok(Offer::cheap(placeholders()));
        }
        let Survey { mut gauges, mut always, notice } = (self.survey)(&self.context, &self.gpu)?;
        let counters = cast(&mut gauges);
        for counter in &counters {
            let is_needed = counter.role.as_deref().is_some_and(|role| ALWAYS_READ.contains(&role));
            always.extend(is_needed.then(|| counter.id.clone()));
            always.extend(counter.max.iter().flat_map(|max| max.inputs()).map(str::to_owned));
        }
        self.notice = notice;
        Ok(Offer { counters, always, hardware: None })
    }

    fn is_offer_stale(&self) -> bool {
        self.is_provisional && self.context.require_awake().is_ok()
    }

    fn notice(&self) -> Option<Problem> {
        if self.is_provisional { self.context.require_awake().err() } else { self.notice.clone() }
    }

    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        self.context.require_awake()?;
        if self.is_provisional {
            return Err(Problem::new(Reason::Asleep, "The GPU has only just woken"));
        }
        let gauges = (self.survey)(&self.context, &self.gpu)?.gauges;
        let wanted: Vec<_> = gauges.into_iter().filter_map(|gauge| Wanted::new(gauge, request, now_ns)).collect();
        let subject = Subject::Gpu(self.gpu.address.clone());
        let table = sink.open_table(subject.clone(), &request.counters);
        let is_read = |column| wanted.iter().flat_map(|wanted| &wanted.places).any(|place| place.column == column);
        for (_, counter) in request.counters.iter().enumerate().filter(|(column, _)| !is_read(*column)) {
            sink.set_missing(table, Some(&counter.id), now_ns, Some(&Missing::GONE.into()));
        }
        Ok(self.context.while_in_use(PanelReader {
            context: self.context.clone(),
            counters: request.counters.clone(),
            period: request.period,
            subject,
            table,
            wanted,
            last_ns: now_ns,
        }))
    }
}

impl From<Missing> for Problem {
    fn from(Missing(reason, message): Missing) -> Self {
        Self::new(reason, message)
    }
}

/// Where one of a gauge's values goes.
struct Place {
    value: usize,
    column: usize,
    gap: Option<Missing>,
}

struct Wanted {
    gauge: Gauge,
    places: Vec<Place>,
    pace: Pace,
    read_ns: i64,
    own_table: Option<TableId>,
}

impl Wanted {
    fn new(mut gauge: Gauge, request: &Request, now_ns: i64) -> Option<Self> {
        let place = |(value, counter): (usize, &Counter)| {
            let column = request.counters.iter().position(|wanted| wanted.id == counter.id)?;
            Some(Place { value, column, gap: None })
        };
        let places: Vec<_> = gauge.counters.iter().enumerate().filter_map(place).collect();
        (!places.is_empty()).then(|| {
            // Running totals need a first reading.
            let mut pace = Pace::default();
            pace.time(|| gauge.read(now_ns));
            Self { gauge, places, pace, read_ns: now_ns, own_table: None }
        })
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.places.iter().map(|place| self.gauge.values[place.value].unwrap_or(f64::NAN))
    }

    fn note_gaps(&mut self, table: TableId, since_ns: i64, sink: &mut Sink) {
        for place in &mut self.places {
            let gap = self.gauge.values[place.value].err().filter(|missing| *missing != Missing::TOO_SOON);
            if std::mem::replace(&mut place.gap, gap) != gap {
                let id = &self.gauge.counters[place.value].id;
                sink.set_missing(table, Some(id), since_ns, gap.map(Problem::from).as_ref());
            }
        }
    }
}

struct PanelReader {
    context: Context,
    counters: Vec<Counter>,
    period: Duration,
    subject: Subject,
    table: TableId,
    wanted: Vec<Wanted>,
    last_ns: i64,
}

impl Reader for PanelReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        let (span, period_ns) = (Span::new(self.last_ns, now_ns), self.period.as_nanos() as i64);
        // A rate over a sliver of time would be a spike.
        if span.length_ns() < period_ns / 5 {
            return Ok(());
        }
        let mut row = vec![f64::NAN; self.counters.len()];
        sink.notice = None;
        for wanted in &mut self.wanted {
            let (interval_ns, own_span) = (wanted.pace.interval_ns(TIME_PARTS), Span::new(wanted.read_ns, now_ns));
            let wait_ns = if wanted.gauge.is_setting { interval_ns.max(SECOND) } else { interval_ns };
            let is_due = wait_ns <= period_ns.max(own_span.length_ns());
            if is_due {
                wanted.pace.time(|| wanted.gauge.read(now_ns));
                wanted.read_ns = now_ns;
            }
            if wanted.gauge.is_setting || (is_due && own_span == span) {
                wanted.note_gaps(self.table, span.start_ns, sink);
                wanted.places.iter().zip(wanted.values()).for_each(|(place, value)| row[place.column] = value);
            } else if is_due {
                wanted.note_gaps(self.table, own_span.start_ns, sink);
                let table = *wanted.own_table.get_or_insert_with(|| {
                    let columns: Vec<_> = wanted.places.iter().map(|at| self.counters[at.column].clone()).collect();
                    sink.open_table(self.subject.clone(), &columns)
                });
                sink.push(table, own_span, wanted.values());
            }
            if interval_ns > SECOND {
                let name = &self.counters[wanted.places[0].column].name;
                let message = format!("The driver is slow to give \"{name}\", so it is read less often");
                sink.notice = Some(Problem::new(Reason::Busy, message));
            }
        }
        let load = self.counters.iter().position(|counter| counter.role.as_deref() == Some("gpu.busy"));
        if load.is_some_and(|column| row[column] >= LEAST_WORK_PERCENT) {
            self.context.note_work();
        }
        sink.push(self.table, span, row);
        self.last_ns = now_ns;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::example;
    use crate::sources::testing::Bench;

    #[test]
    fn a_slow_gauge_is_read_less_often_and_its_samples_still_cover_the_time() {
        fn survey(_: &Context, _: &Gpu) -> Result<Survey, Problem> {
            let slow = Gauge::single(example("a.slow", Kind::Count), |_| {
                std::thread::sleep(Duration::from_millis(110));
                Ok(1.0)
            });
            Ok(Survey {
                gauges: vec![slow, Gauge::single(example("a.quick", Kind::Count), |_| Ok(1.0))],
                ..Survey::default()
            })
        }
        let mut bench = Bench::new();
        bench.open(|context| Some(Panel::boxed("", context, Gpu::default(), survey)));
        bench.poll_after_a_second();
        while bench.value("a.slow") < 2.0 {
            bench.poll_after_a_second();
        }
        let [main, own] = &bench.store.tables()[1..] else { panic!("the slow gauge has no table of its own") };
        assert!(bench.value("a.quick") >= 4.0);
        assert_eq!(own.span(), main.span().map(|whole| Span::new(whole.start_ns + SECOND, whole.end_ns)));
        assert!(bench.sink.notice.is_some());
    }
}
