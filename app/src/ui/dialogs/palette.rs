//! Every command by its name, and the help on keys. Both come from the one list.

use eframe::egui::{Button, Grid, Key, Modifiers, ScrollArea, Ui};

use super::Field;
use crate::desktop::Hotkey;
use crate::ui::command::{COMMANDS, GESTURES, key_name};
use crate::ui::{Command, theme};

pub const KEYS_WIDTH: f32 = 800.0;
const SHOWN_COMMANDS: usize = 12;

pub struct Palette {
    query: Field,
    highlighted: usize,
}

impl Palette {
    pub fn new() -> Self {
        Self { query: Field::new(String::new()), highlighted: 0 }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, applies: impl Fn(Command) -> bool) -> Option<Command> {
        let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
        self.highlighted = (self.highlighted + presses(Key::ArrowDown)).saturating_sub(presses(Key::ArrowUp));
        let before = self.query.text.clone();
        let is_entered = self.query.ui(ui, "Type a command");
        let query = self.query.text.to_lowercase();
        let is_found = |meaning: &str| query.split_whitespace().all(|word| meaning.to_lowercase().contains(word));
        let found: Vec<_> =
            COMMANDS.iter().filter(|(command, _, meaning)| applies(*command) && is_found(meaning)).collect();
        self.highlighted =
            if before == self.query.text { self.highlighted.min(found.len().saturating_sub(1)) } else { 0 };

        ui.spacing_mut().item_spacing.y = 0.0;
        ui.add_space(4.0);
        let (first, mut chosen) = (self.highlighted.saturating_sub(SHOWN_COMMANDS - 1), None);
        for (index, (command, shortcut, meaning)) in found.iter().enumerate().skip(first).take(SHOWN_COMMANDS) {
            let keys = shortcut.map(|shortcut| key_name(ui.ctx(), &shortcut)).unwrap_or_default();
            let row = Button::selectable(index == self.highlighted, *meaning).right_text(keys).truncate();
            let is_clicked = ui.add_sized([ui.available_width(), theme::ROW_HEIGHT], row).clicked();
            chosen = chosen.or((is_clicked || (is_entered && index == self.highlighted)).then_some(*command));
        }
        found.is_empty().then(|| ui.label(theme::quiet("No command matches")));
        // The field stays where it is while the list shrinks.
        ui.add_space(SHOWN_COMMANDS.saturating_sub(found.len().max(1)) as f32 * theme::ROW_HEIGHT);
        chosen.inspect(|_| ui.close())
    }
}

pub fn keys_ui(ui: &mut Ui, hotkeys: &[Hotkey]) {
    ui.heading("Keys");
    let global = hotkeys.iter().map(|hotkey| (format!("{}, anywhere", hotkey.keys), hotkey.meaning));
    let own =
        COMMANDS.iter().filter_map(|(_, shortcut, meaning)| Some((key_name(ui.ctx(), shortcut.as_ref()?), *meaning)));
    let keys: Vec<_> = global.chain(GESTURES.map(|(keys, meaning)| (keys.to_owned(), meaning))).chain(own).collect();
    let room = ui.ctx().content_rect().height() - 150.0;
    ScrollArea::vertical().max_height(room).min_scrolled_height(room).show(ui, |ui| {
        let (left, right) = keys.split_at(keys.len().div_ceil(2));
        Grid::new("keys").spacing([14.0, 4.0]).show(ui, |ui| {
            for (row, first) in left.iter().enumerate() {
                for (keys, meaning) in [first].into_iter().chain(right.get(row)) {
                    ui.label(theme::strong(keys));
                    ui.label(*meaning);
                }
                ui.end_row();
            }
        });
    });
    if ui.button("Close").clicked() {
        ui.close();
    }
}
