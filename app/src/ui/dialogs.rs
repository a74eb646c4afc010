//! The few things that need an answer. Paths can be typed, so nothing depends on the desktop having a file chooser.

use std::path::PathBuf;

use eframe::egui::text::{CCursor, CCursorRange};
use eframe::egui::{self, Align, Button, Grid, Id, Key, Layout, Modal, TextEdit, Ui};

pub use edit::EditDialog;
pub use export::{ExportDialog, Output};
pub use formula::FormulaDialog;
pub use open::OpenDialog;
pub use preset::PresetDialog;

use super::command::{GESTURES, KEYS, key_name};
use super::{App, theme};
use crate::desktop::Hotkey;

mod edit;
mod export;
mod formula;
mod open;
mod preset;

pub enum Dialog {
    Preset(PresetDialog),
    Open(OpenDialog),
    Export(ExportDialog),
    Edit(EditDialog),
    Formula(FormulaDialog),
    Keys,
}

impl Dialog {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Preset(dialog) => dialog.name(),
            Self::Open(_) => "Open",
            Self::Export(_) => "Export",
            Self::Edit(_) => "Note and trim",
            Self::Formula(_) => "Your own counters",
            Self::Keys => "Keys",
        }
    }
}

impl App {
    /// A dialog ends by calling `ui.close()`.
    pub(super) fn dialog_ui(&mut self, ctx: &egui::Context) {
        let Some(mut dialog) = self.dialog.take() else { return };
        let frame = egui::Frame::popup(&ctx.global_style()).inner_margin(16);
        let modal = Modal::new(Id::unique("dialog")).frame(frame).show(ctx, |ui| {
            ui.set_width(if matches!(dialog, Dialog::Open(_)) { open::WIDTH } else { theme::DIALOG_WIDTH });
            ui.spacing_mut().item_spacing.y = 8.0;
            match &mut dialog {
                Dialog::Preset(dialog) => dialog.ui(ui, self),
                Dialog::Open(dialog) => dialog.ui(ui, self),
                Dialog::Export(dialog) => dialog.ui(ui, self),
                Dialog::Edit(dialog) => dialog.ui(ui, self),
                Dialog::Formula(dialog) => dialog.ui(ui, self.page()),
                Dialog::Keys => keys_ui(ui, self.controls.as_ref().map_or(&[], |controls| &controls.hotkeys)),
            }
        });
        self.dialog = (!modal.should_close()).then_some(dialog);
    }

    /// Runs the desktop's file chooser, and puts its answer into the open dialog's field.
    fn browse(&self, choose: impl FnOnce(rfd::FileDialog) -> Option<PathBuf> + Send + 'static) {
        self.jobs.start_unwatched(
            move || choose(rfd::FileDialog::new()),
            |app, path| match (&mut app.dialog, path) {
                (Some(Dialog::Export(dialog)), Some(path)) => dialog.set_path(&path),
                (dialog @ Some(Dialog::Open(_)), Some(path)) => {
                    *dialog = None;
                    app.open(path);
                }
                _ => {}
            },
        );
    }
}

/// A line of text that has the focus when its dialog opens, with its contents selected.
struct Field {
    text: String,
    is_new: bool,
}

impl Field {
    fn new(text: String) -> Self {
        Self { text, is_new: true }
    }

    /// Returns whether Enter was pressed in it.
    fn ui(&mut self, ui: &mut Ui, hint: &str) -> bool {
        let id = Id::unique("dialog field");
        if ui.is_sizing_pass() {
            // A second pass shows the dialog at once, so that no key typed straight after the shortcut is lost.
            ui.ctx().request_discard("a dialog opened");
        } else if self.is_new {
            let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
            state
                .cursor
                .set_char_range(Some(CCursorRange::two(CCursor::new(0), CCursor::new(self.text.chars().count()))));
            state.store(ui.ctx(), id);
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let field = ui.add(theme::text_field(&mut self.text, hint).id(id));
        // The click that opened the dialog takes the focus away again.
        self.is_new &= !ui.memory(|memory| memory.has_focus(id));
        let is_entered = field.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter));
        if is_entered {
            field.request_focus();
        }
        is_entered
    }

    /// The field with a button beside it. Returns whether Enter was pressed, and whether the button was.
    fn path_ui(&mut self, ui: &mut Ui, hint: &str) -> (bool, bool) {
        let contents = |ui: &mut Ui| {
            let browses = ui.button("Browse…").clicked();
            (self.ui(ui, hint), browses)
        };
        ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), contents).inner).inner
    }

    fn path(&self) -> PathBuf {
        let typed = self.text.trim();
        typed.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| typed.into(), |(rest, home)| home.join(rest))
    }
}

/// Cancel, and the button that acts. Returns whether that was clicked.
fn buttons_ui(ui: &mut Ui, action: &str) -> bool {
    let contents = |ui: &mut Ui| {
        let acts = ui.add(Button::new(theme::strong(action)).fill(theme::BLUE)).clicked();
        if ui.button("Cancel").clicked() {
            ui.close();
        }
        acts
    };
    ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), contents).inner).inner
}

fn keys_ui(ui: &mut Ui, hotkeys: &[Hotkey]) {
    ui.heading("Keys");
    let global = hotkeys.iter().map(|hotkey| (format!("{}, anywhere", hotkey.keys), hotkey.meaning));
    let keys: Vec<_> =
        KEYS.iter().map(|(_, shortcut, meaning)| (key_name(ui.ctx(), shortcut), *meaning)).chain(global).collect();
    Grid::new("keys").spacing([20.0, 4.0]).show(ui, |ui| {
        for (keys, meaning) in GESTURES.map(|(keys, meaning)| (keys.to_owned(), meaning)).into_iter().chain(keys) {
            ui.label(theme::strong(keys));
            ui.label(meaning);
            ui.end_row();
        }
    });
    if ui.button("Close").clicked() {
        ui.close();
    }
}
