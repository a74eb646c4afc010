//! Gives the rows of a log their place in time.

use std::ops::Range;

use crate::time::{MILLISECOND, SECOND, Span, to_ns};

/// Where a log's first frame ends. Its own clock may start anywhere, and times must not be negative.
pub const ORIGIN_NS: i64 = 1000 * SECOND;
pub const LONGEST_LOG_DAYS: i64 = 365;
const LONGEST_LOG_NS: i64 = LONGEST_LOG_DAYS * 86_400 * SECOND;
/// A longer frame time is believed only if the log's clock agrees. MangoHud can begin with the machine's uptime.
const LONGEST_FRAME_MS: f64 = 100_000.0;
/// Rows are missing where the log's clock moves this much further than the frames on both sides explain.
const SHORTEST_HOLE_MS: f64 = 250.0;

pub struct Placed {
    /// From the first frame to the last.
    pub whole: Option<Span>,
    /// A row that holds no frame ends with the one before.
    pub ends_ns: Vec<i64>,
    pub rows_without_frame: Vec<usize>,
}

impl Placed {
    /// Frames follow each other without a break, so that each keeps its exact length; the log's clock only places the
    /// first and shows holes. Samples lie where the clock says. `None` if the log is too long.
    pub fn new(times_ms: &[f64], stamps_ms: Vec<f64>, is_sampled: bool) -> Option<Self> {
        // The ends take the stamps' memory, since fresh pages cost more than all this work.
        let mut ends_ns: Vec<_> = stamps_ms.into_iter().take(times_ms.len()).map(|ms| ms.to_bits() as i64).collect();
        let (mut start_ns, mut end_ns, mut rows_without_frame) = (None, 0, Vec::new());
        let (mut last_ms, mut last_stamp_ms) = (f64::NAN, f64::NAN);
        for (row, (place, &time_ms)) in ends_ns.iter_mut().zip(times_ms).enumerate() {
            let stamp_ms = f64::from_bits(*place as u64);
            if stamp_ms.abs() > (LONGEST_LOG_NS / MILLISECOND) as f64 || end_ns > LONGEST_LOG_NS {
                return None;
            }
            let step_ms = stamp_ms - last_stamp_ms;
            if time_ms > 0.0 && (time_ms <= LONGEST_FRAME_MS || (step_ms - time_ms).abs() < SHORTEST_HOLE_MS) {
                let length_ns = to_ns(time_ms).max(1);
                if is_sampled || start_ns.is_none() || step_ms > last_ms + time_ms + SHORTEST_HOLE_MS {
                    let by_clock_ns = ORIGIN_NS + to_ns(stamp_ms);
                    let from_ns = end_ns.max(by_clock_ns - length_ns);
                    end_ns = if is_sampled && by_clock_ns > from_ns { by_clock_ns } else { from_ns + length_ns };
                    start_ns = start_ns.or(Some(from_ns));
                } else {
                    end_ns += length_ns;
                }
                (last_ms, last_stamp_ms) = (time_ms, stamp_ms);
            } else {
                rows_without_frame.push(row);
            }
            *place = end_ns;
        }
        Some(Self { whole: start_ns.map(|start_ns| Span::new(start_ns, end_ns)), ends_ns, rows_without_frame })
    }

    /// Takes the rows that hold no frame out of a column.
    pub fn keep_frames<Value>(&self, column: &mut Vec<Value>) {
        let (mut dropped, mut rows) = (self.rows_without_frame.iter().peekable(), 0..);
        column.retain(|_| rows.next().is_some_and(|row| dropped.next_if_eq(&&row).is_none()));
    }
}

/// The spans of some frames, from the ends and the times of all.
pub fn spans_of(ends_ns: &[i64], times_ms: &[f64], frames: Range<usize>) -> Vec<Span> {
    let mut previous_ns = frames.start.checked_sub(1).map_or(0, |previous| ends_ns[previous]);
    let span = |(&end_ns, &time_ms): (&i64, &f64)| {
        Span::new(std::mem::replace(&mut previous_ns, end_ns).max(end_ns - to_ns(time_ms).max(1)), end_ns)
    };
    ends_ns[frames.clone()].iter().zip(&times_ms[frames]).map(span).collect()
}
