//! Writes a range of a store as a session of its own.

use std::path::PathBuf;

use super::{Destination, Writer};
use crate::event::{Event, Gap, Rows, Setup};
use crate::files::FileError;
use crate::store::Store;
use crate::time::{SECOND, Span, now_ns};

/// For live data. Samples that reach over an end of the range are kept whole.
pub fn save(store: &Store, range: Span, destination: &Destination) -> Result<PathBuf, FileError> {
    let recorded_at = Some(jiff::Timestamp::now().as_second() - (now_ns() - range.start_ns) / SECOND);
    let mut writer = Writer::create(destination, &Setup { recorded_at, ..store.setup.clone() })?;
    for table in store.tables() {
        writer.write(&Event::Table(table.spec.clone()))?;
        for detail in table.blocks_in(range).iter().filter_map(|block| block.detail()) {
            let (spans, mut rows) = (&detail.rows.spans, Rows::with_columns(table.spec.columns.len()));
            let first = spans.partition_point(|span| span.end_ns <= range.start_ns);
            rows.extend_from(&detail.rows, first..spans.partition_point(|span| span.start_ns < range.end_ns));
            writer.write(&Event::Rows(table.spec.id, rows))?;
            writer.flush()?;
        }
    }
    let gaps = store.gaps().iter().filter_map(|gap| Some(Gap { span: gap.span.clipped_to(range)?, ..gap.clone() }));
    let markers = store.markers_in(range).cloned().map(Event::Marker);
    gaps.map(Event::Gap).chain(markers).try_for_each(|event| writer.write(&event))?;
    writer.finish()
}
