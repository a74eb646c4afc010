//! Sessions of 32 counters at 1 kHz and a game at 144 FPS, and the cost of recording this machine.
//!
//! The counters are the thirteen of the real H100 recording, repeated, each copy from another place in it.

use std::process::Stdio;
use std::time::Duration;

use frameglass_backend::counter::{Counter, Series};

use frameglass_backend::session::Recording;

use frameglass_backend::time::Span;
use frameglass_tests::player::{Player, Running};
use frameglass_tests::screen::player_with_screen;
use frameglass_tests::{THIRTEEN_METRICS, median, repository};

use crate::made_up::{Session, noise};
use crate::{load_percent, megabytes, quietly, race, seconds_of};

pub fn demo() -> anyhow::Result<Recording> {
    Ok(Recording::open(&repository().join("assets/demo.frameglass"))?)
}

/// With the samples that each repeats.
pub fn real_counters() -> anyhow::Result<(Vec<Counter>, Vec<Vec<f64>>)> {
    let store = demo()?.store;
    let catalogue = store.catalogue();
    let copy = |(index, id): (usize, &str)| {
        let counter = catalogue.get(id).expect("the demo has it").into_owned();
        let samples = store.focus(None).samples(&Series::raw(id), Span::ALL);
        let mut values: Vec<_> = samples.into_iter().map(|(_, value)| value).collect();
        let shift = index / THIRTEEN_METRICS.len() * values.len() / 3;
        values.rotate_left(shift);
        (
            Counter {
                id: format!("copy{index}.{id}"),
                role: None,
                max: counter.max.clone().filter(|max| max.inputs().is_empty()),
                ..counter
            },
            values,
        )
    };
    Ok(THIRTEEN_METRICS.into_iter().cycle().take(32).enumerate().map(copy).unzip())
}

fn reduce(recording: &Recording, view: Span) {
    let (store, catalogue) = (&recording.store, recording.store.catalogue());
    for series in store.setup.tracks.iter().filter_map(|pick| catalogue.plotted(pick)) {
        let pixels = view.steps(0, view.length_ns() / 1920).collect();
        std::hint::black_box(store.focus(None).over_pixels(pixels).points(&series));
    }
}

/// The time to reduce 16 tracks to 1,920 columns, the first time and again, at the slowest of many zooms.
fn slowest_picture(recording: &Recording) -> [f64; 2] {
    let whole = recording.store.span().unwrap();
    let views = (0..16).map(|zoom| Span::new(whole.end_ns - (whole.length_ns() >> zoom), whole.end_ns));
    let times = views.map(|view| {
        let mut draw = || reduce(recording, view);
        [seconds_of(draw), race(5, [&mut draw])[0]]
    });
    times.fold([0.0; 2], |slowest, times| [slowest[0].max(times[0]), slowest[1].max(times[1])])
}

/// With the time until the first picture has set the title.
fn start_window(player: &Player, name: &str) -> (Running, f64) {
    let start = std::time::Instant::now();
    let program = player.start(&format!("frameglass {name}"));
    while !player
        .command("xdotool search --onlyvisible --name ' - Frameglass$' >/dev/null")
        .status()
        .is_ok_and(|it| it.success())
    {
        std::thread::sleep(Duration::from_millis(10));
    }
    (program, start.elapsed().as_secs_f64())
}

/// The time until the first picture, and the peak memory once the figures are there too.
fn open_window(player: &Player, name: &str) -> (f64, f64) {
    let seconds = median((0..5).map(|_| start_window(player, name).1));
    let (program, _) = start_window(player, name);
    while load_percent(&program.pid().to_string()) > 5.0 {}
    (seconds, megabytes(program.pid(), "VmHWM"))
}

fn print_sizes(player: &Player, what: &str, name: &str) -> anyhow::Result<()> {
    let mut export =
        player.command(&format!("frameglass export {name} --by sample -o -")).stdout(Stdio::piped()).spawn()?;
    let csv = std::io::copy(export.stdout.as_mut().expect("it is piped"), &mut std::io::sink())? as f64;
    anyhow::ensure!(export.wait()?.success(), "the export failed");
    let size = player.path(name).metadata()?.len() as f64;
    println!("{what}: {:.1} MB, {:.3} of its CSV by sample", size / 1e6, size / csv);
    Ok(())
}

pub fn run() -> anyhow::Result<()> {
    let ((player, _screen), (counters, samples)) = (player_with_screen(), real_counters()?);
    Session::new(&counters, &|counter, _| noise(&counters[counter])).write(&player.path("noise"), 60)?;
    print_sizes(&player, "60 s of noise", "noise")?;
    for seconds in [60, 3600, 36_000] {
        let name = format!("{seconds}.frameglass");
        let (path, before) = (player.path(&name), megabytes(std::process::id(), "VmRSS"));
        Session::new(&counters, &|counter, number| samples[counter][number % samples[counter].len()])
            .write(&path, seconds)?;
        print_sizes(&player, &format!("{seconds} s"), &name)?;
        println!("  writing it took {:.1} MB more memory", megabytes(std::process::id(), "VmRSS") - before);
        let mut open = || Recording::open(&path).map(|it| reduce(&it, it.store.span().unwrap())).unwrap();
        println!("  open and reduce 16 tracks: {:.1} ms", 1e3 * race(5, [&mut open])[0]);
        let (first_s, megabytes) = open_window(&player, &name);
        println!("  the window: its first picture after {:.0} ms, and at most {megabytes:.0} MB", 1e3 * first_s);
        let [first, again] = slowest_picture(&Recording::open(&path)?);
        println!("  16 tracks at the slowest zoom: {:.1} ms the first time, then {:.1} ms", 1e3 * first, 1e3 * again);
        for command in
            ["report", "export --by frame -o -", "export --by sample -o -"].into_iter().filter(|_| seconds <= 3600)
        {
            println!(
                "  {command}: {:.1} ms",
                1e3 * race(3, [&mut quietly(&player, &format!("frameglass {command} {name}"))])[0]
            );
        }
    }
    let recorder = player.start("frameglass record -o idle").recording();
    println!(
        "record, the default preset on this machine: {:.2} % of a core",
        load_percent(&recorder.pid().to_string())
    );
    Ok(())
}
