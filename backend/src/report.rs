//! Statistics of a whole recording.

use serde::Serialize;

pub use frames::FrameStats;

use crate::analysis::statistics::FrameSpread;
use crate::analysis::{Analyst, Findings, Stutter, Summary};
use crate::counter::{Catalogue, Listing, Pick, Scale};
use crate::event::{Gap, Marker, TableId};
use crate::gpu::Gpu;
use crate::pc_samples;
use crate::store::{Focus, FrameTimes, Store, Table};
use crate::time::Span;

mod chart;
mod frames;
pub mod html;

const LISTED_STUTTERS: usize = 10;

#[derive(Debug, Serialize)]
pub struct Report {
    /// Seconds since 1970.
    pub recorded_at: Option<i64>,
    pub gpu: Option<Gpu>,
    pub duration_s: f64,
    #[serde(skip)]
    pub span: Span,
    /// The chosen stream first.
    pub streams: Vec<StreamReport>,
    pub counters: Vec<CounterReport>,
    pub gaps: Vec<GapReport>,
    pub markers: Vec<Marker>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pc_samples: Option<pc_samples::Summary>,
}

#[derive(Debug, Serialize)]
pub struct StreamReport {
    pub name: String,
    pub pid: u32,
    /// A swap chain or a run of another tool's log.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub part: String,
    #[serde(flatten)]
    pub stats: FrameStats,
    /// Whether only some frames were logged. The probe logs them all.
    pub sampled: bool,
    pub limit: Option<Summary>,
    #[serde(flatten)]
    pub spread: Option<FrameSpread>,
    #[serde(flatten)]
    pub findings: Findings,
}

#[derive(Debug, Serialize)]
pub struct CounterReport {
    pub id: String,
    pub name: String,
    pub unit: String,
    /// The sum of a count, and the mean of anything else.
    pub value: Option<f64>,
    pub max: Option<f64>,
    pub percent_of_max: Option<f64>,
    pub rate_hz: Option<f64>,
    pub slower_than_frames: bool,
    /// It was counted only part of the time.
    pub estimated: bool,
    /// A role stands for it.
    #[serde(skip)]
    pub plays_role: bool,
    #[serde(skip)]
    pub listing: Listing,
}

#[derive(Debug, Serialize)]
pub struct GapReport {
    pub counters: Vec<String>,
    #[serde(flatten)]
    pub span: Span,
    pub reason: crate::event::Reason,
    pub detail: String,
    pub lost: u64,
}

impl Report {
    pub fn new(store: &Store, stream: Option<TableId>) -> Self {
        let focus = store.focus(stream);
        let catalogue = focus.catalogue();
        let mut whole = focus.over(vec![Span::ALL]);
        let (mut counters, mut all_series) = (Vec::new(), Vec::new());
        for (counter, series) in
            catalogue.available().filter_map(|counter| Some((counter, catalogue.value(&counter.id)?)))
        {
            let mut value_of = |series| Some(whole.values(&series)[0]).filter(|value| value.is_finite());
            let table = focus.table_of(&series);
            counters.push(CounterReport {
                id: counter.id.clone(),
                name: counter.name.clone(),
                unit: counter.unit.0.clone(),
                value: value_of(series.clone()),
                max: catalogue.max(&counter.id).and_then(&mut value_of),
                percent_of_max: catalogue
                    .plotted(&Pick { scale: Scale::PercentOfMax, ..Pick::plain(&counter.id) })
                    .and_then(&mut value_of),
                rate_hz: table.and_then(Table::rate_hz),
                slower_than_frames: table.is_some_and(|table| focus.is_slower_than_frames(table)),
                estimated: focus.is_estimate(&series),
                plays_role: counter.role.is_some(),
                listing: counter.listing,
            });
            all_series.push(series);
        }
        let mut streams = store.streams();
        streams.sort_by_key(|table| Some(table.spec.id) != stream);
        Self {
            recorded_at: store.setup.recorded_at,
            gpu: store.setup.gpu.clone(),
            duration_s: store.span().map_or(0.0, Span::seconds),
            span: store.span().unwrap_or_default(),
            streams: streams
                .into_iter()
                .filter_map(|table| StreamReport::new(store.focus(Some(table.spec.id)), &catalogue))
                .collect(),
            counters,
            markers: store.markers_in(Span::ALL).cloned().collect(),
            gaps: focus.gaps_in(&all_series).into_iter().map(|gap| GapReport::new(store, gap)).collect(),
            pc_samples: store.pc_samples.as_ref().map(|samples| samples.summary(Span::ALL)),
        }
    }
}

impl StreamReport {
    fn new(focus: Focus<'_>, catalogue: &Catalogue) -> Option<Self> {
        let (table, stream, analyst) = (focus.stream?, focus.stream?.spec.stream()?, Analyst::new(focus));
        let statistics = || {
            let mut times = FrameTimes::new(Some(table), Span::ALL, |_| {});
            (FrameSpread::of(focus, catalogue, &mut times), FrameStats::of(times))
        };
        let ((spread, stats), mut findings) = rayon::join(statistics, || analyst.findings(Span::ALL));
        let mut longest: Vec<_> = findings.stutters.iter_mut().collect();
        longest.sort_by(|a, b| b.frame_ms.total_cmp(&a.frame_ms));
        longest.into_iter().take(LISTED_STUTTERS).for_each(|stutter| stutter.suspects = analyst.suspects(stutter));
        Some(Self {
            name: stream.name.clone(),
            pid: stream.pid,
            part: stream.part.clone(),
            stats,
            sampled: stream.sampled,
            limit: analyst.summary(&findings, Span::ALL),
            spread,
            findings,
        })
    }

    /// Those that have their suspects.
    pub fn longest_stutters(&self) -> Vec<&Stutter> {
        let mut longest: Vec<_> = self.findings.stutters.iter().collect();
        longest.sort_by(|a, b| b.frame_ms.total_cmp(&a.frame_ms));
        longest.truncate(LISTED_STUTTERS);
        longest
    }
}

impl GapReport {
    fn new(store: &Store, gap: Gap) -> Self {
        let whole_table = || {
            store
                .table(gap.table)
                .into_iter()
                .flat_map(|table| &table.spec.columns)
                .map(|column| column.id.clone())
                .collect()
        };
        let counters = gap.counter.clone().map_or_else(whole_table, |counter| vec![counter]);
        Self { counters, span: gap.span, reason: gap.reason, detail: gap.detail, lost: gap.lost }
    }
}
