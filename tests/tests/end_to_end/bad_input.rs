//! Mistakes get an error that names the cause, and nothing is lost.

use frameglass_tests::player::Player;

use crate::demo::player_with_demo;

#[test]
fn unknown_names_get_the_nearest() {
    let player = player_with_demo();
    player.run("frameglass record -o x --counter cpu.bsy").failed_with(1, "the nearest are cpu.busy");
    player.run("frameglass record -o x --preset shader").failed_with(1, "the nearest are Shaders");
    player.run("frameglass export demo -o x --counter gpu.pwer").failed_with(1, "the nearest are gpu.power");
    player
        .run("frameglass export demo -o x --counter gpu.fan")
        .failed_with(1, "no counter that was recorded provides gpu.fan");
    player.run("frameglass report demo --stream quake").failed_with(1, "0 (phases)");
    player.run("frameglass record -o x --gpu 3").failed_with(1, "there is no GPU");
    assert!(!player.path("x").exists());
}

#[test]
fn wrong_usage_has_its_own_status() {
    let player = player_with_demo();
    for line in [
        "record --rate 0",
        "record --rate nan",
        "record --duration soon",
        "record --duration 0s",
        "export demo -o - --by 0ms",
        "run",
        "setup other",
    ] {
        player.run(&format!("frameglass {line}")).failed_with(2, "error");
    }
}

#[test]
fn a_broken_preset_gives_file_line_and_column_and_is_left_untouched() {
    let (player, path) = (Player::default(), ".config/frameglass/presets/Mine.ron");
    let text = "(\n    tracks: [\n        (counter: \"gpu.busy\")\n        (counter: \"gpu.temp\"),\n    ],\n)\n";
    player.write(path, text);
    player.run("frameglass record --preset mine").failed_with(1, "presets/Mine.ron:4:9: ");
    assert!(player.run("frameglass doctor").succeeded().output.contains("presets/Mine.ron:4:9: "));
    assert_eq!(player.read(path), text);
}

#[test]
fn a_file_that_is_not_a_session_says_so() {
    let player = Player::default();
    player.write("empty", "");
    player.write("table.csv", "a,b\n1,2\n".repeat(100));
    player.write("other.mcap", b"\x89MCAP0\r\n\x01\x0c\0\0\0\0\0\0\0\x04\0\0\0ros2\0\0\0\0");
    player.run("mkfifo pipe").succeeded();
    for file in ["empty", "table.csv", "other.mcap", ".", "pipe", "/dev/zero"] {
        for command in ["report", "export -o -", ""] {
            player.run(&format!("frameglass {command} {file}")).failed_with(1, "is not a Frameglass session");
        }
    }
    player.run("frameglass report missing").failed_with(1, "cannot open missing: No such file");
}

#[test]
fn a_recording_is_never_overwritten_unasked() {
    let player = player_with_demo();
    player.run("frameglass record -o demo --duration 100ms").failed_with(1, "exists already");
    player.run("frameglass record -o demo -- true").failed_with(1, "exists already");
    player.run("frameglass export demo -o demo").failed_with(1, "is a recording");
    assert_eq!(player.report("demo")["streams"][0]["frames"], 1157);
    player.run("frameglass record -o demo --duration 100ms --force").succeeded();
    assert!(player.report("demo")["streams"][0].is_null());
}

#[test]
fn an_export_that_cannot_be_written_says_why() {
    let player = player_with_demo();
    player.run("frameglass export demo -o /dev/full").failed_with(1, "No space left");
    player.run("frameglass export demo -o nowhere/table.csv").failed_with(1, "cannot write nowhere/table.csv");
    player.run("frameglass export demo -o table.xlsx").failed_with(1, "exports CSV");
    assert_eq!(player.run("sh -c 'frameglass export demo --by sample -o - | head -c 8'").succeeded().messages, "");
}

#[test]
fn without_a_display_the_window_says_what_works_and_doctor_changes_nothing() {
    let player = Player::default();
    player.run("frameglass").failed_with(1, "works without one");
    assert!(player.run("frameglass doctor").succeeded().output.contains("[no] Window"));
    assert_eq!(std::fs::read_dir(player.path("")).unwrap().count(), 0);
}
