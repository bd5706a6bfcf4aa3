//! Projects in Rust, Go, and C or C++.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value as Json;

use super::tool::Tool;
use super::{Language, adapt, read};

const RUST_TARGET: &str = "wasm32-wasip2";
const RUST: &str = "Rust 1.100 or later, with rustup, and `rustup target add wasm32-wasip2`";
const CLANG: &str = "these Debian packages: clang-22 lld-22 wasi-libc libclang-rt-22-dev-wasm32 \
    libc++-22-dev-wasm32. On other systems, unpack wasi-sdk and name its folder in WASI_SDK_PATH";
const CLANG_LACKS: &[&str] = &[
    "'stdlib.h' file not found",
    "'stdio.h' file not found",
    "\"wasm-ld",
    "cannot open crt1",
    "libclang_rt.builtins",
    "unable to find library -lc",
    "in '-std=gnu",
];

pub fn rust(folder: &Path) -> Result<Vec<u8>> {
    let rustc = Tool::new("rustc", folder, RUST);
    let library = rustc.args(["--print", "target-libdir", "--target", RUST_TARGET]).run()?.output;
    if !Path::new(&library).exists() {
        tracing::info!("Fetching Rust's {RUST_TARGET} target.");
        Tool::new("rustup", folder, RUST).args(["target", "add", RUST_TARGET]).run()?;
    }
    if !folder.join("target").exists() {
        tracing::info!("Building with Cargo. The first time takes a minute or two.");
    }
    let events = Tool::new("cargo", folder, RUST)
        .args(["build", "--quiet", "--release", "--target", RUST_TARGET])
        .args(["--message-format", "json-render-diagnostics"])
        .compile()?;
    let events = events.lines().filter_map(|line| serde_json::from_str::<Json>(line).ok());
    let mut made = events.filter_map(|event| Some(PathBuf::from(event["filenames"][0].as_str()?)));
    let wasm = made.rfind(|file| file.extension().is_some_and(|kind| kind == "wasm"));
    read(&wasm.context(r#"Cargo made no .wasm. Put `crate-type = ["cdylib"]` under [lib]"#)?)
}

pub fn go(folder: &Path) -> Result<Vec<u8>> {
    let work = tempfile::tempdir()?;
    let module = work.path().join("module.wasm");
    // With -mod=mod, go.mod and go.sum follow what a newer SDK needs.
    Tool::new("go", folder, "Go 1.27 or later")
        .env("GOOS", "wasip1")
        .env("GOARCH", "wasm")
        .args(["build", "-mod=mod", "-buildmode=c-shared", "-trimpath", "-o"])
        .args([&module])
        .compile()?;
    adapt(read(&module)?)
}

pub fn c(folder: &Path, sources: &[&Path], sdk: &Path) -> Result<Vec<u8>> {
    let work = tempfile::tempdir()?;
    let sdk = sdk.strip_prefix(folder)?;
    let is_cpp = |file: &Path| file.extension().is_some_and(|kind| kind != "c");

    let mut files: Vec<PathBuf> = sources
        .iter()
        .filter_map(|file| file.file_name())
        .map(|name| Path::new(".").join(name))
        .collect();
    for entry in fs::read_dir(folder.join(sdk))? {
        files.push(sdk.join(entry?.file_name()));
    }
    files.retain(|file| Language::of(file).is_some());
    let mut objects = Vec::new();
    for (number, file) in files.iter().enumerate() {
        let object = work.path().join(format!("{number}.o"));
        let dialect =
            if is_cpp(file) { &["-std=gnu++23", "-fno-exceptions"][..] } else { &["-std=gnu23"] };
        // With debug information, a trap shows its file and line.
        clang(is_cpp(file), folder)
            .args(["-c", "-O2", "-g", "-fdebug-compilation-dir=.", "-Wall", "-I"])
            .args([sdk, file, "-o".as_ref(), &object])
            .args(dialect)
            .compile()?;
        objects.push(OsString::from(object));
    }
    let module = work.path().join("module.wasm");
    // With the stack first, overrunning it traps rather than overwrites the globals.
    clang(files.iter().any(|file| is_cpp(file)), folder)
        .args(["-mexec-model=reactor", "-Wl,--stack-first,-z,stack-size=1048576", "-o"])
        .args([&module])
        .args(objects)
        .compile()?;
    adapt(read(&module)?)
}

/// wasi-sdk's if that is named. Otherwise Debian's, whose plain `clang` may be too old for C23.
fn clang(cpp: bool, folder: &Path) -> Tool {
    let name = if cpp { "clang++" } else { "clang" };
    let tool = |program: PathBuf| Tool::new(program, folder, CLANG).lacking_if(CLANG_LACKS);
    if let Some(root) = env::var_os("WASI_SDK_PATH") {
        return tool(Path::new(&root).join("bin").join(name)).args(["--target=wasm32-wasip1"]);
    }
    let numbered = format!("{name}-22");
    let path = env::var_os("PATH").unwrap_or_default();
    let is_installed = env::split_paths(&path).any(|place| place.join(&numbered).exists());
    // Debian keeps its C library under the target's older name, of which clang warns.
    tool(if is_installed { numbered.into() } else { name.into() }).args([
        "--target=wasm32-wasi",
        "-Wno-deprecated",
        "-Wdeprecated-declarations",
    ])
}
