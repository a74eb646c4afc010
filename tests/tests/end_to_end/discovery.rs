//! Finding the GPUs of every driver, on the sysfs trees of real machines.

use std::collections::BTreeSet;

use frameglass_tests::player::Player;
use frameglass_tests::shared;

#[test]
fn every_gpu_of_the_captured_machines_is_found() {
    let Some(machines) = shared("machines") else { return };
    let player = Player::default();
    player.run(&format!("tar xf '{}/roots.tar.xz'", machines.display())).succeeded();
    let roots: Vec<_> = std::fs::read_dir(player.path("")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(roots.len(), 16);
    for root in roots {
        let expected = std::fs::read_to_string(root.join("expected.tsv")).unwrap();
        let expected: BTreeSet<_> = expected
            .lines()
            .filter_map(|line| line.split('\t').nth(1)?.get(..12))
            .filter(|subject| subject.starts_with("0000:"))
            .collect();
        let found = frameglass_backend::gpu::discover(&root);
        assert_eq!(
            found.iter().map(|gpu| gpu.address.as_str()).collect::<BTreeSet<_>>(),
            expected,
            "{}",
            root.display()
        );
        assert!(
            found.iter().all(|gpu| !gpu.name.starts_with("GPU ") && gpu.node_folder("renderD").is_some()),
            "{found:?}"
        );
        assert_eq!(found.iter().any(|gpu| gpu.is_asleep()), root.ends_with("laptop-780m-rx7600s-asleep"));
    }
    player.write("rx7800xt/usr/share/libdrm/amdgpu.ids", std::fs::read(machines.join("amdgpu.ids")).unwrap());
    player.write("rx7800xt/sys/bus/pci/devices/0000:03:00.0/revision", "0xc8\n");
    assert_eq!(player.run("frameglass devices --root rx7800xt --json").json()[0]["name"], "AMD Radeon RX 7800 XT");
}

#[test]
fn a_gpu_on_a_system_chip_is_listed_and_a_display_is_not() {
    let player = Player::default();
    for (card, device, driver, nodes) in [
        ("card0", "display", "simple-framebuffer", &["card0"][..]),
        ("card1", "fb000000.gpu", "panthor", &["card1", "renderD128"]),
    ] {
        player.write(&format!("root/sys/devices/{device}/uevent"), format!("DRIVER={driver}\n"));
        nodes.iter().for_each(|node| player.write(&format!("root/sys/devices/{device}/drm/{node}/dev"), ""));
        player.write(&format!("root/sys/class/drm/{card}/dev"), "");
        std::os::unix::fs::symlink(
            player.path(format!("root/sys/devices/{device}")),
            player.path(format!("root/sys/class/drm/{card}/device")),
        )
        .unwrap();
    }
    let devices = player.run("frameglass devices --root root --json").json();
    assert_eq!((devices.as_array().unwrap().len(), &devices[0]["address"]), (1, &"fb000000.gpu".into()));
}
