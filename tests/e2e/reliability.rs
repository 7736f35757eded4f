//! Races, kills and a full disk.

use std::collections::BTreeSet;

use noodle_host::{
    Layout,
    config::edit::{self, List},
    store::{Conversations, Store},
};
use serde_json::json;

use crate::{
    harness::{Project, Ran},
    live_changes::NEEDS_KEY,
    raw_client::RawClient,
};

const ROUNDS: u64 = 1000;

/// The same pauses on every run, from none to `most` microseconds.
fn pause(round: u64, most: u64) {
    let scattered = round.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40;
    std::thread::sleep(std::time::Duration::from_micros(scattered % most));
}

/// Both sides must win some rounds, or nothing was raced.
fn assert_raced(delivered: u64) {
    assert!(0 < delivered && delivered < ROUNDS, "{delivered} of {ROUNDS} were delivered");
}

// These call what the commands call, since starting a program for each round would leave no race.
#[test]
fn no_file_is_committed_or_reported_after_unassign_has_returned() {
    let project = Project::with(NEEDS_KEY);
    let (layout, mut client) = (Layout::in_project(&project.path("")), RawClient::new(&project));
    let providers = [std::sync::Arc::new(noodle_tool_files::Files) as _];
    let mut delivered = 0;
    for round in 0..ROUNDS {
        edit::edit(&layout, &providers, |file| {
            edit::add(file, "coder", List::Assigned("key"), "k").map(drop)
        })
        .unwrap();
        let path = format!("out/{round}");
        let call = client.start_call("files__write", json!({"path": path, "content": "x"}));
        pause(round, 15_000);
        edit::edit(&layout, &providers, |file| {
            edit::remove(file, "coder", List::Assigned("key"), |_| true).map(drop)
        })
        .unwrap();
        let was_there = project.read(&path).is_some();
        let succeeded = client.response(call)["result"]["isError"] == false;
        assert_eq!((succeeded, project.read(&path).is_some()), (was_there, was_there), "round {round}");
        delivered += u64::from(succeeded);
    }
    assert_raced(delivered);
}

#[tokio::test]
async fn no_post_is_stored_and_no_message_read_after_leaving_has_returned() {
    let project = Project::new();
    project.shell("noodle conversation create team; noodle conversation create other --member coder").ok();
    let (store, bot, mut client) = (
        Store::new(&Layout::in_project(&project.path(""))),
        "coder".parse().unwrap(),
        RawClient::new(&project),
    );
    let (mut delivered, mut last) = (0, 0);
    for round in 0..ROUNDS {
        store.set_member("team", &bot, true).await.unwrap();
        let post =
            client.start_call("conversations__post", json!({"conversation": "team", "message": "bot"}));
        let read = client.start_call("conversations__read", json!({"conversation": "team", "after": last}));
        pause(round, 8000);
        store.set_member("team", &bot, false).await.unwrap();
        let stored = store.messages("team", Some(last), 9).await.unwrap().len() as i64;
        let after = store.send("team", "person", noodle::Post::new("too late"), Vec::new()).await.unwrap();
        let succeeded = client.response(post)["result"]["isError"] == false;
        assert!(!client.response(read).to_string().contains("too late"), "round {round}");
        assert_eq!(
            (i64::from(succeeded), store.messages("team", Some(last), 9).await.unwrap().len() as i64),
            (stored, stored + 1),
            "round {round}"
        );
        (delivered, last) = (delivered + u64::from(succeeded), after);
    }
    assert_raced(delivered);
}

