//! What a model sees.

use std::{collections::HashSet, fs, path::Path};

use noodle_schemas::{Tool, view};
use proptest::{collection, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

fn with_property(property: &Value) -> Value {
    json!({"type": "object", "properties": {"a": property}})
}

fn portable(schema: &Value) -> Value {
    let seen = view::schema(schema);
    assert_eq!(view::violations(&seen), [""; 0], "{seen}");
    seen
}

#[test]
fn what_clients_reject_is_rewritten() {
    for (property, seen) in [
        (
            json!({"type": ["integer", "null"], "format": "uint32", "minimum": 0, "maximum": u32::MAX}),
            json!({"type": "integer", "minimum": 0}),
        ),
        (json!(true), json!({})),
        (json!({"type": "array"}), json!({"type": "array", "items": {}})),
        (json!({"type": "string", "format": "noodle-url", "noodle/kind": "site"}), json!({"type": "string"})),
        (
            json!({"type": ["string", "null"], "description": "Null clears it."}),
            json!({"description": "Null clears it.", "anyOf": [{"type": "string"}, {"type": "null"}]}),
        ),
    ] {
        assert_ne!(view::violations(&with_property(&property)), [""; 0], "{property}");
        assert_eq!(portable(&with_property(&property)), with_property(&seen));
    }
}

#[test]
fn references_are_inlined_and_recursion_is_cut() {
    let mut schema =
        with_property(&json!({"description": "Mine.", "anyOf": [{"$ref": "#/$defs/N"}, {"type": "null"}]}));
    schema["$defs"] = json!({"N": {"type": "object", "description": "Its.", "properties": {"next": {"$ref": "#/$defs/N"}}}});
    let inlined =
        json!({"description": "Mine.", "type": "object", "properties": {"next": {"type": "object"}}});
    assert_eq!(portable(&schema), with_property(&inlined));
}

#[test]
fn no_arguments_is_an_object_with_properties() {
    for schema in [json!({"type": "object"}), json!({}), json!(true), json!(null), json!({"type": "null"})] {
        assert_eq!(portable(&schema), json!({"type": "object", "properties": {}}));
    }
}

#[test]
fn an_enum_at_the_root_becomes_one_object_that_describes_its_forms() {
    let variant = |tag: &str, field: &str| json!({"properties": {"do": {"const": tag}, field: {"type": "string"}}, "required": ["do", field]});
    assert_eq!(
        portable(&json!({"oneOf": [variant("open", "url"), variant("close", "tab")]})),
        json!({
            "type": "object",
            "description": "One of these forms:\n- do = \"open\", url\n- do = \"close\", tab",
            "properties": {
                "do": {"type": "string", "enum": ["open", "close"]},
                "url": {"type": "string"},
                "tab": {"type": "string"},
            },
            "required": ["do"],
        })
    );
}

#[test]
fn a_property_may_be_named_like_a_keyword() {
    let names = ["$ref", "oneOf", "format", "not", "type", "noodle/kind", "noodles", "definitions"];
    let properties: Value =
        names.into_iter().map(|name| (name, json!({"default": {"noodle": true}}))).collect();
    let schema = json!({"type": "object", "properties": properties});
    assert_eq!(portable(&schema), schema);
}

#[test]
fn hostile_references_give_a_small_view() {
    let chain = |length: usize, link: &dyn Fn(Value) -> Value| {
        let definitions =
            (0..length).map(|n| (n.to_string(), link(json!({"$ref": format!("#/$defs/{}", n + 1)}))));
        json!({"$ref": "#/$defs/0", "$defs": definitions.collect::<Value>()})
    };
    let text = "x".repeat(10_000);
    for schema in [
        chain(20_000, &|next| next),
        chain(20_000, &|next| json!({"allOf": [next]})),
        chain(60, &|next| json!({"description": text, "properties": {"a": next, "b": next, "c": next}})),
        chain(60, &|next| json!({"anyOf": [next, next, next, next]})),
        json!({"$ref": "#", "properties": {"a": {"$ref": "https://example.invalid/a"}, "b": {"$ref": 3}}}),
    ] {
        assert!(portable(&schema).to_string().len() < 1 << 20);
    }
}

#[test]
fn a_listed_tool_keeps_its_origin_and_the_nulls_of_its_results() {
    let mut tool = Tool::new("t", "", json!({}));
    tool.output_schema = Some(with_property(&json!({"type": ["string", "null"]})));
    for key in ["noodle/timeout", "noodle/resource-list", "noodle/origin", "vendor"] {
        tool.meta.insert(key.into(), 1.into());
    }
    let seen = view::portable(&tool);
    assert_eq!(Vec::from_iter(seen.meta.keys()), ["noodle/origin", "vendor"]);
    assert!(jsonschema::is_valid(&seen.output_schema.unwrap(), &json!({"a": null})));
}

#[test]
fn names_are_valid_stable_and_distinct() {
    assert_eq!(view::tool_name(Some("files"), "read"), "files__read");
    assert_eq!(view::tool_name(None, "abc"), "abc");
    let changed = view::tool_name(None, "a.b");
    assert_eq!(changed, "a_b-x2e7336dc8eba");
    let (long, longer) = ("a".repeat(65), "a".repeat(66));
    let tools = ["a.b", "a/b", "a_b", "", "é", &long, &longer, &changed];
    let names: HashSet<_> = tools.iter().map(|tool| view::tool_name(None, tool)).collect();
    assert_eq!(names.len(), tools.len());
    for name in names {
        assert!(jsonschema::is_valid(&json!({"pattern": "^[a-zA-Z0-9_-]{1,64}$"}), &json!(name)), "{name}");
    }
}

#[test]
fn every_real_tool_is_portable_and_keeps_its_parameters() {
    let Ok(lists) = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/mcp-tools")) else {
        assert!(std::env::var_os("CI").is_none(), "../shared/mcp-tools is missing");
        return eprintln!("skipped: ../shared/mcp-tools is absent");
    };
    let mut count = 0;
    for path in lists.map(|list| list.unwrap().path()).filter(|path| path.extension().unwrap() == "json") {
        let list: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        for tool in serde_json::from_value::<Vec<Tool>>(list["tools"].clone()).unwrap() {
            let seen = view::portable(&tool);
            for schema in seen.output_schema.iter().chain([&seen.input_schema]) {
                assert_eq!(view::violations(schema), [""; 0], "{}", tool.name);
                assert!(jsonschema::meta::is_valid(schema), "{}", tool.name);
            }
            for (name, _) in tool.input_schema["properties"].as_object().into_iter().flatten() {
                assert!(seen.input_schema["properties"].get(name).is_some(), "{}: {name}", tool.name);
            }
            count += 1;
        }
    }
    assert_eq!(count, 265);
}

