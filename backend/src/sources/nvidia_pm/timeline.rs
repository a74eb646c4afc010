//! Moves CUPTI's time stamps, which are on the wall clock, to the monotonic clock.

use frameglass_wire::read_clock_ns;
use rustix::time::ClockId;

use crate::event::TableId;
use crate::monitor::Sink;
use crate::time::{Span, now_ns};

/// Neighbouring samples overlap or part by up to half a microsecond, and reading two clocks is not exact either.
const JITTER_NS: i64 = 20_000;

/// How far the wall clock is ahead of the monotonic one. The quickest of a few tries cannot have been interrupted.
pub fn wall_lead_ns() -> i64 {
    let attempt = |_| {
        let (before_ns, wall_ns, after_ns) = (now_ns(), read_clock_ns(ClockId::Realtime), now_ns());
        (after_ns - before_ns, wall_ns - before_ns.midpoint(after_ns))
    };
    (0..3).map(attempt).min().unwrap_or_default().1
}

pub struct Timeline {
    /// At this poll and the one before. They differ when the wall clock was set in between.
    wall_leads_ns: Option<[i64; 2]>,
    end_ns: i64,
    samples_seen: u64,
}

impl Timeline {
    pub fn new(start_ns: i64) -> Self {
        Self { wall_leads_ns: None, end_ns: start_ns, samples_seen: 0 }
    }

    pub fn set_wall_lead(&mut self, lead_ns: i64) {
        self.wall_leads_ns = Some([lead_ns, self.wall_leads_ns.map_or(lead_ns, |[last_ns, _]| last_ns)]);
    }

    pub fn push(&mut self, sink: &mut Sink, table: TableId, wall: Span, values: &[f64]) {
        let Some((hole, span)) = self.place(wall) else { return };
        if let Some(hole) = hole {
            sink.lose(table, hole, 0, "The GPU delivered no samples");
        }
        sink.push(table, span, values.iter().copied());
    }

    /// A sample's time, and the hole before it if there is one. The very first sample is dropped: it begins half a
    /// second before sampling did.
    fn place(&mut self, wall: Span) -> Option<(Option<Span>, Span)> {
        let lead_ns =
            self.wall_leads_ns?.into_iter().min_by_key(|lead_ns| (wall.start_ns - lead_ns - self.end_ns).abs())?;
        let mut span = Span::new(wall.start_ns - lead_ns, wall.end_ns - lead_ns);
        let previous_end_ns = std::mem::replace(&mut self.end_ns, span.end_ns);
        self.samples_seen += 1;
        let has_hole = span.start_ns - previous_end_ns > JITTER_NS;
        if !has_hole {
            span.start_ns = previous_end_ns;
        }
        (self.samples_seen > 1).then(|| (has_hole.then(|| Span::new(previous_end_ns, span.start_ns)), span))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{MILLISECOND, SECOND};

    fn millisecond(number: i64, lead_ns: i64) -> Span {
        Span::new(number * MILLISECOND + lead_ns, (number + 1) * MILLISECOND + lead_ns)
    }

    #[test]
    fn setting_the_wall_clock_does_not_move_samples() {
        let (before, after) = (9000 * SECOND, 5400 * SECOND);
        let mut timeline = Timeline::new(0);
        timeline.set_wall_lead(before);
        assert_eq!(timeline.place(millisecond(0, before)), None);
        timeline.set_wall_lead(after);
        assert_eq!(timeline.place(millisecond(1, before)), Some((None, millisecond(1, 0))));
        assert_eq!(timeline.place(millisecond(2, after)), Some((None, millisecond(2, 0))));
        assert_eq!(timeline.place(millisecond(4, after)), Some((Some(millisecond(3, 0)), millisecond(4, 0))));
    }
}
