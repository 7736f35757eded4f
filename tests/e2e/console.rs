//! The console: in Chromium, by `tests/clients/console.ts`, and by requests that no page of its own would make.

use serde_json::json;

use crate::{
    connections::stand_in::{StandIn, tool_of},
    harness::{Project, Ran, installed, program},
    http::client::{Reply, Served, send, token},
};

const TEAM: &str = r#"
grants = ["tracker"]
assigned = { repo = ["acme/api", "acme/docs-*"], team = ["platform"] }

[bots.researcher]
grants = ["tracker", "wiki"]

[bots.release-notes]

[[rules]]
name = "scripts"
tools = ["files/write"]
ask = 'args.path.endsWith(".sh")'
message = "New scripts need a look."

[[rules]]
name = "no-urgent"
tools = ["tracker/create_issue"]
deny = 'has(args.title) && args.title.contains("URGENT")'
message = "Page the person on call instead."

[connections.wiki]
command = ["false"]
"#;

/// Each page is checked at both widths and in both schemes. With `NOODLE_SCREENSHOTS`, their pictures go to that folder.
fn in_chromium(journey: &str) {
    let Some((script, chromium)) = installed("dist/clients/console.js").zip(program("chromium")) else {
        return;
    };
    let project = Project::new();
    let mut close = tool_of("close_issue", &["repo", "reason"]);
    close["annotations"] = json!({});
    let server = StandIn::listing(
        &project,
        "tracker",
        &[tool_of("list_issues", &["repo"]), tool_of("create_issue", &["repo", "title"]), close],
    );
    if journey != "empty" {
        project.configure(&format!(
            "{TEAM}{}marks = [{{ tools = ['*'], resource = 'repo', at = '/repo' }}]",
            server.table()
        ));
    }
    let served = Served::new(&project);
    let mut browser = project.command("node");
    browser.arg(script).arg(chromium).args([
        journey,
        &served.url,
        &token(&project, "--operator --label dana"),
    ]);
    Ran::of(&mut browser).ok();
}

#[test]
fn every_page_is_sound_when_it_is_empty() {
    in_chromium("empty");
}

#[test]
fn a_person_does_every_task_and_what_bots_wrote_stays_text() {
    in_chromium("full");
}

fn post(url: &str, headers: &[(&str, &str)], form: &str) -> Reply {
    send("POST", url, &[headers, &[("content-type", "application/x-www-form-urlencoded")]].concat(), form)
}

#[test]
fn only_an_operators_token_opens_it_and_only_its_own_pages_change_anything() {
    let project = Project::new();
    let (served, [operator, bot, metrics]) =
        (Served::new(&project), ["--operator", "coder", "--metrics"].map(|words| token(&project, words)));
    let origin = ("origin", &*served.url);
    let sign_in =
        |token: &str| post(&format!("{}/console", served.url), &[origin], &format!("token={token}"));
    assert_eq!(
        [&*bot, &metrics, "wrong"]
            .map(|token| (sign_in(token).status, sign_in(token).header("set-cookie").len())),
        [(403, 0); 3]
    );
    let [reply, other] = [sign_in(&operator), sign_in(&operator)];
    let (root, (cookie, flags)) =
        (reply.header("location"), reply.header("set-cookie").split_once("; ").unwrap());
    assert!(
        [&format!("Path={root};"), "HttpOnly", "SameSite=Strict"].iter().all(|flag| flags.contains(flag))
    );
    let (cookie, bearer) = (("cookie", cookie), format!("Bearer {bot}"));

    for page in [
        "",
        "pulse",
        "activity",
        "activity/1",
        "bots",
        "bots/coder",
        "review",
        "conversations",
        "conversations/a",
        "conversations/a/files/1",
    ] {
        assert!([200, 404].contains(&served.get(&format!("{root}{page}"), &[cookie]).status), "{page}");
        for (root, header) in [(root, ("authorization", &*bearer)), (other.header("location"), cookie)] {
            assert_eq!(
                served.get(&format!("{root}{page}"), &[header]).header("location"),
                "/console",
                "{page}"
            );
        }
    }
    let assign = |headers: &[(&str, &str)]| {
        post(&format!("{}{root}bots/coder", served.url), headers, "do=assign&kind=repo&id=acme/api");
        project.configuration().contains("acme/api")
    };
    for headers in
        [&[cookie][..], &[origin], &[cookie, ("origin", "http://127.0.0.1:1")], &[cookie, ("origin", "null")]]
    {
        assert!(!assign(headers), "{headers:?}");
    }
    assert!(assign(&[cookie, origin]));
    assert!(served.get(root, &[cookie]).header("content-security-policy").contains("frame-ancestors 'none'"));
    project.run(&format!("token revoke {operator}")).ok();
    assert_eq!(served.get(root, &[cookie]).header("location"), "/console");
    assert!(!served.log_text().contains(root.trim_matches('/').rsplit('/').next().unwrap()));
}

#[test]
fn the_guide_does_what_it_shows() {
    crate::docs::follow("docs/console.md");
}
