//! Argument types as an author would think of them, with a schema and values for each.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::dice::Dice;
use crate::rig::file;

pub const KEYS: [&str; 6] = ["a", "b", "c", "in", "x-y", "s/\"t"];
pub const IDS: [&str; 9] = ["mine", "also", "acme/api", "acme/docs-1", "ada", "Ada", "acme/..", "/etc", "7"];

#[derive(Debug, Clone)]
pub enum Spec {
    Text,
    Integer,
    Number,
    Boolean,
    /// Of the kind `repo`, or of `user`, which ignores case.
    Resource(&'static str),
    File,
    List(Box<Spec>),
    Map(Box<Spec>),
    Tuple(Vec<Spec>),
    Object(Fields),
    Nullable(Box<Spec>),
    /// Objects whose `type` is their index.
    Tagged(Vec<Fields>),
    Untagged(Vec<Spec>),
    /// An object that may have a list of more like it under `more`.
    Tree(Fields),
}

/// Each key's type, and whether it is required.
pub type Fields = BTreeMap<&'static str, (Spec, bool)>;

fn fields(dice: &mut Dice<'_>, depth: usize) -> Fields {
    let field = |dice: &mut Dice<'_>| {
        let spec = Spec::new(dice, depth);
        let required = matches!(spec, Spec::Resource(_) | Spec::File) || dice.one_in(2);
        (dice.word(&KEYS), (spec, required))
    };
    [field(dice)].into_iter().chain(dice.several(2, field)).collect()
}

impl Spec {
    pub fn root(dice: &mut Dice<'_>) -> Self {
        match dice.below(6) {
            4 => Self::Tagged(vec![fields(dice, 2), fields(dice, 2)]),
            5 => Self::Tree(fields(dice, 2)),
            _ => Self::Object(fields(dice, 3)),
        }
    }

    fn new(dice: &mut Dice<'_>, depth: usize) -> Self {
        let inner = |dice: &mut Dice<'_>| Self::new(dice, depth - 1);
        match dice.below(if depth == 0 { 7 } else { 16 }) {
            0 => Self::Text,
            1 => Self::Integer,
            2 => Self::Number,
            3 => Self::Boolean,
            4 => Self::Resource("repo"),
            5 => Self::Resource("user"),
            6 => Self::File,
            7 => Self::List(inner(dice).into()),
            8 => Self::Map(inner(dice).into()),
            9 => Self::Tuple(vec![inner(dice), inner(dice)]),
            10 => Self::Nullable(inner(dice).into()),
            11 => Self::Tagged(vec![fields(dice, depth - 1), fields(dice, depth - 1)]),
            12 => Self::Untagged(vec![inner(dice), inner(dice)]),
            13 => Self::Untagged(vec![
                Self::Object(fields(dice, depth - 1)),
                Self::Object(fields(dice, depth - 1)),
            ]),
            14 => Self::Tree(fields(dice, depth - 1)),
            _ => Self::Object(fields(dice, depth - 1)),
        }
    }

    pub fn schema(&self, dice: &mut Dice<'_>) -> Value {
        let old = dice.one_in(3);
        let mut writer = Writer { dice, old, definitions: Map::new() };
        let mut schema = writer.write(self);
        schema["definitions"] = writer.definitions.into();
        if old {
            schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        }
        schema
    }

