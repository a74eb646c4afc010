use crate::sources::sensors::source;
use crate::sources::testing::Bench;

/// A table that is all ones but for these fields, each with its offset and width.
fn table(size: usize, revision: [u8; 2], fields: &[(usize, usize, u64)]) -> Vec<u8> {
    let mut table = vec![0xff; size];
    table[..4].copy_from_slice(&[size as u8, (size >> 8) as u8, revision[0], revision[1]]);
    for &(offset, bytes, value) in fields {
        table[offset..offset + bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
    }
    table
}

fn with_table(device: &str, table: &[u8], files: &[(&str, &str)]) -> Bench {
    let mut bench = Bench::new();
    bench.plug_in("amdgpu", &format!("1002:{device}"));
    bench.write(&Bench::gpu_file("gpu_metrics"), table);
    bench.write_gpu(files);
    bench.open(source);
    bench.poll_after_a_second();
    bench
}

fn read_again(bench: &mut Bench, table: &[u8]) {
    bench.write(&Bench::gpu_file("gpu_metrics"), table);
    bench.poll_after_a_second();
}

const ROLES: [&str; 4] = ["gpu.temp", "gpu.busy", "gpu.power", "gpu.clock"];

#[test]
fn every_revision_gives_temperature_load_power_and_clock() {
    // The device, the revision, the size, the four offsets, and the steps per degree, percent and watt.
    for (device, revision, size, offsets, steps) in [
        ("66AF", [1, 0], 80, [16, 28, 34, 40], [1, 1, 1]),
        ("731F", [1, 1], 96, [4, 16, 22, 40], [1, 1, 1]),
        ("731F", [1, 2], 104, [4, 16, 22, 40], [1, 1, 1]),
        ("744C", [1, 3], 120, [4, 16, 22, 40], [1, 1, 1]),
        ("1681", [2, 0], 120, [16, 40, 44, 68], [100, 100, 1000]),
        ("15BF", [2, 1], 120, [4, 28, 40, 64], [100, 100, 1000]),
        ("163F", [2, 2], 128, [4, 28, 40, 76], [100, 1, 1000]),
        ("163F", [2, 3], 152, [4, 28, 40, 76], [100, 1, 1000]),
        ("1435", [2, 4], 168, [4, 28, 40, 76], [100, 1, 1000]),
        ("150E", [3, 0], 264, [4, 42, 112, 174], [100, 1, 1000]),
    ] {
        let values = [61 * steps[0], 79 * steps[1], 15 * steps[2], 1600];
        let width = |offset| if offset == 112 { 4 } else { 2 };
        let fields: Vec<_> =
            offsets.into_iter().zip(values).map(|(offset, value)| (offset, width(offset), value)).collect();
        let bench = with_table(device, &table(size, revision, &fields), &[]);
        assert_eq!(ROLES.map(|role| bench.latest(role)), [61.0, 79.0, 15.0, 1600.0].map(Some), "{revision:?}");
        assert_eq!(bench.latest("gpu.power_limited"), None, "all ones are not every reason at once");
    }
}

#[test]
fn the_chip_settles_the_units_and_an_unknown_one_gets_none() {
    let old_strix = [("fw_version/smc_fw_version", "0x005d4600")];
    let apu = table(128, [2, 2], &[(28, 2, 79), (40, 2, 18)]);
    for (device, table, files, expected) in [
        ("163F", &apu, &[][..], [Some(79.0), Some(0.018)]),
        ("1638", &apu, &[], [Some(0.79), Some(18.0)]),
        ("1FFF", &apu, &[("hwmon/hwmon1/in1_input", "900")], [None, None]),
        ("150E", &self::table(264, [3, 0], &[(42, 2, 79)]), &old_strix, [Some(0.79), None]),
    ] {
        let bench = with_table(device, table, files);
        let found = ["metrics.gfx_activity", "metrics.package_power"].map(|id| bench.latest(id).map(|it| it as f32));
        assert_eq!(found, expected, "{device}");
    }
}

#[test]
fn the_hotspot_flag_counts_only_when_the_hotspot_is_hot() {
    let flagged = |celsius| table(120, [1, 3], &[(6, 2, celsius), (112, 8, 1 << 36 | 1 << 16)]);
    let mut bench = with_table("744C", &flagged(41), &[]);
    let ids = ["gpu.heat_limited", "gpu.current_limited", "gpu.power_limited", "metrics.flag_temp_hotspot"];
    assert_eq!(ids.map(|id| bench.latest(id)), [0.0, 100.0, 0.0, 100.0].map(Some));
    read_again(&mut bench, &flagged(108));
    assert_eq!(bench.latest("gpu.heat_limited"), Some(100.0));
}

#[test]
fn an_apus_own_status_and_running_totals_become_the_same_reasons() {
    let bench = with_table("15BF", &table(120, [2, 1], &[(108, 4, 1 << 5)]), &[]);
    assert_eq!(["metrics.flag_temp_gpu", "gpu.heat_limited"].map(|id| bench.latest(id)), [Some(100.0); 2]);

    let totals = |time, spl, gfx_heat| table(264, [3, 0], &[(104, 8, time), (232, 4, spl), (248, 4, gfx_heat)]);
    let mut bench = with_table("150E", &totals(1, 9000, 500), &[]);
    let limits = |bench: &Bench| ["gpu.power_limited", "gpu.heat_limited"].map(|id| bench.latest(id));
    assert_eq!(limits(&bench), [None, None]);
    read_again(&mut bench, &totals(2, 9000, 520));
    assert_eq!(limits(&bench), [Some(0.0), Some(100.0)]);
    read_again(&mut bench, &totals(3, 4, 520));
    assert!(limits(&bench) == [None, None] && bench.gap("throttle.power").unwrap().contains("stepped back"));
}

#[test]
fn a_table_that_cannot_be_used_is_explained_and_the_plain_files_go_on() {
    let files = [("gpu_busy_percent", "7"), ("hwmon/hwmon1/power1_input", "18000000")];
    for (table, words) in
        [(table(288, [1, 4], &[(22, 2, 99)]), "revision 1.4"), (Vec::new(), "empty"), (vec![1], "cut short")]
    {
        let bench = with_table("744C", &table, &files);
        assert_eq!(["gpu.busy", "gpu.power"].map(|id| bench.latest(id)), [Some(7.0), Some(18.0)]);
        assert!(bench.notice.unwrap().message.contains(words), "{words}");
    }

    let good = table(120, [1, 3], &[(4, 2, 50)]);
    let mut bench = with_table("744C", &good, &files);
    for (table, words) in [(&good[..60], "cut short"), (&table(120, [1, 3], &[]), "does not report"), (&[], "empty")] {
        read_again(&mut bench, table);
        assert_eq!(["gpu.busy", "gpu.temp"].map(|id| bench.latest(id)), [Some(7.0), None]);
        assert!(bench.gap("metrics.temp_edge").unwrap().contains(words), "{words}");
    }
    read_again(&mut bench, &good);
    assert_eq!((bench.latest("gpu.temp"), bench.gap("metrics.temp_edge")), (Some(50.0), None));
}

#[test]
fn the_top_clock_is_given_only_where_the_card_keeps_to_it() {
    for (device, top) in [("73BF", Some("2660".to_owned())), ("7550", None)] {
        let levels = [("pp_dpm_sclk", "S: 19Mhz *\n1: 500Mhz \n2: 2660Mhz")];
        let bench = with_table(device, &table(120, [1, 3], &[(40, 2, 2900)]), &levels);
        assert_eq!(bench.store.catalogue().get("gpu.clock").unwrap().max.as_ref().map(ToString::to_string), top);
    }
}
