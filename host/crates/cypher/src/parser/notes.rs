//! What the parser sees on its way, for the policy, the printer and level 1.

use indexmap::IndexSet;

use crate::SyntaxError;
use crate::ast::Variable;
use crate::value::Text;

/// Notes cover the whole statement, also where its tree has gaps. Positions are indexes of tokens.
#[derive(Debug, Default)]
pub struct Notes {
    /// The name of each [`Variable`].
    pub variables: IndexSet<Text>,
    /// The first part that left a gap in the tree.
    pub(crate) unsupported: Option<SyntaxError>,
    /// For each token, whether it is a keyword or part of a function's or a procedure's name.
    pub(crate) is_keyword: Vec<bool>,
    /// The functions that are called, by their names as written.
    pub(crate) functions: IndexSet<String>,
    pub(crate) procedures: IndexSet<String>,
    /// A clause of the statement writes. A procedure does not count.
    pub(crate) writes: bool,
    pub(crate) deletes: bool,
    /// Each variable that a DELETE names, with the first token of that clause.
    pub(crate) deleted_variables: Vec<(usize, Variable)>,
    pub(crate) names_a_path: bool,
    /// A parameter stands where a variable may not.
    pub(crate) fixed_parameter: bool,
    /// The statement asks for the time at which it began.
    pub(crate) reads_clock: bool,
    /// NEXT, WHEN or braces join queries outside any subquery.
    pub(crate) is_composed: bool,
    /// Each MATCH with patterns that any node fits.
    pub(crate) open_matches: Vec<OpenMatch>,
    /// Such a pattern stands where no WHERE can narrow it, as in a MERGE.
    pub(crate) open_pattern: bool,
    /// The labels that node patterns name.
    pub(crate) labels: IndexSet<Text>,
    /// The two parentheses of each `$(label)`.
    pub(crate) dynamic_labels: Vec<(usize, usize)>,
    /// How many node patterns have no label.
    pub(crate) unlabelled: usize,
    /// A relationship has a variable length.
    pub(crate) variable_length: bool,
    /// The last token of each returned expression that is named after its own text.
    pub(crate) unaliased_columns: Vec<(usize, Variable)>,
    /// The first token of each clause that is in no other.
    pub(crate) clause_starts: Vec<usize>,
    /// For each MATCH that has a WHERE, by the clause's last token: that WHERE, and the ANDs that
    /// join its conditions. One that also has a filter elsewhere, or gets one, is left out.
    pub(crate) condition_starts: foldhash::HashMap<usize, Vec<usize>>,
    /// The last RETURN outside subqueries.
    pub(crate) last_return: Option<usize>,
    /// The first WITH outside subqueries that has DISTINCT or aggregates.
    pub(crate) first_merging_with: Option<usize>,
    /// Each WITH before that one which keeps only the variables that it lists.
    pub(crate) listing_withs: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct OpenMatch {
    /// For each pattern that any node fits, one of its nodes.
    pub nodes: Vec<NodePosition>,
    /// The clause's WHERE, if it has one.
    pub filter: Option<usize>,
    /// The clause's last token.
    pub last: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct NodePosition {
    /// The node's `(`.
    pub start: usize,
    pub variable: Option<Variable>,
}
