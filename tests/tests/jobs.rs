//! What people come to the window for, done through its accessible names and keys. The harness also fails on a glyph
//! that the fonts lack, and on a field without a name. Catching a stutter after it happened needs a game, and is in
//! `end_to_end/desktops.rs`.

use std::path::Path;

use egui::{Event, Key, Modifiers};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use frameglass::ui::{App, Start};
use frameglass_backend::files::Folders;
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::sources::Context;
use frameglass_tests::{repository, wait_until};

struct Window {
    harness: Harness<'static, Option<App>>,
    home: tempfile::TempDir,
}

impl Window {
    /// With the H100 recording open.
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let folders = Folders { config: home.path().join("config"), data: home.path().join("data") };
        let draw = move |ui: &mut egui::Ui, app: &mut Option<App>| match app {
            Some(app) => {
                app.keep_up();
                app.draw(ui);
            }
            None => {
                let path = repository().join("assets/demo.frameglass");
                let recording = import::open(&path, &folders, Purpose::Plots).unwrap();
                let (machine, start) = (Context::new("/".into(), folders.clone(), None), vec![(path, recording, None)]);
                *app = Some(App::new(ui.ctx(), machine, Vec::new(), Start::Files(start)).unwrap());
            }
        };
        let mut window =
            Self { harness: Harness::builder().with_size([1400.0, 1100.0]).build_ui_state(draw, None), home };
        window.see("GPU-bound in");
        window
    }

    #[track_caller]
    fn until(&mut self, what: &str, is_done: impl Fn(&Self) -> bool) {
        wait_until(what, || {
            self.harness.run_steps(2);
            is_done(self)
        });
    }

    fn shows(&self, words: &str) -> bool {
        self.harness.query_all_by_label_contains(words).next().is_some()
    }

    #[track_caller]
    fn see(&mut self, words: &str) {
        self.until(words, |window| window.shows(words));
    }

    #[track_caller]
    fn click_nth(&mut self, words: &str, nth: usize) {
        self.until(words, |window| window.harness.query_all_by_label_contains(words).count() > nth);
        self.harness.query_all_by_label_contains(words).nth(nth).unwrap().click();
        self.harness.run_steps(3);
    }

    #[track_caller]
    fn click(&mut self, words: &str) {
        self.click_nth(words, 0);
    }

    fn press(&mut self, modifiers: Modifiers, key: Key) {
        self.harness.key_press_modifiers(modifiers, key);
        self.harness.run_steps(3);
    }

    fn type_text(&mut self, text: &str) {
        self.harness.event(Event::Text(text.to_owned()));
        self.harness.run_steps(3);
    }

    fn enter(&mut self, text: &str) {
        self.type_text(text);
        self.press(Modifiers::NONE, Key::Enter);
    }

    fn command(&mut self, words: &str) {
        self.press(Modifiers::COMMAND, Key::K);
        self.enter(words);
    }

    /// The names of the plots, from the top.
    fn tracks(&self) -> Vec<String> {
        use egui_kittest::kittest::NodeT;
        let menus = self.harness.query_all_by_label_contains("Menu of ");
        menus.filter_map(|menu| Some(menu.accesskit_node().label()?.strip_prefix("Menu of ")?.to_owned())).collect()
    }

    /// Waits for a file in the home folder to hold these words.
    #[track_caller]
    fn file(&mut self, name: &str, words: &str) -> String {
        let path = self.home.path().join(name);
        self.until(name, |_| std::fs::read_to_string(&path).is_ok_and(|text| text.contains(words)));
        std::fs::read_to_string(path).unwrap()
    }
}

#[test]
fn find_out_why_a_game_is_slow() {
    let mut window = Window::new();
    ["GPU-bound in 47 %, mostly running shaders", "Average 57.8 FPS", "Power 187 W"]
        .into_iter()
        .for_each(|words| window.see(words));
    window.click("Low GPU clock");
    window.see("Low GPU clock: frame 1034 took 187 ms");
    window.see("at 421 MHz where it can run at 1.98 GHz");
    assert_eq!(window.tracks()[..2], ["GPU clock", "Frame GPU time"]);
    window.press(Modifiers::SHIFT, Key::ArrowRight);
    window.see("frame 1097 took");
    window.click("Back to all frames");
    window.click("Statistics");
    window.click("Other tools' rules");
    window.see("MangoHud 0.8");
}

