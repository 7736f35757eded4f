//! The examples in `docs/connections.md`, with stand-ins under the names of its programs.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::stand_in::{StandIn, saved_tools, tool, tool_of};
use crate::harness::{Project, blocks, installed, repository, shared_tools};

const PAGE: &str = "docs/connections.md";

/// Puts a stand-in into `../bin`, and gives the line that puts that on `PATH`.
fn install(project: &Project, name: &str, server: &StandIn) -> String {
    let path = format!("../bin/{name}");
    project.write(
        &path,
        format!("#!/bin/sh\nexec {}\n", shlex::try_join(server.command.iter().map(String::as_str)).unwrap()),
    );
    std::fs::set_permissions(project.path(&path), std::fs::Permissions::from_mode(0o755)).unwrap();
    format!("PATH=$PATH:{}\n", project.path("../bin").canonicalize().unwrap().display())
}

#[test]
fn its_commands_work() {
    let (Some(github), Some(_)) = (shared_tools("github"), installed("node_modules")) else { return };
    let project = Project::new();
    let path =
        install(&project, "github-mcp-server", &StandIn::listing(&project, "github", &saved_tools(&github)));
    install(&project, "tracker-mcp", &StandIn::new(&project, "tracker"));
    let (_process, port) = StandIn::new(&project, "wiki").listen(0);
    project.write("README.md", "Read me.").write(".mcp.json", &blocks(PAGE, "json")[0]);
    let script =
        blocks(PAGE, "sh").concat().replace("https://wiki.example.com", &format!("http://127.0.0.1:{port}"));
    let ran = project.shell(&format!("{path}export GITHUB_TOKEN=ghp_123456 WIKI_TOKEN=abcdef123\n{script}"));
    ran.expect(0, &["Read me.", "github preset", "now has wiki", "now has tracker", "TRACKER_API_KEY"]);
}

#[test]
fn its_overlay_bounds_what_it_says() {
    let project = Project::new();
    let files = json!({"team": {"type": "string"}, "files": {"type": "array", "items": {"type": "string"}}});
    let tools = [
        tool_of("whoami", &["text"]),
        tool_of("list_teams", &["text"]),
        tool_of("search", &["team"]),
        tool_of("close_ticket", &["team", "reason"]),
        tool("attach", files),
    ];
    let mut server = StandIn::listing(&project, "tracker", &tools);
    // The stand-in has to be whole within the sandbox.
    server.command.truncate(3);
    let path = install(&project, "tracker-mcp", &server);
    let read = json!([server.folder, repository("tests/servers")]);
    let page =
        blocks(PAGE, "toml").concat().replace("network = true", &format!("network = true, read = {read}"));
    project.write(".noodle/noodle.toml", page).write(".noodle/state/secrets/TRACKER_API_KEY", "abcdef123");
    let run = |words: &str| project.shell(&format!("{path}noodle {words}"));
    run("check").expect(0, &["tracker (4 tools)", "tracker/search"]);
    run("tool tracker attach --team red --files a").ok();
    run("tool tracker attach --team red --files ../a").expect(1, &["workspace"]);
    run("tool tracker close_ticket --team blue").expect(1, &["team"]);
    run("tool tracker close_ticket --team red").expect(1, &["Say why"]);
    run("tool tracker close_ticket --team red --reason done").expect(3, &[]);
}

#[test]
fn its_servers_are_the_ones_that_are_tested() {
    for (language, file) in [("python", "tickets.py"), ("ts", "tickets.ts")] {
        assert_eq!(
            blocks(PAGE, language),
            [std::fs::read_to_string(repository("tests/servers").join(file)).unwrap()]
        );
    }
}
