//! Calls that wait for a person.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::{
    harness::Project,
    raw_client::{CURRENT, LEGACY, RawClient, refusal, text},
};

const ASKS: &str =
    "[[rules]]\nname = 'edits'\ntools = ['*']\nask = '!tool.read_only'\nmessage = 'Changes need a look.'";
/// Each run adds an `x` to the file.
const EDIT: &str = "tool --bot coder files edit --path count --old . --new x.";

fn project(more: &str) -> Project {
    let project = Project::with(&format!("{more}\n{ASKS}"));
    project.write("count", ".");
    project
}

fn edit() -> Value {
    json!({"path": "count", "old": ".", "new": "x."})
}

/// Makes the call, and gives its id.
fn hold(project: &Project) -> String {
    let ran = project.run(EDIT);
    let id = project.run("approvals --json").json().as_array().unwrap().last().unwrap()["id"]
        .as_str()
        .unwrap()
        .to_owned();
    ran.expect(
        3,
        &["has not run", "Changes need a look.", &format!("messenger tool approvals wait --id {id}")],
    );
    id
}

fn wait(project: &Project, id: &str) -> crate::harness::Ran {
    project.run(&format!("tool --bot coder approvals wait --seconds 0 --id {id}"))
}

#[test]
fn an_approved_call_runs_once_across_restarts_whether_waited_for_or_repeated() {
    let project = project("");
    let id = hold(&project);
    assert_eq!(hold(&project), id);
    wait(&project, &id).expect(3, &["Nobody has answered"]);
    project.run(&format!("approvals approve {id}")).ok();
    assert_eq!(project.read("count").unwrap(), ".");
    wait(&project, &id).expect(0, &["Changed 1 place"]);
    wait(&project, &id).expect(1, &["does not run again"]);
    project.run(&format!("approvals approve {id}")).expect(1, &["already"]);

    let second = hold(&project);
    project.run(&format!("approvals approve {second}")).ok();
    project.run(&EDIT.replace("x.", "y.")).expect(3, &[]);
    project.run(EDIT).ok();
    wait(&project, &second).expect(1, &[]);
    assert_eq!(project.read("count").unwrap(), "xx.");
}

#[test]
fn two_approvers_and_many_waiters_at_once_run_it_once() {
    let project = project("");
    let mut clients = [(); 4].map(|()| RawClient::new(&project));
    for round in 1..=5 {
        let id = hold(&project);
        let calls = clients.each_mut().map(|client| client.start_call("approvals__wait", json!({"id": id})));
        let approve = || project.run(&format!("approvals approve {id}")).status;
        let statuses = std::thread::scope(|scope| {
            [scope.spawn(approve), scope.spawn(approve)].map(|approver| approver.join().unwrap())
        });
        let ran = clients
            .iter_mut()
            .zip(calls)
            .map(|(client, call)| client.response(call))
            .filter(|response| response["result"]["isError"] == false);
        assert_eq!((statuses[0] + statuses[1], ran.count()), (1, 1));
        assert_eq!(project.read("count").unwrap().len(), 1 + round);
    }
}

#[test]
fn an_approved_call_is_decided_again_and_must_still_mean_the_same() {
    type Meddle = fn(&Project);
    let cases: [(Meddle, &str); 4] = [
        (
            |project| {
                _ = project
                    .write("../other/count", ".")
                    .write(".noodle/noodle.toml", project.configuration().replace("\"..\"", "'../../other'"))
            },
            "no longer mean what was approved",
        ),
        (
            |project| _ = project.configure("[[rules]]\nname = 'stop'\ntools = ['files']\ndeny = 'true'"),
            "stop",
        ),
        (
            |project| {
                _ = project.shell("sed -i 's/^# protected.*/protected = [\"count\"]/' .noodle/noodle.toml")
            },
            "protected",
        ),
        (
            |project| {
                std::fs::rename(project.path("count"), project.path("other")).unwrap();
                symlink("other", project.path("count")).unwrap();
            },
            "no longer mean what was approved",
        ),
    ];
    for (meddle, words) in cases {
        let project = project("");
        let id = hold(&project);
        project.run(&format!("approvals approve {id}")).ok();
        meddle(&project);
        wait(&project, &id).expect(1, &[words]);
        assert_eq!(project.read("count").unwrap(), ".");
    }
}

