//! What a probe and a monitor say to each other about the OpenGL driver's counters, one message to a packet.
//!
//! The probe describes the driver, the monitor answers with an order and sends another whenever its mind changes, and
//! the probe reports each frame's counts. A report names the counters that it holds, so none is misread across a
//! change of order. Neither side trusts the other.

use crate::nouveau::Generation;
use crate::record::byte_enum;

pub const LONGEST_ORDER: usize = 4096;
pub const LONGEST_REPORT: usize = 1 << 17;

/// The types of counters in `GL_AMD_performance_monitor`.
pub const UNSIGNED_INT: u32 = 0x1405;
pub const FLOAT: u32 = 0x1406;
pub const UNSIGNED_INT64: u32 = 0x8BC2;
pub const PERCENTAGE: u32 = 0x8BC3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub id: u32,
    pub value_type: u32,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub id: u32,
    pub most_active: u32,
    pub name: String,
    pub entries: Vec<Entry>,
}

impl Group {
    pub fn entry(&self, id: u32) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    /// Whether the driver can count these of its counters at once.
    pub fn admits(&self, ids: &[u32], nouveau: Option<Generation>) -> bool {
        let names = || ids.iter().filter_map(|id| Some(self.entry(*id)?.name.as_str()));
        (1..=self.most_active as usize).contains(&ids.len())
            && names().count() == ids.len()
            && nouveau.is_none_or(|generation| generation.fits(names()))
    }
}

/// Counters that run together. They are of one group: Intel's driver mixes up those of several, and AMD's refuses some.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pass {
    pub group: u32,
    pub counters: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Order {
    /// Listing thousands of counters holds the game up, so only nouveau's few are listed unasked.
    pub wants_list: bool,
    /// They take turns, a frame each.
    pub passes: Vec<Pass>,
}

byte_enum! {
    /// Why an order is not carried out.
    Obstacle {
        #[default]
        None,
        GameCounts,
        HudCounts,
        OtherMonitor,
        Refused,
        SwitchesContexts,
        NoResults,
    }
}

/// One frame's result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts<'a> {
    /// Changes with the passes.
    pub round: u32,
    pub takes_turns: bool,
    /// Frames since the last report that should have had one.
    pub lost: u32,
    pub start_ns: i64,
    pub end_ns: i64,
    /// The GPU did not count for longer than this.
    pub longest_ns: i64,
    /// As the driver wrote it: for each counter its group, its id, and a value as wide as its type.
    pub result: &'a [u8],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report<'a> {
    /// The game presents through Vulkan.
    Vulkan,
    /// Takes the place of all that was reported before.
    Driver {
        renderer: &'a str,
        has_monitors: bool,
    },
    Group(Group),
    /// All groups have been reported.
    Listed,
    Obstacle {
        obstacle: Obstacle,
        since_ns: i64,
    },
    Counts(Counts<'a>),
}

struct Writer<'a>(&'a mut Vec<u8>);

impl Writer<'_> {
    fn words(&mut self, words: &[u32]) -> &mut Self {
        words.iter().for_each(|word| self.0.extend_from_slice(&word.to_le_bytes()));
        self
    }

    fn long(&mut self, number: i64) -> &mut Self {
        self.words(&[number as u32, (number >> 32) as u32])
    }

    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.words(&[bytes.len() as u32]).0.extend_from_slice(bytes);
        self
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn word(&mut self) -> Option<u32> {
        Some(u32::from_le_bytes(*self.0.split_off(..4)?.first_chunk()?))
    }

    fn long(&mut self) -> Option<i64> {
        Some(i64::from(self.word()?) | i64::from(self.word()?) << 32)
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.word()? as usize;
        self.0.split_off(..length)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.word()?).map(|_| item(self)).collect()
    }
}

impl Order {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut out = Writer(&mut bytes);
        out.words(&[self.wants_list.into(), self.passes.len() as u32]);
        for pass in &self.passes {
            out.words(&[pass.group, pass.counters.len() as u32]).words(&pass.counters);
        }
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut input = Reader(bytes);
        let pass = |input: &mut Reader<'_>| Some(Pass { group: input.word()?, counters: input.list(Reader::word)? });
        Some(Self { wants_list: input.word()? != 0, passes: input.list(pass)? })
    }
}

