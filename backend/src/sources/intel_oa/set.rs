//! A metric set: the registers that route signals to the counters, and what can be worked out from those.

use std::collections::HashMap;

use serde::Deserialize;

use super::device::{Device, XE_HP, XE2};
use super::equation::{Fault, Scope, Term, raw_id};
use super::layout::Layout;
use crate::counter::{Counter, Formula, Kind, Listing, Unit};
use crate::event::Derived;

pub const PREFIX: &str = "oa.";
pub const MAX_SUFFIX: &str = ".max";

/// Addresses and values, in the three lists that the kernel takes.
#[derive(Clone, Debug, Default, Hash)]
pub struct Registers {
    pub mux: Vec<[u32; 2]>,
    pub boolean: Vec<[u32; 2]>,
    pub flex: Vec<[u32; 2]>,
}

pub struct Set {
    pub symbol: String,
    pub guid: String,
    pub layout: Layout,
    pub registers: Registers,
    /// The counters that this device has. A maximum other than 100 is an internal counter that follows its own.
    pub counters: Vec<Derived>,
    /// The raw counters that those read, with their lanes. The time is first.
    pub columns: Vec<(String, usize)>,
    /// Counters that were left out because they use a variable that Frameglass does not know.
    pub not_understood: usize,
}

/// A counter as a file of definitions gives it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Definition<'a> {
    pub symbol: &'a str,
    pub name: &'a str,
    pub description: &'a str,
    pub group: &'a str,
    pub units: &'a str,
    pub is_float: bool,
    pub equation: &'a str,
    pub max: Option<&'a str>,
    pub availability: Option<&'a str>,
}

pub struct SetBuilder<'a> {
    scope: Scope<'a>,
    counters: Vec<Derived>,
    not_understood: usize,
}

impl<'a> SetBuilder<'a> {
    pub fn new(device: &'a Device, layout: Layout) -> Self {
        Self {
            scope: Scope { device, layout, counters: HashMap::new(), lanes: HashMap::new() },
            counters: Vec::new(),
            not_understood: 0,
        }
    }

    /// `None` if this device cannot give the value. An error says what is malformed.
    fn compile(&mut self, equation: &str) -> Result<Option<Term>, String> {
        match self.scope.compile(equation) {
            Ok(term) => Ok(Some(term)),
            Err(Fault::Unavailable) => Ok(None),
            Err(Fault::UnknownName) => {
                self.not_understood += 1;
                Ok(None)
            }
            Err(Fault::Malformed(why)) => {
                Err(format!("the equation \"{}\" is malformed: {why}", equation.escape_debug()))
            }
        }
    }

    pub fn is_available(&mut self, availability: Option<&str>) -> Result<bool, String> {
        availability.map_or(Ok(true), |equation| Ok(self.compile(equation)?.is_some_and(|term| term.is_true())))
    }

    pub fn add(&mut self, definition: &Definition<'_>) -> Result<(), String> {
        let id = format!("{PREFIX}{}", definition.symbol);
        if !crate::counter::formula::is_id(&id) {
            return Err(format!("\"{}\" cannot be a counter's name", definition.symbol.escape_debug()));
        }
        // A counter that is there may refer to one that is not, which is then worked out all the same.
        let term = self.compile(definition.equation)?.map(|term| term.finished(!definition.is_float));
        self.scope.counters.insert(definition.symbol.to_owned(), term.clone());
        let is_available = self.is_available(definition.availability)?;
        let Some(term) = term.filter(|_| is_available) else { return Ok(()) };

        let mut counter = Counter {
            name: crate::event::printable(definition.name),
            description: crate::event::printable(definition.description),
            group: format!("Intel {}", crate::event::printable(definition.group.split('/').next().unwrap_or_default())),
            unit: unit(definition.units),
            listing: Listing::Expert,
            ..internal(&id, term.is_count())
        };
        // Some counters that are not percentages give 100 as their maximum, which is no maximum of theirs.
        let max = definition.max.filter(|max| max.trim() != "100" && !counter.unit.is_percent());
        let max = max.map(|max| self.compile(max)).transpose()?.flatten();
        let max = max.map(|max| Derived {
            counter: internal(&format!("{}{MAX_SUFFIX}", counter.id), term.is_count()),
            formula: max.formula().clone(),
        });
        counter.max = max
            .as_ref()
            .map(|max| Formula::value_of(&max.counter.id))
            .or(counter.unit.is_percent().then_some(Formula::Number(100.0)));
        self.counters.extend([Derived { counter, formula: term.formula().clone() }].into_iter().chain(max));
        Ok(())
    }

