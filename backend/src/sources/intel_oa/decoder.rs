//! Turns reports, whose counters run freely and wrap, into the differences between neighbours.

use super::layout::{BUSIEST_LANE, IDLE_LANE, LANES, Layout, word};

mod arithmetic;

const NO_CONTEXT: u32 = u32::MAX;
const SWITCH_BIT: u32 = 1 << 22;

#[derive(Clone)]
pub struct Decoder {
    layout: Layout,
    /// The flag of a report that has a context.
    valid_bit: u32,
    /// The context at the first report of the next call. Newer GPUs tell that they are idle only when they switch.
    context: u32,
}

/// A stretch with one context. The time from a report to the next belongs to the context of the first.
struct Run {
    context: u32,
    rows: usize,
    ticks: u64,
}

impl Decoder {
    pub fn new(layout: Layout, version: u32) -> Self {
        Self { layout, valid_bit: if version < 900 { 1 << 25 } else { 1 << 16 }, context: 0 }
    }

    pub fn report_bytes(&self) -> usize {
        self.layout.report_bytes()
    }

    /// What came before a loss says nothing of what follows it.
    pub fn forget(&mut self) {
        self.context = 0;
    }

    /// The total of each lane from the first report to the last. All must have the layout's size.
    pub fn totals(&mut self, reports: &[&[u8]]) -> [u64; LANES] {
        let mut runs = Vec::new();
        let mut totals = arithmetic::totals(self.layout, reports, |tile| self.extend_runs(&mut runs, tile));
        let ticks_of = |wanted| runs.iter().filter(|run| Some(run.context) == wanted).map(|run| run.ticks).sum();
        (totals[IDLE_LANE], totals[BUSIEST_LANE]) = (ticks_of(Some(NO_CONTEXT)), ticks_of(busiest(&runs)));
        totals
    }

    /// A column for each of `lanes`, of which the first must be the time, and a row for each report but the first.
    pub fn deltas(&mut self, reports: &[&[u8]], lanes: &[usize]) -> Vec<Vec<f64>> {
        let (mut columns, mut runs) = (arithmetic::columns(self.layout, reports, lanes), Vec::new());
        self.extend_runs(&mut runs, reports);
        for (index, lane) in lanes.iter().enumerate() {
            let wanted = match *lane {
                IDLE_LANE => Some(NO_CONTEXT),
                BUSIEST_LANE => busiest(&runs),
                _ => continue,
            };
            let is_wanted = runs.iter().flat_map(|run| std::iter::repeat_n(Some(run.context) == wanted, run.rows));
            columns[index] = columns[0]
                .iter()
                .zip(is_wanted)
                .map(|(ticks, is_wanted)| if is_wanted { *ticks } else { 0.0 })
                .collect();
        }
        columns
    }

    #[inline(always)]
    fn extend_runs(&mut self, runs: &mut Vec<Run>, reports: &[&[u8]]) {
        let Some(offset) = self.layout.context_offset() else { return };
        let mut run = runs.pop().unwrap_or(Run { context: self.context, rows: 0, ticks: 0 });
        for pair in reports.windows(2) {
            let (flags, id) = (word(pair[0], 0), word(pair[0], offset));
            let is_telling = self.layout == Layout::A32u40 || flags & SWITCH_BIT != 0;
            let is_idle = if is_telling { flags & self.valid_bit == 0 } else { run.context == NO_CONTEXT };
            let context = if is_idle { NO_CONTEXT } else { id };
            if context != run.context {
                runs.extend(
                    Some(std::mem::replace(&mut run, Run { context, rows: 0, ticks: 0 })).filter(Run::has_rows),
                );
            }
            run.rows += 1;
            run.ticks += u64::from(self.layout.time_of(pair[1]).wrapping_sub(self.layout.time_of(pair[0])));
        }
        self.context = run.context;
        runs.extend(Some(run).filter(Run::has_rows));
    }
}

impl Run {
    fn has_rows(&self) -> bool {
        self.rows > 0
    }
}

