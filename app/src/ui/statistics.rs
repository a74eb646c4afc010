//! Frame statistics of the selection, or else of the range on view, with the slowest frames a click away.

use eframe::egui::{Align, Button, Layout, RichText, ScrollArea, Ui};
use frameglass_backend::event::TableId;
use frameglass_backend::report::FrameStats;
use frameglass_backend::store::{Focus, Frame, frame_columns as columns};
use frameglass_backend::time::Span;

use super::theme;
use super::throttled::Throttled;
use super::view::View;
use crate::format;

const SLOWEST_COUNT: usize = 10;
const PRESENT_MODES: [&str; 4] = ["Immediate", "Mailbox", "Vsync", "Relaxed vsync"];

/// The stream, the range and how many frames are near it.
type Inputs = (Option<TableId>, Span, usize);

#[derive(Default)]
pub struct Statistics(Throttled<Inputs, (FrameStats, Vec<Frame>, Details)>);

/// A name, a value and what it means.
type Row = (&'static str, String, &'static str);

/// Where the frames' time went, as far as the probe can tell for this game.
struct Details {
    rows: Vec<Row>,
    doubt: Option<String>,
}

impl Details {
    fn of(focus: Focus<'_>, range: Span) -> Self {
        let value = |id| focus.raw_value(id, range);
        let time = |name, ms: Option<f64>, meaning| Some((name, format::quantity(ms?, "ms"), meaning));
        let waits = [columns::ACQUIRE_WAIT, columns::PRESENT_WAIT].into_iter().filter_map(value).reduce(|a, b| a + b);
        let mode = value(columns::PRESENT_MODE)
            .map(|mode| PRESENT_MODES.get(mode as usize).filter(|_| mode.fract() == 0.0).unwrap_or(&"Changed"));
        let rows = [
            time("GPU time", value(columns::GPU_BUSY), "Mean time that the GPU worked on a frame; when it nears the frame time, the game is GPU-bound")
                .or_else(|| time("GPU span", value(columns::GPU_SPAN), "Mean time from the GPU's first work on a frame to its last. It includes idle time, so it cannot show that a game is GPU-bound")),
            time("CPU time", value(columns::CPU), "Mean CPU time of the presenting thread in a frame"),
            time("Waiting", waits, "Mean time blocked in acquire and present, for vsync or the GPU"),
            value(columns::COMPILES).map(|count| ("Compiles", format!("{count:.0}"), "Pipelines and shaders that the game compiled or linked")),
            mode.map(|mode| ("Present mode", (*mode).to_owned(), "What the game asked for; the driver or desktop may overrule it")),
        ];
        let doubt = focus.cross_check_gpu_time(range).err().map(|doubt| doubt.to_string());
        Self { rows: rows.into_iter().flatten().collect(), doubt }
    }
}

fn row_ui(ui: &mut Ui, (name, value, meaning): &Row) {
    ui.horizontal(|ui| {
        ui.label(theme::quiet(*name)).on_hover_text(*meaning);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.label(theme::strong(value)));
    });
}

fn measure(focus: Focus<'_>, range: Span) -> (FrameStats, Vec<Frame>, Details) {
    let mut slowest: Vec<Frame> = Vec::new();
    let frames = focus.stream.into_iter().flat_map(|stream| stream.frames(range)).inspect(|frame| {
        let place = slowest.partition_point(|slower| slower.span.length_ns() >= frame.span.length_ns());
        if frame.is_timed && place < SLOWEST_COUNT {
            slowest.insert(place, *frame);
            slowest.truncate(SLOWEST_COUNT);
        }
    });
    (FrameStats::new(frames), slowest, Details::of(focus, range))
}

impl Statistics {
    pub fn ui(&mut self, ui: &mut Ui, focus: Focus<'_>, view: &mut View) {
        let range = view.range();
        let key =
            (focus.stream.map(|table| table.spec.id), range, focus.stream.map_or(0, |table| table.rows_near(range)));
        let (stats, slowest, details) = self.0.get(ui.ctx(), key, || measure(focus, range));

        ui.label(theme::quiet(format!(
            "{}, {}",
            if view.selection.is_some() { "Selection" } else { "In view" },
            format::length(range.seconds())
        )));
        if stats.frames == 0 {
            ui.label(theme::quiet("No frames"));
            return;
        }
        let mean_ms = format::optional(stats.avg_fps.map(|fps| 1000.0 / fps), "ms");
        ui.label(theme::strong(mean_ms).font(theme::HEADLINE)).on_hover_text("Mean frame time");
        let rows = [
            ("Average", format::optional(stats.avg_fps, "FPS"), "Frames divided by the time they took"),
            ("1 % low", format::optional(stats.low1_fps, "FPS"), "From the mean time of the slowest 1 % of frames"),
            ("Median", format::optional(stats.p50_ms, "ms"), "Half of the frames took this long or less"),
            ("99th percentile", format::optional(stats.p99_ms, "ms"), "99 % of the frames took this long or less"),
            ("Frames", stats.frames.to_string(), "Present calls of the game"),
        ];
        let pauses = (!stats.pauses.is_empty()).then(|| {
            (
                "Pauses",
                stats.pauses.len().to_string(),
                "Over two seconds without a frame; left out of the figures above",
            )
        });
        rows.into_iter().chain(pauses).for_each(|row| row_ui(ui, &row));
        if !details.rows.is_empty() {
            ui.separator();
            details.rows.iter().for_each(|row| row_ui(ui, row));
        }
        if let Some(doubt) = &details.doubt {
            ui.label(RichText::new(doubt).color(theme::ORANGE));
        }

        ui.separator();
        ui.label(theme::quiet("Slowest frames"));
        ScrollArea::vertical().show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            for frame in slowest {
                let time = RichText::new(format::quantity(frame.span.milliseconds(), "ms")).color(theme::STRONG);
                let row = Button::new(format::clock(frame.span.end_ns - view.origin_ns, 2))
                    .right_text(time)
                    .frame_when_inactive(false);
                let row = ui.add_sized([ui.available_width(), theme::ROW_HEIGHT], row);
                if row.on_hover_text(format!("Zoom to frame {}", frame.number)).clicked() {
                    view.show_frame(frame.span);
                }
            }
        });
    }
}
