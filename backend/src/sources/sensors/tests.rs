use super::source;
use crate::sources::testing::Bench;

fn opened(driver: &str, pci_id: &str, files: &[(&str, &str)]) -> Bench {
    let mut bench = Bench::new();
    bench.plug_in(driver, pci_id);
    bench.write_gpu(files);
    bench.open(source);
    bench.poll_after_a_second();
    bench
}

#[test]
fn any_drivers_hwmon_gives_its_channels_with_their_limits() {
    let mut bench = opened(
        "nouveau",
        "10DE:1180",
        &[
            ("hwmon/hwmon2/temp1_input", "47000"),
            ("hwmon/hwmon2/temp1_crit", "105000"),
            ("hwmon/hwmon2/power1_input", "48000000"),
            ("hwmon/hwmon2/power1_max", "192000000"),
            ("hwmon/hwmon2/fan1_input", "0"),
            ("hwmon/hwmon2/in0_input", "987"),
            ("hwmon/hwmon2/in0_label", "GPU core"),
            ("current_link_speed", "8.0 GT/s PCIe"),
        ],
    );
    let ids = ["gpu.temp", "gpu.power", "hwmon.fan1", "hwmon.in_gpu_core", "link.speed"];
    assert_eq!(ids.map(|id| bench.latest(id)), [47.0, 48.0, 0.0, 987.0, 8.0].map(Some));
    let max = |role| bench.store.catalogue().max(role).unwrap().choices[0].to_string();
    assert_eq!([max("gpu.temp"), max("gpu.power")], ["105", "hwmon.power1_max"]);
    bench.write_gpu(&[("hwmon/hwmon2/power1_max", "150000000")]);
    bench.poll_after_a_second();
    assert_eq!(bench.latest("hwmon.power1_max"), Some(150.0));
}

#[test]
fn a_bad_file_is_a_gap_with_its_reason_in_that_counter_alone() {
    const FILE: &str = "hwmon/hwmon0/temp1_input";
    let mut bench = opened("amdgpu", "1002:67DF", &[(FILE, "44000"), ("gpu_busy_percent", "11")]);
    let path = bench.path(&Bench::gpu_file(FILE));
    let write = |text| std::fs::write(&path, text);
    let faults: [(&dyn Fn() -> std::io::Result<()>, &str); 6] = [
        (&|| write(""), "empty"),
        (&|| write("4294967295\n"), "does not report"),
        (&|| write("511000\n"), "cannot be true"),
        (&|| write("N/A\n"), "no number"),
        (&|| std::fs::remove_file(&path), "missing"),
        (&|| std::fs::create_dir(&path), "failed to read"),
    ];
    for (fault, words) in faults {
        fault().unwrap();
        bench.poll_after_a_second();
        assert_eq!(["gpu.temp", "gpu.busy"].map(|id| bench.latest(id)), [None, Some(11.0)]);
        assert!(bench.gap("hwmon.temp1").unwrap().contains(words), "{words}");
    }
    std::fs::remove_dir(&path).and_then(|()| write("45000\n")).unwrap();
    bench.poll_after_a_second();
    assert_eq!((bench.latest("gpu.temp"), bench.gap("hwmon.temp1")), (Some(45.0), None));
}

#[test]
fn a_card_with_no_power_management_files_still_gives_its_memory() {
    let mut bench = Bench::new();
    bench.plug_in("amdgpu", "1002:67DF");
    std::fs::remove_dir_all(bench.path(&Bench::gpu_file("power"))).unwrap();
    bench.write_gpu(&[("mem_info_vram_used", "4096")]);
    bench.open(source);
    bench.poll_after_a_second();
    assert_eq!(["gpu.vram_used", "gpu.busy", "gpu.power"].map(|id| bench.latest(id)), [Some(4096.0), None, None]);
}

#[test]
fn power_comes_from_the_energy_meter_that_moves() {
    const METER: &str = "hwmon/hwmon0/energy2_input";
    let mut bench = opened("xe", "8086:E20B", &[("hwmon/hwmon0/energy1_input", "0"), (METER, "9000000")]);
    assert_eq!(bench.latest("gpu.power"), None);
    for (microjoules, watts) in [("101000000", Some(92.0)), ("5", None), ("20000005", Some(20.0))] {
        bench.write_gpu(&[(METER, microjoules)]);
        bench.poll_after_a_second();
        assert_eq!((bench.latest("gpu.power"), bench.gap("hwmon.power2").is_some()), (watts, watts.is_none()));
    }
}

#[test]
fn both_intel_drivers_give_the_clock_and_the_reason_for_throttling() {
    for (driver, clock, status, reason) in [
        (
            "i915",
            "drm/card1/gt/gt0/rps_act_freq_mhz",
            "drm/card1/gt/gt0/throttle_reason_status",
            "drm/card1/gt/gt0/throttle_reason_thermal",
        ),
        (
            "xe",
            "tile0/gt0/freq0/act_freq",
            "tile0/gt0/freq0/throttle/status",
            "tile0/gt0/freq0/throttle/reason_thermal",
        ),
    ] {
        let bench =
            opened(driver, "8086:56A5", &[(clock, "600"), (status, "1"), (reason, "1"), ("current_link_width", "1")]);
        let ids = ["gpu.clock", "gpu.heat_limited", "gpu.power_limited", "link.width"];
        assert_eq!(ids.map(|id| bench.latest(id)), [Some(600.0), Some(100.0), Some(0.0), None]);
    }
}

#[test]
fn the_link_is_read_in_front_of_a_cards_own_switch() {
    let mut bench = Bench::new();
    let gpu = bench.plug_in("xe", "8086:E20B");
    ["port", "port/up", "port/up/down", "port/up/down/gpu"]
        .iter()
        .for_each(|it| bench.write(&format!("{it}/vendor"), "0x8086"));
    assert_eq!(super::slot_side(&gpu, &bench.path("port/up/down/gpu")), Some(&*bench.path("port/up")));
}
