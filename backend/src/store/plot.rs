//! What a track plots: a value for each column, and the extremes of the single samples or frames in it.
//!
//! A source's own counters have their extremes summarised. A user's formula and a count in each frame do not, so theirs
//! come from the rows where few are on view, and from an `Outline` where many are.

use super::outline::Outline;
use super::pyramid::Bins;
use super::stat::{Combine, Stat};
use super::{Focus, Point, Table, binned, frame_columns};
use crate::counter::formula::{Measure, Operator};
use crate::counter::{Formula, Series};
use crate::time::Span;

/// More than this are too slow to visit for each picture.
const MOST_ROWS_TO_DRAW: usize = 64_000;

#[derive(Clone, Copy)]
pub struct Plot<'a> {
    pub focus: Focus<'a>,
    pub series: &'a Series,
    /// The series is a count, and each frame's is plotted.
    pub is_per_frame: bool,
}

impl<'a> Plot<'a> {
    /// Whether `points` has no extremes for this span unless it is given an outline.
    pub fn needs_outline(self, span: Span) -> bool {
        !self.is_summarised() && self.rows_near(span) > MOST_ROWS_TO_DRAW
    }

    /// The points of neighbouring columns, which are exact if there is only one.
    pub fn points(self, columns: Vec<Span>, outline: Option<&Outline>) -> Vec<Point> {
        let Self { focus, series, is_per_frame } = self;
        let mut binned =
            if columns.len() == 1 { focus.over(columns.clone()) } else { focus.over_pixels(columns.clone()) };
        if self.is_summarised() {
            return binned.points(series);
        }
        let mut singles = vec![Stat::EMPTY; columns.len()];
        let mut bins = Bins::new(&columns, &mut singles, if columns.len() > 1 { columns[0].length_ns() } else { 0 });
        let (mut rest, is_long) = (bins.whole(), self.needs_outline(bins.whole()));
        if let Some(outline) = outline.filter(|_| is_long) {
            outline.walk(self, &mut bins);
            rest.start_ns = rest.start_ns.max(outline.end_ns());
        }
        if rest.length_ns() > 0 && !self.needs_outline(rest) {
            self.tables().for_each(|table| table.mark_drawn(rest));
            self.take_singles(rest, &mut bins);
        }
        let values = match (is_per_frame, is_long) {
            (true, false) => singles.iter().map(|stat| stat.value(Combine::MeanByRow)).collect(),
            (true, true) => {
                binned.values(&Series { choices: series.choices.iter().map(mean_in_frame).collect(), ..series.clone() })
            }
            (false, _) => binned.values(series),
        };
        // A formula that adds up over time has other values in one sample than in a column.
        let point = |(value, stat): (f64, &Stat)| match is_per_frame || (stat.min..=stat.max).contains(&(value as f32))
        {
            true => Point::spanning(value, stat),
            false => Point::flat(value),
        };
        values.into_iter().zip(&singles).map(point).collect()
    }

    fn is_summarised(self) -> bool {
        let has_summaries = |(table, formula): (&Table, &Formula)| {
            binned::summarised_input(formula).is_some() || table.spec.envelope_series(formula).is_some()
        };
        !self.is_per_frame && self.focus.best_choice(self.series).is_none_or(has_summaries)
    }

    fn tables(self) -> impl Iterator<Item = &'a Table> {
        let is_read = move |table: &&Table| {
            (self.is_per_frame && self.focus.stream_id() == Some(table.spec.id))
                || self.series.inputs().any(|id| table.spec.series(id).is_some())
        };
        self.focus.tables().filter(is_read)
    }

    pub(super) fn span(self) -> Option<Span> {
        self.tables().filter_map(Table::span).reduce(Span::union)
    }

    pub(super) fn rows_near(self, span: Span) -> usize {
        self.tables().map(|table| table.rows_near(span)).sum()
    }

    /// Adds the value of each frame or sample that overlaps `span`.
    pub(super) fn take_singles(self, span: Span, bins: &mut Bins<'_>) {
        let single = |(span, value)| (span, Stat::of(Combine::MeanByRow, span, self.series.bounded(value)));
        if !self.is_per_frame {
            bins.take_run(self.focus.samples(self.series, span).into_iter().map(single), i64::MAX);
        } else if let Some(mut binned) = self.focus.over_frames(span) {
            let timed = binned.values(self.series).into_iter().zip(binned.frames()).filter(|(_, frame)| frame.is_timed);
            bins.take_run(timed.map(|(count, frame)| single((frame.span, count))), i64::MAX);
        }
    }
}

/// The count's rate times the frame time, both of which are summarised.
fn mean_in_frame(count: &Formula) -> Formula {
    let seconds =
        Formula::Input(Measure::Seconds, count.inputs().first().map(|id| (*id).to_owned()).unwrap_or_default());
    let frame_seconds = Formula::value_of(frame_columns::TIME).with(Operator::Divide, Formula::Number(1000.0));
    count.clone().with(Operator::Divide, seconds).with(Operator::Multiply, frame_seconds)
}
