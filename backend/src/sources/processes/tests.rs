use super::{Process, source};
use crate::sources::testing::{Bench, GAME_PID};

fn machine(driver: &str) -> Bench {
    let mut bench = Bench::new();
    bench.plug_in(driver, "1002:73BF");
    bench
}

fn hold(bench: &Bench, pid: u32, number: u32, node: &str) {
    bench.write(&format!("proc/{pid}/stat"), &format!("{pid} (a) b) S{} {pid} 0", " 0".repeat(18)));
    std::fs::create_dir_all(bench.path(&format!("proc/{pid}/fd"))).unwrap();
    std::os::unix::fs::symlink(format!("/dev/dri/{node}"), bench.path(&format!("proc/{pid}/fd/{number}"))).unwrap();
}

fn write_usage(bench: &Bench, places: &[(u32, u32)], client: u32, usage: &str) {
    let text = format!("drm-driver:\tamdgpu\ndrm-pdev:\t0000:03:00.0\ndrm-client-id:\t{client}\n{usage}\n");
    places.iter().for_each(|(pid, number)| bench.write(&format!("proc/{pid}/fdinfo/{number}"), &text));
}

fn gfx(ms: u64) -> String {
    format!("drm-engine-gfx:\t{ms}000000 ns\ndrm-resident-vram:\t2 MiB\ndrm-memory-vram:\t2048 KiB")
}

fn list(bench: &Bench) -> &[Process] {
    &bench.sink.processes.as_ref().unwrap().list
}

const SHARES: [&str; 2] = ["gpu.game_busy", "gpu.others_busy"];

#[test]
fn each_client_counts_once_and_one_on_the_card_node_counts_too() {
    let mut bench = machine("amdgpu");
    let (game, compositor) = ([(GAME_PID, 5), (GAME_PID, 6), (60, 5)], [(1, 9), (40, 9)]);
    game.iter().for_each(|(pid, number)| hold(&bench, *pid, *number, "renderD128"));
    compositor.iter().for_each(|(pid, number)| hold(&bench, *pid, *number, "card1"));
    hold(&bench, 90, 3, "renderD129");
    write_usage(&bench, &game, 1, &gfx(5000));
    write_usage(&bench, &compositor, 2, &gfx(70));
    bench.open(source);
    assert!(list(&bench).iter().all(|process| process.busy.is_none() && process.vram_bytes == Some(2 << 20)));

    write_usage(&bench, &game, 1, &(gfx(5800) + "\ndrm-engine-compute:\t300000000 ns"));
    write_usage(&bench, &compositor, 2, &gfx(120));
    bench.poll_after_a_second();
    let holders: Vec<_> = list(&bench).iter().map(|process| (process.pid, process.shared_with.clone())).collect();
    assert_eq!(holders, [(GAME_PID, vec![60]), (40, vec![1])]);
    assert_eq!(
        (SHARES.map(|id| bench.latest(id)), list(&bench)[0].engines["compute"]),
        ([Some(80.0), Some(5.0)], 30.0)
    );
    assert_eq!(bench.latest("game.vram"), Some(2_097_152.0));
}

#[test]
fn a_total_that_steps_back_is_not_counted_twice() {
    let mut bench = machine("amdgpu");
    hold(&bench, GAME_PID, 5, "renderD128");
    write_usage(&bench, &[(GAME_PID, 5)], 1, &gfx(1000));
    bench.open(source);
    for (total_ms, load) in [(400, 0.0), (1100, 10.0)] {
        write_usage(&bench, &[(GAME_PID, 5)], 1, &gfx(total_ms));
        bench.poll_after_a_second();
        assert_eq!(SHARES.map(|id| bench.latest(id)), [Some(load), Some(0.0)]);
    }
}

#[test]
fn processes_come_and_go_in_mid_scan_and_the_others_go_on() {
    let mut bench = machine("amdgpu");
    for pid in [10, 20, 30] {
        hold(&bench, pid, 5, "renderD128");
    }
    // The first has gone between its descriptors and their contents, and the third shares the second's client.
    write_usage(&bench, &[(20, 5), (30, 5)], 1, &gfx(9000));
    bench.open(source);
    std::fs::remove_dir_all(bench.path("proc/20")).unwrap();
    write_usage(&bench, &[(30, 5)], 1, &gfx(9250));
    bench.poll_after_a_second();
    assert_eq!((SHARES.map(|id| bench.latest(id)), list(&bench).len()), ([None, Some(25.0)], 1));

    // The number now stands for a new client, whose total is not growth.
    write_usage(&bench, &[(30, 5)], 2, &gfx(99_000));
    hold(&bench, 50, 5, "renderD128");
    write_usage(&bench, &[(50, 5)], 3, &gfx(1));
    bench.poll_after_a_second();
    assert_eq!(bench.latest("gpu.others_busy"), None);
    bench.poll_after_a_second();
    assert_eq!(list(&bench).iter().map(|process| process.pid).collect::<Vec<_>>(), [30, 50]);
}

#[test]
fn cycles_and_capacity_give_the_load_where_the_driver_has_none_of_its_own() {
    let mut bench = machine("xe");
    let cycles = |busy: u64, all: u64| {
        format!("drm-cycles-ccs:\t{busy}\ndrm-total-cycles-ccs:\t{all}\ndrm-engine-capacity-ccs:\t4")
    };
    hold(&bench, 10, 5, "renderD128");
    write_usage(&bench, &[(10, 5)], 1, &cycles(1 << 60, 1000));
    bench.open(source);
    write_usage(&bench, &[(10, 5)], 1, &cycles((1 << 60) + 200, 1500));
    bench.poll_after_a_second();
    assert_eq!(bench.latest("gpu.busy"), Some(10.0));
}
