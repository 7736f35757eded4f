//! Health, metrics, the log, idleness and shutdown.

use rustix::process::Signal;
use serde_json::json;

use super::{
    access::{cancellations, two_bots},
    client::{Served, token},
};
use crate::{
    connections::stand_in::data,
    harness::{Project, Ran, installed, repository, wait_for},
    raw_client::{CURRENT, LEGACY, text},
};

#[test]
fn health_follows_the_configuration() {
    let project = Project::new();
    let (served, good) = (Served::new(&project), project.configuration());
    assert_eq!(served.get("/health", &[("host", "any.example")]).text(), "ok\n");
    project.configure("nonsense");
    assert_eq!(served.get("/health", &[]).status, 503);
    wait_for("the warning", || served.events("host").pop());
    project.write(".noodle/noodle.toml", good);
    assert_eq!(served.get("/health", &[]).status, 200);
}

#[test]
fn metrics_and_the_log_count_calls_and_hold_no_secret() {
    let (project, _) = two_bots("");
    let (mut served, [bot, metrics]) =
        (Served::new(&project), ["coder", "--metrics"].map(|words| token(&project, words)));
    let client = served.client(&bot, LEGACY);
    for (tool, arguments) in [
        ("s__echo", json!({"a": "hush"})),
        ("s__echo", json!({})),
        ("s__fail", json!({})),
        ("files__read", json!({"path": "../hush"})),
        ("hush", json!({})),
    ] {
        client.call(tool, arguments);
    }
    let scrape = |token: &str| served.get("/metrics", &[("authorization", &format!("Bearer {token}"))]);
    assert_eq!([scrape("hush").status, scrape(&bot).status], [401, 403]);
    let figures = scrape(&metrics).text();
    for line in [
        r#"noodle_calls_total{bot="coder",tool="s__echo",outcome="ok"} 2"#,
        r#"noodle_calls_total{bot="coder",tool="s__fail",outcome="failed"} 1"#,
        r#"noodle_calls_total{bot="coder",tool="files__read",outcome="outside_workspace"} 1"#,
        r#"noodle_calls_total{bot="coder",tool="",outcome="unknown_tool"} 1"#,
        r#"noodle_call_duration_seconds_count{bot="coder"} 5"#,
        r#"noodle_http_requests_total{route="metrics",status="401"} 1"#,
        r#"noodle_sessions{bot="coder"} 1"#,
        r#"noodle_server_up{bot="coder",server="s"} 1"#,
    ] {
        assert!(figures.lines().any(|own| own == line), "{line} is not in:\n{figures}");
    }
    if let Some(python) = installed("venv/bin/python") {
        let parse = "import sys, prometheus_client.openmetrics.parser as p; print(*p.text_fd_to_metric_families(sys.stdin))";
        Ran::with_input(project.command(python).args(["-c", parse]), figures.as_bytes())
            .expect(0, &["noodle_calls"]);
    }
    served.process.signal(Signal::TERM);
    assert_eq!(served.process.status(), Some(0));
    let calls = served.events("call");
    assert_eq!(
        (calls.len(), &calls[3]["bot"], &calls[3]["outcome"]),
        (5, &json!("coder"), &json!("outside_workspace"))
    );
    assert_eq!(served.events("refused")[0]["status"], 401);
    assert!(["hush", &bot, &metrics].iter().all(|secret| !(served.log_text() + &figures).contains(secret)));
}

#[test]
fn a_shutdown_lets_running_calls_finish_and_takes_no_more() {
    for revision in [LEGACY, CURRENT] {
        let (project, _) = two_bots("[http]\ndrain = 600");
        let mut served = Served::new(&project);
        let client = served.client(&token(&project, "coder"), revision);
        let server = data(&client.call("s__about", json!({})))["pid"].take();
        let (mut news, mut call) = (
            client.listen(json!({"toolsListChanged": true})),
            client.start_call("s__wait", json!({"until": project.path("done")})),
        );
        call.next();
        served.process.signal(Signal::TERM);
        news.text();
        assert_eq!(served.get("/health", &[]).text(), "draining\n");
        let late = client.start_call("s__echo", json!({}));
        assert_eq!((late.status, late.header("retry-after")), (503, "1"));
        project.write("done", "finished");
        assert_eq!(text(&call.response()["result"]), "finished");
        assert_eq!(served.process.status(), Some(0));
        assert_eq!(project.log().last().unwrap()["outcome"], "ok");
        assert!(!std::path::Path::new(&format!("/proc/{server}")).exists());
    }
}

#[test]
fn a_call_that_outlasts_the_drain_is_cancelled_and_recorded() {
    for revision in [LEGACY, CURRENT] {
        let (project, server) = two_bots("[http]\ndrain = 0");
        let mut served = Served::new(&project);
        let mut call = served
            .client(&token(&project, "coder"), revision)
            .start_call("s__wait", json!({"until": "/never"}));
        call.next();
        served.process.signal(Signal::INT);
        assert_eq!(served.process.status(), Some(0));
        assert_eq!(
            (&served.events("stopped")[0]["cut_off"], &project.log()[0]["outcome"]),
            (&json!(1), &json!("cancelled"))
        );
        cancellations(&server, 1);
    }
}

#[test]
fn an_idle_session_and_its_bots_server_end_but_not_during_a_call() {
    let (project, _) = two_bots("[http]\nidle = 2");
    let (served, [secret, others]) =
        (Served::new(&project), ["coder", "other"].map(|bot| token(&project, bot)));
    let busy = served.client(&others, LEGACY);
    let mut call = busy.start_call("s__wait", json!({"until": project.path("done")}));
    let idle = served.client(&secret, LEGACY);
    let (mut news, first) = (idle.listen(json!({})), data(&idle.call("s__about", json!({})))["pid"].take());
    news.text();
    wait_for("the server to end", || {
        (!std::path::Path::new(&format!("/proc/{first}")).exists()).then_some(())
    });
    assert_eq!(idle.start("tools/list", json!({})).status, 404);
    assert_ne!(data(&served.client(&secret, LEGACY).call("s__about", json!({})))["pid"], first);
    project.write("done", "finished");
    assert_eq!(text(&call.response()["result"]), "finished");
}

#[test]
fn the_guide_does_what_it_shows() {
    // On a free port, since the reader's own Noodle may be on the usual one.
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (text, page) = (
        std::fs::read_to_string(repository("docs/http.md")).unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    std::fs::write(&page, text.replace("127.0.0.1:7410", &free.to_string())).unwrap();
    crate::docs::follow(page.path().to_str().unwrap());
}

#[test]
fn calls_that_start_together_are_each_on_record_once() {
    let project = Project::new();
    let (served, secret) = (Served::new(&project), token(&project, "coder"));
    std::thread::scope(|scope| {
        for number in 0..24 {
            let client = served.client(&secret, CURRENT);
            let write = move |round| {
                client.call("files__write", json!({"path": format!("{number}-{round}"), "content": ""}))
            };
            scope.spawn(move || (0..4).map(write).for_each(|result| assert_eq!(result["isError"], false)));
        }
    });
    let log = wait_for("the record", || {
        Some(project.log()).filter(|log| log.iter().all(|entry| entry["outcome"] == "ok"))
    });
    let files: std::collections::BTreeSet<_> =
        log.iter().map(|entry| entry["resources"].to_string()).collect();
    assert_eq!((log.len(), files.len()), (96, 96));
}
