//! Catalogues and plans of chips that this machine does not have, by NVIDIA's real library.

use frameglass_backend::counter::{Listing, Pick};
use frameglass_backend::files::Folders;
use frameglass_backend::presets::Presets;
use frameglass_backend::sources::{self, Context};
use frameglass_tests::THIRTEEN_METRICS;
use frameglass_tests::player::{Player, wheel};

/// With their numbers of base metrics in CUPTI 13.0.
const CHIPS: [(&str, usize); 5] = [("TU102", 1353), ("GA102", 1706), ("AD102", 1797), ("GB202", 1314), ("GH100", 1279)];

/// On AD102, the instructions of each of these can be counted, but not of all at once.
pub const PIPES: [&str; 8] = ["alu", "fma", "ipa", "lsu", "tex", "uniform", "xu", "tensor"];

fn player(cuda_major: u32) -> Player {
    let player = Player::default();
    player.install_cupti(cuda_major);
    player
}

fn folders(player: &Player) -> Folders {
    Folders { config: player.path(".config/frameglass"), data: player.path(".local/share/frameglass") }
}

#[test]
fn every_built_in_preset_resolves_and_fits_in_one_pass() {
    for player in [player(13), player(12)] {
        for preset in Presets::new(&folders(&player)).list() {
            for (chip, _) in CHIPS {
                let outcome = player.run(&format!("frameglass plan --chip {chip} --preset {} --json", preset.name));
                assert_eq!(outcome.messages, "", "{} on {chip}", preset.name);
                let plan = outcome.json();
                assert_eq!(plan["passes"].as_array().unwrap().len(), 1, "{} on {chip}", preset.name);
            }
        }
    }
}

#[test]
fn the_whole_catalogue_is_listed_and_every_described_counter_can_be_sampled() {
    let player = player(13);
    for (chip, base_count) in CHIPS {
        let catalogue = sources::catalogue_of_chip(&Context::new("/".into(), folders(&player), None), chip).unwrap().0;
        let metrics: Vec<_> = catalogue.available().filter(|counter| counter.id.starts_with("pm.")).collect();
        let base = |id: &str| {
            [".sum", ".avg", ".pct", ".ratio"]
                .iter()
                .filter_map(|ending| id.find(ending))
                .min()
                .map(|end| id[..end].to_owned())
        };
        assert_eq!(
            metrics.iter().filter_map(|counter| base(&counter.id)).collect::<std::collections::HashSet<_>>().len(),
            base_count
        );

        let featured: Vec<_> = metrics.iter().filter(|counter| counter.listing == Listing::Featured).collect();
        assert!(featured.len() >= if chip == "GH100" { 25 } else { 36 }, "{chip} has {}", featured.len());
        for counter in featured {
            assert!(catalogue.fits([&Pick::plain(&counter.id)]), "{} on {chip}", counter.id);
        }
        for (counter, role) in
            catalogue.available().filter_map(|counter| Some((counter, catalogue.get(counter.role.as_ref()?).unwrap())))
        {
            assert_eq!((&counter.unit, counter.is_count()), (&role.unit, role.is_count()), "{}", counter.id);
        }
    }
}

#[test]
fn a_search_finds_our_words_and_nvidia_s() {
    let player = player(13);
    let top_hit =
        |chip, query| player.run(&format!("frameglass counters --chip {chip} {query} --json")).json()[0]["id"].clone();
    assert_eq!(top_hit("ad102", "pixel warps"), "pm.tpc__warps_launched_shader_ps.sum");
    assert_eq!(top_hit("AD102", "'vram read'"), "pm.dram__bytes_read.sum");
    assert_eq!(top_hit("GB202", "'vram read'"), "pm.dram__bytes_op_read.sum");
    assert_eq!(top_hit("AD102", "sm__icc_requests_lookup_hit"), "pm.sm__icc_requests_lookup_hit.sum");
    assert_eq!(top_hit("AD102", "pm.dram__bytes_read.max.per_second"), "pm.dram__bytes_read.max.per_second");
    player.run("frameglass counters --chip AD120").failed_with(1, "the nearest are AD102");
}

#[test]
fn a_selection_that_is_too_large_is_split_into_passes_that_each_fit() {
    let player = player(13);
    let passes = |ids: &[String]| -> Vec<Vec<String>> {
        serde_json::from_value(
            player.run(&format!("frameglass plan --chip AD102 {} --json", ids.join(" "))).json()["passes"].clone(),
        )
        .unwrap()
    };
    assert_eq!(passes(&THIRTEEN_METRICS.map(str::to_owned)), [THIRTEEN_METRICS]);

    let mut ids = PIPES.map(|pipe| format!("pm.sm__inst_executed_pipe_{pipe}.sum")).to_vec();
    let split = passes(&ids);
    assert!(split.len() > 1 && split.iter().all(|pass| passes(pass).len() == 1));
    let mut covered = split.concat();
    covered.sort();
    ids.sort();
    assert_eq!(covered, ids);

    player
        .run("frameglass plan --chip TU102 pm.dram__throughput.avg.pct_of_peak_sustained_elapsed")
        .failed_with(1, "several passes even alone");
    player
        .run("frameglass plan --chip AD102 pm.dram__bytes_raed.sum")
        .failed_with(1, "the nearest are pm.dram__bytes_read.sum");
}

#[test]
fn setup_takes_only_the_pinned_wheel_and_can_be_undone() {
    let player = player(13);
    let mut changed = std::fs::read(wheel(13)).unwrap();
    changed[5000] ^= 1;
    player.write("changed.whl", changed);
    player.run("frameglass setup nvidia-counters --from changed.whl").failed_with(1, "checksum");
    player.run("frameglass counters --chip AD102").succeeded();
    player.run("frameglass setup nvidia-counters --remove").succeeded();
    player.run("frameglass counters --chip AD102").failed_with(1, "frameglass setup nvidia-counters");
}

#[test]
fn setup_downloads_the_generation_that_the_driver_needs() {
    let mut player = Player::default();
    player.plug_in_nvidia("AD102");
    player.set("STAND_IN_CUDA", "12080");
    player.set("PIP_NO_INDEX", "1");
    player.run("frameglass setup nvidia-counters").failed_with(1, "--from");
    player.set("PIP_FIND_LINKS", wheel(12).with_file_name(""));
    assert!(player.run("frameglass setup nvidia-counters").succeeded().messages.trim().ends_with("cupti-12"));
}
