//! Plots as inline SVG. The drawing stretches to any width, and its labels are HTML, so they stay legible on a phone.

use maud::{Markup, html};

use crate::analysis::statistics::Bin;
use crate::format::{self, quantity};
use crate::store::Point;

/// The drawing's own coordinates.
const SIZE: f64 = 1000.0;

pub struct Chart<'a> {
    pub title: &'a str,
    /// Stands beside the title.
    pub note: String,
    pub unit: &'a str,
    pub top: f64,
    /// Evenly spaced, from the left edge to the right.
    pub x_labels: Vec<String>,
}

impl Chart<'_> {
    pub fn with(&self, drawing: Markup, below: Markup) -> Markup {
        html! {
            figure {
                figcaption { b { (self.title) } " " span { (self.note) } }
                .plot {
                    span { (format::mark(self.top, self.unit)) }
                    svg viewBox="0 0 1000 1000" preserveAspectRatio="none" role="img" aria-label=(self.title) { (drawing) }
                }
                (below)
                .axis { @for label in &self.x_labels { span { (label) } } }
            }
        }
    }

    /// `x` runs from 0 to 1.
    fn place(&self, x: f64, value: f64) -> String {
        format!("{:.1},{:.0} ", x * SIZE, SIZE * (1.0 - (value / self.top).clamp(0.0, 1.0)))
    }

    pub fn line(&self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) -> Markup {
        let points: String = points.into_iter().map(|[x, value]| self.place(x, value)).collect();
        html! { polyline class=(class) points=(points) {} }
    }

    /// The mean of evenly spaced columns, on a band from their lowest to their highest sample. Gaps stay empty.
    pub fn columns(&self, points: &[Point]) -> Markup {
        let placed: Vec<_> = (0..).map(|index| f64::from(index) / points.len() as f64).zip(points).collect();
        let runs =
            placed.chunk_by(|a, b| a.1.value.is_nan() == b.1.value.is_nan()).filter(|run| !run[0].1.value.is_nan());
        let width = 1.0 / points.len() as f64;
        html! {
            @for run in runs {
                @let steps = |of: fn(&Point) -> f64| run.iter().flat_map(move |(x, point)| [[*x, of(point)], [x + width, of(point)]]);
                (self.line("band", steps(|point| point.max).chain(steps(|point| point.min).rev())))
                (self.line("now", steps(|point| point.value)))
            }
        }
    }
}

pub fn histogram(title: &str, bins: &[Bin], unit: &str) -> Markup {
    let total: usize = bins.iter().map(|bin| bin.count).sum();
    let percents: Vec<_> = bins.iter().map(|bin| 100.0 * bin.count as f64 / total as f64).collect();
    let edges = [bins[0].from, bins[bins.len() / 2].from, bins[bins.len() - 1].from];
    let mut x_labels = edges.map(|edge| quantity(edge, unit)).to_vec();
    x_labels[2] += " and more";
    let top = format::round_up(percents.iter().copied().fold(0.0, f64::max), "%");
    let chart = Chart { title, note: "share of frames".to_owned(), unit: "%", top, x_labels };
    let outline = (0..).zip(&percents).flat_map(|(index, percent)| {
        [(0.05, 0.0), (0.05, *percent), (0.95, *percent), (0.95, 0.0)]
            .map(|(x, y)| [(f64::from(index) + x) / bins.len() as f64, y])
    });
    chart.with(chart.line("bars", outline), html! {})
}

/// Each curve has a class, and points of percent and frame time.
pub fn percentile_curves(note: &str, curves: &[(&str, &[[f64; 2]])]) -> Markup {
    let top =
        format::round_up(curves.iter().flat_map(|(_, curve)| *curve).map(|[_, ms]| *ms).fold(0.0, f64::max), "ms");
    let x_labels = ["0 %", "90 %", "99 %", "99.9 %"].map(str::to_owned).to_vec();
    let chart = Chart { title: "Frame time by percentile", note: note.to_owned(), unit: "ms", top, x_labels };
    let stretched = |[percent, ms]: &[f64; 2]| [crate::analysis::statistics::nines(*percent) / 3.0, *ms];
    chart.with(html! { @for (class, curve) in curves { (chart.line(class, curve.iter().map(stretched))) } }, html! {})
}
