use proptest::prelude::*;

use super::*;
use crate::counter::{Kind, Pick, Scale, example};
use crate::event::{Rows, Stream, TableSpec};
use crate::sources::frames;
use crate::time::{MILLISECOND, SECOND};

const WORK: TableId = TableId(1);
const FRAMES: TableId = TableId(2);

/// A table with a count `t.count`, a level `t.level` and `t.ratio`, the rate of the first over the second.
pub fn work_table() -> Event {
    let columns = vec![example("t.count", Kind::Count), example("t.level", Kind::Level)];
    let ratio = example("t.ratio", Kind::Formula("t.count / seconds(t.count) / t.level".parse().unwrap()));
    Event::Table(Arc::new(TableSpec::new(WORK, Subject::GpuWork(String::new()), columns, &[ratio])))
}

/// Samples as (idle time before, length, count, level), delivered in batches.
pub fn work_rows(samples: &[(i64, i64, f64, f64)], batch: usize) -> Vec<Event> {
    let mut end_ns = 0;
    let mut rows_of = |samples: &[(i64, i64, f64, f64)]| {
        let mut rows = Rows::with_columns(2);
        for &(idle_ns, length_ns, count, level) in samples {
            end_ns += idle_ns + length_ns;
            rows.spans.push(Span::new(end_ns - length_ns, end_ns));
            rows.columns[0].push(count);
            rows.columns[1].push(level);
        }
        Event::Rows(WORK, rows)
    };
    samples.chunks(batch).map(&mut rows_of).collect()
}

pub fn samples() -> impl Strategy<Value = Vec<(i64, i64, f64, f64)>> {
    let idle_ns = prop_oneof![20 => Just(0i64), 1 => 0..5000i64];
    let level = prop_oneof![20 => (1..100u8).prop_map(f64::from), 1 => Just(f64::NAN)];
    prop::collection::vec((idle_ns, 1..1000i64, (0..1_000_000u32).prop_map(f64::from), level), 1..3000)
}

fn store_of(samples: &[(i64, i64, f64, f64)], batch: usize) -> Store {
    let mut store = Store::default();
    [work_table()].iter().chain(&work_rows(samples, batch)).for_each(|event| store.apply(event));
    store
}

/// Frames as (present, GPU interval), the first starting at 0.
fn add_frames(store: &mut Store, presents: &[(i64, Option<Span>)]) {
    let subject = Subject::Stream(Stream::new("game", 1));
    let spec = TableSpec::new(FRAMES, subject, frames::columns_with_gpu_times(), &[]);
    let (mut rows, mut start_ns) = (Rows::with_columns(spec.columns.len()), 0);
    for &(present_ns, gpu) in presents {
        let span = Span::new(std::mem::replace(&mut start_ns, present_ns), present_ns);
        rows.spans.push(span);
        rows.columns
            .iter_mut()
            .zip(frames::row_with_gpu_times(span, false, gpu))
            .for_each(|(column, value)| column.push(value));
    }
    store.apply(&Event::Table(Arc::new(spec)));
    store.apply(&Event::Rows(FRAMES, rows));
}

fn by_frame(store: &Store, id: &str, span: Span) -> Vec<f64> {
    store.focus(Some(FRAMES)).over_frames(span).unwrap().values(&store.catalogue().value(id).unwrap())
}

