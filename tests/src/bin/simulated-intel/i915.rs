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
        (false, 0xc018_6474) => {
            let asked = [call.word::<4>(argument), call.word::<4>(argument + 4), call.word::<8>(argument + 8)];
            require(asked == [0, 32, 7], "only the default context's cores may be asked for")?;
            call.write(call.word::<8>(argument + 16), &all_cores(unit));
            Ok(0)
        }
        _ => require(false, &format!("there is no ioctl {request:#x}")).map(|()| 0),
    }
}

/// `drm_i915_gem_context_param_sseu` for the render engine.
fn all_cores(unit: &Unit) -> Vec<u8> {
    let chip = unit.gpu.chip;
    [0, 1, (1 << chip.cores) - 1, chip.eus_per_core as u64 * 0x1_0001].map(u64::to_le_bytes).concat()
}

fn parameter(unit: &Unit, call: &Call, argument: u64) -> Result<i64, i32> {
    let chip = unit.gpu.chip;
    let value = match call.word::<4>(argument) {
        4 => chip.pci_id.into(),
        32 => 6,
        51 => chip.streamer_hz,
        // The older GPUs play an older kernel.
        54 if chip.version >= 1100 => 5,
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
    let (version, keeps_cores) = (unit.gpu.chip.version, value(7) != u64::MAX);
    require(!keeps_cores || (1100..1255).contains(&version), "this kernel cannot be told which cores to keep")?;
    require(
        if keeps_cores { call.read(value(7), 32) == all_cores(unit) } else { version != 1100 },
        "the stream would turn off some of the GPU's cores",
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
