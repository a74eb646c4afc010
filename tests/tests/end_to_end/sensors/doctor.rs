//! `doctor --bundle` and `doctor --self-test`.

use frameglass_tests::player::Player;

use super::captured::unpack_roots;
use super::with_radeon;

/// What `devices` says, without the names of processes and the paths in problems.
fn listing(player: &Player, root: &str) -> serde_json::Value {
    let mut devices = player.run(&format!("frameglass devices --json --root '{root}'")).json();
    for device in devices.as_array_mut().unwrap() {
        device["problems"].take();
        device["processes"].as_array_mut().into_iter().flatten().for_each(|process| drop(process["name"].take()));
        for reading in device["readings"].as_object_mut().unwrap().values_mut() {
            *reading = (reading.as_f64().unwrap() as f32).into();
        }
    }
    devices
}

#[test]
fn a_bundle_reads_like_its_machine_and_names_nobody() {
    let (player, card) = with_radeon();
    card.set(&[("unique_id", "secret"), ("serial_number", "secret"), ("drm/card0/card0-DP-1/edid", "secret")]);
    card.set_client(500, "secret", 64, 7);
    player.write("root/proc/500/cmdline", "/home/secret/game\0");
    player.run("frameglass doctor --root root --bundle").succeeded();
    let bundled = listing(&player, "frameglass-bundle");
    assert_eq!(bundled, listing(&player, "root"));
    assert_eq!(
        (&bundled[0]["readings"]["gpu.power"], &bundled[0]["processes"][0]["pid"]),
        (&250.0.into(), &500.into())
    );
    assert_eq!(player.run("grep -r secret frameglass-bundle").code, Some(1));
    assert_eq!(player.run("find frameglass-bundle -lname '/*'").succeeded().output, "");
    player.run("frameglass doctor --root root --bundle frameglass-bundle").failed_with(1, "exists already");
}

#[test]
fn bundles_of_the_captured_machines_read_like_them() {
    let player = Player::default();
    let Some(roots) = unpack_roots(&player) else { return };
    std::thread::scope(|scope| {
        for (root, player) in roots.iter().map(|root| (root.display().to_string(), &player)) {
            scope.spawn(move || {
                player.run(&format!("frameglass doctor --root '{root}' --bundle '{root}-bundle'")).succeeded();
                assert_eq!(listing(player, &format!("{root}-bundle")), listing(player, &root));
            });
        }
    });
}

#[test]
fn the_self_test_passes_a_sound_gpu_and_names_each_fault_of_another() {
    let (player, card) = with_radeon();
    player.write("duties", "pipe 100 1000\n");
    card.set_client(500, "game", 64, 0);
    let line = "simulated-amdgpu gfx10.3 -- frameglass doctor --root root --self-test";
    let sound = player.run(line).succeeded().output;
    assert!(sound.lines().count() == 8 && sound.lines().all(|line| line.starts_with("[ok]")), "{sound}");

    player.write("duties", "");
    card.set(&[("pp_dpm_sclk", "0: 500Mhz *"), ("mem_busy_percent", "655")]);
    let (test, is_done) = (player.start(line), std::sync::atomic::AtomicBool::new(false));
    let faulty = std::thread::scope(|scope| {
        scope.spawn(|| {
            for step in (1..).take_while(|_| !is_done.load(std::sync::atomic::Ordering::Relaxed)) {
                card.set_client(500, "game", 64, step * 100_000);
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
        });
        let outcome = test.finish();
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        outcome
    });
    assert_eq!(faulty.code, Some(1));
    for fault in [
        "[no] Readings arrive: amd.memory_busy: The driver gave a value that cannot be true",
        "[no] GPU time within wall time: engine gfx of process 500",
        "[no] Clocks within limits: metrics.average_gfxclk reached 2400 MHz of 500",
        "[no] Busy blocks agree",
    ] {
        assert!(faulty.output.contains(fault), "{}", faulty.output);
    }
}
