//! A program's own files.

use std::ffi::OsString;

use noodle_sandbox::{Error, program_files};

use crate::fixture::{Fixture, printed};

/// What the program prints, in a home folder that has secrets it must not be granted.
fn run(at: &mut Fixture, bin: &str, words: &[&str]) -> String {
    let secrets = ["~/.ssh/id", "~/.local/share/keyring", "~/.nvm/v1/etc/npmrc", "~/server/.env"];
    let secrets = secrets.map(|path| at.write(path, "secret"));
    let path_var = format!("{}:/usr/bin:/bin", at.path(bin).display());
    at.sandbox.env.insert("PATH".into(), path_var.clone().into());
    let args: Vec<OsString> = words[1..].iter().map(Into::into).collect();
    for granted in program_files(words[0].as_ref(), &args, path_var.as_ref()) {
        assert!(!secrets.iter().any(|secret| secret.starts_with(&granted)), "{granted:?}");
    }
    printed(&mut at.sandbox.command(words[0].as_ref(), &args).unwrap().command)
}

#[test]
fn a_program_under_the_home_folder_gets_its_interpreter_and_packages() {
    let mut at = Fixture::new();
    at.executable("~/.nvm/v1/bin/interpreter", "#!/bin/sh\n. $1\n");
    at.write("~/.nvm/v1/lib/node_modules/dependency/text", "found");
    at.executable(
        "~/.nvm/v1/lib/node_modules/tool/cli",
        "#!/usr/bin/env -S interpreter\ncat ~/.nvm/v1/lib/node_modules/*/text; touch $1 || ls -A ~ ~/.nvm/v1 | grep -e ssh -e etc; true",
    );
    at.link("~/.nvm/v1/bin/tool", "../lib/node_modules/tool/cli");
    assert_eq!(run(&mut at, "~/.nvm/v1/bin", &["tool"]), "found");
}

#[test]
fn a_virtual_environment_works_through_a_link() {
    let mut at = Fixture::new();
    at.outside("python3 -m venv --without-pip ~/.local/share/venv && cd ~/.local/share/venv/lib/*/site-packages && echo 'print(42)' > tool.py");
    let python = at.path("~/.local/share/venv/bin/python");
    let tool = at.executable("~/.local/share/venv/bin/run", &format!("#!{}\nimport tool", python.display()));
    at.link("~/.local/bin/run", tool);
    assert_eq!(run(&mut at, "~/.local/bin", &["run"]), "42");
}

#[test]
fn a_script_gets_its_project_but_not_the_files_that_it_is_given() {
    let mut at = Fixture::new();
    at.write("~/server/pyproject.toml", "");
    at.write(
        "~/server/helper.py",
        "import os, sys; print(os.path.exists(sys.argv[1]), os.path.exists(sys.path[0] + '/.env'))",
    );
    let (script, data) = (at.write("~/server/main.py", "import helper"), at.write("~/data.py", ""));
    let words = ["python3", "-B", script.to_str().unwrap(), data.to_str().unwrap()];
    assert_eq!(run(&mut at, "~/bin", &words), "False False");
}

#[test]
fn a_link_left_in_the_workspace_does_not_get_its_target_granted() {
    let at = Fixture::new();
    at.link("run.sh", at.write("~/.ssh/id", "echo secret"));
    let output = at.sandbox.command("sh".as_ref(), &["run.sh".into()]).unwrap().command.output().unwrap();
    assert!(!output.status.success() && output.stdout.is_empty());
}

#[test]
fn a_missing_or_hidden_program_is_an_error() {
    let mut at = Fixture::new();
    assert!(matches!(at.sandbox.command("no-such-program".as_ref(), &[]), Err(Error::NoProgram(_))));
    let program = at.executable("~/state/tool", "#!/bin/sh");
    at.sandbox.hide = vec![at.path("~/state")];
    let error = at.sandbox.command(program.as_ref(), &[]).unwrap_err().to_string();
    assert!(error.contains("is hidden or not granted"), "{error}");
}

#[test]
fn a_veiled_folder_does_not_come_with_a_scripts_project() {
    let mut at = Fixture::new();
    at.write("~/server/pyproject.toml", "");
    let notes = ["one", "bots/two", "code"].map(|folder| at.write(&format!("~/server/{folder}/note"), ""));
    at.sandbox.veil = vec![at.path("~/server/one"), at.path("~/server/bots/two")];
    let script = at.write("~/server/main.py", "import os, sys; print(*map(os.path.exists, sys.argv[1:]))");
    let mut words = vec!["python3", "-B", script.to_str().unwrap()];
    words.extend(notes.iter().map(|note| note.to_str().unwrap()));
    assert_eq!(run(&mut at, "~/bin", &words), "False False True");
}
