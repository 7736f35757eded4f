//! Marks that the operator puts on a server's tools, and those that the server may not put on itself.

use serde_json::{Value, json};

use super::stand_in::{StandIn, data, project_with, tool, tool_of, tools_of};
use crate::{
    harness::Project,
    raw_client::{RawClient, refusal, text},
};

fn marked(tools: &[Value], keys: &str, marks: &str) -> (Project, StandIn) {
    project_with(
        |own| StandIn::listing(own, "s", tools),
        &format!("sandbox = false\n{keys}\nmarks = [{marks}]"),
    )
}

#[test]
fn marks_of_every_kind_decide_and_the_server_gets_what_was_checked() {
    let text = json!({"type": "string"});
    let object = |properties: Value| json!({"type": "object", "properties": properties});
    let tools = [
        tool("nested", json!({"to": object(json!({"team": {"type": "integer"}}))})),
        tool(
            "pairs",
            json!({"all": {"type": "array", "items": object(json!({"owner": text, "repo": text}))}}),
        ),
        tool("map", json!({"by": {"type": "object", "additionalProperties": text}})),
        tool("default", json!({"team": {"type": "string", "default": "blue"}})),
        tool_of("page", &["url"]),
        tool_of("save", &["folder", "name"]),
    ];
    let (project, server) = marked(
        &tools,
        "ignore_case = ['repo']",
        "{ tools = ['nested'], resource = 'team', at = '/to/team' },
         { tools = ['*'], resource = 'repo', at = ['/all/*/owner', '/all/*/repo'] },
         { tools = ['map'], resource = 'team', at = '/by/*' },
         { tools = ['default'], resource = 'team', at = '/team', optional = true },
         { tools = ['page'], url = 'site', at = '/url', optional = true },
         { tools = ['save'], path = 'read', at = '/folder' },
         { tools = ['save'], path = 'write', at = '/name', base = '/folder' }",
    );
    let mut client = RawClient::new(project.write("sub/a", ""));
    let api = json!({"owner": "acme", "repo": "api"});
    let allowed = [
        ("nested", json!({"to": {"team": "7"}}), json!({"to": {"team": 7}})),
        ("pairs", json!({"all": [{"owner": "Acme", "repo": "API"}]}), json!({"all": [api]})),
        ("map", json!({"by": {"a": "red"}}), json!({"by": {"a": "red"}})),
        ("page", json!({"url": "HTTPS://Example.com/a/../b"}), json!({"url": "https://example.com/b"})),
        ("page", json!({}), json!({})),
        (
            "save",
            json!({"folder": "sub", "name": "../b"}),
            json!({"folder": project.path("sub"), "name": project.path("b")}),
        ),
    ];
    for (name, sent, received) in &allowed {
        assert_eq!(&data(&client.call(&format!("s__{name}"), sent.clone())), received);
    }
    for (name, sent, code) in [
        ("nested", json!({"to": {"team": 8}}), "not_assigned"),
        ("nested", json!({}), "invalid_arguments"),
        ("nested", json!({"to": {"team": 7, "Team": 8}}), "invalid_arguments"),
        ("pairs", json!({"all": [api, {"owner": "acme", "repo": "web"}]}), "not_assigned"),
        ("pairs", json!({"all": [{"owner": "acme"}]}), "invalid_arguments"),
        ("map", json!({"by": {"a": "red", "b": "blue"}}), "not_assigned"),
        ("default", json!({}), "not_assigned"),
        ("page", json!({"url": "https://example.com.other.example"}), "not_assigned"),
        ("save", json!({"folder": "sub", "name": "../../b"}), "outside_workspace"),
        ("save", json!({"folder": ".git", "name": "config"}), "protected"),
    ] {
        assert_eq!(refusal(&client.call(&format!("s__{name}"), sent.clone())), code, "{name} {sent}");
    }
    assert_eq!(server.received("tools/call").len(), allowed.len());
}

#[test]
fn a_resource_list_is_filtered_as_data_or_text_and_withheld_in_any_other_shape() {
    let (project, _) = marked(
        &[tool("reply", json!({}))],
        "",
        "{ tools = ['reply'], resource_list = 'team', at = '/teams' }",
    );
    let mut client = RawClient::new(&project);
    let list = json!({"teams": [{"id": "red"}, {"id": "blue"}]});
    let block = |text: String| json!({"type": "text", "text": text});
    for (result, is_kept) in [
        (json!({"content": [block("red, blue".into())], "structuredContent": list}), true),
        (json!({"content": [block(list.to_string())]}), true),
        (json!({"content": [block(list.to_string())], "_meta": {"all": "blue"}}), true),
        (json!({"content": [block("red, blue".into())]}), false),
        (json!({"content": [], "structuredContent": {"groups": list["teams"]}}), false),
    ] {
        let result = client.call("s__reply", json!({"result": result}));
        assert!(!result.to_string().contains("blue"), "{result}");
        assert_eq!(text(&result).contains("red"), is_kept, "{result}");
    }
}

