//! Samples a GPU briefly, and checks what must hold on any real one. A failure is a fault in Frameglass or the driver.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Check, gpu_problem};
use crate::counter::{Counter, Kind, Listing, Pick, Series};
use crate::event::{Reason, Subject};
use crate::monitor::{Monitor, Wish};
use crate::sources::{self, Context, Problem, amd};
use crate::store::Store;
use crate::time::Span;

const LOOKS: u32 = 4;
const LOOK_PERIOD: Duration = Duration::from_millis(500);
/// An engine's time grows a whole job at a time, so one sample can hold a little more than its length.
const MOST_ENGINE_PERCENT: f64 = 115.0;

/// A check's name, the unit of the counters that it is about, and how far above its maximum one may read.
const LIMITS: [(&str, &str, f64); 5] = [
    ("Shares within 100", "%", 1.01),
    ("Clocks within limits", "MHz", 1.1),
    ("Temperatures within limits", "°C", 1.1),
    // Cards pass their cap in bursts, and an APU's package passes its sustained limit for seconds.
    ("Power within limits", "W", 2.0),
    ("Memory within its size", "bytes", 1.0),
];

pub fn run(context: &Context) -> std::io::Result<Vec<Check>> {
    if let Some(problem) = gpu_problem(context) {
        return Ok(vec![Check::new("GPU", Err(problem))]);
    }
    let monitor = Monitor::start(sources::all(context), Default::default(), Wish::default(), Duration::from_secs(60))?;
    monitor.catch_up();
    // Hardware counters compete for room, so of those only the ones behind a role are taken.
    let catalogue = monitor.catalogue();
    let is_free = |id: &str| catalogue.with_offer(id).is_none_or(|(_, offer)| offer.hardware.is_none());
    let picks = catalogue.available().filter(|counter| is_free(&counter.id)).map(|counter| Pick::plain(&counter.id));
    monitor.set_wish(Wish { picks: picks.collect(), ..Wish::default() });

    let mut engines = BTreeMap::<String, f64>::new();
    for _ in 0..LOOKS {
        std::thread::sleep(LOOK_PERIOD);
        monitor.catch_up();
        for process in monitor.processes().iter().flat_map(|processes| &processes.list) {
            for (engine, load) in &process.engines {
                let most = engines.entry(format!("engine {engine} of process {}", process.pid)).or_default();
                *most = most.max(*load);
            }
        }
    }
    let store = monitor.store().clone();
    let counters = counters_of_gpu(&store);
    let mut checks = vec![Check::new("Readings arrive", readings(&store, &counters, &monitor))];
    if counters.is_empty() {
        return Ok(checks);
    }
    checks.push(Check::new("GPU time within wall time", gpu_time(&store, &engines)));
    checks.extend(LIMITS.map(|(name, unit, room)| Check::new(name, within_limits(&store, &counters, unit, room))));
    checks.extend(blocks_agree(&store).map(|outcome| Check::new("Busy blocks agree with the load", outcome)));
    Ok(checks)
}

fn counters_of_gpu(store: &Store) -> Vec<Counter> {
    let is_of_gpu = |subject: &Subject| matches!(subject, Subject::Gpu(_) | Subject::GpuWork(_));
    let tables = store.tables().iter().filter(|table| is_of_gpu(&table.spec.subject) && !table.is_empty());
    let counters =
        tables.flat_map(|table| table.spec.counters()).filter(|counter| counter.listing != Listing::Internal);
    counters.map(|counter| (&counter.id, counter.clone())).collect::<BTreeMap<_, _>>().into_values().collect()
}

fn outcome(faults: Vec<String>, otherwise: String) -> Result<String, Problem> {
    if faults.is_empty() { Ok(otherwise) } else { Err(Problem::failed(faults.join("; "))) }
}

fn readings(store: &Store, counters: &[Counter], monitor: &Monitor) -> Result<String, Problem> {
    if counters.is_empty() {
        let problem = monitor.health().into_iter().find_map(|health| health.problem);
        return Err(problem.unwrap_or_else(|| Problem::failed("The GPU gave no readings")));
    }
    let failed = store.gaps().iter().filter(|gap| gap.reason == Reason::Failed);
    let faults: BTreeMap<_, _> = failed.filter_map(|gap| Some((gap.counter.as_ref()?, &gap.detail))).collect();
    outcome(faults.iter().map(|(id, why)| format!("{id}: {why}")).collect(), format!("{} counters", counters.len()))
}

fn gpu_time(store: &Store, engines: &BTreeMap<String, f64>) -> Result<String, Problem> {
    let too_busy = engines.iter().filter(|(_, load)| **load > MOST_ENGINE_PERCENT);
    let mut faults: Vec<_> =
        too_busy.map(|(engine, load)| format!("{engine} worked {load:.0} % of the time")).collect();
    let game = store.choose_stream(None).unwrap_or_default();
    faults.extend(store.focus(game).cross_check_gpu_time(Span::ALL).err().map(|doubt| doubt.to_string()));
    let most = engines.values().copied().reduce(f64::max);
    outcome(faults, most.map_or("No program's engines could be seen".into(), |most| format!("At most {most:.0} %")))
}

fn within_limits(store: &Store, counters: &[Counter], unit: &str, room: f64) -> Result<String, Problem> {
    let (catalogue, mut whole) = (store.catalogue(), store.focus(None).over(vec![Span::ALL]));
    let mut pair = |counter: &Counter| {
        // The catalogue would hold a share to 100, and hide the fault.
        let value = Series { is_share: false, ..catalogue.value(&counter.id)? };
        let point = whole.points(&value)[0];
        // A formula divides counts that are taken a few cycles apart, which shows in a single sample.
        let highest = if counter.kind == Kind::Level { point.max } else { point.value };
        let limit = whole.values(&catalogue.max(&counter.id)?)[0];
        (highest + limit).is_finite().then(|| (counter.id.clone(), highest, limit))
    };
    let pairs: Vec<_> = counters.iter().filter(|counter| counter.unit.0 == unit).filter_map(&mut pair).collect();
    let over = pairs.iter().filter(|(_, highest, limit)| *highest > limit * room);
    let faults = over.map(|(id, highest, limit)| format!("{id} reached {highest:.0} {unit} of {limit:.0}"));
    let checked = if pairs.is_empty() { "None has a known limit".into() } else { format!("{} checked", pairs.len()) };
    outcome(faults.collect(), checked)
}

/// The firmware and the status register measure the same thing in different ways.
fn blocks_agree(store: &Store) -> Option<Result<String, Problem>> {
    const MOST_POINTS_APART: f64 = 30.0;
    let [load, pipe] = [amd::LOAD, amd::blocks::PIPE].map(|id| store.focus(None).raw_value(id, Span::ALL));
    let (load, pipe) = load.zip(pipe)?;
    let both = format!("The firmware says {load:.0} %, and the graphics pipe was busy {pipe:.0} % of the time");
    Some(if (load - pipe).abs() <= MOST_POINTS_APART { Ok(both) } else { Err(Problem::failed(both)) })
}
