//! One table's blocks, and a pyramid over them for each series.

use std::ops::Range;
use std::sync::Arc;

use super::block::{BLOCK_ROWS, Block, Place, summarise};
use super::pyramid::{Bins, Pyramid};
use super::stat::Stat;
use crate::event::{Rows, TableSpec};
use crate::parallel;
use crate::time::Span;

/// A block in a file is drawn from its summary until it is this many bins wide. That bounds what one picture reads.
const SHELVED_BLOCK_BINS: i64 = 4;
const BLOCKS_WORTH_SHARING: usize = 128;

#[derive(Clone)]
pub struct Table {
    pub spec: Arc<TableSpec>,
    blocks: Vec<Block>,
    pyramids: Vec<Pyramid>,
    /// Less than the rows' numbers span if some were excluded.
    row_count: usize,
}

impl Table {
    pub(super) fn new(spec: Arc<TableSpec>) -> Self {
        Self { pyramids: vec![Pyramid::default(); spec.series_count()], blocks: Vec::new(), row_count: 0, spec }
    }

    pub fn len(&self) -> usize {
        self.row_count
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn span(&self) -> Option<Span> {
        Some(self.blocks.first()?.span.union(self.blocks.last()?.span))
    }

    /// Samples per second, over the whole table.
    pub fn rate_hz(&self) -> Option<f64> {
        Some(self.len() as f64 / self.span()?.seconds())
    }

    pub(super) fn next_row(&self) -> usize {
        self.blocks.last().map_or(0, |last| last.first_row + last.row_count)
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    pub(crate) fn blocks_in(&self, span: Span) -> &[Block] {
        let first = self.blocks.partition_point(|block| block.span.end_ns <= span.start_ns);
        let blocks = &self.blocks[first..];
        &blocks[..blocks.partition_point(|block| block.span.start_ns < span.end_ns)]
    }

    /// `span` in parts of this many blocks, for work whose memory must stay flat.
    pub(crate) fn pieces(&self, span: Span, blocks: usize) -> impl Iterator<Item = Span> {
        let pieces = self.blocks_in(span).chunks(blocks);
        pieces.filter_map(move |piece| piece[0].span.union(piece[piece.len() - 1].span).clipped_to(span))
    }

    /// `span` and at least `rows` rows on each side, where there are that many.
    pub(crate) fn span_around(&self, span: Span, rows: usize) -> Option<Span> {
        let inner = self.blocks_in(span);
        let (first, last) = (inner.first()?, inner.last()?);
        let (first_row, end_row) = (first.first_row.saturating_sub(rows), last.first_row + last.row_count + rows);
        let start = self.blocks.partition_point(|block| block.first_row + block.row_count <= first_row);
        let end = self.blocks.partition_point(|block| block.first_row < end_row);
        Some(self.blocks[start].span.union(self.blocks[end - 1].span))
    }

    /// At least the number of rows in `span`, found without reading any.
    pub fn rows_near(&self, span: Span) -> usize {
        let blocks = self.blocks_in(span);
        blocks.first().zip(blocks.last()).map_or(0, |(first, last)| last.first_row + last.row_count - first.first_row)
    }

    /// `part` makes any range of the `count` new rows.
    pub(super) fn append(&mut self, count: usize, part: impl Fn(Range<usize>) -> Rows + Sync) {
        let starts: Vec<_> = (self.fill_last_block(count, &part)..count).step_by(BLOCK_ROWS).collect();
        let (spec, first_row) = (&self.spec, self.next_row());
        let block = |&start: &usize| {
            Block::in_memory(spec, first_row + start - starts[0], part(start..count.min(start + BLOCK_ROWS)))
        };
        for (block, stats) in parallel::map(&starts, BLOCKS_WORTH_SHARING, block) {
            self.place_block(block, &stats);
        }
    }

    /// Returns how many rows it had room for.
    fn fill_last_block(&mut self, count: usize, part: impl Fn(Range<usize>) -> Rows) -> usize {
        let Some(Block { place: Place::Memory(detail), row_count, span, .. }) = self.blocks.last_mut() else {
            return 0;
        };
        let part = part(0..count.min(BLOCK_ROWS.saturating_sub(*row_count)));
        let Some(added) = part.span() else { return 0 };
        Arc::make_mut(detail).append(&part);
        (*row_count, span.end_ns) = (*row_count + part.len(), added.end_ns);
        self.row_count += part.len();
        self.add_to_last_block(&summarise(&self.spec, &part));
        part.len()
    }

    /// As a block of their own.
    pub(super) fn push_rows(&mut self, first_row: usize, rows: Rows) {
        let (block, stats) = Block::in_memory(&self.spec, first_row, rows);
        self.place_block(block, &stats);
    }

    pub(crate) fn push_block(&mut self, span: Span, row_count: usize, stats: &[Stat], place: Place) {
        self.place_block(Block { span, first_row: self.next_row(), row_count, place }, stats);
    }

    pub(super) fn place_block(&mut self, block: Block, stats: &[Stat]) {
        self.row_count += block.row_count;
        self.blocks.push(block);
        self.add_to_last_block(stats);
    }

    pub(super) fn stats_of(&self, block: usize) -> Vec<Stat> {
        self.pyramids.iter().map(|pyramid| pyramid.leaves()[block]).collect()
    }

    fn add_to_last_block(&mut self, stats: &[Stat]) {
        self.pyramids.iter_mut().zip(stats).for_each(|(pyramid, stat)| pyramid.add(self.blocks.len() - 1, stat));
    }

    /// For a plot that reads the rows itself, and will again for the next picture.
    pub(super) fn mark_drawn(&self, span: Span) {
        self.blocks_in(span).iter().filter_map(Block::detail).for_each(|detail| detail.mark_drawn());
    }

    pub(super) fn blocks_to_read(&self, span: Span, column_ns: i64) -> usize {
        let (blocks, widest_ns) = (self.blocks_in(span), column_ns * SHELVED_BLOCK_BINS);
        // So many are all narrow, but for a few around gaps.
        if blocks.len() as i64 > 2 * span.length_ns() / widest_ns {
            return 0;
        }
        let is_away = |block: &&Block| matches!(&block.place, Place::Shelf(shelved) if !shelved.is_at_hand());
        blocks.iter().filter(|block| block.span.length_ns() > widest_ns).filter(is_away).count()
    }

    /// Adds one series to the bins.
    pub(super) fn walk(&self, series: usize, bins: &mut Bins<'_>) {
        let pyramid = &self.pyramids[series];
        let span_of = |blocks: Range<usize>| self.blocks[blocks.start].span.union(self.blocks[blocks.end - 1].span);
        pyramid.walk(bins, &span_of, &mut |index, bins| {
            let block = &self.blocks[index];
            let is_shelved = matches!(block.place, Place::Shelf(_));
            if is_shelved
                && bins.take_whole(block.span, &pyramid.leaves()[index], bins.tolerance_ns * SHELVED_BLOCK_BINS)
            {
                return;
            }
            if let Some(detail) = block.detail() {
                detail.walk(&self.spec, series, bins);
            }
        });
    }

    pub(super) fn resident_bytes(&self) -> usize {
        self.len() * (self.spec.columns.len() + 2) * size_of::<f64>()
    }

    pub(super) fn forget_before(&mut self, time_ns: i64) {
        let count = self.blocks.partition_point(|block| block.span.end_ns < time_ns);
        if count > 0 {
            self.row_count -= self.blocks.drain(..count).map(|block| block.row_count).sum::<usize>();
            self.pyramids.iter_mut().for_each(|pyramid| *pyramid = pyramid.leaves()[count..].iter().copied().collect());
        }
    }
}