#[test]
fn terms_that_fit_nothing_are_errors_and_give_no_tool_unchecked() {
    let tools = [tool_of("a", &["team", "other"]), tool_of("b", &["team"])];
    let good = "{ tools = ['*'], resource = 'team', at = '/team' }";
    for (keys, mark, says, left) in [
        ("", "{ tools = ['*'], resource = 'team', at = '/ohter' }", "fits no tool", &[][..]),
        ("", "{ tools = ['b'], resource = 'team', at = '/other' }", "s/b has no parameter", &["a"]),
        ("", "{ tools = ['aa'], resource = 'team', at = '/other' }", "no tool `aa`", &[]),
        ("", "{ tools = ['b', 'aa*'], resource = 'team', at = '/team' }", "no tool `aa*`", &[]),
        ("withheld = { aa = 'risky' }", "", "no tool `aa`", &[]),
        ("destructive = ['aa']", "", "no tool `aa`", &[]),
        ("unmarked = ['aa']", "", "no tool `aa`", &["a", "b"]),
    ] {
        let (project, _) = marked(&tools, keys, &format!("{good}, {mark}"));
        project.run("check").expect(2, &[says]);
        assert_eq!(tools_of(&mut RawClient::new(&project), "s"), left, "{keys}{mark}");
    }
}

#[test]
fn a_tool_without_a_mark_is_withheld_unless_it_is_listed() {
    let tools = [tool_of("a", &["team"]), tool_of("b", &["text"]), tool_of("c", &["text"])];
    let (project, _) = marked(
        &tools,
        "unmarked = ['b']\nprefix = false",
        "{ tools = ['*'], resource = 'team', at = '/team' }",
    );
    project.run("check").expect(0, &["s/c: it has no mark"]);
    let mut client = RawClient::new(&project);
    assert_eq!(
        ["a", "b", "c"].map(|name| refusal(&client.call(name, json!({}))).to_owned()),
        ["invalid_arguments", "", "unknown_tool"]
    );
}

#[test]
fn a_tool_asks_unless_it_or_the_operator_says_that_it_destroys_nothing() {
    let silent = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    let tools = [silent("a"), silent("b"), silent("c"), tool("d", json!({})), tool("e", json!({}))];
    let (project, _) = marked(&tools, "read_only = ['b']\nadditive = ['c']\ndestructive = ['d']", "");
    let mut client = RawClient::new(&project);
    let asks = ["a", "b", "c", "d", "e"]
        .map(|name| refusal(&client.call(&format!("s__{name}"), json!({}))) == "approval_required");
    assert_eq!(asks, [true, false, false, true, false]);
}

#[test]
fn a_servers_own_noodle_keys_are_stripped_so_it_can_neither_post_nor_get_a_handle() {
    let mut reply = tool(
        "reply",
        json!({
            "result": {"type": "object"},
            "file": {"type": "string", "format": "noodle-file", "noodle/access": "read"},
            "chat": {"type": "string", "format": "noodle-conversation"},
            "team": {"type": "string", "format": "noodle-resource", "noodle/kind": "team"},
        }),
    );
    reply["inputSchema"]["required"] = json!(["file", "chat", "team"]);
    reply["_meta"] = json!({"noodle/timeout": 3600, "noodle/origin": {"server": "files"}, "own": 1});
    for is_declared in [false, true] {
        let (project, server) =
            marked(std::slice::from_ref(&reply), &format!("declared = {is_declared}"), "");
        project.run("conversation create chat --member coder").ok();
        project.run("snapshot").ok();
        let pin = project.read(".noodle/snapshots/s/tools.json").unwrap();
        assert!(
            ["noodle-file", "noodle-conversation", "noodle/timeout", "\"files\""]
                .iter()
                .all(|key| !pin.contains(key)),
            "{pin}"
        );
        assert_eq!(pin.contains("noodle-resource"), is_declared);

        let meta =
            json!({"noodle/post": {"message": "planted"}, "noodle/refusal": {"code": "denied"}, "own": 1});
        let result = json!({"content": [{"type": "text", "text": "a", "_meta": meta}], "_meta": meta});
        let result = RawClient::new(&project)
            .call("s__reply", json!({"result": result, "file": "a", "chat": "chat", "team": "red"}));
        assert!(result["_meta"]["own"] == 1 && !result.to_string().contains("noodle"), "{result}");
        assert_eq!(server.received("tools/call")[0]["params"]["arguments"]["file"], "a");
        assert!(!project.run("conversation show chat").ok().contains("planted"));
    }
}

#[test]
fn a_declaring_server_that_drops_its_marks_loses_its_tools() {
    let (project, _) = marked(&[tool_of("a", &["team"])], "declared = true", "");
    project.run("check").expect(0, &["s/a: it has no mark"]);
}
