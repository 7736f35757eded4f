//! Applets, in a real Chromium.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::{
    docs::follow,
    harness::{NOODLE, Project, program},
    raw_client::{LEGACY, RawClient, refusal, text},
};

const BUILD: &str = r#"
    set -euo pipefail
    mkdir -p Tally.noodlet/code
    echo '{"title": "Tally", "width": 320, "height": 240}' > Tally.noodlet/noodlet.json
    echo '<button id=add>Add</button><output id=sum></output><script type=module src=code/tally.js></script>' > Tally.noodlet/index.html
    echo 'sum.value = localStorage.sum ?? 0; add.onclick = () => (localStorage.sum = ++sum.value);' > Tally.noodlet/code/tally.js
    applet() { messenger tool applet "$@" --from workspace --folder Tally.noodlet; }
    messenger tool applet validate --folder Tally.noodlet
    applet inspect
    applet click --ref e1
    applet click --ref e1
    applet inspect
    messenger tool applet present --folder Tally.noodlet --conversation team
"#;

/// Calls a tool with the arguments that name an applet, and some more.
#[track_caller]
fn call(client: &mut RawClient, tool: &str, applet: &Value, mut more: Value) -> Value {
    more.as_object_mut().unwrap().extend(applet.as_object().unwrap().clone());
    client.call(&format!("applet__{tool}"), more)
}

#[track_caller]
fn says(result: Value, words: &[&str]) {
    assert!(
        words.iter().all(|word| text(&result).contains(word)),
        "expected {words:?} in:\n{}",
        text(&result)
    );
}

#[test]
fn one_bot_builds_and_presents_an_applet_that_a_second_can_use_until_it_leaves() {
    let Some(_) = program("chromium") else { return };
    let project = Project::with("hidden = ['secret.txt']\n[bots.other]");
    project.write("Tally.noodlet/secret.txt", "s3cret");
    project
        .shell("noodle conversation create team --member coder --member other; noodle conversation create aside --member other")
        .ok();
    project.agent(BUILD).expect(0, &["Valid", "status \"2\"", "Posted noodlet://"]);

    let mut other =
        RawClient::of(project.command(NOODLE).args(["serve", "--bot", "other"]), LEGACY, json!({}));
    let read = other.call("conversations__read", json!({"conversation": "team"}));
    let link = read["structuredContent"]["messages"][0]["links"][0].as_str().unwrap().to_owned();
    let at = |conversation: &str| json!({"from": "conversation", "conversation": conversation, "link": link});
    says(call(&mut other, "inspect", &at("team"), json!({})), &["e1 button \"Add\"", "status \"0\""]);
    call(&mut other, "click", &at("team"), json!({"ref": "e1"}));
    says(call(&mut other, "inspect", &at("team"), json!({})), &["status \"1\""]);
    says(
        call(&mut other, "eval", &at("team"), json!({"script": "(await fetch('secret.txt')).status"})),
        &["404"],
    );

    // Its maker uses it meanwhile, on another broker, and has what it had stored.
    project
        .run("tool --bot coder applet inspect --from workspace --folder Tally.noodlet")
        .expect(0, &["status \"2\""]);

    other.call("conversations__post", json!({"conversation": "aside", "message": link}));
    says(call(&mut other, "inspect", &at("aside"), json!({})), &["Nobody sent the link"]);
    project.run(&format!("conversation send aside look --link {link}")).ok();
    says(call(&mut other, "inspect", &at("aside"), json!({})), &["No applet was presented in aside"]);

    project.run("conversation remove team other").ok();
    for tool in ["inspect", "logs", "status", "open"] {
        assert_eq!(refusal(&call(&mut other, tool, &at("team"), json!({}))), "not_member");
    }
}

