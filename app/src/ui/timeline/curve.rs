//! A series reduced to one point for each pixel column, and its drawing: a band from minimum to maximum, so that a
//! spike of one sample survives, with the mean on top. The line breaks where data is missing.

use eframe::egui::Color32;
use egui_plot::{FilledArea, Line, PlotUi};
use frameglass_backend::store::Point;
use frameglass_backend::time::Span;

use crate::ui::theme;

#[derive(Default)]
pub struct Curve {
    pub columns: Vec<Span>,
    pub points: Vec<Point>,
}

impl Curve {
    pub fn value_at(&self, time_ns: i64) -> f64 {
        self.points
            .get(self.columns.partition_point(|column| column.end_ns <= time_ns))
            .map_or(f64::NAN, |point| point.value)
    }

    /// The end of the last column with a value.
    pub fn last_ns(&self) -> Option<i64> {
        Some(self.columns[self.points.iter().rposition(|point| !point.value.is_nan())?].end_ns)
    }

    /// The lowest and the highest sample, NaN if there are none.
    pub fn extremes(&self) -> (f64, f64) {
        self.points.iter().fold((f64::NAN, f64::NAN), |(low, high), point| (low.min(point.min), high.max(point.max)))
    }

    /// Unbroken stretches, as runs of equal points with the time that each run covers, counted from `origin_ns`.
    fn stretches(&self, origin_ns: i64) -> Vec<Vec<(f64, f64, Point)>> {
        let is_same = |a: &Point, b: &Point| {
            (a.value as f32, a.min as f32, a.max as f32) == (b.value as f32, b.min as f32, b.max as f32)
        };
        let (mut stretches, mut is_broken) = (Vec::<Vec<(f64, f64, Point)>>::new(), true);
        for (column, point) in self.columns.iter().zip(&self.points) {
            let (start, end) = ((column.start_ns - origin_ns) as f64, (column.end_ns - origin_ns) as f64);
            match stretches.last_mut().filter(|_| !is_broken) {
                _ if point.value.is_nan() => {}
                Some(runs) => match runs.last_mut().filter(|run| is_same(&run.2, point)) {
                    Some(run) => run.1 = end,
                    None => runs.push((start, end, *point)),
                },
                None => stretches.push(vec![(start, end, *point)]),
            }
            is_broken = point.value.is_nan();
        }
        stretches
    }

    /// One line for each stretch.
    pub fn lines(&self, origin_ns: i64) -> Vec<Line<'static>> {
        self.stretches(origin_ns).iter().map(|runs| self.line(runs)).collect()
    }

    fn line(&self, runs: &[(f64, f64, Point)]) -> Line<'static> {
        let half_column = self.columns[0].length_ns() as f64 / 2.0;
        let mut corners: Vec<_> = runs
            .iter()
            .flat_map(|(start, end, point)| [[start + half_column, point.value], [end - half_column, point.value]])
            .collect();
        // The ends reach the edges of their columns, so that a stretch of one column is still a line.
        corners[0][0] -= half_column;
        corners[2 * runs.len() - 1][0] += half_column;
        corners.dedup();
        Line::new("", corners).allow_band(false).allow_hover(false)
    }

    pub fn plot(&self, plot: &mut PlotUi<'_>, origin_ns: i64, colour: Color32) {
        for runs in self.stretches(origin_ns) {
            let xs: Vec<_> = runs.iter().flat_map(|(start, end, _)| [*start, *end]).collect();
            let ys = |of: fn(&Point) -> f64| runs.iter().flat_map(|(.., point)| [of(point); 2]).collect::<Vec<_>>();
            let area = |low: &[f64], high: &[f64], opacity| {
                FilledArea::new("", &xs, low, high).fill_color(colour.gamma_multiply(opacity)).allow_hover(false)
            };
            plot.add(area(&ys(|_| 0.0), &ys(|point| point.value), theme::FILL_OPACITY));
            plot.add(area(&ys(|point| point.min), &ys(|point| point.max), theme::BAND_OPACITY));
            plot.line(self.line(&runs).color(colour).width(1.2));
        }
    }
}
