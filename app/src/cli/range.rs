//! Times as a user types them, counted from a recording's start as the window's ruler does.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use frameglass_backend::store::Store;
use frameglass_backend::time::Span;

use crate::format;

#[derive(Clone, clap::Args)]
pub struct Range {
    /// Start at this time after the recording's start, such as 90s or 1:30
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    from: Option<Duration>,
    /// End at this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    to: Option<Duration>,
}

fn parse_time(text: &str) -> Result<Duration> {
    let part = |seconds: f64, part: &str| Some(60.0 * seconds + part.parse::<f64>().ok().filter(|it| *it >= 0.0)?);
    let clock = || Duration::try_from_secs_f64(text.trim().split(':').try_fold(0.0, part)?).ok();
    humantime::parse_duration(text).ok().or_else(clock).context("give a time such as 90s, 1m30s or 1:30")
}

impl Range {
    /// `FROM..TO`, where either may be left out.
    pub fn parse(text: &str) -> Result<Self> {
        let (from, to) = text.split_once("..").context("give a range such as 1:30..1:45")?;
        let time = |text: &str| (!text.is_empty()).then(|| parse_time(text)).transpose();
        Ok(Self { from: time(from)?, to: time(to)? })
    }

    /// `None` if neither end was given.
    pub fn in_store(&self, store: &Store) -> Result<Option<Span>> {
        if self.from.or(self.to).is_none() {
            return Ok(None);
        }
        let (origin_ns, whole) = (store.origin_ns(), store.span().unwrap_or_default());
        let at = |time: Duration| origin_ns + time.as_nanos().min(Span::ALL.end_ns as u128) as i64;
        ensure!(self.to.is_none_or(|to| self.from.unwrap_or_default() < to), "a range must end after it starts");
        let range = Span::new(self.from.map_or(origin_ns, at), self.to.map_or(whole.end_ns, at)).clipped_to(whole);
        let [start, end] = [whole.start_ns, whole.end_ns].map(|time_ns| format::clock(time_ns - origin_ns, 2));
        range
            .map(Some)
            .with_context(|| format!("that range is outside the recording, which runs from {start} to {end}"))
    }
}
