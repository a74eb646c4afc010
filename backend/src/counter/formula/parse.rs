//! Reads infix formulas: numbers, counter ids, `seconds(id)`, `+ - * /`, functions and brackets.

use std::str::FromStr;

use super::{Formula, Measure, Operator};

/// Bounds the depth of the parser and of everything that walks a formula.
const LONGEST_TEXT: usize = 4000;
const DEEPEST_NESTING: usize = 200;

#[derive(Debug, thiserror::Error)]
#[error("expected {expected} at character {position} of the formula")]
pub struct FormulaError {
    expected: &'static str,
    position: usize,
}

pub fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}

/// Whether `text` can be a counter's id. Ids start with a letter, so that no spreadsheet takes one for a formula.
pub fn is_id(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic()) && text.chars().all(is_word_character)
}

impl FromStr for Formula {
    type Err = FormulaError;

    fn from_str(text: &str) -> Result<Self, FormulaError> {
        if text.len() > LONGEST_TEXT {
            return Err(FormulaError { expected: "a shorter text", position: LONGEST_TEXT });
        }
        let mut parser = Parser { text, rest: text, depth: 0 };
        let formula = parser.sum()?;
        if parser.rest.is_empty() { Ok(formula) } else { Err(parser.expected("an operator")) }
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn expected(&self, expected: &'static str) -> FormulaError {
        FormulaError { expected, position: self.text.len() - self.rest.len() + 1 }
    }

    fn take(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn take_word<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        self.rest = self.rest.trim_start();
        let rest = self.rest.trim_start_matches(is_word_character);
        let word = read(&self.rest[..self.rest.len() - rest.len()])?;
        self.rest = rest;
        Some(word)
    }

    fn take_id(&mut self) -> Option<&'a str> {
        self.take_word(|word| is_id(word).then_some(word))
    }

    fn chain(
        &mut self,
        operators: [(char, Operator); 2],
        operand: fn(&mut Self) -> Result<Formula, FormulaError>,
    ) -> Result<Formula, FormulaError> {
        let mut formula = operand(self)?;
        while let Some((_, operator)) = operators.into_iter().find(|(symbol, _)| self.take(*symbol)) {
            formula = formula.with(operator, operand(self)?);
        }
        Ok(formula)
    }

    fn sum(&mut self) -> Result<Formula, FormulaError> {
        self.chain([('+', Operator::Add), ('-', Operator::Subtract)], Self::product)
    }

    fn product(&mut self) -> Result<Formula, FormulaError> {
        self.chain([('*', Operator::Multiply), ('/', Operator::Divide)], Self::operand)
    }

    fn operand(&mut self) -> Result<Formula, FormulaError> {
        if self.depth == DEEPEST_NESTING {
            return Err(self.expected("fewer brackets"));
        }
        self.depth += 1;
        let operand = match self.take('-') {
            true => self.operand().map(|operand| Formula::Number(0.0).with(Operator::Subtract, operand)),
            false => self.unsigned_operand(),
        };
        self.depth -= 1;
        operand
    }

    fn unsigned_operand(&mut self) -> Result<Formula, FormulaError> {
        let bracketed = if self.take('(') {
            self.sum()?
        } else if let Some(word) = self.take_id() {
            if !self.take('(') {
                return Ok(Formula::value_of(word));
            }
            self.arguments(word)?
        } else {
            let number = self.take_word(|word| word.parse().ok().filter(|number: &f64| number.is_finite()));
            return number.map(Formula::Number).ok_or_else(|| self.expected("a number, a counter or ("));
        };
        if self.take(')') { Ok(bracketed) } else { Err(self.expected(")")) }
    }

    fn arguments(&mut self, function: &str) -> Result<Formula, FormulaError> {
        if function == "seconds" {
            let id = self.take_id().ok_or_else(|| self.expected("a counter"))?;
            return Ok(Formula::Input(Measure::Seconds, id.to_owned()));
        }
        let known = Operator::SPELLINGS.into_iter().find(|(_, name)| *name == function);
        let (operator, _) = known.ok_or_else(|| self.expected("a known function before ("))?;
        let left = self.sum()?;
        if self.take(',') { Ok(left.with(operator, self.sum()?)) } else { Err(self.expected(",")) }
    }
}
