//! Neither end of a link trusts the other. The seeds are a conversation with the real far end.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::mpsc::channel;

use fastrand::Rng;
use frameglass_backend::gpu;
use frameglass_backend::remote::{self, Link};
use frameglass_backend::sources::Context;
use frameglass_tests::far_end;
use frameglass_tests::machine::Card;

use crate::{Home, fuzz, mutated, sample_twice, use_store};

/// Most changes are made to the message as JSON, since few of those to its bytes get past MessagePack.
fn changed(message: &[u8], random: &mut Rng) -> Vec<u8> {
    let json = rmp_serde::from_slice::<serde_json::Value>(message).unwrap().to_string();
    let mut tries = (0..random.u8(..20)).map(|_| serde_json::from_slice(&mutated(json.as_bytes(), random)));
    match tries.find_map(Result::<serde_json::Value, _>::ok) {
        Some(value) => rmp_serde::to_vec(&value).unwrap(),
        None => mutated(message, random),
    }
}

/// Returns how many tables came.
fn use_link(link: std::sync::Arc<Link>) -> usize {
    let mut store = sample_twice(link.sources(), || {});
    store.setup = link.setup();
    use_store(&store);
    store.tables().len()
}

#[test]
fn both_ends_of_a_link() {
    let home = Home::new();
    Card::radeon(home.0.path()).set_client(77, "game", 100, 5);
    let mut context = Context::new(home.0.path().into(), home.folders(), gpu::discover(home.0.path()).pop());
    context.make_private();
    let (mut served, (say, said)) = (far_end::served(context.clone()), channel());
    let overheard = move |question: &[u8]| {
        let reply = served(question);
        let _ = say.send((question.to_vec(), reply.clone()));
        reply
    };
    assert!(use_link(far_end::link(overheard).unwrap()) > 1);
    let (mut conversation, mut replies) = (Vec::new(), BTreeMap::new());
    for (question, reply) in said {
        conversation.extend(replies.insert(question.clone(), reply).is_none().then_some(question));
    }

    let near_end = |question: &Vec<u8>, reply: &[u8]| {
        let mut replies = replies.clone();
        replies.insert(question.clone(), reply.to_vec());
        let _ = far_end::link(move |question| replies.get(question).cloned().unwrap_or_default()).map(use_link);
    };
    fuzz("reply", &conversation, |question, random| changed(&replies[question], random), near_end);

    let far_end = |seed: &Vec<u8>, bytes: &[u8]| {
        let message = |question: &Vec<u8>| far_end::message(0, if question == seed { bytes } else { question });
        let input = Cursor::new(conversation.iter().flat_map(message).collect::<Vec<_>>());
        let _ = remote::serve(context.clone(), false, input, std::io::sink());
    };
    fuzz("question", &conversation, |question, random| changed(question, random), far_end);
}
