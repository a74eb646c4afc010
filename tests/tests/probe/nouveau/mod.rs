//! The multiprocessor counters, on Mesa's real drivers over the simulated GPU of `tests/nouveau/with-fake-gpu`.
//!
//! The tables beside that script say what Mesa 25.0.7 lists, accepts and reads there.

use std::collections::BTreeMap;
use std::path::PathBuf;

use frameglass_backend::counter::{Catalogue, Pick};
use frameglass_backend::files::Folders;
use frameglass_backend::sources::{self, Context};
use frameglass_tests::{programs, repository};

use super::*;

mod counts;
mod other_drivers;
mod plans;
mod refusals;

/// One chipset of each generation.
const CHIPS: [(&str, &str); 7] =
    [("sm11", "84"), ("sm20", "c0"), ("sm21", "c1"), ("sm30", "e4"), ("sm35", "f0"), ("sm50", "117"), ("sm52", "124")];
/// Slow enough for an order to arrive long before its end, however busy the machine is.
const GAME: &str = "test-gl-game --api headless --draws 1,2,3 --sleep-ms 4";

fn draws_in(frame: usize) -> f64 {
    (frame % 3 + 1) as f64
}

fn folder() -> PathBuf {
    repository().join("tests/nouveau")
}

fn tsv(name: &str) -> Table {
    Table::parse(&std::fs::read_to_string(folder().join(name)).unwrap().replace(',', " ").replace('\t', ","))
}

/// What the driver's table says of one of its counters or metrics.
struct Known {
    slots: Option<[u32; 2]>,
    /// A raw counter has itself.
    inputs: Vec<String>,
    one_draw: f64,
}

fn id_of(name: &str) -> String {
    format!("mp.{}", name.trim_start_matches("metric-"))
}

/// By the driver's name.
fn known(chipset: &str) -> BTreeMap<String, Known> {
    let table = tsv(&format!("counters-nv{chipset}.tsv"));
    let [names, a, b, inputs, values] =
        ["counter", "slots_a", "slots_b", "inputs", "rig_value_one_draw"].map(|header| table.cells(header));
    let row = |row: usize| {
        let inputs = if inputs[row] == "-" { names[row] } else { inputs[row] }.split(' ').map(id_of).collect();
        let slots = a[row].parse().ok().zip(b[row].parse().ok()).map(Into::into);
        (names[row].to_owned(), Known { slots, inputs, one_draw: values[row].parse().unwrap_or(f64::NAN) })
    };
    (0..table.row_count()).map(row).collect()
}

/// The raw counters, by id.
fn raw(chipset: &str) -> BTreeMap<String, Known> {
    known(chipset).into_iter().filter(|(name, _)| !name.starts_with("metric-")).map(|it| (id_of(&it.0), it.1)).collect()
}

fn context(player: &Player) -> Context {
    let folders = Folders { config: player.path(".config/frameglass"), data: player.path(".local/share/frameglass") };
    Context { channel: channel(player), ..Context::new(player.path(""), folders, None) }
}

fn catalogue(chipset: &str) -> Catalogue {
    sources::catalogue_of_chip(&context(&Player::default()), &format!("nv{chipset}")).unwrap().0
}

/// A player who has `with-fake-gpu`. Its first use downloads Debian 12's newer Mesa.
fn player_with_rig() -> Option<Player> {
    let cache = programs().with_file_name("test-downloads").join("fake-gpu");
    let system = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    if !system.contains("VERSION_CODENAME=bookworm") || !cfg!(target_arch = "x86_64") {
        skip("the simulated GPU needs Debian 12 on amd64");
        return None;
    }
    let mut prepare = std::process::Command::new(folder().join("with-fake-gpu"));
    assert!(prepare.arg("--prepare").env("FAKE_GPU_CACHE", &cache).status().unwrap().success());
    let mut player = Player::default();
    player.set("FAKE_GPU_CACHE", cache);
    player.set("PATH", format!("{}:{}", folder().display(), player.run("printenv PATH").output.trim_end()));
    Some(player)
}

/// Records with the monitor and the game both on a simulated GPU. The driver must not have refused anything.
#[track_caller]
fn record_on(player: &Player, gpu: &str, ids: &str, game: &str) -> (Table, Outcome) {
    let picks: String = ids.split_whitespace().map(|id| format!(" --counter {id}")).collect();
    let line = format!("with-fake-gpu {gpu} -- frameglass record --force -o game.frameglass{picks} -- {game}");
    let outcome = player.run(&line).succeeded();
    assert!(!outcome.messages.contains("Not enough free"), "{line}: {}", outcome.messages);
    (player.export("game.frameglass --by frame"), outcome)
}

/// The frames that have a value, with it.
#[track_caller]
fn values(table: &Table, column: &str) -> Vec<(usize, f64)> {
    table.cells(column).into_iter().enumerate().filter_map(|(frame, cell)| Some((frame, cell.parse().ok()?))).collect()
}

/// Returns the frames that have a value.
#[track_caller]
fn assert_exact(table: &Table, id: &str, one_draw: f64) -> Vec<usize> {
    let values = values(table, id);
    assert!(!values.is_empty(), "{id} was never counted");
    for (frame, value) in &values {
        assert_eq!(*value, one_draw * draws_in(*frame), "{id} in frame {frame}");
    }
    values.into_iter().map(|(frame, _)| frame).collect()
}

#[track_caller]
fn assert_near(value: f64, expected: f64, what: &str) {
    assert!((value - expected).abs() <= 1e-6 * expected.abs(), "{what} is {value}, not {expected}");
}
