//! A server may repeat its secrets. Nobody else gets to see them.

use serde_json::json;

use super::stand_in::{StandIn, project_with, tool};
use crate::{
    harness::Project,
    raw_client::{RawClient, text},
};

/// With characters that JSON and URLs escape.
const SECRET: &str = "hunter2\"{}hunter2";

#[track_caller]
fn assert_kept(project: &Project, said: &str) {
    let commands = [
        "check",
        "check --json",
        "snapshot",
        "skills",
        "tool s",
        "tool s about",
        "tool s fail",
        "log --json",
    ];
    for said in
        commands.map(|words| format!("{:?}", project.run(words))).iter().map(String::as_str).chain([said])
    {
        assert!(!said.contains("hunter2"), "{said}");
    }
    assert_eq!(project.shell("grep -rl hunter2 .").ok(), "./.noodle/state/secrets/THE_VALUE\n");
}

#[test]
fn a_secret_is_in_no_list_result_report_error_log_or_snapshot() {
    let terms = "env = { API_TOKEN = '${THE_VALUE}' }\n[record]\narguments = true";
    let (project, server) = project_with(|own| StandIn::new(own, "s"), terms);
    let mut tools = ["about", "fail", "wait"].map(|name| tool(name, json!({})));
    tools[0]["description"] = format!("Logged in with {SECRET}.").into();
    server.list(&tools);
    let mut client = RawClient::new(project.write(".noodle/state/secrets/THE_VALUE", SECRET));
    client.start_call("s__wait", json!({"until": "/never"}));
    let said = [
        client.notification("notifications/progress"),
        client.request("tools/list", json!({})),
        client.call("s__about", json!({})),
        client.call("s__fail", json!({})),
    ];
    assert!(
        said.iter().all(|own| own.to_string().contains("[secret]")) && text(&said[2]).contains("API_TOKEN")
    );
    assert_kept(&project, &json!(said).to_string());
}

#[test]
fn a_secret_is_not_in_the_last_words_of_a_server_that_does_not_start() {
    let (project, _) = project_with(
        |own| StandIn::new(own, "s").with("--quirk=broken"),
        "env = { API_TOKEN = '${THE_VALUE}' }",
    );
    project.run("check").expect(1, &["state/secrets/THE_VALUE"]);
    project
        .write(".noodle/state/secrets/THE_VALUE", SECRET)
        .run("check")
        .expect(1, &["log in with [secret]"]);
    assert_kept(&project, "");
}

#[test]
fn a_missing_secret_is_picked_up_while_noodle_runs() {
    let (project, _) = project_with(|own| StandIn::new(own, "s"), "env = { API_TOKEN = '${THE_VALUE}' }");
    let mut client = RawClient::new(&project);
    assert_eq!(client.call("s__echo", json!({}))["isError"], true);
    project.write(".noodle/state/secrets/THE_VALUE", SECRET);
    assert!((0..2).any(|_| client.call("s__echo", json!({}))["isError"] != true));
}

#[test]
fn a_secret_in_an_address_or_header_is_in_no_error() {
    let project = Project::with("grants = ['s']");
    let (process, port) = StandIn::new(&project, "s").listen(0);
    project.write(".noodle/state/secrets/THE_VALUE", SECRET).configure(&format!(
        "[connections.s]\nurl = 'http://127.0.0.1:{port}/locked/${{THE_VALUE}}?key=${{THE_VALUE}}'
headers = {{ Authorization = 'Bearer ${{THE_VALUE}}' }}"
    ));
    project.run("check").expect(1, &["403", "/locked/[secret] Bearer [secret]"]);
    assert_kept(&project, "");
    drop(process);
    project.run("check").expect(1, &["refused"]);
    assert_kept(&project, "");
}

#[test]
fn a_secret_that_is_written_in_the_file_is_an_error_that_does_not_quote_it() {
    for table in [
        "command = ['a']\nenv = { GITHUB_TOKEN = 'hunter2' }",
        "command = ['a', '--api-key', 'hunter2']",
        "command = ['a', '--header', 'Authorization: Bearer hunter2']",
        "command = ['a', 'postgres://me:hunter2@db/app']",
        "url = 'https://example.com/?token=hunter2'",
        "url = 'nowhere'\noauth = { client_id = 'a', client_secret = '${UNSET:-hunter2}' }",
    ] {
        let ran = Project::with(&format!("[connections.s]\n{table}")).run("check");
        assert!(!ran.expect(2, &["written out"]).stderr.contains("hunter2"));
    }
}

#[test]
fn a_token_is_known_by_its_form_under_any_name() {
    let (project, _) = project_with(|own| StandIn::new(own, "s"), "env = { PLAIN = '${ORDINARY}' }");
    let mut command = project.command(crate::harness::NOODLE);
    command.args(["tool", "s", "echo", "--input", r#"{"text": "ghp_abcdefghij0123456789ABCDEF"}"#]);
    crate::harness::Ran::of(command.env("ORDINARY", "ghp_abcdefghij0123456789ABCDEF"))
        .expect(0, &["[secret]"]);
}

#[test]
fn a_rotated_secret_starts_its_server_again() {
    let (project, _) = project_with(|own| StandIn::new(own, "s"), "env = { API_TOKEN = '${THE_VALUE}' }");
    let mut client = RawClient::new(project.write(".noodle/state/secrets/THE_VALUE", SECRET));
    let mut is_known =
        || client.call("s__echo", json!({"text": "rotated-1"})).to_string().contains("[secret]");
    assert!(!is_known());
    project.write(".noodle/state/secrets/THE_VALUE", "rotated-1");
    crate::harness::wait_for("the new secret", || is_known().then_some(()));
}

#[test]
fn a_stored_secret_is_the_same_however_an_editor_saves_it() {
    let (project, _) = project_with(|own| StandIn::new(own, "s"), "env = { API_TOKEN = '${THE_VALUE}' }");
    for saved in ["s3cret-1\n", "s3cret-1\r\n", "\u{feff}s3cret-1\r\n"] {
        project.write(".noodle/state/secrets/THE_VALUE", saved);
        assert_eq!(project.run("tool s echo --input {\"a\":\"s3cret-1\"}").json(), json!({"a": "[secret]"}));
    }
}

#[test]
fn no_agent_gets_a_variable_that_holds_a_secret_of_the_file() {
    let project = Project::with(
        "run.env = ['OF_LOGIN', 'OF_HEADER', 'ITS_OWN']
[connections.s]
url = 'nowhere'
headers = { X-Key = '${OF_HEADER}' }
oauth = { client_id = 'a', client_secret = '${OF_LOGIN}' }",
    );
    let ran = project
        .shell("OF_LOGIN=a OF_HEADER=b ITS_OWN=c noodle run -- sh -c 'echo $OF_LOGIN$OF_HEADER$ITS_OWN'");
    assert_eq!(ran.ok(), "c\n");
}
