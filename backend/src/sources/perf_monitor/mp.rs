//! The multiprocessor counters of each generation, with their ceilings, their slots and how soon they wrap.

use frameglass_wire::nouveau::Generation::{self, *};

use super::Problem;
use super::chip::Family;
use crate::counter::{Counter, Formula, Hardware, Kind, Offer, Slots};
use crate::time::SECOND;

pub const PREFIX: &str = "mp.";
pub const ACTIVE_CYCLES: &str = "mp.active_cycles";
/// Tesla's stand-in for a cycle counter. It is worked out from the clock, and takes no slot.
pub const ELAPSED_CYCLES: &str = "mp.elapsed_cycles";

/// Of one multiprocessor.
struct Limits {
    warps: u32,
    schedulers: u32,
    /// Instructions in a cycle.
    peak: u32,
    /// Above that of any card, overclocked ones included.
    fastest_hz: f64,
}

fn limits(generation: Generation) -> Limits {
    let (warps, schedulers, peak, fastest_hz) = match generation {
        Sm11 => (32, 1, 1, 2.2e9),
        Sm20 => (48, 2, 2, 2.0e9),
        Sm21 => (48, 2, 4, 2.2e9),
        Sm30 | Sm35 => (64, 4, 8, 1.4e9),
        Sm50 | Sm52 => (64, 4, 8, 1.6e9),
    };
    Limits { warps, schedulers, peak, fastest_hz }
}

fn described(ron: &str, generation: Generation) -> Vec<Counter> {
    let (issued, issues) = match generation {
        Sm11 | Sm20 => ("mp.inst_issued", "mp.inst_issued"),
        Sm21 => (
            "sum(mp.inst_issued1_0 + mp.inst_issued1_1, 2 * (mp.inst_issued2_0 + mp.inst_issued2_1))",
            "sum(mp.inst_issued1_0 + mp.inst_issued1_1, mp.inst_issued2_0 + mp.inst_issued2_1)",
        ),
        _ => ("sum(mp.inst_issued1, 2 * mp.inst_issued2)", "sum(mp.inst_issued1, mp.inst_issued2)"),
    };
    let Limits { warps, schedulers, peak, .. } = limits(generation);
    let [warps, schedulers, peak] = [warps, schedulers, peak].map(|number| number.to_string());
    let words =
        [("$issued", issued), ("$issues", issues), ("$warps", &warps), ("$schedulers", &schedulers), ("$peak", &peak)];
    Counter::built_in(&words.into_iter().fold(ron.to_owned(), |text, (word, meaning)| text.replace(word, meaning)))
}

fn native(id: &str) -> &str {
    id.strip_prefix(PREFIX).unwrap_or(id)
}

/// `no_clock` is why Tesla's ceiling is unknown.
pub fn offer(generation: Generation, no_clock: Option<&Problem>) -> Offer {
    let has = |id: &str| generation.cost(native(id)).is_some();
    let mut counters = Vec::new();
    for metric in described(include_str!("metrics.ron"), generation) {
        // One that only renames a raw counter says nothing new.
        let Kind::Formula(formula @ Formula::Binary(..)) = &metric.kind else { continue };
        let lacking = formula.inputs().into_iter().find(|id| !has(id));
        let unavailable =
            lacking.map(|id| format!("It needs {id}, which this {} lacks", Family::of(generation).name()));
        counters.push(Counter { unavailable, ..metric });
    }
    if generation == Sm11 {
        let unavailable = no_clock.map(|problem| problem.message.clone());
        let tesla = described(include_str!("tesla.ron"), generation);
        counters.extend(tesla.into_iter().map(|counter| Counter { unavailable: unavailable.clone(), ..counter }));
    }
    counters.extend(described(include_str!("mp.ron"), generation).into_iter().filter(|counter| has(&counter.id)));
    for counter in counters.iter_mut().filter(|_| no_clock.is_some()) {
        counter.max.take_if(|max| max.inputs().contains(&ELAPSED_CYCLES));
    }
    Offer { counters, always: Vec::new(), hardware: Some(Box::new(generation)) }
}

/// The driver's names of those ids that take slots.
fn counted<'a>(ids: &[&'a str]) -> impl Iterator<Item = &'a str> {
    ids.iter().filter(|id| **id != ELAPSED_CYCLES).map(|id| native(id))
}

impl Hardware for Generation {
    fn fits(&self, ids: &[&str]) -> bool {
        Generation::fits(*self, counted(ids))
    }

    fn slots(&self, ids: &[&str]) -> Vec<Slots> {
        let (used, counts) = (self.total_cost(counted(ids)).unwrap_or_default(), Generation::slots(*self));
        let domains: &[_] = if counts[1] == 0 { &[""] } else { &["A", "B"] };
        domains
            .iter()
            .zip(used)
            .zip(counts)
            .map(|((domain, used), count)| Slots { domain: (*domain).to_owned(), used, count })
            .collect()
    }

    fn always_takes_turns(&self) -> bool {
        true
    }
}

/// The most that one cycle adds to the 32 bits in which a multiprocessor, and then the driver, holds a counter.
fn most_per_cycle(generation: Generation, id: &str) -> u32 {
    let (Limits { schedulers, peak, .. }, [in_a, _]) =
        (limits(generation), generation.cost(native(id)).unwrap_or_default());
    match (Family::of(generation), native(id)) {
        // Fermi doubles the weight from one slot of a counter to the next.
        (Family::Tesla | Family::Fermi, _) => 1 << in_a.saturating_sub(1),
        (_, "thread_inst_executed" | "not_predicated_off_thread_inst_executed") => 32 * peak,
        (Family::Maxwell, "active_warps") => 64,
        (_, "active_warps" | "active_ctas" | "threads_launched") => 32,
        (_, "inst_executed") => peak,
        _ if in_a > 0 => schedulers,
        _ => 1,
    }
}

/// Whether a counter has a use for the active cycles beside it: for its ceiling, or to rule out that it wrapped.
pub fn profits_from_cycles(generation: Generation, counter: &Counter) -> bool {
    most_per_cycle(generation, &counter.id) >= 8
        || counter.max.as_ref().is_some_and(|max| max.inputs().contains(&ACTIVE_CYCLES))
}

/// `mean_cycles` are the active cycles of one multiprocessor in the interval, if they were counted.
pub fn could_have_wrapped(generation: Generation, id: &str, longest_ns: i64, mean_cycles: Option<f64>) -> bool {
    const WRAP: f64 = (1u64 << 32) as f64;
    let most_cycles = longest_ns as f64 / SECOND as f64 * limits(generation).fastest_hz;
    let cycles = mean_cycles.filter(|_| most_cycles < WRAP).unwrap_or(most_cycles);
    cycles * f64::from(most_per_cycle(generation, id)) >= WRAP
}
