//! `report`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use frameglass_backend::analysis::statistics::{CounterSpread, LowRule, Percentile};
use frameglass_backend::counter::{Listing, Pick};
use frameglass_backend::import::Purpose;
use frameglass_backend::pc_samples::{HOST_TRAP, Hot, Summary, in_words};
use frameglass_backend::report::{self, CounterReport, GapReport, StreamReport, html};
use frameglass_backend::time::Span;

use super::formulas::Formulas;
use super::{Common, table, tell, warn};
use crate::format::{self, length, optional, quantity};

const SHOWN_PAUSES: usize = 5;
const SHOWN_GAPS: usize = 10;

#[derive(clap::Args)]
pub struct Report {
    file: PathBuf,
    /// Write a page to share instead
    #[arg(short, long, value_name = "OUT.html")]
    output: Option<PathBuf>,
    /// Also give the lows by other tools' rules
    #[arg(long)]
    all_lows: bool,
    /// Give this counter's distribution and how it goes with the frame time, or plot it on the page; may be repeated
    #[arg(long, value_name = "ID")]
    counter: Vec<String>,
    #[command(flatten)]
    formulas: Formulas,
}

#[derive(serde::Serialize)]
struct Output {
    #[serde(flatten)]
    report: report::Report,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    distributions: Vec<CounterSpread>,
}

impl Report {
    pub fn execute(self, common: &Common) -> Result<()> {
        let purpose = if self.output.is_some() { Purpose::Plots } else { Purpose::Numbers };
        let (mut recording, stream) = common.recording(&self.file, purpose)?;
        self.formulas.add_to(&mut recording.store)?;
        let focus = recording.store.focus(stream);
        let catalogue = focus.catalogue();
        let spread = |id: &String| {
            catalogue.require(id)?;
            CounterSpread::new(focus, &catalogue, id, Span::ALL).with_context(|| format!("{id} has no values here"))
        };
        let distributions = self.counter.iter().map(spread).collect::<Result<_>>()?;
        let output = Output { report: report::Report::new(&recording.store, stream), distributions };
        if let Some(path) = &self.output {
            let named = self.counter.iter().map(|id| Pick::plain(id));
            let tracks: Vec<_> = named.chain(recording.store.setup.tracks.iter().cloned()).collect();
            html::save(path, &html::of_report(&output.report, focus, &tracks))?;
            tell(format_args!("Wrote {}", path.display()));
        }
        recording.warnings().into_iter().for_each(warn);
        common.print(&output, || match self.output {
            Some(_) => Vec::new(),
            None => text(&output.report, self.all_lows)
                .into_iter()
                .chain(output.distributions.iter().map(spread_lines))
                .collect(),
        })
    }
}

fn percentiles(percentiles: &[Percentile], unit: &str) -> String {
    let each = percentiles.iter().map(|it| format!("{} %: {}", it.percent, format::brief(it.value, unit)));
    each.collect::<Vec<_>>().join(", ")
}

fn spread_lines(spread: &CounterSpread) -> String {
    let correlation = spread.correlation.map(|value| format!("\n  Correlation with frame time: {value:+.2}"));
    let (each, percentiles) =
        (if spread.per_frame { "frame" } else { "sample" }, percentiles(&spread.percentiles, &spread.unit));
    format!("\n{} in each {each}\n  {percentiles}{}", spread.name, correlation.unwrap_or_default())
}

fn text(report: &report::Report, all_lows: bool) -> Vec<String> {
    let gpu = report.gpu.as_ref().map_or(String::new(), |gpu| format!(" on {}", gpu.name));
    let mut lines = vec![format!("{} recorded{gpu}", length(report.duration_s))];
    lines.extend(report.pc_samples.iter().flat_map(pc_sample_lines));
    if report.streams.is_empty() && report.pc_samples.is_none() {
        lines.push("\nNo frames".to_owned());
    }
    lines.extend(report.streams.iter().flat_map(|stream| stream_lines(stream, all_lows)));

    lines.push("\nCounters (counts are totals, the rest are means)".to_owned());
    let mut counters: Vec<_> = report.counters.iter().collect();
    counters.sort_by_key(|counter| counter.listing != Listing::Featured);
    lines.extend(table(counters.into_iter().map(counter_cells)));

    if !report.markers.is_empty() {
        lines.push("\nMarkers".to_owned());
        let at = |time_ns: i64| format::clock(time_ns - report.span.start_ns, 2);
        lines.extend(report.markers.iter().map(|marker| format!("  {}  {}", at(marker.time_ns), marker.label)));
    }
    if !report.gaps.is_empty() {
        lines.push(format!("\nGaps: {}", report.gaps.len()));
        lines.extend(report.gaps.iter().take(SHOWN_GAPS).map(gap_line));
    }
    lines
}

