//! Builds statements. Names from a record go in backticks, and its values in parameters.

use indexmap::IndexSet;

use crate::cypher::quote;
use crate::decode;
use crate::transform::{Emitted, Output};
use crate::value::{Map, Text, Value};

pub type Result<T = ()> = std::result::Result<T, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Match,
    Merge,
    Create,
}

#[derive(Default)]
pub struct Writer {
    queries: IndexSet<String, foldhash::fast::RandomState>,
    statements: Vec<Emitted>,
    origin: usize,
    /// The statement that is being built.
    text: String,
    parameters: Vec<(Text, Value)>,
    /// It has a clause that writes, so one that reads needs a WITH before it.
    is_writing: bool,
}

impl Writer {
    /// Of a message that fails, nothing is kept.
    pub fn for_message(
        &mut self,
        index: usize,
        write: impl FnOnce(&mut Self) -> decode::Result<()>,
    ) -> decode::Result<()> {
        let before = self.statements.len();
        self.origin = index;
        write(self).inspect_err(|_| {
            self.statements.truncate(before);
            (self.text, self.parameters, self.is_writing) = Default::default();
        })
    }

    pub fn into_output(self) -> Output {
        Output {
            queries: self.queries.into_iter().collect(),
            statements: self.statements,
            rejections: Vec::new(),
        }
    }

    pub fn whole(&mut self, query: &str, parameters: Map) {
        let query = self
            .queries
            .get_index_of(query)
            .unwrap_or_else(|| self.queries.insert_full(query.into()).0);
        self.statements.push(Emitted { query, parameters, origin: Some(self.origin) });
    }

    /// Ends the statement that is being built. One that changes nothing is left out.
    pub fn finish(&mut self) {
        let mut text = std::mem::take(&mut self.text);
        let parameters = std::mem::take(&mut self.parameters);
        if std::mem::take(&mut self.is_writing) {
            self.whole(text.trim_start(), parameters.into());
        }
        text.clear();
        self.text = text;
    }

    pub fn node(&mut self, verb: Verb, variable: &str, labels: &[Text], keys: &Map) -> Result {
        self.clause(verb);
        self.text.extend(["(", variable]);
        self.names(labels)?;
        self.keys(keys)?;
        self.text.push(')');
        Ok(())
    }

    /// `function` is `id` or `elementId`.
    pub fn node_by_id(&mut self, variable: &str, function: &str, id: Value) {
        self.clause(Verb::Match);
        self.text.extend(["(", variable, ")"]);
        self.with_id(variable, function, id);
    }

    /// Narrows the MATCH before it.
    pub fn with_id(&mut self, variable: &str, function: &str, id: Value) {
        self.text.extend([" WHERE ", function, "(", variable, ") = "]);
        self.parameter(id);
    }

    /// The relationship `r`, from `a` to `b`.
    pub fn link(&mut self, verb: Verb, kind: &Text, keys: &Map) -> Result {
        self.clause(verb);
        self.text.push_str("(a)-[r");
        self.names(std::slice::from_ref(kind))?;
        self.keys(keys)?;
        self.text.push_str("]->(b)");
        Ok(())
    }

    /// Of the relationships that were found, it keeps any one.
    fn only_one(&mut self) {
        self.text.push_str(" WITH r LIMIT 1");
    }

    /// With `replace`, all its other properties go.
    pub fn set(&mut self, variable: &str, properties: Map, replace: bool) -> Result {
        properties.iter().try_for_each(|(name, value)| check_property(name, value))?;
        if replace || !properties.is_empty() {
            self.write([" SET ", variable, if replace { " = " } else { " += " }]);
            self.parameter(properties.into());
        }
        Ok(())
    }

    /// The same for `r`; with `only_one`, for any one of those that were found.
    pub fn set_link(&mut self, properties: Map, replace: bool, only_one: bool) -> Result {
        if only_one && (replace || !properties.is_empty()) {
            self.only_one();
        }
        self.set("r", properties, replace)
    }

    pub fn relabel(&mut self, variable: &str, added: &[Text], removed: &[Text]) -> Result {
        for (clause, labels) in [(" SET ", added), (" REMOVE ", removed)] {
            if !labels.is_empty() {
                self.write([clause, variable]);
                self.names(labels)?;
            }
        }
        Ok(())
    }

    pub fn delete(&mut self, variable: &str, detach: bool) {
        self.write([if detach { " DETACH DELETE " } else { " DELETE " }, variable]);
    }

    pub fn delete_link(&mut self, only_one: bool) {
        if only_one {
            self.only_one();
        }
        self.delete("r", false);
    }

    fn clause(&mut self, verb: Verb) {
        match verb {
            Verb::Match if self.is_writing => self.text.push_str(" WITH * MATCH "),
            Verb::Match => self.text.push_str(" MATCH "),
            Verb::Merge => self.write([" MERGE "]),
            Verb::Create => self.write([" CREATE "]),
        }
    }

    fn write<const N: usize>(&mut self, parts: [&str; N]) {
        self.text.extend(parts);
        self.is_writing = true;
    }

    fn names(&mut self, names: &[Text]) -> Result {
        names.iter().try_for_each(|name| {
            self.text.push(':');
            self.name(name)
        })
    }

    fn keys(&mut self, keys: &Map) -> Result {
        for (index, (name, value)) in keys.iter().enumerate() {
            if value.is_null() {
                return Err(format!("the key `{name:.100}` is null"));
            }
            check_property(name, value)?;
            self.text.push_str(if index == 0 { " {" } else { ", " });
            self.name(name)?;
            self.text.push_str(": ");
            self.parameter(value.clone());
        }
        self.text.extend((!keys.is_empty()).then_some('}'));
        Ok(())
    }

    /// Neo4j reads a `\u` escape even in backticks, and could take it for the closing one.
    fn name(&mut self, name: &str) -> Result {
        if name.is_empty() || name.contains('\0') || name.contains("\\u") {
            return Err(format!(
                "{name:.100?} cannot be a name: it is empty, or has a zero byte or `\\u`"
            ));
        }
        self.text.push_str(&quote(name));
        Ok(())
    }

    fn parameter(&mut self, value: Value) {
        let name = smol_str::format_smolstr!("p{}", self.parameters.len());
        self.text.extend(["$", &name]);
        self.parameters.push((name, value));
    }
}

fn check_property(name: &str, value: &Value) -> Result {
    let is_nested = |item: &Value| matches!(item, Value::Map(_) | Value::List(_) | Value::Null);
    match value {
        Value::Map(_) => Err(format!("`{name:.100}` is a map, which a property cannot hold")),
        Value::List(items) if items.iter().any(is_nested) => Err(format!(
            "`{name:.100}` is a list with a map, a list or null in it, which a property cannot hold"
        )),
        _ => Ok(()),
    }
}
