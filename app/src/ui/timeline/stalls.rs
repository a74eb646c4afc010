//! PC samples over time, in the place of the frame strip: a bar for each stretch, stacked by what the waves were doing.

use eframe::egui::{Label, Mesh, Rect, Ui, vec2};
use frameglass_backend::pc_samples::{PcSamples, State, in_words, place_of};
use frameglass_backend::time::Span;

use super::Scene;
use super::axis::Axis;
use crate::format;
use crate::ui::{hot_spots, theme};

/// A bar is widened until it holds about this many samples, since shares of fewer are mostly noise.
const SAMPLES_PER_BAR: usize = 150;
const BAR_POINTS: std::ops::RangeInclusive<f64> = 3.0..=24.0;

/// A stall reason, or `None` for the other samples, with its count.
type Layers = Vec<(Option<String>, u64)>;

#[derive(Default)]
pub struct Stalls {
    made_for: Option<Axis>,
    bars: Vec<(Span, Layers)>,
}

fn layers(samples: &PcSamples, span: Span) -> Layers {
    let mut layers = Layers::new();
    for (state, count) in samples.states.iter().zip(samples.count_states(span)).filter(|(_, count)| *count > 0) {
        let reason = if let State::Stalled(reason) = state { Some(reason.clone()) } else { None };
        match layers.iter_mut().find(|(known, _)| *known == reason) {
            Some((_, sum)) => *sum += count,
            None => layers.push((reason, count)),
        }
    }
    layers.sort_by_key(|(reason, _)| reason.as_deref().map(|reason| place_of(reason).unwrap_or(usize::MAX)));
    layers
}

fn total(layers: &Layers) -> u64 {
    layers.iter().map(|(_, count)| count).sum()
}

impl Stalls {
    pub fn ui(&mut self, ui: &mut Ui, scene: Scene<'_>, samples: &PcSamples) {
        let axis = scene.axis;
        if self.made_for.replace(axis) != Some(axis) {
            let wanted =
                f64::from(axis.x_range.span()) * SAMPLES_PER_BAR as f64 / samples.count(axis.span).max(1) as f64;
            let bar_ns = (wanted.clamp(*BAR_POINTS.start(), *BAR_POINTS.end()) * axis.ns_per_point()) as i64;
            let bars = axis.span.steps(0, bar_ns.max(1)).map(|span| (span, layers(samples, span)));
            self.bars = bars.filter(|(_, layers)| !layers.is_empty()).collect();
        }
        ui.horizontal(|ui| {
            ui.label(if samples.has_reasons() { "What waves were doing" } else { "Samples" });
            ui.add(Label::new(theme::quiet(self.caption(scene, samples)).font(theme::SMALL)).truncate());
        });
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), theme::STALLS_HEIGHT));
        let plot = Rect::from_x_y_ranges(axis.x_range, rect.y_range());
        let highest = self.bars.iter().map(|(_, layers)| total(layers)).max().unwrap_or(1);
        let top = if samples.has_reasons() { "100 %".to_owned() } else { highest.to_string() };
        axis.paint_grid(ui.painter(), plot.y_range(), "0", &top);

        let mut mesh = Mesh::default();
        for (span, layers) in &self.bars {
            let (whole, mut bottom) = (if samples.has_reasons() { total(layers) } else { highest }, plot.bottom());
            for (reason, count) in layers {
                let top = bottom - plot.height() * *count as f32 / whole as f32;
                let colour = hot_spots::colour_of(reason.as_deref());
                mesh.add_colored_rect(Rect::from_x_y_ranges(axis.x_range_of(*span), top..=bottom), colour);
                bottom = top;
            }
        }
        ui.painter_at(plot).add(mesh);
    }

    /// What the bar under the cursor holds.
    fn caption(&self, scene: Scene<'_>, samples: &PcSamples) -> String {
        let is_under = |time_ns| self.bars.iter().find(|(span, _)| span.contains(Span::new(time_ns, time_ns + 1)));
        let Some((_, layers)) = scene.cursor_ns.and_then(is_under) else {
            return "Compute profiling by rocprofv3; drag to select a range".to_owned();
        };
        let mut commonest: Vec<_> = layers.iter().filter(|_| samples.has_reasons()).collect();
        commonest.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let shares = commonest.into_iter().map(|(reason, count)| {
            let share = format::quantity(100.0 * *count as f64 / total(layers) as f64, "%");
            format!("{} {share}", in_words(reason.as_deref()).0)
        });
        [format::count(total(layers), "sample")].into_iter().chain(shares).collect::<Vec<_>>().join("    ")
    }
}
