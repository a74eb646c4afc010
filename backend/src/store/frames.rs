//! The rows of a frame stream, read as frames.

use std::ops::Range;
use std::sync::Arc;

use super::block::Detail;
use super::{Focus, Table};
use crate::counter::Series;
use crate::event::TableSpec;
use crate::time::{SECOND, Span, to_ns};

/// More time than this without a present is a pause, such as a loading screen, and not a slow frame.
pub const PAUSE_NS: i64 = 2 * SECOND;

/// Drivers report their load as a mean over up to a second.
const SHORTEST_CHECK_NS: i64 = 3 * SECOND;
const CHECK_SLACK_PERCENT: f64 = 20.0;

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

    /// Whether a counter only says again how long a frame was.
    pub fn restates_time(id: &str) -> bool {
        [TIME, "frame.fps"].contains(&id)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Frame {
    pub number: usize,
    /// From the previous present to this one.
    pub span: Span,
    /// Whether it counts in averages and lows.
    pub is_timed: bool,
    /// The frame time in a sampled log. The span is shorter where the sample before is in its way.
    pub sampled_ms: Option<f64>,
    pub cpu_ms: Option<f32>,
    pub gpu_busy_ms: Option<f32>,
    /// When the GPU worked on it.
    pub gpu: Option<Span>,
}

impl Frame {
    pub fn is_pause(&self) -> bool {
        self.span.length_ns() > PAUSE_NS
    }

    /// Of a frame that counts. None is longer than a pause, so this takes half the room of a float.
    #[inline]
    pub fn timed_ns(&self) -> Option<u32> {
        let sampled_ns = self.sampled_ms.map(|ms| to_ns(ms).clamp(0, u32::MAX.into()) as u32);
        self.is_timed.then(|| sampled_ns.unwrap_or(self.span.length_ns().min(PAUSE_NS) as u32))
    }

    /// The time since the previous present, if there was one.
    pub fn milliseconds(&self) -> Option<f64> {
        self.sampled_ms.or((self.is_timed || self.is_pause()).then(|| self.span.milliseconds()))
    }
}

/// Some rows of a stream's block.
pub(super) struct FrameBlock<'a> {
    spec: &'a TableSpec,
    detail: Arc<Detail>,
    first_row: usize,
    rows: Range<usize>,
}

impl FrameBlock<'_> {
    /// Inlined, the fields that a caller ignores cost nothing.
    #[inline(always)]
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        use columns::*;
        let (rows, is_sampled) = (&self.detail.rows, self.spec.stream().is_some_and(|stream| stream.sampled));
        let [time, cpu, gpu_busy, gpu_start, gpu_end] = [TIME, CPU, GPU_BUSY, GPU_START, GPU_END]
            .map(|id| self.spec.column(id).map_or(&[][..], |column| &rows.columns[column]));
        let first_row = self.first_row;
        self.rows.clone().zip(&rows.spans[self.rows.clone()]).map(
            #[inline(always)]
            move |(row, &span)| {
                let value = |column: &[f64]| column.get(row).copied().filter(|value| !value.is_nan());
                let after_present = |offset_ns: f64| span.end_ns + (offset_ns as i64).clamp(-PAUSE_NS, PAUSE_NS);
                let gpu = || Some(Span::new(after_present(value(gpu_start)?), after_present(value(gpu_end)?)));
                Frame {
                    number: first_row + row,
                    span,
                    is_timed: value(time).is_some(),
                    sampled_ms: value(time).filter(|_| is_sampled),
                    cpu_ms: value(cpu).map(|ms| ms as f32),
                    gpu_busy_ms: value(gpu_busy).map(|ms| ms as f32),
                    gpu: gpu().filter(|gpu| gpu.length_ns() > 0),
                }
            },
        )
    }
}