#[test]
fn find_a_counter_without_knowing_its_name() {
    let mut window = Window::new();
    for (words, name) in [("hot", "GPU temperature"), ("bandwith", "Memory bandwidth"), ("vram usage", "VRAM used")] {
        window.type_text("/");
        window.type_text(words);
        window.press(Modifiers::COMMAND, Key::D);
        window.press(Modifiers::NONE, Key::Enter);
        window.until(name, |window| window.tracks().last().is_some_and(|last| last == name));
    }
    window.type_text("/");
    window.see("Favourites");
    window.file("config/settings.ron", "gpu.vram_used");
}

fn write_log(folder: &Path, name: &str, frame_ms: f64) {
    let row = |row: u32| format!("{},{frame_ms},{:.0}\n", 1e3 / frame_ms, f64::from(row) * frame_ms * 1e6);
    let rows: String = (1..500).map(row).collect();
    std::fs::create_dir_all(folder).unwrap();
    std::fs::write(
        folder.join(name),
        format!("os,cpu,gpu,ram,kernel,driver\nx,y,z,1,6.1,{name}\nfps,frametime,elapsed\n{rows}"),
    )
    .unwrap();
}

#[test]
fn compare_two_settings() {
    let mut window = Window::new();
    for (name, frame_ms) in [("ultra.csv", 12.5), ("high.csv", 10.0)] {
        write_log(window.home.path(), name, frame_ms);
        window.press(Modifiers::COMMAND, Key::O);
        window.enter(&window.home.path().join(name).display().to_string());
        window.see(&format!("Average {}", frameglass_backend::format::quantity(1000.0 / frame_ms, "FPS")));
    }
    window.click("Compare");
    window.click_nth("Baseline", 1);
    window.click_nth("Now", 2);
    window.see("Faster by 25.0 %");
    window.see("One run a side cannot show");
    write_log(&window.home.path().join("data/sessions"), "later.csv", 9.0);
    window.see("later");
}

#[test]
fn share_the_result() {
    let mut window = Window::new();
    window.command("share");
    window.enter(&window.home.path().join("page.html").display().to_string());
    let page = window.file("page.html", "</html>");
    assert!(page.contains("GPU-bound in 47 %") && page.contains("Low GPU clock"));
    assert!(!page.contains(&*window.home.path().to_string_lossy()) && !page.contains(&*repository().to_string_lossy()));
}

#[test]
fn a_layout_is_arranged_undone_and_passed_on() {
    let mut window = Window::new();
    let before = window.tracks();
    for (track, item) in [
        ("Shader instruction rate", "Overlay on the track above"),
        ("GPU power", "Pin to the top"),
        ("GPU clock", "Move up"),
        ("Memory busy", "Collapse"),
        ("Memory busy", "Colour Blue"),
        ("Frame GPU time", "Remove"),
    ] {
        window.click(&format!("Menu of {track}"));
        let last = window.harness.query_all_by_label(item).last().unwrap();
        last.click();
        window.harness.run_steps(3);
    }
    let arranged = ["GPU power", "GPU busy", "Memory busy", "GPU clock", "Shader occupancy", "Pixel warps"];
    assert_eq!(window.tracks(), arranged);
    window.press(Modifiers::COMMAND, Key::N);
    window.type_text("Spare");
    window.press(Modifiers::NONE, Key::Tab);
    window.type_text("100 - gpu.bus");
    window.see("There is no counter \"gpu.bus\"");
    window.press(Modifiers::NONE, Key::ArrowDown);
    window.press(Modifiers::NONE, Key::Enter);
    window.see("Menu of Spare");

    let path = window.home.path().join("Mine.ron").display().to_string();
    window.command("export preset");
    window.enter(&path);
    let preset = window.file("Mine.ron", "100 - gpu.busy");
    assert!(["overlaid", "pinned", "collapsed", "blue"].iter().all(|word| preset.contains(word)), "{preset}");
    (0..7).for_each(|_| window.press(Modifiers::COMMAND, Key::Z));
    assert_eq!(window.tracks(), before);

    window.command("import preset");
    window.enter(&path);
    window.see("Menu of Spare");
    assert_eq!(window.tracks().len(), arranged.len() + 1);
}
