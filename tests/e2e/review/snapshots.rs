//! `noodle snapshot`.

use super::{connected, edit};
use crate::harness::{Project, repository};

#[test]
fn check_names_what_is_stale_and_writes_nothing() {
    let project = Project::new();
    project.run("snapshot --check").expect(1, &["files/checks.cel"]);
    assert!(!project.path(".noodle/snapshots").exists());
    project.run("snapshot").expect(0, &["files/checks.cel", "files/confinement.json", "bot.coder.json"]);
    project.run("snapshot --check").expect(0, &["up to date"]);
    project.configure("[[rules]]\nname = 'r'\ntools = ['files/delete']\ndeny = 'args.recursive'");
    project
        .run("snapshot --check")
        .expect(1, &["Stale: .noodle/snapshots/setup.json", "narrower   rule r: added"]);
    assert_eq!(project.run("snapshot --check --json").json()["diff"]["verdict"], "narrower");
}

#[test]
fn the_files_are_the_same_elsewhere_with_or_without_the_server() {
    let (project, server) = connected("env = { API_TOKEN = '${THE_VALUE}' }");
    project.write(".noodle/state/secrets/THE_VALUE", "hunter2-hunter2").run("snapshot").ok();
    assert_eq!(project.shell("grep -rl \"hunter2\\|$PWD\" .noodle/snapshots || true").ok(), "");
    std::fs::remove_dir_all(server.folder).unwrap();
    let script = "mkdir ../copy; cp -r .noodle ../copy; cd ../copy; rm -r .noodle/state
        noodle snapshot --offline --out again; diff -r again .noodle/snapshots
        sed -i 's/$/\\r/' .noodle/snapshots/*.json .noodle/snapshots/*/*; noodle snapshot --offline --check";
    project.shell(script).ok();
}

#[test]
fn what_is_gone_loses_its_files_and_other_files_stay() {
    let (project, _) = connected("");
    let alone = project.configuration().split("grants").next().unwrap().to_owned();
    project.configure("[bots.other]").write("out/notes/skill.md", "Mine.").write("out/s/notes.txt", "Mine.");
    project.run("snapshot --out out").ok();
    project
        .write(".noodle/noodle.toml", alone)
        .run("snapshot --out out")
        .expect(0, &["Removed out/s/tools.json", "Removed out/bot.other.json"]);
    assert_eq!(project.shell("ls out/notes out/s").ok(), "out/notes:\nskill.md\n\nout/s:\nnotes.txt\n");
}

#[test]
fn every_key_of_the_configuration_reaches_the_diff() {
    let (project, _) = connected("");
    project.run("snapshot").ok();
    let start = project.configuration();
    for (old, new, words) in [
        ("grants", "approvals = 'client'\ngrants", "wider      bot coder: `approvals` is now \"client\""),
        ("grants", "run = { env = ['HOME'] }\ngrants", "wider      bot coder: `run.env` gains \"HOME\""),
        (
            "grants",
            "computer = { network = true }\ngrants",
            "wider      bot coder: `computer.network` is now true",
        ),
        ("command", "pin = false\ncommand", "wider      settings: `connections.s.pin`"),
        ("command", "prompts = ['*']\ncommand", "wider      settings: `connections.s.prompts` gains"),
        ("command", "env = { MODE = 'admin' }\ncommand", "undecided  settings: `connections.s.env.MODE`"),
        ("command", "timeout = 600\ncommand", "wider      s/a, s/b: a call may now take 600 seconds"),
        (
            "[connections.s]",
            "[record]\nenabled = false\n[connections.s]",
            "undecided  settings: `record.enabled`",
        ),
        ("[connections.s]", "[kinds.team]\nignore_case = true\n[connections.s]", "wider      kind team"),
        ("resource = 'team'", "resource = 'my team'", "s/a, s/b: the mark on /team changed"),
        ("at = '/team'", "at = '/team'\noptional = true", "wider      s/a, s/b: the mark on /team changed"),
    ] {
        edit(&project, old, new).run("diff .noodle").expect(1, &[words]);
        project.write(".noodle/noodle.toml", &start);
    }
    edit(&project, "command", "sandbox = true\ncommand")
        .run("snapshot --offline")
        .expect(0, &["narrower   s: it is now confined"]);
    edit(&project, "sandbox = true", "sandbox = { network = true }")
        .run("diff .noodle")
        .expect(1, &["wider      s: `network` is now true"]);
}

/// The fixture is what the first release wrote for these tools.
#[test]
fn a_folder_of_format_1_still_pins_and_can_be_compared() {
    let (project, server) = connected("");
    project
        .shell(&format!(
            "cp -r {0:?} old; cp -r {0:?} .noodle/snapshots",
            repository("tests/e2e/review/format-1")
        ))
        .ok();
    project.run("tool s a --team red").ok();
    project.run("diff").expect(0, &["No changes."]);
    project.run("diff old .noodle").expect(0, &["No changes."]);

    let mut tools = super::two_tools();
    tools[0]["inputSchema"]["properties"]["also"] = serde_json::json!({"type": "string"});
    server.list(&tools);
    project.run("tool s a --team red").expect(1, &["s/a is withheld"]);
    project.run("tool s b --team red").ok();

    // The operator's marks are only in the checks.
    project
        .shell("sed -i '/assigned/d' .noodle/snapshots/s/checks.cel; noodle diff old .noodle")
        .expect(1, &["undecided  s: its compiled checks differ"]);
    project.run("snapshot").expect(0, &["wider      s/a: /also is a new parameter"]);
    project.run("tool s a --team red").ok();
    project
        .run("diff old .noodle")
        .expect(1, &["/also is a new parameter", "the old snapshot does not record bots"]);
}
