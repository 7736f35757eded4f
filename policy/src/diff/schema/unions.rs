//! `anyOf`, `oneOf` and `allOf`.
//!
//! Narrowing a branch is sure to narrow a union only if the branches are apart. A value that matched two of a `oneOf` would come
//! to match one, and a key that one branch stops declaring may be declared by another.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{At, Pair, Walk, resolve};
use crate::{
    diff::{Verdict, sample::Wish},
    kinds::Kinds,
};

/// What tells a branch from the others.
#[derive(PartialEq)]
struct Signature<'s> {
    kinds: Kinds,
    values: Option<&'s [Value]>,
    /// Its required properties that have a constant.
    tags: Vec<(&'s str, &'s Value)>,
    /// Its properties, if it requires one and takes no others.
    only_keys: Option<BTreeSet<&'s String>>,
}

/// The types that a schema may allow.
fn kinds_of(root: &Value, schema: &Value, depth: usize) -> Kinds {
    let list = |keyword| schema.get(keyword).and_then(Value::as_array);
    match schema.get("$ref") {
        _ if depth > 4 => Kinds::JSON,
        Some(reference) => {
            resolve(root, reference).map_or(Kinds::JSON, |target| kinds_of(root, target, depth + 1))
        }
        None => match (schema.get("type"), list("enum"), list("anyOf").or(list("oneOf"))) {
            (Some(names), ..) => Kinds::from_schema_type(names),
            (_, Some(values), _) => values.iter().map(Kinds::of).collect(),
            (_, _, Some(branches)) => {
                branches.iter().map(|branch| kinds_of(root, branch, depth + 1)).collect()
            }
            _ => Kinds::JSON,
        },
    }
}

impl<'s> Signature<'s> {
    fn of(root: &'s Value, branch: &'s Value) -> Self {
        let branch = branch.get("$ref").map_or(Some(branch), |reference| resolve(root, reference));
        // Old drafts ignore what stands beside a `$ref`, and draft 4 has no `const`.
        let branch = branch.filter(|own| own.get("$ref").is_none()).unwrap_or(&Value::Null);
        let has_const =
            !root.get("$schema").and_then(Value::as_str).is_some_and(|own| own.contains("draft-04"));
        let values = |schema: &'s Value| {
            let constant = schema.get("const").filter(|_| has_const).map(std::slice::from_ref);
            let listed = constant.or(schema.get("enum").and_then(Value::as_array).map(Vec::as_slice));
            listed.filter(|all| {
                schema.get("$ref").is_none() && all.iter().all(|own| own.is_string() || own.is_boolean())
            })
        };
        let required = branch.get("required").and_then(Value::as_array).into_iter().flatten();
        let tags = required.filter_map(Value::as_str).filter_map(|key| {
            match values(branch.get("properties")?.get(key)?)? {
                [only] => Some((key, only)),
                _ => None,
            }
        });
        let is_closed = branch.get("additionalProperties") == Some(&Value::Bool(false))
            && branch.get("patternProperties").is_none()
            && branch.get("required").and_then(|keys| keys.get(0)).is_some();
        let keys = branch.get("properties").and_then(Value::as_object).filter(|_| is_closed);
        Self {
            kinds: kinds_of(root, branch, 0),
            values: values(branch),
            tags: tags.collect(),
            only_keys: keys.map(|properties| properties.keys().collect()),
        }
    }

    /// Of an `anyOf`, two branches may share values that have nothing inside.
    fn is_apart(&self, other: &Self, is_any_of: bool) -> bool {
        let differs =
            |(key, value): &(&str, &Value)| other.tags.iter().any(|own| own.0 == *key && own.1 != *value);
        let shared = self.kinds & other.kinds;
        let keys = self.only_keys.as_ref().zip(other.only_keys.as_ref());
        shared == Kinds::NONE
            || (is_any_of && !shared.meets(Kinds::MAP | Kinds::LIST))
            || (shared == Kinds::MAP && keys.is_some_and(|(own, others)| own.is_disjoint(others)))
            || self
                .values
                .zip(other.values)
                .is_some_and(|(own, others)| own.iter().all(|own| !others.contains(own)))
            || (shared == Kinds::MAP && self.tags.iter().any(differs))
    }

    fn name(&self) -> String {
        match (self.tags.first(), self.values) {
            (Some((key, value)), _) => format!("an object whose `{key}` is {value}"),
            (None, Some(values)) => crate::diff::few(values),
            (None, None) if let Some(keys) = &self.only_keys => {
                format!("an object with {}", crate::diff::few(keys))
            }
            (None, None) => self.kinds.to_string(),
        }
    }
}

