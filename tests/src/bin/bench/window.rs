//! The window's CPU time for each drawn frame, beside plain egui_plot lines; a search keystroke; and its cost when live.

use std::path::Path;
use std::time::{Duration, Instant};

use egui::{Event, Key, Modifiers, RawInput, Rect, Ui, pos2, vec2};
use egui_plot::{Line, Plot, PlotPoint};
use frameglass::ui::{App, Start};
use frameglass_backend::counter::{Counter, Look, Pick, search};
use frameglass_backend::files::Folders;
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::sources::{self, Context, nvidia_pm};
use frameglass_tests::player::Player;
use frameglass_tests::screen::{Screen, Window};
use frameglass_tests::{median, wait_until};
use rustix::time::ClockId;

use crate::made_up::{Session, noise};
use crate::{megabytes, race, thread_loads};

const TRACKS: usize = 16;
const TRACK_HEIGHT: u16 = 48;

/// Lays out and tessellates one frame at 1920x1080, and returns the milliseconds of CPU that this thread spent on it.
fn frame_ms(ctx: &egui::Context, events: Vec<Event>, draw: impl FnMut(&mut Ui)) -> f64 {
    let cpu_ms = || frameglass_wire::read_clock_ns(ClockId::ThreadCPUTime) as f64 / 1e6;
    let (screen_rect, start_ms) = (Some(Rect::from_min_size(pos2(0.0, 0.0), vec2(1920.0, 1080.0))), cpu_ms());
    let mut output = ctx.run_ui(RawInput { screen_rect, events, focused: true, ..RawInput::default() }, draw);
    std::hint::black_box(ctx.tessellate(std::mem::take(&mut output.shapes), 1.0));
    output.drop_without_applying_deltas();
    cpu_ms() - start_ms
}

fn plain_ms(points: usize, rounds: usize) -> f64 {
    let (ctx, mut random) = (egui::Context::default(), fastrand::Rng::with_seed(1));
    let line: Vec<_> = (0..points).map(|x| PlotPoint::new(x as f64, 40.0 + 50.0 * random.f64())).collect();
    let draw = |ui: &mut Ui| {
        for track in 0..TRACKS {
            let plot =
                Plot::new(track).height(f32::from(TRACK_HEIGHT)).link_axis(egui::Id::unique("time"), [true, false]);
            let plot = plot.default_x_bounds(0.0, points as f64).default_y_bounds(0.0, 100.0).auto_bounds(false);
            plot.show(ui, |plot| plot.line(Line::new("", &line[..])));
        }
    };
    median((0..rounds).map(|_| frame_ms(&ctx, Vec::new(), draw)))
}

/// The whole window on a session, with the pointer over the tracks.
pub struct Opened(egui::Context, App);

impl Opened {
    pub fn new(path: &Path) -> anyhow::Result<Self> {
        let (ctx, folders) =
            (egui::Context::default(), Folders { config: path.with_extension("config"), data: path.into() });
        let start = Start::Files(vec![(path.into(), import::open(path, &folders, Purpose::Plots)?, None)]);
        Ok(Self(ctx.clone(), App::new(&ctx, Context::new("/".into(), folders, None), Vec::new(), start)?))
    }

    fn frame_ms(&mut self, events: Vec<Event>) -> f64 {
        frame_ms(&self.0, events, |ui| {
            self.1.keep_up();
            self.1.draw(ui);
        })
    }

    /// Presses a key with Ctrl, and returns the CPU time of all threads until none has work left.
    pub fn seconds_to_settle(&mut self, key: Key) -> f64 {
        let cpu_seconds = || frameglass_wire::read_clock_ns(ClockId::ProcessCPUTime) as f64 / 1e9;
        let (start, modifiers) = (cpu_seconds(), Modifiers::COMMAND);
        self.frame_ms(vec![Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers }]);
        // Each result can start more work.
        for _ in 0..4 {
            wait_until("the window's work", || {
                let before = cpu_seconds();
                std::thread::sleep(Duration::from_millis(100));
                cpu_seconds() - before < 0.002
            });
            self.frame_ms(Vec::new());
        }
        cpu_seconds() - start
    }

    /// Any zoom makes every track reduce its samples afresh.
    fn zoomed_ms(&mut self, factor: f32) -> f64 {
        self.frame_ms(vec![Event::PointerMoved(pos2(900.0, 600.0)), Event::Zoom(factor)])
    }

    fn whole_ms(&mut self) -> f64 {
        median((0..60).map(|frame| self.zoomed_ms([1.002, 1.0 / 1.002][frame % 2])))
    }

    /// The mean and the worst frame, from everything down to a tenth of a second and back.
    fn zooming_ms(&mut self, seconds: i64) -> [f64; 2] {
        let step = (10.0 * seconds as f32).powf(1.0 / 150.0);
        let times: Vec<_> = [step, 1.0 / step]
            .into_iter()
            .flat_map(|factor| [factor; 150])
            .map(|factor| {
                // At a display's pace, so that rows arrive from the file as they would.
                std::thread::sleep(Duration::from_millis(16));
                self.zoomed_ms(factor)
            })
            .collect();
        [times.iter().sum::<f64>() / times.len() as f64, times.into_iter().fold(0.0, f64::max)]
    }
}

