//! Time is whole nanoseconds on the monotonic clock.

use rustix::time::ClockId;
use serde::{Deserialize, Serialize};

pub const MILLISECOND: i64 = 1_000_000;
pub const SECOND: i64 = 1_000_000_000;

pub fn now_ns() -> i64 {
    frameglass_wire::read_clock_ns(ClockId::Monotonic)
}

#[inline]
pub fn to_ms(ns: i64) -> f64 {
    ns as f64 / MILLISECOND as f64
}

/// To the nearest, for a time that is not negative.
#[inline]
pub fn to_ns(ms: f64) -> i64 {
    (ms * MILLISECOND as f64 + 0.5) as i64
}

/// An interval of time. Two spans that only touch do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start_ns: i64,
    pub end_ns: i64,
}

impl Span {
    /// Holds every sample: 146 years from boot, which leaves room to add two times without overflow.
    pub const ALL: Self = Self::new(0, i64::MAX / 2);

    pub const fn new(start_ns: i64, end_ns: i64) -> Self {
        Self { start_ns, end_ns }
    }

    pub fn length_ns(self) -> i64 {
        self.end_ns - self.start_ns
    }

    pub fn seconds(self) -> f64 {
        self.length_ns() as f64 / SECOND as f64
    }

    pub fn milliseconds(self) -> f64 {
        to_ms(self.length_ns())
    }

    pub fn overlap_ns(self, other: Self) -> i64 {
        self.clipped_to(other).map_or(0, Self::length_ns)
    }

    pub fn clipped_to(self, other: Self) -> Option<Self> {
        let common = Self::new(self.start_ns.max(other.start_ns), self.end_ns.min(other.end_ns));
        (common.start_ns < common.end_ns).then_some(common)
    }

    pub fn contains(self, other: Self) -> bool {
        self.start_ns <= other.start_ns && other.end_ns <= self.end_ns
    }

    /// Of a span from a file: `None` unless it ends after it starts, and lies within `ALL`.
    pub(crate) fn checked(self) -> Option<Self> {
        (self.start_ns < self.end_ns && Self::ALL.contains(self)).then_some(self)
    }

    /// Of ranges that lie end to end, this holds for exactly one.
    pub fn ends_in(self, range: Self) -> bool {
        range.start_ns < self.end_ns && self.end_ns <= range.end_ns
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.start_ns.min(other.start_ns), self.end_ns.max(other.end_ns))
    }

    pub fn widened(self, margin_ns: i64) -> Self {
        Self::new(self.start_ns - margin_ns, self.end_ns + margin_ns)
    }

    /// Neighbouring steps of `step_ns` that cover this span, starting at a multiple of the step from `origin_ns`.
    pub fn steps(self, origin_ns: i64, step_ns: i64) -> impl Iterator<Item = Self> {
        let first_ns = self.start_ns - (self.start_ns - origin_ns).rem_euclid(step_ns);
        (first_ns..self.end_ns).step_by(step_ns as usize).map(move |start_ns| Self::new(start_ns, start_ns + step_ns))
    }
}
