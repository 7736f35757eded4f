//! Git inside.

use crate::fixture::Fixture;

fn repository() -> Fixture {
    let at = Fixture::new();
    at.write("~/.gitconfig", "[include]\npath = ~/identity\n[http]\nextraHeader = secret\n");
    at.write("~/identity", "[user]\nname = \"Ada \\\"A\\\" L\"\nemail = ada@example.com\n");
    at.write("~/.config/git/ignore", "*.swp");
    at.outside("git init -q && git commit -q --allow-empty -m first");
    at
}

const COMMIT: &str = "touch file file.swp && git add -A 2>&1 && git commit -qm second 2>&1 && git show --name-only --format=%an";

#[test]
fn a_commit_has_the_users_name_and_no_placeholder_or_hidden_file() {
    let mut at = repository();
    at.write("a b/.env", "secret");
    at.hide(&["a b/.env"]);
    at.protect(&[
        ".git/config",
        ".git/hooks/",
        ".git/commondir",
        ".git/config.worktree",
        ".mcp.json",
        ".vscode/",
    ]);
    assert_eq!(at.inside(COMMIT), "Ada \"A\" L\n\nfile");
    at.refuses(&[
        "git config --list | grep secret",
        "git config core.pager x",
        "mv .git g",
        "echo > .git/commondir",
    ]);

    let shell = at.shell();
    assert_eq!(
        at.outside("git commit -q --allow-empty -m third && git log --format=%s"),
        "third\nsecond\nfirst"
    );
    drop(shell);
    assert_eq!(
        at.outside("git status --porcelain; ls .git | grep -e commondir -e worktree; true"),
        "?? \"a b/\""
    );
}

#[test]
fn a_commit_works_in_a_linked_worktree() {
    let mut at = repository();
    at.write("private", "secret");
    at.outside("git worktree add -q ../linked && git worktree add -q ../other");
    at.root = at.path("~/code/linked");
    at.workspace().root = at.root.clone();
    at.protect(&[".git/hooks/", ".git/commondir"]);
    assert_eq!(at.inside(COMMIT), "Ada \"A\" L\n\nfile");
    at.refuses(&[
        "echo > .git",
        "cat ../work/private",
        "git config core.pager x",
        "touch ../work/.git/hooks/x",
    ]);
    at.refuses(&["echo > ../work/.git/worktrees/linked/commondir", "touch ../work/.git/worktrees/other/x"]);
    assert_eq!(at.outside("git log -1 --format=%s"), "second");
}

#[test]
fn pointing_at_someone_elses_repository_grants_nothing() {
    let mut at = repository();
    at.outside("git worktree add -q ../linked && mkdir ../forged && cp ../linked/.git ../forged");
    at.workspace().root = at.path("~/code/forged");
    at.refuses(&["ls ../work/.git"]);
}
