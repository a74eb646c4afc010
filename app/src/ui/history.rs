//! Undo and redo of a value that is edited in place.

const MOST_STEPS: usize = 100;

#[derive(Default)]
pub struct History<T> {
    /// The one at `current` is how the value was last seen.
    states: Vec<T>,
    current: usize,
}

impl<T: Clone + PartialEq> History<T> {
    /// Any difference from the last call is one step. Returns whether there was one.
    pub fn observe(&mut self, value: &T) -> bool {
        let is_new = self.states.get(self.current) != Some(value);
        if is_new {
            self.states.truncate(self.current + 1);
            self.states.drain(..self.states.len().saturating_sub(MOST_STEPS));
            self.states.push(value.clone());
            self.current = self.states.len() - 1;
        }
        is_new
    }

    /// Back for a step of -1, and forward again for 1.
    pub fn step(&mut self, step: isize) -> Option<T> {
        self.current = self.current.checked_add_signed(step).filter(|to| *to < self.states.len())?;
        Some(self.states[self.current].clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_edit_takes_the_place_of_what_was_undone() {
        let mut history = History::default();
        [1, 1, 2, 3].iter().for_each(|value| _ = history.observe(value));
        assert_eq!([-1, -1, -1, 1].map(|step| history.step(step)), [Some(2), Some(1), None, Some(2)]);
        history.observe(&9);
        assert_eq!([1, -1].map(|step| history.step(step)), [None, Some(2)]);
    }
}
