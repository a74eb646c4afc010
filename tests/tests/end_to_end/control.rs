//! Hotkeys and `frameglass control`, with a stand-in for the desktop's portal and notifications on a bus of its own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use frameglass_tests::player::{Player, Running};
use frameglass_tests::screen::{Window, player_with_screen};
use frameglass_tests::{wait_for, wait_until};
use zbus::blocking::Connection;
use zbus::message::Header;
use zbus::zvariant::{OwnedObjectPath, OwnedValue};

const PORTAL_PATH: &str = "/org/freedesktop/portal/desktop";
const SHORTCUTS: &str = "org.freedesktop.portal.GlobalShortcuts";

type Options = HashMap<String, OwnedValue>;

#[derive(Clone, Default)]
struct Heard {
    notifications: Arc<Mutex<Vec<String>>>,
    /// The session, the id and the trigger.
    shortcuts: Arc<Mutex<Vec<(OwnedObjectPath, String, String)>>>,
}

struct Notifications(Heard);

#[zbus::interface(name = "org.freedesktop.Notifications")]
impl Notifications {
    #[allow(clippy::too_many_arguments, reason = "the specification's")]
    fn notify(
        &self,
        _app: &str,
        _id: u32,
        _icon: &str,
        summary: &str,
        _body: &str,
        _actions: Vec<&str>,
        hints: Options,
        _ms: i32,
    ) -> u32 {
        assert_eq!(u8::try_from(&hints["urgency"]), Ok(2), "GNOME shows no other over a game");
        self.0.notifications.lock().unwrap().push(summary.to_owned());
        1
    }

    fn close_notification(&self, id: u32) {
        self.0.notifications.lock().unwrap().push(format!("Closed {id}"));
    }
}

struct Portal(Heard);

/// Grants a request at once, before the call has returned, as a portal may.
async fn grant(bus: &zbus::Connection, header: &Header<'_>, options: &Options) -> OwnedObjectPath {
    let (caller, token) = (header.sender().unwrap(), <&str>::try_from(&options["handle_token"]).unwrap());
    let path = format!("{PORTAL_PATH}/request/{}/{token}", caller[1..].replace('.', "_"));
    let response = (0u32, Options::new());
    bus.emit_signal(Some(caller.as_str()), path.as_str(), "org.freedesktop.portal.Request", "Response", &response)
        .await
        .unwrap();
    path.try_into().unwrap()
}

#[zbus::interface(name = "org.freedesktop.portal.GlobalShortcuts")]
impl Portal {
    async fn create_session(
        &self,
        options: Options,
        #[zbus(header)] header: Header<'_>,
        #[zbus(connection)] bus: &zbus::Connection,
    ) -> OwnedObjectPath {
        grant(bus, &header, &options).await
    }

    async fn bind_shortcuts(
        &self,
        session: OwnedObjectPath,
        shortcuts: Vec<(String, Options)>,
        _parent: String,
        options: Options,
        #[zbus(header)] header: Header<'_>,
        #[zbus(connection)] bus: &zbus::Connection,
    ) -> OwnedObjectPath {
        let trigger = |options: &Options| <&str>::try_from(&options["preferred_trigger"]).unwrap().to_owned();
        self.0
            .shortcuts
            .lock()
            .unwrap()
            .extend(shortcuts.iter().map(|(id, options)| (session.clone(), id.clone(), trigger(options))));
        grant(bus, &header, &options).await
    }
}

struct Desktop {
    bus: Connection,
    heard: Heard,
    _daemon: Running,
}

impl Desktop {
    fn new(player: &mut Player) -> Self {
        let address = format!("unix:path={}", player.path("bus").display());
        let daemon = player.start(&format!("dbus-daemon --session --nofork --address={address}"));
        player.set("DBUS_SESSION_BUS_ADDRESS", &address);
        let heard = Heard::default();
        let serve = || {
            let builder = zbus::blocking::connection::Builder::address(address.as_str())?;
            let builder = builder.name("org.freedesktop.Notifications")?.name("org.freedesktop.portal.Desktop")?;
            let builder = builder.serve_at("/org/freedesktop/Notifications", Notifications(heard.clone()))?;
            builder.serve_at(PORTAL_PATH, Portal(heard.clone()))?.build()
        };
        Self { bus: wait_for("the bus", || serve().ok()), heard, _daemon: daemon }
    }