/// The context that has most of the time.
fn busiest(runs: &[Run]) -> Option<u32> {
    let mut by_context: Vec<_> =
        runs.iter().filter(|run| run.context != NO_CONTEXT).map(|run| (run.context, run.ticks)).collect();
    by_context.sort_unstable();
    let contexts = by_context.chunk_by(|a, b| a.0 == b.0);
    contexts.max_by_key(|runs| runs.iter().map(|run| run.1).sum::<u64>()).map(|runs| runs[0].0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LAYOUTS: [Layout; 5] = [Layout::A45, Layout::A32u40, Layout::A24u40, Layout::Pec64, Layout::Media];

    /// A counter as the hardware documentation places it, read with no regard for speed.
    fn plainly_read(layout: Layout, report: &[u8], bank: &str, index: usize) -> Option<(u64, u32)> {
        let narrow = |offset| Some((u64::from(word(report, offset)), 32));
        match (layout, bank) {
            (Layout::Pec64, "PEC") => Some((u64::from_le_bytes(report[32 + 8 * index..][..8].try_into().unwrap()), 64)),
            (Layout::Pec64, _) | (_, "PEC") => None,
            (Layout::Media, _) if index < 8 => {
                narrow(4 * index + [("A", 32), ("B", 64), ("C", 96)].iter().find(|(name, _)| *name == bank)?.1)
            }
            (Layout::Media, _) => None,
            (_, "B") if index < 8 => narrow(192 + 4 * index),
            (_, "C") if index < 8 => narrow(224 + 4 * index),
            (Layout::A45, "A") if index < 45 => narrow(12 + 4 * index),
            (Layout::A24u40, "A") if matches!(index, 0..4 | 24..28) => narrow(16 + 4 * index),
            (Layout::A24u40, "A") if matches!(index, 36 | 37) => narrow([160, 184][index - 36]),
            (_, "A") if index < 32 => {
                Some((u64::from(word(report, 16 + 4 * index)) | u64::from(report[160 + index]) << 32, 40))
            }
            (_, "A") if index < 36 => narrow(16 + 4 * index),
            _ => None,
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_layout_gives_the_differences_of_its_counters(layout in 0..5usize, bytes in prop::collection::vec(any::<u8>(), 1152..12_000)) {
            let layout = LAYOUTS[layout];
            let reports: Vec<_> = bytes.chunks_exact(layout.report_bytes()).collect();
            let totals = Decoder::new(layout, 1200).totals(&reports);
            for (bank, index) in ["A", "B", "C", "PEC"].into_iter().flat_map(|bank| (0..64).map(move |index| (bank, index))) {
                let read = |report: &[u8]| plainly_read(layout, report, bank, index);
                prop_assert_eq!(layout.lane(bank, index).is_some(), read(reports[0]).is_some());
                let Some(lane) = layout.lane(bank, index) else { continue };
                let difference = |pair: &[&[u8]]| {
                    let ((before, width), (after, _)) = (read(pair[0]).unwrap(), read(pair[1]).unwrap());
                    after.wrapping_sub(before) & (u64::MAX >> (64 - width))
                };
                let expected: Vec<_> = reports.windows(2).map(difference).collect();
                prop_assert_eq!(totals[lane], expected.iter().fold(0u64, |sum, delta| sum.wrapping_add(*delta)));
                let columns = Decoder::new(layout, 1200).deltas(&reports, &[layout.time_lane(), lane]);
                prop_assert_eq!(&columns[1], &expected.iter().map(|delta| *delta as f64).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn newer_gpus_stay_idle_until_a_switch_loads_a_context() {
        let (timer, unload, load) = (1 << 19, SWITCH_BIT, SWITCH_BIT | 1 << 16);
        let reports =
            [(load, 7), (timer, 7), (unload, 7), (timer, 7), (timer, 7), (load, 9), (timer, 9)].into_iter().zip(0u32..);
        let reports: Vec<_> = reports
            .map(|((flags, id), number)| {
                [[flags, 10 * number, id].map(u32::to_le_bytes).as_flattened(), &[0; 244]].concat()
            })
            .collect();
        let (reports, mut decoder): (Vec<_>, _) =
            (reports.iter().map(Vec::as_slice).collect(), Decoder::new(Layout::A24u40, 1255));
        assert_eq!(decoder.clone().totals(&reports)[IDLE_LANE..], [30, 20]);
        assert_eq!(decoder.totals(&reports[..4])[IDLE_LANE], 10);
        assert_eq!(
            decoder.deltas(&reports[3..], &[1, IDLE_LANE, BUSIEST_LANE])[1..],
            [[10.0, 10.0, 0.0], [0.0, 0.0, 10.0]]
        );
    }
}
