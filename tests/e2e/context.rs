//! One suite for `ctx.fs`, `ctx.computer` and `ctx.cwd`, on every back end, built in and as an extension.

use std::{sync::Arc, time::Duration};

use noodle::{
    Arguments, Command, Context, Manifest, Need, Provider, RefusalCode, Result, Tool, Toolbox, Value, json,
};
use noodle_broker::{Exited, MemoryComputer, testing::TestBroker};
use noodle_sandbox::{LocalComputer, Sandbox, SshComputer, Workspace};

use crate::{
    extensions::both_ways,
    harness::{Project, program, running, wait_for},
    sshd::Sshd,
};

/// Does one thing with its context.
pub fn driver() -> Toolbox {
    let manifest =
        Manifest::new("driver", "").needing(Need::Fs, "A test.").needing(Need::Computer, "A test.");
    let mut look = Tool::new("look", "", json!({"type": "object"}));
    look.annotations.read_only_hint = Some(true);
    Toolbox::new(manifest).tool(Tool::new("do", "", json!({"type": "object"})), step).tool(look, step)
}

async fn step(arguments: Arguments, ctx: Context) -> Result<Value> {
    let words: Vec<String> = arguments.get("/words")?;
    let answer = match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["cwd"] => json!(ctx.cwd),
        ["read", path] => json!(String::from_utf8(ctx.fs.read(path).await?)?),
        ["write", path, text] => json!(ctx.fs.write(path, *text).await?),
        ["append", path, text] => json!(ctx.fs.append(path, *text).await?),
        ["delete", path] => json!(ctx.fs.delete(path).await?),
        ["folder", path] => json!(ctx.fs.make_folder(path).await?),
        ["exists", path] => json!(ctx.fs.exists(path).await?),
        ["stat", path] => ctx.fs.stat(path).await.map(|found| json!([found.path, found.kind, found.size]))?,
        ["list", path] => ctx.fs.list(path).await?.into_iter().map(|found| found.path).collect(),
        ["run", folder, seconds, words @ ..] => {
            let command =
                Command::new(words.iter().copied()).folder(*folder).env("WORD", "it's $HOME").input("input");
            let ran = ctx
                .computer
                .run(command.max_output(200).timeout(Duration::from_secs_f64(seconds.parse()?)))
                .await?;
            json!([ran.status, ran.stdout.text(), ran.stderr.text()])
        }
        other => panic!("{other:?}"),
    };
    Ok(json!({"answer": answer}))
}

fn memory() -> Arc<MemoryComputer> {
    let computer = MemoryComputer::new();
    computer
        .program("pwd", |command, _| async move { Exited::printing(format!("/memory/{}\n", command.folder)) })
        .program("printenv", |command, _| async move {
            Exited::printing(format!("{}\n", command.env[&command.words[1]]))
        })
        .program("cat", |_, input| async move { Exited::printing(input) })
        .program("sh", |_, _| async { Exited { status: 7, stdout: "out\n".into(), stderr: "err\n".into() } })
        .program("seq", |_, _| async {
            Exited::printing(String::from_iter((1..=99999).map(|n| format!("{n}\n"))))
        })
        .program("sleep", |_, _| std::future::pending())
        .program("make", |_, _| async { Exited::printing("tested\n") });
    computer
}

fn on_each_back_end<P: Provider>(make: impl Fn() -> P, suite: impl Fn(&TestBroker, &str)) {
    for kit in both_ways(&make) {
        suite(kit.computer(memory()), "memory");
    }
    for kit in both_ways(&make) {
        let root = kit.path("").canonicalize().unwrap();
        let workspace = Workspace { root: root.clone(), writable: true, ..Workspace::default() };
        let sandbox = Sandbox { workspace: Some(workspace), ..Sandbox::default() };
        suite(kit.computer(Arc::new(LocalComputer::new(root, move || Ok(sandbox.clone())))), "local");
    }
    for (kit, sshd) in both_ways(&make).into_iter().zip(std::iter::from_fn(Sshd::start)) {
        suite(kit.computer(Arc::new(SshComputer::new(sshd.settings()).unwrap())), "ssh");
    }
}

