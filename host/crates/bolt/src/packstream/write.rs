//! Values into PackStream.

use super::*;
use crate::value::{Relationship, Temporal, Value, Zone};

#[derive(Default)]
pub struct Writer {
    pub bytes: Vec<u8>,
    /// Bolt 4 has no element ids, and counts a datetime's seconds on its own clock.
    pub bolt_4: bool,
}

pub fn write_value(value: &Value, output: &mut Writer) {
    match value {
        Value::Null => output.bytes.push(0xC0),
        Value::Bool(value) => output.bytes.push(0xC2 + u8::from(*value)),
        Value::Int(int @ -16..=127) => output.bytes.push(*int as u8),
        Value::Int(int @ -0x80..0x80) => output.bytes.extend([0xC8, *int as u8]),
        Value::Int(int @ -0x8000..0x8000) => marked(0xC9, (*int as i16).to_be_bytes(), output),
        Value::Int(int @ -0x8000_0000..0x8000_0000) => {
            marked(0xCA, (*int as i32).to_be_bytes(), output)
        }
        Value::Int(int) => marked(0xCB, int.to_be_bytes(), output),
        Value::Float(float) => marked(0xC1, float.to_be_bytes(), output),
        Value::Text(text) => write_text(text, output),
        Value::Bytes(bytes) => {
            write_head(None, 0xCC, bytes.len(), output);
            output.bytes.extend_from_slice(bytes);
        }
        Value::List(items) => {
            write_head(Some(0x90), 0xD4, items.len(), output);
            items.iter().for_each(|item| write_value(item, output));
        }
        Value::Map(map) => {
            write_head(Some(0xA0), 0xD8, map.len(), output);
            for (key, value) in map.iter() {
                write_text(key, output);
                write_value(value, output);
            }
        }
        Value::Temporal(temporal) => write_temporal(temporal, output),
        Value::Point(point) => {
            let mut fields = vec![i64::from(point.srid).into(), point.x.into(), point.y.into()];
            fields.extend(point.z.map(Value::Float));
            write_structure(if point.z.is_some() { POINT_3D } else { POINT_2D }, &fields, output);
        }
        Value::Node(node) => {
            let labels = node.labels.iter().cloned().collect();
            let fields = [id(node.id), labels, node.properties.clone().into(), element_id(node.id)];
            write_structure(NODE, &fields, output);
        }
        Value::Relationship(relationship) => {
            let Relationship { id: own, start, end, kind, properties } = (**relationship).clone();
            let ids = [own, start, end];
            let fields =
                [&ids.map(id)[..], &[kind.into(), properties.into()], &ids.map(element_id)];
            write_structure(RELATIONSHIP, &fields.concat(), output);
        }
        Value::Path(elements) => write_path(elements, output),
    }
}

pub fn write_structure(tag: u8, fields: &[Value], output: &mut Writer) {
    let element_ids = match tag {
        NODE | PATH_STEP if output.bolt_4 => 1,
        RELATIONSHIP if output.bolt_4 => 3,
        _ => 0,
    };
    let fields = &fields[..fields.len() - element_ids];
    output.bytes.extend([0xB0 + fields.len() as u8, tag]);
    fields.iter().for_each(|field| write_value(field, output));
}

fn marked<const N: usize>(marker: u8, bytes: [u8; N], output: &mut Writer) {
    output.bytes.push(marker);
    output.bytes.extend(bytes);
}

/// `tiny` holds a length below 16 itself; `sized` and the two markers after it are followed by one.
fn write_head(tiny: Option<u8>, sized: u8, length: usize, output: &mut Writer) {
    match (tiny, length) {
        (Some(tiny), ..0x10) => output.bytes.push(tiny + length as u8),
        (_, ..0x100) => output.bytes.extend([sized, length as u8]),
        (_, ..0x1_0000) => marked(sized + 1, (length as u16).to_be_bytes(), output),
        _ => marked(sized + 2, (length as u32).to_be_bytes(), output),
    }
}

fn write_text(text: &str, output: &mut Writer) {
    write_head(Some(0x80), 0xD0, text.len(), output);
    output.bytes.extend_from_slice(text.as_bytes());
}

fn id(id: u64) -> Value {
    Value::Int(id as i64)
}

fn element_id(id: u64) -> Value {
    id.to_string().into()
}

fn write_temporal(temporal: &Temporal, output: &mut Writer) {
    let (seconds, nanos) = temporal.seconds_and_nanos();
    let (seconds, tags) = match temporal {
        Temporal::DateTime(instant, zone) if output.bolt_4 => {
            (seconds + i64::from(zone.rules().to_offset(*instant).seconds()), BOLT_4_DATETIMES)
        }
        _ => (seconds, [OFFSET_DATETIME, ZONED_DATETIME]),
    };
    let time = || seconds * 1_000_000_000 + nanos;
    let mut ints = |tag, ints: &[i64]| {
        write_structure(tag, &ints.iter().copied().map(Value::Int).collect::<Vec<_>>(), output);
    };
    match temporal {
        Temporal::Date(_) => ints(DATE, &[seconds / 86_400]),
        Temporal::LocalTime(_) => ints(LOCAL_TIME, &[time()]),
        Temporal::Time(_, offset) => ints(TIME, &[time(), offset.seconds().into()]),
        Temporal::LocalDateTime(_) => ints(LOCAL_DATETIME, &[seconds, nanos]),
        Temporal::DateTime(_, Zone::Fixed(offset)) => {
            ints(tags[0], &[seconds, nanos, offset.seconds().into()]);
        }
        Temporal::DateTime(_, zone) => {
            write_structure(tags[1], &[seconds.into(), nanos.into(), zone.name().into()], output);
        }
        Temporal::Duration(duration) => {
            ints(DURATION, &[duration.months, duration.days, seconds, nanos])
        }
    }
}

/// The nodes, the steps, and then for each step its number (negative if walked backwards) and
/// the index of the node that it reaches.
fn write_path(elements: &[Value], output: &mut Writer) {
    output.bytes.extend([0xB3, PATH]);
    write_value(&elements.iter().step_by(2).cloned().collect(), output);
    write_head(Some(0x90), 0xD4, elements.len() / 2, output);
    let mut walk = Vec::new();
    for (pair, number) in elements.as_chunks::<2>().0.iter().zip(1i64..) {
        if let [Value::Node(from), Value::Relationship(step)] = pair {
            let fields = [
                id(step.id),
                step.kind.clone().into(),
                step.properties.clone().into(),
                element_id(step.id),
            ];
            write_structure(PATH_STEP, &fields, output);
            walk.extend([if step.start == from.id { number } else { -number }, number]);
        }
    }
    write_value(&walk.into_iter().collect(), output);
}
