//! What marks and authors' checks compile to, in every shape of schema, and what the result decides.

use serde_json::{Value, json};

use crate::rig::*;

fn conversation() -> Value {
    json!({"type": "string", "format": "noodle-conversation"})
}

fn link() -> Value {
    json!({"type": "string", "format": "noodle-conversation-link"})
}

fn checked(schema: Value, check: &str) -> Value {
    with(schema, "noodle/checks", json!([{"check": check}]))
}

#[test]
fn each_mark_has_its_own_question_and_refusal() {
    let site = json!({"type": "string", "format": "noodle-url", "noodle/kind": "site"});
    let policy = load(&object(
        json!({"link": link(), "repo": repo(), "page": site, "path": file(), "chat": conversation()}),
    ));
    assert_eq!(
        cel(&policy),
        [
            r#"assigned("repo", args.repo)"#,
            r#"assigned("site", host(args.page))"#,
            "in_workspace(args.path)",
            "member(args.chat)",
            "posted(args.chat, args.link)"
        ]
    );
    let good = json!({"repo": "mine", "page": "https://example.com/", "path": "a", "chat": "team", "link": "https://a.example/"});
    let but = |key, value: &str| with(good.clone(), key, value.into());
    assert_calls(
        &policy,
        [
            (good.clone(), "allow"),
            (but("repo", "theirs"), "NotAssigned /repo"),
            (but("path", "/etc/passwd"), "OutsideWorkspace /path"),
            (but("path", "./.env"), "Hidden /path"),
            (but("chat", "other"), "NotMember /chat"),
            (but("link", "https://b.example/"), "NotPosted /link"),
            (but("page", "HTTP://EXAMPLE.com.:8080"), "allow"),
            (but("page", "https://serde.docs.rs"), "allow"),
            (but("page", "https://BÜCHER.example"), "allow"),
            (but("page", "https://example.com@evil.example/"), "NotAssigned /page"),
            (but("page", "https://evil.example\\@example.com/"), "NotAssigned /page"),
            (but("page", "ftp://example.com/"), "InvalidArguments /page"),
            (but("page", "example.com"), "InvalidArguments /page"),
        ],
    );
    let refused = refusal(&policy, but("repo", "theirs"));
    assert_eq!(refused.message, r#"The repo "theirs" is not assigned to you. Use one that is."#);
    assert_eq!(refused.check.as_deref(), Some(r#"assigned("repo", args.repo)"#));
}

#[test]
fn marks_apply_in_lists_maps_and_tuples() {
    let policy = load(&object(json!({
        "files?": {"type": "array", "items": object(json!({"path": file()}))},
        "grid?": {"type": "array", "items": {"type": "array", "items": repo()}},
        "by?": {"type": "object", "properties": {"note": {}}, "patternProperties": {"^f_": file()}, "additionalProperties": repo()},
        "pair?": {"type": "array", "prefixItems": [{"type": "integer"}, file()], "items": repo()},
    })));
    assert_eq!(
        cel(&policy),
        [
            "!has(args.files) || args.files.all(item, in_workspace(item.path))",
            r#"!has(args.grid) || args.grid.all(item, item.all(item2, assigned("repo", item2)))"#,
            r#"!has(args.by) || args.by.all(key, !key.matches("^f_") || in_workspace(args.by[key]))"#,
            r#"!has(args.by) || args.by.all(key, key == "note" || key.matches("^f_") || assigned("repo", args.by[key]))"#,
            "!has(args.pair) || size(args.pair) <= 1 || in_workspace(args.pair[1])",
            r#"!has(args.pair) || skip(args.pair, 2).all(item, assigned("repo", item))"#,
        ]
    );
    assert_calls(
        &policy,
        [
            (json!({}), "allow"),
            (
                json!({"files": [{"path": "a"}, {"path": "b"}, {"path": "/c"}, {"path": "d"}]}),
                "OutsideWorkspace /files/2/path",
            ),
            (json!({"grid": [["mine", "also"], [], ["mine", "x", "y"]]}), "NotAssigned /grid/2/1"),
            (json!({"by": {"note": "x", "f_a": "a", "b": "mine"}}), "allow"),
            (json!({"by": {"note": "x", "f_a": "/a"}}), "OutsideWorkspace /by/f_a"),
            (json!({"by": {"note": "x", "a/b": "x", "c": "mine"}}), "NotAssigned /by/a~1b"),
            (json!({"pair": [1]}), "allow"),
            (json!({"pair": [1, "/a"]}), "OutsideWorkspace /pair/1"),
            (json!({"pair": [1, "a", "mine", "x"]}), "NotAssigned /pair/3"),
        ],
    );
}

#[test]
fn draft_seven_tuples_definitions_and_marks_beside_a_reference_work() {
    let mut schema = object(json!({
        "pair": {"type": "array", "items": [{"$ref": "#/definitions/a%20b"}], "additionalItems": file()},
        "beside": {"$ref": "#text", "format": "noodle-resource", "noodle/kind": "repo"},
    }));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["definitions"] = json!({"a b": repo(), "text": {"$id": "#text", "type": "string"}});
    assert_calls(
        &load(&schema),
        [
            (json!({"pair": ["mine", "a"], "beside": "mine"}), "allow"),
            (json!({"pair": ["x"], "beside": "mine"}), "NotAssigned /pair/0"),
            (json!({"pair": ["mine", "/a"], "beside": "mine"}), "OutsideWorkspace /pair/1"),
            (json!({"pair": [], "beside": "x"}), "NotAssigned /beside"),
        ],
    );
}

#[test]
fn an_optional_group_is_checked_when_it_is_there() {
    let group = json!({"anyOf": [{"$ref": "#/$defs/Shared"}, {"type": "null"}]});
    let definitions = json!({"Shared": object(json!({"chat": conversation(), "link": link()}))});
    let policy = load(&with(object(json!({"shared?": group})), "$defs", definitions));
    assert_eq!(
        cel(&policy),
        [
            "!has(args.shared) || member(args.shared.chat)",
            "!has(args.shared) || posted(args.shared.chat, args.shared.link)"
        ]
    );
    assert_calls(
        &policy,
        [
            (json!({}), "allow"),
            (json!({"shared": null}), "allow"),
            (json!({"shared": {"chat": "team", "link": "x"}}), "NotPosted /shared/link"),
            (json!({"shared": {"chat": "team"}}), "InvalidArguments /shared/link"),
        ],
    );
}

#[test]
fn a_tag_chooses_between_marks_on_one_name() {
    let variant = |tag: &str, target: Value| {
        object(json!({"type": {"type": "string", "const": tag}, "target": target}))
    };
    let policy = load(
        &json!({"oneOf": [variant("repo", repo()), variant("file", file()), variant("text", json!({"type": "string"}))]}),
    );
    assert_eq!(
        cel(&policy),
        [
            r#"args.type != "repo" || assigned("repo", args.target)"#,
            r#"args.type != "file" || in_workspace(args.target)"#
        ]
    );
    assert_calls(
        &policy,
        [
            (json!({"type": "repo", "target": "mine"}), "allow"),
            (json!({"type": "repo", "target": "a"}), "NotAssigned /target"),
            (json!({"type": "file", "target": "a"}), "allow"),
            (json!({"type": "text", "target": "/a"}), "allow"),
            (json!({"type": "url", "target": "a"}), "InvalidArguments /type"),
        ],
    );
}

#[test]
fn without_a_tag_every_branch_that_a_provider_could_pick_is_checked() {
    let marked = object(json!({"repo": repo(), "depth": {"type": "integer"}}));
    let policy = load(&object(
        json!({"source": {"anyOf": [object(json!({"name": {"type": "string"}})), marked, file()]}}),
    ));
    assert_calls(
        &policy,
        [
            (json!({"source": {"name": "x"}}), "allow"),
            (json!({"source": {"name": "x", "repo": "theirs"}}), "NotAssigned /source/repo"),
            (json!({"source": {"name": "x", "repo": ["theirs"]}}), "InvalidArguments /source/repo"),
            (json!({"source": {"repo": "mine", "depth": 1}}), "allow"),
            (json!({"source": "/etc"}), "OutsideWorkspace /source"),
        ],
    );
}

#[test]
fn conditional_and_combined_subschemas_keep_their_marks() {
    let mut schema = object(json!({"mode": {"type": "string"}, "at": {"type": "string"}}));
    schema["allOf"] = json!([object(json!({"repo": repo()}))]);
    schema["if"] = json!({"properties": {"mode": {"const": "file"}}});
    schema["then"] = json!({"properties": {"at": file()}});
    assert_calls(
        &load(&schema),
        [
            (json!({"mode": "web", "at": "/a", "repo": "mine"}), "allow"),
            (json!({"mode": "file", "at": "/a", "repo": "mine"}), "OutsideWorkspace /at"),
            (json!({"mode": "web", "at": "a", "repo": "x"}), "NotAssigned /repo"),
        ],
    );
}

#[test]
fn recursive_types_are_checked_at_every_depth() {
    let policy = load(&object(json!({"repo": repo(), "below?": {"type": "array", "items": {"$ref": "#"}}})));
    assert_eq!(cel(&policy), [r##"values_of("#").all(node, assigned("repo", node.repo))"##]);
    let nest = |leaf: &str| {
        (0..30).fold(
            json!({"repo": leaf}),
            |inner, _| json!({"repo": "mine", "below": [{"repo": "also"}, inner]}),
        )
    };
    assert_calls(
        &policy,
        [(nest("mine"), "allow"), (nest("x"), &format!("NotAssigned {}/repo", "/below/1".repeat(30)))],
    );
    assert_eq!((&*policy.marks()[0].pointer, policy.marks()[0].required), ("/**/repo", true));

    let definitions = json!({
        "A": object(json!({"b?": {"$ref": "#/$defs/B"}})),
        "B": object(json!({"path": file(), "a?": {"anyOf": [{"$ref": "#/$defs/A"}, {"type": "null"}]}})),
    });
    let mutual = load(&with(object(json!({"a": {"$ref": "#/$defs/A"}})), "$defs", definitions));
    assert_calls(
        &mutual,
        [(
            json!({"a": {"b": {"path": "a", "a": {"b": {"path": "/b", "a": null}}}}}),
            "OutsideWorkspace /a/b/a/b/path",
        )],
    );
}

#[test]
fn a_recursive_type_in_one_branch_leaves_another_branchs_value_alone() {
    let tree = object(json!({"repo": repo(), "next?": {"$ref": "#/$defs/Tree"}}));
    let branches =
        [json!({"$ref": "#/$defs/Tree"}), json!({"type": "string"})].map(|at| object(json!({"at": at})));
    let policy = load(&json!({"anyOf": branches, "$defs": {"Tree": tree}}));
    assert_calls(
        &policy,
        [(json!({"at": "x"}), "allow"), (json!({"at": {"repo": "x"}}), "NotAssigned /at/repo")],
    );
}

#[test]
fn text_from_a_schema_stays_text() {
    for key in [
        "a-b",
        "in",
        "true",
        "1st",
        "",
        "a\"] || true || args[\"",
        "\\",
        "\n// x",
        "é\u{202e}😀",
        "self",
        "while",
    ] {
        let policy = load(&object(json!({format!("{key}?"): object(json!({key: repo()}))})));
        assert!(cel(&policy)[0].bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{key:?}");
        let at = key.replace('~', "~0").replace('/', "~1");
        let refused = format!("NotAssigned /{at}/{at}");
        assert_calls(
            &policy,
            [
                (json!({}), "allow"),
                (json!({key: {key: "mine"}}), "allow"),
                (json!({key: {key: "x"}}), &refused),
            ],
        );
    }
}

#[test]
fn an_authors_check_sees_its_own_value_and_is_skipped_without_one() {
    let scale = json!({"type": ["integer", "null"], "noodle/checks": [{"check": "self >= 1 && // small\n self <= 4", "message": "scale is 1 to 4"}]});
    let range = checked(
        object(json!({"from": {"type": "integer"}, "to": {"type": "integer"}})),
        "self.from <= self.to",
    );
    let tags =
        checked(json!({"type": "array", "items": {"type": "string"}}), "self.all(item, item != 'self')");
    let policy = load(&object(
        json!({"scale?": scale, "ranges?": {"type": "array", "items": range}, "tags?": {"type": "array", "items": tags}}),
    ));
    assert_eq!(
        cel(&policy),
        [
            "!has(args.scale) || (args.scale >= 1 && args.scale <= 4)",
            "!has(args.ranges) || args.ranges.all(item, item.from <= item.to)",
            "!has(args.tags) || args.tags.all(item2, item2.all(item, item != 'self'))",
        ]
    );
    assert_calls(
        &policy,
        [
            (json!({"scale": null}), "allow"),
            (json!({"scale": "4"}), "allow"),
            (
                json!({"ranges": [{"from": 1, "to": 1}, {"from": 2, "to": 1}, {"from": 0, "to": 1}]}),
                "CheckFailed /ranges/1",
            ),
            (json!({"tags": [["a", "b"], ["c", "d", "self"]]}), "CheckFailed /tags/1"),
        ],
    );
    assert_eq!(refusal(&policy, json!({"scale": 5})).message, "scale is 1 to 4");
}

#[test]
fn a_default_with_a_mark_in_it_is_sent_and_checked() {
    let policy = load(&object(json!({"repos?": {"type": "array", "items": repo(), "default": ["theirs"]}})));
    assert_calls(&policy, [(json!({}), "NotAssigned /repos/0"), (json!({"repos": []}), "allow")]);
}

#[test]
fn a_mark_is_required_when_no_valid_call_lacks_it() {
    let variant = |tag: &str, rest: Value| with(object(rest), "title", tag.into());
    let both = json!({"oneOf": [variant("a", json!({"repo": repo(), "x": {}})), variant("b", json!({"repo": repo(), "y": {}}))]});
    let one = json!({"oneOf": [variant("a", json!({"repo": repo()})), variant("b", json!({"repo": {"type": "string"}}))]});
    let cases = [
        (object(json!({"repo": repo()})), "/repo", true),
        (object(json!({"a?": object(json!({"repo": repo()}))})), "/a/repo", false),
        (object(json!({"a": {"anyOf": [repo(), {"type": "null"}]}})), "/a", false),
        (object(json!({"a": {"type": "array", "items": repo()}})), "/a/*", false),
        (object(json!({"a": {"type": "array", "items": repo(), "minItems": 1}})), "/a/*", true),
        (both, "/repo", true),
        (one, "/repo", false),
    ];
    for (schema, pointer, required) in cases {
        let marks: Vec<_> =
            load(&schema).marks().iter().map(|site| (site.pointer.clone(), site.required)).collect();
        assert_eq!(marks, [(pointer.to_owned(), required)], "{schema}");
    }
}

#[test]
fn what_cannot_be_placed_or_is_not_known_does_not_load() {
    let at = |schema: Value| object(json!({"a": schema}));
    let cases = [
        (at(json!({"type": "string", "format": "noodle-resorce"})), "p/t at /properties/a: unknown format"),
        (at(json!({"not": repo()})), "under `not`"),
        (at(json!({"propertyNames": repo()})), "under `propertyNames`"),
        (at(json!({"contains": repo()})), "under `contains`"),
        (at(json!({"if": repo()})), "under `if`"),
        (with(at(json!({"not": {"$ref": "#/$defs/R"}})), "$defs", json!({"R": repo()})), "under `not`"),
        (at(json!({"propertys": {"b": repo()}})), "describes no argument"),
        (
            with(at(json!({"propertys": {"b": {"$ref": "#/$defs/R"}}})), "$defs", json!({"R": repo()})),
            "describes no argument",
        ),
        (object(json!({"\u{1b}[2J": {"$ref": "#/gone"}})), "at /properties/\\u001b[2J"),
        (at(json!({"then": repo()})), "describes no argument"),
        (at(with(repo(), "type", "array".into())), "a mark goes on a string"),
        (at(with(repo(), "type", json!(["string", "null"]))), "a mark goes on a string"),
        (object(json!({"a?": repo()})), "is not required"),
        (at(link()), "needs a conversation"),
        (
            object(json!({"a": conversation(), "b": conversation(), "c": link()})),
            "more than one conversation",
        ),
        (at(json!({"$ref": "https://example.com/schema.json"})), "none is fetched"),
        (at(json!({"$ref": "#/$defs/Gone"})), "leads to no subschema"),
        (at(json!({"$dynamicRef": "#x"})), "not supported"),
        (json!({"allOf": [{"$ref": "#"}]}), "in a circle"),
        (at(json!({"type": "text"})), "not a valid JSON Schema"),
        (at(checked(json!({"type": "string"}), "self ==")), "not valid CEL"),
        (repo(), "must describe an object"),
        (json!(true), "not a JSON object"),
    ];
    for (schema, expected) in cases {
        let error = load_error(&schema);
        assert!(error.contains(expected), "{schema}: {error}");
    }
}

#[test]
fn what_only_looks_like_a_mark_is_left_alone() {
    let mut schema =
        object(json!({"noodles": {"type": "object", "default": repo()}, "format": {"type": "string"}}));
    schema["$defs"] = json!({"Spare": object(json!({"repo": repo()}))});
    assert_eq!(cel(&load(&schema)), [""; 0]);
}

#[test]
fn a_fact_that_was_not_gathered_refuses() {
    let decision =
        load(&object(json!({"path": file()}))).decide("coder", &json!({"path": "a"}), &World::default().0);
    assert_eq!(verdict(&decision), "EvaluationError /path");
}
