//! The differences between reports, in loops that compile to vector code, which is picked at run time.

use std::hint::black_box;

use multiversion::multiversion;

use crate::sources::intel_oa::layout::{LANES, Layout, REPORT_LANES, word};

/// Where bits 32 to 39 of the A counters lie, one byte each, and the lanes that they belong to.
const HIGH_BYTES: usize = 160;
const FIRST_WIDE_LANE: usize = 4;
const WIDE_LANES: usize = 32;
/// Rows that are worked on at once. They stay in the nearest cache, and fill whole cache lines of a column.
const TILE_ROWS: usize = 16;
const PREFETCH_BYTES: usize = 8192;

/// Each holds the report before its first row too.
fn tiles<'a, 'b>(reports: &'a [&'b [u8]]) -> impl Iterator<Item = &'a [&'b [u8]]> {
    let firsts = (0..reports.len().saturating_sub(1)).step_by(TILE_ROWS);
    firsts.map(|first| &reports[first..reports.len().min(first + TILE_ROWS + 1)])
}

/// Asks for a later report, since they follow each other in memory. The CPU does not look past a page by itself.
#[inline(always)]
fn prefetch_after(report: &[u8]) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..4 {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 CPU has the instruction, and it does nothing with an address that is not mapped.
        #[allow(unsafe_code)]
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(report.as_ptr().wrapping_add(PREFETCH_BYTES + 64 * line).cast());
        }
    }
}

/// Each 32-bit lane's value in both reports.
#[inline(always)]
fn low_words<'a>(pair: &[&'a [u8]], first_lane: usize) -> impl Iterator<Item = (u32, u32)> + 'a {
    let words = |report: &'a [u8]| report.as_chunks().0[first_lane..].iter().copied().map(u32::from_le_bytes);
    words(pair[0]).zip(words(pair[1]))
}

/// Bits 32 to 39 of the difference in each lane that may have them.
#[inline(always)]
fn high_deltas<'a>(pair: &[&'a [u8]]) -> impl Iterator<Item = u8> + 'a {
    let bytes = pair[0][HIGH_BYTES..].iter().zip(&pair[1][HIGH_BYTES..]);
    bytes.zip(low_words(pair, FIRST_WIDE_LANE)).map(|((before, after), (low_before, low_after))| {
        after.wrapping_sub(*before).wrapping_sub(u8::from(low_after < low_before))
    })
}

#[inline(always)]
fn long_deltas<'a>(pair: &[&'a [u8]]) -> impl Iterator<Item = u64> + 'a {
    let longs = |report: &'a [u8]| report.as_chunks().0.iter().copied().map(u64::from_le_bytes);
    longs(pair[0]).zip(longs(pair[1])).map(|(before, after)| after.wrapping_sub(before))
}

/// How many lanes may have a high byte. Given a constant, the compiler unrolls the loops and then fails to vectorise.
fn wide_lanes(layout: Layout) -> usize {
    black_box(if matches!(layout, Layout::A32u40 | Layout::A24u40) { WIDE_LANES } else { 0 })
}

/// A store that crosses a cache line is slow to read back.
#[repr(C, align(64))]
struct Sums {
    wraps: [u32; 64],
    highs: [u32; WIDE_LANES],
}

/// Differences add up to the last value less the first, plus the wraps, so only those are counted. `also` gets each
/// tile while later ones are on their way from memory. That is the limit, so wider vectors gain nothing.
#[multiversion(targets("x86_64+avx2"))]
pub fn totals<Also: FnMut(&[&[u8]])>(layout: Layout, reports: &[&[u8]], mut also: Also) -> [u64; LANES] {
    let mut totals = [0; LANES];
    let (Some(&first), Some(&last)) = (reports.first(), reports.last()) else { return totals };
    if layout == Layout::Pec64 {
        also(reports);
        totals[..REPORT_LANES].iter_mut().zip(long_deltas(&[first, last])).for_each(|(total, delta)| *total = delta);
        return totals;
    }
    let (mut sums, wide) = (Sums { wraps: [0; 64], highs: [0; WIDE_LANES] }, wide_lanes(layout));
    let Sums { wraps, highs } = &mut sums;
    for tile in tiles(reports) {
        for pair in tile.windows(2) {
            prefetch_after(pair[1]);
            for (wraps, (before, after)) in wraps.iter_mut().zip(low_words(pair, 0)) {
                *wraps += u32::from(after < before);
            }
            if wide > 0 {
                highs[..wide].iter_mut().zip(high_deltas(pair)).for_each(|(sum, high)| *sum += u32::from(high));
            }
        }
        also(tile);
    }
    for lane in 0..layout.report_bytes() / 4 {
        let high = if layout.width(lane) == 40 { highs[lane - FIRST_WIDE_LANE] } else { 0 };
        let carried = (u64::from(wraps[lane]) + u64::from(high)) << 32;
        totals[lane] = carried + u64::from(word(last, 4 * lane)) - u64::from(word(first, 4 * lane));
    }
    totals
}

/// A column for each of `lanes`. Those that no report holds stay empty.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
pub fn columns(layout: Layout, reports: &[&[u8]], lanes: &[usize]) -> Vec<Vec<f64>> {
    let mut columns: Vec<Vec<f64>> = lanes.iter().map(|_| Vec::with_capacity(reports.len() + TILE_ROWS)).collect();
    let high_weights: Vec<_> = (FIRST_WIDE_LANE..FIRST_WIDE_LANE + wide_lanes(layout))
        .map(|lane| if layout.width(lane) == 40 { (1u64 << 32) as f64 } else { 0.0 })
        .collect();
    let (mut rows, mut done) = ([[0.0; REPORT_LANES]; TILE_ROWS], 0);
    for tile in tiles(reports) {
        for (row, pair) in rows.iter_mut().zip(tile.windows(2)) {
            prefetch_after(pair[1]);
            if layout == Layout::Pec64 {
                row.iter_mut().zip(long_deltas(pair)).for_each(|(value, delta)| *value = delta as f64);
                continue;
            }
            for (value, (before, after)) in row.iter_mut().zip(low_words(pair, 0)) {
                *value = after.wrapping_sub(before).into();
            }
            if !high_weights.is_empty() {
                for ((value, weight), high) in
                    row[FIRST_WIDE_LANE..].iter_mut().zip(&high_weights).zip(high_deltas(pair))
                {
                    *value += weight * f64::from(high);
                }
            }
        }
        done += tile.len() - 1;
        for (column, &lane) in columns.iter_mut().zip(lanes).filter(|(_, lane)| **lane < REPORT_LANES) {
            column.extend(rows.iter().map(|row| row[lane]));
            column.truncate(done);
        }
    }
    columns
}
