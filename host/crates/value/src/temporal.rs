//! Dates, times and durations, and the numbers that encodings give for them.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// Years run from -9999 to 9999.
#[derive(Clone, Debug, PartialEq)]
pub enum Temporal {
    Date(Date),
    LocalTime(Time),
    Time(Time, Offset),
    LocalDateTime(DateTime),
    DateTime(Timestamp, Zone),
    Duration(Duration),
}

/// Cypher tells `Z` from `[UTC]`, which [`TimeZone`] does not.
#[derive(Clone, Debug, PartialEq)]
pub enum Zone {
    Fixed(Offset),
    Named(TimeZone),
}

/// Three amounts that do not convert into each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Duration {
    pub months: i64,
    pub days: i64,
    pub nanos: i128,
}

impl Temporal {
    const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

    pub fn date(days: i64) -> Result<Self, String> {
        Ok(Self::Date(Self::after_epoch(days.saturating_mul(86_400), 0)?.date()))
    }

    pub fn time(nanos: i64, offset_seconds: Option<i64>) -> Result<Self, String> {
        let time = Time::midnight().checked_add(SignedDuration::from_nanos(nanos));
        let time = time.map_err(|_| format!("{nanos} nanoseconds is not a time of day"))?;
        Ok(match offset_seconds {
            Some(seconds) => Self::Time(time, offset(seconds)?),
            None => Self::LocalTime(time),
        })
    }

    /// With a zone, `seconds` is in UTC.
    pub fn datetime(seconds: i64, nanos: i64, zone: Option<Zone>) -> Result<Self, String> {
        let datetime = Self::after_epoch(seconds, nanos)?;
        let Some(zone) = zone else { return Ok(Self::LocalDateTime(datetime)) };
        let instant = Offset::UTC.to_timestamp(datetime).map_err(|error| error.to_string())?;
        Ok(Self::DateTime(instant, zone))
    }

    fn after_epoch(seconds: i64, nanos: i64) -> Result<DateTime, String> {
        if !(0..NANOS_PER_SECOND).contains(&nanos.into()) {
            return Err(format!("{nanos} nanoseconds is not part of a second"));
        }
        let span =
            SignedDuration::from_secs(seconds).saturating_add(SignedDuration::from_nanos(nanos));
        Self::EPOCH.checked_add(span).map_err(|_| {
            format!(
                "{seconds} seconds from 1970 is outside the years -9999 to 9999; check the unit"
            )
        })
    }

    /// Whole seconds and a positive fraction: since 1970, or since midnight for a time of day.
    /// A duration's months and days are left out.
    pub fn seconds_and_nanos(&self) -> (i64, i64) {
        let nanos = match self {
            Self::Date(date) => date.duration_since(Self::EPOCH.date()).as_nanos(),
            Self::LocalTime(time) | Self::Time(time, _) => {
                time.duration_since(Time::midnight()).as_nanos()
            }
            Self::LocalDateTime(datetime) => datetime.duration_since(Self::EPOCH).as_nanos(),
            Self::DateTime(instant, _) => instant.as_nanosecond(),
            Self::Duration(duration) => duration.nanos,
        };
        (nanos.div_euclid(NANOS_PER_SECOND) as i64, nanos.rem_euclid(NANOS_PER_SECOND) as i64)
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Date(_) => "DATE",
            Self::LocalTime(_) => "LOCAL TIME",
            Self::Time(..) => "ZONED TIME",
            Self::LocalDateTime(_) => "LOCAL DATETIME",
            Self::DateTime(..) => "ZONED DATETIME",
            Self::Duration(_) => "DURATION",
        }
    }
}

fn offset(seconds: i64) -> Result<Offset, String> {
    let within = (seconds.unsigned_abs() <= 18 * 3600).then_some(seconds as i32);
    within
        .and_then(|seconds| Offset::from_seconds(seconds).ok())
        .ok_or_else(|| format!("an offset of {seconds} seconds is more than 18 hours"))
}

impl Zone {
    pub const UTC: Self = Self::Fixed(Offset::UTC);

    pub fn fixed(seconds: i64) -> Result<Self, String> {
        offset(seconds).map(Self::Fixed)
    }

    pub fn named(name: &str) -> Result<Self, String> {
        let zone = TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name));
        zone.map(Self::Named)
            .ok_or_else(|| format!("{name:?} is not a time zone such as Europe/Zagreb"))
    }

    pub fn name(&self) -> Option<&str> {
        if let Self::Named(zone) = self { zone.iana_name() } else { None }
    }

    pub fn rules(&self) -> TimeZone {
        match self {
            Self::Fixed(offset) => TimeZone::fixed(*offset),
            Self::Named(zone) => zone.clone(),
        }
    }
}

impl Duration {
    pub fn new(months: i64, days: i64, seconds: i64, nanos: i64) -> Result<Self, String> {
        Self::from_wide(
            months.into(),
            days.into(),
            i128::from(seconds) * NANOS_PER_SECOND + i128::from(nanos),
        )
    }

    /// Like Neo4j, refuses a duration whose average length in seconds does not fit 64 bits.
    pub fn from_wide(months: i128, days: i128, nanos: i128) -> Result<Self, String> {
        let seconds = [
            months.saturating_mul(2_629_746),
            days.saturating_mul(86_400),
            nanos / NANOS_PER_SECOND,
        ];
        let total = seconds.iter().fold(0u128, |sum, part| sum.saturating_add(part.unsigned_abs()));
        if total >= i64::MAX as u128 {
            return Err("the duration is too long".into());
        }
        Ok(Self { months: months as i64, days: days as i64, nanos })
    }
}
