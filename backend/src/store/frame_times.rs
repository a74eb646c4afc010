//! What one pass over frames gives, for their statistics.

use super::{Frame, Table};
use crate::time::Span;

#[derive(Default)]
pub struct FrameTimes {
    pub frames: usize,
    /// Of the frames that count.
    pub times_ns: Vec<u32>,
    /// The time that those cover.
    pub timed: Vec<Span>,
    /// From the first sample of a sampled log to its last.
    pub sampled: Option<Span>,
    pub pauses: Vec<Span>,
}

impl FrameTimes {
    /// `inspect` sees each frame on the way.
    pub fn new(stream: Option<&Table>, span: Span, mut inspect: impl FnMut(&Frame)) -> Self {
        let mut times = Self::default();
        times.times_ns.reserve(stream.map_or(0, |stream| stream.rows_near(span)));
        for block in stream.into_iter().flat_map(|stream| stream.frame_blocks(span)) {
            for frame in block.frames() {
                inspect(&frame);
                times.add(&frame);
            }
        }
        times
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, frame: &Frame) {
        let span = frame.span;
        self.frames += 1;
        if let Some(ns) = frame.timed_ns() {
            self.times_ns.push(ns);
            match self.timed.last_mut().filter(|last| last.end_ns == span.start_ns) {
                Some(last) => last.end_ns = span.end_ns,
                None => self.timed.push(span),
            }
        }
        if frame.sampled_ms.is_some() {
            self.sampled = Some(Span::new(self.sampled.map_or(span.end_ns, |all| all.start_ns), span.end_ns));
        }
        if frame.is_pause() {
            self.pauses.push(span);
        }
    }
}
