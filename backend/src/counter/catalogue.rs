//! Every counter of a machine, a chip or a recording, with the roles that they can play.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::formula::{Measure, Operator};
use super::{Counter, Formula, Hardware, Kind, Listing, Offer, Pick, Scale, Unit, search};

static ROLES: LazyLock<Vec<Counter>> = LazyLock::new(|| Counter::built_in(include_str!("../../../assets/roles.ron")));

/// Stops cycles, and formulas that multiply when they are written out.
const MOST_TERMS: usize = 1000;

/// Something that the store can evaluate: formulas over raw counters, of which the first with a value counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub choices: Vec<Formula>,
    pub unit: Unit,
    /// Held to 0..=100. Hardware counts a share and its whole a few cycles apart, so it can read just over.
    pub is_share: bool,
}

impl Series {
    /// A raw counter as it is stored.
    pub fn raw(id: &str) -> Self {
        Self { choices: vec![Formula::value_of(id)], unit: Unit::default(), is_share: false }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.choices.iter().flat_map(Formula::inputs)
    }

    pub(crate) fn bounded(&self, value: f64) -> f64 {
        if self.is_share { value.clamp(0.0, 100.0) } else { value }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no counter \"{}\"{}", id.escape_debug(), search::suggestion(nearest))]
pub struct UnknownCounter {
    pub id: String,
    pub nearest: Vec<String>,
}

#[derive(Default)]
pub struct Catalogue {
    offers: Vec<Arc<Offer>>,
    roles: Vec<Counter>,
    /// The offer, and the place in it.
    places: HashMap<String, (usize, usize)>,
}

impl Catalogue {
    pub fn new(offers: Vec<Arc<Offer>>) -> Self {
        let mut places = HashMap::new();
        for (offer_index, offer) in offers.iter().enumerate() {
            places.extend(
                offer.counters.iter().enumerate().map(|(index, counter)| (counter.id.clone(), (offer_index, index))),
            );
        }
        let counters = offers.iter().flat_map(|offer| &offer.counters);
        let mut players: Vec<_> =
            counters.filter(|counter| counter.role.is_some() && counter.unavailable.is_none()).collect();
        players.sort_by_key(|counter| counter.coarse);
        let cast = |role: &Counter| {
            let players: Vec<_> = players.iter().filter(|counter| counter.role.as_ref() == Some(&role.id)).collect();
            Counter {
                kind: Kind::Role {
                    players: players.iter().map(|counter| counter.id.clone()).collect(),
                    is_count: role.is_count(),
                },
                max: players.iter().find_map(|counter| counter.max.clone()),
                unavailable: players.is_empty().then(|| "No counter of this GPU provides it".to_owned()),
                ..role.clone()
            }
        };
        let roles = ROLES.iter().map(cast).collect();
        Self { offers, roles, places }
    }

    pub fn of(counters: Vec<Counter>) -> Self {
        Self::new(vec![Arc::new(Offer { counters, ..Offer::default() })])
    }

    pub(crate) fn offers(&self) -> &[Arc<Offer>] {
        &self.offers
    }

    /// Roles first, then each source's counters. Unavailable ones are included.
    pub fn listed(&self) -> impl Iterator<Item = &Counter> {
        let native = self.offers.iter().flat_map(|offer| &offer.counters);
        self.roles.iter().chain(native).filter(|counter| counter.listing != Listing::Internal)
    }

    pub fn available(&self) -> impl Iterator<Item = &Counter> {
        self.listed().filter(|counter| counter.unavailable.is_none())
    }

    /// The available counters that are written for players, without those that a role stands for.
    pub fn featured(&self) -> impl Iterator<Item = &Counter> {
        self.available().filter(|counter| counter.listing == Listing::Featured && counter.role.is_none())
    }

    /// A counter's name, or its id if there is no such counter.
    pub fn name_of(&self, id: &str) -> String {
        self.get(id).map_or_else(|| id.to_owned(), |counter| counter.name.clone())
    }

