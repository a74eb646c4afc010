//! A few hundred rows of a table: the unit that is summarised, dropped from history and read back from a file.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::pyramid::{Bins, FAN_OUT, Pyramid};
use super::stat::{Combine, Stat};
use crate::counter::Formula;
use crate::counter::formula::Measure;
use crate::event::{Rows, TableSpec};
use crate::time::Span;

/// Rows at which a block is full.
pub const BLOCK_ROWS: usize = 256;

/// A block's rows somewhere else than in memory.
pub trait Shelved: Send + Sync {
    /// `None` if they turn out to be damaged.
    fn fetch(&self) -> Option<Arc<Detail>>;

    /// Whether `fetch` would return at once.
    fn is_at_hand(&self) -> bool;
}

#[derive(Clone)]
pub enum Place {
    Memory(Arc<Detail>),
    Shelf(Arc<dyn Shelved>),
}

#[derive(Clone)]
pub struct Block {
    pub span: Span,
    /// The number of its first row in the table.
    pub first_row: usize,
    pub row_count: usize,
    pub place: Place,
}

impl Block {
    /// With the summary of each series.
    pub(super) fn in_memory(spec: &TableSpec, first_row: usize, rows: Rows) -> (Self, Vec<Stat>) {
        let (span, row_count, stats) = (rows.span().unwrap_or_default(), rows.len(), summarise(spec, &rows));
        (Self { span, first_row, row_count, place: Place::Memory(Arc::new(Detail::new(spec, rows))) }, stats)
    }

    pub fn detail(&self) -> Option<Arc<Detail>> {
        match &self.place {
            Place::Memory(detail) => Some(detail.clone()),
            Place::Shelf(shelved) => shelved.fetch(),
        }
    }
}

/// A block's rows, and their finer summaries, which are made when a series is first looked at.
#[derive(Clone)]
pub struct Detail {
    pub rows: Rows,
    series: Vec<OnceLock<Summarised>>,
    /// A file keeps such blocks in memory for longer.
    drawn: OnceLock<()>,
}

#[derive(Clone)]
struct Summarised {
    /// The value in each row, unless the series is a column.
    derived: Option<Vec<f64>>,
    /// Each leaf is `FAN_OUT` rows.
    pyramid: Pyramid,
}

impl Detail {
    pub fn new(spec: &TableSpec, rows: Rows) -> Self {
        Self { rows, series: vec![OnceLock::new(); spec.series_count()], drawn: OnceLock::new() }
    }

    pub(super) fn append(&mut self, rows: &Rows) {
        // Growing by doubling would leave live history up to half empty.
        let room = BLOCK_ROWS - self.rows.len();
        self.rows.spans.reserve_exact(room);
        self.rows.columns.iter_mut().for_each(|column| column.reserve_exact(room));
        self.rows.extend_from(rows, 0..rows.len());
        self.series.fill(OnceLock::new());
    }

    pub fn is_drawn(&self) -> bool {
        self.drawn.get().is_some()
    }

    pub(super) fn mark_drawn(&self) {
        self.drawn.get_or_init(|| ());
    }

    pub fn walk(&self, spec: &TableSpec, series: usize, bins: &mut Bins<'_>) {
        self.mark_drawn();
        let (spans, combine) = (&self.rows.spans, combine(spec, series));
        let take_rows = |rows: std::ops::Range<usize>, values: &[f64], bins: &mut Bins<'_>| {
            bins.take_samples(combine, &spans[rows.clone()], &values[rows]);
        };
        let length_ns = self.rows.span().unwrap_or_default().length_ns();
        let are_leaves_too_wide =
            bins.tolerance_ns > 0 && bins.tolerance_ns < length_ns / spans.len().div_ceil(FAN_OUT) as i64;
        if are_leaves_too_wide && spec.formula_of(series).is_none() {
            return take_rows(0..spans.len(), &self.rows.columns[series], bins);
        }
        let Summarised { derived, pyramid } = self.series[series].get_or_init(|| {
            let derived = spec.formula_of(series).map(|formula| per_row(spec, &self.rows, formula));
            let values = derived.as_ref().unwrap_or_else(|| &self.rows.columns[series]);
            let leaves = spans.chunks(FAN_OUT).zip(values.chunks(FAN_OUT));
            let pyramid = leaves.map(|(spans, values)| total(combine, spans, values)).collect();
            Summarised { derived, pyramid }
        });
        let values = derived.as_ref().unwrap_or_else(|| &self.rows.columns[series]);
        let rows_of = |leaves: std::ops::Range<usize>| leaves.start * FAN_OUT..(leaves.end * FAN_OUT).min(spans.len());
        let span_of = |leaves| {
            let rows = rows_of(leaves);
            Span::new(spans[rows.start].start_ns, spans[rows.end - 1].end_ns)
        };
        pyramid.walk(bins, &span_of, &mut |leaf, bins| take_rows(rows_of(leaf..leaf + 1), values, bins));
    }
}

pub(super) fn combine(spec: &TableSpec, series: usize) -> Combine {
    spec.counter_of(series).map_or(Combine::MeanByTime, |counter| Combine::of(&counter.kind))
}

fn total(combine: Combine, spans: &[Span], values: &[f64]) -> Stat {
    let mut total = Stat::EMPTY;
    combine.fixed(
        #[inline(always)]
        |combine| spans.iter().zip(values).for_each(|(span, value)| total.add(&Stat::of(combine, *span, *value))),
    );
    total
}

/// A formula's value in each row. Inputs that the table lacks are missing.
pub fn per_row(spec: &TableSpec, rows: &Rows, formula: &Formula) -> Vec<f64> {
    formula.evaluate(rows.len(), &mut |measure, id| {
        let Some(series) = spec.series(id) else { return vec![f64::NAN; rows.len()].into() };
        let (values, combine) = (series_values(spec, rows, series), combine(spec, series));
        let seconds = |(span, value): (&Span, &f64)| Stat::of(combine, *span, *value).seconds(combine);
        if measure == Measure::Value { values } else { rows.spans.iter().zip(&*values).map(seconds).collect() }
    })
}

pub fn series_values<'a>(spec: &TableSpec, rows: &'a Rows, series: usize) -> Cow<'a, [f64]> {
    spec.formula_of(series)
        .map_or_else(|| (&rows.columns[series]).into(), |formula| per_row(spec, rows, formula).into())
}

/// One summary for each series of the table.
pub fn summarise(spec: &TableSpec, rows: &Rows) -> Vec<Stat> {
    (0..spec.series_count())
        .map(|series| total(combine(spec, series), &rows.spans, &series_values(spec, rows, series)))
        .collect()
}
