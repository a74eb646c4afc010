//! A report or a comparison as one page to share. It loads nothing, runs nothing, and holds no note, marker or path.

use std::io::Write;
use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::chart::{self, Chart};
use super::{Report, StreamReport};
use crate::analysis::compare::{Change, Comparison};
use crate::analysis::setup::{self, without_folders};
use crate::analysis::{Findings, Limit};
use crate::counter::{Pick, Scale, Series};
use crate::event::TableId;
use crate::files::FileError;
use crate::format::{self, optional, quantity};
use crate::store::{Focus, Outline, Plot, Store, frame_columns};
use crate::time::Span;

const COLUMNS: i64 = 400;
const MOST_TRACKS: usize = 16;
/// For a recording that names no tracks.
const USUAL_TRACKS: [&str; 6] = ["gpu.busy", "gpu.clock", "gpu.power", "gpu.temp", "gpu.vram_used", "cpu.busy"];

pub fn save(path: &Path, page: &str) -> Result<(), FileError> {
    crate::export::save(path, None, |file| file.write_all(page.as_bytes()))
}

fn page(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) " - Frameglass" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                p.quiet { (title) }
                (body)
                footer { "Made with Frameglass. A 1 % low is the mean of the slowest 1 % of frames." }
            }
        }
    };
    page.into_string()
}

