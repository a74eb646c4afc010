//! Turns time into screen positions and back. Time becomes a float only relative to the view.

use eframe::egui::{Align2, Painter, Rangef, Rect, Stroke, Ui, pos2, vec2};
use frameglass_backend::time::{SECOND, Span};

use crate::format;
use crate::ui::theme;
use crate::ui::view::View;

const LEAST_TICK_SPACING: f32 = 84.0;
const LONG_TICKS_S: [i64; 12] = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];

#[derive(Clone, Copy, PartialEq)]
pub struct Axis {
    pub span: Span,
    pub x_range: Rangef,
    origin_ns: i64,
    /// The time that one physical pixel covers, rounded up so that no two columns share one.
    pub column_ns: i64,
}

impl Axis {
    pub fn new(ui: &Ui, view: &View, span: Span, x_range: Rangef) -> Self {
        let columns = (x_range.span() * ui.pixels_per_point()).max(1.0) as i64;
        Self { span, x_range, origin_ns: view.origin_ns, column_ns: span.length_ns() / columns + 1 }
    }

    pub fn ns_per_point(self) -> f64 {
        self.span.length_ns() as f64 / f64::from(self.x_range.span().max(1.0))
    }

    pub fn time_at(self, x: f32) -> i64 {
        self.span.start_ns + (f64::from(x - self.x_range.min) * self.ns_per_point()) as i64
    }

    pub fn x_of(self, time_ns: i64) -> f32 {
        // Far-off times are held near the screen, where an f32 is still exact.
        self.x_range
            .expand(4.0)
            .clamp(self.x_range.min + ((time_ns - self.span.start_ns) as f64 / self.ns_per_point()) as f32)
    }

    /// At least one point wide.
    pub fn x_range_of(self, span: Span) -> Rangef {
        let left = self.x_of(span.start_ns);
        Rangef::new(left, self.x_of(span.end_ns).max(left + 1.0))
    }

    /// One span for each pixel, anchored to absolute time so that scrolling does not shimmer.
    pub fn columns(self) -> Vec<Span> {
        self.span.steps(0, self.column_ns).collect()
    }

    fn tick_ns(self) -> i64 {
        let least_ns = (self.ns_per_point() * f64::from(LEAST_TICK_SPACING)) as i64;
        let short = (3..9).flat_map(|power| [1, 2, 5].map(|step| step * 10i64.pow(power)));
        let hours = (least_ns / (3600 * SECOND) + 1) * 3600 * SECOND;
        short.chain(LONG_TICKS_S.map(|seconds| seconds * SECOND)).find(|step_ns| *step_ns >= least_ns).unwrap_or(hours)
    }

    /// The decimals of a second that tell the ticks apart.
    pub fn decimals(self) -> usize {
        9usize.saturating_sub(self.tick_ns().ilog10() as usize)
    }

    fn ticks(self) -> impl Iterator<Item = i64> {
        let ticks = self.span.steps(self.origin_ns, self.tick_ns()).map(|step| step.start_ns);
        ticks.filter(move |time_ns| *time_ns >= self.span.start_ns.max(self.origin_ns))
    }

    pub fn ruler_ui(self, ui: &mut Ui) -> Rect {
        let (_, rect) = ui.allocate_space(vec2(ui.available_width(), theme::RULER_HEIGHT));
        let painter = ui.painter();
        painter.hline(self.x_range, rect.bottom(), Stroke::new(1.0, theme::hairline()));
        for time_ns in self.ticks() {
            let x = self.x_of(time_ns);
            painter.vline(x, rect.bottom() - 4.0..=rect.bottom(), Stroke::new(1.0, theme::dim()));
            if x < self.x_range.max - 20.0 {
                painter.text(
                    pos2(x, rect.bottom() - 5.0),
                    Align2::CENTER_BOTTOM,
                    format::clock(time_ns - self.origin_ns, self.decimals()),
                    theme::SMALL,
                    theme::muted(),
                );
            }
        }
        rect
    }

    /// The faint lines behind a plot, and the labels of its lowest and highest value.
    pub fn paint_grid(self, painter: &Painter, y_range: Rangef, bottom: &str, top: &str) {
        let stroke = Stroke::new(1.0, theme::grid());
        for time_ns in self.ticks() {
            painter.vline(self.x_of(time_ns), y_range, stroke);
        }
        painter.hline(self.x_range, y_range.min, stroke);
        painter.hline(self.x_range, y_range.max, Stroke::new(1.0, theme::hairline()));
        painter.text(pos2(self.x_range.min - 6.0, y_range.min), Align2::RIGHT_TOP, top, theme::SMALL, theme::dim());
        painter.text(
            pos2(self.x_range.min - 6.0, y_range.max),
            Align2::RIGHT_BOTTOM,
            bottom,
            theme::SMALL,
            theme::dim(),
        );
    }

    /// Hatches a stretch that has no data, and says why if there is room.
    pub fn paint_gap(self, painter: &Painter, y_range: Rangef, span: Span, label: &str) {
        const SPACING: f32 = 9.0;
        let rect = Rect::from_x_y_ranges(self.x_range_of(span).intersection(self.x_range), y_range);
        let painter = painter.with_clip_rect(rect);
        for stripe in 0..((rect.width() + rect.height()) / SPACING) as usize + 1 {
            let x = rect.left() + stripe as f32 * SPACING;
            painter.line_segment(
                [pos2(x, rect.top()), pos2(x - rect.height(), rect.bottom())],
                Stroke::new(1.0, theme::hovered()),
            );
        }
        let label = painter.layout_no_wrap(label.to_owned(), theme::SMALL, theme::muted());
        if label.size().x + 12.0 < rect.width() {
            let place = Align2::CENTER_CENTER.anchor_size(rect.center(), label.size());
            painter.rect_filled(place.expand(3.0), 2, theme::background());
            painter.galley(place.min, label, theme::muted());
        }
    }
}

/// The top of a value axis. It grows at once, and shrinks only when far too large, so that it does not jump about.
#[derive(Default)]
pub struct SoftLimit(f64);

impl SoftLimit {
    pub fn covering(&mut self, highest: f64, unit: &str) -> f64 {
        let highest = if highest > 0.0 && highest.is_finite() { highest } else { 1.0 };
        if highest > self.0 || highest < self.0 / 2.5 {
            self.0 = format::round_up(highest, unit);
        }
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_of_an_axis_has_a_round_label() {
        let label = |highest: f64, unit| format::mark(SoftLimit::default().covering(highest, unit), unit);
        assert_eq!([700.0, 850.0, 1010.0].map(|mib| label(mib * 1_048_576.0, "bytes")), ["800 MiB", "1 GiB", "1 GiB"]);
        assert_eq!(label(850.0, "MHz"), "1 GHz");
    }
}
