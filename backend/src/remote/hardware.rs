//! Asks the other end what its hardware can count at once. Answers are kept, so the window seldom waits for one.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Link;
use super::protocol::{Ask, Question, SourceAsk};
use crate::counter::{Counter, Hardware, Offer, Slots};

const MOST_KEPT_ANSWERS: usize = 20_000;

/// At the far end.
pub fn answer(offer: &Offer, question: &Question) -> Value {
    fn strs(ids: &[String]) -> Vec<&str> {
        ids.iter().map(String::as_str).collect()
    }
    let Some(hardware) = &offer.hardware else { return Value::Null };
    match question {
        Question::Fits(ids) => json!(hardware.fits(&strs(ids))),
        Question::Unlisted(id) => json!(hardware.unlisted(id)),
        Question::BestSet(required, wanted) => json!(hardware.best_set(&strs(required), &strs(wanted))),
        Question::Slots(ids) => json!(hardware.slots(&strs(ids))),
        Question::CanTakeTurns => json!(hardware.can_take_turns()),
        Question::AlwaysTakesTurns => json!(hardware.always_takes_turns()),
        Question::CanListMore => json!(hardware.can_list_more()),
        Question::ListMore => {
            hardware.list_more();
            Value::Null
        }
    }
}

pub struct RemoteHardware {
    pub link: Arc<Link>,
    pub source: String,
    pub answers: Mutex<HashMap<Question, Value>>,
    /// A question went unanswered, so a plan that was made meanwhile must be made again.
    pub has_guessed: Arc<AtomicBool>,
}

impl RemoteHardware {
    fn ask<T: DeserializeOwned + Default>(&self, question: Question) -> T {
        let known = self.answers.lock().get(&question).cloned();
        let answer = known.or_else(|| {
            let ask = Ask::Source(self.source.clone(), SourceAsk::Hardware(question.clone()));
            let (answer, mut answers) = (self.link.current()?.call::<Value>(&ask).ok()?, self.answers.lock());
            (answers.len() >= MOST_KEPT_ANSWERS).then(|| answers.clear());
            Some(answers.entry(question).or_insert(answer).clone())
        });
        self.has_guessed.fetch_or(answer.is_none(), Relaxed);
        answer.and_then(|answer| serde_json::from_value(answer).ok()).unwrap_or_default()
    }
}

fn owned(ids: &[&str]) -> Vec<String> {
    ids.iter().map(|id| (*id).to_owned()).collect()
}

impl Hardware for RemoteHardware {
    fn fits(&self, ids: &[&str]) -> bool {
        self.ask::<Option<bool>>(Question::Fits(owned(ids))).unwrap_or(true)
    }

    fn unlisted(&self, id: &str) -> Option<Counter> {
        // The words of a search are no ids, and must not wait for the link.
        id.contains('.').then_some(())?;
        self.ask::<Option<Counter>>(Question::Unlisted(id.to_owned())).filter(|counter| counter.id == id)
    }

    fn best_set(&self, required: &[&str], wanted: &[&str]) -> Option<Vec<String>> {
        self.ask(Question::BestSet(owned(required), owned(wanted)))
    }

    fn slots(&self, ids: &[&str]) -> Vec<Slots> {
        self.ask(Question::Slots(owned(ids)))
    }

    fn can_take_turns(&self) -> bool {
        self.ask(Question::CanTakeTurns)
    }

    fn always_takes_turns(&self) -> bool {
        self.ask(Question::AlwaysTakesTurns)
    }

    fn can_list_more(&self) -> bool {
        self.ask(Question::CanListMore)
    }

    fn list_more(&self) {
        self.ask(Question::ListMore)
    }
}
