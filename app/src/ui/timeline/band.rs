//! What limited the frames, as a band under them, and a mark over each stutter.

use eframe::egui::{Align2, Painter, Rangef, Rect, Shape, Stroke, pos2, vec2};
use frameglass_backend::analysis::Limit;

use super::Scene;
use crate::ui::theme;

/// The name repeats what the colour says, where it fits.
const NAMED_WIDTH: f32 = 96.0;
const MARK_SIZE: f32 = 4.0;

pub fn paint(painter: &Painter, scene: Scene<'_>, bars: Rangef, band: Rangef) {
    let (axis, columns) = (scene.axis, scene.axis.columns());
    painter.text(
        pos2(axis.x_range.min - 6.0, band.center()),
        Align2::RIGHT_CENTER,
        "Limit",
        theme::SMALL,
        theme::dim(),
    );
    let painter = painter.with_clip_rect(Rect::from_x_y_ranges(axis.x_range, bars.min..=band.max));
    for (span, limit) in scene.findings.band(&columns) {
        let rect = Rect::from_x_y_ranges(axis.x_range_of(span), band);
        painter.rect_filled(rect, 0, theme::colour_of_limit(limit));
        if rect.width() >= NAMED_WIDTH {
            let colour = if limit == Limit::Unknown { theme::text() } else { theme::background() };
            painter.text(rect.center(), Align2::CENTER_CENTER, limit.label(), theme::SMALL, colour);
        }
    }
    let stutters = scene.findings.stutters_in(axis.span);
    let mut places: Vec<_> = stutters.iter().map(|stutter| axis.x_range_of(stutter.span).center().round()).collect();
    places.dedup();
    for tip in places.into_iter().map(|x| pos2(x, bars.min + 1.5 * MARK_SIZE)) {
        let corners = [-MARK_SIZE, MARK_SIZE].map(|x| tip + vec2(x, -1.5 * MARK_SIZE));
        painter.add(Shape::convex_polygon(vec![corners[0], corners[1], tip], theme::bright(), Stroke::NONE));
    }
}