fn schemas() -> impl Strategy<Value = Value> {
    let leaves = json!([
        true, false, {"type": "string"}, {"type": ["integer", "null"], "format": "uint32", "minimum": 0},
        {"const": 1}, {"enum": ["a", null]}, {"required": ["a"]}, {"type": ["array", "object"]},
        {"properties": {"b": {"$ref": "#"}}}, {"$ref": "#/$defs/shared"}, {"type": "object"},
    ]);
    select(leaves.as_array().unwrap().clone()).prop_recursive(4, 24, 3, |below| {
        let single = "not if then items contains additionalProperties unevaluatedProperties propertyNames";
        let keyword = prop_oneof![
            (select(Vec::from_iter(single.split(' '))), below.clone()),
            (
                select(vec!["oneOf", "anyOf", "allOf", "prefixItems"]),
                collection::vec(below.clone(), 1..3).prop_map(Value::from)
            ),
            (select(vec!["properties", "patternProperties"]), objects(below)),
            Just(("$ref", json!("#/$defs/shared"))),
        ];
        collection::vec(keyword, 1..3).prop_map(Value::from_iter)
    })
}

fn objects(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    collection::vec((select(vec!["a", "b"]), values), 0..3).prop_map(Value::from_iter)
}

fn values() -> impl Strategy<Value = Value> {
    select(vec![json!(null), json!(1), json!(-1), json!("a")]).prop_recursive(2, 6, 2, |below| {
        prop_oneof![collection::vec(below.clone(), 0..3).prop_map(Value::from), objects(below)]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_view_is_portable_and_accepts_every_result_that_the_schema_does(
        mut schema in schemas().prop_filter("an object", Value::is_object),
        results in collection::vec(objects(values()), 20),
    ) {
        schema["$defs"] = json!({"shared": {"properties": {"a": {"type": "integer"}}, "additionalProperties": {"type": "string"}}});
        let seen = view::output_schema(&schema);
        prop_assert_eq!(view::violations(&seen), [""; 0]);
        portable(&schema);
        let (exact, loose) = (jsonschema::validator_for(&schema).unwrap(), jsonschema::validator_for(&seen).unwrap());
        for result in results.iter().filter(|result| exact.is_valid(result)) {
            prop_assert!(loose.is_valid(result), "{} against {}", result, seen);
        }
    }
}
