//! What is drawn across all tracks: the frames behind them, and markers, the selection and the cursor in front.

use eframe::egui::{Align2, Painter, Rect, Shape, Stroke, pos2, vec2};
use frameglass_backend::time::Span;
use lucide_icons::Icon;

use super::Scene;
use crate::format;
use crate::ui::theme;

/// Frames are told apart once they are about this wide.
const SHADED_FRAME_POINTS: f64 = 12.0;

pub fn shade_frames(painter: &Painter, scene: Scene<'_>) {
    let (axis, y_range) = (scene.axis, painter.clip_rect().y_range());
    let is_wide = |hz: f64| 1e9 / hz / axis.ns_per_point() >= SHADED_FRAME_POINTS;
    let stream = scene.focus.stream.filter(|stream| stream.rate_hz().is_some_and(is_wide) && !scene.focus.is_sampled());
    let frames = stream.into_iter().flat_map(|stream| stream.frames(axis.span)).take(axis.x_range.span() as usize);
    for frame in frames.filter(|frame| frame.number % 2 == 1 && frame.is_timed) {
        painter.rect_filled(Rect::from_x_y_ranges(axis.x_range_of(frame.span), y_range), 0, theme::panel());
    }
}

/// Their labels stand at `top`, where there is room before the next.
pub fn paint_markers(painter: &Painter, scene: Scene<'_>, top: f32) {
    let mut places: Vec<_> =
        scene.focus.store.markers_in(scene.axis.span).map(|it| (scene.axis.x_of(it.time_ns), it)).collect();
    places.sort_by(|a, b| a.0.total_cmp(&b.0));
    places.dedup_by_key(|(x, _)| *x as i32);
    let area = painter.clip_rect();
    for (index, (x, marker)) in places.iter().enumerate() {
        painter.extend(Shape::dashed_line(
            &[pos2(*x, top), pos2(*x, area.bottom())],
            Stroke::new(1.0, theme::muted()),
            3.0,
            3.0,
        ));
        let room = area.with_max_x(places.get(index + 1).map_or(area.right(), |(next, _)| *next));
        let label =
            painter.layout_no_wrap(format!("{} {}", Icon::Flag.unicode(), marker.label), theme::SMALL, theme::bright());
        let (painter, place) =
            (painter.with_clip_rect(room), Rect::from_min_size(pos2(x + 1.0, top), label.size() + vec2(4.0, 2.0)));
        painter.rect_filled(place, 2, theme::hovered());
        painter.galley(place.min + vec2(2.0, 1.0), label, theme::bright());
    }
}

pub fn paint_selection(painter: &Painter, scene: Scene<'_>, selection: Span) {
    let rect = Rect::from_x_y_ranges(scene.axis.x_range_of(selection), painter.clip_rect().y_range());
    painter.rect_filled(rect, 0, theme::sky().gamma_multiply(theme::FILL_OPACITY));
    for x in [rect.left(), rect.right()] {
        painter.vline(x, rect.y_range(), Stroke::new(1.0, theme::blue()));
    }
}

/// With its time on the ruler.
pub fn paint_cursor(painter: &Painter, scene: Scene<'_>, origin_ns: i64, ruler: Rect, top: f32) {
    let Some(time_ns) = scene.cursor_ns else { return };
    let (area, x) = (painter.clip_rect(), scene.axis.x_of(time_ns));
    painter.vline(x, top..=area.bottom(), Stroke::new(1.0, theme::muted()));
    let label = format::clock(time_ns - origin_ns, scene.axis.decimals() + 2);
    let label = painter.layout_no_wrap(label, theme::SMALL, theme::bright());
    let half_width = label.size().x / 2.0 + 5.0;
    let centre = pos2(x.min(area.right() - half_width).max(area.left() + half_width), ruler.center().y);
    let place = Align2::CENTER_CENTER.anchor_size(centre, label.size());
    painter.rect_filled(place.expand2(vec2(5.0, 2.0)), 3, theme::hovered());
    painter.galley(place.min, label, theme::bright());
}
