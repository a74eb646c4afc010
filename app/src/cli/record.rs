//! `record`: sampling into a file with no window.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitCode};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use crossbeam_channel::{Receiver, bounded};
use frameglass_backend::control::{self, Action, Listener};
use frameglass_backend::counter::plan::Fit;
use frameglass_backend::counter::{Catalogue, Custom, Pick, custom};
use frameglass_backend::event::{Gap, Reason, Subject};
use frameglass_backend::gpu::Follower;
use frameglass_backend::monitor::{Monitor, Rate, RateError, RecordingState, Wish, sleep_on};
use frameglass_backend::presets::{self, Presets};
use frameglass_backend::session::{self, Destination, Recording};
use frameglass_backend::settings::Settings;
use frameglass_backend::sources::{self, Context, Problem};
use frameglass_backend::store::{Store, Table};
use frameglass_backend::time::Span;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{Common, explain, game, tell, warn};
use crate::format;

const CHECK_PERIOD: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Record {
    /// The file to write [default: a new name in the library]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace FILE if it exists
    #[arg(long)]
    force: bool,
    /// A preset's name or file [default: the game's own or Overview, unless counters are given]
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,
    /// A counter or role to record; may be repeated
    #[arg(long, value_name = "ID")]
    counter: Vec<String>,
    /// A counter of your own to record, which gets the id my.NAME; may be repeated
    #[arg(long, value_name = "NAME=FORMULA")]
    formula: Vec<Custom>,
    /// Count counters that do not fit together in turns, as estimates (Intel)
    #[arg(long)]
    take_turns: bool,
    /// Samples per second; each source gets as near as it can
    #[arg(long, value_name = "HZ", value_parser = parse_rate)]
    rate: Option<Rate>,
    /// Stop recording after this long, such as 30s or 2m; a game is left running
    #[arg(long, value_parser = parse_duration)]
    duration: Option<Duration>,
    #[command(flatten)]
    loading: game::Loading,
    /// A game to start; only its frames are recorded
    #[arg(last = true)]
    game: Vec<OsString>,
}

fn parse_rate(text: &str) -> Result<Rate, RateError> {
    text.parse::<f64>().map_err(|_| RateError)?.try_into()
}

fn parse_duration(text: &str) -> Result<Duration> {
    Some(humantime::parse_duration(text)?)
        .filter(|duration| !duration.is_zero())
        .ok_or_else(|| anyhow::anyhow!("it must be longer than zero"))
}

impl Record {
    pub fn execute(self, common: &Common) -> Result<ExitCode> {
        anyhow::ensure!(
            common.remote.is_none() || self.game.is_empty(),
            "start the game on the other machine, with `frameglass run`"
        );
        let signals = catch_signals()?;
        let started = self.start(common);
        if self.game.is_empty() {
            let (monitor, context, follower) = started?;
            self.wait(&monitor, context, follower, &signals, None);
            return finish(common, &monitor).map(|()| ExitCode::SUCCESS);
        }

        let mut command = self.loading.command(&self.game);
        match &started {
            Ok((_, context, _)) => context.claim(&mut command),
            Err(error) => tell(format_args!("error: {error:#}\nThe game starts without being recorded")),
        }
        let mut child = match command.spawn() {
            Ok(child) => child,
            Err(error) => {
                // The file that was made a moment ago holds nothing, and would be in the way of the next try.
                if let Some(Ok(path)) =
                    started.ok().and_then(|(monitor, ..)| monitor.stop_recording()).filter(|_| !self.force)
                {
                    std::fs::remove_file(path)?;
                }
                return Ok(game::not_started(&self.game, &error));
            }
        };
        let (mut is_saved, mut signal) = (false, None);
        if let Ok((monitor, context, follower)) = started {
            signal = self.wait(&monitor, context, follower, &signals, Some(&mut child));
            is_saved = finish(common, &monitor).inspect_err(|error| tell(format_args!("error: {error:#}"))).is_ok();
        }
        let status = wait_for_game(&mut child, signal, &signals)?;
        Ok(if status.success() && !is_saved { ExitCode::FAILURE } else { game::exit_code(status) })
    }

