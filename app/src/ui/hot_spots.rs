//! What the PC samples of the selected range say: why waves stalled, and the hottest kernels, instructions and lines.

use std::sync::Arc;

use eframe::egui::{Align, Color32, Layout, Panel, Ui};
use frameglass_backend::pc_samples::{HOST_TRAP, Hot, PcSamples, Summary, in_words, place_of};
use frameglass_backend::time::Span;

use super::table::{self, Cell, Column, Order};
use super::theme;
use super::throttled::Throttled;
use super::view::View;
use crate::format;

const ROWS_IN_VIEW: usize = 8;

#[derive(Clone, Copy, Default, PartialEq)]
enum Tab {
    Kernels,
    #[default]
    Instructions,
    Lines,
}

#[derive(Default)]
pub struct HotSpots {
    summary: Throttled<Span, Arc<Summary>>,
    tab: Tab,
    order: Order,
    /// The rows in order, and what they were made from.
    sorted: Vec<Hot>,
    sorted_from: Option<(Arc<Summary>, Tab, Order)>,
}

/// `None` stands for issuing.
pub fn colour_of(reason: Option<&str>) -> Color32 {
    let place = reason.map_or(Some(0), |reason| Some(1 + place_of(reason)?));
    place.and_then(|place| theme::stalls().get(place).copied()).unwrap_or(theme::hovered())
}

fn figure_ui(ui: &mut Ui, swatch: Option<Color32>, (name, meaning): (&str, &str), value: String) {
    let row = ui.horizontal(|ui| {
        if let Some(colour) = swatch {
            theme::swatch_ui(ui, colour);
        }
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            ui.label(theme::strong(value));
            ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                ui.add(eframe::egui::Label::new(theme::quiet(name)).truncate())
            });
        });
    });
    row.response.on_hover_text(meaning);
}

impl HotSpots {
    fn summary(&mut self, ui: &Ui, samples: &PcSamples, range: Span) -> Arc<Summary> {
        self.summary.get(ui.ctx(), range, || Arc::new(samples.summary(range))).clone()
    }

    /// In the place of the frame statistics. It is the key to the stacked plot too.
    pub fn totals_ui(&mut self, ui: &mut Ui, samples: &PcSamples, view: &View) {
        let summary = self.summary(ui, samples, view.range());
        let scope = if view.selection.is_some() { "Selection" } else { "In view" };
        ui.label(theme::quiet(format!("{scope}, {}", format::length(view.range().seconds()))));
        ui.label(theme::strong(format::count(summary.samples, "sample")).font(theme::SUBHEADLINE));
        if summary.samples == 0 {
            return;
        }
        let share = |count| format::quantity(summary.percent(count), "%");
        summary.issued.is_none().then(|| ui.label(theme::quiet(HOST_TRAP)));
        for (reason, count) in summary.states() {
            figure_ui(ui, Some(colour_of(reason)), in_words(reason), share(count));
        }
        ui.separator();
        let undecoded = Some(summary.undecoded).filter(|count| *count > 0);
        let figures = [
            ("Dispatches", "Kernel launches that were sampled", Some(summary.dispatches.to_string())),
            (
                "Active lanes",
                "Threads of a wave that were not masked off",
                summary.mean_active_lanes.map(format::number),
            ),
            ("Waves", "Waves on the sampled compute unit", summary.mean_waves.map(format::number)),
            ("Not decoded", "Samples in code that rocprofv3 could not find", undecoded.map(share)),
        ];
        for (name, meaning, value) in figures {
            value.into_iter().for_each(|value| figure_ui(ui, None, (name, meaning), value));
        }
        if !summary.issued_types.is_empty() {
            ui.separator();
            ui.label(theme::quiet("Instructions issued"));
        }
        let mut kinds: Vec<_> = summary.issued_types.iter().collect();
        kinds.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        for (kind, count) in kinds {
            figure_ui(ui, None, (kind, "Samples that issued this type of instruction"), share(*count));
        }
    }

