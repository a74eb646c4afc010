//! A series reduced to one point for each pixel column, and its drawing: a band from minimum to maximum, so that a
//! spike of one sample survives, with the mean on top. The line breaks where data is missing.
//!
//! Each part is a strip of triangles with its corners on the centres of the pixel columns, where the rasteriser takes
//! its samples. A column so covers exactly its own extent, at two vertices, and flat runs cost nothing.

use eframe::egui::epaint::Vertex;
use eframe::egui::{Color32, Mesh, Rangef, pos2};
use frameglass_backend::store::Point;
use frameglass_backend::time::Span;

use super::axis::Axis;
use crate::ui::theme;

const DASH_POINTS: f32 = 4.0;

#[derive(Default)]
pub struct Curve {
    pub columns: Vec<Span>,
    pub points: Vec<Point>,
}

/// Where a plot is, and the values at its lower and upper edge.
#[derive(Clone, Copy)]
pub struct Area {
    pub axis: Axis,
    pub y_range: Rangef,
    pub bottom: f64,
    pub top: f64,
    pub pixels_per_point: f32,
}

impl Area {
    pub fn y_of(self, value: f64) -> f32 {
        let share = ((value - self.bottom) / (self.top - self.bottom)) as f32;
        self.y_range.max - share.clamp(-1.0, 2.0) * self.y_range.span()
    }

    /// Widened to whole pixels, so that a line is equally thick everywhere.
    fn line(self, low: f32, high: f32, width: f32) -> [f32; 2] {
        let (scale, pixels) = (self.pixels_per_point, (width * self.pixels_per_point).round().max(1.0));
        let snapped = |y: f32| (y * scale - pixels / 2.0).round();
        [snapped(low) / scale, (snapped(high) + pixels) / scale]
    }
}

impl Curve {
    pub fn value_at(&self, time_ns: i64) -> f64 {
        let index = self.columns.partition_point(|column| column.end_ns <= time_ns);
        self.points.get(index).map_or(f64::NAN, |point| point.value)
    }

    /// The end of the last column with a value.
    pub fn last_ns(&self) -> Option<i64> {
        Some(self.columns[self.points.iter().rposition(|point| !point.value.is_nan())?].end_ns)
    }

    /// The lowest and the highest sample, NaN if there are none.
    pub fn extremes(&self) -> (f64, f64) {
        self.points.iter().fold((f64::NAN, f64::NAN), |(low, high), point| (low.min(point.min), high.max(point.max)))
    }

    /// Calls `draw` with the places and points of each unbroken stretch.
    fn stretches(&self, area: Area, mut draw: impl FnMut(&[f32], &[Point])) {
        let Some(first) = self.columns.first() else { return };
        let (scale, per_point) = (area.pixels_per_point, area.axis.ns_per_point());
        let first_x = f64::from(area.axis.x_range.min) + (first.start_ns - area.axis.span.start_ns) as f64 / per_point;
        let step = first.length_ns() as f64 / per_point;
        let x = |index: usize| (((first_x + (index as f64 + 0.5) * step) as f32 * scale).floor() + 0.5) / scale;
        let (xs, mut start) = (Vec::from_iter((0..self.points.len()).map(x)), 0);
        for points in self.points.chunk_by(|a, b| a.value.is_nan() == b.value.is_nan()) {
            start += points.len();
            (!points[0].value.is_nan()).then(|| draw(&xs[start - points.len()..start], points));
        }
    }

    /// Only a curve that is alone in its plot is filled down to zero.
    pub fn add_to(&self, mesh: &mut Mesh, area: Area, colour: Color32, is_filled: bool) {
        let mut extents = Vec::new();
        self.stretches(area, |xs, points| {
            let mut strip = |extent: &dyn Fn(usize) -> [f32; 2], colour| {
                extents.clear();
                extents.extend((0..xs.len()).map(extent));
                add_strip(mesh, xs, &extents, 0.5 / area.pixels_per_point, colour);
            };
            let (ys, zero) = (Vec::from_iter(points.iter().map(|point| area.y_of(point.value))), area.y_of(0.0));
            is_filled.then(|| strip(&|index| [ys[index], zero], colour.gamma_multiply(theme::FILL_OPACITY)));
            if points.iter().any(|point| point.min < point.max) {
                let band = |index: usize| [area.y_of(points[index].max), area.y_of(points[index].min)];
                strip(&band, colour.gamma_multiply(theme::BAND_OPACITY));
            }
            // Each column reaches halfway to its neighbours.
            let line = |index: usize| {
                let [before, after] =
                    [index.saturating_sub(1), (index + 1).min(ys.len() - 1)].map(|at| ys[at].midpoint(ys[index]));
                area.line(ys[index].min(before).min(after), ys[index].max(before).max(after), theme::LINE_WIDTH)
            };
            strip(&line, colour);
        });
    }

    pub fn add_dashes_to(&self, mesh: &mut Mesh, area: Area, colour: Color32) {
        let dash = (DASH_POINTS * area.pixels_per_point) as usize;
        self.stretches(area, |xs, points| {
            for (xs, points) in xs.chunks(dash.max(1)).zip(points.chunks(dash.max(1))).step_by(2) {
                let y = area.y_of(points[0].value);
                add_strip(mesh, xs, &vec![area.line(y, y, 1.0); xs.len()], 0.5 / area.pixels_per_point, colour);
            }
        });
    }
}

/// Its ends reach `overhang` further, to the edges of their columns.
fn add_strip(mesh: &mut Mesh, xs: &[f32], extents: &[[f32; 2]], overhang: f32, color: Color32) {
    let (first, last) = (mesh.vertices.len() as u32, xs.len() - 1);
    let mut add = |x: f32, extent: [f32; 2]| {
        mesh.vertices.extend(extent.map(|y| Vertex { pos: pos2(x, y), uv: eframe::egui::epaint::WHITE_UV, color }));
    };
    add(xs[0] - overhang, extents[0]);
    for index in 0..=last {
        if extents[index] != extents[index.saturating_sub(1)] || extents[index] != extents[(index + 1).min(last)] {
            add(xs[index], extents[index]);
        }
    }
    add(xs[last] + overhang, extents[last]);
    let quads = (first..mesh.vertices.len() as u32 - 2).step_by(2);
    mesh.indices.extend(quads.flat_map(|at| [at, at + 1, at + 2, at + 1, at + 2, at + 3]));
}
