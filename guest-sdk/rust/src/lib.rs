//! Write a Sluicebox transform as one plain function, from a [`Message`] to [`Statement`]s.
//!
//! ```
//! use serde::{Deserialize, Serialize};
//! use sluicebox_sdk::{Message, Result, Statement};
//!
//! #[derive(Deserialize, Serialize)]
//! struct Bike {
//!     serial: String,
//!     gears: i64,
//! }
//!
//! fn bikes(message: &Message) -> Result<Statement> {
//!     let bike: Bike = message.json()?;
//!     Ok(Statement::new("MERGE (b:Bike {serial: $serial}) SET b.gears = $gears").params(&bike))
//! }
//!
//! sluicebox_sdk::export!(bikes);
//!
//! // It is ordinary Rust, so a unit test can call it.
//! let statement = bikes(&Message::new(r#"{"serial": "B7", "gears": 3}"#))?;
//! assert_eq!(statement.parameters()?["gears"], 3);
//! # Ok::<(), sluicebox_sdk::Error>(())
//! ```
//!
//! A function takes `&Message`, or `&[Message]` for the whole batch, and returns any
//! [`Outcome`]. An error rejects the message. Log with the [`log`] macros.

mod encode;
mod error;
mod function;
#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod guest;
mod message;
mod settings;
mod statement;
mod token;

pub use error::{Error, Result};
pub use function::{Function, Outcome, Output};
pub use log;
pub use message::{Header, Message};
pub use serde_json::{Value as Json, json};
#[cfg(not(target_family = "wasm"))]
pub use settings::set_setting;
pub use settings::{optional_setting, setting};
pub use statement::Statement;
pub use token::Typed;

/// Makes these functions the module's transforms, under their own names. Use it once.
#[macro_export]
macro_rules! export {
    ($($function:ident),+ $(,)?) => {
        const _: () = {
            #[allow(dead_code)]
            const FUNCTIONS: &[(&str, fn(&[$crate::Message]) -> $crate::Output)] = &[$(
                (stringify!($function), |batch| $crate::Function::apply(&$function, batch))
            ),+];

            #[cfg(target_family = "wasm")]
            const _: () = {
                struct Module;
                impl $crate::guest::Exports for Module {
                    const FUNCTIONS: &[$crate::guest::Export] = FUNCTIONS;
                }
                $crate::guest::bindings::export_guest!(Module with_types_in $crate::guest::bindings);
            };
        };
    };
}
