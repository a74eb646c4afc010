//! What is shown (data, GPU, game, preset, rate) on the left, and what can be done with it on the right.

use eframe::egui::{Align, Button, ComboBox, Layout, Role, Ui, WidgetInfo};
use frameglass_backend::monitor::{Rate, RecordingState};
use frameglass_backend::settings::Minutes;
use frameglass_backend::store::Table;
use frameglass_backend::time::now_ns;
use lucide_icons::Icon;

use super::{App, Command, theme};
use crate::format;

const RATES_HZ: [f64; 5] = [10.0, 100.0, 1000.0, 4000.0, 10_000.0];
const LAST_MINUTES: [u32; 6] = [1, 2, 5, 10, 30, 60];
const NARROW_WIDTH: f32 = 1150.0;
const LONGEST_LABEL: usize = 24;

fn menu(ui: &mut Ui, icon: Icon, label: &str, meaning: &str, contents: impl FnOnce(&mut Ui)) {
    let cut = label.char_indices().nth(LONGEST_LABEL).map(|(end, _)| format!("{}…", &label[..end]));
    let text = theme::with_icon(icon, cut.as_deref().unwrap_or(label));
    ComboBox::from_id_salt(meaning)
        .width(0.0)
        .height(480.0)
        .selected_text(text)
        .show_ui(ui, contents)
        .response
        .on_hover_text(meaning)
        .widget_info(|| WidgetInfo::labeled(Role::ComboBox, true, format!("{meaning}: {label}")));
}

