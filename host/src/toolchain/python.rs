//! A Python script, with its modules and packages, attached to the interpreter.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex_lite::Regex;
use walkdir::WalkDir;

use super::tool::Tool;
use super::{Language, Unbuilt, assets, cache, read};
use crate::limits;
use crate::sandbox::Attachments;

const PYTHON: &str = "Python 3.15 or later, with pip";
const REQUIREMENTS: &str = "requirements.txt";
/// Where the interpreter looks for packages.
const PACKAGES: &str = "site-packages";
/// Runs pip for the sandbox's Python.
const SANDBOX_PIP: &str = include_str!("python/sandbox_pip.py");
/// The environment markers and the standard modules of the Python that componentize-py ships. A
/// test compares them with the interpreter's own.
const MARKERS: &str = include_str!("python/markers.json");
const STANDARD_MODULES: &str = include_str!("python/standard-modules.txt");

/// It may also match in a string, which at worst attaches a module that is not used.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)(?:^|[;:\r\u{feff}])[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))")
        .unwrap()
});

pub fn build(Unbuilt { name, text, folder }: Unbuilt) -> Result<Vec<u8>> {
    let mut files = Attachments::default();
    files.0.push((name.into(), text));
    if let Some(folder) = folder {
        let others = attach_imports(folder, &mut files)?;
        if folder.join(REQUIREMENTS).exists() && needs_packages(others) {
            attach_tree(&packages(folder)?, PACKAGES, &mut files)?;
        }
    }
    files.attach_to(fs::read(interpreter()?)?)
}

/// Follows imports through the script's folder. Returns the modules that are not there.
fn attach_imports(folder: &Path, files: &mut Attachments) -> Result<BTreeSet<String>> {
    let mut seen = BTreeSet::new();
    let mut others = BTreeSet::new();
    let mut scanned = 0;
    while let Some((name, text)) = files.0.get(scanned) {
        scanned += 1;
        let modules = if is_python(name.as_ref()) { imports(text) } else { Vec::new() };
        for module in modules.into_iter().filter(|module| seen.insert(module.clone())) {
            let package = folder.join(&module);
            let file = format!("{module}.py");
            if fs::read_dir(&package)
                .into_iter()
                .flatten()
                .flatten()
                .any(|entry| is_python(&entry.path()))
            {
                attach_tree(&package, &module, files)?;
            } else if folder.join(&file).is_file() {
                files.0.push((file.clone(), read(&folder.join(file))?));
            } else {
                others.insert(module);
            }
        }
    }
    Ok(others)
}

fn is_python(file: &Path) -> bool {
    Language::of(file) == Some(Language::Python)
}

/// The first part of each name that is imported.
fn imports(text: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(text);
    let lists = IMPORT.captures_iter(&text).filter_map(|found| found.get(1).or(found.get(2)));
    let names = lists.flat_map(|list| list.as_str().split(','));
    let first_parts = names.filter_map(|name| name.trim().split(['.', ' ', '\t']).next());
    first_parts.filter(|name| !name.is_empty()).map(String::from).collect()
}

/// A script often lies beside the requirements of some other program.
fn needs_packages(mut modules: BTreeSet<String>) -> bool {
    for module in STANDARD_MODULES.split_whitespace().chain(["sluicebox", "mgp"]) {
        modules.remove(module);
    }
    !modules.is_empty()
}

/// Native code keeps only its name, so that importing it gives a clear error.
fn attach_tree(root: &Path, name: &str, files: &mut Attachments) -> Result<()> {
    let is_wanted = |name: &str| !name.starts_with('.') && name != "__pycache__";
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    let mut size = 0;
    for entry in entries.filter_entry(|entry| entry.file_name().to_str().is_some_and(is_wanted)) {
        let entry = entry?;
        let path = format!("{name}/{}", entry.path().strip_prefix(root)?.display());
        let file = entry.file_name().to_string_lossy();
        if file.ends_with(".so") || file.contains(".so.") {
            let endings = file.len() - file.find('.').unwrap_or_default();
            files.0.push((format!("{}.so", &path[..path.len() - endings]), Vec::new()));
        } else if entry.file_type().is_file() {
            let content = read(entry.path())?;
            size += content.len();
            files.0.push((path, content));
        }
        if size > limits::MODULE_BYTES {
            bail!(
                "{name} holds more than the {} MiB that a module may have. Leave out what the script does not need",
                limits::MODULE_BYTES / limits::MIB
            );
        }
    }
    Ok(())
}

fn packages(folder: &Path) -> Result<PathBuf> {
    let requirements = fs::read(folder.join(REQUIREMENTS))?;
    let recipe = [SANDBOX_PIP.as_bytes(), MARKERS.as_bytes(), &requirements].concat();
    cache::folder("python-packages", &recipe, |target| {
        tracing::info!("Fetching the packages in {REQUIREMENTS}.");
        install(&["-c", SANDBOX_PIP, MARKERS], folder, target)
    })
}

fn interpreter() -> Result<PathBuf> {
    const FILE: &str = "interpreter.wasm";
    let made = cache::folder("python", &assets::sdk_contents(Language::Python), |made| {
        tracing::info!(
            "Fetching and building the Python interpreter. This happens once, and takes a minute."
        );
        let work = tempfile::tempdir_in(made)?;
        let sdk = assets::write_sdk(Language::Python, work.path())?;
        let tools = work.path().join("tools");
        install(&["-m", "pip"], &sdk, &tools)?;
        let componentize = Tool::new(tools.join("bin/componentize-py"), &sdk, PYTHON)
            .env("PYTHONPATH", &tools)
            .args([
                "--wit-path",
                "../../wit",
                "componentize",
                "guest",
                "-p",
                "interpreter",
                "-p",
                ".",
                "-p",
            ])
            .args([&tools, Path::new("--output"), &made.join(FILE)]);
        componentize.run().map(drop)
    })?;
    Ok(made.join(FILE))
}

/// `pip` is the arguments that make Python run it. Wheels only, since building a package from
/// source would run its code here. Python is isolated, or a `pip.py` in the folder would run.
fn install(pip: &[&str], folder: &Path, target: &Path) -> Result<()> {
    Tool::new("python3", folder, PYTHON)
        .lacking_if(&["No module named pip", "No module named 'pip"])
        .args(["-I"])
        .args(pip)
        .args(["install", "--quiet", "--no-compile", "--only-binary=:all:"])
        .args(["--requirement", REQUIREMENTS, "--target"])
        .args([target])
        .run()
        .map(drop)
}
