//! Shares large work out over the cores. Small work starts no thread, so that a live monitor wakes none.

use rayon::prelude::*;

/// In order. Fewer items than `worth_sharing` stay on this thread.
pub fn map<Item: Sync, Out: Send>(
    items: &[Item],
    worth_sharing: usize,
    work: impl Fn(&Item) -> Out + Send + Sync,
) -> Vec<Out> {
    if items.len() < worth_sharing { items.iter().map(work).collect() } else { items.par_iter().map(work).collect() }
}
