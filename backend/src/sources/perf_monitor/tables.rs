//! Turns a game's counts into rows, and what keeps them from coming into gaps.
//!
//! Each row has the span of its frame. Counters that have a value together share a table, so that a formula is never
//! fed from different frames.

use frameglass_wire::counters::Obstacle;
use frameglass_wire::nouveau::Generation;

use super::game::{Game, News, Row};
use super::{Problem, mp, unknown};
use crate::counter::{Counter, Listing};
use crate::event::{Reason, Subject, TableId, TableSpec};
use crate::monitor::Sink;
use crate::time::{SECOND, Span};

const LOSS: &str = "The counts of some frames never arrived";
const WRAP: &str =
    "Some frames were so long that a 32-bit counter could have wrapped, and its values there are left out";
/// Other drivers' counters are 32 bits wide too, and count once a cycle.
const LONGEST_OF_OTHER_DRIVERS_NS: i64 = SECOND;
const MOST_TABLES: usize = 4096;

/// What is known of the GPU from outside the game.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub multiprocessors: Option<u32>,
    pub shader_mhz: Option<u32>,
}

/// A table without rows, which carries a gap.
struct Excuse {
    problem: Problem,
    table: TableId,
}

#[derive(Default)]
pub struct Tables {
    round: Option<(u32, bool)>,
    /// Of this round, by their columns.
    open: Vec<(Vec<String>, TableId)>,
    opened: usize,
    last_end_ns: Option<i64>,
    obstacle: Obstacle,
    hindered: Option<Excuse>,
    lacks: Vec<Excuse>,
}

fn excuse(game: &Game, wanted: &[&Counter], problem: Problem, since_ns: i64, sink: &mut Sink) -> Excuse {
    let columns_of = |counter: &&Counter| match counter.listing {
        Listing::Internal => unknown::stand_ins(&counter.id),
        _ => vec![(*counter).clone()],
    };
    let mut columns: Vec<_> = wanted.iter().flat_map(columns_of).collect();
    columns.sort_by(|a, b| a.id.cmp(&b.id));
    columns.dedup_by(|a, b| a.id == b.id);
    let table = sink.open_table(Subject::Process(game.stream.pid), &columns);
    sink.set_missing(table, None, since_ns, Some(&problem));
    Excuse { problem, table }
}

impl Tables {
    /// For a new reader: the sink has closed the tables of the last.
    pub fn start_afresh(&mut self) {
        *self = Self { obstacle: self.obstacle, last_end_ns: self.last_end_ns, ..Self::default() };
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.lacks.iter().chain(&self.hindered).map(|excuse| &excuse.problem).next()
    }

    fn table(&mut self, pid: u32, row: &Row, ids: Vec<&str>, sink: &mut Sink) -> Option<TableId> {
        if let Some((_, table)) = self.open.iter().find(|(known, _)| *known == ids) {
            return Some(*table);
        }
        self.opened = Some(self.opened + 1).filter(|count| *count <= MOST_TABLES)?;
        let columns = ids.iter().map(|id| Some(row.listed.catalogue.get(id)?.into_owned())).collect::<Option<_>>()?;
        let spec = TableSpec::new(TableId::unused(), Subject::Process(pid), columns, &row.listed.offer.counters);
        let table = sink.open(TableSpec { takes_turns: row.counts.takes_turns, ..spec });
        self.open.push((ids.into_iter().map(str::to_owned).collect(), table));
        Some(table)
    }

    fn close_round(&mut self, end_ns: i64, sink: &mut Sink) {
        self.open.drain(..).for_each(|(_, table)| sink.close_table(table, end_ns));
    }

