//! What a counter is, and the list of those that a machine or a recording has.

use serde::{Deserialize, Serialize};

pub use catalogue::{Catalogue, Series, UnknownCounter};
pub use custom::Custom;
pub use formula::Formula;
pub use look::{Hue, Look};
pub use offer::{Hardware, Offer, Slots};
pub use pick::{Pick, Scale};

mod catalogue;
pub mod custom;
pub mod formula;
mod look;
mod offer;
mod pick;
pub mod plan;
pub mod search;

/// How a counter's samples combine over a frame, a pixel column or a whole recording.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Events during each sample: summed.
    Count,
    /// A reading that holds during each sample: averaged by time.
    Level,
    /// One value for each frame: averaged over frames.
    PerFrame,
    /// Evaluated on the combined values of its inputs, and never averaged.
    Formula(Formula),
    /// Stands for the first of these counters that has a value. The catalogue makes roles; no file holds one.
    #[serde(skip)]
    Role { players: Vec<String>, is_count: bool },
}

/// Where a counter is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Listing {
    /// Has a name and meaning written for players, and is listed first.
    #[default]
    Featured,
    /// Described in the vendor's words, or only an input of other counters.
    Expert,
    /// Bookkeeping, which is neither listed nor exported.
    Internal,
}

/// The symbol or plural noun that follows a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Unit(pub String);

impl Unit {
    pub fn percent() -> Self {
        Self("%".to_owned())
    }

    pub fn is_percent(&self) -> bool {
        self.0 == "%"
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    /// `source.native_name`, or a role.
    pub id: String,
    pub name: String,
    pub description: String,
    pub group: String,
    pub unit: Unit,
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<Formula>,
    /// The role that this counter can play.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// A slow or indirect reading, which plays its role only where no other counter has a value.
    #[serde(default)]
    pub coarse: bool,
    #[serde(default)]
    pub listing: Listing,
    /// Why this machine cannot read it.
    #[serde(skip)]
    pub unavailable: Option<String>,
}

impl Counter {
    /// With nothing but a kind and an id, which is its name too.
    pub(crate) fn bare(id: &str, kind: Kind) -> Self {
        Self {
            id: id.to_owned(),
            name: id.to_owned(),
            description: String::new(),
            group: String::new(),
            unit: Unit::default(),
            kind,
            max: None,
            role: None,
            coarse: false,
            listing: Listing::Featured,
            unavailable: None,
        }
    }

    /// Whether a source reads it, as opposed to its being worked out from others.
    pub fn is_raw(&self) -> bool {
        matches!(self.kind, Kind::Count | Kind::Level | Kind::PerFrame)
    }

    /// Whether its value over an interval is a sum.
    pub fn is_count(&self) -> bool {
        matches!(self.kind, Kind::Count | Kind::Role { is_count: true, .. })
            || matches!(self.kind, Kind::Formula(Formula::Binary(formula::Operator::Sum, ..)))
    }

    /// Whether it is a share of a whole, and so lies between 0 and 100.
    pub fn is_share(&self) -> bool {
        self.unit.is_percent() && self.max == Some(Formula::Number(100.0))
    }

    /// Reads descriptions that are part of the program.
    pub(crate) fn built_in(ron: &str) -> Vec<Self> {
        crate::files::ron_options().from_str(ron).expect("built-in counter descriptions are valid")
    }
}

#[cfg(test)]
pub(crate) fn example(id: &str, kind: Kind) -> Counter {
    Counter::bare(id, kind)
}
