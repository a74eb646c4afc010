//! Runs a source on files and a clock that a test controls.

use std::time::Duration;

use super::{Constructor, Context, Reader, Request};
use crate::event::{Stream, Subject};
use crate::files::Folders;
use crate::monitor::Sink;
use crate::store::Store;
use crate::time::{SECOND, Span};

pub const GAME_PID: u32 = 77;

pub struct Bench {
    root: tempfile::TempDir,
    reader: Option<Box<dyn Reader>>,
    sink: Sink,
    store: Store,
    now_ns: i64,
}

impl Bench {
    pub fn new() -> Self {
        Self {
            root: tempfile::tempdir().unwrap(),
            reader: None,
            sink: Sink::default(),
            store: Store::default(),
            now_ns: SECOND,
        }
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Opens every raw counter, with one game connected.
    pub fn open(&mut self, make: Constructor) {
        let root = self.root.path().to_owned();
        let context = Context::new(root.clone(), Folders { config: root.clone(), data: root }, None);
        context.games.lock().push(GAME_PID);
        let mut source = make(&context).unwrap();
        let mut counters = source.offer().unwrap().counters;
        self.sink = Sink::new(&counters);
        self.sink.open_table(Subject::Stream(Stream::new("game", GAME_PID)), &[]);
        counters.retain(|counter| counter.is_raw());
        let request = Request { counters, period: Duration::from_secs(1), ..Request::default() };
        self.reader = Some(source.open(&request, self.now_ns, &mut self.sink).unwrap());
    }

    pub fn poll_after_a_second(&mut self) {
        self.now_ns += SECOND;
        self.reader.as_mut().unwrap().poll(self.now_ns, &mut self.sink).unwrap();
        self.sink.take_events().iter().for_each(|event| self.store.apply(event));
    }

    pub fn value(&self, id: &str) -> f64 {
        let focus = self.store.focus(Some(self.store.tables()[0].spec.id));
        focus.over(vec![Span::ALL]).values(&self.store.catalogue().value(id).unwrap())[0]
    }
}
