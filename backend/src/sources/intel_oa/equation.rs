//! Compiles Intel's reverse Polish equations into formulas.
//!
//! Their values are 64-bit integers or floats, with C's conversions. Two things differ here, on purpose: products do
//! not wrap, so totals over hours stay right, and a subtraction that goes below zero ends as zero, not as 1.8e19.

use std::collections::HashMap;

use super::device::Device;
use super::layout::Layout;
use crate::counter::Formula;
use crate::counter::formula::Operator;

/// Each counter is written out in those that refer to it, which could otherwise double the size with every one.
const MOST_TERMS: usize = 400;

#[derive(Clone)]
pub struct Term {
    formula: Formula,
    /// Kept exact, because masks have more bits than a float.
    constant: Option<u64>,
    is_whole: bool,
    may_underflow: bool,
    /// How it scales with the length of the sample: 1 for a count, 0 for a level.
    degree: i32,
    size: usize,
}

pub enum Fault {
    /// It needs a variable whose value is not known, or a register that no report holds.
    Unavailable,
    UnknownName,
    Malformed(String),
}

pub struct Scope<'a> {
    pub device: &'a Device,
    pub layout: Layout,
    /// The counters of the set so far. One that is unavailable is `None`.
    pub counters: HashMap<String, Option<Term>>,
    /// The id of each raw counter that has been read, with its lane.
    pub lanes: HashMap<String, usize>,
}

pub fn raw_id(bank: &str, index: usize) -> String {
    format!("oa.raw.{bank}{index}")
}

impl Term {
    fn constant(value: u64) -> Self {
        Self {
            formula: Formula::Number(value as f64),
            constant: Some(value),
            is_whole: true,
            may_underflow: false,
            degree: 0,
            size: 1,
        }
    }

    fn with(self, operator: Operator, right: Self, is_whole: bool) -> Self {
        let degree = match operator {
            Operator::Multiply => self.degree + right.degree,
            Operator::Ratio | Operator::Quotient => self.degree - right.degree,
            Operator::Above => 0,
            _ => self.degree.max(right.degree),
        };
        let underflows = operator == Operator::Subtract && (is_whole || self.is_whole && right.is_whole);
        let (may_underflow, size) =
            (underflows || self.may_underflow || right.may_underflow, self.size + right.size + 1);
        Self {
            formula: self.formula.with(operator, right.formula),
            constant: None,
            is_whole,
            may_underflow,
            degree,
            size,
        }
    }

    fn truncated(self) -> Self {
        if self.is_whole { self } else { self.with(Operator::Quotient, Self::constant(1), true) }
    }

    /// As a counter of that type gives it.
    pub fn finished(self, is_whole: bool) -> Self {
        let term = if is_whole { self.truncated() } else { Self { is_whole: false, constant: None, ..self } };
        if term.may_underflow {
            Self { may_underflow: false, ..term.with(Operator::Max, Self::constant(0), is_whole) }
        } else {
            term
        }
    }

    pub fn is_true(&self) -> bool {
        self.constant.is_some_and(|value| value != 0)
    }

    pub fn is_count(&self) -> bool {
        self.degree == 1
    }

    pub fn formula(&self) -> &Formula {
        &self.formula
    }
}

impl Scope<'_> {
    pub fn compile(&mut self, text: &str) -> Result<Term, Fault> {
        let (mut stack, mut tokens) = (Vec::<Term>::new(), text.split_ascii_whitespace());
        while let Some(token) = tokens.next() {
            let term = match token {
                "A" | "B" | "C" | "PEC" | "GPU_TIME" | "GPU_CLOCK" | "CONTEXT" | "PERFCNT" => {
                    match (tokens.next().map(str::parse), tokens.next()) {
                        (Some(Ok(index)), Some("READ")) => self.read(token, index)?,
                        _ => return Err(Fault::Malformed(format!("{token} is not followed by a number and READ"))),
                    }
                }
                "true" => Term::constant(1),
                _ if token.starts_with('$') => self.named(&token[1..])?,
                _ if token.starts_with(|first: char| first.is_ascii_digit()) => Term::constant(
                    number(token).ok_or_else(|| Fault::Malformed(format!("{token} is not a whole number")))?,
                ),
                _ => match (stack.pop(), stack.pop()) {
                    (Some(right), Some(left)) => operate(token, left, right)?,
                    _ => return Err(Fault::Malformed(format!("{token} lacks an operand"))),
                },
            };
            if term.size > MOST_TERMS {
                return Err(Fault::Malformed(format!("it has more than the limit of {MOST_TERMS} terms")));
            }
            stack.push(term);
        }
        stack
            .pop()
            .filter(|_| stack.is_empty())
            .ok_or_else(|| Fault::Malformed("it does not give exactly one value".to_owned()))
    }

    fn read(&mut self, bank: &str, index: usize) -> Result<Term, Fault> {
        if bank == "PERFCNT" {
            return Err(Fault::Unavailable);
        }
        let lane = self
            .layout
            .lane(bank, index)
            .ok_or_else(|| Fault::Malformed(format!("reports of this GPU have no {bank} {index}")))?;
        let id = raw_id(bank, index);
        let term = Term { formula: Formula::value_of(&id), constant: None, degree: 1, ..Term::constant(0) };
        self.lanes.insert(id, lane);
        Ok(term)
    }

    fn named(&self, name: &str) -> Result<Term, Fault> {
        let known = self
            .device
            .variable(name)
            .map(|value| value.map(Term::constant))
            .or_else(|| self.counters.get(name).cloned());
        known.ok_or(Fault::UnknownName)?.ok_or(Fault::Unavailable)
    }
}

