//! The ids that a fold gives out. Each is an index, and none is an id of the graph's.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id! {
    /// A node or a relationship of the overlay. Valid for one pass.
    EntityId
}
id! {
    /// A node or a relationship that the graph has returned.
    StoredId
}
id! {
    /// A relationship type that is looked up.
    RelTypeId
}

pub type EntityIds = SmallVec<EntityId, 2>;
pub type StoredIds = SmallVec<StoredId, 2>;
/// A relationship type, with a start node and an end node.
pub type Pair<Node> = (RelTypeId, [Node; 2]);
/// A relationship type, with a node and the end of the relationships at which it stands.
pub type Hop<Node> = (RelTypeId, End, Node);

/// One of the two nodes of a relationship.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum End {
    Source,
    Target,
}

impl End {
    pub const BOTH: [Self; 2] = [Self::Source, Self::Target];

    pub fn other(self) -> Self {
        if self == Self::Source { Self::Target } else { Self::Source }
    }

    pub fn of<Node: Copy>(self, ends: [Node; 2]) -> Node {
        ends[self as usize]
    }
}

impl StoredId {
    /// The entity that a pass loads this into. Only for what was stored when the pass began.
    pub fn loaded(self) -> EntityId {
        EntityId(self.0)
    }
}

impl<T> Index<EntityId> for Vec<T> {
    type Output = T;

    fn index(&self, id: EntityId) -> &T {
        &self[id.index()]
    }
}

impl<T> IndexMut<EntityId> for Vec<T> {
    fn index_mut(&mut self, id: EntityId) -> &mut T {
        &mut self[id.index()]
    }
}
