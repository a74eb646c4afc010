//! Zooming, panning and selecting with the pointer and with held keys.

use eframe::egui::{Key, PointerButton, Response, Ui};
use frameglass_backend::time::Span;

use super::axis::Axis;
use crate::ui::view::View;

/// Per second that a key is held.
const KEY_ZOOM: f64 = 12.0;
const KEY_PAN_VIEWS: f64 = 1.0;

pub fn apply(ui: &Ui, area: &Response, axis: Axis, view: &mut View, drag_start_ns: &mut Option<i64>) {
    let pointer = ui.input(|input| input.pointer.hover_pos()).filter(|_| ui.rect_contains_pointer(area.rect));
    let anchor_ns = axis.time_at(pointer.map_or(axis.x_range.center(), |pointer| pointer.x));
    let (modifiers, mut zoom, mut pan_points) = (ui.input(|input| input.modifiers), 1.0, 0.0);

    if pointer.is_some() {
        zoom *= f64::from(ui.input(|input| input.zoom_delta()));
        pan_points -= f64::from(ui.input(|input| input.smooth_scroll_delta.x));
    }
    let has_keys = !ui.ctx().egui_wants_keyboard_input()
        && modifiers.is_none()
        && ui.memory(|memory| memory.top_modal_layer().is_none());
    if has_keys {
        let seconds = f64::from(ui.input(|input| input.stable_dt.min(0.1)));
        let held = |key| {
            f64::from(
                ui.input(|input| input.key_pressed(key) || (input.key_down(key) && !input.key_pressed(Key::Enter))),
            )
        };
        zoom *= KEY_ZOOM.powf((held(Key::W) - held(Key::S)) * seconds);
        pan_points += (held(Key::D) - held(Key::A)) * seconds * KEY_PAN_VIEWS * f64::from(axis.x_range.span());
    }

    if area.dragged_by(PointerButton::Primary) && !modifiers.shift {
        let pressed_at =
            ui.input(|input| input.pointer.press_origin()).map_or(anchor_ns, |origin| axis.time_at(origin.x));
        let start_ns = *drag_start_ns.get_or_insert(pressed_at);
        let end_ns =
            area.interact_pointer_pos().map_or(start_ns, |pointer| axis.time_at(axis.x_range.clamp(pointer.x)));
        view.selection = Span::new(start_ns.min(end_ns), start_ns.max(end_ns)).clipped_to(view.extent);
        view.is_following = false;
    } else {
        *drag_start_ns = None;
        pan_points -= f64::from(area.drag_delta().x);
    }

    if zoom != 1.0 {
        view.zoom(zoom, anchor_ns);
    }
    if pan_points != 0.0 {
        view.pan((pan_points * axis.ns_per_point()) as i64);
    }
    if zoom != 1.0 || pan_points != 0.0 {
        ui.ctx().request_repaint();
    }
}
