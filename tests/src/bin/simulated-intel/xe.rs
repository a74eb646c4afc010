//! xe's ioctls and stream, by the numbers and offsets of `xe_drm.h`.

use frameglass_tests::intel_gpu::{Chip, mask};

use crate::unit::{Unit, has_fault, now_ns, registers, require};
use frameglass_tests::seccomp::Call;

const REPORT_LOST: u64 = 1;
const OVERFLOW: u64 = 2;
/// The media unit is listed first, so that a client that takes the first unit is caught.
const RENDER_UNIT: u64 = 1;

pub fn ioctl(unit: &mut Unit, call: &Call, is_stream: bool, request: u32, argument: u64) -> Result<i64, i32> {
    match (is_stream, request) {
        (false, 0xc028_6440) => query(unit, call, argument),
        (false, 0x4020_644b) if has_fault("no-unit") => Err(libc::ENODEV),
        (false, 0x4020_644b) => observe(unit, call, argument),
        (true, 0x6902) => unit.switch(property(&chain(call, argument)?, 3)),
        (true, 0x6903) => {
            call.write(argument, &words(&[0, std::mem::take(&mut unit.status), 0, 0, 0]));
            Ok(0)
        }
        _ => require(false, &format!("there is no ioctl {request:#x}")).map(|()| 0),
    }
}

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn topology(chip: Chip) -> Vec<u8> {
    let entry =
        |gt: u64, kind: u64, mask: Vec<u8>| [words(&[gt | kind << 16 | (mask.len() as u64) << 32]), mask].concat();
    let eus = entry(0, if chip.version >= 2000 { 5 } else { 4 }, mask(chip.eus_per_core, 8));
    [
        entry(1, 1, mask(1, 16)),
        entry(0, 1, mask(chip.cores, 16)),
        entry(0, 2, mask(0, 16)),
        entry(0, 3, mask(8, 8)),
        eus,
    ]
    .concat()
}

fn query(unit: &Unit, call: &Call, argument: u64) -> Result<i64, i32> {
    let (chip, room, data) = (unit.gpu.chip, call.word::<4>(argument + 12) as usize, call.word::<8>(argument + 16));
    require(
        [0, 24, 32].iter().all(|offset| call.word::<8>(argument + offset) == 0),
        "a query's reserved fields are set",
    )?;
    let oa_unit = |id: u64, kind: u64, hz| words(&[0, id | kind << 32, 1, hz, 0, 0, 0, 0, 2, 0, 0]);
    let answer = match call.word::<4>(argument + 8) {
        0 => words(&[3, 0, 0, 0, 0, 1, 0, 0, 0, 4, 0, 0, 0]),
        2 => words(&[5, u64::from(chip.pci_id) | 6 << 16, 0, 0, 0, 0]),
        3 => words(&[1, 0, chip.streamer_hz << 32, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
        4 => [1, 1, 5, 9, 2, 7, 7, 15, 1, 8]
            .into_iter()
            .filter(|_| chip.version > 1200)
            .flat_map(u32::to_le_bytes)
            .collect(),
        5 => topology(chip),
        6 => {
            require(
                call.word::<8>(data) == 0 && call.word::<4>(data + 8) == libc::CLOCK_MONOTONIC as u64,
                "another engine or clock is asked for",
            )?;
            let cpu_ns = now_ns();
            words(&[0, 1 | 36 << 32, unit.gpu.streamer_ticks_at(cpu_ns), cpu_ns as u64, 200])
        }
        8 => [words(&[0, 2]), oa_unit(0, 1, 1_000_000), oa_unit(RENDER_UNIT, 0, chip.report_hz)].concat(),
        _ => return Err(libc::EINVAL),
    };
    if room == 0 {
        call.write(argument + 12, &(answer.len() as u32).to_le_bytes());
    } else {
        require(room == answer.len(), "a query's buffer does not have the size that was given")?;
        call.write(data, &answer);
    }
    Ok(0)
}

fn chain(call: &Call, mut link: u64) -> Result<Vec<(u64, u64)>, i32> {
    let mut properties = Vec::new();
    while link != 0 {
        let is_clean =
            [8, 32, 40].iter().all(|offset| call.word::<8>(link + offset) == 0) && call.word::<4>(link + 20) == 0;
        require(
            is_clean && properties.len() < 16 && (1..=11).contains(&call.word::<4>(link + 16)),
            "a property is malformed",
        )?;
        properties.push((call.word::<4>(link + 16), call.word::<8>(link + 24)));
        link = call.word::<8>(link);
    }
    Ok(properties)
}

fn property(properties: &[(u64, u64)], key: u64) -> u64 {
    properties.iter().find(|property| property.0 == key).map_or(u64::MAX, |property| property.1)
}

fn observe(unit: &mut Unit, call: &Call, argument: u64) -> Result<i64, i32> {
    require(
        call.word::<8>(argument) == 0 && call.word::<8>(argument + 8) == 0,
        "the observation is not of the OA type",
    )?;
    let parameter = call.word::<8>(argument + 24);
    match call.word::<8>(argument + 16) {
        0 => {
            let (properties, format) =
                (chain(call, parameter)?, if unit.gpu.chip.version >= 2000 { 0x1_0105 } else { 0x500 });
            require(
                [1, 2, 4].map(|key| property(&properties, key)) == [RENDER_UNIT, 1, format],
                "the unit or the format is wrong",
            )?;
            unit.open(property(&properties, 3), property(&properties, 5))?;
            // It comes back blocking and without CLOEXEC.
            Ok(call.give_stream(0))
        }
        1 => unit.add_config(
            &call.read(parameter + 8, 36),
            &registers(call, call.word::<8>(parameter + 48), call.word::<4>(parameter + 44)),
        ),
        2 => unit.remove_config(call.word::<8>(parameter)),
        _ => Err(libc::EINVAL),
    }
}

pub fn read(unit: &mut Unit, call: &Call) -> Result<i64, i32> {
    require(unit.status == 0, "a read overwrote a status that was not asked for")?;
    unit.catch_up();
    if unit.strikes("overflow") {
        // The unit is not restarted: new reports have overwritten some of the old ones.
        unit.ring.rotate_right(1);
        unit.status = OVERFLOW;
    } else if unit.strikes("lost-report") {
        unit.ring.remove(1);
        unit.status = REPORT_LOST;
    }
    if unit.status != 0 { Err(libc::EIO) } else { unit.deliver(call, Vec::new(), <[u8]>::to_vec) }
}
