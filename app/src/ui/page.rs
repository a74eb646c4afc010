//! What the window shows: live data or a recording, with its own tracks and time range.

use std::path::PathBuf;
use std::sync::Arc;

use eframe::egui;
use frameglass_backend::analysis::Stutter;
use frameglass_backend::counter::{Catalogue, Custom, Look, Pick, custom};
use frameglass_backend::event::TableId;
use frameglass_backend::files::FileError;
use frameglass_backend::monitor::{Monitor, Rate, Wish};
use frameglass_backend::presets::{self, Entry, Preset, Presets};
use frameglass_backend::session::Recording;
use frameglass_backend::store::{Focus, Store};
use frameglass_backend::time::{MILLISECOND, SECOND, Span, now_ns};

use super::answers::{Answer, Answers, Judged};
use super::data::{Data, OpenFile};
use super::history::History;
use super::hot_spots::HotSpots;
use super::timeline::Timeline;
use super::view::View;
use super::views::SpreadView;

const DEMO: &[u8] = include_bytes!("../../../assets/demo.frameglass");
/// The demo starts with its first plots already full.
const DEMO_HEAD_START_NS: i64 = 12 * SECOND;
/// The live edge trails the present by the slowest usual poll, so that tracks reach it.
const LIVE_DELAY_NS: i64 = 300 * MILLISECOND;
const MOST_REVEALED_TRACKS: usize = 4;
const MOST_GUESSED_TRACKS: usize = 10;

pub struct Page {
    pub data: Data,
    pub view: View,
    pub tracks: Vec<Pick>,
    pub formulas: Vec<Custom>,
    /// The data's catalogue and the formulas, and what they make together.
    catalogues: Option<(Arc<Catalogue>, Vec<Custom>, Arc<Catalogue>)>,
    pub rate: Option<Rate>,
    /// The preset that the tracks came from, as it is saved.
    pub preset: Option<(Entry, Preset)>,
    pub stream: Option<TableId>,
    /// The user chose the stream, so the page no longer follows the running game.
    pub is_stream_pinned: bool,
    pub timeline: Timeline,
    pub spread: SpreadView,
    pub hot_spots: HotSpots,
    answers: Answers,
    pub judged: Arc<Judged>,
    /// Counters that alerts need, whether or not they have a track.
    pub watched: Vec<Pick>,
    history: History<(Vec<Pick>, Vec<Custom>)>,
    /// The stutter whose counters were last brought to the top.
    revealed: Option<Span>,
    advanced_at_ns: i64,
}

impl Page {
    fn new(data: Data, view: View, tracks: Vec<Pick>, stream: Option<TableId>) -> Self {
        let (timeline, spread, answers, judged) = Default::default();
        let formulas = data.store().setup.formulas.clone();
        Self {
            data,
            view,
            tracks,
            rate: None,
            preset: None,
            stream,
            is_stream_pinned: false,
            timeline,
            formulas,
            catalogues: None,
            spread,
            hot_spots: HotSpots::default(),
            answers,
            judged,
            watched: Vec::new(),
            history: History::default(),
            revealed: None,
            advanced_at_ns: now_ns(),
        }
    }

    pub fn live(monitor: Arc<Monitor>) -> Self {
        Self::new(Data::Live(monitor), View::following(now_ns()), Vec::new(), None)
    }

    pub fn file(path: PathBuf, recording: Recording, stream: Option<TableId>) -> Self {
        Self::recorded(Some(path), recording, stream)
    }

    pub fn demo() -> Result<Self, FileError> {
        let mut page = Self::recorded(None, Recording::from_bytes(DEMO)?, None);
        page.view = View::following(page.view.extent.start_ns);
        page.view.extent.end_ns += DEMO_HEAD_START_NS;
        Ok(page)
    }

    fn recorded(path: Option<PathBuf>, recording: Recording, stream: Option<TableId>) -> Self {
        let store = &recording.store;
        let stream = stream.or(store.streams().first().map(|table| table.spec.id));
        let catalogue = Arc::new(store.focus(stream).catalogue());
        let mut tracks: Vec<_> =
            store.setup.tracks.iter().filter(|pick| catalogue.plotted(pick).is_some()).cloned().collect();
        if tracks.is_empty() {
            tracks.extend(catalogue.featured().take(MOST_GUESSED_TRACKS).map(|counter| Pick::plain(&counter.id)));
        }
        let view = View { origin_ns: store.origin_ns(), ..View::still(store.span().unwrap_or(Span::new(0, SECOND))) };
        Self::new(Data::File(Arc::new(OpenFile { path, recording, catalogue })), view, tracks, stream)
    }

    pub fn catalogue(&mut self) -> Arc<Catalogue> {
        let plain = self.data.catalogue();
        self.catalogues.take_if(|(known, formulas, _)| !Arc::ptr_eq(known, &plain) || *formulas != self.formulas);
        let make = || (plain.clone(), self.formulas.clone(), Arc::new(plain.with_customs(&self.formulas)));
        self.catalogues.get_or_insert_with(make).2.clone()
    }

