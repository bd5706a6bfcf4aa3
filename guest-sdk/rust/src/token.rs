//! The contract's postcard encoding, one tag at a time.

use serde::{Deserialize, Serialize, Serializer};

use crate::{Json, encode};

/// Tags 0 to 6. A list's or a map's items follow it.
#[derive(Serialize, Deserialize)]
pub(crate) enum Token<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    List(u32),
    Map(u32),
}

/// The tag of [`Typed`]'s first variant.
const FIRST_TYPED_TAG: u8 = 7;

/// A parameter of a type that JSON lacks. Use it with [`crate::Statement::param`], or as a field
/// of a struct; `json!` cannot hold one. Seconds and days count from 1970.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum Typed<'a> {
    Bytes(&'a [u8]),
    Date {
        days: i64,
    },
    LocalTime {
        nanos: i64,
    },
    Time {
        nanos: i64,
        offset_seconds: i32,
    },
    LocalDateTime {
        seconds: i64,
        nanos: u32,
    },
    /// `seconds` is in UTC, whatever the offset.
    DateTime {
        seconds: i64,
        nanos: u32,
        offset_seconds: i32,
    },
    /// `seconds` is in UTC; `zone` is a name such as `Europe/Zagreb`.
    ZonedDateTime {
        seconds: i64,
        nanos: u32,
        zone: &'a str,
    },
    Duration {
        months: i64,
        days: i64,
        seconds: i64,
        nanos: i32,
    },
    /// SRID 7203 is Cartesian; 4326 is WGS-84, with `x` the longitude.
    Point2d {
        srid: u32,
        x: f64,
        y: f64,
    },
    /// SRID 9157 is Cartesian; 4979 is WGS-84.
    Point3d {
        srid: u32,
        x: f64,
        y: f64,
        z: f64,
    },
}

impl Typed<'_> {
    /// The datetime in UTC, such as for [`crate::Message::timestamp`].
    pub fn from_epoch_millis(millis: i64) -> Self {
        Self::DateTime {
            seconds: millis.div_euclid(1000),
            nanos: millis.rem_euclid(1000) as u32 * 1_000_000,
            offset_seconds: 0,
        }
    }
}

/// [`Typed`] with its derived form, which postcard tags from 0.
#[derive(Serialize, Deserialize)]
struct Fields<'a>(#[serde(borrow, with = "Typed")] Typed<'a>);

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut encoded = postcard::to_stdvec(&Fields(*self)).map_err(serde::ser::Error::custom)?;
        encoded[0] += FIRST_TYPED_TAG;
        encode::verbatim(encoded, serializer)
    }
}

impl Token<'_> {
    pub(crate) fn write(&self, buffer: &mut Vec<u8>) {
        postcard::to_io(self, buffer).expect("writing to a vector cannot fail");
    }
}

pub(crate) fn read_json(input: &mut &[u8]) -> postcard::Result<Json> {
    if input.first().is_some_and(|tag| *tag >= FIRST_TYPED_TAG) {
        let mut retagged = input.to_vec();
        retagged[0] -= FIRST_TYPED_TAG;
        let (Fields(typed), rest) = postcard::take_from_bytes(&retagged)?;
        *input = &input[input.len() - rest.len()..];
        return Ok(format!("{typed:?}").into());
    }
    let token;
    (token, *input) = postcard::take_from_bytes(input)?;
    Ok(match token {
        Token::Null => Json::Null,
        Token::Bool(value) => value.into(),
        Token::Int(value) => value.into(),
        Token::Float(value) => value.into(),
        Token::Text(value) => value.into(),
        Token::List(count) => (0..count).map(|_| read_json(input)).collect::<Result<_, _>>()?,
        Token::Map(count) => {
            let mut map = serde_json::Map::new();
            for _ in 0..count {
                let key = read_json(input)?;
                map.insert(key.as_str().unwrap_or_default().into(), read_json(input)?);
            }
            map.into()
        }
    })
}
