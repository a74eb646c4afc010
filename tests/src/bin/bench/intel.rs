//! Simulated Skylake RenderBasic reports, read by Frameglass and by intel-gpu-tools.

use std::hint::black_box;
use std::path::Path;

use frameglass_backend::counter::Listing;
use frameglass_backend::sources::intel_oa::decoder::Decoder;
use frameglass_backend::sources::intel_oa::device::{Device, Extras, Topology};
use frameglass_backend::sources::intel_oa::{definitions, records};
use frameglass_tests::intel_gpu::{Chip, write_recording};
use frameglass_tests::player::Player;

use crate::igt::Igt;
use crate::{quietly, race, thread_loads};

const PIECE_REPORTS: usize = 512;

fn print(work: &str, [ours, theirs]: [f64; 2]) {
    println!("{work}: {:.1} ms, IGT {:.1} ms, {:.1}x", 1e3 * ours, 1e3 * theirs, theirs / ours);
}

pub fn run(metrics: &Path) -> anyhow::Result<()> {
    let (player, chip) = (Player::default(), Chip::named("sklgt2"));
    player.run(&format!("frameglass setup intel-metrics --from '{}'", metrics.display())).succeeded();
    let device =
        Device::new(chip.pci_id, 6, chip.report_hz, Topology::from_i915(&chip.topology()).unwrap(), Extras::default())
            .unwrap();
    let file = player.path(".local/share/frameglass/intel-metrics/oa-sklgt2.xml");
    let set = definitions::load(&file, &device, |symbol| symbol == "RenderBasic")?.remove(0);

    let mut bytes = Vec::new();
    for reports in [10_000, 1_000_000] {
        bytes.clear();
        write_recording(&mut bytes, chip, (&set.symbol, &set.guid), reports)?;
        player.write("reports", &bytes);
        println!("{reports} reports");
        print(
            "  report",
            race(
                7,
                [
                    &mut quietly(&player, "frameglass report reports"),
                    &mut quietly(&player, "i915-perf-reader -c all reports"),
                ],
            ),
        );
        let (ours, theirs) = ("frameglass export reports --by sample -o -", "i915-perf-reader -c all -r reports");
        print("  export by sample", race(3, [&mut quietly(&player, ours), &mut quietly(&player, theirs)]));
    }

    // Both sides start from a list of the reports in memory.
    let igt = Igt::open(&player.path("reports"))?;
    let reports: Vec<_> = records::records(&bytes)
        .flatten()
        .filter(|record| record.kind == records::SAMPLE)
        .map(|record| record.body)
        .collect();
    let pieces = || {
        (0..reports.len() - 1)
            .step_by(PIECE_REPORTS)
            .map(|first| &reports[first..reports.len().min(first + PIECE_REPORTS + 1)])
    };
    let mut decoder = Decoder::new(set.layout, chip.version);
    let mut ticks = || pieces().map(|piece| black_box(decoder.totals(piece))[set.layout.time_lane()]).sum::<u64>();
    assert_eq!(ticks(), igt.totals()[0]);
    print("  delta and sum", race(7, [&mut || _ = black_box(ticks()), &mut || _ = black_box(igt.totals())]));

    let counters: Vec<_> = set
        .counters
        .iter()
        .filter(|derived| derived.counter.listing != Listing::Internal && !derived.counter.id.contains("Context"))
        .collect();
    let lanes = set.lanes();
    let mut each_column = |each: &mut dyn FnMut(Vec<f64>)| {
        for piece in pieces() {
            let columns = decoder.deltas(piece, &lanes);
            let column = |id: &str| &columns[set.columns.iter().position(|(known, _)| known == id).unwrap()];
            counters
                .iter()
                .for_each(|derived| each(derived.formula.evaluate(piece.len() - 1, &mut |_, id| column(id).into())));
        }
    };
    let (mut sum, (count, their_sum)) = (0.0, igt.sum_of_counters());
    each_column(&mut |values| sum += values.iter().sum::<f64>());
    assert!(
        counters.len() == count && (sum / their_sum - 1.0).abs() < 1e-9,
        "{} counters give {sum}, and IGT's {count} give {their_sum}",
        counters.len()
    );
    let ours = &mut || each_column(&mut |values| drop(black_box(values)));
    print(
        &format!("  all {count} counters of every report"),
        race(7, [ours, &mut || _ = black_box(igt.sum_of_counters())]),
    );

    // The hardware's periods are powers of two. The default is the one below 1 kHz, and the other is above.
    let counters: String = counters.iter().map(|derived| format!(" --counter {}", derived.counter.id)).collect();
    for (rate, option) in [(732, ""), (1465, "--rate 1465")] {
        let record = format!("frameglass --root root record --force -o live {option}{counters}");
        let _recorder =
            player.start(&format!("simulated-intel i915 sklgt2 -- sh -c 'echo $$ >pid; exec {record}'")).recording();
        let loads = thread_loads(player.read("pid").trim());
        println!(
            "record, all counters at {rate} Hz on the simulated kernel: {:.2} % of a core",
            loads.values().sum::<f64>()
        );
        loads.iter().for_each(|(thread, load)| println!("  {thread}: {load:.2} %"));
    }
    Ok(())
}