    pub fn ui(&mut self, ui: &mut Ui, samples: &PcSamples, range: Span) {
        let summary = self.summary(ui, samples, range);
        let panel = Panel::bottom("hot spots").frame(theme::bar_frame()).resizable(true);
        panel.default_size(theme::drawer_height(ROWS_IN_VIEW + 1)).min_size(theme::drawer_height(3)).show(ui, |ui| {
            ui.horizontal(|ui| {
                ui.label(theme::quiet("Hottest"));
                for (tab, title) in
                    [(Tab::Kernels, "Kernels"), (Tab::Instructions, "Instructions"), (Tab::Lines, "Source lines")]
                {
                    if ui.selectable_value(&mut self.tab, tab, title).changed() {
                        self.order = Order::default();
                    }
                }
            });
            self.table_ui(ui, &summary);
            ui.take_available_space();
        });
    }

    fn table_ui(&mut self, ui: &mut Ui, summary: &Arc<Summary>) {
        let text = |text: &Option<Arc<str>>| Cell::Text(text.as_deref().unwrap_or(format::MISSING).to_owned());
        let percent = |percent: Option<f64>| Cell::Number(percent, format::optional(percent, "%"));
        let share = |hot: &Hot| percent(Some(summary.percent(hot.samples)));
        let stalled = |hot: &Hot| percent(hot.stalled_percent());
        let reason =
            |hot: &Hot| Cell::Text(hot.reason.as_deref().map_or("", |reason| in_words(Some(reason)).0).to_owned());
        let (kernel, instruction) = (|hot: &Hot| text(&hot.site.kernel), |hot: &Hot| text(&hot.site.instruction));
        let path = |hot: &Hot| text(&hot.site.line);
        let line = |hot: &Hot| text(&hot.without_folders().site.line);
        let column = |title, meaning, width, cell| Column::<Hot> { title, meaning, width, cell };

        let mut columns = vec![column("Samples", "Its share of the samples in the range", Some(64.0), &share)];
        let (rows, otherwise) = match self.tab {
            Tab::Kernels => {
                columns.push(column("Kernel", "The kernel's name", None, &kernel));
                (&summary.kernels, "These samples have no kernel names; record with --kernel-trace")
            }
            Tab::Instructions => {
                columns.push(column("Instruction", "The instruction that the wave was at", None, &instruction));
                columns.extend((!summary.lines.is_empty()).then(|| column("Line", "Its source", Some(110.0), &line)));
                columns.extend(
                    (!summary.kernels.is_empty()).then(|| column("Kernel", "Its kernel", Some(110.0), &kernel)),
                );
                (&summary.instructions, "None of these samples could be decoded")
            }
            Tab::Lines => {
                columns.push(column("Source line", "The file and the line", None, &path));
                (&summary.lines, "These samples have no source lines; compile with -g")
            }
        };
        if summary.stalled.is_some() {
            columns.push(column("Stalled", "The share of its samples that did not issue", Some(56.0), &stalled));
            columns.push(column("Mostly", "The commonest reason for that", Some(124.0), &reason));
        }
        if rows.is_empty() {
            ui.label(theme::quiet(if summary.samples == 0 { "No samples in this range" } else { otherwise }));
            return;
        }
        self.order.0 = self.order.0.min(columns.len() - 1);
        let (sorted, made_from) = (&mut self.sorted, &mut self.sorted_from);
        let is_current =
            |(of, tab, order): &(_, _, _)| Arc::ptr_eq(of, summary) && (*tab, *order) == (self.tab, self.order);
        if !made_from.as_ref().is_some_and(is_current) {
            (*sorted, *made_from) = (rows.clone(), Some((summary.clone(), self.tab, self.order)));
            self.order.sort(sorted, &columns);
        }
        table::ui(ui, &format!("hot spots {} {}", self.tab as u8, columns.len()), &columns, sorted, &mut self.order);
    }
}
