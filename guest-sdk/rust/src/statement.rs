//! A Cypher statement and its parameters.

use std::borrow::Cow;

use serde::Serialize;

use crate::{
    Error, Json, Message, Result, encode,
    token::{self, Token},
};

/// Keep the query text fixed and pass values as parameters: they can never be read as Cypher,
/// and the host writes statements with one text together.
///
/// A value that Cypher cannot hold, such as an integer beyond 64 bits, rejects the message.
#[derive(Clone, Debug)]
pub struct Statement {
    pub(crate) query: Cow<'static, str>,
    pub(crate) origin: Option<u32>,
    pub(crate) error: Option<Error>,
    /// Encoded names and values, in turn.
    entries: Vec<u8>,
    entry_count: u32,
}

impl Statement {
    pub fn new(query: impl Into<Cow<'static, str>>) -> Self {
        Self {
            query: query.into(),
            origin: None,
            error: None,
            entries: Vec::with_capacity(256),
            entry_count: 0,
        }
    }

    /// Adds one parameter. A later one of the same name wins.
    #[must_use]
    pub fn param(mut self, name: &str, value: impl Serialize) -> Self {
        Token::Text(name).write(&mut self.entries);
        let added = encode::value(&value, &mut self.entries).map(|()| 1);
        self.count(added.map_err(|error| Error::new(format_args!("parameter {name}: {error}"))))
    }

    /// Adds each field of a struct, or entry of a map, as a parameter.
    #[must_use]
    pub fn params(mut self, fields: impl Serialize) -> Self {
        let added = encode::entries(&fields, &mut self.entries);
        self.count(added.map_err(|error| Error::new(format_args!("parameters: {error}"))))
    }

    /// In a function over the batch, says which message to blame if this statement fails.
    #[must_use]
    pub fn for_message(mut self, message: &Message) -> Self {
        self.origin = Some(message.index);
        self
    }

    pub fn query(&self) -> &str {
        &self.query
    }

    /// The parameters, for a unit test. A [`crate::Typed`] value appears as its debug text.
    pub fn parameters(&self) -> Result<Json> {
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        let mut encoded = Vec::new();
        self.write_parameters(&mut encoded);
        Ok(token::read_json(&mut encoded.as_slice())?)
    }

    pub(crate) fn write_parameters(&self, buffer: &mut Vec<u8>) {
        Token::Map(self.entry_count).write(buffer);
        buffer.extend_from_slice(&self.entries);
    }

    fn count(mut self, added: Result<u32>) -> Self {
        match added {
            Ok(count) => self.entry_count += count,
            Err(error) => self.error = self.error.or(Some(error)),
        }
        self
    }
}