impl App {
    pub(super) fn top_bar_ui(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                self.commands_ui(ui).into_iter().for_each(|command| self.run(command));
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.shrink_clip_rect(ui.max_rect().expand(2.0));
                    self.page_menu_ui(ui);
                    self.stream_menu_ui(ui);
                    self.preset_menu_ui(ui);
                    if self.page().data.monitor().is_some() {
                        self.rate_menu_ui(ui);
                    }
                });
            });
        });
    }

    fn commands_ui(&mut self, ui: &mut Ui) -> Vec<Command> {
        let mut commands = Vec::new();
        let is_narrow = ui.available_width() < NARROW_WIDTH;
        commands.extend(self.preferences_ui(ui));
        for (command, icon, label) in
            [(Command::Export, Icon::Download, "Export…"), (Command::Open, Icon::FolderOpen, "Open…")]
        {
            commands.extend(if is_narrow { command.icon_ui(ui, icon) } else { command.button_ui(ui, icon, label) });
        }
        if self.page().data.path().is_some() {
            commands.extend(Command::Edit.button_ui(ui, Icon::Scissors, "Note and trim…"));
        }
        if let RecordingState::Recording { since_ns, .. } = self.recording() {
            let label = theme::with_icon(Icon::Square, &format!("Stop  {}", format::clock(now_ns() - since_ns, 0)));
            let button = ui.add(theme::filled_button(&label, theme::vermilion()));
            commands.extend(Command::Record.with_key_hint(button).clicked().then_some(Command::Record));
        } else if self.page().data.monitor().is_some() {
            commands.extend(Command::Record.button_ui(ui, Icon::CircleDot, "Record"));
        }
        if self.page().data.monitor().is_some() {
            commands.extend(self.save_last_ui(ui));
        }
        let page = self.page();
        if page.view.is_following {
            commands.extend(Command::Pause.button_ui(ui, Icon::Pause, "Pause"));
        } else if page.can_follow() {
            let label = theme::with_icon(Icon::Play, if page.data.is_replay() { "Resume" } else { "Back to live" });
            let button = ui.add(theme::filled_button(&label, theme::blue()));
            commands.extend(Command::Pause.with_key_hint(button).clicked().then_some(Command::Pause));
        }
        commands
    }

    fn save_last_ui(&mut self, ui: &mut Ui) -> Option<Command> {
        let (current, spacing) =
            (self.settings.last_minutes, std::mem::replace(&mut ui.spacing_mut().item_spacing.x, 1.0));
        let label = |minutes: Minutes| format!("{} min", u32::from(minutes));
        theme::icon_menu(ui, Icon::ChevronDown, "How many minutes are saved", |ui| {
            for minutes in LAST_MINUTES.into_iter().filter_map(|minutes| Minutes::try_from(minutes).ok()) {
                if ui.selectable_label(minutes == current, label(minutes)).clicked() {
                    self.change_settings(move |settings| settings.last_minutes = minutes);
                }
            }
        });

        ui.spacing_mut().item_spacing.x = spacing;
        Command::SaveLast.button_ui(ui, Icon::Rewind, &format!("Save last {}", label(current)))
    }

    /// Live data of each GPU, and the open recordings.
    fn page_menu_ui(&mut self, ui: &mut Ui) {
        let is_live = self.page().data.monitor().is_some();
        let label = self
            .machine
            .gpu
            .as_ref()
            .filter(|_| is_live)
            .map_or_else(|| self.pages[self.shown].data.name(), |gpu| gpu.name.clone());
        let label =
            self.machine.remote_name().filter(|_| is_live).map_or(label.clone(), |host| format!("{host}: {label}"));
        menu(
            ui,
            if is_live { Icon::Activity } else { Icon::File },
            &label,
            "The GPU or recording that is shown",
            |ui| {
                let choices = if self.gpus.is_empty() {
                    vec![self.machine.gpu.clone()]
                } else {
                    self.gpus.iter().cloned().map(Some).collect()
                };
                for gpu in choices {
                    let is_current =
                        gpu.as_ref().map(|gpu| &gpu.address) == self.machine.gpu.as_ref().map(|gpu| &gpu.address);
                    let label = gpu.as_ref().map_or("Live".to_owned(), |gpu| {
                        format!("Live: {} ({}){}", gpu.name, gpu.address, if gpu.is_asleep() { ", asleep" } else { "" })
                    });
                    let choice = ui.add_enabled(
                        is_current || self.recording() == RecordingState::Idle,
                        Button::selectable(is_live && is_current, label),
                    );
                    if choice.on_disabled_hover_text("Stop recording first").clicked() {
                        self.machine.is_gpu_chosen |= !is_current;
                        match self.show_live() {
                            Ok(()) => gpu.filter(|_| !is_current).into_iter().for_each(|gpu| self.switch_gpu(gpu)),
                            Err(error) => self.toasts.error(error),
                        }
                    }
                }
                if is_live && self.gpus.len() > 1 {
                    let mut follows = !self.machine.is_gpu_chosen;
                    ui.checkbox(&mut follows, "Switch to the game's GPU");
                    self.machine.is_gpu_chosen = !follows;
                }
                for (index, page) in self.pages.iter().enumerate().filter(|(_, page)| page.data.monitor().is_none()) {
                    ui.selectable_value(&mut self.shown, index, page.data.name());
                }
                if !self.pages.iter().any(|page| page.data.is_replay())
                    && ui.selectable_label(false, "Demo replay").clicked()
                {
                    self.run(Command::Demo);
                }
                self.recent_files_ui(ui);
                if is_live && self.machine.gpu.is_some() && self.machine.remote_name().is_none() {
                    ui.separator();
                    self.bug_report_ui(ui);
                }
                if !is_live && self.pages.len() > 1 {
                    ui.separator();
                    if ui.selectable_label(false, "Close this recording").clicked() {
                        self.pages.remove(std::mem::take(&mut self.shown));
                    }
                }
            },
        );
    }

    fn recent_files_ui(&mut self, ui: &mut Ui) {
        let open: Vec<_> = self.pages.iter().filter_map(|page| std::path::absolute(page.data.path()?).ok()).collect();
        let recent: Vec<_> = self.settings.recent_files.iter().filter(|path| !open.contains(path)).cloned().collect();
        if !recent.is_empty() {
            ui.separator();
            ui.label(theme::quiet("Recent files"));
        }
        for path in recent {
            let item = ui.selectable_label(false, path.file_name().unwrap_or_default().to_string_lossy());
            item.on_hover_text(path.display().to_string()).clicked().then(|| self.open(path));
        }
    }

    fn stream_menu_ui(&mut self, ui: &mut Ui) {
        let page = self.page();
        let (data, current) = (page.data.clone(), page.stream);
        let store = data.store();
        let name = |table: &Table| table.spec.stream().map(|stream| stream.name.clone()).unwrap_or_default();
        menu(
            ui,
            Icon::Gamepad2,
            &store.focus(current).stream.map_or("No game".to_owned(), name),
            "The game whose frames are shown",
            |ui| {
                if data.monitor().is_some() {
                    ui.selectable_value(&mut page.is_stream_pinned, false, "Whichever game is running");
                }
                for table in store.streams() {
                    let since =
                        format::clock(table.span().map_or(0, |span| span.start_ns - page.view.origin_ns).max(0), 0);
                    let is_chosen =
                        current == Some(table.spec.id) && (page.is_stream_pinned || data.monitor().is_none());
                    if ui
                        .selectable_label(
                            is_chosen,
                            format!(
                                "{}, {} from {since}",
                                name(table),
                                crate::format::count(table.len() as u64, "frame")
                            ),
                        )
                        .clicked()
                    {
                        (page.stream, page.is_stream_pinned) = (Some(table.spec.id), true);
                    }
                }
            },
        );
    }

    fn preset_menu_ui(&mut self, ui: &mut Ui) {
        let id = ui.scope_id().with("preset menu");
        let (opening, mut is_open) = (ui.data(|data| data.get_temp(id)).unwrap_or(0), false);
        menu(ui, Icon::ListChecks, &self.page().preset_label(), "Presets", |ui| {
            is_open = true;
            self.preset_items_ui(ui, opening);
        });
        ui.data_mut(|data| data.insert_temp(id, opening + u64::from(!is_open)));
    }

    fn rate_menu_ui(&mut self, ui: &mut Ui) {
        let page = self.page();
        let label = |rate: Option<Rate>| rate.map_or("Auto rate".to_owned(), |rate| format::mark(rate.into(), "Hz"));
        menu(ui, Icon::Gauge, &label(page.rate), "Samples per second; each source gets as near as it can", |ui| {
            for rate in [None].into_iter().chain(RATES_HZ.map(|hz| Rate::try_from(hz).ok())) {
                if ui.selectable_value(&mut page.rate, rate, label(rate)).changed() {
                    page.send_wish();
                }
            }
        });
    }
}
