//! The library, and the way to open a file from anywhere else.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use eframe::egui::{Align, Button, Key, Label, Layout, Modifiers, Sense, Ui};
use egui_extras::{Column, TableBuilder};
use frameglass_backend::monitor::RecordingState;
use frameglass_backend::session::{self, Library, Listed};
use lucide_icons::Icon;

use super::{Dialog, Field, buttons_ui};
use crate::format;
use crate::ui::{App, theme};

pub const WIDTH: f32 = 900.0;
const TABLE_HEIGHT: f32 = 11.0 * theme::ROW_HEIGHT;
/// The note takes the rest.
const COLUMN_WIDTHS: [f32; 7] = [140.0, 108.0, 170.0, 100.0, 52.0, 62.0, 62.0];
/// New recordings are read for this long before their figures are shown.
const READING_PERIOD: Duration = Duration::from_millis(200);

pub struct OpenDialog {
    library: Library,
    /// Words to search for, or a path.
    field: Field,
    /// The entries that match, unless they must be looked for again.
    found: Option<Vec<usize>>,
    /// Without one, it is the first that matches.
    selected: Option<PathBuf>,
    space_warning: Option<String>,
}

impl OpenDialog {
    pub fn new(app: &App) -> Self {
        let folders = &app.machine.folders;
        let (library, space_warning) = (Library::list(folders), session::space_warning(&folders.library()));
        describe(app, library.clone());
        Self { library, field: Field::new(String::new()), found: None, selected: None, space_warning }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, app: &mut App) {
        ui.horizontal(|ui| {
            ui.heading("Library");
            let bytes: u64 = self.library.entries.iter().map(|entry| entry.bytes).sum();
            let folder = app.machine.folders.library();
            let about = format!("{} in {}", format::quantity(bytes as f64, "bytes"), folder.display());
            ui.add(Label::new(theme::quiet(about)).truncate());
        });
        self.space_warning.as_ref().map(|warning| ui.colored_label(theme::orange(), warning));
        let step = ui.input_mut(|input| {
            let mut count = |key| input.count_and_consume_key(Modifiers::NONE, key) as isize;
            count(Key::ArrowDown) - count(Key::ArrowUp)
        });
        let before = self.field.text.clone();
        let (is_entered, browses) =
            self.field.path_ui(ui, "Search the library, or type the path of a session or of another tool's log");
        if browses {
            app.browse(|chooser| chooser.set_title("Open a recording").pick_file());
        }
        if self.field.text != before {
            (self.found, self.selected) = (None, None);
        }

        let (entries, query) = (&self.library.entries, &self.field.text);
        let found =
            self.found.get_or_insert_with(|| (0..entries.len()).filter(|it| entries[*it].matches(query)).collect());
        let found: Vec<_> = found.iter().map(|index| &entries[*index]).collect();
        let place = found.iter().position(|entry| Some(&entry.path) == self.selected.as_ref()).unwrap_or(0);
        let mut place = place.saturating_add_signed(step).min(found.len().saturating_sub(1));
        let is_opened = table_ui(ui, &found, &mut place, step != 0, entries.is_empty());
        let selected = found.get(place).map(|entry| entry.path.clone());
        if place > 0 || self.selected.is_some() {
            self.selected.clone_from(&selected);
        }
        self.selected_ui(ui, app, selected.as_ref());

        if buttons_ui(ui, "Open") || is_entered || is_opened {
            let typed = (!self.field.text.trim().is_empty()).then(|| self.field.path());
            let file = typed.clone().filter(|path| path.is_file() && !is_opened);
            if let Some(path) = file.or(selected).or(typed) {
                app.open(path);
                ui.close();
            }
        }
    }

    fn selected_ui(&mut self, ui: &mut Ui, app: &mut App, path: Option<&PathBuf>) {
        let index = self.library.entries.iter().position(|entry| Some(&entry.path) == path);
        let mut contents = |ui: &mut Ui| {
            let Some(index) = index else { return };
            let entry = &mut self.library.entries[index];
            let is_written = matches!(app.recording(), RecordingState::Recording { path, .. } if path == entry.path);
            let delete = ui.add_enabled(!is_written, Button::new(theme::with_icon(Icon::Trash2, "Move to the trash")));
            if ui.add(theme::text_field(&mut entry.note, "A note on the selected recording")).changed() {
                app.save_note(&entry.path, &entry.note);
                self.selected = Some(entry.path.clone());
            }
            if delete.on_disabled_hover_text("Stop recording first").clicked() {
                match session::delete(&entry.path, &app.machine.folders) {
                    Ok(()) => {
                        let deleted = self.library.entries.remove(index);
                        app.last_recording.take_if(|last| *last == deleted.path);
                        app.toasts.confirm(format!("Moved {} to the trash", deleted.name()));
                        self.found = None;
                    }
                    Err(error) => app.toasts.error(error),
                }
            }
        };
        let size = [ui.available_width(), theme::ROW_HEIGHT].into();
        ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
            ui.set_min_size(size);
            contents(ui);
        });
    }
}

/// Reads the figures that are not known yet, a few files at a time, for as long as the dialog is open.
fn describe(app: &App, mut library: Library) {
    if library.is_described() {
        return;
    }
    let read = move || {
        let start = Instant::now();
        library.describe(|| start.elapsed() < READING_PERIOD);
        library
    };
    app.jobs.start_unwatched(read, |app, described| {
        if let Some(Dialog::Open(dialog)) = &mut app.dialog {
            dialog.library.adopt(&described);
            dialog.found = None;
            describe(app, described);
        }
    });
}

/// Returns whether the row at `place` was double-clicked.
fn table_ui(ui: &mut Ui, found: &[&Listed], place: &mut usize, follows_place: bool, is_library_empty: bool) -> bool {
    let mut is_opened = false;
    ui.allocate_ui([WIDTH, TABLE_HEIGHT + theme::ROW_HEIGHT].into(), |ui| {
        ui.set_min_size(ui.available_size());
        if found.is_empty() {
            let text = match is_library_empty {
                true => "Recordings that you make are listed here, and so are the logs that you put into the folder",
                false => "Nothing in the library matches; Enter opens it as a path",
            };
            return drop(ui.centered_and_justified(|ui| ui.label(theme::quiet(text))));
        }
        ui.spacing_mut().item_spacing.y = 0.0;
        let table =
            TableBuilder::new(ui).striped(true).sense(Sense::CLICK).cell_layout(Layout::left_to_right(Align::Center));
        let table = COLUMN_WIDTHS.into_iter().fold(table, |table, width| table.column(Column::exact(width).clip(true)));
        let table = table.column(Column::remainder().clip(true)).max_scroll_height(TABLE_HEIGHT).auto_shrink(false);
        let table = if follows_place { table.scroll_to_row(*place, None) } else { table };
        let headed = table.header(theme::ROW_HEIGHT, |mut row| {
            Listed::HEADINGS.into_iter().for_each(|heading| drop(row.col(|ui| drop(ui.label(theme::quiet(heading))))));
        });
        headed.body(|body| {
            body.rows(theme::ROW_HEIGHT, found.len(), |mut row| {
                row.set_selected(row.index() == *place);
                found[row.index()]
                    .cells()
                    .into_iter()
                    .for_each(|cell| drop(row.col(|ui| drop(ui.add(Label::new(cell).truncate())))));
                if row.response().clicked() {
                    *place = row.index();
                    is_opened = row.response().double_clicked();
                }
            });
        });
    });
    is_opened
}
