//! A row for each sample of each table and for each gap, merged in order of their start.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;

use super::Export;
use super::rows::Outlet;
use crate::counter::{Formula, Series};
use crate::store::Table;
use crate::store::block::per_row;
use crate::time::Span;

/// Some rows, with the values of the columns that they have.
struct Piece {
    spans: Vec<Span>,
    values: Vec<Option<Vec<f64>>>,
}

struct Cursor<'a> {
    pieces: Box<dyn Iterator<Item = Piece> + 'a>,
    piece: Piece,
    row: usize,
}

impl<'a> Cursor<'a> {
    fn new(pieces: impl Iterator<Item = Piece> + 'a) -> Self {
        Self { pieces: Box::new(pieces), piece: Piece { spans: Vec::new(), values: Vec::new() }, row: 0 }
    }

    fn current(&mut self) -> Option<Span> {
        while self.row == self.piece.spans.len() {
            (self.piece, self.row) = (self.pieces.next()?, 0);
        }
        Some(self.piece.spans[self.row])
    }
}

pub fn rows(export: &Export<'_>, outlet: &mut Outlet<'_>) -> io::Result<()> {
    let formulas = formulas(export);
    let mut cursors: Vec<_> =
        export.focus.tables().filter_map(|table| table_cursor(export, &formulas, table)).collect();
    let gaps =
        Piece { spans: export.gaps.iter().map(|gap| gap.span).collect(), values: vec![None; export.columns.len()] };
    let gaps_index = cursors.len();
    cursors.push(Cursor::new([gaps].into_iter()));

    let key = |index: usize, cursor: &mut Cursor<'_>| Some(Reverse((cursor.current()?.start_ns, index)));
    let mut queue: BinaryHeap<_> =
        cursors.iter_mut().enumerate().filter_map(|(index, cursor)| key(index, cursor)).collect();
    while let Some(Reverse((_, index))) = queue.pop() {
        let cursor = &mut cursors[index];
        let span = cursor.piece.spans[cursor.row];
        // The gaps are cut to the range already.
        if span.ends_in(export.range) || index == gaps_index {
            outlet.push(span, None, (&cursor.piece.values, cursor.row))?;
        }
        cursor.row += 1;
        queue.extend(key(index, cursor));
    }
    Ok(())
}

fn feeds(table: &Table, formula: &Formula) -> bool {
    !table.is_empty() && formula.inputs().iter().all(|id| table.spec.series(id).is_some())
}

/// One formula for each column. A role keeps to its best recorded counter, so that its rows do not cover time twice.
fn formulas<'a>(export: &'a Export<'_>) -> Vec<Option<&'a Formula>> {
    let best = |series: &'a Series| {
        series.choices.iter().find(|choice| export.focus.tables().any(|table| feeds(table, choice)))
    };
    export.columns.iter().map(|column| best(&column.series)).collect()
}

fn table_cursor<'a>(export: &'a Export<'_>, formulas: &[Option<&'a Formula>], table: &'a Table) -> Option<Cursor<'a>> {
    let formulas: Vec<_> = formulas.iter().map(|formula| formula.filter(|formula| feeds(table, formula))).collect();
    // A constant maximum can be worked out from any table, which is no reason to list that table's rows.
    export
        .columns
        .iter()
        .zip(&formulas)
        .any(|(column, formula)| !column.is_note() && formula.is_some())
        .then_some(())?;
    let pieces = table.blocks_in(export.range).iter().filter_map(|block| block.detail()).map(move |detail| {
        let values = export.columns.iter().zip(&formulas).map(|(column, formula)| {
            let mut values = per_row(&table.spec, &detail.rows, (*formula)?);
            values.iter_mut().for_each(|value| *value = column.series.bounded(*value));
            Some(values)
        });
        Piece { spans: detail.rows.spans.clone(), values: values.collect() }
    });
    Some(Cursor::new(pieces))
}
