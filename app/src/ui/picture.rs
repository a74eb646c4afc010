//! The timeline and its figures as a PNG. It is drawn without a window, so it has every track and no pointer.

use std::path::PathBuf;
use std::sync::Arc;

use eframe::egui::{self, CentralPanel, Panel, RawInput, Rect, Ui, pos2, vec2};
use frameglass_backend::analysis::Analyst;
use frameglass_backend::counter::{Catalogue, Pick};
use frameglass_backend::event::TableId;
use frameglass_backend::session::Recording;
use frameglass_backend::time::Span;

use super::answers::answer;
use super::data::Data;
use super::page::Page;
use super::timeline::Timeline;
use super::view::View;
use super::{statistics, theme};
use canvas::Canvas;

mod canvas;

const WIDTH: f32 = 1280.0;
const PIXELS_PER_POINT: f32 = 1.5;
const HEIGHT_WITHOUT_TRACKS: f32 = 300.0;
const LEAST_HEIGHT: f32 = 640.0;
const TRACK_HEIGHT: f32 = 72.0;
/// The first loads the fonts, and the second finds the sizes.
const PASSES: usize = 3;

pub struct Picture {
    data: Data,
    catalogue: Arc<Catalogue>,
    stream: Option<TableId>,
    tracks: Vec<Pick>,
    view: View,
}

impl Picture {
    pub(super) fn of_page(page: &mut Page) -> Self {
        let (catalogue, view) = (page.catalogue(), View { is_following: false, ..page.view });
        Self { data: page.data.clone(), catalogue, stream: page.stream, tracks: page.tracks.clone(), view }
    }

    /// With no `tracks`, it has those that the window would show.
    pub fn of_file(
        path: PathBuf,
        recording: Recording,
        stream: Option<TableId>,
        range: Option<Span>,
        tracks: Vec<Pick>,
    ) -> Self {
        let mut page = Page::file(path, recording, stream);
        page.view.span = range.unwrap_or(page.view.span);
        if !tracks.is_empty() {
            page.tracks = tracks;
        }
        Self::of_page(&mut page)
    }

    pub fn png(mut self) -> anyhow::Result<Vec<u8>> {
        let store = self.data.snapshot();
        let focus = store.focus(self.stream);
        self.tracks.retain(|pick| self.catalogue.plotted(pick).is_some());
        let findings = Analyst::new(focus).findings(self.view.span.union(self.view.range()));
        let answer = answer(focus, &findings, self.view.range());
        let game = focus.game();
        let title = [
            game.map(|game| game.name.as_str()),
            store.setup.gpu.as_ref().map(|gpu| gpu.name.as_str()),
            focus.is_sampled().then_some("sampled"),
            self.data.is_replay().then_some("demo replay"),
        ];
        let (title, mut timeline) =
            (title.into_iter().flatten().collect::<Vec<_>>().join("  ·  "), Timeline::default());
        timeline.waits_for_file = true;
        let mut draw = |ui: &mut Ui| {
            Panel::top("title").frame(theme::bar_frame()).show(ui, |ui| ui.label(theme::strong(&title)));
            Panel::right("statistics")
                .frame(theme::side_frame())
                .exact_size(frameglass_backend::settings::WindowState::default().statistics_width)
                .show(ui, |ui| statistics::ui(ui, &answer, &mut self.view));
            CentralPanel::default().frame(theme::plot_frame()).show(ui, |ui| {
                focus.stream.inspect(|_| answer.headline_ui(ui));
                timeline.ui(
                    ui,
                    (focus, &self.catalogue, &findings),
                    &mut self.view,
                    &mut self.tracks.clone(),
                    &self.data,
                );
            });
        };

        let size = vec2(WIDTH, LEAST_HEIGHT.max(HEIGHT_WITHOUT_TRACKS + TRACK_HEIGHT * self.tracks.len() as f32));
        let (ctx, mut canvas) = (egui::Context::default(), Canvas::new(size, PIXELS_PER_POINT));
        theme::install(&ctx);
        let mut input =
            RawInput { screen_rect: Some(Rect::from_min_size(pos2(0.0, 0.0), size)), ..RawInput::default() };
        input.viewports.entry(input.viewport_id).or_default().native_pixels_per_point = Some(PIXELS_PER_POINT);
        let mut shapes = Vec::new();
        for _ in 0..PASSES {
            let mut output = ctx.run_ui(input.clone(), &mut draw);
            canvas.load_fonts(&mut output.textures_delta);
            shapes = output.shapes;
        }
        canvas.paint(&ctx.tessellate(shapes, PIXELS_PER_POINT));
        Ok(canvas.png()?)
    }
}
