//! What a condition being true or false says about the values in it.

use super::{Checker, Mistake, Outcome, ty::Ty};
use crate::{
    cel::{Form, Literal, Op, Tree, text},
    kinds::Kinds,
    number::Number,
};

/// The value at a path is there, and is of these kinds.
#[derive(Debug, Clone)]
pub(super) struct Known {
    pub path: String,
    pub kinds: Kinds,
}

impl Known {
    pub fn present(path: String) -> Self {
        Self { path, kinds: Kinds::ALL }
    }
}

#[derive(Debug)]
pub(super) struct Checked<'a> {
    pub ty: Ty<'a>,
    /// Its value on every call to this tool, if that is sure.
    pub value: Option<bool>,
    pub if_true: Vec<Known>,
    pub if_false: Vec<Known>,
}

impl<'a> From<Ty<'a>> for Checked<'a> {
    fn from(ty: Ty<'a>) -> Self {
        Self { ty, value: None, if_true: Vec::new(), if_false: Vec::new() }
    }
}

impl Checked<'_> {
    pub fn boolean(value: Option<bool>) -> Self {
        Self { value, ..Ty::of(Kinds::BOOL).into() }
    }

    pub fn constant(value: bool) -> Self {
        Self::boolean(Some(value))
    }

    /// A test of whether a tree is of these kinds.
    pub fn telling(tree: &Tree, kinds: Kinds) -> Self {
        let known = |kinds| path(tree).map(|path| Known { path, kinds }).into_iter().collect();
        Self { if_true: known(kinds), if_false: known(Kinds::ALL - kinds), ..Self::boolean(None) }
    }

    pub fn negated(self) -> Self {
        Self {
            if_true: self.if_false,
            if_false: self.if_true,
            ..Self::boolean(self.value.map(|value| !value))
        }
    }

    pub fn and(self, other: Self) -> Self {
        let value = match (self.value, other.value) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (Some(true), value) => value,
            (None, _) => None,
        };
        // It is false because the first is, or because the first is true and the second false.
        let second_is_false = [self.if_true.as_slice(), &other.if_false].concat();
        let if_false = match (self.value, other.value) {
            (Some(true), _) => second_is_false,
            (_, Some(true)) => self.if_false,
            _ => {
                let in_both = |known: Known| {
                    Some(Known { kinds: known.kinds | kinds_at(&second_is_false, &known.path)?, ..known })
                };
                self.if_false.into_iter().filter_map(in_both).collect()
            }
        };
        Self { if_true: [self.if_true, other.if_true].concat(), if_false, ..Self::boolean(value) }
    }
}

fn kinds_at(known: &[Known], path: &str) -> Option<Kinds> {
    known.iter().filter(|known| known.path == path).map(|known| known.kinds).reduce(|all, one| all & one)
}

impl Checker<'_, '_> {
    /// What the conditions that led here say about a tree. `None` if not even that it is there.
    pub(super) fn known_kinds(&self, tree: &Tree) -> Option<Kinds> {
        if self.known.is_empty() { None } else { kinds_at(&self.known, &path(tree)?) }
    }
}

/// One spelling for a variable with fields and indexes after it, with or without `?`.
pub(super) fn path(tree: &Tree) -> Option<String> {
    match &tree.form {
        Form::Name(name) => Some(name.clone()),
        Form::Field { of, name, .. } => Some(text::member(&path(of)?, name)),
        Form::Index { of, index, .. } => indexed(of, index),
        _ => None,
    }
}

pub(super) fn indexed(of: &Tree, index: &Tree) -> Option<String> {
    let of = path(of)?;
    Some(match index.as_literal() {
        Some(Literal::String(key)) => text::member(&of, key),
        Some(Literal::Number(Number::Int(index))) => format!("{of}[{index}]"),
        _ => format!("{of}[{}]", path(index)?),
    })
}

/// What follows when there is something inside `tree`: it is there, and so is all that it is inside of.
pub(super) fn holders(mut tree: &Tree, mut kinds: Kinds) -> Vec<Known> {
    let mut known = Vec::new();
    loop {
        known.extend(path(tree).map(|path| Known { path, kinds }));
        (tree, kinds) = match &tree.form {
            Form::Field { of, .. } => (of, Kinds::MAP),
            Form::Index { of, index, .. } if index.as_str().is_some() => (of, Kinds::MAP),
            Form::Index { of, .. } => (of, Kinds::MAP | Kinds::LIST),
            _ => return known,
        };
    }
}

/// `has(x.f) && x.f == null` looks like a test for null, and is never true.
pub(super) fn refuse_null_after_has<'t>(first: &Checked<'_>, second: &'t Tree) -> Outcome<'t, ()> {
    let Form::Binary(Op::Equal, left, right) = &second.form else { return Ok(()) };
    let kinds = path(left).and_then(|path| kinds_at(&first.if_true, &path));
    if right.as_literal() == Some(&Literal::Null) && kinds.is_some_and(|kinds| !kinds.meets(Kinds::NULL)) {
        return Err(Mistake::on(second, "this is never true here: to `has`, null is no value")
            .help("test for a key that may hold null with `\"name\" in args`"));
    }
    Ok(())
}
