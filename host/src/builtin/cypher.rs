//! `builtin.cypher`: one statement for each message, with the message's parts as variables.

use anyhow::{Result, bail, ensure};

use super::{Options, Strategy, Writer};
use crate::cypher::{Kind, QueryCache, Rules, Token, quote, tokenize};
use crate::decode::{self, Decoder};
use crate::embedded::{self, Objection};
use crate::message::Message;
use crate::value::{Temporal, Text, Value, Zone};

const EXAMPLE: &str = "MERGE (b:Bike {serial: event.serial})";

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Value,
    Key,
    Header,
    Timestamp,
}

pub struct Template {
    query: String,
    /// Those that it names.
    parts: Vec<Part>,
    /// The fields of the value that it reads, unless it uses that as a whole.
    fields: Option<Vec<Text>>,
    skips_tombstones: bool,
}

impl Part {
    fn parameter(self) -> &'static str {
        match self {
            Self::Value => "event",
            Self::Key => "key",
            Self::Header => "header",
            Self::Timestamp => "timestamp",
        }
    }
}

impl Template {
    pub fn new(options: &mut Options, rules: &Rules) -> Result<Self> {
        let template = options.required("query", EXAMPLE);
        let is_old = options.is_old();
        let names = options.bindings();
        let event = if options.flag("bind_value_as_event", true) { "event" } else { "" };
        let template = template?;
        QueryCache::new(rules.clone()).exact(template).map_err(anyhow::Error::msg)?;
        let tokens = tokenize(template)?;
        if let Some(parameter) = tokens.iter().find(|token| token.kind == Kind::Parameter) {
            bail!(
                "the query uses {}, but here the message is the variable `event`, as in {EXAMPLE}",
                parameter.text
            );
        }

        let mut bound = vec![
            (event, Part::Value),
            (&names.value, Part::Value),
            (&names.key, Part::Key),
            (&names.header, Part::Header),
            (&names.timestamp, Part::Timestamp),
        ];
        bound.retain(|(name, _)| !name.is_empty());
        bound.dedup();
        ensure!(
            !bound.is_empty(),
            "at least one part of the message must stay bound; give `bind_value_as` a name"
        );
        let is_named = |(name, _): &(&str, _)| {
            tokens.iter().any(|token| token.is_name() && token.name() == *name)
        };
        let mut used: Vec<_> = bound.iter().copied().filter(is_named).collect();
        used.extend(used.is_empty().then_some(bound[0]));
        let item = |(name, part): &(&str, Part)| {
            format!(
                "${} AS {}",
                part.parameter(),
                if *name == "event" { (*name).into() } else { quote(name) }
            )
        };
        let values: Vec<_> =
            used.iter().filter(|(_, part)| *part == Part::Value).map(|(name, _)| *name).collect();
        let mut parts: Vec<_> = used.iter().map(|(_, part)| *part).collect();
        parts.dedup();
        let query =
            format!("WITH {} {template}", used.iter().map(item).collect::<Vec<_>>().join(", "));
        if let Some(Objection::Mistake(cause)) = embedded::objection(&query) {
            bail!("the graph would refuse the query: {cause}");
        }
        Ok(Self { query, parts, fields: fields_read(&tokens, &values), skips_tombstones: is_old })
    }
}

fn fields_read(tokens: &[Token], variables: &[&str]) -> Option<Vec<Text>> {
    let mut fields = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match &tokens[index + 1..] {
            _ if !token.is_name() || !variables.contains(&&*token.name()) => {}
            [dot, field, ..] if dot.is(".") && field.is_name() => fields.push(field.name().into()),
            _ => return None,
        }
    }
    Some(fields)
}

/// In UTC.
pub fn timestamp(message: &Message) -> std::result::Result<Value, String> {
    let at = |millis: i64| {
        Temporal::datetime(
            millis.div_euclid(1000),
            millis.rem_euclid(1000) * 1_000_000,
            Some(Zone::UTC),
        )
    };
    Ok(message.timestamp.map(at).transpose()?.into())
}

impl Strategy for Template {
    fn write(
        &self,
        message: &Message,
        decoder: &Decoder,
        writer: &mut Writer,
    ) -> decode::Result<()> {
        if self.skips_tombstones && message.payload.is_none() {
            return Ok(());
        }
        let mut parameters = Vec::with_capacity(self.parts.len());
        for part in &self.parts {
            let value = match part {
                Part::Value => decoder.value(message, self.fields.as_deref())?,
                Part::Key => decoder.key(message)?,
                Part::Header => Decoder::headers(message).into(),
                Part::Timestamp => timestamp(message)?,
            };
            parameters.push((Text::new_static(part.parameter()), value));
        }
        writer.whole(&self.query, parameters.into());
        Ok(())
    }
}