    /// Waits for a notification that starts with these words, and returns its last word.
    #[track_caller]
    fn expect(&self, words: &str) -> String {
        let take = || self.heard.notifications.lock().unwrap().extract_if(.., |text| text.starts_with(words)).next();
        wait_for(words, take).rsplit(' ').next().unwrap().to_owned()
    }
}

#[test]
fn a_stutter_is_saved_after_it_happened_while_the_game_has_the_keyboard() {
    let (mut player, _screen) = player_with_screen();
    let desktop = Desktop::new(&mut player);
    let window = Window::open(&player, "");
    wait_until("the window to listen", || player.run("frameglass control mark start").code == Some(0));
    desktop.expect("Marker set");
    player
        .run("frameglass run -- test-game --frames 100 --sleep-ms 4 --hitch-every 60 --hitch-ms 400 --hitch-spins")
        .succeeded();
    let _game = player.start("frameglass run -- vkcube");
    let game = wait_for("vkcube", || {
        player.run("xdotool search --onlyvisible --name '^$'").output.lines().last().map(str::to_owned)
    });
    player.run(&format!("xdotool windowfocus {game} key ctrl+shift+F7"));
    desktop.expect("Marker set");

    player.run("xdotool key Num_Lock ctrl+shift+F8").succeeded();
    let report = player.report(&desktop.expect("Saved the last"));
    let streams = report["streams"].as_array().unwrap();
    let stream = streams.iter().find(|stream| stream["name"] == "test-game").unwrap();
    assert!(
        stream["frames"] == 100 && stream["stutters"].as_array().unwrap().iter().any(|stutter| stutter["frame"] == 59)
    );
    assert_eq!(report["markers"].as_array().unwrap().iter().map(|it| &it["label"]).collect::<Vec<_>>(), ["start", ""]);

    player.run("xdotool key ctrl+shift+F6").succeeded();
    desktop.expect("Recording");
    window.wait_for_title("Recording");
    window.screenshot("marked");
    assert_eq!(desktop.expect("Closed"), "1");
    assert!(player.run("frameglass control record").succeeded().output.starts_with("Saved "));
}

#[test]
fn on_wayland_the_portal_gets_the_hotkeys_of_the_settings() {
    let mut player = Player::default();
    let desktop = Desktop::new(&mut player);
    let _weston = player.start("weston --backend=headless-backend.so --socket=wayland-test --idle-time=0");
    wait_until("Weston", || player.path("wayland-test").exists());
    player.set("WAYLAND_DISPLAY", "wayland-test");
    player.write(".config/frameglass/settings.ron", r#"(hotkeys: (record: "", save: "LOGO + s"))"#);
    let _window = player.start("frameglass");

    let bound =
        wait_for("shortcuts", || Some(desktop.heard.shortcuts.lock().unwrap().clone()).filter(|all| !all.is_empty()));
    assert_eq!(
        bound.iter().map(|it| (&*it.1, &*it.2)).collect::<Vec<_>>(),
        [("mark", "CTRL+SHIFT+F7"), ("save", "LOGO+s")]
    );
    for (id, words) in [("mark", "Marker set"), ("save", "Saved the last")] {
        let activation = (&bound[0].0, id, 0u64, Options::new());
        desktop.bus.emit_signal(None::<&str>, PORTAL_PATH, SHORTCUTS, "Activated", &activation).unwrap();
        desktop.expect(words);
    }
}

#[test]
fn a_recording_without_a_window_takes_markers_only() {
    let player = Player::default();
    player.run("frameglass control mark").failed_with(1, "no Frameglass window");
    let record = player.start("frameglass record -o run").recording();
    wait_until("it to listen", || player.run("frameglass control mark '=boss'").code == Some(0));
    player.run("frameglass control save").failed_with(1, "no Frameglass window");
    record.interrupt().succeeded();
    assert_eq!(player.report("run")["markers"][0]["label"], "=boss");
}
