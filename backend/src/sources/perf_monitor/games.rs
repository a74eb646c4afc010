//! The games that are connected for their driver's counters. What they send is not trusted.
//!
//! A thread of its own answers them, since an order that waited for the next poll would miss a game's first frames.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use frameglass_wire::counters::LONGEST_REPORT;
use frameglass_wire::link::{Greeting, Link, Listener, counters_channel};
use parking_lot::Mutex;
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

use super::Problem;
use super::game::{Game, Wish};
use crate::event::{Reason, Stream, printable};

const MOST_GAMES: usize = 64;

#[derive(Default)]
pub struct Games {
    wish: Wish,
    greeting: Vec<Arc<Link>>,
    /// Those that have ended stay until their last counts are read.
    pub connected: Vec<Game>,
}

impl Games {
    pub fn set_passes(&mut self, passes: Vec<Vec<String>>) {
        self.wish.passes = passes;
        self.connected.iter().for_each(|game| _ = game.order(&self.wish));
    }

    /// Holds until some game has listed its counters.
    pub fn ask_for_list(&mut self) {
        self.wish.wants_list = true;
        self.connected.iter().for_each(|game| _ = game.order(&self.wish));
    }

    fn links(&self) -> Vec<Arc<Link>> {
        self.greeting.iter().chain(self.connected.iter().filter_map(|game| game.link.as_ref())).cloned().collect()
    }

    fn serve(&mut self, listener: &Listener, room: &mut [u8]) {
        let free = MOST_GAMES.saturating_sub(self.connected.len() + self.greeting.len());
        // One too many is accepted and dropped, or it would wake this thread for ever.
        self.greeting.extend(listener.accept().filter(|_| free > 0).map(Arc::new));
        for link in std::mem::take(&mut self.greeting) {
            match link.receive_greeting() {
                Greeting::NotYet => self.greeting.push(link),
                Greeting::NotUnderstood => {}
                Greeting::Game { name, .. } => {
                    self.connected.push(Game::new(Stream::new(printable(&name), link.peer_pid()), link));
                }
            }
        }
        self.receive(room);
    }

    pub fn receive(&mut self, room: &mut [u8]) {
        for game in &mut self.connected {
            game.receive(&self.wish, room);
            self.wish.wants_list &= game.listed.is_none();
        }
    }
}

/// Games are served for as long as this lives.
pub struct Server {
    pub games: Arc<Mutex<Games>>,
    stop: Arc<OwnedFd>,
}

impl Server {
    pub fn start(channel: &str) -> Result<Self, Problem> {
        let start = || {
            let listener = Listener::bind(&counters_channel(channel))?;
            let server = Self { games: Arc::default(), stop: Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?) };
            let (games, stop) = (server.games.clone(), server.stop.clone());
            std::thread::Builder::new()
                .name("game counters".to_owned())
                .spawn(move || run(&games, &listener, &stop))?;
            std::io::Result::Ok(server)
        };
        start().map_err(|error| Problem::new(Reason::Busy, format!("Cannot listen for games: {error}")))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = rustix::io::write(&self.stop, &1u64.to_ne_bytes());
    }
}

fn run(games: &Mutex<Games>, listener: &Listener, stop: &OwnedFd) {
    let mut room = vec![0; LONGEST_REPORT];
    loop {
        let links = games.lock().links();
        let sockets = [stop.as_fd(), listener.as_fd()].into_iter().chain(links.iter().map(|link| link.as_fd()));
        let mut waits: Vec<_> = sockets.map(|socket| PollFd::from_borrowed_fd(socket, PollFlags::IN)).collect();
        if poll(&mut waits, None).is_ok() && !waits[0].revents().is_empty() {
            return;
        }
        games.lock().serve(listener, &mut room);
    }
}
