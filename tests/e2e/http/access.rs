//! Who gets in, and that bots stay apart.

use serde_json::{Value, json};

use super::client::{Served, token};
use crate::{
    connections::stand_in::{StandIn, data, project_with},
    harness::{Project, Ran, program, wait_for},
    raw_client::{CURRENT, LEGACY, refusal, text},
};

/// `coder` and `other` both have the stand-in `s`.
pub fn two_bots(more: &str) -> (Project, StandIn) {
    project_with(|project| StandIn::new(project, "s"), &format!("[bots.other]\ngrants = ['s']\n{more}"))
}

/// What tells the server that a call has been given up.
pub fn cancellations(server: &StandIn, count: usize) {
    wait_for("the cancellation", || {
        (server.received("notifications/cancelled").len() == count).then_some(())
    });
}

#[test]
fn tokens_are_made_listed_and_revoked_and_never_stored() {
    let project = Project::new();
    project.run("token list").expect(0, &["no tokens"]);
    project.run("token codr").expect(2, &["no bot `codr`", "coder"]);
    project.run("token coder --expires never").expect(2, &["12h or 90d"]);
    let made = project.run("token coder --label laptop --expires 90d --json").json();
    let (id, secret) = (made["id"].as_str().unwrap(), made["token"].as_str().unwrap());
    let operator = token(&project, "create --operator");
    let listed = project.run("token list");
    assert!(!listed.expect(0, &[id, "bot coder", "until", "laptop", "operator"]).stdout.contains(secret));
    project
        .shell(&format!(
            "grep -rq {id} .noodle/state && ! grep -r {} .noodle",
            secret.rsplit('_').next().unwrap()
        ))
        .ok();
    project.run(&format!("token revoke {id}")).expect(0, &["Revoked"]);
    project.run(&format!("token revoke {id}")).expect(1, &["no such token"]);
    project.run(&format!("token revoke {operator}")).expect(0, &["operator"]);
    assert_eq!(project.run("token list --json").json(), json!([]));
}

#[test]
fn only_a_working_token_of_a_bot_opens_mcp() {
    let project = Project::with("[bots.gone]");
    let [good, gone, operator, metrics, lapsed] =
        ["coder", "gone", "--operator", "--metrics", "coder --expires 1us"]
            .map(|words| token(&project, words));
    let served = Served::new(&project);
    project.write(".noodle/noodle.toml", project.configuration().replace("[bots.gone]", ""));
    for (token, status) in [
        (&*good, 200),
        ("", 401),
        (&good[..good.len() - 1], 401),
        (&lapsed, 401),
        (&gone, 403),
        (&operator, 403),
        (&metrics, 403),
    ] {
        let reply = served.client(token, CURRENT).start("tools/list", json!({}));
        assert_eq!(
            (reply.status, reply.header("www-authenticate").starts_with("Bearer")),
            (status, status == 401),
            "{token}"
        );
    }
}

#[test]
fn a_foreign_host_or_origin_is_turned_away() {
    let project = Project::with("[http]\nhosts = ['noodle.example']\norigins = ['app://editor']");
    let served = Served::new(&project);
    let client = served.client(&token(&project, "coder"), CURRENT);
    for (headers, status) in [
        (&[("host", "localhost:1")][..], 200),
        (&[("host", "[::1]:1")], 200),
        (&[("host", "Noodle.example:8443")], 200),
        (&[("origin", &*served.url)], 200),
        (&[("origin", "https://noodle.example")], 200),
        (&[("origin", "app://editor")], 200),
        (&[("host", "evil.example")], 403),
        (&[("host", "localhost.evil.example")], 403),
        (&[("host", "evil.example"), ("origin", "http://evil.example")], 403),
        (&[("origin", "http://noodle.example")], 403),
        (&[("origin", "http://127.0.0.1:1")], 403),
        (&[("origin", "null")], 403),
    ] {
        assert_eq!(
            client.post_with(headers, &client.message("tools/list", json!({}))).status,
            status,
            "{headers:?}"
        );
    }
    assert_eq!(served.get("/console", &[("host", "evil.example")]).status, 403);
    assert_eq!(served.get("/console", &[("origin", "app://editor")]).status, 403);
}

#[test]
fn it_leaves_loopback_only_with_tls_or_a_declared_proxy() {
    let project = Project::new();
    project.run("serve --http 0.0.0.0:0").expect(2, &["not loopback", "proxy = true"]);
    project.run("serve --http nowhere").expect(2, &["HOST:PORT"]);
    let served = Served::new(&project);
    assert!(served.url.starts_with("http://127.0.0.1:"));
    project.run(&format!("serve --http {}", served.address())).expect(2, &["cannot listen"]);
    assert!(
        Served::at(project.configure("[http]\nproxy = true"), "0.0.0.0:0").url.starts_with("http://0.0.0.0:")
    );
}

