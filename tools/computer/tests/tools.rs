//! The provider on a stand-in machine. The end-to-end tests use real ones.

use noodle::json;
use noodle_broker::{Exited, MemoryComputer, RefusalCode, testing::TestBroker};
use noodle_tool_computer::Computer;

/// A computer `box` whose shell prints its last argument, and then its input.
fn kit() -> TestBroker {
    let (kit, machine) = (TestBroker::new(Computer::default()), MemoryComputer::new());
    machine.program("sh", |command, input| async move {
        match command.words.last().map_or("", String::as_str) {
            "hang" => std::future::pending().await,
            "flood" => Exited::printing(format!("first{}last", " ".repeat(1 << 20))),
            "fail" => Exited { status: 3, stderr: b"no".into(), ..Exited::default() },
            word => Exited::printing([word.as_bytes(), &input].concat()),
        }
    });
    kit.declare("box", json!({})).declare("other", json!({"network": true})).machine("box", machine);
    kit.assign("computer", &["box", "undeclared"]);
    kit
}

#[test]
fn schemas_checks_and_skill_are_pinned() {
    noodle_broker::assert_pinned!(bundled: noodle_tool_computer::bundled());
}

#[test]
fn only_a_declared_and_assigned_computer_is_listed_or_used() {
    let kit = kit();
    let listed = kit.call("list", json!({})).structured_content.unwrap();
    assert_eq!(listed, json!({"computers": [{"id": "box", "remote": false, "network": false}]}));
    assert_eq!(
        kit.refused("run", json!({"computer": "other", "command": "x"})).code,
        RefusalCode::NotAssigned
    );
    let undeclared = kit.call("start", json!({"computer": "undeclared"}));
    assert!(
        undeclared.is_error && undeclared.to_text().contains("[resources.computer.NAME]"),
        "{undeclared:?}"
    );
}

#[test]
fn run_gives_the_status_and_bounded_output() {
    let kit = kit();
    let run = |command: &str| {
        let arguments = json!({"computer": "box", "command": command, "input": "!", "timeout": 1});
        kit.call("run", arguments).structured_content.unwrap()
    };
    assert_eq!(run("hello"), json!({"status": 0, "stdout": "hello!", "stderr": ""}));
    assert_eq!(run("fail"), json!({"status": 3, "stdout": "", "stderr": "no"}));
    assert_eq!(run("hang")["status"], json!(null));
    let flood = run("flood")["stdout"].as_str().unwrap().to_owned();
    assert!(flood.starts_with("first") && flood.ends_with("last") && flood.len() < 33_000);
    assert!(flood.contains("[1015817 bytes left out]"));
}

#[test]
fn a_terminal_belongs_to_the_bot_that_opened_it() {
    let kit = kit();
    let on = json!({"computer": "box", "terminal": 1});
    kit.ok("open", json!({"computer": "box"}));
    let other = kit.other_bot("other");
    other.assign("computer", &["box"]);
    for tool in ["read", "write", "close"] {
        assert!(other.call(tool, on.clone()).to_text().contains("no terminal 1"));
    }
    let wrong_key = kit.call("write", json!({"computer": "box", "terminal": 1, "keys": ["Entre"]}));
    assert!(wrong_key.to_text().contains("not a key"));
    kit.ok("write", json!({"computer": "box", "terminal": 1, "keys": ["Ctrl+C", "F5", "ArrowUp"]}));
    kit.ok("close", on.clone());
    assert!(kit.call("read", on).is_error);

    kit.write("a", "").ok("upload", json!({"computer": "box", "file": "a"}));
    kit.ok("run", json!({"computer": "box", "command": "x"}));
    kit.ok("stop", json!({"computer": "box"}));
    assert_eq!(kit.lints(&["folder"]), Vec::<String>::new());
}
