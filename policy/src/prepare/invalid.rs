//! Says what is wrong with arguments, in a sentence that a model can act on.

use jsonschema::{
    ValidationError, Validator,
    error::{TypeKind, ValidationErrorKind},
};
use noodle_schemas::{Refusal, RefusalCode};
use serde_json::Value;

use crate::{
    kinds::Kinds,
    pointer::{self, Trail},
    schema::{Applied, Schema},
    wording::{argument, cut, nearest, quoted, refusal},
};

fn invalid(pointer: &str, problem: &str) -> Refusal {
    refusal(RefusalCode::InvalidArguments, pointer.to_owned(), format!("{} {problem}", argument(pointer)))
}

pub(super) fn at(trail: &Trail<'_>, problem: &str) -> Refusal {
    invalid(&trail.pointer(), problem)
}

pub(super) fn wrong_type(pointer: &str, wanted: Kinds, value: &Value) -> Refusal {
    invalid(pointer, &format!("must be {wanted}, and is {}.", Kinds::of(value)))
}

fn missing(pointer: &str, key: &str) -> Refusal {
    invalid(&pointer::child_pointer(pointer, key), "is required.")
}

pub(super) fn undeclared(pointer: &str, key: &str, mut names: Vec<&str>) -> Refusal {
    names.sort_unstable();
    names.dedup();
    let advice = match nearest(key, names.iter().copied()) {
        Some(name) => format!("Did you mean {}?", quoted(name)),
        None if names.is_empty() => "Leave it out.".to_owned(),
        None => format!("Leave it out, or use one of: {}.", cut(&names.join(", "), 400)),
    };
    invalid(pointer, &format!("is not one that this tool takes. {advice}"))
}

/// For a value that none of its subschemas admits.
pub(super) fn misfit(schema: &Schema, entries: &[Applied], value: &Value, trail: &Trail<'_>) -> Refusal {
    let wanted: Kinds = entries.iter().map(|entry| schema.node(entry.node).kinds).collect();
    if wanted.meets(Kinds::of(value)) {
        at(trail, "has none of the forms that the schema allows.")
    } else {
        wrong_type(&trail.pointer(), wanted, value)
    }
}

/// For arguments that the validator refuses.
pub(super) fn explain(validator: &Validator, schema: &Schema, arguments: &Value) -> Refusal {
    // To word an error under a union, the validator gathers every error of every branch, at every depth.
    const AFFORDABLE_VISITS: usize = 20_000;
    let found = if schema.visits_within(arguments, AFFORDABLE_VISITS) {
        validator.validate(arguments).err().map(|error| describe(&error, schema, arguments))
    } else {
        first_misfit(schema, &[Applied::ROOT], arguments, &Trail::Root)
    };
    found.unwrap_or_else(|| {
        invalid("", "does not fit the schema. Check each value against its bounds and pattern.")
    })
}

/// The innermost value with a wrong type, tag or `enum` value, or without a required key.
fn first_misfit(schema: &Schema, entries: &[Applied], value: &Value, trail: &Trail<'_>) -> Option<Refusal> {
    if entries.is_empty() {
        return None;
    }
    let set = schema.expand(entries, value);
    let inner = match value {
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| {
            first_misfit(schema, &schema.items(&set, index), item, &Trail::Index(trail, index))
        }),
        Value::Object(members) => {
            let mut required = set
                .iter()
                .filter(|applied| applied.sure)
                .flat_map(|applied| &schema.node(applied.node).required);
            required
                .find(|key| !members.contains_key(*key))
                .map(|key| missing(&trail.pointer(), key))
                .or_else(|| {
                    members.iter().find_map(|(key, member)| {
                        first_misfit(schema, &schema.members(&set, key), member, &Trail::Key(trail, key))
                    })
                })
        }
        _ => None,
    };
    let fits = || schema.fits(entries, value, Schema::allows) && schema.fits(entries, value, Schema::admits);
    inner.or_else(|| (!fits()).then(|| misfit(schema, entries, value, trail)))
}

