//! Summaries at several scales, and the walk that sorts them into bins.
//!
//! The walk takes a whole node wherever it can, so its cost follows the number of bins and not of samples.

use std::ops::Range;

use super::stat::{Combine, Stat};
use crate::time::Span;

const FAN_OUT_BITS: usize = 3;
pub const FAN_OUT: usize = 1 << FAN_OUT_BITS;

/// Level 0 holds the leaves, and each node above sums `FAN_OUT` of the level below. The top level has one node.
#[derive(Clone, Default)]
pub struct Pyramid {
    levels: Vec<Vec<Stat>>,
}

impl Pyramid {
    pub fn leaves(&self) -> &[Stat] {
        self.levels.first().map_or(&[], Vec::as_slice)
    }

    /// Adds to the last leaf, or starts the one after it.
    pub fn add(&mut self, leaf: usize, stat: &Stat) {
        while self.levels.is_empty() || leaf >> (FAN_OUT_BITS * (self.levels.len() - 1)) > 0 {
            self.levels.push(self.levels.last().cloned().unwrap_or_default());
        }
        for (height, level) in self.levels.iter_mut().enumerate() {
            match level.get_mut(leaf >> (FAN_OUT_BITS * height)) {
                Some(node) => node.add(stat),
                None => level.push(*stat),
            }
        }
    }

    /// `span_of` gives the time that a range of leaves covers. `open` is called for each leaf that is too wide.
    pub fn walk(
        &self,
        bins: &mut Bins<'_>,
        span_of: &impl Fn(Range<usize>) -> Span,
        open: &mut impl FnMut(usize, &mut Bins<'_>),
    ) {
        let (Some(top), leaves) = (self.levels.len().checked_sub(1), self.leaves().len()) else { return };
        // The nodes above those that are about as wide as a bin would only be opened.
        let leaves_in_bin = bins.tolerance_ns as f64 * leaves as f64 / span_of(0..leaves).length_ns() as f64;
        let height = match bins.tolerance_ns > 0 && bins.whole().contains(span_of(0..leaves)) {
            true => top.min((leaves_in_bin as usize).max(1).ilog2() as usize / FAN_OUT_BITS),
            false => top,
        };
        self.walk_nodes(height, 0..self.levels[height].len(), bins, span_of, open);
    }

    fn walk_nodes(
        &self,
        height: usize,
        mut nodes: Range<usize>,
        bins: &mut Bins<'_>,
        span_of: &impl Fn(Range<usize>) -> Span,
        open: &mut impl FnMut(usize, &mut Bins<'_>),
    ) {
        let (shift, leaves) = (FAN_OUT_BITS * height, self.leaves().len());
        let part = |(index, stat): (usize, &Stat)| (span_of(index << shift..((index + 1) << shift).min(leaves)), *stat);
        loop {
            nodes.start +=
                bins.take_run(nodes.clone().zip(&self.levels[height][nodes.clone()]).map(part), bins.tolerance_ns);
            let Some(index) = nodes.next() else { return };
            match height.checked_sub(1) {
                Some(below) => {
                    let children = index * FAN_OUT..((index + 1) * FAN_OUT).min(self.levels[below].len());
                    self.walk_nodes(below, children, bins, span_of, open);
                }
                None => open(index, bins),
            }
        }
    }
}

impl FromIterator<Stat> for Pyramid {
    fn from_iter<I: IntoIterator<Item = Stat>>(leaves: I) -> Self {
        let mut pyramid = Self::default();
        leaves.into_iter().enumerate().for_each(|(leaf, stat)| pyramid.add(leaf, &stat));
        pyramid
    }
}

/// Intervals in order, none overlapping, that are filled in order of time.
pub struct Bins<'a> {
    spans: &'a [Span],
    stats: &'a mut [Stat],
    /// A summary no longer than this may be split between bins as if it were one sample. Zero is exact.
    pub tolerance_ns: i64,
    next: usize,
}

impl<'a> Bins<'a> {
    pub fn new(spans: &'a [Span], stats: &'a mut [Stat], tolerance_ns: i64) -> Self {
        Self { spans, stats, tolerance_ns, next: 0 }
    }

    /// From the first bin to the last.
    pub fn whole(&self) -> Span {
        self.spans.first().zip(self.spans.last()).map_or(Span::default(), |(first, last)| first.union(*last))
    }

    /// Deals with a summary unless it must be looked into.
    pub fn take_whole(&mut self, span: Span, stat: &Stat, tolerance_ns: i64) -> bool {
        let Some(bin) = self.first_overlapping(span) else { return true };
        if bin.contains(span) {
            self.stats[self.next].add(stat);
        } else if span.length_ns() <= tolerance_ns {
            for (bin, total) in self.spans[self.next..].iter().zip(&mut self.stats[self.next..]) {
                match bin.overlap_ns(span) {
                    0 => break,
                    overlap_ns => total.add_share(stat, overlap_ns as f64 / span.length_ns() as f64),
                }
            }
        } else {
            return stat.weight == 0.0;
        }
        true
    }

    /// Splits one sample between the bins by time.
    #[inline]
    pub fn take_sample(&mut self, span: Span, stat: &Stat) {
        self.take_whole(span, stat, i64::MAX);
    }

    pub fn take_samples(&mut self, combine: Combine, spans: &[Span], values: &[f64]) {
        let samples = spans.iter().zip(values);
        combine.fixed(
            #[inline(always)]
            |combine| {
                self.take_run(samples.clone().map(|(span, value)| (*span, Stat::of(combine, *span, *value))), i64::MAX)
            },
        );
    }

    /// Takes neighbouring parts in order, for as long as none must be looked into, and returns how many that were. This
    /// is where drawing spends its time, so the bin that is being filled stays in registers.
    #[inline(always)]
    pub fn take_run(&mut self, parts: impl Iterator<Item = (Span, Stat)>, tolerance_ns: i64) -> usize {
        let (mut total, mut taken) = (Stat::EMPTY, 0);
        let bin = |bins: &Self, index: usize| bins.spans.get(index).copied().unwrap_or_default();
        let mut current = bin(self, self.next);
        for (span, stat) in parts {
            if current.contains(span) {
                total.add(&stat);
            } else {
                let (index, following) = (self.next, bin(self, self.next + 1));
                self.stats.get_mut(index).into_iter().for_each(|sum| sum.add(&total));
                total = Stat::EMPTY;
                let is_across = current.start_ns <= span.start_ns
                    && span.start_ns < current.end_ns
                    && following.start_ns == current.end_ns
                    && span.end_ns <= following.end_ns;
                if is_across && span.length_ns() <= tolerance_ns {
                    let share = (current.end_ns - span.start_ns) as f64 / span.length_ns() as f64;
                    self.stats[index].add_share(&stat, share);
                    total.add_share(&stat, 1.0 - share);
                    self.next += 1;
                } else if !self.take_whole(span, &stat, tolerance_ns) {
                    return taken;
                }
                current = bin(self, self.next);
            }
            taken += 1;
        }
        self.stats.get_mut(self.next).into_iter().for_each(|sum| sum.add(&total));
        taken
    }

    #[inline]
    fn first_overlapping(&mut self, span: Span) -> Option<Span> {
        while self.spans.get(self.next)?.end_ns <= span.start_ns {
            self.next += 1;
        }
        Some(self.spans[self.next]).filter(|bin| bin.start_ns < span.end_ns)
    }
}
