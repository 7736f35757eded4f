//! Finds values for subjects under which formulas come out as asked, or shows that there are none.
//!
//! The tests on a subject split its values into a few classes, and one member of each is tried.

use std::{cmp::Ordering, collections::BTreeSet};

use super::formula::{ERROR, FALSE, Formula, Outcomes, Subject, Subjects, TRUE, Test};
use crate::{
    ToolPolicy,
    cel::Literal,
    kinds::Kinds,
    marks::always_present,
    number::Number,
    schema::{NodeId, Shape},
};

/// The most parts of formulas that one question may evaluate.
const MAX_STEPS: usize = 2_000_000;

/// One class of a subject's values.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Class {
    Absent,
    Is(Literal),
    /// The numbers on one side of this one, up to the next that is tested.
    Beside(Number, Ordering),
    /// What fails every test but that of being there.
    Other,
    Failed,
}

pub(super) type Demand<'f> = (&'f Formula, Outcomes);

#[derive(Debug)]
pub(super) enum Answer {
    Impossible,
    /// By subject. One that has no class may have any value.
    Possible(Vec<Option<Class>>),
    TooHard,
}

/// Solves for arguments that `policy` has prepared.
pub(super) fn solve(demands: &[Demand<'_>], subjects: &Subjects, policy: &ToolPolicy) -> Answer {
    let mut search = Search { subjects, policy, chosen: vec![None; subjects.len()], steps: 0 };
    match search.satisfy(demands) {
        true => Answer::Possible(search.chosen),
        false if search.steps > MAX_STEPS => Answer::TooHard,
        false => Answer::Impossible,
    }
}

struct Search<'a> {
    subjects: &'a Subjects,
    policy: &'a ToolPolicy,
    chosen: Vec<Option<Class>>,
    steps: usize,
}

impl Search<'_> {
    fn satisfy(&mut self, demands: &[Demand<'_>]) -> bool {
        let (mut open, mut next) = (Vec::new(), None);
        for &(formula, wanted) in demands {
            let (outcomes, deciding) = self.outcomes(formula);
            if outcomes & wanted == 0 || self.steps > MAX_STEPS {
                return false;
            }
            if outcomes & !wanted != 0 {
                open.push((formula, wanted));
                next = next.or(deciding);
            }
        }
        let Some((index, (_, subject))) =
            next.and_then(|index| Some((index, self.subjects.get_index(index)?)))
        else {
            return true;
        };
        for class in classes(subject, self.policy) {
            self.choose(index, Some(class));
            if self.satisfy(&open) {
                return true;
            }
        }
        self.choose(index, None);
        false
    }

    fn choose(&mut self, index: usize, class: Option<Class>) {
        if let Some(slot) = self.chosen.get_mut(index) {
            *slot = class;
        }
    }

    /// How a formula may still come out and, if in several ways, a subject that has a say.
    fn outcomes(&mut self, formula: &Formula) -> (Outcomes, Option<usize>) {
        self.steps += 1;
        let (outcomes, deciding) = match formula {
            Formula::Fixed(outcomes) => (*outcomes, None),
            Formula::Atom(index, test) => match self.chosen.get(*index).and_then(Option::as_ref) {
                Some(Class::Failed) => (ERROR, None),
                Some(class) => (if passes(class, test) { TRUE } else { FALSE }, None),
                None => {
                    let can_fail =
                        self.subjects.get_index(*index).is_none_or(|(_, subject)| subject.can_fail);
                    (TRUE | FALSE | if can_fail { ERROR } else { 0 }, Some(*index))
                }
            },
            Formula::Not(part) => {
                let (inner, deciding) = self.outcomes(part);
                (inner & ERROR | (inner & TRUE) << 1 | (inner & FALSE) >> 1, deciding)
            }
            // As in CEL, false beside an error is false.
            Formula::All(parts) => parts.iter().fold((TRUE, None), |(left, first), part| {
                let (right, deciding) = if left == FALSE { (FALSE, None) } else { self.outcomes(part) };
                let error = if left == FALSE || right == FALSE { 0 } else { (left | right) & ERROR };
                (left & right & TRUE | (left | right) & FALSE | error, first.or(deciding))
            }),
            Formula::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                let (condition, deciding) = self.outcomes(condition);
                let arms = [(TRUE, then), (FALSE, otherwise)].into_iter();
                arms.filter(|(when, _)| condition & when != 0).fold(
                    (condition & ERROR, deciding),
                    |(all, first), (_, arm)| {
                        let (own, deciding) = self.outcomes(arm);
                        (all | own, first.or(deciding))
                    },
                )
            }
        };
        (outcomes, deciding.filter(|_| outcomes.count_ones() > 1))
    }
}

/// A test on an absent value, or on one of another type, is never reached: the type checker has seen to that.
fn passes(class: &Class, test: &Test) -> bool {
    match (class, test) {
        (_, Test::Present) => !matches!(class, Class::Absent | Class::Is(Literal::Null)),
        (Class::Is(value), Test::Among(literals)) => literals.contains(value),
        (Class::Is(Literal::Number(own)), Test::Beyond(at, side)) => own.partial_cmp(at) == Some(*side),
        (Class::Beside(own, lean), Test::Beyond(at, side)) => {
            own.partial_cmp(at).map(|order| order.then(*lean)) == Some(*side)
        }
        (Class::Is(Literal::String(text)), Test::Starts(start)) => text.starts_with(start),
        (Class::Is(Literal::String(text)), Test::Ends(end)) => text.ends_with(end),
        _ => false,
    }
}

