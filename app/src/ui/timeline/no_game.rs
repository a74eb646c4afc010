//! What stands in place of the frame strip while there are no frames.

use eframe::egui::{Label, Ui};
use frameglass_backend::files::Folders;
use frameglass_backend::launch::{self, Hooks, flatpak, layer};
use lucide_icons::Icon;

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
        ui.label(theme::quiet("To see a game's frames, paste this into its launch options in Steam. Elsewhere, put the game's command in place of %command%."));
        notices::copyable_ui(ui, &launch::steam_option());
        let for_flatpak = flatpak::has_steam().then(|| flatpak_ui(ui)).flatten();
        layer_ui(ui).or(for_flatpak)
    };
    theme::card_frame().fill(theme::PANEL).show(ui, contents).inner
}

fn flatpak_ui(ui: &mut Ui) -> Option<Command> {
    if !flatpak::is_installed() {
        let why = "The Flatpak of Steam cannot run that command, and needs its own copy of the probe.";
        return offer_ui(ui, flatpak::PART.name, "Set up Flatpak Steam", why);
    }
    ui.collapsing("In the Flatpak of Steam", |ui| {
        for (games, hooks) in [("Vulkan and Proton games", Hooks::Vulkan), ("OpenGL games", Hooks::OpenGl)] {
            ui.label(theme::quiet(games));
            notices::copyable_ui(ui, &flatpak::steam_option(hooks));
        }
    });
    None
}

fn layer_ui(ui: &mut Ui) -> Option<Command> {
    if layer::is_installed(&Folders::from_environment().ok()?) {
        ui.label(theme::quiet("The layer is installed: start a Vulkan or Proton game, and it needs no launch option"));
        return None;
    }
    let why = format!(
        "Every Vulkan and Proton game then loads the probe, with no launch option. {}",
        launch::ANTI_CHEAT_CAUTION
    );
    offer_ui(ui, layer::PART.name, "Install the layer", &why)
}

fn offer_ui(ui: &mut Ui, part: &'static str, action: &str, why: &str) -> Option<Command> {
    let row = |ui: &mut Ui| {
        let command = Command::Install(part).button_ui(ui, Icon::Download, action);
        ui.add(Label::new(theme::quiet(why)).wrap());
        command
    };
    ui.horizontal(row).inner
}
