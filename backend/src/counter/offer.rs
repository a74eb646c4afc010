//! What one source has to count, and the limits of its hardware.

use serde::{Deserialize, Serialize};

use super::Counter;

/// What only a source knows about the hardware behind its counters.
pub trait Hardware: Send + Sync {
    /// Whether these raw counters can be counted at the same time. This may take milliseconds.
    fn fits(&self, ids: &[&str]) -> bool;

    /// A valid counter that is too rarely wanted to be listed.
    fn unlisted(&self, _id: &str) -> Option<Counter> {
        None
    }

    /// Whether an answer that it could not give at once has come since this was last asked.
    fn has_news(&self) -> bool {
        false
    }

    /// Whether it could list more counters, at a cost that the user should ask for.
    fn can_list_more(&self) -> bool {
        false
    }

    /// The source's offer grows some time after this.
    fn list_more(&self) {}

    /// Hardware in which each counter takes so many slots says what these take, in each of its domains.
    fn slots(&self, _ids: &[&str]) -> Vec<Slots> {
        Vec::new()
    }

    /// Hardware with fixed sets of counters says which of `wanted` are in the set that has all of `required` and most
    /// of the rest.
    fn best_set(&self, _required: &[&str], _wanted: &[&str]) -> Option<Vec<String>> {
        None
    }

    /// Whether its source can go through several passes in turn.
    fn can_take_turns(&self) -> bool {
        self.always_takes_turns()
    }

    /// Whether it does so unasked.
    fn always_takes_turns(&self) -> bool {
        false
    }
}

/// One bank of counter registers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Slots {
    /// Empty if there is only one.
    pub domain: String,
    pub used: u32,
    pub count: u32,
}

/// The counters of one source.
#[derive(Default)]
pub struct Offer {
    pub counters: Vec<Counter>,
    /// Cheap counters that are read even when they are not picked, so that a stutter can be explained afterwards.
    pub always: Vec<String>,
    pub hardware: Option<Box<dyn Hardware>>,
}

impl Offer {
    /// Counters that cost so little that all of them are always read.
    pub fn cheap(counters: Vec<Counter>) -> Self {
        let always = counters.iter().map(|counter| counter.id.clone()).collect();
        Self { counters, always, hardware: None }
    }
}
