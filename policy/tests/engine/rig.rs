//! A bot with fixed facts, and short ways to load a tool and call it.

use std::collections::BTreeMap;

use noodle_policy::{
    Decision, Effect, Facts, IdSet, LoadError, Overlay, Prepared, Rule, Settings, ToolPolicy, ToolSource,
    compile,
};
use noodle_schemas::{Access, Refusal, RefusalCode, Tool};
use serde_json::{Value, json};

pub struct World(pub BTreeMap<String, IdSet>);

impl Default for World {
    fn default() -> Self {
        let assigned = [
            ("repo", &["mine", "also", "acme/api", "acme/docs-*", "42"][..]),
            ("user", &["Ada"]),
            ("site", &["Example.COM.", "*.docs.rs", "bücher.example"]),
        ];
        Self(assigned.into_iter().map(|(kind, ids)| (kind.to_owned(), ids.iter().collect())).collect())
    }
}

impl Facts for World {
    fn assignments(&self, kind: &str) -> Option<&IdSet> {
        self.0.get(kind)
    }

    fn in_workspace(&self, path: &str) -> Option<bool> {
        Some(!path.starts_with('/') && !path.contains(".."))
    }

    fn member(&self, conversation: &str) -> Option<bool> {
        Some(conversation == "team")
    }

    fn posted(&self, conversation: &str, link: &str) -> Option<bool> {
        Some((conversation, link) == ("team", "https://a.example/"))
    }
}

/// The workspace is `/ws`, and `.env` in it is hidden.
pub fn resolve(path: &str, _: Access) -> Result<String, Refusal> {
    let mut path = if path == "/ws" { "." } else { path.strip_prefix("/ws/").unwrap_or(path) };
    while let Some(rest) = path.strip_prefix("./") {
        path = rest;
    }
    if path == ".env" { Err(Refusal::new(RefusalCode::Hidden, "It is hidden.")) } else { Ok(path.to_owned()) }
}

pub fn repo() -> Value {
    json!({"type": "string", "format": "noodle-resource", "noodle/kind": "repo"})
}

pub fn file() -> Value {
    json!({"type": "string", "format": "noodle-file", "noodle/access": "read"})
}

/// An object schema that requires each property whose name does not end in `?`.
pub fn object(properties: Value) -> Value {
    let properties = properties.as_object().unwrap();
    let required: Vec<_> = properties.keys().filter(|key| !key.ends_with('?')).collect();
    let properties: Value =
        properties.iter().map(|(key, schema)| (key.trim_end_matches('?'), schema.clone())).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

pub fn with(mut schema: Value, key: &str, value: Value) -> Value {
    schema[key] = value;
    schema
}

pub fn settings(rules: Vec<Rule>) -> Settings {
    Settings { rules, ignore_case: ["user".to_owned()].into(), ..Settings::default() }
}

pub fn deny(condition: &str) -> Vec<Rule> {
    vec![Rule::new("r", "p/*", Effect::Deny, condition)]
}

pub fn load_with(
    schema: &Value,
    overlays: &[Overlay],
    rules: Vec<Rule>,
) -> Result<ToolPolicy, Vec<LoadError>> {
    let tool = Tool::new("t", "", schema.clone());
    compile(&[ToolSource { overlays, ..ToolSource::new("p", &tool) }], &settings(rules))
        .into_result()
        .map(|mut tools| tools.remove(0))
}

pub fn load(schema: &Value) -> ToolPolicy {
    load_with(schema, &[], Vec::new()).unwrap()
}

pub fn load_error(schema: &Value) -> String {
    load_with(schema, &[], Vec::new()).map(drop).expect_err(&schema.to_string())[0].to_string()
}

pub fn cel(policy: &ToolPolicy) -> Vec<&str> {
    policy.checks().map(|check| check.cel()).collect()
}

pub fn prepare(policy: &ToolPolicy, arguments: Value) -> Result<Prepared, Refusal> {
    policy.prepare(arguments, &mut resolve)
}

pub fn call(policy: &ToolPolicy, arguments: Value) -> Decision {
    prepare(policy, arguments).map_or_else(Decision::Deny, |prepared| {
        policy.decide("coder", prepared.arguments(), &World::default())
    })
}

pub fn refusal(policy: &ToolPolicy, arguments: Value) -> Refusal {
    match call(policy, arguments) {
        Decision::Deny(refusal) => refusal,
        other => panic!("not refused: {other:?}"),
    }
}

/// `allow`, `ask NAME`, or a refusal's code and pointer.
pub fn verdict(decision: &Decision) -> String {
    match decision {
        Decision::Allow => "allow".to_owned(),
        Decision::Ask { check, .. } => format!("ask {check}"),
        Decision::Deny(refusal) => format!("{:?} {}", refusal.code, refusal.pointer).trim_end().to_owned(),
    }
}

#[track_caller]
pub fn assert_calls<const N: usize>(policy: &ToolPolicy, cases: [(Value, &str); N]) {
    for (arguments, expected) in cases {
        let decision = call(policy, arguments.clone());
        assert_eq!(verdict(&decision), expected, "{arguments}\n{decision:?}\n{:#?}", cel(policy));
    }
}
