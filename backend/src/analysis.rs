//! What limits each frame, and why some stuttered. It reads roles, so it works alike on every GPU and on imports.
//! `docs/answers.md` gives each rule.

pub use cause::Cause;
pub use limit::{GpuLimit, Limit, Verdict};
pub use stutter::Stutter;
pub use summary::Summary;
pub use suspects::Suspect;

use crate::counter::{Catalogue, Series};
use crate::store::{Binned, Focus, Table};
use crate::time::Span;
use evidence::{Evidence, Inputs};

mod cause;
pub mod compare;
mod evidence;
mod limit;
mod pacing;
pub mod setup;
pub mod statistics;
mod stutter;
mod summary;
mod suspects;
#[cfg(test)]
mod tests;

/// Blocks of frames that are judged at once, which keeps memory flat.
const PIECE_BLOCKS: usize = 32;
const MOMENTS_IN_COLUMN: usize = 7;

/// Judges the frames of one stream. A frame gets the same verdict whichever range is asked about.
pub struct Analyst<'a> {
    focus: Focus<'a>,
    catalogue: Catalogue,
    inputs: Inputs,
}

/// Neighbouring frames with one verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub span: Span,
    pub frames: usize,
    pub verdict: Verdict,
}

/// Both lists are in order of time. Pauses are in neither.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Findings {
    #[serde(skip)]
    pub stretches: Vec<Stretch>,
    pub stutters: Vec<Stutter>,
}

impl<'a> Analyst<'a> {
    pub fn new(focus: Focus<'a>) -> Self {
        let catalogue = focus.catalogue();
        Self { inputs: Inputs::new(focus, &catalogue), focus, catalogue }
    }

    /// One for each frame that overlaps `span`.
    pub fn verdicts(&self, span: Span) -> Vec<Verdict> {
        let judge = |evidence: &Evidence<'_>| evidence.asked().map(|index| limit::judge(evidence, index)).collect();
        Evidence::with(self, span, judge).unwrap_or_default()
    }

    pub fn findings(&self, span: Span) -> Findings {
        let pieces = self.focus.stream.map(|stream| pieces(stream, span)).unwrap_or_default();
        crate::parallel::map(&pieces, 2, |piece| Evidence::with(self, *piece, Findings::of))
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Findings {
    fn of(evidence: &Evidence<'_>) -> Self {
        let mut findings = Self { stretches: Vec::new(), stutters: stutter::find(evidence) };
        for index in evidence.asked().filter(|index| evidence.frames[*index].is_timed) {
            let verdict = limit::judge(evidence, index);
            findings.push(Stretch { span: evidence.frames[index].span, frames: 1, verdict });
        }
        findings
    }

    #[inline]
    fn push(&mut self, next: Stretch) {
        match self.stretches.last_mut() {
            Some(last) if last.verdict == next.verdict && last.span.end_ns == next.span.start_ns => {
                (last.span.end_ns, last.frames) = (next.span.end_ns, last.frames + next.frames);
            }
            _ => self.stretches.push(next),
        }
    }

    /// Adds the findings of a later range.
    pub fn append(&mut self, later: Self) {
        later.stretches.into_iter().for_each(|stretch| self.push(stretch));
        self.stutters.extend(later.stutters);
    }

    /// The stretches in a range. One that reaches out of it keeps the share of its frames that it has of its time.
    pub fn stretches_in(&self, range: Span) -> impl Iterator<Item = Stretch> + '_ {
        let first = self.stretches.partition_point(|stretch| stretch.span.end_ns <= range.start_ns);
        self.stretches[first..].iter().map_while(move |stretch| {
            let span = stretch.span.clipped_to(range)?;
            let frames = (stretch.frames as f64 * span.seconds() / stretch.span.seconds()).round().max(1.0) as usize;
            Some(Stretch { span, frames, ..*stretch })
        })
    }

    /// All of them, or where there are many, those at a few moments, each standing for its part of the time.
    fn some_stretches_in(&self, column: Span, some: &mut Vec<Stretch>) {
        some.splice(.., self.stretches_in(column).take(MOMENTS_IN_COLUMN + 1));
        if some.len() <= MOMENTS_IN_COLUMN {
            return;
        }
        let at = |part: Span| Some(Stretch { span: part.clipped_to(column)?, ..self.stretches_in(part).next()? });
        some.splice(
            ..,
            column.steps(column.start_ns, column.length_ns() / MOMENTS_IN_COLUMN as i64 + 1).filter_map(at),
        );
    }

    /// For drawing: neighbouring columns joined by the limit that each has for most of its time.
    pub fn band(&self, columns: &[Span]) -> Vec<(Span, Limit)> {
        let mut band = Vec::<(Span, Limit)>::new();
        let mut stretches = Vec::new();
        for &column in columns {
            let (mut times_ns, mut covered) = ([0; Limit::ALL.len()], None::<Span>);
            self.some_stretches_in(column, &mut stretches);
            for stretch in &stretches {
                times_ns[stretch.verdict.limit as usize] += stretch.span.length_ns();
                covered = Some(covered.map_or(stretch.span, |covered| covered.union(stretch.span)));
            }
            let longest = Limit::ALL.into_iter().max_by_key(|limit| times_ns[*limit as usize]);
            match (band.last_mut(), covered.zip(longest)) {
                (Some((span, last)), Some((next, limit))) if *last == limit && span.end_ns == next.start_ns => {
                    span.end_ns = next.end_ns;
                }
                (_, next) => band.extend(next),
            }
        }
        band
    }

    pub fn stutters_in(&self, range: Span) -> &[Stutter] {
        let later = &self.stutters[self.stutters.partition_point(|stutter| stutter.span.end_ns <= range.start_ns)..];
        &later[..later.partition_point(|stutter| stutter.span.start_ns < range.end_ns)]
    }

    pub fn within(&self, range: Span) -> Self {
        Self { stretches: self.stretches_in(range).collect(), stutters: self.stutters_in(range).to_vec() }
    }
}

impl FromIterator<Self> for Findings {
    fn from_iter<Parts: IntoIterator<Item = Self>>(parts: Parts) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.append(part));
        whole
    }
}

fn pieces(stream: &Table, span: Span) -> Vec<Span> {
    stream.pieces(span, PIECE_BLOCKS).collect()
}

/// The mean of a level over the spans that `binned` was made for.
fn mean_over(mut binned: Binned<'_>, series: &Series, spans: &[Span]) -> Option<f64> {
    let known = binned.values(series).into_iter().zip(spans).filter(|(value, _)| !value.is_nan());
    let parts = known.map(|(value, span)| (value * span.seconds(), span.seconds()));
    parts.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).map(|(sum, seconds)| sum / seconds)
}

/// Among so many values in order, the one that a share of them lie below.
fn place(count: usize, share: f64) -> usize {
    ((count - 1) as f64 * share + 0.5) as usize
}

/// That value. It reorders them, and they must not be empty.
fn rank(values: &mut [f64], share: f64) -> f64 {
    *values.select_nth_unstable_by(place(values.len(), share), f64::total_cmp).1
}

/// The median of the values that are not missing.
fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().filter(|value| !value.is_nan()).collect();
    (!values.is_empty()).then(|| rank(&mut values, 0.5))
}

/// The median, and the median distance from it. Neither minds a few outliers. The values are used up.
fn centre_and_spread(values: &mut [f64]) -> (f64, f64) {
    let centre = rank(values, 0.5);
    values.iter_mut().for_each(|value| *value = (*value - centre).abs());
    (centre, rank(values, 0.5))
}
