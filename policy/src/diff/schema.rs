//! Compares two input schemas, keyword by keyword. Marks and checks are compared as CEL, elsewhere.
//!
//! A keyword that is not known here is undecided when it changes.

pub(super) mod bounds;
mod objects;
mod unions;
mod values;

use std::{collections::BTreeSet, sync::LazyLock};

use jsonschema::Draft;
use noodle_schemas::{Object, keys};
use serde_json::Value;

use super::{
    Finding, Lead, Verdict, Version,
    lead::Blame,
    sample::{Place, Wish, Wishes},
    text_of,
};
use crate::{MAX_ARGUMENT_DEPTH, pointer::child_pointer};

/// Keywords that no validator acts on. A default matters only where it is filled in, and `$schema` only
/// as a draft; both are compared apart.
const ANNOTATIONS: [&str; 11] = [
    "$comment",
    "$schema",
    "default",
    "deprecated",
    "description",
    "example",
    "examples",
    "format",
    "readOnly",
    "title",
    "writeOnly",
];
/// Keywords that put further subschemas on the same value.
const IN_PLACE: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "if", "dependencies", "dependentSchemas"];
/// Keywords that the drafts since 6 do not read alike.
const DRAFT_BOUND: [&str; 9] = [
    "$ref",
    "\"dependen",
    "additionalItems",
    "prefixItems",
    "\"items\":[",
    "\"unevaluated",
    "Contains\"",
    "\"if\"",
    "\"content",
];

/// The most pairs of subschemas that are compared. Two recursive schemas can have many more than either has parts.
const MAX_STEPS: usize = 200_000;

static EMPTY: LazyLock<Object> = LazyLock::new(Object::new);

pub(super) fn compare(old: Version<'_>, new: Version<'_>) -> Vec<Finding> {
    let mut walk =
        Walk { old, new, seen: BTreeSet::new(), shown: BTreeSet::new(), steps: 0, findings: Vec::new() };
    let (before, now) = (&old.tool.input_schema, &new.tool.input_schema);
    if before == now && (new.policy.preparation.strict || !old.policy.preparation.strict) {
        return Vec::new();
    }
    let drafts = [old, new].map(|side| side.policy.schema.draft);
    let depends = |schema: &Value| DRAFT_BOUND.iter().any(|keyword| schema.to_string().contains(keyword));
    if drafts[0] != drafts[1] && (drafts.contains(&Draft::Draft4) || depends(before) || depends(now)) {
        walk.note(&At::default(), Verdict::Undecided, "is read by another draft of JSON Schema", []);
    }
    walk.compare(before, now, &At::default());
    if walk.steps > MAX_STEPS {
        walk.note(&At::default(), Verdict::Undecided, "is too large or too deep to be compared in full", []);
    }
    walk.findings
}

/// The subschema that a `$ref` leads to, if it is a plain pointer.
pub(super) fn resolve<'s>(root: &'s Value, reference: &Value) -> Option<&'s Value> {
    let pointer = reference.as_str()?.strip_prefix('#')?;
    root.pointer(&percent_encoding::percent_decode_str(pointer).decode_utf8().ok()?)
}

/// Where a pair of subschemas is, and what follows from what is around it.
#[derive(Clone, Default)]
struct At {
    place: Place,
    /// The branches to take on the way.
    route: Wishes,
    /// Other subschemas may describe the same value, and declare keys of their own.
    is_shared: bool,
    /// Accepting less here can make the whole accept more, as under `not`.
    is_tangled: bool,
    /// This is in one of several branches that may apply, and one that stops applying stops refusing undeclared keys.
    is_overlapped: bool,
}

impl At {
    fn inside(&self, key: &str) -> Self {
        Self { place: [&self.place[..], &[key.to_owned()]].concat(), ..self.clone() }
    }

    fn name(&self) -> String {
        let pointer = self.place.iter().fold(String::new(), |pointer, key| child_pointer(&pointer, key));
        if pointer.is_empty() { "the input".into() } else { pointer }
    }
}

struct Walk<'a> {
    old: Version<'a>,
    new: Version<'a>,
    /// The pairs that references have led to, by address, with what was around them.
    seen: BTreeSet<(*const Value, *const Value, [bool; 3])>,
    /// The references whose targets have been shown in full.
    shown: BTreeSet<String>,
    steps: usize,
    findings: Vec<Finding>,
}

/// The keywords of two subschemas, and which of them have been dealt with.
struct Pair<'a> {
    old: &'a Object,
    new: &'a Object,
    done: Vec<&'static str>,
}

impl<'a> Pair<'a> {
    fn take(&mut self, keyword: &'static str) -> (Option<&'a Value>, Option<&'a Value>) {
        self.done.push(keyword);
        (self.old.get(keyword), self.new.get(keyword))
    }
}

