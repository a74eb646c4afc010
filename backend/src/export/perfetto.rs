//! A Perfetto trace: frames and the GPU's work on them as slices, counters as counter tracks, and instants for the rest.
//!
//! The messages are those parts of `perfetto/trace/trace.proto` that this needs.

use std::io::{self, Write};

use prost::Message;

use super::text::Buffer;
use super::{Export, Progress};
use crate::analysis::Analyst;
use crate::time::Span;

const PROCESS: u64 = 1;
const FRAMES: u64 = 2;
const GPU: u64 = 3;
const GAPS: u64 = 4;
const MARKERS: u64 = 5;
const FIRST_COUNTER: u64 = 16;

const SLICE_BEGIN: u32 = 1;
const SLICE_END: u32 = 2;
const INSTANT: u32 = 3;
const COUNTER: u32 = 4;
const EXPLICIT_ORDER: u32 = 3;

#[derive(Message)]
struct Packet {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    /// Without one, the trace processor drops every event and says nothing.
    #[prost(uint32, tag = "10")]
    sequence: u32,
    #[prost(message, tag = "11")]
    event: Option<Event>,
    #[prost(message, boxed, tag = "60")]
    track: Option<Box<Track>>,
}

#[derive(Message)]
struct Track {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, tag = "3")]
    process: Option<Process>,
    #[prost(uint64, tag = "5")]
    parent: u64,
    #[prost(message, tag = "8")]
    counter: Option<Counter>,
    #[prost(uint32, tag = "11")]
    child_ordering: u32,
    #[prost(uint64, tag = "12")]
    rank: u64,
    #[prost(string, tag = "14")]
    description: String,
}

#[derive(Message)]
struct Process {
    #[prost(uint32, tag = "1")]
    pid: u32,
    #[prost(string, tag = "6")]
    name: String,
}

#[derive(Message)]
struct Counter {
    #[prost(string, tag = "6")]
    unit: String,
}

#[derive(Message)]
struct Event {
    #[prost(message, repeated, tag = "4")]
    annotations: Vec<Annotation>,
    #[prost(uint32, tag = "9")]
    kind: u32,
    #[prost(uint64, tag = "11")]
    track: u64,
    #[prost(string, tag = "23")]
    name: String,
    #[prost(double, optional, tag = "44")]
    value: Option<f64>,
}

#[derive(Message)]
struct Annotation {
    #[prost(double, optional, tag = "5")]
    number: Option<f64>,
    #[prost(string, optional, tag = "6")]
    text: Option<String>,
    #[prost(string, tag = "10")]
    name: String,
}

fn number(name: &str, number: f64) -> Annotation {
    Annotation { name: name.to_owned(), number: Some(number), text: None }
}

fn text(name: &str, text: &str) -> Annotation {
    Annotation { name: name.to_owned(), number: None, text: Some(text.to_owned()) }
}

struct Trace<'a>(Buffer<'a>);

impl Trace<'_> {
    /// A trace is its packets, each as field 1.
    fn packet(&mut self, packet: &Packet) -> io::Result<()> {
        self.0.bytes.push(0x0A);
        packet.encode_length_delimited(&mut self.0.bytes)?;
        self.0.write_if_full()
    }

    fn track(&mut self, track: Track) -> io::Result<()> {
        self.packet(&Packet { timestamp: None, sequence: 1, event: None, track: Some(Box::new(track)) })
    }

    fn event(&mut self, time_ns: i64, event: Event) -> io::Result<()> {
        self.packet(&Packet { timestamp: Some(time_ns as u64), sequence: 1, event: Some(event), track: None })
    }

    fn slice(&mut self, track: u64, span: Span, name: &str, annotations: Vec<Annotation>) -> io::Result<()> {
        self.event(span.start_ns, Event { kind: SLICE_BEGIN, track, name: name.to_owned(), annotations, value: None })?;
        self.event(span.end_ns, Event { kind: SLICE_END, track, ..Event::default() })
    }
}

