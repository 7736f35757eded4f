//! What `prepare` changes, what it leaves alone, and how it words a refusal.

use serde_json::{Value, json};

use crate::rig::*;

fn schema() -> Value {
    object(json!({
        "user?": {"type": "array", "items": {"type": "string", "format": "noodle-resource", "noodle/kind": "user"}},
        "page?": object(json!({"url": {"type": "string", "format": "noodle-url", "noodle/kind": "site"}})),
        "paths?": {"type": "array", "items": file()},
        "limit?": {"type": "integer", "minimum": 1},
        "ratio?": {"type": "number"},
        "draft?": {"type": "boolean"},
        "labels?": {"type": "array", "items": {"type": "string"}},
        "inner?": {"anyOf": [object(json!({"n": {"type": "integer"}})), {"type": "null"}]},
        "either?": {"type": ["string", "integer"]},
        "width?": {"anyOf": [{"type": "integer"}, {"const": "auto"}]},
    "action?": {"oneOf": [object(json!({"kind": {"const": "copy"}, "to": file()})), object(json!({"kind": {"const": "stop"}}))]},
    "since?": {"type": "string"},
        "state?": {"enum": ["open", "closed"]},
        "free?": {"type": "object"},
        "open?": {"type": "object", "properties": {"key": {}}, "additionalProperties": true},
    }))
}

#[test]
fn slips_are_undone_and_valid_values_are_kept() {
    let cases = [
        (json!(null), json!({})),
        (json!(r#"{"limit": "5"}"#), json!({"limit": 5})),
        (
            json!({"limit": "5", "ratio": "0.5", "draft": "true"}),
            json!({"limit": 5, "ratio": 0.5, "draft": true}),
        ),
        (json!({"limit": 5.0, "ratio": 5.0}), json!({"limit": 5, "ratio": 5.0})),
        (json!({"limit": "9007199254740993"}), json!({"limit": 9_007_199_254_740_993_u64})),
        (json!({"limit": u64::MAX}), json!({"limit": u64::MAX})),
        (
            json!({"labels": "[\"bug\"]", "inner": "{\"n\": \"1\"}"}),
            json!({"labels": ["bug"], "inner": {"n": 1}}),
        ),
        (json!({"since": null, "inner": null}), json!({"inner": null})),
        (
            json!({"either": "5", "since": "true", "limit": "1"}),
            json!({"either": "5", "since": "true", "limit": 1}),
        ),
        (json!({"width": "5"}), json!({"width": 5})),
        (json!({"user": ["ADA"], "paths": ["/ws/./a"]}), json!({"user": ["ada"], "paths": ["a"]})),
        (
            json!({"page": {"url": " HTTPS://Example.com.:443/a/../b"}}),
            json!({"page": {"url": "https://example.com/b"}}),
        ),
        (
            json!({"free": {"a": {"b": null}}, "open": {"other": 1}}),
            json!({"free": {"a": {"b": null}}, "open": {"other": 1}}),
        ),
    ];
    let policy = load(&schema());
    for (given, expected) in cases {
        assert_eq!(
            prepare(&policy, given.clone()).map(|prepared| prepared.into_parts().0),
            Ok(expected),
            "{given}"
        );
    }
}

#[test]
fn a_refusal_names_the_argument_and_what_to_change() {
    let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    let cases = [
        (json!([]), "The input must be an object, and is a list."),
        (json!({"limit": "five"}), r#"The argument "/limit" must be an integer, and is a string."#),
        (json!({"limit": "1.5"}), r#"The argument "/limit" must be an integer, and is a string."#),
        (json!({"limit": 0}), r#"The argument "/limit" is not valid: it is less than the minimum of 1."#),
        (
            json!({"limt": 1}),
            r#"The argument "/limt" is not one that this tool takes. Did you mean "limit"?"#,
        ),
        (json!({"inner": {}}), r#"The argument "/inner/n" is required."#),
        (json!({"inner": {"n": null}}), r#"The argument "/inner/n" must be an integer, and is null."#),
        (json!({"inner": 1}), r#"The argument "/inner" must be an object or null, and is an integer."#),
        (
            json!({"inner": {"n": 1, "extra": 2}}),
            r#"The argument "/inner/extra" is not one that this tool takes. Leave it out, or use one of: n."#,
        ),
        (json!({"width": "wide"}), r#"The argument "/width" must be "auto", or an integer."#),
        (
            json!({"action": {"kind": "cpy", "to": "a"}}),
            r#"The argument "/action/kind" must be one of "copy", "stop"."#,
        ),
        (json!({"state": "shut"}), r#"The argument "/state" must be one of "open", "closed"."#),
        (
            json!({"since": "a", "Since": "b"}),
            r#"The argument "/Since" differs only in case from "since". Send that one alone."#,
        ),
        (json!({"open": {"\u{212a}ey": 1}}), "differs only in case"),
        (
            parse(r#"{"limit": 18446744073709551617}"#),
            r#"The argument "/limit" is too large a number to keep its digits."#,
        ),
        (
            parse(r#"{"free": {"id": [-9223372036854775809]}}"#),
            r#"The argument "/free/id/0" is too large a number"#,
        ),
        (json!({"limit": "18446744073709551617"}), r#"The argument "/limit""#),
    ];
    let policy = load(&schema());
    for (given, expected) in cases {
        let message = refusal(&policy, given.clone()).message;
        assert!(message.contains(expected), "{given}: {message}");
    }
}

#[test]
fn a_tool_without_checks_takes_what_its_schema_takes() {
    let schema = object(json!({"a?": {"type": "string"}}));
    assert_calls(&load(&schema), [(json!({"b": 1}), "allow")]);
    assert_calls(
        &load_with(&schema, &[], deny("bot == 'x'")).unwrap(),
        [(json!({"b": 1}), "InvalidArguments /b")],
    );
    let closed = load(&with(schema, "additionalProperties", false.into()));
    assert!(refusal(&closed, json!({"A": 1})).message.ends_with(r#"Did you mean "a"?"#));
}

#[test]
fn a_value_that_is_valid_under_one_branch_is_not_coerced_for_another() {
    let loose = json!({"anyOf": [object(json!({"n": {"type": "integer"}})), {"type": "object"}]});
    let policy = load(&object(json!({"limit": {"type": "integer"}, "loose": loose})));
    let prepared = prepare(&policy, json!({"limit": 5.0, "loose": {"n": "1"}})).unwrap();
    assert_eq!(prepared.arguments(), &json!({"limit": 5, "loose": {"n": "1"}}));
}

#[test]
fn marked_values_are_named_as_they_will_be_sent() {
    let prepared = prepare(&load(&schema()), json!({"user": ["ADA"], "paths": ["./a", "/b"]})).unwrap();
    let named: Vec<_> =
        prepared.named().iter().map(|named| (&*named.pointer, named.mark.format(), &*named.value)).collect();
    assert_eq!(
        named,
        [
            ("/user/0", "noodle-resource", "ada"),
            ("/paths/0", "noodle-file", "a"),
            ("/paths/1", "noodle-file", "/b")
        ]
    );
}

#[test]
fn a_refusal_never_repeats_a_huge_value() {
    let huge = "x".repeat(1 << 20);
    let policy = load(&schema());
    let cases = [
        json!({"user": [huge]}),
        json!({"limit": huge}),
        json!({"state": huge}),
        json!({&huge: 1}),
        json!({"page": {"url": huge}}),
    ];
    for arguments in cases {
        let refused = refusal(&policy, arguments);
        assert!(refused.message.len() < 1000 && refused.pointer.len() < 2000);
    }
}