fn table<const CELLS: usize>(
    headings: Option<[&str; CELLS]>,
    rows: impl IntoIterator<Item = [String; CELLS]>,
) -> Markup {
    html! {
        table {
            @if let Some(headings) = headings { tr { @for heading in headings { th { (heading) } } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        }
    }
}

/// Evenly spaced columns over a report's time.
struct Timeline<'a> {
    focus: Focus<'a>,
    span: Span,
    columns: Vec<Span>,
}

impl<'a> Timeline<'a> {
    fn new(focus: Focus<'a>, span: Span) -> Self {
        Self { focus, span, columns: span.steps(span.start_ns, span.length_ns() / COLUMNS + 1).collect() }
    }

    fn plot(&self, title: &str, series: &Series, below: Markup) -> Option<Markup> {
        let plot = Plot { focus: self.focus, series, is_per_frame: false };
        let outline = plot.needs_outline(self.span).then(|| Outline::new(plot, None));
        let (points, unit) = (plot.points(self.columns.clone(), outline.as_ref()), series.unit.0.as_str());
        let highest = points.iter().map(|point| point.max).filter(|max| !max.is_nan()).reduce(f64::max)?;
        let note = format!(
            "mean {}, highest {}",
            quantity(self.focus.over(vec![self.span]).values(series)[0], unit),
            quantity(highest, unit)
        );
        let x_labels = (0..3).map(|half| format::clock(self.span.length_ns() * half / 2, 1)).collect();
        let top = if series.is_share { 100.0 } else { format::round_up(highest, unit) };
        let chart = Chart { title, note, unit, top, x_labels };
        Some(chart.with(chart.columns(&points), below))
    }

    fn limit_band(&self, findings: &Findings) -> Markup {
        let x = |time_ns: i64| format!("{:.1}", 1000.0 * time_ns as f64 / self.span.length_ns() as f64);
        html! {
            svg.limits viewBox="0 0 1000 1" preserveAspectRatio="none" {
                @for (span, limit) in findings.band(&self.columns) {
                    rect class=(limit.id()) x=(x(span.start_ns - self.span.start_ns)) width=(x(span.length_ns())) height="1" {}
                }
            }
        }
    }
}

/// Of all of a store, or of a range.
pub fn of_range(store: &Store, stream: Option<TableId>, range: Option<Span>, tracks: &[Pick]) -> String {
    let part = range.map(|range| store.clone().only(&[range]));
    let store = part.as_ref().unwrap_or(store);
    of_report(&Report::new(store, stream), store.focus(stream), tracks)
}

pub fn of_report(report: &Report, focus: Focus<'_>, tracks: &[Pick]) -> String {
    let (catalogue, facts) = (focus.catalogue(), setup::facts(focus));
    let named =
        facts.iter().filter(|(name, _)| ["Game", "GPU"].contains(&name.as_str())).map(|(_, value)| value.as_str());
    let title = Some(named.collect::<Vec<_>>().join(" on ")).filter(|title| !title.is_empty());
    let timeline = Timeline::new(focus, report.span);
    let usual = USUAL_TRACKS.map(Pick::plain);
    let track = |pick: &Pick| {
        let pick =
            Pick { scale: if pick.scale == Scale::PerFrame { Scale::Plain } else { pick.scale }, ..pick.clone() };
        timeline.plot(&catalogue.get(&pick.id)?.name, &catalogue.plotted(&pick)?, html! {})
    };
    let tracks: Vec<_> =
        if tracks.is_empty() { &usual } else { tracks }.iter().filter_map(track).take(MOST_TRACKS).collect();
    let body = html! {
        @match report.streams.first() {
            Some(stream) => (frames(stream, &timeline)),
            None => @if let Some(samples) = &report.pc_samples { (pc_samples(samples)) } @else { h1 { "No frames were recorded" } },
        }
        @if !tracks.is_empty() { h2 { "Counters" } .tracks { @for track in tracks { (track) } } }
        @if !facts.is_empty() { h2 { "Set-up" } (table(None, facts.iter().cloned().map(|(name, value)| [name, value]))) }
    };
    page(&format!("{}, {}", title.as_deref().unwrap_or("Recording"), format::length(report.duration_s)), body)
}

fn pc_samples(summary: &crate::pc_samples::Summary) -> Markup {
    let share = |count| quantity(summary.percent(count), "%");
    let row = |hot: &crate::pc_samples::Hot| {
        let [name, stalls, place] = hot.without_folders().in_words();
        [share(hot.samples), name, stalls, place]
    };
    html! {
        h1 { "Compute profiling by rocprofv3: " (format::count(summary.samples, "sample")) }
        @if summary.issued.is_none() { p { (crate::pc_samples::HOST_TRAP) } }
        (table(None, summary.states().map(|(reason, count)| [share(count), crate::pc_samples::in_words(reason).0.to_owned()])))
        @for (title, hottest) in summary.hot_lists() { h2 { (title) } (table(None, hottest.iter().map(row))) }
    }
}

fn frames(stream: &StreamReport, timeline: &Timeline<'_>) -> Markup {
    let stats = &stream.stats;
    let figures = [
        ("Average", Some(optional(stats.avg_fps, "FPS"))),
        ("1 % low", Some(optional(stats.low1_fps, "FPS"))),
        ("Median frame", Some(optional(stats.p50_ms, "ms"))),
        ("99th percentile", Some(optional(stats.p99_ms, "ms"))),
        ("Stutters", (!stream.sampled).then(|| stream.findings.stutters.len().to_string())),
        ("Energy a frame", stream.spread.as_ref().and_then(|it| Some(quantity(it.gpu_energy_per_frame_j?, "J")))),
    ];
    let times = Series { unit: crate::counter::Unit("ms".to_owned()), ..Series::raw(frame_columns::TIME) };
    let title = if stream.sampled { "Frame time, sampled" } else { "Frame time" };
    html! {
        @if let Some(limit) = &stream.limit { h1 { (limit.headline) } p { (limit.advice) } }
        dl.figures { @for (name, value) in figures { @if let Some(value) = value { div { dt { (name) } dd { (value) } } } } }
        (timeline.plot(title, &times, timeline.limit_band(&stream.findings)).unwrap_or_default())
        p.legend {
            @for (limit, percent) in stream.limit.iter().flat_map(|limit| &limit.percent_of_frames) {
                span { i class=(Limit::id(*limit)) {} (limit.label()) " " (format!("{percent:.0} %")) } " "
            }
        }
        @if !stream.findings.stutters.is_empty() {
            h2 { "Longest stutters" }
            ol {
                @for stutter in stream.longest_stutters() {
                    li {
                        b { (quantity(stutter.frame_ms, "ms")) ", " (stutter.cause.label()) }
                        " at " (format::clock(stutter.span.end_ns - timeline.span.start_ns, 2))
                        p { (stutter.evidence) }
                        p.quiet { (stutter.suspects.iter().take(3).map(|it| format!("{} {}", it.name, it.change())).collect::<Vec<_>>().join("; ")) }
                    }
                }
            }
        }
        @if let Some(spread) = &stream.spread {
            h2 { "Frame times" }
            @if let Some(pacing) = spread.pacing { p { (pacing.label()) } }
            (chart::histogram("Histogram", &spread.histogram_ms, "ms"))
            (chart::percentile_curves("", &[("now", &spread.times_ms.curve())]))
        }
    }
}

pub fn of_comparison(comparison: &Comparison) -> String {
    let sides = [("baseline", &comparison.baseline_runs), ("now", &comparison.runs)];
    let curves: Vec<_> =
        sides.iter().flat_map(|(class, runs)| runs.iter().map(|run| (*class, &run.curve[..]))).collect();
    let differences = comparison
        .setup_differences
        .iter()
        .map(|it| [&it.name, &it.baseline, &it.value].map(|text| without_folders(text)));
    let body = html! {
        h1 { (comparison.headline) }
        @if let Some(caveat) = comparison.caveat { p { (caveat) } }
        (chart::percentile_curves("the baseline is dashed", &curves))
        .wide { (table(Some(Change::HEADINGS), comparison.changes().map(Change::cells))) }
        @if !comparison.setup_differences.is_empty() {
            h2 { "What differed in the set-up" }
            (table(Some(["", "Baseline", "Now"]), differences))
        }
    };
    page(&comparison.title(), body)
}
