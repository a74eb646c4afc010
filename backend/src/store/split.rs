//! Splits samples over frames so that totals are conserved.
//!
//! A sample of GPU work goes to the frames that the GPU worked on during it, in proportion to that time. Any other
//! sample, and one that meets no frame's GPU interval, is split by time between the presents.

use std::sync::Arc;

use super::block::Detail;
use super::stat::{Combine, Stat};
use super::{Frame, PAUSE_NS, Table};
use crate::event::Subject;
use crate::time::Span;

/// Frames in order, with the neighbours that have a claim on the same samples.
pub struct FrameBins {
    frames: Vec<Frame>,
    wanted: std::ops::Range<usize>,
    /// How far any GPU interval lies outside its frame.
    reach_ns: Option<i64>,
}

impl FrameBins {
    pub fn new(stream: &Table, span: Span) -> Self {
        let has_gpu_times = stream.spec.column(super::frame_columns::GPU_START).is_some();
        let around = span.widened(if has_gpu_times { 2 * PAUSE_NS } else { 0 });
        let mut frames = Vec::with_capacity(stream.rows_near(around));
        stream.frames_by_block(around).for_each(|block| frames.extend(block));
        let first = frames.partition_point(|frame| frame.span.end_ns <= span.start_ns);
        let end = frames.partition_point(|frame| frame.span.start_ns < span.end_ns);
        let reach = |frame: &Frame| {
            frame.gpu.map(|gpu| (frame.span.start_ns - gpu.start_ns).max(gpu.end_ns - frame.span.end_ns).max(0))
        };
        Self {
            reach_ns: has_gpu_times.then(|| frames.iter().filter_map(reach).max()).flatten(),
            wanted: first..end,
            frames,
        }
    }

    pub fn frames(&self) -> &[Frame] {
        &self.frames[self.wanted.clone()]
    }

    pub fn split(&self, table: &Table) -> Split {
        let reach_ns = self.reach_ns.filter(|_| matches!(table.spec.subject, Subject::GpuWork(_)));
        let Some(span) =
            self.frames().first().zip(self.frames().last()).map(|(first, last)| first.span.union(last.span))
        else {
            return Split(Vec::new());
        };
        let details = table.blocks_in(span.widened(reach_ns.unwrap_or(0))).iter().filter_map(|block| block.detail());
        let mut first = 0;
        let shares_of = |detail: Arc<Detail>| {
            let mut shares = Vec::with_capacity(detail.rows.len() * 2);
            for (row, &sample) in detail.rows.spans.iter().enumerate() {
                let near = sample.widened(reach_ns.unwrap_or(0));
                first += self.frames[first..].iter().take_while(|frame| frame.span.end_ns <= near.start_ns).count();
                let frames =
                    || (first..).zip(&self.frames[first..]).take_while(|(_, frame)| frame.span.start_ns < near.end_ns);
                let meets_gpu = reach_ns.is_some()
                    && frames().any(|(_, frame)| frame.gpu.is_some_and(|gpu| gpu.overlap_ns(sample) > 0));
                let claim = |frame: &Frame| frame.gpu.filter(|_| meets_gpu).unwrap_or(frame.span).overlap_ns(sample);
                let whole_ns =
                    if meets_gpu { frames().map(|(_, frame)| claim(frame)).sum() } else { sample.length_ns() };
                for (index, claim_ns) in frames().map(|(index, frame)| (index, claim(frame))) {
                    if claim_ns > 0 && self.wanted.contains(&index) {
                        let share = claim_ns as f64 / whole_ns as f64;
                        shares.push(Share { row: row as u32, frame: (index - self.wanted.start) as u32, share });
                    }
                }
            }
            (detail, shares)
        };
        Split(details.map(shares_of).collect())
    }
}

struct Share {
    row: u32,
    frame: u32,
    share: f64,
}

/// How much of each of a table's samples goes to each frame. It is the same for every column.
pub struct Split(Vec<(Arc<Detail>, Vec<Share>)>);

impl Split {
    pub fn add_column(&self, column: usize, combine: Combine, stats: &mut [Stat]) {
        for (detail, shares) in &self.0 {
            let (spans, values) = (&detail.rows.spans, &detail.rows.columns[column]);
            for &Share { row, frame, share } in shares {
                stats[frame as usize].add_share(&Stat::of(combine, spans[row as usize], values[row as usize]), share);
            }
        }
    }
}
