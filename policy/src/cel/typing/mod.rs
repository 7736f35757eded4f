//! The type checker. What it accepts has no type error on prepared arguments.
//!
//! An expression is checked once on its own, and then against each tool. There, whatever that tool's schema
//! or name makes unreachable is passed over, which is how one rule serves tools with different parameters.

mod access;
mod calls;
mod findings;
mod flow;
mod operators;
mod ty;

use std::collections::BTreeSet;

use serde_json::Value;

pub(crate) use findings::{Doubts, Mistake};
use flow::{Checked, Known};
use ty::{Inside, Ty};

use super::{
    Form, Literal, Op, Syntax, Tree,
    syntax::{Loop, LoopKind},
};
use crate::{
    Settings,
    kinds::Kinds,
    marks::Placed,
    schema::{NodeId, Schema, Shape},
    wording::suggest,
};

/// The tool that an expression is checked against.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub schema: &'a Schema,
    pub tool: &'a Value,
    pub overlays: &'a [Placed],
}

/// The keys whose defaults an expression reads, by the object that declares them.
pub(crate) type Defaults = BTreeSet<(NodeId, String)>;

pub(crate) struct Checker<'t, 'a> {
    syntax: &'t Syntax,
    settings: &'a Settings,
    /// `None` when the expression is checked on its own.
    target: Option<Target<'a>>,
    doubts: &'a mut Doubts<'t>,
    variables: Vec<(&'a str, Ty<'a>)>,
    known: Vec<Known>,
    defaults: Defaults,
}

type Outcome<'t, T> = Result<T, Mistake<'t>>;

