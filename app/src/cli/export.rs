//! `export`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use frameglass_backend::export::{self, By};
use frameglass_backend::import::Purpose;

use super::{Common, tell, warn};

/// Extensions that promise another format, which would be a lie on a CSV file.
const OTHER_EXTENSIONS: [&str; 9] =
    ["json", "parquet", "perfetto", "pftrace", "perfetto-trace", "html", "png", "xlsx", "tsv"];

#[derive(clap::Args)]
pub struct Export {
    file: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// A row for each frame, sample or period such as 100ms [default: frame, or sample if there are no frames]
    #[arg(long, value_parser = parse_by)]
    by: Option<By>,
    /// The format, whatever OUT's extension
    #[arg(long, value_parser = ["csv"])]
    format: Option<String>,
    /// Export only this counter or role; may be repeated
    #[arg(long, value_name = "ID")]
    counter: Vec<String>,
    #[command(flatten)]
    formulas: super::formulas::Formulas,
}

fn parse_by(text: &str) -> Result<By> {
    Ok(match (text, humantime::parse_duration(text)) {
        ("frame", _) => By::Frame,
        ("sample", _) => By::Sample,
        (_, Ok(period)) if (100..=86_400_000_000).contains(&period.as_micros()) => By::Period(period.as_nanos() as i64),
        _ => bail!("give frame, sample, or a period from 100us to 24h such as 100ms"),
    })
}

impl Export {
    pub fn execute(self, common: &Common) -> Result<()> {
        let extension = self.output.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let promises_other = self.format.is_none() && OTHER_EXTENSIONS.contains(&extension.as_str());
        ensure!(!promises_other, "Frameglass exports CSV, not {extension}; end the name in .csv");
        let (mut recording, stream) = common.recording(&self.file, Purpose::Numbers)?;
        self.formulas.add_to(&mut recording.store)?;
        let export = export::Export::new(&recording.store, stream, self.by, &self.counter)?;
        if self.output == Path::new("-") {
            export.write(&mut std::io::stdout().lock())?;
        } else {
            tell(format_args!("Wrote {} rows to {}", export.save(&self.output)?, self.output.display()));
        }
        recording.warnings().into_iter().for_each(warn);
        Ok(())
    }
}
