//! The header and the plot of one counter, or of several that are overlaid.

use std::sync::Arc;

use eframe::egui::{self, Align, Align2, Color32, Label, Layout, Mesh, Rangef, Rect, Ui, pos2, vec2};
use frameglass_backend::counter::{Kind, Pick, Scale, Series};
use frameglass_backend::event::TableId;
use frameglass_backend::sources;
use frameglass_backend::store::{Focus, Outline, Plot, Point};
use frameglass_backend::time::{MILLISECOND, SECOND, Span};

use super::Scene;
use super::axis::{Axis, SoftLimit};
use super::curve::{Area, Curve};
use crate::format;
use crate::ui::background::Background;
use crate::ui::theme;
use crate::ui::throttled::Throttled;

/// A live header shows the mean of this much of the latest data, unless that is older than `STALE_NS`.
const LATEST_NS: i64 = 250 * MILLISECOND;
const STALE_NS: i64 = 3 * SECOND / 2;
/// A maximum further above the data than this is not drawn, since it would flatten the plot.
const MOST_HEADROOM: f64 = 5.0;

/// A pick that has a counter here.
pub struct Member {
    /// Among all picks.
    pub place: usize,
    pub pick: Pick,
    pub series: Series,
}

/// What curves were last reduced for.
#[derive(Default)]
pub struct DrawnFor(Option<(Axis, Option<TableId>, u64)>);

impl DrawnFor {
    /// While rows are being read from a file, the curves that are there stay, and are drawn at their times.
    pub fn is_outdated(&mut self, scene: Scene<'_>) -> bool {
        let key = (scene.axis, scene.focus.stream_id(), scene.focus.store.revision());
        !scene.is_reading && self.0.replace(key) != Some(key)
    }
}

#[derive(Default)]
pub struct Track {
    drawn_for: DrawnFor,
    /// Whose frames the lines were made for.
    stream: Option<TableId>,
    lines: Vec<Line>,
    /// The first line's maximum, which has no name, and its guides.
    limits: Vec<(String, Curve, f64)>,
    top: SoftLimit,
    /// Kept for its memory.
    mesh: Arc<Mesh>,
}

struct Line {
    scale: Scale,
    series: Series,
    curve: Curve,
    extremes: (f64, f64),
    /// Only while so many samples are on view, or selected, that it is needed.
    outline: Option<Arc<Outline>>,
    outliner: Background<u64, Outline>,
    /// Over the range, whether that still lacks its extremes, and the latest value.
    figures: Throttled<(Span, u64, bool), (Point, bool, f64)>,
}

fn plot_of<'a>(focus: Focus<'a>, scale: Scale, series: &'a Series) -> Plot<'a> {
    Plot { focus, series, is_per_frame: scale == Scale::PerFrame }
}

/// Such a track is only a header, and leaves its room to those that have something to show.
pub fn waits_for_game(scene: Scene<'_>, scale: Scale, series: &Series) -> bool {
    scene.focus.stream.is_none() && (scale == Scale::PerFrame || series.inputs().any(sources::is_of_game))
}

/// Overlaid lines that would have the same colour get the next ones.
fn colours(members: &[Member]) -> Vec<Color32> {
    let mut colours = Vec::new();
    for Member { pick, .. } in members {
        let own = theme::colour_of_track(pick);
        let others = frameglass_backend::counter::Hue::ALL.map(theme::colour_of_hue);
        colours.push([own].into_iter().chain(others).find(|colour| !colours.contains(colour)).unwrap_or(own));
    }
    colours
}

impl Track {
    pub fn ui(&mut self, header: &mut Ui, plot: Option<(&Ui, Rect)>, scene: Scene<'_>, members: &[Member]) {
        let drawn = self.lines.iter().map(|line| (line.scale, &line.series));
        if self.stream != scene.focus.stream_id() || !drawn.eq(members.iter().map(|it| (it.pick.scale, &it.series))) {
            *self = Self {
                stream: scene.focus.stream_id(),
                lines: members.iter().map(Line::new).collect(),
                ..Self::default()
            };
        }
        for line in &mut self.lines {
            line.gets_outline(header.ctx(), scene).then(|| self.drawn_for = DrawnFor::default());
        }
        if self.drawn_for.is_outdated(scene) {
            let columns = scene.axis.columns();
            let curve = |series: &Series, scale, outline: Option<&Outline>| Curve {
                points: plot_of(scene.focus, scale, series).points(columns.clone(), outline),
                columns: columns.clone(),
            };
            for line in &mut self.lines {
                line.curve = curve(&line.series, line.scale, line.outline.as_deref());
                line.extremes = line.curve.extremes();
            }
            let limit = |(name, limit): (String, Series)| {
                let curve = curve(&limit, members[0].pick.scale, None);
                let (_, highest) = curve.extremes();
                (name, curve, highest)
            };
            self.limits = scene.catalogue.limits(&members[0].pick).into_iter().map(limit).collect();
        }
        let colours = colours(members);
        for ((line, member), colour) in self.lines.iter_mut().zip(members).zip(&colours) {
            theme::swatch_ui(header, *colour);
            line.header_ui(header, scene, &member.pick.id, members.len() == 1);
        }
        plot.into_iter().for_each(|(ui, rect)| self.paint(ui, rect, scene, &colours));
    }

