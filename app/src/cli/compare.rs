//! `compare`.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use frameglass_backend::analysis::compare::{Change, Comparison, Run};
use frameglass_backend::import::Purpose;
use frameglass_backend::report::html;

use super::formulas::Formulas;
use super::{Common, table, tell, warn};

#[derive(clap::Args)]
pub struct Compare {
    /// Runs after the change: sessions or other tools' logs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Runs of the baseline
    #[arg(long, required = true, num_args = 1.., value_name = "FILE")]
    against: Vec<PathBuf>,
    /// Exit with 1 if the average is surely slower, and by more than this, such as 3%
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_if_slower: Option<f64>,
    /// Also write a page with the curves
    #[arg(short, long, value_name = "OUT.html")]
    output: Option<PathBuf>,
    #[command(flatten)]
    formulas: Formulas,
}

fn parse_percent(text: &str) -> Result<f64> {
    let percent = text.trim_end_matches('%').trim().parse().ok();
    percent.filter(|percent| (0.0..100.0).contains(percent)).ok_or_else(|| anyhow!("give a percentage such as 3%"))
}

impl Compare {
    pub fn execute(self, common: &Common) -> Result<()> {
        let run = |path: &PathBuf| {
            let (mut recording, stream) = common.recording(path, Purpose::Numbers)?;
            self.formulas.add_to(&mut recording.store)?;
            let run = Run::new(path.display().to_string(), recording.store.focus(stream))?;
            recording.warnings().into_iter().for_each(|warning| warn(format_args!("{}: {warning}", path.display())));
            Ok(run)
        };
        let side = |paths: &[PathBuf]| {
            // The same run twice would pass for two that agree.
            let same = |path: &PathBuf| {
                paths.iter().filter(|other| other.canonicalize().ok() == path.canonicalize().ok()).count()
            };
            let runs = paths.iter().map(run).collect::<Result<Vec<_>>>()?;
            let repeated = paths.iter().find(|path| same(path) > 1);
            repeated.map_or(Ok(runs), |path| Err(anyhow!("{} is given twice on one side", path.display())))
        };
        let comparison = Comparison::new(side(&self.files)?, side(&self.against)?);
        if let Some(path) = &self.output {
            html::save(path, &html::of_comparison(&comparison))?;
            tell(format_args!("Wrote {}", path.display()));
        }
        common.print(&comparison, || text(&comparison))?;
        if let Some(percent) = self.fail_if_slower {
            ensure!(comparison.avg_fps.interval_percent.is_some(), "these runs cannot be compared");
            ensure!(!comparison.is_slower_by(percent), "it is slower by more than {percent} %");
        }
        Ok(())
    }
}

fn text(comparison: &Comparison) -> Vec<String> {
    let mut lines = vec![comparison.headline.clone()];
    lines.extend(comparison.caveat.map(str::to_owned));
    lines.push(format!("\n{}", comparison.title()));
    lines.extend(table(
        [Change::HEADINGS.map(str::to_owned)].into_iter().chain(comparison.changes().map(Change::cells)),
    ));
    if !comparison.setup_differences.is_empty() {
        lines.push("\nWhat differed in the set-up".to_owned());
        let differences = comparison.setup_differences.iter();
        lines.extend(table(
            differences
                .map(|it| [format!("  {}", it.name), format!("was {}", it.baseline), format!("is {}", it.value)]),
        ));
    }
    lines
}
