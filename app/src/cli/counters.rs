//! `counters` and `plan`.

use anyhow::{Result, bail, ensure};
use frameglass_backend::counter::{Catalogue, Counter, Listing, Pick, search};
use frameglass_backend::presets::Presets;
use frameglass_backend::sources::{self, Context, perf_monitor};

use super::{Common, explain, table, tell, warn};

#[derive(clap::Args)]
pub struct Counters {
    /// Words to look for in ids, names and meanings
    query: Vec<String>,
    /// A chip that this machine need not have, such as AD102, nve4 or icl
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
    /// A chip that this machine need not have, such as AD102, nve4 or icl
    #[arg(long)]
    chip: Option<String>,
}

/// `words` are what was asked for.
fn catalogue(context: &Context, chip: Option<&str>, words: &[String]) -> Result<Catalogue> {
    if chip.is_none() && words.iter().any(|word| perf_monitor::needs_game(word)) {
        return Ok(sources::catalogue_of_game(context)?);
    }
    let (catalogue, problems) = match chip.map(|chip| sources::catalogue_of_chip(context, chip)) {
        Some(Ok((catalogue, notice))) => (catalogue, Vec::from_iter(notice)),
        Some(Err(problem)) => bail!(explain(&problem)),
        None => sources::catalogue(context),
    };
    problems.iter().map(explain).for_each(warn);
    Ok(catalogue)
}

impl Counters {
    pub fn execute(self, common: &Common) -> Result<()> {
        let (catalogue, query) =
            (catalogue(&common.machine()?.0, self.chip.as_deref(), &self.query)?, self.query.join(" "));
        let unlisted = catalogue.unlisted(&query);
        let found = search::search(&query, catalogue.available().chain(&unlisted));
        if found.is_empty() {
            tell(format_args!("No counter matches \"{}\"", query.escape_debug()));
        }
        let json = |counter: &&Counter| {
            serde_json::json!({
                "id": counter.id, "name": counter.name, "description": counter.description, "unit": counter.unit,
                "group": counter.group, "max": counter.max, "role": counter.role, "listing": counter.listing,
                "slots": catalogue.slots(&[Pick::plain(&counter.id)]).first(),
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
        let (context, _) = common.machine()?;
        let catalogue = catalogue(&context, self.chip.as_deref(), &self.ids)?;
        let presets = Presets::new(&context.folders)
            .for_gpu(self.chip.as_deref().map(sources::gpu_of_chip).or(context.gpu).as_ref());
        let mut picks =
            self.preset.map(|name| anyhow::Ok(presets.find(&name)?.load()?)).transpose()?.unwrap_or_default().tracks;
        // A preset gives what it can.
        for absent in picks.extract_if(.., |pick| catalogue.plotted(pick).is_none()) {
            warn(format_args!("{} is not available", absent.id));
        }
        let mut unavailable = Vec::new();
        for id in &self.ids {
            let counter = catalogue.require(id)?;
            ensure!(counter.listing != Listing::Internal, "{id} is not known on this machine; name a chip with --chip");
            match &counter.unavailable {
                Some(why) => unavailable.push((id, format!("{id} is not available: {why}"))),
                None => picks.push(Pick::plain(id)),
            }
        }
        let (unavailable, reasons): (Vec<_>, Vec<_>) = unavailable.into_iter().unzip();
        ensure!(!picks.is_empty() || reasons.is_empty(), reasons.join("\n"));
        reasons.into_iter().for_each(warn);
        let (plan, slots) = (catalogue.plan(&picks), catalogue.slots(&picks));
        let mut json = serde_json::to_value(&plan)?;
        for (name, list) in [("slots", serde_json::json!(slots)), ("unavailable", serde_json::json!(unavailable))] {
            if list.get(0).is_some() {
                json[name] = list;
            }
        }
        common.print(&json, || {
            let pass = |(index, ids): (usize, &Vec<String>)| {
                let taken = slots.get(index).into_iter().flatten();
                let taken: String =
                    taken.map(|it| format!(", {} of {} slots {}", it.used, it.count, it.domain)).collect();
                format!("Pass {} of {}{}\n  {}", index + 1, plan.passes.len(), taken.trim_end(), ids.join("\n  "))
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