fn stream_lines(stream: &StreamReport, all_lows: bool) -> Vec<String> {
    let (stats, frames) = (&stream.stats, if stream.sampled { "sampled frames" } else { "frames" });
    let name = format!("{} {}", stream.name, stream.part);
    let mut lines = vec![format!("\n{}: {} {frames} in {}", name.trim_end(), stats.frames, length(stats.duration_s))];
    lines.extend(
        stream.limit.iter().flat_map(|limit| [format!("  {}", limit.headline), format!("  {}\n", limit.advice)]),
    );

    let mut rows = vec![("Average", optional(stats.avg_fps, "FPS"))];
    if let Some(spread) = &stream.spread {
        for low in spread.lows.iter().filter(|low| all_lows || low.rule == LowRule::Mean) {
            let tools = if all_lows { format!(": {}", low.rule.used_by()) } else { String::new() };
            let [low1, low01] = [low.low1_fps, low.low01_fps].map(|fps| quantity(fps, "FPS"));
            rows.push(("1 %, 0.1 % low", format!("{low1}, {low01} ({}{tools})", low.rule.meaning())));
        }
        rows.push(("Percentiles", percentiles(&spread.percentiles_ms, "ms")));
        rows.extend(spread.pacing.map(|pacing| ("Pacing", pacing.label())));
        rows.extend(
            spread.gpu_energy_per_frame_j.map(|joules| ("GPU energy", format!("{} a frame", quantity(joules, "J")))),
        );
    }
    let pauses: Vec<_> = stats.pauses.iter().take(SHOWN_PAUSES).map(|pause| length(pause.seconds())).collect();
    rows.extend((!pauses.is_empty()).then(|| ("Pauses", format!("{} ({})", stats.pauses.len(), pauses.join(", ")))));
    rows.extend((!stream.sampled).then(|| ("Stutters", stream.findings.stutters.len().to_string())));
    lines.extend(table(rows.into_iter().map(|(name, value)| [format!("  {name}"), value])));

    lines.extend(table(stream.longest_stutters().into_iter().map(|stutter| {
        let (frame, took) = (format!("    frame {}", stutter.frame), quantity(stutter.frame_ms, "ms"));
        [frame, took, stutter.cause.label().to_owned(), stutter.evidence.clone()]
    })));
    lines
}

fn pc_sample_lines(summary: &Summary) -> Vec<String> {
    let share = |count| format!("  {:>7}", quantity(summary.percent(count), "%"));
    let mut lines = vec![format!("\nCompute profiling by rocprofv3: {}", format::count(summary.samples, "sample"))];
    lines.extend(summary.issued.is_none().then(|| format!("  {HOST_TRAP}")));
    let state = |(reason, count)| [share(count), in_words(reason).0.to_owned(), reason.unwrap_or_default().to_owned()];
    lines.extend(table(summary.states().map(state)));
    for (title, hottest) in summary.hot_lists() {
        let cells = |hot: &Hot| {
            let [name, stalls, place] = hot.in_words();
            [share(hot.samples), name, stalls, place]
        };
        lines.push(format!("\n{title}"));
        lines.extend(table(hottest.iter().map(cells)));
    }
    lines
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
    let lost = if gap.lost > 0 { format!(", {}", format::count(gap.lost, "sample")) } else { String::new() };
    format!(
        "  {} ({}{lost}): {}\n    {}",
        gap.reason.label(),
        length(gap.span.seconds()),
        gap.detail,
        gap.counters.join(", ")
    )
}
