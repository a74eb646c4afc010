//! What one pass over frames gives, for their statistics.

use super::Frame;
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
    pub fn new(frames: impl Iterator<Item = Frame>) -> Self {
        let mut times = Self::default();
        frames.for_each(
            #[inline(always)]
            |frame| {
                let (span, Self { frames, times_ns, timed, sampled, pauses }) = (frame.span, &mut times);
                *frames += 1;
                if let Some(ns) = frame.timed_ns() {
                    times_ns.push(ns);
                    match timed.last_mut().filter(|last| last.end_ns == span.start_ns) {
                        Some(last) => last.end_ns = span.end_ns,
                        None => timed.push(span),
                    }
                }
                if frame.sampled_ms.is_some() {
                    *sampled = Some(Span::new(sampled.map_or(span.end_ns, |all| all.start_ns), span.end_ns));
                }
                if frame.is_pause() {
                    pauses.push(span);
                }
            },
        );
        times
    }
}
