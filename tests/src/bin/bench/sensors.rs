//! Headless monitoring of an AMD card beside a plain loop that reads the same, and opening a million PC samples.
//!
//! The processes are real, and so is their part of `/proc`. The card and its clients are ordinary files, so what the
//! driver would spend on a read is left out on both sides.

use std::fs;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use frameglass_tests::machine::{Card, empty_root};
use frameglass_tests::player::Player;
use frameglass_tests::programs;

use crate::{load_percent, quietly, race, thread_loads};

const CLIENTS: u32 = 12;
/// Process ids that no real process has.
const FIRST_CLIENT_PID: u32 = 5_000_000;
const SAMPLES: u64 = 1_000_000;
const SENSOR_PERIOD: Duration = Duration::from_millis(100);
const SENSOR_READS_PER_SCAN: u32 = 5;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, default_value_t = 500)]
    processes: usize,
    /// Of each process
    #[arg(long, default_value_t = 10)]
    descriptors: usize,
    /// Be the plain loop, on this root
    #[arg(long, hide = true)]
    plain_loop: Option<std::path::PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<()> {
    if let Some(root) = &arguments.plain_loop {
        plain_loop(root);
    }
    monitoring(&arguments)?;
    pc_samples()
}

/// Reopens each file that the default preset reads, and rescans every descriptor, at Frameglass's rates. It stores nothing.
fn plain_loop(root: &Path) -> ! {
    let of_gpu =
        "power/runtime_status gpu_metrics gpu_busy_percent mem_busy_percent mem_info_vram_used mem_info_gtt_used";
    let of_gpu = of_gpu.split(' ').map(|file| root.join("sys/class/drm/card0/device").join(file));
    let of_system =
        "stat meminfo pressure/cpu pressure/memory pressure/io".split(' ').map(|file| root.join("proc").join(file));
    let (files, start) = (of_gpu.chain(of_system).collect::<Vec<_>>(), Instant::now());
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut round = 0;
    loop {
        files.iter().for_each(|file| drop(black_box(fs::read(file))));
        for process in entries(&root.join("proc")).filter(|_| round % SENSOR_READS_PER_SCAN == 0) {
            for descriptor in entries(&process.path().join("fd")) {
                if fs::read_link(descriptor.path()).is_ok_and(|target| target.starts_with("/dev/dri")) {
                    drop(black_box(fs::read(process.path().join("fdinfo").join(descriptor.file_name()))));
                }
            }
        }
        round += 1;
        std::thread::sleep((start + SENSOR_PERIOD * round).saturating_duration_since(Instant::now()));
    }
}

fn monitoring(arguments: &Arguments) -> Result<()> {
    let (player, opens) = (Player::default(), (3..arguments.descriptors).map(|number| format!(" {number}</dev/null")));
    let (root, script) = (player.path("root"), format!("exec cat{}", opens.collect::<String>()));
    empty_root(&root);
    let card = Card::radeon(&root);
    (0..CLIENTS).for_each(|client| card.set_client(FIRST_CLIENT_PID + client, "client", 100, 1));
    // Each ends when its input is closed, however this program ends.
    let (input, _held_open) = std::io::pipe()?;
    let start = || -> Result<Child> {
        let child =
            Command::new("bash").args(["-c", &script]).stdin(input.try_clone()?).stdout(Stdio::null()).spawn()?;
        std::os::unix::fs::symlink(format!("/proc/{}", child.id()), root.join(format!("proc/{}", child.id())))?;
        Ok(child)
    };
    let _processes = (0..arguments.processes).map(|_| start()).collect::<Result<Vec<_>>>()?;

    let ours = player.start("frameglass record --root root -o session").recording();
    let alone_percent = load_percent(&ours.pid().to_string());
    let plain = player.start(&format!("'{}/bench' sensors --plain-loop root", programs().display()));
    let (threads, plain_percent) = std::thread::scope(|scope| {
        let plain_percent = scope.spawn(|| load_percent(&plain.pid().to_string()));
        (thread_loads(&ours.pid().to_string()), plain_percent.join().expect("the loop runs"))
    });
    ours.interrupt().succeeded();
    ensure!(player.export("session").numbers("others.vram").last() == Some(&f64::from(CLIENTS * (100 << 20))));

    let percent: f64 = threads.values().sum();
    println!("{} processes of {} descriptors, and {CLIENTS} GPU clients", arguments.processes, arguments.descriptors);
    println!("frameglass record: {alone_percent:.3} % of a core alone, and {percent:.3} % beside the plain loop");
    threads.iter().filter(|(_, load)| **load >= 0.001).for_each(|(name, load)| println!("  {name}: {load:.3} %"));
    println!("plain loop: {plain_percent:.3} %, {:.1} times as much", plain_percent / percent);
    Ok(())
}

/// Made up, in no order, with 5,000 places in 20 kernels.
fn write_samples(player: &Player) -> Result<()> {
    const PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION";
    const REASONS: [&str; 5] = ["WAITCNT", "BARRIER_WAIT", "ARBITER_NOT_WIN", "ALU_DEPENDENCY", "OTHER_WAIT"];
    let trace = (0..2000).map(|dispatch| format!("{dispatch},\"kernel{}(float*, int)\"\n", dispatch % 20));
    player.write("a_kernel_trace.csv", "Dispatch_Id,Kernel_Name\n".to_owned() + &trace.collect::<String>());
    let mut file = BufWriter::new(fs::File::create(player.path("a_pc_sampling_stochastic.csv"))?);
    let header = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id,\
                  Wave_Issued_Instruction,Instruction_Type,Stall_Reason,Wave_Count";
    writeln!(file, "{header}")?;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..SAMPLES {
        let (dispatch, issued, reason) =
            (random.u64(0..2000), random.u8(0..4) / 3, REASONS[random.usize(0..REASONS.len())]);
        let (time_ns, place) =
            (1 << 50 | (dispatch * 1_000_000 + random.u64(0..900_000)), dispatch % 20 * 250 + random.u64(0..250));
        writeln!(
            file,
            "{time_ns},{},{dispatch},\"v_fma_f32 v{}, v7, v8, v6\",\"/src/kernels/file.hip:{place}\",{dispatch},{issued},\
             \"{PREFIX}_TYPE_VALU\",\"{PREFIX}_NOT_ISSUED_REASON_{reason}\",{}",
            u64::MAX,
            place % 64,
            random.u8(1..33)
        )?;
    }
    Ok(file.flush()?)
}

fn pc_samples() -> Result<()> {
    const FILE: &str = "a_pc_sampling_stochastic.csv";
    let player = Player::default();
    write_samples(&player)?;
    ensure!(player.report(FILE)["pc_samples"]["samples"] == SAMPLES);
    let line = format!("frameglass report {FILE} --json");
    let mut only_split =
        || assert_eq!(csv::Reader::from_path(player.path(FILE)).unwrap().byte_records().count() as u64, SAMPLES);
    let [ours, split] = race(5, [&mut quietly(&player, &line), &mut only_split]);
    let megabytes = player.path(FILE).metadata()?.len() / 1_000_000;
    println!(
        "{SAMPLES} PC samples, {megabytes} MB: report {ours:.2} s; the csv crate only splitting them {split:.2} s"
    );
    Ok(())
}
