//! Writes any serde value as tokens, in the shape that it would have as JSON.

use std::cell::{Cell, RefCell};

use serde::de::value::Error;
use serde::ser::{self, Error as _, Serialize, Serializer};

use crate::{Typed, token::Token};

type Result<T = ()> = std::result::Result<T, Error>;

thread_local! {
    /// Serde has no way to hand a serializer bytes that are already encoded, or to ask which
    /// serializer is at work, so [`verbatim`] and [`Encoder`] meet here.
    static ENCODING: Cell<bool> = const { Cell::new(false) };
    static VERBATIM: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}
const VERBATIM_NAME: &str = "sluicebox verbatim";

pub(crate) fn value(value: &impl Serialize, buffer: &mut Vec<u8>) -> Result {
    let outer = ENCODING.replace(true);
    let result = value.serialize(Encoder(buffer));
    ENCODING.set(outer);
    result
}

/// Writes a map's entries without its head, and returns their number. Null has none.
pub(crate) fn entries(map: &impl Serialize, buffer: &mut Vec<u8>) -> Result<u32> {
    let start = buffer.len();
    value(map, buffer)?;
    let (count, rest) = match postcard::take_from_bytes(&buffer[start..]) {
        Ok((Token::Map(count), rest)) => (count, rest.len()),
        Ok((Token::Null, _)) => (0, 0),
        _ => return Err(Error::custom("expected a struct or a map")),
    };
    buffer.drain(start..buffer.len() - rest);
    Ok(count)
}

/// Any other serializer would lose the value's type in silence, so it gets an error.
pub(crate) fn verbatim<S: Serializer>(
    encoded: Vec<u8>,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    if !ENCODING.get() {
        return Err(S::Error::custom(
            "JSON cannot hold a Typed value; pass it with Statement::param",
        ));
    }
    VERBATIM.set(encoded);
    serializer.serialize_unit_struct(VERBATIM_NAME)
}

struct Encoder<'a>(&'a mut Vec<u8>);

/// A list or a map. Its head is rewritten at the end if serde gave no length, or a wrong one.
struct Items<'a> {
    buffer: &'a mut Vec<u8>,
    head: fn(u32) -> Token<'static>,
    head_at: std::ops::Range<usize>,
    announced: u32,
    count: u32,
}

impl<'a> Encoder<'a> {
    fn token(self, token: Token) -> Result {
        token.write(self.0);
        Ok(())
    }

    fn items(self, head: fn(u32) -> Token<'static>, length: Option<usize>) -> Result<Items<'a>> {
        let buffer = self.0;
        let announced = length.unwrap_or(0) as u32;
        let start = buffer.len();
        head(announced).write(buffer);
        Ok(Items { head_at: start..buffer.len(), buffer, head, announced, count: 0 })
    }

    /// Opens the one-entry map that stands for an enum variant with content.
    fn variant(self, name: &str) -> Self {
        Token::Map(1).write(self.0);
        Token::Text(name).write(self.0);
        self
    }
}

macro_rules! integers {
    ($($method:ident $type:ty),+) => {$(
        fn $method(self, value: $type) -> Result {
            match value.try_into() {
                Ok(value) => self.token(Token::Int(value)),
                Err(_) => Err(Error::custom(format_args!(
                    "{value} does not fit Cypher's 64-bit integer; pass it as text"
                ))),
            }
        }
    )+};
}

impl<'a> Serializer for Encoder<'a> {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Items<'a>;
    type SerializeTuple = Items<'a>;
    type SerializeTupleStruct = Items<'a>;
    type SerializeTupleVariant = Items<'a>;
    type SerializeMap = Items<'a>;
    type SerializeStruct = Items<'a>;
    type SerializeStructVariant = Items<'a>;

