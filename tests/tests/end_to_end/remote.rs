//! `--remote` over a real sshd on loopback, and `--as-root` on a simulated kernel.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use frameglass_backend::event::Setup;
use frameglass_backend::files::Folders;
use frameglass_backend::monitor::{Monitor, Wish};
use frameglass_backend::remote;
use frameglass_backend::sources::Context;
use frameglass_tests::player::{Player, Running};
use frameglass_tests::screen::{Screen, Window};
use frameglass_tests::{far_end, programs, skip, wait_until};
use rustix::process::{Pid, Signal, kill_process};

use crate::window::start_recording;

/// Puts a script in front of the program of that name.
fn shadow(player: &mut Player, name: &str, script: &str) {
    player.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(player.path("bin").join(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    player.set("PATH", format!("{}:{}:/usr/bin:/bin", player.path("bin").display(), programs().display()));
}

/// Makes `deck` a host of `desktop`, whose ssh notes its process id in the file `ssh.pid`.
fn serve_ssh(deck: &Player, desktop: &mut Player) -> Running {
    deck.run("sh -c 'for key in host user; do ssh-keygen -q -t ed25519 -N \"\" -f $key; done'").succeeded();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (home, channel) = (deck.path(""), deck.run("printenv FRAMEGLASS_CHANNEL").output);
    let (home, path) = (home.display(), format!("{}:/usr/bin:/bin", programs().display()));
    // The greeting must be found behind what a login script prints.
    deck.write(
        "sshd_config",
        format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {home}host\nAuthorizedKeysFile {home}user.pub\nStrictModes no\n\
             PidFile none\nPasswordAuthentication no\nForceCommand echo Welcome; export HOME={home} PATH={path} \
             FRAMEGLASS_CHANNEL={}; eval \"$SSH_ORIGINAL_COMMAND\"\n",
            channel.trim()
        ),
    );
    desktop.write(
        "ssh_config",
        format!(
            "Host deck\nHostName 127.0.0.1\nPort {port}\nIdentityFile {home}user\nUserKnownHostsFile /dev/null\n\
             StrictHostKeyChecking no\n"
        ),
    );
    shadow(desktop, "ssh", r#"echo $$ >"$HOME/ssh.pid"; exec /usr/bin/ssh -F "$HOME/ssh_config" "$@""#);
    // As root, sshd wants this empty folder.
    let _ = std::fs::create_dir_all("/run/sshd");
    let sshd = deck.start("/usr/sbin/sshd -D -e -f sshd_config");
    wait_until("sshd", || sshd.messages().contains("listening"));
    sshd
}

#[test]
fn a_remote_games_frames_all_arrive_and_the_window_survives_a_cut() {
    let (mut deck, mut desktop) = (Player::default(), Player::default());
    let _screens = [Screen::new(&mut deck), Screen::new(&mut desktop)];
    let _sshd = serve_ssh(&deck, &mut desktop);
    let window = Window::open(&desktop, "--remote deck");
    let file = start_recording(&desktop, &window);
    let frames = || -> Vec<_> {
        desktop.report(&file)["streams"]
            .as_array()
            .unwrap()
            .iter()
            .map(|stream| stream["frames"].as_u64().unwrap())
            .collect()
    };
    let has_gap_ended = || {
        let report = desktop.report(&file);
        let end_ns = report["gaps"].as_array().unwrap().iter().filter_map(|gap| gap["end_ns"].as_i64()).max();
        let last_ns = desktop.export(&format!("{file} --by sample --counter ram.used")).numbers("end_ns").pop();
        end_ns.zip(last_ns).is_some_and(|(end_ns, last_ns)| last_ns > end_ns as f64 + 1e9)
    };
    wait_until("samples", || desktop.report(&file)["duration_s"].as_f64() > Some(0.5));
    deck.run("frameglass run -- test-game --frames 500 --sleep-ms 1").succeeded();
    wait_until("every frame", || frames() == [500]);

    kill_process(Pid::from_raw(desktop.read("ssh.pid").trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    wait_until("the link to come back", has_gap_ended);
    deck.run("frameglass run -- test-gl-game --frames 300 --sleep-ms 1").succeeded();
    wait_until("the next game's frames", || frames() == [500, 300]);
    assert!(desktop.report(&file)["gaps"].to_string().contains("The link to deck is down"));
    window.screenshot("remote");
    window.quit().succeeded();
}

#[test]
fn the_other_machines_hardware_says_what_fits() {
    let mut desktop = Player::default();
    shadow(&mut desktop, "ssh", "exec simulated-intel i915 icl -- frameglass --root root serve");
    assert!(desktop.run("frameglass --remote deck counters CsThreads").succeeded().output.contains("oa.CsThreads"));
    assert_eq!(
        desktop.run("frameglass --remote deck plan oa.CsThreads --json").json()["passes"].as_array().unwrap().len(),
        1
    );
    desktop.run("frameglass --remote deck record -o run --counter oa.CsThreads --duration 800ms").succeeded();
    let report = desktop.report("run");
    assert!(report["gpu"]["driver"] == "i915" && crate::intel_recordings::value(&report, "oa.CsThreads") > 0.0);
}

#[test]
fn the_windows_thread_is_told_of_a_counter_later_instead_of_waiting() {
    let player = Player::default();
    let folders = Folders { config: player.path("config"), data: player.path("data") };
    let (mut served, (release, released)) =
        (far_end::served(Context::new(player.path("root"), folders, None)), channel());
    let link = far_end::link(move |question| {
        String::from_utf8_lossy(question).contains("gl.held").then(|| released.recv());
        served(question)
    });
    let monitor =
        Monitor::start(link.unwrap().sources(), Setup::default(), Wish::default(), Duration::from_secs(60)).unwrap();
    monitor.catch_up();
    remote::never_wait_on_this_thread();
    let before = monitor.catalogue();
    assert!(before.get("gl.held").is_none() && Arc::ptr_eq(&before, &monitor.catalogue()));

    release.send(()).unwrap();
    wait_until("a new catalogue", || !Arc::ptr_eq(&before, &monitor.catalogue()));
    assert!(monitor.catalogue().get("gl.held").is_some());
}

#[test]
fn a_host_name_stays_one_argument_and_a_failure_names_its_cause() {
    let mut desktop = Player::default();
    shadow(&mut desktop, "ssh", r#"printf '%s\n' "$@" >"$HOME/arguments"; echo 'No route to host' >&2; exit 255"#);
    desktop.run("frameglass record '--remote=-oProxyCommand=touch x; y'").failed_with(1, "No route to host");
    assert!(desktop.read("arguments").contains("\n--\n-oProxyCommand=touch x; y\n"));
    shadow(&mut desktop, "ssh", "echo frameglass-serve 99.0");
    desktop.run("frameglass --remote deck counters").failed_with(1, "it has Frameglass 99.0");
}

/// The stand-in for pkexec hands its command to a root shell that waits on pipes.
#[test]
fn a_users_window_gets_counters_from_a_root_sampler() {
    let mut player = Player::default();
    let as_user = "setpriv --reuid 65534 --regid 65534 --clear-groups";
    if player.run(&format!("{as_user} frameglass --version")).code != Some(0) {
        return skip("only root can run a program as another user, who must be able to read it");
    }
    let _screen = Screen::new(&mut player);
    shadow(&mut player, "pkexec", r#"echo "$@" >"$HOME/request"; cat "$HOME/out" & exec cat >"$HOME/in""#);
    player.write("fault", "root-only");
    player.write(
        "machine.sh",
        format!(
            "mkfifo request in out; mkdir root-home; chown -R 65534 .\n\
             (HOME=$PWD/root-home PKEXEC_UID=65534 $(cat request) >out <in; touch ended) &\n\
             {as_user} frameglass --root root; wait"
        ),
    );
    let window = Window::run(&player, "simulated-intel i915 icl -- sh machine.sh");
    window.wait_for_title("Live");
    std::thread::sleep(Duration::from_secs(1));
    window.screenshot("denied");
    assert!(!player.read("kernel.log").contains("open"), "the user's own process got the counters");
    window.command("root sampler", "Root sampler");
    window.screenshot("root-sampler");
    window.press("Return");
    wait_until("the root sampler's stream", || player.read("kernel.log").contains("open"));

    let file = start_recording(&player, &window);
    let busy = || player.export(&format!("{file} --by 24h")).numbers("gpu.busy").pop();
    wait_until("counters", || player.run(&format!("frameglass report {file}")).output.contains("shader.stalled"));
    assert_eq!(busy().map(f64::round), Some(60.0));
    window.quit().succeeded();
    assert!(player.path("ended").exists() && std::fs::read_dir(player.path("root-home")).unwrap().next().is_none());
}
