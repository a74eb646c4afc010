//! Feeds each parser changed copies of valid input. It may refuse them, but not panic, hang or take all memory.
//!
//! The cases are the same on every run. `FUZZ_CASES=100000 tests/run --test fuzz` goes on much further. An input that
//! fails is left in `target/fuzz`; once it is fixed, make it small and put it into `found/`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use fastrand::Rng;
use frameglass_backend::counter::{Counter, Custom, Pick};
use frameglass_backend::export::{Choice, Export, Format, Progress};
use frameglass_backend::files::Folders;
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::launch::Probe;
use frameglass_backend::monitor::Sink;
use frameglass_backend::presets::Presets;
use frameglass_backend::report::{Report, html};
use frameglass_backend::settings::Settings;
use frameglass_backend::sources::{self, Context, Request};
use frameglass_backend::store::Store;
use frameglass_backend::time::{SECOND, Span, now_ns};
use frameglass_backend::{gpu, setup};
use frameglass_tests::intel_gpu::{self, Chip};
use frameglass_tests::machine::Card;
use frameglass_tests::{programs, repository};
use frameglass_wire::record::{GpuTime, Present, Record};
use frameglass_wire::ring;
use rustix::process::{Resource, Rlimit, setrlimit};

use mutate::mutated;

mod mutate;
mod remote;

const USUAL_CASES: u64 = 300;
const MOST_BYTES: u64 = 2 << 30;
/// Only bounds a hang.
const LONGEST_CASE: Duration = Duration::from_secs(60);

/// The seeds take turns.
fn fuzz<Seed>(name: &str, seeds: &[Seed], change: impl Fn(&Seed, &mut Rng) -> Vec<u8>, read: impl Fn(&Seed, &[u8])) {
    setrlimit(Resource::Data, Rlimit { current: Some(MOST_BYTES), maximum: Some(MOST_BYTES) }).unwrap();
    let folder = programs().with_file_name("fuzz");
    fs::create_dir_all(&folder).unwrap();
    let (running, (begun, beginnings)) = (folder.join(format!("{name}-running")), channel());
    let hang = format!("error: {} hangs\n", running.display());
    std::thread::spawn(move || {
        if std::iter::repeat_with(|| beginnings.recv_timeout(LONGEST_CASE)).find_map(Result::err)
            == Some(RecvTimeoutError::Timeout)
        {
            let _ = std::io::Write::write_all(&mut std::io::stderr(), hang.as_bytes());
            std::process::exit(1);
        }
    });
    let mut failed = BTreeSet::new();
    for case in 0..std::env::var("FUZZ_CASES").map_or(USUAL_CASES, |cases| cases.parse().unwrap()) {
        let seed = &seeds[case as usize % seeds.len()];
        let input = change(seed, &mut Rng::with_seed(case));
        // An abort leaves this behind.
        fs::write(&running, &input).unwrap();
        begun.send(()).unwrap();
        if catch_unwind(AssertUnwindSafe(|| read(seed, &input))).is_err() {
            eprintln!("that was {name}-{case}");
            fs::rename(&running, folder.join(format!("{name}-{case}"))).unwrap();
            failed.insert(case);
        }
    }
    let _ = fs::remove_file(running);
    assert!(failed.is_empty(), "see {} for {name}'s cases {failed:?}", folder.display());
}

struct Home(tempfile::TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn folders(&self) -> Folders {
        Folders { config: self.0.path().into(), data: self.0.path().join("data") }
    }

    fn write(&self, name: &str, bytes: &[u8]) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, bytes)).unwrap();
        path
    }

    /// Returns whether it opened.
    fn use_recording(&self, bytes: &[u8]) -> bool {
        let opened = import::open(&self.write("recording", bytes), &self.folders(), Purpose::Plots);
        opened.inspect(|recording| use_store(&recording.store)).is_ok()
    }
}

/// What a parser lets through must be fit for everything after it.
fn use_store(store: &Store) {
    let stream = store.choose_stream(None).unwrap();
    html::of_report(&Report::new(store, stream), store.focus(stream), &store.setup.tracks);
    for format in Format::ALL {
        let export = Export::new(store, stream, &Choice { format, ..Choice::default() });
        let _ = export.map(|export| export.write(&mut std::io::sink(), &Progress::default()));
    }
}

fn files_in(folder: &str) -> Vec<Vec<u8>> {
    let files = fs::read_dir(repository().join("tests/tests/fuzz").join(folder)).unwrap();
    files.map(|file| file.unwrap().path()).collect::<BTreeSet<_>>().iter().map(|path| fs::read(path).unwrap()).collect()
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(repository().join("tests/fixtures").join(name)).unwrap()
}

