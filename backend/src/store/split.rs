//! Splits samples over frames so that totals are conserved.
//!
//! A sample of GPU work goes to the frames that the GPU worked on during it, in proportion to that time. Any other
//! sample, and one that meets no frame's GPU interval, is split by time between the presents.

use std::sync::Arc;

use super::block::Detail;
use super::pyramid::Bins;
use super::stat::{Combine, Stat};
use super::{Frame, PAUSE_NS, Table};
use crate::event::Subject;
use crate::time::Span;

/// Frames in order, with the neighbours that have a claim on the same samples.
pub struct FrameBins {
    frames: Vec<Frame>,
    wanted: std::ops::Range<usize>,
    /// Of the wanted frames.
    spans: Vec<Span>,
    /// How far any GPU interval lies outside its frame.
    reach_ns: Option<i64>,
}

impl FrameBins {
    pub fn new(stream: &Table, span: Span) -> Self {
        let has_gpu_times = stream.spec.column(super::frame_columns::GPU_START).is_some();
        let around = span.widened(if has_gpu_times { 2 * PAUSE_NS } else { 0 });
        let mut frames = Vec::with_capacity(stream.rows_near(around));
        stream.frame_blocks(around).for_each(|block| frames.extend(block.frames()));
        let first = frames.partition_point(|frame| frame.span.end_ns <= span.start_ns);
        let end = frames.partition_point(|frame| frame.span.start_ns < span.end_ns);
        let reach = |frame: &Frame| {
            frame.gpu.map(|gpu| (frame.span.start_ns - gpu.start_ns).max(gpu.end_ns - frame.span.end_ns).max(0))
        };
        Self {
            reach_ns: has_gpu_times.then(|| frames.iter().filter_map(reach).max()).flatten(),
            wanted: first..end,
            spans: frames[first..end].iter().map(|frame| frame.span).collect(),
            frames,
        }
    }

    pub fn frames(&self) -> &[Frame] {
        &self.frames[self.wanted.clone()]
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    pub fn split(&self, table: &Table) -> Split {
        let reach_ns = self.reach_ns.filter(|_| matches!(table.spec.subject, Subject::GpuWork(_)));
        let span = self.spans.first().zip(self.spans.last()).map(|(first, last)| first.union(*last));
        let blocks = span.map_or(&[][..], |span| table.blocks_in(span.widened(reach_ns.unwrap_or(0))));
        let details = blocks.iter().filter_map(|block| block.detail());
        let Some(reach_ns) = reach_ns else { return Split::ByTime(details.collect()) };
        let mut first = 0;
        let shares_of = |detail: Arc<Detail>| {
            let mut shares = Vec::with_capacity(detail.rows.len() * 2);
            for (row, &sample) in detail.rows.spans.iter().enumerate() {
                let near = sample.widened(reach_ns);
                first += self.frames[first..].iter().take_while(|frame| frame.span.end_ns <= near.start_ns).count();
                let frames =
                    || (first..).zip(&self.frames[first..]).take_while(|(_, frame)| frame.span.start_ns < near.end_ns);
                let meets_gpu = frames().any(|(_, frame)| frame.gpu.is_some_and(|gpu| gpu.overlap_ns(sample) > 0));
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
        Split::ByGpuWork(details.map(shares_of).collect())
    }

    pub fn add_column(&self, split: &Split, column: usize, combine: Combine, stats: &mut [Stat]) {
        match split {
            Split::ByTime(details) => {
                let mut bins = Bins::new(&self.spans, stats, 0);
                details.iter().for_each(|it| bins.take_samples(combine, &it.rows.spans, &it.rows.columns[column]));
            }
            Split::ByGpuWork(blocks) => {
                for (detail, shares) in blocks {
                    let (spans, values) = (&detail.rows.spans, &detail.rows.columns[column]);
                    for &Share { row, frame, share } in shares {
                        let sample = Stat::of(combine, spans[row as usize], values[row as usize]);
                        stats[frame as usize].add_share(&sample, share);
                    }
                }
            }
        }
    }
}

pub struct Share {
    row: u32,
    frame: u32,
    share: f64,
}

/// How a table's samples go to the frames, which is the same for every column.
pub enum Split {
    ByTime(Vec<Arc<Detail>>),
    ByGpuWork(Vec<(Arc<Detail>, Vec<Share>)>),
}
