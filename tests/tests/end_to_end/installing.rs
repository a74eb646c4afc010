//! The packages, the menu entry, and an upgrade under a running game.

use frameglass_tests::player::Player;
use frameglass_tests::screen::player_with_screen;
use frameglass_tests::{programs, repository, wait_until};

const ENTRY: &str = "share/applications/app.frameglass.Frameglass.desktop";

#[test]
fn both_packages_hold_a_program_that_records_and_all_that_the_desktop_needs() {
    let player = Player::default();
    let (script, program) = (repository().join("packaging/build"), programs().join("frameglass"));
    assert!(std::process::Command::new(script).arg(player.path("packages")).arg(program).status().unwrap().success());
    player
        .run("sh -c 'dpkg-deb -x packages/*.deb deb && mkdir .local && tar -xf packages/*.tar.gz -C .local'")
        .succeeded();
    assert!(player.run("sh -c 'dpkg-deb -f packages/*.deb Depends'").output.contains("libc6 (>= "));
    player.run(".local/bin/frameglass setup desktop").succeeded();
    for (prefix, started) in [("deb/usr", "frameglass".into()), (".local", player.path(".local/bin/frameglass"))] {
        assert_eq!(player.run(&format!("desktop-file-validate {prefix}/{ENTRY}")).succeeded().output, "");
        assert!(player.read(&format!("{prefix}/{ENTRY}")).contains(&format!("Exec=\"{}\" %F", started.display())));
        let page = player.run(&format!("sh -c 'zcat -f {prefix}/share/man/man1/frameglass-record.1*'")).output;
        assert!(page.contains("take\\-turns"));
        player
            .run(&format!("zgrep -q '^==== egui v' {prefix}/share/doc/frameglass/third-party-licences.gz"))
            .succeeded();
        let complete = format!(". {prefix}/share/bash-completion/completions/frameglass; complete -p frameglass");
        player.run(&format!("bash -c '{complete}'")).succeeded();
        player
            .run(&format!("{prefix}/bin/frameglass record --force -o run -- test-gl-game --api headless"))
            .succeeded();
        assert_eq!(player.report("run")["streams"][0]["frames"], 100);
    }
    player.run(".local/bin/frameglass setup desktop --remove").succeeded();
    assert!(!player.path(format!(".local/{ENTRY}")).exists());
}

#[test]
fn an_upgrade_refreshes_the_layer_under_a_running_game() {
    let (player, _screen) = player_with_screen();
    player.run("frameglass setup layer").succeeded();
    let library = player.path(".local/share/frameglass/layer/x86_64/libframeglass_probe.so");
    let current = std::fs::read(&library).unwrap();
    std::fs::write(&library, [&current[..], b"an earlier build"].concat()).unwrap();
    let game = player.start("test-game --frames 400 --sleep-ms 10 --log log");
    wait_until("the game", || player.read("log").lines().count() > 3);

    let monitor = player.start("frameglass record -o run").recording();
    assert!(std::fs::read(&library).unwrap() == current);
    assert_eq!(game.finish().succeeded().messages, "");
    monitor.interrupt().succeeded();

    player.run("frameglass setup layer --remove").succeeded();
    let loader = player.run("env VK_LOADER_DEBUG=all test-game --frames 5").succeeded().messages;
    assert!(!loader.to_lowercase().contains("frameglass-64") && !loader.contains("FRAMEGLASS"), "{loader}");
}
