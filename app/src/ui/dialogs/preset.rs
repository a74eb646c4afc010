//! Saving, renaming and deleting the user's presets.

use eframe::egui::Ui;
use frameglass_backend::presets::{Entry, PresetError};

use super::{Field, buttons_ui};
use crate::ui::page::Page;
use crate::ui::toasts::sentence;
use crate::ui::{App, theme};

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
            match self.act(app) {
                Ok(confirmation) => {
                    app.toasts.confirm(confirmation);
                    app.remember_preset();
                    ui.close();
                }
                Err(error) => self.error = Some(sentence(error)),
            }
        }
    }

    fn act(&self, app: &mut App) -> Result<String, PresetError> {
        let (old, new) = match &self.purpose {
            Purpose::Save => {
                let preset = app.page().as_preset();
                app.presets()
                    .set_aside_if_damaged(&self.name.text)?
                    .into_iter()
                    .for_each(|remark| app.toasts.error(remark));
                let entry = app.presets().save(&self.name.text, &preset)?;
                let confirmation = format!("Saved the preset \"{}\"", entry.name);
                app.page().preset = Some((entry, preset));
                return Ok(confirmation);
            }
            Purpose::Rename(entry) => (entry, Some(app.presets().rename(entry, &self.name.text)?)),
            Purpose::Delete(entry) => (entry, app.presets().delete(entry).map(|()| None)?),
        };
        for page in &mut app.pages {
            if let Some((_, preset)) = page.preset.take_if(|(entry, _)| entry == old) {
                page.preset = new.clone().map(|entry| (entry, preset));
            }
        }
        Ok(new.map_or_else(
            || format!("Deleted the preset \"{}\"", old.name),
            |new| format!("Renamed the preset to \"{}\"", new.name),
        ))
    }
}
