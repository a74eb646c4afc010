//! The counters that differ most between a stutter and the normal frames around it.

use serde::Serialize;

use super::stutter::{NEIGHBOURS, is_longer};
use super::{Analyst, Stutter, centre_and_spread};
use crate::counter::{Counter, Pick};
use crate::format::quantity;
use crate::store::frame_columns;

const MOST_SUSPECTS: usize = 5;
/// A counter must be this many of its usual spreads away from its usual value,
const LEAST_SPREADS: f64 = 5.0;
/// and by this share of the larger of the two, or of a whole percentage.
const LEAST_CHANGE: f64 = 0.2;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suspect {
    pub id: String,
    pub name: String,
    pub unit: String,
    pub value: f64,
    pub usual: f64,
}

impl Suspect {
    /// Such as "390 MHz, usually 1.98 GHz".
    pub fn change(&self) -> String {
        format!("{}, usually {}", quantity(self.value, &self.unit), quantity(self.usual, &self.unit))
    }
}

impl Analyst<'_> {
    /// The greatest difference first.
    pub fn suspects(&self, stutter: &Stutter) -> Vec<Suspect> {
        let around = self.focus.stream.and_then(|stream| stream.span_around(stutter.span, NEIGHBOURS));
        let Some(mut binned) = around.and_then(|around| self.focus.over_frames(around)) else { return Vec::new() };
        let frames = binned.frames().to_vec();
        let compare = |counter: &Counter| {
            // What the game does once in a frame would only seem to slow down as a rate.
            let is_of_frame = counter.id.starts_with("frame.");
            let series = match is_of_frame {
                true => self.catalogue.value(&counter.id)?,
                false => self.catalogue.plotted(&Pick::plain(&counter.id))?,
            };
            let values = binned.values(&series);
            let pairs = || frames.iter().zip(values.iter().copied()).filter(|(_, value)| !value.is_nan());
            let (_, value) = pairs().find(|(frame, _)| frame.number == stutter.frame)?;
            let near = pairs().filter(|(frame, _)| frame.number.abs_diff(stutter.frame) <= NEIGHBOURS);
            let normal = near.filter(|(frame, _)| is_longer(stutter.frame_ms, frame.span.milliseconds()));
            let mut normal: Vec<_> = normal.map(|(_, value)| value).collect();
            let (usual, spread) = (!normal.is_empty()).then(|| centre_and_spread(&mut normal))?;
            let scale = match series.unit.0.as_str() {
                "%" => 100.0,
                "ms" if is_of_frame => stutter.frame_ms - stutter.usual_ms,
                _ => value.abs().max(usual.abs()),
            };
            // A rate that fell only because the same work took longer is no suspect.
            let per_frame = value * stutter.frame_ms / stutter.usual_ms;
            let is_diluted = series.unit.0.ends_with("/s") && value < usual && per_frame > 0.5 * usual;
            let (distance, change) = ((value - usual).abs(), ((value - usual).abs() / scale).min(1.0));
            let (id, name, unit) = (counter.id.clone(), counter.name.clone(), series.unit.0);
            (distance > LEAST_SPREADS * spread && change >= LEAST_CHANGE && !is_diluted)
                .then_some((change, Suspect { id, name, unit, value, usual }))
        };
        let counters = self.catalogue.featured();
        let mut found: Vec<_> =
            counters.filter(|it| !frame_columns::restates_time(&it.id)).filter_map(compare).collect();
        // Those that show the cause come first.
        let is_beside = |suspect: &Suspect| !stutter.cause.counters().contains(&suspect.id.as_str());
        found.sort_by(|a, b| is_beside(&a.1).cmp(&is_beside(&b.1)).then(b.0.total_cmp(&a.0)));
        found.into_iter().take(MOST_SUSPECTS).map(|(_, suspect)| suspect).collect()
    }
}
