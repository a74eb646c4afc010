//! Packs groups of counters into the fewest passes. A counter that two groups of a pass share takes its slots once.

use super::super::Hardware;

/// The search for one number of passes gives up after this many steps, and one more is tried. The real counters need
/// far fewer.
const MOST_STEPS: u32 = 200_000;

/// A bit for each counter.
type Set = u128;

struct Search {
    /// For each domain, its slots and the cost of each counter.
    domains: Vec<(u32, Vec<u32>)>,
    all: Set,
    steps: u32,
}

fn cost(costs: &[u32], set: Set) -> u32 {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|rest| *rest != 0).map(|rest| costs[rest.trailing_zeros() as usize]).sum()
}

impl Search {
    fn fits(&self, set: Set) -> bool {
        self.domains.iter().all(|(slots, costs)| cost(costs, set) <= *slots)
    }

    /// Whether the free slots are enough for the counters that are in no pass yet.
    fn has_room(&self, passes: &[Set]) -> bool {
        let missing = passes.iter().fold(self.all, |missing, pass| missing & !pass);
        self.domains.iter().all(|(slots, costs)| {
            passes.iter().chain([&missing]).map(|set| cost(costs, *set)).sum::<u32>() <= slots * passes.len() as u32
        })
    }

    fn place(&mut self, groups: &[Set], passes: &mut [Set]) -> bool {
        self.steps += 1;
        let Some((&group, rest)) = groups.split_first() else { return true };
        if passes.iter().any(|pass| group & !pass == 0) {
            return self.place(rest, passes);
        }
        // Empty passes are all alike, so only the first is tried.
        let tried = passes.iter().position(|pass| *pass == 0).map_or(passes.len(), |empty| empty + 1);
        for index in 0..tried {
            let before = passes[index];
            passes[index] |= group;
            if self.steps < MOST_STEPS && self.fits(passes[index]) && self.has_room(passes) && self.place(rest, passes)
            {
                return true;
            }
            passes[index] = before;
        }
        false
    }
}

/// The pass of each group. Every group must fit alone. `None` if the hardware has no slots to count.
pub fn passes_of(hardware: &dyn Hardware, groups: &[Vec<String>]) -> Option<Vec<usize>> {
    let mut ids: Vec<&str> = groups.iter().flatten().map(String::as_str).collect();
    ids.sort_unstable();
    ids.dedup();
    let slots = Some(hardware.slots(&[])).filter(|slots| !slots.is_empty() && ids.len() <= Set::BITS as usize)?;
    let costs_in = |domain: usize| ids.iter().map(|id| hardware.slots(&[id])[domain].used).collect();
    let domains = slots.iter().enumerate().map(|(domain, slots)| (slots.count, costs_in(domain))).collect();
    let set_of = |group: &Vec<String>| {
        group.iter().filter_map(|id| ids.binary_search(&id.as_str()).ok()).fold(0, |set: Set, bit| set | 1 << bit)
    };
    let sets: Vec<_> = groups.iter().map(set_of).collect();
    let mut search = Search { domains, all: sets.iter().fold(0, |all, set| all | set), steps: 0 };
    // Counters of one slot come last: they go wherever there is room, with no need to search.
    let mut in_order = sets.clone();
    in_order
        .sort_by_cached_key(|set| std::cmp::Reverse(search.domains.iter().map(|it| cost(&it.1, *set)).sum::<u32>()));
    let passes = (1..=sets.len()).find_map(|count| {
        let mut passes = vec![0; count];
        search.steps = 0;
        search.place(&in_order, &mut passes).then_some(passes)
    })?;
    sets.iter().map(|set| passes.iter().position(|pass| set & !pass == 0)).collect()
}
