//! The panels of the window, and its compact form.

use eframe::egui::{Align, Align2, CentralPanel, Layout, Panel, Ui};
use lucide_icons::Icon;

use super::views::Tab;
use super::{App, Command, glance, notices, statistics, theme};

const SIDE_WIDTHS: std::ops::RangeInclusive<f32> = 200.0..=520.0;

impl App {
    pub(super) fn panels_ui(&mut self, ui: &mut Ui) -> Vec<Command> {
        Panel::top("top").frame(theme::bar_frame()).show(ui, |ui| self.top_bar_ui(ui));
        Panel::bottom("status").frame(theme::bar_frame()).show(ui, |ui| self.status_bar_ui(ui));

        let (data, catalogue) = (self.page().data.clone(), self.page().catalogue());
        let open = self.pages.iter().filter_map(|page| page.data.path()).chain(&self.last_recording).cloned().collect();
        let (store, page, mut commands) = (data.store(), &mut self.pages[self.shown], Vec::new());
        let (focus, answer) = page.advance(ui.ctx(), &store);
        let side = |panel: Panel, width| panel.frame(theme::side_frame()).default_size(width).size_range(SIDE_WIDTHS);
        let (mut favourites, mut clock_mhz) = (self.settings.favourites.clone(), self.settings.shader_clock_mhz);
        let browser = side(Panel::left("browser"), self.window.browser_width).show(ui, |ui| {
            let (recent, own_clock) =
                ((focus, page.view.span), self.machine.remote_name().is_none().then_some(&mut clock_mhz));
            self.browser.ui(
                ui,
                &catalogue,
                recent,
                (&mut page.tracks, &mut favourites),
                own_clock,
                data.monitor().is_some(),
            );
        });
        let figures =
            side(Panel::right("statistics"), self.window.statistics_width).show(ui, |ui| match &store.pc_samples {
                Some(samples) => page.hot_spots.totals_ui(ui, samples, &page.view),
                None => commands.extend(answer.as_ref().and_then(|answer| statistics::ui(ui, answer, &mut page.view))),
            });
        if self.tab == Tab::Timeline {
            store.pc_samples.iter().for_each(|samples| page.hot_spots.ui(ui, samples, page.view.range()));
            let processes = data.monitor().and_then(|monitor| monitor.processes());
            processes.iter().for_each(|processes| self.processes.ui(ui, processes));
        }
        CentralPanel::default().frame(theme::plot_frame()).show(ui, |ui| {
            commands.extend(notices::ui(
                ui,
                &data,
                &self.machine,
                &self.standing_problems,
                &mut self.dismissed_notices,
            ));
            ui.horizontal(|ui| {
                commands.extend(self.tab.ui(ui));
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                    commands.extend(Command::Formulas.button_ui(ui, Icon::SquareFunction, "Formula…"));
                });
            });
            ui.add_space(4.0);
            if let Some(answer) = answer.as_ref().filter(|_| focus.stream.is_some() && self.tab != Tab::Compare) {
                answer.headline_ui(ui);
                ui.add_space(4.0);
            }
            match self.tab {
                Tab::Timeline => {
                    let shown = (focus, &*catalogue, &page.judged.findings);
                    commands.extend(page.timeline.ui(ui, shown, &mut page.view, &mut page.tracks, &data));
                }
                Tab::Statistics => {
                    page.spread.ui(ui, &data, &catalogue, &page.tracks, (page.stream, page.view.range()))
                }
                Tab::Compare => commands.extend(self.compare.ui(ui, &self.machine.folders, open)),
            }
        });
        drop(store);

        self.note_window(ui, [browser.response.rect.width(), figures.response.rect.width()].map(f32::round));
        if favourites != self.settings.favourites {
            self.change_settings(move |settings| settings.favourites.clone_from(&favourites));
        }
        if clock_mhz != self.settings.shader_clock_mhz {
            self.change_settings(move |settings| settings.shader_clock_mhz = clock_mhz);
        }
        if ui.input(|input| !input.raw.hovered_files.is_empty()) {
            let (painter, whole) = (ui.ctx().debug_painter(), ui.ctx().content_rect());
            painter.rect_filled(whole, 0, theme::background().gamma_multiply(0.85));
            let text = "Drop a recording, a log or a preset to open it";
            painter.text(whole.center(), Align2::CENTER_CENTER, text, theme::SUBHEADLINE, theme::bright());
        }
        commands
    }

    pub(super) fn compact_ui(&mut self, ui: &mut Ui) -> Vec<Command> {
        let (data, catalogue) = (self.page().data.clone(), self.page().catalogue());
        let (store, page, mut commands) = (data.store(), &mut self.pages[self.shown], Vec::new());
        let (focus, answer) = page.advance(ui.ctx(), &store);
        CentralPanel::default().frame(theme::plot_frame()).show(ui, |ui| {
            ui.horizontal_top(|ui| {
                ui.with_layout(Layout::right_to_left(Align::Min), |ui| {
                    commands.extend(Command::Compact.icon_ui(ui, Icon::Maximize2));
                    commands.extend(data.monitor().and_then(|_| Command::SaveLast.icon_ui(ui, Icon::Rewind)));
                    ui.vertical(|ui| match answer.as_ref().filter(|_| focus.stream.is_some()) {
                        Some(answer) => answer.headline_ui(ui),
                        None => drop(ui.label(theme::quiet("No game yet"))),
                    });
                });
            });
            let tiles = answer.as_ref().map_or(&[][..], |answer| &answer.figures.tiles);
            let clicked = glance::ui(ui, &tiles[..tiles.len().min(5)], 5);
            commands.extend(clicked.into_iter().flat_map(|counter| [Command::Compact, Command::Reveal(counter)]));
            focus
                .stream
                .inspect(|_| page.timeline.compact_ui(ui, (focus, &catalogue, &page.judged.findings), &page.view));
        });
        commands
    }
}