impl<'a> Report<'a> {
    /// Replaces what `bytes` holds.
    pub fn write(&self, bytes: &mut Vec<u8>) {
        bytes.clear();
        let mut out = Writer(bytes);
        match self {
            Self::Vulkan => out.words(&[1]),
            Self::Driver { renderer, has_monitors } => {
                out.words(&[2]).bytes(renderer.as_bytes()).words(&[(*has_monitors).into()])
            }
            Self::Group(Group { id, most_active, name, entries }) => entries.iter().fold(
                out.words(&[3, *id, *most_active]).bytes(name.as_bytes()).words(&[entries.len() as u32]),
                |out, entry| out.words(&[entry.id, entry.value_type]).bytes(entry.name.as_bytes()),
            ),
            Self::Listed => out.words(&[4]),
            Self::Obstacle { obstacle, since_ns } => out.words(&[5, *obstacle as u32]).long(*since_ns),
            Self::Counts(Counts { round, takes_turns, lost, start_ns, end_ns, longest_ns, result }) => {
                out.words(&[6, *round, (*takes_turns).into(), *lost]);
                out.long(*start_ns).long(*end_ns).long(*longest_ns).bytes(result)
            }
        };
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        let mut input = Reader(bytes);
        let entry = |input: &mut Reader<'_>| {
            Some(Entry { id: input.word()?, value_type: input.word()?, name: input.text()?.to_owned() })
        };
        Some(match input.word()? {
            1 => Self::Vulkan,
            2 => Self::Driver { renderer: input.text()?, has_monitors: input.word()? != 0 },
            3 => Self::Group(Group {
                id: input.word()?,
                most_active: input.word()?,
                name: input.text()?.to_owned(),
                entries: input.list(entry)?,
            }),
            4 => Self::Listed,
            5 => Self::Obstacle { obstacle: Obstacle::from_byte(input.word()? as u8)?, since_ns: input.long()? },
            6 => Self::Counts(Counts {
                round: input.word()?,
                takes_turns: input.word()? != 0,
                lost: input.word()?,
                start_ns: input.long()?,
                end_ns: input.long()?,
                longest_ns: input.long()?,
                result: input.bytes()?,
            }),
            _ => return None,
        })
    }
}

impl Counts<'_> {
    /// The place of each counter's group in `groups`, its place in that group, and its value.
    pub fn values(&self, groups: &[Group]) -> Option<Vec<((usize, usize), f64)>> {
        let (mut input, mut values) = (Reader(self.result), Vec::new());
        while !input.0.is_empty() {
            let (group, counter) = (input.word()?, input.word()?);
            let group = groups.iter().position(|known| known.id == group)?;
            let entry = groups[group].entries.iter().position(|entry| entry.id == counter)?;
            let value = match groups[group].entries[entry].value_type {
                UNSIGNED_INT64 => input.long()? as u64 as f64,
                UNSIGNED_INT => input.word()?.into(),
                FLOAT | PERCENTAGE => f32::from_bits(input.word()?).into(),
                _ => return None,
            };
            values.push(((group, entry), value));
        }
        Some(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(names: &[&str], value_type: impl Fn(u32) -> u32) -> Group {
        let entry = |(id, name): (u32, &&str)| Entry { id, value_type: value_type(id), name: (*name).to_owned() };
        Group { id: 7, most_active: 3, name: "MP".to_owned(), entries: (0..).zip(names).map(entry).collect() }
    }

    #[test]
    fn messages_survive_the_trip_and_cut_ones_are_refused() {
        let result = &[1, 2, 3];
        let counts =
            Counts { round: 1, takes_turns: true, lost: 2, start_ns: 3 << 40, end_ns: -4, longest_ns: 5, result };
        let mut bytes = Vec::new();
        for report in [
            Report::Vulkan,
            Report::Driver { renderer: "NVE4", has_monitors: true },
            Report::Group(group(&["a", "é"], |_| FLOAT)),
            Report::Listed,
            Report::Obstacle { obstacle: Obstacle::NoResults, since_ns: 1 << 50 },
            Report::Counts(counts),
        ] {
            report.write(&mut bytes);
            assert_eq!(Report::from_bytes(&bytes), Some(report));
            assert!((0..bytes.len()).all(|length| Report::from_bytes(&bytes[..length]).is_none()));
        }
        let order = Order { wants_list: true, passes: vec![Pass { group: 1, counters: vec![2, 3] }; 2] };
        assert_eq!(Order::from_bytes(&order.to_bytes()), Some(order));
        assert_eq!(Order::from_bytes(&[0xff; 64]), None);
    }

    #[test]
    fn a_value_is_as_wide_as_its_type() {
        let groups = [group(&["a", "b", "c"], |id| [UNSIGNED_INT64, PERCENTAGE, UNSIGNED_INT][id as usize])];
        let result = [7, 1, 12.5f32.to_bits(), 7, 0, 1, 2, 7, 2, 9].map(u32::to_le_bytes);
        let values = |result| Counts { result, ..Counts::default() }.values(&groups);
        assert_eq!(values(result.as_flattened()).unwrap(), [((0, 1), 12.5), ((0, 0), 8_589_934_593.0), ((0, 2), 9.0)]);
        assert_eq!(values(result[..6].as_flattened()), None);
    }

    #[test]
    fn a_pass_must_obey_the_groups_limit_and_nouveaus_slots() {
        let group = group(&["active_warps", "branch", "local_load", "metric-ipc"], |_| UNSIGNED_INT64);
        let passes: [&[u32]; 6] = [&[0, 1], &[0, 1, 2], &[3], &[], &[4], &[0, 1, 2, 3]];
        assert_eq!(passes.map(|ids| group.admits(ids, None)), [true, true, true, false, false, false]);
        assert_eq!(
            passes.map(|ids| group.admits(ids, Some(Generation::Sm20))),
            [true, false, false, false, false, false]
        );
    }
}
