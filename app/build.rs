//! Builds the probe so that the program can carry it: `cargo install` installs no libraries.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

const TARGET_32_BIT: &str = "i686-unknown-linux-gnu";

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn build(target: &str) -> Option<Vec<u8>> {
    // The outer build holds the lock on its own folder.
    let folder = PathBuf::from(variable("OUT_DIR")).join("probe");
    let status = Command::new(variable("CARGO"))
        .args(["build", "--locked", "--profile", "probe", "--manifest-path", "../probe/Cargo.toml", "--target", target])
        .env("CARGO_TARGET_DIR", &folder)
        .env("CARGO_BUILD_BUILD_DIR", &folder)
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo can be run");
    let library = folder.join(target).join("probe/libframeglass_probe.so");
    status.success().then(|| std::fs::read(library).expect("the probe was built"))
}

/// The probe for 32-bit games is built if Rust has that target. Frameglass works without it.
fn build_32_bit() -> Option<Vec<u8>> {
    let sysroot = Command::new(variable("RUSTC")).args(["--print", "sysroot"]).output().ok()?.stdout;
    let targets = PathBuf::from(String::from_utf8(sysroot).ok()?.trim_end()).join("lib/rustlib");
    // rustup's list of what is installed.
    if targets.join("components").exists() {
        println!("cargo::rerun-if-changed={}", targets.join("components").display());
    }
    if !variable("TARGET").starts_with("x86_64") || !targets.join(TARGET_32_BIT).exists() {
        return None;
    }
    let library = build(TARGET_32_BIT);
    if library.is_none() {
        println!("cargo::warning=no probe for 32-bit games: it needs a C compiler that links them (gcc-multilib)");
    }
    library
}

fn main() {
    let libraries = [build(&variable("TARGET")).expect("the probe did not build"), build_32_bit().unwrap_or_default()];
    let mut hasher = DefaultHasher::new();
    libraries.hash(&mut hasher);
    for (name, library) in ["probe.so", "probe-32.so"].into_iter().zip(libraries) {
        std::fs::write(PathBuf::from(variable("OUT_DIR")).join(name), library).expect("the build folder is writable");
    }
    println!("cargo::rustc-env=PROBE_BUILD_ID={:016x}", hasher.finish());
    for input in ["../probe", "../Cargo.toml", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={input}");
    }
}
