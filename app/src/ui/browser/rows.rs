//! How the browser's rows look.

use eframe::egui::text::{LayoutJob, TextFormat, TextWrapping};
use eframe::egui::{Align2, Color32, Response, Role, Sense, Ui, WidgetInfo, vec2};
use frameglass_backend::counter::{Counter, search};
use lucide_icons::Icon;

use super::sparklines;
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
    glimpse: &[f32],
    is_highlighted: bool,
) -> Response {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), theme::ROW_HEIGHT), Sense::click());
    response.widget_info(|| WidgetInfo::labeled(Role::Button, true, &label.text));
    let painter = ui.painter();
    if is_highlighted || response.hovered() || response.has_focus() {
        painter.rect_filled(rect, 3, if is_highlighted { theme::hovered() } else { theme::raised() });
    }
    painter.text(rect.left_center() + vec2(4.0, 0.0), Align2::LEFT_CENTER, icon.0.unicode(), theme::BODY, icon.1);
    let right = rect.right_center() - vec2(RIGHT_MARGIN, 0.0);
    let note = if glimpse.iter().all(|height| height.is_nan()) {
        painter.text(right, Align2::RIGHT_CENTER, note.0, theme::SMALL, note.1)
    } else {
        let place = Align2::RIGHT_CENTER.anchor_size(right, vec2(sparklines::WIDTH, theme::ROW_HEIGHT / 2.0));
        sparklines::paint(painter, place, glimpse);
        place
    };
    label.wrap = TextWrapping::truncate_at_width(note.left() - rect.left() - ICON_WIDTH - 6.0);
    let label = painter.layout_job(label);
    painter.galley(rect.left_center() + vec2(ICON_WIDTH, -label.size().y / 2.0), label, theme::text());
    response
}

pub fn group_ui(ui: &mut Ui, name: &str, count: usize, is_open: bool, is_highlighted: bool) -> Response {
    let icon = if is_open { Icon::ChevronDown } else { Icon::ChevronRight };
    let label = LayoutJob::single_section(name.to_owned(), TextFormat::simple(theme::BODY, theme::muted()));
    row_ui(ui, (icon, theme::muted()), label, (&count.to_string(), theme::dim()), &[], is_highlighted)
}

pub fn counter_ui(
    ui: &mut Ui,
    counter: &Counter,
    status: &Status,
    query: &str,
    glimpse: &[f32],
    is_highlighted: bool,
) -> Response {
    let unit = (counter.unit.0.as_str(), theme::dim());
    let (icon, colour, note) = match status {
        Status::Picked => ((Icon::SquareCheck, theme::colour_of(&counter.id)), theme::bright(), unit),
        Status::Free | Status::Checking => ((Icon::Square, theme::dim()), theme::text(), unit),
        Status::InTurns => ((Icon::Square, theme::dim()), theme::text(), ("in turns", theme::orange())),
        Status::InsteadOf(_) => {
            ((Icon::ArrowLeftRight, theme::orange()), theme::text(), ("needs a swap", theme::orange()))
        }
        Status::Unavailable(_) => ((Icon::Ban, theme::dim()), theme::dim(), ("unavailable", theme::dim())),
    };
    let (matched, mut label) = (search::matched_bytes(query, &counter.name), LayoutJob::default());
    let characters: Vec<_> =
        counter.name.char_indices().map(|(byte, character)| (matched.contains(&(byte as u32)), character)).collect();
    for run in characters.chunk_by(|a, b| a.0 == b.0) {
        let text: String = run.iter().map(|(_, character)| character).collect();
        label.append(&text, 0.0, TextFormat::simple(theme::BODY, if run[0].0 { theme::sky() } else { colour }));
    }
    row_ui(ui, icon, label, note, if note == unit { glimpse } else { &[] }, is_highlighted)
}

/// Covers the end of a row while the pointer is on it. Returns whether it was clicked.
pub fn star_ui(ui: &Ui, row: &Response, is_favourite: bool) -> bool {
    if !row.contains_pointer() {
        return false;
    }
    let place = row.rect.with_max_x(row.rect.right() - RIGHT_MARGIN + 4.0);
    let place = place.with_min_x(place.right() - ICON_WIDTH);
    let (icon, name) = if is_favourite {
        (Icon::StarOff, "Remove from the favourites")
    } else {
        (Icon::Star, "Add to the favourites")
    };
    let star = ui.interact(place, row.id.with("star"), Sense::CLICK);
    star.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
    ui.painter().rect_filled(place, 3, theme::hovered());
    ui.painter().text(place.center(), Align2::CENTER_CENTER, icon.unicode(), theme::BODY, theme::bright());
    star.on_hover_text(name).clicked()
}
