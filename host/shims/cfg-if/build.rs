use std::process::Command;

fn main() -> std::io::Result<()> {
    const SCRIPT: &str = "../../../scripts/require";
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|family| family == "wasm") {
        return Ok(());
    }
    let console = cfg!(feature = "console").then_some("console");
    let check = Command::new("bash").args([SCRIPT, "--check", "host"]).args(console).output()?;
    for line in String::from_utf8_lossy(&check.stderr).lines().filter(|_| !check.status.success()) {
        println!("cargo::error={line}");
    }
    Ok(())
}
