//! Runs a program on a simulated amdgpu kernel, by answering its ioctls on any `dev/dri/renderD*` file.
//!
//! It follows `amdgpu_info_ioctl` and the register headers, and shares no code with Frameglass's client. It works in the
//! current folder:
//!
//! | Path | Use |
//! |---|---|
//! | `duties` | lines of a block's name, its busy percentage and the microseconds in which it repeats. Other bits read 1 |
//! | `totals` | evictions, bytes moved and VRAM losses, read at each call |
//! | `fault` | may say `reset`, and is read at each call |
//! | `kernel.log` | gets a line at the first read of each register, and for each call that breaks a rule |

use std::collections::BTreeSet;
use std::fs;
use std::process::ExitCode;

use clap::Parser;
use frameglass_backend::time::now_ns;
use frameglass_tests::seccomp::{self, Answer, Call, DRM_IOCTL_VERSION, log};

const DRM_IOCTL_AMDGPU_INFO: u32 = 0x4020_6445;
const STATUS: &str = "pipe:31 cb:30 cp:29 db:26 pa:25 sc:24 spi:22 ge:21 sx:20 ta:14";
const STATUS2: &str = "cpg:30 cpc:29 cpf:28";

/// A name, the family, the external revision, and the further bits of `GRBM_STATUS` and of `GRBM_STATUS2`.
const CHIPS: [(&str, u32, u32, &str, &str); 6] = [
    ("gfx8", 130, 0x50, "ia:19 vgt:17 gds:15", "tc:25 rlc:24"),
    ("gfx9", 141, 0x01, "ia:19 vgt:17 gds:15", "tc:25 rlc:24 rmi:17 ea:16 utcl2:15"),
    ("gfx10.1", 143, 0x14, "gds:15", "tc:25 rlc:24 sdma:21 rmi:17 ea:16 utcl2:15"),
    ("gfx10.3", 143, 0x28, "gds:15", "tc:27 rlc:26 sdma:21 rmi:17 ea:16 utcl2:15"),
    ("gfx11", 145, 0x20, "gds:15", "tc:27 rlc:26 sdma:21 rmi:17 ea:16 utcl2:15"),
    ("gfx12", 152, 0x50, "", "tc:27 rlc:26 sdma:21 ea:16 utcl2:15"),
];

#[derive(Parser)]
struct Arguments {
    #[arg(value_parser = CHIPS.map(|chip| chip.0))]
    chip: String,
    #[arg(last = true, required = true)]
    program: Vec<String>,
}

struct Block {
    bit: u32,
    percent: i64,
    period_ns: i64,
}

struct Kernel {
    family: u32,
    revision: u32,
    /// By dword offset.
    registers: [(u64, Vec<Block>); 2],
    seen: BTreeSet<u64>,
}

fn blocks(bits: [&str; 2]) -> Vec<Block> {
    let duties = fs::read_to_string("duties").unwrap_or_default();
    let block = |(name, bit): (&str, &str)| {
        let duty = duties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.split_once(' '));
        let (percent, period_us) = duty.unwrap_or(("0", "1"));
        Block {
            bit: bit.parse().unwrap(),
            percent: percent.parse().unwrap(),
            period_ns: 1000 * period_us.parse::<i64>().unwrap(),
        }
    };
    bits.iter().flat_map(|bits| bits.split(' ')).filter_map(|entry| entry.split_once(':')).map(block).collect()
}

fn total(place: usize) -> Vec<u8> {
    let totals = fs::read_to_string("totals").unwrap_or_default();
    totals.split_whitespace().nth(place).map_or(0, |total| total.parse::<u64>().unwrap()).to_le_bytes().into()
}

impl Kernel {
    fn register(&mut self, [offset, count, instance, flags]: [u64; 4]) -> Result<u32, i32> {
        let known = self.registers.iter().find(|(known, _)| *known == offset);
        let Some((_, blocks)) = known.filter(|_| (count, instance, flags) == (1, 0xffff_ffff, 0)) else {
            log(&format!("refused: register {offset:#x}"));
            return Err(libc::EFAULT);
        };
        if self.seen.insert(offset) {
            log(&format!("register {offset:#x}"));
        }
        let is_idle = |block: &&Block| now_ns() % block.period_ns * 100 >= block.percent * block.period_ns;
        // The lowest bits count free command slots, so a working GPU never reads as all ones.
        Ok(blocks.iter().filter(is_idle).fold(!0b111, |word, block| word & !(1 << block.bit)))
    }

    fn info(&mut self, call: &Call, request: u64) -> Result<i64, i32> {
        let (pointer, size) = (call.word::<8>(request), call.word::<4>(request + 8) as usize);
        let is_resetting = fs::read_to_string("fault").is_ok_and(|fault| fault.trim() == "reset");
        let answer = match call.word::<4>(request + 12) {
            _ if pointer == 0 || size == 0 => return Err(libc::EINVAL),
            0x18 => total(0),
            0x0f => total(1),
            0x1f => total(2)[..4].to_vec(),
            0x1e => vec![0; 8],
            0x16 => [0x73bf, 0, self.revision, 0xc1, self.family].into_iter().flat_map(u32::to_le_bytes).collect(),
            0x15 if is_resetting => vec![0xff; 4],
            0x15 => {
                self.register([16, 20, 24, 28].map(|offset| call.word::<4>(request + offset)))?.to_le_bytes().into()
            }
            query => {
                log(&format!("refused: query {query:#x}"));
                return Err(libc::EINVAL);
            }
        };
        call.write(pointer, &answer[..answer.len().min(size)]);
        Ok(0)
    }

    fn answer(&mut self, call: &Call) -> Answer {
        let [file, request, argument] = call.arguments;
        if call.number != libc::SYS_ioctl || !call.path_of(file).to_string_lossy().contains("dev/dri/renderD") {
            return Answer::Proceed;
        }
        Answer::Return(match request as u32 {
            DRM_IOCTL_VERSION => call.give_version("amdgpu", argument),
            DRM_IOCTL_AMDGPU_INFO => self.info(call, argument),
            _ => Err(libc::ENOTTY),
        })
    }
}

fn main() -> anyhow::Result<ExitCode> {
    let Arguments { chip, program } = Arguments::parse();
    let (_, family, revision, status, status2) =
        CHIPS.into_iter().find(|known| known.0 == chip).expect("clap checks it");
    let registers = [(0x2004, blocks([STATUS, status])), (0x2002, blocks([STATUS2, status2]))];
    let mut kernel = Kernel { family, revision, registers, seen: BTreeSet::new() };
    Ok(seccomp::supervise(&program, move |call| kernel.answer(call))?)
}
