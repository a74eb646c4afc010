//! How a track is laid out. Presets and sessions keep it.

use serde::{Deserialize, Serialize};

use super::{Catalogue, Counter, Listing, Pick};

const FAMILY_SIZES: std::ops::RangeInclusive<usize> = 2..=256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hue {
    Sky,
    Orange,
    Green,
    Pink,
    Yellow,
    Vermilion,
    Blue,
}

impl Hue {
    pub const ALL: [Self; 7] =
        [Self::Sky, Self::Orange, Self::Green, Self::Pink, Self::Yellow, Self::Vermilion, Self::Blue];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Look {
    /// In points. Tracks without one share the room that is left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub height: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub colour: Option<Hue>,
    /// It stays on view while the others scroll.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub collapsed: bool,
    /// It is drawn in the plot of the track above, if that has its unit.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overlaid: bool,
    /// It stands for its whole family, with a row for each member.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub heat_map: bool,
}

impl Look {
    pub(super) fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

impl Catalogue {
    /// The loads of like units, such as the cores of a processor: the shares in a counter's group, if they cost no slots.
    pub fn family(&self, id: &str) -> Vec<&Counter> {
        let Some((counter, offer)) =
            self.with_offer(id).filter(|(it, offer)| it.is_share() && offer.hardware.is_none())
        else {
            return Vec::new();
        };
        let is_listed = |other: &&Counter| other.listing != Listing::Internal && other.unavailable.is_none();
        let members: Vec<_> =
            offer.counters.iter().filter(is_listed).filter(|other| other.group == counter.group).collect();
        let is_family = FAMILY_SIZES.contains(&members.len()) && members.iter().all(|member| member.is_share());
        if is_family { members } else { Vec::new() }
    }

    /// The picks, and the other members of those that are heat maps.
    pub fn with_families(&self, picks: Vec<Pick>) -> Vec<Pick> {
        let members = picks.iter().filter(|pick| pick.look.heat_map).flat_map(|pick| self.family(&pick.id));
        let members: Vec<_> = members.map(|member| Pick::plain(&member.id)).collect();
        [picks, members].concat()
    }
}
