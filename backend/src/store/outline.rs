//! The extremes of a plot that has no summaries, in even cells of time. Making one reads every row once.

use std::ops::Range;

use super::Plot;
use super::pyramid::{Bins, Pyramid};
use super::stat::Stat;
use crate::parallel;
use crate::time::{SECOND, Span};

/// Narrower than a pixel wherever an outline is needed, unless that would take more than `MOST_CELLS`.
const ROWS_IN_CELL: usize = 32;
const MOST_CELLS: usize = 1 << 18;
const CELLS_IN_PIECE: i64 = 256;
const PIECES_WORTH_SHARING: usize = 8;
/// The latest rows are left out, since those of another source may be yet to come.
const UNSETTLED_NS: i64 = 3 * SECOND;

pub struct Outline {
    /// Cells begin at multiples of this.
    cell_ns: i64,
    start_ns: i64,
    cells: Pyramid,
}

impl Outline {
    /// Only what has been added since an `earlier` outline of the same plot is read.
    pub fn new(plot: Plot<'_>, earlier: Option<&Self>) -> Self {
        let whole = plot.span().unwrap_or_default();
        let wanted_ns = whole.length_ns() / (plot.rows_near(whole) / ROWS_IN_CELL).clamp(1, MOST_CELLS) as i64 + 1;
        let earlier = earlier.filter(|it| (wanted_ns / 2..=2 * wanted_ns).contains(&it.cell_ns));
        let cell_ns = earlier.map_or(wanted_ns, |earlier| earlier.cell_ns);
        let [start_ns, end_ns] = [whole.start_ns, whole.end_ns - UNSETTLED_NS].map(|ns| ns - ns.rem_euclid(cell_ns));
        let known = earlier
            .and_then(|it| it.cells.leaves().get(usize::try_from((start_ns - it.start_ns) / cell_ns).ok()?..))
            .unwrap_or_default();

        let new = Span::new(start_ns + known.len() as i64 * cell_ns, end_ns);
        let pieces: Vec<_> =
            new.steps(new.start_ns, cell_ns * CELLS_IN_PIECE).filter_map(|piece| piece.clipped_to(new)).collect();
        let cells_of = |piece: &Span| {
            let cells: Vec<_> = piece.steps(0, cell_ns).collect();
            let mut stats = vec![Stat::EMPTY; cells.len()];
            plot.take_singles(*piece, &mut Bins::new(&cells, &mut stats, 0));
            stats
        };
        let added = parallel::map(&pieces, PIECES_WORTH_SHARING, cells_of).into_iter().flatten();
        Self { cell_ns, start_ns, cells: known.iter().copied().chain(added).collect() }
    }

    pub(super) fn end_ns(&self) -> i64 {
        self.span_of(0..self.cells.leaves().len()).end_ns
    }

    fn span_of(&self, cells: Range<usize>) -> Span {
        let [start_ns, end_ns] = [cells.start, cells.end].map(|cell| self.start_ns + cell as i64 * self.cell_ns);
        Span::new(start_ns, end_ns)
    }

    /// Bins that must be exact get the cells on their edges from the rows.
    pub(super) fn walk(&self, plot: Plot<'_>, bins: &mut Bins<'_>) {
        self.cells.walk(bins, &|cells| self.span_of(cells), &mut |cell, bins| match bins.tolerance_ns {
            0 => plot.take_singles(self.span_of(cell..cell + 1), bins),
            _ => bins.take_sample(self.span_of(cell..cell + 1), &self.cells.leaves()[cell]),
        });
    }
}
