//! A figure that is worked out again when its inputs change, but at most four times a second, so that it can be read.

use std::time::Instant;

use eframe::egui;

use super::background::period;

pub struct Throttled<Key, Value>(Option<(Key, Value, Instant)>);

impl<Key, Value> Default for Throttled<Key, Value> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Key: PartialEq, Value> Throttled<Key, Value> {
    pub fn get(&mut self, ctx: &egui::Context, key: Key, compute: impl FnOnce() -> Value) -> &Value {
        if let Some((.., computed_at)) = self.0.as_ref().filter(|(known, ..)| *known != key) {
            match period(ctx).checked_sub(computed_at.elapsed()) {
                Some(_) => ctx.request_repaint_after(period(ctx)),
                None => self.0 = None,
            }
        }
        &self.0.get_or_insert_with(|| (key, compute(), Instant::now())).1
    }
}