fn child(uuid: u64, name: &str) -> Track {
    Track { uuid, name: name.to_owned(), parent: PROCESS, rank: uuid, ..Track::default() }
}

/// Returns the number of frames and of rows of counters together.
pub fn write(export: &Export<'_>, output: &mut dyn Write, progress: &Progress) -> io::Result<u64> {
    let (mut trace, game) = (Trace(Buffer::new(output, "")), export.focus.game());
    // Process 0 is the kernel's idle task.
    let process = Process {
        pid: game.map_or(1, |game| game.pid.max(1)),
        name: game.map_or("Frameglass", |game| &game.name).to_owned(),
    };
    trace.track(Track { uuid: PROCESS, process: Some(process), child_ordering: EXPLICIT_ORDER, ..Track::default() })?;
    let frames_name = if export.is_sampled { "Sampled frames" } else { "Frames" };
    for (uuid, name) in [(FRAMES, frames_name), (GPU, "GPU work"), (GAPS, "Gaps"), (MARKERS, "Markers")] {
        trace.track(child(uuid, name))?;
    }
    for (uuid, column) in (FIRST_COUNTER..).zip(&export.columns) {
        let description = column.counter.as_ref().map(|counter| format!("{}: {}", counter.name, counter.description));
        let counter = Some(Counter { unit: column.series.unit.0.clone() });
        trace.track(Track { counter, description: description.unwrap_or_default(), ..child(uuid, &column.header) })?;
    }

    let frames = write_frames(export, &mut trace, progress)?;
    for gap in &export.gaps {
        let annotations = vec![text("detail", &gap.detail), number("length_ms", gap.span.milliseconds())];
        let name = gap.reason.label().to_owned();
        trace.event(gap.span.start_ns, Event { kind: INSTANT, track: GAPS, name, annotations, value: None })?;
    }
    for marker in export.focus.store.markers_in(export.range) {
        let name = if marker.label.is_empty() { "Marker".to_owned() } else { marker.label.clone() };
        trace.event(marker.time_ns, Event { kind: INSTANT, track: MARKERS, name, ..Event::default() })?;
    }
    // A counter track holds each value from its time on.
    let rows = export.rows(progress, &mut |row| {
        let mut known = (FIRST_COUNTER..).zip(row.values).filter(|(_, value)| value.is_finite());
        known.try_for_each(|(track, value)| {
            trace.event(row.span.start_ns, Event { kind: COUNTER, track, value: Some(*value), ..Event::default() })
        })
    })?;
    trace.0.finish().map(|()| frames + rows)
}

fn write_frames(export: &Export<'_>, trace: &mut Trace<'_>, progress: &Progress) -> io::Result<u64> {
    let Some(stream) = export.focus.stream else { return Ok(0) };
    let (analyst, mut count, mut gpu_end_ns) = (Analyst::new(export.focus), 0, 0);
    for piece in export.pieces_of_frames() {
        progress.check()?;
        let frames = stream.frames(piece).zip(analyst.verdicts(piece));
        for (frame, verdict) in frames.filter(|(frame, _)| frame.span.ends_in(export.range)) {
            let mut annotations = vec![number("frame", frame.number as f64), text("limited_by", verdict.limit.id())];
            annotations.extend(verdict.gpu_limit.map(|limit| text("gpu_limit", limit.id())));
            trace.slice(FRAMES, frame.span, if frame.is_pause() { "Pause" } else { "Frame" }, annotations)?;
            // Slices of one track must not overlap, and a GPU may start a frame before it ends the last.
            if let Some(gpu) = frame.gpu.and_then(|gpu| gpu.clipped_to(Span::new(gpu_end_ns, i64::MAX))) {
                trace.slice(GPU, gpu, "GPU work", vec![number("frame", frame.number as f64)])?;
                gpu_end_ns = gpu.end_ns;
            }
            count += 1;
        }
    }
    Ok(count)
}
