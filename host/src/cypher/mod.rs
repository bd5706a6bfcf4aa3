//! Reads Cypher: what a stream may send, and the fewest requests that send it. No I/O.

pub mod ast;
mod bookkeeping;
mod lexer;
pub mod parser;
mod plan;
mod policy;
mod statement;

pub use bookkeeping::{Visibility, user_view};
pub use lexer::{Kind, SyntaxError, Token, first_tokens, split, tokenize};
pub use plan::{Dialect, Level, Write, plan};
pub use statement::{QueryCache, Statement, only_reads, weight};
