//! The programs that use the GPU now: one line under the timeline, which opens into a table.

use eframe::egui::{Button, Label, Panel, Ui};
use frameglass_backend::sources::processes::{PARTIAL_PROCESSES, Process, Processes};
use lucide_icons::Icon;

use super::table::{self, Cell, Column, Order};
use super::theme;
use crate::format;

const BUSY_COLUMN: usize = 2;
const NAMED_WHILE_CLOSED: usize = 4;
const MOST_ROWS_IN_VIEW: usize = 8;

#[derive(Default)]
pub struct ProcessList {
    /// It is closed while it has none.
    order: Option<Order>,
}

fn name(process: &Process) -> String {
    format!(
        "{}{}",
        process.name.as_deref().unwrap_or(format::MISSING),
        if process.is_game { " (the game)" } else { "" }
    )
}

fn bytes(bytes: Option<u64>) -> Cell {
    Cell::Number(bytes.map(|bytes| bytes as f64), format::bytes(bytes))
}

const COLUMNS: [Column<'static, Process>; 7] = [
    Column { title: "Program", meaning: "Its name", width: None, cell: &|process| Cell::Text(name(process)) },
    Column {
        title: "PID",
        meaning: "Its process id. What several processes share is counted for the oldest of them",
        width: Some(54.0),
        cell: &|process| Cell::Number(Some(process.pid.into()), process.pid.to_string()),
    },
    Column {
        title: "GPU",
        meaning: "The share of time that its busiest engine worked for it",
        width: Some(52.0),
        cell: &|process| Cell::Number(process.busy, format::optional(process.busy, "%")),
    },
    Column {
        title: "VRAM",
        meaning: "Its buffers in video memory",
        width: Some(62.0),
        cell: &|it| bytes(it.vram_bytes),
    },
    Column {
        title: "In RAM",
        meaning: "Its buffers in system memory",
        width: Some(62.0),
        cell: &|it| bytes(it.gtt_bytes),
    },
    Column {
        title: "Evicted",
        meaning: "Buffers that it wants in VRAM but that were pushed out",
        width: Some(62.0),
        cell: &|process| bytes(process.evicted_bytes),
    },
    Column {
        title: "Engines",
        meaning: "Each engine that worked for it, by the driver's name",
        width: None,
        cell: &|process| Cell::Text(process.engines_in_words()),
    },
];

impl ProcessList {
    pub fn ui(&mut self, ui: &mut Ui, processes: &Processes) {
        let mut rows = processes.list.clone();
        self.order.unwrap_or(Order::by(BUSY_COLUMN)).sort(&mut rows, &COLUMNS);
        let shown_rows =
            if self.order.is_some() && !rows.is_empty() { rows.len().min(MOST_ROWS_IN_VIEW) + 1 } else { 0 };
        let height = theme::drawer_height(shown_rows);
        Panel::bottom("processes").frame(theme::bar_frame()).resizable(false).exact_size(height).show(ui, |ui| {
            ui.horizontal(|ui| self.title_ui(ui, &rows, processes.is_partial));
            if let Some(order) = self.order.as_mut().filter(|_| shown_rows > 0) {
                table::ui(ui, "processes", &COLUMNS, &rows, order);
            }
        });
    }

    fn title_ui(&mut self, ui: &mut Ui, rows: &[Process], is_partial: bool) {
        let icon = if self.order.is_some() { Icon::ChevronDown } else { Icon::ChevronRight };
        let title = theme::with_icon(icon, &format!("Programs on this GPU: {}", rows.len()));
        if ui.add(Button::new(title).frame(false)).clicked() {
            self.order = self.order.is_none().then_some(Order::by(BUSY_COLUMN));
            ui.ctx().request_repaint();
        }
        let note = if self.order.is_some() || rows.is_empty() {
            if is_partial { PARTIAL_PROCESSES } else { "" }.to_owned()
        } else {
            let load = |process: &Process| process.busy.map(|busy| format::quantity(busy, "%")).unwrap_or_default();
            let busiest = rows.iter().take(NAMED_WHILE_CLOSED).map(|process| name(process) + " " + &load(process));
            busiest.collect::<Vec<_>>().join("    ")
        };
        ui.add_space(8.0);
        ui.add(Label::new(theme::quiet(note).font(theme::SMALL)).truncate());
    }
}
