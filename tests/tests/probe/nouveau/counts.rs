use std::time::Duration;

use frameglass_backend::monitor::{Monitor, Wish};
use frameglass_backend::session::Destination;

use super::*;

/// Goes through all raw counters while one game runs, with results that come several frames late.
fn count_everything(player: &Player, chipset: &str, mesa: &str) {
    let (raw, catalogue) = (raw(chipset), catalogue(chipset));
    // With the cycles in every pass, a frame that the machine held up is still known not to have wrapped.
    let cycles: Vec<_> = raw.keys().filter(|id| *id == "mp.active_cycles").map(|id| Pick::plain(id)).collect();
    let mut selections: Vec<Vec<Pick>> = Vec::new();
    for pick in raw.keys().map(|id| Pick::plain(id)).filter(|pick| !cycles.contains(pick)) {
        match selections.iter_mut().find(|picks| catalogue.fits(picks.iter().chain([&pick]))) {
            Some(picks) => picks.push(pick),
            None => selections.push([&cycles[..], &[pick]].concat()),
        }
    }

    let monitor =
        Monitor::start(sources::all(&context(player)), Default::default(), Wish::default(), Duration::from_secs(600))
            .unwrap();
    monitor.catch_up();
    monitor.start_recording(Destination::Overwrite(player.path("game.frameglass"))).unwrap();
    let rig = format!("env FAKE_GPU_MESA={mesa} FAKE_GPU_LAG_MS=30 with-fake-gpu nouveau {chipset} --");
    let game = player.start(&format!("{rig} frameglass run -- {GAME} --frames 100000 --until stop-{mesa}"));
    for picks in &selections {
        monitor.set_wish(Wish { picks: picks.clone(), ..Wish::default() });
        let id = &picks.last().unwrap().id;
        wait_until(id, || monitor.store().tables().iter().any(|it| it.spec.column(id).is_some() && it.len() >= 6));
    }
    player.write(&format!("stop-{mesa}"), "");
    assert_eq!(game.finish().succeeded().messages.matches("Not enough").count(), 0);
    monitor.stop_recording().unwrap().unwrap();

    let table = player.export("game.frameglass --by frame");
    let frames: BTreeMap<_, _> = raw.iter().map(|(id, known)| (id, assert_exact(&table, id, known.one_draw))).collect();
    let mut counted: Vec<usize> = Vec::new();
    for picks in &selections {
        let own = &frames[&picks.last().unwrap().id];
        assert!(picks[cycles.len()..].iter().all(|pick| frames[&pick.id] == *own), "{picks:?} on {chipset}");
        counted.extend(own);
    }
    assert!(counted.is_sorted_by(|a, b| a < b), "{chipset} on {mesa} counts a frame twice: {counted:?}");
    // The simulated Tesla now and then never writes a result, which must show as a loss.
    let holes: Vec<_> = counted.windows(2).flat_map(|pair| pair[0] + 1..pair[1]).collect();
    let is_excused = |frame: &usize| chipset == "84" && table.cells("missing")[*frame].contains("lost");
    assert!(holes.len() <= 3 && holes.iter().all(is_excused), "{chipset} on {mesa} has holes: {holes:?}");
}

#[test]
fn every_raw_counter_is_exact_in_every_frame_across_changes_of_selection() {
    std::thread::scope(|scope| {
        for ((_, chipset), player) in CHIPS.into_iter().zip(std::iter::from_fn(player_with_rig)) {
            scope.spawn(move || ["backport", "system"].map(|mesa| count_everything(&player, chipset, mesa)));
        }
    });
}

/// A metric of one draw, and its ceiling.
fn metric(name: &str, generation: &str, raw: &BTreeMap<String, Known>) -> (f64, Option<f64>) {
    let of = |name: &str| raw.get(&id_of(name)).map_or(0.0, |known| known.one_draw);
    let singles = of("inst_issued") + of("inst_issued1") + of("inst_issued1_0") + of("inst_issued1_1");
    let duals = of("inst_issued2") + of("inst_issued2_0") + of("inst_issued2_1");
    let (issued, issues, run, cycles) =
        (singles + 2.0 * duals, singles + duals, of("inst_executed"), of("active_cycles"));
    let (warps, schedulers, peak) = match generation {
        "sm20" => (48.0, 2.0, 2.0),
        "sm21" => (48.0, 2.0, 4.0),
        _ => (64.0, 4.0, 8.0),
    };
    let share = |part: f64| (100.0 * part, Some(100.0));
    match name {
        "achieved_occupancy" => share(of("active_warps") / cycles / warps),
        "branch_efficiency" => share(of("branch") / (of("branch") + of("divergent_branch"))),
        "inst_issued" => (issued, Some(peak * cycles)),
        "inst_per_wrap" => (run / of("warps_launched"), None),
        "inst_replay_overhead" => ((issued - run) / run, None),
        "ipc" => (run / cycles, Some(peak)),
        "issued_ipc" => (issued / cycles, Some(peak)),
        "issue_slots" => (issues, Some(schedulers * cycles)),
        "issue_slot_utilization" => share(issues / schedulers / cycles),
        "shared_replay_overhead" => ((of("shared_load_replay") + of("shared_store_replay")) / run, None),
        "warp_execution_efficiency" => share(of("thread_inst_executed") / 32.0 / run),
        "warp_nonpred_execution_efficiency" => share(of("not_predicated_off_thread_inst_executed") / 32.0 / run),
        _ => panic!("{name} is not known"),
    }
}

