//! The few figures that most players look for, as tiles.

use eframe::egui::{Align2, Role, Sense, Ui, WidgetInfo, vec2};
use frameglass_backend::report::FrameStats;
use frameglass_backend::store::Focus;
use frameglass_backend::time::Span;

use super::theme;
use crate::format;

const READINGS: [(&str, &str); 4] =
    [("gpu.busy", "GPU load"), ("gpu.power", "Power"), ("gpu.temp", "Temperature"), ("gpu.vram_used", "VRAM")];
const GAP: f32 = 4.0;

pub struct Tile {
    name: &'static str,
    value: String,
    /// The track that shows more.
    counter: &'static str,
}

/// Means over the range. A reading that the machine lacks has no tile.
pub fn tiles(focus: Focus<'_>, stats: &FrameStats, range: Span) -> Vec<Tile> {
    let (catalogue, mut means) = (focus.catalogue(), focus.over(vec![range]));
    let rates = [("Average", stats.avg_fps), ("1 % low", stats.low1_fps)].into_iter();
    let rates =
        rates.filter_map(|(name, fps)| Some(Tile { name, value: format::quantity(fps?, "FPS"), counter: "frame.fps" }));
    let reading = |(counter, name)| {
        let series = catalogue.value(counter)?;
        Some(Tile { name, value: format::quantity(means.values(&series)[0], &series.unit.0), counter })
    };
    rates.chain(READINGS.into_iter().filter_map(reading)).collect()
}

/// Returns the counter of the tile that was clicked.
pub fn ui(ui: &mut Ui, tiles: &[Tile], columns: usize) -> Option<&'static str> {
    let (size, mut clicked) =
        (vec2((ui.available_width() + GAP) / columns as f32 - GAP - 0.5, theme::TILE_HEIGHT), None);
    for row in tiles.chunks(columns) {
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = GAP;
            for tile in row {
                let (rect, response) = ui.allocate_exact_size(size, Sense::click());
                response
                    .widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("{} {}", tile.name, tile.value)));
                let (painter, is_lit) = (ui.painter_at(rect), response.hovered() || response.has_focus());
                painter.rect_filled(rect, 4, if is_lit { theme::hovered() } else { theme::raised() });
                painter.text(
                    rect.left_top() + vec2(7.0, 4.0),
                    Align2::LEFT_TOP,
                    tile.name,
                    theme::SMALL,
                    theme::muted(),
                );
                painter.text(
                    rect.left_bottom() + vec2(7.0, -4.0),
                    Align2::LEFT_BOTTOM,
                    &tile.value,
                    theme::ANSWER,
                    theme::bright(),
                );
                clicked = clicked.or(response
                    .on_hover_text(
                        "Over this range. The low is the mean of the slowest 1 % of frames. Click for the track",
                    )
                    .clicked()
                    .then_some(tile.counter));
            }
        });
    }
    clicked
}
