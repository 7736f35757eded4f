//! The example providers, through the real broker.

use noodle::{RefusalCode, json};
use noodle_broker::{assert_pinned, testing::TestBroker};
use noodle_examples::{Greeter, Studio};

#[test]
fn schemas_checks_and_skills_are_pinned() {
    assert_pinned!(Greeter);
    assert_pinned!(Studio);
}

fn studio() -> TestBroker {
    let kit = TestBroker::new(Studio);
    kit.assign("easel", &["small"]).assign("site", &["*.example.com"]).write("a.txt", "art\n");
    kit.join("critics").send_link("critics", "https://example.com/brief");
    kit
}

#[test]
fn every_mark_lets_through_what_the_bot_may_do() {
    let kit = studio();
    assert_eq!(kit.ok("easels", json!({})), r#"{"easels":[{"id":"small","width":20}]}"#);
    kit.ok("paint", json!({"easel": "small", "text": "Hi", "output": "new/b.txt", "border": "2"}));
    kit.ok("credit", json!({"poster": "a.txt", "source": "HTTPS://Art.Example.com:443/x/../y"}));
    assert_eq!(kit.read("a.txt").unwrap(), "art\nAfter https://art.example.com/y\n");
    assert_eq!(kit.ok("measure", json!({"paths": ["a.txt", "new"]})), r#"{"lines":7}"#);
    kit.ok("show", json!({"conversation": "critics", "poster": "a.txt", "message": "", "reply": {"link": "https://example.com/brief"}}));
    assert_eq!(kit.posts("critics")[0].attachment.as_ref().unwrap().filename, "a.txt");
    kit.ok("tidy", json!({"action": "rename", "from": "new/b.txt", "to": "c.txt"}));
    kit.ok("tidy", json!({"action": "discard", "poster": "a.txt"}));
    assert_eq!(kit.ok("browse", json!({"folder": "."})), "c.txt");
}

#[test]
fn every_mark_refuses_the_rest_and_points_at_it() {
    use RefusalCode::*;
    let kit = studio();
    let show = |conversation, reply| json!({"conversation": conversation, "poster": "a.txt", "message": "", "reply": reply});
    for (tool, arguments, code, pointer) in [
        ("paint", json!({"easel": "large", "text": "Hi", "output": "b"}), NotAssigned, "/easel"),
        (
            "paint",
            json!({"easel": "small", "text": "Hi", "output": "b", "border": 5}),
            CheckFailed,
            "/border",
        ),
        ("paint", json!({"easel": "small", "text": "Hi", "output": "a.txt"}), File, "/output"),
        (
            "credit",
            json!({"poster": "a.txt", "source": "https://a.example.com@example.org/"}),
            NotAssigned,
            "/source",
        ),
        ("measure", json!({"paths": ["a.txt", "../b"]}), OutsideWorkspace, "/paths/1"),
        ("tidy", json!({"action": "discard", "poster": ".git/config"}), Protected, "/poster"),
        ("show", show("others", json!({"link": "https://example.com/brief"})), NotMember, "/conversation"),
        ("show", show("critics", json!({"link": "https://example.com/other"})), NotPosted, "/reply/link"),
        ("show", show("critics", json!(null)), CheckFailed, ""),
    ] {
        let refusal = kit.refused(tool, arguments);
        assert_eq!((refusal.code, refusal.pointer.as_str()), (code, pointer), "{tool}: {refusal}");
    }
}
