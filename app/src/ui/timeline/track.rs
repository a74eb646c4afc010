//! One counter's header and plot.

use eframe::egui::{self, Align, Label, Layout, Rangef, Rect, Sense, Ui, UiBuilder, vec2};
use egui_plot::{LineStyle, Plot, PlotBounds};
use frameglass_backend::counter::{Catalogue, Counter, Kind, Pick, Scale, Series};
use frameglass_backend::event::TableId;
use frameglass_backend::store::Point;
use frameglass_backend::time::{MILLISECOND, SECOND, Span};
use lucide_icons::Icon;

use super::Scene;
use super::axis::{Axis, SoftLimit};
use super::curve::Curve;
use crate::format;
use crate::ui::theme;
use crate::ui::throttled::Throttled;

/// A live header shows the mean of this much of the latest data, unless that is older than `STALE_NS`.
const LATEST_NS: i64 = 250 * MILLISECOND;
const STALE_NS: i64 = 3 * SECOND / 2;
/// A maximum further above the data than this is not drawn, since it would flatten the plot.
const MOST_HEADROOM: f64 = 5.0;

pub enum Edit {
    Remove,
    RemoveAll(Vec<Pick>),
    Scale(Scale),
    MoveUp,
    MoveDown,
}

#[derive(Default)]
pub struct Track {
    drawn_for: Option<(Axis, Option<TableId>, u64)>,
    curve: Curve,
    /// The maximum, which has no name, and the guides.
    limits: Vec<(String, Curve)>,
    top: SoftLimit,
    /// Over the range, and the latest value.
    figures: Throttled<(Span, Option<TableId>, u64), (Point, f64)>,
}

fn points(scene: Scene<'_>, scale: Scale, series: &Series, spans: Vec<Span>) -> Vec<Point> {
    match (scale, spans.len()) {
        (Scale::PerFrame, _) => scene.focus.per_frame(series, &spans),
        (_, 1) => scene.focus.over(spans).points(series),
        _ => scene.focus.over_pixels(spans).points(series),
    }
}

/// Such a track is only a header, and leaves its room to those that have something to show.
pub fn waits_for_game(scene: Scene<'_>, scale: Scale, series: &Series) -> bool {
    let is_of_game = |id: &str| ["frame.", "game.", "mp.", "gl."].iter().any(|prefix| id.starts_with(prefix));
    scene.focus.stream.is_none() && (scale == Scale::PerFrame || series.inputs().any(is_of_game))
}

fn scale_label(scale: Scale, counter: &Counter) -> &'static str {
    match scale {
        Scale::Plain if counter.is_count() => "per second",
        Scale::Plain => "value",
        Scale::PerFrame => "per frame",
        Scale::PercentOfMax => "% of maximum",
    }
}

