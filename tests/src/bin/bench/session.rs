//! Made-up sessions of 32 counters at 1 kHz and a game at 144 FPS, and the cost of recording this machine.

use frameglass_backend::counter::{Counter, Pick};
use frameglass_backend::event::{Setup, Stream, Subject};
use frameglass_backend::monitor::Sink;
use frameglass_backend::session::{Destination, Recording, Writer};
use frameglass_backend::sources::{frames, nvidia_pm};
use frameglass_backend::time::{MILLISECOND, SECOND, Span};
use frameglass_tests::player::Player;

use crate::{load_percent, quietly, race, seconds_of};

const FRAME_NS: i64 = SECOND / 144;

fn write(path: &std::path::Path, counters: &[Counter], seconds: i64) -> anyhow::Result<()> {
    let setup = Setup {
        tracks: counters.iter().take(16).map(|counter| Pick::plain(&counter.id)).collect(),
        ..Setup::default()
    };
    let (mut sink, mut writer) = (Sink::default(), Writer::create(&Destination::New(path.to_owned()), &setup)?);
    let work = sink.open_table(Subject::GpuWork(String::new()), counters);
    let stream = sink.open_table(Subject::Stream(Stream::new("made-up", 0)), &frames::columns_with_gpu_times());
    let mut state = 1u64;
    let mut noise = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f64 / f64::from(1 << 24)
    };
    let mut present_ns = SECOND;
    for half in Span::new(SECOND, (1 + seconds) * SECOND).steps(0, SECOND / 2) {
        for sample in half.steps(0, MILLISECOND) {
            sink.push(
                work,
                sample,
                counters
                    .iter()
                    .map(|counter| if counter.is_count() { (noise() * 1e5).round() } else { 40.0 + 50.0 * noise() }),
            );
        }
        while present_ns < half.end_ns {
            let frame = Span::new(present_ns, present_ns + FRAME_NS + (noise() * 1e5) as i64);
            sink.push(stream, frame, frames::row_with_gpu_times(frame, false, Some(frame.widened(-MILLISECOND))));
            present_ns = frame.end_ns;
        }
        sink.take_events().iter().try_for_each(|event| writer.write(event))?;
        writer.flush()?;
    }
    Ok(writer.finish().map(drop)?)
}

/// The time to reduce 16 tracks to 1,920 columns, the first time and again, at the slowest of many zooms.
fn slowest_picture(recording: &Recording) -> [f64; 2] {
    let (store, catalogue) = (&recording.store, recording.store.catalogue());
    let whole = store.span().unwrap();
    let views = (0..16).map(|zoom| Span::new(whole.end_ns - (whole.length_ns() >> zoom), whole.end_ns));
    let times = views.map(|view| {
        let mut draw = || {
            for series in store.setup.tracks.iter().filter_map(|pick| catalogue.plotted(pick)) {
                std::hint::black_box(
                    store.focus(None).over_pixels(view.steps(0, view.length_ns() / 1920).collect()).points(&series),
                );
            }
        };
        [seconds_of(draw), race(5, [&mut draw])[0]]
    });
    times.fold([0.0; 2], |slowest, times| [slowest[0].max(times[0]), slowest[1].max(times[1])])
}

pub fn run() -> anyhow::Result<()> {
    let player = Player::default();
    let counters: Vec<_> = nvidia_pm::featured()
        .into_iter()
        .filter(Counter::is_raw)
        .take(32)
        .map(|counter| Counter { role: None, ..counter })
        .collect();
    for seconds in [60, 3600] {
        let name = format!("{seconds}.frameglass");
        write(&player.path(&name), &counters, seconds)?;
        println!("{seconds} s: {:.1} MB", player.path(&name).metadata()?.len() as f64 / 1e6);
        println!("  open: {:.1} ms", 1e3 * race(5, [&mut || drop(Recording::open(&player.path(&name)))])[0]);
        let [first, again] = slowest_picture(&Recording::open(&player.path(&name))?);
        println!("  16 tracks at the slowest zoom: {:.1} ms the first time, then {:.1} ms", 1e3 * first, 1e3 * again);
        for command in ["report", "export --by frame -o -", "export --by sample -o -"] {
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
