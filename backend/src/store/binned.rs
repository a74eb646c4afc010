//! Evaluates series over a list of intervals: pixel columns, frames, periods or a whole recording.

use std::collections::HashMap;

use super::pyramid::Bins;
use super::split::{FrameBins, Split};
use super::stat::{Combine, Stat};
use super::{Focus, Frame, Table};
use crate::counter::formula::{Measure, Operator};
use crate::counter::{Formula, Series};
use crate::event::TableId;
use crate::time::Span;

/// A series over one interval: its value, and the extremes of single samples. All are NaN where it is missing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub value: f64,
    pub min: f64,
    pub max: f64,
}

impl Point {
    pub const MISSING: Self = Self::flat(f64::NAN);

    pub const fn flat(value: f64) -> Self {
        Self { value, min: value, max: value }
    }
}

enum Intervals {
    Spans { spans: Vec<Span>, tolerance_ns: i64 },
    Frames { bins: FrameBins, splits: HashMap<TableId, Split> },
}

pub struct Binned<'a> {
    focus: Focus<'a>,
    intervals: Intervals,
    inputs: HashMap<String, (Combine, Vec<Stat>)>,
}

impl<'a> Focus<'a> {
    /// Exact values over intervals that are in order and do not overlap.
    pub fn over(self, spans: Vec<Span>) -> Binned<'a> {
        self.binned(Intervals::Spans { spans, tolerance_ns: 0 })
    }

    /// Values for drawing. Samples may be moved to a neighbouring column, but none is left out.
    pub fn over_pixels(self, spans: Vec<Span>) -> Binned<'a> {
        let tolerance_ns = spans.first().map_or(0, |pixel| pixel.length_ns());
        self.binned(Intervals::Spans { spans, tolerance_ns })
    }

    /// Values in each of the focused stream's frames that overlap `span`.
    pub fn over_frames(self, span: Span) -> Option<Binned<'a>> {
        Some(self.binned(Intervals::Frames { bins: FrameBins::new(self.stream?, span), splits: HashMap::new() }))
    }

    fn binned(self, intervals: Intervals) -> Binned<'a> {
        Binned { focus: self, intervals, inputs: HashMap::new() }
    }
}

impl Binned<'_> {
    /// The frames, if the intervals are frames.
    pub fn frames(&self) -> &[Frame] {
        match &self.intervals {
            Intervals::Spans { .. } => &[],
            Intervals::Frames { bins, .. } => bins.frames(),
        }
    }

    fn len(&self) -> usize {
        match &self.intervals {
            Intervals::Spans { spans, .. } => spans.len(),
            Intervals::Frames { bins, .. } => bins.frames().len(),
        }
    }

    /// One value for each interval, NaN where it is missing.
    pub fn values(&mut self, series: &Series) -> Vec<f64> {
        let mut values = self.first_with_value(series, Self::evaluate, |value| *value);
        values.iter_mut().for_each(|value| *value = series.bounded(*value));
        values
    }

    /// Like `values`, with the extremes.
    pub fn points(&mut self, series: &Series) -> Vec<Point> {
        let mut points = self.first_with_value(series, Self::evaluate_points, |point| point.value);
        for Point { value, min, max } in &mut points {
            [*value, *min, *max] = [*value, *min, *max].map(|number| series.bounded(number));
        }
        points
    }

    fn first_with_value<T>(
        &mut self,
        series: &Series,
        evaluate: fn(&mut Self, &Formula) -> Vec<T>,
        value: fn(&T) -> f64,
    ) -> Vec<T> {
        let mut results = evaluate(self, &series.choices[0]);
        for choice in &series.choices[1..] {
            if results.iter().any(|result| value(result).is_nan()) {
                let pairs = results.iter_mut().zip(evaluate(self, choice));
                pairs.filter(|(result, _)| value(result).is_nan()).for_each(|(result, other)| *result = other);
            }
        }
        results
    }

    fn evaluate(&mut self, formula: &Formula) -> Vec<f64> {
        formula.evaluate(self.len(), &mut |measure, id| {
            let (combine, stats) = self.input(id);
            match measure {
                Measure::Value => stats.iter().map(|stat| stat.value(*combine)).collect(),
                Measure::Seconds => stats.iter().map(|stat| stat.seconds(*combine)).collect(),
            }
        })
    }

    fn evaluate_points(&mut self, formula: &Formula) -> Vec<Point> {
        let values = self.evaluate(formula);
        let extremes = match summarised_input(formula) {
            // A count's extremes are rates, which say nothing about its sum.
            Some((id, is_rate)) => Some(self.input(id))
                .filter(|(combine, _)| is_rate == (*combine == Combine::Sum))
                .map(|(_, stats)| stats.clone()),
            None => Some(self.envelope(formula)),
        };
        let extremes = extremes.into_iter().flatten().chain(std::iter::repeat(Stat::EMPTY));
        let point = |(value, stat): (f64, Stat)| match value.is_nan() {
            true => Point::MISSING,
            false => Point { value, min: value.min(stat.min.into()), max: value.max(stat.max.into()) },
        };
        values.into_iter().zip(extremes).map(point).collect()
    }

    fn envelope(&self, formula: &Formula) -> Vec<Stat> {
        let mut stats = vec![Stat::EMPTY; self.len()];
        if let Intervals::Spans { spans, tolerance_ns } = &self.intervals {
            for table in self.focus.tables() {
                if let Some(index) = table.spec.envelopes.iter().position(|envelope| envelope == formula) {
                    table.walk(table.spec.columns.len() + index, &mut Bins::new(spans, &mut stats, *tolerance_ns));
                }
            }
        }
        stats
    }

    fn input(&mut self, id: &str) -> &(Combine, Vec<Stat>) {
        if !self.inputs.contains_key(id) {
            let (mut combine, mut stats) = (Combine::Sum, vec![Stat::EMPTY; self.len()]);
            for (table, column) in self.focus.columns(id) {
                combine = Combine::of(&table.spec.columns[column].kind);
                self.intervals.add_column(table, column, combine, &mut stats);
            }
            self.inputs.insert(id.to_owned(), (combine, stats));
        }
        &self.inputs[id]
    }
}

impl Intervals {
    fn add_column(&mut self, table: &Table, column: usize, combine: Combine, stats: &mut [Stat]) {
        match self {
            Self::Spans { spans, tolerance_ns } => table.walk(column, &mut Bins::new(spans, stats, *tolerance_ns)),
            Self::Frames { bins, splits } => {
                splits.entry(table.spec.id).or_insert_with(|| bins.split(table)).add_column(column, combine, stats);
            }
        }
    }
}

/// The counter whose own summaries hold a formula's extremes, and whether the formula is that counter's rate.
fn summarised_input(formula: &Formula) -> Option<(&str, bool)> {
    match formula {
        Formula::Input(Measure::Value, id) => Some((id, false)),
        Formula::Binary(Operator::Divide, left, right) => match (&**left, &**right) {
            (Formula::Input(Measure::Value, id), Formula::Input(Measure::Seconds, timed)) if id == timed => {
                Some((id, true))
            }
            _ => None,
        },
        _ => None,
    }
}
