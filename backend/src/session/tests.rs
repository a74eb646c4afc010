use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use proptest::prelude::*;

use super::*;
use crate::event::{Event, Reason, TableId};
use crate::export::{Choice, Export, Progress};
use crate::store::Store;
use crate::store::tests::{samples, work_rows, work_table};
use crate::time::Span;

/// Flushes after every event, and returns the file's size after each.
fn record(folder: &Path, events: &[Event]) -> (PathBuf, Vec<u64>) {
    let mut writer = Writer::create(&Destination::New(folder.join("session")), &Setup::default()).unwrap();
    let mut sizes = Vec::new();
    for event in events {
        writer.write(event).unwrap();
        writer.flush().unwrap();
        sizes.push(writer.bytes_written());
    }
    (writer.finish().unwrap(), sizes)
}

fn counting(rows: usize, batch: usize) -> Vec<Event> {
    let samples: Vec<_> = (0..rows).map(|row| (0, 1000, row as f64, 1.0)).collect();
    [vec![work_table()], work_rows(&samples, batch)].concat()
}

fn csv(store: &Store) -> String {
    let mut bytes = Vec::new();
    Export::new(store, None, &Choice::default()).unwrap().write(&mut bytes, &Progress::default()).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn total(store: &Store) -> f64 {
    store.focus(None).over(vec![Span::ALL]).values(&store.catalogue().value("t.count").unwrap())[0]
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_file_holds_what_the_live_store_does(samples in samples(), batch in 1..1500usize) {
        let gap = Gap { table: TableId(1), counter: None, span: Span::new(5, 9), reason: Reason::Lost, detail: "why".into(), lost: 3 };
        let events = [vec![work_table(), Event::Gap(gap)], work_rows(&samples, batch)].concat();
        let mut live = Store::default();
        events.iter().for_each(|event| live.apply(event));
        let folder = tempfile::tempdir().unwrap();
        let recording = Recording::open(&record(folder.path(), &events).0).unwrap();
        prop_assert_eq!(csv(&recording.store), csv(&live));
        prop_assert_eq!(total(&recording.store), total(&live));
        prop_assert_eq!(recording.store.gaps(), live.gaps());
        prop_assert!(recording.warnings().is_empty());
    }

    #[test]
    fn a_file_cut_anywhere_keeps_every_flushed_row(share in 0.0..1.0f64) {
        let folder = tempfile::tempdir().unwrap();
        let (path, sizes) = record(folder.path(), &counting(2000, 100));
        let size = sizes[0] + ((sizes[20] - sizes[0]) as f64 * share) as u64;
        std::fs::File::options().write(true).open(&path).unwrap().set_len(size).unwrap();
        let recording = Recording::open(&path).unwrap();
        let flushed = 100 * sizes[1..].iter().filter(|flushed| **flushed <= size).count();
        let rows: usize = recording.store.tables().iter().map(|table| table.len()).sum();
        prop_assert!(rows == flushed || rows == flushed + 100);
        prop_assert!(recording.warnings()[0].contains("cut short"));
    }

    #[test]
    fn trimmed_parts_add_up_to_the_whole(samples in samples(), shares in prop::array::uniform2(0.0..1.0f64)) {
        let folder = tempfile::tempdir().unwrap();
        let store = Recording::open(&record(folder.path(), &[vec![work_table()], work_rows(&samples, 300)].concat()).0).unwrap().store;
        let whole = store.span().unwrap();
        let [a, b] = shares.map(|share| whole.start_ns + (whole.length_ns() as f64 * share) as i64);
        let middle = Span::new(a.min(b), a.max(b) + 1);
        let parts = [Notes { trim: Some(middle), ..Notes::default() }, Notes { excluded: vec![middle], ..Notes::default() }];
        let totals = parts.map(|notes| total(&store.clone().only(&notes.kept())).max(0.0));
        prop_assert!((totals[0] + totals[1] - total(&store).max(0.0)).abs() <= 1e-9 * total(&store).max(1.0));
    }
}

/// Every byte of a small file, but for the first, which say that it is a session.
#[test]
fn a_changed_byte_costs_one_block_at_most_and_changes_no_number() {
    let folder = tempfile::tempdir().unwrap();
    let (path, _) = record(folder.path(), &counting(700, 100));
    let (bytes, whole) = (std::fs::read(&path).unwrap(), csv(&Recording::open(&path).unwrap().store));
    let lines: std::collections::HashSet<_> = whole.lines().collect();
    let header_end = 17 + usize::from(bytes[9]);
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    for (place, byte) in bytes.iter().enumerate().skip(header_end) {
        file.write_all_at(&[byte ^ (1 << (place % 8))], place as u64).unwrap();
        let recording = Recording::open(&path).unwrap();
        let damaged = csv(&recording.store);
        assert!(damaged.lines().all(|line| lines.contains(line)), "byte {place}");
        assert!(damaged.lines().count() + 100 >= lines.len(), "byte {place}");
        assert!(damaged == whole || !recording.warnings().is_empty(), "byte {place}");
        file.write_all_at(&[*byte], place as u64).unwrap();
    }
}

#[test]
fn a_zeroed_sector_costs_only_the_blocks_that_it_touches() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sizes) = record(folder.path(), &counting(5000, 100));
    let sector = sizes[20] + 10..sizes[20] + 522;
    std::fs::File::options().write(true).open(&path).unwrap().write_all_at(&[0; 512], sector.start).unwrap();
    let touched = sizes.windows(2).filter(|block| block[0] < sector.end && sector.start < block[1]).count();
    let recording = Recording::open(&path).unwrap();
    assert!((5000 - 100 * touched..5000).contains(&(csv(&recording.store).lines().count() - 1)));
    assert!(recording.warnings()[0].starts_with("Damaged blocks"));
}

#[test]
fn an_existing_file_is_kept_and_the_library_finds_a_free_name() {
    let folder = tempfile::tempdir().unwrap();
    let (path, _) = record(folder.path(), &counting(10, 10));
    assert!(Writer::create(&Destination::New(path.clone()), &Setup::default()).is_err());
    assert_eq!(total(&Recording::open(&path).unwrap().store), 45.0);

    let numbered = Destination::Numbered { folder: folder.path().to_owned(), name: "game".into() };
    let names = [(); 2].map(|()| Writer::create(&numbered, &Setup::default()).unwrap().finish().unwrap());
    assert_eq!(names, ["game.frameglass", "game-2.frameglass"].map(|name| folder.path().join(name)));
}

#[test]
fn a_newer_format_says_so() {
    let folder = tempfile::tempdir().unwrap();
    let (path, _) = record(folder.path(), &[]);
    let mut bytes = std::fs::read(&path).unwrap();
    let version = bytes.windows(2).position(|pair| pair == b"/1").unwrap() + 1;
    bytes[version] = b'7';
    std::fs::write(&path, bytes).unwrap();
    assert!(Recording::open(&path).err().unwrap().to_string().contains("has session format 7"));
}

#[test]
fn a_full_disk_is_named() {
    let error = Writer::create(&Destination::Overwrite("/dev/full".into()), &Setup::default()).err().unwrap();
    assert!(error.to_string().contains("No space left"), "{error}");
}
