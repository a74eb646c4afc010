//! Buttons, hotkeys and `frameglass control` all act on the live view here. None of it needs the window to be drawn.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use frameglass_backend::control::{Action, Listener};
use frameglass_backend::files::Folders;
use frameglass_backend::monitor::Monitor;
use frameglass_backend::settings::Settings;

use super::App;
use super::jobs::Messenger;
use super::toasts::sentence;
use crate::desktop::{self, Hotkey};

/// Held while an action runs, so that two presses act one after the other.
type Target = Arc<Mutex<Weak<Monitor>>>;

#[derive(Clone)]
pub struct Performer {
    monitor: Target,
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
        let last = Settings::load(&self.folders).unwrap_or_default().last_minutes.duration();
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
            std::thread::spawn(move || desktop::notify(&text));
        }
        Some(reply)
    }
}

impl Controls {
    /// Call when a live view first opens: a window that only shows files takes no keys from other programs.
    pub fn start(folders: &Folders, settings: &Settings, window: Messenger) -> Self {
        let performer = Performer { monitor: Target::default(), folders: folders.clone(), window: window.clone() };
        let failed = move |error: anyhow::Error| {
            window.send(move |app| app.standing_problems.push(sentence(format_args!("{error:#}"))));
        };
        let (for_socket, for_keys) = (performer.clone(), performer.clone());
        let listener = Listener::start(folders, move |action| for_socket.perform(&action, true));
        let listener = listener.map_err(|error| failed(error.into())).ok();
        let hotkeys = desktop::hotkeys(&settings.hotkeys);
        desktop::listen(&hotkeys, Arc::new(move |action| drop(for_keys.perform(&action, true))), failed);
        Self { performer, hotkeys, _listener: listener }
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
