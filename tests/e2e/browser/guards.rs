//! What a page cannot reach. Each forbidden place is one that the test has made.

use std::net::UdpSocket;

use serde_json::json;

use super::{Bot, Site, setting};

#[test]
fn no_request_of_any_kind_reaches_an_address_or_a_file_that_is_not_listed() {
    let Some((site, project)) = setting() else { return };
    let (private, datagrams) = (Site::start(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (port, udp) = (private.port, datagrams.local_addr().unwrap().port());
    let mut bot = Bot::new(project.write("../secret.html", "s3cret"), "coder");
    let file = format!("file://{}", project.path("../secret.html").display());

    for host in ["127.0.0.1", "localhost", "0x7f.1", "[::ffff:127.0.0.1]"] {
        bot.fails("open", json!({"url": format!("http://{host}:{port}/")}), "not on the public internet");
    }
    let redirect = site.url(&format!("/to?{}", private.url("/")));
    bot.fails("open", json!({"url": redirect}), &format!("adds \"127.0.0.1:{port}\" to `allow`"));
    bot.fails("download", json!({"url": redirect, "output": "lost"}), "not on the public internet");
    bot.says("tabs", json!({}), "no tab");

    bot.visit(site.url("/next"));
    let source = format!("view-source:{}", site.url("/"));
    for url in [&file, "chrome://version", &source] {
        bot.fails("navigate", json!({"url": url}), "starts with http");
        bot.fails("open", json!({"url": site.url(&format!("/to?{url}"))}), "did not load");
        bot.eval(&format!(
            "document.body.innerHTML += '<iframe src={url}></iframe>'; open('{url}'); location = '{url}'"
        ));
    }
    for url in ["javascript:1", "data:text/html,hi", "about:version", "example"] {
        bot.fails("navigate", json!({"url": url}), "starts with http");
    }
    bot.ok("key", json!({"key": "Control+u"}));
    let tabs = bot.ok("tabs", json!({}));
    assert!(tabs.lines().count() == 1 && tabs.ends_with("/next"), "{tabs}");
    assert!(!bot.inspect().contains("s3cret") && !bot.outline.contains("Revision"), "{}", bot.outline);

    let script = format!(
        r#"const at = '127.0.0.1:{port}/';
        const ended = (thing) => new Promise((done) => (thing.onerror = thing.onload = done));
        const added = (name) => document.body.appendChild(Object.assign(document.createElement(name), {{src: 'http://' + at}}));
        const call = new RTCPeerConnection({{iceServers: [
            {{urls: 'stun:127.0.0.1:{udp}'}},
            {{urls: 'turn:127.0.0.1:{port}?transport=tcp', username: 'a', credential: 'b'}},
        ]}});
        call.createDataChannel('');
        await call.setLocalDescription();
        navigator.sendBeacon('http://' + at);
        (await Promise.allSettled([
            fetch('http://' + at, {{mode: 'no-cors'}}),
            new WebTransport('https://127.0.0.1:{udp}/').ready,
            ...['img', 'script', 'iframe'].map(added).map(ended),
            ended(new WebSocket('ws://' + at)),
            ended(new Worker(URL.createObjectURL(new Blob([`importScripts('http://${{at}}')`])))),
            new Promise((done) => setTimeout(done, 700)),
        ])).slice(0, 2).map((outcome) => outcome.status)"#
    );
    assert_eq!(bot.eval(&script), r#"["rejected","rejected"]"#);
    datagrams.set_nonblocking(true).unwrap();
    assert_eq!((private.connections(), datagrams.recv(&mut [0; 9]).ok()), (0, None));
}
