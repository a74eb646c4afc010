//! What sources produce, the store holds and a session file records: tables of samples, and the gaps in them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};

use crate::counter::{Catalogue, Counter, Custom, Formula, Kind, Listing, Pick, Scale};
use crate::gpu::Gpu;
use crate::time::Span;

const DESKTOP_PROGRAMS: &str = "dwm explorer gamescope kwin_wayland kwin_x11 gnome-shell plasmashell xwayland mangoapp \
                                steam steamwebhelper discord chrome msedge msedgewebview2 firefox obs64 presentmon \
                                capframex frameview_x64 <error> <unknown>";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Event {
    Table(Arc<TableSpec>),
    Rows(TableId, Rows),
    /// Replaces an earlier gap with the same table, counter and start, which is how an open gap ends.
    Gap(Gap),
    Marker(Marker),
}

/// A moment that the user pointed out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Marker {
    pub time_ns: i64,
    /// May be empty.
    pub label: String,
}

/// The machine that a recording was made on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// Seconds since 1970 when the recording began. Other tools' files may not say.
    pub recorded_at: Option<i64>,
    pub gpu: Option<Gpu>,
    /// Other facts, such as the CPU and the driver, under names to show. `session::details` has the usual ones.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub details: BTreeMap<String, String>,
    /// What was picked when the recording began, which is what a window shows when it opens the file.
    pub tracks: Vec<Pick>,
    /// The user's own counters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub formulas: Vec<Custom>,
    /// The game that was being played, in a file that may begin before it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub game_pid: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TableId(pub u32);

/// What a table's samples are about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Machine,
    /// A GPU's sensors, by PCI address.
    Gpu(String),
    /// What a GPU did. Its samples are split over frames by when the GPU worked on each.
    GpuWork(String),
    Process(u32),
    /// One window of a game. Each row is a frame.
    Stream(Stream),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    pub name: String,
    pub pid: u32,
    /// Only some frames were logged, so it supports no claim about any one frame.
    #[serde(default)]
    pub sampled: bool,
    /// What tells it from the program's other streams in another tool's log: a swap chain's address, or a run.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub part: String,
}

impl Stream {
    pub fn new(name: impl Into<String>, pid: u32) -> Self {
        Self { name: name.into(), pid, ..Self::default() }
    }

    /// Whether it is of a compositor, launcher or browser. They present beside a game, and often more frames.
    pub fn is_desktop(&self) -> bool {
        DESKTOP_PROGRAMS.split(' ').any(|program| self.name.to_lowercase().trim_end_matches(".exe") == program)
    }
}

/// A counter that one table works out from its own columns. Another table may work the same counter out differently,
/// as Intel's metric sets do, so to everything else it is a plain count or level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Derived {
    pub counter: Counter,
    pub formula: Formula,
}

/// A set of counters that are sampled together. It carries everything that explains its numbers, on any machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSpec {
    pub id: TableId,
    pub subject: Subject,
    /// The table is sampled only part of the time, in turns with others, so its values over a range are estimates.
    pub takes_turns: bool,
    /// The raw counters, in the order of the columns.
    pub columns: Vec<Counter>,
    pub derived: Vec<Derived>,
    /// Counters that can be worked out from the ones above.
    pub formulas: Vec<Counter>,
    /// Formulas whose value in each row is summarised like a column, so that their spikes survive zooming out.
    pub envelopes: Vec<Formula>,
}

