//! Tesla's shader clock, which its ceiling needs and only debugfs or the user can tell.

use super::Problem;
use crate::event::Reason;
use crate::files::{FileError, Folders};
use crate::launch::own_command;
use crate::settings::Settings;
use crate::sources::{Context, Fix};

const MHZ: std::ops::RangeInclusive<u32> = 100..=3000;

/// Reads a clock as people type it, with or without its unit.
pub fn parse(text: &str) -> Result<u32, String> {
    let mhz = text.to_lowercase().trim().trim_end_matches("mhz").trim().parse().ok().filter(|mhz| MHZ.contains(mhz));
    mhz.ok_or_else(|| format!("the clock must be a whole number of MHz from {} to {}", MHZ.start(), MHZ.end()))
}

/// The clock that the user gave.
pub fn given_mhz(folders: &Folders) -> Option<u32> {
    Settings::load(folders).ok()?.shader_clock_mhz.filter(|mhz| MHZ.contains(mhz))
}

pub fn give(folders: &Folders, mhz: Option<u32>) -> Result<Option<String>, FileError> {
    Settings::change(folders, |settings| settings.shader_clock_mhz = mhz)
}

/// The row of the current clocks reads `AC: core 550 MHz shader 1375 MHz memory 900 MHz`.
fn in_pstate(text: &str) -> Option<u32> {
    let row = text.lines().find(|line| line.starts_with("AC:") || line.starts_with("DC:"))?;
    parse(row.split_whitespace().skip_while(|word| *word != "shader").nth(1)?).ok()
}

/// Reading debugfs wakes the GPU, and keeps it awake.
pub(super) fn mhz(context: &Context) -> Option<u32> {
    given_mhz(&context.folders).or_else(|| {
        let card = context.gpu.as_ref().filter(|_| context.require_awake().is_ok())?.node_folder("card")?;
        let minor = card.file_name()?.to_str()?.strip_prefix("card")?;
        in_pstate(&std::fs::read_to_string(context.root.join(format!("sys/kernel/debug/dri/{minor}/pstate"))).ok()?)
    })
}

pub(super) fn unknown() -> Problem {
    let advice = "Enter it above the list of counters, or run this with the shader figure from the AC row of /sys/kernel/debug/dri/*/pstate";
    Problem::new(Reason::Unsupported, "The shader clock is not known, so instructions have no ceiling")
        .with_fix(Fix::by_hand(advice, &own_command("setup shader-clock --mhz MHZ")))
}

#[cfg(test)]
mod tests {
    use super::in_pstate;

    #[test]
    fn the_clock_is_that_of_the_current_row() {
        let levels =
            "03: core 169 MHz shader 338 MHz memory 100 MHz\n0f: core 650 MHz shader 1625 MHz memory 900 MHz\n";
        assert_eq!(in_pstate(&format!("{levels}AC: core 399 MHz shader 810 MHz memory 399 MHz\n")), Some(810));
        assert_eq!([levels, "DC: core 0 MHz shader 0 MHz"].map(in_pstate), [None, None]);
    }
}
