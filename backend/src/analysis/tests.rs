//! Simulated games, whose limits and stutters are known.

use super::statistics::{CounterSpread, FrameSpread};
use super::*;
use crate::counter::{Counter, Kind, Unit, example};
use crate::event::{Setup, Stream, Subject};
use crate::gpu::Gpu;
use crate::monitor::Sink;
use crate::store::Store;
use crate::time::{MILLISECOND, SECOND};

const FRAMES: usize = 600;
const HITCH: usize = 300;
const SIXTY_HZ_MS: f64 = 1000.0 / 60.0;
const FIFO: (&str, f64) = ("frame.present_mode", 2.0);

type Values = Vec<(&'static str, f64)>;

/// `frame` gets the frame's number and noise from -1 to 1. It gives the frame's time, and its counters: those of the
/// probe are kept for each frame, and the others are sampled at 20 Hz. `gpu` is how long the GPU takes from the
/// frame's present on, and `span` OpenGL's version of it.
fn simulate(sampled: bool, mut frame: impl FnMut(usize, f64) -> (f64, Values)) -> Store {
    let (mut random, mut end_ns) = (fastrand::Rng::with_seed(7), SECOND);
    let mut make = |number| {
        let (frame_ms, mut values) = frame(number, 2.0 * random.f64() - 1.0);
        let span = Span::new(end_ns, end_ns + (frame_ms * 1e6) as i64);
        end_ns = span.end_ns;
        values.push(("frame.time", frame_ms));
        if let Some(&(id, gpu_ms)) = values.iter().find(|(id, _)| ["gpu", "span"].contains(id)) {
            values.retain(|(other, _)| *other != id);
            values.extend([("frame.gpu_start", 0.0), ("frame.gpu_end", gpu_ms * 1e6)]);
            values.extend((id == "gpu").then_some(("frame.gpu_busy", gpu_ms)));
        }
        (span, values)
    };
    let frames: Vec<_> = (0..FRAMES).map(&mut make).collect();
    let value = |values: &Values, id: &str| values.iter().find(|(known, _)| *known == id).map_or(f64::NAN, |it| it.1);
    let (of_probe, of_sensors): (Vec<_>, Vec<_>) =
        frames[0].1.iter().map(|it| it.0).partition(|id| id.starts_with("frame."));

    let mut sink = Sink::default();
    let columns: Vec<_> =
        crate::sources::frames::counters().into_iter().filter(|it| of_probe.contains(&&*it.id)).collect();
    let table = sink.open_table(Subject::Stream(Stream { sampled, ..Stream::new("game", 1) }), &columns);
    for (span, values) in &frames {
        sink.push(table, *span, columns.iter().map(|column| value(values, &column.id)));
    }
    let sensor = |id: &&str| {
        let is_role = !["game.", "pressure.", "display."].iter().any(|source| id.starts_with(source));
        let (native, role) =
            if is_role { (format!("x.{id}"), Some((*id).to_owned())) } else { ((*id).to_owned(), None) };
        Counter { role, unit: Unit::percent(), ..example(&native, Kind::Level) }
    };
    let table = sink.open_table(Subject::Machine, &of_sensors.iter().map(sensor).collect::<Vec<_>>());
    for sample in Span::new(SECOND, end_ns).steps(SECOND, 50 * MILLISECOND) {
        let part = |id, (span, values): &(Span, Values)| value(values, id) * span.overlap_ns(sample) as f64;
        let mean =
            |id: &&'static str| frames.iter().map(|frame| part(*id, frame)).sum::<f64>() / sample.length_ns() as f64;
        sink.push(table, sample, of_sensors.iter().map(mean));
    }
    let mut store = Store::new(Setup { gpu: Some(Gpu::default()), ..Setup::default() });
    sink.take_events().iter().for_each(|event| store.apply(event));
    store
}

fn focus(store: &Store) -> Focus<'_> {
    store.focus(store.choose_stream(None).unwrap())
}

