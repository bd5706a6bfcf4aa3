//! A value that a fold never sends must still fail where it would have failed.

use foldhash::{HashMap, HashSet};

use crate::evaluate::error::{Result, unsupported};
use crate::fold::rows::INDEXABLE_BYTES;
use crate::value::{Temporal, Text, Value};
use crate::{Constraint, Dialect, Schema, Shape};

pub struct Guard<'a> {
    schema: &'a Schema,
    dialect: Dialect,
    indexed: HashSet<&'a str>,
    /// The places of the constraints on each label or type.
    by_name: HashMap<&'a str, Vec<usize>>,
    /// For each constraint, whether a value was taken unchecked, and whether one was given up.
    ///
    /// While values are only taken, the net effect breaks the constraint if any step did. While
    /// they are only given up, no step does. A value that a MERGE found to be free is checked.
    uses: Vec<(bool, bool)>,
}

#[derive(Clone, Copy)]
pub enum Use {
    Taken,
    GivenUp,
}

impl<'a> Guard<'a> {
    pub fn new(schema: &'a Schema, dialect: Dialect) -> Self {
        let names = |shape: &'a Shape| shape.labels.iter().chain(&shape.keys).map(Text::as_str);
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (place, Constraint { shape, .. }) in schema.constraints.iter().enumerate() {
            shape.labels.iter().for_each(|name| by_name.entry(&**name).or_default().push(place));
        }
        Self {
            schema,
            dialect,
            indexed: schema.indexes.iter().flat_map(|index| names(&index.shape)).collect(),
            by_name,
            uses: vec![(false, false); schema.constraints.len()],
        }
    }

    pub fn restart(&mut self) {
        self.uses.fill((false, false));
    }

    pub fn has_given_up(&self) -> bool {
        self.uses.iter().any(|(_, given_up)| *given_up)
    }

    pub fn has_constraints(&self) -> bool {
        !self.uses.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a Text> + use<'a> {
        self.schema.constraints.iter().flat_map(|constraint| &constraint.shape.keys)
    }

    pub fn is_indexed(&self, name: &str) -> bool {
        self.indexed.contains(name)
    }

    /// Whether a constraint on one of these labels or types covers the key.
    pub fn covers(&self, names: &[Text], key: &Text) -> bool {
        let mut places = names.iter().filter_map(|name| self.by_name.get(&**name)).flatten();
        places.any(|place| self.schema.constraints[*place].shape.keys.contains(key))
    }

    /// Notes a use of the constraints on these labels or types that `applies` picks. It is given
    /// each one's shape, and whether it makes nodes unique.
    pub fn note(
        &mut self,
        names: &[Text],
        what: Use,
        applies: impl Fn(&Shape, bool) -> bool,
    ) -> Result<()> {
        for place in names.iter().filter_map(|name| self.by_name.get(&**name)).flatten() {
            let Constraint { shape, unique, .. } = &self.schema.constraints[*place];
            if applies(shape, *unique) {
                record(&mut self.uses[*place], shape, what)?;
            }
        }
        Ok(())
    }

    /// A node takes its relationships with it, whatever their types.
    pub fn note_detaching(&mut self) -> Result<()> {
        let constraints = self.schema.constraints.iter().zip(&mut self.uses);
        let mut others = constraints.filter(|(constraint, _)| !constraint.unique);
        others.try_for_each(|(constraint, uses)| record(uses, &constraint.shape, Use::GivenUp))
    }

    /// Fails unless every graph stores the value, and gives it back as it is.
    pub fn check_value(&self, key: &str, value: &Value) -> Result<()> {
        let is_plain = |value: &Value| match value {
            Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::Text(_) | Value::Point(_) => {
                true
            }
            Value::Temporal(temporal) => {
                self.dialect != Dialect::Memgraph || !matches!(**temporal, Temporal::Time(..))
            }
            _ => false,
        };
        let is_storable = match value {
            Value::Null => true,
            Value::Bytes(_) => self.dialect != Dialect::Memgraph,
            Value::List(items) => {
                items.iter().all(|item| is_plain(item) && item.item_kind() == items[0].item_kind())
            }
            other => is_plain(other),
        };
        if !is_storable {
            unsupported(format_args!("a map, a mixed list or the like as the property `{key}`"))
        } else if value.weight() > INDEXABLE_BYTES && self.is_indexed(key) {
            unsupported(format_args!("a value of `{key}` that may be too long for its index"))
        } else {
            Ok(())
        }
    }

    /// Fails unless the host compares this key as the graph does.
    pub fn check_key(&self, value: &Value) -> Result<()> {
        match value {
            Value::Bool(_) | Value::Int(_) | Value::Text(_) => Ok(()),
            // From here on, integers and floats no longer tell each other apart.
            Value::Float(float) if float.abs() < 2f64.powi(53) => Ok(()),
            Value::Temporal(temporal)
                if self.dialect != Dialect::Memgraph
                    && !matches!(**temporal, Temporal::Duration(_)) =>
            {
                Ok(())
            }
            _ => unsupported(format_args!("a key that is this {}", value.type_name())),
        }
    }
}

fn record(uses: &mut (bool, bool), shape: &Shape, what: Use) -> Result<()> {
    match what {
        Use::Taken => uses.0 = true,
        Use::GivenUp => uses.1 = true,
    }
    if *uses != (true, true) {
        return Ok(());
    }
    unsupported(format_args!("values that change hands under the constraint on {shape}"))
}
