//! Protected paths that do not exist.

use crate::fixture::Fixture;

const RESERVED: [&str; 4] = [".mcp.json", ".vscode/", ".claude/settings.json", ".claude/deep/er.json"];

fn reserving() -> Fixture {
    let mut at = Fixture::new();
    at.protect(&RESERVED);
    at
}

#[test]
fn a_reserved_path_cannot_be_made_and_leaves_nothing() {
    let at = reserving();
    at.refuses(&["echo x > .mcp.json", "rm .mcp.json", "touch .vscode/tasks.json", "rmdir .vscode"]);
    at.refuses(&["echo x > .claude/settings.json", "mv .claude other"]);
    assert_eq!(at.inside("cat .mcp.json .claude/settings.json"), "{\"mcpServers\": {}}\n{}");
    assert_eq!(at.outside("ls -A"), "");
}

#[test]
fn placeholders_stay_until_the_last_sandbox_ends() {
    let mut at = reserving();
    let first = at.shell();
    at.protect(&RESERVED);
    let mut second = at.shell();
    drop(first);
    assert!(!second.allows("echo x > .mcp.json") && !second.allows("touch .vscode/tasks.json"));
    drop(second);
    assert_eq!(at.outside("ls -A"), "");

    // The list was made while they were there.
    at.refuses(&["echo x > .mcp.json", "touch .vscode/tasks.json"]);
}

#[test]
fn sandboxes_may_start_and_end_at_the_same_time() {
    let at = reserving();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| at.refuses(&["echo x > .claude/settings.json"; 10]));
        }
    });
    assert_eq!(at.outside("ls -A"), "");
}

#[test]
fn a_placeholder_that_was_put_to_use_stays() {
    let mut at = reserving();
    let mut shell = at.shell();
    at.write(".mcp.json", "mine");
    assert!(shell.allows("touch .claude/notes"));
    drop(shell);
    at.protect(&RESERVED);
    at.inside("true");
    assert_eq!(
        at.outside("find . -mindepth 1 ! -perm -1000 | sort"),
        at.outside("find . -mindepth 1 | sort")
    );
    assert_eq!(at.outside("find . -mindepth 1 | sort"), "./.claude\n./.claude/notes\n./.mcp.json");
}

#[test]
fn a_read_only_workspace_gets_none() {
    let mut at = reserving();
    at.workspace().writable = false;
    assert_eq!(at.inside("ls -A"), "");
}
