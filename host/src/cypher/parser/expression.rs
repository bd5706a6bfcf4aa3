//! Operators, by precedence.

use super::{Parser, Result};
use crate::cypher::ast::{Expr, Operator, Operator::*};
use crate::value::Value;

const NOT: u8 = 4;
const COMPARISON: u8 = 5;
const PREDICATE: u8 = 6;
const SIGN: u8 = 10;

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
    ("+", Add, 7),
    ("-", Subtract, 7),
    ("*", Multiply, 8),
    ("/", Divide, 8),
    ("%", Modulo, 8),
    ("^", Power, 9),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.binding(0)
    }

    /// An expression whose operators bind at least as tightly as `least`.
    fn binding(&mut self, least: u8) -> Result<Expr> {
        self.nested(|parser| {
            let mut left = parser.prefix(least)?;
            while let Some(joined) = parser.infix(&mut left, least)? {
                parser.deepen()?;
                left = joined;
            }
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
            self.at += usize::from(self.sees("+") && self.peek(1).is_number());
            self.postfix()
        }
    }

    /// Takes `left` into the next operation, if there is one.
    fn infix(&mut self, left: &mut Expr, least: u8) -> Result<Option<Expr>> {
        let mut take = || std::mem::replace(left, Expr::Literal(Value::Null));
        if least <= PREDICATE && self.eat("IS NULL") {
            return Ok(Some(Expr::Operation(IsNull, vec![take()])));
        }
        if least <= PREDICATE && self.eat("IS NOT NULL") {
            return Ok(Some(Expr::Operation(Not, vec![Expr::Operation(IsNull, vec![take()])])));
        }
        let Some((operator, strength)) = self.operator(least) else { return Ok(None) };
        let mut operands = vec![take(), self.binding(strength + 1)?];
        // `a < b < c` means `a < b AND b < c`. Copying `b` is cheap only if it is simple.
        if strength == COMPARISON
            && let Some((second, _)) = self.operator_if(|other| other == COMPARISON)
        {
            let simple = |value: &Expr| {
                matches!(value, Expr::Variable(_) | Expr::Parameter(_) | Expr::Literal(_))
            };
            if !simple(if let Expr::Property(subject, _) = &operands[1] {
                subject
            } else {
                &operands[1]
            }) {
                return self.fail("join these comparisons with AND");
            }
            let second =
                Expr::Operation(second, vec![operands[1].clone(), self.binding(PREDICATE)?]);
            if self.operator_if(|other| other == COMPARISON).is_some() {
                return self.fail("join these comparisons with AND");
            }
            operands = vec![Expr::Operation(operator, operands), second];
            return Ok(Some(Expr::Operation(And, operands)));
        }
        Ok(Some(Expr::Operation(operator, operands)))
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
            } else if self.sees(":") {
                return Ok(Expr::HasLabels(subject.into(), self.names("&")?));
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
