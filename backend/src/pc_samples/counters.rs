//! The samples as ordinary counters, so that they can be plotted and exported like any others.

use std::sync::Arc;

use super::{PcSamples, State, in_words};
use crate::counter::{Counter, Pick};
use crate::event::Subject;
use crate::monitor::Sink;
use crate::sources::gauge::described;
use crate::store::Store;
use crate::time::Span;

const SAMPLES_PER_ROW: usize = 200;
const MOST_ROWS: usize = 4096;
const OF_HOST_TRAP: usize = 3;

fn stall_id(reason: &str) -> String {
    format!("pc.stall_{}", reason.to_lowercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_"))
}

pub fn store_of(samples: PcSamples) -> Store {
    let mut counters = Counter::built_in(include_str!("counters.ron"));
    let issued = described(&counters, "pc.issued");
    counters.truncate(if samples.has_reasons() { counters.len() } else { OF_HOST_TRAP });
    let mut id_of = |state: &State| match state {
        State::Unknown => String::new(),
        State::Issued(_) => issued.id.clone(),
        State::Stalled(reason) => {
            let (id, (name, description), group) =
                (stall_id(reason), in_words(Some(reason)), "Stall reasons".to_owned());
            if counters.iter().all(|known| known.id != id) {
                let (id, name, description) = (id.clone(), name.to_owned(), description.to_owned());
                counters.push(Counter { id, name, description, group, ..issued.clone() });
            }
            id
        }
    };
    let state_ids: Vec<_> = samples.states.iter().map(&mut id_of).collect();
    let columns: Vec<_> = counters.iter().filter(|counter| counter.is_raw()).cloned().collect();
    let mut sink = Sink::new(&counters);
    let table = sink.open_table(Subject::Machine, &columns);

    let whole = Span::new(samples.samples[0].time_ns, samples.samples[samples.samples.len() - 1].time_ns + 1);
    let rows = (samples.samples.len() / SAMPLES_PER_ROW).clamp(16, MOST_ROWS) as i64;
    for span in whole.steps(whole.start_ns, whole.length_ns() / rows + 1).filter_map(|step| step.clipped_to(whole)) {
        let (within, states) = (samples.within(span), samples.count_states(span));
        let value = |counter: &Counter| match counter.id.as_str() {
            "pc.samples" => within.len() as u64,
            "pc.lane_sum" => within.iter().map(|sample| u64::from(sample.lanes)).sum(),
            "pc.wave_sum" => within.iter().map(|sample| u64::from(sample.waves)).sum(),
            id => state_ids.iter().zip(&states).filter(|(state, _)| *state == id).map(|(_, count)| count).sum(),
        };
        sink.push(table, span, columns.iter().map(|counter| value(counter) as f64));
    }
    let mut store = Store::default();
    sink.take_events().iter().for_each(|event| store.apply(event));
    store.setup.tracks = ["pc.active_lanes", "pc.waves"].map(Pick::plain).into();
    store.pc_samples = Some(Arc::new(samples));
    store
}
