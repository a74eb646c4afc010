//! Counters that the probe reads inside the game, through `GL_AMD_performance_monitor`: nouveau's multiprocessor
//! counters as `mp.`, and any other driver's as `gl.`.
//!
//! The offer starts from what can be seen of the GPU from outside, and then follows the games: only they know which
//! driver they run on. Games are served across changes of the selection, so that none of their frames is lost to one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use frameglass_wire::counters::LONGEST_REPORT;
use frameglass_wire::nouveau::Generation;
use parking_lot::Mutex;

pub use chip::Family;
pub use device::{gpus_without_sysfs, source as device_source};

use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Catalogue, Counter, Offer};
use crate::gpu::Gpu;
use crate::monitor::Sink;
use crate::time::SECOND;
use device::Device;
use games::{Games, Server};
use listing::Listing;
use tables::{Size, Tables};
use unknown::Unknown;

mod chip;
pub mod clock;
mod device;
mod game;
mod games;
mod listing;
mod mp;
mod tables;
#[cfg(test)]
mod tests;
mod unknown;

pub const DRIVER: &str = "nouveau";
pub(super) const NAME: &str = "OpenGL counters";
/// A game looks for monitors four times a second, at its swaps.
const WAIT_FOR_LIST: Duration = Duration::from_secs(3);

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Counters { context: context.clone(), server: None, offered: None, seen: Arc::default() }))
}

/// The counters of a chip that this machine need not have, and why it has none or no ceiling. `None` if the name is
/// not of nouveau's.
pub fn offer_of_chip(context: &Context, name: &str) -> Option<(Offer, Option<Problem>)> {
    Some(match chip::generation(chip::named(name)?) {
        Ok(generation) => {
            let no_clock =
                (generation == Generation::Sm11 && clock::given_mhz(&context.folders).is_none()).then(clock::unknown);
            (mp::offer(generation, no_clock.as_ref()), no_clock)
        }
        Err(problem) => (Offer::default(), Some(problem)),
    })
}

pub fn gpu_of_chip(name: &str) -> Option<Gpu> {
    chip::named(name).map(|_| Gpu { driver: DRIVER.to_owned(), name: name.to_owned(), ..Gpu::default() })
}

/// Whether a search or an id is for counters that only a running game can list.
pub fn needs_game(text: &str) -> bool {
    text.starts_with(listing::PREFIX)
}

/// Whether the counters are a Tesla's, whose ceiling needs the shader clock.
pub fn needs_clock(catalogue: &Catalogue) -> bool {
    catalogue.get("mp.issue_rate").is_some_and(|counter| !counter.is_raw())
}

