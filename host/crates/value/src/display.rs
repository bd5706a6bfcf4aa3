//! Values as text for people. Numbers, temporal values and points read as Neo4j's `toString`.

use std::fmt::{Display, Formatter, Result};

use jiff::civil::Date;
use jiff::tz::Offset;

use super::{Duration, Map, Point, Temporal, Value, Zone};

/// Plain from 0.001 up to ten million, and as `1.0E7` outside that range.
pub fn float_text(float: f64) -> String {
    if float.is_nan() {
        "NaN".into()
    } else if float.is_infinite() {
        if float > 0.0 { "Infinity" } else { "-Infinity" }.into()
    } else if float == 0.0 || (1e-3..1e7).contains(&float.abs()) {
        format!("{float:?}")
    } else {
        let text = format!("{float:E}");
        if text.contains('.') { text } else { text.replace('E', ".0E") }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => f.write_str(&float_text(*value)),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Map(map) => map.fmt(f),
            Self::Temporal(temporal) => temporal.fmt(f),
            Self::Point(point) => point.fmt(f),
            Self::Node(node) => {
                let labels: String = node.labels.iter().map(|label| format!(":{label}")).collect();
                write!(f, "({})", with_properties(labels, &node.properties))
            }
            Self::Relationship(relationship) => {
                write!(
                    f,
                    "[{}]",
                    with_properties(format!(":{}", relationship.kind), &relationship.properties)
                )
            }
            Self::Path(elements) => {
                let mut latest = None;
                elements.iter().try_for_each(|element| match element {
                    Self::Node(node) => {
                        latest = Some(node.id);
                        element.fmt(f)
                    }
                    Self::Relationship(step) if Some(step.start) == latest => {
                        write!(f, "-{element}->")
                    }
                    _ => write!(f, "<-{element}-"),
                })
            }
        }
    }
}

fn with_properties(names: String, properties: &Map) -> String {
    if properties.is_empty() { names } else { format!("{names} {properties}").trim_start().into() }
}

impl Display for Map {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let entries: Vec<_> = self.iter().map(|(key, value)| format!("{key}: {value}")).collect();
        write!(f, "{{{}}}", entries.join(", "))
    }
}

impl Display for Point {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "point({{x: {}, y: {}", float_text(self.x), float_text(self.y))?;
        if let Some(z) = self.z {
            write!(f, ", z: {}", float_text(z))?;
        }
        write!(f, ", crs: '{}'}})", self.crs())
    }
}

impl Display for Temporal {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Date(date) => write_date(*date, f),
            Self::LocalTime(time) => time.fmt(f),
            Self::Time(time, offset) => write!(f, "{time}{}", Zone::Fixed(*offset)),
            Self::LocalDateTime(datetime) => {
                write!(f, "{}T{}", Self::Date(datetime.date()), datetime.time())
            }
            Self::DateTime(instant, zone) => {
                let offset = zone.rules().to_offset(*instant);
                write!(
                    f,
                    "{}{}",
                    Self::LocalDateTime(offset.to_datetime(*instant)),
                    Zone::Fixed(offset)
                )?;
                zone.name().map_or(Ok(()), |name| write!(f, "[{name}]"))
            }
            Self::Duration(duration) => duration.fmt(f),
        }
    }
}

fn write_date(date: Date, f: &mut Formatter) -> Result {
    let sign = if date.year() < 0 { "-" } else { "" };
    write!(f, "{sign}{:04}-{:02}-{:02}", date.year().abs(), date.month(), date.day())
}

impl Display for Zone {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Self::Named(_) => f.write_str(self.name().unwrap_or_default()),
            Self::Fixed(Offset::UTC) => f.write_str("Z"),
            Self::Fixed(offset) => {
                let sign = if offset.is_negative() { '-' } else { '+' };
                let seconds = offset.seconds().abs();
                write!(f, "{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60)?;
                if seconds % 60 == 0 { Ok(()) } else { write!(f, ":{:02}", seconds % 60) }
            }
        }
    }
}

impl Display for Duration {
    fn fmt(&self, f: &mut Formatter) -> Result {
        const MINUTE: i128 = 60_000_000_000;
        let part = |amount: i128, unit| {
            if amount == 0 { String::new() } else { format!("{amount}{unit}") }
        };
        let months = i128::from(self.months);
        write!(
            f,
            "P{}{}{}",
            part(months / 12, 'Y'),
            part(months % 12, 'M'),
            part(self.days.into(), 'D')
        )?;
        if self.nanos == 0 {
            return if *self == Self::default() { f.write_str("T0S") } else { Ok(()) };
        }
        let minutes = self.nanos / MINUTE;
        let rest = self.nanos % MINUTE;
        write!(f, "T{}{}", part(minutes / 60, 'H'), part(minutes % 60, 'M'))?;
        if rest == 0 {
            return Ok(());
        }
        let seconds = format!("{}.{:09}", rest.abs() / 1_000_000_000, rest.abs() % 1_000_000_000);
        let seconds = seconds.trim_end_matches('0').trim_end_matches('.');
        write!(f, "{}{seconds}S", if rest < 0 { "-" } else { "" })
    }
}
