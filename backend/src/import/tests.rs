use super::*;
use crate::report::FrameStats;
use crate::store::Store;
use crate::time::Span;

const SYSTEM: &str =
    "os,cpu,gpu,ram,kernel,driver,cpuscheduler\nArch,Ryzen,llvmpipe (LLVM 15, 256 bits),16777216,6.1,Mesa 24,\n";

fn import(name: &str, text: &str) -> Result<Recording, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    let folders = Folders { config: folder.path().into(), data: folder.path().into() };
    open(&path, &folders, Purpose::Numbers).map_err(|error| error.to_string())
}

fn times_ms(store: &Store, stream: usize) -> Vec<f64> {
    store.streams()[stream].frames(Span::ALL).filter_map(|frame| frame.milliseconds()).collect()
}

fn value(store: &Store, id: &str) -> Option<f64> {
    let focus = store.focus(store.choose_stream(None).unwrap());
    Some(focus.over(vec![Span::ALL]).values(&store.catalogue().value(id)?)[0])
}

fn is_sampled(store: &Store) -> bool {
    store.streams()[0].spec.stream().unwrap().sampled
}

#[test]
fn mangohud_of_every_age_gives_the_same_frames() {
    let logs = [
        ("100,5,40,0\n50,5,80,100000\n", true),
        ("fps,cpu_load,gpu_load,elapsed\n100,5,40,0\n50,5,80,100000\n", true),
        ("fps,frametime,gpu_load,elapsed\n0,9e8,0,0\n99,10000,40,0\n60,20000,80,100000000\n", true),
        ("fps,frametime,gpu_load,elapsed\n100,10000,40,0\n50,20000,80,20000000\n", false),
        ("---FRAME METRICS---\nfps,frametime,gpu_load,gpu_temp,elapsed\n100,10,40,0,0\n50,20,80,0,20000000\n", false),
    ];
    for (table, sampled) in logs {
        let store = import("My game_2025-10-01_18-56-13.csv", &format!("{SYSTEM}{table}")).unwrap().store;
        assert_eq!((times_ms(&store, 0), is_sampled(&store)), (vec![10.0, 20.0], sampled), "{table}");
        let load = if sampled { (40.0 * 10.0 + 80.0 * 100.0) / 110.0 } else { 200.0 / 3.0 };
        assert!((value(&store, "gpu.busy").unwrap() - load).abs() < 1e-9 && value(&store, "gpu.temp").is_none());
        assert_eq!(store.setup.gpu.as_ref().unwrap().name, "llvmpipe (LLVM 15, 256 bits)");
        assert_eq!([&store.setup.details["Driver"], &store.setup.details["RAM"]], ["Mesa 24", "16.0 GiB"]);
        assert!(store.streams()[0].spec.stream().unwrap().name == "My game" && store.setup.recorded_at.is_some());
    }
}

#[test]
fn a_sample_longer_than_the_interval_keeps_its_time() {
    let rows = "fps,frametime,elapsed\n100,10,0\n4,250,100000000\n100,10,200000000\n100,10,300000000\n";
    let recording = import("log.csv", rows).unwrap();
    let stats = FrameStats::new(Some(recording.store.streams()[0]));
    assert_eq!((stats.low1_fps, stats.duration_s), (Some(4.0), 0.3));
    assert!(recording.warnings()[0].contains("sampled"));
}

#[test]
fn an_interval_as_long_as_a_usual_frame_is_sampled_too() {
    let rows: String =
        (0..50).map(|row| format!("{},{row}0000000\n", if row == 20 { "25,40" } else { "100,10" })).collect();
    assert!(is_sampled(&import("log.csv", &format!("fps,frametime,elapsed\n{rows}")).unwrap().store));
}

#[test]
fn a_log_cut_at_any_byte_keeps_its_whole_rows() {
    let head = "fps,frametime,gpu_load,elapsed\n100,10,1,1000000000\n100,10,1,1010000000\n";
    let last = "80,12.5,1,1022500000";
    for length in 1..last.len() {
        let recording = import("log.csv", &format!("{head}{}", &last[..length])).unwrap();
        assert_eq!(times_ms(&recording.store, 0), [10.0, 10.0], "{}", &last[..length]);
        assert!(recording.warnings()[0].contains("cut short"));
    }
}

#[test]
fn a_large_log_is_read_in_parts_as_in_one() {
    let padding = " ".repeat(200);
    let rows: String =
        (0..45_000).map(|row| format!("100,10,{},{padding}{row}0000000\n", row / 50 % 2 * 100)).collect();
    let log = format!("fps,frametime,gpu_load,elapsed\n{rows}");
    let recording = import("log.csv", &format!("{log}100,1")).unwrap();
    let lengths: Vec<_> = recording.store.tables().iter().map(|table| table.len()).collect();
    assert_eq!((lengths, value(&recording.store, "gpu.busy")), (vec![45_000, 900], Some(50.0)));
    assert!(recording.warnings()[0].contains("cut short"));
    assert!(import("log.csv", &format!("{log}100,x,1,1\n")).err().unwrap().contains("in line 45002"));
}

#[test]
fn deleted_rows_are_a_gap_and_a_long_wait_is_a_pause() {
    let stamps = [(10, 0), (10, 10), (10, 20), (10, 5000), (200_000, 205_000), (10, 205_010)];
    let rows: String =
        stamps.iter().map(|(ms, end)| format!("{},{ms},{end}000000\n", 1000.0 / f64::from(*ms))).collect();
    let store = import("log.csv", &format!("fps,frametime,elapsed\n{rows}")).unwrap().store;
    let stats = FrameStats::new(Some(store.streams()[0]));
    assert_eq!((stats.avg_fps, stats.pauses.len(), store.gaps()[0].span.milliseconds()), (Some(100.0), 1, 4970.0));
}

