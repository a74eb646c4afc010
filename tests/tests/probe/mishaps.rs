use std::io::IoSlice;

use frameglass_tests::wait_for;
use frameglass_wire::link::{self, Greeting, Link, Listener};
use frameglass_wire::ring;
use rustix::net::{self, AddressFamily, SocketType};
use rustix::process::{Signal, Uid, geteuid};

use super::*;

const GAMES: [&str; 2] = ["test-game", "test-gl-game"];
const NOBODY: u32 = 65534;

#[test]
fn a_game_outlives_a_killed_monitor_and_is_timed_by_the_next() {
    for (game, column) in GAMES.into_iter().zip(["gpu_busy_ms", "frame.gpu_span"]) {
        let (player, _screen) = player_with_screen();
        let first = player.start("frameglass record -o first.frameglass --counter pipeline.vertices").recording();
        let game =
            player.start(&format!("frameglass run -- {game} --frames 100000 --sleep-ms 10 --log log --until stop"));
        wait_for_frames(&player, 10);
        first.signal(Signal::KILL);
        wait_for_frames(&player, 40);
        let second = player.start("frameglass record -o second.frameglass").recording();
        wait_for_frames(&player, 60);
        player.write("stop", "");
        game.finish().succeeded();
        second.interrupt().succeeded();
        let table = player.export("second.frameglass");
        assert!(table.row_count() > 20 && table.numbers(column).len() >= table.row_count() - 2);
    }
}

#[test]
fn a_stopped_monitor_does_not_hold_the_game_up_and_counts_what_it_lost() {
    let (player, _screen) = player_with_screen();
    let monitor = player.start("frameglass record -o game.frameglass --json").recording();
    monitor.signal(Signal::STOP);
    player.run(&format!("frameglass run -- test-gl-game --api headless --frames {}", ring::CAPACITY)).succeeded();
    monitor.signal(Signal::CONT);
    let summary = monitor.interrupt().json();
    let lost: u64 = summary["sources"].as_array().unwrap().iter().map(|it| it["lost"].as_u64().unwrap()).sum();
    assert!(lost > 0);
    assert_eq!(summary["frames"].as_u64().unwrap() + lost, ring::CAPACITY);
}

#[test]
fn a_game_that_ends_in_mid_frame_loses_no_frame() {
    let (player, _screen) = player_with_screen();
    assert_eq!(count_frames(&player, "--counter pipeline.vertices -- test-game --abandon"), [100]);
    assert_eq!(player.run("frameglass record -o crash.frameglass -- test-game --crash").code, Some(137));
    assert_eq!(frame_counts(&player, "crash.frameglass"), [100]);
}

#[test]
fn a_forked_child_does_not_keep_the_recording_open() {
    let (player, _screen) = player_with_screen();
    assert_eq!(count_frames(&player, "-- test-gl-game --fork 1"), [100]);
}

#[test]
fn a_probe_of_another_version_is_named_and_harms_nothing() {
    let (player, _screen) = player_with_screen();
    let monitor = player.start("frameglass record -o game.frameglass --json").recording();
    player.run("frameglass run -- test-game").succeeded();
    let socket = net::socket(AddressFamily::UNIX, SocketType::SEQPACKET, None).unwrap();
    net::connect(&socket, &link::address(&channel(&player), 0).unwrap()).unwrap();
    rustix::io::writev(&socket, &[b"FGLS", &1u32.to_le_bytes()[..], &[0; 8], b"old game"].map(IoSlice::new)).unwrap();
    let summary = monitor.interrupt().json();
    assert!(summary["sources"].to_string().contains("another Frameglass version"), "{summary}");
    assert_eq!(summary["frames"], 100);
}

/// A socket carries the user of the thread that listens or connects, and Linux lets one thread be another user.
fn as_another_user<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let become_nobody = || rustix::thread::set_thread_uid(Uid::from_raw(NOBODY)).unwrap();
    std::thread::scope(|scope| scope.spawn(|| (become_nobody(), work()).1).join().unwrap())
}

#[test]
fn another_users_process_is_refused_at_both_ends() {
    if !geteuid().is_root() {
        return skip("only root can act as another user");
    }
    let channel = channel(&Player::default());
    let (seat, ring) = (link::address(&channel, 0).unwrap(), ring::Writer::new().unwrap());
    let socket = || net::socket(AddressFamily::UNIX, SocketType::SEQPACKET, None).unwrap();

    let stranger = socket();
    as_another_user(|| net::bind(&stranger, &seat).and_then(|()| net::listen(&stranger, 1)).unwrap());
    assert!(Link::greet(&seat, "game", &ring).is_none());
    assert_eq!(rustix::io::read(net::accept(&stranger).unwrap(), &mut [0; 1]), Ok(0), "it was sent nothing");
    drop(stranger);

    // Another channel, because a child that another test is starting may still hold the first socket.
    let channel = format!("{channel}-2");
    let (listener, seat) = (Listener::bind(&channel).unwrap(), link::address(&channel, 0).unwrap());
    let stranger = socket();
    as_another_user(|| net::connect(&stranger, &seat).unwrap());
    assert!(listener.accept().is_none());
    let _own = Link::greet(&seat, "game", &ring).unwrap();
    assert!(matches!(wait_for("our own game", || listener.accept()).receive_greeting(), Greeting::Game { .. }));
}
