//! Runs a source on files and a clock that a test controls.

use std::time::Duration;

use super::{Constructor, Context, Problem, Reader, Request};
use crate::event::{Stream, Subject};
use crate::files::Folders;
use crate::gpu::{self, Gpu};
use crate::monitor::Sink;
use crate::store::Store;
use crate::time::{SECOND, Span};

pub const GAME_PID: u32 = 77;
const DEVICE: &str = "sys/bus/pci/devices/0000:03:00.0";

pub struct Bench {
    root: tempfile::TempDir,
    reader: Option<Box<dyn Reader>>,
    gpu: Option<Gpu>,
    pub notice: Option<Problem>,
    pub sink: Sink,
    pub store: Store,
    now_ns: i64,
}

impl Bench {
    pub fn new() -> Self {
        Self {
            root: tempfile::tempdir().unwrap(),
            reader: None,
            gpu: None,
            notice: None,
            sink: Sink::default(),
            store: Store::default(),
            now_ns: SECOND,
        }
    }

    pub fn path(&self, name: &str) -> std::path::PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, contents: &(impl AsRef<[u8]> + ?Sized)) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Gives the machine a GPU with `card1` and `renderD128`, and no sensors yet.
    pub fn plug_in(&mut self, driver: &str, pci_id: &str) -> Gpu {
        let uevent = format!("DRIVER={driver}\nPCI_CLASS=30000\nPCI_ID={pci_id}\nPCI_SLOT_NAME=0000:03:00.0");
        let nodes = [("drm/card1/dev", ""), ("drm/renderD128/dev", "")];
        self.write_gpu(&[("uevent", &uevent), ("power/runtime_status", "active"), nodes[0], nodes[1]]);
        self.gpu.insert(gpu::discover(self.root.path()).remove(0)).clone()
    }

    pub fn gpu_file(name: &str) -> String {
        format!("{DEVICE}/{name}")
    }

    pub fn write_gpu(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(name, text)| self.write(&Self::gpu_file(name), &format!("{text}\n")));
    }

    /// Opens every raw counter, with one game connected.
    pub fn open(&mut self, make: Constructor) {
        let root = self.root.path().to_owned();
        let context = Context::new(root.clone(), Folders { config: root.clone(), data: root }, self.gpu.clone());
        context.games.lock().push(GAME_PID);
        let mut source = make(&context).unwrap();
        let mut counters = source.offer().unwrap().counters;
        (self.sink, self.notice) = (Sink::new(&counters), source.notice());
        self.sink.open_table(Subject::Stream(Stream::new("game", GAME_PID)), &[]);
        counters.retain(|counter| counter.is_raw() && counter.unavailable.is_none());
        let request = Request { counters, period: Duration::from_secs(1), ..Request::default() };
        self.reader = Some(source.open(&request, self.now_ns, &mut self.sink).unwrap());
    }

    pub fn poll_after_a_second(&mut self) {
        self.now_ns += SECOND;
        self.reader.as_mut().unwrap().poll(self.now_ns, &mut self.sink).unwrap();
        self.sink.take_events().iter().for_each(|event| self.store.apply(event));
    }

    pub fn value(&self, id: &str) -> f64 {
        self.value_over(id, Span::ALL).unwrap()
    }

    /// In the last second. `None` if there is no such counter, or no value.
    pub fn latest(&self, id: &str) -> Option<f64> {
        self.value_over(id, Span::new(self.now_ns - SECOND, self.now_ns)).filter(|value| !value.is_nan())
    }

    fn value_over(&self, id: &str, span: Span) -> Option<f64> {
        let focus = self.store.focus(Some(self.store.tables().first()?.spec.id));
        Some(focus.over(vec![span]).values(&self.store.catalogue().value(id)?)[0])
    }

    /// The words of the gap that a counter is in now.
    pub fn gap(&self, id: &str) -> Option<&str> {
        let gap = self.store.gaps().iter().find(|gap| gap.is_open() && gap.counter.as_deref() == Some(id));
        gap.map(|gap| gap.detail.as_str())
    }
}
