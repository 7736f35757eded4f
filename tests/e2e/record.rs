//! The record, and `noodle log`.

use std::{
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    process::Stdio,
};

use serde_json::{Value, json};

use crate::{
    harness::{Background, NOODLE, Project, wait_for},
    raw_client::RawClient,
};

#[test]
fn every_call_is_recorded_without_its_other_values() {
    let project = Project::with("[[rules]]\nname = 'big'\ntools = ['files/delete']\nask = 'true'");
    for call in [
        "write --path a --content s3cret",
        "read --path a",
        "read --path ../b",
        "read --path .env",
        "edit --path a --old x --new y",
        "delete --path a",
        "nothing",
    ] {
        project.run(&format!("tool files {call}"));
    }
    let brief =
        |entry: &Value| json!(["tool", "resources", "decision", "check", "outcome"].map(|key| &entry[key]));
    let expected = [
        json!(["files/write", ["file:a"], "allow", null, "ok"]),
        json!(["files/read", ["file:a"], "allow", null, "ok"]),
        json!(["files/read", ["file:../b"], "deny", "in_workspace(args.path)", "refused"]),
        json!(["files/read", ["file:.env"], "deny", null, "refused"]),
        json!(["files/edit", ["file:a"], "allow", null, "failed"]),
        json!(["files/delete", ["file:a"], "ask", "big", "waiting"]),
        json!(["files/nothing", [], "deny", null, "refused"]),
    ];
    let log = project.log();
    assert_eq!(log.iter().map(brief).collect::<Vec<_>>(), expected);
    assert!(log.iter().all(|entry| entry["bot"] == "coder"
        && entry["duration_us"].as_u64() > Some(0)
        && entry["time"].is_string()));
    project.shell("! grep -r s3cret .noodle/state").ok();
    for (filter, count) in [
        ("--bot coder", 7),
        ("--bot other", 0),
        ("--tool files", 7),
        ("--tool files/re*", 3),
        ("--tool files__read --decision deny", 2),
        ("--outcome failed", 1),
        ("--resource a", 4),
        ("--resource file:.env", 1),
        ("--resource b", 0),
        ("--since 1h -n 2", 2),
        ("--until 2020-01-01", 0),
    ] {
        assert_eq!(project.run(&format!("log --json {filter}")).json_lines().len(), count, "{filter}");
    }
    project.run("log --since soon").expect(2, &["2h"]);
}

#[test]
fn settings_keep_arguments_prune_or_turn_the_record_off() {
    let project = Project::with("[record]\narguments = true\nkeep_entries = 3\nkeep_days = 2");
    (0..6).for_each(|n| _ = project.run(&format!("tool files write --path {n} --content c")).ok());
    assert_eq!(
        Vec::from_iter(project.log().iter().map(|entry| entry["arguments"]["path"].clone())),
        ["3", "4", "5"]
    );

    let database = rusqlite::Connection::open(project.path(".noodle/state/record.db")).unwrap();
    database.execute("UPDATE calls SET time = time - 3 * 86400000000", []).unwrap();
    project.run("tool files list --path .").ok();
    assert_eq!(project.log().len(), 1);

    project.configure("enabled = false").run("tool files write --path off --content c").ok();
    assert_eq!(project.log().len(), 1);
}

#[test]
fn a_call_that_cannot_be_recorded_does_not_start_unless_it_only_reads() {
    let project = Project::new();
    project
        .write("a", "fine")
        .write(".noodle/state/record.db", "not a database, though long enough to be taken for one");
    project.run("tool files write --path b --content c").expect(1, &["cannot be put on record"]);
    project.run("tool files read --path a").expect(0, &["fine", "cannot be recorded"]);
    assert_eq!(project.read("b"), None);
}

#[test]
fn the_store_is_private_and_a_newer_one_is_left_alone() {
    let project = Project::new();
    project.shell("umask 0; noodle conversation create team; noodle tool files list --path .").ok();
    for (path, mode) in [("", 0o700), ("store.db", 0o600), ("record.db", 0o600)] {
        assert_eq!(
            project.path(".noodle/state").join(path).metadata().unwrap().permissions().mode() & 0o777,
            mode
        );
    }
    for (file, command) in [("store.db", "conversation list"), ("record.db", "log")] {
        let database = rusqlite::Connection::open(project.path(".noodle/state").join(file)).unwrap();
        assert_eq!(database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)), Ok(1));
        database.pragma_update(None, "user_version", 99).unwrap();
        project.run(command).expect(2, &["version 99", "upgrade"]);
    }
}

#[test]
fn several_brokers_share_a_new_record_and_follow_sees_their_calls() {
    let project = Project::new();
    let mut follower = Background(
        project
            .command(NOODLE)
            .args(["log", "-f", "-n", "0", "--json", "--outcome", "ok"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    std::thread::scope(|scope| {
        for broker in 0..4 {
            let project = &project;
            scope.spawn(move || {
                let mut client = RawClient::new(project);
                (0..25).for_each(|n| {
                    assert_eq!(
                        client.call("files__write", json!({"path": format!("{broker}-{n}"), "content": ""}))
                            ["isError"],
                        false
                    )
                });
                client.hang_up();
                client.process.status()
            });
        }
    });
    wait_for("the record", || (project.log().len() == 100).then_some(()));
    let lines = BufReader::new(follower.0.stdout.take().unwrap()).lines().take(100);
    let paths =
        lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["resources"][0].to_string());
    assert_eq!(paths.collect::<std::collections::BTreeSet<_>>().len(), 100);
}
