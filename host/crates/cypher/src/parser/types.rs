//! The names of types, as in `x IS :: LIST<INTEGER NOT NULL>`. The tree holds none.

use super::{Parser, Result};

/// A phrase comes before any that it starts with.
const NAMES: &str = "ANY PROPERTY VALUE,ANY RELATIONSHIP,ANY VERTEX,ANY VALUE,ANY NODE,ANY EDGE,ANY MAP,ANY,\
    PROPERTY VALUE,SIGNED INTEGER,LOCAL DATETIME,LOCAL TIME,ZONED DATETIME,ZONED TIME,TIMESTAMP,TIME,\
    NOTHING,NULL,BOOL,BOOLEAN,VARCHAR,STRING,UUID,INT,INT8,INT16,INT32,INT64,INTEGER,INTEGER8,INTEGER16,\
    INTEGER32,INTEGER64,FLOAT,FLOAT32,FLOAT64,DATE,DURATION,POINT,NODE,VERTEX,RELATIONSHIP,EDGE,MAP,\
    PATH,PATHS,LIST,ARRAY,VECTOR";
const TIME_ZONES: [&str; 4] =
    ["WITH TIME ZONE", "WITH TIMEZONE", "WITHOUT TIME ZONE", "WITHOUT TIMEZONE"];

impl Parser<'_> {
    pub(super) fn value_type(&mut self) -> Result<()> {
        self.nested(|parser| {
            parser.type_name()?;
            while parser.eat_joining_bar() {
                parser.type_name()?;
            }
            Ok(())
        })
    }

    fn type_name(&mut self) -> Result<()> {
        let has_time_zone = self.sees("TIME") || self.sees("TIMESTAMP");
        let is_vector = self.sees("VECTOR");
        if !NAMES.split(',').any(|name| self.eat(name)) {
            // Memgraph writes a member of an enum as `Status::Open`.
            return self.name().map(drop);
        }
        if has_time_zone {
            self.eat_any(&TIME_ZONES);
        }
        if self.eat("<") {
            self.value_type()?;
            self.expect(">")?;
        }
        if is_vector && self.eat("(") {
            self.without_variables(Self::operand)?;
            self.after(",", Self::value_type)?;
            self.expect(")")?;
        }
        while self.eat_any(&["NOT NULL", "!", "LIST", "ARRAY"]) {}
        Ok(())
    }
}
