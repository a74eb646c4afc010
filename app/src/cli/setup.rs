//! `setup`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser};
use frameglass_backend::setup::{self, Order, Part};
use frameglass_backend::sources::perf_monitor::clock;

use super::{folders, tell};
use crate::desktop::entry;

/// This one is a setting, with nothing to install.
const SHADER_CLOCK: &str = "shader-clock";

#[derive(clap::Args)]
pub struct Setup {
    #[arg(value_parser = parts(), requires_if(SHADER_CLOCK, "clock"))]
    part: String,
    /// Install from this file or folder instead of the network
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// Remove the part again
    #[arg(long, conflicts_with = "from", group = "clock")]
    remove: bool,
    /// The clock for shader-clock
    #[arg(long, value_parser = clock::parse, conflicts_with = "from", group = "clock")]
    mhz: Option<u32>,
    /// For packagers: write the files of `desktop` under this folder, for a program that is on the path
    #[arg(long, value_name = "DIR", conflicts_with_all = ["from", "clock"])]
    into: Option<PathBuf>,
}

fn all_parts() -> impl Iterator<Item = &'static Part> {
    setup::parts().chain([&entry::PART])
}

fn parts() -> PossibleValuesParser {
    let clock = PossibleValue::new(SHADER_CLOCK).help("The shader clock of a Tesla GPU on nouveau, for its ceiling");
    PossibleValuesParser::new(all_parts().map(|part| PossibleValue::new(part.name).help(part.about)).chain([clock]))
}

impl Setup {
    pub fn execute(self) -> Result<()> {
        if let Some(share) = &self.into {
            anyhow::ensure!(self.part == entry::PART.name, "--into is only for {}", entry::PART.name);
            return Ok(entry::write(share, "frameglass")?);
        }
        let Some(part) = all_parts().find(|part| part.name == self.part) else {
            clock::give(&folders()?, self.mhz)?;
            tell(self.mhz.map_or("No shader clock is set".to_owned(), |mhz| format!("The shader clock is {mhz} MHz")));
            return Ok(());
        };
        anyhow::ensure!(self.mhz.is_none(), "--mhz is only for {SHADER_CLOCK}");
        if !self.remove {
            tell((part.install)(&Order { folders: &folders()?, probe: crate::PROBE, from: self.from.as_deref() })?);
            return Ok(());
        }
        let removed = (part.remove)(&folders()?)?;
        if removed.is_empty() {
            tell("It was not installed");
        }
        removed.iter().for_each(|path| tell(format_args!("Removed {}", path.display())));
        Ok(())
    }
}
