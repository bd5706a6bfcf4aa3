//! One message, as a transform sees it.

use std::fmt::Display;

use serde::Deserialize;

use crate::error::{Blame, Error, Result};

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Message<'a> {
    /// `kafka`, `pulsar` or `file`.
    pub source: &'a str,
    /// For a file, its name.
    pub topic: &'a str,
    pub partition: i32,
    /// For a file, the line number. For Pulsar, how many messages the stream read before it.
    pub offset: i64,
    /// For Pulsar, the message id, as `ledger:entry:index`.
    pub id: Option<&'a str>,
    /// Milliseconds since 1970. Lines of a file have none.
    pub timestamp: Option<i64>,
    pub key: Option<&'a [u8]>,
    /// `None` for a tombstone.
    pub payload: Option<&'a [u8]>,
    /// In order. A name may repeat.
    pub headers: Vec<Header<'a>>,
    /// As JSON, where the stream has decoded them by their schemas.
    pub decoded_key: Option<&'a [u8]>,
    pub decoded_value: Option<&'a [u8]>,
    pub(crate) index: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Header<'a> {
    pub name: &'a [u8],
    pub value: Option<&'a [u8]>,
}

impl<'a> Message<'a> {
    /// A message for a unit test. Set its other fields as the test needs.
    pub fn new(payload: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let payload = Some(payload.as_ref());
        Self { payload, ..Self::default() }
    }

    /// The payload as UTF-8 text, or the decoded value as JSON.
    pub fn text(&self) -> Result<&'a str> {
        std::str::from_utf8(self.bytes()?)
            .map_err(|error| self.reject(format_args!("the payload is not UTF-8 text: {error}")))
    }

    /// The payload read as JSON, or the decoded value. An integer beyond 64 bits is an error rather than a rounded
    /// float, unless `T` ignores it or declares it a float.
    pub fn json<T: Deserialize<'a>>(&self) -> Result<T> {
        self.read("payload", self.bytes()?)
    }

    /// The same for the key.
    pub fn key_json<T: Deserialize<'a>>(&self) -> Result<T> {
        self.read(
            "key",
            self.decoded_key.or(self.key).ok_or_else(|| self.reject("the message has no key"))?,
        )
    }

    fn read<T: Deserialize<'a>>(&self, part: &str, bytes: &'a [u8]) -> Result<T> {
        jiter::serde::from_slice(bytes).map_err(|error| {
            let cause = match error {
                jiter::serde::Error::Syntax(jiter::JsonError { index: 0, .. }) => {
                    "it does not start as JSON does".into()
                }
                _ => error.description(bytes),
            };
            let advice =
                if cause.starts_with("number out of range") { "; send it as text" } else { "" };
            self.reject(format_args!("the {part} is not the expected JSON: {cause}{advice}"))
        })
    }

    /// The value of the last header with this name.
    pub fn header(&self, name: &str) -> Option<&'a [u8]> {
        let mut headers = self.headers.iter();
        headers.rfind(|header| header.name == name.as_bytes())?.value
    }

    /// An error that names this message.
    pub fn reject(&self, reason: impl Display) -> Error {
        Error::blaming(Blame::Message(self.index), reason)
    }

    fn bytes(&self) -> Result<&'a [u8]> {
        self.decoded_value.or(self.payload).ok_or_else(|| {
            self.reject("the message is a tombstone; check `message.payload` before reading it")
        })
    }
}
