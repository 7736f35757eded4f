//! Lists the bundled tools: each dependency named `noodle-tool-NAME`, unless its feature is off.

use std::{env, error::Error, fs, path::Path};

/// These are made from the store, and so have no `bundled` function.
const JOINED: [&str; 2] = ["approvals", "conversations"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=Cargo.toml");
    let manifest: toml::Table = fs::read_to_string("Cargo.toml")?.parse()?;
    let mut calls = String::new();
    for (package, entry) in manifest.get("dependencies").and_then(toml::Value::as_table).into_iter().flatten()
    {
        let Some(name) = package.strip_prefix("noodle-tool-").filter(|name| !JOINED.contains(name)) else {
            continue;
        };
        let name = name.replace('-', "_");
        if entry.get("optional").is_none()
            || env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some()
        {
            calls += &format!("noodle_tool_{name}::bundled(), ");
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("bundled.rs"), format!("vec![{calls}]"))?)
}
