//! Short confirmations that go away by themselves, errors that stay until they are closed, and exports under way.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use eframe::egui::{self, Align2, Area, Id, Order, ProgressBar, RichText, Ui, vec2};
use frameglass_backend::export::Progress;
use lucide_icons::Icon;

use super::theme;

const LIFETIME: Duration = Duration::from_secs(5);
const PROGRESS_REPAINT: Duration = Duration::from_millis(100);
const MOST_SHOWN: usize = 4;

#[derive(Default)]
pub struct Toasts {
    shown: Vec<Toast>,
    /// With the paths that they write to.
    pub exports: Vec<(PathBuf, Progress)>,
}

struct Toast {
    text: String,
    /// An error has none.
    until: Option<Instant>,
}

impl Toasts {
    pub fn confirm(&mut self, text: String) {
        self.shown.push(Toast { text, until: Some(Instant::now() + LIFETIME) });
    }

    pub fn error(&mut self, error: impl Display) {
        self.shown.push(Toast { text: sentence(error), until: None });
    }

    pub fn ui(&mut self, ctx: &egui::Context) {
        self.shown.retain(|toast| toast.until.is_none_or(|until| until > Instant::now()));
        if let Some(until) = self.shown.iter().filter_map(|toast| toast.until).min() {
            ctx.request_repaint_after(until - Instant::now());
        }
        let mut closed = None;
        Area::new(Id::unique("toasts")).order(Order::Foreground).anchor(Align2::RIGHT_BOTTOM, vec2(-16.0, -40.0)).show(
            ctx,
            |ui| {
                self.exports.iter().for_each(|(path, progress)| export_ui(ui, path, progress));
                for (index, toast) in self.shown.iter().enumerate().rev().take(MOST_SHOWN).rev() {
                    theme::card_frame().fill(theme::hovered()).show(ui, |ui| {
                        ui.set_width(theme::DIALOG_WIDTH);
                        ui.horizontal_top(|ui| {
                            let (icon, colour) = if toast.until.is_some() {
                                (Icon::Check, theme::sky())
                            } else {
                                (Icon::TriangleAlert, theme::orange())
                            };
                            ui.label(RichText::new(icon.unicode()).color(colour));
                            ui.with_layout(egui::Layout::right_to_left(egui::Align::Min), |ui| {
                                closed = closed.or(theme::icon_button(ui, Icon::X, "Close").clicked().then_some(index));
                                ui.vertical(|ui| ui.add(egui::Label::new(&toast.text).wrap()));
                            });
                        });
                    });
                }
            },
        );
        closed.map(|index| self.shown.remove(index));
    }
}

fn export_ui(ui: &mut Ui, path: &Path, progress: &Progress) {
    ui.ctx().request_repaint_after(PROGRESS_REPAINT);
    theme::card_frame().fill(theme::hovered()).show(ui, |ui| {
        ui.set_width(theme::DIALOG_WIDTH);
        ui.add(egui::Label::new(format!("Exporting to {}", path.display())).truncate());
        ui.horizontal(|ui| {
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                if ui.button("Cancel").clicked() {
                    progress.cancel();
                }
                ui.add(ProgressBar::new(progress.share()).show_percentage().fill(theme::blue()).corner_radius(3));
            });
        });
    });
}

/// An error's text with a capital letter, as the window writes.
pub fn sentence(error: impl Display) -> String {
    let mut text = format!("{error:#}");
    text.get_mut(..1).map(str::make_ascii_uppercase);
    text
}
