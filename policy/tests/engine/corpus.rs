//! The tool lists of real MCP servers.

use std::{fs, path::Path};

use noodle_policy::{Effect, Overlay, Rule, ToolSource, compile};
use noodle_schemas::{Mark, Tool};
use serde_json::{Value, json};

use crate::rig::*;

/// Each server's name and tools. `None`, outside CI, if the lists are not beside the repository.
fn servers() -> Option<Vec<(String, Vec<Tool>)>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/mcp-tools");
    let Ok(files) = fs::read_dir(&folder) else {
        assert!(std::env::var_os("CI").is_none(), "{} is missing", folder.display());
        eprintln!("skipped: {} is missing", folder.display());
        return None;
    };
    let read = |path: &Path| {
        let mut list: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        (
            path.file_stem().unwrap().to_str().unwrap().to_owned(),
            serde_json::from_value(list["tools"].take()).unwrap(),
        )
    };
    Some(files.map(|file| read(&file.unwrap().path())).collect())
}

#[test]
fn every_real_tool_compiles_and_takes_overlays_and_rules() {
    let Some(servers) = servers() else { return };
    let repository = [Overlay::new(Mark::Resource { kind: "repo".into() }, &["/owner", "/repo"])];
    let tools = servers
        .iter()
        .flat_map(|(server, tools)| tools.iter().map(move |tool| ToolSource::new(server, tool)));
    let sources: Vec<_> = tools
        .map(|source| ToolSource {
            overlays: if repository[0].fits(source.tool) { &repository } else { &[] },
            ..source
        })
        .collect();
    let rules = vec![Rule::new(
        "main",
        "*",
        Effect::Deny,
        "!tool.read_only && has(args.branch) && args.branch == 'main'",
    )];
    let policies = compile(&sources, &settings(rules)).into_result().unwrap();
    assert_eq!(policies.len(), 265);

    let push = &policies[sources.iter().position(|source| source.tool.name == "push_files").unwrap()];
    let to = |repo: &str, branch: &str| json!({"owner": "acme", "repo": repo, "branch": branch, "message": "m", "files": "[]"});
    assert_calls(
        push,
        [(to("api", "fix"), "allow"), (to("api", "main"), "Denied"), (to("web", "fix"), "NotAssigned /repo")],
    );
}
