//! The panel beside the timeline: figures of the selection, or else of the range on view, with its stutters and slowest
//! frames a click away.

use eframe::egui::text::LayoutJob;
use eframe::egui::{Align, Button, Label, Layout, RichText, ScrollArea, TextFormat, Ui};
use frameglass_backend::analysis::{Cause, Findings, Stutter, setup};
use frameglass_backend::report::FrameStats;
use frameglass_backend::store::{Focus, Frame, FrameTimes, frame_columns as columns};
use frameglass_backend::time::Span;

use super::answers::Answer;
use super::glance::{self, Tile};
use super::view::View;
use super::{Command, theme};
use crate::format;

const SLOWEST_COUNT: usize = 10;

/// A name, a value and what it means.
type Row = (&'static str, String, &'static str);

pub struct Figures {
    stats: FrameStats,
    pub tiles: Vec<Tile>,
    is_sampled: bool,
    /// With the cause, if it is a stutter.
    slowest: Vec<(Frame, Option<Cause>)>,
    stutters: usize,
    /// Where the frames' time went, as far as the probe can tell for this game.
    details: Vec<Row>,
    doubt: Option<String>,
}

impl Figures {
    pub fn of(focus: Focus<'_>, findings: &Findings, range: Span) -> Self {
        let stutters = findings.stutters_in(range);
        let cause = |frame: &Frame| {
            let place = stutters.binary_search_by_key(&frame.number, |stutter| stutter.frame);
            place.ok().map(|place| stutters[place].cause)
        };
        // A stutter in a fast scene matters more than a usual frame of a slow one.
        let weight = |(frame, cause): &(Frame, Option<Cause>)| (cause.is_some(), frame.span.length_ns());
        let mut slowest = Vec::new();
        let times = FrameTimes::new(focus.stream, range, |frame| {
            let entry = (*frame, cause(frame));
            let place = slowest.partition_point(|slower| weight(slower) >= weight(&entry));
            if frame.is_timed && place < SLOWEST_COUNT {
                slowest.insert(place, entry);
                slowest.truncate(SLOWEST_COUNT);
            }
        });
        let stats = FrameStats::of(times);
        Self {
            tiles: glance::tiles(focus, &stats, range),
            stats,
            is_sampled: focus.is_sampled(),
            slowest,
            stutters: stutters.len(),
            details: details(focus, range),
            doubt: focus.cross_check_gpu_time(range).err().map(|doubt| doubt.to_string()),
        }
    }

    fn rows(&self) -> impl Iterator<Item = Row> {
        let stats = &self.stats;
        let counts = match self.is_sampled {
            true => vec![(
                "Samples",
                stats.frames.to_string(),
                "This log holds only some frames, and the figures are of those",
            )],
            false => vec![
                ("Frames", stats.frames.to_string(), "Present calls of the game"),
                ("Stutters", self.stutters.to_string(), "Frames at least twice as long as those around them"),
            ],
        };
        let pauses = (!stats.pauses.is_empty()).then(|| {
            (
                "Pauses",
                stats.pauses.len().to_string(),
                "Over two seconds without a frame; left out of the figures above",
            )
        });
        let rows = [
            ("Median", format::optional(stats.p50_ms, "ms"), "Half of the frames took this long or less"),
            ("99th percentile", format::optional(stats.p99_ms, "ms"), "99 % of the frames took this long or less"),
        ];
        rows.into_iter().chain(counts).chain(pauses)
    }
}

fn details(focus: Focus<'_>, range: Span) -> Vec<Row> {
    let value = |id| focus.raw_value(id, range);
    let time = |name, ms: Option<f64>, meaning| Some((name, format::quantity(ms?, "ms"), meaning));
    let waits = [columns::ACQUIRE_WAIT, columns::PRESENT_WAIT].into_iter().filter_map(value).reduce(|a, b| a + b);
    let rows = [
        time("GPU time", value(columns::GPU_BUSY), "Mean time that the GPU worked on a frame; when it nears the frame time, the game is GPU-bound")
            .or_else(|| time("GPU span", value(columns::GPU_SPAN), "Mean time from the GPU's first work on a frame to its last. It includes idle time, so it cannot show that a game is GPU-bound")),
        time("CPU time", value(columns::CPU), "Mean CPU time of the presenting thread in a frame"),
        time("Waiting", waits, "Mean time blocked in acquire and present, for vsync or the GPU"),
        value(columns::COMPILES).map(|count| ("Compiles", format!("{count:.0}"), "Pipelines and shaders that the game compiled or linked")),
        setup::present_mode(focus, range).map(|mode| ("Present mode", mode.to_owned(), "What the game asked for; the driver or desktop may overrule it")),
    ];
    rows.into_iter().flatten().collect()
}

