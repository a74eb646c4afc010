//! Gives the rows of a log their place in time.

use crate::time::{MILLISECOND, SECOND, Span, to_ns};

/// Where a log's first frame ends. Its own clock may start anywhere, and times must not be negative.
pub const ORIGIN_NS: i64 = 1000 * SECOND;
pub const LONGEST_LOG_DAYS: i64 = 365;
const LONGEST_LOG_NS: i64 = LONGEST_LOG_DAYS * 86_400 * SECOND;
/// A longer frame time is believed only if the log's clock agrees. MangoHud can begin with the machine's uptime.
const LONGEST_FRAME_MS: f64 = 100_000.0;
/// Rows are missing where the log's clock moves this much further than the frames on both sides explain.
const SHORTEST_HOLE_MS: f64 = 250.0;

#[derive(Default)]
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
        let (mut placed, mut is_too_long) = (Self::default(), false);
        let (mut end_ns, mut previous) = (0, None::<(f64, f64)>);
        let end_of = |(row, stamp_ms): (usize, f64)| {
            let (time_ms, step_ms) = (times_ms[row], previous.map_or(f64::NAN, |(_, last_ms)| stamp_ms - last_ms));
            is_too_long |= stamp_ms.abs() > (LONGEST_LOG_NS / MILLISECOND) as f64 || end_ns > LONGEST_LOG_NS;
            let is_believed = time_ms <= LONGEST_FRAME_MS || (step_ms - time_ms).abs() < SHORTEST_HOLE_MS;
            if is_too_long || !(time_ms > 0.0 && is_believed) {
                placed.rows_without_frame.push(row);
                return end_ns;
            }
            let length_ns = to_ns(time_ms).max(1);
            if is_sampled || previous.is_none_or(|(last_ms, _)| step_ms > last_ms + time_ms + SHORTEST_HOLE_MS) {
                let by_clock_ns = ORIGIN_NS + to_ns(stamp_ms);
                let start_ns = end_ns.max(by_clock_ns - length_ns);

                end_ns = if is_sampled && by_clock_ns > start_ns { by_clock_ns } else { start_ns + length_ns };
                placed.whole.get_or_insert(Span::new(start_ns, end_ns));
            } else {
                end_ns += length_ns;
            }
            previous = Some((time_ms, stamp_ms));
            end_ns
        };
        // The ends take the stamps' memory, since fresh pages cost more than all this work.
        let ends_ns = stamps_ms.into_iter().take(times_ms.len()).enumerate().map(end_of).collect();
        let whole = placed.whole.map(|first| Span { end_ns, ..first });
        (!is_too_long).then_some(Self { whole, ends_ns, ..placed })
    }

    /// Takes the rows that hold no frame out of a column.
    pub fn keep_frames<Value>(&self, column: &mut Vec<Value>) {
        let (mut dropped, mut rows) = (self.rows_without_frame.iter().peekable(), 0..);
        column.retain(|_| rows.next().is_some_and(|row| dropped.next_if_eq(&&row).is_none()));
    }
}

/// A frame's span, from the ends of all frames.
pub fn span_of(ends_ns: &[i64], frame: usize, time_ms: f64) -> Span {
    let previous_ns = frame.checked_sub(1).map_or(0, |previous| ends_ns[previous]);
    Span::new(previous_ns.max(ends_ns[frame] - to_ns(time_ms).max(1)), ends_ns[frame])
}
