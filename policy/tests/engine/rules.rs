//! What rules decide, what their language can say, and how a decision is explained.

use noodle_policy::{Decision, Effect, Outcome, Rule, ToolSource, compile};
use noodle_schemas::Tool;
use serde_json::{Value, json};

use crate::rig::*;

pub fn schema() -> Value {
    let text = json!({"type": "string"});
    object(json!({
        "title": text,
        "branch?": text,
        "base?": {"type": "string", "default": "main"},
        "state?": {"type": "string", "enum": ["open", "closed"]},
        "count": {"type": "integer"},
        "amount": {"type": "number"},
        "labels": {"type": "array", "items": text},
        "assignee?": {"type": ["string", "null"]},
        "either?": {"type": ["string", "integer"]},
        "env?": {"type": "object", "additionalProperties": text},
        "meta?": {"type": "object"},
        "files?": {"type": "array", "items": object(json!({"path": file(), "mode?": {"type": "string", "default": "644"}}))},
        "who?": object(json!({"user": {"type": "string", "format": "noodle-resource", "noodle/kind": "user"}})),
    }))
}

fn arguments(more: Value) -> Value {
    let mut arguments = json!({"title": "Fix it", "count": 50, "amount": 50.0, "labels": ["bug", "ui"]});
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

#[test]
fn conditions_have_the_values_that_they_should() {
    let big = json!({"count": 9_007_199_254_740_993_u64});
    let cases = [
        (
            "args.count == args.amount && args.amount == 50 && args.count == 50.0 && args.count == 50u",
            json!({}),
            true,
        ),
        (
            "args.count + 1 == 51 && args.amount + 1 == 51 && args.amount * 0.5 == 25 && -args.count < 0",
            json!({}),
            true,
        ),
        ("args.count / 7 == 7 && args.count % 7 == 1 && args.amount / 4.0 == 12.5", json!({}), true),
        ("args.count > 9007199254740992.0 && 9007199254740992.0 < args.count", big.clone(), true),
        ("args.count == 9007199254740992.0 || args.count in [9007199254740992.0]", big.clone(), false),
        ("[args.count] == [double(args.count)] || args.count <= double(args.count)", big, false),
        (
            "args.count > 9223372036854775807 && args.count - 1 == 18446744073709551614u",
            json!({"count": u64::MAX}),
            true,
        ),
        ("args.amount > 50 && args.amount < 51", json!({"amount": "50.5"}), true),
        (
            "args.labels == ['bug', 'ui'] && ['bug', 'ui'] == args.labels && 'ui' in args.labels",
            json!({}),
            true,
        ),
        (
            "has(args.env) && {'a': 'b'} == args.env && args.env.all(k, args.env[k] == 'b')",
            json!({"env": {"a": "b"}}),
            true,
        ),
        ("(args.labels + ['x']).map(l, l != 'ui', l.upperAscii()).join('-') == 'BUG-X'", json!({}), true),
        (
            "args.labels.exists_one(l, size(l) == 2) && args.labels.filter(l, l > 'c') == ['ui']",
            json!({}),
            true,
        ),
        (
            "args.title.lowerAscii().split(' ')[1].replace('t', 'n') == 'in' && args.title.indexOf('x') == 2",
            json!({}),
            true,
        ),
        (
            "'%s:%d'.format([args.title.substring(0, 3), args.count]) == 'Fix:50' && strings.quote('a') == '\"a\"'",
            json!({}),
            true,
        ),
        ("args.title.matches('(?i)^fix') && args.title.contains(args.labels[1].charAt(1))", json!({}), true),
        (
            "args.?branch.orValue('none') == 'none' && !args.?env.a.hasValue() && !args.labels[?2].hasValue()",
            json!({}),
            true,
        ),
        (
            "args.?branch.optMap(b, size(b)).or(optional.of(0)) == optional.of(3)",
            json!({"branch": "dev"}),
            true,
        ),
        (
            "args.?env.optFlatMap(e, e.?a).orValue('') == 'b' && [?args.?branch] == []",
            json!({"env": {"a": "b"}}),
            true,
        ),
        ("has(args.assignee) || args.?assignee.hasValue()", json!({"assignee": null}), false),
        ("'assignee' in args && args.assignee == null", json!({"assignee": null}), true),
        (
            "has(args.either) && (type(args.either) == int ? args.either > 1 : args.either.endsWith('x'))",
            json!({"either": 2}),
            true,
        ),
        ("has(args.meta) && has(args.meta.a) && has(args.meta.a.b)", json!({"meta": {"a": 1}}), false),
        (
            "has(args.files) && args.files.exists(f, f.path.glob('src/**/*.rs'))",
            json!({"files": [{"path": "/ws/./src/a/b.rs"}]}),
            true,
        ),
        ("glob(args.title, 'src/*')", json!({"title": "src/a/b"}), false),
        ("glob(args.title, 'src/**')", json!({"title": "src/a\n/b"}), true),
        ("has(args.who) && args.who.user == 'ada'", json!({"who": {"user": "ADA"}}), true),
        (
            "url(args.title).host == 'a.example' && url(args.title).port == 443",
            json!({"title": "HTTPS://u@A.example./"}),
            true,
        ),
        ("url(args.title).path == '/admin/a%2Fb'", json!({"title": "http://a/x/../%61dmin/a%2fb?q"}), true),
        (
            "assigned('site', url(args.title).host) && !assigned('repo', args.title)",
            json!({"title": "ftp://example.com"}),
            true,
        ),
        ("bot == 'coder' && tool.name == 't' && tool.provider == 'p' && tool.destructive", json!({}), true),
    ];
    for (condition, more, expected) in cases {
        let policy =
            load_with(&schema(), &[], deny(condition)).unwrap_or_else(|errors| panic!("{}", errors[0]));
        let decision = call(&policy, arguments(more));
        assert_eq!(
            verdict(&decision),
            if expected { "Denied" } else { "allow" },
            "{condition}: {decision:?}"
        );
    }
}

#[test]
fn deny_beats_ask_which_beats_allow_and_allow_waives_only_the_default() {
    let tool = Tool::new("t", "", schema());
    let rules = vec![
        Rule::new("small", "p", Effect::Allow, "args.count < 100"),
        Rule::new("main", "p/t", Effect::Ask, "has(args.branch) && args.branch in ['main', 'release']"),
        Rule { bots: Some(vec!["other".into()]), ..Rule::new("theirs", "*", Effect::Deny, "true") },
        Rule {
            message: Some("Give a title.".into()),
            ..Rule::new("untitled", "*/*", Effect::Deny, "args.title == ''")
        },
    ];
    let source = ToolSource { ask_by_default: true, ..ToolSource::new("p", &tool) };
    let policy = compile(&[source], &settings(rules)).into_result().unwrap().remove(0);
    assert_calls(
        &policy,
        [
            (arguments(json!({})), "allow"),
            (arguments(json!({"count": 100})), "ask default"),
            (arguments(json!({"branch": "release"})), "ask main"),
            (arguments(json!({"branch": "main", "title": ""})), "Denied"),
            (arguments(json!({"who": {"user": "bob"}})), "NotAssigned /who/user"),
        ],
    );
    let refused = refusal(&policy, arguments(json!({"title": ""})));
    assert_eq!((refused.check.as_deref(), &*refused.message), (Some("untitled"), "Give a title."));
    assert_eq!(verdict(&policy.decide("other", &arguments(json!({})), &World::default())), "Denied");
}

#[test]
fn a_default_that_a_rule_reads_is_seen_and_sent() {
    let condition = "args.base == 'x' || has(args.files) && args.files.exists(f, f.mode == '755')";
    let policy = load_with(&schema(), &[], deny(condition)).unwrap();
    let prepared = prepare(&policy, arguments(json!({"files": [{"path": "a"}]}))).unwrap();
    assert_eq!(
        prepared.arguments(),
        &arguments(json!({"files": [{"path": "a", "mode": "644"}], "base": "main"}))
    );
    assert_calls(
        &load_with(&schema(), &[], deny("has(args.base) && args.base == 'main'")).unwrap(),
        [(arguments(json!({})), "Denied")],
    );
    assert_eq!(prepare(&load(&schema()), arguments(json!({}))).unwrap().arguments(), &arguments(json!({})));
}

#[test]
fn an_evaluation_error_refuses_whatever_the_effect() {
    for effect in [Effect::Deny, Effect::Ask, Effect::Allow] {
        for condition in [
            "has(args.files) && has(args.files[9].mode) && args.files[9].mode == 'x'",
            "args.labels[9] == 'x'",
            "int(args.title) > 1",
            "1 / (args.count - 50) == 1",
            "url(args.title).port == 1",
        ] {
            let policy = load_with(&schema(), &[], vec![Rule::new("r", "p", effect, condition)]).unwrap();
            assert_calls(&policy, [(arguments(json!({"files": []})), "EvaluationError")]);
        }
    }
}

#[test]
fn threads_share_a_policy_and_each_has_its_own_refusal() {
    let policy = load(&object(json!({"repos": {"type": "array", "items": repo()}})));
    std::thread::scope(|scope| {
        for place in 0..4 {
            let policy = &policy;
            let repos: Vec<_> = (0..4).map(|index| if index == place { "theirs" } else { "mine" }).collect();
            scope.spawn(move || {
                (0..200).for_each(|_| {
                    assert_eq!(refusal(policy, json!({"repos": repos})).pointer, format!("/repos/{place}"))
                })
            });
        }
    });
}

#[test]
fn an_explanation_has_every_check_with_what_it_read() {
    let policy = load_with(
        &schema(),
        &[],
        deny("has(args.branch) && args.branch == bot || args.labels[5] == args.title"),
    )
    .unwrap();
    let given = arguments(json!({"title": "x".repeat(5000), "files": [{"path": "a"}, {"path": "/b"}]}));
    let explanation = policy.explain("coder", &given, &World::default());
    assert!(matches!(&explanation.decision, Decision::Deny(refusal) if refusal.pointer == "/files/1/path"));
    let [files, user, rule] = &explanation.checks[..] else { panic!("{explanation:?}") };
    assert_eq!((&files.outcome, &user.outcome), (&Outcome::False, &Outcome::True));
    assert_eq!(
        files.values,
        [("args.files".to_owned(), given["files"].clone()), ("/files/1/path".to_owned(), json!("/b"))]
    );
    assert_eq!(files.source.to_string(), "mark on /files/*/path");
    assert!(matches!(&rule.outcome, Outcome::Error(error) if error.contains("out of bounds")), "{rule:?}");
    let read: Vec<_> =
        rule.values.iter().map(|(name, value)| (&**name, value.to_string().len() < 300)).collect();
    assert_eq!(read, [("args.branch", true), ("bot", true), ("args.labels[5]", true), ("args.title", true)]);
    let json = serde_json::to_value(&explanation).unwrap();
    assert_eq!(
        (&json["decision"]["verdict"], &json["checks"][2]["source"]["effect"]),
        (&json!("deny"), &json!("deny"))
    );
}
