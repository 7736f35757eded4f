//! The computer tool, confined, on a real sandbox and over real SSH.

use serde_json::{Value, json};

use crate::{
    harness::{Project, running, wait_for},
    raw_client::RawClient,
    sshd::Sshd,
};

fn project(settings: &str) -> Project {
    let assigned = "assigned = { computer = [\"box\"] }";
    Project::with(&format!("{assigned}\n[bots.other]\n{assigned}\n[resources.computer.box]\n{settings}"))
}

/// The second argument makes the numbers of a test's `sleep`s its own.
fn on_both(suite: impl Fn(&Project, u32)) {
    suite(&project(""), 1);
    if let Some(sshd) = Sshd::start() {
        suite(&project(&sshd.table()), 2);
    }
}

#[track_caller]
fn call(client: &mut RawClient, tool: &str, mut arguments: Value) -> Value {
    arguments["computer"] = "box".into();
    let result = client.call(&format!("computer__{tool}"), arguments);
    assert_ne!(result["isError"], true, "{result}");
    result.get("structuredContent").unwrap_or(&result["content"][0]["text"]).clone()
}

fn count(what: &str, expected: usize) {
    wait_for(&format!("{expected} of {what}"), || (running(what) == expected).then_some(()));
}

#[test]
fn files_stream_both_ways_and_the_disk_lasts() {
    on_both(|project, _| {
        let bytes = Vec::from_iter((0..3_000_000_u32).map(|number| (number % 251) as u8));
        project.write("in.bin", &bytes).write("empty", "");
        let script = r#"c() { messenger tool computer "$@" --computer box; }
            c upload --file in.bin --to '~/a b/-data' && c upload --file empty && c stop && c start
            c download --from 'a b/-data' --output out.bin && c download --from empty --output also-empty
            c upload --file in.bin --to 'a b'; c download --from missing --output never"#;
        project.agent(script).expect(
            1,
            &["Copied 3000000 bytes", "is running: Linux", "is a folder", "no regular file missing"],
        );
        assert!(std::fs::read(project.path("out.bin")).unwrap() == bytes);
        assert_eq!((project.read("also-empty").as_deref(), project.read("never")), (Some(""), None));
        project.run("tool --bot other computer run --computer box --command ls").expect(0, &["a b", "empty"]);
    });
}

#[test]
fn a_terminal_is_real_and_lasts_between_calls() {
    on_both(|project, _| {
        project.run("conversation create team --member coder").ok();
        let client = &mut RawClient::new(project);
        let program = r#"read -p 'Name? ' name; printf '\033[2J\033[3;5HHello, %s\n' "$name"; read; stty size; read; exit 4"#;
        assert_eq!(call(client, "open", json!({"command": program, "until": "Name?"}))["text"], "Name?");
        let typed = call(client, "write", json!({"terminal": 1, "text": "Adx", "keys": ["Backspace"]}));
        assert_eq!(typed["running"], true);
        let greeted = call(client, "write", json!({"terminal": 1, "text": "a\n", "until": "Hello"}));
        assert_eq!((&greeted["text"], &greeted["found"]), (&json!("\n\n    Hello, Ada"), &json!(true)));
        call(client, "present", json!({"terminal": 1, "conversation": "team", "message": "Done."}));
        project.run("conversation show team").expect(0, &["Done.", "Hello, Ada"]);

        call(client, "resize", json!({"terminal": 1, "rows": 30, "columns": 100}));
        call(client, "run", json!({"command": "sleep 0.3"}));
        assert_eq!(
            call(client, "write", json!({"terminal": 1, "text": "\n", "until": "30 100"}))["found"],
            true
        );
        let output = call(client, "read", json!({"terminal": 1, "new_output": true}));
        assert!(output["text"].as_str().unwrap().starts_with("Name? "), "{output}");
        assert_eq!(call(client, "read", json!({"terminal": 1, "new_output": true}))["text"], "");
        let ended =
            call(client, "write", json!({"terminal": 1, "text": "\n", "until": "never", "timeout": 60}));
        assert_eq!((&ended["status"], &ended["found"]), (&json!(4), &json!(false)));

        call(client, "open", json!({"until": " "}));
        call(
            client,
            "write",
            json!({"terminal": 2, "text": "echo st$?rted; sleep 600\n", "until": "st0rted"}),
        );
        call(client, "write", json!({"terminal": 2, "keys": ["Ctrl+C"]}));
        assert_eq!(
            call(client, "write", json!({"terminal": 2, "text": "echo $((6*7))\n", "until": "42"}))["found"],
            true
        );
    });
}

