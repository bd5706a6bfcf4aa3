//! The functions that README.md describes.

use std::sync::atomic::{AtomicI64, Ordering};

use sluicebox_sdk::{Json, Message, Result, Statement, Typed, log, optional_setting, setting};

const QUERY: &str = "RETURN $v";

fn value(value: impl serde::Serialize) -> Statement {
    Statement::new(QUERY).param("v", value)
}

fn fields(message: &Message) -> Statement {
    let Message { source, topic, partition, offset, timestamp, .. } = *message;
    let headers = message.headers.iter();
    let headers: Vec<_> = headers
        .map(|header| (String::from_utf8_lossy(header.name), header.value.map(Typed::Bytes)))
        .collect();
    let bytes = [message.key, message.payload, message.header("h")].map(|b| b.map(Typed::Bytes));
    value((source, topic, partition, offset, timestamp, bytes, headers))
}

fn values(_: &Message) -> [Statement; 4] {
    let seconds = 1_700_000_000;
    let nanos = 123_000_000;
    [
        value((i64::MIN, i64::MAX, 2.0, -0.5, f64::INFINITY, "é\"\n😀", true, ())),
        value([
            Typed::Date { days: -1 },
            Typed::LocalTime { nanos: 3_723_000_004_000 },
            Typed::Time { nanos: 3_600_000_000_000, offset_seconds: -1800 },
            Typed::LocalDateTime { seconds, nanos },
            Typed::DateTime { seconds, nanos, offset_seconds: 7200 },
            Typed::ZonedDateTime { seconds, nanos, zone: "Europe/Zagreb" },
            Typed::from_epoch_millis(-1),
        ]),
        value([
            Typed::Duration { months: 14, days: -2, seconds: 3, nanos: 500_000_000 },
            Typed::Point2d { srid: 4326, x: 16.0, y: 45.5 },
            Typed::Point3d { srid: 9157, x: 1.0, y: 2.0, z: 3.0 },
        ]),
        value(std::collections::BTreeMap::from([("deep", [Typed::Bytes(&[0, 255])])])),
    ]
}

fn echo(message: &Message) -> Result<Statement> {
    Ok(value(message.json::<Json>()?))
}

fn keyed(message: &Message) -> Result<Statement> {
    Ok(value(message.key_json::<Json>()?))
}

fn explode() {
    panic!("on purpose"); // The test looks for this line.
}

fn obey(message: &Message) -> Result<Vec<Statement>> {
    static COUNT: AtomicI64 = AtomicI64::new(0);
    match message.text()? {
        "none" => return Ok(vec![]),
        "two" => return Ok(vec![value(1), Statement::new("RETURN 2")]),
        "reject" => return Err(message.reject("not wanted")),
        "explode" => explode(),
        "log" => log::warn!("careful"),
        _ => {}
    }
    Ok(vec![value(COUNT.fetch_add(1, Ordering::Relaxed))])
}

fn whole(messages: &[Message]) -> Vec<Result<Statement>> {
    let one = |message: &Message| match message.text()? {
        "reject" => Err(message.reject("not wanted")),
        _ => Ok(value(messages.len()).for_message(message)),
    };
    messages.iter().map(one).collect()
}

fn configured(_: &Message) -> Result<Statement> {
    Ok(value([setting("first")?, optional_setting("second")?.unwrap_or("default".to_owned())]))
}

sluicebox_sdk::export!(fields, values, echo, keyed, obey, whole, configured);
