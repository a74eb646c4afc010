//! `export`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use frameglass_backend::counter::Pick;
use frameglass_backend::export::{self, By, Choice, Progress};
use frameglass_backend::import::Purpose;
use frameglass_backend::report::html;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::range::Range;
use super::{Common, tell, warn};
use crate::ui::{Output, Picture};

/// Extensions that promise a format which is not written, and would be a lie on a CSV file.
const OTHER_EXTENSIONS: [&str; 7] = ["xlsx", "xls", "ods", "tsv", "jpg", "svg", "pdf"];
const BAR_PERIOD: Duration = Duration::from_millis(100);
const BAR_STEPS: f32 = 1000.0;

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
    #[arg(long, ignore_case = true, value_parser = format_parser())]
    format: Option<Output>,
    /// Export only this counter or role; may be repeated
    #[arg(long, value_name = "ID")]
    counter: Vec<String>,
    #[command(flatten)]
    range: Range,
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

fn format_parser() -> impl TypedValueParser<Value = Output> {
    PossibleValuesParser::new(["csv", "json", "parquet", "perfetto", "mangohud", "png"])
        .map(|name| Output::all().find(|it| it.name().eq_ignore_ascii_case(&name)).unwrap_or_default())
}

impl Export {
    pub fn execute(self, common: &Common) -> Result<()> {
        let extension = self.output.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        ensure!(
            self.format.is_some() || !OTHER_EXTENSIONS.contains(&extension.as_str()),
            "Frameglass exports CSV, JSON, Parquet, Perfetto, MangoHud, PNG and HTML, not {extension}; end the name in .csv"
        );
        let output = self.format.or_else(|| Output::of_path(&self.output)).unwrap_or_default();
        let purpose = if matches!(output, Output::Data(_)) { Purpose::Numbers } else { Purpose::Plots };
        let (mut recording, stream) = common.recording(&self.file, purpose)?;
        self.formulas.add_to(&mut recording.store)?;
        let (range, is_to_stdout) = (self.range.in_store(&recording.store)?, self.output == Path::new("-"));

        let Output::Data(format) = output else {
            let catalogue = recording.store.catalogue();
            self.counter.iter().try_for_each(|id| catalogue.require(id).map(drop))?;
            recording.warnings().into_iter().for_each(warn);
            let mut tracks: Vec<_> = self.counter.iter().map(|id| Pick::plain(id)).collect();
            tracks.is_empty().then(|| tracks.clone_from(&recording.store.setup.tracks));
            let bytes = match output {
                Output::Report => html::of_range(&recording.store, stream, range, &tracks).into_bytes(),
                _ => Picture::of_file(self.file.clone(), recording, stream, range, tracks).png()?,
            };
            if is_to_stdout {
                return Ok(std::io::stdout().write_all(&bytes)?);
            }
            export::save(&self.output, Some(&self.file), |file| file.write_all(&bytes))?;
            tell(format_args!("Wrote {}", self.output.display()));
            return Ok(());
        };
        let choice = Choice { format, by: self.by, counters: self.counter, range };
        let (export, progress) = (export::Export::new(&recording.store, stream, &choice)?, Progress::default());
        if is_to_stdout {
            export.write(&mut std::io::stdout(), &progress)?;
        } else {
            // Stopping in good order removes the half-written file. A second signal does not wait for that.
            for signal in [SIGINT, SIGTERM, SIGHUP] {
                signal_hook::flag::register_conditional_default(signal, progress.cancelled.clone())?;
                signal_hook::flag::register(signal, progress.cancelled.clone())?;
            }
            tell(with_bar(&progress, || export.save(&self.output, Some(&self.file), &progress))?);
        }
        recording.warnings().into_iter().for_each(warn);
        Ok(())
    }
}

/// The bar shows only on a terminal, and only once the work has taken a moment.
fn with_bar<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("Exporting {wide_bar} {percent} %, {eta} left; Ctrl-C cancels");
    let bar = ProgressBar::new(BAR_STEPS as u64).with_style(style.expect("the template is valid"));
    let (working, ended) = crossbeam_channel::bounded::<()>(0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while ended.recv_timeout(BAR_PERIOD).is_err_and(|error| error.is_timeout()) {
                bar.set_position((progress.share() * BAR_STEPS) as u64);
            }
            bar.finish_and_clear();
        });
        let _working = working;
        work()
    })
}
