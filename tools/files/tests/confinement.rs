//! What no tool can reach, though none of them checks.
#![expect(clippy::unwrap_used, reason = "it fails the test")]

use std::{
    os::unix::fs::symlink,
    sync::atomic::{AtomicBool, Ordering},
};

use noodle::{RefusalCode, Value, json};
use noodle_broker::{Workspace, testing::TestBroker};
use noodle_tool_files::Files;

/// A call of every tool on one path.
fn calls_on(path: &str) -> [(&'static str, Value); 10] {
    [
        ("read", json!({"path": path})),
        ("list", json!({"path": path})),
        ("glob", json!({"path": path, "pattern": "*"})),
        ("grep", json!({"path": path, "pattern": "."})),
        ("write", json!({"path": path, "content": "x"})),
        ("replace", json!({"path": path, "content": "x"})),
        ("edit", json!({"path": path, "old": "s", "new": "x"})),
        ("move", json!({"path": path, "to": "moved"})),
        ("move", json!({"path": "plain", "to": path})),
        ("delete", json!({"path": path, "recursive": true})),
    ]
}

/// A kit whose workspace is `work`, opened through the link `door`, beside `work-old`.
fn kit(hidden: &[&str], protected: &[&str]) -> TestBroker {
    let kit = TestBroker::new(Files);
    kit.write("work/plain", "plain").write("work-old/x", "secret");
    symlink("work", kit.path("door")).unwrap();
    let workspace =
        Workspace::open(kit.path("door")).unwrap().hiding(hidden).unwrap().protecting(protected).unwrap();
    kit.update(|profile| profile.workspace = Some(workspace));
    kit
}

#[test]
fn nothing_outside_opens_and_the_answer_does_not_say_what_exists() {
    let kit = kit(&[], &[]);
    symlink("../work-old", kit.path("work/link")).unwrap();
    symlink(kit.path("work-old"), kit.path("work/absolute")).unwrap();
    let absolute = kit.path("work-old/x");
    for path in [
        "../work-old/x",
        "../work-old/none",
        "link/x",
        "link/none",
        "absolute/x",
        "a/../../work-old/x",
        "..",
        "~/x",
        absolute.to_str().unwrap(),
    ] {
        for (tool, arguments) in calls_on(path) {
            assert_eq!(kit.refused(tool, arguments).code, RefusalCode::OutsideWorkspace, "{tool} {path}");
        }
    }
    assert_eq!(kit.ok("grep", json!({"path": ".", "pattern": "secret"})), "[No match.]\n");
    assert_eq!(kit.read("work-old/x").unwrap(), "secret");
}

#[test]
fn every_spelling_of_a_path_inside_works() {
    let kit = kit(&[], &[]);
    kit.write("work/sub/f", "");
    symlink("../plain", kit.path("work/sub/relative")).unwrap();
    symlink(kit.path("door/plain"), kit.path("work/absolute")).unwrap();
    let (real, linked) = (kit.path("work/plain"), kit.path("door/plain"));
    for path in [
        "./plain",
        "sub/../plain",
        "sub//relative",
        "absolute",
        "../work/plain",
        real.to_str().unwrap(),
        linked.to_str().unwrap(),
    ] {
        assert_eq!(kit.ok("read", json!({"path": path})), "plain", "{path}");
    }
}

#[test]
fn a_pipe_a_loop_or_an_absurd_path_is_refused_at_once() {
    let kit = kit(&[], &[]);
    assert!(std::process::Command::new("mkfifo").arg(kit.path("work/pipe")).status().unwrap().success());
    symlink("loop", kit.path("work/loop")).unwrap();
    for path in ["pipe", "loop", "a\0b", &"a/".repeat(200), &"a".repeat(5000)] {
        kit.refused("read", json!({"path": path}));
        kit.refused("grep", json!({"path": path, "pattern": "x"}));
        kit.refused("replace", json!({"path": path, "content": "x"}));
    }
    assert_eq!(kit.ok("grep", json!({"path": ".", "pattern": "plain"})), "plain:1:plain\n");
}

#[test]
fn a_hidden_file_stays_hidden_however_it_is_reached() {
    let kit = kit(&["secrets/", "./config/Key.pem"], &[]);
    let hidden =
        [".env", "app/.env.local", "app/.ENV", "secrets/a", "secrets/.env.example", "config/key.pem"];
    hidden.iter().for_each(|path| _ = kit.write(&format!("work/{path}"), "secret"));
    kit.write("work/.env.example", "example");
    symlink("secrets", kit.path("work/way")).unwrap();
    for path in hidden.into_iter().chain(["way/a", "secrets/none", "app/../.env"]) {
        for (tool, arguments) in calls_on(path) {
            assert_eq!(kit.refused(tool, arguments).code, RefusalCode::Hidden, "{tool} {path}");
        }
    }
    for folder in ["app", "config", "secrets"] {
        assert_eq!(kit.refused("move", json!({"path": folder, "to": "open"})).code, RefusalCode::Hidden);
        assert_eq!(
            kit.refused("delete", json!({"path": folder, "recursive": true})).code,
            RefusalCode::Hidden
        );
    }
    assert_eq!(
        kit.ok("grep", json!({"path": ".", "pattern": "secret", "include_ignored": true})),
        "[No match.]\n"
    );
    assert_eq!(kit.ok("glob", json!({"path": ".", "pattern": "**"})), ".env.example\nplain\nway\n");
    assert_eq!(kit.ok("list", json!({"path": "."})), ".env.example\napp/\nconfig/\nplain\nway@\n");
}

#[test]
fn a_protected_path_can_be_read_but_not_made_or_changed() {
    let kit = kit(&[], &["Cargo.lock", "deploy/prod.toml"]);
    kit.write("work/.git/config", "s")
        .write("work/Cargo.lock", "s")
        .write("work/new/prod.toml", "s")
        .write("work/pack/.envrc", "s");
    for path in [
        ".git/hooks/pre-commit",
        ".git/config",
        ".git",
        ".GIT/config",
        "sub/.git",
        ".mcp.json",
        ".noodle/noodle.toml",
        ".vscode",
        ".envrc",
        "Cargo.lock",
    ] {
        for (tool, arguments) in calls_on(path).into_iter().skip(4) {
            assert_eq!(kit.refused(tool, arguments).code, RefusalCode::Protected, "{tool} {path}");
        }
    }
    assert_eq!(kit.refused("move", json!({"path": "new", "to": "deploy"})).code, RefusalCode::Protected);
    assert_eq!(
        kit.refused("delete", json!({"path": "pack", "recursive": true})).code,
        RefusalCode::Protected
    );
    assert_eq!(kit.ok("read", json!({"path": ".git/config"})), "s");
}

#[test]
fn what_a_guarded_link_leads_to_is_guarded_too() {
    let kit = TestBroker::new(Files);
    kit.write("keys.txt", "secret").write("scripts/check", "true").write(".git/hooks/other", "");
    symlink("keys.txt", kit.path(".env")).unwrap();
    symlink("../../scripts/check", kit.path(".git/hooks/pre-commit")).unwrap();
    kit.update(|profile| profile.workspace = Workspace::open(kit.path(".")).ok());
    assert_eq!(kit.refused("read", json!({"path": "keys.txt"})).code, RefusalCode::Hidden);
    assert_eq!(
        kit.refused("replace", json!({"path": "scripts/check", "content": "x"})).code,
        RefusalCode::Protected
    );
}

#[test]
fn an_exclamation_mark_lifts_a_default() {
    let kit = kit(&["!.env.test"], &["!.vscode/launch.json"]);
    kit.ok("write", json!({"path": ".env.test", "content": "x"}));
    kit.ok("write", json!({"path": ".vscode/launch.json", "content": "x"}));
    kit.refused("write", json!({"path": ".vscode/tasks.json", "content": "x"}));
}

#[test]
fn a_pattern_that_could_never_match_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for pattern in ["../x", "~/.ssh", r"secrets\keys", "", "a//b", "[a"] {
        assert!(Workspace::open(folder.path()).unwrap().hiding([pattern]).is_err(), "{pattern:?}");
    }
}

