//! A virtual X display, and the real window on it, driven by keyboard and mouse.

use std::process::Command;

use crate::player::{Outcome, Player, Running};
use crate::{programs, wait_for, wait_until};

pub struct Screen {
    _server: Running,
}

impl Screen {
    /// Starts a display and makes it the player's.
    pub fn new(player: &mut Player) -> Self {
        let server = player.start("Xvfb -displayfd 3 -screen 0 1920x1080x24 -nolisten tcp -noreset 3>display");
        let number = wait_for("Xvfb", || player.read("display").strip_suffix('\n').map(str::to_owned));
        player.set("DISPLAY", format!(":{number}"));
        Self { _server: server }
    }
}

pub fn player_with_screen() -> (Player, Screen) {
    let mut player = Player::default();
    let screen = Screen::new(&mut player);
    (player, screen)
}

pub struct Window<'a> {
    player: &'a Player,
    program: Running,
    id: String,
}

impl<'a> Window<'a> {
    pub fn open(player: &'a Player, arguments: &str) -> Self {
        Self::run(player, &format!("frameglass {arguments}"))
    }

    /// For a command line that starts Frameglass in some other way.
    pub fn run(player: &'a Player, line: &str) -> Self {
        Self::found_by(player, line, "--name ' - Frameglass$'")
    }

    /// The window of any program, by the arguments for xdotool's search.
    pub fn found_by(player: &'a Player, line: &str, search: &str) -> Self {
        let (program, search) = (player.start(line), format!("xdotool search --onlyvisible {search}"));
        let find = || player.run(&search).output.lines().next().map(str::to_owned);
        let window = Self { id: wait_for("the window", find), player, program };
        window.focus();
        window
    }

    pub fn focus(&self) {
        self.xdotool(&["windowraise", &self.id, "windowfocus", "--sync", &self.id]);
    }

    fn xdotool(&self, arguments: &[&str]) -> String {
        let mut command: Command = self.player.command("xdotool \"$@\"");
        let output = command.arg("sh").args(arguments).output().unwrap();
        assert!(output.status.success(), "xdotool {arguments:?} failed; the window said: {}", self.program.messages());
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn title(&self) -> String {
        self.xdotool(&["getwindowname", &self.id]).trim_end().to_owned()
    }

    #[track_caller]
    pub fn wait_for_title(&self, part: &str) {
        wait_until(&format!("\"{part}\" in the title"), || self.title().contains(part));
    }

    pub fn press(&self, keys: &str) {
        self.xdotool(&["key", keys]);
    }

    pub fn type_text(&self, text: &str) {
        self.xdotool(&["type", text]);
    }

    /// Runs a command from the palette, and waits for these words in the title.
    #[track_caller]
    pub fn command(&self, words: &str, title: &str) {
        self.press("ctrl+k");
        self.wait_for_title("Commands");
        self.type_text(words);
        self.press("Return");
        wait_until("the palette to close", || !self.title().contains("Commands"));
        self.wait_for_title(title);
    }

    pub fn resize(&self, width: u32, height: u32) {
        self.xdotool(&["windowsize", "--sync", &self.id, &width.to_string(), &height.to_string()]);
    }

    pub fn move_to(&self, x: u32, y: u32) {
        self.xdotool(&["windowmove", &self.id, &x.to_string(), &y.to_string()]);
    }

    pub fn size(&self) -> (u32, u32) {
        let geometry = self.xdotool(&["getwindowgeometry", "--shell", &self.id]);
        let number = |name| geometry.lines().find_map(|line| line.strip_prefix(name)?.parse().ok()).unwrap();
        (number("WIDTH="), number("HEIGHT="))
    }

    pub fn pid(&self) -> u32 {
        self.program.pid()
    }

    pub fn click(&self, x: u32, y: u32) {
        self.xdotool(&["mousemove", "--window", &self.id, &x.to_string(), &y.to_string(), "click", "1"]);
    }

    /// Saves a picture under `target/screenshots`, for people to look at.
    pub fn screenshot(&self, name: &str) {
        let folder = programs().with_file_name("screenshots");
        std::fs::create_dir_all(&folder).unwrap();
        self.player.run(&format!("import -window {} '{}/{name}.png'", self.id, folder.display())).succeeded();
    }

    pub fn quit(self) -> Outcome {
        self.press("ctrl+q");
        self.program.finish()
    }
}
