//! `sluicebox new` and `sluicebox build`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::json;

use crate::cli::common::options::DataOption;
use crate::cli::common::output;
use crate::limits;
use crate::sandbox::Limits;
use crate::text::printable;
use crate::toolchain::{self, Language};

#[derive(Args)]
pub struct New {
    /// The folder to make
    name: PathBuf,
    /// The language to write it in
    #[arg(long, ignore_case = true)]
    lang: Language,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Build {
    /// A project's folder, a .py, .js or .ts file, or a core Wasm module
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Where to write it [default: NAME.wasm, in the folder or beside the file]
    #[arg(short, long, value_name = "FILE.wasm")]
    output: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    data: DataOption,
}

pub fn new(New { name, lang, json }: New) -> Result<()> {
    let shown = name.display();
    if name.is_file() || fs::read_dir(&name).is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{shown} is already there, and is not an empty folder. Choose another name");
    }
    toolchain::write_starter(lang, &name)?;
    let words = format_args!(
        "Made {shown}. In that folder, run:\n  \
         sluicebox test     # builds it, and checks it on sample.jsonl against expected.jsonl\n  \
         sluicebox build    # writes the .wasm file"
    );
    output::done(&json!({ "folder": shown.to_string() }), words, json)
}

pub fn build(Build { path, output, json, data }: Build) -> Result<()> {
    let whose = || format!("cannot build {}", path.display());
    let wasm = toolchain::adapt(toolchain::load(&path)?).with_context(whose)?;
    let module = data.module(&wasm, Limits::DEFAULT).with_context(whose)?;
    let output = output.unwrap_or_else(|| match Language::of(&path) {
        _ if path.is_dir() => path.join(name(&path) + ".wasm"),
        Some(_) => path.with_extension("wasm"),
        None => path.with_extension("component.wasm"),
    });
    let shown = output.strip_prefix(".").unwrap_or(&output).display().to_string();
    fs::write(&output, &wasm).with_context(|| format!("cannot write {shown}"))?;
    let words = format!(
        "Built {shown} ({:.1} MiB), with: {}",
        wasm.len() as f64 / limits::MIB as f64,
        module.functions.join(", ")
    );
    let result = json!({ "file": shown, "bytes": wasm.len(), "functions": module.functions });
    output::done(&result, printable::line(&words, usize::MAX), json)
}

/// What a transform is called unless the user says: its file's name without the ending, or its
/// folder's.
pub fn name(path: &Path) -> String {
    let folder = path.canonicalize().ok().filter(|path| path.is_dir());
    let name = folder.as_deref().map_or(path.file_stem(), Path::file_name);
    name.unwrap_or_default().to_string_lossy().into()
}
