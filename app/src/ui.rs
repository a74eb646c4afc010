//! The window. It only reads the store; whatever may wait for a disk or a driver runs as a job.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use eframe::egui::{self, Ui, ViewportCommand};
use frameglass_backend::control::Action;
use frameglass_backend::event::TableId;
use frameglass_backend::gpu::Gpu;
use frameglass_backend::monitor::RecordingState;
use frameglass_backend::session::{Recording, SpaceWatch};
use frameglass_backend::settings::{Settings, WindowState};
use frameglass_backend::sources::Context;

pub use background::lower_priority_of_shared_work;
pub use output::Output;
pub use picture::Picture;

use browser::Browser;
use command::Command;
use controls::Controls;
use dialogs::Dialog;
use jobs::Jobs;
use machine::Following;
use page::Page;
use processes::ProcessList;
use toasts::Toasts;
use views::{CompareView, Tab};

mod actions;
mod answers;
mod background;
mod browser;
mod command;
mod controls;
mod data;
mod dialogs;
mod fit;
mod glance;
mod history;
mod hot_spots;
mod jobs;
mod layout;
mod machine;
mod notices;
mod output;
mod own_gpu;
mod page;
mod picture;
mod preferences;
mod presets;
mod processes;
mod statistics;
mod status_bar;
mod table;
mod theme;
mod throttled;
mod timeline;
mod toasts;
mod top_bar;
mod view;
mod views;

const FOCUSED_REPAINT: Duration = Duration::from_millis(33);
/// The window is unfocused whenever the game is played, which is when it must cost least.
const UNFOCUSED_REPAINT: Duration = Duration::from_millis(500);
const HIDDEN_REPAINT: Duration = Duration::from_secs(2);

pub enum Start {
    Live,
    Demo,
    Files(Vec<(PathBuf, Recording, Option<TableId>)>),
}

pub fn run((machine, gpus): (Context, Vec<Gpu>), start: Start) -> anyhow::Result<()> {
    own_gpu::leave_sleepers_alone(&machine.root, &gpus);
    let window = Settings::load(&machine.folders).unwrap_or_default().window.or_usual();
    let viewport = egui::ViewportBuilder::default()
        .with_app_id(crate::desktop::APP_ID)
        .with_icon(eframe::icon_data::from_png_bytes(crate::desktop::entry::ICON)?)
        .with_inner_size(window.size)
        .with_maximized(window.is_maximized)
        .with_min_inner_size(preferences::LEAST_SIZE);
    let options = eframe::NativeOptions { viewport, ..Default::default() };
    let create = |creation: &eframe::CreationContext<'_>| -> Result<Box<dyn eframe::App>, Box<dyn std::error::Error + Send + Sync>> {

        Ok(Box::new(App::new(&creation.egui_ctx, machine, gpus, start)?))
    };
    eframe::run_native("Frameglass", options, Box::new(create))
        .map_err(|error| anyhow::anyhow!("cannot open the window: {error}\n`frameglass record` works without one"))
}

