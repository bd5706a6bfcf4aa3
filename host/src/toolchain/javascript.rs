//! A JavaScript or TypeScript script, bundled and attached to the interpreter.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value as Json;

use super::tool::Tool;
use super::{Language, Unbuilt, assets, cache};
use crate::sandbox::Attachments;

const NODE: &str = "Node.js 26 or later, with npm";
const INTERPRETER: &str = "interpreter.wasm";
const BUNDLER: &str = "esbuild";
const MAP_COMMENT: &str = "//# sourceMappingURL=data:application/json;base64,";

pub fn build(Unbuilt { name, text, folder }: Unbuilt, language: Language) -> Result<Vec<u8>> {
    let tools = tools()?;
    let work = tempfile::tempdir()?;
    let file = |name: &str| work.path().join(name);
    fs::write(file("script"), &text)?;
    let mut is_alone = true;
    // From standard input and unbundled, esbuild reads no file.
    let esbuild = || -> Result<Tool> {
        let mut tool = Tool::new(tools.join(BUNDLER), folder.unwrap_or(work.path()), NODE);
        tool.command.stdin(fs::File::open(file("script"))?);
        Ok(tool
            .args(["--format=cjs", "--target=es2024", "--log-level=warning"])
            .args([if language == Language::Ts { "--loader=ts" } else { "--loader=js" }])
            .args([format!("--sourcefile={name}")])
            .args(folder.iter().flat_map(|_| ["--bundle", "--external:sluicebox"])))
    };
    if folder.is_some() {
        let outputs =
            ["outfile", "metafile"].map(|name| format!("--{name}={}", file(name).display()));
        esbuild()?.args(outputs).run().map_err(explain)?;
        let account: Json = serde_json::from_slice(&fs::read(file("metafile"))?)?;
        let inputs = account["inputs"].as_object().into_iter().flat_map(|inputs| inputs.keys());
        for input in inputs.filter(|input| *input != name) {
            check_operator_settings(input)?;
            is_alone = false;
        }
    }
    let bundle = esbuild()?.args(["--sourcemap=inline", "--sources-content=false"]).compile()?;
    let (code, map) = bundle.rsplit_once(MAP_COMMENT).context("esbuild made no source map")?;
    let files = [(name.into(), code.into()), (format!("{name}.map"), BASE64_STANDARD.decode(map)?)];
    let source = is_alone.then(|| (name.into(), text));
    Attachments(files.into_iter().chain(source).collect())
        .attach_to(fs::read(tools.join(INTERPRETER))?)
}

/// esbuild's own advice is to pass it an option, which our users cannot do.
fn explain(error: anyhow::Error) -> anyhow::Error {
    let said = error.to_string();
    let lines = said.lines().map(|line| match line {
        _ if line.contains("is built into node") => {
            "  A transform runs in a sandbox, which has no Node.js modules."
        }
        _ if line.contains("as external to exclude it") => {
            "  Put it beside the script, or install its package there with npm."
        }
        _ => line,
    });
    anyhow::Error::msg(lines.collect::<Vec<_>>().join("\n"))
}

/// An import can take in any file as text, so it must not be a way to the user's own files.
fn check_operator_settings(input: &str) -> Result<()> {
    let parts: Vec<_> = Path::new(input).components().collect();
    let is_package = parts.iter().any(|part| part.as_os_str() == "node_modules");
    let is_plain = |part: &Component| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    if !is_package && !parts.iter().all(is_plain) {
        bail!(
            "it imports {input}. A script may import only packages, and files in its own folder or below that are not hidden"
        );
    }
    Ok(())
}

fn tools() -> Result<PathBuf> {
    cache::folder("javascript", &assets::sdk_contents(Language::Js), |made| {
        tracing::info!(
            "Fetching and building the JavaScript interpreter. This happens once, and takes a minute."
        );
        let work = tempfile::tempdir_in(made)?;
        let sdk = assets::write_sdk(Language::Js, work.path())?;
        Tool::new("npm", &sdk, NODE).args(["ci", "--ignore-scripts", "--no-audit"]).run()?;
        Tool::new("node", &sdk, NODE)
            .args(["interpreter/build.js", "../../wit/transform.wit"])
            .args([made.join(INTERPRETER)])
            .run()?;
        // npm installed the one for this platform. With it, scripts need no Node.js.
        let native = fs::read_dir(sdk.join("node_modules/@esbuild"))?.next();
        let native = native.context("esbuild has no build for this platform")??.path();
        Ok(fs::rename(native.join("bin").join(BUNDLER), made.join(BUNDLER))?)
    })
}
