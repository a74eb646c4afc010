//! Asks the other end what its hardware can count at once. Answers are kept.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crossbeam_channel::{Receiver, TryRecvError};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Link;
use super::protocol::{self, Ask, Question, SourceAsk};
use crate::counter::{Counter, Hardware, Offer, Slots};
use crate::sources::Problem;

const MOST_KEPT_ANSWERS: usize = 20_000;
/// So few fit into the pipe of a link that is silent, and asking never waits either.
const MOST_COMING_ANSWERS: usize = 64;

thread_local!(static MAY_WAIT: Cell<bool> = const { Cell::new(true) });

/// For the window's thread. Remote hardware then tells it only what is known already, and the monitor's catalogue is
/// replaced when more is.
pub fn never_wait_on_this_thread() {
    MAY_WAIT.set(false);
}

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
    link: Arc<Link>,
    source: String,
    answers: Mutex<HashMap<Question, Value>>,
    /// To the questions of a thread that does not wait.
    coming: Mutex<HashMap<Question, Receiver<Vec<u8>>>>,
    /// A question went unanswered, so a plan that was made meanwhile must be made again.
    has_guessed: Arc<AtomicBool>,
}

impl RemoteHardware {
    pub fn new(link: Arc<Link>, source: String, has_guessed: Arc<AtomicBool>) -> Self {
        Self { link, source, answers: Mutex::default(), coming: Mutex::default(), has_guessed }
    }

    fn ask<T: DeserializeOwned + Default>(&self, question: Question) -> T {
        let known = self.answers.lock().get(&question).cloned();
        known
            .or_else(|| self.ask_afresh(question))
            .and_then(|answer| serde_json::from_value(answer).ok())
            .unwrap_or_default()
    }

    fn ask_afresh(&self, question: Question) -> Option<Value> {
        let ask = Ask::Source(self.source.clone(), SourceAsk::Hardware(question.clone()));
        if MAY_WAIT.get() {
            let answer = self.link.current().and_then(|connection| connection.call::<Value>(&ask).ok());
            self.has_guessed.fetch_or(answer.is_none(), Relaxed);
            return answer.inspect(|answer| self.keep(question, answer.clone()));
        }
        let (connection, mut coming) = (self.link.current()?, self.coming.lock());
        if coming.len() < MOST_COMING_ANSWERS {
            coming.entry(question).or_insert_with(|| connection.ask(&ask));
        }
        None
    }

    fn keep(&self, question: Question, answer: Value) {
        let mut answers = self.answers.lock();
        (answers.len() >= MOST_KEPT_ANSWERS).then(|| answers.clear());
        answers.insert(question, answer);
    }
}

fn owned(ids: &[&str]) -> Vec<String> {
    ids.iter().map(|id| (*id).to_owned()).collect()
}

impl Hardware for RemoteHardware {
    fn has_news(&self) -> bool {
        let mut has_news = false;
        self.coming.lock().retain(|question, reply| match reply.try_recv() {
            Ok(reply) => {
                if let Ok(Ok(answer)) = protocol::decode::<Result<Value, Problem>>(&reply) {
                    has_news |= !answer.is_null();
                    self.keep(question.clone(), answer);
                }
                false
            }
            Err(error) => error == TryRecvError::Empty,
        });
        has_news
    }

    fn fits(&self, ids: &[&str]) -> bool {
        self.ask::<Option<bool>>(Question::Fits(owned(ids))).unwrap_or(true)
    }

    fn unlisted(&self, id: &str) -> Option<Counter> {
        // The words of a search are no ids.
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
