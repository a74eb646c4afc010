//! Listing, notes, trims and the trash.

use frameglass_tests::player::Player;
use frameglass_tests::screen::{Screen, Window};
use frameglass_tests::wait_until;
use serde_json::{Value, json};

const LIBRARY: &str = ".local/share/frameglass/sessions";

/// Ten seconds at 100 FPS, but for two at 10 FPS from the fourth on.
fn player_with_log() -> (Player, String) {
    let (player, file) = (Player::default(), format!("{LIBRARY}/Quake_2025-10-01_18-56-13.csv"));
    let times_ms = [vec![10; 400], vec![100; 20], vec![10; 400]].concat();
    let rows = times_ms.iter().scan(0u64, |end_ms, ms| {
        *end_ms += ms;
        Some(format!("{},{ms},{ms},{end_ms}000000\n", 1000 / ms))
    });
    let head = "os,cpu,gpu,ram,kernel,driver\nArch,Ryzen,Radeon 780M,1,6.1,Mesa 25\nfps,frametime,gpu_load,elapsed\n";
    player.write(&file, rows.fold(head.to_owned(), |log, row| log + &row));
    (player, file)
}

fn figures(player: &Player, file: &str) -> Value {
    let report = player.report(file);
    json!([report["streams"][0]["frames"], report["streams"][0]["avg_fps"], super::counter(&report, "gpu.busy")])
}

#[test]
fn the_library_lists_and_searches_and_names_what_it_cannot_read() {
    let (player, file) = player_with_log();
    player.write(&format!("{LIBRARY}/broken.frameglass"), "text");
    player.run(&format!("frameglass edit {file} --note 'Ultra, no FSR'")).succeeded();
    let search = |query: &str| player.run(&format!("frameglass library --json {query}")).json();
    for _with_and_without_an_index in 0..2 {
        let found = search("radeon ULTRA 2025-10");
        let values = ["game", "gpu", "driver", "duration_s", "avg_fps", "low1_fps", "note"].map(|name| &found[0][name]);
        assert_eq!(json!(values), json!(["Quake", "Radeon 780M", "Mesa 25", 10.0, 82.0, 10.0, "Ultra, no FSR"]));
        assert_eq!([found, search(""), search("doom")].map(|found| found.as_array().unwrap().len()), [1, 2, 0]);
    }
    assert!(search("broken")[0]["error"].as_str().unwrap().contains("is not a Frameglass session"));
    player.run(&format!("frameglass edit {file} --exclude 4s..6s")).succeeded();
    assert_eq!(search("quake")[0]["low1_fps"], 100.0);
}

#[test]
fn trims_and_exclusions_change_the_figures_and_never_the_file() {
    let (player, file) = player_with_log();
    let (original, whole) = (player.read(&file), figures(&player, &file));
    player.run(&format!("frameglass edit {file} --exclude 4s..6s")).succeeded();
    assert_eq!(figures(&player, &file), json!([800, 100.0, 10.0]));
    assert_eq!(player.report(&file)["gaps"][0]["reason"], "excluded");
    player.run(&format!("frameglass edit {file} --from 3s --to 7s")).succeeded();
    let frames = player.export(&file).numbers("frame");
    assert_eq!(frames, (300..400).chain(420..520).map(f64::from).collect::<Vec<_>>());
    assert_eq!(player.export(&format!("{file} --from 6.5s")).numbers("frame")[0], 470.0);
    assert_eq!(figures(&player, &format!("{file} --whole")), whole);

    player.run(&format!("frameglass edit {file} --reset")).succeeded();
    assert_eq!((figures(&player, &file), player.read(&file)), (whole, original));
    assert_eq!(std::fs::read_dir(player.path(LIBRARY)).unwrap().count(), 1);
}

#[test]
fn a_new_recording_is_not_trimmed_by_the_notes_of_the_one_that_it_replaces() {
    let player = crate::demo::player_with_demo();
    player.run("frameglass edit demo --to 5s").succeeded();
    player.run("frameglass record -o demo --force --duration 300ms").succeeded();
    assert!(player.report("demo")["duration_s"].as_f64() > Some(0.0) && player.path("demo.notes.ron.old").exists());
}

#[test]
fn damaged_notes_are_named_and_kept_aside() {
    let (player, file) = player_with_log();
    player.write(&format!("{file}.notes.ron"), "(text: \"half");
    assert!(player.run(&format!("frameglass report {file}")).succeeded().messages.contains(".notes.ron:1:"));
    assert!(
        player.run(&format!("frameglass edit {file} --note new")).succeeded().messages.contains(".notes.ron.damaged")
    );
    assert_eq!(player.read(&format!("{file}.notes.ron.damaged")), "(text: \"half");
}

#[test]
fn what_is_deleted_goes_to_the_trash_with_its_notes() {
    let player = Player::default();
    for (contents, name) in [("first", "my run.csv"), ("second", "2-my run.csv")] {
        player.write("my run.csv", contents);
        player.write("my run.csv.notes.ron", "()");
        player.run("frameglass delete 'my run.csv'").succeeded();
        assert_eq!(player.read(&format!(".local/share/Trash/files/{name}")), contents);
        let info = player.read(&format!(".local/share/Trash/info/{name}.trashinfo"));
        assert!(
            info.starts_with(&format!("[Trash Info]\nPath={}\nDeletionDate=2", player.path("my%20run.csv").display()))
        );
        assert!(!player.path("my run.csv").exists() && !player.path("my run.csv.notes.ron").exists());
    }
    player.run("frameglass delete missing").failed_with(1, "No such file");
    assert_eq!(std::fs::read_dir(player.path(".local/share/Trash/info")).unwrap().count(), 4);

    player.write("on-card", "touch card/run && frameglass delete card/run && ls card/.Trash-*/files");
    assert_eq!(player.run("bwrap --dev-bind / / --tmpfs ~/card sh on-card").succeeded().output, "run\n");
}

#[test]
fn the_window_finds_a_recording_and_notes_it() {
    let (mut player, file) = player_with_log();
    player.write(&format!("{LIBRARY}/Doom.csv"), "fps,frametime,elapsed\n100,10,1\n");
    let _screen = Screen::new(&mut player);
    let window = Window::open(&player, "demo");
    window.press("ctrl+o");
    window.wait_for_title("Open");
    window.type_text("quake");
    window.press("Return");
    window.wait_for_title("Quake_2025");
    window.press("ctrl+t");
    window.wait_for_title("Note and trim");
    window.type_text("Ultra");
    wait_until("the note", || player.read(&format!("{file}.notes.ron")).contains("Ultra"));
}
