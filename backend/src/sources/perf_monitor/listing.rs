//! The counters that a game's driver has listed, under our ids.

use std::collections::HashMap;
use std::sync::Arc;

use frameglass_wire::counters::{Group, PERCENTAGE, Pass};
use frameglass_wire::nouveau::{self, Generation};

use super::mp;
use crate::counter::{self, Counter, Formula, Hardware, Kind, Offer, Unit};
use crate::event::printable;

pub const PREFIX: &str = "gl.";

/// The place of a counter's group, and its place in that.
pub type Place = (usize, usize);

#[derive(PartialEq, Eq)]
pub struct Listing {
    /// With one, the counters are nouveau's `mp.` ones.
    pub generation: Option<Generation>,
    pub groups: Vec<Group>,
    ids: Vec<Vec<String>>,
    places: HashMap<String, Place>,
}

/// A driver does not say which of its counters add up, so each is one value for a frame.
pub fn counter(id: &str, name: &str, group: &str) -> Counter {
    Counter {
        name: printable(name),
        description: "The OpenGL driver's own counter, read around each frame.".to_owned(),
        group: format!("OpenGL: {}", printable(group)),
        listing: counter::Listing::Expert,
        ..Counter::bare(id, Kind::PerFrame)
    }
}

impl Listing {
    pub fn new(generation: Option<Generation>, mut groups: Vec<Group>) -> Self {
        groups.retain(|group| generation.is_none() || group.name == nouveau::GROUP);
        let prefix = if generation.is_some() { mp::PREFIX } else { PREFIX };
        let (mut places, mut repeats) = (HashMap::new(), HashMap::new());
        let mut name = |place, name: &str| {
            let words = name.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
            let plain = [prefix, &words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")].concat();
            // Intel gives one name to counters of several groups.
            let repeat = repeats.entry(plain.clone()).and_modify(|count| *count += 1).or_insert(1);
            let id = if *repeat == 1 { plain } else { format!("{plain}.{repeat}") };
            places.insert(id.clone(), place);
            id
        };
        let ids_of = |(index, group): (usize, &Group)| {
            group.entries.iter().enumerate().map(|(entry, it)| name((index, entry), &it.name)).collect()
        };
        Self { ids: groups.iter().enumerate().map(ids_of).collect(), generation, groups, places }
    }

    pub fn id(&self, (group, entry): Place) -> &str {
        &self.ids[group][entry]
    }

    /// With Tesla's ceiling, as if the clock were known.
    pub fn offer(self: &Arc<Self>) -> Offer {
        if let Some(generation) = self.generation {
            return mp::offer(generation, None);
        }
        let entries = self.groups.iter().zip(&self.ids).flat_map(|(group, ids)| {
            group.entries.iter().zip(ids).map(|(entry, id)| match counter(id, &entry.name, &group.name) {
                share if entry.value_type == PERCENTAGE => {
                    Counter { unit: Unit::percent(), max: Some(Formula::Number(100.0)), ..share }
                }
                counter => counter,
            })
        });
        Offer { counters: entries.collect(), always: Vec::new(), hardware: Some(Box::new(self.clone())) }
    }

    /// `None` unless the driver can count these at once. Ids that are not the driver's are left out.
    pub fn pass(&self, ids: &[impl AsRef<str>]) -> Option<Pass> {
        let mut places: Vec<Place> = ids.iter().filter_map(|id| self.places.get(id.as_ref()).copied()).collect();
        places.sort_unstable();
        let (first, last) = (places.first()?.0, places.last()?.0);
        let group = Some(&self.groups[first]).filter(|_| first == last)?;
        let counters: Vec<_> = places.iter().map(|(_, entry)| group.entries[*entry].id).collect();
        group.admits(&counters, self.generation).then_some(Pass { group: group.id, counters })
    }
}

impl Hardware for Arc<Listing> {
    fn fits(&self, ids: &[&str]) -> bool {
        self.pass(ids).is_some()
    }

    fn always_takes_turns(&self) -> bool {
        true
    }
}
