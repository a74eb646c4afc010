//! Hotkeys on Wayland, through the desktop portal's GlobalShortcuts. The desktop may ask the user, and has the last word.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use zbus::blocking::{Connection, Proxy};
use zbus::zvariant::{DynamicType, ObjectPath, OwnedObjectPath, OwnedValue, Value};

use super::{APP_ID, Complaint, Handler, Hotkey};

const PORTAL: &str = "org.freedesktop.portal.Desktop";
const SESSION: &str = "frameglass";
const PATH: &str = "/org/freedesktop/portal/desktop";

type Options<'a> = HashMap<&'a str, Value<'a>>;

pub fn listen(hotkeys: &[Hotkey], pressed: &Handler, _: Complaint<'_>) -> Result<()> {
    bind_and_listen(hotkeys, pressed)
        .context("the desktop gave no global hotkeys; run `frameglass setup desktop`, or bind `frameglass control` in its settings")
}

fn bind_and_listen(hotkeys: &[Hotkey], pressed: &Handler) -> Result<()> {
    let bus = Connection::session()?;
    // Newer portals want to be told who asks, and older ones have no such call.
    let registry = Some("org.freedesktop.host.portal.Registry");
    let _ = bus.call_method(Some(PORTAL), PATH, registry, "Register", &(APP_ID, Options::new()));

    let portal = Proxy::new(&bus, PORTAL, PATH, "org.freedesktop.portal.GlobalShortcuts")?;
    let activations = portal.receive_signal("Activated")?;
    let token =
        |token: &'static str| Options::from([("handle_token", token.into()), ("session_handle_token", SESSION.into())]);
    request(&portal, "CreateSession", "create", &(token("create"),))?;
    let session = own_path(&bus, "session", SESSION)?;
    let describe = |hotkey: &'_ Hotkey| {
        let options = [("description", hotkey.meaning.into()), ("preferred_trigger", hotkey.keys.clone().into())];
        (hotkey.id, Options::from(options))
    };
    let shortcuts: Vec<_> = hotkeys.iter().map(describe).collect();
    request(&portal, "BindShortcuts", "bind", &(&session, shortcuts, "", token("bind")))?;

    for activation in activations {
        let (of, id, ..): (OwnedObjectPath, String, u64, HashMap<String, OwnedValue>) =
            activation.body().deserialize()?;
        let found = hotkeys.iter().find(|hotkey| hotkey.id == id && *of == session);
        found.into_iter().for_each(|hotkey| pressed(hotkey.action.clone()));
    }
    Ok(())
}

/// The portal names its objects after the caller and a token of the caller's choosing.
fn own_path(bus: &Connection, kind: &str, token: &str) -> Result<ObjectPath<'static>> {
    let caller = bus.unique_name().context("the bus gave no name")?.trim_start_matches(':').replace('.', "_");
    Ok(format!("{PATH}/{kind}/{caller}/{token}").try_into()?)
}

/// A call whose answer comes later, as a signal.
fn request(
    portal: &Proxy<'_>,
    method: &str,
    token: &str,
    arguments: &(impl serde::Serialize + DynamicType),
) -> Result<()> {
    let bus = portal.connection();
    let request = Proxy::new(bus, PORTAL, own_path(bus, "request", token)?, "org.freedesktop.portal.Request")?;
    let mut responses = request.receive_signal("Response")?;
    portal.call_method(method, arguments)?;
    let (outcome, _): (u32, HashMap<String, OwnedValue>) =
        responses.next().context("the bus closed")?.body().deserialize()?;
    ensure!(outcome == 0, "{method} was declined");
    Ok(())
}
