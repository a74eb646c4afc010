use frameglass_wire::link::{Link, address};
use frameglass_wire::record::{GpuTime, Record};
use frameglass_wire::ring;
use proptest::prelude::*;

use super::*;
use crate::files::Folders;
use crate::store::Store;
use crate::time::SECOND;

/// A monitor with one game, whose ring the test writes.
struct Pair {
    ring: ring::Writer,
    link: Option<Link>,
    reader: Box<dyn Reader>,
    sink: Sink,
    store: Store,
}

impl Pair {
    fn new() -> Self {
        let mut context = Context::new("/".into(), Folders { config: "".into(), data: "".into() }, None);
        context.make_private();
        let (mut sink, ring) = (Sink::default(), ring::Writer::new().unwrap());
        let reader = Frames(context.clone()).open(&Request::default(), 0, &mut sink).unwrap();
        let link = Link::greet(&address(&context.channel, 0).unwrap(), "evil\x1b[2J.exe", &ring);
        Self { ring, link, reader, sink, store: Store::default() }
    }

    fn present(&mut self, timing: Timing, spans: impl IntoIterator<Item = (i64, i64)>) {
        for (start_ns, present_ns) in spans {
            self.ring.present(Present { start_ns, present_ns, timing, ..Present::default() });
        }
    }

    fn poll(&mut self, now_ns: i64) -> Vec<crate::store::Frame> {
        self.reader.poll(now_ns, &mut self.sink).unwrap();
        self.sink.take_events().iter().for_each(|event| self.store.apply(event));
        self.store.streams().first().map_or(Vec::new(), |stream| stream.frames(Span::ALL).collect())
    }

    fn exit(&mut self) -> Vec<crate::store::Frame> {
        self.link = None;
        self.poll(SECOND)
    }
}

fn busy(start_ns: i64, end_ns: i64, busy_ns: u64) -> Record {
    Record::GpuTime(Some(GpuTime { start_ns, end_ns, busy_ns: Some(busy_ns) }))
}

#[test]
fn overwritten_frames_are_a_counted_gap_and_not_one_long_frame() {
    let frames = |numbers: std::ops::Range<i64>| numbers.map(|number| (number * 10, number * 10 + 10));
    let mut pair = Pair::new();
    pair.present(Timing::Skipped, frames(0..5));
    pair.poll(SECOND);
    pair.present(Timing::Skipped, frames(5..ring::CAPACITY as i64 + 105));
    assert!(pair.exit().iter().all(|frame| frame.span.length_ns() == 10));
    assert_eq!((pair.store.gaps()[0].span, pair.store.gaps()[0].lost), (Span::new(50, 1050), 100));
}

#[test]
fn impossible_frames_are_counted_and_a_name_stays_text() {
    let mut pair = Pair::new();
    pair.present(Timing::Skipped, [(10, 20), (i64::MIN, 30), (20, i64::MAX), (5, 8), (20, 30), (0, 1)]);
    assert_eq!(pair.exit().len(), 2);
    assert_eq!(pair.store.gaps().iter().map(|gap| gap.lost).collect::<Vec<_>>(), [3, 1]);
    assert_eq!(pair.store.streams()[0].spec.stream().unwrap().name, "evil\u{fffd}[2J.exe");
}

#[test]
fn a_frame_waits_for_its_gpu_time_but_not_for_ever() {
    const MS: i64 = MILLISECOND;
    let mut pair = Pair::new();
    pair.present(Timing::Follows, [(10 * MS, 20 * MS), (20 * MS, 30 * MS), (30 * MS, 40 * MS)]);
    assert_eq!(pair.poll(50 * MS), []);
    pair.ring.push(0, busy(15 * MS, 27 * MS, 8_000_000));
    pair.ring.push(1, busy(0, 29 * MS, 8_000_000));
    let times = |frames: Vec<crate::store::Frame>| frames.iter().map(|it| (it.gpu, it.gpu_busy_ms)).collect::<Vec<_>>();
    let known = [(Some(Span::new(15 * MS, 27 * MS)), Some(8.0)), (None, None)];
    assert_eq!(times(pair.poll(60 * MS)), known, "the second began long before its frame");
    assert_eq!(times(pair.poll(2 * SECOND))[2..], [(None, None)]);
}

#[test]
fn what_a_game_cannot_tell_is_missing_with_its_reason() {
    let mut pair = Pair::new();
    let activity = Some(Activity::default());
    pair.ring.present(Present { start_ns: 1, present_ns: 9, api: Api::OpenGl, activity, ..Present::default() });
    pair.exit();
    let (store, catalogue) = (&pair.store, pair.store.catalogue());
    let focus = store.focus(store.choose_stream(None).unwrap());
    for id in [columns::GPU_BUSY, columns::ACQUIRE_WAIT, columns::SUBMITS] {
        let series = catalogue.value(id).unwrap();
        assert!(focus.over(vec![Span::ALL]).values(&series)[0].is_nan(), "{id}");
        assert!(focus.gaps_in([&series])[0].detail.contains("OpenGL"), "{id}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn well_stamped_garbage_yields_only_possible_frames(
        slots in prop::collection::vec(
            (0..6u64, 0..4u64, prop::array::uniform6(prop_oneof![0..3u64, 0..2_000_000_000u64, any::<u64>()])),
            0..200,
        ),
    ) {
        let mut pair = Pair::new();
        let mut words = vec![slots.len() as u64, 0, 0, 0, 0, 0, 0, 0];
        for (stamp, (kind, serial, body)) in (1..).zip(slots) {
            words.extend([stamp, kind << 32 | serial].into_iter().chain(body));
        }
        let bytes: Vec<_> = words.into_iter().flat_map(u64::to_ne_bytes).collect();
        rustix::io::pwrite(pair.ring.memory(), &bytes, 0).unwrap();
        let frames = pair.exit();
        prop_assert!(frames.is_sorted_by(|earlier, later| earlier.span.end_ns <= later.span.start_ns));
        prop_assert!(frames.iter().all(|frame| Span::new(0, 12 * SECOND).contains(frame.span)));
    }
}