/// The summary of a game in which at least 95 % of the frames have one limit, and none stutters.
#[track_caller]
fn summary_of(frame: impl FnMut(usize, f64) -> (f64, Values)) -> Summary {
    let store = simulate(false, frame);
    let (analyst, findings) = (Analyst::new(focus(&store)), Analyst::new(focus(&store)).findings(Span::ALL));
    let summary = analyst.summary(&findings, Span::ALL).unwrap();
    assert!(summary.percent_of_frames[&summary.limited_by] >= 95.0, "{summary:?}");
    assert_eq!(findings.stutters, []);
    summary
}

/// A beat whose presents come up to 0.3 ms late.
fn beat(period_ms: f64) -> impl FnMut(f64) -> f64 {
    let mut late_ms = 0.0;
    move |noise| period_ms + 0.3 * noise - std::mem::replace(&mut late_ms, 0.3 * noise)
}

#[test]
fn a_blocked_swap_is_vsync_or_the_gpu_as_the_load_and_the_beat_say() {
    let swap = |ms: f64, load: f64| {
        (ms, vec![FIFO, ("span", ms), ("frame.cpu", 2.0), ("frame.present_wait", ms - 2.0), ("gpu.busy", load)])
    };
    let mut vsync = beat(SIXTY_HZ_MS);
    assert_eq!(summary_of(|_, noise| swap(vsync(noise), 35.0)).limited_by, Limit::Cap);
    assert_eq!(summary_of(|_, noise| swap(vsync(noise), f64::NAN)).limited_by, Limit::Cap);
    assert_eq!(summary_of(|_, noise| swap(21.3 + noise, 99.0)).limited_by, Limit::Gpu);
    assert_eq!(summary_of(|_, noise| swap(21.3 + noise, f64::NAN)).limited_by, Limit::Gpu);
}

#[test]
fn a_limiter_that_spins_is_a_cap_and_even_work_is_not() {
    let spin = |ms: f64| (ms, vec![("gpu", 3.0), ("frame.cpu", ms), ("game.busiest_thread", 100.0)]);
    for fps in [30.0, 59.94, 141.0] {
        let mut limiter = beat(1000.0 / fps);
        assert_eq!(summary_of(|_, noise| spin(limiter(noise))).limited_by, Limit::Cap, "{fps}");
    }
    assert_eq!(summary_of(|_, noise| spin(SIXTY_HZ_MS + 2.0 * noise)).limited_by, Limit::Cpu);
    assert_eq!(summary_of(|_, noise| spin(21.5 + 0.02 * noise)).limited_by, Limit::Cpu);
}

#[test]
fn a_gpu_that_clocks_down_under_a_cap_is_not_the_limit() {
    let game = |frame, ms: f64, gpu_ms, mhz, throttled| {
        let mhz = if frame < 8 { 2400.0 } else { mhz };
        (ms, vec![("gpu", gpu_ms), ("frame.cpu", 4.0), ("gpu.clock", mhz), ("gpu.power_limited", throttled)])
    };
    let mut limiter = beat(SIXTY_HZ_MS);
    assert_eq!(summary_of(|frame, noise| game(frame, limiter(noise), 16.2, 900.0, 0.0)).limited_by, Limit::Cap);
    assert_eq!(summary_of(|frame, noise| game(frame, 17.3 + 0.4 * noise, 15.5, 900.0, 0.0)).limited_by, Limit::Cap);
    let limited = summary_of(|frame, noise| game(frame, 17.3 + 0.4 * noise, 17.2, 1500.0, 100.0));
    assert_eq!(limited.headline, "GPU-bound in 100 % of frames, at the power limit");
}

#[test]
fn vsync_that_halves_the_rate_is_put_down_to_the_gpu_that_misses_it() {
    let mut vsync = beat(2.0 * SIXTY_HZ_MS);
    let mut game = |noise, gpu_ms| {
        (
            vsync(noise),
            vec![FIFO, ("gpu", gpu_ms), ("frame.cpu", 4.0), ("frame.present_wait", 28.0), ("display.refresh", 60.0)],
        )
    };
    assert_eq!(summary_of(|_, noise| game(noise, 19.0)).limited_by, Limit::Gpu);
    assert_eq!(summary_of(|_, noise| game(noise, 9.0)).limited_by, Limit::Cap);
}

