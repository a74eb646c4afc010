//! A preset as a file to pass on, or one that was passed on.

use eframe::egui::Ui;
use frameglass_backend::presets::Preset;

use super::{Field, buttons_ui};
use crate::ui::App;
use crate::ui::page::Page;

pub struct PresetFileDialog {
    pub(super) path: Field,
    /// Without one, the dialog imports.
    exported: Option<Preset>,
}

impl PresetFileDialog {
    pub fn import() -> Self {
        Self { path: Field::new(String::new()), exported: None }
    }

    pub fn export(page: &Page) -> Self {
        let name = page.preset.as_ref().map_or("Tracks", |(entry, _)| &entry.name);
        Self { path: Field::new(format!("~/{name}.ron")), exported: Some(page.as_preset()) }
    }

    pub(super) fn name(&self) -> &'static str {
        if self.exported.is_some() { "Export preset" } else { "Import preset" }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, app: &mut App) {
        ui.heading(self.name());
        let ((is_entered, browses), path) = (self.path.path_ui(ui, "Path of the .ron file"), self.path.path());
        let exports = self.exported.is_some();
        if browses {
            let choose = if exports { rfd::FileDialog::save_file } else { rfd::FileDialog::pick_file };
            app.browse(move |chooser| choose(chooser.add_filter("Preset", &["ron"])));
        }
        let replaces = exports && path.exists();
        let action = [["Import"; 2], ["Export", "Replace"]][usize::from(exports)][usize::from(replaces)];
        if buttons_ui(ui, action) || (is_entered && !replaces) {
            match self.exported.clone() {
                Some(preset) => app.jobs.start_writing(move || Ok(preset.export(&path).map(|()| path)?)),
                None => app.import_preset(path),
            }
            ui.close();
        }
    }
}
