//! A series reduced to one point for each pixel column, and its drawing: a band from minimum to maximum, so that a
//! spike of one sample survives, with the mean on top. The line breaks where data is missing.
//!
//! Each part is a strip of triangles with its corners on the centres of the pixel columns, where the rasteriser takes
//! its samples. A column so covers exactly its own extent, at two vertices, and flat runs cost nothing.

use eframe::egui::epaint::{Vertex, WHITE_UV};
use eframe::egui::{Color32, Mesh, Rangef, Rect, pos2};
use frameglass_backend::store::Point;
use frameglass_backend::time::Span;

use super::axis::Axis;
use crate::ui::theme;

const DASH_POINTS: f32 = 4.0;
/// Under a band, nobody sees where the faint fill ends, so it has a corner in only one column of this many.
const COLUMNS_PER_FILL: usize = 4;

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

/// Rounds down what is on screen. `floor` is a call into libc on x86-64, and too slow for every vertex.
fn whole(pixels: f32) -> f32 {
    pixels as i32 as f32
}

/// To the nearest, by pushing the fraction out of a float. Unlike a cast, this works on several numbers at once.
fn nearest(pixels: f32) -> f32 {
    const NO_FRACTION: f32 = (3 << 22) as f32;
    pixels + NO_FRACTION - NO_FRACTION
}

/// `min` and `max` take three instructions each, to mind NaN.
fn ordered(a: f32, b: f32) -> [f32; 2] {
    [if a < b { a } else { b }, if a < b { b } else { a }]
}

impl Area {
    pub fn y_of(self, value: f64) -> f32 {
        let share = ((value - self.bottom) * (self.top - self.bottom).recip()) as f32;
        self.y_range.max - share.clamp(-1.0, 2.0) * self.y_range.span()
    }

    /// Widened to whole pixels, so that a line is equally thick everywhere.
    fn line(self, low: f32, high: f32, width: f32) -> [f32; 2] {
        let (scale, pixels) = (self.pixels_per_point, whole(width * self.pixels_per_point + 0.5).max(1.0));
        let snapped = |y: f32| nearest(y * scale - pixels / 2.0);
        [snapped(low), snapped(high) + pixels].map(|y| y * scale.recip())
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
        let widened = |(low, high), Point { min, max, .. }: &Point| {
            (if *min < low { *min } else { low }, if *max > high { *max } else { high })
        };
        Some(self.points.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widened))
            .filter(|(low, high)| low <= high)
            .unwrap_or((f64::NAN, f64::NAN))
    }

    /// Calls `draw` with the places and points of each unbroken stretch.
    fn stretches(&self, area: Area, mut draw: impl FnMut(&[f32], &[Point])) {
        let Some(first) = self.columns.first() else { return };
        let (scale, per_point) = (area.pixels_per_point, area.axis.ns_per_point());
        let first_x = f64::from(area.axis.x_range.min) + (first.start_ns - area.axis.span.start_ns) as f64 / per_point;
        let step = first.length_ns() as f64 / per_point;
        let x = |index: usize| (whole((first_x + (index as f64 + 0.5) * step) as f32 * scale) + 0.5) * scale.recip();
        let (xs, mut start) = (Vec::from_iter((0..self.points.len()).map(x)), 0);
        for points in self.points.chunk_by(|a, b| a.value.is_nan() == b.value.is_nan()) {
            start += points.len();
            (!points[0].value.is_nan()).then(|| draw(&xs[start - points.len()..start], points));
        }
    }

    /// Only a curve that is alone in its plot is filled down to zero.
    pub fn add_to(&self, mesh: &mut Mesh, area: Area, colour: Color32, is_filled: bool) {
        let overhang = 0.5 / area.pixels_per_point;
        self.stretches(area, |xs, points| {
            let (ys, zero) = (Vec::from_iter(points.iter().map(|point| area.y_of(point.value))), area.y_of(0.0));
            let has_band = 2 * points.iter().filter(|point| point.min < point.max).count() > points.len();
            if is_filled {
                let last = xs.len() - 1;
                let corners = (0..last).step_by(if has_band { COLUMNS_PER_FILL } else { 1 }).chain([last]);
                let (xs, extents): (Vec<_>, Vec<_>) = corners.map(|index| (xs[index], [ys[index], zero])).unzip();
                add_strip(mesh, &xs, &extents, overhang, colour.gamma_multiply(theme::FILL_OPACITY));
            }
            if points.iter().any(|point| point.min < point.max) {
                let band = Vec::from_iter(points.iter().map(|point| [area.y_of(point.max), area.y_of(point.min)]));
                add_strip(mesh, xs, &band, overhang, colour.gamma_multiply(theme::BAND_OPACITY));
            }
            // Each column reaches halfway to its neighbours.
            let padded = [&ys[..1], &ys, &ys[ys.len() - 1..]].concat();
            let line = padded.iter().zip(&ys).zip(&padded[2..]).map(|((before, &y), after)| {
                let [low, high] = ordered((before + y) / 2.0, (after + y) / 2.0);
                area.line(ordered(low, y)[0], ordered(high, y)[1], theme::LINE_WIDTH)
            });
            add_strip(mesh, xs, &Vec::from_iter(line), overhang, colour);
        });
    }

    pub fn add_dashes_to(&self, mesh: &mut Mesh, area: Area, colour: Color32) {
        let dash = (DASH_POINTS * area.pixels_per_point) as usize;
        self.stretches(area, |xs, points| {
            for (xs, points) in xs.chunks(dash.max(1)).zip(points.chunks(dash.max(1))).step_by(2) {
                let (y, overhang) = (area.y_of(points[0].value), 0.5 / area.pixels_per_point);
                let [top, bottom] = area.line(y, y, 1.0);
                mesh.add_colored_rect(
                    Rect::from_x_y_ranges(xs[0] - overhang..=xs[xs.len() - 1] + overhang, top..=bottom),
                    colour,
                );
            }
        });
    }
}

/// Its ends reach `overhang` further, to the edges of their columns.
fn add_strip(mesh: &mut Mesh, xs: &[f32], extents: &[[f32; 2]], overhang: f32, color: Color32) {
    let (first, last) = (mesh.vertices.len() as u32, xs.len() - 1);
    let mut add = |x: f32, [a, b]: [f32; 2]| {
        let corner = |y| Vertex { pos: pos2(x, y), uv: WHITE_UV, color };
        mesh.vertices.extend_from_slice(&[corner(a), corner(b)]);
    };
    add(xs[0] - overhang, extents[0]);
    let mut before = bits(extents[0]);
    for ((x, extent), after) in xs.iter().zip(extents).zip(extents[1..].iter().chain(&extents[last..])) {
        if (bits(*extent) != before) | (bits(*extent) != bits(*after)) {
            add(*x, *extent);
        }
        before = bits(*extent);
    }
    add(xs[last] + overhang, extents[last]);
    let quads = (0..(mesh.vertices.len() as u32 - first) / 2 - 1).map(|quad| first + 2 * quad);
    mesh.indices.extend(quads.flat_map(|at| [at, at + 1, at + 2, at + 1, at + 2, at + 3]));
}

/// Compares in one step.
fn bits([a, b]: [f32; 2]) -> u64 {
    u64::from(a.to_bits()) | u64::from(b.to_bits()) << 32
}