impl TableId {
    /// One that no other table of this process has.
    pub fn unused() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl TableSpec {
    /// `offered` may hold any counters: the formulas among them that `columns` can feed are kept.
    pub fn new(id: TableId, subject: Subject, columns: Vec<Counter>, offered: &[Counter]) -> Self {
        Self::with_derived(id, subject, columns, Vec::new(), offered)
    }

    pub fn with_derived(
        id: TableId,
        subject: Subject,
        columns: Vec<Counter>,
        derived: Vec<Derived>,
        offered: &[Counter],
    ) -> Self {
        let formulas = offered.iter().filter(|counter| matches!(counter.kind, Kind::Formula(_))).cloned().collect();
        let mut spec = Self { id, subject, takes_turns: false, columns, derived, formulas, envelopes: Vec::new() };
        let catalogue = Catalogue::of(spec.counters().cloned().collect());
        spec.formulas.retain(|counter| catalogue.value(&counter.id).is_some());

        let derived = spec.derived.iter_mut().map(|derived| &mut derived.counter);
        let counters = spec.columns.iter_mut().chain(derived).chain(&mut spec.formulas);
        for counter in counters.filter(|counter| counter.listing != Listing::Internal) {
            counter.max.take_if(|_| catalogue.max(&counter.id).is_none());
            let plain = (!counter.is_raw()).then_some(Scale::Plain);
            let percent = Catalogue::scales(counter).into_iter().find(|scale| *scale == Scale::PercentOfMax);
            let plotted = |scale| catalogue.plotted(&Pick { scale, ..Pick::plain(&counter.id) });
            spec.envelopes
                .extend(plain.into_iter().chain(percent).filter_map(plotted).flat_map(|series| series.choices));
        }
        spec
    }

    /// The columns, the derived counters and the formulas. The first two are numbered as series in this order.
    pub fn counters(&self) -> impl Iterator<Item = &Counter> {
        self.columns.iter().chain(self.derived.iter().map(|derived| &derived.counter)).chain(&self.formulas)
    }

    pub fn column(&self, id: &str) -> Option<usize> {
        self.columns.iter().position(|counter| counter.id == id)
    }

    /// The number of the series that is a column or a derived counter.
    pub fn series(&self, id: &str) -> Option<usize> {
        let derived = || self.derived.iter().position(|derived| derived.counter.id == id);
        self.column(id).or_else(|| Some(self.columns.len() + derived()?))
    }

    pub fn has_all(&self, ids: &[&str]) -> bool {
        ids.iter().all(|id| self.series(id).is_some())
    }

    pub fn envelope_series(&self, formula: &Formula) -> Option<usize> {
        Some(self.columns.len() + self.derived.len() + self.envelopes.iter().position(|envelope| envelope == formula)?)
    }

    /// The counter that a series is, unless it is an envelope.
    pub fn counter_of(&self, series: usize) -> Option<&Counter> {
        self.columns.get(series).or_else(|| Some(&self.derived.get(series - self.columns.len())?.counter))
    }

    /// How a series is worked out, unless it is a column.
    pub fn formula_of(&self, series: usize) -> Option<&Formula> {
        let index = series.checked_sub(self.columns.len())?;
        self.derived
            .get(index)
            .map(|derived| &derived.formula)
            .or_else(|| self.envelopes.get(index - self.derived.len()))
    }

    /// Columns, then derived counters, then envelopes.
    pub fn series_count(&self) -> usize {
        self.columns.len() + self.derived.len() + self.envelopes.len()
    }

    pub fn stream(&self) -> Option<&Stream> {
        match &self.subject {
            Subject::Stream(stream) => Some(stream),
            _ => None,
        }
    }
}

/// Samples in order of time, each longer than zero and none overlapping. NaN is a missing value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub spans: Vec<Span>,
    pub columns: Vec<Vec<f64>>,
}

impl Rows {
    pub fn with_columns(count: usize) -> Self {
        Self { spans: Vec::new(), columns: vec![Vec::new(); count] }
    }

    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn span(&self) -> Option<Span> {
        Some(self.spans.first()?.union(*self.spans.last()?))
    }

    pub fn part(&self, range: std::ops::Range<usize>) -> Self {
        let columns = self.columns.iter().map(|column| column[range.clone()].to_vec()).collect();
        Self { spans: self.spans[range].to_vec(), columns }
    }

    pub fn extend_from(&mut self, other: &Self, range: std::ops::Range<usize>) {
        self.spans.extend_from_slice(&other.spans[range.clone()]);
        for (column, more) in self.columns.iter_mut().zip(&other.columns) {
            column.extend_from_slice(&more[range.clone()]);
        }
    }
}

/// Why there are no samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Lost,
    Unsupported,
    Asleep,
    NotPermitted,
    NotInstalled,
    Busy,
    DoesNotFit,
    Wrapped,
    Failed,
    Suspended,
    /// The user left it out.
    Excluded,
}

impl Reason {
    pub fn label(self) -> &'static str {
        match self {
            Self::Lost => "lost",
            Self::Unsupported => "unsupported",
            Self::Asleep => "asleep",
            Self::NotPermitted => "not permitted",
            Self::NotInstalled => "not installed",
            Self::Busy => "in use by another program",
            Self::DoesNotFit => "does not fit in one pass",
            Self::Wrapped => "could have wrapped",
            Self::Failed => "failed",
            Self::Suspended => "suspended",
            Self::Excluded => "excluded",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub table: TableId,
    /// The one counter that is missing, if the others of the table are there.
    pub counter: Option<String>,
    /// Ends with `Span::ALL` while the gap lasts.
    #[serde(flatten)]
    pub span: Span,
    pub reason: Reason,
    pub detail: String,
    /// Samples that were taken but dropped, where their number is known.
    pub lost: u64,
}

impl Gap {
    /// In all of a table's counters, with no count of lost samples.
    pub fn new(table: TableId, span: Span, reason: Reason, detail: &str) -> Self {
        Self { table, counter: None, span, reason, detail: detail.to_owned(), lost: 0 }
    }

    pub fn is_open(&self) -> bool {
        self.span.end_ns == Span::ALL.end_ns
    }
}

/// Text from a game or a file, made safe to print: a terminal obeys control characters.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
