//! A live stream of reports, as rows on the CPU's clock. While it is open the GPU cannot enter its sleep state.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use super::decoder::Decoder;
use super::device::Device;
use super::kernel::{Node, OVERFLOWED, Stamp};
use super::layout::Layout;
use super::sets::Sets;
use crate::event::{TableId, TableSpec};
use crate::monitor::Sink;
use crate::sources::{Problem, Reader, Request};
use crate::time::{MILLISECOND, SECOND, Span};

const POLL_PERIOD: Duration = Duration::from_millis(100);
/// Each turn opens a stream, for which the kernel clears a ring of 16 MiB and waits for the GPU.
const SHORTEST_TURN: Duration = Duration::from_millis(500);
/// A turn loses its first samples to the change of set, so it must be several samples long.
const LEAST_SAMPLES_IN_TURN: u32 = 8;
/// After a change of set, the multiplexer's signals take this long to settle.
const SETTLING_NS: i64 = MILLISECOND;
const BUFFER_BYTES: usize = 1 << 18;
/// Twice the kernel's ring, which bounds one poll.
const MOST_READS_IN_POLL: usize = (32 << 20) / BUFFER_BYTES;
/// For the limit on the period, where the kernel does not tell.
const HIGHEST_CLOCK_HZ: u64 = 3_500_000_000;

/// The period is 2^(exponent + 1) ticks. It is the nearest to the wanted one in which no counter can wrap, even if a
/// report is lost.
fn exponent(device: &Device, wanted: Duration) -> u32 {
    let (layout, clock_hz) = (device.platform.layout(), device.max_clock_hz.unwrap_or(HIGHEST_CLOCK_HZ) as f64);
    let clock_wrap_s = 2f64.powi(32) / clock_hz;
    let eu_counter = layout.lane("A", 7).map_or(64, |lane| layout.width(lane));
    let eu_wrap_s = 2f64.powi(eu_counter as i32) / (clock_hz * f64::from(device.eu_count()));
    let exponent_of = |seconds: f64| (seconds * device.timestamp_hz as f64).log2() - 1.0;
    exponent_of(wanted.as_secs_f64()).round().min(exponent_of(clock_wrap_s.min(eu_wrap_s) / 2.0).floor()) as u32
}

struct Turn {
    set: usize,
    lanes: Vec<usize>,
    table: TableId,
}

pub struct Stream {
    node: Node,
    /// The kernel has one at a time, so there is none between two turns.
    file: Option<OwnedFd>,
    exponent: u32,
    sets: Arc<Sets>,
    buffer: Vec<u8>,
    period: Duration,
    /// The first is the one that is being counted.
    turns: Vec<Turn>,
    timeline: Timeline,
}

impl Stream {
    pub fn open(
        node: Node,
        device: &Device,
        sets: &Arc<Sets>,
        request: &Request,
        address: &str,
        sink: &mut Sink,
    ) -> Result<Self, Problem> {
        let set_for = |pass: &Vec<crate::counter::Counter>| {
            sets.sets_with_all(&pass.iter().map(|counter| counter.id.as_str()).collect::<Vec<_>>()).next()
        };
        let chosen: Vec<_> = request.passes().filter_map(set_for).collect();
        let (layout, exponent) = (device.platform.layout(), exponent(device, request.period));
        let first = chosen.first().ok_or_else(|| Problem::failed("No metric set has these counters"))?;
        let file = node.open_stream(&sets.sets[*first].registers, layout, exponent)?;

        let turn = |&set: &usize| {
            let table = sink.open(TableSpec { takes_turns: chosen.len() > 1, ..sets.table(&sets.sets[set], address) });
            Turn { set, lanes: sets.sets[set].lanes(), table }
        };
        let ns_per_tick = SECOND as f64 / device.timestamp_hz as f64;
        Ok(Self {
            turns: chosen.iter().map(turn).collect(),
            node,
            file: Some(file),
            exponent,
            sets: sets.clone(),
            buffer: vec![0; BUFFER_BYTES],
            period: Duration::from_nanos((f64::from(exponent + 1).exp2() * ns_per_tick) as u64),
            timeline: Timeline {
                layout,
                ns_per_tick,
                decoder: Decoder::new(layout, device.platform.version),
                last: None,
                end_ns: None,
                ignores_before: None,
            },
        })
    }
}

impl Reader for Stream {
    fn poll(&mut self, _: i64, sink: &mut Sink) -> Result<(), Problem> {
        let (stamp, file) =
            (self.node.stamp()?, self.file.as_ref().ok_or_else(|| Problem::failed("The stream is closed"))?);
        for _ in 0..MOST_READS_IN_POLL {
            let Some(runs) = self.node.read(file, self.timeline.layout, &mut self.buffer)? else { break };
            for (index, reports) in runs.iter().enumerate() {
                if index > 0 {
                    self.timeline.restart();
                }
                self.timeline.push(reports, stamp, &self.turns[0], sink);
            }
        }
        if self.turns.len() > 1 {
            self.turns.rotate_left(1);
            // Changing the set of an open stream takes a kernel buffer each time, until xe's pool is empty and the GPU
            // hangs. On i915 it also leaves running games with the first set's EU registers.
            self.file = None;
            let registers = &self.sets.sets[self.turns[0].set].registers;
            self.file = Some(self.node.open_stream(registers, self.timeline.layout, self.exponent)?);
            self.timeline.restart();
            let settled =
                self.node.stamp()?.ticks.wrapping_add((SETTLING_NS as f64 / self.timeline.ns_per_tick) as u32);
            (self.timeline.end_ns, self.timeline.ignores_before) = (None, Some(settled));
        }
        Ok(())
    }