fn is_annotation(keyword: &str) -> bool {
    ANNOTATIONS.contains(&keyword) || keyword.starts_with("x-")
}

/// Whether a keyword leaves validation alone, or acts only through a `$ref` or a check.
fn is_inert(keyword: &str) -> bool {
    is_annotation(keyword) || keyword.starts_with(keys::PREFIX) || ["$defs", "definitions"].contains(&keyword)
}

impl<'a> Walk<'a> {
    fn note(&mut self, at: &At, verdict: Verdict, what: &str, wishes: impl IntoIterator<Item = Wish>) {
        let is_doubtful = at.is_tangled || (at.is_overlapped && verdict == Verdict::Narrower);
        let verdict = if is_doubtful { Verdict::Undecided } else { verdict };
        let variant = |wish| at.route.iter().cloned().chain([(at.place.clone(), wish)]).collect();
        let variants = wishes.into_iter().take(8).chain([Wish::Present]).map(variant).collect();
        let finding = Finding::new(verdict, format!("{} {what}", at.name()));
        self.findings.push(finding.led_by(Lead::new(variants, Blame::Schema)));
    }

    /// Puts text on the last finding. A model reads a schema, so none of what is new in one may go unseen.
    fn show(&mut self, old: Option<&Value>, new: Option<&Value>) {
        self.findings.last_mut().into_iter().for_each(|own| own.text = Some((text_of(old), text_of(new))));
    }

    /// [`show`](Self::show), for a new subschema, with what its references lead to.
    fn show_new(&mut self, schema: &Value) {
        let mut whole = schema.clone();
        noodle_schemas::each_schema(&mut whole, |part| {
            let reference = part.get("$ref").filter(|own| self.shown.insert(own.to_string()));
            if let Some(target) = reference.and_then(|own| resolve(&self.new.tool.input_schema, own)) {
                let others = part.get("allOf").and_then(Value::as_array).into_iter().flatten();
                let parts = others.chain([target]).cloned().collect();
                part.insert("allOf".into(), parts);
                part.shift_remove("$ref");
            }
        });
        self.show(None, Some(&whole));
    }

    fn compare(&mut self, old: &'a Value, new: &'a Value, at: &At) {
        self.steps += if at.place.len() > MAX_ARGUMENT_DEPTH { MAX_STEPS } else { 1 };
        if self.steps <= MAX_STEPS {
            stacker::maybe_grow(256 << 10, 2 << 20, || self.keywords(old, new, at));
        }
    }

    fn keywords(&mut self, old: &'a Value, new: &'a Value, at: &At) {
        match (old == false, new == false) {
            (true, true) => return,
            (true, false) => return self.note(at, Verdict::Wider, "is no longer forbidden", []),
            (false, true) => return self.note(at, Verdict::Narrower, "is now forbidden", []),
            (false, false) => {}
        }
        let [before, now] = [old, new].map(|schema| schema.as_object().unwrap_or(&EMPTY));
        let mut pair = Pair { old: before, new: now, done: Vec::new() };
        if before.contains_key("$ref") != now.contains_key("$ref") {
            return self.compare_inlined(old, new, at);
        }
        let is_shared = |schema: &Object| {
            let acting = schema.keys().filter(|keyword| !is_inert(keyword) && *keyword != "type");
            schema.contains_key("patternProperties")
                || schema.get("allOf").and_then(Value::as_array).is_some_and(|parts| parts.len() > 1)
                || (IN_PLACE.iter().any(|keyword| schema.contains_key(*keyword)) && acting.count() > 1)
        };
        let at = &At { is_shared: at.is_shared || is_shared(before) || is_shared(now), ..at.clone() };
        self.types(&mut pair, at);
        self.values(&mut pair, at);
        // Which branches apply does not depend on bounds.
        self.bounds(&mut pair, &At { is_overlapped: false, ..at.clone() });
        self.object(&mut pair, at);
        self.items(&mut pair, at);
        self.unions(&mut pair, at);
        self.reference(&mut pair, at);
        let keywords: BTreeSet<_> = before.keys().chain(now.keys()).map(String::as_str).collect();
        for keyword in keywords.into_iter().filter(|keyword| !pair.done.contains(keyword)) {
            self.other(keyword, before.get(keyword), now.get(keyword), at);
        }
    }

