//! The life of a server's process.

use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::stand_in::{StandIn, data, project_with, tool_of, tools_of};
use crate::{
    harness::{NOODLE, Project, Ran, wait_for},
    raw_client::{LEGACY, RawClient, refusal, text},
};

fn quirky(quirk: &str) -> (Project, StandIn) {
    project_with(|own| StandIn::new(own, "s").with(&format!("--quirk={quirk}")), "")
}

#[track_caller]
fn wait_until_gone(pid: &Value) {
    let is_running =
        || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    assert!(pid.is_u64());
    wait_for("a process to end", || (!is_running()).then_some(()));
}

#[test]
fn a_server_works_despite_banners_a_flood_of_errors_or_dying_of_the_newer_handshake() {
    for quirk in ["noisy", "strict"] {
        let (project, _) = quirky(quirk);
        let mut client = RawClient::new(&project);
        for number in 0..3 {
            assert_eq!(data(&client.call("s__echo", json!({"n": number}))), json!({"n": number}));
        }
    }
}

#[test]
fn a_call_that_kills_its_server_fails_once_and_the_next_starts_it_again() {
    let (project, server) = quirky("none");
    let mut client = RawClient::new(&project);
    let first = data(&client.call("s__about", json!({})))["pid"].clone();
    let child = data(&client.call("s__spawn", json!({})))["pid"].clone();
    let died = client.call("s__die", json!({}));
    assert!(died["isError"] == true && text(&died).contains("not repeated"), "{died}");
    assert_ne!(data(&client.call("s__about", json!({})))["pid"], first);
    assert_eq!(
        server.received("tools/call").iter().filter(|call| call["params"]["name"] == "die").count(),
        1
    );
    wait_until_gone(&child);
}

#[test]
fn a_server_that_is_down_at_start_takes_only_its_own_tools_and_comes_back() {
    let rule = "[[rules]]\nname = 'r'\ntools = ['s/echo']\ndeny = 'has(args.no)'\n";
    let (project, server) = project_with(|own| StandIn::new(own, "s"), rule);
    project.configure(&StandIn::new(&project, "t").table()).run("grant coder t").ok();
    std::fs::write(server.folder.join("tools.json"), "{}").unwrap();
    project.run("check").expect(1, &["s is down"]);
    let mut client = RawClient::new(&project);
    assert_eq!(tools_of(&mut client, "s").len(), 0);
    data(&client.call("t__echo", json!({})));
    assert_ne!(client.call("files__list", json!({"path": "."}))["isError"], true);

    StandIn::new(&project, "s");
    data(&client.call("s__echo", json!({})));
    assert_eq!(refusal(&client.call("s__echo", json!({"no": 1}))), "denied");
}

#[test]
fn no_process_is_left_when_the_client_goes_away_or_the_grant_does() {
    for ending in ["hang up", "terminate", "revoke"] {
        let (project, _) = quirky("stubborn");
        let mut client = RawClient::new(&project);
        let pids = ["s__about", "s__spawn"].map(|tool| data(&client.call(tool, json!({})))["pid"].clone());
        client.start_call("s__wait", json!({"until": "/never"}));
        client.notification("notifications/progress");
        match ending {
            "hang up" => client.hang_up(),
            "terminate" => client.process.signal(Signal::TERM),
            _ => _ = project.run("revoke coder s").ok(),
        }
        pids.iter().for_each(wait_until_gone);
    }
}

#[test]
fn a_call_that_runs_out_of_time_is_cancelled_at_the_server() {
    let (project, server) = project_with(|own| StandIn::new(own, "s"), "timeout = 1");
    let mut client = RawClient::new(&project);
    assert_eq!(refusal(&client.call("s__wait", json!({"until": "/never"}))), "timeout");
    wait_for("the cancellation", || server.received("notifications/cancelled").pop());
}

#[test]
fn each_bot_gets_its_own_process_even_in_one_host() {
    let (project, server) = quirky("none");
    project.configure("[bots.other]\ngrants = ['s']").run("check").ok();
    let starts = server.received("tools/list");
    assert!(starts.len() == 2 && starts[0]["pid"] != starts[1]["pid"], "{starts:?}");
}

#[test]
fn a_process_gets_a_minimal_environment_and_what_is_configured() {
    for is_confined in [false, true] {
        let (project, server) =
            project_with(|own| StandIn::new(own, "s"), "env = { LEVEL = 'is ${WANTED}' }\n");
        project.configure(&if is_confined { server.sandbox() } else { String::new() });
        let mut command = project.command(NOODLE);
        let about =
            Ran::of(command.args(["tool", "s", "about"]).env("WANTED", "high").env("OTHER", "private"))
                .json();
        assert_eq!(about["env"]["LEVEL"], "is high");
        let basics = "HOME LANG LC_ALL LC_CTYPE LEVEL LOGNAME PATH PWD TMPDIR TZ USER";
        let known = || {
            basics
                .split(' ')
                .chain(noodle_sandbox::CERTIFICATE_VARIABLES)
                .chain(noodle_sandbox::PROXY_VARIABLES)
        };
        for name in about["env"].as_object().unwrap().keys() {
            assert!(known().any(|own| own == name), "{name}");
        }
        assert!(!Path::new(about["cwd"].as_str().unwrap()).starts_with(project.path("")));
    }
}

#[test]
fn a_link_that_is_swapped_in_after_the_check_reaches_nothing() {
    let (project, server) =
        project_with(|own| StandIn::listing(own, "s", &[tool_of("late_read", &["path", "until"])]), "");
    project.configure(&format!(
        "{}[[connections.s.marks]]\ntools = ['*']\npath = 'read'\nat = '/path'",
        server.sandbox()
    ));
    project.write("../outside", "private").write(".env", "private").write("plain", "public");
    project.write(".noodle/state/secrets/A", "private");
    let mut client = RawClient::of(project.command(NOODLE).arg("serve"), LEGACY, json!({}));
    for (index, target) in ["plain", "../outside", ".env", ".noodle/state/secrets/A"].into_iter().enumerate()
    {
        let (name, gate) = (format!("file{index}"), server.folder.join(format!("gate{index}")));
        project.write(&name, "checked");
        let call = client.start_call("s__late_read", json!({"path": name, "until": gate}));
        client.notification("notifications/progress");
        std::fs::remove_file(project.path(&name)).unwrap();
        std::os::unix::fs::symlink(project.path(target), project.path(&name)).unwrap();
        std::fs::write(gate, "").unwrap();
        let result = &client.response(call)["result"];
        assert!(
            text(result).starts_with(if target == "plain" { "public" } else { "[Errno" }),
            "{target}: {result}"
        );
    }
}

#[test]
fn what_a_server_says_cannot_steer_the_operators_terminal() {
    let project = Project::with("grants = ['s']");
    let refuses = r#"import json, sys
hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
for request in filter(lambda message: "id" in message, map(json.loads, sys.stdin)):
    answer = {"result": hello} if request["method"] == "initialize" else {"error": {"code": -32601, "message": "no\x1b[2J"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)"#;
    project
        .write("../server.py", refuses)
        .configure("[connections.s]\ncommand = ['/usr/bin/python3', '../../server.py']");
    for words in ["check", "snapshot", "permissions", "tool", "add s"] {
        let ran = project.run(words);
        assert!(ran.stderr.contains(r"no\u001b[2J") && !ran.stderr.contains('\x1b'), "{words}: {ran:?}");
    }
}
