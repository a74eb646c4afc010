use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::counter::{Kind, example};
use crate::event::{Event, Reason, Subject, TableId};
use crate::session::Recording;
use crate::sources::{Rates, Reader, Request};
use crate::time::Span;

type Gate = Arc<dyn Fn() -> Result<(), Problem> + Send + Sync>;

/// Counts its polls in `ID`, after passing a gate that a test controls.
struct Ticks(&'static str, Gate);

struct TicksReader(TableId, i64, Gate);

impl Source for Ticks {
    fn name(&self) -> &'static str {
        self.0
    }

    fn rates(&self) -> Option<Rates> {
        Some(Rates { usual_hz: 200.0, highest_hz: 200.0 })
    }

    fn offer(&mut self) -> Result<Offer, Problem> {
        Ok(Offer { counters: vec![example(self.0, Kind::Count)], ..Offer::default() })
    }

    fn open(&mut self, request: &Request, now_ns: i64, sink: &mut Sink) -> Result<Box<dyn Reader>, Problem> {
        self.1()?;
        Ok(Box::new(TicksReader(sink.open_table(Subject::Machine, &request.counters), now_ns, self.1.clone())))
    }
}

impl Reader for TicksReader {
    fn poll(&mut self, now_ns: i64, sink: &mut Sink) -> Result<(), Problem> {
        self.2()?;
        sink.push(self.0, Span::new(std::mem::replace(&mut self.1, now_ns), now_ns), [1.0]);
        Ok(())
    }
}

fn start(sources: Vec<Ticks>) -> Monitor {
    let wish = Wish { picks: sources.iter().map(|source| Pick::plain(source.0)).collect(), ..Wish::default() };
    let sources = sources.into_iter().map(|source| Box::new(source) as _).collect();
    Monitor::start(sources, Default::default(), wish, Duration::from_secs(600)).unwrap()
}

fn ticks(store: &Store, id: &str) -> f64 {
    store.catalogue().value(id).map_or(f64::NAN, |series| store.focus(None).over(vec![Span::ALL]).values(&series)[0])
}

fn wait_until(is_done: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_done() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn a_hung_source_does_not_stop_another() {
    let (_release, never) = bounded::<()>(0);
    let hang = move || never.recv().map_err(|_| Problem::failed("released"));
    let monitor = start(vec![Ticks("hung.ticks", Arc::new(hang)), Ticks("fine.ticks", Arc::new(|| Ok(())))]);
    wait_until(|| ticks(&monitor.store(), "fine.ticks") >= 20.0);
    assert!(ticks(&monitor.store(), "hung.ticks").is_nan());
    let fine = &monitor.health()[1];
    assert!(fine.achieved_hz.is_some() && fine.cpu_seconds > 0.0 && fine.lost == 0);
}

#[test]
fn a_failing_source_leaves_a_gap_with_its_reason_and_comes_back() {
    let is_denied = Arc::new(AtomicBool::new(true));
    let gate = is_denied.clone();
    let gate =
        move || if gate.load(Ordering::Relaxed) { Err(Problem::new(Reason::NotPermitted, "no")) } else { Ok(()) };
    let monitor = start(vec![Ticks("a.ticks", Arc::new(gate))]);
    monitor.catch_up();
    assert_eq!(monitor.health()[0].problem.as_ref().unwrap().reason, Reason::NotPermitted);

    let folder = tempfile::tempdir().unwrap();
    monitor.start_recording(Destination::New(folder.path().join("session"))).unwrap();
    is_denied.store(false, Ordering::Relaxed);
    wait_until(|| ticks(&monitor.store(), "a.ticks") >= 3.0);
    assert!(monitor.health()[0].problem.is_none());

    let recording = Recording::open(&monitor.stop_recording().unwrap().unwrap()).unwrap();
    let [gap] = recording.store.gaps() else { panic!("{:?}", recording.store.gaps()) };
    assert!(gap.reason == Reason::NotPermitted && !gap.is_open());
    assert!(ticks(&recording.store, "a.ticks") >= 3.0);
}

#[test]
fn a_source_stops_when_nothing_of_it_is_picked() {
    let monitor = start(vec![Ticks("a.ticks", Arc::new(|| Ok(())))]);
    monitor.set_wish(Wish::default());
    monitor.catch_up();
    let before = monitor.store().revision();
    monitor.catch_up();
    assert_eq!(monitor.store().revision(), before);
    assert_eq!(monitor.health()[0].requested_hz, None);
}

#[test]
fn rows_that_find_no_room_become_one_counted_gap() {
    let mut sink = Sink::default();
    let table = sink.open_table(Subject::Machine, &[example("a.ticks", Kind::Count)]);
    for tick in 0..1000 {
        sink.push(table, Span::new(tick, tick + 1), [1.0]);
        let refused = sink.take_events();
        sink.take_back(refused);
    }
    let [Event::Table(_), Event::Gap(gap)] = &sink.take_events()[..] else { panic!("events piled up") };
    assert_eq!((gap.reason, gap.span, gap.lost, sink.lost()), (Reason::Lost, Span::new(0, 1000), 1000, 1000));
}
