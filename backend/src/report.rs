//! Statistics of a whole recording.

use serde::Serialize;

pub use frames::{FrameStats, Stutter, stutters};

use crate::counter::{Kind, Listing, Pick, Scale};
use crate::event::{Gap, TableId};
use crate::gpu::Gpu;
use crate::store::{Store, Table};
use crate::time::Span;

mod frames;

#[derive(Debug, Serialize)]
pub struct Report {
    /// Seconds since 1970.
    pub recorded_at: Option<i64>,
    pub gpu: Option<Gpu>,
    pub duration_s: f64,
    /// The chosen stream first.
    pub streams: Vec<StreamReport>,
    pub counters: Vec<CounterReport>,
    pub gaps: Vec<GapReport>,
}

#[derive(Debug, Serialize)]
pub struct StreamReport {
    pub name: String,
    pub pid: u32,
    #[serde(flatten)]
    pub stats: FrameStats,
    /// Whether only some frames were logged. The probe logs them all.
    pub sampled: bool,
    pub stutters: Vec<Stutter>,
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
    #[serde(skip)]
    pub is_role: bool,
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
        let (focus, catalogue) = (store.focus(stream), store.catalogue());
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
                is_role: matches!(counter.kind, Kind::Role { .. }),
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
            streams: streams.into_iter().filter_map(StreamReport::new).collect(),
            counters,
            gaps: focus.gaps_in(&all_series).into_iter().map(|gap| GapReport::new(store, gap)).collect(),
        }
    }
}

impl StreamReport {
    fn new(table: &Table) -> Option<Self> {
        let stream = table.spec.stream()?;
        let (stats, stutters) = (FrameStats::new(table.frames(Span::ALL)), stutters(table.frames(Span::ALL)));
        Some(Self { name: stream.name.clone(), pid: stream.pid, stats, sampled: stream.sampled, stutters })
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
