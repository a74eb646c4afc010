//! Evaluates series over a list of intervals: pixel columns, frames, periods or a whole recording.

use std::collections::HashMap;
use std::sync::Arc;

use super::pyramid::Bins;
use super::split::{FrameBins, Split};
use super::stat::{Combine, Stat};
use super::{Focus, Frame, Table, block};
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
    pub const fn flat(value: f64) -> Self {
        Self { value, min: value, max: value }
    }

    pub(super) fn spanning(value: f64, singles: &Stat) -> Self {
        // Comparisons with a missing value fail, which leaves all three missing.
        let [min, max] = [singles.min, singles.max].map(f64::from);
        Self { value, min: if min < value { min } else { value }, max: if max > value { max } else { value } }
    }
}

enum Intervals {
    Spans { spans: Vec<Span>, tolerance_ns: i64 },
    Frames { bins: Arc<FrameBins>, splits: HashMap<TableId, Split> },
}

pub struct Binned<'a> {
    focus: Focus<'a>,
    intervals: Intervals,
    /// By counter and the tables that it is read from.
    inputs: HashMap<(String, Vec<TableId>), (Combine, Vec<Stat>)>,
    /// The sums that derived counters are worked out from.
    columns: HashMap<(TableId, usize), Vec<Stat>>,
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
        Some(
            self.binned(Intervals::Frames {
                bins: Arc::new(FrameBins::new(self.stream?, span)),
                splits: HashMap::new(),
            }),
        )
    }

    fn binned(self, intervals: Intervals) -> Binned<'a> {
        Binned { focus: self, intervals, inputs: HashMap::new(), columns: HashMap::new() }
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

    /// The same, to hold while values are asked for.
    pub(crate) fn frame_bins(&self) -> Option<Arc<FrameBins>> {
        if let Intervals::Frames { bins, .. } = &self.intervals { Some(bins.clone()) } else { None }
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

    /// Like `values`, with the extremes that are summarised. A `Plot` has the others too.
    pub fn points(&mut self, series: &Series) -> Vec<Point> {
        let mut points = self.first_with_value(series, Self::evaluate_points, |point| point.value);
        for Point { value, min, max } in points.iter_mut().filter(|_| series.is_share) {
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
        // Where inputs were sampled together, a time in which only some were must not add to one side of a ratio.
        let inputs = formula.inputs();
        let has_all = |table: &&Table| !table.is_empty() && table.spec.has_all(&inputs);
        let together: Vec<_> = self.focus.tables().filter(has_all).map(|table| table.spec.id).collect();
        formula.evaluate(self.len(), &mut |measure, id| {
            let (combine, stats) = self.input(id, &together);
            match measure {
                Measure::Value => stats.iter().map(|stat| stat.value(*combine)).collect(),
                Measure::Seconds => stats.iter().map(|stat| stat.seconds(*combine)).collect(),
            }
        })
    }

    fn evaluate_points(&mut self, formula: &Formula) -> Vec<Point> {
        let values = self.evaluate(formula);
        let envelope;
        let extremes: &[Stat] = match summarised_input(formula) {
            // A count's extremes are rates, which say nothing about its sum.
            Some((id, is_rate)) => match self.input(id, &[]) {
                (combine, stats) if is_rate == (*combine == Combine::Sum) => stats,
                _ => return values.into_iter().map(Point::flat).collect(),
            },
            None => {
                envelope = self.envelope(formula);
                &envelope
            }
        };
        values.into_iter().zip(extremes).map(|(value, stat)| Point::spanning(value, stat)).collect()
    }

    fn envelope(&self, formula: &Formula) -> Vec<Stat> {
        let mut stats = vec![Stat::EMPTY; self.len()];
        for table in self.focus.tables() {
            if let Some(series) = table.spec.envelope_series(formula) {
                self.intervals.add_summaries(table, series, &mut stats);
            }
        }
        stats
    }

    /// A counter from these tables, or without any, from all.
    fn input(&mut self, id: &str, tables: &[TableId]) -> &(Combine, Vec<Stat>) {
        let is_read = |table: &Table| !table.is_empty() && (tables.is_empty() || tables.contains(&table.spec.id));
        let holders: Vec<_> = self.focus.holders(id).filter(|(table, _)| is_read(table)).collect();
        let key = (id.to_owned(), holders.iter().map(|(table, _)| table.spec.id).collect());
        if !self.inputs.contains_key(&key) {
            let (mut combine, mut stats) = (Combine::Sum, vec![Stat::EMPTY; self.len()]);
            let (mut in_turns, mut rounds) = (Vec::new(), Vec::new());
            for (table, series) in holders {
                combine = block::combine(&table.spec, series);
                let round = self.focus.time_of_turns(table).filter(|_| combine == Combine::Sum);
                if round.is_some() {
                    in_turns.resize(self.len(), Stat::EMPTY);
                    rounds.extend(round.filter(|round| !rounds.contains(round)));
                }
                let stats = if round.is_some() { &mut in_turns } else { &mut stats };
                match table.spec.formula_of(series) {
                    Some(formula) => self.add_derived(table, series, formula, stats),
                    None => self.intervals.add_column(table, series, combine, stats),
                }
            }
            // A count that took turns is scaled up to all the time in which it did.
            for (index, part) in in_turns.iter().enumerate().filter(|(_, part)| part.weight > 0.0) {
                let whole_ns: i64 = rounds.iter().map(|round| round.overlap_ns(self.span_of(index))).sum();
                stats[index].add_share(part, (whole_ns as f64 / part.weight).max(1.0));
            }
            self.inputs.insert(key.clone(), (combine, stats));
        }
        &self.inputs[&key]
    }

    /// The value comes from the sums of the table's own columns, and the extremes from the series' summaries.
    fn add_derived(&mut self, table: &Table, series: usize, formula: &Formula, stats: &mut [Stat]) {
        let (length, combine) = (self.len(), block::combine(&table.spec, series));
        let values = formula.evaluate(length, &mut |_, id| match table.spec.column(id) {
            Some(column) => self.column(table, column).iter().map(|stat| stat.value(Combine::Sum)).collect(),
            None => vec![f64::NAN; length].into(),
        });
        let mut extremes = vec![Stat::EMPTY; length];
        self.intervals.add_summaries(table, series, &mut extremes);
        let parts = values.into_iter().zip(self.column(table, 0)).zip(extremes);
        for (stat, ((value, &Stat { weight, .. }), extremes)) in stats.iter_mut().zip(parts) {
            if weight > 0.0 && !value.is_nan() {
                stat.add(&Stat {
                    amount: if combine == Combine::Sum { value } else { value * weight },
                    weight,
                    ..extremes
                });
            }
        }
    }

    fn column(&mut self, table: &Table, column: usize) -> &[Stat] {
        let length = self.len();
        self.columns.entry((table.spec.id, column)).or_insert_with(|| {
            let mut stats = vec![Stat::EMPTY; length];
            self.intervals.add_column(table, column, Combine::Sum, &mut stats);
            stats
        })
    }

    fn span_of(&self, index: usize) -> Span {
        match &self.intervals {
            Intervals::Spans { spans, .. } => spans[index],
            Intervals::Frames { bins, .. } => bins.frames()[index].span,
        }
    }
}

impl Intervals {
    /// Frames get nothing, since only their values are ever asked for.
    fn add_summaries(&self, table: &Table, series: usize, stats: &mut [Stat]) {
        if let Self::Spans { spans, tolerance_ns } = self {
            table.walk(series, &mut Bins::new(spans, stats, *tolerance_ns));
        }
    }

    fn add_column(&mut self, table: &Table, column: usize, combine: Combine, stats: &mut [Stat]) {
        match self {
            Self::Spans { .. } => self.add_summaries(table, column, stats),
            Self::Frames { bins, splits } => {
                bins.add_column(
                    splits.entry(table.spec.id).or_insert_with(|| bins.split(table)),
                    column,
                    combine,
                    stats,
                );
            }
        }
    }
}

/// The counter whose own summaries hold a formula's extremes, and whether the formula is that counter's rate.
pub(super) fn summarised_input(formula: &Formula) -> Option<(&str, bool)> {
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
