//! A whole `messenger tool` call beside starting `/bin/true`, both inside `noodle run`.

use std::process::{Command, Stdio};

use crate::{
    Project, program,
    timing::{race, row},
};

pub fn run() {
    let project = Project::new(None, "");
    for (name, bytes) in [("small", 4 << 10), ("large", 60 << 10)] {
        std::fs::write(project.path().join(name), format!("{}\n", "x".repeat(63)).repeat(bytes / 64))
            .unwrap();
    }
    assert!(
        project
            .command("noodle", &["run", "--"])
            .arg(program("bench"))
            .arg("time-messenger")
            .status()
            .unwrap()
            .success()
    );
}

pub fn inside_the_sandbox() {
    let start = |program: &str, words: &[&str]| {
        assert!(Command::new(program).args(words).stdout(Stdio::null()).status().unwrap().success())
    };
    let read = |path| move || start("messenger", &["tool", "files", "read", "--path", path]);
    let [small, large, nothing] =
        race(41, 50, [&mut read("small"), &mut read("large"), &mut || start("/bin/true", &[])]);
    row("`messenger tool`, reading 4 KiB", small, ("`/bin/true`", nothing), Some(3.0));
    row("`messenger tool`, reading 60 KiB", large, ("`/bin/true`", nothing), Some(3.0));
}
