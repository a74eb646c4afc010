//! Making, changing and deleting counters of one's own.

use std::ops::Range;
use std::sync::Arc;

use eframe::egui::text::{CCursor, CCursorRange};
use eframe::egui::{Button, Grid, Id, Key, Modifiers, TextEdit, Ui};

use frameglass_backend::counter::{Catalogue, Custom, Pick, custom, formula, search};

use super::{Field, buttons_ui};
use crate::ui::page::Page;
use crate::ui::{theme, toasts};

const COMPLETIONS: usize = 6;

pub struct FormulaDialog {
    /// The id of the counter that is being changed.
    editing: Option<String>,
    name: Field,
    formula: String,
    unit: String,
    max: String,
    /// What is typed, as a counter or as what is wrong with it, and the counters that it was checked against.
    checked: Option<(Arc<Catalogue>, Result<Custom, String>)>,
    /// The word at the cursor, and the ids and names that it may stand for.
    completions: (String, Vec<(String, String)>),
}

impl FormulaDialog {
    pub fn new(custom: Option<&Custom>) -> Self {
        let text = |part: fn(&Custom) -> String| custom.map(part).unwrap_or_default();
        Self {
            editing: custom.map(Custom::id),
            name: Field::new(text(|custom| custom.name.clone())),
            formula: text(|custom| custom.formula.to_string()),
            unit: text(|custom| custom.unit.clone()),
            max: text(|custom| custom.max.iter().map(ToString::to_string).collect()),
            checked: None,
            completions: Default::default(),
        }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, page: &mut Page) {
        ui.heading("Your own counters");
        if !page.formulas.is_empty() {
            ui.horizontal_wrapped(|ui| {
                for custom in page.formulas.iter().map(Some).chain([None]) {
                    let name = custom.map_or("New", |custom| &custom.name);
                    if ui.selectable_label(self.editing == custom.map(Custom::id), name).clicked() {
                        *self = Self::new(custom);
                    }
                }
            });
        }
        let (catalogue, typed) = (page.catalogue(), self.typed());
        let (id, mut is_entered) = (Id::unique("formula"), false);
        Grid::new("fields").num_columns(2).show(ui, |ui| {
            ui.label(theme::quiet("Name"));
            is_entered |= self.name.ui(ui, "Energy per frame");
            ui.end_row();
            let fields = [
                ("Formula", id, &mut self.formula, "gpu.power * frame.time / 1000"),
                ("Unit", id.with("unit"), &mut self.unit, "Optional, such as J"),
                ("Maximum", id.with("max"), &mut self.max, "Optional: a number or a formula"),
            ];
            for (label, id, text, hint) in fields {
                ui.label(theme::quiet(label));
                let field = ui.add(theme::text_field(text, hint).id(id));
                is_entered |= field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
                ui.end_row();
            }
        });
        self.completions_ui(ui, id, &catalogue);
        let known = self.checked.take().filter(|(known, _)| Arc::ptr_eq(known, &catalogue) && self.typed() == typed);
        let checked = known.map_or_else(|| self.check(&catalogue, &page.formulas), |(_, checked)| checked);
        match &checked {
            _ if self.formula.is_empty() => ui.label(theme::quiet("Use counters, numbers, + - * / and brackets")),
            Ok(custom) => ui.label(theme::quiet(format!("Its id is {}. Save a preset to keep it.", custom.id()))),
            Err(message) => ui.colored_label(theme::orange(), message),
        };
        let is_saved = buttons_ui(ui, if self.editing.is_some() { "Change" } else { "Add" }) || is_entered;
        let is_deleted = self.editing.is_some() && ui.button("Delete this counter").clicked();
        if is_deleted || (is_saved && checked.is_ok()) {
            page.formulas.retain(|custom| Some(custom.id()) != self.editing);
            let new = checked.as_ref().ok().filter(|_| !is_deleted);
            page.tracks.retain(|pick| Some(&pick.id) != self.editing.as_ref());
            page.tracks.splice(..0, new.map(|custom| Pick::plain(&custom.id())));
            page.formulas.extend(new.cloned());
            page.send_wish();
            ui.close();
        }
        self.checked = Some((catalogue, checked));
    }

    fn typed(&self) -> [String; 4] {
        [&self.name.text, &self.formula, &self.unit, &self.max].map(|text| text.trim().to_owned())
    }

    fn check(&self, catalogue: &Catalogue, known: &[Custom]) -> Result<Custom, String> {
        let [name, formula, unit, max] = self.typed();
        let formula = formula.parse().map_err(toasts::sentence)?;
        let max =
            (!max.is_empty()).then(|| max.parse()).transpose().map_err(|error| format!("In the maximum: {error}"))?;
        let custom = Custom { name, formula, unit, max };
        let mut all: Vec<_> = known.iter().filter(|other| Some(other.id()) != self.editing).cloned().collect();
        if all.iter().any(|other| other.id() == custom.id()) {
            return Err("Another counter of yours has this name".to_owned());
        }
        custom::merge(&mut all, [custom.clone()]);
        custom.check(&catalogue.with_customs(&all)).map(|()| custom).map_err(toasts::sentence)
    }

    /// The counters that the word before the cursor may mean. A click or the down arrow takes one.
    fn completions_ui(&mut self, ui: &mut Ui, field: Id, catalogue: &Catalogue) {
        let Some(mut state) = TextEdit::load_state(ui.ctx(), field) else { return };
        let cursor = state.cursor.char_range().map_or(0, |range| usize::from(range.primary.index));
        let word = word_before(&self.formula, cursor);
        let text = &self.formula[word.clone()];
        if self.completions.0 != text {
            let is_open = formula::is_id(text) && catalogue.get(text).is_none();
            let found = if is_open { search::search(text, catalogue.available()) } else { Vec::new() };
            let found = found.iter().take(COMPLETIONS).map(|counter| (counter.id.clone(), counter.name.clone()));
            self.completions = (text.to_owned(), found.collect());
        }
        let takes_first = ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::ArrowDown));
        for (index, (id, name)) in self.completions.1.iter().enumerate() {
            let button =
                Button::new(theme::strong(name)).right_text(theme::quiet(id)).frame_when_inactive(false).truncate();
            let button = ui.add_sized([ui.available_width(), theme::ROW_HEIGHT - 6.0], button);
            if button.on_hover_text("The down arrow takes the first").clicked() || (takes_first && index == 0) {
                self.formula.replace_range(word.clone(), id);
                let end = self.formula[..word.start + id.len()].chars().count();
                state.cursor.set_char_range(Some(CCursorRange::one(CCursor::new(end))));
                ui.memory_mut(|memory| memory.request_focus(field));
                return state.store(ui.ctx(), field);
            }
        }
    }
}

/// In bytes, for a cursor that counts characters.
fn word_before(text: &str, cursor: usize) -> Range<usize> {
    let end = text.char_indices().nth(cursor).map_or(text.len(), |(index, _)| index);
    text[..end].trim_end_matches(formula::is_word_character).len()..end
}