pub fn number(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}

fn operate(token: &str, left: Term, right: Term) -> Result<Term, Fault> {
    if let Some(value) = left.constant.zip(right.constant).and_then(|(left, right)| fold(token, left, right)) {
        return Ok(Term::constant(value));
    }
    let are_whole = left.is_whole && right.is_whole;
    let whole = |operator, left: Term, right| left.with(operator, right, are_whole).truncated();
    Ok(match token {
        "UADD" => whole(Operator::Add, left, right),
        "USUB" => Term { may_underflow: true, ..whole(Operator::Subtract, left, right) },
        "UMUL" => whole(Operator::Multiply, left, right),
        "UMIN" => whole(Operator::Min, left, right),
        // Cutting the left side too would change nothing, once the divisor is whole.
        "UDIV" => left.with(Operator::Quotient, right.truncated(), true),
        "FADD" => left.with(Operator::Add, right, false),
        "FSUB" => left.with(Operator::Subtract, right, false),
        "FMUL" => left.with(Operator::Multiply, right, false),
        "FDIV" => left.with(Operator::Ratio, right, false),
        "FMAX" => left.with(Operator::Max, right, false),
        "UGT" => left.with(Operator::Above, right, true),
        "ULT" => right.with(Operator::Above, left, true),
        _ if fold(token, 1, 1).is_some() => {
            return Err(Fault::Malformed(format!("{token} works only on device variables")));
        }
        _ => return Err(Fault::Malformed(format!("there is no operator {}", token.escape_debug()))),
    })
}

fn fold(token: &str, left: u64, right: u64) -> Option<u64> {
    match token {
        "UADD" => left.checked_add(right),
        "USUB" => left.checked_sub(right),
        "UMUL" => left.checked_mul(right),
        "UDIV" => Some(left.checked_div(right).unwrap_or(0)),
        "AND" => Some(left & right),
        "OR" => Some(left | right),
        "<<" => Some(left.unbounded_shl(right.min(64) as u32)),
        ">>" => Some(left.unbounded_shr(right.min(64) as u32)),
        "&&" => Some((left != 0 && right != 0).into()),
        "==" => Some((left == right).into()),
        "UGT" => Some((left > right).into()),
        "UGTE" => Some((left >= right).into()),
        "ULT" => Some((left < right).into()),
        "ULTE" => Some((left <= right).into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::super::device::Platform;
    use super::*;

    /// With `A n` having the nth value.
    fn result(equation: &str, is_whole: bool, values: &[f64]) -> f64 {
        let device = Device::fully_enabled(Platform::find(0x8a52, 64).unwrap());
        let mut scope =
            Scope { device: &device, layout: Layout::A32u40, counters: HashMap::new(), lanes: HashMap::new() };
        let term = scope.compile(equation).ok().unwrap().finished(is_whole);
        term.formula.evaluate(1, &mut |_, id| vec![values[scope.lanes[id] - 4]].into())[0]
    }

    #[test]
    fn integers_and_floats_convert_as_in_c() {
        assert_eq!(result("A 0 READ 2 FDIV  100 UMUL", false, &[3.0]), 150.0);
        assert_eq!(result("A 0 READ 2 UDIV 100 UMUL", false, &[3.0]), 100.0);
        assert_eq!(result("A 0 READ A 1 READ 2 FDIV UDIV", false, &[9.0, 5.0]), 4.0);
        assert_eq!(result("A 0 READ 4 FDIV", true, &[7.0]), 1.0);
        assert_eq!(["A 0 READ 0 UDIV", "A 0 READ 0 FDIV"].map(|equation| result(equation, false, &[7.0])), [0.0; 2]);
    }

    #[test]
    fn an_underflow_is_zero_unless_it_is_made_good() {
        assert_eq!(result("A 0 READ A 1 READ USUB 64 UMUL", true, &[5.0, 6.0]), 0.0);
        assert_eq!(result("A 0 READ A 1 READ FSUB 100 FDIV", false, &[5.0, 6.0]), 0.0);
        assert_eq!(result("A 0 READ A 1 READ USUB 10 UADD", true, &[5.0, 6.0]), 9.0);
    }

    #[test]
    fn a_clock_rate_over_ten_hours_does_not_overflow() {
        let (clocks, ticks) = (2.4e9 * 36_000.0, 19.2e6 * 36_000.0);
        assert_eq!(
            result(
                "A 0 READ 1000000000 UMUL A 1 READ 1000000000 UMUL $GpuTimestampFrequency UDIV UDIV",
                true,
                &[clocks, ticks]
            ),
            2.4e9
        );
    }

    #[test]
    fn masks_keep_all_their_bits() {
        assert_eq!(result("$XeCoreMask 1 63 << 1 OR AND 0x8000000000000001 ==", true, &[]), 1.0);
    }
}