/// Asks the games that are running for their driver's counters.
pub fn offer_of_running_game(context: &Context) -> Result<Arc<Offer>, Problem> {
    // A game talks about its counters only while its frames are watched.
    let _frames = frameglass_wire::link::Listener::bind(&context.channel);
    let (server, start) = (Server::start(&context.channel)?, Instant::now());
    server.games.lock().ask_for_list();
    while start.elapsed() < WAIT_FOR_LIST {
        if let Some(listed) = server.games.lock().connected.iter().find_map(|game| game.listed.as_ref()) {
            return Ok(listed.offer.clone());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let why = server.games.lock().connected.iter().find_map(|game| game.lack_of(listing::PREFIX));
    Err(why.unwrap_or_else(|| {
        Problem::failed("Only a running OpenGL game can list the gl. counters; start one with `frameglass run --`")
    }))
}

/// What the offer is made from.
#[derive(Clone, Default, PartialEq)]
struct Seen {
    /// Of the last game that listed its counters.
    listing: Option<Arc<Listing>>,
    can_list: bool,
    /// Only a Tesla needs one.
    shader_mhz: Option<Option<u32>>,
}

struct Counters {
    context: Context,
    /// Started by the first reader.
    server: Option<Server>,
    /// With what the user should know of the offer.
    offered: Option<(Seen, Option<Problem>)>,
    seen: Arc<Mutex<Seen>>,
}

impl Source for Counters {
    fn name(&self) -> &'static str {
        NAME
    }

    fn rates(&self) -> Option<Rates> {
        None
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        let mut seen = self.seen.lock();
        let outside = || {
            let by_name = || chip::of_gpu(self.context.gpu.as_ref()?);
            by_name().or_else(|| Some(Device::open(&self.context).ok()?.chipset)).map(chip::generation)
        };
        let generation = seen.listing.as_ref().map_or_else(outside, |listing| listing.generation.map(Ok));
        let is_tesla = matches!(generation, Some(Ok(Generation::Sm11)));
        seen.shader_mhz = is_tesla.then(|| clock::mhz(&self.context));
        let no_clock = (seen.shader_mhz == Some(None)).then(clock::unknown);
        let games = self.server.as_ref().filter(|_| seen.can_list).map(|server| Arc::downgrade(&server.games));
        let offer = match (&generation, &seen.listing) {
            (Some(Ok(generation)), _) => mp::offer(*generation, no_clock.as_ref()),
            (_, Some(listing)) => listing.offer(),
            _ => unknown::offer(Unknown(games)),
        };
        self.offered = Some((seen.clone(), generation.and_then(Result::err).or(no_clock)));
        Ok(offer)
    }

    fn is_offer_stale(&self) -> bool {
        self.offered.as_ref().is_some_and(|(offered, _)| *offered != *self.seen.lock())
    }

    fn notice(&self) -> Option<Problem> {
        self.offered.as_ref()?.1.clone()
    }

    /// A game may have counters that are not offered yet.
    fn runs_unpicked(&self) -> bool {
        true
    }

    fn open(&mut self, request: &Request, now_ns: i64, _: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let server = self.server.take().map_or_else(|| Server::start(&self.context.channel), Ok)?;
        let games = self.server.insert(server).games.clone();
        games.lock().connected.iter_mut().for_each(|game| game.tables.start_afresh());
        let ids = |pass: &Vec<Counter>| pass.iter().map(|counter| counter.id.clone()).collect();
        games.lock().set_passes(request.passes().map(ids).collect());
        Ok(Box::new(CountsReader {
            context: self.context.clone(),
            games,
            seen: self.seen.clone(),
            wanted: request.passes().flatten().cloned().collect(),
            opened_ns: now_ns,
            chip: None,
            clock_read_ns: now_ns,
            room: vec![0; LONGEST_REPORT],
        }))
    }
}

/// With nothing picked, a poll only takes in what a game's driver offers.
const UNPICKED_PERIOD: Duration = Duration::from_secs(1);

struct CountsReader {
    context: Context,
    games: Arc<Mutex<Games>>,
    seen: Arc<Mutex<Seen>>,
    wanted: Vec<Counter>,
    opened_ns: i64,
    /// A game's chipset, and its multiprocessors if they can be seen from outside.
    chip: Option<(u32, Option<u32>)>,
    clock_read_ns: i64,
    room: Vec<u8>,
}

impl Reader for CountsReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        let mut seen = self.seen.lock();
        if seen.shader_mhz.is_some() && now_ns - self.clock_read_ns > SECOND {
            (seen.shader_mhz, self.clock_read_ns) = (Some(clock::mhz(&self.context)), now_ns);
        }
        let mut games = self.games.lock();
        games.receive(&mut self.room);
        for game in &mut games.connected {
            if let Some(chipset) = game.chipset().filter(|chipset| self.chip.is_none_or(|known| known.0 != *chipset)) {
                let device = Device::with_chipset(&self.context.root, chipset);
                self.chip = Some((chipset, device.map(|device| device.multiprocessors).filter(|count| *count > 0)));
            }
            let size =
                Size { multiprocessors: self.chip.and_then(|chip| chip.1), shader_mhz: seen.shader_mhz.flatten() };
            Tables::read(game, &self.wanted, size, (self.opened_ns, now_ns), sink);
        }
        let latest = games.connected.iter().rev().find_map(|game| Some(game.listed.as_ref()?.listing.clone()));
        games.connected.retain(|game| game.link.is_some());
        seen.listing = latest.or(seen.listing.take());
        seen.can_list = seen.listing.is_none() && games.connected.iter().any(game::Game::can_list);
        sink.notice = games.connected.iter().rev().find_map(|game| game.tables.problem().cloned());
        Ok(())
    }

    fn poll_period(&self, period: Duration) -> Duration {
        if self.wanted.is_empty() { UNPICKED_PERIOD } else { period }
    }
}
