//! How lists of clauses are joined: UNION, NEXT, WHEN and braces.

use super::{Parser, Result};
use crate::ast::{Clause, Query};

impl Parser<'_> {
    pub(super) fn query(&mut self) -> Result<Query> {
        let query = self.union_or_when()?;
        while self.sees("NEXT") {
            self.compose("NEXT");
            self.union_or_when()?;
        }
        Ok(query)
    }

    /// Reads what `body` reads, and the `}` after it.
    pub(super) fn subquery(&mut self, body: fn(&mut Self) -> Result<Query>) -> Result<Query> {
        self.subqueries += 1;
        let query = body(self)?;
        self.subqueries -= 1;
        self.expect("}").map(|()| query)
    }

    pub(super) fn clauses(&mut self) -> Result<Vec<Clause>> {
        let mut clauses = Vec::new();
        while let (start, Some(clause)) = (self.at, self.nested(Self::clause)?) {
            self.notes.clause_starts.extend((self.depth == 0).then_some(start));
            clauses.push(clause);
            if let Some(Clause::Return(_) | Clause::Finish) = clauses.last() {
                break;
            }
        }
        if clauses.is_empty() {
            self.expected("a clause such as MATCH, MERGE or CREATE")
        } else {
            Ok(clauses)
        }
    }

    fn union_or_when(&mut self) -> Result<Query> {
        if !self.sees("WHEN") {
            return self.union();
        }
        let mut parts = Vec::new();
        while self.sees("WHEN") {
            self.compose("WHEN");
            self.expression()?;
            self.expect("THEN")?;
            parts.push(self.part()?);
        }
        parts.extend(self.after("ELSE", Self::part)?);
        Ok(Query { parts, distinct: false })
    }

    fn union(&mut self) -> Result<Query> {
        let mut query = Query::single(self.part()?);
        while self.eat("UNION") {
            let distinct = self.eat("DISTINCT") || !self.eat("ALL");
            if query.parts.len() > 1 && distinct != query.distinct {
                return self.fail("UNION and UNION ALL cannot be mixed");
            }
            query.distinct = distinct;
            query.parts.push(self.part()?);
        }
        Ok(query)
    }

    fn part(&mut self) -> Result<Vec<Clause>> {
        if !self.sees("{") {
            return self.clauses();
        }
        self.compose("{");
        let mut inner = self.nested(Self::query)?;
        self.expect("}").map(|()| inner.parts.swap_remove(0))
    }

    /// Moves past a `joiner` of Cypher 25, which the tree cannot hold.
    fn compose(&mut self, joiner: &str) {
        self.unsupported(if joiner == "{" { "a query in braces" } else { joiner });
        self.notes.is_composed |= self.subqueries == 0;
        self.accept(1);
    }
}
