//! Takes Noodle's keys and formats out of a schema that someone else wrote.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    Access, Mark, Object, keys,
    keyword::{self, Holds},
    mark::is_ours,
};

/// Removes every mark that `keep` does not want, and every check unless `keep_checks`, at any depth.
///
/// Malformed marks go too when nothing at all is wanted. Otherwise they stay, so that the tool fails to load
/// where its author meant it to be checked. Names of properties, and data such as defaults, are left alone.
pub fn strip_marks(schema: &mut Value, keep: impl Fn(&Mark) -> bool, keep_checks: bool) {
    // A `$ref` makes a schema of whatever it leads to, even a default.
    let mut pointers = vec![String::new()];
    let mut seen = HashSet::from([String::new()]);
    while let Some(pointer) = pointers.pop() {
        let mut pending = Vec::from_iter(schema.pointer_mut(&pointer));
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(list) => pending.extend(list),
                Value::Object(object) => {
                    strip_one(object, &keep, keep_checks);
                    let target = object.get("$ref").and_then(Value::as_str).and_then(keyword::local_pointer);
                    pointers.extend(target.filter(|target| seen.insert(target.clone())));
                    for (key, value) in object {
                        match keyword::holds(key) {
                            Holds::Other if !is_ours(key) => pending.push(value),
                            _ => pending.extend(keyword::under(key, value)),
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

pub(crate) fn strip_one(schema: &mut Object, keep: &impl Fn(&Mark) -> bool, keep_checks: bool) {
    let keep_mark = match Mark::of(schema) {
        Ok(mark) => mark.is_some_and(|mark| keep(&mark)),
        Err(_) => keep_checks || samples(schema).any(|mark| keep(&mark)),
    };
    schema.retain(|key, value| match key.as_str() {
        keys::CHECKS => keep_checks,
        "format" => keep_mark || !value.as_str().is_some_and(is_ours),
        key => keep_mark || !is_ours(key),
    });
}

/// One mark of each sort, to learn whether the caller wants any.
fn samples(schema: &Object) -> impl Iterator<Item = Mark> {
    let kind = schema.get(keys::KIND).and_then(Value::as_str).unwrap_or_default();
    let named = [Mark::Resource { kind: kind.into() }, Mark::Url { kind: kind.into() }];
    named.into_iter().chain(Access::ALL.map(Mark::File)).chain([Mark::Conversation, Mark::ConversationLink])
}
