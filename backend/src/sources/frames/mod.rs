//! Frames from the probes in games. What a game writes into its ring is not trusted.

use std::collections::HashMap;

use frameglass_wire::link::{Greeting, Link, Listener};
use frameglass_wire::ring::{self, Present};

use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Counter, Offer};
use crate::event::{Reason, Stream, Subject, TableId, printable};
use crate::monitor::Sink;
use crate::store::PAUSE_NS;
use crate::time::{MILLISECOND, SECOND, Span};

const MOST_GAMES: usize = 64;
const MOST_STREAMS_IN_GAME: usize = 32;

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Frames(context.clone())))
}

/// The counters of a stream that the probe sends.
pub fn counters() -> Vec<Counter> {
    Counter::built_in(include_str!("counters.ron"))
}

/// The columns of a stream whose frames come with GPU intervals and no CPU time.
pub fn columns_with_gpu_times() -> Vec<Counter> {
    [&counters()[..1], &Counter::built_in(include_str!("gpu_times.ron"))].concat()
}

/// The values for `columns_with_gpu_times`.
pub fn row_with_gpu_times(span: Span, is_first: bool, gpu: Option<Span>) -> [f64; 4] {
    let after_present = |time_ns: i64| (time_ns - span.end_ns) as f64;
    let [busy, start, end] =
        gpu.map_or([f64::NAN; 3], |gpu| [gpu.milliseconds(), after_present(gpu.start_ns), after_present(gpu.end_ns)]);
    [frame_time(span, is_first), busy, start, end]
}

fn frame_time(span: Span, is_first: bool) -> f64 {
    if is_first || span.length_ns() > PAUSE_NS { f64::NAN } else { span.milliseconds() }
}

struct Frames(Context);

impl Source for Frames {
    fn name(&self) -> &'static str {
        "Frames"
    }

    fn rates(&self) -> Option<Rates> {
        None
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        Ok(Offer::cheap(counters()))
    }

    fn open(&mut self, request: &Request, _: i64, _: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let listener = Listener::bind(&self.0.channel)
            .map_err(|error| Problem::new(Reason::Busy, format!("Cannot listen for games: {error}")))?;
        let (context, columns) = (self.0.clone(), request.counters.clone());
        Ok(Box::new(FramesReader { context, columns, listener, greeting: Vec::new(), games: Vec::new() }))
    }
}

struct FramesReader {
    context: Context,
    columns: Vec<Counter>,
    listener: Listener,
    greeting: Vec<Link>,
    games: Vec<Game>,
}

impl Reader for FramesReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        let room = MOST_GAMES.saturating_sub(self.games.len() + self.greeting.len());
        self.greeting.extend(std::iter::from_fn(|| self.listener.accept()).take(room));
        for link in std::mem::take(&mut self.greeting) {
            match link.receive_greeting() {
                Greeting::NotYet => self.greeting.push(link),
                Greeting::Game { name, frames } => {
                    let stream = Stream { name: printable(&name), pid: link.peer_pid() };
                    self.games.push(Game { link, stream, frames, tables: HashMap::new() });
                    sink.notice = None;
                }
                Greeting::NotUnderstood => {
                    let message = "A game runs the probe of another Frameglass version; restart the game";
                    sink.notice = Some(Problem::new(Reason::Unsupported, message));
                }
            }
        }
        self.games.retain_mut(|game| {
            // Asked first, so that the last frames of a game that exits now are still read.
            let is_running = game.link.is_open();
            game.drain(now_ns, &self.columns, sink);
            if !is_running {
                game.tables.values().for_each(|(table, _)| sink.close_table(*table, now_ns));
            }
            is_running
        });
        *self.context.games.lock() = self.games.iter().map(|game| game.stream.pid).collect();
        Ok(())
    }
}

struct Game {
    link: Link,
    stream: Stream,
    frames: ring::Reader,
    /// Each stream's table and last present.
    tables: HashMap<u32, (TableId, i64)>,
}

