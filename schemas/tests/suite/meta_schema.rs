//! The meta-schema and the Rust types give the same answers.

use noodle_schemas::{
    AuthorCheck, META_SCHEMA, Manifest, Mark, Post, ProviderId, RefusalCode, Tool, ToolResult, each_schema,
    keys,
};
use serde_json::{Value, from_value, json};

/// Compares the two on `base`, and on it with each field removed or replaced by each of many values.
fn agree(definition: &str, bases: &[Value], is_valid: impl Fn(&Value) -> bool) {
    let mut meta: Value = serde_json::from_str(META_SCHEMA).unwrap();
    meta["$ref"] = format!("#/$defs/{definition}").into();
    let validator = jsonschema::validator_for(&meta).unwrap();
    let mut refused = 0;
    for base in bases {
        assert!(is_valid(base), "{base}");
        for case in variations(base).into_iter().chain([base.clone()]) {
            assert_eq!(validator.is_valid(&case), is_valid(&case), "{case}");
            refused += usize::from(!is_valid(&case));
        }
    }
    assert!(refused > 20);
}

fn variations(value: &Value) -> Vec<Value> {
    let texts = "|a|A b|a--b|/x|read|noodle-file|noodle-url|noodle-conversation|NOODLE_url|always|assigned:|\
        assigned:a|granted:a|granted:a/b|hidden|YQ==|YR==|YQ";
    match value {
        Value::Object(object) => {
            let changed = |key: &str, new: Option<Value>| {
                let mut object = object.clone();
                object.remove(key);
                object.extend(new.map(|new| (key.to_owned(), new)));
                Value::Object(object)
            };
            let added = ["other", "noodle/kind", "noodle/access", "Noodle-x"];
            let added = added.into_iter().filter(|_| !object.values().all(Value::is_object));
            let mut all: Vec<_> = added.map(|key| changed(key, Some("read".into()))).collect();
            for (key, value) in object {
                all.push(changed(key, None));
                all.extend(variations(value).into_iter().map(|new| changed(key, Some(new))));
            }
            all
        }
        Value::Array(list) => list.iter().flat_map(variations).map(|item| json!([item])).collect(),
        _ => {
            let others =
                [json!(null), json!(true), json!(0), json!(3600), json!(3601), json!("a".repeat(65))];
            texts.split('|').map(Value::from).chain(others).collect()
        }
    }
}

fn has_sound_marks(schema: &Value) -> bool {
    let mut is_sound = true;
    each_schema(&mut schema.clone(), |schema| {
        is_sound &= Mark::of(schema).is_ok() && AuthorCheck::of(schema).is_ok();
    });
    is_sound
}

#[test]
fn the_meta_schema_is_a_schema() {
    jsonschema::meta::validate(&serde_json::from_str(META_SCHEMA).unwrap()).unwrap();
}

#[test]
fn on_marks_at_any_depth() {
    let marks = [
        json!({"format": "noodle-resource", "noodle/kind": "repo"}),
        json!({"format": "noodle-file", "noodle/access": "move"}),
        json!({"format": "noodle-conversation-link", "noodle/checks": [{"check": "true", "message": "no"}]}),
    ];
    let nested = marks.iter().flat_map(|mark| {
        [json!({"properties": {"noodle": mark}}), json!({"$defs": {"a": {"anyOf": [{"items": mark}]}}})]
    });
    agree("schema", &Vec::from_iter(nested.chain(marks.clone())), has_sound_marks);
}

#[test]
fn on_manifests() {
    let manifest = json!(Manifest::new("my-tools", "Does things."));
    agree("manifest", &[manifest], |case| {
        from_value::<Manifest>(case.clone()).is_ok_and(|manifest| manifest.id.parse::<ProviderId>().is_ok())
    });
}

#[test]
fn on_tools() {
    let tool = json!({
        "name": "list", "title": "List", "description": "Lists.",
        "inputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": true, "title": "List"},
        "_meta": {"noodle/timeout": 30, "noodle/resource-list": {"kind": "repo", "path": "/repos"}},
    });
    agree("tool", &[tool], |case| {
        from_value::<Tool>(case.clone())
            .is_ok_and(|tool| tool.check_meta().is_ok() && has_sound_marks(&tool.input_schema))
    });
}

#[test]
fn on_results() {
    let post = Post::new("hi").attach("a", "text/plain", *b"abc");
    let refusal = noodle_schemas::Refusal::new(RefusalCode::Hidden, "No.").by("check");
    let results = [ToolResult::structured(json!({"a": 1})).with_post(post), refusal.into()];
    agree("result", &results.map(|result| json!(result)), |case| {
        from_value::<ToolResult>(case.clone()).is_ok_and(|result| {
            result.meta.get(keys::POST).is_none_or(|post| from_value::<Post>(post.clone()).is_ok())
                && result.meta.contains_key(keys::REFUSAL) == result.refusal().is_some()
        })
    });
}

#[test]
fn on_the_refusal_codes() {
    // serde's error lists every variant, which the enum itself cannot.
    let error = from_value::<RefusalCode>(json!("?")).unwrap_err().to_string();
    let codes: Vec<_> = error.split('`').skip(3).step_by(2).collect();
    let meta: Value = serde_json::from_str(META_SCHEMA).unwrap();
    assert_eq!(meta["$defs"]["refusal"]["properties"]["code"]["enum"], json!(codes));
}
