//! Converts the recording that `phases.c` and `pm.c` made on an H100 into a session, which is the bundled demo.
//!
//! Of `frames.csv` it takes only the times: the other columns are the answers that Frameglass is to find.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use frameglass_backend::counter::{Counter, Pick, Scale};
use frameglass_backend::event::{Setup, Stream, Subject};
use frameglass_backend::gpu::Gpu;
use frameglass_backend::monitor::Sink;
use frameglass_backend::session::{Destination, Writer};
use frameglass_backend::sources::{frames, nvidia_pm, nvml};
use frameglass_backend::time::{SECOND, Span};

/// The recording names no PCI address.
const ADDRESS: &str = "unknown";

/// Each sensor's column, and what to divide it by.
const SENSORS: [(&str, &str, f64); 7] = [
    ("nvml.gpu_busy", "gpu_util_pct", 1.0),
    ("nvml.memory_busy", "mem_util_pct", 1.0),
    ("nvml.gpu_clock", "sm_clock_mhz", 1.0),
    ("nvml.memory_clock", "mem_clock_mhz", 1.0),
    ("nvml.power", "power_mw", 1000.0),
    ("nvml.temp", "temp_c", 1.0),
    ("nvml.vram_used", "vram_used_bytes", 1.0),
];
const THROTTLING: [&str; 2] = ["nvml.power_limited", "nvml.heat_limited"];

const TRACKS: [&str; 7] =
    ["gpu.busy", "shader.issue", "memory.busy", "shader.occupancy", "gpu.clock", "gpu.power", "frame.gpu_busy"];

#[derive(Parser)]
struct Arguments {
    /// Holds counters.csv, telemetry.csv and frames.csv, plain or compressed with xz
    folder: PathBuf,
    /// The session to write; it must not exist
    output: PathBuf,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let mut sink = Sink::new(&nvidia_pm::featured().into_iter().chain(frames::counters()).collect::<Vec<_>>());
    add_frames(&mut sink, &read(&arguments.folder, "frames.csv")?).context("in frames.csv")?;
    let recorded_at = add_counters(&mut sink, &read(&arguments.folder, "counters.csv")?).context("in counters.csv")?;
    add_sensors(&mut sink, &read(&arguments.folder, "telemetry.csv")?).context("in telemetry.csv")?;

    let gpu = Gpu {
        address: ADDRESS.to_owned(),
        driver: nvml::DRIVER.to_owned(),
        name: "NVIDIA H100 80GB".to_owned(),
        folder: None,
    };
    let pixel_warps = Pick { scale: Scale::PerFrame, ..Pick::plain("pm.tpc__warps_launched_shader_ps.sum") };
    let setup = Setup {
        recorded_at: Some(recorded_at),
        gpu: Some(gpu),
        tracks: TRACKS.map(Pick::plain).into_iter().chain([pixel_warps]).collect(),
        ..Setup::default()
    };
    let mut writer = Writer::create(&Destination::New(arguments.output), &setup)?;
    sink.take_events().iter().try_for_each(|event| writer.write(event))?;
    writer.finish()?;
    Ok(())
}

fn read(folder: &Path, name: &str) -> Result<String> {
    let (plain, compressed) = (folder.join(name), folder.join(format!("{name}.xz")));
    let mut text = String::new();
    match std::fs::File::open(&compressed) {
        Ok(file) => lzma_rust2::XzReader::new(std::io::BufReader::new(file), false).read_to_string(&mut text),
        Err(_) => std::fs::File::open(&plain).and_then(|mut file| file.read_to_string(&mut text)),
    }
    .with_context(|| format!("cannot read {} or its .xz", plain.display()))?;
    Ok(text)
}

struct Row(HashMap<String, String>);

impl Row {
    fn get<T: std::str::FromStr>(&self, column: &str) -> Result<T> {
        let cell = self.0.get(column).with_context(|| format!("there is no column {column}"))?;
        cell.parse().ok().with_context(|| format!("\"{cell}\" in column {column} is not a number"))
    }
}

fn rows(text: &str) -> Result<Vec<Row>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(|row| Ok(Row(row?))).collect()
}

fn described(id: &str, known: &[Counter]) -> Result<Counter> {
    known.iter().find(|counter| counter.id == id).cloned().with_context(|| format!("{id} has no description"))
}

fn add_frames(sink: &mut Sink, text: &str) -> Result<()> {
    let table = sink.open_table(Subject::Stream(Stream::new("phases", 0)), &frames::columns_with_gpu_times());
    let mut previous_ns = None;
    for row in rows(text)? {
        let (present_ns, gpu) = (
            row.get("present_monotonic_ns")?,
            Span::new(row.get("gpu_begin_monotonic_ns")?, row.get("gpu_end_monotonic_ns")?),
        );
        let span = Span::new(previous_ns.unwrap_or(gpu.start_ns), present_ns);
        sink.push(table, span, frames::row_with_gpu_times(span, previous_ns.is_none(), Some(gpu)));
        previous_ns = Some(present_ns);
    }
    Ok(())
}

/// Returns when the recording was made.
fn add_counters(sink: &mut Sink, text: &str) -> Result<i64> {
    let (clocks, text) = text.split_once('\n').context("it is empty")?;
    let clocks = Row(clocks
        .split_whitespace()
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect());
    let wall_ns: i64 = clocks.get("cupti_timestamp_ns")?;
    let wall_lead_ns = wall_ns - (clocks.get::<f64>("monotonic_s")? * 1e9).round() as i64;

    let metrics: Vec<_> = text.lines().next().unwrap_or_default().split(',').skip(2).collect();
    let columns = metrics
        .iter()
        .map(|metric| described(&format!("pm.{metric}"), &nvidia_pm::featured()))
        .collect::<Result<Vec<_>>>()?;
    let table = sink.open_table(Subject::GpuWork(ADDRESS.to_owned()), &columns);
    let mut timeline = nvidia_pm::Timeline::new(0);
    timeline.set_wall_lead(wall_lead_ns);
    for row in rows(text)? {
        let values = metrics.iter().map(|metric| row.get(metric)).collect::<Result<Vec<f64>>>()?;
        timeline.push(sink, table, Span::new(row.get("start_ns")?, row.get("end_ns")?), &values);
    }
    Ok(wall_ns / SECOND)
}

/// Like the live source, this gives each reading the time since the one before.
fn add_sensors(sink: &mut Sink, text: &str) -> Result<()> {
    let ids = SENSORS.map(|(id, ..)| id).into_iter().chain(THROTTLING);
    let columns = ids.map(|id| described(id, &nvml::counters())).collect::<Result<Vec<_>>>()?;
    let table = sink.open_table(Subject::Gpu(ADDRESS.to_owned()), &columns);
    for pair in rows(text)?.windows(2) {
        let (span, reasons) = (
            Span::new(pair[0].get("monotonic_ns")?, pair[1].get("monotonic_ns")?),
            pair[1].get("clock_event_reasons")?,
        );
        let sensors = SENSORS
            .iter()
            .map(|(_, column, divisor)| Ok(pair[1].get::<f64>(column)? / divisor))
            .collect::<Result<Vec<_>>>()?;
        sink.push(table, span, sensors.into_iter().chain(THROTTLING.map(|id| nvml::throttled_percent(id, reasons))));
    }
    Ok(())
}