    integers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128);
    integers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128);

    fn serialize_bool(self, value: bool) -> Result {
        self.token(Token::Bool(value))
    }

    /// Through its shortest decimal form, so that 0.1 stays 0.1.
    fn serialize_f32(self, value: f32) -> Result {
        self.serialize_f64(value.to_string().parse().map_err(Error::custom)?)
    }

    fn serialize_f64(self, value: f64) -> Result {
        self.token(Token::Float(value))
    }

    fn serialize_char(self, value: char) -> Result {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, value: &str) -> Result {
        self.token(Token::Text(value))
    }

    fn serialize_bytes(self, value: &[u8]) -> Result {
        Serialize::serialize(&Typed::Bytes(value), self)
    }

    fn serialize_none(self) -> Result {
        self.token(Token::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result {
        self.token(Token::Null)
    }

    fn serialize_unit_struct(self, name: &'static str) -> Result {
        if name != VERBATIM_NAME {
            return self.token(Token::Null);
        }
        self.0.extend(VERBATIM.take());
        Ok(())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result {
        value.serialize(self.variant(variant))
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Items<'a>> {
        self.items(Token::List, length)
    }

    fn serialize_tuple(self, length: usize) -> Result<Items<'a>> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_struct(self, _: &'static str, length: usize) -> Result<Items<'a>> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Items<'a>> {
        self.variant(variant).serialize_seq(Some(length))
    }

    fn serialize_map(self, length: Option<usize>) -> Result<Items<'a>> {
        self.items(Token::Map, length)
    }

    fn serialize_struct(self, _: &'static str, length: usize) -> Result<Items<'a>> {
        self.serialize_map(Some(length))
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Items<'a>> {
        self.variant(variant).serialize_map(Some(length))
    }
}

impl Items<'_> {
    fn item(&mut self, value: &(impl Serialize + ?Sized)) -> Result {
        self.count += 1;
        value.serialize(Encoder(self.buffer))
    }

    fn field(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Result {
        Token::Text(name).write(self.buffer);
        self.item(value).map_err(|error| Error::custom(format_args!("{name}: {error}")))
    }

    fn close(self) -> Result {
        if self.count != self.announced {
            let mut head = Vec::new();
            (self.head)(self.count).write(&mut head);
            self.buffer.splice(self.head_at, head);
        }
        Ok(())
    }
}

macro_rules! compounds {
    ($($trait:ident $method:ident $add:ident($($name:ident)?)),+) => {$(
        impl ser::$trait for Items<'_> {
            type Ok = ();
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result {
                self.$add($($name,)? value)
            }

            fn end(self) -> Result {
                self.close()
            }
        }
    )+};
}

compounds!(
    SerializeSeq serialize_element item(),
    SerializeTuple serialize_element item(),
    SerializeTupleStruct serialize_field item(),
    SerializeTupleVariant serialize_field item(),
    SerializeStruct serialize_field field(name),
    SerializeStructVariant serialize_field field(name)
);

impl ser::SerializeMap for Items<'_> {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result {
        let start = self.buffer.len();
        key.serialize(Encoder(self.buffer))?;
        match postcard::from_bytes(&self.buffer[start..]) {
            Ok(Token::Text(_)) => Ok(()),
            _ => Err(Error::custom("the keys of a map must be text")),
        }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        self.item(value)
    }

    fn end(self) -> Result {
        self.close()
    }
}

#[cfg(test)]
mod tests {
    use crate::{Json, Message, Statement, Typed, json};
    use serde::Serialize;

    #[derive(Serialize)]
    enum Shape {
        Dot,
        Circle(f32),
        Line(i8, i8),
        Box { side: u64 },
    }

    #[derive(Serialize)]
    struct Drawing {
        shapes: Vec<Shape>,
        title: Option<char>,
        #[serde(flatten)]
        extra: serde_json::Map<String, Json>,
    }

    #[test]
    fn values_have_the_shape_that_json_gives_them() {
        let drawing = Drawing {
            shapes: vec![
                Shape::Dot,
                Shape::Circle(0.1),
                Shape::Line(-1, 2),
                Shape::Box { side: 3 },
            ],
            title: None,
            extra: (0..200).map(|n| (format!("k{n}"), json!([n]))).collect(),
        };
        let expected: Json =
            serde_json::from_str(&serde_json::to_string(&drawing).unwrap()).unwrap();
        assert_eq!(Statement::new("").params(&drawing).parameters(), Ok(expected));
    }

    #[test]
    fn integers_are_never_rounded() {
        let error = Statement::new("").param("n", Shape::Box { side: u64::MAX }).parameters();
        assert!(
            error.unwrap_err().to_string().contains("n: side: 18446744073709551615 does not fit")
        );
        assert!(Message::new("[18446744073709551616]").json::<Json>().is_err());
        let ends = Message::new("[9223372036854775807, -9223372036854775808]").json();
        assert_eq!(ends, Ok([i64::MAX, i64::MIN]));
    }

    #[test]
    fn typed_values_keep_their_type_or_fail() {
        let date = Typed::Date { days: 3 };
        let parameters = Statement::new("").param("at", [date]).param("n", 1).parameters();
        assert_eq!(parameters, Ok(json!({"at": ["Date { days: 3 }"], "n": 1})));
        assert!(serde_json::to_value(date).is_err());
    }
}
