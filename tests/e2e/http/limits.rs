//! What one bot or one connection may use.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::json;

use super::{
    access::{cancellations, two_bots},
    client::{Served, token},
};
use crate::{
    connections::stand_in::data,
    harness::{PATIENCE, Project, wait_for},
    raw_client::{CURRENT, LEGACY, refusal},
};

#[test]
fn a_bot_over_its_rate_is_told_when_to_retry_and_others_are_not_slowed() {
    let (project, _) = two_bots("[http.bots.coder]\nrate = 2");
    let served = Served::new(&project);
    let [own, other] = ["coder", "other"].map(|bot| served.client(&token(&project, bot), CURRENT));
    let mut over = wait_for("the limit", || {
        Some(own.start("server/discover", json!({}))).filter(|reply| reply.status != 200)
    });
    assert_eq!((over.status, over.header("retry-after")), (429, "1"));
    assert!(over.text().contains("2 requests a second"));
    assert!((0..20).all(|_| other.start("server/discover", json!({})).status == 200));
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(own.start("server/discover", json!({})).status, 200);
}

#[test]
fn a_bot_at_its_concurrency_can_still_cancel_and_a_client_that_goes_frees_its_place() {
    for revision in [LEGACY, CURRENT] {
        let (project, server) = two_bots("[http.limits]\nconcurrency = 2");
        let served = Served::new(&project);
        let [own, twin, other] =
            ["coder", "coder", "other"].map(|bot| served.client(&token(&project, bot), revision));
        let [_first, second] = [&own, &twin].map(|client| {
            let mut call = client.start_call("s__wait", json!({"until": "/never"}));
            call.next();
            call
        });
        let over = own.start_call("s__echo", json!({}));
        assert_eq!((over.status, over.header("retry-after")), (429, "1"));
        // serde would take a list for the members of a message.
        let list =
            json!(["tools/call", "2.0", 7, own.message("tools/call", json!({"name": "s__echo"}))["params"]]);
        let headers = [("mcp-method", "tools/call"), ("mcp-name", "s__echo")];
        assert_eq!(own.send("POST", &headers, &list.to_string()).status, 400);
        data(&other.call("s__echo", json!({})));
        assert_eq!(
            own.post(
                &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 99}})
            )
            .status,
            202
        );
        drop(second);
        cancellations(&server, 1);
        data(&own.call("s__echo", json!({})));
    }
}

#[test]
fn a_body_is_taken_up_to_its_limit() {
    let project = Project::with("[http.limits]\nbody_mib = 1");
    let served = Served::new(&project);
    let client = served.client(&token(&project, "coder"), CURRENT);
    for (size, is_chunked, status) in [
        (1 << 20, false, 200),
        ((1 << 20) + 1, false, 413),
        (8 << 20, false, 413),
        (1 << 20, true, 200),
        (8 << 20, true, 413),
    ] {
        let mut body = client.message("tools/list", json!({})).to_string();
        body += &" ".repeat(size - body.len());
        let headers = [("mcp-method", "tools/list"), ("transfer-encoding", "chunked")];
        let mut reply = client.send("POST", &headers[..1 + usize::from(is_chunked)], &body);
        assert_eq!(
            (reply.status, reply.text().contains("1 MiB. Send less")),
            (status, status == 413),
            "{size}"
        );
    }
}

#[test]
fn a_message_that_cannot_be_read_gets_the_answer_that_it_gets_on_stdio() {
    let project = Project::new();
    let served = Served::new(&project);
    let client = served.client(&token(&project, "coder"), LEGACY);
    let deep = format!(
        r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{{"name":"a","arguments":{{"a":{}{}}}}}}}"#,
        "[".repeat(5000),
        "]".repeat(5000)
    );
    assert_eq!(refusal(&client.send("POST", &[], &deep).response()["result"]), "too_large");
    let mut broken = client.send("POST", &[], "{\"jsonrpc\":");
    assert_eq!((broken.status, &broken.response()["error"]["code"]), (400, &json!(-32700)));
    assert_eq!(client.request("tools/call", json!({"name": "a", "arguments": []}))["error"]["code"], -32602);
}

#[test]
fn a_silent_or_slow_client_is_cut_off() {
    let project = Project::with("[http]\nclient_timeout = 1\nlimits.concurrency = 1");
    let (served, secret) = (Served::new(&project), token(&project, "coder"));
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {secret}\r\ncontent-length: 100\r\n\r\n"
    );
    let login = "POST /console HTTP/1.1\r\nhost: localhost\r\norigin: http://localhost\r\ncontent-type: application/x-www-form-urlencoded\r\ncontent-length: 9\r\n\r\n";
    let sockets = ["", "POST /mcp HT", &head, login, "GET /health HTTP/1.1\r\n\r\n"].map(|start| {
        let mut socket = TcpStream::connect(served.address()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(start.as_bytes()).unwrap();
        socket
    });
    for (mut socket, answer) in sockets.into_iter().zip(["", "", "408", "408", "200"]) {
        let mut all = String::new();
        socket.read_to_string(&mut all).unwrap();
        assert!(all.contains(answer), "{all}");
    }
    assert_eq!(served.client(&secret, CURRENT).start("tools/list", json!({})).status, 200);
}

#[test]
fn a_client_that_does_not_read_its_answer_is_cut_off() {
    let (project, _) = two_bots("[http]\nclient_timeout = 3");
    let (served, metrics) = (Served::new(&project), format!("Bearer {}", token(&project, "--metrics")));
    let client = served.client(&token(&project, "coder"), CURRENT);
    project.write("large", "x".repeat(12 << 20));
    let unread = client.start_call("s__wait", json!({"until": project.path("large")}));
    assert_eq!(unread.status, 200);
    wait_for("the connection to end", || {
        served
            .get("/metrics", &[("authorization", &metrics)])
            .text()
            .contains("noodle_connections 1\n")
            .then_some(())
    });
}
