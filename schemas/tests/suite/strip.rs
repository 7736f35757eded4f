//! Taking marks out of someone else's schema.

use noodle_schemas::{Mark, strip_marks};
use serde_json::{Value, json};

fn file() -> Value {
    json!({"format": "noodle-file", "noodle/access": "read", "noodle/checks": []})
}

fn stripped(mut schema: Value, keep: impl Fn(&Mark) -> bool, keep_checks: bool) -> Value {
    strip_marks(&mut schema, keep, keep_checks);
    schema
}

#[test]
fn marks_go_wherever_a_schema_can_be() {
    let places: [fn(Value) -> Value; 7] = [
        |at| at,
        |at| json!({"properties": {"default": at}}),
        |at| json!({"not": {"anyOf": [{"items": [at]}]}}),
        |at| json!({"$defs": {"enum": {"additionalProperties": at}}}),
        |at| json!({"components": {"schemas": {"a": at}}}),
        |at| json!({"$ref": "#/default/a%20b", "default": {"a b": at}}),
        |at| json!({"$ref": "#/const", "const": {"$ref": "#/enum/0"}, "enum": [at]}),
    ];
    for place in places {
        assert_eq!(stripped(place(file()), |_| false, false), place(json!({})));
    }
}

#[test]
fn names_and_data_are_left_alone() {
    let schema = json!({
        "properties": {"noodles": {"default": {"noodle/kind": 1}}, "format": {"enum": ["noodle-file"]}},
        "required": ["noodles"],
    });
    assert_eq!(stripped(schema.clone(), |_| false, false), schema);
}

#[test]
fn only_what_is_wanted_stays() {
    let is_resource = |mark: &Mark| matches!(mark, Mark::Resource { .. });
    let resource = json!({"format": "noodle-resource", "noodle/kind": "repo"});
    assert_eq!(
        stripped(json!({"anyOf": [file(), resource]}), is_resource, true),
        json!({"anyOf": [{"noodle/checks": []}, resource]})
    );
}

#[test]
fn a_typo_stays_to_fail_the_load_unless_nothing_is_wanted() {
    let typo = json!({"format": "noodle-resorce", "Noodle/kind": "repo"});
    assert_eq!(stripped(typo.clone(), |_| false, false), json!({}));
    assert_eq!(stripped(typo.clone(), |mark| matches!(mark, Mark::Resource { .. }), false), typo);
    assert_eq!(stripped(typo.clone(), |_| false, true), typo);
}
