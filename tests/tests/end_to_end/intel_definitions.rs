//! Installing and reading Intel's metric definitions, and choosing sets.

use std::io::{Read, Write};

use frameglass_backend::counter::{Formula, Listing};
use frameglass_backend::sources::intel_oa::definitions;
use frameglass_backend::sources::intel_oa::device::{Device, Platform};
use frameglass_tests::intel_gpu::{self, Chip};
use frameglass_tests::player::Player;
use frameglass_tests::shared;

pub const INSTALLED: &str = ".local/share/frameglass/intel-metrics";

/// Installs our two small sets for a chip.
pub fn install_small(player: &Player, chip: &str) {
    player.write(&format!("small/oa-{chip}.xml"), intel_gpu::definitions(Chip::named(chip)));
    player.run("frameglass setup intel-metrics --from small").succeeded();
}

/// Installs Mesa's file for each of these platforms.
pub fn player_with_mesa(platforms: &[&str]) -> Option<Player> {
    let (folder, player) = (shared("intel/metrics")?, Player::default());
    for platform in platforms {
        player
            .run(&format!("frameglass setup intel-metrics --from '{}/oa-{platform}.xml.xz'", folder.display()))
            .succeeded();
    }
    Some(player)
}

fn ids(player: &Player, chip: &str) -> Vec<String> {
    let counters = player.run(&format!("frameglass counters --chip {chip} --json")).json();
    counters.as_array().unwrap().iter().map(|counter| counter["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_set_and_counter_of_mesa_loads_compiles_and_evaluates() {
    let Some(folder) = shared("intel/metrics") else { return };
    let player = Player::default();
    let outcome = player.run(&format!("frameglass setup intel-metrics --from '{}'", folder.display())).succeeded();
    assert!(
        outcome.messages.starts_with("Installed 3165 metric sets of 29 kinds")
            && !outcome.messages.contains("left out"),
        "{}",
        outcome.messages
    );

    let (mut counters, mut maxima) = (0, 0);
    for platform in Platform::all() {
        for set in definitions::load(
            &player.path(INSTALLED).join(definitions::file_name(platform)),
            &Device::fully_enabled(platform),
            |_| true,
        )
        .unwrap()
        {
            for derived in set
                .counters
                .iter()
                .filter(|derived| !derived.counter.id.ends_with("Context") && !derived.counter.id.ends_with("Contexts"))
            {
                // One millisecond, and ten hours in which every counter ran at 2 GHz.
                let values = derived.formula.evaluate(2, &mut |_, id| vec![(id.len() * 1000) as f64, 7.2e13].into());
                assert!(
                    values.iter().all(|value| value.is_finite() && *value < 1e19),
                    "{} of {} in {}",
                    derived.counter.id,
                    set.symbol,
                    platform.name
                );
                assert_eq!(
                    derived.formula.to_string().parse::<Formula>().unwrap(),
                    derived.formula,
                    "a session could not hold it"
                );
                *(if derived.counter.listing == Listing::Internal { &mut maxima } else { &mut counters }) += 1;
            }
        }
    }
    println!("{counters} counters, {maxima} maxima other than 100");
    // The rest read registers that only a command stream can save, which no report holds.
    assert_eq!(counters, 36_467 - 102);
    assert!(maxima > 4000);
}

#[test]
fn the_core_set_has_the_equations_of_mesa_s_render_basic() {
    let platforms = ["hsw", "bdw", "sklgt2", "icl", "tglgt2", "acmgt2", "mtlgt2", "arlgt1"];
    let Some(player) = player_with_mesa(&platforms) else { return };
    for platform in Platform::all().iter().filter(|platform| platforms.contains(&platform.name.as_str())) {
        let device = Device::fully_enabled(platform);
        let mesa =
            definitions::load(&player.path(INSTALLED).join(definitions::file_name(platform)), &device, |symbol| {
                symbol == "RenderBasic"
            })
            .unwrap()
            .remove(0);
        let core = frameglass_backend::sources::intel_oa::set::Set::core(&device).unwrap();
        let value = |formula: &Formula| {
            formula.evaluate(1, &mut |_, id| {
                vec![f64::from(id.bytes().fold(7u32, |hash, byte| (hash * 31 + u32::from(byte)) % 9_999_991))].into()
            })
        };
        for ours in &core.counters {
            let theirs = mesa
                .counters
                .iter()
                .find(|theirs| theirs.counter.id == ours.counter.id)
                .unwrap_or_else(|| panic!("{} on {}", ours.counter.id, platform.name));
            assert_eq!(value(&ours.formula), value(&theirs.formula), "{} on {}", ours.counter.id, platform.name);
        }
        assert!(core.registers.flex.iter().all(|register| mesa.registers.flex.contains(register)), "{}", platform.name);
    }
}

#[test]
fn with_nothing_installed_the_core_set_is_there_up_to_arrow_lake() {
    let player = Player::default();
    for platform in Platform::all().iter().filter(|platform| platform.version < 2000) {
        let ids = ids(&player, &platform.name);
        let has = |id: &str| ids.iter().any(|known| known == id);
        assert!(has("oa.PsThreads") && has("shader.issue") == (platform.name != "hsw"), "{}", platform.name);
    }
    player.run("frameglass counters --chip bmg").failed_with(1, "setup intel-metrics");
}

#[test]
fn every_intel_preset_fits_in_one_set() {
    let platforms = ["sklgt2", "icl", "tglgt2", "acmgt1", "mtlgt2", "bmg", "ptl"];
    let Some(player) = player_with_mesa(&platforms) else { return };
    for platform in platforms {
        for preset in ["Overview", "Shaders", "Memory", "Geometry", "Pixels"] {
            let plan = player.run(&format!("frameglass plan --chip {platform} --preset {preset} --json")).json();
            assert_eq!(plan["passes"].as_array().unwrap().len(), 1, "{preset} on {platform}: {plan}");
        }
    }
}

#[test]
fn the_first_pass_is_the_set_that_covers_most() {
    let Some(player) = player_with_mesa(&["icl"]) else { return };
    let plan = player
        .run("frameglass plan --chip icl oa.EuThreadOccupancy oa.SamplersBusy oa.VsFpu0Active oa.GpuBusy --json")
        .json();
    assert_eq!(
        plan["passes"],
        serde_json::json!([["oa.SamplersBusy", "oa.VsFpu0Active", "oa.GpuBusy"], ["oa.EuThreadOccupancy"]])
    );
}

#[test]
fn definitions_install_from_a_checkout_and_from_archives() {
    let player = Player::default();
    player.write("mesa-9.9/src/intel/perf/oa-icl.xml", intel_gpu::definitions(Chip::named("icl")));
    player.run("tar czf mesa.tar.gz mesa-9.9").succeeded();
    player.run("tar cf mesa.tar mesa-9.9").succeeded();
    for from in ["mesa-9.9", "mesa-9.9/src/intel/perf", "mesa.tar.gz", "mesa.tar"] {
        player.run(&format!("frameglass setup intel-metrics --from {from}")).succeeded();
        assert!(ids(&player, "icl").contains(&"oa.Fives".to_owned()));
        player.run("frameglass setup intel-metrics --remove").succeeded();
        assert!(!ids(&player, "icl").contains(&"oa.Fives".to_owned()));
    }
    player.run("frameglass setup intel-metrics --from mesa-9.9/src").failed_with(1, "holds none of Mesa's");
}

#[test]
fn malformed_definitions_give_the_place_and_replace_nothing() {
    let (player, good) = (Player::default(), intel_gpu::definitions(Chip::named("icl")));
    install_small(&player, "icl");
    let faults = [
        (good.replacen("</set>", "</sett>", 1), "oa-icl.xml:10:3: this is not well-formed XML"),
        (good[..good.len() / 2].to_owned(), "this is not well-formed XML"),
        (good.replace("GPU_CLOCK 0 READ", "GPU_CLOCK 0 READ UADD"), "oa-icl.xml:5:5: the equation"),
        (
            good.replace("A 4 READ", "A 99 READ"),
            "oa-icl.xml:6:5: the equation \"A 99 READ\" is malformed: reports of this GPU have no A 99",
        ),
        (good.replace("0x9888", "soon"), "address is not a 32-bit number"),
        ("<a>".repeat(100_000), "oa-icl.xml"),
    ];
    for (text, message) in faults {
        player.write("bad/oa-icl.xml", text);
        player.run("frameglass setup intel-metrics --from bad").failed_with(1, message);
    }
    assert_eq!(player.read(&format!("{INSTALLED}/oa-icl.xml")), good);
}

#[test]
fn a_download_with_another_checksum_is_refused() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let serving = std::thread::spawn(move || {
        let (mut client, _) = server.accept().unwrap();
        assert!(client.read(&mut [0; 4096]).unwrap() > 0);
        client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nother").unwrap();
    });
    Player::default()
        .run(&format!("frameglass setup intel-metrics --from http://{address}/mesa.tar.xz"))
        .failed_with(1, "checksum of Mesa 26.1.6");
    serving.join().unwrap();
}
