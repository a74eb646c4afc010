//! Which rows the browser has: what a search finds, or else the favourites and then each group.

use std::collections::{HashMap, HashSet};

use frameglass_backend::counter::{Catalogue, Counter, Listing, search};

const FAVOURITES: &str = "Favourites";

#[derive(Clone)]
pub enum Row {
    Group {
        name: String,
        count: usize,
        is_open: bool,
    },
    /// By its id.
    Counter(String),
}

/// `toggled` are the groups that the user opened or closed, against their default.
pub fn rows(
    catalogue: &Catalogue,
    query: &str,
    favourites: &[String],
    toggled: &HashSet<String>,
    is_live: bool,
) -> Vec<Row> {
    let unlisted = catalogue.unlisted(query);
    let counters = catalogue.listed().filter(|counter| is_live || counter.unavailable.is_none()).chain(&unlisted);
    let row = |counter: &Counter| Row::Counter(counter.id.clone());
    if !query.trim().is_empty() {
        return search::search(query, counters).into_iter().map(row).collect();
    }
    let (mut groups, mut places) = (vec![(FAVOURITES, Vec::new())], HashMap::new());
    for counter in counters {
        let place = *places.entry(&counter.group).or_insert(groups.len());
        groups.extend((place == groups.len()).then(|| (counter.group.as_str(), Vec::new())));
        groups[place].1.push(counter);
        groups[0].1.extend(favourites.contains(&counter.id).then_some(counter));
    }
    let is_for_players = |(name, members): &(&str, Vec<&Counter>)| {
        *name == FAVOURITES || members.iter().any(|it| it.listing == Listing::Featured && it.unavailable.is_none())
    };
    groups.sort_by_cached_key(|group| !is_for_players(group));
    let mut rows = Vec::new();
    for mut group in groups.into_iter().filter(|(_, members)| !members.is_empty()) {
        let is_open = is_for_players(&group) != toggled.contains(group.0);
        group.1.sort_by_key(|counter| counter.unavailable.is_some());
        rows.push(Row::Group { name: group.0.to_owned(), count: group.1.len(), is_open });
        rows.extend(group.1.into_iter().filter(|_| is_open).map(row));
    }
    rows
}
