//! Commands about indexes and uniqueness constraints on nodes.

use super::{Parser, Result};
use crate::ast::{SchemaAction, SchemaCommand};
use crate::value::Text;

impl Parser<'_> {
    pub(super) fn schema_command(&mut self) -> Result<Option<SchemaCommand>> {
        if self.peek(2).is("=") {
            return Ok(None);
        }
        let unique = self.peek(1).is("CONSTRAINT") || self.peek(1).is("CONSTRAINTS");
        let action = if self.eat("CREATE INDEX")
            || self.eat("CREATE RANGE INDEX")
            || self.eat("CREATE CONSTRAINT")
        {
            self.schema_definition(unique)?
        } else if self.eat("DROP INDEX") || self.eat("DROP CONSTRAINT") {
            SchemaAction::Drop { name: self.name()?, if_present: self.eat("IF EXISTS") }
        } else if self.eat("SHOW INDEXES") || self.eat("SHOW CONSTRAINTS") {
            SchemaAction::Show
        } else {
            return Ok(None);
        };
        self.expect_end()?;
        Ok(Some(SchemaCommand { unique, action }))
    }

    fn schema_definition(&mut self, unique: bool) -> Result<SchemaAction> {
        let unnamed = self.sees("FOR (") || self.sees("IF NOT") || self.sees("ON");
        let name = (!unnamed).then(|| self.name()).transpose()?;
        let if_missing = self.eat("IF NOT EXISTS");
        if !self.eat("FOR (") || self.sees(")") {
            return self.expected("`FOR (n:Label)`");
        }
        let variable = self.name()?;
        self.expect(":")?;
        let label = self.name()?;
        self.expect(if unique { ") REQUIRE" } else { ") ON" })?;
        let key = |parser: &mut Self| -> Result<Text> {
            if parser.name()? != variable {
                return parser.fail(format!("expected a property of `{variable}`"));
            }
            parser.expect(".")?;
            parser.name()
        };
        let keys = if self.eat("(") {
            self.list(key).and_then(|keys| self.expect(")").map(|()| keys))?
        } else {
            vec![key(self)?]
        };
        if unique {
            self.expect("IS UNIQUE")?;
        }
        Ok(SchemaAction::Create { name, if_missing, label, keys })
    }
}
