//! Holds samples in blocks, with summaries at several scales, for live data and recordings alike.
//!
//! A clone shares the samples with the original, so another thread can export a snapshot while capture goes on.

use std::ops::Range;
use std::sync::Arc;

pub use binned::{Binned, Point};
pub use frame_times::FrameTimes;
pub use frames::{Frame, PAUSE_NS, columns as frame_columns};
pub use outline::Outline;
pub use plot::Plot;
pub use table::Table;

use crate::counter::{Catalogue, Counter, Formula, Series, search};
use crate::event::{Event, Gap, Marker, Rows, Setup, Stream, Subject, TableId, TableSpec};
use crate::time::Span;

mod binned;
pub mod block;
mod frame_times;
mod frames;
mod game;
mod outline;
mod plot;
mod pyramid;
mod split;
pub mod stat;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod trim;

#[derive(Debug, thiserror::Error)]
#[error("there is no frame stream \"{}\"{}", wanted.escape_debug(), search::suggestion(known))]
pub struct UnknownStream {
    wanted: String,
    known: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Store {
    pub setup: Setup,
    /// Only a file of rocprofv3 has them.
    pub pc_samples: Option<Arc<crate::pc_samples::PcSamples>>,
    tables: Vec<Table>,
    gaps: Vec<Gap>,
    markers: Vec<Marker>,
    revision: u64,
    /// Where the data began before any was trimmed away.
    origin_ns: Option<i64>,
}

impl Store {
    pub fn new(setup: Setup) -> Self {
        Self { setup, ..Self::default() }
    }

    pub fn apply(&mut self, event: &Event) {
        self.revision += 1;
        match event {
            Event::Table(spec) => self.tables.push(Table::new(spec.clone())),
            Event::Rows(id, rows) => {
                self.table_mut(*id).into_iter().for_each(|table| table.append(rows.len(), |range| rows.part(range)))
            }
            Event::Marker(marker) => self.markers.push(marker.clone()),
            Event::Gap(gap) => {
                let is_same = |known: &Gap| {
                    (known.table, &known.counter, known.span.start_ns) == (gap.table, &gap.counter, gap.span.start_ns)
                };
                match self.gaps.iter().rposition(is_same) {
                    Some(index) => self.gaps[index] = gap.clone(),
                    None => self.gaps.push(gap.clone()),
                }
            }
        }
    }

    /// With all its rows, which `part` makes a block at a time.
    pub(crate) fn add_table(
        &mut self,
        spec: TableSpec,
        count: usize,
        part: impl Fn(Range<usize>) -> Rows + Sync,
    ) -> &Table {
        let mut table = Table::new(Arc::new(spec));
        table.append(count, part);
        self.revision += 1;
        self.tables.push_mut(table)
    }

    /// Changes whenever the contents do.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    pub fn table(&self, id: TableId) -> Option<&Table> {
        self.tables.iter().rfind(|table| table.spec.id == id)
    }

    pub(crate) fn table_mut(&mut self, id: TableId) -> Option<&mut Table> {
        self.tables.iter_mut().rfind(|table| table.spec.id == id)
    }

    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    pub fn markers_in(&self, span: Span) -> impl Iterator<Item = &Marker> {
        self.markers.iter().filter(move |marker| (span.start_ns..=span.end_ns).contains(&marker.time_ns))
    }

    /// From the first sample to the last.
    pub fn span(&self) -> Option<Span> {
        self.tables.iter().filter_map(Table::span).reduce(Span::union)
    }

    /// What the times that a user sees and types count from.
    pub fn origin_ns(&self) -> i64 {
        self.origin_ns.unwrap_or_else(|| self.span().unwrap_or_default().start_ns)
    }

    /// The counters that have been sampled, and what can be worked out from them.
    pub fn catalogue(&self) -> Catalogue {
        self.catalogue_of(self.tables.iter())
    }

