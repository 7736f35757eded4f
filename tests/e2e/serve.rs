//! `noodle serve`, byte by byte.

use serde_json::{Value, json};

use crate::{
    harness::{NOODLE, Project, Ran, wait_for},
    raw_client::{CURRENT, LEGACY, RawClient, refusal, text},
};

fn read_with(arguments: &str) -> String {
    format!(
        r#"{{"method":"tools/call","params":{{"name":"files__read","arguments":{arguments}}},"jsonrpc":"2.0","id":900}}"#
    )
}

#[test]
fn tools_are_listed_in_the_portable_view() {
    for revision in [LEGACY, CURRENT] {
        let project = Project::new();
        let list = RawClient::speaking(&project, revision, json!({})).request("tools/list", json!({}));
        let tools = list["result"]["tools"].as_array().unwrap();
        assert_eq!(
            tools.iter().filter(|tool| tool["name"].as_str().unwrap().starts_with("files__")).count(),
            9
        );
        for tool in tools {
            assert_eq!(noodle_schemas::view::violations(&tool["inputSchema"]), [""; 0]);
        }
    }
}

#[test]
fn bad_input_gets_a_clear_answer_and_the_server_carries_on() {
    let project = Project::new();
    let mut client = RawClient::new(project.write("a", "fine"));
    let nested = |depth| read_with(&format!(r#"{{"path":{}{}}}"#, "[".repeat(depth), "]".repeat(depth)));
    let long = |mebibytes: usize| read_with(&format!(r#"{{"path":"{}"}}"#, "x".repeat(mebibytes << 20)));
    let refused = |code: &str| ("/result/_meta/noodle~1refusal/code", json!(code), json!(900));
    let error = |code: i32, id: Value| ("/error/code", json!(code), id);
    for (line, (place, expected, id)) in [
        (nested(70).into_bytes(), refused("too_large")),
        (nested(100_000).into(), refused("too_large")),
        (long(17).into(), refused("too_large")),
        (long(65).into(), refused("too_large")),
        (read_with(r#"{"path":7}"#).into(), refused("invalid_arguments")),
        (read_with("null").into(), refused("invalid_arguments")),
        (read_with(r#"{"path":"a","Path":"../b"}"#).into(), refused("invalid_arguments")),
        (read_with(r#"{"path":"a","path":"../b"}"#).into(), refused("outside_workspace")),
        (read_with("{}").replace("files__read", "nothing").into(), refused("unknown_tool")),
        (read_with("[1]").into(), error(-32602, json!(900))),
        (read_with(r#"{"path":"\ud800"}"#).into(), error(-32602, json!(900))),
        (read_with("{oops}").into(), error(-32700, json!(900))),
        (br#"{"jsonrpc":"2.0","id":900,"method":"no/such"}"#.into(), error(-32601, json!(900))),
        (b"hello \xff".into(), error(-32700, Value::Null)),
        (b"[]".into(), error(-32600, Value::Null)),
    ] {
        client.send_line(&line);
        let answer = client.next(|_| true);
        let start = String::from_utf8_lossy(&line[..line.len().min(120)]);
        assert_eq!((answer.pointer(place), &answer["id"]), (Some(&expected), &id), "{start}: {answer}");
        assert!(answer.to_string().len() < 1000);
        assert_eq!(text(&client.call("files__read", json!({"path": "a"}))), "fine");
    }
}

#[test]
fn the_roots_that_a_client_offers_change_nothing() {
    let project = Project::new();
    let mut client = RawClient::speaking(
        project.write("../outside", "secret"),
        LEGACY,
        json!({"roots": {"listChanged": true}}),
    );
    client.send(json!({"jsonrpc": "2.0", "method": "notifications/roots/list_changed"}));
    assert_eq!(
        refusal(&client.call("files__read", json!({"path": project.path("../outside")}))),
        "outside_workspace"
    );
    assert!(client.unread.is_empty(), "{:?}", client.unread);
}

#[test]
fn requests_from_a_pipe_that_then_closes_are_all_answered() {
    let project = Project::new();
    let initialize = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize",
        "params": {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "sh", "version": "1"}}});
    let input = format!("\u{feff}{initialize}\r\n\r\n{}", read_with(r#"{"path":"a"}"#));
    let answers = Ran::with_input(project.write("a", "fine").command(NOODLE).arg("serve"), input.as_bytes())
        .json_lines();
    assert!(answers[0]["result"]["instructions"].as_str().unwrap().contains("# Files"));
    assert_eq!(text(&answers[1]["result"]), "fine");
}

#[test]
fn more_requests_than_may_run_at_once_are_all_answered() {
    let project = Project::new();
    let mut client = RawClient::new(project.write("a", "fine"));
    let read = json!({"name": "files__read", "arguments": {"path": "a"}});
    for id in Vec::from_iter((0..2500).map(|_| client.start("tools/call", read.clone()))) {
        assert_eq!(text(&client.response(id)["result"]), "fine");
    }
}

#[test]
fn a_slow_call_reports_progress_delays_no_other_and_can_be_cancelled() {
    for revision in [LEGACY, CURRENT] {
        let project = Project::new();
        project.write("a", "fine").run("conversation create team --member coder").ok();
        let mut client = RawClient::speaking(&project, revision, json!({}));
        let slow = client.start_call("conversations__read", json!({"conversation": "team", "wait": 600}));
        assert_eq!(
            client.notification("notifications/progress")["params"]["progressToken"],
            format!("progress-{slow}")
        );
        assert_eq!(text(&client.call("files__read", json!({"path": "a"}))), "fine");
        client.send(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": slow}}),
        );
        wait_for("the record", || {
            project.log().iter().any(|entry| entry["outcome"] == "cancelled").then_some(())
        });
        client.hang_up();
        assert_eq!(client.process.status(), Some(0));
    }
}
