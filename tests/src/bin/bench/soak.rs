//! Memory and descriptors over minutes of the hardest work: a whole metric set at 10 kHz, beside a game at 2,000 FPS.

use std::path::Path;
use std::time::Duration;

use frameglass_tests::player::Player;
use frameglass_tests::screen::{Screen, Window};
use frameglass_tests::wait_until;
use rustix::process::{Pid, Signal, kill_process};

use crate::megabytes;

const GAME: &str = "frameglass run -- test-gl-game --api headless --frames 100000000";

fn print_held(pid: u32, after: &str) -> anyhow::Result<()> {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd"))?.count();
    println!("  {after}: {:.0} MB of heap, {descriptors} descriptors", megabytes(pid, "RssAnon"));
    Ok(())
}

fn watch(player: &Player) -> anyhow::Result<u32> {
    let (pid, _game) = (player.read("pid").trim().parse()?, player.start(&format!("{GAME} --cap-fps 2000")));
    for step in 1..=4 {
        std::thread::sleep(Duration::from_secs(25));
        print_held(pid, &format!("{} s", 25 * step))?;
    }
    Ok(pid)
}

pub fn run(metrics: &Path) -> anyhow::Result<()> {
    let mut player = Player::default();
    let _screen = Screen::new(&mut player);
    player.run(&format!("frameglass setup intel-metrics --from '{}'", metrics.display())).succeeded();
    player.write(".config/frameglass/presets/Fast.ron", r#"(rate_hz: 10000, tracks: [(counter: "gpu.busy")])"#);
    player.write(".config/frameglass/settings.ron", r#"(preset: "Fast")"#);
    let on_battlemage =
        |arguments| format!("simulated-intel xe bmg -- sh -c 'echo $$ >pid; exec frameglass --root root {arguments}'");

    println!("record");
    let recorder = player.start(&on_battlemage("record -o run --json --preset Fast")).recording();
    let pid = watch(&player)?;
    kill_process(Pid::from_raw(pid as i32).expect("it is not zero"), Signal::INT)?;
    let summary = recorder.finish().json();
    let counters = player.report("run")["counters"].as_array().map_or(0, Vec::len);
    println!("  {} frames and {counters} counters in {} s", summary["frames"], summary["duration_s"]);
    for source in summary["sources"].as_array().into_iter().flatten() {
        println!("  {}: {} Hz, {} lost", source["source"], source["achieved_hz"], source["lost"]);
    }

    println!("the window");
    let _window = Window::run(&player, &on_battlemage(""));
    let pid = watch(&player)?;
    for game in 1..=100 {
        let _killed = player.start(&format!("{GAME} --sleep-ms 5 --log {game}"));
        wait_until("the game", || player.read(&game.to_string()).lines().count() > 20);
        if game % 50 == 0 {
            print_held(pid, &format!("{game} games killed"))?;
        }
    }
    Ok(())
}
