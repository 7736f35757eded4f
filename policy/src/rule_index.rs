//! Finds the rules that can be true for a call, without looking at the others.
//!
//! A rule such as `args.repo == "x" && …` is false, whatever else it says, when `repo` is another string.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::{
    Check, Effect,
    cel::{Call, Form, Literal, Op, Path, Tree},
};

/// A path and the strings of which it must be one for a rule to be true.
#[derive(Debug)]
pub(crate) struct Key {
    path: Path,
    values: Vec<String>,
    /// Whether the rule is also false when the path is absent, and not an error.
    guarded: bool,
}

impl Key {
    pub fn of(condition: &Tree) -> Option<Self> {
        let mut terms = vec![condition];
        while let Some(index) = terms.iter().position(|term| matches!(term.form, Form::Binary(Op::And, ..))) {
            let both = terms.remove(index).children();
            terms.splice(index..index, both);
        }
        let keys = terms.iter().filter_map(|term| {
            let (subject, literals) = match &term.form {
                Form::Binary(Op::Equal, left, right) => match right.as_literal() {
                    Some(literal) => (left, vec![literal]),
                    None => (right, vec![left.as_literal()?]),
                },
                Form::Binary(Op::In, left, right) => (left, right.as_literals()?),
                _ => return None,
            };
            let text = |literal: &Literal| {
                if let Literal::String(text) = literal { Some(text.clone()) } else { None }
            };
            Some((Path::of(subject, None)?, literals.into_iter().map(text).collect::<Option<_>>()?))
        });
        // A test of the tool is the same on every call, so it tells this tool's rules apart least.
        let (path, values) = keys.min_by_key(|(path, _)| path.is_of_tool())?;
        // `has` on an item past the end of a list is an error, which has to refuse.
        let mut tested = terms.iter().filter_map(|term| match &term.form {
            Form::Has { of, name } => Some(Path::of(of, None)?.with_key(name)),
            _ => None,
        });
        let guarded = !path.has_index() && tested.any(|tested| tested == path);
        Some(Self { path, values, guarded })
    }
}

/// A rule's effect and its index, which sort in the order of evaluation.
type Place = (Effect, usize);

#[derive(Debug, Default)]
pub(crate) struct RuleIndex {
    /// In the operator's order.
    rules: Vec<Arc<Check>>,
    unkeyed: Vec<Place>,
    groups: Vec<Group>,
}

/// The rules that are keyed on one path.
#[derive(Debug)]
struct Group {
    path: Path,
    by_value: HashMap<String, Vec<Place>>,
    /// Those to evaluate when the path holds no string.
    unguarded: Vec<Place>,
}

impl RuleIndex {
    pub fn add(&mut self, rule: Arc<Check>, effect: Effect, key: Option<&Key>) {
        let place = (effect, self.rules.len());
        self.rules.push(rule);
        let Some(key) = key else { return self.unkeyed.push(place) };
        if self.groups.iter().all(|group| group.path != key.path) {
            self.groups.push(Group {
                path: key.path.clone(),
                by_value: HashMap::default(),
                unguarded: Vec::new(),
            });
        }
        for group in self.groups.iter_mut().filter(|group| group.path == key.path) {
            key.values.iter().for_each(|value| group.by_value.entry(value.clone()).or_default().push(place));
            group.unguarded.extend((!key.guarded).then_some(place));
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Check> {
        self.rules.iter().map(AsRef::as_ref)
    }

    /// The rules to evaluate: those that deny first, and otherwise in the operator's order.
    pub fn candidates<'a>(&'a self, call: &Call<'a>) -> impl Iterator<Item = &'a Check> {
        let mut places = SmallVec::<[Place; 8]>::from_slice(&self.unkeyed);
        for group in &self.groups {
            match group.path.text(call) {
                Some(value) => places.extend_from_slice(group.by_value.get(value).map_or(&[], Vec::as_slice)),
                None => places.extend_from_slice(&group.unguarded),
            }
        }
        if places.len() > 1 {
            places.sort_unstable();
            places.dedup();
        }
        let rules = places.into_iter().filter_map(|(_, index)| self.rules.get(index));
        rules.map(AsRef::as_ref).filter(|rule| rule.applies_to(call.bot))
    }
}
