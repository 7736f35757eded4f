//! `noodle init`, and what `noodle.toml` may not say.

use std::os::unix::fs::symlink;

use crate::harness::{NOODLE, Project, Ran};

#[test]
fn init_gives_a_bot_an_existing_repository_and_git_ignores_the_state() {
    let project = Project::new();
    project.write("src/main.rs", "fn main() {}").shell("git init -q").ok();
    project.shell("cd src && noodle tool files write --path new.txt --content hello").ok();
    assert_eq!(project.read("new.txt").unwrap(), "hello");
    let untracked = project.shell("git status --short -uall .noodle");
    assert_eq!(untracked.ok(), "?? .noodle/.gitignore\n?? .noodle/noodle.toml\n");
    project.configure("# mine").run("init").expect(0, &["left as it is", "noodle run", "claude mcp add"]);
    assert!(project.configuration().ends_with("# mine\n"));
}

#[test]
fn the_configuration_and_state_are_out_of_reach_whatever_is_lifted() {
    let project = Project::with("hidden = ['!.noodle', '!state', '!*']\nprotected = ['!.noodle', '!*']");
    project.run("tool files write --path a --content a").ok();
    project.run("tool files replace --path .noodle/noodle.toml --content x").expect(1, &["protected"]);
    project.run("tool files move --path .noodle --to old").expect(1, &["protected"]);
    project.run("tool files read --path .noodle/state/.gitignore").expect(1, &["hidden"]);
    assert_eq!(project.run("tool files list --path .noodle").ok(), ".gitignore\nnoodle.toml\n");
}

#[test]
fn a_mistake_is_named_with_its_line_and_its_fix() {
    for (more, words) in [
        ("hiden = []", &["noodle.toml:8", "unknown key `hiden`", "did you mean `hidden`", "^^^^^"][..]),
        ("hidden = \"secrets/\"", &["noodle.toml:8", "expected a sequence"]),
        ("hidden = [“secrets”]", &["straight quotes"]),
        ("hidden = ['../secrets']", &["leads out of the workspace"]),
        ("without = ['files/delte']", &["matches no provider or tool", "files/delete"]),
        ("read_only = ['file']", &["did you mean `files`"]),
        ("grants = ['github']", &["no connection or provider `github`"]),
        ("approvals = 'bot'", &["operator", "client"]),
        ("assigned = { conversation = ['a'] }", &["noodle conversation add"]),
        ("[bots.'a b']", &["not a valid bot name"]),
        ("[bots.b]\nworkspace = 'nowhere'", &["nowhere", "starts from the folder of this file"]),
        ("[record]\nkeep_days = 0", &["nonzero"]),
        ("[connections.c]", &["either `command` or `url`"]),
        ("[[rules]]\nname = 'r'\ntools = ['*']", &["exactly one of"]),
    ] {
        let project = Project::with(more);
        project.run("check").expect(2, words);
        project.run("tool --bot coder files list --path .").expect(2, words);
    }
    Project::new()
        .write(".noodle/noodle.toml", "version = 2\n[bots.a]")
        .run("check")
        .expect(2, &["upgrade Noodle"]);
    Project::new().run("serve --bot codr").expect(2, &["did you mean `coder`"]);
}

#[test]
fn a_secret_in_the_file_is_refused_without_being_shown() {
    let ran = Project::with("[connections.c]\ncommand = ['true']\nenv = { API_TOKEN = 'ghp_0123456789' }")
        .run("check");
    assert!(!ran.expect(2, &["noodle.toml:10", "state/secrets"]).stderr.contains("ghp_"));
}

