//! `setup`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use frameglass_backend::setup::{self, Order, Part};

use super::{folders, tell};

#[derive(clap::Args)]
pub struct Setup {
    #[arg(value_parser = parts())]
    part: &'static Part,
    /// Install from this file or folder instead of the network
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// Remove the part again
    #[arg(long, conflicts_with = "from")]
    remove: bool,
}

fn parts() -> impl TypedValueParser<Value = &'static Part> {
    let names = PossibleValuesParser::new(setup::parts().map(|part| PossibleValue::new(part.name).help(part.about)));
    names.try_map(|name| setup::named(&name).ok_or("there is no such part"))
}

impl Setup {
    pub fn execute(self) -> Result<()> {
        if !self.remove {
            tell((self.part.install)(&Order {
                folders: &folders()?,
                probe: crate::PROBE,
                from: self.from.as_deref(),
            })?);
            return Ok(());
        }
        let removed = (self.part.remove)(&folders()?)?;
        if removed.is_empty() {
            tell("It was not installed");
        }
        removed.iter().for_each(|path| tell(format_args!("Removed {}", path.display())));
        Ok(())
    }
}
