//! i915's ioctls and stream, by the numbers and offsets of `i915_drm.h`.

use frameglass_tests::intel_gpu::record;

use crate::unit::{Unit, has_fault, is_boolean, is_flex, now_ns, registers, require};
use frameglass_tests::seccomp::Call;

const ENOTSUPP: i32 = 524;

pub fn ioctl(unit: &mut Unit, call: &Call, is_stream: bool, request: u32, argument: u64) -> Result<i64, i32> {
    match (is_stream, request) {
        (false, 0xc010_6446) => parameter(unit, call, argument),
        (false, 0xc010_6479) => query(unit, call, argument),
        (false, 0xc010_6471) => {
            require(call.word::<8>(argument) == 0x2359, "only the render time stamp may be read")?;
            call.write(argument + 8, &unit.gpu.streamer_ticks_at(now_ns()).to_le_bytes());
            Ok(0)
        }
        (false, 0x4048_6477 | 0x4008_6478 | 0x4010_6476) if has_fault("no-unit") => Err(ENOTSUPP),
        (false, 0x4048_6477) => add_config(unit, call, argument),
        (false, 0x4008_6478) => unit.remove_config(call.word::<8>(argument)),
        (false, 0x4010_6476) => open(unit, call, argument),
        (true, 0x6902) => unit.switch(argument),
        _ => require(false, &format!("there is no ioctl {request:#x}")).map(|()| 0),
    }
}

fn parameter(unit: &Unit, call: &Call, argument: u64) -> Result<i64, i32> {
    let chip = unit.gpu.chip;
    let value = match call.word::<4>(argument) {
        4 => chip.pci_id.into(),
        32 => 6,
        51 => chip.streamer_hz,
        // The older GPUs play an older kernel.
        57 if chip.version >= 1200 => chip.report_hz,
        _ => return Err(libc::EINVAL),
    };
    call.write(call.word::<8>(argument + 8), &(value as u32).to_le_bytes());
    Ok(0)
}

fn query(unit: &Unit, call: &Call, argument: u64) -> Result<i64, i32> {
    require(call.word::<4>(argument + 4) == 0, "a query has flags")?;
    for item in (0..call.word::<4>(argument)).map(|index| call.word::<8>(argument + 8) + 24 * index) {
        let (blob, room) = (unit.gpu.chip.topology(), call.word::<4>(item + 8) as usize);
        let is_valid = call.word::<8>(item) == 1 && call.word::<4>(item + 12) == 0 && (room == 0 || room >= blob.len());
        if is_valid && room > 0 {
            call.write(call.word::<8>(item + 16), &blob);
        }
        call.write(item + 8, &if is_valid { blob.len() as i32 } else { -libc::EINVAL }.to_le_bytes());
    }
    Ok(0)
}

fn add_config(unit: &mut Unit, call: &Call, argument: u64) -> Result<i64, i32> {
    let list = |index: u64| {
        registers(call, call.word::<8>(argument + 48 + 8 * index), call.word::<4>(argument + 36 + 4 * index))
    };
    let ([mux, boolean, flex], version) = ([0, 1, 2].map(list), unit.gpu.chip.version);
    require(
        mux.iter().all(|[address, _]| !is_boolean(version, *address) && !is_flex(version, *address)),
        "a mux address is not allowed",
    )?;
    require(boolean.iter().all(|[address, _]| is_boolean(version, *address)), "a boolean address is not allowed")?;
    require(flex.iter().all(|[address, _]| is_flex(version, *address)), "a flex address is not allowed")?;
    unit.add_config(&call.read(argument, 36), &[mux, boolean, flex].concat())
}

fn open(unit: &mut Unit, call: &Call, argument: u64) -> Result<i64, i32> {
    let (flags, count, list) = (call.word::<4>(argument), call.word::<4>(argument + 4), call.word::<8>(argument + 8));
    require(flags & !3 == 0, "the stream has unknown flags, or is never enabled")?;
    let properties: Vec<_> =
        (0..count).map(|index| (call.word::<8>(list + 16 * index), call.word::<8>(list + 16 * index + 8))).collect();
    require(properties.iter().all(|(key, _)| (2..=10).contains(key)), "a property is unknown, or names one context")?;
    let value = |key| properties.iter().find(|property| property.0 == key).map_or(u64::MAX, |property| property.1);
    require(
        value(2) == 1 && value(4) == unit.gpu.chip.i915_format(),
        "samples are not asked for, or in a format of another GPU",
    )?;
    unit.open(value(3), value(5))?;
    Ok(call.give_stream(
        if flags & 1 == 0 { 0 } else { libc::O_CLOEXEC } | if flags & 2 == 0 { 0 } else { libc::O_NONBLOCK },
    ))
}

pub fn read(unit: &mut Unit, call: &Call) -> Result<i64, i32> {
    unit.catch_up();
    let mut first = Vec::new();
    if unit.strikes("overflow") {
        // The unit is restarted, and the backlog is gone.
        unit.ring.clear();
        first = record(3, &[]);
    } else if unit.strikes("lost-report") {
        unit.ring.remove(1);
        first = record(2, &[]);
    }
    unit.deliver(call, first, |report| record(1, report))
}
