//! What stands in place of the frame strip while there are no frames.

use eframe::egui::{Label, Ui};
use frameglass_backend::files::Folders;
use frameglass_backend::launch::{self, Hooks, flatpak, layer};
use frameglass_backend::time::{SECOND, now_ns};
use lucide_icons::Icon;

use crate::ui::background::Background;
use crate::ui::data::Data;
use crate::ui::{Command, notices, theme};

/// How often the files below are looked at again.
const LOOK_PERIOD_NS: i64 = 2 * SECOND;

struct Installed {
    steam_option: String,
    /// `None` without the Flatpak of Steam.
    flatpak: Option<bool>,
    layer: bool,
}

#[derive(Default)]
pub struct Card {
    installed: Background<i64, Installed>,
    pub is_remote: bool,
}

impl Card {
    pub fn ui(&mut self, ui: &mut Ui, data: &Data) -> Option<Command> {
        ui.add_space(4.0);
        let contents = |ui: &mut Ui| {
            ui.set_width(ui.available_width());
            if data.monitor().is_none() {
                ui.label(theme::quiet("This recording has no frames"));
                return None;
            }
            ui.label(theme::strong("No game yet"));
            ui.label(theme::quiet("To see a game's frames, paste this into its launch options in Steam. Elsewhere, put the game's command in place of %command%."));
            if self.is_remote {
                notices::copyable_ui(ui, "frameglass run -- %command%");
                return None;
            }
            let look = || Installed {
                steam_option: launch::steam_option(),
                flatpak: flatpak::has_steam().then(flatpak::is_installed),
                layer: Folders::from_environment().is_ok_and(|folders| layer::is_installed(&folders)),
            };
            let installed = self.installed.get(ui.ctx(), now_ns() / LOOK_PERIOD_NS, |_| look)?;
            notices::copyable_ui(ui, &installed.steam_option);
            let for_flatpak = installed.flatpak.and_then(|is_installed| flatpak_ui(ui, is_installed));
            layer_ui(ui, installed.layer).or(for_flatpak)
        };
        theme::card_frame().fill(theme::panel()).show(ui, contents).inner
    }
}

fn flatpak_ui(ui: &mut Ui, is_installed: bool) -> Option<Command> {
    if !is_installed {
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

fn layer_ui(ui: &mut Ui, is_installed: bool) -> Option<Command> {
    if is_installed {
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
