//! A store with only some of its time, which every view, report and export then takes like any other.

use super::{Store, Table};
use crate::counter::Kind;
use crate::event::{Gap, Reason, Rows, TableSpec};
use crate::time::Span;

impl Store {
    /// `kept` is in order. What lies between its spans becomes gaps. Only the blocks at their edges are read.
    pub fn only(self, kept: &[Span]) -> Self {
        let tables: Vec<_> = self.tables.iter().map(|table| table.only(kept)).collect();
        let cut = |gap: &Gap| -> Vec<_> {
            kept.iter().filter_map(|span| Some(Gap { span: gap.span.clipped_to(*span)?, ..gap.clone() })).collect()
        };
        let mut gaps: Vec<_> = self.gaps.iter().flat_map(cut).collect();
        for table in &tables {
            let between = kept.windows(2).map(|pair| Span::new(pair[0].end_ns, pair[1].start_ns));
            let excluded = between.filter_map(|span| span.clipped_to(table.span()?));
            gaps.extend(
                excluded.map(|span| Gap::new(table.spec.id, span, Reason::Excluded, "This range was excluded")),
            );
        }
        let markers = kept.iter().flat_map(|span| self.markers_in(*span)).cloned().collect();
        Self { tables, gaps, markers, origin_ns: Some(self.origin_ns()), ..self }
    }
}

impl Table {
    fn only(&self, kept: &[Span]) -> Self {
        let mut table = Self::new(self.spec.clone());
        for (index, block) in self.blocks().iter().enumerate() {
            let near = &kept[kept.partition_point(|span| span.end_ns <= block.span.start_ns)..];
            let near = &near[..near.partition_point(|span| span.start_ns < block.span.end_ns)];
            if near.first().is_some_and(|span| span.contains(block.span)) {
                table.place_block(block.clone(), &self.stats_of(index));
            } else if let Some(detail) = near.first().and_then(|_| block.detail()) {
                for (first, rows) in near.iter().filter_map(|span| rows_in(&self.spec, &detail.rows, *span)) {
                    // A sample that is cut in two is in both parts, and numbers must still rise.
                    table.push_rows((block.first_row + first).max(table.next_row()), rows);
                }
            }
        }
        table
    }
}

/// With the place of the first. A frame is kept whole if it ends in the span. A sample is cut, with its share of counts.
fn rows_in(spec: &TableSpec, all: &Rows, span: Span) -> Option<(usize, Rows)> {
    let is_kept = |row: &Span| if spec.stream().is_some() { row.ends_in(span) } else { row.overlap_ns(span) > 0 };
    let (first, last) = (all.spans.iter().position(is_kept)?, all.spans.iter().rposition(is_kept)?);
    let mut rows = all.part(first..last + 1);
    for row in [0, last - first].into_iter().filter(|_| spec.stream().is_none()) {
        let whole = rows.spans[row];
        rows.spans[row] = whole.clipped_to(span)?;
        let share = rows.spans[row].seconds() / whole.seconds();
        let counts = rows.columns.iter_mut().zip(&spec.columns).filter(|(_, counter)| counter.kind == Kind::Count);
        counts.for_each(|(values, _)| values[row] *= share);
    }
    Some((first, rows))
}
