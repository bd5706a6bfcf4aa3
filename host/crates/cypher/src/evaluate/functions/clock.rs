//! Makes dates and times: from the clock, from text, from a map, or from one another.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use regex_lite::Regex;

use super::calendar::{Parts, resolve};
use super::{Context, Signatures};
use crate::evaluate::error::{Result, bad_value, unsupported};
use crate::value::{Map, Temporal, Value, Zone};

pub const SIGNATURES: Signatures = &[
    ("timestamp", 0..=0),
    ("date time localtime datetime localdatetime", 0..=1),
    ("datetime.fromepochmillis", 1..=1),
    ("datetime.fromepoch date.truncate datetime.truncate localdatetime.truncate", 2..=2),
];

const DATE: &str =
    r"(?<year>\d{4})(?:-(?<month>\d\d)(?:-(?<day>\d\d))?|(?<month2>\d\d)(?<day2>\d\d))?";
const TIME: &str = r"(?<hour>\d\d)(?::(?<minute>\d\d)(?::(?<second>\d\d)(?:\.(?<fraction>\d{1,9}))?)?|(?<minute2>\d\d)(?<second2>\d\d)?)?(?<offset>Z|[+-]\d\d(?::?\d\d)?)?";

/// The fields of a map, from the largest. Each needs the one before it.
const FIELDS: [&str; 6] = ["year", "month", "day", "hour", "minute", "second"];
const FRACTIONS: [(&str, i64); 3] =
    [("millisecond", 1_000_000), ("microsecond", 1000), ("nanosecond", 1)];

pub fn call(name: &str, arguments: &[Value], context: &dyn Context) -> Result<Option<Value>> {
    let kind = name.split('.').next().unwrap_or(name);
    let parts = match (name, arguments) {
        ("timestamp", _) => return Ok(Some(context.now().as_millisecond().into())),
        ("datetime.fromepochmillis", [Value::Int(millis)]) => {
            at(Timestamp::from_millisecond(*millis)?, Zone::UTC)
        }
        ("datetime.fromepoch", [Value::Int(seconds), Value::Int(nanos)]) => {
            Parts::of(&Temporal::datetime(*seconds, *nanos, Some(Zone::UTC))?)
        }
        (_, [Value::Text(unit), Value::Temporal(temporal)]) if name.ends_with("truncate") => {
            truncate(kind, unit, Parts::of(temporal))?
        }
        _ if kind != name => return unsupported(format_args!("{name}() with these arguments")),
        (_, []) => at(context.now(), Zone::UTC),
        (_, [Value::Text(text)]) => parse(kind, text)?,
        (_, [Value::Map(fields)]) => assemble(kind, fields, context.now())?,
        (_, [Value::Temporal(temporal)]) => match Parts::of(temporal) {
            Parts { time: None, .. } if kind != "date" => {
                return bad_value(format_args!("{name}() cannot take a {}", temporal.type_name()));
            }
            parts => parts,
        },
        _ => return Ok(None),
    };
    Ok(Some(whole(kind, parts, &arguments.first().cloned().into())?.into()))
}

/// `kind` is the function that would read this ISO 8601 text, such as `date`.
pub fn read(kind: &str, text: &str) -> Result<Temporal> {
    whole(kind, parse(kind, text)?, &text.into())
}

fn whole(kind: &str, parts: Parts, given: &Value) -> Result<Temporal> {
    let time = parts.time.unwrap_or_default();
    let zone = parts.zone.clone().unwrap_or(Zone::UTC);
    let made = match (kind, parts.local(), &zone) {
        ("date", Some(local), _) => Temporal::Date(local.date()),
        ("localdatetime", Some(local), _) => Temporal::LocalDateTime(local),
        ("datetime", Some(local), _) => {
            Temporal::DateTime(resolve(local, &zone, parts.offset)?, zone)
        }
        ("localtime", ..) => Temporal::LocalTime(time),
        ("time", _, Zone::Fixed(offset)) => Temporal::Time(time, *offset),
        _ => return unsupported(format_args!("{kind}({given})")),
    };
    Ok(made)
}

