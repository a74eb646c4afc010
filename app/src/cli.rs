//! The command line. Results go to standard output and everything else to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use clap::{Args, Parser, Subcommand};
use frameglass_backend::event::TableId;
use frameglass_backend::files::Folders;
use frameglass_backend::gpu::{self, Gpu};
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::remote::{Link, Route};
use frameglass_backend::session::Recording;
use frameglass_backend::sources::{Context, Fix, Problem};

use crate::ui::{self, Start};

mod compare;
mod control;
mod counters;
mod export;
mod formulas;
mod game;
mod library;
mod machine;
mod range;
mod record;
mod report;
mod serve;
mod setup;

/// A GPU performance monitor for Linux players. With no command, it opens the window.
#[derive(Parser)]
#[command(version)]
pub struct Arguments {
    /// Sessions or other tools' files to open instead of the live view
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// The GPU, by its number in `devices`, its PCI address or part of its name
    #[arg(long, global = true)]
    gpu: Option<String>,
    /// The frame stream, by its number in `report`, its process id, name or swap chain [default: the game's]
    #[arg(long, global = true)]
    stream: Option<String>,
    /// Ignore a recording's trim and exclusions
    #[arg(long, global = true)]
    whole: bool,
    /// Watch another machine, through your ssh
    #[arg(long, global = true, value_name = "HOST")]
    remote: Option<String>,
    /// Where Frameglass is on that machine
    #[arg(long, global = true, value_name = "PATH", requires = "remote")]
    remote_program: Option<String>,
    /// Read the GPU's counters through a sampler that pkexec starts as root
    #[arg(long, global = true, conflicts_with = "remote")]
    as_root: bool,
    /// Read sys/ and proc/ under this folder
    #[arg(long, global = true, value_name = "DIR", default_value = "/")]
    root: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Replay a real recording in the window
    Demo,
    /// Start a game with the probe loaded; in Steam: frameglass run -- %command%
    Run(game::Run),
    /// Record with no window, until the time is up, the game ends or Ctrl-C
    Record(record::Record),
    /// Record, mark or save in a monitor that is running; bind these to keys
    #[command(subcommand)]
    Control(control::Control),
    /// List GPUs, their readings and their processes
    Devices,
    /// Search the counters of this machine or of another chip
    Counters(counters::Counters),
    /// Show which counters can be counted at once
    Plan(counters::Plan),
    /// Say what limits a recording and why it stuttered, with its statistics
    Report(report::Report),
    /// Write a recording as a table, a trace, a MangoHud log or a picture
    Export(export::Export),
    /// List or search the recordings in the library
    Library(library::Library),
    /// Give a recording a note, trim it or exclude ranges, without changing its file
    Edit(library::Edit),
    /// Move recordings to the trash
    Delete(library::Delete),
    /// Say whether runs are faster or slower than a baseline
    Compare(compare::Compare),
    /// Say what works here, what does not, and how to fix it
    Doctor(machine::Doctor),
    /// Install an optional part for this user
    Setup(setup::Setup),
    /// Sample for another Frameglass, over standard input and output
    Serve(serve::Serve),
}

