//! How well capture is going and what it costs: achieved rates, losses, our own CPU time and the file's size.

use eframe::egui::{Align, Id, Layout, RichText, Ui};
use frameglass_backend::event::Reason;
use frameglass_backend::monitor::{Health, Monitor, RecordingState};
use frameglass_backend::time::{SECOND, now_ns};
use rustix::time::{ClockId, clock_gettime};

use super::data::Data;
use super::{App, notices, theme};
use crate::format;

/// CPU seconds of capture and of the whole program at one moment, and the loads since the moment before.
#[derive(Clone, Copy)]
struct Cost {
    at_ns: i64,
    seconds: [f64; 2],
    percent: [f64; 2],
}

impl Cost {
    fn measure(monitor: &Monitor, last: Option<Self>) -> Self {
        if let Some(last) = last.filter(|last| now_ns() - last.at_ns < 2 * SECOND) {
            return last;
        }
        let process = clock_gettime(ClockId::ProcessCPUTime);
        let (at_ns, seconds) =
            (now_ns(), [monitor.cpu_seconds(), process.tv_sec as f64 + process.tv_nsec as f64 / 1e9]);
        let load = |index: usize| {
            last.map(|last| {
                100.0 * (seconds[index] - last.seconds[index]) * SECOND as f64 / (at_ns - last.at_ns) as f64
            })
        };
        Self {
            at_ns,
            seconds,
            percent: [0, 1].map(|index| load(index).filter(|percent| *percent >= 0.0).unwrap_or(f64::NAN)),
        }
    }
}

impl App {
    pub(super) fn status_bar_ui(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            ui.spacing_mut().item_spacing.x = 16.0;
            ui.style_mut().override_font_id = Some(theme::SMALL);
            match &self.pages[self.shown].data {
                Data::Live(monitor) => capture_ui(ui, monitor),
                Data::File(file) => {
                    let store = &file.recording.store;
                    ui.label(theme::quiet(format!(
                        "{} recorded",
                        format::length(store.span().map_or(0.0, |span| span.seconds()))
                    )));
                    store.setup.gpu.as_ref().map(|gpu| ui.label(theme::quiet(&gpu.name)));
                    file.path.as_ref().map(|path| ui.label(theme::quiet(path.display().to_string())));
                }
            }
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                if let RecordingState::Recording { path, bytes, .. } = self.recording() {
                    ui.label(format!("Recording, {}", format::quantity(bytes as f64, "bytes")))
                        .on_hover_text(path.display().to_string());
                }
                if let Some(label) = self.jobs.current_label() {
                    ui.label(format!("{label}…"));
                    ui.spinner();
                }
            });
        });
    }
}

fn capture_ui(ui: &mut Ui, monitor: &Monitor) {
    let sources = monitor.health();
    notices::asleep(monitor).map(|_| ui.label(theme::quiet("GPU left asleep")));
    let is_awake = |health: &&Health| health.problem.as_ref().is_none_or(|problem| problem.reason != Reason::Asleep);
    for health in sources.iter().filter(is_awake) {
        if let Some(problem) = health.problem.as_ref().filter(|_| health.achieved_hz.is_none()) {
            ui.label(RichText::new(format!("{}: {}", health.source, problem.reason.label())).color(theme::orange()))
                .on_hover_text(&problem.message);
        } else if let Some(achieved_hz) = health.achieved_hz {
            let hint =
                format!("Asked for {}. Late polls: {}", format::optional(health.requested_hz, "Hz"), health.late_polls);
            ui.label(theme::quiet(format!("{} {}", health.source, format::quantity(achieved_hz, "Hz"))))
                .on_hover_text(hint);
        }
    }
    match sources.iter().map(|health| health.lost).sum::<u64>() {
        0 => ui.label(theme::quiet("No samples lost")),
        lost => ui.label(RichText::new(crate::format::count(lost, "sample") + " lost").color(theme::orange())),
    };
    let id = Id::unique("own cost");
    let cost = Cost::measure(monitor, ui.data(|data| data.get_temp(id)));
    ui.data_mut(|data| data.insert_temp(id, cost));
    let [capture, all] = cost.percent.map(|percent| format::quantity(percent, "%"));
    ui.label(theme::quiet(format!("Own CPU {all} of a core, capture {capture}")))
        .on_hover_text("What Frameglass itself uses: in all, and without the window");
}
