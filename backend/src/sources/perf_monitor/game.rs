//! One game's side of the talk: what its driver has, what it is ordered to count, and why it cannot.

use std::sync::Arc;

use frameglass_wire::counters::{Counts, Group, Obstacle, Order, Pass, Report};
use frameglass_wire::link::Link;
use frameglass_wire::nouveau::{self, Generation};

use super::listing::{self, Listing, Place};
use super::tables::Tables;
use super::{Problem, chip, mp};
use crate::counter::{Catalogue, Offer, Pick};
use crate::event::{Reason, Stream, printable};
use crate::time::{SECOND, Span, now_ns};

const MOST_COUNTERS: usize = 1 << 16;
const MOST_NEWS: usize = 1 << 16;
/// So that one game cannot keep the others from being served.
const REPORTS_AT_ONCE: usize = 4096;

#[derive(Default)]
pub struct Wish {
    /// Raw counters, or while the driver is unknown, any ids.
    pub passes: Vec<Vec<String>>,
    pub wants_list: bool,
}

pub struct Listed {
    pub listing: Arc<Listing>,
    pub offer: Arc<Offer>,
    pub catalogue: Catalogue,
}

/// One frame's counts.
pub struct Row {
    pub listed: Arc<Listed>,
    pub span: Span,
    pub values: Vec<(Place, f64)>,
    /// Without its result.
    pub counts: Counts<'static>,
}

pub enum News {
    Row(Row),
    Obstacle(Obstacle, i64),
}

#[derive(Default)]
enum Driver {
    #[default]
    Unknown,
    Vulkan,
    OpenGl {
        renderer: String,
        has_monitors: bool,
    },
}

pub struct Game {
    pub stream: Stream,
    /// Until the game ends.
    pub link: Option<Arc<Link>>,
    pub connected_ns: i64,
    driver: Driver,
    groups: Vec<Group>,
    pub listed: Option<Arc<Listed>>,
    pub news: Vec<News>,
    /// Rows that were impossible, or found no room.
    dropped: u32,
    /// Since when its first order has gone without any answer.
    unanswered_ns: Option<i64>,
    pub tables: Tables,
}

impl Game {
    pub fn new(stream: Stream, link: Arc<Link>) -> Self {
        let (driver, groups, listed, news, dropped, unanswered_ns, tables) = Default::default();
        Self {
            stream,
            link: Some(link),
            connected_ns: now_ns(),
            driver,
            groups,
            listed,
            news,
            dropped,
            unanswered_ns,
            tables,
        }
    }

    pub fn chipset(&self) -> Option<u32> {
        let Driver::OpenGl { renderer, .. } = &self.driver else { return None };
        nouveau::chipset_named(renderer)
    }

    /// Whether it would list counters if it were asked.
    pub fn can_list(&self) -> bool {
        matches!(self.driver, Driver::OpenGl { has_monitors: true, .. }) && self.chipset().is_none()
    }

    pub fn receive(&mut self, wish: &Wish, room: &mut [u8]) {
        for _ in 0..REPORTS_AT_ONCE {
            match self.link.as_ref().map(|link| link.receive(room)) {
                Some(Ok(Some(message))) => Report::from_bytes(message).into_iter().for_each(|it| self.accept(it, wish)),
                Some(Ok(None)) | None => return,
                Some(Err(_)) => {
                    let is_long_ago = |since_ns: &i64| now_ns() - since_ns > SECOND / 3;
                    let silence = self.unanswered_ns.filter(is_long_ago);
                    self.news.extend(silence.map(|since_ns| News::Obstacle(Obstacle::NoResults, since_ns)));
                    self.link = None;
                }
            }
        }
    }

    fn accept(&mut self, report: Report<'_>, wish: &Wish) {
        let has_room = self.news.len() < MOST_NEWS;
        self.unanswered_ns.take_if(|_| matches!(report, Report::Obstacle { .. } | Report::Counts(_)));
        match report {
            Report::Vulkan => self.driver = Driver::Vulkan,
            Report::Driver { renderer, has_monitors } => {
                (self.driver, self.listed) = (Driver::OpenGl { renderer: printable(renderer), has_monitors }, None);
                self.groups.clear();
                // nouveau's list follows unasked, and is what gets an answer.
                self.chipset().and_then(Generation::of).is_none().then(|| self.order(wish));
            }
            Report::Group(group) => {
                let count: usize = self.groups.iter().chain([&group]).map(|group| group.entries.len() + 1).sum();
                self.groups.extend((count <= MOST_COUNTERS).then_some(group));
            }
            Report::Listed => {
                let generation = self.chipset().and_then(Generation::of);
                let listing = Arc::new(Listing::new(generation, std::mem::take(&mut self.groups)));
                let offer = Arc::new(listing.offer());
                self.listed = Some(Arc::new(Listed { listing, catalogue: Catalogue::new(vec![offer.clone()]), offer }));
                self.unanswered_ns = self.order(wish).then(now_ns);
            }
            Report::Obstacle { obstacle, since_ns } => {
                let since_ns = since_ns.min(now_ns()).max(self.connected_ns);
                self.news.extend(has_room.then_some(News::Obstacle(obstacle, since_ns)));
            }
            Report::Counts(counts) => match self.row(counts).filter(|_| has_room) {
                Some(row) => {
                    self.news.push(News::Row(row));
                    self.dropped = 0;
                }
                None => self.dropped = self.dropped.saturating_add(1),
            },
        }
    }

