//! An operator's marks on a schema that has none.

use noodle_policy::{Overlay, ToolPolicy};
use noodle_schemas::{Access, Mark, Tool};
use serde_json::{Value, json};

use crate::rig::*;

fn schema() -> Value {
    let text = json!({"type": "string"});
    object(json!({
        "owner?": text, "repo?": text, "number?": {"type": "number"}, "root?": text, "url?": text,
        "fallback?": {"type": "string", "default": "theirs"},
        "files?": {"type": "array", "items": text},
        "items?": {"type": "array", "items": object(json!({"owner?": text, "repo?": text}))},
        "loose?": {"type": ["string", "array"]},
    }))
}

fn resource(at: &[&str]) -> Overlay {
    Overlay::new(Mark::Resource { kind: "repo".into() }, at)
}

fn optional(overlay: Overlay) -> Overlay {
    Overlay { optional: true, ..overlay }
}

fn overlaid(overlays: &[Overlay]) -> ToolPolicy {
    load_with(&schema(), overlays, Vec::new()).unwrap()
}

#[test]
fn a_composite_id_is_given_whole_and_no_part_has_a_slash() {
    let policy = overlaid(&[resource(&["/owner", "/repo"])]);
    assert_eq!(
        cel(&policy),
        [r#"has(args.owner) && has(args.repo) && assigned("repo", args.owner, args.repo)"#]
    );
    assert_calls(
        &policy,
        [
            (json!({"owner": "acme", "repo": "docs-v2"}), "allow"),
            (json!({"owner": "acme", "repo": "web"}), "NotAssigned /repo"),
            (json!({"owner": "acme/api", "repo": ""}), "InvalidArguments /owner"),
            (json!({"owner": "acme", "repo": "docs-a/../web"}), "InvalidArguments /repo"),
            (json!({"owner": "acme"}), "InvalidArguments /repo"),
            (json!({}), "InvalidArguments /owner"),
            (json!({"owner": "acme", "repo": "api", "Repo": "web"}), "InvalidArguments /Repo"),
        ],
    );
    assert_eq!(
        prepare(&policy, json!({"owner": "acme", "repo": "api"})).unwrap().named()[0].value,
        "acme/api"
    );
    assert!(policy.marks()[0].required);
}

#[test]
fn an_optional_mark_checks_the_value_or_its_default() {
    let policy = overlaid(&[optional(resource(&["/owner", "/repo"])), optional(resource(&["/number"]))]);
    assert_calls(
        &policy,
        [
            (json!({}), "allow"),
            (json!({"repo": "api"}), "InvalidArguments /owner"),
            (json!({"number": 42.0}), "allow"),
            (json!({"number": "43"}), "NotAssigned /number"),
            (json!({"number": 42.5}), "InvalidArguments /number"),
        ],
    );
    assert_calls(&overlaid(&[optional(resource(&["/fallback"]))]), [(json!({}), "NotAssigned /fallback")]);
}

#[test]
fn pointers_that_share_a_list_pair_up_by_item() {
    let policy = overlaid(&[optional(resource(&["/items/*/owner", "/items/*/repo"]))]);
    let (good, bad) = (json!({"owner": "acme", "repo": "api"}), json!({"owner": "api", "repo": "acme"}));
    assert_calls(
        &policy,
        [
            (json!({}), "allow"),
            (json!({"items": [good, {}, good]}), "allow"),
            (json!({"items": [good, bad]}), "NotAssigned /items/1/repo"),
            (json!({"items": [good, {"repo": "api"}]}), "InvalidArguments /items/1/owner"),
        ],
    );
    assert_calls(
        &overlaid(&[optional(resource(&["/owner", "/files/*"]))]),
        [
            (json!({}), "allow"),
            (json!({"owner": "acme", "files": ["api", "web"]}), "NotAssigned /files/1"),
            (json!({"owner": "other"}), "InvalidArguments /files"),
            (json!({"files": ["api"]}), "InvalidArguments /owner"),
        ],
    );
}

#[test]
fn a_value_of_another_type_cannot_slip_past() {
    assert_calls(
        &overlaid(&[optional(resource(&["/loose"]))]),
        [(json!({"loose": ["theirs"]}), "InvalidArguments /loose")],
    );
    assert_calls(
        &overlaid(&[optional(resource(&["/loose/*"]))]),
        [(json!({"loose": "theirs"}), "InvalidArguments /loose")],
    );
}

#[test]
fn a_relative_path_starts_from_its_base_once() {
    let files =
        |access| Overlay { base: Some("/root".into()), ..Overlay::new(Mark::File(access), &["/files/*"]) };
    let policy = overlaid(&[
        files(Access::Read),
        files(Access::Write),
        Overlay::new(Mark::File(Access::Read), &["/root"]),
    ]);
    let prepared = prepare(&policy, json!({"root": "/ws/lib", "files": ["a", "/ws/b"]})).unwrap();
    assert_eq!(prepared.arguments(), &json!({"root": "lib", "files": ["lib/a", "b"]}));
    assert_calls(
        &policy,
        [
            (json!({"root": "/ws", "files": [".env"]}), "Hidden /files/0"),
            (json!({"root": "lib", "files": ["a", "../../b"]}), "OutsideWorkspace /files/1"),
            (json!({"root": "/etc", "files": []}), "OutsideWorkspace /root"),
            (json!({"root": "lib"}), "InvalidArguments /files"),
        ],
    );
}

#[test]
fn a_url_is_forwarded_as_it_was_parsed() {
    let policy = overlaid(&[Overlay::new(Mark::Url { kind: "site".into() }, &["/url"])]);
    assert_eq!(
        prepare(&policy, json!({"url": "https://EXAMPLE.com\\a"})).unwrap().arguments()["url"],
        "https://example.com/a"
    );
    assert_calls(
        &policy,
        [
            (json!({"url": "https://example.org"}), "NotAssigned /url"),
            (json!({"url": "file:///a"}), "InvalidArguments /url"),
        ],
    );
}

#[test]
fn an_overlay_that_does_not_fit_says_why() {
    let cases = [
        (resource(&["/owner", "/rpeo"]), false, "did you mean `repo`?"),
        (resource(&["/owner/*"]), false, "no such parameter"),
        (resource(&["owner"]), false, "not a JSON pointer"),
        (resource(&["/files"]), true, "add `/*`"),
        (resource(&["/files/*", "/items/*/repo"]), true, "do not pair up"),
        (resource(&[]), true, "needs a pointer"),
        (Overlay::new(Mark::File(Access::Read), &["/owner", "/repo"]), true, "only a resource has several"),
        (Overlay::new(Mark::Conversation, &["/owner"]), true, "a resource, a URL, or a path"),
    ];
    for (overlay, fits, expected) in cases {
        assert_eq!(overlay.fits(&Tool::new("t", "", schema())), fits, "{overlay:?}");
        let error = load_with(&schema(), &[overlay], Vec::new()).unwrap_err()[0].to_string();
        assert!(error.contains(expected), "{error}");
    }
}