impl Track {
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        rect: Rect,
        scene: Scene<'_>,
        (index, pick): (usize, &Pick),
        series: &Series,
    ) -> Option<Edit> {
        let counter = scene.catalogue.get(&pick.id)?;
        // A preset written by hand may ask for a level per frame, which means nothing.
        let scale = Some(pick.scale).filter(|scale| Catalogue::scales(&counter).contains(scale)).unwrap_or_default();
        let key = (scene.axis, scene.focus.stream.map(|table| table.spec.id), scene.focus.store.revision());
        if self.drawn_for.replace(key) != Some(key) {
            let curve = |series: &Series, scale| Curve {
                points: points(scene, scale, series, scene.axis.columns()),
                columns: scene.axis.columns(),
            };
            self.curve = curve(series, scale);
            let limits = scene.catalogue.limits(&Pick { scale, ..pick.clone() }).into_iter();
            self.limits = limits.map(|(name, limit)| (name, curve(&limit, scale))).collect();
        }
        let (header, plot) = rect.split_top_bottom_at_y(rect.top() + theme::TRACK_HEADER_HEIGHT + 3.0);
        let mut ui = ui.new_child(UiBuilder::new().id_salt(index).max_rect(rect));
        if !waits_for_game(scene, scale, series) {
            self.plot_ui(&mut ui, Rect::from_x_y_ranges(scene.axis.x_range, plot.y_range()), scene, &counter, series);
        }

        let header =
            Rect::from_x_y_ranges(header.left()..=scene.axis.x_range.max, header.top() + 3.0..=header.bottom());
        let mut header_ui =
            ui.new_child(UiBuilder::new().max_rect(header).layout(Layout::right_to_left(Align::Center)));
        let edit = controls_ui(&mut header_ui, &counter, scale, ui.rect_contains_pointer(rect));
        header_ui
            .with_layout(Layout::left_to_right(Align::Center), |ui| self.header_ui(ui, scene, &counter, scale, series));
        edit
    }

    fn header_ui(&mut self, ui: &mut Ui, scene: Scene<'_>, counter: &Counter, scale: Scale, series: &Series) {
        let last_ns = self.curve.last_ns().filter(|last_ns| scene.axis.span.end_ns - last_ns < STALE_NS);
        let (range, latest) = *self.figures.get(
            ui.ctx(),
            (scene.range, scene.focus.stream.map(|table| table.spec.id), scene.focus.store.revision()),
            || {
                let over = |span| points(scene, scale, series, vec![span])[0];
                (
                    over(scene.range),
                    last_ns.map_or(f64::NAN, |last_ns| over(Span::new(last_ns - LATEST_NS, last_ns)).value),
                )
            },
        );
        // On a still picture there is no "now", and the mean is what the eye wants.
        let now = scene.cursor_ns.map(|time_ns| self.curve.value_at(time_ns)).or(scene.is_following.then_some(latest));
        let (unit, table) = (series.unit.0.as_str(), scene.focus.table_of(series));

        let (_, swatch) = ui.allocate_space(vec2(8.0, 8.0));
        ui.painter().rect_filled(swatch, 2, theme::colour_of(&counter.id));
        ui.add(Label::new(&counter.name).truncate()).on_hover_ui(|ui| {
            ui.label(&counter.description);
            ui.label(theme::quiet(&counter.id));
            if let Kind::Role { players, .. } = &counter.kind {
                ui.label(theme::quiet(format!("Read from {}", players.join(", or else "))));
            }
            table
                .and_then(|table| table.rate_hz())
                .map(|hz| ui.label(theme::quiet(format!("Sampled at {}", format::quantity(hz, "Hz")))));
        });
        let value = theme::strong(format::quantity(now.unwrap_or(range.value), unit));
        value_ui(ui, value, 46.0 + 6.5 * unit.replace("bytes", "iB").chars().count() as f32);
        let [min, mean, max] = [range.min, range.value, range.max].map(|value| format::brief(value, unit));
        let caveat = match table {
            Some(table) if table.spec.takes_turns => "   estimated",
            Some(table) if scene.focus.is_slower_than_frames(table) => "   slower than frames",
            _ => "",
        };
        let figures = match now {
            _ if waits_for_game(scene, scale, series) => "needs a game".to_owned(),
            _ if range.value.is_nan() => String::new(),
            Some(_) => format!("min {min}   mean {mean}   max {max}{caveat}"),
            None => format!("mean   min {min}   max {max}{caveat}"),
        };
        ui.add(Label::new(egui::RichText::new(figures).font(theme::SMALL).color(theme::DIM)).truncate());
    }

    fn plot_ui(&mut self, ui: &mut Ui, rect: Rect, scene: Scene<'_>, counter: &Counter, series: &Series) {
        let (axis, unit) = (scene.axis, series.unit.0.as_str());
        let (lowest, highest) = self.curve.extremes();
        let least_top = if series.unit.is_percent() { 100.0 } else { 0.0 };
        let is_near = |(_, limit): &&(String, Curve)| limit.extremes().1 <= (highest * MOST_HEADROOM).max(least_top);
        let limits: Vec<_> = self.limits.iter().filter(is_near).collect();
        let needed = limits.iter().map(|(_, limit)| limit.extremes().1).fold(highest.max(least_top), f64::max);
        let (bottom, top) = (lowest.min(0.0), if needed == 100.0 { needed } else { self.top.covering(needed, unit) });
        let has_axis = !highest.is_nan();
        let marks =
            [format::number(bottom), format::mark(top, unit)].map(|mark| if has_axis { mark } else { String::new() });
        axis.paint_grid(ui.painter(), rect.y_range(), &marks[0], &marks[1]);
        self.paint_missing(ui, rect.y_range(), scene, series);

        // A line at the very top or bottom must not be cut in half.
        let (rect, margin) = (rect.expand2(vec2(0.0, 1.0)), (top - bottom) / f64::from(rect.height()));
        let plot = Plot::new("plot").width(rect.width()).height(rect.height()).min_size(vec2(1.0, 1.0));
        let plot = plot
            .show_axes(false)
            .show_grid(false)
            .show_background(false)
            .show_x(false)
            .show_y(false)
            .show_crosshair(false)
            .sense(Sense::empty());
        let plot = plot
            .allow_zoom(false)
            .allow_drag(false)
            .allow_scroll(false)
            .allow_boxed_zoom(false)
            .allow_double_click_reset(false);
        plot.show(&mut ui.new_child(UiBuilder::new().max_rect(rect)), |plot| {
            plot.set_plot_bounds(PlotBounds::from_min_max(
                [0.0, bottom - margin],
                [axis.span.length_ns() as f64, top + margin],
            ));
            self.curve.plot(plot, axis.span.start_ns, theme::colour_of(&counter.id));
            for line in limits.iter().flat_map(|(_, limit)| limit.lines(axis.span.start_ns)) {
                plot.line(line.color(theme::DIM).width(1.0).style(LineStyle::dashed_dense()));
            }
        });
        // Side by side, since guides may lie too close together to be named one above the other.
        let mut right = rect.right() - 4.0;
        for (name, limit) in limits.into_iter().filter(|(name, _)| !name.is_empty()) {
            let value = limit.value_at(axis.time_at(right)).min(limit.extremes().1);
            let y = rect.bottom() - ((value - bottom) / (top - bottom)) as f32 * rect.height();
            let place = egui::pos2(right, y.max(rect.top() + theme::SMALL.size));
            right =
                ui.painter().text(place, egui::Align2::RIGHT_BOTTOM, name, theme::SMALL, theme::QUIET).left() - 12.0;
        }
    }

    fn paint_missing(&self, ui: &Ui, y_range: Rangef, scene: Scene<'_>, series: &Series) {
        let gaps = scene
            .focus
            .gaps_in([series])
            .into_iter()
            .filter_map(|gap| Some((gap.span.clipped_to(scene.axis.span)?, gap)));
        // Where a role has fallen back on another counter, nothing is missing.
        let is_filled =
            |span: Span| series.choices.len() > 1 && !self.curve.value_at(span.start_ns.midpoint(span.end_ns)).is_nan();
        let gaps: Vec<_> = gaps.filter(|(span, _)| !is_filled(*span)).collect();
        for (span, gap) in &gaps {
            scene.axis.paint_gap(ui.painter(), y_range, *span, &crate::ui::toasts::sentence(gap.reason.label()));
        }
        if gaps.is_empty() && self.curve.last_ns().is_none() {
            let text = "No samples in this range";
            ui.painter().text(
                egui::pos2(scene.axis.x_range.center(), y_range.center()),
                egui::Align2::CENTER_CENTER,
                text,
                theme::SMALL,
                theme::DIM,
            );
        }
    }
}

/// A value in a cell of fixed width, so that what follows stands still while it changes.
pub fn value_ui(ui: &mut Ui, value: egui::RichText, width: f32) {
    ui.allocate_ui_with_layout(vec2(width, ui.available_height()), Layout::right_to_left(Align::Center), |ui| {
        ui.set_min_width(width);
        ui.add(Label::new(value).truncate());
    });
}

fn controls_ui(ui: &mut Ui, counter: &Counter, scale: Scale, is_hovered: bool) -> Option<Edit> {
    let choices: Vec<_> =
        Catalogue::scales(counter).into_iter().map(|scale| (scale, scale_label(scale, counter).to_owned())).collect();
    let mut edit = (choices.len() > 1).then(|| theme::small_menu(ui, scale, &choices)).flatten().map(Edit::Scale);
    if is_hovered {
        for (icon, name, change) in [
            (Icon::X, "Remove this track", Edit::Remove),
            (Icon::ArrowDown, "Move down", Edit::MoveDown),
            (Icon::ArrowUp, "Move up", Edit::MoveUp),
        ] {
            edit = edit.or(theme::icon_button(ui, icon, name).clicked().then_some(change));
        }
    }
    edit
}
