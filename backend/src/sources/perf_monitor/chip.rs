//! The chips that nouveau drives, by name. Nothing here touches a GPU.

use frameglass_wire::nouveau::{self, Generation};

use super::{DRIVER, Problem};
use crate::event::Reason;
use crate::gpu::Gpu;

const NVIDIA: u16 = 0x10de;
const FIRST_PASCAL: u32 = 0x130;

/// NVIDIA's code names, as the list of PCI devices has them, up to Maxwell.
#[rustfmt::skip]
const CODE_NAMES: [(&str, u32); 43] = [
    ("G80", 0x50), ("G84", 0x84), ("G86", 0x86), ("G92", 0x92), ("G94", 0x94), ("G96", 0x96), ("G98", 0x98),
    ("GT200", 0xa0), ("GT215", 0xa3), ("GT216", 0xa5), ("GT218", 0xa8),
    ("MCP77", 0xaa), ("MCP78", 0xaa), ("C77", 0xaa), ("C78", 0xaa), ("MCP79", 0xac), ("C79", 0xac), ("MCP7A", 0xac),
    ("MCP89", 0xaf),
    ("GF100", 0xc0), ("GF108", 0xc1), ("GF106", 0xc3), ("GF104", 0xc4), ("GF110", 0xc8), ("GF114", 0xce),
    ("GF116", 0xcf), ("GF117", 0xd7), ("GF119", 0xd9),
    ("GK104", 0xe4), ("GK106", 0xe6), ("GK107", 0xe7), ("GK20A", 0xea), ("GK110", 0xf0), ("GK110B", 0xf1),
    ("GK208B", 0x106), ("GK208", 0x108), ("GK210", 0xf2),
    ("GM107", 0x117), ("GM108", 0x118), ("GM200", 0x120), ("GM204", 0x124), ("GM206", 0x126), ("GM20B", 0x12b),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Tesla,
    Fermi,
    Kepler,
    Maxwell,
}

impl Family {
    pub fn of(generation: Generation) -> Self {
        match generation {
            Generation::Sm11 => Self::Tesla,
            Generation::Sm20 | Generation::Sm21 => Self::Fermi,
            Generation::Sm30 | Generation::Sm35 => Self::Kepler,
            Generation::Sm50 | Generation::Sm52 => Self::Maxwell,
        }
    }

    /// `None` unless it runs on nouveau and has MP counters.
    pub fn of_gpu(gpu: &Gpu) -> Option<Self> {
        Generation::of(of_gpu(gpu)?).map(Self::of)
    }

    pub fn name(self) -> String {
        format!("{self:?} chip")
    }
}

/// The chipset that `nve4` or `GK104` names. Letters after a code name, as in `GK104GLM`, tell its markets apart.
pub fn named(name: &str) -> Option<u32> {
    let name = name.to_uppercase();
    let is_match = |code: &str| name.strip_prefix(code).is_some_and(|rest| rest.chars().all(char::is_alphabetic));
    let by_code = CODE_NAMES.iter().filter(|(code, _)| is_match(code)).max_by_key(|(code, _)| code.len());
    by_code.map(|(_, chipset)| *chipset).or_else(|| nouveau::chipset_named(&name))
}

pub fn name(chipset: u32) -> String {
    let code = CODE_NAMES.iter().find(|(_, known)| *known == chipset);
    code.map_or(format!("NV{chipset:X}"), |(code, _)| (*code).to_owned())
}

/// The chipset of a GPU on nouveau, by its PCI id or else its name. This works while it sleeps.
pub fn of_gpu(gpu: &Gpu) -> Option<u32> {
    let entry = || {
        let text = std::fs::read_to_string(gpu.folder.as_ref()?.join("device")).ok()?;
        let device = u16::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()?;
        Some(pci_ids::Device::from_vid_pid(NVIDIA, device)?.name())
    };
    (gpu.driver == DRIVER).then(|| entry().unwrap_or(&gpu.name).split(' ').find_map(named))?
}

pub fn generation(chipset: u32) -> Result<Generation, Problem> {
    Generation::of(chipset).ok_or_else(|| {
        let why = if chipset >= FIRST_PASCAL { "Pascal and later chips" } else { "this chip" };
        let message = format!("{} has no MP counters: nouveau has none for {why}", name(chipset));
        Problem::new(Reason::Unsupported, message)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chips_are_known_by_either_name_and_newer_code_names_are_left_to_nvidia() {
        let names = ["nve4", "gk104", "GK104GLM", "GK208B", "GK208M", "G92", "nv134", "AD102", "G920", "icl"];
        let chipsets = [0xe4, 0xe4, 0xe4, 0x106, 0x108, 0x92, 0x134, 0, 0, 0];
        assert_eq!(names.map(|name| named(name).unwrap_or(0)), chipsets);
    }
}
