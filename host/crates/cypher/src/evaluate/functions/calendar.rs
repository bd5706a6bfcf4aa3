//! The parts of dates and times, and arithmetic on them.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, OffsetConflict};
use jiff::{SignedDuration, Span, Timestamp};

use crate::ast::Operator;
use crate::evaluate::error::{Result, bad_value, unsupported, wrong_types};
use crate::value::{Duration, Temporal, Value, Zone};

/// Whichever of these a value has, as its own clock shows them.
#[derive(Clone, Default)]
pub struct Parts {
    pub date: Option<Date>,
    pub time: Option<Time>,
    pub zone: Option<Zone>,
    /// Tells apart the two times that a zone shows twice.
    pub offset: Option<Offset>,
}

impl Parts {
    pub fn of(temporal: &Temporal) -> Self {
        let (date, time, zone, offset) = match temporal {
            Temporal::Date(date) => (Some(*date), None, None, None),
            Temporal::LocalTime(time) => (None, Some(*time), None, None),
            Temporal::Time(time, offset) => {
                (None, Some(*time), Some(Zone::Fixed(*offset)), Some(*offset))
            }
            Temporal::LocalDateTime(both) => (Some(both.date()), Some(both.time()), None, None),
            Temporal::DateTime(instant, zone) => {
                let offset = zone.rules().to_offset(*instant);
                let both = offset.to_datetime(*instant);
                (Some(both.date()), Some(both.time()), Some(zone.clone()), Some(offset))
            }
            Temporal::Duration(_) => Default::default(),
        };
        Self { date, time, zone, offset }
    }

    pub fn local(&self) -> Option<DateTime> {
        Some(self.date?.to_datetime(self.time.unwrap_or_default()))
    }
}

/// A time that the zone skips moves forward. One that it repeats is the one with `offset`, or
/// else the earlier.
pub fn resolve(local: DateTime, zone: &Zone, offset: Option<Offset>) -> Result<Timestamp> {
    let candidates = match offset {
        Some(offset) => OffsetConflict::PreferOffset.resolve(local, offset, zone.rules())?,
        None => zone.rules().into_ambiguous_zoned_datetime(local),
    };
    Ok(candidates.compatible()?.timestamp())
}

pub fn component(temporal: &Temporal, key: &str) -> Result<Value> {
    let name = key.to_ascii_lowercase();
    let parts = Parts::of(temporal);
    let of_date = |date: Date| {
        Some(match name.as_str() {
            "year" => i64::from(date.year()),
            "quarter" => i64::from(date.month() + 2) / 3,
            "month" => date.month().into(),
            "weekyear" => date.iso_week_date().year().into(),
            "week" => date.iso_week_date().week().into(),
            "day" => date.day().into(),
            "ordinalday" => date.day_of_year().into(),
            "dayofweek" | "weekday" => date.weekday().to_monday_one_offset().into(),
            _ => return None,
        })
    };
    let of_time = |time: Time| {
        Some(match name.as_str() {
            "hour" => i64::from(time.hour()),
            "minute" => time.minute().into(),
            "second" => time.second().into(),
            "millisecond" => time.millisecond().into(),
            "microsecond" => (time.subsec_nanosecond() / 1000).into(),
            "nanosecond" => time.subsec_nanosecond().into(),
            _ => return None,
        })
    };
    let (seconds, nanos) = temporal.seconds_and_nanos();
    let millis = seconds.saturating_mul(1000).saturating_add(nanos / 1_000_000);
    let found = match (name.as_str(), temporal) {
        (_, Temporal::Duration(_)) => duration_component(temporal, &name).map(Value::Int),
        ("epochseconds", Temporal::DateTime(..)) => Some((millis / 1000).into()),
        ("epochmillis", Temporal::DateTime(..)) => Some(millis.into()),
        ("timezone", _) => parts.zone.map(|zone| zone.to_string().into()),
        ("offset", _) => parts.offset.map(|offset| Zone::Fixed(offset).to_string().into()),
        ("offsetseconds", _) => parts.offset.map(|offset| Value::Int(offset.seconds().into())),
        ("offsetminutes", _) => {
            parts.offset.map(|offset| Value::Int((offset.seconds() / 60).into()))
        }
        _ => parts.date.and_then(of_date).or(parts.time.and_then(of_time)).map(Value::Int),
    };
    found.map_or_else(
        || {
            bad_value(format_args!(
                "a {} has no `{key}` that Sluicebox knows",
                temporal.type_name()
            ))
        },
        Ok,
    )
}

