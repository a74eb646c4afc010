//! The games that are connected to one channel, and their frames. What a game writes into its ring is not trusted.

use std::collections::{HashMap, VecDeque};

use frameglass_wire::link::{Greeting, Link, Listener};
use frameglass_wire::record::{GpuTime, Present, Record, Serial, Statistics, Timing};
use frameglass_wire::ring;

use crate::event::{Reason, Stream, printable};
use crate::sources::Problem;
use crate::store::PAUSE_NS;
use crate::time::{MILLISECOND, SECOND, Span};

const MOST_GAMES: usize = 64;
const MOST_STREAMS_IN_GAME: usize = 32;
/// The probe fetches GPU times at later presents, so the last frames before a pause never get theirs in time.
const GPU_PATIENCE_NS: i64 = SECOND;
const MOST_WAITING_FRAMES: usize = ring::CAPACITY as usize;
/// How far a GPU's calibrated clock may be off.
const CLOCK_SLACK_NS: i64 = 5 * MILLISECOND;

/// A frame with all that will be known of it.
pub struct Frame {
    serial: Serial,
    is_complete: bool,
    pub present: Present,
    pub gpu: Option<GpuTime>,
    pub statistics: Option<Statistics>,
    /// Frames of any of the game's windows that were lost since the last one.
    pub lost_before: u64,
}

impl Frame {
    pub fn span(&self) -> Span {
        Span::new(self.present.start_ns, self.present.present_ns)
    }

    /// A GPU that was reset, or a query that was never written, gives stamps from nowhere.
    fn is_possible(&self, gpu: GpuTime) -> bool {
        let reach = Span::new(self.present.start_ns - CLOCK_SLACK_NS, self.present.present_ns + PAUSE_NS);
        let span = Span::new(gpu.start_ns, gpu.end_ns);
        let has_no_work = span == Span::default();
        (has_no_work || (span.start_ns <= span.end_ns && reach.contains(span)))
            && gpu.busy_ns.is_none_or(|busy_ns| busy_ns <= span.length_ns() as u64)
    }
}

/// `Tables` is what the reader keeps for each game.
pub struct Game<Tables> {
    link: Link,
    ring: ring::Reader,
    /// In order, until their GPU times arrive.
    waiting: VecDeque<Frame>,
    last_presents_ns: HashMap<u16, i64>,
    /// Frames that were lost after the last one that was handed over.
    pub lost: u64,
    pub stream: Stream,
    pub is_running: bool,
    pub tables: Tables,
}

impl<Tables> Game<Tables> {
    pub fn has_presented(&self) -> bool {
        !self.last_presents_ns.is_empty()
    }

    /// The frames that have become complete. Those of a game that has ended are all that is left.
    pub fn take_frames(&mut self, now_ns: i64) -> Vec<Frame> {
        // Asked first, so that the last frames of a game that exits now are still read.
        self.is_running = self.link.is_open();
        let mut records = Vec::new();
        let overwritten = self.ring.drain(|serial, record| records.push((serial, record)));
        self.lost = self.lost.saturating_add(overwritten);
        records.into_iter().for_each(|(serial, record)| self.accept(serial, record, now_ns));

        let is_ready = |frame: &&Frame| {
            let patience_ns = GPU_PATIENCE_NS + 2 * frame.span().length_ns().min(PAUSE_NS);
            frame.is_complete || !self.is_running || now_ns - frame.present.present_ns > patience_ns
        };
        let ready = self.waiting.iter().take_while(is_ready).count();
        self.waiting.drain(..ready.max(self.waiting.len().saturating_sub(MOST_WAITING_FRAMES))).collect()
    }

    fn accept(&mut self, serial: Serial, record: Record, now_ns: i64) {
        let Record::Present(present) = record else {
            let first = self.waiting.front().map_or(0, |frame| frame.serial);
            let place =
                self.waiting.binary_search_by_key(&serial.wrapping_sub(first), |it| it.serial.wrapping_sub(first));
            match (place.map(|place| &mut self.waiting[place]), record) {
                (Ok(frame), Record::Statistics(counts)) => frame.statistics = Some(counts),
                (Ok(frame), Record::GpuTime(gpu)) => {
                    (frame.gpu, frame.is_complete) = (gpu.filter(|gpu| frame.is_possible(*gpu)), true);
                }
                _ => {}
            }
            return;
        };
        let last_ns = self.last_presents_ns.get(&present.stream).copied();
        // The game goes on presenting while the ring is read, so a frame may be a little newer than `now_ns`.
        let is_possible =
            [last_ns.unwrap_or(0), present.start_ns, present.present_ns, now_ns + 10 * SECOND].is_sorted();
        if !is_possible || (last_ns.is_none() && self.last_presents_ns.len() == MOST_STREAMS_IN_GAME) {
            self.lost = self.lost.saturating_add(1);
            return;
        }
        self.last_presents_ns.insert(present.stream, present.present_ns);
        let (is_complete, lost_before) = (present.timing != Timing::Follows, std::mem::take(&mut self.lost));
        self.waiting.push_back(Frame { serial, is_complete, present, gpu: None, statistics: None, lost_before });
    }
}

pub struct Games<Tables> {
    listener: Listener,
    greeting: Vec<Link>,
    /// The last program that greeted us was not understood.
    pub has_stranger: bool,
    pub connected: Vec<Game<Tables>>,
}

impl<Tables: Default> Games<Tables> {
    pub fn listen(channel: &str) -> Result<Self, Problem> {
        let listener = Listener::bind(channel)
            .map_err(|error| Problem::new(Reason::Busy, format!("Cannot listen for games: {error}")))?;
        Ok(Self { listener, greeting: Vec::new(), has_stranger: false, connected: Vec::new() })
    }

    /// Lets new games in, and forgets those that have ended.
    pub fn welcome(&mut self) {
        self.connected.retain(|game| game.is_running);
        let room = MOST_GAMES.saturating_sub(self.connected.len() + self.greeting.len());
        self.greeting.extend(std::iter::from_fn(|| self.listener.accept()).take(room));
        for link in std::mem::take(&mut self.greeting) {
            match link.receive_greeting() {
                Greeting::NotYet => self.greeting.push(link),
                Greeting::NotUnderstood => self.has_stranger = true,
                Greeting::Game { name, frames } => {
                    self.has_stranger = false;
                    self.connected.push(Game {
                        stream: Stream::new(printable(&name), link.peer_pid()),
                        link,
                        ring: frames,
                        waiting: VecDeque::new(),
                        last_presents_ns: HashMap::new(),
                        lost: 0,
                        is_running: true,
                        tables: Tables::default(),
                    });
                }
            }
        }
    }
}
