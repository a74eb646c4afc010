//! The tracks one above the other: which share a plot, how tall each is, and dragging them to a new place or height.

use std::collections::HashMap;
use std::ops::Range;

use eframe::egui::scroll_area::ScrollSource;
use eframe::egui::{CursorIcon, Label, Rect, ScrollArea, Sense, Stroke, Ui, vec2};
use frameglass_backend::counter::{Catalogue, Look, Pick, Scale, Series};
use lucide_icons::Icon;

use super::heat_map::HeatMap;
use super::lanes::{self, Lanes};
use super::track::{self, Member, Track};
use super::{Scene, controls};
use crate::ui::data::Data;
use crate::ui::{Command, notices, theme, toasts};

const GRIP_HEIGHT: f32 = 5.0;
/// The part of a header that can be grabbed, beyond the gutter.
const GRIP_WIDTH: f32 = 200.0;

/// Tracks that share a plot. The first decides how it is laid out.
pub struct Row {
    pub members: Vec<Member>,
    /// Whether it could be overlaid on the row before.
    pub can_overlay: bool,
}

impl Row {
    fn look(&self) -> Look {
        self.members[0].pick.look
    }

    /// Of its picks, with any between them that have no counter here.
    fn places(&self) -> Range<usize> {
        self.members[0].place..self.members[self.members.len() - 1].place + 1
    }

    fn is_plain(&self) -> bool {
        !self.look().heat_map && self.members[0].pick.id != lanes::ROLE
    }

    fn fixed_height(&self, scene: Scene<'_>) -> Option<f32> {
        let (look, Member { pick, series, .. }) = (self.look(), &self.members[0]);
        let is_header_only = look.collapsed || track::waits_for_game(scene, pick.scale, series);
        let asked = look.height.map(|height| f32::from(height).clamp(theme::LOWEST_TRACK, theme::TALLEST_TRACK));
        is_header_only.then_some(theme::ROW_HEIGHT).or(asked)
    }
}

/// What the user did to a pick, which is named by its place.
pub enum Edit {
    Replace(usize, Pick),
    Remove(usize),
    /// Some picks, to before another.
    Move(Range<usize>, usize),
    /// The row, by this many rows.
    Step(isize),
    Alert(usize),
}

#[derive(Default)]
pub struct Stack {
    tracks: HashMap<String, Track>,
    heat_maps: HashMap<String, HeatMap>,
    throttling: Lanes,
    /// As they were last drawn.
    order: Vec<String>,
    /// The place of a row that is being resized, and its height so far.
    resizing: Option<(usize, f32)>,
}

fn rows(catalogue: &Catalogue, picks: &[Pick]) -> Vec<Row> {
    let mut rows = Vec::<Row>::new();
    for (place, pick) in picks.iter().enumerate() {
        // A preset written by hand may ask for a level per frame, which means nothing.
        let scales = catalogue.get(&pick.id).map(|counter| Catalogue::scales(&counter)).unwrap_or_default();
        let pick = Pick { scale: if scales.contains(&pick.scale) { pick.scale } else { Scale::Plain }, ..pick.clone() };
        let Some(series) = catalogue.plotted(&pick) else { continue };
        let mut row = Row { members: vec![Member { place, pick, series }], can_overlay: false };
        let unit = |row: &Row| row.is_plain().then(|| row.members[0].series.unit.clone());
        row.can_overlay = rows.last().is_some_and(|above| unit(above).is_some() && unit(above) == unit(&row));
        match rows.last_mut().filter(|_| row.can_overlay && row.look().overlaid) {
            Some(above) => above.members.extend(row.members),
            None => rows.push(row),
        }
    }
    rows
}

/// Every series that is drawn.
pub fn series(catalogue: &Catalogue, picks: &[Pick]) -> Vec<Series> {
    catalogue.with_families(picks.to_vec()).iter().filter_map(|pick| catalogue.plotted(pick)).collect()
}

