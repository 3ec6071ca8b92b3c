//! Where pip puts libraries.

use std::path::PathBuf;
use std::process::{Command, Stdio};

/// The folders that a list of expressions over `sys` and `site` gives in the Python on the `PATH`, if there is one.
pub fn python_paths(expressions: &str) -> Vec<PathBuf> {
    let script = format!(r"import site, sys; print({expressions}, sep='\n')");
    let output = Command::new("python3").args(["-c", &script]).stdin(Stdio::null()).output();
    let text = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&text).lines().map(PathBuf::from).filter(|folder| folder.is_absolute()).collect()
}
