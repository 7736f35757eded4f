//! The reference: what the engine should decide, worked out from the type with no schema and no CEL.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::spec::{Fields, Spec};

/// The entries of each kind.
pub type Assignments = BTreeMap<&'static str, Vec<&'static str>>;
/// The text at each pointer, and the kinds that it is marked as. A path is of the kind `file`.
pub type Marked = BTreeMap<String, (String, BTreeSet<&'static str>)>;

pub fn covers(entry: &[u8], id: &[u8]) -> bool {
    let is_segment = |text: &[u8]| {
        text != b"."
            && text != b".."
            && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte))
    };
    match entry.split_first() {
        None => id.is_empty(),
        Some((b'*', rest)) => {
            (1..=id.len()).any(|length| is_segment(&id[..length]) && covers(rest, &id[length..]))
        }
        Some((byte, rest)) => id.first() == Some(byte) && covers(rest, &id[1..]),
    }
}

pub fn find_marked(spec: &Spec, value: &Value, pointer: &str, marked: &mut Marked) {
    let below = |key: &str| format!("{pointer}/{}", key.replace('/', "~1"));
    let in_fields = |fields: &Fields, marked: &mut Marked| {
        fields.iter().for_each(|(key, (spec, _))| find_marked(spec, &value[key], &below(key), marked));
    };
    let mut note = |text: &String, kind| {
        marked.entry(pointer.to_owned()).or_insert((text.clone(), BTreeSet::new())).1.extend([kind])
    };
    match (spec, value) {
        (Spec::Resource(kind), Value::String(text)) => note(text, *kind),
        (Spec::File, Value::String(text)) => note(text, "file"),
        (Spec::List(item), Value::Array(items)) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, value)| find_marked(item, value, &below(&index.to_string()), marked));
        }
        (Spec::Tuple(specs), Value::Array(items)) => {
            specs.iter().zip(items).enumerate().for_each(|(index, (spec, value))| {
                find_marked(spec, value, &below(&index.to_string()), marked)
            });
        }
        (Spec::Map(item), Value::Object(members)) => {
            members.iter().for_each(|(key, value)| find_marked(item, value, &below(key), marked))
        }
        (Spec::Object(fields), Value::Object(_)) => in_fields(fields, marked),
        (Spec::Tagged(variants), Value::Object(_)) => {
            let chosen = variants
                .iter()
                .enumerate()
                .filter(|(index, _)| value["type"].as_str() == Some(&index.to_string()));
            chosen.for_each(|(_, fields)| in_fields(fields, marked));
        }
        (Spec::Tree(fields), Value::Object(_)) => {
            in_fields(fields, marked);
            find_marked(&Spec::List(spec.clone().into()), &value["more"], &below("more"), marked);
        }
        (Spec::Nullable(inner), _) => find_marked(inner, value, pointer, marked),
        (Spec::Untagged(branches), _) => {
            branches.iter().for_each(|branch| find_marked(branch, value, pointer, marked))
        }
        _ => {}
    }
}

/// The pointers of the values that the bot may not name.
pub fn forbidden<'m>(marked: &'m Marked, assignments: &Assignments) -> Vec<&'m str> {
    let is_allowed = |(text, kinds): &(String, BTreeSet<&str>)| {
        let text = if kinds.contains("user") { text.to_ascii_lowercase() } else { text.clone() };
        kinds.iter().all(|kind| match *kind {
            "file" => !text.starts_with('/') && !text.contains(".."),
            "user" => assignments[kind]
                .iter()
                .any(|entry| covers(entry.to_ascii_lowercase().as_bytes(), text.as_bytes())),
            _ => assignments[kind].iter().any(|entry| covers(entry.as_bytes(), text.as_bytes())),
        })
    };
    marked.iter().filter(|(_, value)| !is_allowed(value)).map(|(pointer, _)| pointer.as_str()).collect()
}
