//! The throttling track: a lane for each kind of reason, filled for as long as that reason held the clock down.

use eframe::egui::{Align2, Color32, Label, Mesh, Rangef, Rect, Ui, pos2};
use frameglass_backend::counter::Series;
use frameglass_backend::time::Span;

use super::Scene;
use super::axis::Axis;
use super::curve::Curve;
use super::track::{self, DrawnFor};
use crate::format;
use crate::ui::theme;
use crate::ui::throttled::Throttled;

pub const ROLE: &str = "gpu.throttled";

type Colour = fn() -> Color32;

/// A power limit is how a healthy card runs, so it has the calm colour.
const REASONS: [(&str, &str, Colour); 4] = [
    ("gpu.power_limited", "Power", theme::sky),
    ("gpu.current_limited", "Current", theme::orange),
    ("gpu.heat_limited", "Heat", theme::vermilion),
    ("gpu.other_limited", "Other", theme::muted),
];

struct Lane {
    name: &'static str,
    colour: Colour,
    series: Series,
    curve: Curve,
}

#[derive(Default)]
pub struct Lanes {
    drawn_for: DrawnFor,
    lanes: Vec<Lane>,
    any: Curve,
    shares: Throttled<(Span, u64), String>,
}

impl Lanes {
    pub fn ui(&mut self, header: &mut Ui, plot: Option<(&Ui, Rect)>, scene: Scene<'_>, series: &Series) {
        let (Some(counter), axis) = (scene.catalogue.get(ROLE), scene.axis) else { return };
        if self.drawn_for.is_outdated(scene) {
            let mut pixels = scene.focus.over_pixels(axis.columns());
            let mut curve = |series: &Series| Curve { points: pixels.points(series), columns: axis.columns() };
            self.any = curve(series);
            let lane = |(role, name, colour)| {
                scene.catalogue.value(role).map(|series| Lane { name, colour, curve: curve(&series), series })
            };
            self.lanes = REASONS.into_iter().filter_map(lane).collect();
        }
        if let Some((ui, plot)) = plot {
            axis.paint_grid(ui.painter(), plot.y_range(), "", "");
            self.paint(ui, plot, axis);
            track::paint_missing(ui, plot.y_range(), scene, series, &self.any);
        }
        theme::swatch_ui(header, theme::sky());
        header.label(&counter.name).on_hover_text(&counter.description);
        self.state_ui(header, scene);
    }

    fn state_ui(&mut self, ui: &mut Ui, scene: Scene<'_>) {
        let latest_ns = track::fresh_until_ns(&self.any, scene).filter(|_| scene.is_following).map(|end_ns| end_ns - 1);
        if let Some(time_ns) = scene.cursor_ns.or(latest_ns) {
            let reasons: Vec<_> =
                self.lanes.iter().filter(|lane| lane.curve.value_at(time_ns) > 0.0).map(|lane| lane.name).collect();
            let state = match self.any.value_at(time_ns) {
                any if any.is_nan() => format::MISSING.to_owned(),
                0.0 => "None".to_owned(),
                _ if reasons.is_empty() => "Other".to_owned(),
                _ => reasons.join(", "),
            };
            track::value_ui(ui, theme::strong(state), theme::STATE_WIDTH);
        }
        let shares = self.shares.get(ui.ctx(), (scene.range, scene.focus.store.revision()), || {
            let mut range = scene.focus.over(vec![scene.range]);
            let shares = self.lanes.iter().map(|lane| (lane.name, range.values(&lane.series)[0]));
            let shares = shares.filter(|(_, share)| *share > 0.0);
            let share =
                |(name, share): (&str, f64)| format!("{} limit {}", name.to_lowercase(), format::quantity(share, "%"));
            shares.map(share).reduce(|a, b| a + "   " + &b).map(|all| all + " of the time").unwrap_or_default()
        });
        ui.add(Label::new(theme::faint(shares)).truncate());
    }

    fn paint(&self, ui: &Ui, plot: Rect, axis: Axis) {
        // Where room is short, the rare reasons get a lane only once they apply.
        let is_shown = |lane: &&Lane| ["Power", "Heat"].contains(&lane.name) || lane.curve.extremes().1 > 0.0;
        let shown: Vec<_> = self.lanes.iter().filter(is_shown).collect();
        let (height, mut mesh) = (plot.height() / shown.len().max(1) as f32, Mesh::default());
        for (index, lane) in shown.into_iter().enumerate().filter(|_| self.any.last_ns().is_some()) {
            let top = plot.top() + height * index as f32;
            let y_range = Rangef::new(top, top + height).shrink((height / 6.0).max(1.0));
            let place = pos2(plot.left() - 6.0, y_range.center());
            ui.painter().text(place, Align2::RIGHT_CENTER, lane.name, theme::SMALL, theme::dim());
            for (column, point) in
                lane.curve.columns.iter().zip(&lane.curve.points).filter(|(_, at)| !at.value.is_nan())
            {
                // A reason that held for one sample of a long column still shows.
                let strength = theme::BAND_OPACITY + (1.0 - theme::BAND_OPACITY) * point.value as f32 / 100.0;
                let colour = if point.max > 0.0 {
                    theme::grid().lerp_to_gamma((lane.colour)(), strength)
                } else {
                    theme::grid()
                };
                mesh.add_colored_rect(Rect::from_x_y_ranges(axis.x_range_of(*column), y_range), colour);
            }
        }
        ui.painter_at(plot).add(mesh);
    }
}
