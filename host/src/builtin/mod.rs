//! Ready-made transforms. They are native, so using one needs no Wasm toolchain.

mod cypher;

use std::sync::Arc;

use anyhow::{Result, bail};

use crate::cypher::Rules;
use crate::transform::{Settings, Transform};

/// `name` is what follows `builtin.`.
pub fn load(name: &str, settings: &Settings, rules: &Rules) -> Result<Arc<dyn Transform>> {
    match name {
        "cypher" => Ok(Arc::new(cypher::Template::new(settings, rules)?)),
        _ => bail!("there is no builtin.{name}; use builtin.cypher, or a .wasm file"),
    }
}