fn at(instant: Timestamp, zone: Zone) -> Parts {
    Parts::of(&Temporal::DateTime(instant, zone))
}

fn is_zoned(kind: &str) -> bool {
    matches!(kind, "time" | "datetime")
}

fn zone(text: &str) -> Result<Zone> {
    static OFFSET: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([+-])(\d\d)(?::?([0-5]\d))?$").unwrap());
    let Some(found) = OFFSET.captures(text) else {
        return Ok(if text == "Z" { Zone::UTC } else { Zone::named(text)? });
    };
    let number =
        |group| found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0);
    Ok(Zone::fixed((number(2) * 3600 + number(3) * 60) * if &found[1] == "-" { -1 } else { 1 })?)
}

/// The common forms of ISO 8601.
fn parse(kind: &str, text: &str) -> Result<Parts> {
    static FORMS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [DATE, TIME, &format!(r"{DATE}(?:T{TIME}(?:\[(?<zone>[^\]]+)\])?)?")]
            .map(|form| Regex::new(&format!("^{form}$")).unwrap())
    });
    let (form, example) = match kind {
        "date" => (0, "2024-03-09"),
        "time" | "localtime" => (1, "17:30:00"),
        _ => (2, "2024-03-09T17:30:00"),
    };
    let unreadable =
        || bad_value(format_args!("{kind}() cannot read {text:?}; write it like {example}"));
    let Some(found) = FORMS[form].captures(text) else { return unreadable() };
    let group = |name: &str| {
        found.name(name).or_else(|| found.name(&format!("{name}2"))).map(|found| found.as_str())
    };
    let numbers = FIELDS.map(|name| group(name).and_then(|digits| digits.parse().ok()));
    let nanos = format!("{:0<9}", group("fraction").unwrap_or_default()).parse().unwrap_or(0);

    let mut parts = from_numbers(numbers, nanos)?;
    let offset = group("offset").map(zone).transpose()?;
    let named = group("zone").map(Zone::named).transpose()?;
    parts.offset = if let Some(Zone::Fixed(offset)) = offset { Some(offset) } else { None };
    parts.zone = named.or(offset);
    match (&parts.zone, parts.offset, parts.local()) {
        (Some(_), ..) if !is_zoned(kind) => unreadable(),
        (_, _, Some(_)) if numbers[3].is_some() && numbers[2].is_none() => unreadable(),
        (Some(zone), Some(offset), Some(local))
            if zone.rules().to_offset(offset.to_timestamp(local)?) != offset =>
        {
            bad_value(format_args!("the offset and the zone in {text:?} do not agree"))
        }
        _ => Ok(parts),
    }
}

fn from_numbers(
    [year, month, day, hour, minute, second]: [Option<i64>; 6],
    nanos: i64,
) -> Result<Parts> {
    fn narrow<T: TryFrom<i64>>(number: i64) -> Result<T> {
        number
            .try_into()
            .or_else(|_| bad_value(format_args!("{number} is out of range for a date or a time")))
    }
    let date = |year| -> Result<_> {
        Ok(Date::new(narrow(year)?, narrow(month.unwrap_or(1))?, narrow(day.unwrap_or(1))?)?)
    };
    let time = Time::new(
        narrow(hour.unwrap_or(0))?,
        narrow(minute.unwrap_or(0))?,
        narrow(second.unwrap_or(0))?,
        narrow(nanos)?,
    )?;
    Ok(Parts { date: year.map(date).transpose()?, time: Some(time), ..Parts::default() })
}

