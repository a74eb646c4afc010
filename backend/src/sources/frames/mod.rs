//! Frames from the probes in games.

use std::collections::BTreeMap;
use std::time::Duration;

use frameglass_wire::record::{Activity, Api, Present, PresentMode, Timing};

use super::{Context, Problem, Rates, Reader, Request, Source};
use crate::counter::{Counter, Offer};
use crate::event::{Reason, Subject, TableId};
use crate::monitor::Sink;
use crate::store::{PAUSE_NS, frame_columns as columns};
use crate::time::{MILLISECOND, Span};
use games::{Frame, Game, Games};

mod games;
pub mod statistics;
#[cfg(test)]
mod tests;

const LOSS: &str = "The game's frames were overwritten before they were read";

pub fn source(context: &Context) -> Option<Box<dyn Source>> {
    Some(Box::new(Frames(context.clone())))
}

/// The counters of a stream that the probe sends.
pub fn counters() -> Vec<Counter> {
    Counter::built_in(include_str!("counters.ron"))
}

/// The columns of a stream whose frames come with GPU intervals and no CPU time.
pub fn columns_with_gpu_times() -> Vec<Counter> {
    let ids = [columns::TIME, columns::GPU_BUSY, columns::GPU_START, columns::GPU_END];
    counters().into_iter().filter(|counter| ids.contains(&counter.id.as_str())).collect()
}

/// The values for `columns_with_gpu_times`.
pub fn row_with_gpu_times(span: Span, is_first: bool, gpu: Option<Span>) -> [f64; 4] {
    let after_present = |time_ns: i64| (time_ns - span.end_ns) as f64;
    let [busy, start, end] =
        gpu.map_or([f64::NAN; 3], |gpu| [gpu.milliseconds(), after_present(gpu.start_ns), after_present(gpu.end_ns)]);
    [if is_first || span.length_ns() > PAUSE_NS { f64::NAN } else { span.milliseconds() }, busy, start, end]
}

/// The values for the raw ones of `counters`.
fn row(frame: &Frame) -> [f64; 12] {
    let Present { is_first, api, mode, cpu_ns, activity, .. } = frame.present;
    let gpu = frame.gpu.map(|gpu| Span::new(gpu.start_ns, gpu.end_ns)).filter(|gpu| *gpu != Span::default());
    let [time, gpu_span, gpu_start, gpu_end] = row_with_gpu_times(frame.span(), is_first, gpu);
    // What a pause holds is left out of the means, as its length is. Its compiles are what explains it.
    let unless_pause = |value: f64| if frame.span().length_ns() > PAUSE_NS { f64::NAN } else { value };
    let milliseconds = |ns: Option<u64>| unless_pause(ns.map_or(f64::NAN, |ns| ns as f64 / MILLISECOND as f64));
    let of = |part: fn(Activity) -> u32| activity.map(|activity| u64::from(part(activity)));
    let of_vulkan = |part| of(part).filter(|_| api != Api::OpenGl);
    let compiles = activity.and_then(|activity| activity.compiles).map(u64::from);
    let number = |count: Option<u64>| count.map_or(f64::NAN, |count| count as f64);
    [
        time,
        milliseconds(cpu_ns),
        milliseconds(frame.gpu.and_then(|gpu| gpu.busy_ns)),
        gpu_start,
        gpu_end,
        unless_pause(gpu_span),
        milliseconds(of_vulkan(|activity| activity.acquire_ns)),
        milliseconds(of(|activity| activity.present_ns)),
        number(compiles),
        number(compiles.and(of(|activity| activity.compile_us))) / 1000.0,
        number(of_vulkan(|activity| activity.submits.into())),
        number((mode != PresentMode::Unknown).then_some(mode as u64)),
    ]
}

/// A game's API, whether its driver has time stamps, and whether its compiles are seen.
type Abilities = (Api, bool, bool);

