//! What commands do.

use std::path::PathBuf;
use std::sync::Arc;

use eframe::egui::ViewportCommand;
use frameglass_backend::control::Action;
use frameglass_backend::gpu::Gpu;
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::monitor::{Monitor, Wish};
use frameglass_backend::presets::{self, Entry, Presets};

use frameglass_backend::settings::Settings;
use frameglass_backend::setup::{self, Order, Part};
use frameglass_backend::sources;
use frameglass_backend::time::Span;

use super::controls::{self, Controls};
use super::dialogs::{self, Dialog};
use super::page::{Data, Page};
use super::{App, Command};

impl App {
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

    /// The built-in ones suit the GPU that is shown.
    pub(super) fn presets(&self) -> Presets {
        Presets::new(&self.machine.folders).for_gpu(self.pages[self.shown].data.store().setup.gpu.as_ref())
    }

    fn live_page(&self) -> Option<&Page> {
        self.pages.iter().find(|page| page.data.monitor().is_some())
    }

    pub(super) fn monitor(&self) -> Option<&Arc<Monitor>> {
        self.live_page()?.data.monitor()
    }

    /// Takes the place of the page that shows the same thing, if there is one.
    pub(super) fn show_page(&mut self, page: Page) {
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
        let remembered = self.settings.preset.clone();
        for name in remembered.as_deref().into_iter().chain([presets::DEFAULT]) {
            if self.presets().named(name).is_some_and(|entry| self.load_preset(entry)) {
                break;
            }
        }
        Ok(())
    }

    fn start_monitor(&mut self) -> std::io::Result<()> {
        let monitor = Monitor::start(
            sources::all(&self.machine),
            self.machine.gpu.clone(),
            Wish::default(),
            controls::history(&self.settings),
        )?;
        monitor.describe_machine(&self.machine.root);
        let start = || Controls::start(&self.machine.folders, &self.settings, self.jobs.messenger.clone());
        let monitor = Arc::new(monitor);
        self.controls.get_or_insert_with(start).aim_at(&monitor);
        self.show_page(Page::live(monitor));
        Ok(())
    }

    /// Starts the live view afresh on another GPU, with the same tracks.
    pub(super) fn switch_gpu(&mut self, gpu: Gpu) {
        (self.machine.gpu, self.machine.games) = (Some(gpu), Arc::default());
        let page = self.page();
        let kept = (page.tracks.clone(), page.formulas.clone(), page.rate, page.preset.clone());
        match self.start_monitor() {
            Ok(()) => {
                let page = self.page();
                (page.tracks, page.formulas, page.rate, page.preset) = kept;
                page.send_wish();
                // Another maker's GPU has its own version of a built-in preset.
                let built_in =
                    page.preset.as_ref().filter(|(entry, saved)| entry.is_built_in() && saved.tracks == page.tracks);
                if let Some(entry) =
                    built_in.map(|(entry, _)| entry.name.clone()).and_then(|name| self.presets().named(&name))
                {
                    self.load_preset(entry);
                }
            }
            Err(error) => self.toasts.error(error),
        }
    }

    fn load_preset(&mut self, entry: Entry) -> bool {
        entry
            .load()
            .map(|preset| self.page().apply(entry, preset))
            .inspect_err(|error| self.toasts.error(error))
            .is_ok()
    }

    pub(super) fn apply_preset(&mut self, entry: Entry) {
        if self.load_preset(entry) {
            self.remember_preset();
        }
    }

    fn apply_next_preset(&mut self) {
        let usable: Vec<_> = self.presets().list().into_iter().filter(|entry| entry.load().is_ok()).collect();
        let current =
            self.page().preset.as_ref().and_then(|(current, _)| usable.iter().position(|entry| entry == current));
        self.apply_preset(usable[current.map_or(0, |index| (index + 1) % usable.len())].clone());
    }

    /// Makes the live view's preset the one that the next launch starts with.
    pub(super) fn remember_preset(&mut self) {
        let Some(live) = self.live_page() else { return };
        let name = live.preset.as_ref().map(|(entry, _)| entry.name.clone());
        self.change_settings(|settings| settings.preset.clone_from(&name));
    }

    /// Here and in the file, where another window's changes stay.
    pub(super) fn change_settings(&mut self, change: impl Fn(&mut Settings)) {
        change(&mut self.settings);
        self.monitor().inspect(|monitor| monitor.set_history(controls::history(&self.settings)));
        match Settings::change(&self.machine.folders, change) {
            Ok(remark) => remark.into_iter().for_each(|remark| self.toasts.error(remark)),
            Err(error) => self.toasts.error(error),
        }
    }

    pub(super) fn open(&mut self, path: PathBuf) {
        let folders = self.machine.folders.clone();
        let open =
            move || import::open(&path, &folders, Purpose::Plots).map(|recording| Page::file(path, recording, None));
        self.jobs.start("Opening", open, |app, opened| match opened {
            Ok(page) => app.show_page(page),
            Err(error) => app.toasts.error(error),
        });
    }

    fn install(&mut self, part: &'static Part) {
        let folders = self.machine.folders.clone();
        self.jobs.start(
            "Installing",
            move || (part.install)(&Order { folders: &folders, probe: crate::PROBE, from: None }),
            |app, installed| match installed {
                Ok(confirmation) => {
                    app.toasts.confirm(confirmation);
                    app.pages.iter().for_each(Page::send_wish);
                }
                Err(error) => app.toasts.error(error),
            },
        );
    }
}
