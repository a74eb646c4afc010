//! One bar for each frame, as tall as the frame was long. Where frames share a pixel, the worst one is shown.

use eframe::egui::{
    self, Align, Align2, Color32, Layout, Mesh, Rangef, Rect, Sense, Stroke, StrokeKind, Ui, UiBuilder, pos2, vec2,
};
use frameglass_backend::counter::Series;
use frameglass_backend::event::TableId;
use frameglass_backend::store::{Focus, Frame, PAUSE_NS, frame_columns};
use frameglass_backend::time::Span;

use super::Scene;
use super::axis::{Axis, SoftLimit};
use super::track::value_ui;
use crate::format;
use crate::ui::theme;
use crate::ui::view::View;

const TARGETS_FPS: [u32; 7] = [30, 40, 60, 90, 120, 144, 240];
/// Frames of a game that is capped at the target scatter a little around it.
const TARGET_SLACK: f64 = 1.1;
/// Longer frames are cut off, so that one hitch does not flatten all the others.
const TALLEST_BAR_IN_MEANS: f64 = 5.0;

#[derive(Default)]
struct Bars {
    made_for: Option<(Axis, Option<TableId>, u64)>,
    /// With their height in milliseconds.
    bars: Vec<(Span, f64)>,
    pauses: Vec<Span>,
    top: SoftLimit,
}

impl Bars {
    fn update(&mut self, focus: Focus<'_>, axis: Axis) {
        let key = (axis, focus.stream_id(), focus.store.revision());
        if self.made_for.replace(key) == Some(key) {
            return;
        }
        (self.bars, self.pauses) = (Vec::new(), Vec::new());
        let Some(stream) = focus.stream else { return };
        let columns = axis.columns();
        let pauses_in = |span| stream.frames(span).filter(Frame::is_pause).map(|frame| frame.span);
        if stream.rows_near(axis.span) <= columns.len() {
            self.bars.extend(
                stream
                    .frames(axis.span)
                    .filter(|frame| frame.is_timed)
                    .filter_map(|frame| Some((frame.span, frame.milliseconds()?))),
            );
            self.pauses.extend(pauses_in(axis.span));
        } else {
            let times = Series::raw(frame_columns::TIME);
            let worst = focus.over_pixels(columns.clone()).points(&times).into_iter().map(|point| point.max);
            let worst: Vec<_> = columns.into_iter().zip(worst).collect();
            let holes = worst.chunk_by(|a, b| a.1.is_nan() == b.1.is_nan()).filter(|run| run[0].1.is_nan());
            self.pauses.extend(holes.flat_map(|run| pauses_in(run[0].0.union(run[run.len() - 1].0))));
            self.bars.extend(worst.iter().filter(|(_, ms)| !ms.is_nan()));
        }
    }

    fn top_ms(&mut self) -> f64 {
        let heights = || self.bars.iter().map(|(_, ms)| *ms);
        let mean_ms = heights().sum::<f64>() / self.bars.len() as f64;
        self.top.covering(heights().fold(0.0, f64::max).min(mean_ms * TALLEST_BAR_IN_MEANS), "ms")
    }

    fn paint(
        &self,
        painter: &egui::Painter,
        axis: Axis,
        y_range: Rangef,
        top_ms: f64,
        colour_of: impl Fn(f64) -> Color32,
    ) {
        let mut mesh = Mesh::default();
        for (span, ms) in &self.bars {
            let mut x_range = axis.x_range_of(*span);
            x_range.max -= if x_range.span() >= 4.0 { 1.0 } else { 0.0 };
            let height = (y_range.span() * (ms / top_ms).min(1.0) as f32).max(1.0);
            mesh.add_colored_rect(Rect::from_x_y_ranges(x_range, y_range.max - height..=y_range.max), colour_of(*ms));
        }
        painter.with_clip_rect(Rect::from_x_y_ranges(axis.x_range, y_range)).add(mesh);
    }
}

pub struct Strip {
    target_fps: u32,
    on_view: Bars,
    overview: Bars,
}

impl Default for Strip {
    fn default() -> Self {
        Self { target_fps: 60, on_view: Bars::default(), overview: Bars::default() }
    }
}

/// The longest frame in the pixel at a time.
pub fn worst_frame_at(scene: Scene<'_>, time_ns: i64) -> Option<Frame> {
    scene
        .focus
        .stream?
        .frames(Span::new(time_ns, time_ns + scene.axis.column_ns))
        .max_by_key(|frame| frame.span.length_ns())
}

impl Strip {
    fn target_ms(&self) -> f64 {
        1000.0 / f64::from(self.target_fps)
    }

    fn colour_of(&self, frame_ms: f64) -> Color32 {
        match frame_ms / self.target_ms() / TARGET_SLACK {
            ..=1.0 => theme::blue(),
            ..=2.0 => theme::orange(),
            _ => theme::vermilion(),
        }
    }

