//! Reads Cypher: what a stream may send, and the fewest requests that send it. No I/O.

pub mod ast;
mod bodies;
mod bookkeeping;
mod built_in;
mod clearing;
mod dialect;
pub mod evaluate;
mod fold;
mod lexer;
mod lift;
mod lookups;
mod memgraph;
pub mod parser;
mod plan;
mod policy;
mod print;
mod repeat;
mod rules;
mod schema;
mod shape;
mod statement;
mod typed;
mod unmatched;

use sluicebox_limits as limits;
use sluicebox_value as value;

pub use bookkeeping::names_bookkeeping;
pub use dialect::Dialect;
pub use fold::{Fold, Footprint, Next, Unfolded};
pub use lexer::{Kind, SyntaxError, Token, first_tokens, quote, split, tokenize};
pub use plan::{Answer, Level, Plan, Rating, Records, Segment, Write};
pub use repeat::Repeater;
pub use rules::Rules;
pub use schema::{Constraint, Index, MissingIndex, Schema};
pub use shape::Shape;
pub use statement::{Query, QueryCache, Statement, Template, distinct, weight};
pub use typed::Typed;
