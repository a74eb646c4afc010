//! A count in each frame, reduced to the columns of a plot.

use super::pyramid::Bins;
use super::stat::{Combine, Stat};
use super::{Focus, MOST_ROWS_TO_DRAW, Point, frame_columns};
use crate::counter::formula::{Measure, Operator};
use crate::counter::{Formula, Series};
use crate::time::Span;

impl Focus<'_> {
    /// For each span, the mean count of its frames and their extremes. Over long ranges there is only the mean.
    pub fn per_frame(self, count: &Series, spans: &[Span]) -> Vec<Point> {
        let whole = spans.iter().copied().reduce(Span::union).unwrap_or_default();
        let rows: usize = self.stream.into_iter().chain(self.table_of(count)).map(|table| table.rows_near(whole)).sum();
        if rows > MOST_ROWS_TO_DRAW {
            let choices = count.choices.iter().map(rate_times_frame_time).collect();
            return self
                .over_pixels(spans.to_vec())
                .values(&Series { choices, ..count.clone() })
                .into_iter()
                .map(Point::flat)
                .collect();
        }
        self.stream.into_iter().chain(self.table_of(count)).for_each(|table| table.mark_drawn(whole));
        let mut stats = vec![Stat::EMPTY; spans.len()];
        if let Some(mut binned) = self.over_frames(whole) {
            let (counts, mut bins) = (binned.values(count), Bins::new(spans, &mut stats, 0));
            for (frame, count) in binned.frames().iter().zip(counts).filter(|(frame, _)| frame.is_timed) {
                bins.take_sample(frame.span, &Stat::of(Combine::MeanByRow, frame.span, count));
            }
        }
        let point = |stat: &Stat| match stat.value(Combine::MeanByRow) {
            value if value.is_nan() => Point::MISSING,
            value => Point { value, min: stat.min.into(), max: stat.max.into() },
        };
        stats.iter().map(point).collect()
    }
}

fn rate_times_frame_time(count: &Formula) -> Formula {
    let seconds =
        Formula::Input(Measure::Seconds, count.inputs().first().map(|id| (*id).to_owned()).unwrap_or_default());
    let frame_seconds = Formula::value_of(frame_columns::TIME).with(Operator::Divide, Formula::Number(1000.0));
    count.clone().with(Operator::Divide, seconds).with(Operator::Multiply, frame_seconds)
}
