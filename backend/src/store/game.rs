//! Which of the programs that present is being played now.

use super::{PAUSE_NS, Store, Table};
use crate::event::{Stream, TableId};
use crate::time::SECOND;

const LONGEST_LOADING_NS: i64 = 10 * SECOND;

impl Store {
    /// For a caller that follows no window of its own.
    pub fn game_in_play(&self) -> Option<&Stream> {
        self.focus(self.running_game(None)).game()
    }

    /// The game is the program that began last, the desktop aside: a launcher comes first, and often stays open. Within
    /// that program, this stays with the `current` window, and otherwise takes the one with the most frames.
    pub fn running_game(&self, current: Option<TableId>) -> Option<TableId> {
        let streams = self.streams();
        let newest_ns = streams.iter().filter_map(|table| table.span()).map(|span| span.end_ns).max()?;
        let presented_within = |ns| move |table: &&Table| table.span().is_some_and(|span| newest_ns - span.end_ns < ns);
        let pid = |table: &Table| table.spec.stream().map(|stream| stream.pid);
        let rank = |table: &&Table| {
            let began = streams.iter().filter(|other| pid(other) == pid(table)).map(|other| other.spec.id).min();
            (table.spec.stream().is_some_and(|stream| !stream.is_desktop()), began)
        };
        let presenting = || streams.iter().copied().filter(presented_within(PAUSE_NS));
        // A game that is loading has not ended, so the launcher behind it does not take over at once.
        let current = current.and_then(|id| self.table(id));
        let game =
            presenting().chain(current.filter(presented_within(LONGEST_LOADING_NS))).max_by_key(rank).and_then(pid);
        let mut windows = current.filter(presented_within(PAUSE_NS)).into_iter().chain(presenting());
        windows.find(|table| pid(table) == game).or(current).map(|table| table.spec.id)
    }
}

#[cfg(test)]
mod tests {
    use crate::event::Subject;
    use crate::monitor::Sink;

    use super::*;
    use crate::time::Span;

    #[test]
    fn the_game_is_followed_past_its_launcher_and_through_a_loading_screen() {
        let (mut sink, mut store) = (Sink::default(), Store::default());
        let [launcher, game, launchers_popup] =
            [1, 2, 1].map(|pid| sink.open_table(Subject::Stream(Stream::new("", pid)), &[]));
        let mut followed = None;
        let mut follow = |second: i64, presenting: &[TableId]| {
            presenting.iter().for_each(|table| sink.push(*table, Span::new(second * SECOND - 1, second * SECOND), []));
            sink.take_events().iter().for_each(|event| store.apply(event));
            followed = store.running_game(followed);
            followed.unwrap()
        };
        assert_eq!(follow(1, &[launcher]), launcher);
        assert_eq!(follow(2, &[launcher, game]), game);
        assert_eq!(follow(3, &[launcher, game, launchers_popup]), game);
        assert_eq!(follow(9, &[launcher]), game);
        assert_eq!(follow(60, &[launcher]), launcher);
        assert_eq!(follow(61, &[launcher, game]), game);
        assert_eq!([store.running_game(None), store.choose_stream(None).unwrap()], [Some(game), Some(launcher)]);
        store.setup.game_pid = Some(2);
        assert_eq!(store.choose_stream(None).unwrap(), Some(game));
    }
}
