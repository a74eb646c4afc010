//! The searchable list of counters. It says whether a counter fits before it is clicked.

use std::collections::HashSet;
use std::sync::Arc;

use eframe::egui::{self, Frame, Key, Modifiers, Panel, ScrollArea, TextEdit, Ui};
use frameglass_backend::counter::plan::Fit;
use frameglass_backend::counter::{Catalogue, Counter, Listing, Pick, search};
use lucide_icons::Icon;

use super::fit::FitChecker;
use super::theme;
use rows::Status;
use slots::SlotPanel;

mod rows;
mod slots;

enum Row {
    Group { name: String, count: usize, is_open: bool },
    Counter(Box<Counter>),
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
        }
    }

    pub fn focus_search(&mut self) {
        self.wants_focus = true;
    }

    pub fn ui(&mut self, ui: &mut Ui, catalogue: &Arc<Catalogue>, tracks: &mut Vec<Pick>, is_live: bool) {
        self.checker.update(catalogue, tracks);
        let moved_highlight = self.search_ui(ui, catalogue, is_live);
        ui.add_space(4.0);
        self.slots.ui(ui, catalogue, tracks);
        let details =
            Panel::bottom("details").frame(Frame::new().inner_margin(egui::Margin { top: 8, ..Default::default() }));
        details.exact_size(theme::DETAILS_HEIGHT).show(ui, |ui| self.details_ui(ui, catalogue, tracks));
        if self.rows.is_empty() && !self.query.is_empty() {
            ui.label(theme::quiet(format!("No counter matches \"{}\"", self.query)));
            if ui.button("Clear the search").clicked() {
                (self.query, self.rows_of) = (String::new(), None);
            }
        }
        self.list_ui(ui, tracks, moved_highlight);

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
    fn search_ui(&mut self, ui: &mut Ui, catalogue: &Arc<Catalogue>, is_live: bool) -> bool {
        let (id, before) = (egui::Id::unique("counter search"), self.highlighted);
        if std::mem::take(&mut self.wants_focus) {
            ui.memory_mut(|memory| memory.request_focus(id));
            (self.query, self.rows_of, self.highlighted) = (String::new(), None, 0);
        }
        if ui.memory(|memory| memory.has_focus(id)) {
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
            self.make_rows(catalogue, is_live);
        }
        self.highlighted = self.highlighted.min(self.rows.len().saturating_sub(1));
        let has_moved = field.changed() || self.highlighted != before;
        if let Some(Row::Counter(counter)) = self.rows.get(self.highlighted).filter(|_| !self.query.is_empty()) {
            if has_moved {
                self.inspected = Some(counter.id.clone());
            }
            if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
                self.wanted = Some(counter.id.clone());
            }
        }
        has_moved
    }

    fn make_rows(&mut self, catalogue: &Arc<Catalogue>, is_live: bool) {
        self.rows_of = Some(catalogue.clone());
        let unlisted = catalogue.unlisted(&self.query);
        let counters = catalogue.listed().filter(|counter| is_live || counter.unavailable.is_none()).chain(&unlisted);
        if !self.query.trim().is_empty() {
            self.rows =
                search::search(&self.query, counters).into_iter().cloned().map(Box::new).map(Row::Counter).collect();
            return;
        }
        let mut groups: Vec<Vec<&Counter>> = Vec::new();
        for counter in counters {
            match groups.iter_mut().find(|members| members[0].group == counter.group) {
                Some(members) => members.push(counter),
                None => groups.push(vec![counter]),
            }
        }
        let is_for_players = |members: &[&Counter]| {
            members.iter().any(|counter| counter.listing == Listing::Featured && counter.unavailable.is_none())
        };
        groups.sort_by_key(|members| !is_for_players(members));
        self.rows.clear();
        for mut members in groups {
            members.sort_by_key(|counter| counter.unavailable.is_some());
            let name = members[0].group.clone();
            let is_open = is_for_players(&members) != self.toggled_groups.contains(&name);
            self.rows.push(Row::Group { name, count: members.len(), is_open });
            self.rows.extend(members.into_iter().filter(|_| is_open).cloned().map(Box::new).map(Row::Counter));
        }
    }

    fn status(&mut self, counter: Option<&Counter>, tracks: &[Pick]) -> Status {
        let Some(counter) = counter else { return Status::Unavailable("It is not in this list".to_owned()) };
        if tracks.iter().any(|track| track.id == counter.id) {
            return Status::Picked;
        }
        match counter.unavailable.clone() {
            Some(reason) => Status::Unavailable(reason),
            None => match self.checker.fit(&counter.id) {
                None => Status::Checking,
                Some(Fit::Fits) if self.slots.takes_turns(&counter.id) => Status::InTurns,
                Some(Fit::Fits) => Status::Free,
                Some(Fit::InsteadOf(others)) => Status::InsteadOf(others),
                Some(Fit::Never) => {
                    Status::Unavailable("It needs several passes, so it cannot be sampled while a game runs".to_owned())
                }
            },
        }
    }

    fn list_ui(&mut self, ui: &mut Ui, tracks: &mut Vec<Pick>, scrolls_to_highlight: bool) {
        ui.spacing_mut().item_spacing.y = 0.0;
        let mut area = ScrollArea::vertical().auto_shrink(false);
        if scrolls_to_highlight {
            area = area.vertical_scroll_offset(
                (self.highlighted as f32 * theme::ROW_HEIGHT - ui.available_height() / 2.0).max(0.0),
            );
        }
        let rows = std::mem::take(&mut self.rows);
        area.show_rows(ui, theme::ROW_HEIGHT, rows.len(), |ui, visible| {
            for index in visible {
                match &rows[index] {
                    Row::Group { name, count, is_open } => {
                        if rows::group_ui(ui, name, *count, *is_open).clicked() {
                            self.toggled_groups = &self.toggled_groups ^ &HashSet::from([name.clone()]);
                            self.rows_of = None;
                        }
                    }
                    Row::Counter(counter) => {
                        let status = self.status(Some(counter), tracks);
                        let row = rows::counter_ui(
                            ui,
                            counter,
                            &status,
                            &self.query,
                            !self.query.is_empty() && index == self.highlighted,
                        );
                        if row.hovered() && !self.is_inspection_pinned {
                            self.inspected = Some(counter.id.clone());
                        }
                        match status {
                            Status::Picked if row.clicked() => tracks.retain(|track| track.id != counter.id),
                            _ if row.clicked() => self.wanted = Some(counter.id.clone()),
                            _ => {}
                        }
                    }
                }
            }
        });
        self.rows = rows;
    }

    fn details_ui(&mut self, ui: &mut Ui, catalogue: &Catalogue, tracks: &mut Vec<Pick>) {
        let Some(counter) = self.inspected.as_ref().and_then(|id| catalogue.get(id)) else {
            ui.label(theme::quiet("Point at a counter to see what it means, and click to add or remove its track"));
            return;
        };
        let status = self.status(Some(&counter), tracks);
        let needs_slots = catalogue.needs_slots(&Pick::plain(&counter.id));
        let name = |id: &String| catalogue.get(id).map_or(id.clone(), |other| other.name.clone());
        ScrollArea::vertical().id_salt("details").auto_shrink(false).show(ui, |ui| {
            ui.label(theme::strong(&counter.name));
            match status {
                Status::Free if needs_slots => {
                    drop(ui.colored_label(theme::SKY, "Can be counted together with your tracks"))
                }
                Status::InTurns => {
                    drop(ui.colored_label(theme::ORANGE, "Takes turns with your tracks, as there are too few slots"))
                }
                Status::Checking => drop(ui.label(theme::quiet("Checking whether it fits…"))),
                Status::Unavailable(reason) => drop(ui.colored_label(theme::ORANGE, reason)),
                Status::InsteadOf(others) => {
                    ui.colored_label(
                        theme::ORANGE,
                        format!("Would displace {}", others.iter().map(name).collect::<Vec<_>>().join(" and ")),
                    );
                    ui.horizontal(|ui| {
                        let pick = Pick::plain(&counter.id);
                        if ui.button(theme::with_icon(Icon::ArrowLeftRight, "Swap")).clicked() {
                            tracks.retain(|track| !others.contains(&track.id));
                            tracks.push(pick);
                        } else if catalogue.can_take_turns(&pick) {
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
            let cost = catalogue.slots(&[Pick::plain(&counter.id)]).first().and_then(|pass| slots::cost_text(pass));
            cost.map(|cost| ui.label(theme::quiet(format!("Takes {cost}"))));
            ui.add(egui::Label::new(theme::quiet(&counter.id).font(theme::SMALL)).selectable(true));
        });
    }
}