#[test]
fn no_layout_lets_a_bot_rewrite_permissions() {
    let project = Project::new();
    project
        .write("conf/noodle.toml", "[bots.a]\nworkspace = '..'")
        .write("inner/file", "")
        .write("server.py", "");
    project.run("check --config conf/noodle.toml").expect(2, &["holds the configuration"]);

    project.write("../real/noodle.toml", format!("[bots.a]\nworkspace = {:?}", project.path("")));
    symlink("../real", project.path("way")).unwrap();
    project.run("check --config ../real/noodle.toml").ok();
    project.run("check --config way/noodle.toml").expect(2, &["holds the configuration", "`way`"]);

    let original = project.configuration();
    for (more, words) in [
        ("[bots.b]\nworkspace = '../inner'", "that of `coder`"),
        ("[bots.b]\nworkspace = '../way'", "that of `coder`"),
        ("[connections.c]\ncommand = ['python3', '../server.py']", "program is in the workspace"),
        (
            "[connections.c]\ncommand = ['python3', '-m', 'a']\nenv.PYTHONPATH = '/usr/lib:${workspace}/lib'",
            "program is in the workspace",
        ),
        (
            "[connections.c]\ncommand = ['sh', '-c', 'cd ${workspace}&&python3 -m a']",
            "program is in the workspace",
        ),
        ("[connections.c]\ncommand = ['a', '--api-key', '${KEY:-abcdef123456}']", "secret is written out"),
        ("[connections.c]\ncommand = ['${workspace}/bin/server']", "program is in the workspace"),
    ] {
        project.write(".noodle/noodle.toml", &original).configure(more).run("check").expect(2, &[words]);
    }
    project.write(".noodle/noodle.toml", &original).configure("[bots.b]\nworkspace = '..'").run("check").ok();
}

#[test]
fn a_configuration_that_a_bot_could_have_planted_is_not_picked_up() {
    let project = Project::new();
    project.write("sub/.noodle/noodle.toml", "[bots.coder]\nworkspace = '..'");
    Ran::of(project.command(NOODLE).current_dir(project.path("sub")).arg("check"))
        .expect(2, &["may have written it"]);
}

#[test]
fn a_file_from_windows_means_the_same_and_keeps_its_form_when_edited() {
    let project = Project::with("hidden = ['secret']");
    project
        .write(".noodle/noodle.toml", format!("\u{feff}{}", project.configuration().replace('\n', "\r\n")));
    project.run("tool files read --path secret").expect(1, &["hidden"]);
    project.run("assign coder repo a").ok();
    assert!(
        project.configuration().ends_with("assigned = { repo = [\"a\"] }\r\n"),
        "{:?}",
        project.configuration()
    );
}

#[test]
fn without_and_read_only_take_tools_away() {
    let project = Project::with("without = ['files/g*']\nread_only = ['files']\n[bots.homeless]");
    let tools = project.run("tool --bot coder files --json").json();
    assert_eq!(
        Vec::from_iter(tools["tools"].as_array().unwrap().iter().map(|tool| &tool["name"])),
        ["read", "list"]
    );
    project.run("tool --bot coder files write --path a --content a").expect(1, &["no tool"]);
    assert!(!project.run("tool --bot homeless").ok().lines().any(|line| line.starts_with("files")));
    project.configure("without = ['*']").run("tool --bot homeless").expect(0, &["no tools"]);
    project.run("tool").expect(2, &["several bots"]);
}

#[test]
fn a_snapshot_shows_what_a_new_rule_changes() {
    let project = Project::new();
    project.run("snapshot --check").expect(1, &[]);
    project.run("snapshot").expect(0, &["files/checks.cel"]);
    project.run("snapshot --check").ok();
    project.configure("[[rules]]\nname = 'r'\ntools = ['files/delete']\ndeny = 'args.recursive'");
    project.run("snapshot --check").expect(1, &["+  args.recursive"]);
}

#[test]
fn output_that_cannot_be_written_is_an_error_unless_nobody_reads_it() {
    let project = Project::new();
    project.shell("noodle permissions --json > /dev/full").expect(2, &["standard output", "No space"]);
    project.shell("set -o pipefail; noodle generate schema | true").ok();
}

#[test]
fn a_program_in_the_workspace_is_refused_as_a_variables_default_too() {
    let project = Project::with("[connections.s]\ncommand = ['sh', '${UNSET_SERVER:-WORKSPACE/serve.sh}']");
    let text = project.configuration().replace("WORKSPACE", &project.path("").to_string_lossy());
    project.write("serve.sh", "").write(".noodle/noodle.toml", text);
    project.run("check").expect(2, &["in the workspace of `coder`"]);
}

#[test]
fn a_no_break_space_is_named() {
    Project::with("hidden =\u{a0}[]").run("check").expect(2, &["no-break space"]);
}
