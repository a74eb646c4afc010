//! Exporting a table of what is shown, or of the recording that was just made.

use std::path::PathBuf;

use eframe::egui::Ui;
use frameglass_backend::export::{By, Export};
use frameglass_backend::session::Recording;
use frameglass_backend::time::{MILLISECOND, SECOND};

use super::{Field, buttons_ui};
use crate::ui::page::Page;
use crate::ui::{App, theme};

const ROWS: [(By, &str); 4] = [
    (By::Frame, "Frame"),
    (By::Sample, "Sample"),
    (By::Period(100 * MILLISECOND), "100 ms"),
    (By::Period(SECOND), "Second"),
];

pub struct ExportDialog {
    pub(super) path: Field,
    by: By,
    last_recording: Option<PathBuf>,
    exports_last_recording: bool,
}

impl ExportDialog {
    pub fn new(page: &Page, last_recording: Option<PathBuf>) -> Self {
        let last_recording = last_recording.filter(|_| page.data.monitor().is_some());
        let name = last_recording
            .as_ref()
            .and_then(|path| path.file_stem())
            .map_or_else(|| page.data.name(), |stem| stem.to_string_lossy().into());
        Self {
            path: Field::new(format!("~/{name}.csv")),
            by: if page.stream.is_some() { By::Frame } else { By::Sample },
            exports_last_recording: last_recording.is_some(),
            last_recording,
        }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, app: &mut App) {
        ui.heading("Export a CSV table");
        if self.last_recording.is_some() {
            ui.horizontal(|ui| {
                ui.label(theme::quiet("From"));
                ui.radio_value(&mut self.exports_last_recording, true, "The last recording");
                ui.radio_value(&mut self.exports_last_recording, false, "All live history");
            });
        }
        ui.horizontal(|ui| {
            ui.label(theme::quiet("A row for each"));
            ROWS.into_iter().for_each(|(by, label)| drop(ui.radio_value(&mut self.by, by, label)));
        });
        let (is_entered, browses) = self.path.path_ui(ui, "Path of the table");
        let path = self.path.path();
        if browses {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            app.browse(|chooser| chooser.set_file_name(name).add_filter("CSV", &["csv"]).save_file());
        }
        let exists = path.is_file();
        if exists {
            ui.colored_label(theme::ORANGE, "This file exists already");
        }
        if buttons_ui(ui, if exists { "Replace" } else { "Export" }) || (is_entered && !exists) {
            self.start(app, path);
            ui.close();
        }
    }

    fn start(&self, app: &mut App, path: PathBuf) {
        let (by, recorded) = (self.by, self.last_recording.clone().filter(|_| self.exports_last_recording));
        let page = app.page();
        let (shown, shown_stream) = (page.data.store().clone(), page.stream);
        let export = move || -> anyhow::Result<String> {
            let store =
                recorded.map(|path| Recording::open(&path)).transpose()?.map_or(shown, |recording| recording.store);
            let stream = shown_stream.filter(|id| store.table(*id).is_some()).or(store.choose_stream(None)?);
            let rows = Export::new(&store, stream, Some(by), &[])?.save(&path)?;
            Ok(format!("Wrote {rows} rows to {}", path.display()))
        };
        app.jobs.start("Exporting", export, |app, exported| match exported {
            Ok(confirmation) => app.toasts.confirm(confirmation),
            Err(error) => app.toasts.error(error),
        });
    }
}