#[test]
fn presentmon_keeps_streams_apart_and_puts_the_game_first() {
    let headers = [
        "Application,ProcessID,SwapChainAddress,SyncInterval,TimeInSeconds,msBetweenPresents,msGPUActive,Dropped",
        "Application,ProcessID,SwapChainAddress,SyncInterval,CPUStartQPC,FrameTime,GPUBusy,CPUBusy,CPUWait",
        "Application,ProcessID,SwapChainAddress,SyncInterval,TimeInMs,MsBetweenPresents,MsGPUBusy,MsCPUBusy",
    ];
    let rows = "dwm.exe,1,0x1,1,0,5,1,1\nGame.exe,2,0x00A,0,1,10,4,1\ndwm.exe,1,0x1,1,5,5,1,1\n\
                Game.exe,2,0xB,0,2,7,NA,1\nGame.exe,2,0x00A,0,21,20,6,1\ndwm.exe,1,0x1,1,10,5,1,1\n";
    for header in headers {
        let store = import("log.csv", &format!("//GPU=RTX 2080\n//Comment=a, b\n{header}\n{rows}")).unwrap().store;
        assert_eq!([0, 1, 2].map(|stream| times_ms(&store, stream)), [vec![10.0, 20.0], vec![7.0], vec![5.0; 3]]);
        let values = ["frame.gpu_busy", "frame.present_mode", "frame.cpu"].map(|id| value(&store, id));
        assert_eq!(values, [Some(5.0), Some(0.0), None]);
        assert_eq!(store.choose_stream(Some("game.exe/2/0xb")).unwrap(), Some(store.streams()[1].spec.id));
        assert_eq!([&store.setup.gpu.unwrap().name, &store.setup.details["Comment"]], ["RTX 2080", "a, b"]);
    }
}

#[test]
fn capframex_has_a_stream_for_each_run_and_sensors_on_their_own_clock() {
    let run = r#"{"CaptureData": {"TimeInSeconds": [0, 0.03], "MsBetweenPresents": [10, 30], "Dropped": [true, false],
        "GpuActive": null}, "SensorData2": {"MeasureTime": {"Values": [0.02, 0.04]},
        "/gpu/0": {"Name": "GPU Core", "Type": "Load", "Values": [90, 100]}}}"#;
    let json = format!(r#"{{"Info": {{"ProcessName": "Game.exe", "GPU": null}}, "Runs": [{run}, {run}]}}"#);
    let store = import("capture.txt", &json).unwrap().store;
    assert_eq!([times_ms(&store, 0), times_ms(&store, 1)], [[10.0, 30.0]; 2]);
    assert_eq!(["gpu.busy", "frame.dropped"].map(|id| value(&store, id)), [Some(95.0), Some(1.0)]);

    assert!(import("cut.json", &json[..json.len() - 9]).err().unwrap().contains("cut short"));
    let deep = format!(r#"{{"Runs": {}"#, "[".repeat(100_000));
    assert!(import("deep.json", &deep).err().unwrap().contains("recursion limit"));
}

#[test]
fn what_holds_no_frames_says_what_it_is() {
    for (text, cause) in [
        ("0.1% Min FPS,1% Min FPS,97% Percentile FPS,Average FPS\n1,2,3,4", "is a summary by MangoHud"),
        ("TimeStamp,Application,Log Name,Avg FPS\n1,a,b,2\n", "is a summary by FrameView"),
        ("SwapChainAddress,MsBetweenPresents\n0x1,10\n0x1,10\n,20\n", "in line 4, no swap chain"),
        ("fps,frametime,elapsed\n", "no rows with values"),
        ("fps,frametime,elapsed\n100,10,5\n100,10,1\n", "in line 3, \"1\" under elapsed"),
        ("fps,frametime,elapsed\n238813,418737,5\n", "a spreadsheet may have changed them"),
        ("fps,frametime,elapsed\n100,10,0\n100,10,1e300\n", "longer than the limit"),
    ] {
        let error = import("log.csv", text).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn generated_frames_do_not_lengthen_a_presentmon_log() {
    let header = "Application,ProcessID,SwapChainAddress,FrameType,TimeInMs,MsBetweenPresents,MsCPUBusy,MsGPUBusy\n";
    let rows = |ms| format!("g.exe,1,0x1,AMD AFMF,{ms},20,0,0\ng.exe,1,0x1,Application,{ms},20,9,19.5\n");
    let store = import("log.csv", &format!("{header}{}", [20, 40, 60].map(rows).concat())).unwrap().store;
    assert_eq!(times_ms(&store, 0), [20.0; 3]);
    assert_eq!(["frame.gpu_busy", "frame.generated"].map(|id| value(&store, id)), [Some(19.5), Some(3.0)]);
}

#[test]
fn presentmons_first_header_may_hold_dates() {
    let header = "Application,ProcessID,SwapChainAddress,Dropped,TimeInSeconds,msBetweenPresents\n";
    let rows = [1, 2].map(|row| format!("g.exe,1,0x1,0,2025-1-2 3:04:05.0{row}0000000,10\n")).concat();
    assert_eq!(times_ms(&import("log.csv", &format!("{header}{rows}")).unwrap().store, 0), [10.0; 2]);
}
