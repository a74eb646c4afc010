//! Changes a valid input in the ways that tend to break a parser.

use fastrand::Rng;

const WORDS: &str = "|0|-1|1|0.0000001|1e308|-1e308|1e15|NaN|inf|4294967296|9223372036854775807|-9223372036854775808|\
                     18446744073709551615|null|[]|{}|\"|é\u{202e}|\0|\n|;|(|my.a";
const NUMBERS: [u64; 7] = [0, 1, 0x7fff_ffff, 1 << 40, i64::MAX as u64, 1 << 63, u64::MAX];

pub fn mutated(seed: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    (0..1 << random.u8(..3)).for_each(|_| mutate(&mut bytes, random));
    bytes
}

fn mutate(bytes: &mut Vec<u8>, random: &mut Rng) {
    let Some(at) = random.choice(0..bytes.len()) else { return };
    let around = |is_inside: fn(&u8) -> bool| {
        let start = bytes[..at].iter().rposition(|byte| !is_inside(byte)).map_or(0, |outside| outside + 1);
        start..at + bytes[at..].iter().take_while(|byte| is_inside(byte)).count()
    };
    let word = around(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte));
    let (line, some) = (around(|byte| *byte != b'\n'), at..bytes.len().min(at + random.usize(1..32)));
    let is_text = std::str::from_utf8(bytes).is_ok() && !bytes.contains(&0);
    let (range, new) = match random.u8(..10) {
        0 => (at..at + 1, vec![bytes[at] ^ 1 << random.u8(..8)]),
        1 => (at..bytes.len(), Vec::new()),
        2 => (some, Vec::new()),
        3 => (at..at, bytes[some].repeat(1 << random.u8(..12))),
        4 if is_text => (line.clone(), [&bytes[line], b"\n"].concat().repeat(random.usize(..4))),
        _ if is_text => (word, random.choice(WORDS.split('|').collect::<Vec<_>>()).unwrap().into()),
        4 | 5 => (at..at + 1, vec![random.u8(..)]),
        _ => {
            let (width, number) = (1 << random.u8(1..4), random.choice(NUMBERS).unwrap().to_le_bytes());
            let start = at - at % width;
            let length = width.min(bytes.len() - start);
            (start..start + length, number[8 - width..][..length].to_vec())
        }
    };
    bytes.splice(range, new);
}
