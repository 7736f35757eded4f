//! The types of expressions.

use noodle_schemas::Mark;

use super::Checker;
use crate::{
    cel::{Literal, scalar::Scalar},
    kinds::Kinds,
    pointer::Step,
    schema::Shape,
};

/// With no kinds, it fits wherever it is put: there is no such value, or nothing is known yet.
#[derive(Debug, Clone)]
pub(super) struct Ty<'a> {
    pub kinds: Kinds,
    pub inside: Inside<'a>,
    pub text: Text<'a>,
}

/// What a list, a map or an optional holds.
#[derive(Debug, Clone)]
pub(super) enum Inside<'a> {
    /// Any JSON.
    Any,
    /// It depends on the tool, and none is given.
    Unknown,
    /// What the schema says. The steps are from the root, where they are known.
    Argument(Shape, Option<Vec<Step>>),
    Holds(Box<Ty<'a>>),
    Tool,
    Url,
}

/// What is known about a value if it is a string.
#[derive(Debug, Clone, Default)]
pub(super) struct Text<'a> {
    pub literal: Option<&'a str>,
    pub choices: Option<Vec<&'a str>>,
    pub lower_case: bool,
    pub marks: Vec<&'a Mark>,
}

pub(super) fn has_upper_case(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_uppercase())
}

impl<'a> Ty<'a> {
    pub fn new(kinds: Kinds, inside: Inside<'a>) -> Self {
        Self { kinds, inside, text: Text::default() }
    }

    pub fn of(kinds: Kinds) -> Self {
        Self::new(kinds, Inside::Any)
    }

    pub fn unknown() -> Self {
        Self::new(Kinds::NONE, Inside::Unknown)
    }

    pub fn holding(kind: Kinds, held: Self) -> Self {
        Self::new(kind, Inside::Holds(Box::new(held)))
    }

    pub fn literal(literal: &'a Literal) -> Self {
        let scalar = Scalar::of_literal(literal);
        Self { text: Text { literal: scalar.as_str(), ..Text::default() }, ..Self::of(scalar.kind()) }
    }

    pub fn listed(choices: Option<Vec<&'a str>>) -> Self {
        Self { text: Text { choices, ..Text::default() }, ..Self::of(Kinds::STRING) }
    }

    pub fn lower_case() -> Self {
        Self { text: Text { lower_case: true, ..Text::default() }, ..Self::of(Kinds::STRING) }
    }

    pub fn narrowed(self, kinds: Kinds) -> Self {
        Self { kinds: self.kinds & kinds, ..self }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.inside, Inside::Unknown)
    }

    /// Whether the expression made it, and it is no part of the arguments.
    pub fn is_built(&self) -> bool {
        matches!(self.inside, Inside::Holds(_))
    }

    /// What it holds, where no schema has a say.
    pub fn held(&self) -> Self {
        match &self.inside {
            Inside::Holds(held) => (**held).clone(),
            _ if self.kinds == Kinds::NONE => self.clone(),
            _ => Self::of(Kinds::JSON),
        }
    }
}

impl<'a> Text<'a> {
    /// What is known about a string that is this one or that. A literal only adds itself to the other's.
    fn or(self, other: Self) -> Self {
        match (self.literal, other.literal) {
            (None, Some(literal)) => Self {
                choices: self.choices.map(|choices| [choices, vec![literal]].concat()),
                lower_case: self.lower_case && !has_upper_case(literal),
                ..Self::default()
            },
            (Some(_), None) => other.or(self),
            _ => Self::default(),
        }
    }
}

impl<'t: 'a, 'a> Checker<'t, 'a> {
    /// The type of a place in the arguments.
    pub(super) fn argument(&self, shape: Shape, steps: Option<Vec<Step>>) -> Ty<'a> {
        let Some(target) = self.target else { return Ty::unknown() };
        let (schema, mut text) = (target.schema, Text::default());
        let kinds = shape.kinds(schema);
        if kinds.meets(Kinds::STRING) {
            let ignore_case = &self.settings.ignore_case;
            let folds = |mark: &Mark| matches!(mark, Mark::Resource { kind } if ignore_case.contains(kind));
            let leads_here = |part: &Vec<Step>| {
                steps.as_ref().is_some_and(|steps| {
                    part.len() == steps.len()
                        && part.iter().zip(steps).all(|(part, step)| part == step || part.is_loop())
                })
            };
            text.marks = target
                .overlays
                .iter()
                .filter(|overlay| overlay.parts.iter().any(leads_here))
                .map(|overlay| &overlay.mark)
                .collect();
            text.lower_case = text.marks.iter().copied().any(folds)
                || shape.always(schema, Kinds::STRING, |node| node.mark.as_ref().is_some_and(folds));
            text.marks.extend(shape.nodes(schema).into_iter().filter_map(|id| schema.node(id).mark.as_ref()));
            text.choices = shape.choices(schema);
        }
        Ty { kinds, inside: Inside::Argument(shape, steps), text }
    }

    /// The type of the value that a step leads to, where there is one.
    pub(super) fn below(&self, of: &Ty<'a>, step: Step) -> Ty<'a> {
        let (Inside::Argument(shape, steps), Some(target)) = (&of.inside, self.target) else {
            return of.held();
        };
        let shape = match &step {
            Step::Key(key) => shape.member(target.schema, key),
            Step::Index(index) => shape.item(target.schema, Some(*index)),
            Step::Items(_) => shape.item(target.schema, None),
            Step::Entries | Step::Instances(_) => shape.any_member(target.schema),
        };
        self.argument(shape, steps.clone().map(|steps| [steps, vec![step]].concat()))
    }

    pub(super) fn item(&self, list: &Ty<'a>, index: Option<usize>) -> Ty<'a> {
        self.below(list, index.map_or(Step::Items(0), Step::Index))
    }

    /// The type of a value that has one type or the other.
    pub(super) fn either(&self, left: Ty<'a>, right: Ty<'a>) -> Ty<'a> {
        const HOLDERS: Kinds = Kinds::LIST.or(Kinds::MAP).or(Kinds::OPTIONAL);
        if left.is_unknown() || right.is_unknown() {
            return Ty::unknown();
        }
        let kinds = left.kinds | right.kinds;
        let inside = match (&left.inside, &right.inside) {
            _ if !right.kinds.meets(HOLDERS) => left.inside.clone(),
            _ if !left.kinds.meets(HOLDERS) => right.inside.clone(),
            (Inside::Argument(left, _), Inside::Argument(right, _)) => {
                Inside::Argument(left.clone().or(right.clone()), None)
            }
            (Inside::Holds(left), Inside::Holds(right)) => {
                Inside::Holds(Box::new(self.either((**left).clone(), (**right).clone())))
            }
            (Inside::Holds(_), _) | (_, Inside::Holds(_)) if kinds & HOLDERS == Kinds::LIST => {
                Inside::Holds(Box::new(self.either(self.item(&left, None), self.item(&right, None))))
            }
            _ => Inside::Any,
        };
        let text = match (left.kinds.meets(Kinds::STRING), right.kinds.meets(Kinds::STRING)) {
            (true, true) => left.text.or(right.text),
            (true, false) => left.text,
            (false, _) => right.text,
        };
        Ty { kinds, inside, text }
    }
}
