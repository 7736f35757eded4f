//! Bounds on numbers and sizes, and the other keywords that only ever restrict.

use std::cmp::Ordering::{self, Greater, Less};

use noodle_schemas::Object;
use serde_json::{Value, json};

use super::{At, Pair, Walk};
use crate::{
    diff::{
        Verdict,
        hints::{beside, matching},
        sample::Wish,
    },
    number::Number,
};

/// Each keyword on a size, the side that it bounds, and what it counts.
const SIZES: [(&str, Ordering, &str); 6] = [
    ("minLength", Less, " characters"),
    ("maxLength", Greater, " characters"),
    ("minItems", Less, " items"),
    ("maxItems", Greater, " items"),
    ("minProperties", Less, " keys"),
    ("maxProperties", Greater, " keys"),
];

#[derive(Clone, Copy, PartialEq)]
pub(in crate::diff) struct Bound {
    pub at: Number,
    /// The side on which values are refused.
    pub side: Ordering,
    pub is_exclusive: bool,
}

fn keywords(side: Ordering) -> [&'static str; 2] {
    if side == Less { ["minimum", "exclusiveMinimum"] } else { ["maximum", "exclusiveMaximum"] }
}

impl Bound {
    fn of(value: Option<&Value>, side: Ordering, is_exclusive: bool) -> Option<Self> {
        Some(Self { at: Number::of(value?.as_number()?), side, is_exclusive })
    }

    /// The tighter of a schema's bounds on one side. In draft 4, `exclusiveMinimum` is a flag.
    pub fn of_number(schema: &Object, side: Ordering) -> Option<Self> {
        let [inclusive, exclusive] = keywords(side).map(|keyword| schema.get(keyword));
        let both =
            [Self::of(inclusive, side, exclusive == Some(&json!(true))), Self::of(exclusive, side, true)];
        both.into_iter().flatten().reduce(|left, right| if left.is_within(right) { left } else { right })
    }

    pub fn admits(self, number: Number) -> bool {
        number.partial_cmp(&self.at) != Some(self.side) && !(self.is_exclusive && number == self.at)
    }

    fn is_within(self, other: Self) -> bool {
        other.admits(self.at) || (self.is_exclusive && self.at == other.at)
    }

    fn in_words(bound: Option<Self>, unit: &str) -> String {
        let Some(Self { at, side, is_exclusive }) = bound else { return "unbounded".into() };
        let relation = match (side, is_exclusive) {
            (Less, false) => "at least",
            (Less, true) => "above",
            (_, false) => "at most",
            (_, true) => "below",
        };
        format!("{relation} {}{unit}", beside(at, Ordering::Equal, 0.0))
    }
}

impl<'a> Walk<'a> {
    pub(super) fn bounds(&mut self, pair: &mut Pair<'a>, at: &At) {
        for side in [Less, Greater] {
            pair.done.extend(keywords(side));
            self.bound(Bound::of_number(pair.old, side), Bound::of_number(pair.new, side), "", at);
        }
        for (keyword, side, unit) in SIZES {
            let (old, new) = pair.take(keyword);
            self.bound(Bound::of(old, side, false), Bound::of(new, side, false), unit, at);
        }
        for keyword in ["pattern", "multipleOf", "uniqueItems"] {
            let (old, new) = pair.take(keyword);
            self.restriction(keyword, old.filter(|own| **own != false), new.filter(|own| **own != false), at);
        }
    }

    fn bound(&mut self, old: Option<Bound>, new: Option<Bound>, unit: &str, at: &At) {
        if old == new {
            return;
        }
        let what = format!("is now {}, and was {}", Bound::in_words(new, unit), Bound::in_words(old, unit));
        let Some(old) = old.filter(|old| new.is_none_or(|new| !new.is_within(*old))) else {
            return self.note(at, Verdict::Narrower, &what, []);
        };
        let past = [1.0, 0.0, 0.5].map(|step| beside(old.at, old.side, step));
        let values = past.into_iter().chain(new.map(|new| beside(new.at, Ordering::Equal, 0.0)));
        let wish = |value: Value| match unit {
            "" => Some(Wish::Is(value)),
            _ => Some(Wish::Long(value.as_u64()?.try_into().ok()?)),
        };
        self.note(at, Verdict::Wider, &what, values.filter_map(wish));
    }

    fn restriction(&mut self, keyword: &str, old: Option<&Value>, new: Option<&Value>, at: &At) {
        let fitting = new.and_then(Value::as_str).and_then(matching).map(Value::from);
        let odd = [json!("Any text!"), json!(""), json!(1), json!(7), json!(0.37)];
        let wishes = fitting.into_iter().chain(odd).map(Wish::Is).chain([Wish::Long(2)]);
        let (verdict, what) = match (old, new) {
            _ if old == new => return,
            (Some(old), Some(new)) => {
                let step = old.as_u64().zip(new.as_u64());
                let is_coarser = step.is_some_and(|(old, new)| new.is_multiple_of(old));
                let verdict = if is_coarser { Verdict::Narrower } else { Verdict::Undecided };
                (verdict, format!("now has `{keyword}` {new}, and had {old}"))
            }
            (Some(old), None) => (Verdict::Wider, format!("no longer has `{keyword}` {old}")),
            (None, new) => (Verdict::Narrower, format!("now has `{keyword}` {}", json!(new))),
        };
        self.note(at, verdict, &what, wishes);
    }
}
