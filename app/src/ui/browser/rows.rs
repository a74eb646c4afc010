//! How the browser's rows look.

use eframe::egui::text::{LayoutJob, TextFormat, TextWrapping};
use eframe::egui::{Align2, Color32, Response, Role, Sense, Ui, WidgetInfo, vec2};
use frameglass_backend::counter::{Counter, search};
use lucide_icons::Icon;

use crate::ui::theme;

const ICON_WIDTH: f32 = 22.0;
/// Leaves room for the scroll bar.
const RIGHT_MARGIN: f32 = 12.0;

pub enum Status {
    Picked,
    Free,
    Checking,
    /// It can be picked, and then the counters take turns.
    InTurns,
    /// It fits once these tracks are dropped.
    InsteadOf(Vec<String>),
    Unavailable(String),
}

fn row_ui(
    ui: &mut Ui,
    icon: (Icon, Color32),
    mut label: LayoutJob,
    note: (&str, Color32),
    is_highlighted: bool,
) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), theme::ROW_HEIGHT), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &label.text));
    let painter = ui.painter();
    if is_highlighted || response.hovered() || response.has_focus() {
        painter.rect_filled(rect, 3, if is_highlighted { theme::HOVERED } else { theme::RAISED });
    }
    painter.text(rect.left_center() + vec2(4.0, 0.0), Align2::LEFT_CENTER, icon.0.unicode(), theme::BODY, icon.1);
    let note =
        painter.text(rect.right_center() - vec2(RIGHT_MARGIN, 0.0), Align2::RIGHT_CENTER, note.0, theme::SMALL, note.1);
    label.wrap = TextWrapping::truncate_at_width(note.left() - rect.left() - ICON_WIDTH - 6.0);
    let label = painter.layout_job(label);
    painter.galley(rect.left_center() + vec2(ICON_WIDTH, -label.size().y / 2.0), label, theme::TEXT);
    response
}

pub fn group_ui(ui: &mut Ui, name: &str, count: usize, is_open: bool) -> Response {
    let icon = if is_open { Icon::ChevronDown } else { Icon::ChevronRight };
    let label = LayoutJob::single_section(name.to_owned(), TextFormat::simple(theme::BODY, theme::QUIET));
    row_ui(ui, (icon, theme::QUIET), label, (&count.to_string(), theme::DIM), false)
}

pub fn counter_ui(ui: &mut Ui, counter: &Counter, status: &Status, query: &str, is_highlighted: bool) -> Response {
    let unit = (counter.unit.0.as_str(), theme::DIM);
    let (icon, colour, note) = match status {
        Status::Picked => ((Icon::SquareCheck, theme::colour_of(&counter.id)), theme::STRONG, unit),
        Status::Free | Status::Checking => ((Icon::Square, theme::DIM), theme::TEXT, unit),
        Status::InTurns => ((Icon::Square, theme::DIM), theme::TEXT, ("in turns", theme::ORANGE)),
        Status::InsteadOf(_) => ((Icon::ArrowLeftRight, theme::ORANGE), theme::TEXT, ("needs a swap", theme::ORANGE)),
        Status::Unavailable(_) => ((Icon::Ban, theme::DIM), theme::DIM, ("unavailable", theme::DIM)),
    };
    let (matched, mut label) = (search::matched_bytes(query, &counter.name), LayoutJob::default());
    let characters: Vec<_> =
        counter.name.char_indices().map(|(byte, character)| (matched.contains(&(byte as u32)), character)).collect();
    for run in characters.chunk_by(|a, b| a.0 == b.0) {
        let text: String = run.iter().map(|(_, character)| character).collect();
        label.append(&text, 0.0, TextFormat::simple(theme::BODY, if run[0].0 { theme::SKY } else { colour }));
    }
    row_ui(ui, icon, label, note, is_highlighted)
}