#[test]
fn an_applet_has_its_own_storage_and_files_and_nothing_else() {
    let Some(_) = program("chromium") else { return };
    let (project, listener) = (Project::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    for name in ["A", "B"] {
        project.write(
            &format!("{name}.noodlet/noodlet.json"),
            r#"{"title": "Empty", "width": 300, "height": 200}"#,
        );
        project.write(
            &format!("{name}.noodlet/index.html"),
            format!("This is {name}, café<input aria-label=Word>"),
        );
    }
    project
        .write("outside.txt", "s3cret")
        .write("A.noodlet/.env", "s3cret")
        .write("A.noodlet/a b.txt", "inside");
    project.write("A.noodlet/worker.js", "console.warn('from a worker'); postMessage(0)");
    std::os::unix::fs::symlink("../outside.txt", project.path("A.noodlet/link.txt")).unwrap();
    let [a, b] = ["A", "B"].map(|name| json!({"from": "workspace", "folder": format!("{name}.noodlet")}));
    let mut bot = RawClient::new(&project);
    let mut eval = |applet: &Value, script: &str| {
        text(&call(&mut bot, "eval", applet, json!({"script": script}))).to_owned()
    };

    assert_ne!(eval(&a, "localStorage.own = 'a'; origin"), eval(&b, "origin"));
    assert_eq!(eval(&b, "localStorage.length"), "0");
    let (port, other) = (listener.local_addr().unwrap().port(), eval(&b, "location.href"));
    let file = project.path("outside.txt");
    let reads = format!(
        "await new Promise(done => (new Worker('worker.js').onmessage = done));
         await new Promise(done => (new WebSocket('ws://127.0.0.1:{port}').onerror = done));
         Promise.all(['a b.txt', '../outside.txt', '..%2Foutside.txt', '.env', 'link.txt', 'file://{}', {other},
            'http://127.0.0.1:{port}/'].map(url => fetch(url).then(got => got.ok ? got.text() : got.status, () => 0)))",
        file.display()
    );
    assert_eq!(eval(&a, &reads), r#"["inside",404,404,404,404,0,0,0]"#);
    eval(
        &a,
        &format!(
            "console.log('said', {{n: 1}}); setTimeout(() => missing()); location = 'http://127.0.0.1:{port}/'"
        ),
    );
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());

    let logs = call(&mut bot, "logs", &a, json!({}));
    says(
        logs,
        &["A.noodlet/worker.js:1: warning", "log: \"said {n: 1}\"", "ReferenceError", "has no network"],
    );
    says(call(&mut bot, "inspect", &a, json!({})), &["This is A, café"]);
    project.write("A.noodlet/index.html", "<script>document.write('Changed ' + localStorage.own)</script>");
    call(&mut bot, "restart", &a, json!({}));
    says(call(&mut bot, "inspect", &a, json!({})), &["Changed a"]);

    call(&mut bot, "inspect", &b, json!({}));
    call(&mut bot, "fill", &b, json!({"ref": "e2", "text": "ab"}));
    call(&mut bot, "key", &b, json!({"key": "Backspace"}));
    says(call(&mut bot, "inspect", &b, json!({})), &["value=\"a\""]);
    call(&mut bot, "screenshot", &b, json!({"output": "b.png"}));
    assert_eq!(std::fs::read(project.path("b.png")).unwrap()[16..24], [0, 0, 1, 44, 0, 0, 0, 200]);
    call(&mut bot, "close", &b, json!({}));
    says(call(&mut bot, "status", &b, json!({})), &["Not open"]);
}

#[test]
fn validation_gives_each_error_with_its_file_and_line() {
    let Some(_) = program("chromium") else { return };
    let project = Project::new();
    let page = "<link rel=stylesheet href=style.css>\n<script src=https://library.invalid/x.js></script>\n\
        <img src=lost.png>\n<script src=broken.js></script>\n<script>\nmissing()</script><p>Text<img src=huge.png>";
    for (name, content) in [
        ("noodlet.json", r#"{"title": "Bad"}"#),
        ("index.html", page),
        ("broken.js", "\n\nlet = ;"),
        ("style.css", "\np { background: url(gone.png) }"),
    ] {
        project.write(&format!("Bad.noodlet/{name}"), content);
    }
    project.write("Bad.noodlet/huge.png", vec![0; (32 << 20) + 1]);
    project.run("tool --bot coder applet validate --folder Bad.noodlet").expect(
        1,
        &[
            "Bad.noodlet/index.html:2: error: \"https://library.invalid/x.js\" cannot be loaded",
            "Bad.noodlet/index.html:3: error: \"lost.png\" is not a file",
            "Bad.noodlet/index.html:6: exception: \"ReferenceError",
            "Bad.noodlet/huge.png is over 32 MiB",
            "Bad.noodlet/broken.js:3: exception: \"SyntaxError",
            "Bad.noodlet/style.css:2: error: \"gone.png\"",
        ],
    );
}

#[test]
fn the_manual_does_what_it_shows() {
    if program("chromium").is_some() {
        follow("docs/applets.md");
    }
}
