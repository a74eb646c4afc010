//! The offer while no game has told which driver it runs on. Any id that a driver may turn out to have can be picked,
//! and is looked up once a game is there.

use std::sync::{Arc, LazyLock, Weak};

use frameglass_wire::nouveau::Generation::*;
use parking_lot::Mutex;

use super::games::Games;
use super::{listing, mp};
use crate::counter::formula::is_id;
use crate::counter::{Catalogue, Counter, Hardware, Listing, Offer, Pick};

static GENERATIONS: LazyLock<[Catalogue; 6]> = LazyLock::new(|| {
    [Sm50, Sm35, Sm30, Sm21, Sm20, Sm11].map(|generation| Catalogue::new(vec![Arc::new(mp::offer(generation, None))]))
});

/// Has the games, if one of them could list its counters.
pub struct Unknown(pub Option<Weak<Mutex<Games>>>);

pub fn offer(unknown: Unknown) -> Offer {
    Offer { hardware: Some(Box::new(unknown)), ..Offer::default() }
}

/// Raw counters that can carry the reason why `id` has no values.
pub fn stand_ins(id: &str) -> Vec<Counter> {
    if id.starts_with(listing::PREFIX) {
        return vec![listing::counter(id, id, "not listed")];
    }
    let inputs = |catalogue: &Catalogue| {
        let ids = catalogue.raw_inputs([&Pick::plain(id)]);
        ids.iter().filter_map(|id| Some(catalogue.get(id)?.into_owned())).collect::<Vec<_>>()
    };
    GENERATIONS.iter().map(inputs).find(|inputs| !inputs.is_empty()).unwrap_or_default()
}

impl Hardware for Unknown {
    fn fits(&self, _: &[&str]) -> bool {
        true
    }

    fn unlisted(&self, id: &str) -> Option<Counter> {
        let is_ours = [mp::PREFIX, listing::PREFIX].iter().any(|prefix| id.starts_with(prefix));
        (is_ours && is_id(id) && !stand_ins(id).is_empty())
            .then(|| Counter { listing: Listing::Internal, ..listing::counter(id, id, "not listed") })
    }

    fn can_list_more(&self) -> bool {
        self.0.is_some()
    }

    fn list_more(&self) {
        self.0.iter().filter_map(Weak::upgrade).for_each(|games| games.lock().ask_for_list());
    }
}
