//! Resources and prompts.

use serde_json::{Value, json};

use super::client::{Client, Served, token};
use crate::{
    harness::{Project, repository, wait_for},
    raw_client::{CURRENT, LEGACY, RawClient},
};

const MARKED: &str = "marks = [{ tools = ['*'], except = ['touch'], resource = 'team', at = '/team' }]\nunmarked = ['touch']\n";

/// The start of the table of the connection `s`.
pub fn showcase(revision: &str) -> String {
    format!(
        "[connections.s]\ncommand = ['/usr/bin/python3', {:?}, '{revision}']\n",
        repository("tests/servers/showcase.py")
    )
}

fn project(revision: &str, terms: &str) -> Project {
    Project::with(&format!("grants = ['s']\nassigned.team = ['red']\n{}{terms}", showcase(revision)))
}

fn listed(client: &Client, method: &str, list: &str) -> Vec<String> {
    let entries = client.request(method, json!({}))["result"][list].take();
    entries.as_array().unwrap().iter().map(|entry| entry["name"].as_str().unwrap().to_owned()).collect()
}

fn completions(client: &Client, reference: Value) -> Value {
    client
        .request("completion/complete", json!({"ref": reference, "argument": {"name": "team", "value": ""}}))
        ["result"]["completion"]["values"]
        .take()
}

#[test]
fn nothing_passes_unless_it_is_turned_on_and_the_bot_has_the_connection() {
    let off = project(LEGACY, "");
    let on = project(
        LEGACY,
        "resources = true\nprompts = true\n[bots.stranger]\n[bots.less]\ngrants = ['s']\nwithout = ['s']",
    );
    for (project, bot, passes) in
        [(&off, "coder", false), (&on, "coder", true), (&on, "stranger", false), (&on, "less", false)]
    {
        let served = Served::new(project);
        let client = served.client(&token(project, bot), CURRENT);
        let able = client.request("server/discover", json!({}))["result"]["capabilities"].take();
        let read = client.request("resources/read", json!({"uri": "test://static-text"}));
        let found = [
            able.get("resources").is_some(),
            able.get("prompts").is_some(),
            !listed(&client, "resources/list", "resources").is_empty(),
            !listed(&client, "resources/templates/list", "resourceTemplates").is_empty(),
            listed(&client, "prompts/list", "prompts").contains(&"s__test_simple_prompt".into()),
            read["result"]["cacheScope"] == "private",
            client.request("prompts/get", json!({"name": "s__test_simple_prompt"})).get("result").is_some(),
            completions(&client, json!({"type": "ref/prompt", "name": "s__test_simple_prompt"}))
                == json!(["red", "blue"]),
        ];
        assert_eq!(found, [passes; 8], "{bot}");
    }
}

#[test]
fn beside_marks_what_is_not_bounded_does_not_load() {
    let paths = "marks = [{ tools = ['*'], path = 'read', at = '/team' }]\n";
    for (marks, terms, words) in [
        (MARKED, "resources = true", "way round"),
        (MARKED, "resources = ['team://*']", "unmarked = true"),
        (MARKED, "resources = ['team://*/{team}']", "no `*` before it"),
        (paths, "resources = [{ uri = 'file:///*', unmarked = true }]", "path marks"),
        ("", "resources = [{ url = 'a' }]", "`uri`"),
        ("", "prompts = [{ name = 'a', resource = 'team' }]", "both `resource` and `at`"),
    ] {
        project(LEGACY, &format!("{marks}{terms}")).run("check").expect(2, &[words, terms]);
    }
}

