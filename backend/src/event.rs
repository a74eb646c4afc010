//! What sources produce, the store holds and a session file records: tables of samples, and the gaps in them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::counter::{Catalogue, Counter, Formula, Kind, Listing, Pick, Scale};
use crate::gpu::Gpu;
use crate::time::Span;

#[derive(Clone, Debug)]
pub enum Event {
    Table(Arc<TableSpec>),
    Rows(TableId, Rows),
    /// Replaces an earlier gap with the same table, counter and start, which is how an open gap ends.
    Gap(Gap),
}

/// The machine that a recording was made on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// Seconds since 1970 when the recording began.
    pub recorded_at: i64,
    pub gpu: Option<Gpu>,
    /// What was picked when the recording began, which is what a window shows when it opens the file.
    pub tracks: Vec<Pick>,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    pub name: String,
    pub pid: u32,
}

/// A set of counters that are sampled together. It carries everything that explains its numbers, on any machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSpec {
    pub id: TableId,
    pub subject: Subject,
    /// The raw counters, in the order of the columns.
    pub columns: Vec<Counter>,
    /// Counters that can be worked out from the columns.
    pub formulas: Vec<Counter>,
    /// Formulas whose value in each row is summarised like a column, so that their spikes survive zooming out.
    pub envelopes: Vec<Formula>,
}

impl TableSpec {
    /// `offered` may hold any counters: the formulas among them that `columns` can feed are kept.
    pub fn new(id: TableId, subject: Subject, columns: Vec<Counter>, offered: &[Counter]) -> Self {
        let mut counters = columns;
        let column_count = counters.len();
        counters.extend(offered.iter().filter(|counter| matches!(counter.kind, Kind::Formula(_))).cloned());
        let catalogue = Catalogue::of(counters.clone());
        counters.retain(|counter| counter.is_raw() || catalogue.value(&counter.id).is_some());

        let mut envelopes = Vec::new();
        for counter in counters.iter_mut().filter(|counter| counter.listing != Listing::Internal) {
            counter.max.take_if(|_| catalogue.max(&counter.id).is_none());
            let plain = (!counter.is_raw()).then_some(Scale::Plain);
            let percent = Catalogue::scales(counter).into_iter().find(|scale| *scale == Scale::PercentOfMax);
            for scale in plain.into_iter().chain(percent) {
                envelopes.extend(
                    catalogue
                        .plotted(&Pick { id: counter.id.clone(), scale })
                        .into_iter()
                        .flat_map(|series| series.choices),
                );
            }
        }
        let formulas = counters.split_off(column_count);
        Self { id, subject, columns: counters, formulas, envelopes }
    }

    pub fn column(&self, id: &str) -> Option<usize> {
        self.columns.iter().position(|counter| counter.id == id)
    }

    /// Columns, then envelopes.
    pub fn series_count(&self) -> usize {
        self.columns.len() + self.envelopes.len()
    }

    pub fn stream(&self) -> Option<&Stream> {
        match &self.subject {
            Subject::Stream(stream) => Some(stream),
            _ => None,
        }
    }
}

/// Samples in order of time, each longer than zero and none overlapping. NaN is a missing value.
#[derive(Clone, Debug, Default, PartialEq)]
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
    Failed,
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
            Self::Failed => "failed",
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
    pub fn is_open(&self) -> bool {
        self.span.end_ns == Span::ALL.end_ns
    }
}

/// Text from a game or a file, made safe to print: a terminal obeys control characters.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