#[test]
fn it_serves_https_and_takes_a_new_certificate_on_sighup() {
    let Some(_) = program("openssl") else { return };
    let project = Project::with("[http]\ntls = { certificate = 'cert.pem', key = 'key.pem' }");
    let make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
                -addext subjectAltName=IP:127.0.0.1 -out .noodle/cert.pem -keyout";
    project.shell(&format!("{make} .noodle/key.pem")).ok();
    project.run("serve --http 0").expect(2, &["the key is in the workspace of `coder`"]);
    project.write(".noodle/noodle.toml", project.configuration().replace("'key.pem'", "'../../key.pem'"));
    project
        .write("../key.pem", "junk")
        .run("serve --http 0")
        .expect(2, &["key.pem", "no unencrypted private key"]);
    project.shell(&format!("{make} ../key.pem")).ok();
    let served = Served::new(&project);
    let ask = format!(
        "printf 'GET /health HTTP/1.0\\r\\n\\r\\n' | openssl s_client -quiet -verify_return_error -CAfile .noodle/cert.pem {}",
        served.address()
    );
    let health = || -> Ran { project.shell(&ask) };
    health().expect(0, &["200 OK"]);
    project.shell(&format!("{make} ../key.pem")).ok();
    assert_ne!(health().status, 0);
    served.process.signal(rustix::process::Signal::HUP);
    wait_for("the new certificate", || served.events("certificate").pop());
    health().expect(0, &["200 OK"]);
}

#[test]
fn revoking_a_token_ends_its_streams_and_calls_and_no_others() {
    for revision in [LEGACY, CURRENT] {
        let (project, server) = two_bots("");
        let (served, [revoked, kept]) = (Served::new(&project), ["coder"; 2].map(|bot| token(&project, bot)));
        let clients = [&revoked, &kept].map(|token| served.client(token, revision));
        let [mut lost, mut goes_on] = clients.each_ref().map(|client| {
            let mut call = client.start_call("s__wait", json!({"until": project.path("done")}));
            assert_eq!(call.next().unwrap()["method"], "notifications/progress");
            call
        });
        let mut news = clients[0].listen(json!({"toolsListChanged": true}));
        project.run(&format!("token revoke {revoked}")).ok();
        assert_eq!(clients[0].start("tools/list", json!({})).status, 401);
        assert_eq!(lost.next(), None);
        news.text();
        cancellations(&server, 1);
        project.write("done", "at last");
        assert_eq!(text(&goes_on.response()["result"]), "at last");
    }
}

#[test]
fn lists_are_each_bots_own_and_private_to_caches() {
    let (project, _) = two_bots("");
    let served = Served::new(&project);
    for (bot, has_files) in [("coder", true), ("other", false)] {
        let client = served.client(&token(&project, bot), CURRENT);
        let mut reply = client.start("tools/list", json!({}));
        assert!(reply.header("cache-control").contains("private"));
        let list = reply.response()["result"].take();
        assert_eq!((&list["cacheScope"], &list["ttlMs"]), (&json!("private"), &json!(0)));
        assert_eq!(list.to_string().contains("files__read"), has_files);
        assert_eq!(client.request("server/discover", json!({}))["result"]["cacheScope"], "private");
    }
}

#[test]
fn a_bot_hears_of_its_own_new_tools() {
    for revision in [LEGACY, CURRENT] {
        let (project, _) = two_bots("");
        let served = Served::new(&project);
        let client = served.client(&token(&project, "other"), revision);
        client.request("tools/list", json!({}));
        let mut news = client.listen(json!({"toolsListChanged": true}));
        project.run("revoke other s").ok();
        assert_eq!(news.next().unwrap()["method"], "notifications/tools/list_changed");
    }
}

