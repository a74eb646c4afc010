//! What differs from one AMD chip to the next although the files look alike. Only the PCI device id settles it: 79 is a
//! load of 0.79 % on a Radeon 780M, and of 79 % on a Steam Deck.

use std::path::Path;

use crate::sources::gauge::SysFile;

/// Up to this one, Strix's firmware counts load in hundredths of a percent.
const LAST_FINE_STRIX_FIRMWARE: u32 = 0x5d_4600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Chip {
    /// A card up to RDNA2.
    Card,
    /// From RDNA3 on, cards run far above the top level that the driver lists.
    BoostingCard,
    /// With Picasso.
    Raven,
    /// With Cezanne, Lucienne and Barcelo.
    Renoir,
    VanGogh,
    CyanSkillfish,
    /// With Mendocino, Phoenix and Hawk Point.
    Rembrandt,
    /// With Granite Ridge.
    Raphael,
    /// With Strix Halo and Krackan.
    Strix,
    UnknownApu,
}

impl Chip {
    /// Reads nothing that would wake the GPU.
    pub fn of(device_id: u16, folder: &Path) -> Self {
        // Only APUs have a north bridge's voltage.
        let is_apu = || crate::files::entries(&folder.join("hwmon")).any(|hwmon| hwmon.join("in1_input").exists());
        match device_id {
            0x15d8 | 0x15dd => Self::Raven,
            0x1636 | 0x1638 | 0x164c | 0x15e7 => Self::Renoir,
            0x163f | 0x1435 => Self::VanGogh,
            0x13fe => Self::CyanSkillfish,
            0x1681 | 0x1506 | 0x15bf | 0x15c8 | 0x1900 | 0x1901 => Self::Rembrandt,
            0x164e | 0x13c0 => Self::Raphael,
            0x150e | 0x1586 | 0x1114 => Self::Strix,
            0x7440..0x8000 => Self::BoostingCard,
            0x6000..0x7440 => Self::Card,
            _ if is_apu() => Self::UnknownApu,
            _ => Self::Card,
        }
    }

    pub fn is_apu(self) -> bool {
        !matches!(self, Self::Card | Self::BoostingCard)
    }

    /// Raven's is stuck at 100, and Cyan Skillfish's firmware has none.
    pub fn reports_load(self) -> bool {
        !matches!(self, Self::Raven | Self::CyanSkillfish)
    }

    /// How many of an APU table's steps make one percent of load.
    pub(super) fn steps_per_percent(self, folder: &Path) -> Option<f64> {
        let firmware = || {
            let mut file = SysFile::new(folder.join("fw_version/smc_fw_version"));
            u32::from_str_radix(file.text().ok()?.trim_start_matches("0x"), 16).ok()
        };
        match self {
            Self::Renoir | Self::Rembrandt | Self::Raphael => Some(100.0),
            Self::Strix if firmware().is_some_and(|version| (1..=LAST_FINE_STRIX_FIRMWARE).contains(&version)) => {
                Some(100.0)
            }
            Self::VanGogh | Self::Strix => Some(1.0),
            _ => None,
        }
    }

    /// How many of an APU table's steps make one watt of the package's power.
    pub(super) fn steps_per_watt(self) -> Option<f64> {
        match self {
            Self::Renoir | Self::Raphael => Some(1.0),
            Self::VanGogh | Self::Rembrandt | Self::Strix => Some(1000.0),
            _ => None,
        }
    }

    /// Whether this field of the table is a better reading of its role than hwmon's.
    pub(super) fn is_trusted(self, field: &str) -> bool {
        match (self, field) {
            // These read 0 and 6 MHz under load.
            (Self::VanGogh, "average_gfxclk" | "average_uclk") | (Self::Renoir, "current_uclk") => false,
            // On RDNA2 this is the target and not the clock.
            (chip, "current_gfxclk") => chip == Self::VanGogh,
            // Its unit changes with the firmware, which the driver allows for in hwmon.
            (Self::Renoir | Self::Raphael, "package_power") => false,
            _ => true,
        }
    }
}