    fn paint(&mut self, ui: &Ui, rect: Rect, scene: Scene<'_>, colours: &[Color32]) {
        let (axis, first, y_range) = (scene.axis, &self.lines[0], rect.y_range());
        let extremes = self.lines.iter().map(|line| line.extremes);
        let (lowest, highest) =
            extremes.fold((0.0, f64::NAN), |all: (f64, f64), it| (all.0.min(it.0), all.1.max(it.1)));
        let (unit, least_top) =
            (first.series.unit.0.as_str(), if first.series.unit.is_percent() { 100.0 } else { 0.0 });
        let limits: Vec<_> =
            self.limits.iter().filter(|limit| limit.2 <= (highest * MOST_HEADROOM).max(least_top)).collect();
        let needed = limits.iter().map(|limit| limit.2).fold(highest.max(least_top), f64::max);
        let top = if needed == 100.0 { needed } else { self.top.covering(needed, unit) };
        let marks = [format::number(lowest), format::mark(top, unit)]
            .map(|mark| if highest.is_nan() { String::new() } else { mark });
        axis.paint_grid(ui.painter(), y_range, &marks[0], &marks[1]);
        paint_missing(ui, y_range, scene, &first.series, &first.curve);

        let area = Area { axis, y_range, bottom: lowest, top, pixels_per_point: ui.pixels_per_point() };
        let mesh = Arc::make_mut(&mut self.mesh);
        mesh.vertices.clear();
        mesh.indices.clear();
        for (line, colour) in self.lines.iter().zip(colours) {
            line.curve.add_to(mesh, area, *colour, colours.len() == 1);
        }
        limits.iter().for_each(|(_, limit, _)| limit.add_dashes_to(mesh, area, theme::dim()));
        // A line at the very top or bottom must not be cut in half.
        ui.painter_at(rect.expand2(vec2(0.0, 2.0))).add(self.mesh.clone());
        // Side by side, since guides may lie too close together to be named one above the other.
        let mut right = rect.right() - 4.0;
        for (name, limit, highest) in limits.into_iter().filter(|(name, ..)| !name.is_empty()) {
            let y = area.y_of(limit.value_at(axis.time_at(right)).min(*highest)).max(rect.top() + theme::SMALL.size);
            right = ui.painter().text(pos2(right, y), Align2::RIGHT_BOTTOM, name, theme::SMALL, theme::muted()).left()
                - 12.0;
        }
    }
}

impl Line {
    fn new(Member { pick, series, .. }: &Member) -> Self {
        let (curve, outline, outliner, figures) = Default::default();
        Self {
            scale: pick.scale,
            series: series.clone(),
            curve,
            extremes: (f64::NAN, f64::NAN),
            outline,
            outliner,
            figures,
        }
    }

    /// Keeps the outline up to date for as long as one is needed. Returns whether the first has just arrived.
    fn gets_outline(&mut self, ctx: &egui::Context, scene: Scene<'_>) -> bool {
        let (plot, had_none) = (plot_of(scene.focus, self.scale, &self.series), self.outline.is_none());
        self.outline = match scene.data {
            _ if !plot.needs_outline(scene.axis.span) && !plot.needs_outline(scene.range) => None,
            None => self.outline.take().or_else(|| Some(Arc::new(Outline::new(plot, None)))),
            Some(data) => self.outliner.get(ctx, scene.focus.store.revision(), |earlier| {
                let (data, stream, scale, series) =
                    (data.clone(), scene.focus.stream_id(), self.scale, self.series.clone());
                move || Outline::new(plot_of(data.snapshot().focus(stream), scale, &series), earlier.as_deref())
            }),
        };
        had_none && self.outline.is_some()
    }

