//! `anyOf`, `oneOf` and `allOf`.
//!
//! Narrowing a branch narrows a union only if no value can be in two branches: one that matched two of a `oneOf`
//! would come to match one, and a branch that no longer applies stops refusing undeclared keys.

use serde_json::Value;

use super::{At, Pair, Walk, kinds, resolve};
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
        Self {
            kinds: branch.get("type").map_or(Kinds::JSON, kinds),
            values: values(branch),
            tags: tags.collect(),
        }
    }

    fn excludes(&self, other: &Self) -> bool {
        let differs =
            |(key, value): &(&str, &Value)| other.tags.iter().any(|own| own.0 == *key && own.1 != *value);
        let shared = self.kinds & other.kinds;
        shared == Kinds::NONE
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
                    self.union(old, new, at)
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
                    let shown = self.findings.last_mut().into_iter();
                    shown.for_each(|own| {
                        own.text = Some((crate::diff::text_of(old), crate::diff::text_of(new)))
                    });
                }
            }
        }
    }

    fn union(&mut self, old: &'a [Value], new: &'a [Value], at: &At) {
        let signed = |root: &'a Value, branches: &'a [Value]| {
            branches.iter().map(|branch| (branch, Signature::of(root, branch))).collect::<Vec<_>>()
        };
        let (mut before, now) =
            (signed(&self.old.tool.input_schema, old), signed(&self.new.tool.input_schema, new));
        let is_disjoint = before
            .iter()
            .enumerate()
            .all(|(index, (_, own))| before.iter().take(index).all(|(_, other)| own.excludes(other)));
        let at = &At { is_tangled: at.is_tangled || !is_disjoint, ..at.clone() };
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
            let is_edited =
                |own: &Signature<'_>| own.kinds.meets(signature.kinds) && own.tags == signature.tags;
            match before.iter().position(|(_, own)| is_edited(own)) {
                Some(index) => pairs.push((before.remove(index).0, branch)),
                None => {
                    let (what, plain) =
                        (format!("may now be {}", signature.name()), At { is_tangled: false, ..at.clone() });
                    self.note(&plain, Verdict::Wider, &what, [Wish::Like(branch.clone())]);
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
