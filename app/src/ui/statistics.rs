//! Frame statistics of the selection, or else of the range on view, with the slowest frames a click away.

use eframe::egui::{Align, Button, Layout, RichText, ScrollArea, Ui};
use frameglass_backend::event::TableId;
use frameglass_backend::report::FrameStats;
use frameglass_backend::store::{Focus, Frame};
use frameglass_backend::time::Span;

use super::theme;
use super::throttled::Throttled;
use super::view::View;
use crate::format;

const SLOWEST_COUNT: usize = 10;

/// The stream, the range and how many frames are near it.
type Inputs = (Option<TableId>, Span, usize);

#[derive(Default)]
pub struct Statistics(Throttled<Inputs, (FrameStats, Vec<Frame>)>);

fn measure(focus: Focus<'_>, range: Span) -> (FrameStats, Vec<Frame>) {
    let mut slowest: Vec<Frame> = Vec::new();
    let frames = focus.stream.into_iter().flat_map(|stream| stream.frames(range)).inspect(|frame| {
        let place = slowest.partition_point(|slower| slower.span.length_ns() >= frame.span.length_ns());
        if frame.is_timed && place < SLOWEST_COUNT {
            slowest.insert(place, *frame);
            slowest.truncate(SLOWEST_COUNT);
        }
    });
    (FrameStats::new(frames), slowest)
}

impl Statistics {
    pub fn ui(&mut self, ui: &mut Ui, focus: Focus<'_>, view: &mut View) {
        let range = view.range();
        let key =
            (focus.stream.map(|table| table.spec.id), range, focus.stream.map_or(0, |table| table.rows_near(range)));
        let (stats, slowest) = self.0.get(ui.ctx(), key, || measure(focus, range));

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
        for (name, value, meaning) in rows.into_iter().chain(pauses) {
            ui.horizontal(|ui| {
                ui.label(theme::quiet(name)).on_hover_text(meaning);
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.label(theme::strong(value)));
            });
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