#[test]
fn a_broker_that_is_killed_at_any_point_loses_no_acknowledged_post_and_leaves_no_half_file() {
    let project = Project::new();
    project.write("out/edited", "0".repeat(50_000)).run("conversation create team --member coder").ok();
    let mut acknowledged = BTreeSet::new();
    for round in 0..60 {
        let (mut client, mut posts) = (RawClient::new(&project), Vec::new());
        for n in 0..4 {
            let (name, content) = (format!("{round}-{n}"), n.to_string().repeat(50_000));
            client.start_call("files__write", json!({"path": format!("out/{name}"), "content": content}));
            client.start_call("files__replace", json!({"path": "out/edited", "content": content}));
            posts.push((
                client.start_call("conversations__post", json!({"conversation": "team", "message": name})),
                name,
            ));
        }
        // Every other round goes on to a first answer, however slow the machine is.
        if round % 2 == 1 {
            let first = client.response(posts[0].0);
            client.unread.push_back(first);
        }
        pause(round, 20_000);
        client.process.0.kill().unwrap();
        client.try_next(|_| false);
        let succeeded = |id: u64| {
            client.unread.iter().any(|message| message["id"] == id && message["result"]["isError"] == false)
        };
        acknowledged.extend(posts.into_iter().filter(|(id, _)| succeeded(*id)).map(|(_, name)| name));
    }
    let stored = project.run("conversation show team --json").json_lines();
    let stored =
        BTreeSet::from_iter(stored.iter().map(|message| message["text"].as_str().unwrap().to_owned()));
    assert!(acknowledged.len() >= 30 && acknowledged.is_subset(&stored));
    let recorded = project.run("log --json -n 0 --tool files/write").stdout;
    for file in project.path("out").read_dir().unwrap().map(Result::unwrap) {
        let (name, bytes) = (file.file_name().into_string().unwrap(), std::fs::read(file.path()).unwrap());
        assert!(bytes.len() == 50_000 && bytes.iter().all(|byte| *byte == bytes[0]), "{name} is not whole");
        assert!(
            name == "edited" || recorded.contains(&format!("\"file:out/{name}\"")),
            "{name} is not on record"
        );
    }
    for file in ["store.db", "record.db"] {
        let database = rusqlite::Connection::open(project.path(".noodle/state").join(file)).unwrap();
        assert_eq!(
            database.pragma_query_value(None, "integrity_check", |row| row.get::<_, String>(0)).unwrap(),
            "ok"
        );
    }
}

#[test]
fn a_full_disk_fails_calls_cleanly_and_the_store_works_again_when_there_is_room() {
    let script = r#"
        cd ../disk; noodle init >/dev/null; noodle conversation create team --member coder
        echo kept > edited; head -c 100000 /dev/zero > file; big=$(head -c 100000 /dev/zero | tr '\0' x); cp .noodle/noodle.toml ../before
        posted=0 failed=0
        for room in 900 700 500 400 300 250 200 150 100 80 60 40 20 8 0; do
            cat /dev/zero > filler 2>/dev/null || truncate -s -${room}K filler
            if noodle tool conversations attach --conversation team --message hi --path file; then posted=$((posted + 1)); else failed=$((failed + 1)); fi
            cat /dev/zero > filler 2>/dev/null || truncate -s -${room}K filler
            if noodle tool files write --path new/$room --content $big; then test $(wc -c < new/$room) = 100000; else test ! -e new/$room; fi
            if noodle tool files replace --path edited --content $big; then test $(wc -c < edited) = 100000; echo kept > edited; else test $(cat edited) = kept; fi
        done
        noodle assign coder repo a || cmp .noodle/noodle.toml ../before
        rm filler
        test $posted -gt 0 -a $failed -gt 0
        test $(noodle conversation show team --json | wc -l) = $posted
        test "$(ls -A | xargs) $(ls -A .noodle | xargs)" = ".noodle edited file new .gitignore noodle.toml state"
        noodle tool conversations post --conversation team --message again; noodle log
    "#;
    let project = Project::new();
    let disk = project.write("../disk/mount-point", "").path("../disk");
    let mut command = project.command("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--size", "4194304", "--tmpfs"])
        .arg(disk.canonicalize().unwrap())
        .args(["bash", "-euc", script]);
    Ran::of(&mut command).expect(0, &["No space left"]);
}

#[test]
fn thousands_of_calls_at_once_all_succeed_within_the_usual_limit_on_open_files() {
    let project = Project::new();
    project.write("a", "fine").run("conversation create team --member coder").ok();
    let mut command = project.command("bash");
    let mut client = RawClient::of(
        command.args(["-c", "ulimit -n 1024; exec noodle serve"]),
        crate::raw_client::LEGACY,
        json!({}),
    );
    for (tool, arguments) in [
        ("conversations__post", json!({"conversation": "team", "message": "hi"})),
        ("files__read", json!({"path": "a"})),
    ] {
        (0..2000).for_each(|_| _ = client.start_call(tool, arguments.clone()));
        for _ in 0..2000 {
            let response = client.next(|message| message["id"].is_number());
            assert_eq!(response["result"]["isError"], false, "{response}");
        }
    }
}