impl<'t: 'a, 'a> Checker<'t, 'a> {
    pub fn new(
        syntax: &'t Syntax,
        settings: &'a Settings,
        target: Option<Target<'a>>,
        doubts: &'a mut Doubts<'t>,
    ) -> Self {
        let mut checker = Self {
            syntax,
            settings,
            target,
            doubts,
            variables: Vec::new(),
            known: Vec::new(),
            defaults: Defaults::new(),
        };
        let bots = settings.bots.as_ref().map(|bots| bots.iter().map(String::as_str).collect());
        checker.variables = vec![
            ("args", checker.argument(Shape::of(NodeId::ROOT), Some(Vec::new())).narrowed(Kinds::MAP)),
            ("bot", Ty::listed(bots)),
            ("tool", Ty::new(Kinds::MAP, Inside::Tool)),
        ];
        checker
    }

    /// Binds `self`, for an author's check.
    pub fn on(mut self, shape: &Shape, kinds: Kinds) -> Self {
        self.variables.push(("self", self.argument(shape.clone(), None).narrowed(kinds)));
        self
    }

    pub fn run(mut self) -> Outcome<'t, Defaults> {
        self.condition(&self.syntax.tree)?;
        Ok(self.defaults)
    }

    fn condition(&mut self, tree: &'t Tree) -> Outcome<'t, Checked<'a>> {
        let checked = self.check(tree)?;
        if checked.ty.kinds.within(Kinds::BOOL) {
            return Ok(checked);
        }
        let message = format!("this must be a boolean, and is {}", checked.ty.kinds);
        Err(Mistake::on(tree, message).help(
            narrowing(tree, checked.ty.kinds, Kinds::BOOL).unwrap_or("compare it with something".to_owned()),
        ))
    }

    fn ty(&mut self, tree: &'t Tree) -> Outcome<'t, Ty<'a>> {
        self.check(tree).map(|checked| checked.ty)
    }

    /// The type of a tree that `user` needs to be of these kinds.
    fn expect(&mut self, tree: &'t Tree, kinds: Kinds, user: &str) -> Outcome<'t, Ty<'a>> {
        let ty = self.ty(tree)?;
        require(tree, &ty, kinds, user).map(|()| ty)
    }

    /// Checks with more that is known.
    fn assuming<T>(&mut self, known: &[Known], check: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.known.len();
        self.known.extend_from_slice(known);
        let result = check(self);
        self.known.truncate(length);
        result
    }

    fn check(&mut self, tree: &'t Tree) -> Outcome<'t, Checked<'a>> {
        let mut checked: Checked<'a> = match &tree.form {
            Form::Literal(Literal::Bool(value)) => Checked::constant(*value),
            Form::Literal(literal) => Ty::literal(literal).into(),
            Form::Name(name) => self.variable(tree, name)?.into(),
            Form::Field { of, name, optional } => self.field(tree, of, name, *optional)?,
            Form::Has { of, name } => self.has(tree, of, name)?,
            Form::Index { of, index, optional } => self.index(tree, of, index, *optional)?,
            Form::List(items) => Ty::holding(
                Kinds::LIST,
                self.entries(items.iter().map(|(item, optional)| (item, *optional)))?,
            )
            .into(),
            Form::Map(entries) => {
                entries
                    .iter()
                    .try_for_each(|(key, ..)| self.expect(key, Kinds::STRING, "a key").map(drop))?;
                Ty::holding(
                    Kinds::MAP,
                    self.entries(entries.iter().map(|(_, value, optional)| (value, *optional)))?,
                )
                .into()
            }
            Form::Not(operand) => self.condition(operand)?.negated(),
            Form::Negate(operand) => self.expect(operand, Kinds::NUMBER, "`-`")?.into(),
            Form::Binary(Op::And, left, right) => self.both(left, right, false)?,
            Form::Binary(Op::Or, left, right) => self.both(left, right, true)?,
            Form::Binary(op, left, right) => self.operator(tree, *op, left, right)?,
            Form::Choice { condition, then, otherwise } => self.choice(condition, then, otherwise)?,
            Form::Call { name, method, arguments } => self.call(tree, name, *method, arguments)?,
            Form::Loop(each) => self.repeat(tree, each)?.into(),
        };
        if let Some(kinds) = self.known_kinds(tree).filter(|_| checked.ty.kinds != Kinds::OPTIONAL) {
            checked.ty = checked.ty.narrowed(kinds);
        }
        Ok(checked)
    }

    fn variable(&self, tree: &'t Tree, name: &str) -> Outcome<'t, Ty<'a>> {
        if let Some((_, ty)) = self.variables.iter().find(|(known, _)| *known == name) {
            return Ok(ty.clone());
        }
        let names: Vec<_> = self.variables.iter().map(|(name, _)| *name).collect();
        let help = match crate::wording::nearest(name, names.iter().copied()) {
            None if name != "self" => format!("an argument is `args.{name}`, and a string has quotes"),
            _ => suggest(name, &names),
        };
        Err(Mistake::at_name(tree, format!("there is no variable `{name}`")).help(help))
    }

    /// What a list or map literal holds.
    fn entries(&mut self, mut entries: impl Iterator<Item = (&'t Tree, bool)>) -> Outcome<'t, Ty<'a>> {
        entries.try_fold(Ty::of(Kinds::NONE), |all, (entry, optional)| {
            let ty = if optional {
                self.expect(entry, Kinds::OPTIONAL, "`?`")?.held()
            } else {
                self.expect(entry, Kinds::JSON, "a list or map")?
            };
            Ok(self.either(all, ty))
        })
    }

    /// `&&` or, with everything negated, `||`.
    fn both(&mut self, left: &'t Tree, right: &'t Tree, negated: bool) -> Outcome<'t, Checked<'a>> {
        let turn = |checked: Checked<'a>| if negated { checked.negated() } else { checked };
        let first = turn(self.condition(left)?);
        if first.value == Some(false) && self.target.is_some() {
            return Ok(turn(first));
        }
        let second = turn(self.assuming(&first.if_true, |this| this.condition(right))?);
        if !negated {
            flow::refuse_null_after_has(&first, right)?;
        }
        Ok(turn(first.and(second)))
    }

    fn choice(
        &mut self,
        condition: &'t Tree,
        then: &'t Tree,
        otherwise: &'t Tree,
    ) -> Outcome<'t, Checked<'a>> {
        let condition = self.condition(condition)?;
        let mut ty = Ty::of(Kinds::NONE);
        for (value, known, arm) in [(true, &condition.if_true, then), (false, &condition.if_false, otherwise)]
        {
            if condition.value != Some(!value) || self.target.is_none() {
                let arm = self.assuming(known, |this| this.ty(arm))?;
                ty = self.either(ty, arm);
            }
        }
        Ok(ty.into())
    }

    fn repeat(&mut self, tree: &'t Tree, each: &'t Loop) -> Outcome<'t, Ty<'a>> {
        let name = each.variable.as_str();
        let is_reserved =
            matches!(name, "self" | "optional" | "strings") || Kinds::from_cel_name(name).is_some();
        if is_reserved || name.starts_with('.') || self.variables.iter().any(|(known, _)| *known == name) {
            return Err(Mistake::at_name(tree, format!("`{name}` already means something"))
                .help("give the variable another name"));
        }
        let is_optional = matches!(each.kind, LoopKind::OptMap | LoopKind::OptFlatMap);
        let range = self.expect(
            &each.range,
            if is_optional { Kinds::OPTIONAL } else { Kinds::LIST | Kinds::MAP },
            "this macro",
        )?;
        let (variable, known) = match range.kinds {
            Kinds::OPTIONAL => (range.held(), None),
            Kinds::MAP => (
                Ty::of(Kinds::STRING),
                flow::path(&each.range).map(|path| Known::present(format!("{path}[{name}]"))),
            ),
            kinds if kinds.meets(Kinds::MAP) => {
                (self.either(self.item(&range, None), Ty::of(Kinds::STRING)), None)
            }
            _ => (self.item(&range, None), None),
        };
        self.variables.push((name, variable));
        let yielded = self.assuming(known.as_slice(), |this| {
            let test = each.test.as_ref().map_or(Ok(Checked::constant(true)), |test| this.condition(test))?;
            let kinds = if each.kind == LoopKind::OptFlatMap { Kinds::OPTIONAL } else { Kinds::JSON };
            each.yields
                .as_ref()
                .map(|yields| this.assuming(&test.if_true, |this| this.expect(yields, kinds, "this macro")))
                .transpose()
        });
        self.variables.pop();
        Ok(match (each.kind, yielded?) {
            (_, None) => Ty::of(Kinds::BOOL),
            (LoopKind::OptFlatMap, Some(optional)) => Ty::holding(Kinds::OPTIONAL, optional.held()),
            (_, Some(ty)) => Ty::holding(if is_optional { Kinds::OPTIONAL } else { Kinds::LIST }, ty),
        })
    }
}