impl Game {
    fn drain(&mut self, now_ns: i64, columns: &[Counter], sink: &mut Sink) {
        let mut presents = Vec::new();
        let mut lost = self.frames.drain(|present| presents.push(present));
        let mut holes = Vec::new();
        for Present { stream, is_first, start_ns, present_ns, cpu_ns } in presents {
            let span = Span::new(start_ns, present_ns);
            let last_ns = self.tables.get(&stream).map(|(_, last_ns)| *last_ns);
            // The game goes on presenting while the ring is read, so a frame may be a little newer than `now_ns`.
            let is_possible =
                last_ns.unwrap_or(0) <= start_ns && start_ns <= present_ns && present_ns < now_ns + 10 * SECOND;
            if !is_possible || (last_ns.is_none() && self.tables.len() == MOST_STREAMS_IN_GAME) {
                lost = lost.saturating_add(1);
                continue;
            }
            let open = || (sink.open_table(Subject::Stream(self.stream.clone()), columns), start_ns);
            let (table, last_ns) = self.tables.entry(stream).or_insert_with(open);
            if *last_ns < start_ns {
                holes.push((*table, Span::new(*last_ns, start_ns)));
            }
            *last_ns = present_ns;
            let cpu_ms =
                cpu_ns.filter(|_| span.length_ns() <= PAUSE_NS).map_or(f64::NAN, |ns| ns as f64 / MILLISECOND as f64);
            sink.push(*table, span, [frame_time(span, is_first), cpu_ms]);
        }
        // The ring does not say whose frames were overwritten, so the whole count goes to the first hole.
        let anywhere = self.tables.values().next().filter(|_| lost > 0 && holes.is_empty());
        holes.extend(anywhere.map(|(table, last_ns)| (*table, Span::new(*last_ns, *last_ns + 1))));
        for (table, span) in holes {
            sink.lose(
                table,
                span,
                std::mem::take(&mut lost),
                "The game's frames were overwritten before they were read",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use frameglass_wire::link::address;

    use super::*;
    use crate::files::Folders;
    use crate::store::Store;

    /// What the store holds after a game wrote these presents, given as (start, present), and exited.
    fn received(channel: &str, batches: &[Vec<(i64, i64)>]) -> Store {
        let folders = Folders { config: "".into(), data: "".into() };
        let context =
            Context { channel: format!("{channel}-{}", std::process::id()), ..Context::new("/".into(), folders, None) };
        let (mut sink, mut store) = (Sink::default(), Store::default());
        let request = Request { counters: counters()[..2].to_vec(), ..Request::default() };
        let mut reader = Frames(context.clone()).open(&request, 0, &mut sink).unwrap();
        let mut ring = ring::Writer::new().unwrap();
        let mut link = Link::greet(&address(&context.channel, 0).unwrap(), "evil\x1b[2J.exe", &ring);
        for (index, batch) in batches.iter().enumerate() {
            for &(start_ns, present_ns) in batch {
                ring.push(Present { stream: 0, is_first: false, start_ns, present_ns, cpu_ns: None });
            }
            link.take_if(|_| index + 1 == batches.len());
            reader.poll(SECOND, &mut sink).unwrap();
        }
        assert!(context.games.lock().is_empty());
        sink.take_events().iter().for_each(|event| store.apply(event));
        store
    }

    #[test]
    fn overwritten_frames_are_a_counted_gap_and_not_one_long_frame() {
        let frames = |numbers: std::ops::Range<i64>| numbers.map(|number| (number * 10, number * 10 + 10)).collect();
        let store = received("overrun", &[frames(0..5), frames(5..ring::CAPACITY as i64 + 105)]);
        assert!(store.streams()[0].frames(Span::ALL).all(|frame| frame.span.length_ns() == 10));
        assert_eq!((store.gaps()[0].span, store.gaps()[0].lost), (Span::new(50, 1050), 100));
    }

    #[test]
    fn impossible_frames_are_counted_and_a_name_stays_text() {
        let store = received("garbage", &[vec![(10, 20), (i64::MIN, 30), (20, i64::MAX), (5, 8), (20, 30)]]);
        assert_eq!((store.streams()[0].len(), store.gaps()[0].lost), (2, 3));
        assert_eq!(store.streams()[0].spec.stream().unwrap().name, "evil\u{fffd}[2J.exe");
    }
}
