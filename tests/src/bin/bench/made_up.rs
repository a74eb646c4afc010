//! Sessions of any length, with counters at 1 kHz beside a steady game.

use std::path::Path;

use frameglass_backend::counter::{Counter, Pick};
use frameglass_backend::event::{Setup, Stream, Subject};
use frameglass_backend::monitor::Sink;
use frameglass_backend::session::{Destination, Writer};
use frameglass_backend::sources::frames;
use frameglass_backend::time::{MILLISECOND, SECOND, Span};

pub struct Session<'a> {
    pub counters: &'a [Counter],
    pub tracks: Vec<Pick>,
    pub fps: i64,
    /// Gets a counter's place and a sample's number.
    pub value: &'a dyn Fn(usize, usize) -> f64,
}

impl<'a> Session<'a> {
    /// Plots the first 16 counters, at 144 FPS.
    pub fn new(counters: &'a [Counter], value: &'a dyn Fn(usize, usize) -> f64) -> Self {
        let tracks = counters.iter().take(16).map(|counter| Pick::plain(&counter.id)).collect();
        Self { counters, tracks, fps: 144, value }
    }

    pub fn write(&self, path: &Path, seconds: i64) -> anyhow::Result<()> {
        let Self { counters, value, .. } = *self;
        let setup = Setup { tracks: self.tracks.clone(), ..Setup::default() };
        let (mut sink, mut writer) = (Sink::default(), Writer::create(&Destination::New(path.to_owned()), &setup)?);
        let work = sink.open_table(Subject::GpuWork(String::new()), counters);
        let stream = sink.open_table(Subject::Stream(Stream::new("made-up", 0)), &frames::columns_with_gpu_times());
        let mut present_ns = SECOND;
        for half in Span::new(SECOND, (1 + seconds) * SECOND).steps(0, SECOND / 2) {
            for sample in half.steps(0, MILLISECOND) {
                let number = (sample.start_ns / MILLISECOND) as usize;
                sink.push(work, sample, (0..counters.len()).map(|counter| value(counter, number)));
            }
            while present_ns < half.end_ns {
                let frame = Span::new(present_ns, present_ns + SECOND / self.fps + fastrand::i64(0..100_000));
                sink.push(stream, frame, frames::row_with_gpu_times(frame, false, Some(frame.widened(-MILLISECOND))));
                present_ns = frame.end_ns;
            }
            sink.take_events().iter().try_for_each(|event| writer.write(event))?;
            writer.flush()?;
        }
        Ok(writer.finish().map(drop)?)
    }
}

pub fn noise(counter: &Counter) -> f64 {
    if counter.is_count() { fastrand::u32(..100_000).into() } else { 40.0 + 50.0 * fastrand::f64() }
}
