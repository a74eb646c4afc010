//! rocprofv3's files against their expected totals.

use std::collections::BTreeMap;

use frameglass_backend::files::Folders;
use frameglass_backend::import::{self, Purpose};
use frameglass_backend::time::Span;
use frameglass_tests::player::Player;
use frameglass_tests::shared;
use serde_json::Value;

/// Of all the listed places with this key.
fn hot_samples(list: &Value, key_of: impl Fn(&Value) -> String, key: &str) -> f64 {
    list.as_array().unwrap().iter().filter(|hot| key_of(hot) == key).map(|hot| hot["samples"].as_f64().unwrap()).sum()
}

#[test]
fn every_file_gives_its_expected_totals() {
    let Some(folder) = shared("amd/pc-sampling") else { return };
    let (player, expected) = (Player::default(), std::fs::read_to_string(folder.join("expected.tsv")).unwrap());
    let folders = Folders { config: player.path(""), data: player.path("") };
    let mut files = BTreeMap::new();
    for row in expected.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
        let (path, metric, key) = (folder.join(row[0]), row[1], row[2]);
        let (report, samples) = &*files.entry(row[0]).or_insert_with(|| {
            let samples = import::open(&path, &folders, Purpose::Numbers).unwrap().store.pc_samples.unwrap();
            (player.report(&format!("'{}'", path.display()))["pc_samples"].take(), samples)
        });
        let number = |name: &str| report[name].as_f64().unwrap();
        let text = |hot: &Value, name: &str| hot[name].as_str().unwrap_or_default().to_owned();
        let (first_ns, span_ns) = (number("first_ns") as i64, (number("last_ns") - number("first_ns")) as i64);
        let found = match metric {
            "span_ns" => span_ns as f64,
            "dispatches_sampled" => number("dispatches"),
            "active_lanes_sum" => (number("mean_active_lanes") * number("samples")).round(),
            "wave_count_sum" => (number("mean_waves") * number("samples")).round(),
            "stall_reason" | "issued_type" => report[format!("{metric}s")][key].as_f64().unwrap(),
            "kernel" => hot_samples(&report["kernels"], |hot| text(hot, "kernel"), key),
            "instruction" => hot_samples(&report["instructions"], |hot| text(hot, "instruction"), key),
            "instruction_at_line" => {
                hot_samples(&report["instructions"], |hot| text(hot, "instruction") + " @ " + &text(hot, "line"), key)
            }
            _ if let Some(quarter) = metric.strip_prefix("quarter").and_then(|it| it.parse::<i64>().ok()) => {
                let edge = |quarter: i64| first_ns + (quarter * (span_ns + 1) + 3) / 4;
                let summary = samples.summary(Span::new(edge(quarter), edge(quarter + 1)));
                (if key == "ISSUED" { summary.issued.unwrap() } else { summary.stall_reasons[key] }) as f64
            }
            _ => number(metric),
        };
        assert_eq!(found, row[3].parse::<f64>().unwrap(), "{row:?}");
    }
    assert_eq!(files.len(), 7);
}

pub fn write_small_file(player: &Player) -> &'static str {
    let header = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Wave_Issued_Instruction,\
                  Instruction_Type,Stall_Reason,Wave_Count\n";
    let row = |index: u64| match index % 4 {
        0 => format!("{index}000,15,1,\"v_add_f32 v0, v1, v2\",/home/me/<b>.hip:7,1,VALU,OTHER_WAIT,8\n"),
        _ => format!("{index}000,15,1,s_waitcnt vmcnt(0),/home/me/<b>.hip:9,0,NO_INST,WAITCNT,8\n"),
    };
    player.write("a_pc_sampling_stochastic.csv", header.to_owned() + &(1..=400).map(row).collect::<String>());
    player.write("a_kernel_trace.csv", "Dispatch_Id,Kernel_Name\n1,\"add(float*, int)\"\n");
    "a_pc_sampling_stochastic.csv"
}

#[test]
fn report_and_export_give_the_reasons_and_the_hottest_places() {
    let player = Player::default();
    let file = write_small_file(&player);
    let text = player.run(&format!("frameglass report {file}")).succeeded().output;
    for part in [
        "75.0 %  Waiting for memory",
        "100 %  add(float*, int)",
        "75.0 %  s_waitcnt vmcnt(0)",
        "25.0 %  /home/me/<b>.hip:7",
    ] {
        assert!(text.contains(part), "{text}");
    }
    player.run(&format!("frameglass report {file} -o page.html")).succeeded();
    let page = player.read("page.html");
    assert!(
        page.contains("Waiting for memory") && page.contains("&lt;b&gt;.hip:9") && !page.contains("/home/me"),
        "{page}"
    );
    assert_eq!(player.export(file).numbers("pc.stall_waitcnt").iter().sum::<f64>(), 300.0);
    player.run(&format!("frameglass export {file} -o {file}")).failed_with(1, "recording");
    player.run("frameglass report a_kernel_trace.csv").failed_with(1, "open the pc_sampling file beside it");
}
