//! What commands do.

use std::path::PathBuf;
use std::sync::Arc;

use eframe::egui::ViewportCommand;
use frameglass_backend::control::Action;
use frameglass_backend::gpu::Gpu;
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::monitor::{Monitor, RecordingState, Wish};
use frameglass_backend::presets;
use frameglass_backend::remote::Route;

use frameglass_backend::setup::{self, Order, Part};
use frameglass_backend::sources;
use frameglass_backend::time::Span;

use super::controls::{self, Controls};
use super::data::Data;
use super::dialogs::{self, Dialog};
use super::page::Page;
use super::views::Tab;
use super::{App, Command};

const RECENT_FILES: usize = 8;

impl App {
    /// Whether the palette offers it.
    pub(super) fn applies(&self, command: Command) -> bool {
        match command {
            Command::Record | Command::SaveLast | Command::Mark => self.monitor().is_some(),
            Command::RootSampler => self.monitor().is_some() && self.machine.remote_name().is_none(),
            Command::Edit => self.pages[self.shown].data.path().is_some(),
            _ => command != Command::Palette,
        }
    }

    pub(super) fn run(&mut self, command: Command) {
        let page = &mut self.pages[self.shown];
        let (can_follow, view) = (page.can_follow(), &mut page.view);
        match command {
            Command::Search => self.browser.focus_search(),
            Command::SavePreset => self.dialog = Some(Dialog::Preset(dialogs::PresetDialog::save(page))),
            Command::NextPreset => self.apply_next_preset(),
            Command::Record => self.perform(Action::ToggleRecording),
            Command::Mark => self.perform(Action::Mark(String::new())),
            Command::SaveLast => self.perform(Action::SaveLast),
            Command::Open => self.dialog = Some(Dialog::Open(dialogs::OpenDialog::new(self))),
            Command::Edit => self.dialog = dialogs::EditDialog::new(page).map(Dialog::Edit),
            Command::Export => {
                self.dialog = Some(Dialog::Export(dialogs::ExportDialog::new(page, self.last_recording.clone())))
            }
            Command::Share => {
                let dialog = dialogs::ExportDialog::new(page, self.last_recording.clone());
                self.dialog = Some(Dialog::Export(dialog.with_output(super::Output::Report)));
            }
            Command::ImportPreset => self.dialog = Some(Dialog::PresetFile(dialogs::PresetFileDialog::import())),
            Command::ExportPreset => self.dialog = Some(Dialog::PresetFile(dialogs::PresetFileDialog::export(page))),
            Command::Undo | Command::Redo => page.step_history(if command == Command::Undo { -1 } else { 1 }),
            Command::Reveal(id) => {
                page.bring_to_top(id);
                self.tab = Tab::Timeline;
            }
            Command::Alerts(place) => {
                self.dialog =
                    Some(Dialog::Alerts(dialogs::AlertsDialog::new(place.and_then(|place| page.tracks.get(place)))));
            }
            Command::Compact => self.toggle_compact(),
            Command::Theme(theme) => self.change_settings(move |settings| settings.theme = theme),
            Command::RootSampler => match Route::root(&self.machine) {
                _ if self.recording() != RecordingState::Idle => self.toasts.error("stop recording first"),
                Ok(route) => self.dialog = Some(Dialog::RootSampler(route)),
                Err(error) => self.toasts.error(error),
            },
            Command::Palette => self.dialog = Some(Dialog::Palette(dialogs::Palette::new())),
            Command::Help => self.dialog = Some(Dialog::Keys),
            Command::Pause if view.is_following => view.is_following = false,
            Command::Pause | Command::GoToEnd if can_follow => (view.is_following, view.selection) = (true, None),
            Command::Pause => {}
            Command::GoToStart => view.pan(view.extent.start_ns - view.span.start_ns),
            Command::GoToEnd => view.pan(view.extent.end_ns - view.span.end_ns),
            Command::Fit => {
                view.show(view.selection.map_or(view.extent, |range: Span| range.widened(range.length_ns() / 20)))
            }
            Command::ClearSelection => view.selection = None,
            Command::PreviousFrame | Command::NextFrame => {
                let store = page.data.store();
                store
                    .focus(page.stream)
                    .stream
                    .inspect(|stream| page.view.step_frame(stream, command == Command::NextFrame));
            }
            Command::PreviousStutter | Command::NextStutter => {
                view.step_stutter(&page.judged.findings.stutters, command == Command::NextStutter);
            }
            Command::Show(tab) => self.tab = tab,
            Command::Formulas => self.dialog = Some(Dialog::Formula(dialogs::FormulaDialog::new(None))),
            Command::Demo => match Page::demo() {
                Ok(page) => self.show_page(page),
                Err(error) => self.toasts.error(error),
            },
            Command::Install(name) => setup::named(name).into_iter().for_each(|part| self.install(part)),
            Command::Quit => self.ctx.send_viewport_cmd(ViewportCommand::Close),
        }
    }

