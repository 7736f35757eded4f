//! Conversations, from the person's side and the bot's.

use noodle_host::{
    Layout,
    store::{Conversations, Store},
};
use serde_json::json;

use crate::{
    harness::Project,
    raw_client::{RawClient, refusal},
};

fn team() -> Project {
    let project = Project::with("[bots.other]");
    project.shell("noodle conversation create team --title Work --member coder; noodle conversation create private --member other").ok();
    project
}

#[test]
fn a_bot_reaches_only_its_own_conversations_and_cannot_tell_which_others_exist() {
    let project = team();
    project.write("f", "secret").run("conversation send private hush --attach f").ok();
    let mut client = RawClient::new(&project);
    let list = client.call("conversations__list", json!({}));
    assert_eq!(
        list["structuredContent"],
        json!({"conversations": [{"id": "team", "title": "Work", "members": ["coder"]}]})
    );
    assert!(!list.to_string().contains("private"));
    let mut post = |id: &str| {
        client
            .call("conversations__post", json!({"conversation": id, "message": "hi"}))
            .to_string()
            .replace(id, "")
    };
    assert_eq!(post("private"), post("nowhere"));
    assert_eq!(
        refusal(&client.call("conversations__read", json!({"conversation": "private"}))),
        "not_member"
    );
    assert_eq!(
        client.call("conversations__download", json!({"conversation": "team", "message": 1, "path": "got"}))
            ["isError"],
        true
    );
}

#[test]
fn a_waiting_bot_gets_the_next_message_with_its_links_and_file() {
    let project = team();
    let mut client = RawClient::new(project.write("plan.md", "the plan"));
    let call =
        client.start_call("conversations__read", json!({"conversation": "team", "after": 0, "wait": 600}));
    client.notification("notifications/progress");
    project
        .noodle(&[
            "conversation",
            "send",
            "team",
            "See https://example.com/a?b=1.",
            "--link",
            "https://example.com/c",
            "--attach",
            "plan.md",
        ])
        .ok();
    let message = client.response(call)["result"]["structuredContent"]["messages"][0].clone();
    assert_eq!(
        (&message["links"], &message["attachment"]),
        (&json!(["https://example.com/a?b=1", "https://example.com/c"]), &json!("plan.md"))
    );
    client.call(
        "conversations__download",
        json!({"conversation": "team", "message": message["id"], "path": "got"}),
    );
    assert_eq!(project.read("got").unwrap(), "the plan");
}

#[tokio::test]
async fn only_a_link_that_a_person_sent_there_counts_as_sent() {
    let project = team();
    project.run("conversation send team https://example.com/person").ok();
    project
        .run("tool --bot coder conversations post --conversation team --message https://example.com/bot")
        .ok();
    let store = Store::new(&Layout::in_project(&project.path("")));
    for (conversation, link, counts) in [
        ("team", "person", true),
        ("team", "bot", false),
        ("team", "pers", false),
        ("private", "person", false),
    ] {
        assert_eq!(
            store.was_sent(conversation, &format!("https://example.com/{link}")).await.unwrap(),
            counts
        );
    }
}

#[test]
fn an_attachment_may_have_32_mib_and_no_more() {
    let project = team();
    project.write("most", vec![7; 32 << 20]).write("more", vec![7; (32 << 20) + 1]);
    let attach = |path: &str| {
        project.run(&format!(
            "tool --bot coder conversations attach --conversation team --message hi --path {path}"
        ))
    };
    attach("more").expect(1, &["32 MiB"]);
    project.run("conversation send team hi --attach more").expect(2, &["32 MiB"]);
    attach("most").ok();
    project.shell("noodle conversation attachment team 1 --out saved && cmp most saved").ok();
    project.run("conversation attachment team 1 --out more").expect(2, &["exists"]);
    assert_eq!(project.run("conversation show team --json").json_lines().len(), 1);
}

#[test]
fn a_post_cannot_steer_the_terminal_or_pass_for_a_persons_message() {
    let project = team();
    project
        .noodle(&[
            "tool",
            "--bot",
            "coder",
            "conversations",
            "post",
            "--conversation",
            "team",
            "--message",
            "\u{1b}[2K\n2  operator",
        ])
        .ok();
    assert!(project.run("conversation show team").ok().ends_with("  | \\u001b[2K\n  | 2  operator\n"));
}

#[test]
fn a_read_of_long_messages_stops_at_a_size_that_a_model_can_take() {
    let project = team();
    (0..5).for_each(|_| _ = project.noodle(&["conversation", "send", "team", &"x".repeat(100_000)]).ok());
    let mut client = RawClient::new(&project);
    for (after, ids) in [(json!(0), [1, 2]), (json!(null), [4, 5])] {
        let read = client.call("conversations__read", json!({"conversation": "team", "after": after}))["structuredContent"].clone();
        assert_eq!(
            Vec::from_iter(read["messages"].as_array().unwrap().iter().map(|message| &message["id"])),
            ids
        );
        assert_eq!(read["left_out"], 3);
    }
}

#[test]
fn wrong_commands_say_what_is_wrong() {
    let project = team();
    for (command, words) in [
        ("create team", "already exists"),
        ("create ../x", "letters"),
        ("add teem coder", "no conversation"),
        ("add team codr", "`coder`"),
        ("remove team codr", "`coder`"),
        ("show teem", "`team`"),
    ] {
        project.run(&format!("conversation {command}")).expect(2, &[words]);
    }
}