/// The counters that frames of this kind never have, and why.
fn lacking((api, has_stamps, sees_compiles): Abilities) -> Vec<(&'static str, &'static str)> {
    let mut lacking = match api {
        Api::Vulkan => vec![],
        Api::Translated => {
            vec![(columns::CPU, "The thread that presents is not the game's own; see the game's busiest thread")]
        }
        Api::OpenGl => vec![
            (columns::GPU_BUSY, "OpenGL cannot tell busy time; see the frame's GPU span and the GPU's load"),
            (columns::ACQUIRE_WAIT, "OpenGL has no acquire call"),
            (columns::SUBMITS, "OpenGL's driver decides when to submit"),
        ],
    };
    let untimed = [columns::GPU_BUSY, columns::GPU_SPAN].into_iter().filter(|_| !has_stamps);
    lacking.extend(untimed.map(|id| (id, "The driver has no time stamps that fit the CPU's clock")));
    let unseen = [columns::COMPILES, columns::COMPILE_TIME].into_iter().filter(|_| !sees_compiles);
    lacking
        .extend(unseen.map(|id| (id, "The game has no shaders, or is linked straight to the calls that compile them")));
    lacking
}

/// Frames wait in their game's ring, and reach the store no more often than this anyway.
const POLL_PERIOD: Duration = Duration::from_millis(200);

struct Frames(Context);

impl Source for Frames {
    fn name(&self) -> &'static str {
        "Frames"
    }

    fn rates(&self) -> Option<Rates> {
        None
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        Ok(Offer::cheap(counters()))
    }

    fn open(&mut self, _: &Request, _: i64, _: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        let columns = counters().into_iter().filter(Counter::is_raw).collect();
        Ok(Box::new(FramesReader { games: Games::listen(&self.0.channel)?, context: self.0.clone(), columns }))
    }
}

struct Window {
    table: TableId,
    last_present_ns: i64,
    /// Those whose gaps are open.
    explained: Option<Abilities>,
}

impl Window {
    fn explain(&mut self, present: &Present, sink: &mut Sink) {
        let sees_compiles = present.activity.is_none_or(|activity| activity.compiles.is_some());
        let kind = (present.api, present.timing != Timing::Unsupported, sees_compiles);
        let before = self.explained.replace(kind);
        if before == Some(kind) {
            return;
        }
        for (id, _) in before.into_iter().flat_map(lacking) {
            sink.set_missing(self.table, Some(id), present.start_ns, None);
        }
        for (id, why) in lacking(kind) {
            sink.set_missing(self.table, Some(id), present.start_ns, Some(&Problem::new(Reason::Unsupported, why)));
        }
    }
}

type Windows = BTreeMap<u16, Window>;

struct FramesReader {
    context: Context,
    columns: Vec<Counter>,
    games: Games<Windows>,
}

impl Reader for FramesReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        self.games.welcome();
        sink.notice = self.games.has_stranger.then(|| {
            Problem::new(Reason::Unsupported, "A game runs the probe of another Frameglass version; restart the game")
        });
        self.games.connected.iter_mut().for_each(|game| read(game, &self.columns, now_ns, sink));
        let games = self.games.connected.iter().filter(|game| game.is_running && game.has_presented());
        *self.context.games.lock() = games.map(|game| game.stream.pid).collect();
        Ok(())
    }

    fn poll_period(&self, period: Duration) -> Duration {
        // Other sources wait to hear of a game's first frame.
        let period = if self.context.games.lock().is_empty() { period } else { POLL_PERIOD };
        self.context.period_for_games(!self.games.connected.is_empty(), period)
    }
}

fn read(game: &mut Game<Windows>, columns: &[Counter], now_ns: i64, sink: &mut Sink) {
    for frame in game.take_frames(now_ns) {
        let span = frame.span();
        let window = game.tables.entry(frame.present.stream).or_insert_with(|| Window {
            table: sink.open_table(Subject::Stream(game.stream.clone()), columns),
            last_present_ns: span.start_ns,
            explained: None,
        });
        // The ring does not say whose frames were overwritten, so the whole count goes to the first hole.
        let last_ns = std::mem::replace(&mut window.last_present_ns, span.end_ns);
        if last_ns < span.start_ns || frame.lost_before > 0 {
            sink.lose(window.table, Span::new(last_ns, span.start_ns.max(last_ns + 1)), frame.lost_before, LOSS);
        }
        window.explain(&frame.present, sink);
        sink.push(window.table, span, row(&frame));
    }
    if !game.is_running {
        if let Some(window) = game.tables.values().next().filter(|_| game.lost > 0) {
            sink.lose(window.table, Span::new(window.last_present_ns, window.last_present_ns + 1), game.lost, LOSS);
        }
        game.tables.values().for_each(|window| sink.close_table(window.table, window.last_present_ns));
    }
}