    fn header_ui(&mut self, ui: &mut Ui, scene: Scene<'_>, id: &str, is_alone: bool) {
        let Some(counter) = scene.catalogue.get(id) else { return };
        let (scale, series, last_ns) = (self.scale, &self.series, fresh_until_ns(&self.curve, scene));
        let (plot, outline) = (plot_of(scene.focus, scale, series), self.outline.as_deref());
        let key = (scene.range, scene.focus.store.revision(), outline.is_some());
        let (range, lacks_extremes, latest) = *self.figures.get(ui.ctx(), key, || {
            let over = |span| plot.points(vec![span], outline)[0];
            let latest = last_ns.map_or(f64::NAN, |last_ns| over(Span::new(last_ns - LATEST_NS, last_ns)).value);
            (over(scene.range), outline.is_none() && plot.needs_outline(scene.range), latest)
        });
        // On a still picture there is no "now", and the mean is what the eye wants.
        let now = scene.cursor_ns.map(|time_ns| self.curve.value_at(time_ns)).or(scene.is_following.then_some(latest));
        let (unit, table) = (series.unit.0.as_str(), scene.focus.table_of(series));

        ui.add(Label::new(&counter.name).truncate()).on_hover_ui(|ui| {
            ui.label(&counter.description);
            ui.label(theme::quiet(&counter.id));
            if let Kind::Role { players, .. } = &counter.kind {
                ui.label(theme::quiet(format!("Read from {}", players.join(", or else "))));
            }
            let rate_hz = table.and_then(|table| table.rate_hz());
            rate_hz.map(|hz| ui.label(theme::quiet(format!("Sampled at {}", format::quantity(hz, "Hz")))));
        });
        let value = theme::strong(format::quantity(now.unwrap_or(range.value), unit));
        value_ui(ui, value, 46.0 + 6.5 * unit.replace("bytes", "iB").chars().count() as f32);
        let [min, mean, max] = [range.min, range.value, range.max].map(|value| format::brief(value, unit));
        let caveat = match table {
            Some(table) if table.spec.takes_turns => "   estimated",
            Some(table) if is_alone && scene.focus.is_slower_than_frames(table) => "   slower than frames",
            _ => "",
        };
        let figures = match now {
            _ if waits_for_game(scene, scale, series) => "needs a game".to_owned(),
            _ if range.value.is_nan() || !is_alone => caveat.to_owned(),
            _ if lacks_extremes => format!("mean {mean}   looking for spikes…{caveat}"),
            Some(_) => format!("min {min}   mean {mean}   max {max}{caveat}"),
            None => format!("mean   min {min}   max {max}{caveat}"),
        };
        ui.add(Label::new(theme::faint(figures)).truncate());
    }
}

pub fn paint_missing(ui: &Ui, y_range: Rangef, scene: Scene<'_>, series: &Series, curve: &Curve) {
    let gaps =
        scene.focus.gaps_in([series]).into_iter().filter_map(|gap| Some((gap.span.clipped_to(scene.axis.span)?, gap)));
    // Where a role has fallen back on another counter, nothing is missing.
    let is_filled =
        |span: Span| series.choices.len() > 1 && !curve.value_at(span.start_ns.midpoint(span.end_ns)).is_nan();
    let gaps: Vec<_> = gaps.filter(|(span, _)| !is_filled(*span)).collect();
    for (span, gap) in &gaps {
        scene.axis.paint_gap(ui.painter(), y_range, *span, &crate::ui::toasts::sentence(gap.reason.label()));
    }
    if gaps.is_empty() && curve.last_ns().is_none() {
        let text = if scene.is_reading { "Reading…" } else { "No samples in this range" };
        let centre = pos2(scene.axis.x_range.center(), y_range.center());
        ui.painter().text(centre, Align2::CENTER_CENTER, text, theme::SMALL, theme::dim());
    }
}

/// Where the curve ends, unless that is too long ago to count as now.
pub fn fresh_until_ns(curve: &Curve, scene: Scene<'_>) -> Option<i64> {
    curve.last_ns().filter(|last_ns| scene.axis.span.end_ns - last_ns < STALE_NS)
}

/// A value in a cell of fixed width, so that what follows stands still while it changes.
pub fn value_ui(ui: &mut Ui, value: egui::RichText, width: f32) {
    ui.allocate_ui_with_layout(vec2(width, ui.available_height()), Layout::right_to_left(Align::Center), |ui| {
        ui.set_min_width(width);
        ui.add(Label::new(value).truncate());
    });
}
