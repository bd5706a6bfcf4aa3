//! Operators, by precedence.

use super::call::NORMAL_FORMS;
use super::label::Context;
use super::{GAP, Parser, Result};
use crate::ast::{Expr, Operator, Operator::*};
use crate::limits;
use crate::value::Value;

const NOT: u8 = 4;
const COMPARISON: u8 = 5;
const PREDICATE: u8 = 6;
const SUM: u8 = 7;
const SIGN: u8 = 10;

/// A chain of operators leaves this much of the nesting limit to its operands.
const SPARE_DEPTH: usize = 20;

/// A higher number binds tighter.
const INFIX: [(&str, Operator, u8); 20] = [
    ("OR", Or, 1),
    ("XOR", Xor, 2),
    ("AND", And, 3),
    ("=", Equal, COMPARISON),
    ("<>", NotEqual, COMPARISON),
    ("<", Less, COMPARISON),
    ("<=", LessOrEqual, COMPARISON),
    (">", Greater, COMPARISON),
    (">=", GreaterOrEqual, COMPARISON),
    ("IN", In, PREDICATE),
    ("STARTS WITH", StartsWith, PREDICATE),
    ("ENDS WITH", EndsWith, PREDICATE),
    ("CONTAINS", Contains, PREDICATE),
    ("=~", Matches, PREDICATE),
    ("+", Add, SUM),
    ("-", Subtract, SUM),
    ("*", Multiply, 8),
    ("/", Divide, 8),
    ("%", Modulo, 8),
    ("^", Power, 9),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.binding(0)
    }

    /// What follows WHEN in `CASE subject`: a value, or a comparison that lacks its left side.
    pub(super) fn case_test(&mut self) -> Result<Expr> {
        let mut subject = GAP;
        let is_arithmetic = self.sees("+") || self.sees("-");
        if is_arithmetic || self.infix(&mut subject, COMPARISON)?.is_none() {
            return self.expression();
        }
        self.unsupported("a WHEN with a comparison");
        Ok(GAP)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    fn binding(&mut self, least: u8) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.depth;
            let mut left = parser.prefix(least)?;
            let mut ands = Vec::new();
            while let (at, Some(joined)) = (parser.at, parser.infix(&mut left, least)?) {
                left = joined;
                if parser.tokens[at].is("AND") {
                    ands.push(at);
                } else {
                    ands.clear();
                }
                parser.depth += 1;
                // A graph server takes a chain of any length, but the tree's height is bounded.
                if parser.depth > limits::QUERY_DEPTH - SPARE_DEPTH {
                    parser.unsupported("a chain of so many operators");
                    parser.depth = start;
                    left = GAP;
                }
            }
            parser.last_ands = ands;
            Ok(left)
        })
    }

    fn prefix(&mut self, least: u8) -> Result<Expr> {
        if least <= NOT && self.eat("NOT") {
            Ok(Expr::Operation(Not, vec![self.binding(NOT)?]))
        } else if self.sees("-") && self.peek(1).is_number() {
            self.at += 1;
            self.number("-")
        } else if self.eat("-") {
            Ok(Expr::Operation(Negate, vec![self.binding(SIGN)?]))
        } else {
            if self.eat("+") && !self.peek(0).is_number() {
                self.unsupported("`+` as a sign");
            }
            self.postfix()
        }
    }

    /// Takes `left` into the next operation, if there is one.
    fn infix(&mut self, left: &mut Expr, least: u8) -> Result<Option<Expr>> {
        let mut take = || std::mem::replace(left, GAP);
        if least <= PREDICATE && self.eat("IS NULL") {
            return Ok(Some(Expr::Operation(IsNull, vec![take()])));
        }
        if least <= PREDICATE && self.eat("IS NOT NULL") {
            return Ok(Some(Expr::Operation(Not, vec![Expr::Operation(IsNull, vec![take()])])));
        }
        if self.unsupported_infix(least)? {
            return Ok(Some(GAP));
        }
        let Some((operator, strength)) = self.operator(least) else { return Ok(None) };
        let operands = vec![take(), self.binding(strength + 1)?];
        if strength == COMPARISON {
            self.comparisons(operator, operands).map(Some)
        } else {
            Ok(Some(Expr::Operation(operator, operands)))
        }
    }

    /// `a < b < c` means `a < b AND b < c`.
    fn comparisons(&mut self, first: Operator, operands: Vec<Expr>) -> Result<Expr> {
        let is_comparison = |strength| strength == COMPARISON;
        let Some((second, _)) = self.operator_if(is_comparison) else {
            return Ok(Expr::Operation(first, operands));
        };
        let last = self.binding(PREDICATE)?;
        let middle = match &operands[1] {
            Expr::Property(subject, _) => subject,
            other => other,
        };
        // Copying the middle is cheap only if it is simple.
        let mut fits = matches!(middle, Expr::Variable(_) | Expr::Parameter(_) | Expr::Literal(_));
        while self.operator_if(is_comparison).is_some() {
            self.binding(PREDICATE)?;
            fits = false;
        }
        if !fits {
            self.unsupported("this chain of comparisons (join them with AND)");
            return Ok(GAP);
        }
        let second = Expr::Operation(second, vec![operands[1].clone(), last]);
        Ok(Expr::Operation(And, vec![Expr::Operation(first, operands), second]))
    }

    /// Reads an operator that the tree cannot hold, and its right side. False if none comes next.
    fn unsupported_infix(&mut self, least: u8) -> Result<bool> {
        for (symbols, strength) in [("||", SUM), ("! =", COMPARISON)] {
            if least <= strength && self.sees(symbols) {
                self.unsupported(&format!("`{}`", symbols.replace(' ', "")));
                self.eat(symbols);
                return self.binding(strength + 1).map(|_| true);
            }
        }
        if least > PREDICATE || !self.sees(": :") && !self.sees("IS") {
            return Ok(false);
        }
        self.unsupported("this predicate");
        self.eat_any(&["IS NOT", "IS"]);
        if self.eat_any(&[": :", "TYPED"]) {
            self.value_type()?;
        } else if self.eat_any(&NORMAL_FORMS) || self.sees("NORMALIZED") {
            self.expect("NORMALIZED")?;
        } else {
            self.eat("LABELED");
            self.label_expression(Context::Predicate)?;
        }
        Ok(true)
    }

    fn operator(&mut self, least: u8) -> Option<(Operator, u8)> {
        self.operator_if(|strength| strength >= least)
    }

    fn operator_if(&mut self, fits: impl Fn(u8) -> bool) -> Option<(Operator, u8)> {
        if matches!(self.peek(0).text, "" | "," | ")" | "]" | "}") {
            return None;
        }
        let found = INFIX.iter().find(|(phrase, _, strength)| fits(*strength) && self.eat(phrase));
        found.map(|(_, operator, strength)| (*operator, *strength))
    }

    /// An operand with its properties, subscripts and labels.
    pub(super) fn postfix(&mut self) -> Result<Expr> {
        let mut subject = self.operand()?;
        loop {
            subject = if self.eat(".") {
                Expr::Property(subject.into(), self.name()?)
            } else if self.eat("[") {
                self.subscript(subject)?
            } else if !self.sees(": :") && self.eat(":") {
                let labels = self.label_expression(Context::Predicate)?;
                return Ok(Expr::HasLabels(subject.into(), labels.names));
            } else {
                return Ok(subject);
            };
            self.deepen()?;
        }
    }

    fn subscript(&mut self, subject: Expr) -> Result<Expr> {
        let from = if self.sees("..") { Expr::Literal(Value::Int(0)) } else { self.expression()? };
        let subscript = if self.eat("..") {
            let to = if self.sees("]") {
                Expr::Literal(Value::Int(i32::MAX.into()))
            } else {
                self.expression()?
            };
            Expr::Operation(Slice, vec![subject, from, to])
        } else {
            Expr::Operation(Index, vec![subject, from])
        };
        self.expect("]")?;
        Ok(subscript)
    }
}
