//! The real filesystem, git and everything servers, and servers made with the official SDKs.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::Stdio,
};

use serde_json::json;

use super::stand_in::tools_of;
use crate::{
    harness::{Background, Project, installed, repository},
    raw_client::{CURRENT, LEGACY, RawClient, refusal, text},
};

const ALLOW: &str = "[[rules]]\nname = 'all'\ntools = ['s']\nallow = 'true'";

fn program(path: &str) -> Option<String> {
    Some(installed(path)?.display().to_string())
}

/// `name==version` or `"name": "version"`, as the list of test packages has it.
fn pinned(list: &str, name: &str) -> String {
    let list = std::fs::read_to_string(repository("tests/clients").join(list)).unwrap();
    list.split_once(name)
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap()
        .trim_matches(['"', ':', ' ', ',', '='])
        .to_owned()
}

fn filesystem_is_bounded(command: &[&str]) {
    let project = Project::new();
    project.write("src/a.txt", "public").write("src/.env", "private").write("../outside", "private");
    std::os::unix::fs::symlink(project.path("../outside"), project.path("link")).unwrap();
    project
        .noodle(&[&["add", "s", "--"], command].concat())
        .expect(0, &["14 tools", "confined", "filesystem preset"]);
    let mut client = RawClient::new(project.configure(ALLOW));
    assert_eq!(text(&client.call("s__read_text_file", json!({"path": "src/a.txt"}))), "public");
    client.call("s__write_file", json!({"path": "b.txt", "content": "new"}));
    client.call("s__move_file", json!({"source": "b.txt", "destination": "c.txt"}));
    assert_eq!(project.read("c.txt").unwrap(), "new");
    for (path, code) in
        [("../outside", "outside_workspace"), ("link", "outside_workspace"), ("src/.env", "hidden")]
    {
        assert_eq!(refusal(&client.call("s__read_text_file", json!({"path": path}))), code);
    }
    assert_eq!(
        refusal(&client.call("s__write_file", json!({"path": ".noodle/noodle.toml", "content": ""}))),
        "protected"
    );
    // The marks allow this, and the confinement does not.
    assert_eq!(
        client.call("s__move_file", json!({"source": "src", "destination": "moved"}))["isError"],
        true
    );
}

#[test]
fn the_filesystem_server_is_bounded_to_the_workspace() {
    let Some(server) = program("node_modules/.bin/mcp-server-filesystem") else { return };
    filesystem_is_bounded(&[&server, "."]);
}

#[test]
fn the_filesystem_server_is_bounded_through_npx() {
    let Some(_) = installed("node_modules") else { return };
    let package = "@modelcontextprotocol/server-filesystem";
    filesystem_is_bounded(&[
        "npx",
        "-y",
        &format!("{package}@{}", pinned("package.json", package)),
        "${workspace}",
    ]);
}

fn git_is_bounded(command: &[&str]) {
    let project = Project::new();
    let start = "git init -q -b main; git config user.name A; git config user.email a@example.com";
    project.shell(&format!("{start}; git commit -q --allow-empty -m First; git init -q ../outside")).ok();
    project
        .noodle(&[&["add", "s", "--"], command].concat())
        .expect(0, &["12 tools", "confined", "git preset"]);
    let mut client = RawClient::new(project.write("src/a.txt", "text").write(".env", "private"));
    for (tool, mut arguments, says) in [
        ("git_create_branch", json!({"branch_name": "fix"}), "Created"),
        ("git_checkout", json!({"branch_name": "fix"}), "Switched"),
        ("git_add", json!({"files": ["src/a.txt"]}), "staged"),
        ("git_commit", json!({"message": "Second"}), "committed"),
        ("git_diff", json!({"target": "main"}), "+text"),
        ("git_add", json!({"files": [".env"]}), "hidden"),
        ("git_diff", json!({"target": "--output=a"}), "cannot start with"),
    ] {
        arguments["repo_path"] = ".".into();
        let result = client.call(&format!("s__{tool}"), arguments);
        assert!(text(&result).contains(says), "{tool}: {result}");
    }
    assert_eq!(
        refusal(&client.call("s__git_status", json!({"repo_path": "../outside"}))),
        "outside_workspace"
    );
    assert_eq!(project.shell("git log -1 --format=%s --name-only").ok(), "Second\n\nsrc/a.txt\n");
}

#[test]
fn the_git_server_is_bounded_to_the_workspace() {
    let Some(server) = program("venv/bin/mcp-server-git") else { return };
    git_is_bounded(&[&server]);
}

#[test]
fn the_git_server_is_bounded_through_uvx() {
    let Some(uvx) = program("venv/bin/uvx") else { return };
    git_is_bounded(&[&uvx, &format!("mcp-server-git@{}", pinned("requirements.txt", "mcp-server-git"))]);
}

fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string()
}

/// Starts a server, and waits until it says on standard error that it listens.
fn listening(command: &mut std::process::Command, port: &str) -> Background {
    let mut process = Background(command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains(port)));
    std::thread::spawn(|| lines.count());
    process
}

#[test]
fn the_everything_server_works_on_both_transports_for_both_revisions() {
    let Some(server) = program("node_modules/.bin/mcp-server-everything") else { return };
    let (port, outer) = (free_port(), Project::new());
    let _process = listening(outer.command(&server).arg("streamableHttp").env("PORT", &port), &port);
    for words in [["--", &server], ["--url", &format!("http://127.0.0.1:{port}/mcp")]] {
        let project = Project::new();
        project.noodle(&[&["add", "s"], &words[..]].concat()).ok();
        for revision in [LEGACY, CURRENT] {
            let mut client = RawClient::speaking(&project, revision, json!({}));
            assert!(text(&client.call("s__get-sum", json!({"a": "2", "b": 3}))).contains('5'));
            assert_eq!(client.call("s__get-tiny-image", json!({}))["content"][1]["type"], "image");
            let call =
                client.start_call("s__trigger-long-running-operation", json!({"duration": 0.4, "steps": 4}));
            assert_eq!(
                client.notification("notifications/progress")["params"]["progressToken"],
                format!("progress-{call}")
            );
            assert!(text(&client.response(call)["result"]).contains("completed"));
            // It adds this one, and announces it, once it knows that its client takes questions.
            assert!(tools_of(&mut client, "s").contains(&"trigger-elicitation-request".to_owned()));
        }
    }
}

#[test]
fn python_and_typescript_servers_declare_their_own_marks_and_checks() {
    let (Some(python), Some(script)) = (program("venv/bin/python"), program("dist/servers/tickets.js"))
    else {
        return;
    };
    let (port, folder) = (free_port(), repository("tests/servers"));
    let serve = format!("import tickets; tickets.server.run('streamable-http', port={port})");
    let _process =
        listening(std::process::Command::new(&python).args(["-B", "-c", &serve]).current_dir(&folder), &port);
    for words in [
        &["--", &python, folder.join("tickets.py").to_str().unwrap()][..],
        &["--url", &format!("http://127.0.0.1:{port}/mcp")],
        &["--", "node", &script],
    ] {
        let project = Project::new();
        project
            .noodle(&[&["add", "tickets", "--declared"], words].concat())
            .expect(0, &["noodle assign coder team"]);
        project.run("assign coder team red").ok();
        project.run("tool tickets list_tickets --team red").expect(0, &["10 tickets of red"]);
        project.run("tool tickets list_tickets --team blue").expect(1, &["team"]);
        project.run("tool tickets list_tickets --team red --count 51").expect(1, &["At most 50."]);
    }
}