    /// One side has a `$ref` where the other has the subschema itself.
    fn compare_inlined(&mut self, old: &'a Value, new: &'a Value, at: &At) {
        let plain = |side: Version<'a>, schema: &'a Value| match schema.get("$ref") {
            None => Some(schema),
            Some(_) if schema.as_object()?.keys().any(|own| own != "$ref" && !is_inert(own)) => None,
            Some(reference) => resolve(&side.tool.input_schema, reference),
        };
        let Some((before, now)) = plain(self.old, old).zip(plain(self.new, new)) else {
            return self.note(at, Verdict::Undecided, "is described in another way", []);
        };
        for keyword in ANNOTATIONS {
            let beside = |schema: &'a Value| schema.get(keyword).filter(|_| schema.get("$ref").is_some());
            self.other(keyword, beside(old), beside(new), at);
        }
        self.follow(before, now, at);
    }

    fn reference(&mut self, pair: &mut Pair<'a>, at: &At) {
        let (Some(old), Some(new)) = pair.take("$ref") else { return };
        let (before, now) = (&self.old.tool.input_schema, &self.new.tool.input_schema);
        match resolve(before, old).zip(resolve(now, new)) {
            Some((old, new)) => self.follow(old, new, at),
            None if before == now => {}
            None => self.note(at, Verdict::Undecided, "has a `$ref` that is no JSON pointer", []),
        }
    }

    fn follow(&mut self, old: &'a Value, new: &'a Value, at: &At) {
        if self.seen.insert((old, new, [at.is_shared, at.is_tangled, at.is_overlapped])) {
            self.compare(old, new, at);
        }
    }

    fn items(&mut self, pair: &mut Pair<'a>, at: &At) {
        let is_plain = |schema: &Object| {
            !["prefixItems", "additionalItems", "unevaluatedItems"]
                .iter()
                .any(|own| schema.contains_key(*own))
                && !schema.get("items").is_some_and(Value::is_array)
        };
        if !is_plain(pair.old) || !is_plain(pair.new) {
            return;
        }
        match pair.take("items") {
            (None, None) => {}
            (Some(old), Some(new)) => self.compare(old, new, &at.inside("*")),
            (old, new) => {
                let (old, new) = (old.unwrap_or(&Value::Bool(true)), new.unwrap_or(&Value::Bool(true)));
                self.compare(old, new, &At { is_tangled: at.is_tangled || at.is_shared, ..at.inside("*") });
            }
        }
    }

    fn other(&mut self, keyword: &str, old: Option<&'a Value>, new: Option<&'a Value>, at: &At) {
        if is_annotation(keyword) {
            // The format of a mark is no text.
            let [old, new] = [old, new].map(text_of).map(|own| {
                if own.starts_with(keys::FORMAT_PREFIX) && keyword == "format" { String::new() } else { own }
            });
            self.findings.extend(Finding::reworded(format!("the {keyword} of {}", at.name()), &old, &new));
        } else if !is_inert(keyword) && !self.subschemas(keyword, old, new, at) && old != new {
            self.note(at, Verdict::Undecided, &format!("has another `{keyword}`"), []);
            self.show(old, new);
        }
    }

    /// Goes into a keyword that has the same shape on both sides, even an equal one, since a `$ref` in it may lead to what has changed.
    fn subschemas(&mut self, keyword: &str, old: Option<&'a Value>, new: Option<&'a Value>, at: &At) -> bool {
        let named = ["dependencies", "dependentSchemas", "patternProperties"].contains(&keyword);
        let holding = [
            "additionalItems",
            "contains",
            "else",
            "if",
            "items",
            "not",
            "prefixItems",
            "propertyNames",
            "then",
        ];
        let holds = holding.contains(&keyword) || keyword.starts_with("unevaluated");
        let pairs: Vec<_> = match old.zip(new) {
            Some((Value::Object(old), Value::Object(new))) if named && old.len() == new.len() => {
                let pair = |(key, own): (&String, &'a Value)| {
                    Some((own, new.get(key)?))
                        .filter(|(old, new)| old == new || (old.is_object() && new.is_object()))
                };
                let Some(pairs) = old.iter().map(pair).collect() else { return false };
                pairs
            }
            Some((Value::Array(old), Value::Array(new))) if holds && old.len() == new.len() => {
                old.iter().zip(new).collect()
            }
            Some((old @ Value::Object(_), new @ Value::Object(_))) if holds => vec![(old, new)],
            _ => return false,
        };
        let at = match keyword {
            "propertyNames" => at.inside("(each key)"),
            "additionalItems" | "items" | "patternProperties" | "prefixItems" => {
                At { is_shared: true, ..at.inside("*") }
            }
            "contains" | "unevaluatedItems" | "unevaluatedProperties" => {
                At { is_tangled: true, ..at.inside("*") }
            }
            _ => At { is_tangled: true, ..at.clone() },
        };
        pairs.into_iter().for_each(|(old, new)| self.compare(old, new, &at));
        true
    }
}