#[test]
fn what_is_missing_is_not_guessed() {
    assert_eq!(summary_of(|_, noise| (20.0 + 3.0 * noise, vec![("frame.gpu_busy", 4.0)])).limited_by, Limit::NotGpu);
    assert_eq!(summary_of(|_, noise| (20.0 + 3.0 * noise, vec![("gpu.busy", 85.0)])).limited_by, Limit::Unknown);
    assert_eq!(summary_of(|_, noise| (20.0 + 3.0 * noise, vec![])).limited_by, Limit::Unknown);
}

#[test]
fn under_proton_the_busiest_thread_tells() {
    let game = |noise: f64, busiest, queue| {
        (20.0 + noise, vec![("gpu", 8.0), ("game.busiest_thread", busiest), ("game.run_queue", queue)])
    };
    assert_eq!(summary_of(|_, noise| game(noise, 97.0, 0.0)).limited_by, Limit::Cpu);
    assert_eq!(summary_of(|_, noise| game(noise, 50.0, 48.0)).limited_by, Limit::Cpu);
    assert_eq!(summary_of(|_, noise| game(noise, 30.0, 1.0)).limited_by, Limit::Cap);
}

#[test]
fn counters_tell_which_part_of_the_gpu_limits() {
    let part = |counters: &[(&'static str, f64)]| {
        summary_of(|_, noise| (20.0 + noise, [&[("gpu", 20.0)], counters].concat())).gpu_limit
    };
    assert_eq!(part(&[("shader.issue", 75.0), ("memory.busy", 40.0)]), Some(GpuLimit::Shader));
    assert_eq!(
        part(&[("shader.issue", 5.0), ("memory.busy", 40.0), ("shader.occupancy", 80.0)]),
        Some(GpuLimit::Memory)
    );
    assert_eq!(part(&[("shader.issue", 20.0), ("geometry.busy", 70.0)]), Some(GpuLimit::Geometry));
    assert_eq!(part(&[("shader.issue", 20.0), ("pixels.busy", 70.0)]), Some(GpuLimit::PixelOutput));
    assert_eq!(part(&[("shader.issue", 35.0), ("memory.busy", 30.0)]), None);
}

/// The one stutter of a game at 100 FPS whose hitch takes 90 ms and changes these counters. The GPU's part of a hitch
/// comes from the frame before.
#[track_caller]
fn stutter_with(changed: &[(&'static str, f64)]) -> Stutter {
    let usual = [
        ("gpu", 5.0),
        ("frame.cpu", 4.0),
        ("frame.compiles", 0.0),
        ("frame.compile_time", 0.0),
        ("frame.present_wait", 0.0),
        ("gpu.clock", 2000.0),
        ("gpu.heat_limited", 0.0),
        ("gpu.evictions", 0.0),
        ("gpu.others_busy", 3.0),
        ("game.busiest_thread", 40.0),
        ("game.run_queue", 1.0),
        ("game.major_faults", 0.0),
        ("pressure.io", 0.0),
    ];
    let store = simulate(false, |frame, noise| {
        let value = |(id, usual)| match changed.iter().find(|it| it.0 == id) {
            Some(changed) if frame == HITCH - usize::from(id == "gpu") => *changed,
            _ => (id, usual),
        };
        (if frame == HITCH { 90.0 } else { 10.0 + noise }, usual.map(value).to_vec())
    });
    let analyst = Analyst::new(focus(&store));
    let [stutter] = &analyst.findings(Span::ALL).stutters[..] else { panic!("there is not exactly one stutter") };
    assert_eq!(stutter.frame, HITCH);
    Stutter { suspects: analyst.suspects(stutter), ..stutter.clone() }
}

#[test]
fn each_cause_is_told_from_the_others() {
    for (changed, cause) in [
        (&[("frame.compiles", 3.0), ("frame.compile_time", 75.0), ("frame.cpu", 80.0)][..], Cause::ShaderCompile),
        (&[("frame.compiles", 1.0), ("frame.compile_time", 1.0), ("frame.cpu", 80.0)], Cause::ShaderCompile),
        (&[("gpu", 88.0), ("gpu.clock", 300.0)], Cause::GpuClock),
        (&[("gpu", 88.0), ("gpu.clock", 300.0), ("gpu.heat_limited", 100.0)], Cause::Throttle),
        (&[("gpu", 88.0), ("gpu.heat_limited", 100.0)], Cause::GpuWork),
        (&[("gpu", 88.0), ("gpu.evictions", 12.0)], Cause::VramEviction),
        (&[("gpu", 88.0), ("gpu.others_busy", 85.0)], Cause::OtherProcess),
        (&[("frame.present_wait", 80.0), ("gpu.others_busy", 85.0)], Cause::OtherProcess),
        (&[("frame.cpu", 85.0), ("gpu.clock", 300.0)], Cause::CpuWork),
        (&[("game.busiest_thread", 100.0)], Cause::CpuWork),
        (&[("game.run_queue", 85.0)], Cause::CpuContention),
        (&[("game.major_faults", 30.0), ("pressure.io", 80.0)], Cause::Io),
        (&[("pressure.io", 80.0)], Cause::Unknown),
        (&[("frame.compiles", 1.0), ("frame.compile_time", 1.0)], Cause::Unknown),
    ] {
        let stutter = stutter_with(changed);
        assert_eq!(stutter.cause, cause, "{changed:?}: {}", stutter.evidence);
    }
}

#[test]
fn the_suspects_are_the_counters_that_changed() {
    let suspects = stutter_with(&[("frame.cpu", 85.0), ("gpu.clock", 300.0)]).suspects;
    assert_eq!(suspects.iter().map(|suspect| &suspect.id).collect::<Vec<_>>(), ["frame.cpu", "gpu.clock"]);
    assert_eq!((suspects[0].value, suspects[0].usual), (85.0, 4.0));
}

#[test]
fn a_new_scene_and_generated_frames_are_not_stutters() {
    let store = simulate(false, |frame, _| {
        (
            if frame < 100 {
                10.0
            } else if frame < 200 {
                40.0
            } else {
                [1.0, 17.0][frame % 2]
            },
            vec![],
        )
    });
    assert_eq!(Analyst::new(focus(&store)).findings(Span::ALL).stutters, []);
    let pacing = |range| FrameSpread::new(focus(&store), &store.catalogue(), range).unwrap().pacing.unwrap();
    assert!(pacing(Span::ALL).uneven && !pacing(Span::new(0, 5 * SECOND)).uneven);
}

#[test]
fn a_sampled_log_supports_no_claim_about_a_frame() {
    let store = simulate(true, |frame, _| (if frame == HITCH { 90.0 } else { 10.0 }, vec![("gpu.busy", 100.0)]));
    let findings = Analyst::new(focus(&store)).findings(Span::ALL);
    assert!(findings.stutters.is_empty() && findings.stretches.iter().all(|it| it.verdict.limit == Limit::Unknown));
}

#[test]
fn a_verdict_does_not_depend_on_the_range_that_is_asked_about() {
    let mut limiter = beat(SIXTY_HZ_MS);
    let store = simulate(false, |frame, noise| {
        let ms = if frame / 90 % 2 == 0 { limiter(noise) } else { 17.0 + 2.0 * noise };
        (ms, vec![("gpu", 3.0), ("frame.cpu", ms)])
    });
    let (analyst, frames) = (Analyst::new(focus(&store)), focus(&store).stream.unwrap().frames(Span::ALL));
    let one_by_one: Vec<_> = frames.flat_map(|frame| analyst.verdicts(frame.span)).collect();
    assert_eq!(one_by_one, analyst.verdicts(Span::ALL));
}

#[test]
fn energy_and_a_counters_spread_are_of_each_frame() {
    let store = simulate(false, |frame, _| {
        ([10.0, 30.0][frame % 2], vec![("frame.cpu", [2.0, 6.0][frame % 2]), ("gpu.power", 200.0)])
    });
    let (focus, catalogue) = (focus(&store), store.catalogue());
    assert_eq!(FrameSpread::new(focus, &catalogue, Span::ALL).unwrap().gpu_energy_per_frame_j, Some(4.0));
    let spread = CounterSpread::new(focus, &catalogue, "frame.cpu", Span::ALL).unwrap();
    assert!(spread.correlation.unwrap() > 0.999 && spread.percentiles[3].value == 6.0);
}
