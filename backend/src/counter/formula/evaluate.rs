//! Evaluates a formula on whole columns, in loops that compile to the widest vector code that the CPU has.

use std::borrow::Cow;

use multiversion::multiversion;

use super::{Formula, Measure, Operator};

/// Below this, a float holds every whole number.
const EXACT_LIMIT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

enum Operand<'a> {
    Number(f64),
    Column(Cow<'a, [f64]>),
}

impl Operand<'_> {
    fn into_column(self, length: usize) -> Vec<f64> {
        match self {
            Self::Number(number) => vec![number; length],
            Self::Column(column) => column.into_owned(),
        }
    }

    fn at(&self, row: usize) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Column(column) => column[row],
        }
    }
}

impl Formula {
    /// The result for each of `length` intervals, given a column of that length for each input.
    pub fn evaluate<'a>(&self, length: usize, input: &mut impl FnMut(Measure, &str) -> Cow<'a, [f64]>) -> Vec<f64> {
        self.operand(length, input).into_column(length)
    }

    fn operand<'a>(&self, length: usize, input: &mut impl FnMut(Measure, &str) -> Cow<'a, [f64]>) -> Operand<'a> {
        let (operator, left, right) = match self {
            Self::Number(number) => return Operand::Number(*number),
            Self::Input(measure, id) => return Operand::Column(input(*measure, id)),
            Self::Binary(operator, left, right) => (*operator, &**left, right.operand(length, input)),
        };
        let result = match (operator, left) {
            (Operator::Quotient, Self::Binary(Operator::Multiply, first, second)) => {
                quotient_of_product(&first.operand(length, input), &second.operand(length, input), &right, length)
            }
            _ => apply(operator, left.operand(length, input), &right, length),
        };
        Operand::Column(result.into())
    }
}

/// Clocks times 10⁹ pass what a float holds within milliseconds, and 64 bits within seconds.
fn quotient_of_product(first: &Operand<'_>, second: &Operand<'_>, divisor: &Operand<'_>, length: usize) -> Vec<f64> {
    let borrowed = match first {
        Operand::Number(number) => Operand::Number(*number),
        Operand::Column(column) => Operand::Column(Cow::Borrowed(column)),
    };
    let products = apply(Operator::Multiply, borrowed, second, length);
    let has_large = products.iter().fold(false, |has_large, product| has_large | (*product >= EXACT_LIMIT));
    let mut quotients = apply(Operator::Quotient, Operand::Column(products.into()), divisor, length);
    for (row, quotient) in quotients.iter_mut().enumerate().take(if has_large { length } else { 0 }) {
        let whole = |operand: &Operand<'_>| {
            Some(operand.at(row)).filter(|number| (1.0..u64::MAX as f64).contains(number) && number.fract() == 0.0)
        };
        if let (Some(first), Some(second), Some(divisor)) = (whole(first), whole(second), whole(divisor)) {
            *quotient = (u128::from(first as u64) * u128::from(second as u64) / u128::from(divisor as u64)) as f64;
        }
    }
    quotients
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2+fma", "x86_64+sse4.1"))]
fn apply(operator: Operator, left: Operand<'_>, right: &Operand<'_>, length: usize) -> Vec<f64> {
    // Adding `0 * x` makes a result missing when x is, without a branch.
    match operator {
        Operator::Add | Operator::Sum => each(left, right, length, |a, b| a + b),
        Operator::Subtract => each(left, right, length, |a, b| a - b),
        Operator::Multiply => each(left, right, length, |a, b| a * b),
        Operator::Divide => each(left, right, length, |a, b| if b == 0.0 { f64::NAN } else { a / b }),
        Operator::Min => each(left, right, length, |a, b| (if a < b { a } else { b }) + 0.0 * a),
        Operator::Max => each(left, right, length, |a, b| (if a > b { a } else { b }) + 0.0 * a),
        Operator::Above => each(left, right, length, |a, b| (if a > b { 1.0 } else { 0.0 }) + 0.0 * (a + b)),
        Operator::Ratio => each(left, right, length, |a, b| if b == 0.0 { 0.0 * a } else { a / b }),
        Operator::Quotient => each(left, right, length, |a, b| if b == 0.0 { 0.0 * a } else { (a / b).trunc() }),
    }
}

#[inline(always)]
fn each(left: Operand<'_>, right: &Operand<'_>, length: usize, operate: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    let mut results = left.into_column(length);
    match right {
        Operand::Number(b) => {
            for a in &mut results {
                *a = operate(*a, *b);
            }
        }
        Operand::Column(column) => {
            for (a, b) in results.iter_mut().zip(&**column) {
                *a = operate(*a, *b);
            }
        }
    }
    results
}
