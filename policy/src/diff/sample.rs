//! Makes a small value that is likely to fit a schema, and that has what is wished for.
//!
//! Nothing rests on its being right: each call that it makes is run before it is shown.

use std::cmp::Ordering;

use noodle_schemas::Object;
use serde_json::{Value, json};

use super::{
    hints::{beside, matching},
    schema::{bounds::Bound, resolve},
};
use crate::{kinds::Kinds, number::Number, pointer::Step};

/// The most values in one sample, and the most characters in one string.
const MAX_SIZE: usize = 20_000;
const MAX_DEPTH: usize = 32;

/// The keys that lead to a value. `*` is an item, or a key of a map.
pub(super) type Place = Vec<String>;
/// Of several wishes for one place, the first that gives a value counts.
pub(super) type Wishes = Vec<(Place, Wish)>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Wish {
    Absent,
    Present,
    Is(Value),
    /// This value, if there is to be one at all.
    IfPresent(Value),
    /// A value of this schema, which is usually one branch of the one that is there.
    Like(Value),
    /// A text, a list or a map of this size.
    Long(usize),
}

pub(super) fn place_of(steps: &[Step]) -> Place {
    let keys = steps.iter().filter_map(|step| match step {
        Step::Key(key) => Some(key.clone()),
        Step::Index(_) | Step::Items(_) | Step::Entries => Some("*".into()),
        Step::Instances(_) => None,
    });
    keys.collect()
}

pub(super) fn sample<'w>(root: &Value, wishes: impl Iterator<Item = &'w (Place, Wish)>) -> Value {
    let wishes: Vec<_> = wishes.map(|(place, wish)| (&place[..], wish)).collect();
    Sampler { root, room: MAX_SIZE }.value(root, &wishes, 0)
}

type Here<'w> = [(&'w [String], &'w Wish)];

struct Sampler<'s> {
    root: &'s Value,
    room: usize,
}

impl<'s> Sampler<'s> {
    fn value(&mut self, schema: &'s Value, wishes: &Here<'s>, depth: usize) -> Value {
        self.room = self.room.saturating_sub(1);
        if self.room == 0 || depth > MAX_DEPTH {
            return Value::Null;
        }
        let own = || wishes.iter().filter(|(place, _)| place.is_empty()).map(|(_, wish)| *wish);
        let mut like = own().filter_map(|wish| if let Wish::Like(like) = wish { Some(like) } else { None });
        let mut parts = Vec::new();
        self.flatten(like.next_back().unwrap_or(schema), wishes, &mut parts);
        let get = |keyword: &str| parts.iter().find_map(|part| part.get(keyword));
        let kinds = get("type").map_or(Kinds::JSON, Kinds::from_schema_type);
        let mut length = None;
        for wish in own() {
            match wish {
                Wish::Is(value) | Wish::IfPresent(value) if length.is_none() => return fitted(value, kinds),
                Wish::Long(size) => length = length.or(Some((*size).min(MAX_SIZE))),
                _ => {}
            }
        }
        if let Some(value) = get("const").or_else(|| get("enum")?.get(0)) {
            return value.clone();
        }
        let least = |keyword| length.or(get(keyword).and_then(Value::as_u64).map(|own| own as usize));
        let is_implied = |keyword| kinds == Kinds::JSON && get(keyword).is_some();
        let is_entered = kinds == Kinds::JSON && wishes.iter().any(|(place, _)| !place.is_empty());
        if depth == 0 || is_implied("properties") || is_entered || (kinds - Kinds::NULL) == Kinds::MAP {
            self.object(&parts, wishes, least("minProperties").unwrap_or(0), depth)
        } else if kinds.meets(Kinds::STRING) {
            let text = get("pattern").and_then(Value::as_str).and_then(matching);
            let most = get("maxLength").and_then(Value::as_u64).map_or(usize::MAX, |own| own as usize);
            let size = length.unwrap_or(least("minLength").unwrap_or(0).max(4).min(most)).min(MAX_SIZE);
            self.room = self.room.saturating_sub(size / 16);
            let plain = || "text".chars().cycle().take(size).collect();
            self.room = self.room.saturating_sub(text.as_ref().map_or(0, String::len) / 16);
            text.filter(|_| length.is_none()).unwrap_or_else(plain).into()
        } else if kinds.meets(Kinds::NUMBER) {
            number(&parts)
        } else if kinds.meets(Kinds::LIST) {
            let inner = below(wishes, "*");
            let count = least("minItems").unwrap_or(0).max(usize::from(is_wanted(&inner))).min(MAX_SIZE);
            let item = |index: usize| {
                let first = get("prefixItems").or(get("items")).and_then(|list| list.get(index));
                first.or(get("items")).unwrap_or(&Value::Null)
            };
            (0..count).map(|index| self.value(item(index), &inner, depth + 1)).collect()
        } else if kinds.meets(Kinds::BOOL) {
            true.into()
        } else {
            Value::Null
        }
    }

