//! What a model sees of a tool: a schema that every client and model API takes.
//!
//! A view is for reading; validation always uses the schema. The view of a result accepts all that its schema
//! does, since clients validate results against it. The view of arguments does too, but for two ways of saying
//! nothing: `null` for a parameter that can be left out, and a parameter of another variant than the one given.

mod inline;
mod name;
mod root;
mod rules;
mod transforms;

use std::collections::HashSet;

use serde_json::Value;

pub use name::tool_name;
pub use rules::violations;

use crate::{Object, Tool, keyword::each_schema, mark::is_ours};

/// Which way the values of a schema travel.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Arguments,
    Result,
}

/// A tool as it is listed to a model.
pub fn portable(tool: &Tool) -> Tool {
    let meta = tool.meta.iter().filter(|(key, _)| !is_ours(key) || *key == crate::keys::ORIGIN);
    Tool {
        name: tool.name.clone(),
        title: tool.title.clone(),
        description: tool.description.clone(),
        input_schema: schema(&tool.input_schema),
        output_schema: tool.output_schema.as_ref().map(output_schema),
        annotations: tool.annotations.clone(),
        meta: meta.map(|(key, value)| (key.clone(), value.clone())).collect(),
    }
}

/// The view of a tool's input schema.
pub fn schema(schema: &Value) -> Value {
    view(schema, Role::Arguments)
}

/// The view of a tool's output schema.
pub fn output_schema(schema: &Value) -> Value {
    view(schema, Role::Result)
}

fn view(schema: &Value, role: Role) -> Value {
    let mut view = inline::references(schema);
    let mut apply = |transform: fn(&mut Object)| each_schema(&mut view, transform);
    apply(transforms::drop_marks);
    apply(transforms::drop_conditions);
    apply(transforms::one_of_to_any_of);
    apply(transforms::drop_number_formats);
    apply(transforms::replace_boolean_schemas);
    if role == Role::Arguments {
        apply(transforms::drop_null_from_optionals);
    }
    apply(transforms::give_arrays_items);
    apply(transforms::split_type_arrays);
    Value::Object(root::one_object(view, role))
}

fn required(schema: &Object) -> impl Iterator<Item = &str> {
    schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// Adds what `other` says to `schema`. Where both speak, `schema` stands, which can only be looser than both.
fn merge(schema: &mut Object, other: Object) {
    for (keyword, theirs) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), theirs) {
            (_, None, theirs) => drop(schema.insert(keyword, theirs)),
            ("properties" | "patternProperties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                for (name, property) in theirs {
                    ours.entry(name).or_insert(property);
                }
            }
            ("required" | "allOf", Some(Value::Array(ours)), Value::Array(mut theirs)) => {
                let known: HashSet<_> = ours.iter().collect();
                theirs.retain(|item| !known.contains(item));
                ours.append(&mut theirs);
            }
            _ => {}
        }
    }
}
