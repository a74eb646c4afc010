//! The choice of a counter, as presets and sessions keep it.

use serde::{Deserialize, Serialize};

use super::Look;

/// How a counter is plotted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// A count per second, and anything else as it is.
    #[default]
    Plain,
    /// A count in each frame.
    PerFrame,
    PercentOfMax,
}

/// A counter that someone wants to see.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pick {
    #[serde(rename = "counter")]
    pub id: String,
    #[serde(default, skip_serializing_if = "is_plain")]
    pub scale: Scale,
    /// If it does not fit beside the others, they all take turns, and become estimates.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub take_turns: bool,
    #[serde(default, skip_serializing_if = "Look::is_usual")]
    pub look: Look,
}

fn is_plain(scale: &Scale) -> bool {
    *scale == Scale::Plain
}

impl Pick {
    pub fn plain(id: &str) -> Self {
        Self { id: id.to_owned(), scale: Scale::Plain, take_turns: false, look: Look::default() }
    }
}
