//! `counters` and `plan`.

use anyhow::{Result, anyhow, ensure};
use frameglass_backend::counter::{Catalogue, Counter, Pick, search};
use frameglass_backend::presets::Presets;
use frameglass_backend::sources;

use super::{Common, explain, folders, table, tell, warn};

#[derive(clap::Args)]
pub struct Counters {
    /// Words to look for in ids, names and meanings
    query: Vec<String>,
    /// A chip that this machine need not have, such as AD102
    #[arg(long)]
    chip: Option<String>,
}

#[derive(clap::Args)]
pub struct Plan {
    /// Counters or roles
    #[arg(value_name = "ID", required_unless_present = "preset")]
    ids: Vec<String>,
    /// Start with the counters of a preset
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// A chip that this machine need not have, such as AD102
    #[arg(long)]
    chip: Option<String>,
}

fn catalogue(common: &Common, chip: Option<&str>) -> Result<Catalogue> {
    let (context, _) = common.machine()?;
    if let Some(chip) = chip {
        return sources::catalogue_of_chip(&context, chip).map_err(|problem| anyhow!(explain(&problem)));
    }
    let (catalogue, problems) = sources::catalogue(&context);
    problems.iter().map(explain).for_each(warn);
    Ok(catalogue)
}

impl Counters {
    pub fn execute(self, common: &Common) -> Result<()> {
        let (catalogue, query) = (catalogue(common, self.chip.as_deref())?, self.query.join(" "));
        let unlisted = catalogue.unlisted(&query);
        let found = search::search(&query, catalogue.available().chain(&unlisted));
        if found.is_empty() {
            tell(format_args!("No counter matches \"{}\"", query.escape_debug()));
        }
        let json = |counter: &&Counter| {
            serde_json::json!({
                "id": counter.id, "name": counter.name, "description": counter.description, "unit": counter.unit,
                "group": counter.group, "max": counter.max, "role": counter.role, "listing": counter.listing,
            })
        };
        let line = |counter: &&Counter| {
            let name = if counter.id.contains(counter.name.split(',').next().unwrap_or_default()) {
                String::new()
            } else {
                format!("{}: ", counter.name)
            };
            [counter.id.clone(), counter.unit.0.clone(), format!("{name}{}", counter.description)]
        };
        common.print(&found.iter().map(json).collect::<Vec<_>>(), || table(found.iter().map(line)))
    }
}

impl Plan {
    pub fn execute(self, common: &Common) -> Result<()> {
        let catalogue = catalogue(common, self.chip.as_deref())?;
        let preset = self.preset.map(|name| anyhow::Ok(Presets::new(&folders()?).find(&name)?.load()?)).transpose()?;
        let picks: Vec<_> =
            preset.unwrap_or_default().tracks.into_iter().chain(self.ids.iter().map(|id| Pick::plain(id))).collect();
        for pick in &picks {
            let unavailable = catalogue.require(&pick.id)?.unavailable.clone();
            ensure!(unavailable.is_none(), "{} is not available: {}", pick.id, unavailable.unwrap_or_default());
        }
        let plan = catalogue.plan(&picks);
        common.print(&plan, || {
            let pass = |(index, ids): (usize, &Vec<String>)| {
                format!("Pass {} of {}\n  {}", index + 1, plan.passes.len(), ids.join("\n  "))
            };
            plan.passes.iter().enumerate().map(pass).collect()
        })?;
        ensure!(
            plan.impossible.is_empty(),
            "these need several passes even alone, and cannot be sampled: {}",
            plan.impossible.join(", ")
        );
        Ok(())
    }
}
