//! Opening a recording, from the library or from anywhere.

use eframe::egui::{Button, ScrollArea, Ui};
use frameglass_backend::files::Folders;
use frameglass_backend::session::{self, Listed};

use super::{Field, buttons_ui};
use crate::format;
use crate::ui::{App, theme};

const SHOWN_ROWS: f32 = 10.0;

pub struct OpenDialog {
    library: Vec<Listed>,
    path: Field,
}

impl OpenDialog {
    pub fn new(folders: &Folders) -> Self {
        let library = session::list(folders);
        Self {
            path: Field::new(library.first().map(|newest| newest.path.display().to_string()).unwrap_or_default()),
            library,
        }
    }

    pub(super) fn ui(&mut self, ui: &mut Ui, app: &mut App) {
        ui.heading("Open a recording");
        let mut chosen = None;
        if self.library.is_empty() {
            ui.label(theme::quiet("Recordings that you make are listed here"));
        }
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            ScrollArea::vertical().max_height(SHOWN_ROWS * theme::ROW_HEIGHT).show_rows(
                ui,
                theme::ROW_HEIGHT,
                self.library.len(),
                |ui, visible| {
                    for listed in &self.library[visible] {
                        let size = theme::quiet(format::quantity(listed.bytes as f64, "bytes"));
                        let row = Button::new(listed.path.file_stem().unwrap_or_default().to_string_lossy())
                            .right_text(size)
                            .frame_when_inactive(false);
                        if ui.add_sized([ui.available_width(), theme::ROW_HEIGHT], row.truncate()).clicked() {
                            chosen = Some(listed.path.clone());
                        }
                    }
                },
            );
        });
        let (is_entered, browses) = self.path.path_ui(ui, "Path of a recording");
        if browses {
            app.browse(|chooser| chooser.set_title("Open a recording").pick_file());
        }
        let typed =
            ((buttons_ui(ui, "Open") || is_entered) && !self.path.text.trim().is_empty()).then(|| self.path.path());
        if let Some(path) = chosen.or(typed) {
            app.open(path);
            ui.close();
        }
    }
}
