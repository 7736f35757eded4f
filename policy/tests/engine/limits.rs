//! What is past a limit is refused, and what is within one needs no more than a thread's default stack.

use noodle_policy::{
    MAX_ARGUMENT_BYTES, MAX_ARGUMENT_DEPTH, MAX_EXPANSION_DEPTH, MAX_EXPRESSION_BYTES, MAX_EXPRESSION_DEPTH,
    MAX_SCHEMA_BYTES, MAX_SCHEMA_CHAIN,
};
use serde_json::{Map, Value, json};

use crate::rig::*;

/// `json!` would copy, and so recurse into, what it is given.
fn under(key: &str, inner: Value) -> Value {
    Value::Object(Map::from_iter([(key.to_owned(), inner)]))
}

fn nested(levels: usize, leaf: Value) -> Value {
    (0..levels).fold(leaf, |inner, _| under("a", inner))
}

/// Definitions `0` to `count`, each made from a reference to the next.
fn chain(count: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let links =
        (0..count).map(|index| (index.to_string(), link(json!({"$ref": format!("#/$defs/{}", index + 1)}))));
    json!({"$ref": "#/$defs/0", "$defs": links.chain([(count.to_string(), last)]).collect::<Value>()})
}

#[test]
fn arguments_are_bounded_in_size_and_depth() {
    let policy =
        load(&json!({"type": "object", "properties": {"a": {"$ref": "#"}, "text": {"type": "string"}}}));
    let text = |bytes: usize| json!({"text": "x".repeat(bytes - r#"{"text":""}"#.len())});
    let as_text = nested(1, nested(MAX_ARGUMENT_DEPTH - 1, json!({})).to_string().into());
    let cases = [
        (text(MAX_ARGUMENT_BYTES), "allow"),
        (text(MAX_ARGUMENT_BYTES + 1), "TooLarge"),
        (nested(MAX_ARGUMENT_DEPTH - 1, json!({})), "allow"),
        (nested(MAX_ARGUMENT_DEPTH, json!({})), "TooLarge"),
        (nested(100_000, json!({})), "TooLarge"),
        (as_text, "TooLarge"),
    ];
    for (index, (arguments, expected)) in cases.into_iter().enumerate() {
        assert_eq!(verdict(&call(&policy, arguments)), expected, "case {index}");
    }
}

#[test]
fn expressions_are_bounded_in_length_and_depth() {
    let schema = object(json!({"a": {"type": "integer"}}));
    let cases = [
        (format!("'{}' == ''", "x".repeat(MAX_EXPRESSION_BYTES)), "longer than"),
        (format!("{}true{}", "(".repeat(8000), ")".repeat(8000)), "more than"),
        (format!("{}1{} == []", "[".repeat(1000), "]".repeat(1000)), "levels deep"),
        (format!("args.a{} == 1", "+1".repeat(2000)), "levels deep"),
        (format!("args{} == 1", ".a".repeat(2000)), "levels deep"),
        (format!("args{} == 1", "[0]".repeat(1000)), "levels deep"),
        (format!("{}true", "true?true:".repeat(400)), "levels deep"),
        (format!("args.a{} == 1", "+1".repeat(8000)), "operators"),
        ("bot.matches('(((a{100}){100}){100})')".to_owned(), "size limit"),
        (format!("bot.matches('{}')", "(".repeat(4000)), "not a valid regular expression"),
        (format!("bot.glob('{}')", "{".repeat(4000)), "not a valid glob"),
    ];
    for (condition, expected) in cases {
        let error = load_with(&schema, &[], deny(&condition)).unwrap_err()[0].to_string();
        assert!(error.contains(expected) && error.len() < 1000, "{error}");
    }
}

#[test]
fn the_deepest_expressions_run() {
    let levels = MAX_EXPRESSION_DEPTH - 4;
    let loops: String = (0..levels).map(|level| format!("[1].exists_one(v{level}, ")).collect();
    let conditions = [
        format!("args.a{} > 0", " + 1".repeat(levels)),
        format!("{loops}args.a == 1{}", ")".repeat(levels)),
        format!(
            "args.?a{}.hasValue()",
            (0..levels).map(|level| format!(".optFlatMap(v{level}, optional.of(1))")).collect::<String>()
        ),
        format!("{} || args.a == 1", vec!["args.a == 0"; 500].join(" || ")),
        format!("args.a in [{}1]", "0,".repeat(7000)),
    ];
    for condition in conditions {
        let policy = load_with(&object(json!({"a": {"type": "integer"}})), &[], deny(&condition)).unwrap();
        assert_eq!(verdict(&policy.explain("coder", &json!({"a": 1}), &World::default()).decision), "Denied");
    }
}

#[test]
fn work_that_grows_faster_than_the_arguments_runs_out_of_budget() {
    let schema =
        object(json!({"text": {"type": "string"}, "list": {"type": "array", "items": {"type": "integer"}}}));
    let arguments = json!({"text": "a".repeat(4 << 20), "list": (0..4000).collect::<Vec<_>>()});
    let doubling: String = (0..20).map(|level| format!(".map(v{level}, v{level} + v{level})")).collect();
    let conditions = [
        "args.text.replace('', args.text) == ''".to_owned(),
        "args.text.split('').size() == 0".to_owned(),
        "args.text.indexOf(args.text.substring(2000000) + 'b') > 0".to_owned(),
        "args.list.map(n, args.text).join() == ''".to_owned(),
        "args.list.exists(n, args.text.contains('b'))".to_owned(),
        "args.list.exists(a, args.list.all(b, b >= 0) && a < 0) || true".to_owned(),
        format!("[args.text]{doubling} == []"),
    ];
    for condition in conditions {
        let refused = refusal(&load_with(&schema, &[], deny(&condition)).unwrap(), arguments.clone());
        assert!(refused.message.contains("takes more than"), "{condition}: {refused}");
    }
}

#[test]
fn a_long_repetition_is_paid_for_only_on_a_text_that_makes_it_slow() {
    let policy = |pattern| {
        let condition = format!("args.text.matches(r'{pattern}')");
        load_with(&object(json!({"text": {"type": "string"}})), &[], deny(&condition)).unwrap()
    };
    let prose = "Some prose, é, with a secret now and then. ".repeat(50_000);
    // Every stretch of it is new, so no automaton can remember its way.
    let restless: String = (0..100_000).map(|number| format!("{number:b}")).collect();
    let cases = [
        ("secret.{0,200}key", prose.clone(), "allow"),
        ("secret.{0,200}key", prose + "A key.", "Denied"),
        ("secret.{0,200}key", "secret key".to_owned(), "Denied"),
        (r"\b[a-z]{40}\b", format!("{} {}", "é ".repeat(5000), "a".repeat(40)), "Denied"),
        ("^.{0,500}$", restless.clone(), "allow"),
    ];
    for (pattern, text, expected) in cases {
        assert_eq!(verdict(&call(&policy(pattern), json!({ "text": text }))), expected, "{pattern}");
    }
    let refused = refusal(&policy("1[01]{300}[^01]"), json!({ "text": restless }));
    assert!(refused.message.contains("takes more than"), "{refused}");
}

#[test]
fn a_literal_is_no_operator() {
    let load = |count| load_with(&object(json!({})), &[], deny(&format!("true{}", "&&true".repeat(count))));
    assert!(load(2048).is_ok());
    assert!(load(2049).unwrap_err()[0].to_string().contains("2048 operators"));
}

#[test]
fn schemas_are_bounded_in_size_depth_and_expansion() {
    let cases = [
        (json!({"description": "x".repeat(MAX_SCHEMA_BYTES)}), "larger than"),
        ((0..200).fold(json!({}), |inner, _| under("not", inner)), "levels deep"),
        (chain(MAX_SCHEMA_CHAIN, |next| object(json!({"a": next})), json!({})), "in a chain"),
        (chain(MAX_EXPANSION_DEPTH, |next| next, json!({})), "levels deep"),
        (chain(14, |next| json!({"allOf": [next, next]}), json!({})), "subschemas for one value"),
        (chain(40, |next| object(json!({"a": next, "b": next})), repo()), "expand to more than"),
        (chain(100, |next| object(json!({"a": next})), repo()), "levels that arguments may have"),
    ];
    for (schema, expected) in cases {
        let error = load_with(&schema, &[], Vec::new()).unwrap_err()[0].to_string();
        assert!(error.contains(expected), "{expected}: {error}");
    }
}

#[test]
fn the_deepest_schemas_load_and_decide() {
    let long = load(&chain(MAX_SCHEMA_CHAIN / 2 - 2, |next| object(json!({"a?": next})), json!({})));
    assert_calls(&long, [(nested(60, json!({})), "allow")]);

    let lists = load(&chain(31, |next| object(json!({"a?": {"type": "array", "items": next}})), repo()));
    let arguments = (0..31).fold(json!("x"), |inner, _| json!({"a": [inner]}));
    assert_calls(&lists, [(arguments, &format!("NotAssigned {}", "/a/0".repeat(31)))]);

    let wrapped = chain(
        14,
        |next| json!({"anyOf": [next, {"type": "null"}]}),
        object(json!({"a?": {"$ref": "#"}, "repo?": {"type": "array", "items": repo()}})),
    );
    let deep = |leaf| nested(MAX_ARGUMENT_DEPTH - 2, json!({"repo": [leaf]}));
    let pointer = format!("{}/repo/0", "/a".repeat(MAX_ARGUMENT_DEPTH - 2));
    assert_calls(
        &load(&wrapped),
        [
            (deep(json!("x")), &format!("NotAssigned {pointer}")),
            (deep(json!(1)), &format!("InvalidArguments {pointer}")),
        ],
    );
}

#[test]
fn branches_that_all_recurse_do_not_double_the_work_at_each_level() {
    let variant = |tag: &str| object(json!({"a?": {"$ref": "#"}, "op": {"const": tag}}));
    let tree = |leaf: Value| (0..60).fold(leaf, |inner, _| json!({"a": inner, "op": "or"}));
    for keyword in ["oneOf", "anyOf"] {
        let policy = load(&json!({keyword: [variant("and"), variant("or")]}));
        assert_calls(&policy, [(tree(json!({"op": "or"})), "allow")]);
        assert!(verdict(&call(&policy, tree(json!({"op": "xor"})))).starts_with("InvalidArguments /a/a/a"));
    }
    let twice = load(&chain(
        60,
        |next| json!({"allOf": [object(json!({"a": next})), object(json!({"a": next}))]}),
        json!({"type": "null"}),
    ));
    assert!(!matches!(call(&twice, nested(60, json!(1))), noodle_policy::Decision::Allow));
    assert!(["allow", "TooLarge"].contains(&&*verdict(&call(&twice, nested(60, json!(null))))));
}

#[test]
fn a_long_list_of_wrong_items_under_a_union_is_refused_at_the_first() {
    let list = json!({"anyOf": [{"type": "array", "items": object(json!({"n": {"type": "integer"}}))}, {"type": "null"}]});
    let items: Vec<_> =
        (0..50_000).map(|index| if index < 2 { json!({"n": 1}) } else { json!({}) }).collect();
    assert_calls(
        &load(&object(json!({"list": list}))),
        [(json!({"list": items}), "InvalidArguments /list/2/n")],
    );
}

#[test]
fn defaults_that_bring_in_defaults_come_to_an_end() {
    let more = json!({"$ref": "#", "default": {}});
    let policy = load(&object(json!({"a?": more, "b?": more, "repos?": {"type": "array", "items": repo()}})));
    assert_calls(&policy, [(json!({}), "TooLarge")]);
}

#[test]
fn items_that_are_skipped_are_paid_for() {
    let schema = object(json!({"rows": {"type": "array", "items": {"type": "array"}}}));
    let rule = deny("args.rows.exists(row, row.exists(cell, size(skip(row, 4000)) > 0))");
    let decision = call(&load_with(&schema, &[], rule).unwrap(), json!({"rows": [vec![0; 4000]]}));
    assert!(verdict(&decision).starts_with("EvaluationError"), "{decision:?}");
}
