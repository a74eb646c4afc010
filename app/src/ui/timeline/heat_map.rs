//! A family of loads as one track: a row for each member, the brighter the busier.

use eframe::egui::{Align2, Label, Mesh, Rangef, Rect, Ui, pos2};
use frameglass_backend::counter::Pick;
use frameglass_backend::store::Point;

use super::Scene;
use super::curve::Curve;
use super::track::DrawnFor;
use crate::format;
use crate::ui::theme;

/// Neighbouring columns of one shade are drawn as one.
const SHADES: f64 = 16.0;

#[derive(Default)]
pub struct HeatMap {
    drawn_for: DrawnFor,
    rows: Vec<(String, Curve)>,
}

impl HeatMap {
    pub fn ui(&mut self, header: &mut Ui, plot: Option<(&Ui, Rect)>, scene: Scene<'_>, pick: &Pick) {
        let family = scene.catalogue.family(&pick.id);
        if self.drawn_for.is_outdated(scene) {
            let mut pixels = scene.focus.over_pixels(scene.axis.columns());
            let row = |member: &&frameglass_backend::counter::Counter| {
                let points = pixels.points(&scene.catalogue.value(&member.id)?);
                Some((member.name.clone(), Curve { columns: scene.axis.columns(), points }))
            };
            self.rows = family.iter().filter_map(row).collect();
        }
        let colour = theme::colour_of_track(pick);
        theme::swatch_ui(header, colour);
        header.label(&family[0].group);
        let pointer =
            plot.and_then(|(ui, plot)| ui.input(|input| input.pointer.hover_pos()).filter(|at| plot.contains(*at)));
        let pointed = plot
            .zip(pointer)
            .map(|((_, plot), at)| ((at.y - plot.top()) / plot.height() * self.rows.len() as f32) as usize);
        match pointed.and_then(|row| self.rows.get(row)).zip(scene.cursor_ns) {
            Some(((name, curve), time_ns)) => {
                header.label(theme::strong(format!("{name}  {}", format::quantity(curve.value_at(time_ns), "%"))))
            }
            None => header.add(Label::new(theme::faint("a row for each, from 0 to 100 %")).truncate()),
        };
        let Some((ui, plot)) = plot else { return };

        let (height, mut mesh) = (plot.height() / self.rows.len() as f32, Mesh::default());
        // Halfway to the peak, so that one busy sample in a long column still shows.
        let shade = |point: &Point| (point.value.midpoint(point.max) / 100.0 * SHADES).round();
        for (index, (name, curve)) in self.rows.iter().enumerate() {
            let top = plot.top() + height * index as f32;
            let (y_range, mut start) = (Rangef::new(top, top + height - if height >= 4.0 { 1.0 } else { 0.0 }), 0);
            for run in curve.points.chunk_by(|a, b| shade(a).to_bits() == shade(b).to_bits()) {
                let span = curve.columns[start].union(curve.columns[start + run.len() - 1]);
                start += run.len();
                if !run[0].value.is_nan() {
                    let fill = theme::grid().lerp_to_gamma(colour, (shade(&run[0]) / SHADES) as f32);
                    mesh.add_colored_rect(Rect::from_x_y_ranges(scene.axis.x_range_of(span), y_range), fill);
                }
            }
            if index % (theme::SMALL.size / height).ceil() as usize == 0 {
                let gutter = ui.painter_at(plot.with_min_x(plot.left() - theme::GUTTER_WIDTH).expand(4.0));
                let name = name.trim_start_matches(family[0].group.trim_end_matches('s')).trim();
                let name: String = name.chars().take(10).collect();
                gutter.text(
                    pos2(plot.left() - 6.0, y_range.center()),
                    Align2::RIGHT_CENTER,
                    name,
                    theme::SMALL,
                    theme::dim(),
                );
            }
        }
        ui.painter_at(plot).add(mesh);
    }
}
