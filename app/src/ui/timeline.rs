//! The overview, the ruler, the frame strip and the tracks, on one time axis with one cursor.

use std::collections::HashMap;

use eframe::egui::scroll_area::ScrollSource;
use eframe::egui::{Align2, Rect, ScrollArea, Sense, Shape, Stroke, Ui, pos2, vec2};
use frameglass_backend::analysis::Findings;
use frameglass_backend::counter::{Catalogue, Pick};
use frameglass_backend::store::Focus;
use frameglass_backend::time::Span;
use lucide_icons::Icon;

use super::page::Data;
use super::view::View;
use super::{Command, notices, theme};
use crate::format;
use axis::Axis;
use lanes::Lanes;
use stalls::Stalls;
use strip::Strip;
use track::{Edit, Track};

mod axis;
mod band;
mod curve;
mod gestures;
mod lanes;
mod no_game;
mod stalls;
mod strip;
mod track;

/// Keeps the plots clear of the scroll bar.
const RIGHT_MARGIN: f32 = 10.0;

/// What every part of the timeline draws from.
#[derive(Clone, Copy)]
struct Scene<'a> {
    focus: Focus<'a>,
    catalogue: &'a Catalogue,
    findings: &'a Findings,
    axis: Axis,
    /// What the figures in the headers are about.
    range: Span,
    cursor_ns: Option<i64>,
    is_following: bool,
}

#[derive(Default)]
pub struct Timeline {
    strip: Strip,
    stalls: Stalls,
    throttling: Lanes,
    tracks: HashMap<Pick, Track>,
    drag_start_ns: Option<i64>,
    /// As they were last drawn.
    order: Vec<Pick>,
}

impl Timeline {
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        (focus, catalogue, findings): (Focus<'_>, &Catalogue, &Findings),
        view: &mut View,
        picks: &mut Vec<Pick>,
        data: &Data,
    ) -> Option<Command> {
        let whole = ui.available_rect_before_wrap();
        let x_range = (whole.left() + theme::GUTTER_WIDTH..=whole.right() - RIGHT_MARGIN).into();
        self.strip.overview_ui(ui, focus, view, x_range);

        let area = Rect::from_x_y_ranges(x_range, ui.available_rect_before_wrap().y_range());
        let response = ui.interact(area, ui.scope_id().with("timeline"), Sense::CLICK | Sense::DRAG);
        gestures::apply(ui, &response, Axis::new(ui, view, view.span, x_range), view, &mut self.drag_start_ns);
        let axis = Axis::new(ui, view, view.span, x_range);
        let cursor_x = ui
            .input(|input| input.pointer.hover_pos())
            .filter(|_| ui.rect_contains_pointer(area))
            .map(|pointer| pointer.x);
        let cursor_ns = cursor_x.map(|x| axis.time_at(x));
        let scene =
            Scene { focus, catalogue, findings, axis, range: view.range(), cursor_ns, is_following: view.is_following };

        let ruler = axis.ruler_ui(ui);
        let (strip, command) = match focus.stream {
            Some(_) => (self.strip.ui(ui, scene), None),
            None if let Some(samples) = &focus.store.pc_samples => {
                self.stalls.ui(ui, scene, samples);
                (Rect::NOTHING, None)
            }
            None => (Rect::NOTHING, no_game::ui(ui, data)),
        };
        let is_on_strip =
            response.clicked() && response.interact_pointer_pos().is_some_and(|pointer| strip.contains(pointer));
        match cursor_ns.filter(|_| is_on_strip).and_then(|time_ns| strip::worst_frame_at(scene, time_ns)) {
            Some(frame) => view.show_frame(frame.span),
            None if response.clicked() => view.selection = None,
            None => {}
        }
        let has_strip = focus.stream.is_some() || focus.store.pc_samples.is_some();
        let cursor_top = if has_strip { ruler.bottom() } else { ui.cursor().top() };
        self.tracks_ui(ui, scene, picks, data);

        let painter = ui.painter_at(area);
        for marker in focus.store.markers_in(axis.span) {
            let x = axis.x_of(marker.time_ns);
            painter.extend(Shape::dashed_line(
                &[pos2(x, ruler.bottom()), pos2(x, area.bottom())],
                Stroke::new(1.0, theme::TEXT),
                3.0,
                3.0,
            ));
            let label = format!("{} {}", Icon::Flag.unicode(), marker.label);
            painter.text(
                pos2(x + 3.0, cursor_top + theme::TRACK_HEADER_HEIGHT),
                Align2::LEFT_TOP,
                label,
                theme::SMALL,
                theme::STRONG,
            );
        }
        if let Some(selection) = view.selection {
            let rect = Rect::from_x_y_ranges(axis.x_range_of(selection), area.y_range());
            painter.rect_filled(rect, 0, theme::SKY.gamma_multiply(theme::FILL_OPACITY));
            for x in [rect.left(), rect.right()] {
                painter.vline(x, area.y_range(), Stroke::new(1.0, theme::BLUE));
            }
        }
        if let Some((x, time_ns)) = cursor_x.zip(cursor_ns) {
            painter.vline(x, cursor_top..=area.bottom(), Stroke::new(1.0, theme::QUIET));
            let label = painter.layout_no_wrap(
                format::clock(time_ns - view.origin_ns, axis.decimals() + 2),
                theme::SMALL,
                theme::STRONG,
            );
            let half_width = label.size().x / 2.0 + 5.0;
            let place = Align2::CENTER_CENTER.anchor_size(
                pos2(x.min(area.right() - half_width).max(area.left() + half_width), ruler.center().y),
                label.size(),
            );
            painter.rect_filled(place.expand2(vec2(5.0, 2.0)), 3, theme::HOVERED);
            painter.galley(place.min, label, theme::STRONG);
        }
        command
    }