#[test]
fn what_was_found_causes_no_panic() {
    let home = Home::new();
    files_in("found").iter().for_each(|bytes| _ = home.use_recording(bytes));
}

#[test]
fn logs() {
    let (home, mut seeds) = (Home::new(), files_in("logs"));
    seeds.push(fixture("0.1/session.csv"));
    seeds.iter().for_each(|seed| assert!(home.use_recording(seed), "{}", String::from_utf8_lossy(seed)));
    fuzz("log", &seeds, |seed, random| mutated(seed, random), |_, bytes| _ = home.use_recording(bytes));
}

/// Changes one message inside its compression, whose checksum would otherwise turn nearly every case away.
fn with_changed_message(session: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut messages: Vec<_> = mcap::MessageStream::new(session).unwrap().flatten().collect();
    let chosen = random.choice(&mut messages).unwrap();
    chosen.data = zstd::bulk::compress(&mutated(&zstd::decode_all(&*chosen.data).unwrap(), random), 1).unwrap().into();
    let mut file = std::io::Cursor::new(Vec::new());
    let mut writer =
        mcap::WriteOptions::new().profile("frameglass-session/1").use_chunks(false).create(&mut file).unwrap();
    messages.iter().try_for_each(|message| writer.write(message)).unwrap();
    drop(writer);
    file.into_inner()
}

#[test]
fn sessions() {
    let (home, seeds) = (Home::new(), ["0.1/session.frameglass", "0.2/session.frameglass"].map(fixture));
    let change = |seed: &Vec<u8>, random: &mut Rng| match random.u8(..4) {
        0 => mutated(seed, random),
        _ => with_changed_message(seed, random),
    };
    assert!(home.use_recording(&with_changed_message(&seeds[0], &mut Rng::with_seed(1))));
    fuzz("session", &seeds, change, |_, bytes| _ = home.use_recording(bytes));
}

#[test]
fn intel_recordings_and_definitions() {
    let (home, chip, mut recording) = (Home::new(), Chip::named("icl"), Vec::new());
    intel_gpu::write_recording(&mut recording, chip, ("First", "guid-of-First"), 4).unwrap();
    let (folders, definitions) = (home.folders(), intel_gpu::definitions(chip).into_bytes());
    let install = |definitions: &[u8]| {
        let (probe, from) =
            (Probe { library: &[], library_32_bit: &[], build_id: "" }, home.write("oa-icl.xml", definitions));
        (setup::named("intel-metrics").unwrap().install)(&setup::Order { folders: &folders, probe, from: Some(&from) })
            .is_ok()
    };
    assert!(install(&definitions) && home.use_recording(&recording));
    fuzz("record", &[&recording], |seed, random| mutated(seed, random), |_, bytes| _ = home.use_recording(bytes));
    let read = |_: &&Vec<u8>, bytes: &[u8]| _ = install(bytes) && home.use_recording(&recording);
    fuzz("definitions", &[&definitions], |seed, random| mutated(seed, random), read);
}

#[test]
fn presets_settings_notes_and_formulas() {
    let home = Home::new();
    let (folders, session) = (home.folders(), home.write("recording", &fixture("0.1/session.frameglass")));
    let store = import::open(&session, &folders, Purpose::Plots).unwrap().store;
    let Span { start_ns, end_ns } = store.span().unwrap();
    let notes =
        format!("(trim: (start_ns: {start_ns}, end_ns: {end_ns}), excluded: [(start_ns: 1, end_ns: {start_ns})])");
    let formula =
        "a=max(frame.time / 2, -cpu.busy) * seconds(cpu.busy) + quotient(game.memory, 3) - ratio(1, above(2, 1))";
    let seeds = [
        ("presets/Mine.ron", fixture("0.2/presets/Mine.ron")),
        ("settings.ron", fixture("0.2/settings.ron")),
        ("recording.notes.ron", notes.into()),
        ("formula", formula.into()),
    ];
    let show = |tracks, formulas| {
        let mut store = store.clone();
        (store.setup.tracks, store.setup.formulas) = (tracks, formulas);
        use_store(&store);
    };
    let read = |(name, _): &(&str, Vec<u8>), bytes: &[u8]| {
        let (path, formula) = (home.write(name, bytes), String::from_utf8_lossy(bytes).parse::<Custom>());
        match *name {
            "settings.ron" => drop(Settings::load(&folders)),
            "formula" => drop(formula.map(|formula| show(vec![Pick::plain(&formula.id())], vec![formula]))),
            "recording.notes.ron" => {
                drop(import::open(&session, &folders, Purpose::Plots).map(|it| use_store(&it.store)))
            }
            _ => drop(Presets::new(&folders).find("Mine").unwrap().load().map(|it| show(it.tracks, it.formulas))),
        }
        fs::remove_file(path).unwrap();
    };
    assert!(formula.parse::<Custom>().is_ok());
    fuzz("ron", &seeds, |(_, seed), random| mutated(seed, random), read);
}

