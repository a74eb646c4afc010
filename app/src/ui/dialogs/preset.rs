//! Saving, renaming and deleting the user's presets.

use eframe::egui::Ui;
use frameglass_backend::presets::{Entry, PresetError};

use super::{Dialog, Field, buttons_ui};
use crate::ui::page::Page;
use crate::ui::toasts::sentence;
use crate::ui::{App, theme};

#[derive(Clone)]
enum Purpose {
    Save,
    Rename(Entry),
    Delete(Entry),
}

pub struct PresetDialog {
    purpose: Purpose,
    name: Field,
    error: Option<String>,
}

impl PresetDialog {
    fn new(purpose: Purpose, name: String) -> Self {
        Self { purpose, name: Field::new(name), error: None }
    }

    pub fn save(page: &Page) -> Self {
        Self::new(
            Purpose::Save,
            page.preset.iter().filter(|(entry, _)| !entry.is_built_in()).map(|(entry, _)| entry.name.clone()).collect(),
        )
    }

    pub fn rename(entry: Entry) -> Self {
        Self::new(Purpose::Rename(entry.clone()), entry.name)
    }

    pub fn delete(entry: Entry) -> Self {
        Self::new(Purpose::Delete(entry), String::new())
    }

    pub(super) fn name(&self) -> &'static str {
        match self.purpose {
            Purpose::Save => "Save preset",
            Purpose::Rename(_) => "Rename preset",
            Purpose::Delete(_) => "Delete preset",
        }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, app: &mut App) {
        let replaced = app.presets().named(&self.name.text).filter(|entry| !entry.is_built_in());
        let (title, action) = match &self.purpose {
            Purpose::Save => {
                ("Save the tracks as a preset".to_owned(), if replaced.is_some() { "Replace" } else { "Save" })
            }
            Purpose::Rename(entry) => (format!("Rename \"{}\"", entry.name), "Rename"),
            Purpose::Delete(entry) => (format!("Delete \"{}\"?", entry.name), "Delete"),
        };
        ui.heading(title);
        let is_entered = !matches!(self.purpose, Purpose::Delete(_)) && self.name.ui(ui, "Name");
        // Enter alone must not overwrite a preset other than the one that is being worked on.
        let other = replaced.filter(|entry| {
            matches!(self.purpose, Purpose::Save)
                && app.page().preset.as_ref().is_none_or(|(current, _)| current != entry)
        });
        other
            .as_ref()
            .map(|entry| ui.colored_label(theme::orange(), format!("There is a preset \"{}\" already", entry.name)));
        self.error.as_ref().map(|error| ui.colored_label(theme::orange(), error));
        if buttons_ui(ui, action) || (is_entered && other.is_none()) {
            self.act(app);
        }
    }

    fn act(&self, app: &mut App) {
        let (presets, name) = (app.presets(), self.name.text.clone());
        match self.purpose.clone() {
            Purpose::Save => {
                let preset = app.page().as_preset();
                let save = move || Ok((presets.set_aside_if_damaged(&name)?, presets.save(&name, &preset)?, preset));
                start(app, save, |app, (remark, entry, preset)| {
                    app.tell_of_saving(Ok(remark));
                    app.toasts.confirm(format!("Saved the preset \"{}\"", entry.name));
                    app.page().preset = Some((entry, preset));
                });
            }
            Purpose::Rename(old) => start(app, move || Ok((Some(presets.rename(&old, &name)?), old)), replace),
            Purpose::Delete(old) => start(app, move || presets.delete(&old).map(|()| (None, old)), replace),
        }
    }
}

/// The dialog stays until the work is done, to show why it failed.
fn start<T: Send + 'static>(
    app: &mut App,
    work: impl FnOnce() -> Result<T, PresetError> + Send + 'static,
    done: fn(&mut App, T),
) {
    app.jobs.start_saving(work, move |app, result| match (result, &mut app.dialog) {
        (Ok(made), dialog) => {
            dialog.take_if(|dialog| matches!(dialog, Dialog::Preset(_)));
            done(app, made);
            app.remember_preset();
        }
        (Err(error), Some(Dialog::Preset(dialog))) => dialog.error = Some(sentence(error)),
        (Err(error), _) => app.toasts.error(error),
    });
}

/// Wherever the old one was in use.
fn replace(app: &mut App, (new, old): (Option<Entry>, Entry)) {
    for page in &mut app.pages {
        if let Some((_, preset)) = page.preset.take_if(|(entry, _)| *entry == old) {
            page.preset = new.clone().map(|entry| (entry, preset));
        }
    }
    app.toasts.confirm(match &new {
        Some(new) => format!("Renamed the preset to \"{}\"", new.name),
        None => format!("Deleted the preset \"{}\"", old.name),
    });
    app.change_settings(move |settings| {
        let games: Vec<_> = settings.game_presets.extract_if(.., |_, name| *name == old.name).collect();
        settings
            .game_presets
            .extend(games.into_iter().filter_map(|(game, _)| Some((game, new.as_ref()?.name.clone()))));
    });
}