    /// Puts the counters that explain a stutter at the top, once. Only recorded ones, so that sampling does not change.
    fn reveal(&mut self, stutter: &Stutter, focus: Focus<'_>) {
        if self.revealed.replace(stutter.span) == Some(stutter.span) {
            return;
        }
        let catalogue = self.catalogue();
        let ids = stutter.cause.counters().iter().copied().chain(stutter.suspects.iter().map(|it| it.id.as_str()));
        let recorded = ids.filter(|id| catalogue.value(id).is_some_and(|series| focus.table_of(&series).is_some()));
        for id in recorded.take(MOST_REVEALED_TRACKS).collect::<Vec<_>>().into_iter().rev() {
            self.bring_to_top(id);
        }
    }

    pub fn bring_to_top(&mut self, id: &str) {
        let known = self.tracks.iter().position(|pick| pick.id == id).map(|index| self.tracks.remove(index));
        let pick = known.unwrap_or_else(|| Pick::plain(id));
        self.tracks.insert(0, Pick { look: Look { collapsed: false, overlaid: false, ..pick.look }, ..pick });
    }

    /// Call after anything that may have changed the tracks.
    pub fn settle(&mut self) {
        if self.history.observe(&(self.tracks.clone(), self.formulas.clone())) {
            self.send_wish();
        }
    }

    pub fn step_history(&mut self, step: isize) {
        if let Some(state) = self.history.step(step) {
            (self.tracks, self.formulas) = state;
            self.send_wish();
        }
    }

    pub fn game(&self) -> Option<String> {
        Some(self.data.store().focus(self.stream).game()?.name.clone())
    }

    pub fn can_follow(&self) -> bool {
        self.data.monitor().is_some() || self.data.is_replay()
    }

    /// Moves the page on to the present, and returns what is known of its range.
    pub fn advance<'a>(&mut self, ctx: &egui::Context, store: &'a Store) -> (Focus<'a>, Option<Arc<Answer>>) {
        let now_ns = now_ns();
        let elapsed_ns = now_ns - std::mem::replace(&mut self.advanced_at_ns, now_ns);
        let (mut extent, recorded) = (self.view.extent, store.span().unwrap_or(self.view.extent));
        if self.data.monitor().is_some() {
            extent.start_ns = recorded.start_ns.max(self.view.origin_ns);
            extent.end_ns = (now_ns - LIVE_DELAY_NS).max(extent.start_ns + 1);
            self.is_stream_pinned &= self.stream.is_some_and(|id| store.table(id).is_some());
            if !self.is_stream_pinned && (self.view.is_following || self.stream.is_none()) {
                self.stream = store.running_game(self.stream);
            }
        } else if self.view.is_following {
            extent.end_ns = if extent.end_ns < recorded.end_ns {
                recorded.end_ns.min(extent.end_ns + elapsed_ns)
            } else {
                extent.start_ns + SECOND
            };
        }
        self.view.set_extent(extent);
        let answer;
        let focus = store.focus(self.stream);
        (self.judged, answer) = self.answers.get(ctx, &self.data, focus, &self.view);
        answer.iter().flat_map(|answer| &answer.stutter).for_each(|stutter| self.reveal(stutter, focus));
        (focus, answer)
    }

    pub fn as_preset(&self) -> Preset {
        let description = self
            .preset
            .iter()
            .filter(|(entry, _)| !entry.is_built_in())
            .map(|(_, saved)| saved.description.clone())
            .collect();
        Preset { description, rate_hz: self.rate, tracks: self.tracks.clone(), formulas: self.formulas.clone() }
    }

    pub fn apply(&mut self, entry: Entry, preset: Preset) {
        self.lay_out(&preset);
        self.preset = Some((entry, preset));
    }

    pub fn lay_out(&mut self, preset: &Preset) {
        (self.tracks, self.rate) = (preset.tracks.clone(), preset.rate_hz);
        custom::merge(&mut self.formulas, preset.formulas.iter().cloned());
        self.send_wish();
    }

    /// Another maker's GPU has its own version of a built-in preset, or else the default one.
    pub fn suit_preset(&mut self, presets: &Presets) {
        let unchanged =
            self.preset.as_ref().filter(|(entry, saved)| entry.is_built_in() && saved.tracks == self.tracks);
        let entry =
            unchanged.and_then(|(entry, _)| presets.named(&entry.name).or_else(|| presets.named(presets::DEFAULT)));
        if let Some((Ok(preset), entry)) = entry.map(|entry| (entry.load(), entry)) {
            self.apply(entry, preset);
        }
    }

    pub fn is_changed(&self) -> bool {
        self.preset.as_ref().is_none_or(|(_, saved)| {
            let has_formulas = saved.formulas.iter().all(|formula| self.formulas.contains(formula));
            saved.tracks != self.tracks || saved.rate_hz != self.rate || !has_formulas
        })
    }

    pub fn preset_label(&self) -> String {
        match &self.preset {
            Some((entry, _)) if self.is_changed() => format!("{} (changed)", entry.name),
            Some((entry, _)) => entry.name.clone(),
            None if self.data.monitor().is_some() => "No preset".to_owned(),
            None => "As recorded".to_owned(),
        }
    }

    fn wish(&self) -> Wish {
        let unseen = self.watched.iter().filter(|watched| self.tracks.iter().all(|track| track.id != watched.id));
        Wish {
            picks: self.tracks.iter().chain(unseen).cloned().collect(),
            formulas: self.formulas.clone(),
            rate: self.rate,
        }
    }

    pub fn send_wish(&self) {
        self.data.monitor().inspect(|monitor| monitor.set_wish(self.wish()));
    }
}