    fn start(&self, common: &Common) -> Result<(Arc<Monitor>, Context, Follower)> {
        let (mut context, gpus) = common.machine()?;
        if !self.game.is_empty() {
            context.make_private();
        }
        let presets = Presets::new(&context.folders).for_gpu(context.gpu.as_ref());
        let programs = self.game.iter().rev().filter_map(|word| Path::new(word).file_name()?.to_str());
        let mut of_games = Settings::load(&context.folders).map(|settings| settings.game_presets).unwrap_or_default();
        let of_game = programs.filter_map(|name| of_games.remove(name)).find(|name| presets.named(name).is_some());
        let usual = self.counter.is_empty().then_some(of_game.as_deref().unwrap_or(presets::DEFAULT));
        let preset = self.preset.as_deref().or(usual);
        let preset = preset.map(|name| anyhow::Ok(presets.find(name)?.load()?)).transpose()?.unwrap_or_default();
        let ids = self.counter.iter().cloned().chain(self.formula.iter().map(Custom::id));
        let named: Vec<_> = ids.map(|id| Pick { take_turns: self.take_turns, ..Pick::plain(&id) }).collect();
        let mut formulas = preset.formulas;
        custom::merge(&mut formulas, self.formula.iter().cloned());
        let wish = Wish { picks: [&preset.tracks[..], &named].concat(), formulas, rate: self.rate.or(preset.rate_hz) };

        let monitor = Monitor::start(sources::all(&context), context.setup(), wish.clone(), Duration::ZERO)?;

        monitor.catch_up();
        let mut problems: Vec<_> =
            monitor.health().into_iter().filter_map(|health| Some((health.source, health.problem?))).collect();
        let asleep = problems.extract_if(.., |(_, problem)| problem.reason == Reason::Asleep).last();
        problems.iter().for_each(|(source, problem)| warn(format_args!("{source}: {}", explain(problem))));
        let catalogue = monitor.catalogue().with_customs(&wish.formulas);
        match asleep {
            // It cannot list its counters yet. What was asked for is read once it wakes.
            Some((_, problem)) => {
                warn(problem);
                let unknown = named.iter().filter_map(|pick| catalogue.require(&pick.id).err());
                unknown.for_each(|unknown| warn(format_args!("unless the GPU has it, {unknown}")));
            }
            None => {
                super::formulas::check(&self.formula, &catalogue)?;
                check_picks(&catalogue, &wish.picks, &named)?;
            }
        }

        let game_name = self.game.first().and_then(|game| Path::new(game).file_name()?.to_str());
        let destination = match self.output.clone() {
            Some(path) if self.force => Destination::Overwrite(path),
            Some(path) => Destination::New(path),
            None => session::new_name(&context.folders, game_name),
        };
        tell(format_args!("Recording to {}", monitor.start_recording(destination)?.display()));
        let follower = Follower::new(&context, gpus);
        Ok((Arc::new(monitor), context, follower))
    }

    /// Returns the signal, if one ended the wait.
    fn wait(
        &self,
        monitor: &Arc<Monitor>,
        mut context: Context,
        mut follower: Follower,
        signals: &Receiver<i32>,
        mut child: Option<&mut Child>,
    ) -> Option<i32> {
        let marked = Arc::downgrade(monitor);
        let mark = move |action| match action {
            Action::Mark(label) => Some(Ok(control::mark(&*marked.upgrade()?, &label))),
            _ => None,
        };
        let _listener = Listener::start(&context.folders, mark).map_err(warn);
        let (start, mut space) = (Instant::now(), session::SpaceWatch::default());
        loop {
            if let Some(warning) = space.check(&monitor.recording()) {
                warn(&warning);
                // Under Steam nobody reads the terminal.
                crate::desktop::notify(warning);
            }
            // The end of a game is waited for, and must be seen soon.
            let period = Duration::from_millis(if child.is_some() { 250 } else { 1000 });
            let left = self.duration.map_or(period, |duration| duration.saturating_sub(start.elapsed()));
            if let Ok(signal) = sleep_on(signals, Instant::now() + left.min(period)) {
                return Some(signal);
            }
            if let Some(gpu) = follower.better_gpu(&context) {
                tell(format_args!("Recording {} from here on; --gpu keeps to one GPU", gpu.name));
                sources::switch_gpu(monitor, &mut context, gpu).unwrap_or_else(warn);
            }
            // A launcher may exit and leave the game that it started running.
            let has_ended = child.as_mut().is_some_and(|child| !matches!(child.try_wait(), Ok(None)))
                && context.games.lock().is_empty()
                && {
                    monitor.catch_up();
                    context.games.lock().is_empty()
                };
            if left.is_zero() || has_ended || monitor.recording() == RecordingState::Failed {
                return None;
            }
        }
    }
}

