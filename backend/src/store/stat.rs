//! The summary of some samples of one series.

use crate::counter::Kind;
use crate::time::{SECOND, Span};

/// Every sample adds an amount and a weight, chosen so that amount ÷ weight is what a plot shows.
///
/// | Kind | Amount | Weight | Amount ÷ weight |
/// |---|---|---|---|
/// | count | the count | ns | the rate |
/// | level | level × ns | ns | the mean by time |
/// | per frame | the value | 1 | the mean over frames |
///
/// `min` and `max` are those of single samples, with rates per second. A missing sample adds nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stat {
    pub amount: f64,
    pub weight: f64,
    pub min: f32,
    pub max: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Sum,
    MeanByTime,
    MeanByRow,
}

impl Combine {
    pub fn of(kind: &Kind) -> Self {
        match kind {
            Kind::Count => Self::Sum,
            Kind::PerFrame => Self::MeanByRow,
            _ => Self::MeanByTime,
        }
    }

    /// Has a loop over samples compiled once for each kind, so that it does not ask for every sample.
    #[inline(always)]
    pub fn fixed<T>(self, mut work: impl FnMut(Self) -> T) -> T {
        match self {
            Self::Sum => work(Self::Sum),
            Self::MeanByTime => work(Self::MeanByTime),
            Self::MeanByRow => work(Self::MeanByRow),
        }
    }
}

impl Stat {
    pub const EMPTY: Self = Self { amount: 0.0, weight: 0.0, min: f32::INFINITY, max: f32::NEG_INFINITY };

    #[inline]
    pub fn of(combine: Combine, span: Span, value: f64) -> Self {
        if value.is_nan() {
            return Self::EMPTY;
        }
        let length_ns = span.length_ns() as f64;
        let (amount, weight, shown) = match combine {
            Combine::Sum => (value, length_ns, value * SECOND as f64 / length_ns),
            Combine::MeanByTime => (value * length_ns, length_ns, value),
            Combine::MeanByRow => (value, 1.0, value),
        };
        Self { amount, weight, min: shown as f32, max: shown as f32 }
    }

    #[inline]
    pub fn add(&mut self, other: &Self) {
        self.add_share(other, 1.0);
    }

    #[inline]
    pub fn add_share(&mut self, other: &Self, share: f64) {
        self.amount += other.amount * share;
        self.weight += other.weight * share;
        self.min = if other.min < self.min { other.min } else { self.min };
        self.max = if other.max > self.max { other.max } else { self.max };
    }

    pub fn value(&self, combine: Combine) -> f64 {
        match combine {
            _ if self.weight == 0.0 => f64::NAN,
            Combine::Sum => self.amount,
            Combine::MeanByTime | Combine::MeanByRow => self.amount / self.weight,
        }
    }

    pub fn seconds(&self, combine: Combine) -> f64 {
        if self.weight == 0.0 || combine == Combine::MeanByRow { f64::NAN } else { self.weight / SECOND as f64 }
    }
}
