//! Finds the frames that took much longer than those on both sides of them. A change of scene is slow on one side
//! only, and comparing with the upper quartile keeps frames that alternate between short and long from counting.

use serde::Serialize;

use super::cause::{self, Cause};
use super::evidence::{Evidence, Timed};
use super::{Suspect, median};
use crate::time::{self, Span};

/// Frames on each side that a frame is compared with.
pub const NEIGHBOURS: usize = 16;
const FACTOR: f64 = 2.0;
/// Twice a very short frame is not something that anybody sees.
const LEAST_EXCESS_MS: f64 = 8.0;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stutter {
    pub frame: usize,
    #[serde(flatten)]
    pub span: Span,
    pub frame_ms: f64,
    /// The median of its neighbours.
    pub usual_ms: f64,
    pub cause: Cause,
    /// What speaks for the cause, or what is known if there is none.
    pub evidence: String,
    /// Empty until `Analyst::suspects` is asked, which reads every counter.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
}

pub fn is_longer(frame_ms: f64, usual_ms: f64) -> bool {
    frame_ms >= (usual_ms * FACTOR).max(usual_ms + LEAST_EXCESS_MS)
}

pub fn find(evidence: &Evidence<'_>) -> Vec<Stutter> {
    if evidence.analyst.focus.is_sampled() {
        return Vec::new();
    }
    let Timed { indices: timed, lengths_ns } = &evidence.timed;
    let to_ms = |ns: i32| time::to_ms(ns.into());
    let examine = |place: usize| {
        let (index, frame_ms) = (timed[place], to_ms(lengths_ns[place]));
        let sides = [place.saturating_sub(NEIGHBOURS)..place, place + 1..timed.len().min(place + 1 + NEIGHBOURS)];
        let stands_out_from = |side: &std::ops::Range<usize>| {
            4 * lengths_ns[side.clone()].iter().filter(|usual_ns| is_longer(frame_ms, to_ms(**usual_ns))).count()
                >= 3 * side.len()
        };
        let has_neighbours = sides[0].len() + sides[1].len() >= NEIGHBOURS;
        (evidence.asked().contains(&index) && has_neighbours && sides.iter().all(stands_out_from)).then_some(())?;

        let normal = sides.into_iter().flatten().filter(|place| is_longer(frame_ms, to_ms(lengths_ns[*place])));
        let normal: Vec<_> = normal.map(|place| timed[place]).collect();
        let usual_ms = median(normal.iter().map(|index| evidence.frame_ms(*index)))?;
        let (cause, words) = cause::find(evidence, index, &normal, frame_ms - usual_ms);
        let frame = &evidence.frames[index];
        let (frame, span) = (frame.number, frame.span);
        Some(Stutter { frame, span, frame_ms, usual_ms, cause, evidence: words, suspects: Vec::new() })
    };
    // Most frames are ruled out a group at a time: its longest does not stand out from the shortest near it.
    let extremes = |group: &[i32]| {
        group.iter().fold([i32::MAX, 0], |[least, most], ns| [least.min(*ns), most.max(*ns)]).map(to_ms)
    };
    let groups: Vec<_> = lengths_ns.chunks(NEIGHBOURS).map(extremes).collect();
    let may_stutter = |group: &usize| {
        let near = &groups[group.saturating_sub(1)..groups.len().min(group + 2)];
        near.iter().any(|[shortest_ms, _]| is_longer(groups[*group][1], *shortest_ms))
    };
    let places = |group| group * NEIGHBOURS..timed.len().min((group + 1) * NEIGHBOURS);
    (0..groups.len()).filter(may_stutter).flat_map(places).filter_map(examine).collect()
}
