//! What stands in place of the frame strip while there are no frames.

use eframe::egui::Ui;
use frameglass_backend::launch;

use crate::ui::page::Data;
use crate::ui::{Command, notices, theme};

pub fn ui(ui: &mut Ui, data: &Data) -> Option<Command> {
    ui.add_space(4.0);
    let contents = |ui: &mut Ui| {
        ui.set_width(ui.available_width());
        if data.monitor().is_none() {
            ui.label(theme::quiet("This recording has no frames"));
            return None;
        }
        ui.label(theme::strong("No game yet"));
        ui.label(theme::quiet("To see a Vulkan or Proton game's frames, paste this into its launch options in Steam. Elsewhere, put the game's command in place of %command%."));
        notices::copyable_ui(ui, &launch::steam_option());
        None
    };
    theme::card_frame().fill(theme::PANEL).show(ui, contents).inner
}
