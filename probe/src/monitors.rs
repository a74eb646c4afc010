//! Keeps the game connected to whichever monitors are running.

use frameglass_wire::link::{self, Link};
use frameglass_wire::ring::{self, Present};
use rustix::net::SocketAddrUnix;

const SEARCH_PERIOD_NS: i64 = 250_000_000;

pub struct Monitors {
    game_name: String,
    ring: ring::Writer,
    seats: Vec<(SocketAddrUnix, Option<Link>)>,
    next_search_ns: i64,
    is_watched: bool,
}

impl Monitors {
    pub fn new() -> Option<Self> {
        let channel = link::channel_from_environment();
        let seats = (0..link::SEATS).map(|seat| Some((link::address(&channel, seat).ok()?, None)));
        Some(Self {
            game_name: game_name(),
            ring: ring::Writer::new().ok()?,
            seats: seats.collect::<Option<_>>()?,
            next_search_ns: 0,
            is_watched: false,
        })
    }

    /// Whether any monitor is listening. A few times a second, this looks for ones that came or went.
    pub fn is_watched(&mut self, now_ns: i64) -> bool {
        if now_ns >= self.next_search_ns {
            self.next_search_ns = now_ns + SEARCH_PERIOD_NS;
            for (address, link) in &mut self.seats {
                *link = link.take().filter(Link::is_open).or_else(|| Link::greet(address, &self.game_name, &self.ring));
            }
            self.is_watched = self.seats.iter().any(|(_, link)| link.is_some());
        }
        self.is_watched
    }

    pub fn send(&mut self, present: Present) {
        self.ring.push(present);
    }
}

/// Wine puts the Windows path of the game first on the command line, where `/proc/self/exe` names its loader.
fn game_name() -> String {
    let program = std::env::args_os().next().unwrap_or_default();
    program.to_string_lossy().rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
}