    fn catalogue_of<'a>(&self, tables: impl Iterator<Item = &'a Table>) -> Catalogue {
        let mut counters: Vec<Counter> = Vec::new();
        for counter in tables.flat_map(|table| table.spec.counters()) {
            match counters.iter_mut().find(|known| known.id == counter.id) {
                Some(known) => known.max = known.max.take().or_else(|| counter.max.clone()),
                None => counters.push(counter.clone()),
            }
        }
        Catalogue::of(counters).with_customs(&self.setup.formulas)
    }

    /// The frame streams, the game's first. Unless the set-up names it, that is whatever presented the most frames, the
    /// desktop aside.
    pub fn streams(&self) -> Vec<&Table> {
        let mut streams: Vec<_> =
            self.tables.iter().filter(|table| table.spec.stream().is_some() && !table.is_empty()).collect();
        let is_another = |stream: &Stream| self.setup.game_pid.is_some_and(|pid| pid != stream.pid);
        streams.sort_by_key(|table| {
            (table.spec.stream().map(|it| (is_another(it), it.is_desktop())), std::cmp::Reverse(table.len()))
        });
        streams
    }

    /// The stream that `wanted` names by its place in `streams`, its process id, name or part, or several of
    /// those three with slashes between. Unasked, the game's.
    pub fn choose_stream(&self, wanted: Option<&str>) -> Result<Option<TableId>, UnknownStream> {
        let streams: Vec<_> =
            self.streams().into_iter().filter_map(|table| Some((table.spec.id, table.spec.stream()?))).collect();
        let Some(wanted) = wanted else { return Ok(streams.first().map(|(id, _)| *id)) };
        let by_place = wanted.parse().ok().and_then(|place: usize| streams.get(place));
        let is_named = |(_, stream): &&(TableId, &Stream)| {
            let names = [&stream.name, &stream.pid.to_string(), &stream.part];
            let is_name =
                |wanted: &str| !wanted.is_empty() && names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
            is_name(wanted) || wanted.split('/').all(is_name)
        };
        let found = by_place.or(streams.iter().find(is_named));
        found.map(|(id, _)| Some(*id)).ok_or_else(|| UnknownStream {
            wanted: wanted.to_owned(),
            known: streams
                .iter()
                .enumerate()
                .map(|(place, (_, stream))| format!("{place} ({})", stream.name))
                .collect(),
        })
    }

    /// The store as one frame stream sees it: with that stream's frames and process, and no other game's.
    pub fn focus(&self, stream: Option<TableId>) -> Focus<'_> {
        Focus { store: self, stream: stream.and_then(|id| self.table(id)) }
    }

    /// Bytes of samples that are held in memory.
    pub(crate) fn resident_bytes(&self) -> usize {
        self.tables.iter().map(Table::resident_bytes).sum()
    }

    /// Drops the blocks and gaps that ended before `time_ns`, and the tables that this empties and nobody writes to.
    pub(crate) fn forget_before(&mut self, time_ns: i64) {
        self.revision += 1;
        self.gaps.retain(|gap| gap.span.end_ns >= time_ns);
        self.markers.retain(|marker| marker.time_ns >= time_ns);
        self.tables.iter_mut().for_each(|table| table.forget_before(time_ns));
        self.tables.retain(|table| {
            // A source holds a reference to the specification of each table that it still fills.
            let is_written = Arc::strong_count(&table.spec) > 1;
            is_written || !table.is_empty() || self.gaps.iter().any(|gap| gap.table == table.spec.id)
        });
    }
}

#[derive(Clone, Copy)]
pub struct Focus<'a> {
    pub store: &'a Store,
    pub stream: Option<&'a Table>,
}

impl<'a> Focus<'a> {
    pub fn stream_id(self) -> Option<TableId> {
        self.stream.map(|table| table.spec.id)
    }