fn assert_close(left: f64, right: f64) {
    assert!(left.is_nan() && right.is_nan() || (left - right).abs() <= 1e-9 * right.abs(), "{left} is not {right}");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn summaries_equal_brute_force(samples in samples(), batch in 1..700usize, from_ns in 0..200_000i64, step_ns in 2000..900_000i64) {
        let store = store_of(&samples, batch);
        let [Event::Rows(_, rows)] = &work_rows(&samples, usize::MAX)[..] else { unreachable!() };
        let bins: Vec<_> = Span::new(from_ns, from_ns + 40 * step_ns).steps(from_ns, step_ns).collect();
        let (catalogue, mut binned) = (store.catalogue(), store.focus(None).over(bins.clone()));
        let counts = binned.values(&catalogue.value("t.count").unwrap());
        let levels = binned.points(&catalogue.value("t.level").unwrap());
        for (index, bin) in bins.iter().enumerate() {
            let inside = |column: usize| {
                let samples = rows.spans.iter().zip(&rows.columns[column]).map(|(span, value)| (span.overlap_ns(*bin) as f64, span.length_ns() as f64, *value));
                samples.filter(|(overlap, _, value)| *overlap > 0.0 && !value.is_nan())
            };
            let count = inside(0).map(|(overlap, length, count)| count * overlap / length).reduce(|a, b| a + b);
            assert_close(counts[index], count.unwrap_or(f64::NAN));
            let time: f64 = inside(1).map(|(overlap, ..)| overlap).sum();
            assert_close(levels[index].value, inside(1).map(|(overlap, _, level)| level * overlap).sum::<f64>() / time);
            assert_close(levels[index].max, inside(1).map(|(.., level)| level).fold(f64::NAN, f64::max));
        }
    }

    #[test]
    fn frames_conserve_totals_in_any_window(
        samples in samples(),
        frames in prop::collection::vec((100..30_000i64, prop::option::of((-20_000..20_000i64, 1..20_000i64))), 1..200),
        cut in 0..200usize,
    ) {
        let mut store = store_of(&samples, 100);
        let mut present_ns = 0;
        let mut presents: Vec<_> = frames.iter().map(|(length_ns, gpu)| {
            present_ns += length_ns;
            (present_ns, gpu.map(|(lag_ns, busy_ns)| Span::new(present_ns + lag_ns, present_ns + lag_ns + busy_ns)))
        }).collect();
        presents.push((present_ns + store.span().unwrap().end_ns, None));
        add_frames(&mut store, &presents);
        let cut_ns = presents[cut % presents.len()].0;
        let parts = [Span::new(0, cut_ns), Span::new(cut_ns, Span::ALL.end_ns)].map(|span| by_frame(&store, "t.count", span));
        assert_close(parts.concat().iter().filter(|count| !count.is_nan()).sum(), samples.iter().map(|sample| sample.2).sum());
    }
}

#[test]
fn a_sample_goes_to_the_frame_that_the_gpu_worked_on() {
    let mut store = store_of(&[(0, 100, 10.0, 1.0), (0, 100, 40.0, 1.0), (0, 100, 0.0, 1.0)], 9);
    let mut by_time = store.clone();
    add_frames(&mut store, &[(150, Some(Span::new(90, 140))), (300, Some(Span::new(250, 290)))]);
    assert_eq!(by_frame(&store, "t.count", Span::ALL), [50.0, 0.0]);
    add_frames(&mut by_time, &[(150, None), (300, None)]);
    assert_eq!(by_frame(&by_time, "t.count", Span::ALL), [30.0, 20.0]);
}

#[test]
fn a_formula_is_evaluated_on_sums_and_not_averaged() {
    let store = store_of(&[(0, SECOND, 90.0, 1.0), (0, SECOND, 10.0, 9.0)], 9);
    let values = store.focus(None).over(vec![Span::ALL]).values(&store.catalogue().value("t.ratio").unwrap());
    assert_eq!(values, [50.0 / 5.0]);
}

#[test]
fn a_spike_of_one_sample_survives_zooming_out() {
    let mut samples = vec![(0, MILLISECOND, 1.0, 1.0); 100_000];
    samples[54_321].2 = 500.0;
    let store = store_of(&samples, 250);
    let mut binned = store.focus(None).over_pixels(store.span().unwrap().steps(0, 777 * MILLISECOND).collect());
    let mut peak = |id| highest(&binned.points(&store.catalogue().plotted(&Pick::plain(id)).unwrap()));
    assert_eq!(peak("t.count"), 500_000.0);
    assert_eq!(peak("t.ratio"), 500_000.0);
}

/// 200 s of samples at 1 kHz with one spike, frames of 10 ms, and formulas that nothing summarises.
fn spiky_store() -> Store {
    let mut samples = vec![(0, MILLISECOND, 1.0, 1.0); 200_000];
    samples[SPIKE_MS as usize].2 = 500.0;
    let mut store = store_of(&samples, 250);
    add_frames(&mut store, &Vec::from_iter((1..=20_000).map(|frame| (frame * 10 * MILLISECOND, None))));
    let formulas = [
        "own=3 * t.count / seconds(t.count) / 1000",
        "mixed=frame.time * t.count / seconds(t.count)",
        "twice=2 * t.count",
    ];
    store.setup.formulas = formulas.map(|formula| formula.parse().unwrap()).into();
    store
}

const SPIKE_MS: i64 = 54_321;

fn highest(points: &[Point]) -> f64 {
    points.iter().map(|point| point.max).fold(0.0, f64::max)
}

