//! Where a source puts its samples. It keeps them in order, and turns what cannot be delivered into counted gaps.

use std::sync::Arc;

use crate::counter::{Counter, Kind};
use crate::event::{Event, Gap, Reason, Rows, Subject, TableId, TableSpec};
use crate::sources::Problem;
use crate::sources::processes::Processes;
use crate::time::Span;

struct OpenTable {
    spec: Arc<TableSpec>,
    rows: Rows,
    /// From the first row ever pushed to the last.
    covered: Option<Span>,
    row_count: u64,
}

#[derive(Default)]
pub struct Sink {
    /// The source's formulas. Each table carries those that it can feed.
    formulas: Vec<Counter>,
    tables: Vec<OpenTable>,
    open_gaps: Vec<Gap>,
    events: Vec<Event>,
    lost: u64,
    /// Something that the user should know, although sampling goes on.
    pub notice: Option<Problem>,
    /// Who uses the GPU now, from the one source that knows.
    pub processes: Option<Arc<Processes>>,
}

impl Sink {
    pub fn new(offered: &[Counter]) -> Self {
        Self { formulas: offered.iter().filter(|counter| !counter.is_raw()).cloned().collect(), ..Self::default() }
    }

    pub fn open_table(&mut self, subject: Subject, columns: &[Counter]) -> TableId {
        self.open(TableSpec::new(TableId::unused(), subject, columns.to_vec(), &self.formulas))
    }

    /// For a table that is more than its columns.
    pub fn open(&mut self, spec: TableSpec) -> TableId {
        let (id, rows, spec) = (spec.id, Rows::with_columns(spec.columns.len()), Arc::new(spec));
        self.events.push(Event::Table(spec.clone()));
        self.tables.push(OpenTable { spec, rows, covered: None, row_count: 0 });
        id
    }

    /// Adds a sample with one value for each column, NaN where it is missing. A sample that starts before the last one
    /// ended is shortened, never dropped, so that totals hold.
    pub fn push(&mut self, id: TableId, span: Span, values: impl IntoIterator<Item = f64>) {
        let Some(table) = self.tables.iter_mut().find(|table| table.spec.id == id) else { return };
        let start_ns = span.start_ns.max(table.covered.map_or(0, |covered| covered.end_ns));
        let span = Span::new(start_ns, span.end_ns.max(start_ns + 1));
        table.covered = Some(table.covered.map_or(span, |covered| covered.union(span)));
        table.row_count += 1;
        table.rows.spans.push(span);
        let mut values = values.into_iter();
        for (column, counter) in table.rows.columns.iter_mut().zip(&table.spec.columns) {
            let value = values.next().filter(|value| value.is_finite()).unwrap_or(f64::NAN);
            // No reading has more than seven true digits, and the rest would double the size of a recording.
            let is_exact = counter.kind == Kind::Count || value.fract() == 0.0;
            column.push(if is_exact { value } else { f64::from(value as f32) });
        }
    }

    /// Records that samples were taken but are gone. `count` is 0 if their number is unknown.
    pub fn lose(&mut self, table: TableId, span: Span, count: u64, detail: &str) {
        self.lost = self.lost.saturating_add(count);
        // While nothing gets through, one gap grows instead of many piling up.
        let earlier = self.events.iter_mut().find_map(|event| match event {
            Event::Gap(gap) if gap.table == table && gap.detail == detail && gap.span.end_ns >= span.start_ns => {
                Some(gap)
            }
            _ => None,
        });
        match earlier {
            Some(gap) => (gap.span, gap.lost) = (gap.span.union(span), gap.lost.saturating_add(count)),
            None => self.events.push(Event::Gap(Gap { lost: count, ..Gap::new(table, span, Reason::Lost, detail) })),
        }
    }

    /// Says why a table, or one counter of it, has no values from `since_ns` on. `None` ends the gap.
    pub fn set_missing(&mut self, table: TableId, counter: Option<&str>, since_ns: i64, problem: Option<&Problem>) {
        if let Some(index) =
            self.open_gaps.iter().position(|gap| gap.table == table && gap.counter.as_deref() == counter)
        {
            if problem.is_some_and(|problem| problem.message == self.open_gaps[index].detail) {
                return;
            }
            let mut gap = self.open_gaps.swap_remove(index);
            gap.span.end_ns = since_ns;
            self.events.push(Event::Gap(gap));
        }
        if let Some(problem) = problem {
            let (counter, span) = (counter.map(str::to_owned), Span::new(since_ns, Span::ALL.end_ns));
            let gap = Gap { counter, ..Gap::new(table, span, problem.reason, &problem.message) };
            self.events.push(Event::Gap(gap.clone()));
            self.open_gaps.push(gap);
        }
    }

    pub fn close_table(&mut self, id: TableId, now_ns: i64) {
        for mut gap in self.open_gaps.extract_if(.., |gap| gap.table == id) {
            gap.span.end_ns = now_ns;
            self.events.push(Event::Gap(gap));
        }
        let closed = self.tables.extract_if(.., |table| table.spec.id == id);
        self.events.extend(closed.filter(|table| !table.rows.is_empty()).map(|table| Event::Rows(id, table.rows)));
    }

    pub(crate) fn open_tables(&self) -> impl Iterator<Item = TableId> {
        self.tables.iter().map(|table| table.spec.id)
    }

    pub(super) fn close_tables(&mut self, now_ns: i64) {
        while let Some(table) = self.tables.first() {
            self.close_table(table.spec.id, now_ns);
        }
        (self.notice, self.processes) = (None, None);
    }

    /// Everything since the last call.
    pub fn take_events(&mut self) -> Vec<Event> {
        for table in self.tables.iter_mut().filter(|table| !table.rows.is_empty()) {
            let rows = std::mem::replace(&mut table.rows, Rows::with_columns(table.spec.columns.len()));
            self.events.push(Event::Rows(table.spec.id, rows));
        }
        std::mem::take(&mut self.events)
    }

    /// Takes back events that found no room. Rows are dropped, so that memory stays bounded; the rest is kept.
    pub(super) fn take_back(&mut self, events: Vec<Event>) {
        for event in events {
            match event {
                Event::Rows(table, rows) => {
                    self.lose(
                        table,
                        rows.span().unwrap_or_default(),
                        rows.len() as u64,
                        "The disk or the CPU could not keep up",
                    );
                }
                other => self.events.push(other),
            }
        }
    }

    pub(super) fn lost(&self) -> u64 {
        self.lost
    }

    pub(super) fn achieved_hz(&self) -> Option<f64> {
        let covered = self.tables.iter().filter_map(|table| table.covered).reduce(Span::union)?;
        let counts = self.tables.iter().map(|table| (table.spec.takes_turns, table.row_count));
        // Tables that take turns share one stream of samples, and others each have their own.
        let count =
            counts.fold(0, |so_far, (takes_turns, count)| if takes_turns { so_far + count } else { count.max(so_far) });
        Some(count as f64 / covered.seconds())
    }

    pub(super) fn last_sample_ns(&self) -> Option<i64> {
        self.tables.iter().filter_map(|table| Some(table.covered?.end_ns)).max()
    }
}
