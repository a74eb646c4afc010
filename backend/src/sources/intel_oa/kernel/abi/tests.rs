//! Has the C compiler compare our numbers with the kernel's headers, which `KERNEL_HEADERS` can point at.

use std::io::Write;
use std::process::{Command, Stdio};

use super::{CONSTANTS, LAYOUTS, PLACES};

/// `None` if the header is absent, and otherwise what the compiler complains of.
fn complaints(header: &str, checks: &str) -> Option<String> {
    let folders =
        [std::env::var("KERNEL_HEADERS").unwrap_or_default(), "/usr/include/drm".into(), "/usr/include/libdrm".into()];
    let path =
        folders.iter().map(|folder| format!("{folder}/{header}")).find(|path| std::path::Path::new(path).exists())?;
    let mut compiler = Command::new("cc")
        .args(["-fsyntax-only", "-xc", "-"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    write!(compiler.stdin.take().unwrap(), "#include <stddef.h>\n#include \"{path}\"\n{checks}").unwrap();
    Some(String::from_utf8(compiler.wait_with_output().unwrap().stderr).unwrap())
}

fn check(driver: &str) {
    let ours = [LAYOUTS, CONSTANTS, PLACES]
        .concat()
        .into_iter()
        .filter(|(name, _)| name.to_lowercase().contains(&format!("{driver}_")));
    let checks: Vec<_> =
        ours.map(|(name, value)| format!("_Static_assert({name} == {value}u, \"{name}\");\n")).collect();
    assert!(checks.len() > 40);
    // Unlike `eprintln`, this is not captured by the test runner.
    let skip = |what: String| writeln!(std::io::stderr(), "skipped: {what}").unwrap();
    let Some(complaints) = complaints(&format!("{driver}_drm.h"), &checks.concat()) else {
        return skip(format!("there is no {driver}_drm.h"));
    };
    let errors = complaints.lines().filter(|line| line.contains("error:") && !line.contains("is not an integer"));
    for error in errors {
        assert!(error.contains("undeclared"), "{complaints}");
        skip(format!("this {driver}_drm.h is older than a name that is used: {error}"));
    }
}

#[test]
fn i915_matches_its_header() {
    check("i915");
}

#[test]
fn xe_matches_its_header() {
    check("xe");
}