pub fn arithmetic(operator: Operator, a: &Value, b: &Value) -> Result<Value> {
    let length = |value: &Value| match value {
        Value::Temporal(temporal) => {
            if let Temporal::Duration(duration) = **temporal {
                Some(duration)
            } else {
                None
            }
        }
        _ => None,
    };
    let result = match (operator, (a, length(b)), (b, length(a))) {
        (Operator::Add, (Value::Temporal(start), Some(length)), _)
        | (Operator::Add, _, (Value::Temporal(start), Some(length))) => add(start, length)?,
        (Operator::Subtract, (Value::Temporal(start), Some(length)), _) => {
            add(start, times(length, -1)?)?
        }
        (Operator::Multiply, (Value::Int(factor), Some(length)), _)
        | (Operator::Multiply, _, (Value::Int(factor), Some(length))) => {
            Temporal::Duration(times(length, *factor)?)
        }
        _ => {
            return wrong_types(format_args!("the operator {operator:?}"), &[a.clone(), b.clone()]);
        }
    };
    Ok(result.into())
}

fn times(length: Duration, factor: i64) -> Result<Duration> {
    // Neo4j multiplies the fraction of a second in 64 bits.
    let Ok(factor) = i32::try_from(factor) else {
        return unsupported("so large a multiple of a duration");
    };
    let scale = |amount: i128| amount.saturating_mul(factor.into());
    Ok(Duration::from_wide(
        scale(length.months.into()),
        scale(length.days.into()),
        scale(length.nanos),
    )?)
}

/// Months, then days, then the rest.
pub fn add(start: &Temporal, length: Duration) -> Result<Temporal> {
    let exact = SignedDuration::from_nanos_i128(length.nanos);
    let steps = || -> Result<_> {
        Ok([Span::new().try_months(length.months)?, Span::new().try_days(length.days)?])
    };
    Ok(match start {
        Temporal::Duration(other) => {
            let sum = |a: i64, b: i64| i128::from(a) + i128::from(b);
            Temporal::Duration(Duration::from_wide(
                sum(other.months, length.months),
                sum(other.days, length.days),
                other.nanos + length.nanos,
            )?)
        }
        Temporal::LocalTime(time) => Temporal::LocalTime(time.wrapping_add(exact)),
        Temporal::Time(time, offset) => Temporal::Time(time.wrapping_add(exact), *offset),
        Temporal::Date(date) => {
            let whole_days =
                Span::new().try_days(Temporal::Duration(length).seconds_and_nanos().0 / 86_400)?;
            Temporal::Date(
                steps()?
                    .iter()
                    .chain([&whole_days])
                    .try_fold(*date, |date, step| date.checked_add(step))?,
            )
        }
        Temporal::LocalDateTime(both) => Temporal::LocalDateTime(
            steps()?
                .iter()
                .try_fold(*both, |both, step| both.checked_add(step))?
                .checked_add(exact)?,
        ),
        Temporal::DateTime(instant, zone) => {
            let instant = steps()?.iter().try_fold(*instant, |instant, step| {
                let offset = zone.rules().to_offset(instant);
                resolve(offset.to_datetime(instant).checked_add(step)?, zone, Some(offset))
            })?;
            Temporal::DateTime(instant.checked_add(exact)?, zone.clone())
        }
    })
}

/// A duration's part, such as `hours`. `name` is in lower case.
fn duration_component(temporal: &Temporal, name: &str) -> Option<i64> {
    let (Temporal::Duration(duration), (seconds, nanos)) = (temporal, temporal.seconds_and_nanos())
    else {
        return None;
    };
    Some(match name {
        "years" => duration.months / 12,
        "months" => duration.months,
        "monthsofyear" => duration.months % 12,
        "weeks" => duration.days / 7,
        "days" => duration.days,
        "hours" => seconds / 3600,
        "minutes" => seconds / 60,
        "minutesofhour" => seconds / 60 % 60,
        "seconds" => seconds,
        "secondsofminute" => seconds % 60,
        "milliseconds" => seconds.checked_mul(1000)?.checked_add(nanos / 1_000_000)?,
        "nanoseconds" => duration.nanos.try_into().ok()?,
        _ => return None,
    })
}
