//! What fits in the counter slots of NVIDIA's multiprocessors under Mesa's nouveau driver.
//!
//! The driver finds out that a selection is too large only halfway through starting it, and then crashes the game. So
//! a monitor plans with these rules, and the probe checks every order against them again. They are those of Mesa's
//! `nv50_query_hw_sm.c` and `nvc0_query_hw_sm.c`, and are the same from 22.3 to 25.0.

/// The driver's group of raw counters. Its other group holds metrics, which are never asked for.
pub const GROUP: &str = "MP counters";

/// For each counter and generation, its slots and their domain.
const TABLE: &str = include_str!("nouveau-slots.txt");

/// Slots in domain A and in domain B. Before Kepler there is only the first.
pub type Slots = [u32; 2];

/// In the order of the table's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Sm11,
    Sm20,
    Sm21,
    Sm30,
    Sm35,
    Sm50,
    Sm52,
}

/// The chipset in a name such as `NVE4`, which is what the driver gives as `GL_RENDERER`.
pub fn chipset_named(name: &str) -> Option<u32> {
    let (prefix, digits) = name.split_at_checked(2)?;
    let is_chipset = prefix.eq_ignore_ascii_case("nv") && (2..=3).contains(&digits.len());
    u32::from_str_radix(digits, 16).ok().filter(|_| is_chipset)
}

/// The counters of any generation.
pub fn counter_names<'a>() -> impl Iterator<Item = &'a str> {
    TABLE.lines().skip(1).filter_map(|line| line.split(' ').next())
}

impl Generation {
    pub fn of(chipset: u32) -> Option<Self> {
        Some(match chipset {
            0x84 | 0x86 | 0x92 | 0x94 | 0x96 | 0x98 | 0xa0 | 0xa3 | 0xa5 | 0xa8 | 0xaa | 0xac | 0xaf => Self::Sm11,
            0xc0 | 0xc8 => Self::Sm20,
            0xc1 | 0xc3 | 0xc4 | 0xce | 0xcf | 0xd7 | 0xd9 => Self::Sm21,
            0xe4 | 0xe6 | 0xe7 => Self::Sm30,
            0xf0 | 0xf1 | 0x106 | 0x108 => Self::Sm35,
            0x117 | 0x118 => Self::Sm50,
            0x120 | 0x124 | 0x126 | 0x12b => Self::Sm52,
            _ => return None,
        })
    }

    pub fn slots(self) -> Slots {
        match self {
            Self::Sm11 => [4, 0],
            Self::Sm20 | Self::Sm21 => [8, 0],
            _ => [4, 4],
        }
    }

    /// `None` for a counter that this generation lacks.
    pub fn cost(self, counter: &str) -> Option<Slots> {
        let cells = TABLE.lines().find_map(|line| line.strip_prefix(counter)?.strip_prefix(' '))?;
        match *cells.split_ascii_whitespace().nth(self as usize)?.as_bytes() {
            [digit, b'A'] => Some([(digit - b'0').into(), 0]),
            [digit, b'B'] => Some([0, (digit - b'0').into()]),
            _ => None,
        }
    }

    pub fn total_cost<'a>(self, counters: impl IntoIterator<Item = &'a str>) -> Option<Slots> {
        let add = |[a, b]: Slots, counter| self.cost(counter).map(|cost| [a + cost[0], b + cost[1]]);
        counters.into_iter().try_fold([0, 0], add)
    }

    pub fn fits<'a>(self, counters: impl IntoIterator<Item = &'a str>) -> bool {
        self.total_cost(counters).is_some_and(|[a, b]| a <= self.slots()[0] && b <= self.slots()[1])
    }
}

#[cfg(test)]
mod tests {
    use super::Generation::*;
    use super::*;

    #[test]
    fn each_generation_has_the_counters_that_the_driver_lists() {
        let count = |generation: Generation| counter_names().filter_map(|name| generation.cost(name)).count();
        assert_eq!([Sm11, Sm20, Sm21, Sm30, Sm35, Sm50, Sm52].map(count), [13, 26, 31, 45, 45, 36, 36]);
    }

    #[test]
    fn costs_add_up_in_each_domain_and_what_is_unknown_never_fits() {
        assert!(Sm20.fits(["active_warps", "branch"]) && !Sm21.fits(["active_warps", "inst_executed"]));
        let replays = ["shared_load_replay", "shared_store_replay", "active_cycles", "inst_executed"];
        assert_eq!([Sm30, Sm35].map(|generation| generation.total_cost(replays)), [Some([1, 3]), Some([1, 5])]);
        assert!(Sm30.fits(replays) && !Sm35.fits(replays));
        assert!(["thread_inst_executed", "metric-ipc", "counter", "inst", ""].iter().all(|name| !Sm30.fits([*name])));
    }

    #[test]
    fn only_nouveaus_own_renderer_names_a_chipset() {
        let names = ["NVE4", "nv124", "NVIDIA GeForce", "NV", "zink (NVK)", "né4"];
        assert_eq!(names.map(chipset_named), [Some(0xe4), Some(0x124), None, None, None, None]);
    }
}
