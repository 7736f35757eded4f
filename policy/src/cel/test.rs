//! Predicates that are prepared at load: facts bound to their kind, compiled patterns, constant sets.

use std::{borrow::Cow, cmp::Ordering};

use cel_interpreter::ExecutionError;
use foldhash::HashSet;

use super::{
    Literal, Op,
    budget::{self, BYTES_PER_STEP},
    pattern::Pattern,
    scalar::Scalar,
};
use crate::{Facts, IdSet, address, ids::Spelling, kinds::Kinds, number::Number};

#[derive(Debug)]
pub(super) enum Test {
    Assigned {
        kind: String,
        spelling: Spelling,
    },
    InWorkspace,
    Member,
    Posted,
    Is(Kinds),
    Equals(Literal),
    OneOf {
        strings: HashSet<String>,
        others: Vec<Literal>,
    },
    /// The operand is on the left of the operator.
    Compare(Op, Literal),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Matches(Pattern),
    /// Gives back whether a loop goes on, having paid for its next item if it does.
    Tick {
        level: usize,
        steps: usize,
    },
}

/// A test with the facts that it needs looked up, so that a loop does that once.
pub(super) struct Bound<'a> {
    test: &'a Test,
    facts: &'a dyn Facts,
    assigned: Option<&'a IdSet>,
}

impl Test {
    pub fn one_of(literals: Vec<&Literal>) -> Self {
        let strings = literals
            .iter()
            .filter_map(|literal| Scalar::of_literal(literal).as_str())
            .map(str::to_owned)
            .collect();
        let others =
            literals.into_iter().filter(|literal| !matches!(literal, Literal::String(_))).cloned().collect();
        Self::OneOf { strings, others }
    }

    /// The test for `matches` or `glob`, or what is wrong with the pattern.
    pub fn pattern(function: &str, pattern: &str) -> Result<Self, String> {
        Pattern::new(function, pattern).map(Self::Matches)
    }

    pub fn bind<'a>(&'a self, facts: &'a dyn Facts) -> Bound<'a> {
        let assigned = if let Self::Assigned { kind, .. } = self { facts.assignments(kind) } else { None };
        Bound { test: self, facts, assigned }
    }
}

/// An error of no function. The interpreter would reword its own type error to name a slot.
pub(super) fn wrong_type(want: Kinds, got: Scalar<'_>) -> ExecutionError {
    ExecutionError::function_error("", format!("it needs {want}, and got {}", got.kind()))
}

/// The text of a string, paid for at this many bytes a step.
pub(super) fn read(operand: Scalar<'_>, bytes_per_step: usize) -> Result<&str, ExecutionError> {
    let text = operand.as_str().ok_or_else(|| wrong_type(Kinds::STRING, operand))?;
    if text.len() >= bytes_per_step {
        budget::spend(text.len() / bytes_per_step)?;
    }
    Ok(text)
}

pub(super) fn compare(op: Op, left: Scalar<'_>, right: Scalar<'_>) -> Result<bool, ExecutionError> {
    Ok(match left.order(right).ok_or_else(|| wrong_type(right.kind(), left))? {
        Some(Ordering::Less) => matches!(op, Op::Less | Op::LessOrEqual),
        Some(Ordering::Equal) => matches!(op, Op::LessOrEqual | Op::GreaterOrEqual),
        Some(Ordering::Greater) => matches!(op, Op::Greater | Op::GreaterOrEqual),
        None => false,
    })
}

impl Bound<'_> {
    pub fn holds(&self, operands: &[Scalar<'_>]) -> Result<bool, ExecutionError> {
        let (first, second) = match *operands {
            [first] => (first, Scalar::Null),
            [first, second, ..] => (first, second),
            [] => return Err(ExecutionError::invalid_argument_count(1, 0)),
        };
        let text = |operand| read(operand, BYTES_PER_STEP);
        let unread = |operand| read(operand, usize::MAX);
        let known = |function, answer: Option<bool>| {
            answer
                .ok_or_else(|| ExecutionError::function_error(function, "the host did not gather this fact"))
        };
        match self.test {
            Test::Assigned { spelling, .. } => {
                let id = match (first, operands.len()) {
                    (Scalar::String(_), 1) => Some(text(first)?.into()),
                    _ => join(operands)?.map(Cow::Owned),
                };
                Ok(id.zip(self.assigned).is_some_and(|(id, ids)| ids.contains_as(&id, *spelling)))
            }
            Test::InWorkspace => known("in_workspace", self.facts.in_workspace(text(first)?)),
            Test::Member => known("member", self.facts.member(text(first)?)),
            Test::Posted => known("posted", self.facts.posted(text(first)?, text(second)?)),
            Test::Tick { level, steps } if first == Scalar::Bool(true) => {
                budget::advance(*level);
                budget::spend(*steps).map(|()| true)
            }
            Test::Tick { .. } => Ok(false),
            Test::Is(kinds) => Ok(kinds.meets(first.kind())),
            Test::Equals(literal) => Ok(first == Scalar::of_literal(literal)),
            Test::OneOf { strings, .. } if first.as_str().is_some() => Ok(strings.contains(text(first)?)),
            Test::OneOf { others, .. } => {
                budget::spend(others.len() / 8)?;
                Ok(others.iter().any(|other| first == Scalar::of_literal(other)))
            }
            Test::Compare(op, literal) => compare(*op, first, Scalar::of_literal(literal)),
            Test::StartsWith(start) => Ok(unread(first)?.starts_with(start)),
            Test::EndsWith(end) => Ok(unread(first)?.ends_with(end)),
            Test::Contains(part) => Ok(text(first)?.contains(part)),
            Test::Matches(pattern) => pattern.is_in(read(first, BYTES_PER_STEP / 2)?),
        }
    }
}

/// The id that these parts make. `None` if one is empty or has a `/`, since it could then pass for another.
fn join(parts: &[Scalar<'_>]) -> Result<Option<String>, ExecutionError> {
    let mut id = String::with_capacity(64);
    for part in parts {
        let part = match part {
            Scalar::Number(Number::Int(int)) => Cow::Owned(int.to_string()),
            _ => Cow::Borrowed(read(*part, BYTES_PER_STEP)?),
        };
        if part.is_empty() || part.contains('/') {
            return Ok(None);
        }
        if !id.is_empty() {
            id.push('/');
        }
        id.push_str(&part);
    }
    Ok(Some(id))
}

/// The host of an http or https URL.
pub(super) fn host(operand: Scalar<'_>) -> Result<String, ExecutionError> {
    let url = address::parse_web(read(operand, 4)?)
        .map_err(|error| ExecutionError::function_error("host", error))?;
    Ok(url.host_str().unwrap_or_default().to_owned())
}