#[track_caller]
fn answer(kit: &TestBroker, words: &[&str]) -> Value {
    let result = kit.call("do", json!({"words": words}));
    result.structured_content.clone().unwrap_or_else(|| panic!("{words:?}: {result:?}"))["answer"].take()
}

#[test]
fn files_work_alike_on_every_back_end() {
    on_each_back_end(driver, |kit, back_end| {
        let odd = "a/-é 'x' $(y)\n.txt";
        for (words, expected) in [
            (&["exists", "a"][..], json!(false)),
            (&["write", "a/b/c", "one"], json!(null)),
            (&["write", "a/b/c", "two"], json!(null)),
            (&["append", "a/b/c", " three"], json!(null)),
            (&["append", odd, ""], json!(null)),
            (&["read", "a/./b/../b/c"], json!("two three")),
            (&["read", odd], json!("")),
            (&["folder", "a/d/e"], json!(null)),
            (&["folder", "a"], json!(null)),
            (&["stat", "a/b/c"], json!(["a/b/c", "file", 9])),
            (&["stat", "."], json!([".", "folder", 0])),
            (&["list", "."], json!(["a", odd, "a/b", "a/b/c", "a/d", "a/d/e"])),
            (&["delete", "a/b"], json!(null)),
            (&["delete", odd], json!(null)),
            (&["list", "a"], json!(["a/d", "a/d/e"])),
            (&["write", "a/f", "f"], json!(null)),
        ] {
            assert_eq!(answer(kit, words), expected, "{back_end}: {words:?}");
        }
        let absolute = format!("{}/a/f", answer(kit, &["cwd"]).as_str().unwrap());
        assert_eq!(answer(kit, &["read", &absolute]), "f");
        for (tool, words, code) in [
            ("do", &["read", "missing"][..], RefusalCode::File),
            ("do", &["delete", "missing"], RefusalCode::File),
            ("do", &["read", "a"], RefusalCode::File),
            ("do", &["write", "a", "x"], RefusalCode::File),
            ("do", &["write", "a/f/g", "x"], RefusalCode::File),
            ("do", &["list", "a/f"], RefusalCode::File),
            ("do", &["read", "../x"], RefusalCode::OutsideWorkspace),
            ("do", &["read", "/etc/passwd"], RefusalCode::OutsideWorkspace),
            ("do", &["exists", "a/.env"], RefusalCode::Hidden),
            ("do", &["append", ".git/hooks/pre-commit", "x"], RefusalCode::Protected),
            ("do", &["folder", ".noodle"], RefusalCode::Protected),
            ("look", &["write", "new", "x"], RefusalCode::Denied),
        ] {
            assert_eq!(kit.refused(tool, json!({"words": words})).code, code, "{back_end}: {words:?}");
        }
        assert!(kit.call("do", json!({"words": ["delete", "."]})).is_error);
        if back_end != "memory" {
            answer(kit, &["run", "a", "60", "sh", "-c", "echo s3cret > .env; ln -s .env link; ln -s / out"]);
            assert_eq!(answer(kit, &["list", "a"]), json!(["a/d", "a/d/e", "a/f", "a/link", "a/out"]));
            for words in [["read", "a/link"], ["read", "a/out/etc/passwd"], ["delete", "a"]] {
                kit.refused("do", json!({"words": words}));
            }
        }
    });
}

