//! Block sampling and memory traffic on the simulated amdgpu kernel.

use frameglass_tests::wait_until;

use super::{value, wait_for_gap, with_radeon};

const BLOCKS: &str = "cb cp db pa sc spi ge sx ta ia vgt gds cpg cpc cpf tc rlc sdma rmi ea utcl2";
/// The graphics pipe is busy in the first half of each such stretch of the monotonic clock.
const FRAME_NS: i64 = 40_000_000;

/// Neighbouring blocks are far apart, and no period fits the scheduler's tick.
fn duty(index: usize) -> (usize, usize) {
    (5 + index * 37 % 90, 1370 + 61 * index)
}

#[test]
fn known_duty_cycles_come_back_from_each_register_layout() {
    for (chip, absent) in [
        ("gfx8", "sdma rmi ea utcl2"),
        ("gfx9", "sdma"),
        ("gfx10.1", "ia vgt"),
        ("gfx10.3", "ia vgt"),
        ("gfx11", "ia vgt"),
        ("gfx12", "ia vgt gds rmi"),
    ] {
        let (player, _card) = with_radeon();
        let duties =
            BLOCKS.split(' ').enumerate().map(|(index, name)| format!("{name} {} {}\n", duty(index).0, duty(index).1));
        player.write("duties", duties.collect::<String>() + &format!("pipe 50 {}\n", FRAME_NS / 1000));
        let counters =
            BLOCKS.split(' ').fold("--counter grbm.pipe".to_owned(), |all, name| all + " --counter grbm." + name);
        let recorder = player.start(&format!(
            "simulated-amdgpu {chip} -- sh -c 'echo $$ >pid; exec frameglass record --root root -o live {counters}'"
        ));
        let recorder = recorder.recording();
        let samples = || player.export("live --by sample --counter grbm.pipe").row_count();
        wait_until("samples", || value(&player.report("live"), "grbm.pipe").is_some() && samples() >= 200);
        player.run(&format!("kill -INT {}", player.read("pid").trim())).succeeded();
        recorder.finish().succeeded();
        assert_eq!(player.read("kernel.log"), "register 0x2004\nregister 0x2002\n");

        let report = player.report("live");
        for (index, name) in BLOCKS.split(' ').enumerate() {
            let id = format!("grbm.{name}");
            if absent.split(' ').any(|block| block == name) {
                assert_eq!(value(&report, &id), None, "{chip} {name}");
                continue;
            }
            let shares = player.export(&format!("live --by sample --counter {id}")).numbers(&id);
            let (count, mean) = (shares.len() as f64, shares.iter().sum::<f64>() / shares.len() as f64);
            let noise = shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>().sqrt() / count;
            let error = mean - duty(index).0 as f64;
            assert!(error.abs() <= 1.0 + 6.0 * noise, "{chip} {name}: {error} points off, with noise of {noise}");
        }

        // A sample that lies within one half of a frame must show that half alone.
        let table = player.export("live --by sample --counter grbm.pipe");
        let half = |column| table.numbers(column).into_iter().map(|ns| ns as i64 / (FRAME_NS / 2));
        let within = half("start_ns").zip(half("end_ns")).zip(table.numbers("grbm.pipe"));
        let within: Vec<_> = within.filter(|((start, end), _)| start == end).collect();
        assert!(!within.is_empty());
        assert!(
            within.iter().all(|((half, _), share)| *share == if half % 2 == 0 { 100.0 } else { 0.0 }),
            "{within:?}"
        );
    }
}

#[test]
fn no_register_is_read_unless_a_block_is_picked_and_evictions_always_are() {
    let (player, card) = with_radeon();
    player.write("totals", "1000 5000 0");
    let _recorder = player.start("simulated-amdgpu gfx11 -- frameglass record --root root -o live").recording();
    let replace_totals = |totals: &str| {
        player.write("new", totals);
        std::fs::rename(player.path("new"), player.path("totals")).unwrap();
    };
    wait_until("a sample", || value(&player.report("live"), "gpu.evictions") == Some(0.0));
    replace_totals("1012 9096 0");
    let totals = || ["gpu.evictions", "amd.bytes_moved"].map(|id| value(&player.report("live"), id));
    wait_until("evictions", || totals() == [Some(12.0), Some(4096.0)]);

    replace_totals("3 9096 0");
    wait_for_gap(&player, "stepped back");
    replace_totals("3 9096 1");
    wait_for_gap(&player, "The GPU was reset");
    card.set(&[("gpu_busy_percent", "1")]);
    wait_until("the rest to go on", || value(&player.report("live"), "gpu.busy") < Some(98.0));
    assert_eq!((totals()[0], player.read("kernel.log")), (Some(12.0), String::new()));
}

#[test]
fn registers_that_read_as_all_ones_are_a_gap_and_not_full_load() {
    let (player, _card) = with_radeon();
    player.write("fault", "reset");
    let line = "simulated-amdgpu gfx12 -- frameglass record --root root -o live --counter shader.busy";
    let _recorder = player.start(line).recording();
    wait_for_gap(&player, "resetting");
    player.write("fault", "");
    wait_until("samples", || value(&player.report("live"), "shader.busy").is_some());
    assert_eq!(value(&player.report("live"), "shader.busy"), Some(0.0));
    assert_eq!(player.read("kernel.log"), "register 0x2004\n");
}