    /// Whose frames are in focus.
    pub fn game(self) -> Option<&'a Stream> {
        self.stream?.spec.stream()
    }

    /// Leaves out every GPU but the one that was read last while the game ran: a monitor moves to its game's GPU.
    fn tables_of_its_gpu(self) -> impl Iterator<Item = &'a Table> {
        let gpu_of = |table: &'a Table| match &table.spec.subject {
            Subject::Gpu(address) | Subject::GpuWork(address) => Some(address),
            _ => None,
        };
        let played = self.stream.and_then(Table::span).unwrap_or(Span::ALL);
        let was_read = |table: &&Table| table.span().is_some_and(|span| span.overlap_ns(played) > 0);
        let gpu = self.store.tables.iter().rev().filter(was_read).find_map(gpu_of);
        self.store.tables.iter().filter(move |table| gpu_of(table).zip(gpu).is_none_or(|(own, gpu)| own == gpu))
    }

    /// With the roles and maxima of its own GPU.
    pub fn catalogue(self) -> Catalogue {
        self.store.catalogue_of(self.tables_of_its_gpu())
    }

    pub fn tables(self) -> impl Iterator<Item = &'a Table> {
        self.tables_of_its_gpu().filter(move |table| match &table.spec.subject {
            Subject::Stream(_) => self.stream.is_some_and(|stream| stream.spec.id == table.spec.id),
            Subject::Process(pid) => self.game().is_some_and(|game| game.pid == *pid),
            Subject::Machine | Subject::Gpu(_) | Subject::GpuWork(_) => true,
        })
    }

    /// The tables that hold a raw counter, with its series in each.
    fn holders(self, id: &str) -> impl Iterator<Item = (&'a Table, usize)> {
        self.tables().filter_map(move |table| Some((table, table.spec.series(id)?)))
    }

    /// The gaps in the inputs of any of these series, in order and cut to the time that the store covers.
    pub fn gaps_in<'s>(self, series: impl IntoIterator<Item = &'s Series>) -> Vec<Gap> {
        let inputs = series.into_iter().flat_map(Series::inputs);
        let tables: Vec<_> =
            inputs.flat_map(|id| self.holders(id).map(move |(table, _)| (table.spec.id, id))).collect();
        let concerns = |gap: &&Gap| {
            tables
                .iter()
                .any(|(table, id)| gap.table == *table && gap.counter.as_ref().is_none_or(|counter| counter == id))
        };
        let whole = self.store.span().unwrap_or(Span::ALL).widened(1);
        let cut = |gap: &Gap| Some(Gap { span: gap.span.clipped_to(whole)?, ..gap.clone() });
        let mut gaps: Vec<_> = self.store.gaps.iter().filter(concerns).filter_map(cut).collect();
        gaps.sort_by_key(|gap| gap.span.start_ns);
        gaps
    }

    /// How many blocks would have to come from the file to draw these series in columns of `column_ns`.
    pub fn blocks_to_read(self, series: &[Series], span: Span, column_ns: i64) -> usize {
        let is_drawn =
            |table: &&Table| series.iter().flat_map(Series::inputs).any(|id| table.spec.series(id).is_some());
        self.tables().filter(is_drawn).map(|table| table.blocks_to_read(span, column_ns)).sum()
    }

    /// The newest table with samples of the best choice of a series.
    pub fn table_of(self, series: &Series) -> Option<&'a Table> {
        self.best_choice(series).map(|(table, _)| table)
    }

    /// The same table, with that choice.
    pub fn best_choice(self, series: &Series) -> Option<(&'a Table, &Formula)> {
        series.choices.iter().find_map(|choice| {
            let tables = self.holders(choice.inputs().first()?).map(|(table, _)| table);
            Some((tables.filter(|table| !table.is_empty()).last()?, choice))
        })
    }

    /// The value in each sample of a series' fastest input that overlaps `span` and has one, in order.
    pub fn samples(self, series: &Series, span: Span) -> Vec<(Span, f64)> {
        let Some((_, formula)) = self.best_choice(series) else { return Vec::new() };
        let rate_hz = |id: &str| self.holders(id).filter_map(|(table, _)| table.rate_hz()).fold(0.0, f64::max);
        let (inputs, mut samples) = (formula.inputs(), Vec::new());
        let fastest = inputs.iter().min_by(|a, b| rate_hz(b).total_cmp(&rate_hz(a)));
        for (table, _) in fastest.into_iter().flat_map(|id| self.holders(id)) {
            for detail in table.blocks_in(span).iter().filter_map(block::Block::detail) {
                let values = match table.spec.has_all(&inputs) {
                    true => block::per_row(&table.spec, &detail.rows, formula),
                    false => self.over(detail.rows.spans.clone()).values(series),
                };
                let rows = detail.rows.spans.iter().copied().zip(values);
                samples.extend(rows.filter(|(sample, value)| sample.overlap_ns(span) > 0 && !value.is_nan()));
            }
        }
        samples.sort_by_key(|(sample, _)| sample.start_ns);
        samples
    }

    /// The time of a table and of those that it took turns with, if it did.
    fn time_of_turns(self, table: &Table) -> Option<Span> {
        let in_turns = |table: &Table| table.span().filter(|_| table.spec.takes_turns);
        let own = in_turns(table)?;
        self.tables().filter_map(in_turns).filter(|other| other.overlap_ns(own) > 0).reduce(Span::union)
    }

    /// Whether a series was counted only part of the time, in turns with others.
    pub fn is_estimate(self, series: &Series) -> bool {
        series.inputs().flat_map(|id| self.holders(id)).any(|(table, _)| table.spec.takes_turns && !table.is_empty())
    }

    /// Whether a table's samples are longer than the frames, so that they cannot tell one frame from the next.
    pub fn is_slower_than_frames(self, table: &Table) -> bool {
        // What the probe counts has the spans of the frames, though not of every one.
        let begins_with_frame = |block: &block::Block| {
            let first = self.stream.and_then(|stream| stream.frames(block.span).next());
            first.is_some_and(|frame| frame.span.start_ns == block.span.start_ns)
        };
        let is_by_frame = matches!(table.spec.subject, Subject::Process(_))
            && table.blocks().iter().rev().take(2).any(begins_with_frame);
        let rates = self.stream.and_then(Table::rate_hz).zip(table.rate_hz());
        !is_by_frame && rates.is_some_and(|(frames, samples)| samples < frames)
    }
}
