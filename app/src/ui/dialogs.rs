//! The few things that need an answer. Paths can be typed, so nothing depends on the desktop having a file chooser.

use std::path::PathBuf;

use eframe::egui::text::{CCursor, CCursorRange};
use eframe::egui::{self, Align, Id, Key, Layout, Modal, TextEdit, Ui};

pub use alerts::AlertsDialog;
pub use edit::EditDialog;
pub use export::ExportDialog;
pub use formula::FormulaDialog;
pub use open::OpenDialog;
pub use palette::Palette;
pub use preset::PresetDialog;
pub use preset_file::PresetFileDialog;

use super::{App, theme};

mod alerts;
mod edit;
mod export;
mod formula;
mod open;
mod palette;
mod preset;
mod preset_file;
mod root_sampler;

pub enum Dialog {
    Preset(PresetDialog),
    Open(OpenDialog),
    Export(ExportDialog),
    Edit(EditDialog),
    Formula(FormulaDialog),
    PresetFile(PresetFileDialog),
    Alerts(AlertsDialog),
    RootSampler(frameglass_backend::remote::Route),
    Palette(Palette),
    Keys,
    SelfTest(Vec<frameglass_backend::doctor::Check>),
}

impl Dialog {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Preset(dialog) => dialog.name(),
            Self::Open(_) => "Open",
            Self::Export(_) => "Export",
            Self::Edit(_) => "Note and trim",
            Self::Formula(_) => "Your own counters",
            Self::PresetFile(dialog) => dialog.name(),
            Self::Alerts(_) => "Alerts",
            Self::RootSampler(_) => "Root sampler",
            Self::Palette(_) => "Commands",
            Self::Keys => "Keys",
            Self::SelfTest(_) => "Self-test",
        }
    }
}

impl App {
    /// A dialog ends by calling `ui.close()`.
    pub(super) fn dialog_ui(&mut self, ctx: &egui::Context) {
        let Some(mut dialog) = self.dialog.take() else { return };
        let frame = egui::Frame::popup(&ctx.global_style()).inner_margin(16);
        let mut chosen = None;
        let modal = Modal::new(Id::unique("dialog")).frame(frame).show(ctx, |ui| {
            ui.set_width(match dialog {
                Dialog::Open(_) => open::WIDTH,
                Dialog::Keys => palette::KEYS_WIDTH,
                _ => theme::DIALOG_WIDTH,
            });
            ui.spacing_mut().item_spacing.y = 8.0;
            match &mut dialog {
                Dialog::Preset(dialog) => dialog.ui(ui, self),
                Dialog::Open(dialog) => dialog.ui(ui, self),
                Dialog::Export(dialog) => dialog.ui(ui, self),
                Dialog::Edit(dialog) => dialog.ui(ui, self),
                Dialog::Formula(dialog) => dialog.ui(ui, self.page()),
                Dialog::PresetFile(dialog) => dialog.ui(ui, self),
                Dialog::Alerts(dialog) => dialog.ui(ui, self),
                Dialog::RootSampler(route) => root_sampler::ui(ui, route, self),
                Dialog::Palette(palette) => chosen = palette.ui(ui, |command| self.applies(command)),
                Dialog::Keys => palette::keys_ui(ui, self.controls.as_ref().map_or(&[], |controls| &controls.hotkeys)),
                Dialog::SelfTest(checks) => super::machine::self_test_ui(ui, checks),
            }
        });
        self.dialog = (!modal.should_close()).then_some(dialog);
        if let Some(command) = chosen {
            self.run(command);
            ctx.request_repaint();
        }
    }

    /// Runs the desktop's file chooser, and puts its answer into the open dialog's field.
    fn browse(&self, choose: impl FnOnce(rfd::FileDialog) -> Option<PathBuf> + Send + 'static) {
        self.jobs.start_unwatched(
            move || choose(rfd::FileDialog::new()),
            |app, path| match (&mut app.dialog, path) {
                (Some(Dialog::Export(dialog)), Some(path)) => dialog.set_path(&path),
                (Some(Dialog::PresetFile(dialog)), Some(path)) => dialog.path.text = path.display().to_string(),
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
        let acts = ui.add(theme::filled_button(action, theme::blue())).clicked();
        if ui.button("Cancel").clicked() {
            ui.close();
        }
        acts
    };
    ui.horizontal(|ui| ui.with_layout(Layout::right_to_left(Align::Center), contents).inner).inner
}
