//! The user's own counters, for the commands that read a recording.

use anyhow::{Context, Result};
use frameglass_backend::counter::{Catalogue, Custom, custom};
use frameglass_backend::presets::Presets;
use frameglass_backend::store::Store;

#[derive(clap::Args)]
pub struct Formulas {
    /// A counter of your own, which gets the id my.NAME; may be repeated
    #[arg(long, value_name = "NAME=FORMULA")]
    formula: Vec<Custom>,
    /// Add the formulas of this preset, where the recording has their counters
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
}

impl Formulas {
    pub fn add_to(&self, store: &mut Store) -> Result<()> {
        if let Some(name) = &self.preset {
            custom::merge(&mut store.setup.formulas, Presets::new(&super::folders()?).find(name)?.load()?.formulas);
        }
        custom::merge(&mut store.setup.formulas, self.formula.iter().cloned());
        check(&self.formula, &store.catalogue())
    }
}

pub fn check(formulas: &[Custom], catalogue: &Catalogue) -> Result<()> {
    let check = |custom: &Custom| custom.check(catalogue).with_context(|| format!("in the formula {:?}", custom.name));
    formulas.iter().try_for_each(check)
}
