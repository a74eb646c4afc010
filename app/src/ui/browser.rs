//! The searchable list of counters. It says whether a counter fits before it is clicked.

use std::collections::HashSet;
use std::sync::Arc;

use eframe::egui::{self, Frame, Key, Modifiers, Panel, ScrollArea, TextEdit, Ui};
use frameglass_backend::counter::plan::Fit;
use frameglass_backend::counter::{Catalogue, Counter, Pick};
use frameglass_backend::store::Focus;
use frameglass_backend::time::Span;
use lucide_icons::Icon;

use super::fit::{FitChecker, Prospect};
use super::theme;
use list::Row;
use rows::Status;
use slots::SlotPanel;
use sparklines::Sparklines;

mod list;
mod rows;
mod slots;
mod sparklines;

/// The data and the time that sparklines show.
type Recent<'a> = (Focus<'a>, Span);
/// The tracks and the favourites.
type Choices<'a> = (&'a mut Vec<Pick>, &'a mut Vec<String>);

fn search_id() -> egui::Id {
    egui::Id::unique("counter search")
}

pub struct Browser {
    query: String,
    wants_focus: bool,
    /// Groups that the user opened or closed, against their default.
    toggled_groups: HashSet<String>,
    rows: Vec<Row>,
    /// What the rows were made from. Cleared to make them again.
    rows_of: Option<Arc<Catalogue>>,
    /// The row that Enter adds.
    highlighted: usize,
    /// The counter whose details are shown.
    inspected: Option<String>,
    /// A counter that was asked for but needs a swap stays in the details while the pointer travels to their buttons.
    is_inspection_pinned: bool,
    /// Was asked for, and is added once it is known to fit.
    wanted: Option<String>,
    checker: FitChecker,
    slots: SlotPanel,
    sparklines: Sparklines,
}

impl Browser {
    pub fn new(ctx: &egui::Context) -> Self {
        Self {
            query: String::new(),
            wants_focus: false,
            toggled_groups: HashSet::new(),
            rows: Vec::new(),
            rows_of: None,
            highlighted: 0,
            inspected: None,
            is_inspection_pinned: false,
            wanted: None,
            checker: FitChecker::new(ctx),
            slots: SlotPanel::default(),
            sparklines: Sparklines::default(),
        }
    }

    pub fn focus_search(&mut self) {
        self.wants_focus = true;
    }

    pub fn ui(
        &mut self,
        ui: &mut Ui,
        catalogue: &Arc<Catalogue>,
        recent: Recent<'_>,
        (tracks, favourites): Choices<'_>,
        shader_clock_mhz: Option<&mut Option<u32>>,
        is_live: bool,
    ) {
        let selection = self.checker.update(catalogue, tracks);
        let moved_highlight = self.search_ui(ui, catalogue, (tracks, favourites), is_live);
        ui.add_space(4.0);
        self.slots.ui(ui, selection, shader_clock_mhz);
        let details =
            Panel::bottom("details").frame(Frame::new().inner_margin(egui::Margin { top: 8, ..Default::default() }));
        details.exact_size(theme::DETAILS_HEIGHT).show(ui, |ui| self.details_ui(ui, catalogue, tracks));
        if self.rows.is_empty() && !self.query.is_empty() {
            ui.label(theme::quiet(format!("No counter matches \"{}\"", self.query)));
            if ui.button("Clear the search").clicked() {
                (self.query, self.rows_of) = (String::new(), None);
            }
        }
        self.list_ui(ui, catalogue, recent, (tracks, favourites), moved_highlight);

        if let Some(id) = self.wanted.clone() {
            match self.status(catalogue.get(&id).as_deref(), tracks) {
                Status::Checking => return,
                Status::Free | Status::InTurns => tracks.push(Pick::plain(&id)),
                Status::InsteadOf(_) => self.is_inspection_pinned = true,
                _ => {}
            }
            (self.inspected, self.wanted) = (Some(id), None);
            ui.ctx().request_repaint();
        }
    }