#[test]
fn commands_work_alike_on_every_back_end() {
    on_each_back_end(driver, |kit, back_end| {
        let run = |words: &[&str]| answer(kit, &[&["run", "a b", "60"], words].concat());
        answer(kit, &["folder", "a b"]);
        let cwd = answer(kit, &["cwd"]);
        assert_eq!(run(&["pwd"]), json!([0, format!("{}/a b\n", cwd.as_str().unwrap()), ""]), "{back_end}");
        assert_eq!(run(&["printenv", "WORD"]), json!([0, "it's $HOME\n", ""]), "{back_end}");
        assert_eq!(run(&["cat"]), json!([0, "input", ""]), "{back_end}");
        assert_eq!(
            run(&["sh", "-c", "echo out; echo err >&2; exit 7"]),
            json!([7, "out\n", "err\n"]),
            "{back_end}"
        );
        assert_eq!(run(&["no-such-program"])[0], 127, "{back_end}");
        let long = run(&["seq", "99999"])[1].as_str().unwrap().to_owned();
        assert!(
            long.starts_with("1\n2\n")
                && long.ends_with("99999\n")
                && long.contains("[588688 bytes left out]"),
            "{long}"
        );
        assert_eq!(answer(kit, &["run", ".", "0.2", "sleep", "600"])[0], json!(null), "{back_end}");

        if back_end != "memory" {
            run(&["sh", "-c", "setsid sleep 7002 >/dev/null 2>&1 & sleep 0.2"]);
            wait_for("the background job to end", || (running("sleep 7002") == 0).then_some(()));
            let script = "(setsid sleep 7001 &); sleep 7001";
            let pending = kit.start("do", json!({"words": ["run", ".", "60", "sh", "-c", script]}));
            wait_for("both to start", || (running("sleep 7001") == 2).then_some(()));
            pending.cancel();
            wait_for("both to end", || (running("sleep 7001") == 0).then_some(()));
        }
    });
}

#[test]
fn the_examples_run_unchanged_on_every_back_end() {
    let Some(_) = program("make") else { return };
    on_each_back_end(noodle_examples::project, |kit, back_end| {
        for (path, text) in [("src/main.c", ""), ("notes.md", ""), ("Makefile", "test:\n\t@echo tested\n")] {
            kit.put(path, text);
        }
        assert_eq!(kit.ok("sources", json!({})), "src/main.c", "{back_end}");
        assert_eq!(kit.ok("test", json!({})), "tested\n", "{back_end}");
    });
}

#[test]
fn a_provider_gets_only_what_its_manifest_asks_for() {
    let kit = TestBroker::new(
        Toolbox::new(Manifest::new("plain", "")).tool(Tool::new("do", "", json!({"type": "object"})), step),
    );
    kit.computer(memory());
    assert_eq!(answer(&kit, &["cwd"]), "");
    for (words, need) in [(&["exists", "a"][..], "`fs`"), (&["run", ".", "1", "cat"], "`computer`")] {
        assert!(kit.refused("do", json!({"words": words})).message.contains(need));
    }
}

#[test]
fn settings_are_checked_with_their_line() {
    for (table, words) in [
        (
            "[bots.coder.computer]\nnetwrok = true",
            &["unknown key `netwrok`", "did you mean `network`", "noodle.toml:9"][..],
        ),
        ("[bots.coder.computer]\nnetwork = \"yes\"", &["`network` does not fit", "noodle.toml:9"]),
        ("[bots.coder.computer]\nssh = \"a\"\nidentity = \"../key\"", &["overlaps the workspace of `coder`"]),
        ("[providers.fils]", &["no provider `fils` has settings"]),
        ("[resources.brwser.work]", &["no provider has resources of the kind `brwser`"]),
    ] {
        Project::with(table).run("check").expect(2, words);
    }
}

#[test]
fn a_program_that_a_bot_could_have_planted_is_not_run() {
    let manifest = Manifest::new("planted", "").needing(Need::Program("planted-tool".into()), "A test.");
    let project = Project::new();
    project.write("bin/planted-tool", "").write("../bin/planted-tool", "");
    let config =
        noodle_host::config::Config::load(&noodle_host::Layout::in_project(&project.path(""))).unwrap();
    std::os::unix::fs::symlink(project.path("../bin"), project.path("link")).unwrap();
    let admit =
        |path: &str| config.admit_program(&manifest, project.path(path)).map_err(|error| error.to_string());
    assert!(admit("../bin/planted-tool").is_ok());
    for path in ["bin/planted-tool", "link/planted-tool"] {
        assert!(admit(path).unwrap_err().contains("in a bot's workspace"), "{path}");
    }
}