fn sample_twice(sources: Vec<Box<dyn sources::Source>>, between: impl Fn()) -> Store {
    let open = |mut source: Box<dyn sources::Source>| {
        let counters: Vec<_> = source.offer().ok()?.counters.into_iter().filter(Counter::is_raw).collect();
        let (mut sink, request) =
            (Sink::new(&counters), Request { counters, period: Duration::from_secs(1), ..Request::default() });
        let reader = source.open(&request, now_ns(), &mut sink).ok()?;
        Some((source, reader, sink))
    };
    let mut opened: Vec<_> = sources.into_iter().filter(|it| it.rates().is_some()).filter_map(open).collect();
    for later_ns in [SECOND, 2 * SECOND] {
        opened.iter_mut().for_each(|(_, reader, sink)| drop(reader.poll(now_ns() + later_ns, sink)));
        between();
    }
    let mut store = Store::default();
    opened.iter_mut().flat_map(|(.., sink)| sink.take_events()).for_each(|event| store.apply(&event));
    store
}

#[test]
fn the_kernels_files() {
    let home = Home::new();
    let (root, card) = (home.0.path(), Card::radeon(home.0.path()));
    card.set_client(77, "game", 100, 5);
    let of_card = ["gpu_metrics", "pp_dpm_sclk", "uevent", "hwmon/hwmon3/temp1_input", "hwmon/hwmon3/power1_cap"];
    let stat =
        "77 (game) R 1 77 77 0 -1 4194304 90 0 2 0 31 4 0 0 20 0 1 0 900 2400000 210 1 0 0 0 0 0 0 0 0 0 0 0 0 17 1\n";
    let of_proc = [
        ("stat", "cpu  40 2 30 900 5 0 1 0 0 0\ncpu0 20 1 15 450 2 0 1 0 0 0\ncpu1 20 1 15 450 3 0 0 0 0 0\n"),
        ("meminfo", "MemTotal: 16000000 kB\nMemAvailable: 900000 kB\nSwapTotal: 1000 kB\nSwapFree: 900 kB\n"),
        ("pressure/io", "some avg10=0.00 avg60=0.00 avg300=0.00 total=1200\n"),
        ("77/stat", stat),
        ("77/io", "rchar: 9\nread_bytes: 4096\n"),
        ("77/task/77/schedstat", "310000000 2000000 40\n"),
    ];
    let of_proc = of_proc.map(|(name, text)| home.write(&format!("proc/{name}"), text.as_bytes()));
    let paths = of_card.map(|file| card.path(file)).into_iter().chain(of_proc).chain([root.join("proc/77/fdinfo/10")]);
    let seeds: Vec<_> = paths.map(|path| (fs::read(&path).unwrap(), path)).collect();
    let read = |(seed, path): &(Vec<u8>, PathBuf), bytes: &[u8]| {
        for [first, second] in [[seed, bytes], [bytes, seed]] {
            fs::write(path, first).unwrap();
            let context = Context::new(root.into(), home.folders(), gpu::discover(root).pop());
            context.games.lock().push(77);
            sample_twice(sources::all(&context), || fs::write(path, second).unwrap());
        }
    };
    fuzz("kernel", &seeds, |(seed, _), random| mutated(seed, random), read);
}

#[test]
fn the_ring() {
    let mut writer = ring::Writer::new().unwrap();
    let first = writer.position();
    for present_ns in 1..30 {
        let serial = writer.present(Present { start_ns: present_ns - 1, present_ns, ..Present::default() });
        writer.push_packed(serial, Record::GpuTime(Some(GpuTime { start_ns: 1, end_ns: 2, busy_ns: Some(1) })));
    }
    writer.flush();
    let (memory, mut seed) = (fs::File::from(writer.memory().try_clone_to_owned().unwrap()), vec![0; 4096]);
    memory.read_exact_at(&mut seed, 0).unwrap();
    let read = |_: &Vec<u8>, bytes: &[u8]| {
        memory.write_all_at(&bytes[..bytes.len().min(4096)], 0).unwrap();
        let _ = ring::Reader::new(writer.memory(), first).map(|mut reader| [(); 2].map(|()| reader.drain(|_, _| {})));
    };
    fuzz("ring", &[seed], |seed, random| mutated(seed, random), read);
}
