//! What passes through, on stdio and HTTP, with either revision on either side.

use serde_json::{Value, json};

use super::stand_in::{StandIn, data, tool, tools_of};
use crate::{
    harness::{Background, Project, wait_for},
    raw_client::{CURRENT, LEGACY, RawClient, text},
};

struct Route {
    client: RawClient,
    server: StandIn,
    listener: Option<(Background, u16)>,
    revision: &'static str,
    project: Project,
}

impl Route {
    fn new(is_http: bool, servers: &str, clients: &'static str) -> Self {
        println!("HTTP: {is_http}, server: {servers}, client: {clients}");
        let project = Project::with("grants = ['s']");
        let server = StandIn::new(&project, "s").with(&format!("--revision={servers}"));
        let listener = is_http.then(|| server.listen(0));
        project.configure(&match &listener {
            Some((_, port)) => format!(
                "[connections.s]\nurl = 'http://127.0.0.1:{port}/mcp'\nheaders = {{ X-Team = 'red' }}"
            ),
            None => server.table(),
        });
        let client = RawClient::speaking(&project, clients, json!({"elicitation": {"form": {}}}));
        Self { client, server, listener, revision: clients, project }
    }

    fn each() -> impl Iterator<Item = Self> {
        let pairs = [(LEGACY, LEGACY), (LEGACY, CURRENT), (CURRENT, LEGACY), (CURRENT, CURRENT)];
        [false, true]
            .into_iter()
            .flat_map(move |is_http| pairs.into_iter().map(move |own| Self::new(is_http, own.0, own.1)))
    }
}

#[test]
fn tools_are_listed_with_their_origin_and_results_pass_whole() {
    for mut route in Route::each() {
        let listed = route.client.request("tools/list", json!({}));
        let echo = listed["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| tool["name"] == "s__echo")
            .unwrap();
        assert_eq!(echo["_meta"]["noodle/origin"], json!({"server": "s", "name": "echo"}));
        let content = json!([
            {"type": "text", "text": "é\n", "annotations": {"audience": ["user"]}},
            {"type": "image", "data": "AAAA", "mimeType": "image/png"},
            {"type": "resource", "resource": {"uri": "a://b", "text": "c"}},
            {"type": "resource_link", "uri": "a://b", "name": "b"},
        ]);
        let sent = json!({"content": content, "structuredContent": {"id": 9_007_199_254_740_993_u64}, "isError": true});
        let result = route.client.call("s__reply", json!({"result": sent}));
        for (key, value) in sent.as_object().unwrap() {
            assert_eq!(&result[key], value);
        }
        assert!(text(&route.client.call("s__fail", json!({}))).contains("refused with"));
        let has_header = |call: &Value| call["headers"]["x-team"] == "red";
        assert_eq!(route.server.received("tools/call").iter().all(has_header), route.listener.is_some());
    }
}

#[test]
fn progress_reaches_the_client_under_its_own_token_and_a_cancellation_reaches_the_server() {
    for Route { client, server, listener, .. } in &mut Vec::from_iter(Route::each()) {
        let call = client.start_call("s__wait", json!({"until": "/never"}));
        let report = &client.notification("notifications/progress")["params"];
        assert_eq!(
            (&report["progressToken"], &report["message"]),
            (&json!(format!("progress-{call}")), &json!("half"))
        );
        // The call that waits delays no other.
        data(&client.call("s__echo", json!({})));
        client.send(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": call}}),
        );
        let closes_stream = listener.is_some() && server.command.last().unwrap().ends_with(CURRENT);
        let told = wait_for("the cancellation", || {
            server.received(if closes_stream { "closed" } else { "notifications/cancelled" }).pop()
        });
        assert!(closes_stream || told["params"]["requestId"] == server.received("tools/call")[0]["id"]);
        data(&client.call("s__echo", json!({})));
    }
}

#[test]
fn a_question_reaches_the_client_and_its_answer_the_server() {
    for mut route in Route::each() {
        let (client, answer) = (&mut route.client, json!({"action": "accept", "content": {"colour": "red"}}));
        let call = client.start_call("s__ask", json!({}));
        let (question, call) = if route.revision == LEGACY {
            let question = client.notification("elicitation/create");
            client.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": answer}));
            (question, call)
        } else {
            let wanted = client.response(call)["result"].take();
            let (key, question) = wanted["inputRequests"].as_object().unwrap().iter().next().unwrap();
            let again = json!({"name": "s__ask", "arguments": {}, "requestState": wanted["requestState"], "inputResponses": {key: answer}});
            (question.clone(), client.start("tools/call", again))
        };
        assert_eq!(question["params"]["message"], "[s] Which colour?");
        assert_eq!(data(&client.response(call)["result"]), answer);
    }
}

#[test]
fn a_question_fails_the_call_of_a_client_that_takes_none() {
    for revision in [LEGACY, CURRENT] {
        let route = Route::new(false, revision, LEGACY);
        assert_eq!(RawClient::new(&route.project).call("s__ask", json!({}))["isError"], true);
    }
}

#[test]
fn word_of_new_tools_reaches_the_client() {
    for mut route in Route::each() {
        route.project.configure("pin = false");
        assert_eq!(tools_of(&mut route.client, "s").len(), 9);
        route.server.list(&[tool("announce", json!({})), tool("new", json!({}))]);
        route.client.call("s__announce", json!({}));
        route.client.notification("notifications/tools/list_changed");
        wait_for("the new list", || (tools_of(&mut route.client, "s") == ["announce", "new"]).then_some(()));
    }
}

#[test]
fn a_remote_server_that_dies_in_a_call_is_listed_anew_before_the_next() {
    for revision in [LEGACY, CURRENT] {
        let mut route = Route::new(true, revision, LEGACY);
        route.project.run("snapshot").ok();
        assert!(text(&route.client.call("s__die", json!({}))).contains("not repeated"));
        let (mut dead, port) = route.listener.take().unwrap();
        dead.status();
        route.server.list(&[tool("echo", json!({})), tool("about", json!({"more": {"type": "string"}}))]);
        let _again = route.server.listen(port);
        assert_eq!(route.client.call("s__about", json!({}))["isError"], true);
        data(&route.client.call("s__echo", json!({})));
        assert_eq!(route.server.received("tools/call").len(), 2);
    }
}

#[test]
fn a_session_that_has_expired_is_opened_and_listed_anew_without_losing_the_call() {
    for (name, is_changed) in [("s__echo", false), ("s__about", true)] {
        let mut route = Route::new(true, LEGACY, LEGACY);
        route.project.run("snapshot").ok();
        route.client.tools();
        let (_, port) = route.listener.take().unwrap();
        route.server.list(&[tool("echo", json!({})), tool("about", json!({"more": {"type": "string"}}))]);
        let _again = route.server.listen(port);
        let result = route.client.call(name, json!({}));
        assert_eq!(result["isError"] == true, is_changed, "{result}");
        // The first was turned away with the old session.
        assert_eq!(route.server.received("tools/call").len(), if is_changed { 1 } else { 2 });
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let route = Route::new(true, LEGACY, LEGACY);
    drop(route.client);
    let moved = route.project.configuration().replace("/mcp'", "/moved'");
    route.project.write(".noodle/noodle.toml", moved).run("check").expect(1, &["s is down", "307"]);
}