fn drawing(player: &Player) -> anyhow::Result<()> {
    let counters = nvidia_pm::featured().into_iter().filter(Counter::is_raw).take(TRACKS);
    let counters: Vec<_> = counters.map(|counter| Counter { role: None, ..counter }).collect();
    let look = Look { height: Some(TRACK_HEIGHT), ..Look::default() };
    let tracks: Vec<_> = counters.iter().map(|counter| Pick { look, ..Pick::plain(&counter.id) }).collect();
    let open = |seconds: i64| {
        let path = player.path(format!("{seconds}.frameglass"));
        Session { tracks: tracks.clone(), ..Session::new(&counters, &|counter, _| noise(&counters[counter])) }
            .write(&path, seconds)?;
        let mut opened = Opened::new(&path)?;
        opened.seconds_to_settle(Key::Num1);
        anyhow::Ok(opened)
    };
    for (seconds, rounds) in [(10, 60), (1000, 7)] {
        let (ours, plain) = (open(seconds)?.whole_ms(), plain_ms(1000 * seconds as usize, rounds));
        println!("{seconds},000 points a track: {ours:.2} ms, plain egui_plot {plain:.1} ms: {:.1}x", plain / ours);
    }
    for (name, seconds) in [("a minute", 60), ("eight hours", 8 * 3600)] {
        let mut opened = open(seconds)?;
        let (whole, [mean, worst]) = (opened.whole_ms(), opened.zooming_ms(seconds));
        println!("{name}: {whole:.2} ms for all of it; zooming, {mean:.2} ms a frame and at worst {worst:.1} ms");
    }
    Ok(())
}

fn searching(player: &Player) -> anyhow::Result<()> {
    player.install_cupti(13);
    let folders = Folders { config: player.path(".config"), data: player.path(".local/share/frameglass") };
    let (catalogue, _) = sources::catalogue_of_chip(&Context::new("/".into(), folders, None), "AD102")?;
    let listed: Vec<_> = catalogue.listed().collect();
    let counters: Vec<_> = listed.iter().copied().cycle().take(listed.len().max(8000)).collect();
    let queries = ["vram bandwidth", "shader ocupancy", "texture cache hits", "how hot"];
    let keystrokes = queries.iter().flat_map(|query| (1..=query.len()).map(|length| &query[..length]));
    let times = keystrokes.map(|typed| race(5, [&mut || drop(search::search(typed, counters.iter().copied()))])[0]);
    println!("the slowest keystroke over {} counters: {:.2} ms", counters.len(), 1e3 * times.fold(0.0, f64::max));
    Ok(())
}

fn print_load(what: &str, window: &Window<'_>) {
    let loads = thread_loads(&window.pid().to_string());
    let threads = loads.iter().filter(|(_, load)| **load >= 0.005).map(|(name, load)| format!(", {name} {load:.2}"));
    println!("{what}: {:.3} % of a core{}", loads.values().sum::<f64>(), threads.collect::<String>());
}

fn live(mut player: Player) -> anyhow::Result<()> {
    let _screen = Screen::new(&mut player);
    drop(Window::open(&player, "demo"));
    let (start, program) = (Instant::now(), player.start("frameglass demo"));
    wait_until("the first frame", || !player.run("xdotool search --onlyvisible --name Frameglass$").output.is_empty());
    println!("the first plots are on screen within {:.0} ms of launch", 1e3 * start.elapsed().as_secs_f64());
    drop(program);

    let _game = player.start("frameglass run -- test-game --frames 1000000 --cap-fps 60");
    let window = Window::open(&player, "");
    std::thread::sleep(Duration::from_secs(15));
    let [most, heap] = ["VmHWM", "RssAnon"].map(|field| megabytes(window.pid(), field));
    println!("live, with the software rasteriser: at most {most:.0} MB, of which {heap:.0} are heap");
    drop(window);

    // Mesa then takes every call and draws nothing, which leaves the software rasteriser out.
    let open = |arguments: &str| Window::run(&player, &format!("env GALLIUM_NOOP=true frameglass {arguments}"));
    let window = open("");
    window.wait_for_title("test-game");
    let other =
        Window::found_by(&player, "display -geometry +1500+900 -title other -size 64x64 xc:gray", "--name other");
    print_load("live, unfocused", &window);

    other.resize(1920, 1080);
    other.move_to(0, 0);
    print_load("live, hidden", &window);
    drop((window, other));
    let window = open(&format!("'{}'", frameglass_tests::repository().join("assets/demo.frameglass").display()));
    print_load("a file, untouched", &window);
    Ok(())
}

pub fn run() -> anyhow::Result<()> {
    let player = Player::default();
    drawing(&player)?;
    searching(&player)?;
    live(Player::default())
}
