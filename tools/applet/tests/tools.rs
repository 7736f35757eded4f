//! The provider, with a stand-in for its companion. The end-to-end tests use Chromium.

use std::sync::Arc;

use noodle::{BotId, Channel, Companion, RefusalCode, Value, json};
use noodle_broker::testing::TestBroker;
use noodle_shared_chromium::{Answer, answer, receive};
use noodle_tool_applet::{Applet, Request};

/// Answers with the bot and its request.
struct Echo;

#[noodle::async_trait]
impl Companion for Echo {
    async fn serve(self: Arc<Self>, bot: BotId, mut channel: Channel) {
        let request = receive::<Request>(&mut channel).await;
        answer(channel, async { Ok(Answer::file(format!("{bot} {}", json!(request?)), b"picture".into())) })
            .await;
    }
}

fn kit() -> TestBroker {
    let kit = TestBroker::new(Applet::default());
    kit.declare("", json!({})).companion(Arc::new(Echo)).join("team");
    kit.write("A.noodlet/noodlet.json", r#"{"title": "A"}"#).write("A.noodlet/index.html", "");
    kit
}

fn with(applet: &Value, mut more: Value) -> Value {
    more.as_object_mut().zip(applet.as_object()).into_iter().for_each(|(more, own)| more.extend(own.clone()));
    more
}

#[test]
fn schemas_checks_and_skill_are_pinned() {
    noodle_broker::assert_pinned!(bundled: noodle_tool_applet::bundled());
}

#[test]
fn a_link_works_only_for_members_of_the_conversation_where_it_was_presented() {
    let kit = kit();
    kit.ok("present", json!({"folder": "A.noodlet", "conversation": "team"}));
    let link = kit.posts("team")[0].links[0].clone();
    let at = |conversation: &str| json!({"from": "conversation", "conversation": conversation, "link": link});
    let other = kit.other_bot("other");
    for (tool, arguments) in [
        ("open", json!({})),
        ("restart", json!({})),
        ("close", json!({})),
        ("status", json!({})),
        ("logs", json!({})),
        ("inspect", json!({})),
        ("click", json!({"ref": "e1"})),
        ("fill", json!({"ref": "e1", "text": ""})),
        ("select", json!({"ref": "e1", "options": []})),
        ("key", json!({"key": "a"})),
        ("scroll", json!({})),
        ("eval", json!({"script": ""})),
        ("dialog", json!({"accept": true})),
    ] {
        let said = other.join("team").join("aside").ok(tool, with(&at("team"), arguments.clone()));
        assert!(said.starts_with("other ") && said.contains(&link) && said.contains(tool), "{said}");
        assert!(other.refused(tool, with(&at("aside"), arguments.clone())).message.contains("Nobody sent"));
        assert_eq!(
            other.leave("team").refused(tool, with(&at("team"), arguments)).code,
            RefusalCode::NotMember
        );
    }
    assert_eq!(kit.lints(&[]), [""; 0]);
}

#[test]
fn no_argument_names_a_bot_or_a_folder_outside_the_workspace() {
    let (kit, own) = (kit(), json!({"from": "workspace", "folder": "./A.noodlet/"}));
    assert_eq!(kit.ok("open", own.clone()), r#"tester {"applet":{"folder":"A.noodlet"},"task":"open"}"#);
    for more in [json!({"bot": "other"}), json!({"conversation": "team", "link": "noodlet://x"})] {
        assert_eq!(kit.refused("inspect", with(&own, more)).code, RefusalCode::InvalidArguments);
    }
    let outside = json!({"from": "workspace", "folder": "../A.noodlet"});
    assert_eq!(kit.refused("inspect", outside).code, RefusalCode::OutsideWorkspace);
    kit.ok("screenshot", with(&own, json!({"output": "a.png"})));
    assert_eq!(kit.read("a.png").unwrap(), "picture");
}

#[test]
fn a_list_gives_each_title_or_what_is_wrong_with_its_file_and_line() {
    let kit = kit();
    kit.write("in/B.noodlet/index.html", "");
    let listed = || kit.ok("list", json!({"folder": "."}));
    assert!(listed().contains("in/B.noodlet/noodlet.json: an applet needs this file"));
    for (manifest, words) in [
        (
            "\u{feff}{\r\n\"title\": \"B\", \"description\": \"b\", \"entry\": \"./index.html\"}\r\n",
            "in/B.noodlet \"B\": \"b\"",
        ),
        ("{\n\"titel\": \"B\"}", "noodlet.json:2: unknown field `titel`"),
        ("{\"title\": \"B\",\n}", "noodlet.json:2: trailing comma"),
        ("", "noodlet.json:1: EOF"),
        ("{\"title\": \"B\",\n\"width\": 5}", "noodlet.json:2: a width or height is 200"),
        ("{\"title\": \"B\", \"version\": 2}", "noodlet.json:1: this Noodle reads only version 1"),
        (
            "{\"title\": \"B\",\n\n\"entry\": \"../../A.noodlet/index.html\"}",
            "noodlet.json:3: the first page",
        ),
    ] {
        kit.write("in/B.noodlet/noodlet.json", manifest);
        assert!(listed().starts_with("A.noodlet \"A\"\n") && listed().contains(words), "{}", listed());
    }
}
