//! Which counters can be counted at the same time. Each source answers for its own hardware.

use std::sync::Arc;

use super::{Catalogue, Offer, Pick};

/// Raw counters sorted into passes, each of which the hardware can count at once.
#[derive(Debug, Default, PartialEq, serde::Serialize)]
pub struct Plan {
    pub passes: Vec<Vec<String>>,
    /// Picks that need several passes even alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub impossible: Vec<String>,
}

/// Whether one more counter can join those that are picked.
#[derive(Clone, Debug, PartialEq)]
pub enum Fit {
    Fits,
    /// It fits once these picks are dropped.
    InsteadOf(Vec<String>),
    Never,
}

impl Catalogue {
    /// Whether one pass can count all these picks.
    pub fn fits<'a>(&self, picks: impl IntoIterator<Item = &'a Pick>) -> bool {
        let ids = self.raw_inputs(picks);
        let mut by_offer: Vec<(&Arc<Offer>, Vec<&str>)> = Vec::new();
        for (id, (_, offer)) in ids.iter().filter_map(|id| Some((id, self.with_offer(id)?))) {
            match by_offer.iter_mut().find(|(known, _)| Arc::ptr_eq(known, offer)) {
                Some((_, ids)) => ids.push(id),
                None => by_offer.push((offer, vec![id])),
            }
        }
        by_offer.iter().all(|(offer, ids)| offer.hardware.as_ref().is_none_or(|hardware| hardware.fits(ids)))
    }

    /// Puts each pick into the first pass with room for it, so earlier picks come first and a formula's inputs stay
    /// together.
    pub fn plan(&self, picks: &[Pick]) -> Plan {
        let (mut passes, mut impossible) = (Vec::<Vec<&Pick>>::new(), Vec::new());
        if self.fits(picks) {
            passes.push(picks.iter().collect());
        } else {
            for pick in picks {
                match passes.iter_mut().find(|pass| self.fits(pass.iter().copied().chain([pick]))) {
                    Some(pass) => pass.push(pick),
                    None if self.fits([pick]) => passes.push(vec![pick]),
                    None => impossible.push(pick.id.clone()),
                }
            }
        }
        Plan { passes: passes.into_iter().map(|pass| self.raw_inputs(pass)).collect(), impossible }
    }

    /// Whether a pick competes with others for the hardware. This answers at once.
    pub fn needs_slots(&self, pick: &Pick) -> bool {
        self.raw_inputs([pick]).iter().any(|id| self.with_offer(id).is_some_and(|(_, offer)| offer.hardware.is_some()))
    }

    pub fn fit(&self, picks: &[Pick], candidate: &Pick) -> Fit {
        let fits_with = |others: &[&Pick]| self.fits(others.iter().copied().chain([candidate]));
        let all: Vec<_> = picks.iter().collect();
        if !self.needs_slots(candidate) || fits_with(&all) {
            return Fit::Fits;
        }
        if !fits_with(&[]) {
            return Fit::Never;
        }
        // Keeping whatever fits beside the candidate leaves a set to drop of which every member is in the way.
        let (mut kept, mut dropped) = (Vec::new(), Vec::new());
        for pick in all {
            kept.push(pick);
            if !fits_with(&kept) {
                kept.pop();
                dropped.push(pick.id.clone());
            }
        }
        Fit::InsteadOf(dropped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::{Counter, Hardware, Kind, example};

    struct TwoSlots;

    impl Hardware for TwoSlots {
        fn fits(&self, ids: &[&str]) -> bool {
            ids.len() <= 2
        }

        fn unlisted(&self, _: &str) -> Option<Counter> {
            None
        }
    }

    fn catalogue() -> Catalogue {
        let mut counters = ["hw.a", "hw.b", "hw.c"].map(|id| example(id, Kind::Count)).to_vec();
        counters.push(example("hw.ratio", Kind::Formula("hw.b / hw.c".parse().unwrap())));
        counters.push(example("hw.all", Kind::Formula("hw.a + hw.b + hw.c".parse().unwrap())));
        let slots = Offer { counters, always: Vec::new(), hardware: Some(Box::new(TwoSlots)) };
        Catalogue::new(vec![Arc::new(slots), Arc::new(Offer::cheap(vec![example("free.x", Kind::Level)]))])
    }

    #[test]
    fn a_formula_keeps_its_inputs_in_one_pass() {
        let plan = catalogue().plan(&["hw.a", "hw.ratio", "free.x", "hw.all"].map(Pick::plain));
        assert_eq!(plan.passes, [["hw.a", "free.x"], ["hw.b", "hw.c"]]);
        assert_eq!(plan.impossible, ["hw.all"]);
    }

    #[test]
    fn only_what_is_in_the_way_is_dropped() {
        let picks = ["free.x", "hw.a", "hw.b"].map(Pick::plain);
        let fit = |id| catalogue().fit(&picks, &Pick::plain(id));
        assert_eq!(fit("hw.a"), Fit::Fits);
        assert_eq!(fit("hw.ratio"), Fit::InsteadOf(vec!["hw.a".into()]));
        assert_eq!(fit("hw.all"), Fit::Never);
    }
}
