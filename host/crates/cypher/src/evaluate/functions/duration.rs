//! Durations: making them, measuring them between two times, and their parts.

use std::sync::LazyLock;

use jiff::civil::DateTime;
use regex_lite::Regex;

use super::calendar::{Parts, add};
use super::{Context, Signatures};
use crate::evaluate::error::{Result, bad_value, unsupported};
use crate::value::{Duration, Map, Temporal, Value, Zone};

pub const SIGNATURES: Signatures = &[
    ("duration", 1..=1),
    ("duration.between duration.inmonths duration.indays duration.inseconds", 2..=2),
];

const SECOND: i128 = 1_000_000_000;

/// Each unit's name, which of months, days and nanoseconds it counts in, and how many of those.
const UNITS: [(&str, usize, i128); 10] = [
    ("years", 0, 12),
    ("months", 0, 1),
    ("weeks", 1, 7),
    ("days", 1, 1),
    ("hours", 2, 3600 * SECOND),
    ("minutes", 2, 60 * SECOND),
    ("seconds", 2, SECOND),
    ("milliseconds", 2, 1_000_000),
    ("microseconds", 2, 1000),
    ("nanoseconds", 2, 1),
];

pub fn call(name: &str, arguments: &[Value], _: &dyn Context) -> Result<Option<Value>> {
    let duration = match arguments {
        [Value::Text(text)] => parse(text)?,
        [Value::Map(amounts)] => assemble(amounts)?,
        [Value::Temporal(from), Value::Temporal(to)] => between(name, from, to)?,
        [Value::Temporal(_), Value::Null] => return Ok(Some(Value::Null)),
        _ => return Ok(None),
    };
    Ok(Some(Temporal::Duration(duration).into()))
}

pub(super) fn parse(text: &str) -> Result<Duration> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        let form = r"^P(?:(#)Y)?(?:(#)M)?(?:(#)W)?(?:(#)D)?(?:T(?:(#)H)?(?:(#)M)?(?:(#)(?:\.(\d{1,9}))?S)?)?$";
        Regex::new(&form.replace('#', r"-?\d{1,18}")).unwrap()
    });
    let Some(found) = FORM.captures(text).filter(|_| !text.ends_with(['P', 'T'])) else {
        return bad_value(format_args!(
            "duration() cannot read {text:?}; write it like P1Y2M3DT4H5M6.5S"
        ));
    };
    let group = |index| found.get(index).map_or("", |found| found.as_str());
    let mut totals = [0; 3];
    for ((_, part, size), index) in UNITS.iter().zip(1..=7) {
        totals[*part] += group(index).parse().unwrap_or(0) * size;
    }
    totals[2] += format!("{:0<9}", group(8)).parse().unwrap_or(0)
        * if group(7).starts_with('-') { -1 } else { 1 };
    Ok(Duration::from_wide(totals[0], totals[1], totals[2])?)
}

fn assemble(amounts: &Map) -> Result<Duration> {
    let mut totals = [0; 3];
    for (key, amount) in amounts.iter() {
        match (UNITS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(key)), amount) {
            (Some((_, part, size)), Value::Int(count)) => {
                totals[*part] += i128::from(*count) * size
            }
            // Only where floats leave nothing to round, as with 1.5 hours.
            (Some((_, part, size)), Value::Float(count))
                if count.abs() < 1e6
                    && (count * 8.0).fract() == 0.0
                    && (count * *size as f64).fract() == 0.0 =>
            {
                totals[*part] += (count * 8.0) as i128 * size / 8;
            }
            _ => {
                return unsupported(format_args!(
                    "duration({amounts}); give whole numbers of years, months, weeks, days, hours or smaller units"
                ));
            }
        }
    }
    Ok(Duration::from_wide(totals[0], totals[1], totals[2])?)
}

fn between(name: &str, from: &Temporal, to: &Temporal) -> Result<Duration> {
    let (start, end) = match (from, to) {
        (Temporal::DateTime(from, _), Temporal::DateTime(to, _))
            if name == "duration.inseconds" =>
        {
            return Ok(Duration {
                nanos: to.duration_since(*from).as_nanos(),
                ..Duration::default()
            });
        }
        (Temporal::DateTime(from, Zone::Fixed(offset)), Temporal::DateTime(to, _)) => {
            (offset.to_datetime(*from), offset.to_datetime(*to))
        }
        (Temporal::Date(from), Temporal::Date(to)) => ((*from).into(), (*to).into()),
        (Temporal::LocalDateTime(from), Temporal::LocalDateTime(to)) => (*from, *to),
        _ => return unsupported(format_args!("{name}() from {from} to {to}")),
    };
    let months = if ["duration.between", "duration.inmonths"].contains(&name) {
        whole_months(start, end)
    } else {
        0
    };
    let reached = add(&Temporal::LocalDateTime(start), Duration { months, ..Duration::default() })?;
    let rest = end.duration_since(Parts::of(&reached).local().unwrap_or(start)).as_nanos();
    let days = rest / (86_400 * SECOND);
    let nanos = rest % (86_400 * SECOND);
    Ok(match name {
        "duration.inmonths" => Duration::from_wide(months.into(), 0, 0),
        "duration.indays" => Duration::from_wide(0, days, 0),
        "duration.inseconds" => Duration::from_wide(0, 0, rest),
        _ => Duration::from_wide(months.into(), days, nanos),
    }?)
}

/// A month is complete when its day and time come round, so January 31 to February 29 is none.
fn whole_months(start: DateTime, end: DateTime) -> i64 {
    let last_day = match end.date() {
        day if day > start.date() && end.time() < start.time() => day.yesterday().unwrap_or(day),
        day if day < start.date() && end.time() > start.time() => day.tomorrow().unwrap_or(day),
        day => day,
    };
    let packed = |date: jiff::civil::Date| {
        (i64::from(date.year()) * 12 + i64::from(date.month())) * 32 + i64::from(date.day())
    };
    (packed(last_day) - packed(start.date())) / 32
}
