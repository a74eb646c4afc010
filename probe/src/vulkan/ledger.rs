//! Adds the busy intervals of all of a device's queues up to one time for each frame.

use std::collections::VecDeque;

use frameglass_wire::record::{GpuTime, Serial};

use crate::gpu_clock::GpuClock;

/// A queue that waits for longer than this many frames is not waited for.
const MOST_OPEN_FRAMES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    pub frame: u64,
    pub start_ns: i64,
    pub end_ns: i64,
}

struct OpenFrame {
    frame: u64,
    serial: Serial,
    is_spoiled: bool,
}

#[derive(Default)]
pub struct Ledger {
    pub clock: GpuClock,
    open: VecDeque<OpenFrame>,
    intervals: Vec<Interval>,
    /// What the last frame was credited with, merged. Where frames overlap, that time is not counted again.
    counted: Vec<(i64, i64)>,
    merged: Vec<(i64, i64)>,
}

impl Ledger {
    pub fn expect(&mut self, frame: u64, serial: Serial, is_spoiled: bool) {
        if self.open.len() == MOST_OPEN_FRAMES {
            self.open.pop_front();
        }
        self.open.push_back(OpenFrame { frame, serial, is_spoiled });
    }

    pub fn add(&mut self, interval: Interval) {
        self.intervals.push(interval);
    }

    /// Hands over the frames before `unfinished`, with no time for those of which a part is missing.
    pub fn close_before(&mut self, unfinished: u64, mut each: impl FnMut(u64, Serial, Option<GpuTime>)) {
        self.intervals.sort_unstable();
        let mut rest = &self.intervals[..];
        while let Some(open) = self.open.pop_front_if(|open| open.frame < unfinished) {
            self.merged.clear();
            let mut is_sound = !open.is_spoiled;
            while let Some((interval, later)) = rest.split_first().filter(|(first, _)| first.frame <= open.frame) {
                rest = later;
                is_sound &= interval.start_ns <= interval.end_ns;
                match self.merged.last_mut() {
                    _ if interval.frame < open.frame => {}
                    Some((_, end_ns)) if interval.start_ns <= *end_ns => *end_ns = interval.end_ns.max(*end_ns),
                    _ => self.merged.push((interval.start_ns, interval.end_ns)),
                }
            }
            each(open.frame, open.serial, is_sound.then(|| self.time_of_merged()));
            std::mem::swap(&mut self.counted, &mut self.merged);
        }
        let first_open = self.open.front().map_or(unfinished, |open| open.frame);
        self.intervals.retain(|interval| interval.frame >= first_open);
    }

    fn time_of_merged(&self) -> GpuTime {
        let new_ns = |&(start_ns, end_ns): &(i64, i64)| {
            let earlier = self.counted.iter().rev().take_while(|counted| counted.1 > start_ns);
            let overlaps = earlier.map(|counted| counted.1.min(end_ns).saturating_sub(counted.0.max(start_ns)).max(0));
            end_ns.saturating_sub(start_ns).saturating_sub(overlaps.sum()) as u64
        };
        GpuTime {
            start_ns: self.merged.first().map_or(0, |first| first.0),
            end_ns: self.merged.last().map_or(0, |last| last.1),
            busy_ns: Some(self.merged.iter().map(new_ns).sum()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ledger(frames: u64, intervals: &[(u64, i64, i64)]) -> Ledger {
        let mut ledger = Ledger::default();
        (0..frames).for_each(|frame| ledger.expect(frame, frame as Serial, false));
        intervals.iter().for_each(|&(frame, start_ns, end_ns)| ledger.add(Interval { frame, start_ns, end_ns }));
        ledger
    }

    fn close(ledger: &mut Ledger, unfinished: u64) -> Vec<Option<(i64, i64, u64)>> {
        let mut times = Vec::new();
        ledger.close_before(unfinished, |_, _, time| {
            times.push(time.map(|t| (t.start_ns, t.end_ns, t.busy_ns.unwrap())))
        });
        times
    }

    #[test]
    fn queues_that_overlap_count_once_and_idle_time_not_at_all() {
        let mut ledger = ledger(1, &[(0, 100, 110), (0, 10, 30), (0, 20, 50), (0, 22, 25)]);
        assert_eq!(close(&mut ledger, 1), [Some((10, 110, 50))]);
    }

    #[test]
    fn time_that_two_frames_share_goes_to_the_first() {
        let mut ledger = ledger(2, &[(0, 0, 10), (0, 30, 50), (1, 15, 60)]);
        assert_eq!(close(&mut ledger, 2), [Some((0, 50, 30)), Some((15, 60, 25))]);
    }

    #[test]
    fn a_frame_stays_open_until_its_slowest_queue_is_done() {
        let mut ledger = ledger(2, &[(0, 0, 10), (1, 20, 30)]);
        assert_eq!(close(&mut ledger, 1), [Some((0, 10, 10))]);
        ledger.add(Interval { frame: 1, start_ns: 25, end_ns: 90 });
        assert_eq!(close(&mut ledger, 2), [Some((20, 90, 70))]);
    }

    #[test]
    fn a_frame_with_untimed_or_impossible_work_has_no_time() {
        let mut ledger = ledger(1, &[(0, 10, 5), (1, 20, 30)]);
        ledger.expect(1, 1, true);
        assert_eq!(close(&mut ledger, 2), [None, None]);
    }
}