    fn add_built_in(&mut self, ron: &'static str) {
        let definitions: Vec<Definition<'_>> =
            crate::files::ron_options().from_str(ron).expect("built-in definitions are valid");
        for definition in definitions {
            // Several may share a symbol, one for each generation, and read lanes that only their own has.
            if self.is_available(definition.availability) == Ok(true) {
                self.add(&Definition { is_float: definition.units == "percent", ..definition })
                    .expect("built-in equations are valid");
            }
        }
    }

    pub fn finish(mut self, symbol: &str, guid: &str, registers: Registers) -> Set {
        let layout = self.scope.layout;
        if layout.context_offset().is_some() {
            self.add_built_in(include_str!("contexts.ron"));
        }
        let mut columns = vec![(raw_id("GPU_TIME", 0), layout.time_lane())];
        for id in self.counters.iter().flat_map(|derived| derived.formula.inputs()) {
            if columns.iter().all(|(known, _)| known != id) {
                columns.push((id.to_owned(), self.scope.lanes[id]));
            }
        }
        Set {
            symbol: symbol.to_owned(),
            guid: guid.to_owned(),
            layout,
            registers,
            counters: self.counters,
            columns,
            not_understood: self.not_understood,
        }
    }
}

pub fn internal(id: &str, is_count: bool) -> Counter {
    Counter { listing: Listing::Internal, ..Counter::bare(id, if is_count { Kind::Count } else { Kind::Level }) }
}

fn unit(units: &str) -> Unit {
    Unit(match units {
        "percent" => "%".to_owned(),
        "hz" => "Hz".to_owned(),
        "gbps" => "GB/s".to_owned(),
        "us" => "µs".to_owned(),
        "number" | "utilization" => String::new(),
        other => crate::event::printable(other),
    })
}

impl Set {
    /// The set that needs no definitions to be installed. Xe2 and later have no counters that work without them.
    pub fn core(device: &Device) -> Option<Self> {
        let version = Some(device.platform.version).filter(|version| *version < XE2)?;
        // The flex registers choose what A7 and up count.
        let flex: &[_] = match version {
            ..800 => &[],
            800..1200 => &[[0xe458, 0x5004], [0xe558, 0x1_0003]],
            1200..XE_HP => &[
                [0xe458, 0x80_4704],
                [0xe558, 0xa0_4904],
                [0xe658, 0x80_5705],
                [0xe758, 0xa0_5905],
                [0xe45c, 0x80_8708],
                [0xe55c, 0xa0_8908],
            ],
            _ => &[[0xe458, 0x5004], [0xe558, 0x3008]],
        };
        // These leave the start and report triggers as Intel's own sets without a multiplexer do.
        let triggers =
            [[0xd900, 0], [0xd904, 0x80_0000], [0xd910, 0], [0xd914, 0x80_0000], [0xd920, 0], [0xdc40, 0], [0x2b2c, 0]];
        let boolean = match version {
            ..1200 => vec![[0x2740, 0], [0x2710, 0], [0x2714, 0x80_0000], [0x2720, 0], [0x2724, 0x80_0000]],
            1200..XE_HP => triggers.to_vec(),
            _ => [&triggers[..], &[[0xdd40, 0]]].concat(),
        };
        let mut builder = SetBuilder::new(device, device.platform.layout());
        builder.add_built_in(include_str!("core.ron"));
        Some(builder.finish("Core", "", Registers { mux: Vec::new(), boolean, flex: flex.to_vec() }))
    }

    pub fn lanes(&self) -> Vec<usize> {
        self.columns.iter().map(|(_, lane)| *lane).collect()
    }
}