fn require<'t>(tree: &'t Tree, ty: &Ty<'_>, kinds: Kinds, user: &str) -> Outcome<'t, ()> {
    if ty.kinds.within(kinds) {
        return Ok(());
    }
    let verb = if ty.kinds.meets(kinds) { "may be" } else { "is" };
    let wanted = if kinds == Kinds::JSON { "a value".to_owned() } else { kinds.to_string() };
    Err(Mistake {
        help: narrowing(tree, ty.kinds, kinds),
        ..Mistake::on(tree, format!("{user} needs {wanted}, and this {verb} {}", ty.kinds))
    })
}

/// How to get from a value of some kinds to one of those that are wanted.
fn narrowing(tree: &Tree, kinds: Kinds, wanted: Kinds) -> Option<String> {
    let path = flow::path(tree).unwrap_or("x".to_owned());
    let first = (kinds & wanted).cel_names().next();
    match kinds - wanted {
        Kinds::OPTIONAL => Some("take its value with `.orValue(DEFAULT)`".to_owned()),
        Kinds::NULL => Some(format!("test it first: `{path} != null && …`")),
        Kinds::DOUBLE if first.is_some() => Some(format!("convert it: `int({path})`")),
        _ => first.map(|name| format!("test it first: `type({path}) == {name} && …`")),
    }
}
