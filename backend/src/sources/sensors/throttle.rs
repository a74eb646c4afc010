//! The kinds of reason for which any maker's firmware lowers the clock.

use crate::counter::Counter;
use crate::sources::gauge::Value;

/// In the order of their counters, which follow the one for any reason.
#[derive(Clone, Copy, PartialEq)]
pub enum Limit {
    Power,
    Current,
    Heat,
    Other,
}

pub const COUNT: usize = 5;

pub fn counters() -> Vec<Counter> {
    super::counters().into_iter().filter(|counter| counter.id.starts_with("throttle.")).collect()
}

pub fn percent(holds: bool) -> Value {
    Ok(if holds { 100.0 } else { 0.0 })
}

/// The values of `counters` while these limits apply.
pub fn values(limits: impl IntoIterator<Item = Limit>) -> [Value; COUNT] {
    let mut holds = [false; COUNT];
    for limit in limits {
        (holds[0], holds[1 + limit as usize]) = (true, true);
    }
    holds.map(percent)
}