    pub(super) fn live_page(&self) -> Option<&Page> {
        self.pages.iter().find(|page| page.data.monitor().is_some())
    }

    pub(super) fn monitor(&self) -> Option<&Arc<Monitor>> {
        self.live_page()?.data.monitor()
    }

    /// Takes the place of the page that shows the same thing, if there is one.
    pub(super) fn show_page(&mut self, page: Page) {
        if let Some(path) = page.data.path().and_then(|path| std::path::absolute(path).ok()) {
            self.change_settings(move |settings| {
                settings.recent_files.retain(|other| *other != path);
                settings.recent_files.insert(0, path.clone());
                settings.recent_files.truncate(RECENT_FILES);
            });
        }
        let is_same = |other: &Page| match (&other.data, &page.data) {
            (Data::File(other), Data::File(new)) => other.path == new.path,
            (other, new) => other.monitor().is_some() && new.monitor().is_some(),
        };
        self.shown = self.pages.iter().position(is_same).unwrap_or(self.pages.len());
        self.pages.splice(self.shown..self.pages.len().min(self.shown + 1), [page]);
    }

    pub(super) fn show_live(&mut self) -> std::io::Result<()> {
        if let Some(index) = self.pages.iter().position(|page| page.data.monitor().is_some()) {
            self.shown = index;
            return Ok(());
        }
        self.start_monitor()?;
        self.restore_preset();
        Ok(())
    }

    fn start_monitor(&mut self) -> std::io::Result<()> {
        let monitor = Monitor::start(
            sources::all(&self.machine),
            self.machine.setup(),
            Wish::default(),
            controls::history(&self.settings),
        )?;

        let start = || Controls::start(&self.machine.folders, &self.settings, self.jobs.messenger.clone());
        let monitor = Arc::new(monitor);
        self.controls.get_or_insert_with(start).aim_at(&monitor);
        self.show_page(Page::live(monitor));
        let is_remote = self.machine.remote_name().is_some();
        self.page().timeline.set_remote(is_remote);
        self.obey_settings();
        Ok(())
    }

    /// Starts the live view afresh on another GPU, with the same tracks.
    pub(super) fn switch_gpu(&mut self, gpu: Gpu) {
        (self.machine.gpu, self.machine.link) = (Some(gpu), None);
        self.restart_live();
    }

    pub(super) fn restart_live(&mut self) {
        self.machine.games = Arc::default();
        let Some(page) = self.live_page() else { return };
        let kept = (page.tracks.clone(), page.formulas.clone(), page.rate, page.preset.clone());
        match self.start_monitor() {
            Ok(()) => {
                let page = self.page();
                (page.tracks, page.formulas, page.rate, page.preset) = kept;
                page.send_wish();
                let presets = self.presets();
                self.page().suit_preset(&presets);
            }
            Err(error) => self.toasts.error(error),
        }
    }

    pub(super) fn open(&mut self, path: PathBuf) {
        if presets::is_preset(&path) {
            return self.import_preset(path);
        }
        let folders = self.machine.folders.clone();
        let open =
            move || import::open(&path, &folders, Purpose::Plots).map(|recording| Page::file(path, recording, None));
        self.jobs.attempt("Opening", open, |app, page| app.show_page(page));
    }

    fn install(&mut self, part: &'static Part) {
        let folders = self.machine.folders.clone();
        self.jobs.attempt(
            "Installing",
            move || (part.install)(&Order { folders: &folders, probe: crate::PROBE, from: None }),
            |app, confirmation| {
                app.toasts.confirm(confirmation);
                app.pages.iter().for_each(Page::send_wish);
            },
        );
    }
}
