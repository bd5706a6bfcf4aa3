//! Values from PackStream. Any input gives a value or an error.

use super::*;
use crate::limits;
use crate::value::{Duration, Map, Node, Point, Relationship, Temporal, Text, Value, Zone};

type Result<T> = std::result::Result<T, String>;

/// A message is a structure: a tag and its fields.
pub fn read_message(input: &[u8]) -> Result<(u8, Vec<Value>)> {
    let mut reader = Reader(input);
    match reader.array()? {
        [marker @ 0xB0..=0xBF, tag] => Ok((tag, reader.values(usize::from(marker & 0xF), 0)?)),
        _ => Err("a message that is not a structure".into()),
    }
}

pub fn read_value(input: &[u8]) -> Result<Value> {
    Reader(input).value(0)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| "a value that is cut short".into())
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.bytes(N)?.try_into().expect("N bytes were taken"))
    }

    /// The length that a marker holds, or that follows it in 1, 2 or 4 bytes.
    fn length(&mut self, marker: u8) -> Result<usize> {
        if marker < 0xC0 {
            return Ok(usize::from(marker & 0xF));
        }
        let bytes = self.bytes(1 << (marker & 3))?;
        Ok(bytes.iter().fold(0, |length, byte| length << 8 | usize::from(*byte)))
    }

    fn values(&mut self, count: usize, depth: usize) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(count.min(1024));
        for _ in 0..count {
            values.push(self.value(depth + 1)?);
        }
        Ok(values)
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        // Messages and batches wrap the deepest parameter in a few more levels.
        if depth > 2 * limits::VALUE_DEPTH {
            return Err("values nested too deep".into());
        }
        let [marker] = self.array()?;
        Ok(match marker {
            0x00..=0x7F | 0xF0..=0xFF => Value::Int((marker as i8).into()),
            0xC0 => Value::Null,
            0xC1 => f64::from_be_bytes(self.array()?).into(),
            0xC2 | 0xC3 => (marker == 0xC3).into(),
            0xC8 => Value::Int(i8::from_be_bytes(self.array()?).into()),
            0xC9 => Value::Int(i16::from_be_bytes(self.array()?).into()),
            0xCA => Value::Int(i32::from_be_bytes(self.array()?).into()),
            0xCB => i64::from_be_bytes(self.array()?).into(),
            0xCC..=0xCE => {
                let length = self.length(marker)?;
                Value::Bytes(self.bytes(length)?.into())
            }
            0x80..=0x8F | 0xD0..=0xD2 => {
                let length = self.length(marker)?;
                str::from_utf8(self.bytes(length)?).map_err(|error| error.to_string())?.into()
            }
            0x90..=0x9F | 0xD4..=0xD6 => {
                let length = self.length(marker)?;
                self.values(length, depth)?.into()
            }
            0xA0..=0xAF | 0xD8..=0xDA => {
                let entries = (0..self.length(marker)?).map(|_| match self.value(depth + 1)? {
                    Value::Text(key) => Ok((key, self.value(depth + 1)?)),
                    _ => Err("a map key that is not text".into()),
                });
                entries.collect::<Result<Map>>()?.into()
            }
            0xB0..=0xBF => {
                let [tag] = self.array()?;
                structure(tag, &self.values(usize::from(marker & 0xF), depth)?)?
            }
            _ => return Err(format!("marker {marker:#04x}")),
        })
    }
}

fn structure(tag: u8, fields: &[Value]) -> Result<Value> {
    use Value::{Float, Int, List};
    let relationship = |ids: [&i64; 3], kind: &Text, properties: &Map| {
        let [id, start, end] = ids.map(|id| *id as u64);
        Relationship { id, start, end, kind: kind.clone(), properties: properties.clone() }.into()
    };
    Ok(match (tag, fields) {
        (NODE, [Int(id), List(labels), Value::Map(properties), ..]) => {
            let labels = labels.iter().filter_map(Value::as_text).map(Text::from).collect();
            Node { id: *id as u64, labels, properties: properties.clone() }.into()
        }
        (
            RELATIONSHIP,
            [Int(id), Int(start), Int(end), Value::Text(kind), Value::Map(properties), ..],
        ) => relationship([id, start, end], kind, properties),
        (PATH_STEP, [Int(id), Value::Text(kind), Value::Map(properties), ..]) => {
            relationship([id, &0, &0], kind, properties)
        }
        (PATH, [List(nodes), List(steps), List(walk)]) => {
            path(nodes, steps, walk).ok_or("a broken path")?
        }
        (DATE, [Int(days)]) => Temporal::date(*days)?.into(),
        (LOCAL_TIME, [Int(nanos)]) => Temporal::time(*nanos, None)?.into(),
        (TIME, [Int(nanos), Int(offset)]) => Temporal::time(*nanos, Some(*offset))?.into(),
        (LOCAL_DATETIME, [Int(seconds), Int(nanos)]) => {
            Temporal::datetime(*seconds, *nanos, None)?.into()
        }
        (OFFSET_DATETIME, [Int(seconds), Int(nanos), Int(offset)]) => {
            Temporal::datetime(*seconds, *nanos, Some(Zone::fixed(*offset)?))?.into()
        }
        (ZONED_DATETIME, [Int(seconds), Int(nanos), Value::Text(zone)]) => {
            Temporal::datetime(*seconds, *nanos, Some(Zone::named(zone)?))?.into()
        }
        (_, [Int(seconds), Int(nanos), zone]) if BOLT_4_DATETIMES.contains(&tag) => {
            let zone = zone
                .as_int()
                .map_or_else(|| Zone::named(zone.as_text().unwrap_or_default()), Zone::fixed)?;
            let Temporal::LocalDateTime(local) = Temporal::datetime(*seconds, *nanos, None)? else {
                unreachable!("no zone was given")
            };
            Temporal::DateTime(
                zone.rules().to_timestamp(local).map_err(|error| error.to_string())?,
                zone,
            )
            .into()
        }
        (DURATION, [Int(months), Int(days), Int(seconds), Int(nanos)]) => {
            Temporal::Duration(Duration::new(*months, *days, *seconds, *nanos)?).into()
        }
        (POINT_2D, [Int(srid), Float(x), Float(y)]) => Point::new(*srid, *x, *y, None)?.into(),
        (POINT_3D, [Int(srid), Float(x), Float(y), Float(z)]) => {
            Point::new(*srid, *x, *y, Some(*z))?.into()
        }
        _ => return Err(format!("structure {tag:#04x}")),
    })
}

fn path(nodes: &[Value], steps: &[Value], walk: &[Value]) -> Option<Value> {
    let mut elements = vec![nodes.first()?.clone()];
    for pair in walk.as_chunks::<2>().0 {
        let number = pair[0].as_int()?;
        let step = steps.get((number.unsigned_abs() as usize).checked_sub(1)?)?;
        let next = nodes.get(pair[1].as_int()? as usize)?;
        let (Value::Node(from), Value::Relationship(step), Value::Node(to)) =
            (elements.last()?, step, next)
        else {
            return None;
        };
        let (start, end) = if number > 0 { (from.id, to.id) } else { (to.id, from.id) };
        elements.extend([Relationship { start, end, ..(**step).clone() }.into(), next.clone()]);
    }
    Some(Value::Path(elements.into()))
}
