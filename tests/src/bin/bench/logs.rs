//! A made-up MangoHud log of a million rows, read and exported beside pandas.

use std::fmt::Write;

use frameglass_tests::player::Player;
use frameglass_tests::{median, python_packages};

use crate::{quietly, seconds_of};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, default_value_t = 1_000_000)]
    rows: usize,
}

/// As 0.8.4 writes it: six digits, and sensors that usually change twice a second.
fn log(rows: usize, sensor_period_ns: u64) -> String {
    let mut text = "os,cpu,gpu,ram,kernel,driver,cpuscheduler\nLinux,CPU,GPU,32000000,6.12,,performance\n\
                    fps,frametime,cpu_load,cpu_power,gpu_load,cpu_temp,gpu_temp,gpu_core_clock,gpu_mem_clock,\
                    gpu_vram_used,gpu_power,ram_used,swap_used,process_rss,cpu_mhz,elapsed\n"
        .to_owned();
    let (mut random, mut elapsed_ns, mut sensors, mut read_at_ns) = (fastrand::Rng::new(), 0u64, String::new(), 0);
    for row in 0..rows {
        let scene_ms = 6.0 + 2.0 * (row as f64 / 20_000.0).sin();
        let ms = scene_ms * (0.9 + 0.2 * random.f64()) * if random.u32(..2000) == 0 { 5.0 } else { 1.0 };
        elapsed_ns += (ms * 1e6) as u64;
        if elapsed_ns >= read_at_ns {
            read_at_ns = elapsed_ns + sensor_period_ns;
            let mut near = |usual: f64| usual * (0.9 + 0.2 * random.f64());
            sensors = format!(
                "{:.4},{:.4},{:.0},{:.0},{:.0},{:.0},1358,{:.5},{:.0},{:.4},0,{:.5},{:.0}",
                near(30.0),
                near(60.0),
                near(90.0),
                near(60.0),
                near(65.0),
                near(2500.0),
                near(6.0),
                near(250.0),
                near(12.0),
                near(4.0),
                near(4500.0)
            );
        }
        let _ = writeln!(text, "{:.3},{ms:.5},{sensors},{elapsed_ns}", 1000.0 / ms);
    }
    text
}

/// The seconds of one statement alone, without Python's start and its imports.
fn python(player: &Player, preparation: &str, statement: &str) -> f64 {
    let script = format!(
        "import pandas, pyarrow.csv, time\n{preparation}\nstart = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
    );
    player.write("peer.py", script);
    player.run("python3 peer.py").succeeded().output.trim().parse().expect("the script prints a number")
}

pub fn run(arguments: Arguments) -> anyhow::Result<()> {
    let mut player = Player::default();
    player.set("PYTHONPATH", python_packages());
    player.write("log.csv", log(arguments.rows, 500_000_000));
    player.write("restless.csv", log(arguments.rows, 0));
    println!("{} rows, {:.0} MB", arguments.rows, player.path("log.csv").metadata()?.len() as f64 / 1e6);
    // The kernel would otherwise write them out on one of the cores meanwhile.
    rustix::fs::sync();
    let race = |rounds: usize, command: &str, preparation: &str, statement: &str| {
        let rounds: Vec<_> = (0..rounds)
            .map(|_| [seconds_of(quietly(&player, command)), python(&player, preparation, statement)])
            .collect();
        let [ours, theirs] = [0, 1].map(|side| median(rounds.iter().map(|round| round[side])));
        println!("{command}: {ours:.3} s\n  {statement}: {theirs:.3} s, {:.1} times as long", theirs / ours);
    };
    race(21, "frameglass report log.csv", "", "pandas.read_csv('log.csv', skiprows=2)");
    race(21, "frameglass report log.csv", "", "pandas.read_csv('log.csv', header=2, engine='pyarrow')");
    race(21, "frameglass report restless.csv", "", "pandas.read_csv('restless.csv', skiprows=2)");
    race(
        3,
        "frameglass export log.csv -o table.csv 2>/dev/null",
        "table = pandas.read_csv('table.csv')",
        "table.to_csv('again.csv', index=False)",
    );
    Ok(())
}
