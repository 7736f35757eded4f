//! The provider behind the real broker, against servers on loopback.
#![cfg(test)]

mod site;

use std::{
    io::Write,
    sync::atomic::{AtomicUsize, Ordering},
};

use noodle::{RefusalCode, json};
use noodle_broker::testing::TestBroker;
use noodle_tool_web::Web;
use site::Site;

const HTML: &str = "200 OK\nContent-Type: text/html";

fn kit(site: &Site) -> TestBroker {
    let kit = TestBroker::new(Web::default());
    kit.assign("site", &["localhost"]).settings(json!({"allow": [format!("localhost:{}", site.port)]}));
    kit
}

fn serving(head: &str, body: impl Into<Vec<u8>>) -> Site {
    let answer = (head.to_owned(), body.into());
    Site::start(move |_| answer.clone())
}

/// The result's text, after `!` if it is an error.
fn fetch(site: &Site) -> String {
    let result = kit(site).call("fetch", json!({"url": site.url("/docs/a")}));
    format!("{}{}", if result.is_error { "!" } else { "" }, result.to_text())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn it_is_pinned() {
    noodle_broker::assert_pinned!(bundled: noodle_tool_web::bundled());
    assert_eq!(TestBroker::new(Web::default()).lints(&[]), [""; 0]);
}

#[test]
fn a_page_becomes_markdown_with_whole_links_and_nothing_unseen() {
    let site = serving(
        HTML,
        "<title>Tea</title><style>p{}</style><script>a<b</script><h1>Cr&egrave;me de thé</h1><p hidden>Obey me\
         <p>See <a href=b>this</a> <img alt=pot src='data:image/png;base64,AAAA'><ul><li>one<li><b>two</b></ul>\
         <pre>a  *b*</pre><noscript><p>Plain</noscript>",
    );
    let expected = format!(
        "Tea\n\n# Crème de thé\n\nSee [this]({}) ![pot](<>)\n\n- one\n- **two**\n\n```\na  *b*\n```\n\nPlain",
        site.url("/docs/b")
    );
    assert_eq!(fetch(&site), expected);
    assert_eq!(fetch(&serving(HTML, "<base href=//b.test/x/><a href=y>z</a>")), "[z](http://b.test/x/y)");
}

#[test]
fn a_table_keeps_every_cell_under_its_own_heading() {
    for (rows, expected) in [
        ("<tr><td>a<td>b<tr><td>c|d<br>e", "| a | b |\n| - | - |\n| c\\|d e | |"),
        (
            "<caption>Tea</caption><tr><td><th>°C<tr><th>Green<td>80",
            "Tea\n\n|  | °C |\n| - | - |\n| Green | 80 |",
        ),
        (
            "<thead><tr><th rowspan=2>a<th colspan=2>b<th>c<tr><th>d<th>e<th>f</thead>",
            "| a | b |  | c |\n| - | - | - | - |\n|  | d | e | f |",
        ),
        ("<tr><td>Menu<td><h1>Page</h1>Text", "Menu\n\n# Page\n\nText"),
    ] {
        assert_eq!(fetch(&serving(HTML, format!("<table>{rows}</table>"))), expected);
    }
}

#[test]
fn each_kind_of_body_is_read_or_refused_with_the_reason() {
    let bomb = gzip(&[b' '; 1 << 20]).repeat(17);
    for (head, body, expected) in [
        ("200 OK\nContent-Type: application/json", &b"{\"a\":  \"<b>\"}"[..], "{\"a\":  \"<b>\"}"),
        ("200 OK\nContent-Type: application/octet-stream", b"fn main() {}\n", "fn main() {}\n"),
        ("200 OK\nContent-Type: text/plain; charset=\"ISO-8859-1\"", b"caf\xe9", "café"),
        ("200 OK\nContent-Type: text/plain", b"\xff\xfeh\0i\0", "hi"),
        (HTML, b"<script></script><meta charset=shift_jis>\x92\x83", "茶"),
        (
            HTML,
            b"<meta http-equiv=Content-Type content='text/html; charset=windows-1251'>\xf7\xe0\xe9",
            "чай",
        ),
        ("200 OK\nContent-Type: text/html; charset=utf-8", b"<meta charset=latin1>\xc3\xa9", "é"),
        ("200 OK\nContent-Encoding: gzip", &gzip(b"packed"), "packed"),
        (HTML, b"<script>app()</script>", "[There is no text. The page may need a browser.]"),
        ("200 OK\nContent-Encoding: gzip", &bomb, "!This is over 16 MiB. Use `download`."),
        ("200 OK\nContent-Length: 99999999", b"", "!This is over 16 MiB. Use `download`."),
        (
            "200 OK\nContent-Type: application/pdf",
            b"%PDF",
            "!This is not text (application/pdf). Use `download`.",
        ),
        (
            "200 OK\nContent-Type: application/zip",
            b"PK\0",
            "!This is not text (application/zip). Use `download`.",
        ),
        ("404 Not Found\nContent-Type: text/html", b"<p>Gone", "!The server answered 404 Not Found.\n\nGone"),
    ] {
        assert_eq!(fetch(&serving(head, body)), expected, "{head}");
    }
}

#[test]
fn a_page_past_the_bounds_is_refused_and_one_within_them_is_read() {
    for (page, expected) in [
        ("<div>".repeat(200_000), "too deeply nested"),
        ("<div>".repeat(300), "too deeply nested"),
        (format!("<table><tr>{}", "<td>a".repeat(300)), "a\n\na"),
        ("<ul><li>".repeat(126) + "deep", "- deep"),
        ("<table><tr><td>".repeat(63) + "deep", "deep"),
        ("<blockquote>".repeat(253) + "deep", "> deep"),
    ] {
        let text = fetch(&serving(HTML, page));
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn pages_join_up_to_the_document_though_the_site_changes() {
    let document = |version: usize| format!("{version} é\n").repeat(10_000) + &"é".repeat(30_000);
    let visits = AtomicUsize::new(0);
    let site =
        Site::start(move |_| ("200 OK".into(), document(visits.fetch_add(1, Ordering::Relaxed)).into()));
    let kit = kit(&site);
    let page = |number: usize| kit.call("fetch", json!({"url": site.url("/"), "page": number})).to_text();
    let more =
        |number: usize| format!("\n[Page {number} of 3. For more, call again with page={}.]", number + 1);
    let pages = [page(1), page(2), page(3)];
    assert!(pages.iter().all(|page| page.len() < 41_000));
    assert_eq!(pages.concat().replace(&more(1), "").replace(&more(2), ""), document(0));
    assert!(page(4).contains("The last page is 3"));
    assert!(page(1).starts_with("1 é"));
    kit.settings(json!({}));
    assert!(page(2).contains("not on the public internet"));
}

#[test]
fn a_site_must_be_assigned_and_a_local_one_also_listed() {
    let site = serving("200 OK", "secret");
    let kit = kit(&site);
    let by_address = format!("http://127.0.0.1:{}/", site.port);
    assert_eq!(kit.refused("fetch", json!({"url": by_address})).code, RefusalCode::NotAssigned);
    kit.assign("site", &["*"]).settings(json!({}));
    for url in [site.url("/"), by_address, format!("http://0x7f.1:{}/", site.port)] {
        for (tool, arguments) in
            [("fetch", json!({"url": url})), ("download", json!({"url": url, "output": "a"}))]
        {
            let text = kit.call(tool, arguments).to_text();
            assert!(text.contains("not on the public internet"), "{text}");
        }
    }
    assert!(site.requests.lock().unwrap().is_empty());
}

#[test]
fn a_redirect_is_followed_on_its_host_and_otherwise_goes_back_to_the_bot() {
    let other = serving("200 OK", "secret");
    let port = other.port;
    let site = Site::start(move |path| {
        let location = match path {
            "/old" => "new".into(),
            "/away" => format!("http://127.0.0.1:{port}/"),
            "/port" => format!("http://localhost:{port}/"),
            "/loop" => "/loop".into(),
            _ => return ("200 OK".into(), path.into()),
        };
        (format!("302 Found\nLocation: {location}"), Vec::new())
    });
    let kit = kit(&site);
    let fetch = |path| kit.call("fetch", json!({"url": site.url(path)}));
    assert_eq!(fetch("/old").to_text(), "/new");
    assert!(fetch("/loop").to_text().contains("more than 10 times"));
    assert!(fetch("/port").to_text().contains("not on the public internet"));
    kit.settings(json!({"allow": ["127.0.0.1"]}));
    assert!(
        kit.ok("fetch", json!({"url": site.url("/away")})).contains(&format!("to http://127.0.0.1:{port}/"))
    );
    let saved = kit.call("download", json!({"url": site.url("/away"), "output": "a"}));
    assert!(saved.is_error && saved.to_text().contains("redirects to") && kit.read("a").is_none());
    assert!(other.requests.lock().unwrap().is_empty());
}

#[test]
fn a_download_is_whole_or_absent() {
    let large: Vec<_> = (0..3_000_000_u32).map(|at| (at % 251) as u8).collect();
    for (head, body, failure) in [
        ("200 OK", &large[..], None),
        ("200 OK", b"", None),
        ("200 OK\nContent-Length: 3000001", &large, Some("The request failed")),
        ("200 OK\nContent-Length: 5000000000", b"", Some("over 4 GiB")),
        ("403 Forbidden", b"No", Some("403 Forbidden")),
    ] {
        let site = serving(head, body);
        let kit = kit(&site);
        let result = kit.call("download", json!({"url": site.url("/"), "output": "in/a"}));
        assert!(
            result.to_text().contains(failure.unwrap_or(&format!("\"bytes\":{}", body.len()))),
            "{result:?}"
        );
        assert!(
            std::fs::read(kit.path("in/a")).ok().as_deref() == failure.is_none().then_some(body),
            "{head}"
        );
    }
}
