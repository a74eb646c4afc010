//! The rows of a frame stream, read as frames.

use super::Table;
use crate::time::{SECOND, Span};

/// More time than this without a present is a pause, such as a loading screen, and not a slow frame.
pub const PAUSE_NS: i64 = 2 * SECOND;

/// The counters of a stream.
pub mod columns {
    /// Missing for a pause, and for a first frame, which no present precedes.
    pub const TIME: &str = "frame.time";
    pub const CPU: &str = "frame.cpu";
    pub const GPU_BUSY: &str = "frame.gpu_busy";
    pub const GPU_SPAN: &str = "frame.gpu_span";
    pub const ACQUIRE_WAIT: &str = "frame.acquire_wait";
    pub const PRESENT_WAIT: &str = "frame.present_wait";
    pub const COMPILES: &str = "frame.compiles";
    pub const COMPILE_TIME: &str = "frame.compile_time";
    pub const SUBMITS: &str = "frame.submits";
    pub const PRESENT_MODE: &str = "frame.present_mode";
    /// Nanoseconds after the present.
    pub const GPU_START: &str = "frame.gpu_start";
    pub const GPU_END: &str = "frame.gpu_end";
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frame {
    pub number: usize,
    /// From the previous present to this one.
    pub span: Span,
    /// Whether it counts in averages and lows.
    pub is_timed: bool,
    pub cpu_ms: Option<f32>,
    pub gpu_busy_ms: Option<f32>,
    /// When the GPU worked on it.
    pub gpu: Option<Span>,
}

impl Frame {
    pub fn is_pause(&self) -> bool {
        self.span.length_ns() > PAUSE_NS
    }

    /// The time since the previous present, if there was one.
    pub fn milliseconds(&self) -> Option<f64> {
        (self.is_timed || self.is_pause()).then(|| self.span.milliseconds())
    }
}

impl Table {
    /// The frames that overlap `span`.
    pub fn frames(&self, span: Span) -> impl Iterator<Item = Frame> + '_ {
        use columns::*;
        let columns = [TIME, CPU, GPU_BUSY, GPU_START, GPU_END].map(|id| self.spec.column(id));
        let details = self.blocks_in(span).iter().filter_map(|block| Some((block.first_row, block.detail()?)));
        let frames = details.flat_map(move |(first_row, detail)| {
            (0..detail.rows.len()).map(move |row| {
                let [time, cpu, gpu_busy, gpu_start, gpu_end] =
                    columns.map(|column| Some(detail.rows.columns[column?][row]).filter(|value| !value.is_nan()));
                let span = detail.rows.spans[row];
                let after_present = |offset_ns: f64| span.end_ns + (offset_ns as i64).clamp(-PAUSE_NS, PAUSE_NS);
                let gpu =
                    gpu_start.zip(gpu_end).map(|(start, end)| Span::new(after_present(start), after_present(end)));
                Frame {
                    number: first_row + row,
                    span,
                    is_timed: time.is_some(),
                    cpu_ms: cpu.map(|ms| ms as f32),
                    gpu_busy_ms: gpu_busy.map(|ms| ms as f32),
                    gpu: gpu.filter(|gpu| gpu.length_ns() > 0),
                }
            })
        });
        frames.filter(move |frame| frame.span.overlap_ns(span) > 0)
    }
}