#[test]
fn what_a_bot_started_ends_with_its_timeout_its_assignment_and_its_broker() {
    on_both(|project, own| {
        let [timed, lost, killed] = [7100, 7200, 7300].map(|number| format!("sleep {}", number + own));
        let mut client = RawClient::new(project);
        let ran = call(
            &mut client,
            "run",
            json!({"command": format!("(setsid {timed} &); echo so far; {timed}"), "timeout": 2}),
        );
        assert_eq!((&ran["status"], &ran["stdout"]), (&json!(null), &json!("so far\n")));
        count(&timed, 0);

        call(&mut client, "open", json!({"command": format!("trap '' HUP; {lost}")}));
        call(&mut client, "run", json!({"command": format!("setsid {lost} >/dev/null 2>&1 &")}));
        count(&lost, 2);
        project.run("unassign coder computer box").ok();
        count(&lost, 0);

        project.run("assign coder computer box").ok();
        wait_for("the terminals to go", || {
            (call(&mut client, "terminals", json!({}))["terminals"] == json!([])).then_some(())
        });
        call(&mut client, "run", json!({"command": format!("setsid {killed} >/dev/null 2>&1 &")}));
        count(&killed, 1);
        client.process.signal(rustix::process::Signal::KILL);
        count(&killed, 0);
    });
}

#[test]
fn a_local_machine_has_nothing_of_the_host_and_recovers() {
    let (project, server) = (project(""), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let client = &mut RawClient::new(project.write("notes", "x"));
    let port = server.local_addr().unwrap().port();
    let paths = [
        project.path("notes"),
        project.path(".noodle"),
        "/etc/shadow".into(),
        crate::harness::repository("Cargo.toml"),
    ];
    for command in paths
        .iter()
        .map(|path| format!("test -e {path:?}"))
        .chain([format!(": < /dev/tcp/127.0.0.1/{port}"), "printenv CARGO".into()])
    {
        assert_eq!(call(client, "run", json!({"command": command}))["status"], 1, "{command}");
    }
    call(client, "run", json!({"command": "echo kept > /tmp/shared; echo lasting > ~/file"}));
    assert_eq!(call(client, "run", json!({"command": "cat /tmp/shared"}))["stdout"], "kept\n");
    let crashed =
        client.call("computer__run", json!({"computer": "box", "command": "kill -9 $PPID; sleep 600"}));
    assert!(crashed["content"][0]["text"].as_str().unwrap().contains("has stopped"), "{crashed}");
    assert_eq!(call(client, "run", json!({"command": "cat file"}))["stdout"], "lasting\n");
}

#[test]
fn a_remote_machine_that_is_not_the_known_one_is_refused() {
    let Some((sshd, other)) = Sshd::start().zip(Sshd::start()) else { return };
    std::fs::copy(other.settings().known_hosts.unwrap(), sshd.settings().known_hosts.unwrap()).unwrap();
    let ran = project(&sshd.table()).run("tool --bot coder computer start --computer box");
    ran.expect(1, &["cannot be reached", "Host key verification failed"]);
}

#[test]
fn the_manual_does_what_it_shows() {
    crate::docs::follow("docs/computers.md");
}

#[test]
fn check_names_a_computer_that_is_assigned_and_not_declared() {
    Project::with("assigned.computer = ['my box']")
        .run("check")
        .expect(0, &["add [resources.computer.\"my box\"]"]);
}

#[test]
fn a_connection_takes_the_place_of_a_bundled_tool_of_its_name() {
    let project = Project::with("grants = ['computer']\n[connections.computer]\ncommand = ['false']");
    project.run("check").expect(1, &["computer is down"]);
}

#[test]
fn an_upload_keeps_the_mode_of_the_file_that_it_replaces() {
    let project = project("");
    let client = &mut RawClient::new(project.write("key", "new"));
    call(client, "run", json!({"command": "echo old > key; chmod 600 key"}));
    call(client, "upload", json!({"file": "key"}));
    assert_eq!(call(client, "run", json!({"command": "cat key; stat -c ' %a' key"}))["stdout"], "new 600\n");
}

#[test]
fn a_terminal_outlives_a_resize_through_a_wide_character() {
    let project = project("");
    let client = &mut RawClient::new(&project);
    let program = r"stty -echo; printf 'abcdefghi漢字'; read; printf '\r\033[9Cxy'; read; printf done; read";
    call(client, "open", json!({"command": program, "columns": 20, "until": "字"}));
    call(client, "resize", json!({"terminal": 1, "rows": 24, "columns": 10}));
    call(client, "write", json!({"terminal": 1, "text": "\n", "until": "xy"}));
    assert_eq!(call(client, "write", json!({"terminal": 1, "text": "\n", "until": "done"}))["found"], true);
}