    pub fn get(&self, id: &str) -> Option<Cow<'_, Counter>> {
        match self.roles.iter().find(|role| role.id == id) {
            Some(role) => Some(Cow::Borrowed(role)),
            None => self.with_offer(id).map(|(counter, _)| counter),
        }
    }

    /// The counter that `id` names in full although it is not listed, for a search to offer.
    pub fn unlisted(&self, id: &str) -> Option<Counter> {
        match self.get(id.trim())? {
            Cow::Owned(counter) => Some(counter).filter(|counter| counter.listing != Listing::Internal),
            Cow::Borrowed(_) => None,
        }
    }

    pub fn hardware(&self) -> impl Iterator<Item = &dyn Hardware> {
        self.offers.iter().filter_map(|offer| offer.hardware.as_deref())
    }

    /// Like `get`, for an id that a person typed.
    pub fn require(&self, id: &str) -> Result<Cow<'_, Counter>, UnknownCounter> {
        self.get(id).ok_or_else(|| UnknownCounter {
            id: id.to_owned(),
            nearest: search::nearest(id, self.listed().map(|counter| counter.id.as_str())),
        })
    }

    /// A counter that is not a role, and the offer that it comes from.
    pub(crate) fn with_offer(&self, id: &str) -> Option<(Cow<'_, Counter>, &Arc<Offer>)> {
        if let Some(&(offer, index)) = self.places.get(id) {
            return Some((Cow::Borrowed(&self.offers[offer].counters[index]), &self.offers[offer]));
        }
        self.offers.iter().find_map(|offer| Some((Cow::Owned(offer.hardware.as_ref()?.unlisted(id)?), offer)))
    }

    /// The counter's value over an interval: for a count, the sum.
    pub fn value(&self, id: &str) -> Option<Series> {
        let counter = self.get(id)?;
        self.series(&counter, counter.unit.clone(), counter.is_share(), |native| Some(Formula::value_of(&native.id)))
    }

    /// The counter's maximum over an interval.
    pub fn max(&self, id: &str) -> Option<Series> {
        let counter = self.get(id)?;
        self.series(&counter, counter.unit.clone(), false, |native| native.max.clone())
    }

    /// What a track plots. For a count per frame this is the count, which the caller evaluates over frames.
    pub fn plotted(&self, pick: &Pick) -> Option<Series> {
        self.on_scale(pick, |native| Some(Formula::value_of(&native.id)))
    }

    /// The lines to draw behind a track: its maximum, which has no name, and then its guides. A guide is an internal
    /// formula whose id is the counter's, `.guide.` and a word.
    pub fn limits(&self, pick: &Pick) -> Vec<(String, Series)> {
        let prefix = format!("{}.guide.", pick.id);
        let guides = self.offers.iter().flat_map(|offer| &offer.counters).filter(|it| it.id.starts_with(&prefix));
        let guides =
            guides.map(|guide| (guide.name.clone(), self.on_scale(pick, |_| Some(Formula::value_of(&guide.id)))));
        // A scale in percent ends at the maximum anyway.
        let maximum = self.on_scale(pick, |native| native.max.clone()).filter(|series| !series.unit.is_percent());
        [(String::new(), maximum)]
            .into_iter()
            .chain(guides)
            .filter_map(|(name, series)| Some((name, series?)))
            .collect()
    }

    /// An amount in the unit of the pick's counter, on the pick's scale.
    fn on_scale(&self, pick: &Pick, amount: impl Fn(&Counter) -> Option<Formula>) -> Option<Series> {
        let counter = self.get(&pick.id)?;
        match pick.scale {
            Scale::PercentOfMax if !counter.is_share() => self.series(&counter, Unit::percent(), false, |native| {
                let hundredfold = Formula::Number(100.0).with(Operator::Multiply, amount(native)?);
                Some(hundredfold.with(Operator::Divide, native.max.clone()?))
            }),
            Scale::Plain if counter.is_count() => {
                self.series(&counter, Unit(format!("{}/s", counter.unit.0)), false, |native| {
                    Some(amount(native)?.with(Operator::Divide, Formula::Input(Measure::Seconds, native.id.clone())))
                })
            }
            _ => self.series(&counter, counter.unit.clone(), counter.is_share(), amount),
        }
    }

    /// The scales that make sense for a counter.
    pub fn scales(counter: &Counter) -> Vec<Scale> {
        let per_frame = counter.is_count().then_some(Scale::PerFrame);
        let percent = (counter.max.is_some() && !counter.unit.is_percent()).then_some(Scale::PercentOfMax);
        [Some(Scale::Plain), per_frame, percent].into_iter().flatten().collect()
    }

    /// The raw counters that must be read to show these picks, each once.
    pub fn raw_inputs<'a>(&self, picks: impl IntoIterator<Item = &'a Pick>) -> Vec<String> {
        let mut ids: Vec<String> = Vec::new();
        for series in picks.into_iter().filter_map(|pick| self.plotted(pick)) {
            for id in series.inputs() {
                if !ids.iter().any(|known| known == id) {
                    ids.push(id.to_owned());
                }
            }
        }
        ids
    }

    fn series(
        &self,
        counter: &Counter,
        unit: Unit,
        is_share: bool,
        formula: impl Fn(&Counter) -> Option<Formula>,
    ) -> Option<Series> {
        let natives = match &counter.kind {
            Kind::Role { players, .. } => players.iter().filter_map(|id| self.get(id)).collect(),
            _ => vec![Cow::Borrowed(counter)],
        };
        let choices: Vec<_> =
            natives.iter().filter_map(|native| self.in_raw_terms(&formula(native)?, &mut 0)).collect();
        (!choices.is_empty()).then_some(Series { choices, unit, is_share })
    }

    /// Writes out the formulas that a formula refers to. Fails if an input is unknown or unavailable.
    fn in_raw_terms(&self, formula: &Formula, terms: &mut usize) -> Option<Formula> {
        *terms += 1;
        if *terms > MOST_TERMS {
            return None;
        }
        match formula {
            Formula::Number(_) => Some(formula.clone()),
            Formula::Binary(operator, left, right) => {
                Some(self.in_raw_terms(left, terms)?.with(*operator, self.in_raw_terms(right, terms)?))
            }
            Formula::Input(measure, id) => {
                let counter = self.get(id).filter(|counter| counter.unavailable.is_none())?;
                match (&counter.kind, measure) {
                    (Kind::Role { players, .. }, _) => {
                        self.in_raw_terms(&Formula::Input(*measure, players.first()?.clone()), terms)
                    }
                    (Kind::Formula(inner), Measure::Value) => self.in_raw_terms(inner, terms),
                    (Kind::Formula(inner), Measure::Seconds) => {
                        self.in_raw_terms(&Formula::Input(*measure, (*inner.inputs().first()?).to_owned()), terms)
                    }
                    _ => Some(formula.clone()),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::example;

    fn formula(id: &str, text: &str) -> Counter {
        example(id, Kind::Formula(text.parse().unwrap()))
    }

    fn texts(series: Option<Series>) -> Vec<String> {
        series.unwrap().choices.iter().map(Formula::to_string).collect()
    }

    #[test]
    fn a_role_prefers_the_fine_counter_and_keeps_the_coarse_one() {
        let role = Some("gpu.clock".to_owned());
        let catalogue = Catalogue::of(vec![
            Counter { role: role.clone(), coarse: true, ..example("slow.clock", Kind::Level) },
            example("fast.hz", Kind::Level),
            Counter { role, ..formula("fast.clock", "fast.hz / 1e6") },
        ]);
        assert_eq!(texts(catalogue.value("gpu.clock")), ["fast.hz / 1000000", "slow.clock"]);
        assert!(catalogue.value("gpu.temp").is_none());
    }

    #[test]
    fn a_maximum_is_read_only_for_the_scale_that_needs_it() {
        let count = Counter { max: Some("a.clocks * 4".parse().unwrap()), ..example("a.issued", Kind::Count) };
        let catalogue = Catalogue::of(vec![count, example("a.clocks", Kind::Count)]);
        let percent = Pick { scale: Scale::PercentOfMax, ..Pick::plain("a.issued") };
        assert_eq!(texts(catalogue.plotted(&percent)), ["100 * a.issued / (a.clocks * 4)"]);
        assert_eq!(catalogue.raw_inputs([&percent]), ["a.issued", "a.clocks"]);
        assert_eq!(catalogue.raw_inputs([&Pick::plain("a.issued")]), ["a.issued"]);
    }

    #[test]
    fn a_cycle_has_no_value() {
        let catalogue = Catalogue::of(vec![formula("a.x", "a.y + a.y"), formula("a.y", "a.x * a.x")]);
        assert!(catalogue.value("a.x").is_none());
    }

    #[test]
    fn an_unknown_id_names_the_nearest() {
        let error = Catalogue::of(Vec::new()).require("gpu.bussy").unwrap_err().to_string();
        assert!(error.starts_with("there is no counter \"gpu.bussy\"; the nearest are gpu.busy, "), "{error}");
    }
}
