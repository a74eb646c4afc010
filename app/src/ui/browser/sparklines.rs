//! A glimpse of each listed counter that is being read anyway.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use eframe::egui::{Painter, Rect, Shape, Stroke, pos2};
use frameglass_backend::counter::{Catalogue, Pick};
use frameglass_backend::store::Focus;
use frameglass_backend::time::Span;

use crate::ui::theme;

pub const WIDTH: f32 = 36.0;
const STEPS: i64 = 18;
const LIFETIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Sparklines {
    /// From 0 to 1, and NaN where there is no value.
    heights: HashMap<String, Vec<f32>>,
    made_at: Option<Instant>,
}

impl Sparklines {
    pub fn of(&mut self, id: &str, catalogue: &Catalogue, (focus, span): (Focus<'_>, Span)) -> &[f32] {
        if self.made_at.is_none_or(|time| time.elapsed() > LIFETIME) {
            (self.heights, self.made_at) = (HashMap::new(), Some(Instant::now()));
        }
        self.heights.entry(id.to_owned()).or_insert_with(|| {
            let series = catalogue.plotted(&Pick::plain(id)).filter(|series| focus.table_of(series).is_some());
            let steps = span.steps(span.start_ns, span.length_ns() / STEPS + 1).collect();
            let values = series.as_ref().map(|series| focus.over_pixels(steps).values(series)).unwrap_or_default();
            let least_top = if series.is_some_and(|series| series.is_share) { 100.0 } else { f64::MIN_POSITIVE };
            let top = values.iter().copied().fold(least_top, f64::max);
            values.iter().map(|value| (value / top).clamp(0.0, 1.0) as f32).collect()
        })
    }
}

pub fn paint(painter: &Painter, rect: Rect, heights: &[f32]) {
    let place = |(step, height): (usize, &f32)| {
        pos2(rect.left() + rect.width() * step as f32 / (STEPS - 1) as f32, rect.bottom() - height * rect.height())
    };
    let points: Vec<_> = heights.iter().enumerate().map(place).collect();
    for run in points.split(|point| point.y.is_nan()).filter(|run| run.len() > 1) {
        painter.add(Shape::line(run.to_vec(), Stroke::new(1.0, theme::dim())));
    }
}
