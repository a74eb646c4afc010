//! `report`.

use std::path::PathBuf;

use anyhow::Result;
use frameglass_backend::counter::Listing;
use frameglass_backend::import::Purpose;
use frameglass_backend::report::{self, CounterReport, GapReport, StreamReport};

use super::{Common, table, warn};
use crate::format::{length, optional, quantity};

const SHOWN_STUTTERS: usize = 5;
const SHOWN_GAPS: usize = 10;

#[derive(clap::Args)]
pub struct Report {
    file: PathBuf,
}

impl Report {
    pub fn execute(self, common: &Common) -> Result<()> {
        let (recording, stream) = common.recording(&self.file, Purpose::Numbers)?;
        let report = report::Report::new(&recording.store, stream);
        recording.warnings().into_iter().for_each(warn);
        common.print(&report, || text(&report))
    }
}

fn text(report: &report::Report) -> Vec<String> {
    let gpu = report.gpu.as_ref().map_or(String::new(), |gpu| format!(" on {}", gpu.name));
    let mut lines = vec![format!("{} recorded{gpu}", length(report.duration_s))];
    if report.streams.is_empty() {
        lines.push("\nNo frames".to_owned());
    }
    lines.extend(report.streams.iter().flat_map(stream_lines));

    lines.push("\nCounters (counts are totals, the rest are means)".to_owned());
    let mut counters: Vec<_> = report.counters.iter().collect();
    counters.sort_by_key(|counter| counter.listing != Listing::Featured);
    lines.extend(table(counters.into_iter().map(counter_cells)));

    if !report.gaps.is_empty() {
        lines.push(format!("\nGaps: {}", report.gaps.len()));
        lines.extend(report.gaps.iter().take(SHOWN_GAPS).map(gap_line));
    }
    lines
}

fn stream_lines(stream: &StreamReport) -> Vec<String> {
    let stats = &stream.stats;
    let mut slowest: Vec<_> = stream.stutters.iter().collect();
    slowest.sort_by(|a, b| b.frame_ms.total_cmp(&a.frame_ms));
    let slowest = slowest
        .iter()
        .take(SHOWN_STUTTERS)
        .map(|stutter| format!("frame {} took {}", stutter.frame, quantity(stutter.frame_ms, "ms")));
    let counted = |count: usize, examples: Vec<String>| {
        if examples.is_empty() { count.to_string() } else { format!("{count} ({})", examples.join(", ")) }
    };
    let rows = [
        ("Average", optional(stats.avg_fps, "FPS")),
        ("1 % low", format!("{} (mean of the slowest 1 % of frames)", optional(stats.low1_fps, "FPS"))),
        ("Median frame", optional(stats.p50_ms, "ms")),
        ("99th percentile", optional(stats.p99_ms, "ms")),
        ("Stutters", counted(stream.stutters.len(), slowest.collect())),
        (
            "Pauses",
            counted(
                stats.pauses.len(),
                stats.pauses.iter().take(SHOWN_STUTTERS).map(|pause| length(pause.seconds())).collect(),
            ),
        ),
    ];
    let title = format!("\n{}: {} frames in {}", stream.name, stats.frames, length(stats.duration_s));
    [vec![title], table(rows.map(|(name, value)| [format!("  {name}"), value]))].concat()
}

pub fn counter_cells(counter: &CounterReport) -> [String; 4] {
    let share = counter
        .percent_of_max
        .filter(|_| counter.unit != "%")
        .map(|percent| format!("{} of maximum", quantity(percent, "%")));
    let caveats = [(counter.estimated, "estimated"), (counter.slower_than_frames, "slower than frames")];
    let notes: Vec<_> = share
        .into_iter()
        .chain(caveats.iter().filter(|(holds, _)| *holds).map(|(_, text)| (*text).to_owned()))
        .collect();
    [format!("  {}", counter.name), optional(counter.value, &counter.unit), counter.id.clone(), notes.join("; ")]
}

fn gap_line(gap: &GapReport) -> String {
    let lost = if gap.lost > 0 { format!(", {} samples", gap.lost) } else { String::new() };
    format!(
        "  {} ({}{lost}): {}\n    {}",
        gap.reason.label(),
        length(gap.span.seconds()),
        gap.detail,
        gap.counters.join(", ")
    )
}
