//! Tokens, their roles, and the check of their rights.

mod grants;
mod tokens;

pub use self::grants::{ADMIN, Grant, Grants, Right, Token, new_secret};
pub use self::tokens::{IssuedToken, NewToken, TokenStatus, Tokens};
