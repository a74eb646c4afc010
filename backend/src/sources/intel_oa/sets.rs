//! All the sets of a GPU as one list of counters. People pick counters, and the set follows from those.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Deserialize;

use super::set::{MAX_SUFFIX, PREFIX, Set, internal};
use crate::counter::{Catalogue, Counter, Formula, Hardware, Listing, Offer};
use crate::event::{Derived, Subject, TableId, TableSpec};

#[derive(Deserialize)]
struct Featured {
    symbols: Vec<String>,
    name: String,
    group: String,
    role: Option<String>,
    description: String,
}

pub struct Sets {
    pub sets: Vec<Set>,
    /// Each id once, as the first set that has it describes it.
    counters: Vec<Counter>,
    /// For each id, its place in `counters` and the sets that have it, in order.
    homes: HashMap<String, (usize, Vec<usize>)>,
    formulas: Vec<Counter>,
}

impl Sets {
    pub fn new(mut sets: Vec<Set>) -> Self {
        let (mut counters, mut homes) = (Vec::<Counter>::new(), HashMap::<String, (usize, Vec<usize>)>::new());
        for (index, set) in sets.iter_mut().enumerate() {
            let is_taken = |counter: &Counter| {
                let first = homes.get(&counter.id).map(|(place, _)| &counters[*place]);
                first.is_some_and(|first| {
                    counter.listing != Listing::Internal && (&first.unit, &first.kind) != (&counter.unit, &counter.kind)
                })
            };
            let taken: Vec<_> = set
                .counters
                .iter()
                .filter(|derived| is_taken(&derived.counter))
                .map(|derived| derived.counter.id.clone())
                .collect();
            taken.iter().for_each(|id| qualify(set, id));
            for Derived { counter, .. } in &set.counters {
                let first = || {
                    counters.push(counter.clone());
                    (counters.len() - 1, Vec::new())
                };
                homes.entry(counter.id.clone()).or_insert_with(first).1.push(index);
            }
        }
        let featured: Vec<Featured> = crate::files::ron_options()
            .from_str(include_str!("featured.ron"))
            .expect("built-in descriptions are valid");
        let roles = Catalogue::new(Vec::new());
        for Featured { symbols, name, group, role, description } in featured {
            let Some((place, _)) = symbols.iter().find_map(|symbol| homes.get(&format!("{PREFIX}{symbol}"))) else {
                continue;
            };
            let counter = &mut counters[*place];
            // Intel calls many things "events", and a role names what is counted.
            let unit =
                role.as_ref().and_then(|role| roles.get(role)).map_or(counter.unit.clone(), |role| role.unit.clone());
            *counter = Counter { name, group, role, description, unit, listing: Listing::Featured, ..counter.clone() };
        }
        let mut formulas = Counter::built_in(include_str!("formulas.ron"));
        let catalogue = Catalogue::of(
            counters.iter().filter(|counter| counter.listing != Listing::Expert).chain(&formulas).cloned().collect(),
        );
        formulas.retain(|formula| catalogue.value(&formula.id).is_some());
        for formula in &mut formulas {
            formula.max.take_if(|_| catalogue.max(&formula.id).is_none());
        }
        Self { sets, counters, homes, formulas }
    }

    pub fn offer(self: &Arc<Self>) -> Offer {
        let mut counters: Vec<_> = self.formulas.iter().chain(&self.counters).cloned().collect();
        counters.sort_by_key(|counter| counter.listing);
        Offer { counters, always: Vec::new(), hardware: Some(Box::new(self.clone())) }
    }

    fn sets_with(&self, id: &str) -> &[usize] {
        self.homes.get(id).map_or(&[], |(_, sets)| sets)
    }

    /// The sets that have all of `ids`, in the file's order, which puts the general ones first.
    pub fn sets_with_all(&self, ids: &[&str]) -> impl Iterator<Item = usize> {
        let homes: Vec<_> = ids.iter().map(|id| self.sets_with(id)).collect();
        (0..self.sets.len()).filter(move |set| homes.iter().all(|home| home.binary_search(set).is_ok()))
    }

    /// The whole set is recorded, so any of its counters can be plotted afterwards.
    pub fn table(&self, set: &Set, address: &str) -> TableSpec {
        let columns = set.columns.iter().map(|(id, _)| internal(id, true)).collect();
        let described = |own: &Derived| {
            let counter =
                Counter { max: own.counter.max.clone(), ..self.counters[self.homes[&own.counter.id].0].clone() };
            Derived { counter, formula: own.formula.clone() }
        };
        TableSpec::with_derived(
            TableId::unused(),
            Subject::GpuWork(address.to_owned()),
            columns,
            set.counters.iter().map(described).collect(),
            &self.formulas,
        )
    }
}

/// Gives a counter its set's name too, because an earlier set uses its symbol for another kind of thing.
fn qualify(set: &mut Set, id: &str) {
    let qualified = format!("{PREFIX}{}.{}", set.symbol, &id[PREFIX.len()..]);
    for Derived { counter, .. } in &mut set.counters {
        if let Some(suffix @ ("" | MAX_SUFFIX)) = counter.id.strip_prefix(id) {
            if let Some(max @ Formula::Input(..)) = &mut counter.max {
                *max = Formula::value_of(&format!("{qualified}{MAX_SUFFIX}"));
            }
            counter.id = format!("{qualified}{suffix}");
        }
    }
}

impl Hardware for Arc<Sets> {
    fn fits(&self, ids: &[&str]) -> bool {
        self.sets_with_all(ids).next().is_some()
    }

    fn best_set(&self, required: &[&str], wanted: &[&str]) -> Option<Vec<String>> {
        let covered = |set: usize| wanted.iter().filter(move |id| self.sets_with(id).binary_search(&set).is_ok());
        let best = self.sets_with_all(required).min_by_key(|set| std::cmp::Reverse(covered(*set).count()))?;
        Some(covered(best).map(|id| (*id).to_owned()).collect())
    }

    fn can_take_turns(&self) -> bool {
        true
    }
}
