//! Bundles the console, and names the folders that the binary holds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LOCK: &str = "package-lock.json";
const ADVICE: &str = "The console needs Node.js 26 or later, with npm and its registry. \
    To build without the console, pass --no-default-features";

fn main() {
    // Cargo does not notice a new file in these by itself.
    for folder in ["guest-sdk", "starters", "wit"] {
        println!("cargo::rerun-if-changed=../{folder}");
    }
    if cfg!(feature = "console")
        && let Err(cause) = bundle_console()
    {
        println!("cargo::error=cannot bundle the console: {cause}. {ADVICE}");
    }
}

/// Its packages go to the build's own folder, so the source stays as it is.
fn bundle_console() -> Result<(), Box<dyn std::error::Error>> {
    let source = Path::new("console").canonicalize()?;
    let work = PathBuf::from(env::var("OUT_DIR")?).join("console");
    for part in ["src", "build.js", LOCK] {
        println!("cargo::rerun-if-changed=console/{part}");
    }
    fs::create_dir_all(&work)?;
    let installed = work.join("installed.json");
    if fs::read(&installed).ok() != Some(fs::read(source.join(LOCK))?) {
        for file in ["package.json", LOCK] {
            fs::write(work.join(file), fs::read(source.join(file))?)?;
        }
        run("npm", &["ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"], &work)?;
        fs::copy(work.join(LOCK), installed)?;
    }
    fs::write(work.join("build.js"), fs::read(source.join("build.js"))?)?;
    Ok(run("node", &["build.js", &source.join("src").to_string_lossy()], &work)?)
}

fn run(program: &str, arguments: &[&str], folder: &Path) -> Result<(), String> {
    match Command::new(program).args(arguments).current_dir(folder).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(_) => Err(format!("{program} failed, as it says below")),
        Err(error) => Err(format!("{program} did not start ({error})")),
    }
}