#[test]
fn no_bot_reaches_anothers_session_call_or_progress() {
    let (project, server) = two_bots("");
    let served = Served::new(&project);
    let [own, other] = ["coder", "other"].map(|bot| served.client(&token(&project, bot), LEGACY));
    // The two have the same id and the same token for progress.
    let [mut first, mut second] = [(&own, "first"), (&other, "second")]
        .map(|(client, file)| client.start_call("s__wait", json!({"until": project.path(file)})));
    assert!(
        [first.next(), second.next()]
            .iter()
            .flatten()
            .all(|report| report["method"] == "notifications/progress")
    );

    let borrowed = [("mcp-session-id", &*own.headers.last().unwrap().1)];
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}});
    let statuses = [
        other.post_with(&borrowed, &cancel),
        other.send("GET", &borrowed, ""),
        other.send("DELETE", &borrowed, ""),
    ];
    assert_eq!(statuses.map(|reply| reply.status), [404; 3]);
    assert_eq!(other.post(&cancel).status, 202);
    assert_eq!(second.next(), None);
    cancellations(&server, 1);
    project.write("first", "mine");
    assert_eq!(text(&first.next().unwrap()["result"]), "mine");
    let [own, other] = [own, other].map(|client| data(&client.call("s__about", json!({})))["pid"].take());
    assert_ne!(own, other);
}

#[test]
fn no_bot_reaches_anothers_question_or_approval() {
    let (project, _) = two_bots("[[rules]]\nname = 'look'\ntools = ['s/echo']\nask = 'true'");
    let served = Served::new(&project);
    let [own, other] = ["coder", "other"].map(|bot| served.client(&token(&project, bot), CURRENT));
    let answer = json!({"action": "accept", "content": {"colour": "red"}});
    let again = json!({"name": "s__ask", "requestState": own.call("s__ask", json!({}))["requestState"], "inputResponses": {"input": answer}});
    assert_eq!(other.request("tools/call", again.clone())["error"]["code"], -32602);
    assert_eq!(data(&own.request("tools/call", again)["result"]), answer);

    assert_eq!(refusal(&own.call("s__echo", json!({"a": 1}))), "approval_required");
    let id: Value = project.run("approvals --json").json()[0]["id"].take();
    project.run(&format!("approvals approve {}", id.as_str().unwrap())).ok();
    assert_eq!(other.call("approvals__wait", json!({ "id": id }))["isError"], true);
    assert_eq!(refusal(&other.call("s__echo", json!({"a": 1}))), "approval_required");
    assert_eq!(data(&own.call("approvals__wait", json!({ "id": id }))), json!({"a": 1}));
}

#[test]
fn a_question_comes_on_the_stream_of_its_call() {
    let (project, _) = two_bots("");
    let served = Served::new(&project);
    let (client, answer) = (served.client(&token(&project, "coder"), LEGACY), json!({"action": "decline"}));
    let mut call = client.start_call("s__ask", json!({}));
    let question = call.next().unwrap();
    assert_eq!(question["method"], "elicitation/create", "{question}");
    assert_eq!(client.post(&json!({"jsonrpc": "2.0", "id": question["id"], "result": answer})).status, 202);
    assert_eq!(data(&call.response()["result"]), answer);
}

#[test]
fn headers_must_say_what_the_body_does() {
    let project = Project::new();
    let served = Served::new(&project);
    let [current, legacy] =
        [CURRENT, LEGACY].map(|revision| served.client(&token(&project, "coder"), revision));
    for (client, header, status) in [
        (&current, ("mcp-name", "files__list"), 200),
        (&current, ("mcp-name", "=?base64?ZmlsZXNfX2xpc3Q=?="), 200),
        (&current, ("mcp-name", "files__read"), 400),
        (&current, ("mcp-method", "tools/list"), 400),
        (&current, ("mcp-protocol-version", LEGACY), 400),
        (&current, ("content-type", "text/plain"), 415),
        (&legacy, ("content-type", "Application/JSON; charset=utf-8"), 200),
        (&legacy, ("mcp-protocol-version", "2020-01-01"), 400),
        (&legacy, ("mcp-session-id", "made-up"), 404),
    ] {
        let mut headers = vec![("mcp-method", "tools/call"), ("mcp-name", "files__list")];
        headers.retain(|(name, _)| *name != header.0);
        headers.push(header);
        let call = client.message("tools/call", json!({"name": "files__list", "arguments": {"path": "."}}));
        assert_eq!(client.send("POST", &headers, &call.to_string()).status, status, "{header:?}");
    }
    assert_eq!(current.send("GET", &[], "").status, 405);
}

#[test]
fn a_wrong_http_table_is_an_error_at_its_line() {
    for (table, words) in [
        ("hosts = ['https://a.example']", "name alone"),
        ("origins = ['a.example']", "a scheme and a host"),
        ("bots.codr.rate = 1", "coder"),
        ("limits.body_mib = 65", "at most 64"),
        ("limits.rate = 0", "nonzero"),
        ("idel = 1", "idle"),
    ] {
        Project::with(&format!("[http]\n{table}")).run("serve --http 0").expect(2, &[words, table]);
    }
}
