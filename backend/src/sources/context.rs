//! What a source needs to know of the machine.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::watch::Watch;
use super::{Problem, privileged};
use crate::event::{Reason, Setup};
use crate::files::Folders;
use crate::gpu::Gpu;
use crate::remote::{Link, Route};

const PRIVATE: &str = "private-";
const PERIOD_WITHOUT_GAME: Duration = Duration::from_millis(400);

#[derive(Clone)]
pub struct Context {
    /// The folder that holds `sys` and `proc`.
    pub root: PathBuf,
    pub folders: Folders,
    pub gpu: Option<Gpu>,
    /// The user chose the GPU, so the game's does not take its place.
    pub is_gpu_chosen: bool,
    pub watch: Arc<Watch>,
    /// The name under which games find this monitor.
    pub channel: String,
    /// The process ids of the games that are connected now.
    pub games: Arc<Mutex<Vec<u32>>>,
    /// To another machine, whose sources take the place of all of ours, or to a root sampler.
    pub link: Option<Arc<Link>>,
    /// In a root sampler: root's own data folder. No library is loaded that anybody else could have changed.
    pub root_only_data: Option<PathBuf>,
}

impl Context {
    pub fn new(root: PathBuf, folders: Folders, gpu: Option<Gpu>) -> Self {
        let channel = frameglass_wire::link::channel_from_environment();
        let (watch, games) = Default::default();
        Self { root, folders, gpu, is_gpu_chosen: false, watch, channel, games, link: None, root_only_data: None }
    }

    pub fn remote_name(&self) -> Option<&str> {
        self.link.as_ref().filter(|link| !link.route.is_root).map(|link| link.route.name.as_str())
    }

    /// Of the machine that is sampled.
    pub fn setup(&self) -> Setup {
        match self.link.as_ref().filter(|link| !link.route.is_root) {
            Some(link) => link.setup(),
            None => {
                let details = crate::session::details::of_machine(&self.root, self.gpu.as_ref());
                Setup { gpu: self.gpu.clone(), details, ..Setup::default() }
            }
        }
    }

    /// Waits for the user's password.
    pub fn start_root_sampler(&self, route: Route) -> Result<Arc<Link>, Problem> {
        let gpu = self.gpu.as_ref().filter(|_| !privileged(self).is_empty());
        let gpu = gpu.ok_or_else(|| Problem::new(Reason::Unsupported, "No counter of this GPU needs root"))?;
        Link::open(route, Some(gpu.address.clone()))
    }

    /// Takes a channel of its own, so that only the games that it claims find this monitor, and they find no other.
    pub fn make_private(&mut self) {
        self.channel = format!("{PRIVATE}{}-{}", std::process::id(), crate::time::now_ns());
    }

    /// The poll period of a source that only serves games. Waking is most of what a monitor costs, so it does that less
    /// often while it has none, unless this monitor is starting one.
    pub(super) fn period_for_games(&self, has_game: bool, period: Duration) -> Duration {
        if has_game || self.channel.starts_with(PRIVATE) { period } else { period.max(PERIOD_WITHOUT_GAME) }
    }

    pub fn claim(&self, game: &mut std::process::Command) {
        game.env(frameglass_wire::link::CHANNEL_VARIABLE, &self.channel);
    }

    pub(super) fn nvidia_gpu(&self) -> Option<Gpu> {
        self.gpu.clone().filter(Gpu::has_nvidia_driver)
    }
}
