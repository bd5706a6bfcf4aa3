//! What a schema says that a plain value stands for. Every format shares these.

use base64::{Engine, prelude::BASE64_STANDARD};
use bigdecimal::{BigDecimal, num_bigint::BigInt};

use super::LogicalTypes;
use crate::cypher::evaluate::functions::read_temporal;
use crate::value::{Duration, Map, Point, Temporal, Value};

/// Units in a second.
const MILLI: i64 = 1000;
const MICRO: i64 = 1_000_000;
const NANO: i64 = 1_000_000_000;
/// More than any database's decimal has.
const MOST_DIGITS: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Logical {
    /// Days since 1970.
    Date,
    /// Since midnight, in so many units a second.
    Time(i64),
    /// Since 1970. It is a local datetime, as Neo4j's connector has it.
    Timestamp(i64),
    Span(i64),
    /// Avro's twelve bytes.
    Interval,
    /// Bytes, with this scale.
    Decimal(i64),
    /// `{scale, value}`
    ScaledDecimal,
    /// ISO 8601, as the Cypher function of this name reads it.
    Text(&'static str),
    /// `{months, days, seconds, nanoseconds}`
    Duration,
    /// `{srid, x, y, z}`
    Point,
    /// Neo4j's `{type: "I64", I64: 7}`
    Tagged,
    /// `{e0, e1, ...}`
    Tuple,
}

impl Logical {
    /// `name` is Kafka Connect's for a schema, or Avro's for a logical type.
    pub fn named(name: &str, scale: i64, types: LogicalTypes) -> Option<Self> {
        let connectors = match name.rsplit_once('.').unwrap_or(("", name)) {
            ("org.apache.kafka.connect.data", "Date") | ("", "date") => Some(Self::Date),
            ("org.apache.kafka.connect.data", "Time") | ("", "time-millis") => {
                Some(Self::Time(MILLI))
            }
            ("org.apache.kafka.connect.data", "Timestamp") | ("", "timestamp-millis") => {
                Some(Self::Timestamp(MILLI))
            }
            ("org.apache.kafka.connect.data", "Decimal") | ("", "decimal") => {
                Some(Self::Decimal(scale))
            }
            ("org.neo4j.connectors.kafka", kind) => Some(match kind {
                "LocalDate" => Self::Text("date"),
                "LocalTime" => Self::Text("localtime"),
                "LocalDateTime" => Self::Text("localdatetime"),
                "ZonedDateTime" => Self::Text("datetime"),
                "OffsetTime" => Self::Text("time"),
                "Duration" => Self::Duration,
                "Point" => Self::Point,
                "Neo4jPropertyType" => Self::Tagged,
                _ => return None,
            }),
            _ => None,
        };
        let others = || {
            Some(match name.strip_prefix("io.debezium.").unwrap_or(name) {
                "time.Date" => Self::Date,
                "time.Time" => Self::Time(MILLI),
                "time.MicroTime" | "time-micros" => Self::Time(MICRO),
                "time.NanoTime" => Self::Time(NANO),
                "time.Timestamp" | "local-timestamp-millis" => Self::Timestamp(MILLI),
                "time.MicroTimestamp" | "timestamp-micros" | "local-timestamp-micros" => {
                    Self::Timestamp(MICRO)
                }
                "time.NanoTimestamp" | "timestamp-nanos" | "local-timestamp-nanos" => {
                    Self::Timestamp(NANO)
                }
                "time.ZonedTimestamp" => Self::Text("datetime"),
                "time.ZonedTime" => Self::Text("time"),
                "time.MicroDuration" => Self::Span(MICRO),
                "time.Interval" => Self::Text("duration"),
                "duration" => Self::Interval,
                "data.VariableScaleDecimal" => Self::ScaledDecimal,
                "data.geometry.Point" => Self::Point,
                _ => return None,
            })
        };
        connectors.or_else(|| others().filter(|_| types == LogicalTypes::All))
    }

    /// For a struct with these fields and no name that we know.
    pub fn of_fields<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Option<Self> {
        (names.len() > 0 && names.enumerate().all(|(index, name)| name == format!("e{index}")))
            .then_some(Self::Tuple)
    }

    pub fn apply(self, plain: Value) -> Result<Value, String> {
        let split = |count: i64, units: i64| {
            (count.div_euclid(units), count.rem_euclid(units) * (NANO / units))
        };
        let duration = |[months, days, seconds, nanos]: [i64; 4]| {
            Duration::new(months, days, seconds, nanos).map(Temporal::Duration)
        };
        Ok(match (self, &plain) {
            (_, Value::Null) => plain,
            (Self::Date, Value::Int(days)) => Temporal::date(*days)?.into(),
            (Self::Time(units), Value::Int(count)) => {
                Temporal::time(count.saturating_mul(NANO / units), None)?.into()
            }
            (Self::Timestamp(units), Value::Int(count)) => {
                let (seconds, nanos) = split(*count, units);
                Temporal::datetime(seconds, nanos, None)?.into()
            }
            (Self::Span(units), Value::Int(count)) => {
                let (seconds, nanos) = split(*count, units);
                duration([0, 0, seconds, nanos])?.into()
            }
            (Self::Interval, Value::Bytes(bytes))
                if let ([months, days, millis], []) = bytes.as_chunks() =>
            {
                let [months, days, millis] =
                    [months, days, millis].map(|part| i64::from(u32::from_le_bytes(*part)));
                duration([months, days, 0, millis * MICRO])?.into()
            }
            (Self::Decimal(scale), Value::Bytes(bytes)) if bytes.len() <= MOST_DIGITS / 2 => {
                decimal_text(BigDecimal::new(BigInt::from_signed_bytes_be(bytes), scale))?
            }
            (Self::ScaledDecimal, Value::Map(parts))
                if let Value::Int(scale) = parts.field("scale") =>
            {
                Self::Decimal(*scale).apply(parts.field("value").clone())?
            }
            (Self::Text(kind), Value::Text(text)) => read_temporal(kind, text)
                .ok_or_else(|| format!("{text:.100} is not a {kind} in ISO 8601"))?
                .into(),
            (Self::Duration, Value::Map(parts)) => duration(
                ["months", "days", "seconds", "nanoseconds"]
                    .map(|key| parts.field(key).as_int().unwrap_or(0)),
            )?
            .into(),
            (Self::Point, Value::Map(parts))
                if let [Some(x), Some(y), z] =
                    ["x", "y", "z"].map(|key| parts.field(key).as_float()) =>
            {
                let srid = parts.field("srid").as_int().filter(|srid| *srid != 0).unwrap_or(7203);
                Point::new(srid, x, y, z.filter(|z| !z.is_nan()))?.into()
            }
            (Self::Tagged, Value::Map(parts)) => untag(parts).unwrap_or(Ok(plain))?,
            (Self::Tuple, Value::Map(items)) => {
                (0..items.len()).map(|index| items.field(&format!("e{index}")).clone()).collect()
            }
            _ => return Err(format!("a {} cannot be the schema's {self:?}", plain.type_name())),
        })
    }
}

/// With every digit, and no exponent.
pub(super) fn decimal_text(decimal: BigDecimal) -> Result<Value, String> {
    if decimal.fractional_digit_count().unsigned_abs() > MOST_DIGITS as u64 {
        return Err(format!("a decimal has more than {MOST_DIGITS} digits"));
    }
    Ok(decimal.to_plain_string().into())
}

pub(super) fn from_base64(text: &str) -> Result<Value, String> {
    BASE64_STANDARD
        .decode(text)
        .map(|bytes| Value::Bytes(bytes.into()))
        .map_err(|_| "bytes are not in base64".into())
}

/// The value that Neo4j's source connector has wrapped, if this is such a wrapper.
pub fn untag(wrapper: &Map) -> Option<Result<Value, String>> {
    let tag = wrapper.field("type").as_text()?;
    let one = |tag: &str, value: &Value| {
        let logical = match (tag, value) {
            ("BA", Value::Text(text)) => return from_base64(text),
            ("F64", _) => return Ok(value.as_float().into()),
            // Its own schema may have converted it.
            (_, Value::Temporal(_) | Value::Point(_)) | ("B" | "I64" | "S" | "BA", _) => {
                return Ok(value.clone());
            }
            ("TLD", _) => Logical::Text("date"),
            ("TLT", _) => Logical::Text("localtime"),
            ("TLDT", _) => Logical::Text("localdatetime"),
            ("TOT", _) => Logical::Text("time"),
            ("TZDT" | "ZDT", _) => Logical::Text("datetime"),
            ("TD", _) => Logical::Duration,
            ("SP", _) => Logical::Point,
            _ => return Err(format!("{tag:.20} is not a type that Neo4j's connector sends")),
        };
        logical.apply(value.clone())
    };
    Some(match (tag.strip_prefix('L'), wrapper.get(tag)?) {
        (Some(tag), Value::List(items)) => items.iter().map(|item| one(tag, item)).collect(),
        (_, value) => one(tag, value),
    })
}
