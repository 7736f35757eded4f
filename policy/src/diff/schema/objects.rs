//! An object's keys: those that it declares, requires, and takes undeclared.

use std::collections::BTreeSet;

use noodle_schemas::Object;
use serde_json::Value;

use super::{At, EMPTY, Pair, Walk};
use crate::diff::{Verdict, sample::Wish};

fn properties(schema: &Object) -> &Object {
    schema.get("properties").and_then(Value::as_object).unwrap_or(&EMPTY)
}

fn required(schema: &Object) -> BTreeSet<&str> {
    schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect()
}

/// The schema for undeclared keys. A tool with checks refuses them wherever `properties` are listed.
fn others<'s>(schema: &'s Object, is_strict: bool, at: &At) -> &'s Value {
    let is_listed = at.place.is_empty() || schema.contains_key("properties");
    match schema.get("additionalProperties") {
        Some(others) => others,
        None if is_strict && is_listed && !schema.contains_key("unevaluatedProperties") => {
            &Value::Bool(false)
        }
        None => &Value::Bool(true),
    }
}

impl<'a> Walk<'a> {
    pub(super) fn object(&mut self, pair: &mut Pair<'a>, at: &At) {
        pair.done.extend(["properties", "required", "additionalProperties"]);
        let (old, new) = (pair.old, pair.new);
        let (was_required, is_required) = (required(old), required(new));
        let is_strict = self.new.policy.preparation.strict;
        let is_closed = *others(new, is_strict, at) == false && !at.is_shared;
        for (key, now) in properties(new) {
            match properties(old).get(key) {
                Some(before) => self.compare(before, now, &at.inside(key)),
                None => self.added(now, is_required.contains(key.as_str()), &at.inside(key)),
            }
        }
        for key in properties(old).keys().filter(|key| !properties(new).contains_key(*key)) {
            let anything = [Value::from("text"), 1.into(), Value::Array(Vec::new())].map(Wish::Is);
            let (verdict, what) = match (is_closed && !is_required.contains(key.as_str()), at.is_shared) {
                (true, _) => (Verdict::Narrower, "is no longer a parameter"),
                (false, true) => (Verdict::Undecided, "is no longer declared here"),
                (false, false) => (Verdict::Wider, "is no longer declared, so any value passes"),
            };
            self.note(&at.inside(key), verdict, what, anything);
        }
        for key in was_required.difference(&is_required) {
            self.note(&at.inside(key), Verdict::Wider, "may now be left out", [Wish::Absent]);
        }
        for key in is_required.difference(&was_required) {
            match (properties(old).contains_key(*key), properties(new).contains_key(*key)) {
                (true, _) => self.note(&at.inside(key), Verdict::Narrower, "is now required", []),
                // To require a key is to declare it.
                (false, false) => self.added(&Value::Object(Object::new()), true, &at.inside(key)),
                (false, true) => {}
            }
        }
        self.undeclared(old, new, at);
    }

    fn added(&mut self, schema: &Value, is_required: bool, at: &At) {
        let what = if is_required { "is a new, required parameter" } else { "is a new parameter" };
        self.note(at, Verdict::Wider, what, []);
        self.show_new(schema);
    }

    fn undeclared(&mut self, old: &'a Object, new: &'a Object, at: &At) {
        let [was_strict, is_strict] = [self.old, self.new].map(|side| side.policy.preparation.strict);
        let unknown = at.inside("undeclared");
        let is_listed =
            at.place.is_empty() || old.contains_key("properties") || old.contains_key("patternProperties");
        if was_strict && !is_strict && is_listed && *others(new, false, at) != false {
            let is_reported = self.findings.iter().any(|finding| finding.is_side_effect);
            if !is_reported {
                self.note(&unknown, Verdict::Wider, "", []);
                self.findings.last_mut().into_iter().for_each(|finding| {
                    finding.what = "it has no check left, so undeclared arguments pass".into();
                    finding.is_side_effect = true;
                });
            }
        }
        let (before, now) = (others(old, was_strict && is_strict, at), others(new, is_strict, at));
        let said =
            |schema: &'a Object| (schema.get("additionalProperties"), schema.contains_key("properties"));
        let loosened = if at.is_shared { Verdict::Undecided } else { Verdict::Wider };
        match (before, now) {
            (Value::Object(_), Value::Object(_)) => self.compare(before, now, &at.inside("*")),
            _ if said(old) == said(new) => {}
            _ if at.is_shared => self.note(at, loosened, "treats undeclared keys in another way", []),
            (Value::Bool(false), Value::Bool(false)) => {}
            (Value::Bool(false), _) => {
                self.note(&unknown, loosened, "", []);
                let what = format!("{} now takes undeclared keys", at.name());
                self.findings.last_mut().into_iter().for_each(|finding| finding.what.clone_from(&what));
            }
            (_, Value::Bool(false)) => {
                self.note(at, Verdict::Narrower, "no longer takes undeclared keys", [])
            }
            _ => self.compare(before, now, &at.inside("*")),
        }
    }
}
