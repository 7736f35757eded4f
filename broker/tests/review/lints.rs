//! The lints, and the table of a bot's permissions.

use noodle::{Manifest, Tool, json};
use noodle_broker::{
    Listed, Profile,
    review::{lint, overview},
    testing::TestBroker,
};

use crate::{changes::base, world::Listing};

#[test]
fn the_test_kit_names_each_slip_of_a_tool() {
    let text = json!({"type": "string"});
    let properties =
        json!({"path": text, "order_id": text, "tags[]": {"type": "array"}, "careful": {"type": "boolean"}});
    let tool = Tool::new("wipe", "", json!({"type": "object", "properties": properties}));
    let kit = TestBroker::new(Listing(Manifest::new("p", "Tools."), vec![tool]));
    kit.ok("wipe", json!({}));
    assert_eq!(
        kit.lints(&["order_id"]),
        [
            "p: /path looks like a path but has no mark, in wipe: mark it",
            "p: a list does not say what its items are, in wipe: Gemini's API rejects that",
            "p: the parameter \"tags[]\" is not 1 to 64 letters, digits, `_`, `.` or `-`, in wipe: Anthropic's API rejects that",
            "p: there is no description, in wipe: a model has only the name to choose by",
            "p/wipe is destructive and never called `authorize` in this test: call it just before what cannot be undone",
        ]
    );
    kit.ok("wipe", json!({"careful": true}));
    let lints = kit.lints(&[]).join("\n");
    assert!(lints.contains("/order_id looks like an id") && !lints.contains("authorize"), "{lints}");
}

#[test]
fn a_rule_is_pointless_only_if_another_always_does_as_much() {
    for (effect, condition, bots, is_pointless) in [
        ("deny", "has(args.depth) && args.depth > 50", json!(null), true),
        ("ask", "args.branch == \"main\" && args.mode == \"fast\"", json!(null), true),
        ("allow", "args.branch == \"prod\"", json!(["ann"]), true),
        ("ask", "has(args.depth) && args.depth > 5", json!(null), false),
        ("deny", "args.branch == \"dev\"", json!(null), false),
    ] {
        let rule = json!({"tools": ["p/push"], "effect": effect, "condition": condition, "bots": bots});
        let catalog = base().with(&json!({"rules": {"more": rule}})).catalog().unwrap();
        let lints = lint::of_rules(&[("ann", &catalog)], |_| true);
        assert_eq!(lints.len(), usize::from(is_pointless), "{condition}: {lints:?}");
        assert!(lints.iter().all(|own| own.starts_with("the rule \"more\" decides nothing")));
    }
}

#[test]
fn a_rule_that_leaves_out_a_sibling_is_named_with_it() {
    let schema =
        json!({"type": "object", "properties": {"branch": {"type": "string"}}, "required": ["branch"]});
    let tools = json!({"merge": {"inputSchema": schema}, "log": {"inputSchema": schema, "annotations": {"readOnlyHint": true}}});
    let world = base().with(&json!({"tools": tools}));
    let lints = |world: crate::world::World| lint::of_rules(&[("ann", &world.catalog().unwrap())], |_| true);
    assert_eq!(
        lints(world.clone()),
        ["the rule \"main\" reads `branch`, which p/merge also has: add that to its `tools`"]
    );
    assert_eq!(lints(world.with(&json!({"rules": {"main": {"tools": ["p/push", "p/merge"]}}}))), [""; 0]);
}

#[test]
fn the_table_says_when_approval_is_needed() {
    for (effect, condition, approval) in [
        ("deny", "tool.read_only", ["always", "never"]),
        ("allow", "true", ["never", "never"]),
        ("allow", "has(args.mode) && args.mode == \"safe\"", ["unless r", "never"]),
        ("ask", "has(args.page)", ["always", "if r"]),
        ("ask", "bot == \"ann\"", ["always", "always"]),
    ] {
        let catalog = base()
            .with(&json!({"rules": {"r": {"effect": effect, "condition": condition}}}))
            .catalog()
            .unwrap();
        let rows =
            overview("ann", &Profile::default().assign("repo", ["b", "a"]), &Listed::group(catalog.tools()));
        assert_eq!([&rows[0].approval, &rows[1].approval], approval, "{condition}");
        assert_eq!(
            (&rows[0].on[..], &rows[0].denied_by[..]),
            (&["repo: a, b".into()][..], &["main".into(), "deep".into()][..])
        );
    }
}