#[test]
fn metrics_equal_their_formulas_and_ceilings_in_each_frame_and_over_all_turns() {
    let Some(player) = player_with_rig() else { return };
    for (generation, chipset) in CHIPS {
        let (known, raw) = (known(chipset), raw(chipset));
        let names: Vec<_> = known.keys().filter_map(|name| name.strip_prefix("metric-")).collect();
        let ids: Vec<_> = names.iter().map(|name| id_of(name)).collect();
        let (table, _) = record_on(&player, &format!("nouveau {chipset}"), &ids.join(" "), GAME);
        let report = player.report("game.frameglass");
        for (name, id) in names.into_iter().zip(&ids).filter(|it| known[&format!("metric-{}", it.0)].slots.is_some()) {
            let (expected, ceiling) = metric(name, generation, &raw);
            let is_count = ["inst_issued", "issue_slots"].contains(&name);
            let check = |column: &str, expected: f64| {
                assert!(!values(&table, column).is_empty(), "{column} on {chipset}");
                for (frame, value) in values(&table, column) {
                    assert_near(
                        value,
                        expected * if is_count { draws_in(frame) } else { 1.0 },
                        &format!("{column} on {chipset}"),
                    );
                }
            };
            check(id, expected);
            ceiling.inspect(|ceiling| check(&format!("{id}:max"), *ceiling));
            let whole = report["counters"].as_array().unwrap().iter().find(|it| it["id"] == *id).unwrap();
            assert_eq!(whole["slower_than_frames"], false, "{id} on {chipset}");
            assert_eq!(whole["estimated"], generation != "sm11", "{id} on {chipset}");
            (!is_count)
                .then(|| assert_near(whole["value"].as_f64().unwrap(), expected, &format!("all of {id} on {chipset}")));
        }
    }
}

#[test]
fn selections_that_the_driver_refuses_or_crashes_on_run_in_turns() {
    let Some(player) = player_with_rig() else { return };
    let mut random = fastrand::Rng::with_seed(5);
    for (generation, chipset) in CHIPS {
        let (table, known, raw) = (tsv(&format!("selections-{generation}.tsv")), known(chipset), raw(chipset));
        let mut rows: Vec<_> = table.cells("counters").into_iter().zip(table.cells("outcome")).collect();
        random.shuffle(&mut rows);
        for (names, _) in ["accepted", "refused", "crash"].iter().filter_map(|it| rows.iter().find(|row| row.1 == *it))
        {
            let ids: Vec<_> = names.split(' ').map(id_of).collect();
            let (table, _) = record_on(&player, &format!("nouveau {chipset}"), &ids.join(" "), GAME);
            let possible = names.split(' ').map(|name| &known[name]).filter(|known| known.slots.is_some());
            possible.flat_map(|known| &known.inputs).for_each(|id| _ = assert_exact(&table, id, raw[id].one_draw));
        }
    }
}

#[test]
fn a_game_alone_on_the_gpu_is_counted_to_its_last_frame_with_its_ceiling() {
    let Some(player) = player_with_rig() else { return };
    let picks = "--counter mp.inst_issued --counter mp.instructions";
    let (table, outcome) = record(&player, &format!("{picks} -- with-fake-gpu nouveau e4 -- {GAME} --reopen-every 70"));
    let frames = assert_exact(&table, "mp.inst_issued", 198_032.0);
    let expected: Vec<_> = (frames[0]..100).filter(|frame| *frame != 69).collect();
    assert_eq!(frames, expected, "only the first frame of the new context is missing");
    assert_exact(&table, "mp.inst_issued:max", 8.0 * 252_000.0);
    assert!(outcome.messages.contains("NVE4, which has no mp.instructions"), "{}", outcome.messages);
}

