//! `noodle run` and `messenger`: what an agent can and cannot do.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::json;

use crate::{
    harness::{Background, MESSENGER, NOODLE, Project, Ran, wait_for},
    raw_client::{CURRENT, LEGACY, RawClient, refusal, text},
};

#[test]
fn messenger_and_noodle_tool_give_the_same_answers() {
    let project = Project::new();
    project.write("a", "one\ntwo\n").write(".env", "secret");
    for (words, status, expected) in [
        ("", 0, "  Read, search"),
        ("files", 0, "move     Move or rename"),
        ("files grep --help", 0, "--ignore-case"),
        ("files read --path a --start-line 2", 0, "two\n"),
        ("files read --path=a --start_line=2 --json", 0, r#"{"content":[{"type":"text","text":"two\n"}]}"#),
        ("files grep --input '{\"path\": \"a\"}' --pattern '-*TWO' --ignore-case", 0, "a:2:two"),
        ("files read --input - <<< '{\"path\": \"a\", \"end_line\": 1}'", 0, "one\n"),
        ("files read --path .env", 1, "hidden"),
        ("files read", 2, "--path"),
        ("files read --input {}", 1, "path"),
        ("files grep --path a --pattern --config=x", 0, "No match"),
        ("files grep --pattern --bot --path a", 0, "No match"),
        ("files nothing", 1, "no tool"),
        ("nobody", 1, "no provider"),
        ("files read --pth a", 2, "--path"),
        ("files read --path a --path b", 2, "multiple times"),
        ("files read --path a --start-line two", 2, "whole number"),
        ("files read --path a --input '{\"path\": \"b\"}'", 2, "both"),
        ("files read --input '[1'", 2, "JSON object"),
    ] {
        let (inside, outside) = (
            project.agent(&format!("messenger tool {words}")),
            project.shell(&format!("noodle tool {words}")),
        );
        inside.expect(status, &[expected]);
        let as_operator = |text: &str| text.replace("messenger tool", "noodle tool");
        assert_eq!(
            (outside.status, outside.stdout, outside.stderr),
            (status, as_operator(&inside.stdout), as_operator(&inside.stderr))
        );
    }
}

#[test]
fn a_picture_goes_to_a_file_whose_path_is_printed() {
    let project = Project::new();
    project
        .write("picture", b"\x89PNG\r\n\x1a\n\0\xff")
        .agent("f=$(messenger tool files read --path picture) && cmp picture $f && echo $f")
        .expect(0, &[".png\n"]);
}

#[test]
fn progress_shows_on_a_terminal_and_nowhere_else() {
    let project = Project::new();
    project.run("conversation create team --member coder").ok();
    let call = "messenger tool conversations read --conversation team --wait 1";
    project
        .shell(&format!("script -qec 'noodle run -- {call}' /dev/null"))
        .expect(0, &["[0/1] Waiting for a message\r\x1b[K"]);
    assert_eq!(project.agent(call).stderr, "");
}

#[test]
fn a_wrong_or_retired_token_gets_nothing_and_a_bot_cannot_act_as_another() {
    let project = Project::with("[bots.other]\nworkspace = '..'");
    project.write("a", "fine").run("conversation create private --member other").ok();
    for token in ["", "wrong", "${NOODLE_TOKEN}0"] {
        let ran = project.agent(&format!(
            "NOODLE_TOKEN={token} messenger tool files read --path a; NOODLE_TOKEN={token} messenger mcp"
        ));
        assert_eq!(ran.expect(1, &["token is wrong"]).stdout, "");
    }
    let token = project.agent("echo $NOODLE_TOKEN").ok().trim().to_owned();
    project.agent(&format!("NOODLE_TOKEN={token} messenger tool")).expect(1, &["retired"]);
    project.agent("messenger tool --bot other conversations list").expect(2, &[]);
    project.agent("messenger tool conversations read --conversation private").expect(1, &["no tool"]);
    Ran::of(project.command(MESSENGER).arg("tool").env_remove("NOODLE_SOCKET")).expect(2, &["noodle run"]);
}

#[test]
fn messenger_mcp_serves_the_same_tools_under_the_same_checks() {
    for revision in [LEGACY, CURRENT] {
        let project = Project::new();
        let mut client = RawClient::of(
            project.write("a", "fine").command(NOODLE).args(["run", "--", "messenger", "mcp"]),
            revision,
            json!({}),
        );
        assert_eq!(client.tools(), RawClient::new(&project).tools());
        assert_eq!(text(&client.call("files__read", json!({"path": "a"}))), "fine");
        assert_eq!(refusal(&client.call("files__read", json!({"path": "../b"}))), "outside_workspace");
        project.configure("read_only = ['files']");
        client.notification("notifications/tools/list_changed");
        client.hang_up();
        assert_eq!(client.process.status(), Some(0));
    }
}

#[test]
fn the_agents_own_shell_is_confined() {
    let project = Project::with(
        "hidden = ['keys/']\nprotected = ['Cargo.lock']\nrun = { read = ['../../shared'], env = ['WANTED', 'GH'] }\n\
         [connections.github]\ncommand = ['true']\nenv = { TOKEN = '${GH}' }",
    );
    for path in
        [".env", "sub/.env.local", "keys/a", "../home/.ssh/id", "../outside", ".noodle/state/secrets/X"]
    {
        project.write(path, "s3cret");
    }
    project
        .write("Cargo.lock", "kept")
        .write("../shared/note", "shared")
        .write("../home/.gitconfig", "[user]\nname = A\nemail = a@example.com");
    project.shell("git init -q; noodle snapshot || true").ok();
    let agent = |script: &str| {
        let mut command = project.command(NOODLE);
        Ran::of(
            command.args(["run", "--", "bash", "-c", script]).env("HOME", project.path("../home")).envs([
                ("GH", "s3cret"),
                ("OTHER", "s3cret"),
                ("WANTED", "yes"),
            ]),
        )
    };
    let seen = agent(
        "env; cat /proc/*/environ /proc/*/cmdline ~/.ssh/id ../outside; grep -r cret . ; cat .noodle/state/secrets/X",
    );
    assert!(seen.stdout.contains("WANTED=yes") && !seen.stdout.contains("s3cret"), "{seen:?}");
    let before = project.configuration();
    for script in [
        "echo >> .noodle/noodle.toml",
        "mv .noodle old",
        "echo > .noodle/snapshots/files/checks.cel",
        "echo > Cargo.lock",
        "echo > .git/hooks/pre-commit",
        "git config core.hooksPath .",
        "mv .git old",
        "echo > .mcp.json",
        "echo > .envrc",
        "echo > .claude/settings.json",
        "echo > .agents/skills/files/SKILL.md",
        "echo > ../shared/note",
    ] {
        agent(&format!("{script} || exit 7")).expect(7, &[]);
    }
    assert_eq!(
        (project.configuration(), project.read("Cargo.lock").unwrap(), project.read(".mcp.json")),
        (before, "kept".into(), None)
    );
    agent("cp ../shared/note new && git add new && git commit -qm 'Add a note' && git log --format='%an %s'")
        .expect(0, &["A Add a note"]);
}

#[test]
fn the_agent_cannot_approve_its_own_call_even_with_the_operators_program() {
    let project = Project::with(&format!(
        "run.read = [{NOODLE:?}]\n[[rules]]\nname = 'r'\ntools = ['files/write']\nask = 'true'"
    ));
    let script = format!(
        "id=$(messenger tool files write --path a --content a 2>&1 | grep -o 'a[0-9a-f]\\{{10\\}}' | head -1)
         {NOODLE} approvals approve $id || {NOODLE} assign coder a b || messenger tool approvals wait --id $id --seconds 0"
    );
    project.agent(&script).expect(3, &["Nobody has answered"]);
    assert_eq!(
        (project.run("approvals --json").json()[0]["status"].as_str(), project.read("a")),
        (Some("waiting"), None)
    );
}

#[test]
fn the_exit_status_and_signals_are_passed_on() {
    let project = Project::new();
    project.agent("pwd; exit 42").expect(42, &[project.path("").to_str().unwrap()]);
    project.run("run -- no-such-program").expect(2, &["no-such-program"]);
    let script = "trap 'exit 9' TERM; touch ready; while :; do sleep 0.05; done";
    let mut agent =
        Background(project.command(NOODLE).args(["run", "--", "bash", "-c", script]).spawn().unwrap());
    wait_for("the agent", || project.read("ready"));
    agent.signal(Signal::TERM);
    assert_eq!(agent.status(), Some(9));
}

#[test]
fn a_script_copied_from_the_skills_does_a_task_and_is_cut_off_when_it_is_removed() {
    let project = Project::new();
    project.run("conversation create team --member coder").ok();
    project.run("conversation send team Begin").ok();
    let script = r#"
        set -e
        copy() { grep -h "^messenger tool $1 $2\b" .claude/skills/$1/SKILL.md; }
        for tool in write read edit grep; do eval "$(copy files $tool)"; done
        for tool in list read attach post; do eval "$(copy conversations $tool)"; done
        for tool in replace list glob move delete; do eval "$(copy files $tool)"; done
        eval "$(copy conversations read) --after 3 --wait 600" 2> cut &
        sleep 1; touch waiting
        wait $!
    "#;
    let mut agent = Background(
        project
            .command(NOODLE)
            .args(["run", "--", "bash", "-c", script])
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_for("the task", || {
        project
            .read("waiting")
            .or_else(|| agent.0.try_wait().unwrap().map(|_| panic!("the script ended early")))
    });
    project.run("conversation remove team coder").ok();
    assert_eq!(agent.status(), Some(1));
    assert!(project.read("cut").unwrap().contains("its result is withheld"), "{:?}", project.read("cut"));
    project
        .run("conversation show team")
        .expect(0, &["coder (bot)", "The work is done.", "file: notes.txt (text/plain, 12 bytes)"]);
    assert_eq!(project.run("conversation attachment team 2 --out -").ok(), "second draft");
    assert_eq!(project.log().last().unwrap()["outcome"], "withheld");
}

#[test]
fn what_becomes_hidden_while_the_agent_runs_is_covered() {
    let project = Project::new();
    project.write("keys/a", "s3cret").write("sub/other", "").shell(COMMITTED).ok();
    let script = "touch ready; until test -e written && ! cat .env && ! cat sub/.env && ! cat keys/a && git add -A; do sleep 0.05; done";
    let mut command = project.command(NOODLE);
    command.args(["run", "--", "bash", "-c", script]).stdout(Stdio::null()).stderr(Stdio::null());
    let mut agent = Background(command.spawn().unwrap());
    wait_for("the agent", || project.read("ready"));
    project
        .write(".env", "s3cret")
        .write("sub/.env", "s3cret")
        .configure("hidden = ['keys/']")
        .write("written", "");
    assert_eq!(agent.status(), Some(0));
    assert_eq!(project.read("keys/a").unwrap(), "s3cret");
}

#[test]
fn a_link_in_the_place_of_a_guarded_folder_cannot_be_removed() {
    let project = Project::with("hidden = ['secrets/']\nprotected = ['rules/']");
    project.write("one/key", "s3cret").write("two/a", "").shell("ln -s one secrets; ln -s two rules").ok();
    project.agent("! rm secrets && ! rm rules && ! mv secrets other && ! cat one/key && ! touch two/b").ok();
}

#[test]
fn a_link_on_the_way_to_gits_hooks_cannot_be_removed() {
    let project = Project::with("");
    let layout = "git init -q; git config core.hooksPath hooks; ln -s team/hooks hooks; ln -s team other";
    project.write("team/hooks/pre-commit", "").shell(layout).ok();
    project.agent("! rm hooks && ! touch team/hooks/pre-push && touch team/note && rm other").ok();
}

#[test]
fn installed_packages_can_be_removed_though_they_ship_editor_settings() {
    let project = Project::with("hidden = ['key.pem']");
    project
        .write("node_modules/a/.vscode/settings.json", "")
        .write("node_modules/a/test/.env", "")
        .write("node_modules/key.pem", "s3cret");
    project.agent("rm -r node_modules/a && ! cat node_modules/key.pem").ok();
}

const COMMITTED: &str = "git init -q; git config user.name A; git config user.email a@example.com; git add -A; git commit -qm first";

#[test]
fn git_takes_tracked_hidden_paths_for_unchanged() {
    let project = Project::with("hidden = ['secrets/']");
    project.write("secrets/prod.yaml", "s3cret").write(".env", "s3cret").write("a", "").shell(COMMITTED).ok();
    let exclude = project.read(".git/info/exclude");
    project.agent("set -e; echo 1 > a; git stash -q; git stash pop -q; git commit -qam second; echo 2 > b; git add -A; git commit -qm third").ok();
    assert_eq!(project.shell("git diff --name-status HEAD~2").ok(), "M\ta\nA\tb\n");
    // Afterwards the user's own changes to them show again.
    assert_eq!(project.write(".env", "other").shell("git status --short").ok(), " M .env\n");
    assert_eq!(project.read(".git/info/exclude"), exclude);
}

#[test]
fn git_outside_overlooks_placeholders_and_a_killed_run_is_tidied_by_the_next() {
    let project = Project::new();
    project.write(".env", "s3cret").shell(COMMITTED).ok();
    let script =
        "touch ../ready .git/ready; until test -e .git/go; do sleep 0.05; done; touch .git/alive; sleep 600";
    let agent =
        Background(project.command(NOODLE).args(["run", "--", "bash", "-c", script]).spawn().unwrap());
    wait_for("the agent", || project.read(".git/ready"));
    assert_eq!(project.shell("git status --short; git clean -fdn; touch .git/go").ok(), "");
    wait_for("the agent to go on", || project.read(".git/alive"));
    drop(agent);
    project.agent("true").ok();
    assert_eq!(
        project.shell("git ls-files -v .env; ls -d .mcp.json || grep noodle .git/info/exclude || true").ok(),
        "H .env\n"
    );
}

#[test]
fn a_protected_path_that_is_absent_cannot_be_made_as_it_is_spelled() {
    let project = Project::with("protected = ['Makefile', 'docs/Gen/']");
    project.agent("! touch Makefile/x && ! (echo > Makefile) && ! (mkdir -p docs/Gen && touch docs/Gen/x) && test ! -e makefile").ok();
    assert_eq!(project.shell("ls").ok(), "");
}

#[test]
fn too_many_paths_to_mount_is_an_error_that_says_what_to_do() {
    let project = Project::with("hidden = ['*.pem']");
    (0..4000).for_each(|n| _ = project.write(&format!("keys/{n}.pem"), ""));
    project.agent("true").expect(2, &["too many", "folder"]);
}

#[test]
fn an_ended_sandbox_gives_the_terminal_back() {
    let project = Project::new();
    project.write("../inner", "noodle run -- bash --norc -ic 'touch ready; sleep 600'; echo status $?");
    let script =
        "(until test -e ready; do sleep 0.05; done; rmdir .idea) & script -qec 'bash -m ../inner' /dev/null";
    project.shell(script).expect(0, &["status 2", ".idea"]);
}

#[test]
fn a_commit_after_a_checkout_does_not_revert_what_the_checkout_could_not_write() {
    let project = Project::new();
    project.write(".vscode/settings.json", "old").write("a", "").write("own", "").shell(COMMITTED).ok();
    project.shell("git checkout -qb feat; echo new > .vscode/settings.json; echo > .vscode/more; echo > .envrc; git add -A; git commit -qm feat; git checkout -q -; git update-index --skip-worktree own .noodle/noodle.toml").ok();
    project.agent("set -e; git checkout -q feat; echo 1 > a; git add .; git commit -qm bot").ok();
    assert_eq!(project.shell("git diff --name-status HEAD~ HEAD").ok(), "M\ta\n");
    // Only the user's own bits are left.
    assert_eq!(
        project.shell("git ls-files -v | grep ^S; test ! -e .git/info/sparse-checkout").ok(),
        "S .noodle/noodle.toml\nS own\n"
    );
}