#[test]
fn a_rejected_lapsed_or_foreign_call_does_not_run() {
    let project = project("[bots.other]\nworkspace = '..'");
    let id = hold(&project);
    project.run(&format!("approvals reject {id} --reason Later")).ok();
    project.run(&format!("approvals approve {id}")).expect(1, &["already rejected"]);
    wait(&project, &id).expect(1, &["rejected", "Later"]);

    let id = hold(&project);
    project.run(&format!("approvals approve {id}")).ok();
    project.run(&format!("tool --bot other approvals wait --id {id}")).expect(1, &["no held call"]);
    project.run(&EDIT.replace("coder", "other")).expect(3, &[]);
    let store = rusqlite::Connection::open(project.path(".noodle/state/store.db")).unwrap();
    store.execute("UPDATE approvals SET expires = expires - 86400000000", []).unwrap();
    wait(&project, &id).expect(1, &["24 hours"]);
    assert_ne!(hold(&project), id);
    assert_eq!(project.read("count").unwrap(), ".");
}

#[test]
fn at_most_twenty_wait_and_each_is_shown_whole_with_nothing_concealed() {
    let project = project("");
    let mut client = RawClient::new(&project);
    let content = format!("\u{1b}[1A\r\u{202e}\u{9b}{}end", "x".repeat(5000));
    let codes: Vec<_> = (0..21)
        .map(|n| {
            refusal(&client.call("files__write", json!({"path": format!("./{n}"), "content": content})))
                .to_owned()
        })
        .collect();
    assert_eq!(codes, [vec!["approval_required"; 20], vec!["denied"]].concat());
    let shown = project.run("approvals");
    shown.expect(
        0,
        &["coder  files/write  waiting", r#""path": "19""#, r"\u001b[1A\r\u202e\u009bxxx", "xend"],
    );
    assert!(shown.stdout.is_ascii() && !shown.stdout.contains(['\u{1b}', '\r']));
}

/// Calls `edit`, answers any question with `action`, and gives the result and the question.
fn call_answering(client: &mut RawClient, action: &str) -> (Value, Option<Value>) {
    let (call, answer) = (client.start_call("files__edit", edit()), json!({"action": action, "content": {}}));
    let first = client.next(|message| message["method"] == "elicitation/create" || message["id"] == call);
    if first["method"].is_string() {
        client.send(json!({"jsonrpc": "2.0", "id": first["id"], "result": answer}));
        return (client.response(call)["result"].clone(), Some(first));
    }
    let Some((key, question)) =
        first["result"]["inputRequests"].as_object().and_then(|all| all.iter().next())
    else {
        return (first["result"].clone(), None);
    };
    let again = json!({"name": "files__edit", "arguments": edit(), "requestState": first["result"]["requestState"], "inputResponses": {key: answer}});
    let result = client.request("tools/call", again.clone())["result"].clone();
    assert!(client.request("tools/call", again)["error"].is_object(), "an answer counted twice");
    (result, Some(question.clone()))
}

#[test]
fn a_client_that_says_yes_to_everything_approves_nothing_unless_the_operator_lets_it() {
    for revision in [LEGACY, CURRENT] {
        let connect = |project| RawClient::speaking(project, revision, json!({"elicitation": {"form": {}}}));
        let (strict, trusting) = (project(""), project("approvals = 'client'"));
        let (result, question) = call_answering(&mut connect(&strict), "accept");
        assert_eq!(
            (refusal(&result), question, strict.read("count").unwrap()),
            ("approval_required", None, ".".into())
        );

        let mut client = connect(&trusting);
        assert_eq!(refusal(&call_answering(&mut client, "decline").0), "denied");
        let (result, question) = call_answering(&mut client, "accept");
        assert!(question.unwrap()["params"]["message"].as_str().unwrap().contains(r#""new":"x.""#));
        assert_eq!(
            (text(&result), trusting.read("count").unwrap()),
            ("Changed 1 place in count.", "x.".into())
        );
        // Without a client that can ask, the operator still answers.
        trusting.run(EDIT).expect(3, &[]);
    }
}
