//! The official conformance suite and the official clients.

use serde_json::json;

use super::{
    client::{Served, token},
    offers::showcase,
};
use crate::{
    harness::{Project, Ran, installed, repository},
    raw_client::{CURRENT, LEGACY},
};

/// The exceptions are those that the docs list, so the suite fails on any other, and on one that is listed and passes.
fn conforms(revision: &str) {
    let Some(node) = installed("node22/bin/node") else { return };
    let project = Project::with(&format!(
        "grants = ['s']\n{}prefix = false\npin = false\nresources = true\nprompts = true",
        showcase(revision)
    ));
    let page = std::fs::read_to_string(repository("docs/protocol.md")).unwrap();
    let rows = page.lines().filter_map(|row| row.strip_prefix(&format!("| {revision} |"))?.split('|').next());
    let excused: Vec<_> = rows.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    project.write("../excused.yml", json!({ "server": excused }).to_string());
    let (served, secret) = (Served::new(&project), token(&project, "coder"));
    // Some checks wait only half a second, so the server is started first.
    served.client(&secret, CURRENT).request("tools/list", json!({}));
    let mut suite = project.command(node);
    suite
        .arg(installed("dist/clients/conformance.js").unwrap())
        .args([format!("{}/mcp", served.url), secret]);
    suite.arg(installed("node_modules/@modelcontextprotocol/conformance/dist/index.js").unwrap());
    let ran = Ran::of(suite.args(["--requirements", revision, "--expected-failures", "../excused.yml"]));
    ran.expect(0, &["✓ tools-call-with-progress", "✓ dns-rebinding-protection"]);
}

#[test]
fn the_conformance_suite_passes_in_the_older_revision() {
    conforms(LEGACY);
}

#[test]
fn the_conformance_suite_passes_in_the_current_revision() {
    conforms(CURRENT);
}

#[test]
fn two_bots_use_one_real_server_by_the_official_clients() {
    let Some(server) = installed("node_modules/@modelcontextprotocol/server-everything/dist/index.js") else {
        return;
    };
    let project = Project::with(&format!(
        "[bots.red]\ngrants = ['all']\nassigned.team = ['red']
         [bots.blue]\ngrants = ['all']\nassigned.team = ['blue']
         [connections.all]
         command = ['node', {server:?}]
         marks = [{{ tools = ['echo'], resource = 'team', at = '/message' }}]
         unmarked = ['trigger-long-running-operation']
         resources = ['demo://resource/static/document/features.md']
         prompts = [{{ name = 'args-prompt', resource = 'team', at = ['city'] }}]"
    ));
    let served = Served::new(&project);
    let typescript = ("node".into(), installed("dist/clients/http_client.js").unwrap());
    let python = (installed("venv/bin/python").unwrap(), repository("tests/clients/http_client.py"));
    std::thread::scope(|scope| {
        for (runtime, script) in [typescript, python] {
            for (own, other, revision) in [("red", "blue", LEGACY), ("blue", "red", CURRENT)] {
                let mut client = project.command(&runtime);
                client.arg(&script).args([
                    &format!("{}/mcp", served.url),
                    &token(&project, own),
                    revision,
                    own,
                    other,
                ]);
                scope.spawn(move || Ran::of(&mut client).ok().len());
            }
        }
    });
}