fn describe(error: &ValidationError<'_>, schema: &Schema, arguments: &Value) -> Refusal {
    let pointer = error.instance_path().as_str();
    match error.kind() {
        ValidationErrorKind::Required { property } => missing(pointer, property.as_str().unwrap_or_default()),
        ValidationErrorKind::Type { .. } => wrong_type(pointer, wanted_type(error), error.instance()),
        ValidationErrorKind::AdditionalProperties { unexpected }
        | ValidationErrorKind::UnevaluatedProperties { unexpected } => {
            let key = unexpected.first().map_or("", String::as_str);
            undeclared(&pointer::child_pointer(pointer, key), key, names_at(schema, arguments, pointer))
        }
        ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
            describe_union(error, context, schema, arguments)
        }
        ValidationErrorKind::Enum { .. } | ValidationErrorKind::Constant { .. } => {
            not_listed(pointer, &listed(error), Kinds::NONE)
        }
        _ => invalid(pointer, &format!("is not valid: {}.", cut(&error.masked_with("it").to_string(), 300))),
    }
}

fn wanted_type(error: &ValidationError<'_>) -> Kinds {
    let kind = |name: jsonschema::JsonType| Kinds::from_schema_name(&name.to_string());
    match error.kind() {
        ValidationErrorKind::Type { kind: TypeKind::Single(name) } => kind(*name),
        ValidationErrorKind::Type { kind: TypeKind::Multiple(names) } => names.iter().map(kind).collect(),
        _ => Kinds::NONE,
    }
}

/// The values of the `enum` or `const` that failed.
fn listed<'e>(error: &'e ValidationError<'_>) -> Vec<&'e Value> {
    match error.kind() {
        ValidationErrorKind::Enum { options } => options.as_array().into_iter().flatten().collect(),
        ValidationErrorKind::Constant { expected_value } => vec![expected_value],
        _ => Vec::new(),
    }
}

/// `others` are the types that would do as well.
fn not_listed(pointer: &str, values: &[&Value], others: Kinds) -> Refusal {
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    let which = if values.len() > 1 { "one of " } else { "" };
    let others = if others == Kinds::NONE { String::new() } else { format!(", or {others}") };
    invalid(pointer, &format!("must be {which}{}{others}.", cut(&values.join(", "), 600)))
}

/// Speaks of the branch that the value was meant for, and not of all of them.
fn describe_union(
    error: &ValidationError<'_>,
    branches: &[Vec<ValidationError<'static>>],
    schema: &Schema,
    arguments: &Value,
) -> Refusal {
    let pointer = error.instance_path().as_str();
    let is_type = |inner: &&ValidationError<'_>| {
        inner.instance_path().as_str() == pointer && wanted_type(inner) != Kinds::NONE
    };
    let is_tag = |inner: &&ValidationError<'_>| {
        !listed(inner).is_empty()
            && inner.instance_path().as_str().matches('/').count() <= pointer.matches('/').count() + 1
    };
    let of_type: Vec<_> =
        branches.iter().filter(|errors| !errors.iter().any(|inner| is_type(&inner))).collect();
    let of_tag = of_type.iter().filter(|errors| !errors.iter().any(|inner| is_tag(&inner)));
    if let Some(nearest) = of_tag.min_by_key(|errors| errors.len()).and_then(|errors| errors.first()) {
        return describe(nearest, schema, arguments);
    }
    let tags: Vec<_> = of_type.iter().filter_map(|errors| errors.iter().find(is_tag)).collect();
    let types = branches.iter().flatten().filter(is_type).map(wanted_type).collect();
    match tags.first().map(|tag| tag.instance_path().as_str()) {
        Some(tag) => {
            let same = tags.iter().filter(|other| other.instance_path().as_str() == tag);
            let values: Vec<_> = same.flat_map(|other| listed(other)).collect();
            not_listed(tag, &values, if tag == pointer { types } else { Kinds::NONE })
        }
        None => wrong_type(pointer, types, error.instance()),
    }
}

/// The keys that the object at `pointer` may have.
fn names_at<'s>(schema: &'s Schema, arguments: &Value, pointer: &str) -> Vec<&'s str> {
    let mut value = arguments;
    let mut set = schema.expand(&[Applied::ROOT], value);
    for key in pointer.split('/').skip(1).map(pointer::unescape) {
        let (entries, inner) = match (value, key.parse::<usize>()) {
            (Value::Array(items), Ok(index)) => (schema.items(&set, index), items.get(index)),
            _ => (schema.members(&set, &key), value.get(&*key)),
        };
        value = inner.unwrap_or(&Value::Null);
        set = schema.expand(&entries, value);
    }
    set.iter().flat_map(|applied| schema.node(applied.node).properties.keys()).map(String::as_str).collect()
}
