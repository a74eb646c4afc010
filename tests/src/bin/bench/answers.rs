//! The whole analysis of an hour at 240 FPS, over the thirteen counters of the H100 recording at 1 kHz.

use frameglass_backend::counter::Counter;
use frameglass_tests::THIRTEEN_METRICS;
use frameglass_tests::player::Player;

use crate::made_up::Session;
use crate::{quietly, race, session};

pub fn run() -> anyhow::Result<()> {
    let (player, (_, samples)) = (Player::default(), session::real_counters()?);
    let demo = session::demo()?.store.catalogue();
    let counters: Vec<Counter> = THIRTEEN_METRICS.iter().filter_map(|id| Some(demo.get(id)?.into_owned())).collect();
    let value = |counter: usize, number: usize| samples[counter][number % samples[counter].len()];
    for seconds in [360, 3600] {
        Session { fps: 240, ..Session::new(&counters, &value) }.write(&player.path(seconds.to_string()), seconds)?;
        let [time] = race(3, [&mut quietly(&player, &format!("frameglass report {seconds}"))]);
        let limits = player.report(&seconds.to_string())["streams"][0]["limited_by"].to_string();
        println!("report on {seconds} s at 240 FPS: {:.0} ms; {limits}", 1e3 * time);
    }
    Ok(())
}
