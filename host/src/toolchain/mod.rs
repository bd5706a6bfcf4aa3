//! Source code into a component, with each language's own tools. It runs no transform.

mod assets;
mod cache;
mod compiled;
mod component;
mod javascript;
mod python;
mod tool;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

pub use self::assets::write_starter;
pub use self::component::adapt;
use crate::limits;
use crate::sandbox::Attachments;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "typescript")]
    Ts,
    Go,
    /// Also C++
    #[value(aliases = ["c++", "cpp"])]
    C,
}

impl Language {
    pub fn of(file: &Path) -> Option<Self> {
        Some(match file.extension()?.to_str()?.to_lowercase().as_str() {
            "rs" => Self::Rust,
            "py" => Self::Python,
            "js" | "mjs" | "cjs" => Self::Js,
            "ts" | "mts" | "cts" => Self::Ts,
            "go" => Self::Go,
            "c" | "cc" | "cpp" | "cxx" => Self::C,
            _ => return None,
        })
    }

    fn is_script(self) -> bool {
        matches!(self, Self::Python | Self::Js | Self::Ts)
    }
}

/// One that imports no other file.
#[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Script {
    /// NAME.py, NAME.js or NAME.ts.
    pub name: String,
    pub text: String,
}

/// A script to build, and the folder that it may import from.
struct Unbuilt<'a> {
    name: &'a str,
    text: Vec<u8>,
    folder: Option<&'a Path>,
}

/// Builds a project folder or a script. Any other file is returned as it is.
pub fn load(path: &Path) -> Result<Vec<u8>> {
    let built = match Language::of(path) {
        _ if path.is_dir() => project(path),
        Some(language) if language.is_script() => script_file(path),
        Some(_) => Err(anyhow!("give the project's folder, not one of its files")),
        None => return read(path),
    };
    built.with_context(|| format!("cannot build {}", path.display()))
}

/// Builds a script that comes with no other file. `name` says its language. Nothing on this
/// machine is read for it, so it may be a stranger's.
pub fn lone_script(name: &str, text: Vec<u8>) -> Result<Vec<u8>> {
    script(Unbuilt { name, text, folder: None })
}

/// The script that this component was built from, if it was built from that alone.
pub fn script_of(wasm: &[u8]) -> Option<Script> {
    let (_, Attachments(files)) = Attachments::detach(wasm).ok()?;
    // JavaScript's comes after its bundle and its source map.
    let (name, text) = match &files[..] {
        [only] => only,
        [first, _, last] if first.0 == last.0 => last,
        _ => return None,
    };
    Some(Script { name: name.clone(), text: String::from_utf8(text.clone()).ok()? })
}

/// At most one byte more than a module may have.
fn read(path: &Path) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    let read = fs::File::open(path)
        .and_then(|file| file.take(limits::MODULE_BYTES as u64 + 1).read_to_end(&mut content));
    read.map_err(|error| {
        anyhow!(
            "cannot read {}: {error}. Give a .wasm file, a script or a project's folder",
            path.display()
        )
    })?;
    Ok(content)
}

fn project(folder: &Path) -> Result<Vec<u8>> {
    let mut files =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>>>()?;
    files.sort();
    let of = |wanted: fn(Language) -> bool| -> Vec<&Path> {
        files
            .iter()
            .map(AsRef::as_ref)
            .filter(|file| Language::of(file).is_some_and(wanted))
            .collect()
    };
    let scripts = of(Language::is_script);
    let c = of(|language| language == Language::C);
    let main = scripts.iter().find(|file| file.file_stem().is_some_and(|stem| stem == "transform"));
    let with_sdk = |language| assets::write_sdk(language, &folder.join(assets::SDK_FOLDER));
    match (main, &scripts[..]) {
        _ if folder.join("Cargo.toml").exists() => {
            with_sdk(Language::Rust).and_then(|_| compiled::rust(folder))
        }
        _ if folder.join("go.mod").exists() => {
            with_sdk(Language::Go).and_then(|_| compiled::go(folder))
        }
        (None, _) if !c.is_empty() => compiled::c(folder, &c, &with_sdk(Language::C)?),
        (Some(only), _) | (None, [only]) => {
            Language::of(only).map(with_sdk).transpose()?;
            script_file(only)
        }
        (None, []) => bail!(
            "it has no Cargo.toml, go.mod, script or C file. Start a project with `sluicebox new NAME --lang python`"
        ),
        (None, [first, ..]) => bail!(
            "it has several scripts. Give one of them, such as {}, or name the main one `transform`",
            first.display()
        ),
    }
}

fn script_file(path: &Path) -> Result<Vec<u8>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let text = read(path)?;
    let whole_path = std::path::absolute(path)?;
    script(Unbuilt { name: &name, text, folder: whole_path.parent() })
}

fn script(script: Unbuilt) -> Result<Vec<u8>> {
    if script.text.contains(&0) || str::from_utf8(&script.text).is_err() {
        bail!("it is in UTF-16 or another encoding; save it as UTF-8");
    }
    match Language::of(script.name.as_ref()) {
        Some(Language::Python) => python::build(script),
        Some(language @ (Language::Js | Language::Ts)) => javascript::build(script, language),
        _ => bail!("a script's name ends in .py, .js or .ts"),
    }
}
