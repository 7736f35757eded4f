//! `noodle diff`: its sources, its outputs and its exit status.

use serde_json::json;

use super::{COMMIT, connected, edit};
use crate::{
    connections::stand_in::tool_of,
    harness::{Project, repository},
};

#[test]
fn it_takes_revisions_and_folders_from_anywhere_in_the_project() {
    let (project, _) = connected("");
    project
        .write("src/a", "")
        .shell(&format!("git init -q; {COMMIT}; noodle snapshot; {COMMIT}; cp -r .noodle ../before"))
        .ok();
    edit(&project, "\"red\", ", "\"red\", \"blue\", ").shell(&format!("noodle snapshot; {COMMIT}")).ok();
    for words in [
        "HEAD~ HEAD",
        "HEAD~",
        "HEAD~:.noodle HEAD:",
        "../../before ..",
        "../../before/snapshots HEAD",
        "HEAD~ --path ../.noodle/snapshots",
    ] {
        project
            .shell(&format!("cd src; noodle diff {words}"))
            .expect(1, &["it is assigned the team \"blue\"", "1 wider."]);
    }
    project.run("diff HEAD HEAD~").expect(0, &["1 narrower."]);
    project.run("diff HEAD HEAD").expect(0, &["No changes."]);
    project.run("diff HEAD~2 HEAD").expect(1, &["everything is new", "bot coder: a new bot"]);
    project.run("diff HEAD HEAD~2").expect(2, &["there is no snapshot in HEAD~2"]);
    project.run("diff HEAD src").expect(2, &["there is no snapshot in src"]);
    project.run("diff nowhere HEAD").expect(2, &["neither a folder nor a git revision"]);
    project.run("diff HEAD:nowhere HEAD").expect(2, &["has no folder `nowhere`"]);
}

#[test]
fn a_witness_in_the_json_is_a_call_that_explain_confirms() {
    let (project, _) = connected("");
    project.run("snapshot").ok();
    let before = project.configuration();
    let ran = edit(&project, "\"red\", ", "\"r*\", ").run("diff .noodle --json");
    let report = ran.expect(1, &[]).json();
    let witness = &report["changes"][0]["witness"];
    assert_eq!(
        json!([report["verdict"], witness["old"]["code"], witness["new"]]),
        json!(["wider", "not_assigned", {"verdict": "allow"}])
    );
    let [bot, provider, tool] = ["bot", "provider", "tool"].map(|key| witness[key].as_str().unwrap());
    let explain = format!("explain --bot {bot} {provider} {tool} --input {}", witness["arguments"]);
    project.run(&explain).ok();
    project.write(".noodle/noodle.toml", before).run(&explain).expect(1, &["not assigned"]);
}

#[test]
fn the_test_kit_and_the_command_write_the_same_for_a_provider() {
    let project = Project::new();
    project.run("snapshot --out own").ok();
    let kit = repository("snapshots/files");
    for (theirs, ours) in [
        ("schemas", "tools.json"),
        ("confinement", "confinement.json"),
        ("checks", "checks.cel"),
        ("skill", "skill.md"),
    ] {
        project.shell(&format!("tail -n +4 {kit:?}/{theirs}.snap | diff - own/files/{ours}")).ok();
    }
    project.noodle(&["diff", kit.to_str().unwrap(), "own/files"]).expect(0, &["No changes."]);
}

#[test]
fn the_terms_of_a_connection_that_was_never_reached_are_undecided() {
    let rule = "[[rules]]\nname = 'r'\ntools = ['s']\ndeny = 'has(args.text)'";
    let (project, _) = connected(rule);
    project.run("snapshot --offline --out ../old").expect(1, &["s has no pin"]);
    edit(edit(&project, rule, ""), "at = '/team'", "at = '/text'")
        .run("snapshot --offline --out ../new")
        .expect(1, &[]);
    let words = [
        "undecided  rule r: removed, on s, whose tools are not pinned",
        "undecided  settings: `connections.s.marks`",
    ];
    project.run("diff ../old ../new").expect(1, &words);
}

#[test]
fn a_tool_that_is_listed_as_unmarked_is_wider() {
    let (project, server) = connected("");
    server.list(&[tool_of("a", &["team"]), tool_of("search", &["query"])]);
    project.run("snapshot").ok();
    let ran = edit(&project, "command", "unmarked = ['search']\ncommand").run("diff .noodle");
    ran.expect(1, &["wider      s/search: it is no longer withheld", "witness: coder calls s/search {}"]);
}
