//! Turns a suspend into a gap.
//!
//! The monotonic clock stands still while the machine sleeps, but runs while programs are frozen on the way down and up.
//! That would make one long frame, and hide that hours passed in it. The boot-time clock goes on, which tells.

use rustix::time::ClockId;

use crate::event::{Event, Gap, Reason, Rows};
use crate::format;
use crate::store::Store;
use crate::time::{MILLISECOND, SECOND, Span, now_ns};

/// Far more than two readings of the clocks differ by.
const SHORTEST_SLEEP_NS: i64 = 100 * MILLISECOND;
/// Tables that have been silent for longer get no gap.
const LONGEST_SILENCE_NS: i64 = 10 * SECOND;

/// The monotonic clock, and how long the machine has slept in all.
#[derive(Clone, Copy)]
pub struct Clocks {
    now_ns: i64,
    slept_ns: i64,
}

impl Clocks {
    pub fn read() -> Self {
        loop {
            let (before_ns, boot_ns, after_ns) =
                (now_ns(), frameglass_wire::read_clock_ns(ClockId::Boottime), now_ns());
            // A thread that was stopped between the readings would take that for sleep.
            if after_ns - before_ns < MILLISECOND {
                return Self { now_ns: after_ns, slept_ns: boot_ns - after_ns };
            }
        }
    }
}

pub struct Suspends {
    last: Clocks,
    /// Each from the last look at the clocks before a suspend to the first after it.
    spans: Vec<Span>,
}

impl Suspends {
    pub fn new(clocks: Clocks) -> Self {
        Self { last: clocks, spans: Vec::new() }
    }

    /// Adds gaps for a suspend since the last call, and takes out the rows that reach into any.
    pub fn mark(&mut self, clocks: Clocks, store: &Store, events: &mut Vec<Event>) {
        let last = std::mem::replace(&mut self.last, clocks);
        let (span, slept_ns) = (Span::new(last.now_ns, clocks.now_ns), clocks.slept_ns - last.slept_ns);
        if slept_ns >= SHORTEST_SLEEP_NS {
            self.spans.push(span);
            let detail = format!("The machine was suspended for {}", format::length(slept_ns as f64 / SECOND as f64));
            let is_current = |rows: Span| span.start_ns - rows.end_ns < LONGEST_SILENCE_NS;
            let current = store.tables().iter().filter(|table| table.span().is_some_and(is_current));
            events.extend(current.map(|table| Event::Gap(Gap::new(table.spec.id, span, Reason::Suspended, &detail))));
        }
        let is_in_suspend = |row: Span| self.spans.iter().any(|span| span.overlap_ns(row) > 0);
        for event in events {
            if let Event::Rows(_, rows) = event
                && rows.span().is_some_and(is_in_suspend)
            {
                let all = std::mem::replace(rows, Rows::with_columns(rows.columns.len()));
                let kept = (0..all.len()).filter(|row| !is_in_suspend(all.spans[*row]));
                kept.for_each(|row| rows.extend_from(&all, row..row + 1));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Stream, Subject};
    use crate::monitor::Sink;
    use crate::report::FrameStats;
    use crate::sources::frames::{columns_with_gpu_times, row_with_gpu_times};

    #[test]
    fn a_suspend_is_a_gap_and_not_a_long_frame() {
        let (mut sink, mut store) = (Sink::default(), Store::default());
        let mut suspends = Suspends::new(Clocks { now_ns: 0, slept_ns: SECOND });
        let table = sink.open_table(Subject::Stream(Stream::new("game", 1)), &columns_with_gpu_times());
        // The long frame arrives a poll after the suspend was noticed.
        for (presents_ms, now_ms, slept_s) in
            [(&[0, 10, 20][..], 25, 1), (&[], 1500, 3601), (&[20, 1510, 1520], 1600, 3601)]
        {
            for span in presents_ms.windows(2).map(|pair| Span::new(pair[0] * MILLISECOND, pair[1] * MILLISECOND)) {
                sink.push(table, span, row_with_gpu_times(span, false, None));
            }
            let mut events = sink.take_events();
            suspends.mark(Clocks { now_ns: now_ms * MILLISECOND, slept_ns: slept_s * SECOND }, &store, &mut events);
            events.iter().for_each(|event| store.apply(event));
        }
        let stats = FrameStats::new(Some(store.streams()[0]));
        assert_eq!((stats.frames, stats.low1_fps), (3, Some(100.0)));
        let [gap] = store.gaps() else { panic!("{:?}", store.gaps()) };
        assert_eq!((gap.reason, gap.detail.as_str()), (Reason::Suspended, "The machine was suspended for 1:00:00"));
    }
}
