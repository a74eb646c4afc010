//! Hotkeys as passive grabs on X11's root window.

use anyhow::{Context, Result, anyhow, bail};
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{ConnectionExt, GrabMode, Keycode, ModMask};
use xkeysym::Keysym;

use super::{Complaint, Handler, Hotkey};

pub fn listen(hotkeys: &[Hotkey], pressed: &Handler, complain: Complaint<'_>) -> Result<()> {
    let (connection, screen) = x11rb::connect(None).context("hotkeys need an X server")?;
    let (root, num_lock) = (connection.setup().roots[screen].root, ModMask::M2);
    let locks = [ModMask::default(), ModMask::LOCK, num_lock, ModMask::LOCK | num_lock];
    let grab = |hotkey: &Hotkey| {
        let (modifiers, code) =
            parse(&connection, &hotkey.keys).with_context(|| format!("in the hotkey {}", hotkey.keys))?;
        for lock in locks {
            let grab = connection.grab_key(false, root, modifiers | lock, code, GrabMode::ASYNC, GrabMode::ASYNC)?;
            grab.check().map_err(|_| anyhow!("another program has the hotkey {}", hotkey.keys))?;
        }
        Ok((u16::from(modifiers), code, hotkey.action.clone()))
    };
    let grabs: Vec<_> = hotkeys.iter().filter_map(|hotkey| grab(hotkey).map_err(complain).ok()).collect();
    let mut last_release = None;
    loop {
        match connection.wait_for_event()? {
            Event::KeyRelease(key) => last_release = Some((key.detail, key.time)),
            // A key that is held repeats as a release and a press at the same time.
            Event::KeyPress(key) if last_release != Some((key.detail, key.time)) => {
                let modifiers = u16::from(key.state) & 0xff & !u16::from(locks[3]);
                let found = grabs.iter().find(|grab| (grab.0, grab.1) == (modifiers, key.detail));
                found.into_iter().for_each(|(.., action)| pressed(action.clone()));
            }
            _ => {}
        }
    }
}

fn parse(connection: &impl Connection, keys: &str) -> Result<(ModMask, Keycode)> {
    let (mut words, mut modifiers) = (keys.split('+'), ModMask::default());
    let name = words.next_back().unwrap_or_default();
    for word in words {
        modifiers |= match word.to_uppercase().as_str() {
            "CTRL" => ModMask::CONTROL,
            "SHIFT" => ModMask::SHIFT,
            "ALT" => ModMask::M1,
            "LOGO" => ModMask::M4,
            _ => bail!("{word:?} is not CTRL, SHIFT, ALT or LOGO"),
        };
    }
    let (first, last) = (connection.setup().min_keycode, connection.setup().max_keycode);
    let mapping = connection.get_keyboard_mapping(first, last - first + 1)?.reply()?;
    let is_named = |symbol: &u32| {
        Keysym::new(*symbol).name().is_some_and(|known| known.trim_start_matches("XK_").eq_ignore_ascii_case(name))
    };
    let place =
        mapping.keysyms.iter().position(is_named).with_context(|| format!("the keyboard has no key {name:?}"))?;
    Ok((modifiers, first + (place / usize::from(mapping.keysyms_per_keycode)) as u8))
}