#[test]
fn swapping_a_folder_for_a_link_during_calls_reaches_nothing_outside() {
    let kit = kit(&[], &[]);
    kit.write("work/d/x", "inside");
    symlink("../work-old", kit.path("work/other")).unwrap();
    let done = AtomicBool::new(false);
    let texts = std::thread::scope(|scope| {
        scope.spawn(|| {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            while !done.load(Ordering::Relaxed) {
                renameat_with(CWD, kit.path("work/d"), CWD, kit.path("work/other"), RenameFlags::EXCHANGE)
                    .unwrap();
            }
        });
        let round = |n| {
            kit.call("write", json!({"path": format!("d/new-{n}"), "content": ""}));
            kit.call("read", json!({"path": "d/x"})).to_text()
        };
        let texts: Vec<_> = (0..500).map(round).collect();
        done.store(true, Ordering::Relaxed);
        texts
    });
    assert!(texts.iter().all(|text| !text.contains("secret")));
    assert_eq!(kit.path("work-old").read_dir().unwrap().count(), 1);
}

#[test]
fn of_many_edits_at_once_none_that_succeeded_is_lost() {
    let kit = TestBroker::new(Files);
    kit.write("f", "end");
    let calls: Vec<_> = (0..40)
        .map(|n| kit.start("edit", json!({"path": "f", "old": "end", "new": format!("{n},end")})))
        .collect();
    let succeeded = calls.iter().filter(|call| !call.finish().is_error).count();
    assert!(succeeded > 0);
    assert_eq!(kit.read("f").unwrap().matches(',').count(), succeeded);
    assert_eq!(kit.path(".").read_dir().unwrap().count(), 1);
}

#[test]
fn what_gits_configuration_runs_is_protected() {
    let kit = TestBroker::new(Files);
    kit.write(
        ".git/config",
        "[core]\n\thooksPath = \"my hooks\" # ours\n\tfsmonitor = ./watch\n[include]\n\tpath = ../team.cfg\n",
    );
    kit.update(|profile| profile.workspace = Workspace::open(kit.path(".")).ok());
    for path in
        ["my hooks/pre-commit", "watch", "team.cfg", ".lefthook.yml", "lefthook-local.toml", ".bash_aliases"]
    {
        assert_eq!(
            kit.refused("write", json!({"path": path, "content": ""})).code,
            RefusalCode::Protected,
            "{path}"
        );
    }
    for path in [".env.local.example", "template.env", "prod.sample.env"] {
        kit.ok("write", json!({"path": path, "content": ""}));
    }
}

#[test]
fn an_absolute_pattern_works_through_a_link_or_is_an_error() {
    let kit = kit(&[], &[]);
    let hiding = |path: &str| Workspace::open(kit.path("work")).unwrap().hiding([path]);
    assert!(hiding(kit.path("work-old/x").to_str().unwrap()).is_err() && hiding("$HOME/x").is_err());
    kit.update(|profile| profile.workspace = hiding(&format!("{}/", kit.path("door/keys").display())).ok());
    assert_eq!(kit.refused("read", json!({"path": "keys/a"})).code, RefusalCode::Hidden);
}
