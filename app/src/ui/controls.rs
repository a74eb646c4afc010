//! Buttons, hotkeys and `frameglass control` all act on the live view here. None of it needs the window to be drawn.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use frameglass_backend::alerts::Watcher;
use frameglass_backend::control::{Action, Listener};
use frameglass_backend::files::Folders;
use frameglass_backend::monitor::Monitor;
use frameglass_backend::settings::Settings;
use frameglass_backend::time::now_ns;

use super::App;
use super::jobs::Messenger;
use super::toasts::sentence;
use crate::desktop::{self, Hotkey};

const ALERT_PERIOD: Duration = Duration::from_secs(1);

/// Held while an action runs, so that two presses act one after the other.
type Target = Arc<Mutex<Weak<Monitor>>>;

#[derive(Clone)]
pub struct Performer {
    monitor: Target,
    settings: Arc<Mutex<Settings>>,
    folders: Folders,
    window: Messenger,
}

pub struct Controls {
    pub performer: Performer,
    pub hotkeys: Vec<Hotkey>,
    _listener: Option<Listener>,
}

impl Performer {
    /// `None` without a live view. What comes from outside the window is answered with a notification too.
    pub fn perform(&self, action: &Action, notifies: bool) -> Option<Result<String, String>> {
        let target = self.monitor.lock().ok()?;
        let last = self.settings.lock().ok()?.last_minutes.duration();
        let done = action.perform(&*target.upgrade()?, &self.folders, last).map_err(sentence);
        drop(target);
        let reply = done.as_ref().map(|done| done.message.clone()).map_err(Clone::clone);
        self.window.send(|app| match done {
            Ok(done) => {
                app.last_recording = done.saved.or(app.last_recording.take());
                app.toasts.confirm(done.message);
            }
            Err(message) => app.toasts.error(message),
        });
        if notifies {
            // Without a notification service there is still the toast.
            let (Ok(text) | Err(text)) = reply.clone();
            desktop::notify(text);
        }
        Some(reply)
    }

    fn watch_alerts(&self) -> Option<()> {
        let (mut watcher, mut game) = (Watcher::default(), None);
        loop {
            std::thread::sleep(ALERT_PERIOD);
            let last = self.settings.lock().ok().map(|settings| {
                watcher.watch(&settings.alerts, now_ns());
                settings.last_minutes.duration()
            })?;
            let Some(monitor) = self.monitor.lock().ok()?.upgrade().filter(|_| !watcher.is_idle()) else { continue };
            let store = monitor.snapshot();
            game = store.running_game(game);
            let focus = store.focus(game);
            watcher.check(focus, &focus.catalogue()).into_iter().for_each(|marker| monitor.mark(marker));
            watcher.is_save_due(now_ns(), last).then(|| self.perform(&Action::SaveLast, true));
        }
    }
}

impl Controls {
    /// Call when a live view first opens: a window that only shows files takes no keys from other programs.
    pub fn start(folders: &Folders, settings: &Settings, window: Messenger) -> Self {
        let performer = Performer {
            monitor: Target::default(),
            settings: Arc::new(Mutex::new(settings.clone())),
            folders: folders.clone(),
            window: window.clone(),
        };
        let failed = move |error: anyhow::Error| {
            window.send(move |app| app.standing_problems.push(sentence(format_args!("{error:#}"))));
        };
        let [for_socket, for_keys, for_alerts] = [(); 3].map(|()| performer.clone());
        std::thread::spawn(move || for_alerts.watch_alerts());
        let listener = Listener::start(folders, move |action| for_socket.perform(&action, true));
        let listener = listener.map_err(|error| failed(error.into())).ok();
        let hotkeys = desktop::hotkeys(&settings.hotkeys);
        desktop::listen(&hotkeys, Arc::new(move |action| drop(for_keys.perform(&action, true))), failed);
        Self { performer, hotkeys, _listener: listener }
    }

    pub fn obey(&self, settings: &Settings) {
        self.performer.settings.lock().into_iter().for_each(|mut known| known.clone_from(settings));
    }

    pub fn aim_at(&self, monitor: &Arc<Monitor>) {
        self.performer.monitor.lock().into_iter().for_each(|mut target| *target = Arc::downgrade(monitor));
    }
}

impl App {
    pub(super) fn perform(&mut self, action: Action) {
        self.perform_with(action, false);
    }

    pub(super) fn perform_with(&mut self, action: Action, notifies: bool) {
        let Some(performer) = self.controls.as_ref().map(|controls| controls.performer.clone()) else { return };
        let label = if matches!(action, Action::Mark(_)) { "Marking" } else { "Saving" };
        self.jobs.start(label, move || drop(performer.perform(&action, notifies)), |_, ()| {});
    }
}

/// At least what "Save the last minutes" saves.
pub fn history(settings: &Settings) -> Duration {
    settings.last_minutes.duration().max(Duration::from_secs(600))
}
