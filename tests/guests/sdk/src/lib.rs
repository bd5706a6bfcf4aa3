//! Transforms for the tests: each of the SDK's abilities, and each way to misbehave.

use std::cell::RefCell;
use std::collections::HashSet;
use std::hint::black_box;
use std::time::Duration;

use sluicebox_sdk::{
    Error, Message, Result, Statement, Typed, json, log, optional_setting, setting,
};

const SEEN: &str = "CREATE (:Seen {text: $text})";

/// Does what the message says, and then writes the message.
fn obey(message: &Message) -> Result<Statement> {
    let text = message.text()?;
    let (order, rest) = text.split_once(' ').unwrap_or((text, ""));
    let statement = Statement::new(SEEN).param("text", text);
    match order {
        "loop" => loop {
            black_box(());
        },
        "sleep" => std::thread::sleep(Duration::from_millis(rest.parse()?)),
        "grow" => _ = black_box(vec![0u8; rest.parse::<usize>()? << 20]),
        "recurse" => _ = recurse(0),
        "panic" => panic!("on purpose"),
        "exit" => std::process::exit(1),
        "reject" => return Err(Error::new("not\x1b[31m wanted")),
        "print" => (0..rest.parse()?).for_each(|n: u32| println!("printed {n} \x1b[2J")),
        "log" => log::warn!("{}", "x".repeat(rest.parse()?)),
        "return" => return Ok(statement.param("bulk", "x".repeat(rest.parse::<usize>()? << 20))),
        "overflow" => return Ok(statement.param("n", u64::MAX)),
        "read" => return Ok(statement.param("worked", std::fs::read(rest).is_ok())),
        "connect" => {
            return Ok(statement.param("worked", std::net::TcpStream::connect(rest).is_ok()));
        }
        "environment" => {
            return Ok(
                statement.param("worked", std::env::vars().count() + std::env::args().count() > 0)
            );
        }
        "query" => return Ok(Statement::new(rest.to_owned())),
        _ => {}
    }
    Ok(statement)
}

fn recurse(depth: u64) -> u64 {
    if black_box(false) { depth } else { black_box(recurse(depth + 1)) + 1 }
}

/// The same over the whole batch, without saying which message anything is about.
fn obey_all(messages: &[Message]) -> Result<Vec<Statement>> {
    messages.iter().map(obey).collect()
}

/// Keeps what it can of a batch.
fn sizes(messages: &[Message]) -> Vec<Result<Statement>> {
    let one = |message: &Message| match message.text()? {
        "reject" => Err(message.reject("not wanted")),
        _ => Ok(Statement::new("CREATE (:Batch {size: $size})")
            .param("size", messages.len())
            .for_message(message)),
    };
    messages.iter().map(one).collect()
}

fn twice(message: &Message) -> [Result<Statement>; 2] {
    [obey(message), obey(message)]
}

fn describe(message: &Message) -> Statement {
    let text = |bytes: Option<&[u8]>| bytes.map(|bytes| bytes.escape_ascii().to_string());
    let headers = message
        .headers
        .iter()
        .map(|header| format!("{:?}={:?}", text(Some(header.name)), text(header.value)));
    Statement::new("CREATE (m:Message) SET m = $fields").param(
        "fields",
        json!({
            "source": message.source, "topic": message.topic, "partition": message.partition,
            "offset": message.offset, "timestamp": message.timestamp, "key": text(message.key),
            "payload": text(message.payload), "headers": headers.collect::<Vec<_>>(),
            "last": text(message.header("h")),
        }),
    )
}

fn typed(_: &Message) -> Statement {
    let seconds = 1_700_000_000;
    let nanos = 123_456_789;
    Statement::new("CREATE (:Typed {bytes: $bytes, date: $date, localTime: $localTime, time: $time, local: $local, offset: $offset, zoned: $zoned, before: $before, duration: $duration, flat: $flat, solid: $solid, least: $least})")
        .param("bytes", Typed::Bytes(&[0, 255]))
        .param("date", Typed::Date { days: -1 })
        .param("localTime", Typed::LocalTime { nanos: 1 })
        .param("time", Typed::Time { nanos: 3_600_000_000_000, offset_seconds: -1800 })
        .param("local", Typed::LocalDateTime { seconds, nanos })
        .param("offset", Typed::DateTime { seconds, nanos, offset_seconds: 7200 })
        .param("zoned", Typed::ZonedDateTime { seconds, nanos: 0, zone: "Europe/Zagreb" })
        .param("before", Typed::from_epoch_millis(-1))
        .param("duration", Typed::Duration { months: 14, days: -2, seconds: 3, nanos: 500_000_000 })
        .param("flat", Typed::Point2d { srid: 4326, x: 16.0, y: 45.5 })
        .param("solid", Typed::Point3d { srid: 9157, x: 1.0, y: 2.0, z: 3.0 })
        .param("least", i64::MIN)
}

fn configured(_: &Message) -> Result<Statement> {
    let (label, times): (String, Option<u8>) = (setting("label")?, optional_setting("times")?);
    Ok(Statement::new(SEEN).param("text", label.repeat(times.unwrap_or(1).into())))
}

/// Uses a global as a cache, so it loses a write if its instance outlives a rollback.
fn once_each(message: &Message) -> Result<Option<Statement>> {
    thread_local! {
        static KNOWN: RefCell<HashSet<String>> = RefCell::default();
    }
    let text = message.text()?;
    KNOWN.with_borrow_mut(|known| known.insert(text.into())).then(|| obey(message)).transpose()
}

sluicebox_sdk::export!(obey, obey_all, sizes, twice, describe, typed, configured, once_each);