pub struct App {
    ctx: egui::Context,
    machine: Context,
    gpus: Vec<Gpu>,
    following: Following,
    /// The live view, if it has been started, and each open recording. There is always at least one.
    pages: Vec<Page>,
    shown: usize,
    tab: Tab,
    compare: CompareView,
    browser: Browser,
    processes: ProcessList,
    dialog: Option<Dialog>,
    dismissed_notices: Vec<String>,
    last_recording: Option<PathBuf>,
    settings: Settings,
    window: WindowState,
    is_compact: bool,
    listing: presets::Listing,
    /// The processes whose own preset has been looked for.
    seen_games: HashSet<u32>,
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
    pub fn new(ctx: &egui::Context, machine: Context, gpus: Vec<Gpu>, start: Start) -> anyhow::Result<Self> {
        crate::heap::keep_between_frames();
        frameglass_backend::remote::never_wait_on_this_thread();
        theme::install(ctx);
        let mut app = Self {
            ctx: ctx.clone(),
            following: Following::start(ctx, &machine, gpus.clone()),
            machine,
            gpus,
            pages: Vec::new(),
            shown: 0,
            tab: Tab::default(),
            compare: CompareView::default(),
            browser: Browser::new(ctx),
            processes: ProcessList::default(),
            dialog: None,
            dismissed_notices: Vec::new(),
            last_recording: None,
            settings: Settings::default(),
            window: WindowState::default(),
            is_compact: false,
            listing: Default::default(),
            seen_games: HashSet::new(),
            controls: None,
            standing_problems: Vec::new(),
            space: SpaceWatch::default(),
            jobs: Jobs::new(ctx),
            toasts: Toasts::default(),
            title: String::new(),
        };
        app.settings =
            Settings::load(&app.machine.folders).inspect_err(|error| app.toasts.error(error)).unwrap_or_default();
        app.window = app.settings.window.or_usual();
        ctx.set_zoom_factor(app.window.zoom);
        app.obey_settings();
        match start {
            Start::Live => app.show_live()?,
            Start::Demo => app.show_page(Page::demo()?),
            Start::Files(files) => files
                .into_iter()
                .for_each(|(path, recording, stream)| app.show_page(Page::file(path, recording, stream))),
        }
        Ok(app)
    }

    /// What goes on while the window is hidden, too.
    pub fn keep_up(&mut self) {
        while let Some(finish) = self.jobs.next_finished() {
            finish(self);
        }
        self.follow_gpus();
        if let Some(warning) = self.space.check(&self.recording()) {
            self.toasts.error(&warning);
            crate::desktop::notify(warning);
        }
        if self.recording() == RecordingState::Failed && self.jobs.current_label().is_none() {
            // The player may be in the game, and must hear of it.
            self.perform_with(Action::ToggleRecording, true);
        }
        self.apply_games_preset();
        self.monitor().inspect(|_| self.ctx.request_repaint_after(HIDDEN_REPAINT));
    }

    pub fn draw(&mut self, ui: &mut Ui) {
        theme::follow(ui.ctx());
        if self.dialog.is_none() {
            Command::pressed(ui).into_iter().for_each(|command| self.run(command));
        }
        let dropped = ui.input(|input| input.raw.dropped_files.clone());
        dropped.iter().for_each(|file| self.open(file.path().to_owned()));

        let commands = if self.is_compact { self.compact_ui(ui) } else { self.panels_ui(ui) };
        commands.into_iter().for_each(|command| self.run(command));
        self.dialog_ui(ui.ctx());
        self.toasts.ui(ui.ctx());
        self.page().settle();
        self.update_title();
        if self.page().view.is_following {
            let is_focused = ui.input(|input| input.focused);
            ui.ctx().request_repaint_after(if is_focused { FOCUSED_REPAINT } else { UNFOCUSED_REPAINT });
        }
    }

    fn page(&mut self) -> &mut Page {
        &mut self.pages[self.shown]
    }

    fn recording(&self) -> RecordingState {
        self.monitor().map(|monitor| monitor.recording()).unwrap_or_default()
    }

    /// The title says what is going on while the window is only an entry in the task bar.
    fn update_title(&mut self) {
        let page = &self.pages[self.shown];
        let recording = matches!(self.recording(), RecordingState::Recording { .. }).then(|| "Recording".to_owned());
        let subject = page.game().filter(|_| page.data.monitor().is_some()).unwrap_or_else(|| page.data.name());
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
        self.keep_up();
    }

    fn ui(&mut self, ui: &mut Ui, _: &mut eframe::Frame) {
        self.draw(ui);
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.remember_window();
        self.jobs.wait_for_all();
        if let Some(Err(error)) = self.monitor().and_then(|monitor| monitor.stop_recording()) {
            crate::cli::tell(format_args!("error: {error}"));
        }
    }
}
