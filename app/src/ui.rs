//! The window. It only reads the store; whatever may wait for a disk or a driver runs as a job.

use std::path::PathBuf;
use std::time::Duration;

use eframe::egui::{self, Align, CentralPanel, Layout, Panel, Ui, ViewportCommand};
use frameglass_backend::control::Action;
use frameglass_backend::event::TableId;
use frameglass_backend::gpu::Gpu;
use frameglass_backend::monitor::RecordingState;
use frameglass_backend::session::{Recording, SpaceWatch};
use frameglass_backend::settings::Settings;
use frameglass_backend::sources::Context;
use lucide_icons::Icon;

pub use dialogs::Output;
pub use picture::Picture;

use browser::Browser;
use command::Command;
use controls::Controls;
use dialogs::Dialog;
use jobs::Jobs;
use page::Page;
use toasts::Toasts;
use views::{CompareView, Tab};

mod actions;
mod answers;
mod background;
mod browser;
mod command;
mod controls;
mod dialogs;
mod fit;
mod jobs;
mod notices;
mod page;
mod picture;
mod statistics;
mod status_bar;
mod theme;

mod throttled;
mod timeline;
mod toasts;
mod top_bar;
mod view;
mod views;

const FOCUSED_REPAINT: Duration = Duration::from_millis(33);
/// The window is unfocused whenever the game is played, which is when it must cost least.
const UNFOCUSED_REPAINT: Duration = Duration::from_millis(200);
const PAUSED_REPAINT: Duration = Duration::from_millis(500);

pub enum Start {
    Live,
    Demo,
    Files(Vec<(PathBuf, Recording, Option<TableId>)>),
}

pub fn run((machine, gpus): (Context, Vec<Gpu>), start: Start) -> anyhow::Result<()> {
    let viewport = egui::ViewportBuilder::default()
        .with_app_id(crate::desktop::APP_ID)
        .with_inner_size([1280.0, 800.0])
        .with_min_inner_size([960.0, 540.0]);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    let create = |creation: &eframe::CreationContext<'_>| -> Result<Box<dyn eframe::App>, Box<dyn std::error::Error + Send + Sync>> {
        theme::install(&creation.egui_ctx);
        Ok(Box::new(App::new(&creation.egui_ctx, machine, gpus, start)?))
    };
    eframe::run_native("Frameglass", options, Box::new(create))
        .map_err(|error| anyhow::anyhow!("cannot open the window: {error}\n`frameglass record` works without one"))
}

struct App {
    ctx: egui::Context,
    machine: Context,
    gpus: Vec<Gpu>,
    /// The live view, if it has been started, and each open recording. There is always at least one.
    pages: Vec<Page>,
    shown: usize,
    tab: Tab,
    compare: CompareView,
    browser: Browser,
    dialog: Option<Dialog>,
    dismissed_notices: Vec<String>,
    last_recording: Option<PathBuf>,
    settings: Settings,
    /// From the first live view on.
    controls: Option<Controls>,
    /// What is wrong with the window itself, such as a hotkey that is taken.
    standing_problems: Vec<String>,
    space: SpaceWatch,
    jobs: Jobs,
    toasts: Toasts,
    title: String,
}

impl App {
    fn new(ctx: &egui::Context, machine: Context, gpus: Vec<Gpu>, start: Start) -> anyhow::Result<Self> {
        let mut app = Self {
            ctx: ctx.clone(),
            machine,
            gpus,
            pages: Vec::new(),
            shown: 0,
            tab: Tab::default(),
            compare: CompareView::default(),
            browser: Browser::new(ctx),
            dialog: None,
            dismissed_notices: Vec::new(),
            last_recording: None,
            settings: Settings::default(),
            controls: None,
            standing_problems: Vec::new(),
            space: SpaceWatch::default(),
            jobs: Jobs::new(ctx),
            toasts: Toasts::default(),
            title: String::new(),
        };
        app.settings =
            Settings::load(&app.machine.folders).inspect_err(|error| app.toasts.error(error)).unwrap_or_default();
        match start {
            Start::Live => app.show_live()?,
            Start::Demo => app.show_page(Page::demo()?),
            Start::Files(files) => files
                .into_iter()
                .for_each(|(path, recording, stream)| app.show_page(Page::file(path, recording, stream))),
        }
        Ok(app)
    }

    fn page(&mut self) -> &mut Page {
        &mut self.pages[self.shown]
    }