    fn tracks_ui(&mut self, ui: &mut Ui, scene: Scene<'_>, picks: &mut Vec<Pick>, data: &Data) {
        self.tracks.retain(|pick, _| picks.contains(pick));
        let series: Vec<_> = picks.iter().map(|pick| scene.catalogue.plotted(pick)).collect();
        let absent: Vec<_> =
            picks.iter().zip(&series).filter(|(_, series)| series.is_none()).map(|(pick, _)| pick.clone()).collect();
        let waits = |pick: &Pick, series| track::waits_for_game(scene, pick.scale, series);
        let shown = picks.iter().zip(&series).filter_map(|(pick, series)| Some(waits(pick, series.as_ref()?)));
        let (waiting_count, shown_count) = (shown.clone().filter(|waits| *waits).count(), shown.count());
        let rows_beside = waiting_count as f32 + if absent.is_empty() { 0.5 } else { 2.0 };
        let share =
            (ui.available_height() - rows_beside * theme::ROW_HEIGHT) / (shown_count - waiting_count).max(1) as f32;
        let height = share.floor().clamp(*theme::TRACK_HEIGHTS.start(), *theme::TRACK_HEIGHTS.end());
        let before = std::mem::replace(&mut self.order, picks.clone());
        let arrived =
            (0..picks.len()).find(|index| picks.len() >= before.len() && before.get(*index) != picks.get(*index));

        let mut edit = None;
        ScrollArea::vertical()
            .auto_shrink(false)
            .scroll_source(ScrollSource::SCROLL_BAR | ScrollSource::MOUSE_WHEEL)
            .show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 0.0;
                for (index, (pick, series)) in picks.iter().zip(&series).enumerate() {
                    let Some(series) = series else { continue };
                    let height = if waits(pick, series) { theme::ROW_HEIGHT } else { height };
                    let (_, rect) = ui.allocate_space(vec2(ui.available_width(), height));
                    if arrived == Some(index) {
                        ui.scroll_to_rect(rect, None);
                    }
                    if ui.is_rect_visible(rect) {
                        let edited = match pick.id.as_str() {
                            lanes::ROLE => self.throttling.ui(ui, rect, scene, series),
                            _ => {
                                self.tracks.entry(pick.clone()).or_default().ui(ui, rect, scene, (index, pick), series)
                            }
                        };
                        edit = edited.map(|edit| (index, edit)).or(edit.take());
                    }
                }
                ui.add_space(8.0);
                if picks.is_empty() {
                    ui.label(theme::quiet("Pick counters on the left to plot them here"));
                } else if !absent.is_empty() && absent_ui(ui, scene.catalogue, &absent, data) {
                    edit = Some((0, Edit::RemoveAll(absent)));
                }
            });
        let is_shown = |index: &usize| series[*index].is_some();
        match edit {
            Some((index, Edit::Remove)) => drop(picks.remove(index)),
            Some((_, Edit::RemoveAll(absent))) => picks.retain(|pick| !absent.contains(pick)),
            Some((index, Edit::Scale(scale))) => picks[index].scale = scale,
            Some((index, Edit::MoveUp)) => {
                (0..index).rfind(is_shown).into_iter().for_each(|above| picks.swap(index, above))
            }
            Some((index, Edit::MoveDown)) => {
                (index + 1..picks.len()).find(is_shown).into_iter().for_each(|below| picks.swap(index, below))
            }
            None => {}
        }
    }
}

/// One line for all the tracks that have no counter here. Returns whether they are to be removed.
fn absent_ui(ui: &mut Ui, catalogue: &Catalogue, absent: &[Pick], data: &Data) -> bool {
    let name = |pick: &Pick| catalogue.get(&pick.id).map_or(pick.id.clone(), |counter| counter.name.clone());
    let names = absent.iter().map(name).collect::<Vec<_>>().join(", ");
    let contents = |ui: &mut Ui| {
        let removes = theme::icon_button(ui, Icon::X, "Remove these tracks").clicked();
        let why = match data.monitor() {
            Some(monitor) if notices::asleep(monitor).is_some() => "Not available while the GPU sleeps",
            Some(_) => "Not available on this machine",
            None => "Not in this recording",
        };
        let text = format!("{why}: {names}");
        let label = ui.add(eframe::egui::Label::new(theme::quiet(text)).wrap());
        if label.hovered() {
            let unknown: Vec<_> = absent
                .iter()
                .filter_map(|pick| catalogue.require(&pick.id).err())
                .map(super::toasts::sentence)
                .collect();
            (!unknown.is_empty()).then(|| label.on_hover_text(unknown.join("\n")));
        }
        removes
    };
    ui.horizontal_top(contents).inner
}
