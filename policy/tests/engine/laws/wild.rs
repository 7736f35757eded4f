//! JSON and schemas that follow no type: keywords in any mixture, and values that are nearly right.

use serde_json::{Value, json};

use super::{dice::Dice, spec::IDS};
use crate::rig::{file, repo};

const KEYS: [&str; 4] = ["a", "b", "type", "x-y"];
const TYPES: [&str; 7] = ["object", "string", "array", "integer", "number", "boolean", "null"];

pub fn value(dice: &mut Dice<'_>, depth: usize) -> Value {
    match dice.below(if depth == 0 { 5 } else { 9 }) {
        0 | 1 => dice.word(&IDS).into(),
        2 => dice.pick(&[json!(0), json!(2.0), json!(0.5), json!(u64::MAX), json!(1e19)]).clone(),
        3 => dice
            .pick(&[
                json!(true),
                json!("true"),
                json!("[]"),
                json!("{}"),
                json!("./a"),
                json!("HTTP://Example.com."),
            ])
            .clone(),
        4 => Value::Null,
        5 => dice.several(2, |dice| value(dice, depth - 1)).into(),
        _ => object(dice, depth - 1),
    }
}

fn object(dice: &mut Dice<'_>, depth: usize) -> Value {
    dice.several(3, |dice| (dice.word(&KEYS), value(dice, depth))).into_iter().collect()
}

/// A value that follows some of a schema's keywords, and so has a fair chance of being valid.
pub fn near(dice: &mut Dice<'_>, root: &Value, schema: &Value, depth: usize) -> Value {
    let mut made = None;
    for (keyword, below) in schema.as_object().into_iter().flatten().filter(|_| depth > 0) {
        let near = |dice: &mut Dice<'_>, schema: &Value| near(dice, root, schema, depth - 1);
        let next = match (keyword.as_str(), below) {
            ("format", _) => dice.word(&["mine", "also", "../theirs", "https://example.com"]).into(),
            ("const", _) => below.clone(),
            ("type", Value::String(name)) if name == "string" => dice.word(&IDS).into(),
            ("properties" | "patternProperties", Value::Object(named)) => {
                named.iter().map(|(key, schema)| (key, near(dice, schema))).collect()
            }
            ("additionalProperties" | "unevaluatedProperties", _) => {
                json!({dice.word(&KEYS): near(dice, below)})
            }
            ("items", _) => dice.several(2, |dice| near(dice, below)).into(),
            ("prefixItems", Value::Array(items)) => items.iter().map(|item| near(dice, item)).collect(),
            ("anyOf" | "oneOf" | "allOf", Value::Array(branches)) if !branches.is_empty() => {
                let branch = dice.pick(branches);
                near(dice, branch)
            }
            ("then" | "else", _) => near(dice, below),
            ("$ref", Value::String(to)) => {
                near(dice, root.pointer(to.trim_start_matches('#')).unwrap_or(&Value::Null))
            }
            _ => continue,
        };
        match (&mut made, next) {
            (Some(Value::Object(members)), Value::Object(more)) => members.extend(more),
            (Some(Value::Object(_)), _) => {}
            (_, next) => made = Some(next),
        }
    }
    made.unwrap_or_else(|| value(dice, 1))
}

/// Makes the mistakes that a model makes, here and there in a valid value.
pub fn slip(dice: &mut Dice<'_>, value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| slip(dice, item)),
        Value::Object(members) => members.values_mut().for_each(|member| slip(dice, member)),
        _ => {}
    }
    match (dice.below(24), value) {
        (18..=20, Value::String(text)) => text.insert_str(0, "./"),
        (18..=20, value) => *value = value.to_string().into(),
        (21, Value::Object(members)) => {
            drop(members.insert(dice.word(&["a", "b", "c", "A"]).to_owned(), Value::Null))
        }
        (22, Value::Object(members)) => {
            drop(members.insert(dice.word(&KEYS).to_owned(), self::value(dice, 1)))
        }
        (23, value) => *value = self::value(dice, 1),
        _ => {}
    }
}

pub fn schema(dice: &mut Dice<'_>) -> Value {
    let mut root = keywords(dice, 3);
    root["$defs"] = json!({"x": subschema(dice, 2), "y": subschema(dice, 2)});
    if dice.one_in(4) {
        root["$schema"] = dice
            .word(&[
                "http://json-schema.org/draft-07/schema#",
                "https://json-schema.org/draft/2019-09/schema",
            ])
            .into();
    }
    root
}

fn subschema(dice: &mut Dice<'_>, depth: usize) -> Value {
    match dice.below(if depth == 0 { 7 } else { 16 }) {
        0 => json!({"type": dice.word(&TYPES)}),
        1 | 2 => repo(),
        3 => dice.pick(&[file(), json!({"format": "noodle-url", "noodle/kind": "site"})]).clone(),
        4 => json!({"const": dice.word(&IDS[..2])}),
        5 => (!dice.one_in(4)).into(),
        6 => json!({"$ref": dice.word(&["#/$defs/x", "#/$defs/y", "#"])}),
        _ => keywords(dice, depth - 1),
    }
}

fn keywords(dice: &mut Dice<'_>, depth: usize) -> Value {
    let mut schema = json!({});
    for _ in 0..=dice.below(3) {
        let list = |dice: &mut Dice<'_>| json!([subschema(dice, depth), subschema(dice, depth)]);
        let (keyword, value) = match dice.below(20) {
            0..=5 => {
                let properties: Vec<_> =
                    (0..=dice.below(2)).map(|_| (dice.word(&KEYS), subschema(dice, depth))).collect();
                let properties: Value = properties.into_iter().collect();
                let required = properties
                    .as_object()
                    .unwrap()
                    .iter()
                    .filter(|(_, schema)| schema.get("format").is_some() || dice.one_in(3));
                schema["required"] = required.map(|(key, _)| key.as_str()).collect();
                ("properties", properties)
            }
            6 => ("type", dice.word(&TYPES[..3]).into()),
            7 => ("type", json!([dice.word(&TYPES[..3]), dice.word(&TYPES[3..])])),
            8..=10 => (dice.word(&["anyOf", "oneOf", "allOf", "prefixItems"]), list(dice)),
            11..=13 => (
                dice.word(&["items", "additionalProperties", "unevaluatedProperties"]),
                subschema(dice, depth),
            ),
            14 => {
                schema["if"] = json!({"properties": {"type": {"const": "mine"}}});
                (dice.word(&["then", "else"]), subschema(dice, depth))
            }
            15 => {
                (dice.word(&["patternProperties", "dependentSchemas"]), json!({"a": subschema(dice, depth)}))
            }
            16 => ("default", value(dice, 1)),
            17 => ("$ref", dice.word(&["#/$defs/x", "#/$defs/y", "#"]).into()),
            18 => (
                "noodle/checks",
                json!([{"check": dice.word(&["self != 'mine'", "has(self.a)", "size(self) < 2"])}]),
            ),
            _ => (dice.word(&["not", "contains", "minItems", "enum", "required"]), value(dice, 1)),
        };
        schema[keyword] = value;
    }
    schema
}
