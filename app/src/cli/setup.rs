//! `setup`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use frameglass_backend::setup::Part;

use super::{folders, tell};

#[derive(clap::Args)]
pub struct Setup {
    #[arg(value_parser = parts())]
    part: Part,
    /// Install from this file or folder instead of the network
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// Remove the part again
    #[arg(long, conflicts_with = "from")]
    remove: bool,
}

fn parts() -> impl TypedValueParser<Value = Part> {
    let names =
        PossibleValuesParser::new(Part::ALL.map(Part::about).map(|(name, about)| PossibleValue::new(name).help(about)));
    names.try_map(|name| Part::ALL.into_iter().find(|part| part.about().0 == name).ok_or("there is no such part"))
}

impl Setup {
    pub fn execute(self) -> Result<()> {
        if !self.remove {
            tell(self.part.install(&folders()?, crate::PROBE, self.from.as_deref())?);
            return Ok(());
        }
        let removed = self.part.remove(&folders()?)?;
        if removed.is_empty() {
            tell("It was not installed");
        }
        removed.iter().for_each(|path| tell(format_args!("Removed {}", path.display())));
        Ok(())
    }
}
