//! What reaches the player while a game fills the screen: global hotkeys in, notifications out.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use frameglass_backend::control::Action;
use frameglass_backend::settings::Hotkeys;
use zbus::blocking::Connection;
use zbus::zvariant::Value;

mod portal;
mod x11;

pub const APP_ID: &str = "frameglass";
const NOTIFICATION_MS: i32 = 3000;

#[derive(Clone)]
pub struct Hotkey {
    id: &'static str,
    pub meaning: &'static str,
    /// As the portal writes them: modifiers and the name of a key, such as `CTRL+SHIFT+F9`.
    pub keys: String,
    action: Action,
}

type Handler = Arc<dyn Fn(Action) + Send + Sync>;

/// Those that have keys.
pub fn hotkeys(settings: &Hotkeys) -> Vec<Hotkey> {
    let hotkey = |id, meaning, keys: &String, action| Hotkey { id, meaning, keys: keys.replace(' ', ""), action };
    let all = [
        hotkey("record", "Start or stop recording", &settings.record, Action::ToggleRecording),
        hotkey("mark", "Drop a marker", &settings.mark, Action::Mark(String::new())),
        hotkey("save", "Save the last minutes", &settings.save, Action::SaveLast),
    ];
    all.into_iter().filter(|hotkey| !hotkey.keys.is_empty()).collect()
}

/// Listens for as long as the program runs. A Wayland desktop gets both ways: most games there are X11 programs, whose
/// keys a grab sees even where there is no portal, and the desktop keeps the keys that it takes from reaching the grab.
pub fn listen(hotkeys: &[Hotkey], pressed: Handler, failed: impl Fn(anyhow::Error) + Clone + Send + 'static) {
    type Way = fn(&[Hotkey], &Handler) -> Result<()>;
    let ways: [(&str, Way); 2] = [("DISPLAY", x11::listen), ("WAYLAND_DISPLAY", portal::listen)];
    for (_, way) in ways.into_iter().filter(|(variable, _)| !hotkeys.is_empty() && std::env::var_os(variable).is_some())
    {
        let (hotkeys, pressed, failed) = (hotkeys.to_vec(), pressed.clone(), failed.clone());
        std::thread::spawn(move || way(&hotkeys, &pressed).map_err(failed));
    }
}

/// The text is the summary, which unlike a body is never read as markup.
pub fn notify(text: &str) -> Result<()> {
    let (no_actions, hints) = (Vec::<&str>::new(), HashMap::from([("transient", Value::from(true))]));
    let arguments = ("Frameglass", 0u32, APP_ID, text, "", no_actions, hints, NOTIFICATION_MS);
    let (name, path) = ("org.freedesktop.Notifications", "/org/freedesktop/Notifications");
    Connection::session()?
        .call_method(Some(name), path, Some(name), "Notify", &arguments)
        .map(drop)
        .context("cannot notify")
}
