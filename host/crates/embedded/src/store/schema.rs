//! Declared indexes and uniqueness constraints, kept in a file beside the graph.
//!
//! Every lookup is indexed anyway. Declaring an index lets one script set up Neo4j and this graph.

use std::cell::LazyCell;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::Store;
use super::index::Touched;
use crate::bolt::Rows;
use crate::cypher::ast::{SchemaAction, SchemaCommand};
use crate::cypher::evaluate::error::{Result, fail};
use crate::data::Folder;
use crate::value::{Map, Text, Value};

const FILE: &str = "schema.json";
/// The version of all that is in the graph's folder.
const FORMAT: u32 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Schema {
    format: u32,
    definitions: Vec<Definition>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Definition {
    name: Text,
    label: Text,
    keys: Vec<Text>,
    unique: bool,
}

impl Schema {
    pub fn load(folder: &Folder) -> anyhow::Result<Self> {
        let Some(content) = folder.read_if_there(FILE)? else {
            let schema = Self { format: FORMAT, definitions: Vec::new() };
            return Ok(schema.save(folder).map(|()| schema)?);
        };
        let damaged = || format!("{FILE} is damaged. Restore the data folder from a backup");
        let schema: serde_json::Value = serde_json::from_slice(&content).with_context(damaged)?;
        ensure!(
            schema["format"] == FORMAT,
            "it has format {}, and this release reads format {FORMAT}. Upgrade Sluicebox",
            schema["format"]
        );
        serde_json::from_value(schema).with_context(damaged)
    }

    fn save(&self, folder: &Folder) -> std::io::Result<()> {
        folder.replace(FILE, &serde_json::to_vec_pretty(self)?)
    }
}

impl Store {
    pub fn run_schema(&mut self, SchemaCommand { unique, action }: SchemaCommand) -> Result<Rows> {
        let mut schema = self.schema.clone();
        let kind = if unique { "constraint" } else { "index" };
        let change = match action {
            SchemaAction::Show => return Ok(self.show(unique)),
            SchemaAction::Create { name, if_missing, label, keys } => {
                let name =
                    name.unwrap_or_else(|| format!("{kind}_{label}_{}", keys.join("_")).into());
                match schema
                    .definitions
                    .iter()
                    .find(|old| old.name == name || old.label == label && old.keys == keys)
                {
                    // An index does not do a constraint's job.
                    Some(old) if if_missing && (old.unique || !unique) => {
                        return Ok(Rows::default());
                    }
                    Some(old) => {
                        return fail(
                            "ClientError.Schema.EquivalentSchemaRuleAlreadyExists",
                            format_args!("`{}` already has that name or those keys", old.name),
                        );
                    }
                    None => {}
                }
                let new = Definition { name, label, keys, unique };
                if unique {
                    self.scan(Some(&new.label))
                        .into_iter()
                        .try_for_each(|id| self.check_constraint(&new, id))?;
                }
                schema.definitions.push(new);
                "added"
            }
            SchemaAction::Drop { name, if_present } => {
                match schema
                    .definitions
                    .iter()
                    .position(|old| old.name == name && old.unique == unique)
                {
                    Some(position) => schema.definitions.remove(position),
                    None if if_present => return Ok(Rows::default()),
                    None => {
                        return fail(
                            "ClientError.Schema.IndexNotFound",
                            format_args!("there is no {kind} named `{name}`"),
                        );
                    }
                };
                "removed"
            }
        };
        schema.save(&self.disk.folder).or_else(|error| {
            fail(
                "DatabaseError.General.StorageDamageDetected",
                format_args!("cannot write {FILE}: {error}"),
            )
        })?;
        self.schema = schema;
        let change = format!("{}-{change}", if unique { "constraints" } else { "indexes" });
        Ok(Rows { changes: [(&*change, Value::Int(1))].into(), ..Rows::default() })
    }

    /// A constraint has an index, so it is in both lists.
    fn show(&self, constraints: bool) -> Rows {
        let kind = if constraints { "UNIQUENESS" } else { "RANGE" };
        let shown = self.schema.definitions.iter().filter(|definition| {
            (definition.unique || !constraints) && definition.label != "_Sluicebox"
        });
        let row = |Definition { name, label, keys, .. }: &Definition| {
            [
                name.clone().into(),
                kind.into(),
                Value::from_iter([label.clone()]),
                keys.iter().cloned().collect(),
            ]
            .into()
        };
        Rows {
            columns: ["name", "type", "labelsOrTypes", "properties"].map(Text::from).into(),
            records: shown.map(row).collect(),
            ..Rows::default()
        }
    }

    /// `labels` is asked only if a constraint covers what was touched.
    pub(super) fn check_unique(
        &self,
        id: u64,
        touched: Touched,
        labels: impl FnOnce() -> Vec<Text>,
    ) -> Result<()> {
        let labels = LazyCell::new(labels);
        let applies = |definition: &&Definition| {
            definition.unique
                && touched.any_of(&definition.keys)
                && labels.contains(&definition.label)
        };
        self.schema
            .definitions
            .iter()
            .filter(applies)
            .try_for_each(|constraint| self.check_constraint(constraint, id))
    }

    fn check_constraint(
        &self,
        Definition { name, label, keys, .. }: &Definition,
        id: u64,
    ) -> Result<()> {
        let Some(values) = self.values(id, keys) else { return Ok(()) };
        let properties: Map = keys.iter().cloned().zip(values).collect();
        if self.seek(Some(label), &properties, 2).len() < 2 {
            return Ok(());
        }
        fail(
            "ClientError.Schema.ConstraintValidationFailed",
            format_args!(
                "two {label} nodes would have {properties}, against the constraint `{name}`"
            ),
        )
    }
}