    fn row(&self, counts: Counts<'_>) -> Option<Row> {
        let listed = self.listed.clone()?;
        let mut values = counts.values(&listed.listing.groups)?;
        values.sort_by_key(|(place, _)| *place);
        values.dedup_by_key(|(place, _)| *place);
        let is_possible = [0, counts.start_ns, counts.end_ns, now_ns() + SECOND].is_sorted() && !values.is_empty();
        let counts = Counts { lost: counts.lost.saturating_add(self.dropped), result: &[], ..counts };
        is_possible.then(|| Row { listed, span: Span::new(counts.start_ns, counts.end_ns), values, counts })
    }

    /// Returns whether anything is to be counted.
    pub fn order(&self, wish: &Wish) -> bool {
        let has_gl = wish.passes.iter().flatten().any(|id| id.starts_with(listing::PREFIX));
        let passes = self.listed.as_ref().map_or(Vec::new(), |listed| listed.passes(&wish.passes));
        let order = Order { wants_list: self.can_list() && (wish.wants_list || has_gl), passes };
        self.link.iter().for_each(|link| _ = link.send(&order.to_bytes()));
        !order.passes.is_empty()
    }

    /// Why this game has no such counter. `None` if it has, or may yet turn out to.
    pub fn lack_of(&self, id: &str) -> Option<Problem> {
        let (game, is_mp) = (&self.stream.name, id.starts_with(mp::PREFIX));
        let message = match (&self.driver, self.chipset().map(chip::generation), &self.listed) {
            (Driver::Unknown, ..) => return None,
            (Driver::Vulkan, ..) => {
                format!("{game} draws with Vulkan (on nouveau, through NVK), and only OpenGL games have these counters")
            }
            (_, Some(Err(problem)), _) => return Some(problem),
            (Driver::OpenGl { renderer, .. }, None, _) if is_mp && renderer.starts_with("zink") => format!(
                "{game} runs on Zink, which has no MP counters; up to Maxwell, NOUVEAU_USE_ZINK=0 chooses the driver that has"
            ),
            (Driver::OpenGl { renderer, .. }, None, _) if is_mp => {
                format!("{game} runs on {renderer}, and only nouveau's OpenGL driver has MP counters")
            }
            (Driver::OpenGl { renderer, has_monitors: false }, ..) => {
                format!("{game} runs on {renderer}, whose driver offers no counters through OpenGL")
            }
            (Driver::OpenGl { renderer, .. }, _, Some(listed)) if !listed.has(id) => {
                format!("{game} runs on {renderer}, which has no {id}")
            }
            _ => return None,
        };
        Some(Problem::new(Reason::Unsupported, message))
    }

    pub fn problem_of(&self, obstacle: Obstacle) -> Option<Problem> {
        let game = &self.stream.name;
        let (reason, message) = match obstacle {
            Obstacle::None => return None,
            Obstacle::GameCounts => {
                (Reason::Busy, format!("{game} uses the GPU's counters itself, so the probe stands back"))
            }
            Obstacle::HudCounts => {
                (Reason::Busy, format!("GALLIUM_HUD uses the GPU's counters in {game}, so the probe stands back"))
            }
            Obstacle::OtherMonitor => (Reason::Busy, format!("Another Frameglass has picked other counters of {game}")),
            Obstacle::Refused => (
                Reason::Failed,
                format!(
                    "The driver refused to count in {game}; another program may hold the counters, or they may need a permission"
                ),
            ),
            Obstacle::SwitchesContexts => (
                Reason::Unsupported,
                format!("{game} changes its OpenGL context within a frame, which cannot be counted across"),
            ),
            Obstacle::NoResults => (Reason::Failed, format!("The GPU has not delivered the counts of {game}")),
        };
        Some(Problem::new(reason, message))
    }
}

impl Listed {
    fn has(&self, id: &str) -> bool {
        let inputs = self.catalogue.raw_inputs([&Pick::plain(id)]);
        id == mp::ELAPSED_CYCLES || self.listing.pass(&inputs).is_some()
    }

    /// Passes that were planned for this driver stay as they are. Others are planned anew.
    fn passes(&self, wished: &[Vec<String>]) -> Vec<Pass> {
        let plan = |ids: &Vec<String>| {
            let picks: Vec<_> = ids.iter().map(|id| Pick::plain(id)).collect();
            self.catalogue.plan(&picks).passes
        };
        let with_cycles = |ids: Vec<String>| {
            let profits = |id: &String| {
                self.listing
                    .generation
                    .zip(self.catalogue.get(id))
                    .is_some_and(|(it, counter)| mp::profits_from_cycles(it, &counter))
            };
            let cycles = mp::ACTIVE_CYCLES.to_owned();
            let more = (!ids.contains(&cycles) && ids.iter().any(profits)).then(|| [&ids[..], &[cycles]].concat());
            more.and_then(|ids| self.listing.pass(&ids)).or_else(|| self.listing.pass(&ids))
        };
        wished.iter().flat_map(plan).filter_map(with_cycles).collect()
    }
}
