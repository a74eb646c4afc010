//! Builds the probe so that the program can carry it: `cargo install` installs no libraries.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let variable = |name| std::env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    // The outer build holds the lock on its own folder.
    let (folder, target) = (PathBuf::from(variable("OUT_DIR")).join("probe"), variable("TARGET"));
    let status = Command::new(variable("CARGO"))
        .args([
            "build",
            "--locked",
            "--profile",
            "probe",
            "--manifest-path",
            "../probe/Cargo.toml",
            "--target",
            &target,
        ])
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo can be run");
    assert!(status.success(), "the probe did not build");

    let library = folder.join(target).join("probe/libframeglass_probe.so");
    let mut hasher = DefaultHasher::new();
    std::fs::read(&library).expect("the probe was built").hash(&mut hasher);
    println!("cargo::rustc-env=PROBE_LIBRARY={}", library.display());
    println!("cargo::rustc-env=PROBE_BUILD_ID={:016x}", hasher.finish());
    for input in ["../probe", "../Cargo.toml", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
}
