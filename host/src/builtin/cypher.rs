//! `builtin.cypher`: one statement per JSON message, with the message as `event`.

use anyhow::{Context, Result, bail};

use crate::cypher::{Kind, QueryCache, Rules, Token, tokenize};
use crate::letter::{Stage, Verdict};
use crate::message::Message;
use crate::transform::{Emitted, Fault, Instance, Output, Settings, Transform};
use crate::value::{Map, Text, Value};

const EXAMPLE: &str = "--set query='MERGE (b:Bike {serial: event.serial})'";

#[derive(Clone)]
pub struct Template {
    query: String,
    /// The fields that the template reads, unless it uses `event` as a whole.
    fields: Option<Vec<Text>>,
}

impl Template {
    pub fn new(settings: &Settings, rules: &Rules) -> Result<Self> {
        if let Some(key) = settings.keys().find(|key| *key != "query") {
            bail!("builtin.cypher has no setting {key}; it takes only {EXAMPLE}");
        }
        let template =
            settings.get("query").with_context(|| format!("builtin.cypher needs {EXAMPLE}"))?;
        QueryCache::new(rules.clone()).exact(template).map_err(anyhow::Error::msg)?;
        let tokens = tokenize(template)?;
        if let Some(parameter) = tokens.iter().find(|token| token.kind == Kind::Parameter) {
            bail!(
                "the query uses {}, but here the message is the variable `event`, as in {EXAMPLE}",
                parameter.text
            );
        }
        Ok(Self { query: format!("WITH $event AS event {template}"), fields: fields_read(&tokens) })
    }

    fn parameters(&self, message: &Message) -> Result<Map, String> {
        let read = |payload| Value::from_json(payload, self.fields.as_deref());
        let event = message.payload.as_deref().map(read).transpose();
        Ok([(
            "event",
            event.map_err(|cause| format!("cannot read the payload as JSON: {cause}"))?.into(),
        )]
        .into())
    }
}

fn fields_read(tokens: &[Token]) -> Option<Vec<Text>> {
    let mut fields = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match &tokens[index + 1..] {
            _ if !token.is_name() || token.name() != "event" => {}
            [dot, field, ..] if dot.is(".") && field.is_name() => fields.push(field.name().into()),
            _ => return None,
        }
    }
    Some(fields)
}

impl Transform for Template {
    fn instantiate(&self) -> Result<Box<dyn Instance>, Fault> {
        Ok(Box::new(self.clone()))
    }
}

impl Instance for Template {
    fn apply(&mut self, messages: &[Message]) -> Result<Output, Fault> {
        let mut output = Output { queries: vec![self.query.clone()], ..Output::default() };
        for (index, message) in messages.iter().enumerate() {
            match self.parameters(message) {
                Ok(parameters) => {
                    output.statements.push(Emitted { query: 0, parameters, origin: Some(index) })
                }
                Err(cause) => {
                    output.rejections.push((index, Verdict { stage: Stage::Decode, cause }))
                }
            }
        }
        Ok(output)
    }
}