    fn push(&mut self, pid: u32, row: &Row, size: Size, sink: &mut Sink) -> Option<()> {
        let (round, listing) = ((row.counts.round, row.counts.takes_turns), &row.listed.listing);
        if self.round.replace(round) != Some(round) {
            self.close_round(row.span.start_ns, sink);
        }
        let mut values: Vec<_> = row.values.iter().map(|(place, value)| (listing.id(*place), *value)).collect();
        let cycles = values.iter().find(|(id, _)| *id == mp::ACTIVE_CYCLES);
        let mean_cycles = cycles.map(|(_, cycles)| cycles / f64::from(size.multiprocessors.unwrap_or(1)));
        let could_have_wrapped = |id: &str| match listing.generation {
            Some(generation) => mp::could_have_wrapped(generation, id, row.counts.longest_ns, mean_cycles),
            None => row.counts.longest_ns > LONGEST_OF_OTHER_DRIVERS_NS,
        };
        let wrapped: Vec<_> = values.iter().map(|(id, _)| *id).filter(|id| could_have_wrapped(id)).collect();
        if let (Some(Generation::Sm11), Some(count), Some(mhz)) =
            (listing.generation, size.multiprocessors, size.shader_mhz)
        {
            values.push((mp::ELAPSED_CYCLES, f64::from(count) * f64::from(mhz) * row.span.length_ns() as f64 / 1000.0));
        }

        let whole = self.table(pid, row, values.iter().map(|(id, _)| *id).collect(), sink)?;
        let last_ns = self.last_end_ns.replace(row.span.end_ns).unwrap_or(row.span.start_ns - 1);
        if row.counts.lost > 0 {
            sink.lose(
                whole,
                Span::new(last_ns.min(row.span.start_ns - 1), row.span.start_ns),
                row.counts.lost.into(),
                LOSS,
            );
        }
        for (id, _) in &values {
            let problem = wrapped.contains(id).then(|| Problem::new(Reason::Wrapped, WRAP));
            sink.set_missing(whole, Some(id), row.span.start_ns, problem.as_ref());
        }
        let (ids, values): (Vec<_>, Vec<_>) = values.into_iter().filter(|(id, _)| !wrapped.contains(id)).unzip();
        let table = (!ids.is_empty()).then(|| self.table(pid, row, ids, sink))??;
        sink.push(table, row.span, values);
        Some(())
    }

    fn hinder(&mut self, game: &Game, wanted: &[Counter], since_ns: i64, sink: &mut Sink) {
        let problem = game.problem_of(self.obstacle).filter(|_| !wanted.is_empty());
        if self.hindered.as_ref().map(|excuse| &excuse.problem) != problem.as_ref() {
            self.hindered.take().into_iter().for_each(|excuse| sink.close_table(excuse.table, since_ns));
            let wanted: Vec<_> = wanted.iter().collect();
            self.hindered = problem.map(|problem| excuse(game, &wanted, problem, since_ns, sink));
        }
    }

    fn explain_lacks(&mut self, game: &Game, wanted: &[Counter], opened_ns: i64, now_ns: i64, sink: &mut Sink) {
        let lacks: Vec<_> = wanted.iter().filter_map(|counter| Some((counter, game.lack_of(&counter.id)?))).collect();
        for over in self.lacks.extract_if(.., |excuse| lacks.iter().all(|(_, problem)| *problem != excuse.problem)) {
            sink.close_table(over.table, now_ns);
        }
        for (_, problem) in &lacks {
            if self.lacks.iter().all(|excuse| excuse.problem != *problem) {
                let same: Vec<_> = lacks.iter().filter(|(_, other)| other == problem).map(|(it, _)| *it).collect();
                self.lacks.push(excuse(game, &same, problem.clone(), opened_ns.max(game.connected_ns), sink));
            }
        }
    }

    /// `wanted` has been wished since `opened_ns`.
    pub fn read(game: &mut Game, wanted: &[Counter], size: Size, (opened_ns, now_ns): (i64, i64), sink: &mut Sink) {
        let mut tables = std::mem::take(&mut game.tables);
        tables.explain_lacks(game, wanted, opened_ns, now_ns, sink);
        tables.hinder(game, wanted, opened_ns, sink);
        for news in std::mem::take(&mut game.news) {
            match news {
                News::Row(row) => _ = tables.push(game.stream.pid, &row, size, sink),
                News::Obstacle(obstacle, since_ns) => {
                    tables.obstacle = obstacle;
                    tables.hinder(game, wanted, since_ns, sink);
                }
            }
        }
        if game.link.is_none() {
            tables.close_round(tables.last_end_ns.unwrap_or(now_ns), sink);
            tables.lacks.iter().chain(&tables.hindered).for_each(|excuse| sink.close_table(excuse.table, now_ns));
        }
        game.tables = tables;
    }
}
