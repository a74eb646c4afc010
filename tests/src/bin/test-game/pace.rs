//! How the test games spend a frame's time. It uses the standard library alone, like the OpenGL game.

use std::time::{Duration, Instant};

pub fn spin_until(end: Instant) {
    while Instant::now() < end {}
}

/// A frame limiter, which sleeps or spins to its next deadline.
pub struct Limiter {
    period: Duration,
    spins: bool,
    deadline: Instant,
}

impl Limiter {
    pub fn new(fps: u64, spins: bool) -> Self {
        Self { period: Duration::from_secs(1) / fps as u32, spins, deadline: Instant::now() }
    }

    pub fn wait(&mut self) {
        self.deadline = Instant::now().max(self.deadline + self.period);
        match self.spins {
            true => spin_until(self.deadline),
            false => std::thread::sleep(self.deadline - Instant::now().min(self.deadline)),
        }
    }
}
