//! A recording's note, trim and exclusions. Each change is saved at once, beside the recording.

use std::path::{Path, PathBuf};

use eframe::egui::{Align, Button, Layout, Ui};
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::session::{Notes, notes};
use frameglass_backend::time::Span;
use lucide_icons::Icon;

use super::Field;
use crate::ui::page::Page;
use crate::ui::{App, theme};

pub struct EditDialog {
    path: PathBuf,
    notes: Notes,
    text: Field,
}

impl App {
    pub(super) fn save_note(&mut self, recording: &Path, text: &str) {
        let (recording, text) = (recording.to_owned(), text.to_owned());
        self.jobs.start_saving(move || Notes::change(&recording, |notes| notes.text = text), Self::tell_of_saving);
    }

    fn save_ranges(&mut self, recording: PathBuf, Notes { trim, excluded, .. }: Notes) {
        let path = recording.clone();
        let save = move || Notes::change(&path, |notes| (notes.trim, notes.excluded) = (trim, excluded));
        self.jobs.start_saving(save, |app, saved| {
            app.tell_of_saving(saved);
            app.compare.forget();
            app.reopen(recording);
        });
    }

    /// Shows a recording afresh, with the tracks and the stream that it has now.
    fn reopen(&mut self, path: PathBuf) {
        let folders = self.machine.folders.clone();
        let open = move || import::open(&path, &folders, Purpose::Plots).map(|recording| (path, recording));
        self.jobs.attempt("Opening", open, |app, (path, recording)| {
            let Some(old) = app.pages.iter().find(|page| page.data.path() == Some(&path)) else { return };
            let shown = old.data.store().focus(old.stream).stream.map(|table| table.spec.subject.clone());
            let stream =
                recording.store.streams().into_iter().find(|table| Some(&table.spec.subject) == shown.as_ref());
            let stream = stream.map(|table| table.spec.id);
            let mut page = Page::file(path, recording, stream);
            (page.tracks, page.formulas, page.preset) = (old.tracks.clone(), old.formulas.clone(), old.preset.clone());
            app.show_page(page);
        });
    }
}

impl EditDialog {
    /// Only a file has notes.
    pub fn new(page: &Page) -> Option<Self> {
        let path = page.data.path()?.clone();
        let notes = Notes::load(&path).unwrap_or_default();
        Some(Self { path, text: Field::new(notes.text.clone()), notes })
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, app: &mut App) {
        ui.heading("Note and trim");
        let before = self.text.text.clone();
        let is_entered = self.text.ui(ui, "A note, such as the settings or the scene");
        if self.text.text != before {
            app.save_note(&self.path, &self.text.text);
        }
        let view = &app.page().view;
        let (selection, origin_ns, mut wanted) = (view.selection, view.origin_ns, self.notes.clone());
        ui.label(theme::quiet(
            "Figures, reports and exports leave out what you trim or exclude. The file stays whole.",
        ));
        ui.horizontal(|ui| {
            let mut button = |icon, label| {
                let button = ui.add_enabled(selection.is_some(), Button::new(theme::with_icon(icon, label)));
                selection.filter(|_| button.clicked())
            };
            wanted.trim = button(Icon::Crop, "Trim to the selection").or(wanted.trim);
            wanted.excluded.extend(button(Icon::Scissors, "Exclude the selection"));
            let hint =
                selection.map_or("Drag over the timeline first".to_owned(), |span| notes::describe(span, origin_ns));
            ui.label(theme::quiet(hint));
        });
        wanted.trim.take_if(|span| range_ui(ui, "Trimmed to", *span, origin_ns));
        eframe::egui::ScrollArea::vertical().max_height(8.0 * theme::ROW_HEIGHT).show(ui, |ui| {
            wanted.excluded.retain(|span| !range_ui(ui, "Excluded", *span, origin_ns));
        });
        if wanted != self.notes {
            app.save_ranges(self.path.clone(), wanted.clone());
            self.notes = wanted;
        }
        let done = |ui: &mut Ui| ui.add(theme::filled_button("Done", theme::blue())).clicked();
        if ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), done).inner).inner || is_entered {
            ui.close();
        }
    }
}

/// Returns whether it is to be undone.
fn range_ui(ui: &mut Ui, what: &str, span: Span, origin_ns: i64) -> bool {
    let contents = |ui: &mut Ui| {
        let undoes = ui.button(theme::with_icon(Icon::Undo2, "Undo")).clicked();
        ui.label(format!("{what} {}", notes::describe(span, origin_ns)));
        undoes
    };
    ui.horizontal(contents).inner
}
