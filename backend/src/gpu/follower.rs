//! Notices GPUs that come and go, and which of them a game runs on.

use std::path::PathBuf;

use super::{Gpu, choose, discover};
use crate::files::entries;
use crate::sources::{Context, processes};
use crate::time::{SECOND, now_ns};

const LIST_PERIOD_NS: i64 = 2 * SECOND;
/// A game opens every GPU to look at it, and fills the memory of its own as it loads. So it is looked at again.
const LOOKS_AFTER_NS: [i64; 3] = [0, 3 * SECOND, 15 * SECOND];

pub struct Follower {
    pub gpus: Vec<Gpu>,
    cards: Vec<PathBuf>,
    listed_ns: i64,
    game: Option<u32>,
    /// When the game is still to be looked at, the latest first.
    looks_ns: Vec<i64>,
}

fn cards(context: &Context) -> Vec<PathBuf> {
    let mut cards: Vec<_> = entries(&context.root.join("sys/class/drm")).collect();
    cards.sort();
    cards
}

impl Follower {
    pub fn new(context: &Context, gpus: Vec<Gpu>) -> Self {
        Self { gpus, cards: cards(context), listed_ns: now_ns(), game: None, looks_ns: Vec::new() }
    }

    /// The GPU to read in place of the context's: the newest game's, or any at all if that one has gone. A GPU that the
    /// user chose is kept. Call it about once a second; it may take as long as starting NVML does.
    pub fn better_gpu(&mut self, context: &Context) -> Option<Gpu> {
        context.remote_name().is_none().then_some(())?;
        let now_ns = now_ns();
        let mut better = None;
        if now_ns - self.listed_ns >= LIST_PERIOD_NS {
            self.listed_ns = now_ns;
            if std::mem::replace(&mut self.cards, cards(context)) != self.cards {
                self.gpus = discover(&context.root);
                let is_there = context.gpu.as_ref().is_some_and(|shown| self.gpus.iter().any(|gpu| gpu.is(shown)));
                better = choose(&self.gpus, None).ok().flatten().filter(|_| !is_there);
            }
        }
        if context.is_gpu_chosen {
            self.game = None;
            return None;
        }
        let game = context.games.lock().last().copied().filter(|_| self.gpus.len() > 1);
        if std::mem::replace(&mut self.game, game) != game {
            self.looks_ns = LOOKS_AFTER_NS.iter().rev().map(|delay_ns| now_ns + delay_ns).collect();
        }
        if let Some(pid) = game.filter(|_| self.looks_ns.pop_if(|look_ns| *look_ns <= now_ns).is_some()) {
            let held = |gpu| Some((processes::held_bytes(&context.root, gpu, pid)?, gpu));
            better = self.gpus.iter().filter_map(held).max_by_key(|(bytes, _)| *bytes).map(|(_, gpu)| gpu.clone());
        }
        better.filter(|gpu| !context.gpu.as_ref().is_some_and(|shown| gpu.is(shown)))
    }
}
