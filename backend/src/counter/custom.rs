//! Counters that users define by a formula. They are kept in presets and sessions, and work on any recording that
//! has their inputs.

use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::formula::FormulaError;
use super::{Catalogue, Counter, Formula, Kind, Offer, Pick, Unit, UnknownCounter};
use crate::event::printable;

pub const PREFIX: &str = "my.";
const GROUP: &str = "Your own";
const LONGEST_NAME: usize = 60;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Custom {
    pub name: String,
    pub formula: Formula,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub unit: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<Formula>,
}

#[derive(Debug, thiserror::Error)]
pub enum CustomError {
    #[error("give a name and a formula, as in joules=gpu.power*frame.time/1000")]
    NoName,
    #[error("a name needs a letter from a to z or a digit, and at most {LONGEST_NAME} characters")]
    BadName,
    #[error(transparent)]
    Syntax(#[from] FormulaError),
    #[error(transparent)]
    Unknown(#[from] UnknownCounter),
    #[error("{0} is not available here")]
    Unavailable(String),
    #[error("a formula needs at least one counter")]
    Constant,
    #[error("{0} leads back to itself, or is too large when its counters are written out")]
    Endless(String),
}

/// `NAME=FORMULA`.
impl FromStr for Custom {
    type Err = CustomError;

    fn from_str(text: &str) -> Result<Self, CustomError> {
        let (name, formula) = text.split_once('=').ok_or(CustomError::NoName)?;
        let name = name.trim().trim_start_matches(PREFIX).to_owned();
        Ok(Self { name, formula: formula.parse()?, unit: String::new(), max: None })
    }
}

impl Custom {
    /// "Bytes per warp" is `my.bytes_per_warp`.
    pub fn id(&self) -> String {
        let words = self.name.split(|character: char| !character.is_ascii_alphanumeric());
        format!("{PREFIX}{}", words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_lowercase())
    }

    fn counter(&self) -> Counter {
        Counter {
            name: printable(&self.name),
            description: self.formula.to_string(),
            group: GROUP.to_owned(),
            unit: Unit(printable(&self.unit)),
            max: self.max.clone(),
            ..Counter::bare(&self.id(), Kind::Formula(self.formula.clone()))
        }
    }

    fn inputs(&self) -> impl Iterator<Item = &str> {
        [&self.formula].into_iter().chain(&self.max).flat_map(Formula::inputs)
    }

    /// Says why it has no value in a catalogue that holds it.
    pub fn check(&self, catalogue: &Catalogue) -> Result<(), CustomError> {
        let id = self.id();
        if id == PREFIX || self.name.chars().count() > LONGEST_NAME {
            return Err(CustomError::BadName);
        }
        if self.formula.inputs().is_empty() {
            return Err(CustomError::Constant);
        }
        for input in self.inputs() {
            if catalogue.require(input)?.unavailable.is_some() {
                return Err(CustomError::Unavailable(input.to_owned()));
            }
        }
        let has_max = self.max.is_none() || catalogue.max(&id).is_some();
        catalogue.value(&id).filter(|_| has_max).map(drop).ok_or(CustomError::Endless(id))
    }
}

/// Adds counters to a list, in the place of any that has the same id.
pub fn merge(known: &mut Vec<Custom>, new: impl IntoIterator<Item = Custom>) {
    for custom in new {
        match known.iter().position(|known| known.id() == custom.id()) {
            Some(index) => known[index] = custom,
            None => known.push(custom),
        }
    }
}

/// The picks, and what the user's counters among them are made of. A source knows only its own counters.
pub fn with_inputs(picks: &[Pick], customs: &[Custom]) -> Vec<Pick> {
    let (mut picks, mut next) = (picks.to_vec(), 0);
    while let Some(pick) = picks.get(next).cloned() {
        for id in customs.iter().filter(|custom| custom.id() == pick.id).flat_map(Custom::inputs) {
            let input = Pick { take_turns: pick.take_turns, ..Pick::plain(id) };
            picks.extend((!picks.contains(&input)).then_some(input));
        }
        next += 1;
    }
    picks
}

impl Catalogue {
    /// With these as the user's own counters, and no others.
    pub fn with_customs(&self, customs: &[Custom]) -> Self {
        let is_custom = |offer: &Arc<Offer>| offer.counters.first().is_some_and(|counter| counter.group == GROUP);
        let own = Offer { counters: customs.iter().map(Custom::counter).collect(), ..Offer::default() };
        let others = self.offers().iter().filter(|offer| !is_custom(offer)).cloned();
        Self::new([Arc::new(own)].into_iter().chain(others).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::example;

    fn check(texts: &[&str]) -> Result<(), String> {
        let customs: Result<Vec<Custom>, _> = texts.iter().map(|text| text.parse()).collect();
        let catalogue = Catalogue::of(vec![example("a.bytes", Kind::Count), example("a.warps", Kind::Count)]);
        customs
            .and_then(|customs| customs[0].check(&catalogue.with_customs(&customs)))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_formula_may_build_on_another() {
        assert_eq!(check(&["Twice=-2 * my.bytes_per_warp", "Bytes per warp = a.bytes / a.warps"]), Ok(()));
    }

    #[test]
    fn each_fault_has_its_message() {
        let deep = format!("x={}a.bytes{}", "(".repeat(1500), ")".repeat(1500));
        for (texts, words) in [
            (&["x=a.byte"][..], "the nearest are a.bytes"),
            (&["x=my.y", "y=my.x + a.bytes"], "my.x leads back to itself"),
            (&["x=gpu.temp"], "gpu.temp is not available"),
            (&["x=1/0"], "at least one counter"),
            (&["?=a.bytes"], "a name needs"),
            (&["a.bytes"], "give a name"),
            (&[deep.as_str()], "fewer brackets"),
        ] {
            assert!(check(texts).unwrap_err().contains(words), "{words}");
        }
    }

    #[test]
    fn picking_a_formula_reads_its_inputs_even_in_a_cycle() {
        let customs = ["x=my.y / a.warps", "y=my.x + a.bytes", "z=a.unwanted"].map(|text| text.parse().unwrap());
        let picks = with_inputs(&[Pick::plain("my.x")], &customs);
        assert_eq!(picks, ["my.x", "my.y", "a.warps", "a.bytes"].map(Pick::plain));
    }
}