    fn recording(&self) -> RecordingState {
        self.monitor().map(|monitor| monitor.recording()).unwrap_or_default()
    }

    /// The title says what is going on while the window is only an entry in the task bar.
    fn update_title(&mut self, game: Option<&str>) {
        let page = &self.pages[self.shown];
        let recording = matches!(self.recording(), RecordingState::Recording { .. }).then(|| "Recording".to_owned());
        let subject = game.filter(|_| page.data.monitor().is_some()).map_or_else(|| page.data.name(), str::to_owned);
        let dialog = self.dialog.as_ref().map(|dialog| dialog.name().to_owned());
        let title = recording
            .into_iter()
            .chain(dialog)
            .chain([subject, page.preset_label(), "Frameglass".to_owned()])
            .collect::<Vec<_>>()
            .join(" - ");
        if title != self.title {
            self.ctx.send_viewport_cmd(ViewportCommand::Title(title.clone()));
            self.title = title;
        }
    }
}

impl eframe::App for App {
    fn logic(&mut self, _: &egui::Context, _: &mut eframe::Frame) {
        while let Some(finish) = self.jobs.next_finished() {
            finish(self);
        }
        if let Some(warning) = self.space.check(&self.recording()) {
            self.toasts.error(&warning);
            std::thread::spawn(move || crate::desktop::notify(&warning));
        }
        if self.recording() == RecordingState::Failed && self.jobs.current_label().is_none() {
            // The player may be in the game, and must hear of it.
            self.perform_with(Action::ToggleRecording, true);
        }
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        if self.dialog.is_none() {
            Command::pressed(ui).into_iter().for_each(|command| self.run(command));
        }
        let dropped = ui.input(|input| input.raw.dropped_files.clone());
        dropped.iter().for_each(|file| self.open(file.path().to_owned()));

        Panel::top("top").frame(theme::bar_frame()).show(ui, |ui| self.top_bar_ui(ui));
        Panel::bottom("status").frame(theme::bar_frame()).show(ui, |ui| self.status_bar_ui(ui));

        let data = self.page().data.clone();
        let (store, catalogue) = (data.store(), self.page().catalogue());
        let open = self.pages.iter().filter_map(|page| page.data.path()).chain(&self.last_recording).cloned().collect();
        let page = &mut self.pages[self.shown];
        let (focus, before) = (page.advance(&store), page.wish());
        let answer;
        (page.judged, answer) = page.answers.get(ui.ctx(), &data, focus, &page.view);
        answer.iter().flat_map(|answer| &answer.stutter).for_each(|stutter| page.reveal(stutter, focus));
        let is_live = data.monitor().is_some();
        let side = |panel: Panel, width| panel.frame(theme::side_frame()).default_size(width).size_range(200.0..=520.0);
        side(Panel::left("browser"), theme::BROWSER_WIDTH)
            .show(ui, |ui| self.browser.ui(ui, &catalogue, &mut page.tracks, is_live));
        side(Panel::right("statistics"), theme::STATISTICS_WIDTH)
            .show(ui, |ui| answer.iter().for_each(|answer| statistics::ui(ui, answer, &mut page.view)));
        let mut commands = Vec::new();
        CentralPanel::default().frame(theme::plot_frame()).show(ui, |ui| {
            commands = notices::ui(ui, &data, &self.machine, &self.standing_problems, &mut self.dismissed_notices);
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
        if page.wish() != before {
            page.send_wish();
        }
        let (is_moving, game) = (
            page.view.is_following,
            focus.stream.and_then(|table| table.spec.stream()).map(|stream| stream.name.clone()),
        );
        drop(store);

        self.update_title(game.as_deref());
        commands.into_iter().for_each(|command| self.run(command));
        self.dialog_ui(ui.ctx());
        self.toasts.ui(ui.ctx());
        if is_moving {
            ui.ctx().request_repaint_after(if ui.input(|input| input.focused) {
                FOCUSED_REPAINT
            } else {
                UNFOCUSED_REPAINT
            });
        } else if is_live || self.recording() != RecordingState::Idle {
            ui.ctx().request_repaint_after(PAUSED_REPAINT);
        }
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.jobs.wait_for_all();
        if let Some(Err(error)) = self.monitor().and_then(|monitor| monitor.stop_recording()) {
            crate::cli::tell(format_args!("error: {error}"));
        }
    }
}
