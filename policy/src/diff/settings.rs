//! Compares settings that no call can be run against. A key that is not known here is undecided when it changes.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Finding, Verdict, few, text_of};

/// How a key bears on what a bot can do.
#[derive(Clone, Copy)]
enum Bearing {
    /// A list, of which each entry permits something. `true` is every plain entry there could be.
    Permits,
    /// A flag that permits when it is `.0`, and that is `.1` when left out.
    Flag(bool, bool),
    /// This word permits. Any other, or none, is the careful choice.
    Word(&'static str),
    /// A table that permits by being there. What is in it has bearings of its own.
    Table,
    /// Any other value reaches something else.
    Elsewhere,
    /// It does not bear on it.
    None,
}

/// By key, in which `*` is any name.
const BEARINGS: &[(&str, Bearing)] = &[
    ("bots.*.approvals", Bearing::Word("client")),
    ("bots.*.run.read", Bearing::Permits),
    ("bots.*.run.write", Bearing::Permits),
    ("bots.*.run.env", Bearing::Permits),
    ("bots.*.run.network", Bearing::Flag(true, true)),
    ("bots.*.computer.network", Bearing::Flag(true, false)),
    ("bots.*.computer.read", Bearing::Permits),
    ("bots.*.computer.ssh", Bearing::Elsewhere),
    ("connections.*", Bearing::Table),
    ("connections.*.declared", Bearing::Flag(false, false)),
    ("connections.*.pin", Bearing::Flag(false, true)),
    ("connections.*.prompts", Bearing::Permits),
    ("connections.*.resources", Bearing::Permits),
    ("connections.*.reviewed", Bearing::None),
    ("connections.*.url", Bearing::Elsewhere),
    ("confinement.network", Bearing::Flag(true, false)),
    ("confinement.read", Bearing::Permits),
    ("confinement.workspace", Bearing::Permits),
    ("confinement.write", Bearing::Permits),
    ("http.client_timeout", Bearing::None),
    ("http.drain", Bearing::None),
    ("http.hosts", Bearing::Permits),
    ("http.idle", Bearing::None),
    ("http.origins", Bearing::Permits),
    ("manifest.install", Bearing::None),
    ("manifest.instructions", Bearing::None),
    ("manifest.summary", Bearing::None),
    ("manifest.title", Bearing::None),
    ("record.keep_days", Bearing::None),
    ("record.keep_entries", Bearing::None),
    ("resources.*.*", Bearing::Table),
];

/// Compares two tables that are at `path`, such as `["bots", "coder"]`. A finding names its key from there on.
pub fn compare_settings(path: &[&str], old: &Value, new: &Value) -> Vec<Finding> {
    let mut findings = Vec::new();
    compare(&mut path.to_vec(), path.len(), Some(old), Some(new), &mut findings);
    findings
}

fn compare<'v>(
    path: &mut Vec<&'v str>,
    known: usize,
    old: Option<&'v Value>,
    new: Option<&'v Value>,
    findings: &mut Vec<Finding>,
) {
    let [old, new] = [old, new].map(|value| value.filter(|value| !value.is_null()));
    if old == new {
        return;
    }
    let is_for = |pattern: &str| {
        pattern.split('.').count() == path.len()
            && pattern.split('.').zip(&*path).all(|(own, key)| own == "*" || own == *key)
    };
    let bearing = BEARINGS.iter().find(|(pattern, _)| is_for(pattern)).map(|(_, bearing)| *bearing);
    let key = format!("`{}`", path.get(known..).unwrap_or_default().join("."));
    let changed = |verdict| {
        let [before, now] = [old, new].map(|value| value.map_or("not set".into(), Value::to_string));
        match before.len() + now.len() < 80 {
            true => Finding::new(verdict, format!("{key} is now {now}, and was {before}")),
            false => Finding::new(verdict, format!("{key} changed")).showing(text_of(old), text_of(new)),
        }
    };
    let by = |permitted: bool, permits: bool| match (permitted, permits) {
        (false, true) => Verdict::Wider,
        (true, false) => Verdict::Narrower,
        _ => Verdict::TextOnly,
    };
    let all_are = |is_kind: fn(&Value) -> bool| old.into_iter().chain(new).all(is_kind);
    match bearing {
        Some(Bearing::None) => findings.extend(Finding::reworded(key, &text_of(old), &text_of(new))),
        Some(Bearing::Elsewhere) => findings.push(changed(Verdict::Wider)),
        Some(Bearing::Permits) if all_are(|own| own.is_array() || own.is_boolean()) => {
            match [old, new].map(|value| value == Some(&Value::Bool(true))) {
                [false, false] => findings.extend(lists(&key, old, new)),
                // An entry that is a table may lift a bound which `true` is under.
                [true, false] if has_tables(new) => findings.push(changed(Verdict::Undecided)),
                [before, now] => findings.push(changed(by(before, now))),
            }
        }
        Some(Bearing::Flag(permitting, unsaid)) if all_are(Value::is_boolean) => {
            let [before, now] =
                [old, new].map(|flag| flag.and_then(Value::as_bool).unwrap_or(unsaid) == permitting);
            findings.push(changed(by(before, now)));
        }
        Some(Bearing::Word(word)) => {
            let [before, now] = [old, new].map(|value| value.is_some_and(|value| value == word));
            findings.push(changed(by(before, now)));
        }
        Some(Bearing::Table) if old.is_none() => {
            findings.push(Finding::new(Verdict::Wider, format!("{key} is new")).showing("", text_of(new)));
        }
        Some(Bearing::Table) if new.is_none() => {
            findings.push(Finding::new(Verdict::Narrower, format!("{key} is gone")))
        }
        _ if all_are(Value::is_object) => {
            let keys = old.into_iter().chain(new).filter_map(Value::as_object).flat_map(|table| table.keys());
            let keys: BTreeSet<_> = keys.collect();
            // A table may mean something by being there, even with nothing in it.
            let has_known_keys =
                BEARINGS.iter().any(|(pattern, _)| pattern.rsplit_once('.').is_some_and(|own| is_for(own.0)));
            findings.extend((keys.is_empty() && !has_known_keys).then(|| changed(Verdict::Undecided)));
            for key in keys {
                path.push(key);
                compare(
                    path,
                    known,
                    old.and_then(|own| own.get(key)),
                    new.and_then(|own| own.get(key)),
                    findings,
                );
                path.pop();
            }
        }
        _ if path.last() == Some(&"network") && new == Some(&Value::Bool(true)) => {
            findings.push(changed(Verdict::Wider))
        }
        _ => findings.push(changed(Verdict::Undecided)),
    }
}

fn has_tables(list: Option<&Value>) -> bool {
    list.and_then(Value::as_array).is_some_and(|entries| entries.iter().any(Value::is_object))
}

fn lists(key: &str, old: Option<&Value>, new: Option<&Value>) -> Vec<Finding> {
    let [old, new] = [old, new].map(|list| list.and_then(Value::as_array).map_or(&[][..], Vec::as_slice));
    let [before, now] = [old, new].map(|list| list.iter().map(Value::to_string).collect::<BTreeSet<_>>());
    let (gained, lost) = (&now - &before, &before - &now);
    // An entry that is a table may have a bound, which another entry for the same thing lacks.
    let may_overlap = old.iter().any(Value::is_object) && !new.is_empty();
    let findings = [
        (!gained.is_empty()).then(|| Finding::new(Verdict::Wider, format!("{key} gains {}", few(&gained)))),
        (!lost.is_empty()).then(|| {
            Finding::new(
                if may_overlap { Verdict::Undecided } else { Verdict::Narrower },
                format!("{key} loses {}", few(&lost)),
            )
        }),
        (may_overlap && before == now)
            .then(|| Finding::new(Verdict::Undecided, format!("{key} is in another order"))),
    ];
    findings.into_iter().flatten().collect()
}
