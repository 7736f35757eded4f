//! Rules and checks that must not load, the spot that is underlined, and the help.

use noodle_policy::{Compiled, Effect, Origin, Rule, RulePart, Settings, ToolSource, compile};
use noodle_schemas::Tool;
use serde_json::json;

use crate::{rig::*, rules::schema};

#[test]
fn a_mistake_is_underlined_and_comes_with_its_fix() {
    let cases = [
        ("args.titel == 'x'", "titel", "did you mean `title`?"),
        ("has(args.brnach) && true", "brnach", "did you mean `branch`?"),
        ("args.?brnach.orValue('') == 'x'", "brnach", "did you mean `branch`?"),
        ("'brnach' in args", "'brnach'", "did you mean `branch`?"),
        ("arg.title == 'x'", "arg", "did you mean `args`?"),
        ("tool.readonly", "readonly", "did you mean `read_only`?"),
        ("'é' != '' &&\n  args.title.startswith('x')", "startswith", "did you mean `startsWith`?"),
        ("false && nope()", "nope", "no function `nope`"),
        ("startsWith(args.title, 'x')", "startsWith", "`x.startsWith(…)`"),
        ("args.title.substring() == ''", "substring", "takes 1 or 2 arguments"),
        ("args.title == 3", "args.title == 3", "a string with an integer"),
        ("(args.count + 1) * 2 > '3'", "(args.count + 1) * 2 > '3'", "an integer with a string"),
        ("args.count.startsWith('1')", "args.count", "needs a string"),
        ("args.count in args.labels", "args.count in args.labels", "an integer with a string"),
        ("'x' in args.title", "args.title", "`contains`"),
        ("args.amount / 2 > 1", "args.amount / 2", "`2.0`"),
        ("args.labels.map(l, size(l)).join() == ''", "args.labels.map(l, size(l))", "a list of strings"),
        ("args.title", "args.title", "must be a boolean"),
        ("size(args.labels) && true", "size(args.labels)", "must be a boolean"),
        ("args.?state == 'open'", "args.?state == 'open'", "orValue"),
        ("has(args.state) && args.state == 'opne'", "'opne'", "did you mean `open`?"),
        ("args.?state.orValue('none') in ['none', 'Closed']", "'Closed'", "did you mean `closed`?"),
        ("tool.name == 'tt'", "'tt'", "did you mean `t`?"),
        ("args.title.matches('(a')", "'(a'", "unclosed group"),
        ("args.title.matches(args.title)", "args.title", "a literal"),
        ("args.title.glob('a[')", "'a['", "not a valid glob"),
        ("args.branch == 'main'", "args.branch", "`has(args.branch) && …`"),
        ("has(args.branch) || args.branch == 'main'", "args.branch", "may be absent"),
        ("args.?branch.value() == 'main'", "args.?branch", "may be absent"),
        ("has(args.env.HOME)", "args.env", "`has(args.env) && …`"),
        (
            "has(args.env) && args.env[args.title] == ''",
            "args.env[args.title]",
            "`args.title in args.env && …`",
        ),
        ("has(args.either) && args.either > 1", "args.either", "`type(args.either) == int && …`"),
        (
            "'assignee' in args && args.assignee.startsWith('a')",
            "args.assignee",
            "`args.assignee != null && …`",
        ),
        ("has(args.assignee) && args.assignee == null", "args.assignee == null", "`\"name\" in args`"),
        ("has(args.who) && args.who.user == 'Ada'", "'Ada'", "write \"ada\""),
        ("has(args.who) && args.who.user in ['bob', 'Ada']", "'Ada'", "lower case"),
        ("has(args.who) && args.who.user.startsWith('A')", "'A'", "lower case"),
        ("has(args.who) && args.who.user.matches('^Ad\\\\S')", "'^Ad\\\\S'", "lower case"),
        ("url(args.title).host == 'GitHub.com'", "'GitHub.com'", "lower case"),
        ("in_workspace(args.title)", "args.title", "marked as a path"),
        ("assigned(args.title, 'x')", "args.title", "a literal"),
        ("args.labels.all(args, true)", "all", "already means something"),
        ("type(args.count) == integer", "integer", "choose from"),
        ("args.title = 'x'", "=", "`==`"),
        ("true and true", "and", "`&&`"),
        ("b'x' == b'x'", "b'x'", "bytes"),
    ];
    for (condition, spot, expected) in cases {
        let errors = load_with(&schema(), &[], deny(condition)).map(drop).expect_err(condition);
        let [error] = &errors[..] else { panic!("{errors:#?}") };
        assert_eq!(error.origin, Origin::Rule { index: 0, part: RulePart::Condition });
        assert_eq!(error.span.clone().map(|span| &condition[span]), Some(spot), "{error}");
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn an_error_reads_well_on_its_own() {
    let error = load_with(&schema(), &[], deny("args.count > 1 && args.titel == ''")).unwrap_err().remove(0);
    let expected = r#"rule "r": there is no field `titel` (in p/t)
    args.count > 1 && args.titel == ''
                           ^^^^^
  help: did you mean `title`?"#;
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_guard_counts_wherever_it_is_sure_to_hold() {
    let conditions = [
        "!has(args.branch) || args.branch == 'x'",
        "has(args.branch) ? args.branch == 'x' : false",
        "!(!has(args.branch) || !has(args.state)) && args.branch == args.state",
        "(has(args.branch) && true || has(args.branch) && args.count > 1) && args['branch'] == 'x'",
        "args.?env.HOME.hasValue() && args.env.HOME == args.?env.HOME.value()",
        "has(args.env) && args.title in args.env && args.env[args.title] == ''",
        "has(args.assignee) && args.assignee != null && args.assignee.startsWith('a')",
        "has(args.either) && type(args.either) != string && args.either > 1",
        "has(args.files) && args.files.all(f, in_workspace(f.path))",
        "args.?labels.orValue([]).exists(l, l.startsWith('a'))",
        "has(args.who) && args.who.user.matches('(?i)Ada\\\\S')",
    ];
    for condition in conditions {
        assert_eq!(load_with(&schema(), &[], deny(condition)).err(), None, "{condition}");
    }
}

#[test]
fn an_authors_check_is_typed_by_its_own_schema() {
    let checked =
        |check: &str| object(json!({"n": {"type": "integer", "noodle/checks": [{"check": check}]}}));
    assert!(
        load_error(&checked("self.startsWith('a')"))
            .starts_with("p/t at /properties/n: `startsWith` needs a string")
    );
    assert!(load_error(&checked("self + 1")).contains("must be a boolean"));
    assert!(load_error(&checked("has(args.m) || self > 1")).contains("no field `m`"));
    assert!(load_with(&schema(), &[], deny("self == 1")).is_err());
}

fn compile_two(settings: &Settings) -> Compiled {
    let push =
        Tool::new("push", "", object(json!({"branch": {"type": "string"}, "how": {"enum": ["force"]}})));
    let list = Tool::new("list", "", object(json!({"how": {"enum": ["long"]}})));
    compile(&[ToolSource::new("git", &push), ToolSource::new("git", &list)], settings)
}

#[test]
fn a_rule_that_does_not_fit_one_tool_takes_that_tool_alone() {
    let cases = [
        ("has(args.branch) && args.branch == 'main'", [true, true]),
        ("args.how == 'force' && args.branch == 'main'", [true, true]),
        ("tool.name == 'push' && args.branch == 'main'", [true, true]),
        ("args.branch == 'main'", [true, false]),
        ("has(args.brnach)", [false, false]),
        ("args.how == 'short'", [false, false]),
    ];
    for (condition, loads) in cases {
        let compiled = compile_two(&settings(vec![Rule::new("r", "git", Effect::Deny, condition)]));
        assert_eq!(
            (compiled.tools.iter().map(Result::is_ok).collect::<Vec<_>>(), &compiled.errors),
            (loads.to_vec(), &vec![]),
            "{condition}"
        );
        assert_eq!(
            compiled.into_result().err().map_or(0, |errors| errors.len()),
            usize::from(loads != [true, true])
        );
    }
    let errors = compile_two(&settings(vec![Rule::new("r", "git", Effect::Deny, "args.branch == ''")]))
        .into_result()
        .unwrap_err();
    assert!(errors[0].help.as_ref().unwrap().contains("has(args.branch)"), "{}", errors[0]);
}

#[test]
fn a_rule_must_name_tools_and_bots_that_exist() {
    let rule = |tools: &str| Rule::new("r", tools, Effect::Deny, "true");
    let cases = [
        (vec![rule("git/psuh")], RulePart::Tools, "did you mean `git/push`?"),
        (vec![rule("push")], RulePart::Tools, "did you mean `git/push`?"),
        (
            vec![Rule { tools: vec!["git".into(), "svn".into()], ..rule("") }],
            RulePart::Tools,
            "\"svn\" matches no tool",
        ),
        (vec![Rule { tools: vec![], ..rule("") }], RulePart::Tools, "names no tools"),
        (
            vec![Rule { bots: Some(vec!["codr".into()]), ..rule("git") }],
            RulePart::Bots,
            "did you mean `coder`?",
        ),
        (vec![Rule { bots: Some(vec![]), ..rule("git") }], RulePart::Bots, "for no bot"),
        (
            vec![Rule { condition: "bot == 'codr'".into(), ..rule("git") }],
            RulePart::Condition,
            "did you mean `coder`?",
        ),
        (vec![rule("git"), rule("git")], RulePart::Name, "another rule has this name"),
    ];
    for (rules, part, expected) in cases {
        let index = rules.len() - 1;
        let errors =
            compile_two(&Settings { bots: Some(["coder".to_owned()].into()), ..settings(rules) }).errors;
        assert_eq!(
            errors.iter().map(|error| &error.origin).collect::<Vec<_>>(),
            [&Origin::Rule { index, part }]
        );
        assert!(errors[0].to_string().contains(expected), "{}", errors[0]);
    }
}

#[test]
fn a_provider_that_is_down_excuses_only_what_it_could_explain() {
    let loads = |tools: &str, condition: &str| {
        let rules = vec![Rule::new("r", tools, Effect::Deny, condition)];
        compile_two(&Settings { absent_providers: ["hub".to_owned()].into(), ..settings(rules) })
            .into_result()
            .is_ok()
    };
    assert!(loads("hub/*", "args.anything == 1") && loads("*", "has(args.owner) && args.owner == 'x'"));
    assert!(
        !loads("git", "has(args.owner)")
            && !loads("*", "args.owner == 'x'")
            && !loads("hub/*", "nope(args.x)")
    );
}
