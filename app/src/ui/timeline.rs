//! The overview, the ruler, the frame strip and the tracks, on one time axis with one cursor.

use std::thread::JoinHandle;

use eframe::egui::{Rangef, Rect, Sense, Ui};
use frameglass_backend::analysis::Findings;
use frameglass_backend::counter::{Catalogue, Pick, Series};
use frameglass_backend::store::{Focus, frame_columns};
use frameglass_backend::time::Span;

use super::data::Data;
use super::view::View;
use super::{Command, theme};
use axis::Axis;
use stack::Stack;
use stalls::Stalls;
use strip::Strip;

mod axis;
mod band;
mod controls;
mod curve;
mod gestures;
mod heat_map;
mod lanes;
mod no_game;
mod overlay;
mod stack;
mod stalls;
mod strip;
mod track;

/// Keeps the plots clear of the scroll bar.
const RIGHT_MARGIN: f32 = 10.0;
/// A picture that needs more blocks than this from a file waits for another thread to read them.
const MOST_BLOCKS_READ_AT_ONCE: usize = 6;

/// What every part of the timeline draws from.
#[derive(Clone, Copy)]
struct Scene<'a> {
    focus: Focus<'a>,
    catalogue: &'a Catalogue,
    findings: &'a Findings,
    axis: Axis,
    /// What the figures in the headers are about.
    range: Span,
    cursor_ns: Option<i64>,
    is_following: bool,
    /// The rows on view are on their way from the file.
    is_reading: bool,
    /// For slow work on another thread. Without it, that work is waited for.
    data: Option<&'a Data>,
}

/// The data, its counters and what the analysis found in it.
pub type Shown<'a> = (Focus<'a>, &'a Catalogue, &'a Findings);

#[derive(Default)]
pub struct Timeline {
    strip: Strip,
    stalls: Stalls,
    stack: Stack,
    no_game: no_game::Card,
    drag_start_ns: Option<i64>,
    /// With the axis that it reads for.
    reader: Option<(Axis, JoinHandle<()>)>,
    /// For a picture, which is drawn only once.
    pub waits_for_file: bool,
}

fn x_range_in(ui: &Ui) -> Rangef {
    let whole = ui.available_rect_before_wrap();
    (whole.left() + theme::GUTTER_WIDTH..=whole.right() - RIGHT_MARGIN).into()
}

impl Scene<'_> {
    fn new<'a>((focus, catalogue, findings): Shown<'a>, axis: Axis, view: &View) -> Scene<'a> {
        let (range, is_following) = (view.range(), view.is_following);
        Scene { focus, catalogue, findings, axis, range, cursor_ns: None, is_following, is_reading: false, data: None }
    }
}

impl Timeline {
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        shown: Shown<'_>,
        view: &mut View,
        picks: &mut Vec<Pick>,
        data: &Data,
    ) -> Option<Command> {
        let (focus, x_range) = (shown.0, x_range_in(ui));
        self.strip.overview_ui(ui, focus, view, x_range);

        let area = Rect::from_x_y_ranges(x_range, ui.available_rect_before_wrap().y_range());
        let response = ui.interact(area, ui.scope_id().with("timeline"), Sense::CLICK | Sense::DRAG);
        gestures::apply(ui, &response, Axis::new(ui, view, view.span, x_range), view, &mut self.drag_start_ns);
        let mut scene = Scene::new(shown, Axis::new(ui, view, view.span, x_range), view);
        let pointer = ui.input(|input| input.pointer.hover_pos()).filter(|_| ui.rect_contains_pointer(area));
        scene.cursor_ns = pointer.map(|pointer| scene.axis.time_at(pointer.x));
        scene.data = Some(data).filter(|_| !self.waits_for_file);
        scene.is_reading = self.read_ahead(ui, scene, picks);

        let ruler = scene.axis.ruler_ui(ui);
        let (strip, command) = match focus.stream {
            Some(_) => (self.strip.ui(ui, scene), None),
            None if let Some(samples) = &focus.store.pc_samples => {
                self.stalls.ui(ui, scene, samples);
                (Rect::NOTHING, None)
            }
            None => (Rect::NOTHING, self.no_game.ui(ui, data)),
        };
        let is_on_strip = response.clicked() && pointer.is_some_and(|pointer| strip.contains(pointer));
        match scene.cursor_ns.filter(|_| is_on_strip).and_then(|time_ns| strip::worst_frame_at(scene, time_ns)) {
            Some(frame) => view.show_frame(frame.span),
            None if response.clicked() => view.selection = None,
            None => {}
        }
        let (painter, tracks_top) = (ui.painter_at(area), ui.cursor().top());
        overlay::shade_frames(&painter.with_clip_rect(area.with_min_y(tracks_top)), scene);
        let command = self.stack.ui(ui, scene, picks, data).or(command);

        let has_strip = focus.stream.is_some() || focus.store.pc_samples.is_some();
        let top = if has_strip { ruler.bottom() } else { tracks_top };
        overlay::paint_markers(&painter, scene, top + theme::TRACK_HEADER_HEIGHT + 8.0);
        view.selection.inspect(|selection| overlay::paint_selection(&painter, scene, *selection));
        overlay::paint_cursor(&painter, scene, view.origin_ns, ruler, top);
        command
    }

    /// For a game on another machine, where nothing can be installed from here.
    pub fn set_remote(&mut self, is_remote: bool) {
        self.no_game.is_remote = is_remote;
    }

    /// The frames alone.
    pub fn compact_ui(&mut self, ui: &mut Ui, shown: Shown<'_>, view: &View) {
        self.strip.ui(ui, Scene::new(shown, Axis::new(ui, view, view.span, x_range_in(ui)), view));
    }

    /// Has another thread draw up what the axis needs from a file. Returns whether that is still going on.
    fn read_ahead(&mut self, ui: &Ui, scene: Scene<'_>, picks: &[Pick]) -> bool {
        let axis = scene.axis;
        let is_reading = self.reader.as_ref().is_some_and(|(_, thread)| !thread.is_finished());
        // Once it has been read, it is drawn even if not all of it stayed in the cache.
        let was_read = !is_reading && self.reader.as_ref().is_some_and(|(read, _)| *read == axis);
        let Some(data) = scene.data.filter(|data| !was_read && data.monitor().is_none()) else { return false };
        let mut series = stack::series(scene.catalogue, picks);
        series.push(Series::raw(frame_columns::TIME));
        if scene.focus.blocks_to_read(&series, axis.span, axis.column_ns) <= MOST_BLOCKS_READ_AT_ONCE {
            return false;
        }
        if !is_reading {
            let (data, stream) = (data.clone(), scene.focus.stream_id());
            let read = move || {
                let store = data.store();
                let mut pixels = store.focus(stream).over_pixels(axis.columns());
                series.iter().for_each(|series| drop(pixels.points(series)));
            };
            self.reader = Some((axis, std::thread::spawn(read)));
        }
        ui.ctx().request_repaint_after(std::time::Duration::from_millis(16));
        true
    }
}