    /// All frames, with a box around those on view. Clicking or dragging moves the box.
    pub fn overview_ui(&mut self, ui: &mut Ui, focus: Focus<'_>, view: &mut View, x_range: Rangef) {
        let (id, row) = ui.allocate_space(vec2(ui.available_width(), theme::OVERVIEW_HEIGHT));
        let (rect, axis) =
            (Rect::from_x_y_ranges(x_range, row.y_range()), Axis::new(ui, view, view.extent.union(view.span), x_range));
        if let Some(pointer) = ui.interact(rect, id, Sense::CLICK | Sense::DRAG).interact_pointer_pos() {
            view.pan(axis.time_at(pointer.x) - view.span.start_ns.midpoint(view.span.end_ns));
        }
        self.overview.update(focus, axis);
        let (painter, top_ms) = (ui.painter(), self.overview.top_ms());
        painter.text(pos2(rect.left() - 6.0, rect.center().y), Align2::RIGHT_CENTER, "All", theme::SMALL, theme::dim());
        painter.rect_filled(rect, 2, theme::panel());
        self.overview.paint(painter, axis, rect.y_range(), top_ms, |ms| self.colour_of(ms).gamma_multiply(0.55));
        painter.rect_stroke(
            Rect::from_x_y_ranges(axis.x_range_of(view.span), rect.y_range()),
            2,
            Stroke::new(1.0, theme::muted()),
            StrokeKind::Inside,
        );
    }

    /// Returns where the bars are.
    pub fn ui(&mut self, ui: &mut Ui, scene: Scene<'_>) -> Rect {
        let axis = scene.axis;
        let (_, whole) = ui.allocate_space(vec2(
            axis.x_range.max - ui.cursor().left(),
            theme::STRIP_HEIGHT + theme::TRACK_HEADER_HEIGHT + theme::BAND_HEIGHT,
        ));
        let (header, bars) = whole.split_top_bottom_at_y(whole.top() + theme::TRACK_HEADER_HEIGHT);
        let (bars, band) = bars.split_top_bottom_at_y(bars.bottom() - theme::BAND_HEIGHT);
        self.header_ui(
            &mut ui.new_child(UiBuilder::new().max_rect(header).layout(Layout::left_to_right(Align::Center))),
            scene,
        );

        (!scene.is_reading).then(|| self.on_view.update(scene.focus, axis));
        let (painter, y_range, top_ms) = (ui.painter(), bars.y_range(), self.on_view.top_ms());
        axis.paint_grid(painter, y_range, "0", &format::mark(top_ms, "ms"));
        self.on_view.paint(painter, axis, y_range, top_ms, |ms| self.colour_of(ms));
        super::band::paint(painter, scene, y_range, Rangef::new(band.top() + 2.0, band.bottom()));
        for pause in &self.on_view.pauses {
            axis.paint_gap(painter, y_range, *pause, &format!("Pause of {}", format::length(pause.seconds())));
        }
        let times = scene.catalogue.value(frame_columns::TIME);
        for gap in scene.focus.gaps_in(&times).iter().filter(|gap| gap.span.overlap_ns(axis.span) > 0) {
            axis.paint_gap(painter, y_range, gap.span, &crate::ui::toasts::sentence(gap.reason.label()));
        }
        for multiple in [1, 2].into_iter().filter(|multiple| f64::from(*multiple) * self.target_ms() < top_ms) {
            let y = y_range.max - y_range.span() * (f64::from(multiple) * self.target_ms() / top_ms) as f32;
            painter.hline(axis.x_range, y, Stroke::new(1.0, theme::text().gamma_multiply(0.35)));
            if y_range.shrink(18.0).contains(y) {
                painter.text(
                    pos2(axis.x_range.min - 6.0, y),
                    Align2::RIGHT_CENTER,
                    format!("{} FPS", self.target_fps / multiple),
                    theme::SMALL,
                    theme::dim(),
                );
            }
        }
        Rect::from_x_y_ranges(axis.x_range, y_range)
    }

    fn header_ui(&mut self, ui: &mut Ui, scene: Scene<'_>) {
        theme::swatch_ui(ui, theme::blue());
        ui.label("Frames");
        let is_stopped = scene
            .focus
            .stream
            .and_then(|stream| stream.span())
            .is_some_and(|span| scene.axis.span.end_ns - span.end_ns > PAUSE_NS);
        if let Some(frame) = scene.cursor_ns.and_then(|time_ns| worst_frame_at(scene, time_ns)) {
            value_ui(ui, theme::strong(format::optional(frame.milliseconds(), "ms")), 60.0);
            let span_ms = frame.gpu.filter(|_| frame.gpu_busy_ms.is_none()).map(|gpu| gpu.milliseconds() as f32);
            let compile_ms = scene.focus.raw_value(frame_columns::COMPILE_TIME, frame.span).filter(|ms| *ms > 0.0);
            let parts: String = [
                ("CPU", frame.cpu_ms),
                ("GPU", frame.gpu_busy_ms),
                ("GPU span", span_ms),
                ("compiling", compile_ms.map(|ms| ms as f32)),
            ]
            .into_iter()
            .filter_map(|(name, ms)| Some(format!("   {name} {}", format::quantity(ms?.into(), "ms"))))
            .collect();
            let cause =
                scene.findings.stutters_in(frame.span).first().map(|stutter| format!("   {}", stutter.cause.label()));
            ui.label(
                theme::quiet(format!("frame {}{parts}{}", frame.number, cause.unwrap_or_default())).font(theme::SMALL),
            );
        } else if is_stopped && scene.is_following {
            ui.label(theme::quiet("The game has stopped presenting").font(theme::SMALL));
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            let choices = TARGETS_FPS.map(|fps| (fps, format!("target {fps} FPS")));
            self.target_fps = theme::small_menu(ui, self.target_fps, &choices).unwrap_or(self.target_fps);
        });
    }
}
