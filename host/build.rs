//! The binary holds these folders, and Cargo does not notice a new file in them by itself.

fn main() {
    for folder in ["guest-sdk", "starters", "wit"] {
        println!("cargo::rerun-if-changed=../{folder}");
    }
}
