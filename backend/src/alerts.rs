//! Thresholds that drop a marker when they are crossed, and may save the last minutes too.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::counter::{Catalogue, Pick};
use crate::event::Marker;
use crate::format::quantity;
use crate::store::Focus;
use crate::time::SECOND;
use crate::time::Span;

/// An alert is raised again only after this long on the good side, so that a wavering value is one alert.
const CALM_NS: i64 = 2 * SECOND;
/// What is saved includes this much of what followed.
const AFTERMATH_NS: i64 = 3 * SECOND;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alert {
    pub counter: String,
    /// In the unit of the counter's track; a count is per second.
    pub threshold: f64,
    #[serde(default)]
    pub below: bool,
    #[serde(default)]
    pub saves: bool,
}

impl Alert {
    /// Such as "Frame time above 50.0 ms".
    pub fn label(&self, catalogue: &Catalogue) -> String {
        let name = catalogue.name_of(&self.counter);
        let unit = catalogue.plotted(&Pick::plain(&self.counter)).map(|series| series.unit.0).unwrap_or_default();
        format!("{name} {} {}", if self.below { "below" } else { "above" }, quantity(self.threshold, &unit))
    }
}

struct Watched {
    alert: Alert,
    checked_ns: i64,
    crossed_ns: Option<i64>,
}

#[derive(Default)]
pub struct Watcher {
    watched: Vec<Watched>,
    save_at_ns: Option<i64>,
    saved_ns: Option<i64>,
}

impl Watcher {
    /// What happened before `now_ns` raises none of them.
    pub fn watch(&mut self, alerts: &[Alert], now_ns: i64) {
        if !self.watched.iter().map(|watched| &watched.alert).eq(alerts) {
            let watch = |alert: &Alert| Watched { alert: alert.clone(), checked_ns: now_ns, crossed_ns: None };
            self.watched = alerts.iter().map(watch).collect();
        }
    }

    pub fn is_idle(&self) -> bool {
        self.watched.is_empty() && self.save_at_ns.is_none()
    }

    /// Looks at every sample that has arrived since the last call.
    pub fn check(&mut self, focus: Focus<'_>, catalogue: &Catalogue) -> Vec<Marker> {
        let mut markers = Vec::new();
        for Watched { alert, checked_ns, crossed_ns } in &mut self.watched {
            let Some(series) = catalogue.plotted(&Pick::plain(&alert.counter)) else { continue };
            for (span, value) in focus.samples(&series, Span::new(*checked_ns, Span::ALL.end_ns)) {
                *checked_ns = span.end_ns.max(*checked_ns);
                let is_crossed = if alert.below { value < alert.threshold } else { value > alert.threshold };
                if is_crossed
                    && crossed_ns.replace(span.end_ns).is_none_or(|last_ns| span.start_ns - last_ns >= CALM_NS)
                {
                    markers.push(Marker { time_ns: span.end_ns, label: alert.label(catalogue) });
                    self.save_at_ns = self.save_at_ns.or(alert.saves.then_some(span.end_ns + AFTERMATH_NS));
                }
            }
        }
        markers
    }

    /// Saves never overlap by more than half, so alerts fill the disk at most twice as fast as a recording would.
    pub fn is_save_due(&mut self, now_ns: i64, length: Duration) -> bool {
        let is_rested = self.saved_ns.is_none_or(|saved_ns| now_ns - saved_ns >= length.as_nanos() as i64 / 2);
        let is_due = self.save_at_ns.take_if(|at_ns| is_rested && now_ns >= *at_ns).is_some();
        self.saved_ns = if is_due { Some(now_ns) } else { self.saved_ns };
        is_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counter::{Kind, example};
    use crate::event::Subject;
    use crate::monitor::Sink;
    use crate::store::Store;

    #[test]
    fn a_formula_over_two_sources_raises_its_alert() {
        let (mut sink, mut store, mut watcher) = (Sink::default(), Store::default(), Watcher::default());
        for id in ["x.volts", "y.amperes"] {
            let table = sink.open_table(Subject::Machine, &[example(id, Kind::Level)]);
            sink.push(table, Span::new(0, SECOND), [10.0]);
        }
        sink.take_events().iter().for_each(|event| store.apply(event));
        store.setup.formulas.push("watts=x.volts * y.amperes".parse().unwrap());
        watcher.watch(&[Alert { counter: "my.watts".into(), threshold: 99.0, below: false, saves: false }], 0);
        assert_eq!(watcher.check(store.focus(None), &store.catalogue()).len(), 1);
    }

    #[test]
    fn a_wavering_value_is_one_alert_and_saves_do_not_pile_up() {
        let (mut sink, mut store, mut watcher) = (Sink::default(), Store::default(), Watcher::default());
        let table = sink.open_table(Subject::Machine, &[example("x.heat", Kind::Level)]);
        watcher.watch(&[Alert { counter: "x.heat".into(), threshold: 80.0, below: false, saves: true }], SECOND);
        let (mut marked, mut saved) = (Vec::new(), Vec::new());
        for second in 0..50 {
            let value = if [0, 3, 5, 6, 12].contains(&second) { 81.0 } else { 79.0 };
            sink.push(table, Span::new(second * SECOND, (second + 1) * SECOND), [value]);
            sink.take_events().iter().for_each(|event| store.apply(event));
            marked.extend(watcher.check(store.focus(None), &store.catalogue()).iter().map(|it| it.time_ns / SECOND));
            saved.extend(watcher.is_save_due((second + 1) * SECOND, Duration::from_secs(60)).then_some(second + 1));
        }
        assert_eq!((marked, saved), (vec![4, 13], vec![7, 37]));
    }
}