#[test]
fn a_result_that_never_comes_costs_only_its_own_frame() {
    let Some(player) = player_with_rig() else { return };
    // The simulated Tesla drops a result now and then, when the driver's command buffer fills up halfway through one.
    let (table, _) =
        record_on(&player, "nouveau 92", "mp.branch", "test-gl-game --api headless --frames 2500 --draws 30");
    let counted = values(&table, "mp.branch");
    assert!(counted.iter().all(|(_, value)| *value == 30.0 * 29_404.0));
    assert!(counted.last().unwrap().0 > 2490, "counting stopped at {:?}", counted.last());
}

#[test]
fn tesla_has_a_ceiling_once_its_clock_is_given() {
    let Some(mut player) = player_with_rig() else { return };
    player.set("FAKE_GPU_MPS", "16");
    let (table, outcome) = record_on(&player, "nouveau 92", "mp.instructions", GAME);
    assert!(outcome.messages.contains("setup shader-clock"), "{}", outcome.messages);
    assert!(!table.headers.iter().any(|header| header == "mp.instructions:max"));

    player.run("frameglass setup shader-clock --mhz '1625 MHz'").succeeded();
    let (table, _) = record_on(&player, "nouveau 92", "mp.instructions", GAME);
    let (frames, lengths_ms) = (assert_exact(&table, "mp.instructions", 4.0 * 30_668.0), table.cells("frame_ms"));
    assert_eq!(values(&table, "mp.instructions:max").len(), frames.len());
    for (frame, ceiling) in values(&table, "mp.instructions:max") {
        assert_near(ceiling, 16.0 * 1625e3 * lengths_ms[frame].parse::<f64>().unwrap() / 4.0, "the ceiling");
    }
    let catalogue = sources::catalogue_of_chip(&context(&player), "nv92").unwrap().0;
    let limits = catalogue.limits(&Pick::plain("mp.instructions"));
    let limits: Vec<_> = limits.iter().map(|(name, series)| format!("{name}: {}", series.choices[0])).collect();
    let line = |name, cycles| format!("{name}: mp.elapsed_cycles / {cycles} / seconds(mp.instructions)");
    assert_eq!(limits, [line("", 4), line("transcendental", 16), line("f64", 32)]);
}

#[test]
fn a_frame_that_could_have_wrapped_is_flagged_and_not_plotted() {
    let Some(mut player) = player_with_rig() else { return };
    // In three draws, and not in two, a multiprocessor's warps could pass 32 bits; here they do.
    player.set("FAKE_GPU_SCALE", "800");
    let (table, outcome) = record_on(&player, "nouveau c0", "mp.achieved_occupancy", GAME);
    assert!(assert_exact(&table, "mp.active_warps", 800.0 * 6_048_000.0).iter().all(|frame| draws_in(*frame) < 3.0));
    assert_eq!(assert_exact(&table, "mp.active_cycles", 800.0 * 252_000.0).last(), Some(&99));
    assert_eq!([97, 98, 99].map(|frame| table.cells("missing")[frame].contains("wrapped")), [false, true, false]);
    assert!(outcome.messages.contains("could have wrapped"), "{}", outcome.messages);
    let report = player.report("game.frameglass");
    assert_eq!(
        report["counters"].as_array().unwrap().iter().find(|it| it["id"] == "shader.occupancy").unwrap()["value"],
        50.0
    );

    // With no room for the cycles, only the frame's length can tell.
    player.set("FAKE_GPU_SCALE", "1");
    let (table, _) =
        record_on(&player, "nouveau c0", "mp.active_warps mp.branch", &format!("{GAME} --sleep-ms 100 --frames 8"));
    assert_eq!(table.numbers("mp.active_warps"), [0.0; 0]);
    assert!(assert_exact(&table, "mp.branch", 39_764.0).contains(&7));
}

#[test]
fn the_chip_its_units_and_its_memory_are_read_from_outside() {
    let Some(player) = player_with_rig() else { return };
    let gpu = &player.run("env FAKE_GPU_MPS=8 with-fake-gpu nouveau e4 -- frameglass devices --json").json()[0];
    assert_eq!([&gpu["driver"], &gpu["name"]], ["nouveau", "NVIDIA GK104"]);
    let readings =
        ["nouveau.chipset", "nouveau.multiprocessors", "gpu.vram_used"].map(|id| gpu["readings"][id].as_f64());
    assert_eq!(readings, [0xe4, 8, 512 << 20].map(|number| Some(number.into())));
    let checks = player.run("with-fake-gpu nouveau e4 -- frameglass doctor").output;
    assert!(checks.contains("NVIDIA GK104 at renderD128"), "{checks}");
    let found = player.run("with-fake-gpu nouveau 124 -- frameglass counters --json mp.inst_issued0").json();
    assert_eq!(found[0]["id"], "mp.inst_issued0");
}
