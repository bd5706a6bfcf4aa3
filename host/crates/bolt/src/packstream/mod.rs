//! PackStream: Bolt's encoding of values.

mod read;
mod write;

pub use read::{read_message, read_value};
pub use write::{Writer, write_structure, write_value};

const NODE: u8 = 0x4E;
const RELATIONSHIP: u8 = 0x52;
/// A relationship inside a path, without its ends.
const PATH_STEP: u8 = 0x72;
const PATH: u8 = 0x50;
const DATE: u8 = 0x44;
const LOCAL_TIME: u8 = 0x74;
const TIME: u8 = 0x54;
const LOCAL_DATETIME: u8 = 0x64;
const OFFSET_DATETIME: u8 = 0x49;
const ZONED_DATETIME: u8 = 0x69;
/// With an offset, and with a zone.
const BOLT_4_DATETIMES: [u8; 2] = [0x46, 0x66];
const DURATION: u8 = 0x45;
const POINT_2D: u8 = 0x58;
const POINT_3D: u8 = 0x59;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Map, Value};

    #[test]
    fn each_value_has_its_shortest_form_and_reads_back() {
        let long = "x".repeat(16);
        let table: [(Value, &[u8]); _] = [
            (Value::Null, b"\xc0"),
            (Value::Bool(true), b"\xc3"),
            (Value::Int(-16), b"\xf0"),
            (Value::Int(-17), b"\xc8\xef"),
            (Value::Int(127), b"\x7f"),
            (Value::Int(128), b"\xc9\x00\x80"),
            (Value::Int(32_768), b"\xca\x00\x00\x80\x00"),
            (Value::Int(i64::MIN), b"\xcb\x80\0\0\0\0\0\0\0"),
            (Value::Float(1.0), b"\xc1\x3f\xf0\0\0\0\0\0\0"),
            ("é".into(), b"\x82\xc3\xa9"),
            (long.as_str().into(), b"\xd0\x10xxxxxxxxxxxxxxxx"),
            (Value::Bytes([7].into()), b"\xcc\x01\x07"),
            (Value::List([Value::Int(1), Value::Null].into()), b"\x92\x01\xc0"),
            (Map::from([("a", Value::Int(1))]).into(), b"\xa1\x81a\x01"),
        ];
        for (value, bytes) in table {
            let mut writer = Writer { bytes: Vec::new(), bolt_4: false };
            write_value(&value, &mut writer);
            assert_eq!(writer.bytes, bytes, "{value}");
            assert_eq!(read_value(bytes).unwrap(), value);
        }
    }

    #[test]
    fn damaged_input_is_refused() {
        let deep = [0x91; 100_000];
        let table: [(&str, &[u8]); _] = [
            ("nothing", b""),
            ("half a number", b"\xc9\x00"),
            ("text that is not UTF-8", b"\x81\xff"),
            ("a key that is no text", b"\xa1\x01\x01"),
            ("a reserved marker", b"\xc4"),
            ("a list that claims two billion items", b"\xd6\x7f\xff\xff\xff"),
            ("lists within lists without end", &deep),
        ];
        for (case, bytes) in table {
            assert!(read_value(bytes).is_err(), "{case}");
        }
    }
}
