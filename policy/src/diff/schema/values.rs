//! `type`, `enum` and `const`.

use jsonschema::Draft;
use noodle_schemas::Object;
use serde_json::{Value, json};

use super::{At, Pair, Walk};
use crate::{
    diff::{Verdict, few, sample::Wish},
    kinds::Kinds,
};

impl<'a> Walk<'a> {
    pub(super) fn types(&mut self, pair: &mut Pair<'a>, at: &At) {
        let (old, new) = pair.take("type");
        // The input is an object, whether or not its schema says so.
        let unsaid = if at.place.is_empty() { Kinds::MAP } else { Kinds::JSON };
        let [before, now] = [old, new].map(|names| names.map_or(unsaid, Kinds::from_schema_type) & unsaid);
        let samples = [json!("text"), json!(1), json!(1.5), json!(true), json!([]), json!({}), Value::Null];
        let gained = samples.into_iter().filter(|own| (now - before).meets(Kinds::of(own))).map(Wish::Is);
        if !now.within(before) {
            self.note(at, Verdict::Wider, &format!("may now be {now}, and was {before}"), gained);
        } else if now != before {
            self.note(at, Verdict::Narrower, &format!("must now be {now}, and was {before}"), []);
        }
    }

    pub(super) fn values(&mut self, pair: &mut Pair<'a>, at: &At) {
        let has_both = |schema: &Object| schema.contains_key("enum") && schema.contains_key("const");
        let has_const = [self.old, self.new].iter().all(|side| side.policy.schema.draft != Draft::Draft4);
        let constants = if has_const && !has_both(pair.old) && !has_both(pair.new) {
            pair.take("const")
        } else {
            (None, None)
        };
        let lists = pair.take("enum");
        let listed = |list: Option<&'a Value>, constant: Option<&'a Value>| {
            let values =
                list.and_then(Value::as_array).map(Vec::as_slice).or(constant.map(std::slice::from_ref));
            values
                .map(|all| all.iter().map(|own| (own.to_string(), own)).collect::<indexmap::IndexMap<_, _>>())
        };
        match (listed(lists.0, constants.0), listed(lists.1, constants.1)) {
            (None, None) => {}
            (None, Some(_)) => {
                self.note(at, Verdict::Narrower, "is now limited to a list of values", []);
                self.show(None, lists.1.or(constants.1));
            }
            (Some(before), None) => {
                let what = format!("is no longer limited to {}", few(before.keys()));
                self.note(
                    at,
                    Verdict::Wider,
                    &what,
                    [json!("other"), json!(987), json!(false)].map(Wish::Is),
                );
            }
            (Some(before), Some(now)) => {
                let added: Vec<_> = now.iter().filter(|(text, _)| !before.contains_key(*text)).collect();
                let removed: Vec<_> = before.keys().filter(|text| !now.contains_key(*text)).collect();
                if !added.is_empty() {
                    let what = format!("may now be {}", few(added.iter().map(|(text, _)| text)));
                    self.note(
                        at,
                        Verdict::Wider,
                        &what,
                        added.iter().map(|(_, own)| Wish::Is((**own).clone())),
                    );
                    if added.iter().any(|(text, _)| !what.contains(*text)) {
                        self.show(None, Some(&added.iter().map(|(_, own)| (**own).clone()).collect()));
                    }
                }
                if !removed.is_empty() {
                    self.note(at, Verdict::Narrower, &format!("may no longer be {}", few(removed)), []);
                }
            }
        }
    }
}
