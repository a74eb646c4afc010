//! Works out in the background whether counters fit beside the picked ones. Each answer takes the vendor's library
//! some milliseconds, and a screenful would stall the window.

use std::collections::HashMap;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, bounded};
use eframe::egui;
use frameglass_backend::counter::plan::Fit;
use frameglass_backend::counter::{Catalogue, Pick};

/// Short, so that rows that were scrolled past do not hold up those on view.
const QUEUED_QUESTIONS: usize = 8;

struct Selection {
    catalogue: Arc<Catalogue>,
    picks: Vec<Pick>,
}

pub struct FitChecker {
    selection: Option<Arc<Selection>>,
    /// `None` while the answer is being worked out.
    known: HashMap<String, Option<Fit>>,
    questions: Sender<(Arc<Selection>, String)>,
    answers: Receiver<(Arc<Selection>, String, Fit)>,
}

impl FitChecker {
    pub fn new(ctx: &egui::Context) -> Self {
        let ((questions, asked), (answered, answers)) =
            (bounded::<(Arc<Selection>, String)>(QUEUED_QUESTIONS), bounded(QUEUED_QUESTIONS));
        let ctx = ctx.clone();
        std::thread::spawn(move || {
            for (selection, id) in asked {
                let fit = selection.catalogue.fit(&selection.picks, &Pick::plain(&id));
                if answered.send((selection, id, fit)).is_ok() {
                    ctx.request_repaint();
                }
            }
        });
        Self { selection: None, known: HashMap::new(), questions, answers }
    }

    pub fn update(&mut self, catalogue: &Arc<Catalogue>, picks: &[Pick]) {
        if self.selection.take_if(|old| !Arc::ptr_eq(&old.catalogue, catalogue) || old.picks != picks).is_some() {
            self.known.clear();
        }
        let current = self
            .selection
            .get_or_insert_with(|| Arc::new(Selection { catalogue: catalogue.clone(), picks: picks.to_vec() }));
        let answers = self.answers.try_iter().filter(|(selection, ..)| Arc::ptr_eq(selection, current));
        self.known.extend(answers.map(|(_, id, fit)| (id, Some(fit))));
    }

    /// `None` until the answer is there. The window is redrawn when it is.
    pub fn fit(&mut self, id: &str) -> Option<Fit> {
        let selection = self.selection.as_ref()?;
        if !selection.catalogue.needs_slots(&Pick::plain(id)) {
            return Some(Fit::Fits);
        }
        if !self.known.contains_key(id) && self.questions.try_send((selection.clone(), id.to_owned())).is_ok() {
            self.known.insert(id.to_owned(), None);
        }
        self.known.get(id)?.clone()
    }
}