impl Arguments {
    pub fn execute(self) -> Result<ExitCode> {
        let common = &self.common;
        let samples = matches!(self.command, None | Some(Command::Record(_) | Command::Counters(_) | Command::Plan(_)));
        ensure!(
            samples || (common.remote.is_none() && !common.as_root),
            "--remote and --as-root are for the window, record, counters and plan"
        );
        if matches!(self.command, None | Some(Command::Record(_)))
            && let Err(error) = crate::PROBE.refresh_installed(&folders()?)
        {
            warn(format_args!("the installed probe is of another build, and cannot be replaced: {error}"));
        }
        if matches!(self.command, Some(Command::Report(_) | Command::Export(_) | Command::Compare(_))) {
            crate::heap::grow_quickly();
        } else if self.command.is_none() {
            ui::lower_priority_of_shared_work();
        }
        match self.command {
            Some(Command::Run(run)) => return Ok(run.execute()),
            Some(Command::Record(record)) => return record.execute(common),
            None => open_window(common, &self.files),
            Some(Command::Demo) => ui::run(common.machine()?, Start::Demo),
            Some(Command::Control(control)) => control.execute(common),
            Some(Command::Devices) => machine::devices(common),
            Some(Command::Counters(counters)) => counters.execute(common),
            Some(Command::Plan(plan)) => plan.execute(common),
            Some(Command::Report(report)) => report.execute(common),
            Some(Command::Export(export)) => export.execute(common),
            Some(Command::Library(library)) => library.execute(common),
            Some(Command::Edit(edit)) => edit.execute(common),
            Some(Command::Delete(delete)) => delete.execute(),
            Some(Command::Compare(compare)) => compare.execute(common),
            Some(Command::Doctor(doctor)) => return doctor.execute(common),
            Some(Command::Setup(setup)) => setup.execute(),
            Some(Command::Serve(serve)) => serve.execute(common),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}

fn open_window(common: &Common, files: &[PathBuf]) -> Result<()> {
    let open = |path: &PathBuf| {
        common.recording(path, Purpose::Plots).map(|(recording, stream)| (path.clone(), recording, stream))
    };
    let files: Vec<_> = files.iter().map(open).collect::<Result<_>>()?;
    ui::run(common.machine()?, if files.is_empty() { Start::Live } else { Start::Files(files) })
}

impl Common {
    /// This machine with the chosen GPU, and all its GPUs.
    fn machine(&self) -> Result<(Context, Vec<Gpu>)> {
        if let Some(host) = &self.remote {
            let link = Link::open(Route::ssh(host, self.remote_program.as_deref()), self.gpu.clone())?;
            let context = Context::new(self.root.clone(), folders()?, link.setup().gpu);
            return Ok((Context { is_gpu_chosen: true, link: Some(link), ..context }, Vec::new()));
        }
        ensure!(self.root.is_dir(), "the root {} is not a folder", self.root.display());
        let gpus = gpu::discover(&self.root);
        let context = Context::new(self.root.clone(), folders()?, gpu::choose(&gpus, self.gpu.as_deref())?);
        let mut link = None;
        if self.as_root {
            let route = Route::root(&context)?;
            tell(format_args!("Running {}", route.command_line()));
            link = Some(context.start_root_sampler(route)?);
        }
        Ok((Context { is_gpu_chosen: self.gpu.is_some() || self.as_root, link, ..context }, gpus))
    }

    fn recording(&self, path: &std::path::Path, purpose: Purpose) -> Result<(Recording, Option<TableId>)> {
        let open = if self.whole { import::open_whole } else { import::open };
        let recording = open(path, &folders()?, purpose)?;
        gpu::choose(recording.store.setup.gpu.as_slice(), self.gpu.as_deref())?;
        let stream = recording.store.choose_stream(self.stream.as_deref())?;
        Ok((recording, stream))
    }

    /// Prints `value` as JSON if that was asked for, and otherwise the lines that `text` makes.
    fn print(&self, value: &impl serde::Serialize, text: impl FnOnce() -> Vec<String>) -> Result<()> {
        let lines = if self.json { vec![serde_json::to_string_pretty(value)?] } else { text() };
        let mut output = io::BufWriter::new(io::stdout().lock());
        lines.iter().try_for_each(|line| writeln!(output, "{}", line.trim_end()))?;
        Ok(output.flush()?)
    }
}

fn folders() -> Result<Folders> {
    Folders::from_environment().context("there is no folder for Frameglass's files; set HOME")
}

/// Unlike `eprintln`, this does not panic when nobody listens, which would end a recording.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

fn warn(message: impl Display) {
    tell(format_args!("warning: {message}"));
}

fn with_fix(message: &str, fix: Option<&Fix>) -> String {
    fix.map_or_else(|| message.to_owned(), |fix| format!("{message}\n  {}:\n    {}", fix.advice, fix.command))
}

fn explain(problem: &Problem) -> String {
    with_fix(&problem.message, problem.fix.as_ref())
}

/// Lines with their cells lined up.
fn table<const COLUMNS: usize>(rows: impl IntoIterator<Item = [String; COLUMNS]>) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [_; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count().min(100)).max().unwrap_or(0));
    rows.iter().map(|row| row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect()).collect()
}