fn value_ui(ui: &mut Ui, value: &str) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.label(theme::strong(value)));
}

fn row_ui(ui: &mut Ui, (name, value, meaning): &Row) {
    ui.horizontal(|ui| {
        ui.label(theme::quiet(*name)).on_hover_text(*meaning);
        value_ui(ui, value);
    });
}

pub fn ui(ui: &mut Ui, answer: &Answer, view: &mut View) -> Option<Command> {
    let what = if view.selection.is_some() { "Selection" } else { "In view" };
    ui.label(theme::quiet(format!("{what}, {}", format::length(answer.range.seconds()))));
    let figures = &answer.figures;
    if figures.stats.frames == 0 {
        ui.label(theme::quiet("No frames"));
        return glance::ui(ui, &figures.tiles, 2).map(Command::Reveal);
    }
    let mean_ms = format::optional(figures.stats.avg_fps.map(|fps| 1000.0 / fps), "ms");
    let mut line = LayoutJob::default();
    line.append(&mean_ms, 0.0, TextFormat::simple(theme::HEADLINE, theme::bright()));
    let what = if figures.stats.frames == 1 { "this frame" } else { "a frame" };
    line.append(what, 6.0, TextFormat { valign: Align::Center, ..TextFormat::simple(theme::BODY, theme::muted()) });
    ui.label(line).on_hover_text("Mean frame time");
    let clicked = answer.stutter.is_none().then(|| glance::ui(ui, &figures.tiles, 2)).flatten();
    ScrollArea::vertical().show(ui, |ui| {
        match &answer.stutter {
            Some(stutter) => suspects_ui(ui, stutter),
            None => figures.rows().for_each(|row| row_ui(ui, &row)),
        }
        if let Some(summary) = answer.summary.as_ref().filter(|_| !figures.is_sampled) {
            ui.separator();
            for (limit, percent) in summary.percent_of_frames.iter().filter(|(_, percent)| **percent >= 0.5) {
                ui.horizontal(|ui| {
                    theme::swatch_ui(ui, theme::colour_of_limit(*limit));
                    ui.label(theme::quiet(limit.label()));
                    value_ui(ui, &format!("{percent:.0} %"));
                });
            }
        }
        if !figures.details.is_empty() {
            ui.separator();
            figures.details.iter().for_each(|row| row_ui(ui, row));
        }
        if let Some(doubt) = &figures.doubt {
            ui.label(RichText::new(doubt).color(theme::orange()));
        }
        ui.separator();
        if answer.stutter.is_none() {
            slowest_ui(ui, &figures.slowest, view);
        } else if ui.button("Back to all frames").clicked() {
            view.selection = None;
            view.show(view.extent);
        }
    });
    clicked.map(Command::Reveal)
}

fn suspects_ui(ui: &mut Ui, stutter: &Stutter) {
    let title = if stutter.suspects.is_empty() { "No counter differs much from" } else { "Differs most from" };
    ui.label(theme::quiet(format!("{title} the frames around")));
    for suspect in &stutter.suspects {
        ui.add(Label::new(theme::strong(&suspect.name)).truncate());
        ui.add_space(-3.0);
        ui.label(theme::quiet(suspect.change()).font(theme::SMALL));
    }
}

fn slowest_ui(ui: &mut Ui, slowest: &[(Frame, Option<Cause>)], view: &mut View) {
    ui.label(theme::quiet("Stutters and slowest frames"));
    ui.spacing_mut().item_spacing.y = 0.0;
    for (frame, cause) in slowest {
        let (at, took) =
            (format::clock(frame.span.end_ns - view.origin_ns, 2), format::optional(frame.milliseconds(), "ms"));
        let took = RichText::new(took).color(if cause.is_some() { theme::orange() } else { theme::bright() });
        let row =
            Button::new(cause.map_or(at.as_str(), |cause| cause.label())).right_text(took).frame_when_inactive(false);
        let row = ui.add_sized([ui.available_width(), theme::ROW_HEIGHT], row.truncate());
        if row.on_hover_text(format!("Zoom to frame {}, at {at}", frame.number)).clicked() {
            view.show_frame(frame.span);
        }
    }
}
