//! Describes a counter of which a table gives only the id.

use std::sync::LazyLock;

use super::sheet::key;
use crate::counter::formula::is_id;
use crate::counter::{Catalogue, Counter, Formula, Kind, Listing};
use crate::sources;

static KNOWN: LazyLock<Catalogue> = LazyLock::new(|| {
    let of_logs = Counter::built_in(include_str!("counters.ron"));
    Catalogue::of(of_logs.into_iter().chain(sources::known_counters()).collect())
});

/// The id that a column's name stands for, as Frameglass spells it.
pub fn id_of(name: &str) -> Option<&str> {
    let known = || {
        let wanted = key(name);
        KNOWN.listed().find(|counter| key(&counter.id) == wanted).map(|counter| counter.id.as_str())
    };
    KNOWN.get(name).map(|_| name).or_else(known).or(is_id(name).then_some(name))
}

pub fn is_count(id: &str) -> bool {
    KNOWN.get(id).map_or_else(|| id.ends_with(".sum"), |counter| counter.is_count())
}

/// The counter, if it is worked out from others.
pub fn formula(id: &str) -> Option<Counter> {
    let counter = KNOWN.get(id).filter(|counter| matches!(counter.kind, Kind::Formula(_)))?;
    Some(Counter { role: None, ..counter.into_owned() })
}

/// A column that holds the values of `id`. For a role, that is an unlisted counter which plays it.
pub fn column(id: &str) -> Counter {
    let kind = if is_count(id) { Kind::Count } else { Kind::Level };
    let Some(known) = KNOWN.get(id).map(|counter| counter.into_owned()) else {
        return Counter {
            description: "A column of the imported table.".to_owned(),
            group: "Imported".to_owned(),
            listing: Listing::Expert,
            ..Counter::bare(id, kind)
        };
    };
    match known.kind {
        Kind::Role { .. } => {
            let max = known.unit.is_percent().then_some(Formula::Number(100.0));
            let (role, listing) = (Some(id.to_owned()), Listing::Internal);
            Counter { id: format!("log.{id}"), kind, max, role, listing, unavailable: None, ..known }
        }
        Kind::Formula(_) => Counter { kind, role: None, ..known },
        _ => Counter { role: None, ..known },
    }
}