    /// The schema and those that are to hold with it: of each union, the branch that suits the wishes best.
    fn flatten(&self, schema: &'s Value, wishes: &Here<'_>, parts: &mut Vec<&'s Object>) {
        let Some(object) = schema.as_object().filter(|_| parts.len() < MAX_DEPTH) else { return };
        parts.push(object);
        let list = |keyword| object.get(keyword).and_then(Value::as_array).into_iter().flatten();
        let chosen = ["anyOf", "oneOf"]
            .map(|keyword| list(keyword).rev().max_by_key(|branch| self.suits(branch, wishes)));
        let target = object.get("$ref").and_then(|reference| resolve(self.root, reference));
        for part in target.into_iter().chain(list("allOf")).chain(chosen.into_iter().flatten()) {
            self.flatten(part, wishes, parts);
        }
    }

    fn suits(&self, branch: &Value, wishes: &Here<'_>) -> i32 {
        let branch = branch.get("$ref").and_then(|reference| resolve(self.root, reference)).unwrap_or(branch);
        let points = wishes.iter().map(|(place, wish)| {
            match (place.first().and_then(|key| branch.get("properties")?.get(key)), wish) {
                (Some(property), Wish::Is(value)) if let Some(tag) = property.get("const") => {
                    if tag == value { 4 } else { -4 }
                }
                (_, Wish::IfPresent(_) | Wish::Absent) | (None, _) => 0,
                (Some(_), _) => 2,
            }
        });
        points.sum::<i32>() - i32::from(branch.get("type").is_some_and(|own| own == "null"))
    }

    fn object(&mut self, parts: &[&'s Object], wishes: &Here<'s>, least: usize, depth: usize) -> Value {
        let under = |keyword: &'static str| parts.iter().filter_map(move |part| part.get(keyword));
        let declared = || under("properties").filter_map(Value::as_object).flatten();
        let required = under("required").filter_map(Value::as_array).flatten().filter_map(Value::as_str);
        let wished = wishes.iter().filter_map(|(place, _)| place.first()).map(String::as_str);
        let keys = required.chain(wished.filter(|key| is_wanted(&below(wishes, key))));
        let mut members = Object::new();
        for key in keys.chain(declared().map(|(key, _)| key.as_str()).take(least)) {
            let (inner, name) = (below(wishes, key), if key == "*" { "key" } else { key });
            let first = inner.iter().find(|(_, wish)| !matches!(wish, Wish::IfPresent(_)));
            if !members.contains_key(name) && !matches!(first, Some(([], Wish::Absent))) {
                let schema = declared().find(|(own, _)| *own == key).map(|(_, schema)| schema);
                let schema = schema.or(under("additionalProperties").next()).unwrap_or(&Value::Null);
                members.insert(name.into(), self.value(schema, &inner, depth + 1));
            }
        }
        members.into()
    }
}

fn below<'w>(wishes: &Here<'w>, key: &str) -> Vec<(&'w [String], &'w Wish)> {
    let inner = wishes.iter().filter_map(|(place, wish)| Some((place.split_first()?, *wish)));
    inner.filter(|((first, _), _)| *first == key).map(|((_, rest), wish)| (rest, wish)).collect()
}

fn is_wanted(wishes: &Here<'_>) -> bool {
    wishes.iter().any(|(_, wish)| !matches!(wish, Wish::Absent | Wish::IfPresent(_)))
}

/// A wished value in the form that its place takes.
fn fitted(value: &Value, kinds: Kinds) -> Value {
    match value {
        _ if kinds.meets(Kinds::of(value)) => value.clone(),
        Value::String(text) if kinds.meets(Kinds::INT) => {
            text.parse::<i64>().map_or(value.clone(), Value::from)
        }
        _ if kinds.meets(Kinds::LIST) => json!([value]),
        _ => value.clone(),
    }
}

/// 1 if the bounds allow it, and otherwise a number at one of them.
fn number(parts: &[&Object]) -> Value {
    let bounds = [Ordering::Less, Ordering::Greater].into_iter();
    let mut bounds =
        bounds.flat_map(|side| parts.iter().filter_map(move |part| Bound::of_number(part, side)));
    match bounds.find(|bound| !bound.admits(Number::Int(1))) {
        Some(bound) => beside(bound.at, bound.side.reverse(), f64::from(bound.is_exclusive)),
        None => parts.iter().find_map(|part| part.get("multipleOf")).cloned().unwrap_or(json!(1)),
    }
}
