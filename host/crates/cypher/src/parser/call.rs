//! Calls of functions and procedures.

use super::{GAP, Parser, Result};
use crate::ast::{Expr, LoopKind};

/// With no argument, or with only a time zone, these read the statement's clock.
const CLOCKS: &str = "timestamp date time localtime datetime localdatetime \
    local_time local_datetime zoned_time zoned_datetime";
pub(super) const NORMAL_FORMS: [&str; 4] = ["NFC", "NFD", "NFKC", "NFKD"];
const METRICS: [&str; 6] =
    ["COSINE", "DOT", "EUCLIDEAN", "EUCLIDEAN_SQUARED", "HAMMING", "MANHATTAN"];

impl Parser<'_> {
    /// Whether a dotted name and `(` come next.
    pub(super) fn sees_function(&self) -> bool {
        let mut ahead = 1;
        while self.peek(ahead).is(".") && self.peek(ahead + 1).is_name() {
            ahead += 2;
        }
        self.peek(ahead).is("(")
    }

    pub(super) fn function(&mut self) -> Result<Expr> {
        let written = self.dotted_name()?;
        let name = written.to_ascii_lowercase();
        self.notes.functions.insert(written);
        self.expect("(")?;
        match name.as_str() {
            "all" => return self.repeat(LoopKind::All, ")"),
            "any" => return self.repeat(LoopKind::Any, ")"),
            "none" => return self.repeat(LoopKind::None, ")"),
            "single" => return self.repeat(LoopKind::Single, ")"),
            "reduce" => {
                let (first, accumulator) = self.definition()?;
                self.expect(",")?;
                return self.repeat(LoopKind::Reduce(accumulator, first), ")");
            }
            "exists" if self.sees_pattern(0) => {
                let exists = self.operand()?;
                return self.expect(")").map(|()| exists);
            }
            "count" if self.sees("* )") => self.accept(1),
            "count" if self.sees(")") => return self.expected("`*` or an expression"),
            "trim" => return self.trim(),
            "allreduce" | "extract" | "normalize" | "property_exists" | "vector"
            | "vector_distance" | "vector_norm" => {
                self.unsupported(&format!("{name}()"));
                self.special_arguments(&name)?;
                return self.expect(")").map(|()| GAP);
            }
            _ => {}
        }
        let distinct = self.eat("DISTINCT");
        let arguments = self.list_until(")", Self::expression)?;
        let now = match &arguments[..] {
            [Expr::Map(entries)] => {
                entries.iter().all(|(key, _)| key.eq_ignore_ascii_case("timezone"))
            }
            other => other.is_empty(),
        };
        self.notes.reads_clock |=
            now && CLOCKS.split(' ').any(|clock| clock == name) || name.ends_with(".statement");
        Ok(Expr::Function { name: name.into(), distinct, arguments })
    }

    /// What follows CALL, where that is no subquery.
    pub(super) fn procedure_call(&mut self) -> Result<()> {
        self.unsupported("calling a procedure");
        let name = self.dotted_name()?;
        self.notes.procedures.insert(name);
        self.after("(", |parser| parser.list_until(")", Self::expression))?;
        if self.eat("YIELD") && !self.eat("*") {
            self.list(|parser| parser.name().and_then(|_| parser.after("AS", Self::variable)))?;
            self.after("WHERE", Self::expression)?;
        }
        Ok(())
    }

    /// Memgraph finds no function under a quoted name, so these parts count as keywords.
    fn dotted_name(&mut self) -> Result<String> {
        let start = self.at;
        let mut parts = vec![self.name()?];
        while self.eat(".") {
            parts.push(self.name()?);
        }
        self.notes.is_keyword[start..self.at].fill(true);
        Ok(parts.join("."))
    }

    /// `trim(text)`, or `trim(LEADING character FROM text)` with its parts optional.
    fn trim(&mut self) -> Result<Expr> {
        let is_variable = [")", ".", "+"].contains(&self.peek(1).text);
        let has_side = !is_variable && self.eat_any(&["BOTH", "LEADING", "TRAILING"]);
        let has_first = !self.sees("FROM") || !has_side && is_variable;
        let first = has_first.then(|| self.expression()).transpose()?;
        let has_from = self.after("FROM", Self::expression)?.is_some();
        if has_side || has_from {
            self.unsupported("trim() with FROM");
        }
        self.expect(")")?;
        Ok(Expr::Function {
            name: "trim".into(),
            distinct: false,
            arguments: Vec::from_iter(first),
        })
    }

    /// For the functions whose arguments are not all expressions.
    fn special_arguments(&mut self, function: &str) -> Result<()> {
        if function == "allreduce" {
            self.definition()?;
            self.expect(",")?;
        }
        self.expression()?;
        if matches!(function, "allreduce" | "extract") {
            self.after("|", Self::expression)?;
        }
        while self.eat(",") {
            let is_last = self.peek(1).is(")");
            match function {
                "property_exists" => _ = self.name()?,
                "normalize" if self.eat_any(&NORMAL_FORMS) => {}
                "vector_distance" | "vector_norm" if is_last && self.eat_any(&METRICS) => {}
                "vector" => {
                    self.expression()?;
                    self.expect(",")?;
                    self.value_type()?;
                }
                _ => _ = self.expression()?,
            }
        }
        Ok(())
    }
}
