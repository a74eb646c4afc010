use std::path::{Path, PathBuf};

use proptest::prelude::*;

use super::*;
use crate::event::{Event, Reason, TableId};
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
    crate::export::Export::new(store, None, Some(crate::export::By::Sample), &[]).unwrap().write(&mut bytes).unwrap();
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
    fn a_changed_byte_never_changes_a_number(share in 0.0..1.0f64, flip in 1..=255u8) {
        let folder = tempfile::tempdir().unwrap();
        let (path, _) = record(folder.path(), &counting(2000, 100));
        let whole = csv(&Recording::open(&path).unwrap().store);
        let mut bytes = std::fs::read(&path).unwrap();
        let place = (bytes.len() as f64 * share) as usize;
        bytes[place] ^= flip;
        std::fs::write(&path, bytes).unwrap();
        if let Ok(recording) = Recording::open(&path) {
            let (damaged, lines) = (csv(&recording.store), whole.lines().collect::<std::collections::HashSet<_>>());
            prop_assert!(damaged.lines().skip(1).all(|line| lines.contains(line)));
            prop_assert!(damaged == whole || !recording.warnings().is_empty());
        }
    }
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