impl Table {
    /// The frames that overlap `span`.
    pub fn frames(&self, span: Span) -> impl Iterator<Item = Frame> + '_ {
        self.frame_blocks(span).flat_map(|block| Vec::from_iter(block.frames()))
    }

    pub(super) fn frame_blocks(&self, span: Span) -> impl Iterator<Item = FrameBlock<'_>> {
        self.blocks_in(span).iter().filter(move |_| span.length_ns() > 0).filter_map(move |block| {
            let detail = block.detail()?;
            let first = detail.rows.spans.partition_point(|frame| frame.end_ns <= span.start_ns);
            let end = detail.rows.spans.partition_point(|frame| frame.start_ns < span.end_ns);
            Some(FrameBlock { spec: &self.spec, detail, first_row: block.first_row, rows: first..end })
        })
    }
}

/// The probe's GPU times add up to more than the GPU says that it worked in all.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error(
    "The frames' GPU times fill {probe_percent:.0} % of the time, but the GPU reports {device_percent:.0} % load. \
     They may include waiting, or the game may run on another GPU."
)]
pub struct GpuTimeDoubt {
    probe_percent: f64,
    device_percent: f64,
}

impl Focus<'_> {
    /// Whether only some frames were logged, which supports no claim about any one.
    pub fn is_sampled(self) -> bool {
        self.game().is_some_and(|game| game.sampled)
    }

    /// A raw counter over a span, combined as its kind says.
    pub fn raw_value(self, id: &str, span: Span) -> Option<f64> {
        Some(self.over(vec![span]).values(&Series::raw(id))[0]).filter(|value| !value.is_nan())
    }

    /// Holds the probe's GPU times against the load that the GPU or its driver reports. A driver that took a time stamp
    /// before a wait for vsync would show here. Other programs only add to the load, so a lower figure proves nothing.
    pub fn cross_check_gpu_time(self, span: Span) -> Result<(), GpuTimeDoubt> {
        let percents = || {
            let span = span.clipped_to(self.stream?.span()?).filter(|span| span.length_ns() >= SHORTEST_CHECK_NS)?;
            let busy_ms: f64 = self.stream?.frames(span).filter_map(|frame| frame.gpu_busy_ms).map(f64::from).sum();
            let probe_percent = 100.0 * busy_ms / span.milliseconds();
            let device_percent = self.over(vec![span]).values(&self.catalogue().value("gpu.busy")?)[0];
            Some(GpuTimeDoubt { probe_percent, device_percent })
        };
        percents().filter(|doubt| doubt.probe_percent > doubt.device_percent + CHECK_SLACK_PERCENT).map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::{Counter, Kind, Unit, example};
    use crate::event::{Stream, Subject};
    use crate::monitor::Sink;
    use crate::sources::frames::{columns_with_gpu_times, row_with_gpu_times};
    use crate::store::Store;

    fn cross_check(seconds: i64, device_percent: f64) -> Result<(), GpuTimeDoubt> {
        let (mut sink, mut store, whole) = (Sink::default(), Store::default(), Span::new(0, seconds * SECOND));
        let frames = sink.open_table(Subject::Stream(Stream::new("game", 1)), &columns_with_gpu_times());
        for span in whole.steps(0, SECOND / 50) {
            let gpu = Span::new(span.start_ns, span.start_ns + span.length_ns() * 9 / 10);
            sink.push(frames, span, row_with_gpu_times(span, false, Some(gpu)));
        }
        let load = Counter { role: Some("gpu.busy".into()), unit: Unit::percent(), ..example("load", Kind::Level) };
        let sensors = sink.open_table(Subject::Gpu(String::new()), &[load]);
        sink.push(sensors, whole, [device_percent]);
        sink.take_events().iter().for_each(|event| store.apply(event));
        store.focus(Some(frames)).cross_check_gpu_time(Span::ALL)
    }

    #[test]
    fn gpu_times_that_the_gpus_load_cannot_hold_are_doubted() {
        assert_eq!(cross_check(5, 30.0), Err(GpuTimeDoubt { probe_percent: 90.0, device_percent: 30.0 }));
        assert_eq!([cross_check(5, 85.0), cross_check(5, 100.0), cross_check(1, 30.0)], [Ok(()); 3]);
    }
}