    fn poll_period(&self, _: Duration) -> Duration {
        if self.turns.len() > 1 {
            SHORTEST_TURN.max(self.period * LEAST_SAMPLES_IN_TURN)
        } else {
            POLL_PERIOD.max(self.period)
        }
    }
}

struct Timeline {
    layout: Layout,
    ns_per_tick: f64,
    decoder: Decoder,
    /// The report that the next one is compared with.
    last: Option<Vec<u8>>,
    /// Where the last row ended.
    end_ns: Option<i64>,
    /// Before this time stamp, the set's signals have not settled.
    ignores_before: Option<u32>,
}

impl Timeline {
    fn restart(&mut self) {
        self.last = None;
        self.decoder.forget();
    }

    fn push(&mut self, mut reports: &[&[u8]], stamp: Stamp, turn: &Turn, sink: &mut Sink) {
        if let Some(settled) = self.ignores_before {
            reports = &reports
                [reports.partition_point(|report| (self.layout.time_of(report).wrapping_sub(settled) as i32) < 0)..];
        }
        let Some(newest) = reports.last() else { return };
        let (earlier, continues) = (self.last.replace(newest.to_vec()), self.end_ns);
        let all: Vec<_> = earlier.as_deref().into_iter().chain(reports.iter().copied()).collect();
        let columns = self.decoder.deltas(&all, &turn.lanes);
        let ticks: f64 = columns[0].iter().sum();
        let length_ns = (ticks * self.ns_per_tick) as i64;

        // Each poll relates the clocks anew, which follows their drift. The time stamp wraps within minutes, so a
        // backlog is placed by where it should follow on.
        let follows_on = continues.filter(|_| earlier.is_some());
        let expected_ns = follows_on.map_or(stamp.cpu_ns, |end_ns| end_ns + length_ns);
        let expected_ticks =
            stamp.ticks.wrapping_add(((expected_ns - stamp.cpu_ns) as f64 / self.ns_per_tick) as i64 as u32);
        let end_ns = expected_ns
            + (f64::from(self.layout.time_of(newest).wrapping_sub(expected_ticks) as i32) * self.ns_per_tick) as i64;
        let start_ns = follows_on
            .filter(|_| (end_ns - expected_ns).abs() < length_ns / 10 + MILLISECOND)
            .unwrap_or(end_ns - length_ns);
        if let Some(lost_from_ns) = continues.filter(|end_ns| *end_ns < start_ns) {
            sink.lose(turn.table, Span::new(lost_from_ns, start_ns), 0, OVERFLOWED);
        }
        (self.end_ns, self.ignores_before) = (Some(end_ns), None);

        let (mut ticks_so_far, mut row_start_ns) = (0.0, start_ns);
        for (row, row_ticks) in columns[0].iter().enumerate() {
            ticks_so_far += row_ticks;
            let row_end_ns = start_ns + ((end_ns - start_ns) as f64 * (ticks_so_far / ticks)) as i64;
            sink.push(
                turn.table,
                Span::new(std::mem::replace(&mut row_start_ns, row_end_ns), row_end_ns),
                columns.iter().map(|column| column[row]),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::device::{Extras, Topology};
    use super::*;

    fn period_ms(pci_id: u16, eu_count: u32, timestamp_hz: u64, clock_hz: u64, rate_hz: f64) -> f64 {
        let mut device =
            Device::new(pci_id, 0, timestamp_hz, Topology { cores: Vec::new(), eu_count }, Extras::default()).unwrap();
        device.max_clock_hz = Some(clock_hz);
        (f64::from(exponent(&device, Duration::from_secs_f64(1.0 / rate_hz)) + 1).exp2() / timestamp_hz as f64 * 1e5)
            .round()
            / 100.0
    }

    #[test]
    fn the_period_is_near_the_wanted_one_and_below_half_the_fastest_wrap() {
        assert_eq!(period_ms(0x8a52, 64, 19_200_000, 1_100_000_000, 1000.0), 0.85);
        // Haswell's 32-bit EU counters wrap in 89 ms, and Alchemist's 40-bit ones in 0.89 s.
        assert_eq!(period_ms(0x0422, 40, 12_500_000, 1_200_000_000, 1.0), 41.94);
        assert_eq!(period_ms(0x56a0, 512, 38_400_000, 2_400_000_000, 1.0), 436.91);
    }
}
