//! Which counters can be counted at the same time. Each source answers for its own hardware.

use super::{Catalogue, Hardware, Pick, Slots};

mod fewest;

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
    /// Each piece of hardware that these picks need, with its raw counters.
    fn demands<'a>(&self, picks: impl IntoIterator<Item = &'a Pick>) -> Vec<(&dyn Hardware, Vec<String>)> {
        let mut demands: Vec<(&dyn Hardware, Vec<String>)> = Vec::new();
        for id in self.raw_inputs(picks) {
            let Some(hardware) = self.with_offer(&id).and_then(|(_, offer)| offer.hardware.as_deref()) else {
                continue;
            };
            match demands.iter_mut().find(|(known, _)| std::ptr::addr_eq(*known, hardware)) {
                Some((_, ids)) => ids.push(id),
                None => demands.push((hardware, vec![id])),
            }
        }
        demands
    }

    /// Whether one pass can count all these picks.
    pub fn fits<'a>(&self, picks: impl IntoIterator<Item = &'a Pick>) -> bool {
        self.demands(picks).iter().all(|(hardware, ids)| hardware.fits(&as_strs(ids)))
    }

    /// Whether a pick competes with others for the hardware. This answers at once.
    pub fn needs_slots(&self, pick: &Pick) -> bool {
        !self.demands([pick]).is_empty()
    }

    pub fn can_take_turns(&self, pick: &Pick) -> bool {
        self.demands([pick]).iter().any(|(hardware, _)| hardware.can_take_turns())
    }

    /// Whether picks that do not fit together are all counted, in turns.
    pub fn takes_turns<'a>(&self, picks: impl IntoIterator<Item = &'a Pick>) -> bool {
        let is_willing = |pick: &Pick, hardware: &dyn Hardware| {
            hardware.always_takes_turns() || (pick.take_turns && hardware.can_take_turns())
        };
        picks.into_iter().any(|pick| self.demands([pick]).iter().any(|(hardware, _)| is_willing(pick, *hardware)))
    }

    /// The slots that each pass of these picks takes. Empty unless the hardware has slots to count.
    pub fn slots(&self, picks: &[Pick]) -> Vec<Vec<Slots>> {
        let Some(hardware) = self.hardware_with_slots() else { return Vec::new() };
        let picks: Vec<_> = picks.iter().filter(|pick| !self.demand_on(hardware, pick).is_empty()).cloned().collect();
        let slots_of = |ids: &Vec<String>| {
            let is_its = |id: &&str| !self.demand_on(hardware, &Pick::plain(id)).is_empty();
            hardware.slots(&as_strs(ids).into_iter().filter(is_its).collect::<Vec<_>>())
        };
        let passes: Vec<_> = self.plan(&picks).passes.iter().map(slots_of).collect();
        if passes.is_empty() { vec![hardware.slots(&[])] } else { passes }
    }

    fn hardware_with_slots(&self) -> Option<&dyn Hardware> {
        self.hardware().find(|hardware| !hardware.slots(&[]).is_empty())
    }

    fn demand_on(&self, hardware: &dyn Hardware, pick: &Pick) -> Vec<String> {
        let demands = self.demands([pick]).into_iter();
        demands.filter(|(known, _)| std::ptr::addr_eq(*known, hardware)).flat_map(|(_, ids)| ids).collect()
    }

    /// The best plan, if slots are all that the picks compete for.
    fn fewest_passes(&self, picks: &[Pick]) -> Option<Plan> {
        let [(hardware, _)] = self.demands(picks)[..] else { return None };
        self.hardware_with_slots()?;
        let (possible, impossible): (Vec<_>, Vec<_>) = picks.iter().partition(|pick| self.fits([*pick]));
        let groups: Vec<_> = possible.iter().map(|pick| self.demand_on(hardware, pick)).collect();
        let places = fewest::passes_of(hardware, &groups)?;
        let pass = |index| self.raw_inputs(possible.iter().zip(&places).filter(|it| *it.1 == index).map(|it| *it.0));
        Some(Plan {
            passes: (0..=*places.iter().max()?).map(pass).filter(|ids| !ids.is_empty()).collect(),
            impossible: impossible.iter().map(|pick| pick.id.clone()).collect(),
        })
    }

    /// Splits `picks` into those that fit in one pass beside `required`, and the rest. Every one of the rest is in the
    /// way. Earlier picks win, unless the hardware has a set that holds more.
    fn fill_pass<'a>(&self, required: Option<&Pick>, picks: &[&'a Pick]) -> (Vec<&'a Pick>, Vec<&'a Pick>) {
        if self.fits(picks.iter().copied().chain(required)) {
            return (picks.to_vec(), Vec::new());
        }
        let needed: Vec<_> = self.demands(required).into_iter().flat_map(|(_, ids)| ids).collect();
        let best_set = |(hardware, ids): (&dyn Hardware, Vec<String>)| {
            hardware.best_set(&as_strs(&needed), &as_strs(&ids)).unwrap_or(ids)
        };
        let favoured: Vec<_> = self.demands(picks.iter().copied()).into_iter().flat_map(best_set).collect();
        let mut in_order = picks.to_vec();
        in_order.sort_by_cached_key(|pick| {
            !self.demands([*pick]).iter().flat_map(|(_, ids)| ids).all(|id| favoured.contains(id))
        });

        let (mut kept, mut rest) = (Vec::new(), Vec::new());
        for pick in in_order {
            let has_room = !self.needs_slots(pick) || self.fits(kept.iter().copied().chain([pick]).chain(required));
            if has_room { kept.push(pick) } else { rest.push(pick) }
        }
        (kept, rest)
    }

    /// A formula's inputs stay together. Where the fewest passes cannot be worked out, one is filled after another.
    pub fn plan(&self, picks: &[Pick]) -> Plan {
        if let Some(plan) = self.fewest_passes(picks) {
            return plan;
        }
        let (mut passes, mut rest): (_, Vec<_>) = (Vec::new(), picks.iter().collect());
        loop {
            let (pass, others) = self.fill_pass(None, &rest);
            if pass.is_empty() {
                return Plan { passes, impossible: others.iter().map(|pick| pick.id.clone()).collect() };
            }
            passes.push(self.raw_inputs(pass));
            rest = others;
        }
    }

    pub fn fit(&self, picks: &[Pick], candidate: &Pick) -> Fit {
        if !self.needs_slots(candidate) {
            return Fit::Fits;
        }
        if !self.fits([candidate]) {
            return Fit::Never;
        }
        match self.fill_pass(Some(candidate), &picks.iter().collect::<Vec<_>>()).1 {
            in_the_way if in_the_way.is_empty() || self.takes_turns(picks.iter().chain([candidate])) => Fit::Fits,
            in_the_way => Fit::InsteadOf(in_the_way.iter().map(|pick| pick.id.clone()).collect()),
        }
    }
}

fn as_strs(ids: &[String]) -> Vec<&str> {
    ids.iter().map(String::as_str).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::counter::{Kind, Offer, example};

    struct TwoSlots;

    impl Hardware for TwoSlots {
        fn fits(&self, ids: &[&str]) -> bool {
            ids.len() <= 2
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