impl<'a> Walk<'a> {
    pub(super) fn unions(&mut self, pair: &mut Pair<'a>, at: &At) {
        for keyword in ["allOf", "anyOf", "oneOf"] {
            match pair.take(keyword) {
                (None, None) => {}
                (Some(Value::Array(old)), Some(Value::Array(new))) if keyword != "allOf" => {
                    self.union(old, new, keyword == "anyOf", at)
                }
                (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
                    old.iter().zip(new).for_each(|(old, new)| self.compare(old, new, at));
                }
                (old, new) => {
                    let branches = new.and_then(Value::as_array).into_iter().flatten();
                    self.note(
                        at,
                        Verdict::Undecided,
                        &format!("has another `{keyword}`"),
                        branches.cloned().map(Wish::Like),
                    );
                    self.show(old, new);
                }
            }
        }
    }

    fn union(&mut self, old: &'a [Value], new: &'a [Value], is_any_of: bool, at: &At) {
        let signed = |root: &'a Value, branches: &'a [Value]| {
            branches.iter().map(|branch| (branch, Signature::of(root, branch))).collect::<Vec<_>>()
        };
        let (mut before, now) =
            (signed(&self.old.tool.input_schema, old), signed(&self.new.tool.input_schema, new));
        let is_disjoint = before.iter().enumerate().all(|(index, (_, own))| {
            before.iter().take(index).all(|(_, other)| own.is_apart(other, is_any_of))
        });
        let mut at = at.clone();
        if !is_disjoint {
            at.is_shared = true;
            at.is_tangled |= !is_any_of;
            at.is_overlapped |= self.old.policy.preparation.strict;
        }
        let at = &at;
        let (mut pairs, mut added) = (Vec::new(), Vec::new());
        for (branch, signature) in now {
            let alike = |(_, own): &(&Value, Signature<'_>)| *own == signature;
            match before.iter().position(|own| own.0 == branch).or(before.iter().position(alike)) {
                Some(index) => pairs.push((before.remove(index).0, branch)),
                None => added.push((branch, signature)),
            }
        }
        // What is left of one type on both sides has been edited, unless a tag says otherwise.
        for (branch, signature) in added {
            let is_edited = |own: &Signature<'_>| {
                let keys = own.only_keys.as_ref().zip(signature.only_keys.as_ref());
                own.kinds.meets(signature.kinds)
                    && own.tags == signature.tags
                    && keys.is_none_or(|(own, others)| !own.is_disjoint(others))
            };
            match before.iter().position(|(_, own)| is_edited(own)) {
                Some(index) => pairs.push((before.remove(index).0, branch)),
                None => {
                    let (what, plain) =
                        (format!("may now be {}", signature.name()), At { is_tangled: false, ..at.clone() });
                    self.note(&plain, Verdict::Wider, &what, [Wish::Like(branch.clone())]);
                    self.show_new(branch);
                }
            }
        }
        for (_, signature) in before {
            self.note(at, Verdict::Narrower, &format!("may no longer be {}", signature.name()), []);
        }
        for (old, new) in pairs {
            let mut at = at.clone();
            at.route.push((at.place.clone(), Wish::Like(new.clone())));
            self.compare(old, new, &at);
        }
    }
}
