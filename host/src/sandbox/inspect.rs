//! Says what a file is, when it is not a transform.

use anyhow::{Result, anyhow, bail};
use wasmparser::Parser;
use wasmtime::component::Component;

use crate::limits;

const INTERFACE: &str = "sluicebox:transform/transform@";
const BUILD: &str = "Make one with `sluicebox build`; `sluicebox new` starts a project";

pub fn check_file(bytes: &[u8]) -> Result<()> {
    let what = match bytes {
        _ if bytes.len() > limits::MODULE_BYTES => {
            bail!(
                "it is larger than {} MiB. Build it in release mode",
                limits::MODULE_BYTES / limits::MIB
            )
        }
        _ if Parser::is_component(bytes) => return Ok(()),
        _ if Parser::is_core_wasm(bytes) => {
            "a core WebAssembly module, such as the wasm32-wasip1 and wasm32-unknown-unknown targets make"
        }
        [] => "empty",
        [0x7F, b'E', b'L', b'F', ..] | [0xCF, 0xFA, 0xED, 0xFE, ..] | [b'M', b'Z', ..] => {
            "native code"
        }
        _ if str::from_utf8(bytes).is_ok_and(|text| !text.contains('\0')) => {
            "text, such as source code"
        }
        _ => "some other kind of file",
    };
    bail!("it is {what}, not a WebAssembly component. {BUILD}")
}

pub fn check_exports(component: &Component) -> Result<()> {
    let signature = component.component_type();
    let exports: Vec<_> = signature.exports(component.engine()).map(|(name, _)| name).collect();
    match exports.iter().find_map(|name| name.strip_prefix(INTERFACE)) {
        Some(version) if version.starts_with("1.") => Ok(()),
        Some(version) => bail!(
            "it was built for version {version} of the contract, and this release runs version 1. Upgrade Sluicebox"
        ),
        None if exports.iter().any(|name| name.starts_with("wasi:cli/run")) => {
            bail!("it is a program with a `main`, not a transform. {BUILD}")
        }
        None => bail!(
            "it is a component, but exports [{:.200}] and no transform. In Rust, name your function in `sluicebox_sdk::export!`",
            exports.join(", ")
        ),
    }
}

pub fn misfit(error: wasmtime::Error) -> anyhow::Error {
    anyhow!(
        "its exports do not fit the contract ({error:#}). Build it against this release's wit/transform.wit"
    )
}
