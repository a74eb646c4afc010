//! Keeps the game connected to whichever monitors are running.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use frameglass_wire::link::{self, Link};
use frameglass_wire::ring;
use rustix::net::SocketAddrUnix;

use crate::gl::counters;

const SEARCH_PERIOD_NS: i64 = 250_000_000;

static IS_WATCHED: AtomicBool = AtomicBool::new(false);
static NEXT_SEARCH_NS: AtomicI64 = AtomicI64::new(0);
static WANTS_STATISTICS: AtomicBool = AtomicBool::new(false);

/// Whether any monitor was listening at the last search.
#[inline]
pub fn is_watched() -> bool {
    IS_WATCHED.load(Relaxed)
}

/// Whether a present can be forwarded with nothing done.
#[inline]
pub fn is_idle(now_ns: i64) -> bool {
    !is_watched() && now_ns < NEXT_SEARCH_NS.load(Relaxed)
}

pub fn want_statistics() -> bool {
    WANTS_STATISTICS.load(Relaxed)
}

fn addresses(channel: &str) -> Option<Vec<SocketAddrUnix>> {
    (0..link::SEATS).map(|seat| link::address(channel, seat).ok()).collect()
}

struct Seats(Vec<(SocketAddrUnix, Option<Link>)>);

impl Seats {
    fn new(channel: &str) -> Option<Self> {
        Some(Self(addresses(channel)?.into_iter().map(|address| (address, None)).collect()))
    }

    /// Whether any is taken.
    fn search(&mut self, game_name: &str, ring: &ring::Writer) -> bool {
        for (address, link) in &mut self.0 {
            *link = link.take().filter(Link::is_open).or_else(|| Link::greet(address, game_name, ring));
        }
        self.0.iter().any(|(_, link)| link.is_some())
    }
}

pub struct Monitors {
    game_name: &'static str,
    pub ring: ring::Writer,
    for_frames: Seats,
    for_statistics: Seats,
    for_counters: Vec<SocketAddrUnix>,
    /// Counts the times that a monitor came when there was none. Presents before that went unseen.
    pub visit: u32,
}

impl Monitors {
    pub fn new() -> Option<Self> {
        let channel = link::channel_from_environment();
        Some(Self {
            game_name: crate::program::name()?,
            ring: ring::Writer::new().ok()?,
            for_frames: Seats::new(&channel)?,
            for_statistics: Seats::new(&link::statistics_channel(&channel))?,
            for_counters: addresses(&link::counters_channel(&channel))?,
            visit: 0,
        })
    }

    /// A few times a second, looks for monitors that came or went.
    #[inline]
    pub fn keep_up(&mut self, now_ns: i64) {
        if now_ns >= NEXT_SEARCH_NS.load(Relaxed) {
            self.search(now_ns);
        }
    }

    #[cold]
    pub fn search(&mut self, now_ns: i64) {
        NEXT_SEARCH_NS.store(now_ns + SEARCH_PERIOD_NS, Relaxed);
        let is_watched = self.for_frames.search(self.game_name, &self.ring);
        self.visit += u32::from(!IS_WATCHED.swap(is_watched, Relaxed) && is_watched);
        WANTS_STATISTICS.store(is_watched && self.for_statistics.search(self.game_name, &self.ring), Relaxed);
        if is_watched || counters::is_awake() {
            counters::search(|seat| Link::greet(&self.for_counters[seat], self.game_name, &self.ring));
        }
    }
}