fn assemble(kind: &str, given: &Map, now: Timestamp) -> Result<Parts> {
    let refuse = || unsupported(format_args!("{kind}({given})"));
    let mut fields: Vec<_> =
        given.iter().map(|(key, value)| (key.to_ascii_lowercase(), value)).collect();
    let zone = match fields.extract_if(.., |(key, _)| key == "timezone").next() {
        Some((_, Value::Text(text))) => Some(zone(text)?),
        Some(_) => return refuse(),
        None => None,
    };
    let instant = |instant| Ok(at(instant, zone.clone().unwrap_or(Zone::UTC)));
    match (&fields.iter().map(|(key, value)| (key.as_str(), *value)).collect::<Vec<_>>()[..], kind)
    {
        ([], _) if zone.is_some() => return instant(now),
        _ if zone.is_some() && !is_zoned(kind) => return refuse(),
        ([("epochmillis", Value::Int(millis))], "datetime") => {
            return instant(Timestamp::from_millisecond(*millis)?);
        }
        ([("epochseconds", Value::Int(seconds))], "datetime") => {
            return instant(Timestamp::from_second(*seconds)?);
        }
        ([("datetime", Value::Temporal(source))], "datetime") => {
            return match (&**source, &zone) {
                (Temporal::DateTime(moment, _), Some(_)) => instant(*moment),
                (Temporal::LocalDateTime(_), _) => Ok(Parts { zone, ..Parts::of(source) }),
                (Temporal::DateTime(..), None) => Ok(Parts::of(source)),
                _ => refuse(),
            };
        }
        _ => {}
    }

    let mut numbers = [None; 6];
    let mut nanos = 0;
    let mut fractions = 0;
    for (key, value) in &fields {
        let fraction = FRACTIONS.iter().find(|(name, _)| name == key);
        match (FIELDS.iter().position(|name| name == key), fraction, value) {
            (Some(index), _, Value::Int(number)) => numbers[index] = Some(*number),
            (_, Some((_, scale)), Value::Int(number @ 0..1_000_000_000)) => {
                (nanos, fractions) = (number * scale, fractions + 1)
            }
            (None, None, Value::Temporal(source))
                if key == "date"
                    && fields.iter().all(|(key, _)| !FIELDS[..3].contains(&key.as_str())) =>
            {
                let Some(date) = Parts::of(source).date else { return refuse() };
                numbers[..3].copy_from_slice(
                    &[date.year().into(), date.month().into(), date.day().into()].map(Some),
                );
            }
            _ => return refuse(),
        }
    }
    let (first, most) = match kind {
        "date" => (0, 3),
        "time" | "localtime" => (3, 6),
        _ => (0, 6),
    };
    let end = first + numbers[first..most].iter().take_while(|number| number.is_some()).count();
    let unbroken = end > first && numbers.iter().flatten().count() == end - first;
    if !unbroken || fractions > usize::from(end == 6) {
        return refuse();
    }
    Ok(Parts { zone, ..from_numbers(numbers, nanos)? })
}

fn truncate(kind: &str, unit: &str, parts: Parts) -> Result<Parts> {
    let (Some(date), time) = (parts.date, parts.time.filter(|_| kind != "date")) else {
        return bad_value("there is no date to truncate");
    };
    let (date, time) = match (unit, time) {
        ("year", _) => (date.first_of_year(), None),
        ("month", _) => (date.first_of_month(), None),
        ("week", _) => (date.iso_week_date().first_of_week()?.date(), None),
        ("day", _) => (date, None),
        ("hour", Some(time)) => (date, Some(Time::new(time.hour(), 0, 0, 0)?)),
        ("minute", Some(time)) => (date, Some(Time::new(time.hour(), time.minute(), 0, 0)?)),
        ("second", Some(time)) => {
            (date, Some(Time::new(time.hour(), time.minute(), time.second(), 0)?))
        }
        _ => return unsupported(format_args!("{kind}.truncate() of this value to {unit:?}")),
    };
    Ok(Parts { date: Some(date), time, zone: parts.zone, offset: None })
}
