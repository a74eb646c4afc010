use frameglass_backend::presets::Presets;

use super::*;

/// The slot rules, from the driver's table and not from ours.
struct Rules {
    slots: [u32; 2],
    raw: BTreeMap<String, Known>,
}

impl Rules {
    fn new(generation: &str, chipset: &str) -> Self {
        let slots = match generation {
            "sm11" => [4, 0],
            "sm20" | "sm21" => [8, 0],
            _ => [4, 4],
        };
        Self { slots, raw: raw(chipset) }
    }

    fn allow(&self, pass: &[String]) -> bool {
        let counted = || self.raw.iter().filter(|(id, _)| pass.contains(id));
        let used = |domain: usize| counted().map(|(_, known)| known.slots.unwrap()[domain]).sum::<u32>();
        pass.iter().all(|id| self.raw.contains_key(id)) && [0, 1].iter().all(|it| used(*it) <= self.slots[*it])
    }

    /// Tries every way of sharing the groups out.
    fn can_pack(&self, groups: &[&Vec<String>], passes: &mut [Vec<String>]) -> bool {
        let Some((group, rest)) = groups.split_first() else { return true };
        (0..passes.len()).any(|index| {
            let length = passes[index].len();
            passes[index].extend(group.iter().cloned());
            let fits = self.allow(&passes[index]) && self.can_pack(rest, passes);
            passes[index].truncate(length);
            fits
        })
    }
}

#[test]
fn every_selection_gets_the_fewest_passes_that_obey_the_slots_and_cover_it() {
    let mut rows = 0;
    for (generation, chipset) in CHIPS {
        let (rules, known, catalogue) = (Rules::new(generation, chipset), known(chipset), catalogue(chipset));
        let table = tsv(&format!("selections-{generation}.tsv"));
        for (names, outcome) in table.cells("counters").into_iter().zip(table.cells("outcome")) {
            let passes =
                catalogue.plan(&names.split(' ').map(|name| Pick::plain(&id_of(name))).collect::<Vec<_>>()).passes;
            // One metric needs a counter that the chip lacks, which is what crashes the driver.
            let possible = names.split(' ').map(|name| &known[name]).filter(|known| known.slots.is_some());
            let groups: Vec<_> = possible.map(|known| &known.inputs).collect();
            let what = format!("{generation} {names}: {passes:?}");
            assert!(passes.iter().all(|pass| rules.allow(pass)), "{what}");
            assert!(
                groups.iter().all(|ids| passes.iter().any(|pass| ids.iter().all(|id| pass.contains(id)))),
                "{what}"
            );
            assert!(outcome != "accepted" || passes.len() == 1, "{what}");
            assert!(passes.len() < 2 || !rules.can_pack(&groups, &mut vec![Vec::new(); passes.len() - 1]), "{what}");
            rows += 1;
        }
    }
    assert_eq!(rows, 1400);
}

#[test]
fn every_chipset_lists_what_the_driver_does_with_its_costs() {
    let chipsets = tsv("chipsets.tsv");
    for (chipset, generation) in chipsets.cells("chipset").into_iter().zip(chipsets.cells("sm")) {
        let catalogue = catalogue(chipset);
        let mut listed: Vec<_> =
            catalogue.available().map(|it| it.id.clone()).filter(|id| id.starts_with("mp.")).collect();
        let known = CHIPS.iter().find(|chip| chip.0 == generation).map(|chip| known(chip.1)).unwrap_or_default();
        let mut expected = Vec::new();
        for (id, slots) in known.iter().filter_map(|(name, known)| Some((id_of(name), known.slots?))) {
            let cost: Vec<_> = catalogue.slots(&[Pick::plain(&id)])[0].iter().map(|slots| slots.used).collect();
            assert_eq!(cost, slots[..cost.len()], "{id} on {chipset}");
            expected.push(id);
        }
        [&mut listed, &mut expected].into_iter().for_each(|ids| ids.sort());
        assert_eq!(listed, expected, "{chipset}");
    }
}

#[test]
fn every_preset_is_whole_and_fits_one_pass() {
    let player = Player::default();
    player.run("frameglass setup shader-clock --mhz 1625").succeeded();
    let context = context(&player);
    for chip in CHIPS.map(|(_, chipset)| format!("nv{chipset}")) {
        let catalogue = sources::catalogue_of_chip(&context, &chip).unwrap().0;
        for preset in Presets::new(&context.folders).for_gpu(Some(&sources::gpu_of_chip(&chip))).list() {
            let tracks = preset.load().unwrap().tracks;
            let ours = tracks.iter().filter(|pick| pick.id.starts_with("mp.") || pick.id.starts_with("shader."));
            assert_eq!(ours.filter(|pick| catalogue.plotted(pick).is_none()).count(), 0, "{} on {chip}", preset.name);
            assert!(catalogue.fits(&tracks), "{} on {chip}", preset.name);
        }
    }
}

#[test]
fn the_command_line_lists_and_plans_a_chip_that_is_not_there() {
    let player = Player::default();
    let found = player.run("frameglass counters --chip nve4 --json mp.ipc").json();
    assert_eq!([&found[0]["id"], &found[0]["name"], &found[0]["max"]], ["mp.ipc", "Instructions per cycle", "8"]);
    let plan =
        player.run("frameglass plan --chip GK104 --json mp.ipc shader.occupancy mp.warp_execution_efficiency").json();
    assert_eq!(plan["passes"], serde_json::json!([["mp.inst_executed", "mp.active_cycles", "mp.active_warps"]]));
    assert_eq!(plan["unavailable"], serde_json::json!(["mp.warp_execution_efficiency"]));
    assert_eq!([&plan["slots"][0][0]["used"], &plan["slots"][0][1]["used"]], [1, 2]);
    player
        .run("frameglass plan --chip nve4 mp.warp_execution_efficiency")
        .failed_with(1, "needs mp.thread_inst_executed");
    player.run("frameglass plan --chip nve4 mp.icp").failed_with(1, "the nearest are mp.ipc");
    player.run("frameglass plan --chip nv134 mp.ipc").failed_with(1, "Pascal and later");
    player.run("frameglass plan mp.ipc").failed_with(1, "--chip");
    player.run("frameglass setup shader-clock --mhz 1.6").failed_with(2, "whole number of MHz");
}
