use frameglass_wire::counters::{Counts, Entry, Group, Order, Report, UNSIGNED_INT64};
use frameglass_wire::link::{Link, address, counters_channel};
use frameglass_wire::{nouveau, ring};
use proptest::prelude::*;

use super::*;
use crate::counter::Pick;
use crate::event::{Stream, Subject};
use crate::files::Folders;
use crate::store::Store;
use crate::time::{MILLISECOND, Span, now_ns};

const NAMES: [&str; 3] = ["active_cycles", "inst_executed", "active_warps"];

/// A monitor with one game on a Kepler, whose reports the test writes.
struct Pair {
    _source: Box<dyn Source>,
    reader: Box<dyn Reader>,
    link: Link,
    sink: Sink,
    store: Store,
}

impl Pair {
    /// With the order that the game is given.
    fn new(id: &str) -> (Self, Order) {
        let mut context = Context::new("/nowhere".into(), Folders { config: "".into(), data: "".into() }, None);
        context.make_private();
        let (mut source, mut sink) = (source(&context).unwrap(), Sink::default());
        let counters = vec![Catalogue::new(vec![source.offer().unwrap().into()]).get(id).unwrap().into_owned()];
        let reader = source.open(&Request { counters, ..Request::default() }, 0, &mut sink).unwrap();
        sink.open_table(Subject::Stream(Stream::new("game", std::process::id())), &[]);
        let seat = address(&counters_channel(&context.channel), 0).unwrap();
        let link = Link::greet(&seat, "game", &ring::Writer::new().unwrap()).unwrap();
        let pair = Self { _source: source, reader, link, sink, store: Store::default() };

        let entry = |(id, name): (u32, &str)| Entry { id, value_type: UNSIGNED_INT64, name: name.to_owned() };
        let entries = (0..).zip(NAMES).map(entry).collect();
        pair.send(&Report::Driver { renderer: "NVE4", has_monitors: true });
        pair.send(&Report::Group(Group { id: 0, most_active: 8, name: nouveau::GROUP.to_owned(), entries }));
        pair.send(&Report::Listed);
        loop {
            if let Some(order) = pair.link.receive(&mut [0; 64]).unwrap().and_then(Order::from_bytes) {
                return (pair, order);
            }
            std::thread::yield_now();
        }
    }

    fn send(&self, report: &Report<'_>) {
        let mut bytes = Vec::new();
        report.write(&mut bytes);
        assert!(self.link.send(&bytes));
    }

    fn count(&self, counts: Counts<'_>, values: &[(u32, u32)]) {
        let result: Vec<_> =
            values.iter().flat_map(|&(id, value)| [0, id, value, 0]).flat_map(u32::to_le_bytes).collect();
        self.send(&Report::Counts(Counts { result: &result, ..counts }));
    }

    fn poll(&mut self) {
        self.reader.poll(now_ns(), &mut self.sink).unwrap();
        self.sink.take_events().iter().for_each(|event| self.store.apply(event));
    }

    fn value(&self, id: &str) -> f64 {
        let focus = self.store.focus(Some(self.store.tables()[0].spec.id));
        focus.over(vec![Span::ALL]).values(&self.store.catalogue().value(id).unwrap())[0]
    }
}

fn frame(number: i64, round: u32) -> Counts<'static> {
    Counts { round, start_ns: number * MILLISECOND, end_ns: (number + 1) * MILLISECOND, ..Counts::default() }
}

#[test]
fn a_metric_is_ordered_as_its_inputs_and_never_mixes_two_selections() {
    let (mut pair, order) = Pair::new("mp.ipc");
    assert_eq!(order.passes[0].counters, [0, 1]);
    pair.count(frame(1, 1), &[(0, 100), (1, 50)]);
    pair.count(Counts { lost: 2, ..frame(4, 2) }, &[(0, 900), (2, 28_800)]);
    pair.poll();
    assert_eq!(["mp.ipc", "mp.achieved_occupancy", "mp.active_cycles"].map(|id| pair.value(id)), [0.5, 50.0, 1000.0]);
    assert_eq!(
        (pair.store.gaps()[0].span, pair.store.gaps()[0].lost),
        (Span::new(2 * MILLISECOND, 4 * MILLISECOND), 2)
    );
}

#[test]
fn a_sleeping_gpu_is_known_by_its_pci_id_and_its_node_is_left_alone() {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir(root.path().join("power")).unwrap();
    std::fs::write(root.path().join("power/runtime_status"), "suspended\n").unwrap();
    std::fs::write(root.path().join("device"), "0x0de9\n").unwrap();
    let gpu = Gpu { driver: DRIVER.to_owned(), folder: Some(root.path().to_owned()), ..Gpu::default() };
    let context = Context::new(root.path().to_owned(), Folders { config: "".into(), data: "".into() }, Some(gpu));
    let catalogue = Catalogue::new(vec![source(&context).unwrap().offer().unwrap().into()]);
    assert_eq!(catalogue.raw_inputs([&Pick::plain("mp.issue_slots")]).len(), 4, "a GF108 is an sm21");
    assert_eq!(Device::open(&context).err().unwrap().reason, crate::event::Reason::Asleep);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn garbage_from_a_game_yields_only_possible_rows(
        messages in prop::collection::vec((0..8u32, prop::collection::vec(prop_oneof![0..20u32, any::<u32>()], 0..16)), 0..20),
        frames in prop::collection::vec((prop::array::uniform3(prop_oneof![0..9999i64, any::<i64>()]), 0..4u32), 0..20),
    ) {
        let (mut pair, _) = Pair::new("mp.ipc");
        for ([start_ns, end_ns, longest_ns], id) in frames {
            pair.count(Counts { start_ns, end_ns, longest_ns, round: id, lost: u32::MAX, ..Counts::default() }, &[(id, 1), (1, 2)]);
        }
        for (kind, words) in messages {
            pair.link.send(&[kind].into_iter().chain(words).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        }
        pair.poll();
        prop_assert!(pair.store.span().is_none_or(|span| Span::new(0, now_ns() + 2 * SECOND).contains(span)));
    }
}
