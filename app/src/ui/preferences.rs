//! What the window remembers between launches, and the menu for it. The file is written by a job.

use eframe::egui::{self, Ui, ViewportCommand, WindowLevel};
use frameglass_backend::counter::Pick;
use frameglass_backend::files::FileError;
use frameglass_backend::settings::{Settings, Theme, WindowState};
use lucide_icons::Icon;

use super::{App, Command, controls, theme};

pub const LEAST_SIZE: [f32; 2] = [960.0, 540.0];
const COMPACT_SIZE: [f32; 2] = [480.0, 264.0];
const ZOOMS: [f32; 6] = [0.8, 1.0, 1.25, 1.5, 1.75, 2.0];

impl App {
    pub(super) fn change_settings(&mut self, change: impl Fn(&mut Settings) + Send + 'static) {
        let before = self.settings.clone();
        change(&mut self.settings);
        if self.settings == before {
            return;
        }
        self.obey_settings();
        // The change is made to what the file holds by then, so that another window's stay.
        let folders = self.machine.folders.clone();
        self.jobs.start_saving(move || Settings::change(&folders, change), Self::tell_of_saving);
    }

    /// Only a failure, or a damaged file that was put aside, is worth a word.
    pub(super) fn tell_of_saving(&mut self, saved: Result<Option<String>, FileError>) {
        match saved {
            Ok(remark) => remark.into_iter().for_each(|remark| self.toasts.error(remark)),
            Err(error) => self.toasts.error(error),
        }
    }

    pub(super) fn obey_settings(&mut self) {
        let settings = &self.settings;
        self.ctx.set_theme(match settings.theme {
            Theme::System => egui::ThemePreference::System,
            Theme::Dark => egui::ThemePreference::Dark,
            Theme::Light => egui::ThemePreference::Light,
        });
        self.monitor().inspect(|monitor| monitor.set_history(controls::history(settings)));
        self.controls.iter().for_each(|controls| controls.obey(settings));
        for page in &mut self.pages {
            page.watched = settings.alerts.iter().map(|alert| Pick::plain(&alert.counter)).collect();
            page.send_wish();
        }
    }

    /// Keeps `window` up to date, for the next launch and for leaving the compact mode.
    pub(super) fn note_window(&mut self, ui: &Ui, [browser_width, statistics_width]: [f32; 2]) {
        let (zoom, is_maximized) = (ui.ctx().zoom_factor(), ui.input(|input| input.viewport().maximized == Some(true)));
        let size = if is_maximized { self.window.size } else { (ui.ctx().content_rect().size() * zoom).round().into() };
        self.window = WindowState { size, is_maximized, zoom, browser_width, statistics_width };
    }

    /// A settings file that could not be read is left for its owner, unless there is something to keep.
    pub(super) fn remember_window(&mut self) {
        let (window, live) = (self.window, self.live_page());
        let layout = live.map(|live| live.is_changed().then(|| live.as_preset()));
        self.change_settings(move |settings| {
            settings.window = window;
            layout.iter().for_each(|layout| settings.layout.clone_from(layout));
        });
    }

    /// Wayland lets no program keep itself on top; its desktops offer that in the window's menu.
    pub(super) fn toggle_compact(&mut self) {
        self.is_compact ^= true;
        let (level, least, size) = match self.is_compact {
            true => (WindowLevel::AlwaysOnTop, COMPACT_SIZE.into(), COMPACT_SIZE.into()),
            false => (
                WindowLevel::Normal,
                egui::Vec2::from(LEAST_SIZE) / self.window.zoom,
                egui::Vec2::from(self.window.size) / self.window.zoom,
            ),
        };
        let maximized = ViewportCommand::Maximized(self.window.is_maximized && !self.is_compact);
        let commands = [
            ViewportCommand::WindowLevel(level),
            ViewportCommand::MinInnerSize(least),
            ViewportCommand::InnerSize(size),
            maximized,
        ];
        commands.into_iter().for_each(|command| self.ctx.send_viewport_cmd(command));
    }

    pub(super) fn preferences_ui(&mut self, ui: &mut Ui) -> Option<Command> {
        let contents = |ui: &mut Ui| {
            let items = [
                (Command::Palette, "All commands…"),
                (Command::Help, "Keys"),
                (Command::Alerts(None), "Alerts…"),
                (Command::Compact, "Compact, always on top"),
            ];
            let mut chosen = items.map(|(command, label)| command.item_ui(ui, label)).into_iter().flatten().next();
            ui.separator();
            ui.horizontal(|ui| {
                for (theme, label) in
                    [(Theme::Dark, "Dark"), (Theme::Light, "Light"), (Theme::System, "As the desktop")]
                {
                    chosen = chosen.or(ui
                        .selectable_label(self.settings.theme == theme, label)
                        .clicked()
                        .then_some(Command::Theme(theme)));
                }
            });
            ui.horizontal(|ui| {
                for zoom in ZOOMS {
                    let choice = ui.selectable_label(ui.ctx().zoom_factor() == zoom, format!("{:.0} %", 100.0 * zoom));
                    choice
                        .on_hover_text("The size of everything (Ctrl+plus and Ctrl+minus)")
                        .clicked()
                        .then(|| ui.ctx().set_zoom_factor(zoom));
                }
            });
            chosen
        };
        theme::icon_menu(ui, Icon::Settings, "Commands and settings", contents).flatten()
    }
}
