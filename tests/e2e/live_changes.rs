//! Permissions that change while brokers run.

use serde_json::json;

use crate::{
    harness::{NOODLE, Project, wait_for},
    raw_client::{CURRENT, LEGACY, RawClient, refusal, text},
};

/// Makes every tool depend on an assignment.
pub const NEEDS_KEY: &str = "[[rules]]\nname = 'key'\ntools = ['*']\ndeny = '!assigned(\"key\", \"k\")'";

#[test]
fn a_command_holds_in_every_broker_from_the_moment_that_it_returns() {
    let project = Project::with(NEEDS_KEY);
    let mut clients = [RawClient::new(project.write("a", "fine")), RawClient::new(&project)];
    for (command, expected) in [("assign", ""), ("unassign", "denied")].repeat(10) {
        project.run(&format!("{command} coder key k")).ok();
        for client in &mut clients {
            assert_eq!(refusal(&client.call("files__read", json!({"path": "a"}))), expected);
        }
    }
}

#[test]
fn a_hand_edit_of_the_same_size_holds_at_once() {
    let project = Project::with("hidden = ['b']");
    let (mut client, original) = (RawClient::new(project.write("a", "fine")), project.configuration());
    for (hidden, expected) in [("'a'", "hidden"), ("'b'", "")].repeat(50) {
        project.write(".noodle/noodle.toml", original.replace("'b'", hidden));
        assert_eq!(refusal(&client.call("files__read", json!({"path": "a"}))), expected);
    }
}

#[test]
fn clients_are_told_when_their_list_changes() {
    for revision in [LEGACY, CURRENT] {
        let project = Project::new();
        let mut client = RawClient::speaking(&project, revision, json!({}));
        let mut expected = client.tools();
        assert!(expected.contains(&"files__delete".into()));
        expected.retain(|tool| tool != "files__delete");
        project.configure("without = ['files/delete']");
        client.notification("notifications/tools/list_changed");
        assert_eq!(client.tools(), expected);
        project.run("conversation create team --member coder").ok();
        client.notification("notifications/tools/list_changed");
        assert!(client.tools().contains(&"conversations__post".to_owned()));
    }
}

#[test]
fn while_the_file_is_broken_calls_are_refused_with_the_reason() {
    let project = Project::new();
    let (mut client, original) = (RawClient::new(project.write("a", "fine")), project.configuration());
    for (broken, words) in [
        (format!("{original}hiden = ['a']"), "noodle.toml:8: unknown key `hiden`"),
        (String::new(), "has no bots"),
    ] {
        project.write(".noodle/noodle.toml", broken);
        let result = client.call("files__read", json!({"path": "a"}));
        assert!(refusal(&result) == "unavailable" && text(&result).contains(words), "{result}");
        project.write(".noodle/noodle.toml", &original);
        assert_eq!(text(&client.call("files__read", json!({"path": "a"}))), "fine");
    }
    project.write(".noodle/noodle.toml", "[bots.other]");
    assert_eq!(refusal(&client.call("files__read", json!({"path": "a"}))), "unknown_tool");
}

#[test]
fn a_running_call_is_cut_off_by_a_new_rule() {
    let project = Project::new();
    project.run("conversation create team --member coder").ok();
    let mut client = RawClient::new(&project);
    let call = client.start_call("conversations__read", json!({"conversation": "team", "wait": 600}));
    client.notification("notifications/progress");
    project.configure(NEEDS_KEY);
    assert_eq!(refusal(&client.response(call)["result"]), "withheld");
}

#[test]
fn edits_at_once_are_all_kept() {
    let project = Project::new();
    let assign = |n| {
        project
            .command(NOODLE)
            .args(["assign", "coder", "repo", &format!("acme/r{n}.")])
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    for mut child in (0..16).map(assign).collect::<Vec<_>>() {
        assert!(wait_for("an edit", || child.try_wait().unwrap()).success());
    }
    assert!((0..16).all(|n| project.configuration().contains(&format!("\"acme/r{n}.\""))));
}

#[test]
fn edits_keep_comments_and_layout() {
    let before = "[bots.coder.assigned] # ours\nrepo = [\n  # the main one\n  \"a\", # api\n  \"b\" # docs\n]\nroom = [\"x\", \"y\"] # two\n";
    for (command, after) in [
        ("assign coder repo c", before.replace("\"b\" # docs\n", "\"b\", # docs\n  \"c\",\n")),
        ("assign coder repo a", before.to_owned()),
        ("assign coder room z\"'", before.replace("\"y\"]", "\"y\", \"\"\"z\"'\"\"\"]")),
        ("unassign coder room x", before.replace("\"x\", ", "")),
        ("unassign coder room y", before.replace(", \"y\"", "")),
        ("unassign coder repo a", before.replace("\"a\", # api", "# api")),
        ("unassign coder repo b", before.replace(", # api\n  \"b\" # docs", " # api\n  # docs")),
    ] {
        let project = Project::with(before.trim_end());
        project.run(command).ok();
        let text = project.configuration();
        assert!(text.starts_with("# Who may do what") && text.ends_with(&after), "{command}:\n{text}");
    }
}

#[test]
fn unassigning_what_a_wildcard_still_covers_exits_1_and_names_it() {
    let project = Project::with(
        "assigned = { repo = ['acme/api', 'Acme/*', 'other/A'] }\n[kinds.repo]\nignore_case = true",
    );
    project.run("unassign coder repo acme/api").expect(1, &["Acme/*"]);
    project.run("unassign coder repo acme/web").expect(1, &["Acme/*"]);
    project.run("unassign coder repo OTHER/a").expect(0, &["no longer"]);
    project.run("unassign coder rpo x").expect(0, &["nothing changed", "`repo`"]);
    project.run("unassign coder conversation team").expect(2, &["noodle conversation remove"]);
    project.run("unassign codr repo x").expect(2, &["`coder`"]);
    assert!(project.configuration().contains("repo = ['Acme/*']"), "{}", project.configuration());
}

#[test]
fn grant_and_revoke_know_what_can_be_granted() {
    let project = Project::with("[connections.github]\ncommand = ['true']");
    project.run("grant coder githb").expect(2, &["did you mean `github`"]);
    project.run("grant coder github").ok();
    project.run("grant coder connection/github").ok();
    project.run("revoke coder githb").expect(2, &["did you mean `github`"]);
    project.run("revoke coder files").expect(2, &["`without`"]);
    project.run("revoke coder github").expect(0, &["no longer"]);
    assert!(project.configuration().contains("grants = []"), "{}", project.configuration());
}

#[test]
fn a_workspace_that_is_replaced_is_opened_anew() {
    let project = Project::new();
    project.write("../work/a", "old").write(".noodle/noodle.toml", "[bots.coder]\nworkspace = '../../work'");
    let mut client = RawClient::new(&project);
    assert_eq!(text(&client.call("files__read", json!({"path": "a"}))), "old");
    project.shell("mv ../work ../before; mkdir ../work; echo -n new > ../work/a").ok();
    wait_for("the new folder", || {
        let result = client.call("files__read", json!({"path": "a"}));
        assert_ne!(text(&result), "old");
        (text(&result) == "new").then_some(())
    });
}
