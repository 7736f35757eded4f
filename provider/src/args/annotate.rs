//! Adds marks and checks to the schemas that schemars makes.

use std::{borrow::Cow, marker::PhantomData};

use noodle_schemas::{AuthorCheck, Mark, Object, keys};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

/// Where a flattened type's checks wait for the type around it. Were one left there, the tool would not load.
const WAITING: &str = "noodle/checks of ";

/// The last transform of a type or field.
pub fn annotate(mark: Option<Mark>, checks: &[(&str, Option<&str>)]) -> impl FnMut(&mut Schema) + use<> {
    let checks = checks
        .iter()
        .map(|&(cel, message)| AuthorCheck { check: cel.into(), message: message.map(Into::into) });
    let checks: Vec<_> = checks.map(|check| json!(check)).collect();
    move |schema| {
        let schema = schema.ensure_object();
        if let Some(mark) = &mark {
            mark_values(schema, mark);
        }
        let mut all = Vec::new();
        schema.retain(|key, value| match value {
            Value::Array(earlier) if key == keys::CHECKS || key.starts_with(WAITING) => {
                all.append(earlier);
                false
            }
            _ => true,
        });
        all.extend(checks.iter().cloned());
        if !all.is_empty() {
            schema.insert(keys::CHECKS.into(), all.into());
        }
    }
}

/// Marks the strings of a list or map, or else the schema itself: a mark always lands somewhere.
fn mark_values(schema: &mut Object, mark: &Mark) {
    let below = schema.iter_mut().flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("items" | "additionalProperties", value) => vec![value],
        ("properties" | "patternProperties", Value::Object(named)) => named.values_mut().collect(),
        _ => Vec::new(),
    });
    if below.filter_map(Value::as_object_mut).map(|value| mark_values(value, mark)).count() == 0 {
        mark.write_to(schema);
    }
}

/// A flattened field's schema, made safe to merge: of two equal keys, schemars keeps only the first.
pub struct Flattened<T>(PhantomData<T>);

impl<T: JsonSchema> JsonSchema for Flattened<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = T::_schemars_private_non_optional_json_schema(generator);
        if let Some(schema) = schema.as_object_mut() {
            schema.retain(|keyword, _| keyword != "title" && keyword != "description");
            if let Some(checks) = schema.shift_remove(keys::CHECKS) {
                schema.insert(format!("{WAITING}{}", T::schema_id()), checks);
            }
            if let Some(target) = schema.shift_remove("$ref")
                && let Value::Array(parts) = schema.entry("allOf").or_insert_with(|| json!([]))
            {
                parts.push(json!({"$ref": target}));
            }
        }
        schema
    }

    fn _schemars_private_is_option() -> bool {
        T::_schemars_private_is_option()
    }
}