    /// Returns whether the highlight moved.
    fn search_ui(
        &mut self,
        ui: &mut Ui,
        catalogue: &Arc<Catalogue>,
        (tracks, favourites): Choices<'_>,
        is_live: bool,
    ) -> bool {
        let (id, before, mut stars) = (search_id(), self.highlighted, false);
        if std::mem::take(&mut self.wants_focus) {
            ui.memory_mut(|memory| memory.request_focus(id));
            (self.query, self.rows_of, self.highlighted) = (String::new(), None, 0);
        }
        if ui.memory(|memory| memory.has_focus(id)) {
            stars = ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::D));
            let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
            self.highlighted = (self.highlighted + presses(Key::ArrowDown)).saturating_sub(presses(Key::ArrowUp));
        }
        let hint = theme::with_icon(Icon::Search, "Search counters");
        let field = ui.add(
            TextEdit::singleline(&mut self.query)
                .id(id)
                .hint_text(hint)
                .char_limit(200)
                .desired_width(f32::INFINITY)
                .margin(egui::Margin::symmetric(8, 5)),
        );
        if field.changed() {
            (self.rows_of, self.highlighted, self.inspected) = (None, 0, None);
        }
        self.is_inspection_pinned &= !field.changed() && !ui.input(|input| input.pointer.any_click());
        if !self.rows_of.as_ref().is_some_and(|known| Arc::ptr_eq(known, catalogue)) {
            self.rows = list::rows(catalogue, &self.query, favourites, &self.toggled_groups, is_live);
            self.rows_of = Some(catalogue.clone());
        }
        self.highlighted = self.highlighted.min(self.rows.len().saturating_sub(1));
        let has_moved = field.changed() || self.highlighted != before;
        let Some(row) = self.rows.get(self.highlighted).cloned() else { return has_moved };
        if let Row::Counter(id) = &row {
            has_moved.then(|| self.inspected = Some(id.clone()));
            stars.then(|| self.toggle_favourite(id, favourites));
        }
        if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            match row {
                // Whoever searches for a counter wants it there.
                Row::Counter(id) if !self.query.is_empty() => self.wanted = Some(id),
                _ => {
                    self.activate(&row, tracks);
                    field.request_focus();
                }
            }
        }
        has_moved
    }

    fn status(&mut self, counter: Option<&Counter>, tracks: &[Pick]) -> Status {
        let Some(counter) = counter else { return Status::Unavailable("It is not in this list".to_owned()) };
        if tracks.iter().any(|track| track.id == counter.id) {
            return Status::Picked;
        }
        match counter.unavailable.clone() {
            Some(reason) => Status::Unavailable(reason),
            None => match self.checker.prospect(&counter.id) {
                None => Status::Checking,
                Some(Prospect { fit: Fit::Fits, is_in_turns: true, .. }) => Status::InTurns,
                Some(Prospect { fit: Fit::Fits, .. }) => Status::Free,
                Some(Prospect { fit: Fit::InsteadOf(others), .. }) => Status::InsteadOf(others),
                Some(Prospect { fit: Fit::Never, .. }) => {
                    Status::Unavailable("It needs several passes, so it cannot be sampled while a game runs".to_owned())
                }
            },
        }
    }

    /// What a click or Enter does.
    fn activate(&mut self, row: &Row, tracks: &mut Vec<Pick>) {
        match row {
            Row::Group { name, .. } => {
                self.toggled_groups = &self.toggled_groups ^ &HashSet::from([name.clone()]);
                self.rows_of = None;
            }
            Row::Counter(id) if tracks.iter().any(|track| track.id == *id) => tracks.retain(|track| track.id != *id),
            Row::Counter(id) => self.wanted = Some(id.clone()),
        }
    }

    fn toggle_favourite(&mut self, id: &String, favourites: &mut Vec<String>) {
        match favourites.contains(id) {
            true => favourites.retain(|other| other != id),
            false => favourites.push(id.clone()),
        }
        self.rows_of = None;
    }

    fn list_ui(
        &mut self,
        ui: &mut Ui,
        catalogue: &Catalogue,
        recent: Recent<'_>,
        (tracks, favourites): Choices<'_>,
        has_moved: bool,
    ) {
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut area = ScrollArea::vertical().auto_shrink(false);
        if has_moved {
            area = area.vertical_scroll_offset(
                (self.highlighted as f32 * theme::ROW_HEIGHT - ui.available_height() / 2.0).max(0.0),
            );
        }
        let (rows, has_keys) = (std::mem::take(&mut self.rows), ui.memory(|memory| memory.has_focus(search_id())));
        area.show_rows(ui, theme::ROW_HEIGHT, rows.len(), |ui, visible| {
            for index in visible {
                let is_highlighted = index == self.highlighted && (has_keys || !self.query.is_empty());
                let response = match &rows[index] {
                    Row::Group { name, count, is_open } => rows::group_ui(ui, name, *count, *is_open, is_highlighted),
                    Row::Counter(id) => {
                        let Some(counter) = catalogue.get(id) else { continue };
                        let (status, glimpse) =
                            (self.status(Some(&counter), tracks), self.sparklines.of(id, catalogue, recent));
                        let row = rows::counter_ui(ui, &counter, &status, &self.query, glimpse, is_highlighted);
                        if row.hovered() && !self.is_inspection_pinned {
                            self.inspected = Some(id.clone());
                        }
                        rows::star_ui(ui, &row, favourites.contains(id)).then(|| self.toggle_favourite(id, favourites));
                        row
                    }
                };
                response.clicked().then(|| self.activate(&rows[index], tracks));
            }
        });
        self.rows = rows;
    }

    fn details_ui(&mut self, ui: &mut Ui, catalogue: &Catalogue, tracks: &mut Vec<Pick>) {
        let Some(counter) = self.inspected.as_ref().and_then(|id| catalogue.get(id)) else {
            ui.label(theme::quiet("Point at a counter to see what it means, and click to add or remove its track. Press / to search by keyboard."));
            return;
        };
        let (status, prospect) = (self.status(Some(&counter), tracks), self.checker.prospect(&counter.id));
        let needs_slots = catalogue.needs_slots(&Pick::plain(&counter.id));
        let name = |id: &String| catalogue.name_of(id);
        ScrollArea::vertical().id_salt("details").auto_shrink(false).show(ui, |ui| {
            ui.label(theme::strong(&counter.name));
            match status {
                Status::Free if needs_slots => {
                    drop(ui.colored_label(theme::sky(), "Can be counted together with your tracks"))
                }
                Status::InTurns => {
                    drop(ui.colored_label(theme::orange(), "Takes turns with your tracks, as there are too few slots"))
                }
                Status::Checking => drop(ui.label(theme::quiet("Checking whether it fits…"))),
                Status::Unavailable(reason) => drop(ui.colored_label(theme::orange(), reason)),
                Status::InsteadOf(others) => {
                    ui.colored_label(
                        theme::orange(),
                        format!("Would displace {}", others.iter().map(name).collect::<Vec<_>>().join(" and ")),
                    );
                    ui.horizontal(|ui| {
                        let pick = Pick::plain(&counter.id);
                        if ui.button(theme::with_icon(Icon::ArrowLeftRight, "Swap")).clicked() {
                            tracks.retain(|track| !others.contains(&track.id));
                            tracks.push(pick);
                        } else if prospect.as_ref().is_some_and(|prospect| prospect.can_take_turns) {
                            let button = ui.button(theme::with_icon(Icon::Repeat, "Take turns"));
                            let button = button.on_hover_text(
                                "Keep them all, and count each only part of the time. Their values become estimates.",
                            );
                            tracks.extend(button.clicked().then_some(Pick { take_turns: true, ..pick }));
                        }
                    });
                }
                Status::Free | Status::Picked => {}
            }
            ui.label(&counter.description);
            let cost = prospect.and_then(|prospect| slots::cost_text(&prospect.cost));
            cost.map(|cost| ui.label(theme::quiet(format!("Takes {cost}"))));
            ui.add(egui::Label::new(theme::quiet(&counter.id).font(theme::SMALL)).selectable(true));
        });
    }
}
