//! A number as the text of a cell, with the comma after it.

/// From here on, seven digits no longer reach the decimal point.
const LARGE: f64 = 1e7;
const RESULT_DECIMALS: usize = 7;

#[derive(Clone, Copy)]
pub enum Digits {
    /// Counts keep every digit, so that they add up.
    All,
    /// The seven that a reading is stored with.
    OfReading,
    /// Seven decimals, for what a formula gives.
    OfResult,
}

/// A column's last number as text. Maxima and idle counters repeat, and copying is faster than formatting.
#[derive(Clone, Copy)]
pub struct Cell {
    bits: u64,
    /// Room for the longest number and its comma.
    text: [u8; 32],
    length: usize,
}

impl Cell {
    pub const MISSING: Self = Self { bits: f64::NAN.to_bits(), text: [b','; 32], length: 1 };

    /// Does nothing if the number is the same as before.
    #[inline]
    pub fn set(&mut self, number: f64, digits: Digits) -> &Self {
        if self.bits != number.to_bits() {
            *self = Self { bits: number.to_bits(), ..Self::MISSING };
            self.number(number, digits);
        }
        self
    }

    fn push(&mut self, text: &str) {
        self.text[self.length - 1..][..text.len()].copy_from_slice(text.as_bytes());
        self.length += text.len();
    }

    fn number(&mut self, number: f64, digits: Digits) {
        let whole = number as i64;
        match digits {
            _ if whole as f64 == number => self.push(itoa::Buffer::new().format(whole)),
            _ if !number.is_finite() => {}
            Digits::OfResult if (0.1..LARGE).contains(&number) => self.decimals(number),
            Digits::OfReading | Digits::OfResult if number.abs() < LARGE => match number as f32 {
                rounded if rounded.fract() == 0.0 => self.number(rounded.into(), Digits::All),
                rounded => self.push(zmij::Buffer::new().format_finite(rounded)),
            },
            Digits::OfReading => self.number(number.round(), Digits::All),
            Digits::All | Digits::OfResult => self.push(zmij::Buffer::new().format_finite(number)),
        }
    }

    /// `number` is at least 0.1, so it has a digit for every decimal.
    fn decimals(&mut self, number: f64) {
        let mut digits = itoa::Buffer::new();
        let digits = digits.format((number * 10f64.powi(RESULT_DECIMALS as i32) + 0.5) as i64 as u64);
        let (whole, decimals) = digits.split_at(digits.len() - RESULT_DECIMALS);
        self.push(if whole.is_empty() { "0" } else { whole });
        let decimals = decimals.trim_end_matches('0');
        if !decimals.is_empty() {
            self.push(".");
            self.push(decimals);
        }
    }

    /// A copy of a fixed size is a single instruction.
    #[inline]
    pub fn append_to(&self, buffer: &mut Vec<u8>) {
        let end = buffer.len() + self.length;
        buffer.extend_from_slice(&self.text);
        buffer.truncate(end);
    }
}
