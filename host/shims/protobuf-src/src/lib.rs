//! Stands in for `protobuf-src` in the `pulsar` crate's build, which needs `protoc`. The real one
//! compiles it from C++, which takes longer than all of Sluicebox.

use std::path::PathBuf;

pub fn protoc() -> PathBuf {
    protoc_bin_vendored::protoc_bin_path().unwrap_or_else(|_| "protoc".into())
}
