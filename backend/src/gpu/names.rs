//! The name that is printed on a card's box.

use std::fs;
use std::path::Path;

const AMD: u16 = 0x1002;
pub const AMD_NAMES: &str = "usr/share/libdrm/amdgpu.ids";
/// Every list calls these "AMD Custom GPU".
const STEAM_DECKS: [(u16, &str); 2] =
    [(0x163f, "Steam Deck (AMD Custom GPU 0405)"), (0x1435, "Steam Deck OLED (AMD Custom GPU 0932)")];
/// pci.ids has only code names for these, and amdgpu.ids is often older than they are.
const APUS: [(u16, &str); 5] = [
    (0x15bf, "Radeon 740M / 760M / 780M"),
    (0x15c8, "Radeon 740M"),
    (0x1900, "Radeon 740M / 760M / 780M"),
    (0x1901, "Radeon 740M"),
    (0x164e, "Radeon Graphics (Raphael)"),
];
const SYSTEM_LISTS: [&str; 2] = ["usr/share/hwdata/pci.ids", "usr/share/misc/pci.ids"];

/// The system's lists come first, since they know cards that are newer than this program.
pub fn of_pci_device(root: &Path, vendor: u16, device: u16, revision: Option<u8>) -> String {
    let read = |name: &str| fs::read_to_string(root.join(name)).ok();
    let by_revision = || in_amdgpu_ids(&read(AMD_NAMES)?, device, revision?);
    let by_device = || SYSTEM_LISTS.iter().find_map(|name| in_pci_ids(&read(name)?, vendor, device));
    let among = |list: &[(u16, &str)]| list.iter().find(|(id, _)| *id == device).map(|(_, name)| (*name).to_owned());
    let of_amd = || among(&STEAM_DECKS).or_else(by_revision).or_else(|| among(&APUS));
    (vendor == AMD).then(of_amd).flatten().or_else(by_device).unwrap_or_else(|| built_in(vendor, device))
}

pub fn built_in(vendor: u16, device: u16) -> String {
    pci_ids::Device::from_vid_pid(vendor, device)
        .map_or_else(|| format!("GPU {vendor:04x}:{device:04x}"), |device| retail(device.name()))
}

/// Entries read "Navi 32 [Radeon RX 7700 XT / 7800 XT]".
fn retail(entry: &str) -> String {
    entry.split_once('[').map_or(entry, |(_, retail)| retail.trim_end_matches(']')).to_owned()
}

/// Only the revision tells some of AMD's cards apart.
fn in_amdgpu_ids(list: &str, device: u16, revision: u8) -> Option<String> {
    let key = format!("{device:04X},\t{revision:02X},");
    list.lines().find_map(|line| line.strip_prefix(&key)).map(|name| name.trim().to_owned())
}

fn in_pci_ids(list: &str, vendor: u16, device: u16) -> Option<String> {
    let (_, devices) = list.split_once(&format!("\n{vendor:04x}  "))?;
    let key = format!("\t{device:04x}  ");
    devices
        .lines()
        .skip(1)
        .take_while(|line| line.starts_with(['\t', '#']))
        .find_map(|line| line.strip_prefix(&key))
        .map(retail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_revision_tells_cards_apart() {
        let list = "# comment\n1.0.0\n747E,\tC8,\tBig card\n747E,\tFF,\tSmall card\n";
        assert_eq!(
            [0xff, 0x01].map(|revision| in_amdgpu_ids(list, 0x747e, revision)),
            [Some("Small card".into()), None]
        );
    }

    #[test]
    fn a_device_is_looked_up_under_its_own_vendor() {
        let list = "\n1111  One\n\t0001  Chip [Card]\n# note\n\t\t0002 0002  Board\n2222  Two\n\t0002  Other\n";
        assert_eq!([1, 2].map(|device| in_pci_ids(list, 0x1111, device)), [Some("Card".into()), None]);
    }
}
