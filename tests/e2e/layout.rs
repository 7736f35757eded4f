//! The workspace itself: which crate may use which, and that each dependency is used.

use std::{path::Path, process::Command};

use serde_json::Value;

use crate::harness::{Ran, repository};

/// What each of our crates may use of the others, outside its tests.
fn may_use(package: &str) -> &'static [&'static str] {
    match package.strip_prefix("noodle-").unwrap() {
        "schemas" => &[],
        "macros" | "policy" => &["schemas"],
        "provider" => &["schemas", "macros"],
        "broker" => &["schemas", "policy", "provider"],
        "mcp" | "host" => &["schemas", "policy", "provider", "broker"],
        "sandbox" | "examples" => &["provider"],
        name if name.starts_with("tool-") || name.starts_with("shared-") => &["provider", "shared-"],
        name if name == "cli" || name.starts_with("bench-") => &[""],
        name => panic!("say here what {name} may use"),
    }
}

fn cargo(words: &str) -> Ran {
    Ran::of(Command::new(env!("CARGO")).args(words.split(' ')).current_dir(repository("")))
}

fn packages() -> Vec<Value> {
    cargo("metadata --format-version 1 --no-deps").json()["packages"].as_array().unwrap().clone()
}

fn dependencies(package: &Value) -> impl Iterator<Item = (&str, &Value)> {
    package["dependencies"].as_array().unwrap().iter().map(|own| (own["name"].as_str().unwrap(), own))
}

#[test]
fn dependencies_run_one_way() {
    for package in packages() {
        let name = package["name"].as_str().unwrap();
        for (used, _) in dependencies(&package).filter(|(_, own)| own["kind"] != "dev") {
            let is_allowed = |ours: &str| may_use(name).iter().any(|allowed| ours.starts_with(allowed));
            assert!(used.strip_prefix("noodle-").is_none_or(is_allowed), "{name} may not use {used}");
        }
    }
}

#[test]
fn the_broker_brings_no_server_or_database_and_the_engine_no_runtime() {
    for (package, unwanted) in
        [("broker", &["hyper", "rmcp", "rusqlite"][..]), ("policy", &["tokio", "rustix"])]
    {
        let tree = cargo(&format!("tree --offline --edges normal --prefix none --package noodle-{package}"));
        let used = Vec::from_iter(tree.ok().lines().filter_map(|line| line.split(' ').next()));
        assert!(used.contains(&"serde") && !unwanted.iter().any(|name| used.contains(name)), "{used:?}");
    }
}

/// The Rust in the folders of a package's targets, and in the files that those take in by `#[path]`.
fn source(package: &Value) -> String {
    let roots = package["targets"]
        .as_array()
        .unwrap()
        .iter()
        .map(|target| Path::new(target["src_path"].as_str().unwrap()));
    let script = r#"grep -rh --include='*.rs' '' "$@"
        grep -r --include='*.rs' '^#\[path = ' "$@" | sed 's|[^/]*:#\[path = "\(.*\)"]|\1|' | xargs -r cat"#;
    Ran::of(Command::new("sh").args(["-c", script, "sh"]).args(roots.filter_map(Path::parent))).stdout
}

#[test]
fn every_dependency_is_used() {
    let resolved = cargo("metadata --format-version 1 --filter-platform host-tuple").json();
    let mut unused = Vec::new();
    for package in packages() {
        let node =
            resolved["resolve"]["nodes"].as_array().unwrap().iter().find(|node| node["id"] == package["id"]);
        let libraries =
            node.unwrap()["deps"].as_array().unwrap().iter().map(|own| own["name"].as_str().unwrap());
        let source = source(&package);
        // The build script names the bundled tools.
        let is_used = |name: &str| source.contains(&format!("{name}::")) || name.starts_with("noodle_tool_");
        unused.extend(
            libraries.filter(|name| !is_used(name)).map(|name| format!("{name} of {}", package["name"])),
        );
    }
    assert_eq!(unused, Vec::<String>::new());
}
