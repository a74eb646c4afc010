//! Pipeline statistics, which the probe counts only while this source listens for them.
//!
//! Each sample has the span of its frame, so none is ever split.

use frameglass_wire::link::statistics_channel;
use frameglass_wire::record::Counting;

use super::games::Games;
use crate::counter::{Counter, Offer};
use crate::event::{Reason, Subject, TableId};
use crate::monitor::Sink;
use crate::sources::{Context, Problem, Rates, Reader, Request, Source};

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Statistics(context.channel.clone())))
}

fn counters() -> Vec<Counter> {
    Counter::built_in(include_str!("statistics.ron"))
}

struct Statistics(String);

impl Source for Statistics {
    fn name(&self) -> &'static str {
        "Pipeline statistics"
    }

    fn rates(&self) -> Option<Rates> {
        None
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        Ok(Offer { counters: counters(), ..Offer::default() })
    }

    fn open(&mut self, _: &Request, _: i64, _: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        Ok(Box::new(StatisticsReader { games: Games::listen(&statistics_channel(&self.0))?, columns: counters() }))
    }
}

struct StatisticsReader {
    games: Games<Option<(TableId, Counting)>>,
    /// One query counts them all, whichever were picked.
    columns: Vec<Counter>,
}

fn problem(counting: Counting, game: &str) -> Option<Problem> {
    let message = match counting {
        Counting::Possible => return None,
        Counting::NeedsRestart => format!("Restart {game}: a Vulkan game must be started while these are picked"),
        Counting::Unsupported => format!("The driver has no pipeline statistics for {game}"),
        Counting::InGamesWay => format!("Counting these would disturb {game}, so the probe does not"),
    };
    Some(Problem::new(Reason::Unsupported, message))
}

impl Reader for StatisticsReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        self.games.welcome();
        sink.notice = None;
        for game in &mut self.games.connected {
            for frame in game.take_frames(now_ns) {
                let open = || (sink.open_table(Subject::Process(game.stream.pid), &self.columns), Counting::Possible);
                let (table, counting) = game.tables.get_or_insert_with(open);
                if std::mem::replace(counting, frame.present.counting) != *counting {
                    sink.set_missing(
                        *table,
                        None,
                        frame.present.start_ns,
                        problem(*counting, &game.stream.name).as_ref(),
                    );
                }
                if let Some(counts) = frame.statistics {
                    sink.push(*table, frame.span(), counts.map(|count| count as f64));
                }
            }
            match game.tables {
                Some((table, _)) if !game.is_running => sink.close_table(table, now_ns),
                Some((_, counting)) => {
                    sink.notice = sink.notice.take().or_else(|| problem(counting, &game.stream.name))
                }
                None => {}
            }
        }
        Ok(())
    }
}
