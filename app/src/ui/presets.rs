//! The preset menu, and applying presets: by hand, at launch, and when a game that has one starts.

use std::path::PathBuf;

use eframe::egui::{RichText, Ui};
use frameglass_backend::presets::{self, Entry, Presets};

use super::background::Background;
use super::dialogs::{Dialog, PresetDialog};
use super::page::Page;
use super::{App, Command, theme};

/// Each with its description, or why it cannot be read. It is read again each time that the menu opens.
pub type Listing = Background<u64, Vec<(Entry, Result<String, String>)>>;

impl App {
    /// The built-in ones suit the GPU that is shown.
    pub(super) fn presets(&self) -> Presets {
        self.presets_of(&self.pages[self.shown])
    }

    fn presets_of(&self, page: &Page) -> Presets {
        Presets::new(&self.machine.folders).for_gpu(page.data.store().setup.gpu.as_ref())
    }

    /// The preset of the last launch, with the changes that were made to it.
    pub(super) fn restore_preset(&mut self) {
        for name in self.settings.preset.clone().as_deref().into_iter().chain([presets::DEFAULT]) {
            if self.presets().named(name).is_some_and(|entry| self.load_preset(self.shown, entry)) {
                break;
            }
        }
        self.settings.layout.clone().inspect(|layout| self.page().lay_out(layout));
    }

    fn load_preset(&mut self, page: usize, entry: Entry) -> bool {
        entry
            .load()
            .map(|preset| self.pages[page].apply(entry, preset))
            .inspect_err(|error| self.toasts.error(error))
            .is_ok()
    }

    fn apply_preset(&mut self, entry: Entry) {
        if self.load_preset(self.shown, entry) {
            self.remember_preset();
        }
    }

    pub(super) fn apply_next_preset(&mut self) {
        let usable: Vec<_> = self.presets().list().into_iter().filter(|entry| entry.load().is_ok()).collect();
        let current =
            self.page().preset.as_ref().and_then(|(current, _)| usable.iter().position(|entry| entry == current));
        self.apply_preset(usable[current.map_or(0, |index| (index + 1) % usable.len())].clone());
    }

    /// Makes the live view's preset the one that the next launch starts with.
    pub(super) fn remember_preset(&mut self) {
        let Some(live) = self.live_page() else { return };
        let name = live.preset.as_ref().map(|(entry, _)| entry.name.clone());
        self.change_settings(move |settings| (settings.preset, settings.layout) = (name.clone(), None));
    }

    /// Call often, also while the window is hidden behind the game.
    pub(super) fn apply_games_preset(&mut self) {
        let Some(live) = self.pages.iter().position(|page| page.data.monitor().is_some()) else { return };
        let game = self.pages[live].data.store().game_in_play().cloned();
        let Some(game) = game.filter(|game| self.seen_games.insert(game.pid)) else { return };
        let entry =
            self.settings.game_presets.get(&game.name).and_then(|name| self.presets_of(&self.pages[live]).named(name));
        if let Some(entry) = entry.filter(|entry| self.load_preset(live, entry.clone())) {
            self.toasts.confirm(format!("Applied \"{}\", the preset of {}", entry.name, game.name));
        }
    }

    pub(super) fn import_preset(&mut self, path: PathBuf) {
        let presets = self.presets();
        self.jobs.attempt(
            "Importing",
            move || presets.import(&path),
            |app, entry| {
                app.toasts.confirm(format!("Imported the preset \"{}\"", entry.name));
                app.apply_preset(entry);
            },
        );
    }

    /// `opening` differs for each time that the menu is opened.
    pub(super) fn preset_items_ui(&mut self, ui: &mut Ui, opening: u64) {
        let (current, presets) = (self.page().preset.as_ref().map(|(entry, _)| entry.clone()), self.presets());
        let describe =
            |entry: Entry| (entry.clone(), entry.load().map(|it| it.description).map_err(|it| it.to_string()));
        let listing =
            self.listing.get(ui.ctx(), opening, |_| move || presets.list().into_iter().map(describe).collect());
        for (entry, description) in listing.iter().flat_map(|listing| listing.iter()) {
            let (label, hint) = match description {
                Ok(description) => (RichText::new(&entry.name), description),
                Err(error) => (RichText::new(format!("{} (broken)", entry.name)).color(theme::orange()), error),
            };
            let choice = ui.selectable_label(current.as_ref() == Some(entry), label);
            if if hint.is_empty() { choice } else { choice.on_hover_text(hint) }.clicked() {
                self.apply_preset(entry.clone());
            }
        }
        ui.separator();
        let commands =
            [(Command::SavePreset, "Save as…"), (Command::ImportPreset, "Import…"), (Command::ExportPreset, "Export…")];
        commands
            .map(|(command, label)| command.item_ui(ui, label))
            .into_iter()
            .flatten()
            .for_each(|command| self.run(command));
        let Some(current) = current else { return };
        if !current.is_built_in() {
            for (label, dialog) in [("Rename…", PresetDialog::rename as fn(_) -> _), ("Delete…", PresetDialog::delete)]
            {
                if ui.selectable_label(false, label).clicked() {
                    self.dialog = Some(Dialog::Preset(dialog(current.clone())));
                }
            }
        }
        let Some(game) = self.page().game() else { return };
        let mut is_games = self.settings.game_presets.get(&game) == Some(&current.name);
        if ui.checkbox(&mut is_games, format!("Apply when {game} starts")).changed() {
            self.change_settings(move |settings| match is_games {
                true => drop(settings.game_presets.insert(game.clone(), current.name.clone())),
                false => drop(settings.game_presets.remove(&game)),
            });
        }
    }
}
