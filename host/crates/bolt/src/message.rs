//! What client and server say to each other.

use std::{io, sync::Arc};

use super::{frame, malformed, packstream};
use crate::value::{Map, Text, Value};

#[derive(Clone, Debug)]
pub enum Request {
    Hello(Map),
    Logon(Map),
    Reset,
    Begin(Map),
    Run {
        query: Arc<str>,
        parameters: Map,
        extra: Map,
    },
    Pull(Portion),
    /// Runs a result on, unread.
    Discard(Portion),
    Logoff,
    Goodbye,
    /// Asks where to send statements, given the address that the client used.
    Route {
        context: Map,
        extra: Map,
    },
    Commit,
    Rollback,
}

/// How many records of which result. -1 means all, and the latest.
#[derive(Clone, Copy, Debug)]
pub struct Portion {
    pub count: i64,
    pub result: i64,
}

impl Portion {
    pub const ALL: Self = Self { count: -1, result: -1 };
}

/// A statement's result.
#[derive(Default)]
pub struct Rows {
    pub columns: Vec<Text>,
    pub records: Vec<Arc<[Value]>>,
    /// Counts such as `nodes-created`.
    pub changes: Map,
}

#[derive(Debug)]
pub enum Response {
    Success(Map),
    Record(Arc<[Value]>),
    Ignored,
    Failure(Failure),
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// Such as `Neo.ClientError.Statement.SyntaxError`.
    pub code: String,
    pub message: String,
}

impl Failure {
    pub fn new(code: &str, message: impl ToString) -> Self {
        Self { code: code.into(), message: message.to_string() }
    }

    pub fn is_memgraphs(&self) -> bool {
        self.code.starts_with("Memgraph.")
    }

    /// From a server of ours that is closing between transactions. It has run nothing of the
    /// flight, which can therefore go to its successor.
    pub const CLOSING: &str = "Sluicebox.TransientError.General.Closing";
}

impl Request {
    pub(super) fn write(&self, output: &mut Vec<u8>) {
        let latest = |portion: Portion| vec![Map::from([("n", portion.count.into())]).into()];
        let (tag, fields) = match self.clone() {
            Self::Hello(extra) => (0x01, vec![extra.into()]),
            Self::Logon(login) => (0x6A, vec![login.into()]),
            Self::Reset => (0x0F, vec![]),
            Self::Begin(extra) => (0x11, vec![extra.into()]),
            Self::Run { query, parameters, extra } => {
                (0x10, vec![Value::Text(query.into()), parameters.into(), extra.into()])
            }
            Self::Pull(portion) => (0x3F, latest(portion)),
            Self::Discard(portion) => (0x2F, latest(portion)),
            Self::Logoff => (0x6B, vec![]),
            Self::Goodbye => (0x02, vec![]),
            Self::Route { context, extra } => {
                (0x66, vec![context.into(), Vec::new().into(), extra.into()])
            }
            Self::Commit => (0x12, vec![]),
            Self::Rollback => (0x13, vec![]),
        };
        write(tag, &fields, false, output);
    }

    pub(super) fn read(message: &[u8]) -> io::Result<Self> {
        let (tag, fields) = packstream::read_message(message).map_err(malformed)?;
        Ok(match (tag, &fields[..]) {
            (0x01, [Value::Map(extra)]) => Self::Hello(extra.clone()),
            (0x6A, [Value::Map(login)]) => Self::Logon(login.clone()),
            (0x0F, []) => Self::Reset,
            (0x11, [Value::Map(extra)]) => Self::Begin(extra.clone()),
            (0x10, [Value::Text(query), Value::Map(parameters), Value::Map(extra)]) => Self::Run {
                query: query.clone().into(),
                parameters: parameters.clone(),
                extra: extra.clone(),
            },
            (0x3F | 0x2F, [Value::Map(extra)]) => {
                let [count, result] =
                    ["n", "qid"].map(|key| extra.field(key).as_int().unwrap_or(-1));
                (if tag == 0x3F { Self::Pull } else { Self::Discard })(Portion { count, result })
            }
            (0x6B, []) => Self::Logoff,
            (0x02, []) => Self::Goodbye,
            (0x66, [Value::Map(context), ..]) => {
                Self::Route { context: context.clone(), extra: Map::default() }
            }
            (0x12, []) => Self::Commit,
            (0x13, []) => Self::Rollback,
            _ => return Err(malformed(format_args!("request {tag:#04x}"))),
        })
    }
}

impl Response {
    pub(super) fn write(self, bolt_4: bool, output: &mut Vec<u8>) {
        let write = |tag, fields: &[Value], output| write(tag, fields, bolt_4, output);
        match self {
            Self::Success(metadata) => write(0x70, &[metadata.into()], output),
            Self::Record(values) => write(0x71, &[Value::List(values)], output),
            Self::Ignored => write(0x7E, &[], output),
            Self::Failure(Failure { code, message }) => {
                write(
                    0x7F,
                    &[Map::from([("code", code.into()), ("message", message.into())]).into()],
                    output,
                );
            }
        }
    }

    pub(super) fn read(message: &[u8]) -> io::Result<Self> {
        let (tag, fields) = packstream::read_message(message).map_err(malformed)?;
        Ok(match (tag, &fields[..]) {
            (0x70, [Value::Map(metadata)]) => Self::Success(metadata.clone()),
            (0x71, [Value::List(values)]) => Self::Record(values.clone()),
            (0x7E, []) => Self::Ignored,
            (0x7F, [Value::Map(metadata)]) => {
                let text = |key| metadata.field(key).as_text();
                Self::Failure(Failure {
                    // Bolt 5.7 renamed the field.
                    code: text("neo4j_code").or(text("code")).unwrap_or_default().into(),
                    message: text("message").unwrap_or_default().into(),
                })
            }
            _ => return Err(malformed(format_args!("response {tag:#04x}"))),
        })
    }
}

fn write(tag: u8, fields: &[Value], bolt_4: bool, output: &mut Vec<u8>) {
    let mut message = packstream::Writer { bytes: Vec::with_capacity(512), bolt_4 };
    packstream::write_structure(tag, fields, &mut message);
    frame::write(&message.bytes, output);
}