/// Every class, the plainest first.
fn classes(subject: &Subject, policy: &ToolPolicy) -> Vec<Class> {
    let schema = &policy.schema;
    let argument = subject.place.as_ref().filter(|_| !subject.is_size);
    // A shape speaks only of arguments in which undeclared keys are refused.
    let known = argument.filter(|_| policy.preparation.strict).map(|steps| (steps, Shape::at(schema, steps)));
    let kinds = match &known {
        Some((_, shape)) => shape.kinds(schema),
        None if subject.is_size => Kinds::INT,
        None => Kinds::JSON,
    };
    let is_required =
        known.as_ref().is_some_and(|(steps, _)| always_present(schema, &Shape::of(NodeId::ROOT), steps));
    let mut classes = Vec::from_iter((argument.is_some() && !is_required).then_some(Class::Absent));
    let literals =
        subject.tests.iter().flat_map(|test| if let Test::Among(all) = test { &all[..] } else { &[] });
    match known.as_ref().and_then(|(_, shape)| shape.choices(schema)) {
        _ if !kinds.meets(Kinds::STRING) => {}
        Some(choices) => {
            classes.extend(choices.into_iter().map(|own| Class::Is(Literal::String(own.into()))))
        }
        None => classes.extend(strings(subject, literals.clone())),
    }
    if kinds.meets(Kinds::NUMBER) {
        let is_negative = |class: &Class| passes(class, &Test::Beyond(Number::Int(0), Ordering::Less));
        let all = numbers(subject, literals, !kinds.meets(Kinds::DOUBLE)).into_iter();
        classes.extend(all.filter(|class| !(subject.is_size && is_negative(class))));
    }
    let others = [
        (kinds.meets(Kinds::BOOL), Class::Is(Literal::Bool(false))),
        (kinds.meets(Kinds::BOOL), Class::Is(Literal::Bool(true))),
        (kinds.meets(Kinds::LIST | Kinds::MAP), Class::Other),
        (kinds.meets(Kinds::NULL), Class::Is(Literal::Null)),
        (subject.can_fail, Class::Failed),
    ];
    classes.extend(others.into_iter().filter_map(|(can_be, class)| can_be.then_some(class)));
    // A subject that is never reached must not make the question unanswerable.
    if classes.is_empty() { vec![Class::Other] } else { classes }
}

/// Each string that is tested for, and one for each pair of a start and an end.
fn strings<'l>(subject: &'l Subject, literals: impl Iterator<Item = &'l Literal>) -> Vec<Class> {
    let whole: BTreeSet<_> = literals
        .filter_map(|own| if let Literal::String(text) = own { Some(text.as_str()) } else { None })
        .collect();
    let (mut starts, mut ends) = (BTreeSet::from([""]), BTreeSet::from([""]));
    for test in &subject.tests {
        match test {
            Test::Starts(start) => drop(starts.insert(start)),
            Test::Ends(end) => drop(ends.insert(end)),
            _ => {}
        }
    }
    let used: BTreeSet<_> = whole.iter().chain(&starts).chain(&ends).flat_map(|text| text.chars()).collect();
    let fresh =
        ('x'..='z').chain('0'..='9').chain('A'..='Z').chain('\u{c0}'..).find(|own| !used.contains(own));
    let fresh = fresh.unwrap_or_default();
    let framed = starts.iter().flat_map(|start| ends.iter().map(move |end| (start, end)));
    let framed = framed.map(|(start, end)| match (*start, *end) {
        ("", "") => Class::Other,
        _ => Class::Is(Literal::String(format!("{start}{fresh}{end}"))),
    });
    // `Other` is not exact where the empty text is a start or an end, which every string has.
    let plain = Class::Is(Literal::String(fresh.into()));
    let is_trivial = |test: &Test| matches!(test, Test::Starts(own) | Test::Ends(own) if own.is_empty());
    let framed = framed.chain(subject.tests.iter().any(is_trivial).then_some(plain));
    framed.chain(whole.iter().map(|text| Class::Is(Literal::String((*text).into())))).collect()
}

/// Each number that is tested for, and those on either side.
fn numbers<'l>(subject: &Subject, literals: impl Iterator<Item = &'l Literal>, whole: bool) -> Vec<Class> {
    let equal = literals.filter_map(|own| if let Literal::Number(at) = own { Some(*at) } else { None });
    let bounds =
        subject.tests.iter().filter_map(|own| if let Test::Beyond(at, _) = own { Some(*at) } else { None });
    let mut tested: Vec<_> = equal.chain(bounds).collect();
    tested.sort_by(|left, right| left.partial_cmp(right).unwrap_or(Ordering::Equal));
    tested.dedup();
    let around = |at: Number| match at {
        Number::Int(int) if whole => {
            [int, int + 1, int - 1].map(|own| Class::Is(Literal::Number(Number::Int(own))))
        }
        _ => [
            Class::Is(Literal::Number(at)),
            Class::Beside(at, Ordering::Greater),
            Class::Beside(at, Ordering::Less),
        ],
    };
    let classes: Vec<_> = tested.into_iter().flat_map(around).collect();
    if classes.is_empty() { vec![Class::Other] } else { classes }
}