impl Stack {
    pub fn ui(&mut self, ui: &mut Ui, scene: Scene<'_>, picks: &mut Vec<Pick>, data: &Data) -> Option<Command> {
        let ids: Vec<_> = picks.iter().map(|pick| pick.id.clone()).collect();
        self.tracks.retain(|id, _| ids.contains(id));
        self.heat_maps.retain(|id, _| ids.contains(id));
        let arrived =
            (0..ids.len()).find(|place| ids.len() >= self.order.len() && self.order.get(*place) != ids.get(*place));
        self.order = ids;

        let mut rows = rows(scene.catalogue, picks);
        rows.sort_by_key(|row| !row.look().pinned);
        let is_shown = |place: usize| rows.iter().flat_map(|row| &row.members).any(|member| member.place == place);
        let absent: Vec<_> =
            (0..picks.len()).filter(|place| !is_shown(*place)).map(|place| picks[place].clone()).collect();
        let fixed: Vec<_> = rows.iter().filter_map(|row| row.fixed_height(scene)).collect();
        let room = ui.available_height()
            - fixed.iter().sum::<f32>()
            - if absent.is_empty() { 0.5 } else { 2.0 } * theme::ROW_HEIGHT;
        let share = (room / (rows.len() - fixed.len()).max(1) as f32).floor();
        let share = share.clamp(*theme::TRACK_HEIGHTS.start(), *theme::TRACK_HEIGHTS.end());

        let (mut edit, mut drawn, mut removes_absent) = (None, Vec::new(), false);
        let mut rows_ui = |ui: &mut Ui, numbers: Range<usize>| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for (number, row) in numbers.clone().zip(&rows[numbers]) {
                let resized = self.resizing.filter(|(place, _)| *place == row.places().start).map(|(_, height)| height);
                let height = resized.or(row.fixed_height(scene)).unwrap_or(share);
                let (_, rect) = ui.allocate_space(vec2(ui.available_width(), height));
                arrived.filter(|place| row.places().contains(place)).inspect(|_| ui.scroll_to_rect(rect, None));
                if ui.is_rect_visible(rect) {
                    let (grip, resized) = (grip(ui, rect, row), self.resize(ui, rect, row));
                    drawn.push((rect, row.places(), grip));
                    edit = resized.or(self.row_ui(ui, rect, scene, row)).map(|edit| (number, edit)).or(edit.take());
                }
            }
        };
        let pinned = rows.partition_point(|row| row.look().pinned);
        let area = || ScrollArea::vertical().scroll_source(ScrollSource::SCROLL_BAR | ScrollSource::MOUSE_WHEEL);
        if pinned > 0 {
            area().id_salt("pinned").max_height(0.6 * ui.available_height()).show(ui, |ui| rows_ui(ui, 0..pinned));
            ui.separator();
        }
        area().auto_shrink(false).show(ui, |ui| {
            rows_ui(ui, pinned..rows.len());
            ui.add_space(8.0);
            if picks.is_empty() {
                ui.label(theme::quiet("Pick counters on the left to plot them here"));
            }
            removes_absent = !absent.is_empty() && absent_ui(ui, scene.catalogue, &absent, data);
        });
        if removes_absent {
            picks.retain(|pick| !absent.contains(pick));
        }
        let (number, edit) = edit.or_else(|| Some((0, dropped(ui, &drawn)?)))?;
        apply(edit, picks, &rows, number)
    }

    fn row_ui(&mut self, ui: &mut Ui, rect: Rect, scene: Scene<'_>, row: &Row) -> Option<Edit> {
        let (header, plot) = rect.split_top_bottom_at_y(rect.top() + theme::TRACK_HEADER_HEIGHT + 3.0);
        let plot = Rect::from_x_y_ranges(scene.axis.x_range, plot.y_range());
        let has_plot = plot.height() > 2.0;
        let mut ui = ui.new_child(eframe::egui::UiBuilder::new().id_salt(row.places().start).max_rect(rect));
        let header = Rect::from_x_y_ranges(header.left()..=plot.right(), header.top() + 3.0..=header.bottom());
        let (mut header, edit) = controls::ui(&mut ui, header, scene, row);
        let Member { pick, series, .. } = &row.members[0];
        match pick.id.as_str() {
            lanes::ROLE => self.throttling.ui(&mut header, has_plot.then_some((&ui, plot)), scene, series),
            _ if pick.look.heat_map && !scene.catalogue.family(&pick.id).is_empty() => {
                self.heat_maps.entry(pick.id.clone()).or_default().ui(
                    &mut header,
                    has_plot.then_some((&ui, plot)),
                    scene,
                    pick,
                );
            }
            _ => self.tracks.entry(pick.id.clone()).or_default().ui(
                &mut header,
                has_plot.then_some((&ui, plot)),
                scene,
                &row.members,
            ),
        }
        edit
    }

    /// The height is kept here until the drag ends, so that it is one change to undo. A double click gives it up.
    fn resize(&mut self, ui: &Ui, rect: Rect, row: &Row) -> Option<Edit> {
        let Member { place, pick, .. } = Some(&row.members[0]).filter(|_| rect.height() > theme::ROW_HEIGHT)?;
        let edge = rect.with_min_y(rect.bottom() - GRIP_HEIGHT);
        let edge = ui.interact(edge, ui.scope_id().with(("edge", place)), Sense::CLICK | Sense::DRAG);
        let edge = edge.on_hover_and_drag_cursor(CursorIcon::ResizeVertical);
        if let Some(pointer) = edge.interact_pointer_pos().filter(|_| edge.dragged()) {
            self.resizing = Some((*place, (pointer.y - rect.top()).clamp(theme::LOWEST_TRACK, theme::TALLEST_TRACK)));
        }
        let height = self.resizing.take_if(|_| edge.drag_stopped()).map(|(_, height)| height as u16);
        (height.is_some() || edge.double_clicked())
            .then(|| Edit::Replace(*place, Pick { look: Look { height, ..pick.look }, ..pick.clone() }))
    }
}

