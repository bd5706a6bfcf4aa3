//! Reads Cypher: what a stream may send, and the fewest requests that send it. No I/O.

pub mod ast;
mod blind;
mod bookkeeping;
mod built_in;
pub mod evaluate;
mod fold;
mod lexer;
mod lift;
pub mod parser;
mod plan;
mod policy;
mod print;
mod repeat;
mod rules;
mod schema;
mod statement;
mod typed;
mod unmatched;

use sluicebox_limits as limits;
use sluicebox_value as value;

pub use bookkeeping::names_bookkeeping;
pub use fold::{Fold, Footprint, Next, Unfolded};
pub use lexer::{Kind, SyntaxError, Token, first_tokens, quote, split, tokenize};
pub use plan::{Answer, Dialect, Level, Records, Write, segments};
pub use repeat::Repeater;
pub use rules::Rules;
pub use schema::{Constraint, Index, MissingIndex, Schema, Shape};
pub use statement::{Query, QueryCache, Statement, Template, distinct, weight};
pub use typed::Typed;
