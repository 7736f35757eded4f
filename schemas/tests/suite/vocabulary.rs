//! Marks, ids, tools and results as Rust types.

use noodle_schemas::{
    Access, Activation, Annotations, BotId, Content, Mark, Object, Post, ProviderId, Refusal, RefusalCode,
    ToolResult, integer_range,
};
use serde_json::{from_value, json};

#[test]
fn every_mark_reads_back_as_it_was_written() {
    let named = [Mark::Resource { kind: "a".into() }, Mark::Url { kind: "b".into() }];
    let plain = [Mark::Conversation, Mark::ConversationLink];
    for mark in named.into_iter().chain(plain).chain(Access::ALL.map(Mark::File)) {
        let mut schema = Object::new();
        mark.write_to(&mut schema);
        assert_eq!(Mark::of(&schema), Ok(Some(mark)));
    }
}

#[test]
fn a_malformed_mark_is_an_error_that_names_the_fix() {
    for (schema, fix) in [
        (json!({"format": "noodle-resorce"}), "use noodle-resource"),
        (json!({"format": "noodle-url"}), "needs a string under \"noodle/kind\""),
        (json!({"format": "noodle-file", "noodle/access": "all"}), "use read, write"),
        (json!({"Noodle_kind": "repo"}), "means nothing here"),
    ] {
        let error = Mark::of(schema.as_object().unwrap()).unwrap_err().to_string();
        assert!(error.contains(fix), "{error}");
    }
}

#[test]
fn ids_are_safe_in_paths() {
    let long = "a".repeat(65);
    for bad in ["", ".", "..", "a/b", "-a", "a b", "é", &long] {
        assert!(bad.parse::<BotId>().is_err() && bad.parse::<ProviderId>().is_err(), "{bad}");
    }
    assert_eq!("Coder_2".parse::<BotId>().unwrap().as_str(), "Coder_2");
    assert!("Coder_2".parse::<ProviderId>().is_err());
}

#[test]
fn activations_print_as_they_parse() {
    for text in ["always", "assigned:browser", "granted:provider/web"] {
        assert_eq!(text.parse::<Activation>().unwrap().to_string(), text);
    }
}

#[test]
fn a_tool_that_says_nothing_is_taken_to_be_destructive() {
    let silent = Annotations::default();
    assert!(silent.destructive() && silent.open_world() && !silent.read_only() && !silent.idempotent());
    assert!(!Annotations { read_only_hint: Some(true), ..silent }.destructive());
}

#[test]
fn a_refusal_survives_the_wire() {
    let refusal = Refusal::new(RefusalCode::NotAssigned, "Use another.").at("/repo").by("assigned(…)");
    let received: ToolResult = from_value(json!(ToolResult::from(refusal.clone()))).unwrap();
    assert!(received.is_error);
    assert_eq!(received.refusal(), Some(refusal));
}

#[test]
fn results_have_the_shape_of_mcp() {
    let post = Post::new("hi").attach("a.txt", "text/plain", *b"abc");
    assert_eq!(
        json!(ToolResult::from(Content::image(b"abc", "image/png")).with_post(post)),
        json!({
            "content": [{"type": "image", "data": "YWJj", "mimeType": "image/png"}],
            "_meta": {"noodle/post": {
                "message": "hi",
                "attachment": {"filename": "a.txt", "mediaType": "text/plain", "data": "YWJj"},
            }},
        })
    );
    let audio = json!({"type": "audio", "data": "", "mimeType": "audio/wav"});
    assert_eq!(json!(from_value::<Content>(audio.clone()).unwrap()), audio);
}

#[test]
fn integer_formats_have_the_range_of_their_type() {
    assert_eq!(integer_range("int8"), Some((-128, 127)));
    assert_eq!(integer_range("uint32"), Some((0, u32::MAX.into())));
    assert_eq!(integer_range("int64"), Some((i64::MIN, i64::MAX.unsigned_abs())));
    assert_eq!(integer_range("interval"), None);
}
