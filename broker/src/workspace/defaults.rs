//! The paths that are hidden and protected unless the operator says otherwise.

use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

pub(super) static HIDDEN: LazyLock<Gitignore> = LazyLock::new(|| {
    compile(
        ".env .env.* *.env !.env*.example !.env*.sample !.env*.template
         !example.env !sample.env !template.env !*.example.env !*.sample.env !*.template.env",
    )
});

// No name ends in `/`, so that a link cannot take a folder's place.
pub(super) static PROTECTED: LazyLock<Gitignore> = LazyLock::new(|| {
    compile(
        ".noodle .envrc
         .git .gitconfig .gitmodules .githooks .husky .pre-commit-config.yaml
         lefthook.* lefthook-local.* .lefthook .lefthook.* .lefthook-local .lefthook-local.*
         .mcp.json .agents .claude .claude.json .codex .cursor .gemini .windsurf .continue .roo .kiro
         .amazonq .opencode opencode.json
         .vscode .idea .zed .devcontainer .devcontainer.json *.code-workspace .nvim.lua .exrc .dir-locals.el
         .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zprofile .zshenv .zlogin .zlogout",
    )
});

/// Protected names at the top of a workspace that a confined process must not be able to make, and whether
/// each is a folder. A mount needs a place, so only names that are worth a placeholder are here.
pub(super) const RESERVED: [(&str, bool); 11] = [
    (".envrc", false),
    (".mcp.json", false),
    (".agents", true),
    (".claude", true),
    (".codex", true),
    (".cursor", true),
    (".gemini", true),
    (".idea", true),
    (".noodle", true),
    (".vscode", true),
    (".zed", true),
];

/// What makes git run a program, inside a git folder. A confined process may change the rest, so that it can
/// commit.
pub(super) const IN_GIT_FOLDER: [(&str, bool); 4] =
    [("hooks", true), ("config", false), ("config.worktree", false), ("commondir", false)];

/// Published packages ship other people's editor settings and sample `.env` files. A mount on one would keep a
/// package manager from replacing the package, so in these folders only the operator's own patterns are mounted.
pub(super) const PACKAGES: [&str; 2] = ["node_modules", "site-packages"];

#[expect(
    clippy::expect_used,
    reason = "the patterns are constants, and every test of a workspace compiles them"
)]
fn compile(patterns: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for pattern in patterns.split_whitespace() {
        builder.add_line(None, pattern).expect("a valid pattern");
    }
    builder.build().expect("valid patterns")
}
