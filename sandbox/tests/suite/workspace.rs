//! Hidden and protected paths.

use std::fs;

use crate::fixture::{Fixture, eventually};

#[test]
fn a_workspace_is_writable_only_if_it_says_so() {
    let mut at = Fixture::new();
    assert_eq!(at.inside("echo new > file; pwd"), at.root.to_str().unwrap());
    assert_eq!(at.read("file"), "new\n");
    at.workspace().writable = false;
    assert_eq!(at.inside("cat file"), "new");
    at.refuses(&["echo > file", "mkdir folder", "rm file"]);
}

#[test]
fn a_workspace_may_be_reached_through_a_link() {
    let mut at = Fixture::new();
    at.write(".env", "secret");
    at.root = at.link("~/short", "code/work");
    at.workspace().root = at.root.clone();
    at.hide(&[".env"]);
    assert_eq!(at.inside("ls -A ~/short/"), ".env");
    at.refuses(&["cat ~/short/.env", "cat ~/code/work/.env"]);
}

#[test]
fn hidden_paths_cannot_be_read_or_moved_into_view() {
    let mut at = Fixture::new();
    for path in ["app/.env", "keys/a", "keys/b", "real.txt"] {
        at.write(path, "secret");
    }
    at.link(".env", "real.txt");
    at.hide(&["keys/a", "app/.env", "keys", ".env"]);
    at.refuses(&[
        "cat app/.env",
        "cat .env",
        "cat real.txt",
        "cat keys/a",
        "grep -r secret .",
        "touch keys/c",
    ]);
    at.refuses(&[
        "mv app other",
        "mv app/.env app/x",
        "ln app/.env app/x",
        "rm app/.env",
        "rm .env",
        "mv keys k",
    ]);
    assert_eq!(at.inside("ls keys"), "");
}

#[test]
fn protected_paths_cannot_be_changed_even_through_their_folders() {
    let mut at = Fixture::new();
    at.write("a/b/config", "kept");
    at.write("hooks/run", "kept");
    at.protect(&["a/b/config", "hooks/"]);
    at.refuses(&["echo > a/b/config", "rm a/b/config", "chmod +x a/b/config", "ln a/b/config a/b/alias"]);
    at.refuses(&["touch a/b/new && mv a/b/new a/b/config", "mv a/b a/c", "mv a z", "rm -rf a", "mv hooks h"]);
    at.refuses(&["touch hooks/new", "umount hooks", "mount -o remount,rw hooks", "unshare -Urm true"]);
    assert_eq!(at.inside("touch a/b/other && cat a/b/config hooks/run"), "keptkept");
}

#[test]
fn a_protected_link_keeps_its_place_and_its_target_and_grants_nothing() {
    let mut at = Fixture::new();
    at.write("scripts/hooks/run", "kept");
    at.link("hooks", "scripts/hooks");
    at.link("dangling.json", "absent.json");
    at.link("outward", at.write("~/.ssh/id", "secret"));
    at.protect(&["hooks", "dangling.json", "outward"]);
    at.refuses(&["rm hooks", "ln -sfn /tmp hooks", "echo > hooks/run", "mv scripts s", "echo > absent.json"]);
    at.refuses(&["cat outward", "rm outward"]);
    assert_eq!(at.inside("cat hooks/run"), "kept");
}

#[test]
fn hide_and_read_only_beat_every_grant() {
    let mut at = Fixture::new();
    let (token, config) = (at.write("~/noodle/state/token", "secret"), at.write("~/noodle/config", "kept"));
    at.sandbox.write = vec![at.path("~/noodle"), token, config];
    at.sandbox.hide = vec![at.path("~/noodle/state"), at.path("~/absent")];
    at.sandbox.read_only = vec![at.path("~/noodle")];
    at.sandbox.home = Some(at.path("~/noodle/state/home"));
    at.refuses(&["cat ~/noodle/state/token", "echo > ~/noodle/config", "touch ~/noodle/new"]);
    assert_eq!(at.inside("cat ~/noodle/config | tee ~/copy"), "kept");
    assert_eq!(at.read("~/noodle/state/home/copy"), "kept");
}

#[test]
fn a_file_that_an_editor_replaces_is_covered_again() {
    let mut at = Fixture::new();
    at.write(".env", "old");
    at.write("a/config", "old");
    at.hide(&[".env"]);
    at.protect(&["a/config"]);
    let mut shell = at.shell();
    for content in ["new", "newer"] {
        for path in [".env", "a/config"] {
            fs::rename(at.write("saved", content), at.path(path)).unwrap();
        }
        eventually(|| !shell.allows("cat .env") && !shell.allows(": >> a/config"));
        assert!(shell.allows(&format!("grep -x {content} a/config")));
    }
    assert_eq!(shell.guard.unguarded(), None);
}

#[test]
fn what_cannot_be_covered_again_ends_the_sandbox() {
    for (change, lost) in
        [("rm a/config", "a/config"), ("mv a b", "a"), ("rm -r hooks; mkdir hooks", "hooks")]
    {
        let mut at = Fixture::new();
        at.write("a/config", "");
        at.write("hooks/run", "");
        at.protect(&["a/config", "hooks/"]);
        let mut shell = at.shell();
        at.outside(change);
        eventually(|| shell.child.try_wait().unwrap().is_some());
        assert_eq!(shell.guard.unguarded(), Some(&*at.path(lost)));
    }
}

#[test]
fn more_hidden_files_than_can_be_mounted_are_refused_before_anything_is_made() {
    let mut at = Fixture::new();
    at.workspace().hidden = (0..2001).map(|number| at.write(&format!("{number}.log"), "")).collect();
    at.protect(&["absent"]);
    let before = at.root.metadata().unwrap().modified().unwrap();
    let error = at.sandbox.command("true".as_ref(), &[]).unwrap_err().to_string();
    assert!(error.contains("name their folders"), "{error}");
    assert_eq!(at.root.metadata().unwrap().modified().unwrap(), before);
}
