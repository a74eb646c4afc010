//! `setup`.

use std::path::PathBuf;

use anyhow::Result;
use frameglass_backend::sources::nvidia_pm::install;

use super::{folders, tell};

#[derive(clap::Args)]
pub struct Setup {
    part: Part,
    /// Install from this file or folder instead of the network
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// Remove the part again
    #[arg(long, conflicts_with = "from")]
    remove: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// NVIDIA's CUPTI library, for hardware counters
    NvidiaCounters,
}

impl Setup {
    pub fn execute(self) -> Result<()> {
        let folders = folders()?;
        match self.part {
            Part::NvidiaCounters if self.remove => report_removed(&install::remove(&folders)?),
            Part::NvidiaCounters => {
                tell(format_args!("Installed into {}", install::install(&folders, self.from.as_deref())?.display()))
            }
        }
        Ok(())
    }
}

fn report_removed(paths: &[PathBuf]) {
    if paths.is_empty() {
        tell("It was not installed");
    }
    paths.iter().for_each(|path| tell(format_args!("Removed {}", path.display())));
}
