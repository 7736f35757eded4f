//! The official MCP clients, in both protocol revisions, on a copy of this repository.

use std::path::Path;

use crate::{
    harness::{NOODLE, Project, Ran, installed, repository},
    raw_client::{CURRENT, LEGACY},
};

fn searches_edits_and_is_refused_outside(runtime: &Path, script: &Path, signature: &str) {
    for revision in [LEGACY, CURRENT] {
        let project = Project::new();
        let copy = format!(
            "tar -C '{}' --exclude=target --exclude=.git --exclude=.noodle -c . | tar -x; git init -q",
            repository("").display()
        );
        project.write("../outside.txt", "secret").write(".env", "secret").shell(&copy).ok();
        project.run("conversation create team --member coder").ok();
        Ran::of(project.command(runtime).arg(script).args([NOODLE, revision])).ok();
        assert!(project.read("broker/src/broker.rs").unwrap().contains(signature));
    }
}

#[test]
fn the_typescript_client_works() {
    let Some(script) = installed("dist/clients/client.js") else { return };
    searches_edits_and_is_refused_outside("node".as_ref(), &script, "TypeScriptWasHere");
}

#[test]
fn the_python_client_works() {
    let Some(python) = installed("venv/bin/python") else { return };
    searches_edits_and_is_refused_outside(&python, &repository("tests/clients/client.py"), "PythonWasHere");
}