fn grip(ui: &Ui, rect: Rect, row: &Row) -> eframe::egui::Response {
    let grip = Rect::from_min_size(rect.min, vec2(theme::GUTTER_WIDTH + GRIP_WIDTH, theme::TRACK_HEADER_HEIGHT + 3.0));
    ui.interact(grip, ui.scope_id().with(("grip", row.places().start)), Sense::DRAG).on_hover_cursor(CursorIcon::Grab)
}

/// Shows where a row that is dragged would go, and moves it there when it is let go.
fn dropped(ui: &Ui, rows: &[(Rect, Range<usize>, eframe::egui::Response)]) -> Option<Edit> {
    let (_, moved, grip) = rows.iter().find(|(.., grip)| grip.dragged() || grip.drag_stopped())?;
    let pointer = ui.input(|input| input.pointer.interact_pos())?;
    let below =
        rows.iter().find(|(rect, ..)| pointer.y < rect.center().y).map(|(rect, places, _)| (rect.top(), places.start));
    let (y, place) = below.or(rows.last().map(|(rect, places, _)| (rect.bottom(), places.end)))?;
    ui.painter().hline(rows[0].0.x_range(), y, Stroke::new(2.0, theme::sky()));
    ui.ctx().set_cursor_icon(CursorIcon::Grabbing);
    grip.drag_stopped().then(|| Edit::Move(moved.clone(), place))
}

fn apply(edit: Edit, picks: &mut Vec<Pick>, rows: &[Row], number: usize) -> Option<Command> {
    match edit {
        Edit::Replace(place, pick) => picks[place] = pick,
        Edit::Remove(place) => {
            // What was drawn over it must not slip into the plot above.
            let removed = picks.remove(place);
            picks.get_mut(place).into_iter().for_each(|next| next.look.overlaid &= removed.look.overlaid);
        }
        Edit::Move(moved, place) if place < moved.start => picks[place..moved.end].rotate_right(moved.len()),
        Edit::Move(moved, place) => picks[moved.start..place.max(moved.end)].rotate_left(moved.len()),
        Edit::Step(step) => {
            let other = rows.get(number.checked_add_signed(step)?)?.places();
            return apply(
                Edit::Move(rows[number].places(), if step < 0 { other.start } else { other.end }),
                picks,
                rows,
                number,
            );
        }
        Edit::Alert(place) => return Some(Command::Alerts(Some(place))),
    }
    None
}

/// One line for all the tracks that have no counter here. Returns whether they are to be removed.
fn absent_ui(ui: &mut Ui, catalogue: &Catalogue, absent: &[Pick], data: &Data) -> bool {
    let names = absent.iter().map(|pick| catalogue.name_of(&pick.id)).collect::<Vec<_>>().join(", ");
    let contents = |ui: &mut Ui| {
        let removes = theme::icon_button(ui, Icon::X, "Remove these tracks").clicked();
        let why = match data.monitor() {
            Some(monitor) if notices::asleep(monitor).is_some() => "Not available while the GPU sleeps",
            Some(_) => "Not available on this machine",
            None => "Not in this recording",
        };
        let label = ui.add(Label::new(theme::quiet(format!("{why}: {names}"))).wrap());
        if label.hovered() {
            let unknown: Vec<_> =
                absent.iter().filter_map(|pick| catalogue.require(&pick.id).err()).map(toasts::sentence).collect();
            (!unknown.is_empty()).then(|| label.on_hover_text(unknown.join("\n")));
        }
        removes
    };
    ui.horizontal_top(contents).inner
}
