//! How the frame times of a range, and any one counter, are spread.

use std::sync::Arc;

use eframe::egui::{ComboBox, Grid, ScrollArea, Ui};
use frameglass_backend::analysis::statistics::{CounterSpread, FrameSpread, LowRule, Percentile};
use frameglass_backend::counter::{Catalogue, Pick, Series};
use frameglass_backend::event::TableId;
use frameglass_backend::time::Span;

use super::charts;
use crate::format::{self, quantity};
use crate::ui::background::Background;
use crate::ui::data::Data;
use crate::ui::theme;

/// A stream and a range of it.
type Frames = (Option<TableId>, Span);

#[derive(Default)]
pub struct SpreadView {
    shows_other_rules: bool,
    counter: Option<String>,
    frames: Background<Frames, Option<FrameSpread>>,
    of_counter: Background<(Frames, String, Option<Series>), Option<CounterSpread>>,
}

impl SpreadView {
    pub fn ui(
        &mut self,
        ui: &mut Ui,
        data: &Data,
        catalogue: &Arc<Catalogue>,
        tracks: &[Pick],
        (stream, range): Frames,
    ) {
        let frames = self.frames.get(ui.ctx(), (stream, range), |_| {
            let (data, catalogue) = (data.clone(), catalogue.clone());
            move || FrameSpread::new(data.snapshot().focus(stream), &catalogue, range)
        });
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            match frames.as_deref() {
                Some(Some(frames)) => self.frames_ui(ui, frames),
                Some(None) => drop(ui.label(theme::quiet("There are no frames in this range"))),
                None => drop(ui.spinner()),
            }
            ui.separator();
            let Some(id) = self.counter_menu_ui(ui, catalogue, tracks) else { return };
            let spread = self.of_counter.get(ui.ctx(), ((stream, range), id.clone(), catalogue.value(&id)), |_| {
                let (data, catalogue) = (data.clone(), catalogue.clone());
                move || CounterSpread::new(data.snapshot().focus(stream), &catalogue, &id, range)
            });
            match spread.as_deref() {
                Some(Some(spread)) => counter_ui(ui, spread),
                Some(None) => drop(ui.label(theme::quiet("It has no values in this range"))),
                None => drop(ui.spinner()),
            }
        });
    }

    fn frames_ui(&mut self, ui: &mut Ui, frames: &FrameSpread) {
        ui.columns_const(|[left, right]| {
            charts::histogram_ui(left, "Share of frames by frame time", &frames.histogram_ms, "ms", theme::sky());
            let curve = frames.times_ms.curve();
            charts::percentile_curves_ui(right, "Frame time by percentile", [(&curve[..], false)].into_iter());
        });
        percentiles_ui(ui, "frames", &frames.percentiles_ms, "ms");
        ui.add_space(6.0);
        Grid::new("lows").spacing([18.0, 3.0]).show(ui, |ui| {
            ["1 % low", "0.1 % low", "Rule"].into_iter().for_each(|heading| drop(ui.label(theme::quiet(heading))));
            ui.checkbox(&mut self.shows_other_rules, "Other tools' rules");
            ui.end_row();
            for low in frames.lows.iter().filter(|low| self.shows_other_rules || low.rule == LowRule::Mean) {
                [low.low1_fps, low.low01_fps]
                    .into_iter()
                    .for_each(|fps| drop(ui.label(theme::strong(quantity(fps, "FPS")))));
                ui.label(low.rule.meaning());
                ui.label(theme::quiet(low.rule.used_by()));
                ui.end_row();
            }
        });
        ui.add_space(6.0);
        let energy =
            frames.gpu_energy_per_frame_j.map(|joules| ("GPU energy", format!("{} a frame", quantity(joules, "J"))));
        ui.horizontal_wrapped(|ui| {
            for (name, value) in frames.pacing.map(|pacing| ("Pacing", pacing.label())).into_iter().chain(energy) {
                ui.label(theme::quiet(name));
                ui.label(theme::strong(value));
                ui.add_space(12.0);
            }
        });
    }

    /// Any counter can be chosen, by making it a track.
    fn counter_menu_ui(&mut self, ui: &mut Ui, catalogue: &Catalogue, tracks: &[Pick]) -> Option<String> {
        let known = tracks.iter().filter(|pick| catalogue.value(&pick.id).is_some());
        let counters: Vec<_> = known.filter_map(|pick| catalogue.get(&pick.id)).collect();
        let chosen = counters.iter().find(|counter| Some(&counter.id) == self.counter.as_ref()).or(counters.first());
        let Some(chosen) = chosen else {
            ui.label(theme::quiet("Pick a counter on the left to see how it goes with the frame time"));
            return None;
        };
        ui.horizontal(|ui| {
            ComboBox::from_id_salt("counter").selected_text(&chosen.name).height(400.0).show_ui(ui, |ui| {
                for counter in &counters {
                    if ui.selectable_label(counter.id == chosen.id, &counter.name).clicked() {
                        self.counter = Some(counter.id.clone());
                    }
                }
            });
            ui.label(theme::quiet("Pick a counter on the left to add it to this list"));
        });
        Some(chosen.id.clone())
    }
}

fn percentiles_ui(ui: &mut Ui, id: &str, percentiles: &[Percentile], unit: &str) {
    Grid::new(id).spacing([18.0, 3.0]).show(ui, |ui| {
        ui.label(theme::quiet("Percentile"));
        percentiles.iter().for_each(|it| drop(ui.label(theme::quiet(format!("{} %", it.percent)))));
        ui.end_row();
        ui.label("");
        percentiles.iter().for_each(|it| drop(ui.label(theme::strong(format::brief(it.value, unit)))));
        ui.end_row();
    });
}

fn counter_ui(ui: &mut Ui, spread: &CounterSpread) {
    let colour = theme::colour_of(&spread.id);
    ui.columns_const(|[left, right]| {
        let title = if spread.per_frame { "Share of frames by its value" } else { "Share of samples by its value" };
        charts::histogram_ui(left, title, &spread.histogram, &spread.unit, colour);
        if spread.per_frame {
            let correlation = spread.correlation.map(|value| format!(", correlation {value:+.2}")).unwrap_or_default();
            charts::scatter_ui(
                right,
                &format!("Frame time against it{correlation}"),
                &spread.scatter,
                &spread.unit,
                colour,
            );
        }
    });
    percentiles_ui(ui, "counter", &spread.percentiles, &spread.unit);
}
