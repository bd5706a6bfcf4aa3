//! Values from and into the postcard encoding of the transform contract.

use serde::{Deserialize, Serialize};

use super::{Budget, Duration, Map, Point, Temporal, Value, Zone};

/// In the order of the contract's tags.
#[derive(Deserialize, Serialize)]
enum Token<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    List(u32),
    Map(u32),
    Bytes(&'a [u8]),
    Date(i64),
    LocalTime(i64),
    Time(i64, i64),
    LocalDateTime(i64, u32),
    DateTime(i64, u32, i64),
    ZonedDateTime(i64, u32, &'a str),
    Duration(i64, i64, i64, i64),
    Point2d(u32, f64, f64),
    Point3d(u32, f64, f64, f64),
    Json(&'a [u8]),
}

impl Value {
    pub fn from_postcard(input: &[u8]) -> Result<Self, String> {
        let mut reader = Reader { input, budget: Budget::default() };
        let value = reader.value(0)?;
        if reader.input.is_empty() { Ok(value) } else { Err("bytes after the value".into()) }
    }

    /// Of a value that came from a message, which is never a part of a graph.
    pub fn to_postcard(&self) -> Vec<u8> {
        self.append_to(Vec::new())
    }

    fn append_to(&self, bytes: Vec<u8>) -> Vec<u8> {
        let append =
            |token: Token, bytes| postcard::to_extend(&token, bytes).expect("a vector can grow");
        match self {
            Self::Bool(value) => append(Token::Bool(*value), bytes),
            Self::Int(value) => append(Token::Int(*value), bytes),
            Self::Float(value) => append(Token::Float(*value), bytes),
            Self::Text(text) => append(Token::Text(text), bytes),
            Self::List(items) => {
                let bytes = append(Token::List(items.len() as u32), bytes);
                items.iter().fold(bytes, |bytes, item| item.append_to(bytes))
            }
            Self::Map(map) => {
                let bytes = append(Token::Map(map.len() as u32), bytes);
                map.iter().fold(bytes, |bytes, (key, item)| {
                    item.append_to(append(Token::Text(key), bytes))
                })
            }
            Self::Bytes(content) => append(Token::Bytes(content), bytes),
            Self::Temporal(temporal) => append(temporal_token(temporal), bytes),
            Self::Point(point) => match **point {
                Point { srid, x, y, z: None } => append(Token::Point2d(srid, x, y), bytes),
                Point { srid, x, y, z: Some(z) } => append(Token::Point3d(srid, x, y, z), bytes),
            },
            _ => append(Token::Null, bytes),
        }
    }
}

fn temporal_token(temporal: &Temporal) -> Token<'_> {
    let (seconds, nanos) = temporal.seconds_and_nanos();
    let of_day = || seconds * 1_000_000_000 + nanos;
    match temporal {
        Temporal::Date(_) => Token::Date(seconds / 86_400),
        Temporal::LocalTime(_) => Token::LocalTime(of_day()),
        Temporal::Time(_, offset) => Token::Time(of_day(), offset.seconds().into()),
        Temporal::LocalDateTime(_) => Token::LocalDateTime(seconds, nanos as u32),
        Temporal::DateTime(_, Zone::Fixed(offset)) => {
            Token::DateTime(seconds, nanos as u32, offset.seconds().into())
        }
        Temporal::DateTime(_, zone) => {
            Token::ZonedDateTime(seconds, nanos as u32, zone.name().unwrap_or_default())
        }
        Temporal::Duration(Duration { months, days, .. }) => {
            Token::Duration(*months, *days, seconds, nanos)
        }
    }
}

struct Reader<'a> {
    input: &'a [u8],
    budget: Budget,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn token(&mut self) -> Result<Token<'a>, String> {
        let token;
        (token, self.input) =
            postcard::take_from_bytes(self.input).map_err(|error| match error {
                postcard::Error::DeserializeBadUtf8 => {
                    "a text is not UTF-8. Cut it between characters, or pass it as bytes".into()
                }
                _ => format!("not the contract's postcard encoding ({error})"),
            })?;
        Ok(token)
    }

    fn value(&mut self, depth: usize) -> Result<Value, String> {
        self.budget.spend(depth)?;
        Ok(match self.token()? {
            Token::Null => Value::Null,
            Token::Bool(value) => value.into(),
            Token::Int(value) => value.into(),
            Token::Float(value) => value.into(),
            Token::Text(text) => text.into(),
            Token::List(count) => {
                (0..count).map(|_| self.value(depth + 1)).collect::<Result<_, _>>()?
            }
            Token::Map(count) => {
                let mut entries = Vec::with_capacity(count.min(64) as usize);
                for _ in 0..count {
                    let Token::Text(key) = self.token()? else {
                        return Err("a map key that is not text".into());
                    };
                    entries.push((key.into(), self.value(depth + 1)?));
                }
                Map::from(entries).into()
            }
            Token::Bytes(bytes) => Value::Bytes(bytes.into()),
            Token::Date(days) => Temporal::date(days)?.into(),
            Token::LocalTime(nanos) => Temporal::time(nanos, None)?.into(),
            Token::Time(nanos, offset) => Temporal::time(nanos, Some(offset))?.into(),
            Token::LocalDateTime(seconds, nanos) => {
                Temporal::datetime(seconds, nanos.into(), None)?.into()
            }
            Token::DateTime(seconds, nanos, offset) => {
                Temporal::datetime(seconds, nanos.into(), Some(Zone::fixed(offset)?))?.into()
            }
            Token::ZonedDateTime(seconds, nanos, zone) => {
                Temporal::datetime(seconds, nanos.into(), Some(Zone::named(zone)?))?.into()
            }
            Token::Duration(months, days, seconds, nanos) => {
                Temporal::Duration(Duration::new(months, days, seconds, nanos)?).into()
            }
            Token::Point2d(srid, x, y) => Point::new(srid.into(), x, y, None)?.into(),
            Token::Point3d(srid, x, y, z) => Point::new(srid.into(), x, y, Some(z))?.into(),
            Token::Json(json) => Value::within_json(json, None, &mut self.budget, depth)?,
        })
    }
}