#[test]
fn resources_and_prompts_are_held_to_the_assignments_on_http_and_stdio() {
    let terms = "resources = ['team://{team}/*', 'test://static-text']
        prompts = ['test_simple_prompt', { name = '*_arguments', resource = 'team', at = ['team'] }]";
    for revision in [LEGACY, CURRENT] {
        let project = project(revision, &format!("{MARKED}{terms}"));
        let served = Served::new(&project);
        let (client, mut stdio) =
            (served.client(&token(&project, "coder"), revision), RawClient::new(&project));
        assert_eq!(listed(&client, "resources/list", "resources"), ["test://static-text", "team://red/plan"]);
        assert_eq!(
            listed(&client, "prompts/list", "prompts"),
            ["s__test_simple_prompt", "s__test_prompt_with_arguments"]
        );
        assert_eq!(
            completions(&client, json!({"type": "ref/resource", "uri": "team://{team}/{page}"})),
            json!([])
        );
        let read = |uri: &str| ("resources/read", json!({ "uri": uri }));
        let prompt = |name: &str, arguments| {
            ("prompts/get", json!({"name": format!("s__test_{name}"), "arguments": arguments}))
        };
        for ((method, params), passes) in [
            (read("team://red/plan"), true),
            (read("team://red/all"), true),
            (read("team://blue/plan"), false),
            (read("team://red/../blue/plan"), false),
            (read("test://static-binary"), false),
            (prompt("simple_prompt", json!({})), true),
            (prompt("simple_prompt", json!({"team": "blue"})), false),
            (prompt("prompt_with_arguments", json!({"team": "red", "tone": "dry"})), true),
            (prompt("prompt_with_arguments", json!({"team": "blue"})), false),
            (prompt("prompt_with_arguments", json!({"team": "red", "Team": "blue"})), false),
            (prompt("prompt_with_arguments", json!({})), false),
            (prompt("prompt_with_image", json!({})), false),
        ] {
            for response in [client.request(method, params.clone()), stdio.request(method, params.clone())] {
                assert_eq!(response.get("result").is_some(), passes, "{params}: {response}");
                assert!(!response["result"].to_string().contains("blue"));
            }
        }
        project.run("unassign coder team red").ok();
        assert_eq!(listed(&client, "resources/list", "resources"), ["test://static-text"]);
        let entry = wait_for("the record", || {
            project.log().into_iter().find(|entry| entry["tool"] == "s/resources/read")
        });
        assert_eq!(entry["resources"], json!(["resource:team://{team}/*", "team:red"]));
    }
}

#[test]
fn a_subscriber_hears_of_changes_to_what_it_may_read() {
    for (servers, clients) in [(LEGACY, LEGACY), (LEGACY, CURRENT), (CURRENT, LEGACY), (CURRENT, CURRENT)] {
        let project =
            project(servers, &format!("{MARKED}resources = ['team://{{team}}/*', 'test://static-text']"));
        let served = Served::new(&project);
        let client = served.client(&token(&project, "coder"), clients);
        client.request("tools/list", json!({}));
        let uris = ["team://blue/plan", "team://red/plan", "test://static-text"];
        let mut news = client.listen(json!({ "resourceSubscriptions": uris }));
        for uri in uris.iter().filter(|_| clients == LEGACY) {
            assert_eq!(
                client.request("resources/subscribe", json!({ "uri": uri })).get("error").is_some(),
                uri.contains("blue")
            );
        }
        let mut first_of = |touched: &[&str], not: &str| {
            std::thread::scope(|scope| {
                let heard = scope.spawn(|| {
                    std::iter::from_fn(|| news.next())
                        .find(|own| own["params"]["uri"].is_string() && own["params"]["uri"] != not)
                });
                while !heard.is_finished() {
                    touched.iter().for_each(|uri| drop(client.call("s__touch", json!({ "uri": uri }))));
                }
                heard.join().unwrap().unwrap()["params"]["uri"].take()
            })
        };
        assert_eq!(first_of(&uris[..2], ""), uris[1]);
        assert_eq!(first_of(&[uris[0], uris[2]], uris[1]), uris[2]);
    }
}

#[test]
fn word_of_changed_lists_comes_from_the_server_and_from_the_assignments() {
    for revision in [LEGACY, CURRENT] {
        let terms = "resources = ['team://{team}/*']\nprompts = true";
        let project = project(revision, &format!("{}{terms}", MARKED.replace("'touch'", "'*_change'")));
        let served = Served::new(&project);
        let client = served.client(&token(&project, "coder"), revision);
        client.request("tools/list", json!({}));
        let mut news = client.listen(json!({"promptsListChanged": true, "resourcesListChanged": true}));
        let mut hears_of_both = || {
            let mut lists = std::iter::from_fn(|| news.next())
                .filter(|own| own["method"] != "notifications/tools/list_changed");
            assert_ne!(lists.next().unwrap()["method"], lists.next().unwrap()["method"]);
        };
        client.call("s__test_trigger_prompt_change", json!({}));
        hears_of_both();
        assert_eq!(listed(&client, "prompts/list", "prompts").len(), 6);
        project.run("assign coder team blue").ok();
        hears_of_both();
        assert_eq!(listed(&client, "resources/list", "resources").len(), 2);
    }
}

#[test]
fn a_server_that_gives_no_list_is_left_out_and_recorded() {
    let project = project(LEGACY, "prompts = true\n[connections.down]\ncommand = ['false']\nprompts = true");
    project.run("grant coder down").ok();
    let served = Served::new(&project);
    assert_eq!(
        listed(&served.client(&token(&project, "coder"), CURRENT), "prompts/list", "prompts").len(),
        5
    );
    let entry = wait_for("the record", || project.log().pop());
    assert_eq!((&entry["tool"], &entry["outcome"]), (&json!("down/list"), &json!("failed")));
}