fn catch_signals() -> std::io::Result<Receiver<i32>> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let (sender, receiver) = bounded(4);
    std::thread::spawn(move || signals.forever().try_for_each(|signal| sender.send(signal)));
    Ok(receiver)
}

/// Counters that were named must be recordable together. A preset may come from another GPU, and gives what it can.
fn check_picks(catalogue: &Catalogue, picks: &[Pick], named: &[Pick]) -> Result<()> {
    let mut unavailable = Vec::new();
    let all_fit = catalogue.fits(picks);
    for (index, pick) in picks.iter().enumerate() {
        let complaint = match catalogue.require(&pick.id) {
            Err(unknown) => unknown.to_string(),
            Ok(counter) if counter.unavailable.is_some() => {
                unavailable.push(pick.id.as_str());
                continue;
            }
            Ok(_) if all_fit => continue,
            Ok(_) => match catalogue.fit(&picks[..index], pick) {
                Fit::Fits => continue,
                Fit::InsteadOf(others) => format!(
                    "{} does not fit in one pass with the others; drop it, or drop {}{}",
                    pick.id,
                    others.join(" and "),
                    if catalogue.can_take_turns(pick) { ", or pass --take-turns" } else { "" }
                ),
                Fit::Never => format!("{} needs several passes, so it cannot be sampled while a game runs", pick.id),
            },
        };
        if named.contains(pick) { bail!(complaint) } else { warn(complaint) }
    }
    if !unavailable.is_empty() {
        warn(format_args!("not available on this machine: {}", unavailable.join(", ")));
    }
    Ok(())
}

fn finish(common: &Common, monitor: &Monitor) -> Result<()> {
    let path = monitor.stop_recording().expect("a recording was started")?;
    let store = Recording::open(&path).map(|recording| recording.store).unwrap_or_default();
    let (frames, seconds) =
        (store.streams().into_iter().map(Table::len).sum::<usize>(), store.span().map_or(0.0, |span| span.seconds()));
    let sources = monitor.health();
    // What went wrong after the start, such as a game that had to be restarted for a counter.
    let mut gaps: Vec<_> =
        store.gaps().iter().filter(|gap| is_about_game(&store, gap)).map(|gap| &gap.detail).collect();
    gaps.dedup();
    gaps.into_iter().for_each(warn);
    store.focus(store.choose_stream(None)?).cross_check_gpu_time(Span::ALL).unwrap_or_else(warn);
    let is_failing = |problem: &&Problem| problem.reason == Reason::Failed;
    let failing =
        sources.iter().filter_map(|health| Some((health.source, health.problem.as_ref().filter(is_failing)?)));
    failing.for_each(|(source, problem)| warn(format_args!("{source}, at the end: {}", problem.message)));
    let lost: u64 = sources.iter().map(|health| health.lost).sum();
    tell(format_args!(
        "Saved {} with {frames} frames in {}; samples lost: {lost}",
        path.display(),
        format::length(seconds)
    ));
    if frames == 0 {
        tell(
            "No frames arrived. Frameglass sees Vulkan and OpenGL games that are started with `frameglass run --` or `frameglass record --`, unless the never-attach list names them; `frameglass doctor` says more",
        );
    }
    let summary = serde_json::json!({
        "file": path.to_string_lossy(), "frames": frames, "duration_s": seconds, "cpu_seconds": monitor.cpu_seconds(), "sources": sources,
    });
    common.print(&summary, Vec::new)
}

fn is_about_game(store: &Store, gap: &Gap) -> bool {
    store.table(gap.table).is_some_and(|table| matches!(table.spec.subject, Subject::Process(_)))
}

/// Passes signals on, since whoever started us as the game's wrapper sends them here.
fn wait_for_game(
    child: &mut Child,
    mut signal: Option<i32>,
    signals: &Receiver<i32>,
) -> std::io::Result<std::process::ExitStatus> {
    if signal.is_none() && child.try_wait()?.is_none() {
        tell("Waiting for the game to end");
    }
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Some(signal) = signal.and_then(Signal::from_named_raw) {
            kill_process(Pid::from_child(child), signal)?;
        }
        signal = signals.recv_timeout(CHECK_PERIOD).ok();
    }
}
