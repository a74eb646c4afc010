//! Works out in the background whether counters fit beside the picked ones. Each answer takes the vendor's library
//! some milliseconds, or another machine a round trip, and a screenful would stall the window.

use std::collections::HashMap;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};
use eframe::egui;
use frameglass_backend::counter::plan::Fit;
use frameglass_backend::counter::{Catalogue, Pick, Slots};

/// Short, so that rows that were scrolled past do not hold up those on view.
const QUEUED_QUESTIONS: usize = 8;

pub struct Selection {
    pub catalogue: Arc<Catalogue>,
    pub picks: Vec<Pick>,
}

impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.catalogue, &other.catalogue) && self.picks == other.picks
    }
}

/// What picking one more counter would mean.
#[derive(Clone)]
pub struct Prospect {
    pub fit: Fit,
    /// The GPU has slots to count, and too few for it beside the picks.
    pub is_in_turns: bool,
    pub can_take_turns: bool,
    pub cost: Vec<Slots>,
}

impl Prospect {
    const FREE: Self = Self { fit: Fit::Fits, is_in_turns: false, can_take_turns: false, cost: Vec::new() };

    fn new(Selection { catalogue, picks }: &Selection, pick: Pick) -> Self {
        let cost = catalogue.slots(std::slice::from_ref(&pick)).into_iter().next().unwrap_or_default();
        Self {
            fit: catalogue.fit(picks, &pick),
            is_in_turns: !cost.is_empty() && !catalogue.fits(picks.iter().chain([&pick])),
            can_take_turns: catalogue.can_take_turns(&pick),
            cost,
        }
    }
}

pub struct FitChecker {
    selection: Arc<Selection>,
    /// `None` while the answer is being worked out.
    known: HashMap<String, Option<Prospect>>,
    questions: Sender<(Arc<Selection>, String)>,
    answers: Receiver<(Arc<Selection>, String, Prospect)>,
}

impl FitChecker {
    pub fn new(ctx: &egui::Context) -> Self {
        let ((questions, asked), (answered, answers)) =
            (bounded::<(Arc<Selection>, String)>(QUEUED_QUESTIONS), bounded(QUEUED_QUESTIONS));
        let ctx = ctx.clone();
        std::thread::spawn(move || {
            for (selection, id) in asked {
                let prospect = Prospect::new(&selection, Pick::plain(&id));
                if answered.send((selection, id, prospect)).is_ok() {
                    ctx.request_repaint();
                }
            }
        });
        let selection = Arc::new(Selection { catalogue: Arc::default(), picks: Vec::new() });
        Self { selection, known: HashMap::new(), questions, answers }
    }

    pub fn update(&mut self, catalogue: &Arc<Catalogue>, picks: &[Pick]) -> Arc<Selection> {
        let selection = Selection { catalogue: catalogue.clone(), picks: picks.to_vec() };
        if *self.selection != selection {
            (self.selection, self.known) = (Arc::new(selection), HashMap::new());
        }
        let answers = self.answers.try_iter().filter(|(selection, ..)| Arc::ptr_eq(selection, &self.selection));
        self.known.extend(answers.map(|(_, id, prospect)| (id, Some(prospect))));
        self.selection.clone()
    }

    /// `None` until the answer is there. The window is redrawn when it is.
    pub fn prospect(&mut self, id: &str) -> Option<Prospect> {
        if !self.selection.catalogue.needs_slots(&Pick::plain(id)) {
            return Some(Prospect::FREE);
        }
        if !self.known.contains_key(id) && self.questions.try_send((self.selection.clone(), id.to_owned())).is_ok() {
            self.known.insert(id.to_owned(), None);
        }
        self.known.get(id)?.clone()
    }
}
