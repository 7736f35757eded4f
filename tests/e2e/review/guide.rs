//! `docs/reviewing.md`. Each of its sessions must print exactly what it shows.

use std::os::unix::fs::PermissionsExt;

use noodle_broker::testing::pins;
use serde_json::json;

use super::{COMMIT, unmarked_greeter};
use crate::{
    connections::stand_in::StandIn,
    harness::{Project, blocks, repository},
};

const PAGE: &str = "docs/reviewing.md";

#[track_caller]
fn replay(project: &Project, session: usize) {
    for step in format!("\n{}", blocks(PAGE, "console")[session]).split("\n$ ").skip(1) {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let status = command.split_once("# exit ").map_or(0, |(_, status)| status.parse().unwrap());
        let ran = project.shell(&format!("exec 2>&1; PATH=$PATH:$(dirname \"$PWD\")/bin; {command}"));
        assert_eq!(
            (ran.status, ran.stdout.trim_end()),
            (status, shown.trim_end()),
            "{command}\n{}",
            ran.stdout
        );
    }
}

#[test]
fn a_dropped_mark() {
    let change = &blocks(PAGE, "diff")[0];
    for (other, file) in [('+', "examples/src/greeter.rs"), ('-', "tests/e2e/review/unmarked_greeter.rs")] {
        let lines: Vec<_> =
            change.lines().filter(|line| !line.starts_with(other)).map(|line| &line[1..]).collect();
        assert!(std::fs::read_to_string(repository(file)).unwrap().contains(&lines.join("\n")), "{file}");
    }
    let project = Project::new();
    let before = repository("snapshots/greeter");
    project
        .shell(&format!("rm -r .noodle; mkdir snapshots; cp -r {before:?} snapshots; git init -q; {COMMIT}"))
        .ok();
    // What `assert_pinned!` gives insta to write.
    for (name, text) in pins(unmarked_greeter::Greeter, "").1 {
        project
            .write(&format!("snapshots/greeter/{name}.snap"), format!("---\nsource: tests.rs\n---\n{text}"));
    }
    replay(&project, 0);
}

#[test]
fn a_server_update_and_then_a_pull_request() {
    let text = json!({"type": "string"});
    let tool = |name: &str, description: &str, properties, annotations| {
        let schema = json!({"type": "object", "properties": properties, "required": ["team"]});
        json!({"name": name, "description": description, "inputSchema": schema, "annotations": annotations})
    };
    let count = json!({"type": "integer", "default": 10});
    let mut tools = [
        tool(
            "list_tickets",
            "List a team's tickets.",
            json!({"team": text, "count": count}),
            json!({"readOnlyHint": true}),
        ),
        tool(
            "close_ticket",
            "Close a ticket.",
            json!({"team": text, "number": {"type": "integer"}}),
            json!({}),
        ),
    ];
    let project = Project::new();
    let server = StandIn::listing(&project, "tracker", &tools);
    project.write("../bin/tracker-mcp", format!("#!/bin/sh\nexec {}\n", server.command.join(" ")));
    std::fs::set_permissions(project.path("../bin/tracker-mcp"), PermissionsExt::from_mode(0o755)).unwrap();
    project.write(".noodle/noodle.toml", &blocks(PAGE, "toml")[0]);
    project
        .shell(&format!("PATH=$PATH:$(dirname \"$PWD\")/bin; noodle snapshot; git init -qb main; {COMMIT}"))
        .ok();

    tools[0]["inputSchema"]["properties"]["also_teams"] =
        json!({"type": "array", "items": text, "description": "More teams to include."});
    tools[0]["description"] = "List a team's\u{200b} newest tickets.".into();
    server.list(&tools);
    replay(&project, 1);
    replay(&project, 2);
    project.shell(COMMIT).ok();
    replay(&project, 3);

    // The recipe for CI, where there is no server.
    project
        .shell(&format!("git checkout -qb change; noodle snapshot --offline; {COMMIT}; git clone -q . ../ci"))
        .ok();
    let recipe = blocks(PAGE, "yaml")[0].split("run: |\n").nth(1).unwrap().to_owned();
    let ran =
        project.shell(&format!("cd ../ci; GITHUB_BASE_REF=main GITHUB_STEP_SUMMARY=/dev/stdout\n{recipe}"));
    ran.expect(1, &["up to date", "### Noodle: 2 wider.", "- **wider** `rule few-tickets`"]);
}
