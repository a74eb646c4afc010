//! What reaches the player while a game fills the screen: global hotkeys in, notifications out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use frameglass_backend::control::Action;
use frameglass_backend::settings::Hotkeys;
use zbus::blocking::{Connection, Proxy};
use zbus::zvariant::Value;

pub mod entry;
mod portal;
mod x11;

/// GNOME wants dots in it, and the portal a desktop entry of this name.
pub const APP_ID: &str = "app.frameglass.Frameglass";
const NOTIFICATION_MS: u16 = 3000;

#[derive(Clone)]
pub struct Hotkey {
    id: &'static str,
    pub meaning: &'static str,
    /// As the portal writes them: modifiers and the name of a key, such as `CTRL+SHIFT+F9`.
    pub keys: String,
    action: Action,
}

type Handler = Arc<dyn Fn(Action) + Send + Sync>;
/// Is told of a hotkey that cannot be had, while the others work.
type Complaint<'a> = &'a dyn Fn(anyhow::Error);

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
    type Way = fn(&[Hotkey], &Handler, Complaint<'_>) -> Result<()>;
    let ways: [(&str, Way); 2] = [("DISPLAY", x11::listen), ("WAYLAND_DISPLAY", portal::listen)];
    for (_, way) in ways.into_iter().filter(|(variable, _)| !hotkeys.is_empty() && std::env::var_os(variable).is_some())
    {
        let (hotkeys, pressed, failed) = (hotkeys.to_vec(), pressed.clone(), failed.clone());
        std::thread::spawn(move || way(&hotkeys, &pressed, &failed).map_err(&failed));
    }
}

/// The text is the summary, which unlike a body is never read as markup.
///
/// GNOME shows only critical notifications over a full-screen game, never lets those expire, and drops any whose sender
/// has left the bus. So a thread stays until it is time to close it.
pub fn notify(text: String) {
    std::thread::spawn(move || -> zbus::Result<()> {
        let hints = HashMap::from([("transient", Value::from(true)), ("urgency", Value::from(2u8))]);
        let arguments = ("Frameglass", 0u32, APP_ID, text, "", Vec::<&str>::new(), hints, i32::from(NOTIFICATION_MS));
        let (name, path) = ("org.freedesktop.Notifications", "/org/freedesktop/Notifications");
        let server = Proxy::new(&Connection::session()?, name, path, name)?;
        let id: u32 = server.call("Notify", &arguments)?;
        std::thread::sleep(Duration::from_millis(NOTIFICATION_MS.into()));
        server.call("CloseNotification", &id)
    });
}