    /// A valid value.
    pub fn value(&self, dice: &mut Dice<'_>, depth: usize) -> Value {
        let object = |fields: &Fields, dice: &mut Dice<'_>| -> Value {
            let mut object = Map::new();
            for (key, (spec, required)) in fields {
                if *required || !dice.one_in(3) {
                    object.insert((*key).to_owned(), spec.value(dice, depth + 1));
                }
            }
            object.into()
        };
        match self {
            Self::Text | Self::Resource(_) | Self::File => dice.word(&IDS).into(),
            Self::Integer => (dice.below(5) as i64 - 1).into(),
            Self::Number => (dice.below(5) as f64 / 2.0).into(),
            Self::Boolean => dice.one_in(2).into(),
            Self::List(item) => dice.several(2, |dice| item.value(dice, depth + 1)).into(),
            Self::Map(item) => {
                dice.several(2, |dice| (dice.word(&KEYS), item.value(dice, depth + 1))).into_iter().collect()
            }
            Self::Tuple(items) => {
                items.iter().take(2 - dice.below(3)).map(|item| item.value(dice, depth + 1)).collect()
            }
            Self::Object(fields) => object(fields, dice),
            Self::Nullable(_) if dice.one_in(3) => Value::Null,
            Self::Nullable(inner) => inner.value(dice, depth),
            Self::Tagged(variants) => {
                let index = dice.below(variants.len());
                crate::rig::with(object(&variants[index], dice), "type", index.to_string().into())
            }
            Self::Untagged(branches) => dice.pick(branches).value(dice, depth),
            Self::Tree(fields) if depth > 5 || dice.one_in(3) => object(fields, dice),
            Self::Tree(fields) => crate::rig::with(
                object(fields, dice),
                "more",
                dice.several(2, |dice| self.value(dice, depth + 2)).into(),
            ),
        }
    }
}

/// Spells a type in one of the many ways that JSON Schema has.
struct Writer<'w, 'd> {
    dice: &'w mut Dice<'d>,
    old: bool,
    definitions: Map<String, Value>,
}

impl Writer<'_, '_> {
    fn define(&mut self, make: impl FnOnce(&mut Self, &Value) -> Value) -> Value {
        let name = self.definitions.len().to_string();
        let reference = json!({"$ref": format!("#/definitions/{name}")});
        self.definitions.insert(name.clone(), Value::Null);
        self.definitions[&name] = make(self, &reference);
        reference
    }

    fn object(&mut self, fields: &Fields, extra: Option<(&str, Value, bool)>) -> Value {
        let fields: Vec<_> = fields
            .iter()
            .map(|(key, (spec, required))| (*key, self.write(spec), *required))
            .chain(extra)
            .collect();
        let part = |fields: &[(&str, Value, bool)]| {
            let required: Vec<_> = fields.iter().filter(|field| field.2).map(|field| field.0).collect();
            json!({"type": "object", "properties": fields.iter().map(|field| (field.0, field.1.clone())).collect::<Value>(), "required": required})
        };
        match self.dice.below(4) {
            2 => json!({"allOf": [part(&fields[..1]), part(&fields[1..])]}),
            3 => crate::rig::with(part(&fields), "additionalProperties", false.into()),
            _ => part(&fields),
        }
    }

    fn write(&mut self, spec: &Spec) -> Value {
        let schema = match spec {
            Spec::Text => json!({"type": "string"}),
            Spec::Integer => json!({"type": "integer"}),
            Spec::Number => json!({"type": "number"}),
            Spec::Boolean => json!({"type": "boolean"}),
            Spec::Resource(kind) => {
                json!({"type": "string", "format": "noodle-resource", "noodle/kind": kind})
            }
            Spec::File => file(),
            Spec::List(item) => json!({"type": "array", "items": self.write(item)}),
            Spec::Map(item) => json!({"type": "object", "additionalProperties": self.write(item)}),
            Spec::Tuple(items) => {
                let (first, rest) =
                    if self.old { ("items", "additionalItems") } else { ("prefixItems", "items") };
                json!({"type": "array", first: items.iter().map(|item| self.write(item)).collect::<Value>(), rest: false})
            }
            Spec::Object(fields) => self.object(fields, None),
            Spec::Nullable(inner) => json!({"anyOf": [self.write(inner), {"type": "null"}]}),
            Spec::Tagged(variants) => {
                let variant = |(index, fields): (usize, _)| {
                    self.object(fields, Some(("type", json!({"const": index.to_string()}), true)))
                };
                json!({"oneOf": variants.iter().enumerate().map(variant).collect::<Value>()})
            }
            Spec::Untagged(branches) => {
                json!({"anyOf": branches.iter().map(|branch| self.write(branch)).collect::<Value>()})
            }
            Spec::Tree(fields) => self.define(|writer, own| {
                writer.object(fields, Some(("more", json!({"type": "array", "items": own}), false)))
            }),
        };
        if self.dice.one_in(4) { self.define(|_, _| schema) } else { schema }
    }
}
