//! Cypher's values: the one form that parameters and results have inside the host.

mod display;
mod drawing;
mod json;
mod map;
mod packed;
mod temporal;

use sluicebox_limits as limits;

use std::sync::Arc;

pub use display::float_text;
pub use drawing::Drawing;
pub use map::Map;
pub use smol_str::SmolStr as Text;
pub use temporal::{Duration, Temporal, Zone};

/// Cheap to clone. `==` compares structure, which is not Cypher's `=`.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Text),
    Bytes(Arc<[u8]>),
    List(Arc<[Value]>),
    Map(Map),
    Temporal(Arc<Temporal>),
    Point(Arc<Point>),
    Node(Arc<Node>),
    Relationship(Arc<Relationship>),
    /// Nodes and relationships in turn, from the first node to the last.
    Path(Arc<[Value]>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub srid: u32,
    pub x: f64,
    pub y: f64,
    pub z: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub id: u64,
    pub labels: Vec<Text>,
    pub properties: Map,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Relationship {
    pub id: u64,
    pub start: u64,
    pub end: u64,
    pub kind: Text,
    pub properties: Map,
}

impl Value {
    /// While a statement runs, a node carries no labels or properties, which could go stale.
    pub fn node(id: u64) -> Self {
        Node { id, ..Node::default() }.into()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(int) = self { Some(*int) } else { None }
    }

    /// A float, or the float nearest to an integer.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Int(int) => Some(*int as f64),
            Self::Float(float) => Some(*float),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// Cypher's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NULL",
            Self::Bool(_) => "BOOLEAN",
            Self::Int(_) => "INTEGER",
            Self::Float(_) => "FLOAT",
            Self::Text(_) => "STRING",
            Self::Bytes(_) => "BYTES",
            Self::List(_) => "LIST",
            Self::Map(_) => "MAP",
            Self::Temporal(temporal) => temporal.type_name(),
            Self::Point(_) => "POINT",
            Self::Node(_) => "NODE",
            Self::Relationship(_) => "RELATIONSHIP",
            Self::Path(_) => "PATH",
        }
    }

    /// What all items of a stored list must share.
    pub fn item_kind(&self) -> &'static str {
        if let Self::Point(point) = self { point.crs() } else { self.type_name() }
    }

    /// Roughly the bytes that a parameter takes in memory.
    pub fn weight(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) if text.is_heap_allocated() => text.len(),
                Self::Bytes(bytes) => bytes.len(),
                Self::List(items) => items.iter().map(Self::weight).sum(),
                Self::Map(map) => map.weight(),
                _ => 0,
            }
    }
}

impl Point {
    pub fn new(srid: i64, x: f64, y: f64, z: Option<f64>) -> Result<Self, String> {
        match (srid, z) {
            (4326 | 4979, _) if !(-90.0..=90.0).contains(&y) || !(-180.0..=180.0).contains(&x) => {
                Err(format!("longitude {x}, latitude {y} is not on Earth"))
            }
            _ if ![x, y, z.unwrap_or(0.0)].iter().all(|axis| axis.is_finite()) => {
                Err("a point's coordinates must be finite".into())
            }
            (7203 | 4326, None) | (9157 | 4979, Some(_)) => Ok(Self { srid: srid as u32, x, y, z }),
            _ => {
                Err(format!("SRID {srid} does not fit: use 7203 or 4326 in 2D, 9157 or 4979 in 3D"))
            }
        }
    }

    pub fn crs(&self) -> &'static str {
        match self.srid {
            7203 => "cartesian",
            9157 => "cartesian-3d",
            4326 => "wgs-84",
            _ => "wgs-84-3d",
        }
    }
}

/// Counts the values read from one untrusted input.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, depth: usize) -> Result<(), String> {
        self.0 += 1;
        if self.0 > limits::VALUE_COUNT {
            return Err(format!("more than {} values", limits::VALUE_COUNT));
        }
        if depth > limits::VALUE_DEPTH {
            return Err(format!("values nested more than {} deep", limits::VALUE_DEPTH));
        }
        Ok(())
    }
}

macro_rules! conversions {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

conversions!(
    bool => Bool, i64 => Int, f64 => Float, &str => Text, String => Text, Text => Text,
    Vec<Value> => List, Map => Map, Temporal => Temporal, Point => Point, Node => Node,
    Relationship => Relationship
);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
