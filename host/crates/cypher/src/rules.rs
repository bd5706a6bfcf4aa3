//! Where the operator has widened or narrowed the policy.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ast::{Assignment, Clause, Imports, Pattern, Query, Variable};
use super::parser::Parsed;
use crate::value::Text;

/// A stream's statement rules, as the CLI and the APIs take them. What is left out has its default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    /// Statements may call these procedures and functions, as apoc.create.node or apoc.text.*
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub allow_procedures: Option<Vec<String>>,
    /// Statements may touch only nodes with these labels; * for any [default: *]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub only_labels: Option<Vec<String>>,
    /// Statements may delete no node and no relationship
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub no_deletes: Option<bool>,
}

/// Follows which variables hold a value already. A node pattern with one finds no new node.
#[derive(Default)]
struct Walk {
    known_nodes: usize,
    labels: Vec<Text>,
}

impl Rules {
    pub fn or(self, old: Self) -> Self {
        Self {
            allow_procedures: self.allow_procedures.or(old.allow_procedures),
            only_labels: self.only_labels.or(old.only_labels),
            no_deletes: self.no_deletes.or(old.no_deletes),
        }
    }

    /// These rules, less all that `narrower` forbids.
    pub fn narrowed(self, narrower: &Self) -> Self {
        let only_labels = match (self.labels(), narrower.labels()) {
            (Some(own), Some(other)) => {
                Some(own.iter().filter(|label| other.contains(label)).cloned().collect())
            }
            (own, other) => own.or(other).map(Vec::from),
        };
        Self { only_labels, no_deletes: self.no_deletes.max(narrower.no_deletes), ..self }
    }

    pub(super) fn allows(&self, procedure: &str) -> bool {
        self.allow_procedures.iter().flatten().any(|allowed| match allowed.strip_suffix('*') {
            Some(start) => procedure.starts_with(start),
            None => procedure == allowed,
        })
    }

    pub(super) fn check(&self, Parsed { query, notes }: &Parsed) -> Result<(), String> {
        if notes.deletes && self.no_deletes == Some(true) {
            return Err("it deletes, which this stream's rules forbid".into());
        }
        let Some(allowed) = self.labels() else { return Ok(()) };
        let mut walk = Walk::default();
        walk.query(query, &HashSet::new());
        let cause = if notes.unsupported.is_some() || !notes.dynamic_labels.is_empty() {
            "it has Cypher whose labels cannot be checked".into()
        } else if notes.unlabelled > walk.known_nodes {
            "it has a node with no label".into()
        } else if notes.variable_length {
            "it has a relationship of variable length".into()
        } else {
            let mut labels = notes.labels.iter().chain(&walk.labels);
            match labels.find(|label| !allowed.iter().any(|known| known == *label)) {
                Some(label) => format!("it has the label {label:.100}"),
                None => return Ok(()),
            }
        };
        Err(format!(
            "{cause}, and this stream's rules allow only the labels [{}]",
            allowed.join(", ")
        ))
    }

    fn labels(&self) -> Option<&[String]> {
        self.only_labels.as_deref().filter(|labels| !labels.iter().any(|label| label == "*"))
    }
}

impl Walk {
    fn query(&mut self, query: &Query, given: &HashSet<Variable>) {
        query.parts.iter().for_each(|part| self.clauses(part, given.clone()));
    }

    fn clauses(&mut self, clauses: &[Clause], mut known: HashSet<Variable>) {
        for clause in clauses {
            match clause {
                Clause::Match { patterns, .. } | Clause::Create(patterns) => {
                    self.patterns(patterns, &mut known)
                }
                Clause::Merge { pattern, on_create, on_match } => {
                    self.patterns(std::slice::from_ref(pattern), &mut known);
                    self.assignments(on_create.iter().chain(on_match));
                }
                Clause::Set(assignments) => self.assignments(assignments.iter()),
                Clause::Unwind { variable, .. } => _ = known.insert(*variable),
                Clause::With(projection) => {
                    known.retain(|_| projection.star);
                    known.extend(projection.items.iter().map(|(_, variable)| *variable));
                }
                Clause::Foreach { variable, body, .. } => {
                    self.clauses(body, &known | &[*variable].into())
                }
                Clause::Call { imports, query } => {
                    self.query(
                        query,
                        &match imports {
                            Imports::ByWith => HashSet::new(),
                            Imports::All => known.clone(),
                            Imports::Listed(listed) => listed.iter().copied().collect(),
                        },
                    );
                    known.extend(
                        query.returned().iter().flat_map(|all| &all.items).map(|item| item.1),
                    );
                }
                Clause::Delete { .. } | Clause::Return(_) | Clause::Finish => {}
            }
        }
    }

    fn patterns(&mut self, patterns: &[Pattern], known: &mut HashSet<Variable>) {
        for node in patterns.iter().flat_map(|pattern| &pattern.nodes) {
            let is_known = node.variable.is_some_and(|variable| !known.insert(variable));
            self.known_nodes += usize::from(is_known && node.names.is_empty());
        }
    }

    fn assignments<'a>(&mut self, assignments: impl Iterator<Item = &'a Assignment>) {
        for assignment in assignments {
            if let Assignment::Labels { labels, .. } = assignment {
                self.labels.extend(labels.iter().cloned());
            }
        }
    }
}