#[test]
fn a_spike_of_one_sample_shows_in_its_place_at_every_zoom() {
    let store = spiky_store();
    let (focus, spike_ns) = (store.focus(Some(FRAMES)), SPIKE_MS * MILLISECOND);
    for (id, scale, spike) in [
        ("t.count", Scale::Plain, 500_000.0),
        ("t.ratio", Scale::Plain, 500_000.0),
        ("my.own", Scale::Plain, 1500.0),
        ("my.mixed", Scale::Plain, 5_000_000.0),
        ("t.count", Scale::PerFrame, 509.0),
    ] {
        let series = store.catalogue().plotted(&Pick { scale, ..Pick::plain(id) }).unwrap();
        let plot = Plot { focus, series: &series, is_per_frame: scale == Scale::PerFrame };
        let outline = Outline::new(plot, None);
        for seconds in [1, 20, 50, 400] {
            let span = Span::new(spike_ns, spike_ns).widened(seconds * SECOND).clipped_to(Span::ALL).unwrap();
            let columns: Vec<_> = span.steps(777, span.length_ns() / 300).collect();
            let points = plot.points(columns.clone(), Some(&outline));
            assert_close(highest(&points), spike);
            let is_near =
                |column: &Span| column.widened(3 * column.length_ns()).contains(Span::new(spike_ns, spike_ns));
            assert!(
                columns.iter().zip(points).all(|(column, point)| is_near(column) || highest(&[point]) < spike / 20.0)
            );
        }
        let from = |ms| plot.points(vec![Span::new(ms * MILLISECOND, 200 * SECOND)], Some(&outline))[0];
        assert_close(from(SPIKE_MS - 1).max, spike);
        assert_close(from(SPIKE_MS + 9).max, from(SPIKE_MS + 9).min);
    }
}

#[test]
fn a_formula_that_adds_up_has_no_extremes() {
    let store = spiky_store();
    let series = store.catalogue().plotted(&Pick::plain("my.twice")).unwrap();
    let plot = Plot { focus: store.focus(None), series: &series, is_per_frame: false };
    assert_eq!(plot.points(vec![Span::new(0, SECOND)], None), [Point::flat(2000.0)]);
}

#[test]
fn an_outline_follows_live_history() {
    let mut samples = vec![(0, MILLISECOND, 1.0, 1.0); 300_000];
    [(10_000, 900.0), (149_000, 700.0), (199_900, 800.0)].into_iter().for_each(|(row, count)| samples[row].2 = count);
    let (mut store, mut outline, mut peaks) = (Store::default(), None, Vec::new());
    store.apply(&work_table());
    store.setup.formulas = vec!["own=t.count / seconds(t.count) / 1000".parse().unwrap()];
    let series = store.catalogue().plotted(&Pick::plain("my.own")).unwrap();
    for rows in work_rows(&samples, 50_000) {
        store.apply(&rows);
        store.forget_before(store.span().unwrap().end_ns - 90 * SECOND);
        let plot = Plot { focus: store.focus(None), series: &series, is_per_frame: false };
        outline = Some(Outline::new(plot, outline.as_ref()));
        peaks.push(highest(&plot.points(store.span().unwrap().steps(0, SECOND).collect(), outline.as_ref())));
    }
    assert_eq!(peaks, [900.0, 900.0, 700.0, 800.0, 800.0, 1.0]);
}

#[test]
fn a_count_per_frame_keeps_its_extremes_in_a_wide_column() {
    let mut store = store_of(&[(0, 100, 10.0, 1.0), (0, 100, 50.0, 1.0), (0, 200, 30.0, 1.0)], 9);
    add_frames(&mut store, &[(100, None), (200, None), (400, None)]);
    let series = store.catalogue().value("t.count").unwrap();
    let plot = Plot { focus: store.focus(Some(FRAMES)), series: &series, is_per_frame: true };
    assert_eq!(plot.points(vec![Span::new(0, 400)], None), [Point { value: 30.0, min: 10.0, max: 50.0 }]);
}

#[test]
fn a_pause_is_a_frame_but_not_part_of_the_mean() {
    let mut store = Store::default();
    add_frames(&mut store, &[10, 40, 5040].map(|ms| (ms * MILLISECOND, None)));
    let mean = store.focus(Some(FRAMES)).over(vec![Span::ALL]).values(&store.catalogue().value("frame.time").unwrap());
    assert_eq!(mean, [20.0]);
    let times: Vec<_> = store.streams()[0].frames(Span::ALL).map(|frame| frame.milliseconds()).collect();
    assert_eq!(times, [Some(10.0), Some(30.0), Some(5000.0)]);
}

#[test]
fn forgetting_old_blocks_leaves_the_rest_exact() {
    let mut store = store_of(&vec![(0, MILLISECOND, 2.0, 1.0); 10_000], 100);
    store.forget_before(6 * SECOND);
    let kept = store.tables()[0].len();
    assert!((4000..4000 + block::BLOCK_ROWS).contains(&kept));
    let total = store.focus(None).over(vec![Span::ALL]).values(&store.catalogue().value("t.count").unwrap());
    assert_eq!(total, [2.0 * kept as f64]);
    store.forget_before(11 * SECOND);
    assert!(store.tables().is_empty());
}
