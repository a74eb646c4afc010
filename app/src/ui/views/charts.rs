//! Plots whose x axis is not time.

use eframe::egui::{Color32, Ui};
use egui_plot::{Bar, BarChart, GridMark, Line, LineStyle, Plot, PlotUi, Points};
use frameglass_backend::analysis::statistics::{Bin, nines};

use crate::format;
use crate::ui::theme;

fn round_marks((low, high): (f64, f64), unit: &str) -> Vec<GridMark> {
    let step_size = format::round_up((high - low) / 4.0, unit);
    let steps = (low / step_size).ceil() as i64..=(high / step_size).floor() as i64;
    steps.take(8).map(|step| GridMark { value: step as f64 * step_size, step_size }).collect()
}

fn plot<'a>(ui: &mut Ui, title: &str, units: [&'a str; 2]) -> Plot<'a> {
    ui.label(title);
    let label = move |mark: GridMark, axis: usize| format::mark(mark.value, units[axis]);
    Plot::new(title)
        .height(theme::CHART_HEIGHT)
        .allow_zoom(false)
        .allow_drag(false)
        .allow_scroll(false)
        .allow_boxed_zoom(false)
        .allow_axis_zoom_drag(false)
        .show_x(false)
        .show_y(false)
        .show_crosshair(false)
        .grid_color(theme::hairline())
        .grid_spacing(8.0..=24.0)
        .x_grid_spacer(move |input| round_marks(input.bounds, units[0]))
        .y_grid_spacer(move |input| round_marks(input.bounds, units[1]))
        .include_y(0.0)
        .y_axis_min_width(theme::GUTTER_WIDTH - 14.0)
        .x_axis_formatter(move |mark, _| label(mark, 0))
        .y_axis_formatter(move |mark, _| label(mark, 1))
}

pub fn histogram_ui(ui: &mut Ui, title: &str, bins: &[Bin], unit: &str, colour: Color32) {
    let total: usize = bins.iter().map(|bin| bin.count).sum();
    // The last bin may reach far out, and is drawn like the others.
    let width = Some(bins[0].to - bins[0].from).filter(|width| *width > 0.0).unwrap_or(1.0);
    let bar = |bin: &Bin| {
        Bar::new(bin.from + width / 2.0, 100.0 * bin.count as f64 / total as f64).width(0.9 * width).fill(colour)
    };
    let bars = BarChart::new("", bins.iter().map(bar).collect()).color(colour).allow_hover(false);
    plot(ui, title, [unit, "%"]).show(ui, |plot| plot.bar_chart(bars));
}

/// Each curve has points of percent and frame time. Those of a baseline are dashed.
pub fn percentile_curves_ui<'a>(ui: &mut Ui, title: &str, curves: impl Iterator<Item = (&'a [[f64; 2]], bool)>) {
    let draw = |plot: &mut PlotUi<'_>| {
        for (curve, is_baseline) in curves {
            let line = Line::new("", curve.iter().map(|[percent, ms]| [nines(*percent), *ms]).collect::<Vec<_>>());
            let (colour, style) = if is_baseline {
                (theme::orange(), LineStyle::dashed_dense())
            } else {
                (theme::sky(), LineStyle::Solid)
            };
            plot.line(line.color(colour).style(style).allow_hover(false));
        }
    };
    let marks = [0.0, 50.0, 90.0, 99.0, 99.9].map(|percent| GridMark { value: nines(percent), step_size: 1.0 });
    plot(ui, title, ["%", "ms"])
        .x_grid_spacer(move |_| marks.to_vec())
        .x_axis_formatter(|mark, _| format::mark(100.0 - 100.0 / 10f64.powf(mark.value), "%"))
        .show(ui, draw);
}

pub fn scatter_ui(ui: &mut Ui, title: &str, points: &[[f64; 2]], unit: &str, colour: Color32) {
    let points = Points::new("", points.to_vec()).radius(1.8).color(colour.gamma_multiply(0.6)).allow_hover(false);
    plot(ui, title, [unit, "ms"]).show(ui, |plot| plot.points(points));
}
