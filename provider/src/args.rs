//! The types that can be a tool's arguments or result, and their schemas.

pub(crate) mod annotate;
pub(crate) mod contents;
mod standard;

use noodle_schemas::{Object, each_schema, integer_range, strip_marks};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use contents::{Depth, Summary, contents};

/// A type whose schema holds all its marks. Derive it; it cannot be written by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no Noodle schema",
    label = "a mark inside this type could be lost",
    note = "add `#[derive(noodle::Args)]` to it, or `#[derive(noodle::Output)]` if it is a result",
    note = "for a type from another crate, say how it looks in JSON: `#[schemars(with = \"String\")]`"
)]
pub trait Args: JsonSchema {
    #[doc(hidden)]
    type Summary<D: Depth>: Summary;
}

/// What a map's keys can be: `String`, or a derived enum whose variants are only names.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the key of a map",
    note = "a key cannot be marked or checked: use `String`, or a list of structs"
)]
pub trait MapKey: Args {}

/// A type that has one of the derives, unlike the standard ones.
pub trait Derived: Args {}

/// The JSON Schema (draft 2020-12) of a tool's arguments, with their marks.
pub fn schema_of<T: Args + ?Sized>() -> Value {
    const {
        assert!(
            !contents::<T>().has_stray_link(),
            "a `conversation_link` needs a field marked `#[noodle(conversation)]` in the same arguments"
        );
    }
    input_schema::<T>()
}

/// [`schema_of`], for a caller that has made its assertion on a better token.
pub fn input_schema<T: Args + ?Sized>() -> Value {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().for_deserialize());
    each_schema(&mut schema, bound_integer);
    schema
}

/// The JSON Schema (draft 2020-12) of what a type serializes to. Marks mean nothing there, and are left out.
pub fn output_schema_of<T: Args + ?Sized>() -> Value {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().for_serialize());
    strip_marks(&mut schema, |_| false, false);
    schema
}

fn generate<T: Args + ?Sized>(settings: SchemaSettings) -> Value {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    if schema.get("title").is_some_and(|title| *title == *T::schema_name()) {
        schema.ensure_object().shift_remove("title");
    }
    if const { contents::<T>().is_object() } {
        schema.insert("type".into(), "object".into());
    }
    schema.to_value()
}

/// schemars leaves the range of the wider integers to a `format`, which validators ignore.
fn bound_integer(schema: &mut Object) {
    if let Some((least, most)) = schema.get("format").and_then(Value::as_str).and_then(integer_range) {
        schema.entry("minimum").or_insert(least.into());
        schema.entry("maximum").or_insert(most.into());
    }
}
