//! `noodle login`, against `tests/servers/guarded.py`.

use std::{
    io::{BufRead, BufReader, Read, Write},
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::client::{Served, send, token};
use crate::{
    harness::{Background, NOODLE, Project, Ran, repository},
    raw_client::{CURRENT, text},
};

struct Guarded {
    _process: Background,
    url: String,
}

impl Guarded {
    fn new(quirks: &[&str]) -> Self {
        let mut command = Command::new("/usr/bin/python3");
        command.arg(repository("tests/servers/guarded.py")).args(quirks).stdout(Stdio::piped());
        let mut process = Background(command.spawn().unwrap());
        let port = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { _process: process, url: format!("http://127.0.0.1:{port}") }
    }

    fn project(&self, more: &str) -> Project {
        Project::with(&format!(
            "grants = ['wiki']\n[bots.other]\ngrants = ['wiki']\n[connections.wiki]\nurl = '{}/mcp'\n{more}",
            self.url
        ))
    }

    fn control(&self, what: &str) -> Value {
        send("GET", &format!("{}/control/{what}", self.url), &[], "").next().unwrap_or_default()
    }

    fn assert_no_token_in(&self, text: &str) {
        let issued = self.control("seen")["issued"].take();
        assert!(
            issued[1].is_string()
                && issued.as_array().unwrap().iter().all(|token| !text.contains(token.as_str().unwrap())),
            "{text}"
        );
    }
}

/// Plays the person and their browser. One on another machine cannot reach the callback, so its address is pasted.
fn sign_in(project: &Project, words: &[&str], is_remote: bool) -> Ran {
    let mut command = project.command(NOODLE);
    command.args(["login", "wiki", "--no-browser"]).args(words).env("CLIENT_SECRET", "known-secret-1234");
    let mut login =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(login.stdout.take().unwrap());
    if let Some(address) = (&mut output).lines().map(Result::unwrap).find(|line| line.starts_with("  http")) {
        let callback = send("GET", address.trim(), &[], "").header("location").to_owned();
        assert!(
            send("GET", &callback.replace("state=", "state=x"), &[], "").text().contains("not the login")
        );
        match is_remote {
            true => writeln!(login.stdin.as_ref().unwrap(), " {callback}\r").unwrap(),
            false => assert!(send("GET", &callback, &[], "").text().contains("signed in")),
        }
    }
    let mut ran = Ran::from(login.wait_with_output().unwrap());
    output.read_to_string(&mut ran.stdout).unwrap();
    ran
}

#[test]
fn a_login_opens_the_server_to_bots_that_never_see_its_token_nor_send_their_own() {
    let server = Guarded::new(&[]);
    let project = server.project("");
    project.run("check").expect(1, &["noodle login wiki"]);
    let (served, secret) = (Served::new(&project), token(&project, "coder"));
    let client = served.client(&secret, CURRENT);
    assert_eq!(client.call("wiki__whoami", json!({}))["isError"], true);
    let ran = sign_in(&project, &[], false);
    ran.expect(0, &["Signed in to wiki"]);
    assert_eq!(text(&client.call("wiki__whoami", json!({}))), "Bearer [secret]");
    let seen = server.control("seen");
    assert!(seen["scope"] == "wiki" && !seen["authorizations"].to_string().contains(&secret));
    assert_eq!(
        project.path(".noodle/state/logins/wiki.json").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(
        client.call("files__read", json!({"path": ".noodle/state/logins/wiki.json"}))["isError"],
        true
    );
    server.assert_no_token_in(&format!("{ran:?}{}{:?}", served.log_text(), project.log()));

    project.run("login wiki --forget").expect(0, &["signed out"]);
    assert!(text(&client.call("wiki__whoami", json!({}))).contains("noodle login wiki"));
}

#[test]
fn a_token_is_renewed_once_however_many_calls_and_processes_wait() {
    let server = Guarded::new(&["brief"]);
    let project = server.project("");
    sign_in(&project, &[], true).ok();
    let gateways = [Served::new(&project), Served::new(&project)];
    let tokens = ["coder", "other"].map(|bot| token(&project, bot));
    // First it has run out by the clock, and then the server turns it away early.
    for renewals in [1, 2] {
        std::thread::scope(|scope| {
            for number in 0..16 {
                let client = gateways[number % 2].client(&tokens[number / 8], CURRENT);
                scope.spawn(move || {
                    assert_eq!(text(&client.call("wiki__whoami", json!({}))), "Bearer [secret]")
                });
            }
        });
        assert_eq!(server.control("seen")["refreshes"], renewals);
        server.control("lapse");
    }
    server.control("revoke");
    let result = gateways[0].client(&tokens[0], CURRENT).call("wiki__whoami", json!({}));
    let checked = project.run("check");
    assert!(text(&result).contains("noodle login wiki"), "{result}");
    server.assert_no_token_in(&format!("{result}{:?}", checked.expect(1, &["cannot be renewed"])));
}

#[test]
fn a_token_goes_to_no_other_address_than_the_one_it_was_given_for() {
    let (server, other) = (Guarded::new(&[]), Guarded::new(&[]));
    let project = server.project("");
    sign_in(&project, &[], false).ok();
    project.write(".noodle/noodle.toml", project.configuration().replace(&server.url, &other.url));
    project.run("check").expect(1, &["noodle login wiki"]);
    server.assert_no_token_in(&other.control("seen").to_string());
}

#[test]
fn a_server_is_signed_in_to_and_then_added() {
    let (server, project) = (Guarded::new(&[]), Project::new());
    let url = format!("{}/mcp", server.url);
    let add = || project.noodle(&["add", "wiki", "--url", &url]);
    assert!(format!("{:?}", add()).contains("noodle login wiki"));
    project.run("login wiki").expect(2, &["--url URL"]);
    sign_in(&project, &["--url", &url], false).ok();
    add().ok();
    project.run("tool wiki whoami").expect(0, &["Bearer [secret]"]);
}

#[test]
fn a_client_that_the_operator_registered_is_used_where_noodle_cannot_register() {
    let server = Guarded::new(&["closed", "brief"]);
    let project = server.project("");
    sign_in(&project, &[], false).expect(1, &["oauth.client_id"]);
    project.configure(
        "oauth = { client_id = 'known', client_secret = '${CLIENT_SECRET}', scopes = ['read', 'write'] }",
    );
    sign_in(&project, &[], false).ok();
    project.run("tool --bot coder wiki whoami").expect(0, &["Bearer [secret]"]);
    assert_eq!(server.control("seen")["scope"], "read write");
}

#[test]
fn a_login_that_cannot_be_made_says_why_and_stores_nothing() {
    let server = Guarded::new(&["declines"]);
    let project = server.project("");
    sign_in(&project, &[], false).expect(1, &["access_denied"]);
    assert_eq!(project.read(".noodle/state/logins/wiki.json"), None);
    sign_in(&Guarded::new(&["exposed"]).project(""), &[], false).expect(1, &["not https"]);
    project.run("login ../x --forget").expect(2, &[]);
    project.run("login new --url http://wiki.invalid/mcp").expect(1, &["not https"]);
    server.project("headers.Authorization = '${HOME}'").run("login wiki").expect(2, &["no Authorization"]);
    let written_out = server.project("oauth = { client_id = 'a', client_secret = 'hunter22' }").run("check");
    assert!(!written_out.expect(2, &["written out"]).stderr.contains("hunter22"));
}
