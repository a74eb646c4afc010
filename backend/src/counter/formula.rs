//! The formula engine. Maxima, derived counters and every scale of a plot are formulas.
//!
//! A formula is evaluated on whole columns: each input is one value for every interval. NaN means missing. It spreads
//! to the result, and so does a division by zero.

use std::fmt;

use serde::{Deserialize, Serialize};

pub use parse::{FormulaError, is_id, is_word_character};

mod evaluate;
mod parse;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Min,
    Max,
    /// 1 if the left side is greater, else 0.
    Above,
    /// Division in which a divisor of zero gives zero, as Intel's equations define it.
    Ratio,
    /// A ratio cut to a whole number. It is exact for whole operands, also when the left one is a product too large
    /// for a float.
    Quotient,
    /// Adds counts. A counter whose formula is one of these is a count itself, and has a rate and a value per frame.
    Sum,
}

impl Operator {
    /// How each operator is written. Those with a name are written as functions of two arguments.
    const SPELLINGS: [(Self, &str); 10] = [
        (Self::Add, "+"),
        (Self::Subtract, "-"),
        (Self::Multiply, "*"),
        (Self::Divide, "/"),
        (Self::Min, "min"),
        (Self::Max, "max"),
        (Self::Above, "above"),
        (Self::Ratio, "ratio"),
        (Self::Quotient, "quotient"),
        (Self::Sum, "sum"),
    ];
}

/// What a formula asks of a counter over an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The sum of a count, or the mean of anything else.
    Value,
    /// `seconds(id)`: the time that the counter's samples cover.
    Seconds,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Formula {
    Number(f64),
    Input(Measure, String),
    Binary(Operator, Box<Formula>, Box<Formula>),
}

impl Formula {
    pub fn value_of(id: &str) -> Self {
        Self::Input(Measure::Value, id.to_owned())
    }

    pub fn with(self, operator: Operator, right: Self) -> Self {
        Self::Binary(operator, Box::new(self), Box::new(right))
    }

    /// The counters that it reads, in order of appearance and with repeats.
    pub fn inputs(&self) -> Vec<&str> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Input(_, id) => vec![id],
            Self::Binary(_, left, right) => [left.inputs(), right.inputs()].concat(),
        }
    }

    fn precedence(&self) -> u8 {
        match self {
            Self::Binary(Operator::Add | Operator::Subtract, ..) => 0,
            Self::Binary(Operator::Multiply | Operator::Divide, ..) => 1,
            _ => 2,
        }
    }
}

/// Writes text that parses back to the same formula.
impl fmt::Display for Formula {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Input(Measure::Value, id) => write!(out, "{id}"),
            Self::Input(Measure::Seconds, id) => write!(out, "seconds({id})"),
            Self::Binary(operator, left, right) if self.precedence() == 2 => {
                write!(out, "{}({left}, {right})", Operator::SPELLINGS[*operator as usize].1)
            }
            Self::Binary(operator, left, right) => {
                let side =
                    |side: &Self, needs_brackets| if needs_brackets { format!("({side})") } else { side.to_string() };
                let left = side(left, left.precedence() < self.precedence());
                let right = side(right, right.precedence() <= self.precedence());
                write!(out, "{left} {} {right}", Operator::SPELLINGS[*operator as usize].1)
            }
        }
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.to_string()
    }
}

impl TryFrom<String> for Formula {
    type Error = FormulaError;

    fn try_from(text: String) -> Result<Self, FormulaError> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn result(text: &str) -> f64 {
        let input = &mut |measure, id: &str| match (measure, id) {
            (Measure::Seconds, _) => vec![0.5].into(),
            (_, "a.x") => vec![6.0].into(),
            _ => vec![f64::NAN].into(),
        };
        text.parse::<Formula>().unwrap().evaluate(1, input)[0]
    }

    #[test]
    fn arithmetic_follows_the_usual_order() {
        assert_eq!(result("1 + a.x * 2 - 4 / 2"), 11.0);
        assert_eq!(result("a.x - 2 - 1"), 3.0);
        assert_eq!(result("(1 + a.x) * 2e3 / seconds(a.x)"), 28_000.0);
    }

    #[test]
    fn missing_inputs_and_division_by_zero_give_no_value() {
        assert!(result("0 * b.missing").is_nan());
        assert!(result("a.x / (a.x - 6)").is_nan());
    }

    #[test]
    fn functions_keep_missing_inputs_missing() {
        assert_eq!(result("min(a.x, 4) + max(a.x, 4) + above(a.x, 6) + ratio(a.x, 0) + quotient(a.x, 4)"), 11.0);
        for (_, name) in &Operator::SPELLINGS[4..] {
            assert!(
                result(&format!("{name}(b.missing, 0)")).is_nan() && result(&format!("{name}(1, b.missing)")).is_nan()
            );
        }
    }

    #[test]
    fn a_quotient_is_exact_beyond_a_float_and_beyond_64_bits() {
        assert_eq!(result("quotient(999999999999 * 1e9, 1000000000001)"), 999_999_999.0);
        assert_eq!(result("quotient(4503599627370497 * 4503599627370495, 4503599627370496)"), 4_503_599_627_370_495.0);
    }

    #[test]
    fn errors_name_the_place() {
        let error = |text: &str| text.parse::<Formula>().unwrap_err().to_string();
        assert_eq!(error("a.x + "), "expected a number, a counter or ( at character 7 of the formula");
        assert_eq!(error("(a.x"), "expected ) at character 5 of the formula");
        assert_eq!(error("a.x 3"), "expected an operator at character 5 of the formula");
        assert!(error(&"(".repeat(100_000)).contains("shorter"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn text_round_trips(formula in formulas()) {
            prop_assert_eq!(formula.to_string().parse::<Formula>().unwrap(), formula);
        }
    }

    fn formulas() -> impl Strategy<Value = Formula> {
        let leaf = prop_oneof![
            (0.0..1e12).prop_map(Formula::Number),
            Just(Formula::value_of("pm.SM_A.sm__x.sum")),
            Just(Formula::Input(Measure::Seconds, "a.b".into())),
        ];
        let operators = Operator::SPELLINGS.map(|(operator, _)| operator);
        leaf.prop_recursive(4, 16, 2, move |inner| {
            (inner.clone(), 0..operators.len(), inner)
                .prop_map(move |(left, index, right)| left.with(operators[index], right))
        })
    }
}
