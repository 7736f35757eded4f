//! Rewrites a tree into the one that the interpreter runs.
//!
//! Paths and facts are bound to slots, patterns and constant lists are compiled, and whatever could round or
//! run long goes through a function that does not. The answer is the same.

use std::collections::BTreeSet;

use cel_interpreter::{
    IdedExpr,
    common::ast::{
        CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedEntryExpr, ListExpr, LiteralValue, MapEntryExpr,
        MapExpr, operators,
    },
};

use super::{
    Form, Literal, Op, Tree,
    budget::BYTES_PER_STEP,
    functions::own,
    lookup::{Lookup, Path, Root, Slot},
    signature::{self, Style},
    syntax::{Loop, LoopKind},
    test::Test,
};
use crate::{error::Fault, ids::Spelling, kinds::Kinds, number::Number, pointer::Step};

const RESULT: &str = "@result";

pub(super) struct Lowering<'t> {
    ignore_case: &'t BTreeSet<String>,
    pub slots: Vec<Slot>,
    /// The loop variables in scope, each with whether it holds something that an expression built.
    variables: Vec<(&'t str, bool)>,
}

type Lowered = Result<IdedExpr, Fault>;

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn operator(name: &str, args: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: name.to_owned(), target: None, args }))
}

fn function(name: &str, args: Vec<IdedExpr>) -> IdedExpr {
    operator(&own(name), args)
}

fn standard(name: &str, method: bool, arguments: Vec<IdedExpr>) -> IdedExpr {
    function(
        if method { "method" } else { "function" },
        [string(name)].into_iter().chain(arguments).collect(),
    )
}

fn constant(literal: &Literal) -> IdedExpr {
    node(Expr::Literal(match literal {
        Literal::Null => LiteralValue::Null,
        Literal::Bool(value) => LiteralValue::Boolean((*value).into()),
        Literal::Number(Number::Float(value)) => LiteralValue::Double((*value).into()),
        // A literal was parsed as one of the two.
        Literal::Number(Number::Int(value)) => i64::try_from(*value)
            .map_or(LiteralValue::UInt((*value as u64).into()), |value| LiteralValue::Int(value.into())),
        Literal::String(text) => LiteralValue::String(text.clone().into()),
    }))
}

fn boolean(value: bool) -> IdedExpr {
    constant(&Literal::Bool(value))
}

fn int(value: i128) -> IdedExpr {
    constant(&Literal::Number(Number::Int(value)))
}

fn string(text: &str) -> IdedExpr {
    constant(&Literal::String(text.to_owned()))
}

fn list(elements: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::List(ListExpr::new(elements)))
}

fn choice(condition: IdedExpr, then: IdedExpr, otherwise: IdedExpr) -> IdedExpr {
    operator(operators::CONDITIONAL, vec![condition, then, otherwise])
}

/// The interpreter's own `!` builds an error every time, in case it needs one.
fn not(operand: IdedExpr) -> IdedExpr {
    choice(operand, boolean(false), boolean(true))
}

impl Path {
    /// The path that a tree spells, if it is one. `item` names the variable that may be its root.
    pub fn of(tree: &Tree, item: Option<&str>) -> Option<Self> {
        let (of, step) = match &tree.form {
            Form::Name(name) => {
                let roots = [
                    (Some("args"), Root::Arguments),
                    (Some("tool"), Root::Tool),
                    (Some("bot"), Root::Bot),
                    (item, Root::Item),
                ];
                let (_, root) = roots.into_iter().find(|(root, _)| *root == Some(name))?;
                return Some(Self { root, steps: Vec::new() });
            }
            Form::Field { of, name, optional: false } => (of, Step::Key(name.clone())),
            Form::Index { of, index, optional: false } => match index.as_literal()? {
                Literal::String(key) => (of, Step::Key(key.clone())),
                Literal::Number(Number::Int(index)) => (of, Step::Index(usize::try_from(*index).ok()?)),
                _ => return None,
            },
            _ => return None,
        };
        let mut path = Self::of(of, item).filter(|path| path.root != Root::Bot)?;
        path.steps.push(step);
        Some(path)
    }
}

/// What one pass over a tree costs.
fn steps(tree: &Tree) -> usize {
    1 + tree.as_str().map_or(0, |text| text.len() / BYTES_PER_STEP)
        + tree.children().into_iter().map(steps).sum::<usize>()
}

/// A prepared predicate, its operands, and whether the answer is the opposite.
struct Tested<'t> {
    test: Test,
    operands: Vec<&'t Tree>,
    negated: bool,
}

impl<'t> Lowering<'t> {
    pub fn new(ignore_case: &'t BTreeSet<String>) -> Self {
        Self { ignore_case, slots: Vec::new(), variables: Vec::new() }
    }

    fn slot(&mut self, slot: Slot) -> IdedExpr {
        self.slots.push(slot);
        node(Expr::Ident(format!("@{}", self.slots.len() - 1)))
    }

    pub fn lower(&mut self, tree: &'t Tree) -> Lowered {
        if let Some(path) = Path::of(tree, None) {
            return Ok(self.slot(Slot::Value(path)));
        }
        if let Some(tested) = self.tested(tree)? {
            return self.apply(tested);
        }
        if let Some(lookup) = self.lookup(tree, None, self.variables.len())? {
            return Ok(self.slot(Slot::Lookup(lookup)));
        }
        Ok(match &tree.form {
            Form::Literal(literal) => constant(literal),
            Form::Name(name) => {
                let variable = node(Expr::Ident(name.clone()));
                if self.is_lent(tree) { variable } else { function("copy", vec![variable]) }
            }
            Form::Field { of, name, optional } => self.index(of, string(name), *optional)?,
            Form::Index { of, index, optional } => {
                let index = self.lower(index)?;
                self.index(of, index, *optional)?
            }
            Form::Has { of, name } => standard("hasValue", true, vec![self.index(of, string(name), true)?]),
            Form::List(items) => {
                let optional = items
                    .iter()
                    .enumerate()
                    .filter(|(_, (_, optional))| *optional)
                    .map(|(index, _)| index)
                    .collect();
                node(Expr::List(ListExpr::new_with_optionals(
                    self.each(items.iter().map(|(item, _)| item))?,
                    optional,
                )))
            }
            Form::Map(entries) => {
                let entries = entries.iter().map(|(key, value, optional)| {
                    let entry =
                        MapEntryExpr { key: self.key(key)?, value: self.lower(value)?, optional: *optional };
                    Ok(IdedEntryExpr { id: 0, expr: EntryExpr::MapEntry(entry) })
                });
                node(Expr::Map(MapExpr { entries: entries.collect::<Result<_, Fault>>()? }))
            }
            Form::Not(operand) => not(self.lower(operand)?),
            Form::Negate(operand) => function("-", vec![int(0), self.lower(operand)?]),
            Form::Binary(op, left, right) => self.binary(*op, left, right)?,
            Form::Choice { condition, then, otherwise } => {
                choice(self.lower(condition)?, self.lower(then)?, self.lower(otherwise)?)
            }
            Form::Call { name, method, arguments } => self.call(name, *method, arguments)?,
            Form::Loop(each) => self.repeat(each)?,
        })
    }

    fn each(&mut self, trees: impl IntoIterator<Item = &'t Tree>) -> Result<Vec<IdedExpr>, Fault> {
        trees.into_iter().map(|tree| self.lower(tree)).collect()
    }

    /// A map hashes its key, so one that is computed is paid for as a new string.
    fn key(&mut self, key: &'t Tree) -> Lowered {
        let lowered = self.lower(key)?;
        Ok(if key.as_str().is_some() { lowered } else { function("+", vec![lowered, string("")]) })
    }

    /// Whether a value is part of the arguments, and so free to copy.
    fn is_lent(&self, tree: &Tree) -> bool {
        match &tree.form {
            Form::Name(name) => !self.variables.contains(&(name, true)),
            Form::Field { of, .. } | Form::Index { of, .. } => self.is_lent(of),
            Form::Call { name, arguments, .. } => {
                name == "values_of"
                    || (name == "skip" && arguments.iter().take(1).all(|list| self.is_lent(list)))
            }
            _ => false,
        }
    }

    fn index(&mut self, of: &'t Tree, index: IdedExpr, optional: bool) -> Lowered {
        let operands = vec![self.lower(of)?, index];
        Ok(if optional || of.is_optional_chain() {
            function("find", operands)
        } else {
            operator(operators::INDEX, operands)
        })
    }

    fn binary(&mut self, op: Op, left: &'t Tree, right: &'t Tree) -> Lowered {
        let (left, right) = (self.lower(left)?, self.lower(right)?);
        Ok(match op {
            Op::And | Op::Or => operator(op.function(), vec![left, right]),
            Op::NotEqual => not(function("==", vec![left, right])),
            Op::Greater => function("<", vec![right, left]),
            Op::GreaterOrEqual => function("<=", vec![right, left]),
            _ => function(op.symbol(), vec![left, right]),
        })
    }

    fn call(&mut self, name: &str, method: bool, arguments: &'t [Tree]) -> Lowered {
        if let ("values_of", Some(reference)) = (name, arguments.first().and_then(Tree::as_str)) {
            return Ok(self.slot(Slot::Instances(reference.to_owned())));
        }
        let signature =
            signature::find(name).ok_or_else(|| Fault::new(format!("there is no function `{name}`")))?;
        let arguments = self.each(arguments)?;
        Ok(match name {
            "host" | "url" | "skip" => function(name, arguments),
            _ => standard(name, method || signature.style == Style::Method, arguments),
        })
    }

    fn apply(&mut self, Tested { test, operands, negated }: Tested<'t>) -> Lowered {
        let answer = match operands.iter().map(|operand| Path::of(operand, None)).collect() {
            Some(paths) => self.slot(Slot::Lookup(Lookup::Test(test, paths))),
            None => {
                let mut operands = self.each(operands)?;
                let several = operands.len() > 1;
                let left = operands.pop_if(|_| !several).unwrap_or_else(|| list(operands));
                operator(operators::IN, vec![left, self.slot(Slot::Test { test, several })])
            }
        };
        Ok(if negated { not(answer) } else { answer })
    }

    /// The tree as a question about paths alone, if it is one.
    fn lookup(&self, tree: &'t Tree, item: Option<&str>, level: usize) -> Result<Option<Lookup>, Fault> {
        Ok(match &tree.form {
            Form::Has { of, name } => Path::of(of, item).map(|path| Lookup::Has(path, name.clone())),
            Form::Loop(each) => match (each.kind, Path::of(&each.range, item), &each.test) {
                (LoopKind::All, Some(range), Some(test)) => self
                    .lookup(test, Some(&each.variable), level + 1)?
                    .map(|each| Lookup::Every { range, level, each: Box::new(each) }),
                _ => None,
            },
            _ => self.tested(tree)?.filter(|tested| !tested.negated).and_then(
                |Tested { test, operands, .. }| {
                    Some(Lookup::Test(
                        test,
                        operands.iter().map(|operand| Path::of(operand, item)).collect::<Option<_>>()?,
                    ))
                },
            ),
        })
    }

    fn tested(&self, tree: &'t Tree) -> Result<Option<Tested<'t>>, Fault> {
        let (name, arguments) = match &tree.form {
            Form::Binary(op, left, right) => return Ok(comparison(*op, left, right)),
            Form::Call { name, arguments, .. } => (name.as_str(), arguments.as_slice()),
            _ => return Ok(None),
        };
        let text = |index: usize| arguments.get(index).and_then(Tree::as_str).map(str::to_owned);
        let (test, operands) = match (name, text(0), text(1)) {
            ("assigned", Some(kind), _) => {
                let spelling = match arguments {
                    [_, id] if is_host(id) => Spelling::Host,
                    _ if self.ignore_case.contains(&kind) => Spelling::AnyCase,
                    _ => Spelling::Exact,
                };
                (Test::Assigned { kind, spelling }, 1..arguments.len())
            }
            ("in_workspace", ..) => (Test::InWorkspace, 0..1),
            ("member", ..) => (Test::Member, 0..1),
            ("posted", ..) => (Test::Posted, 0..2),
            ("startsWith", _, Some(start)) => (Test::StartsWith(start), 0..1),
            ("endsWith", _, Some(end)) => (Test::EndsWith(end), 0..1),
            ("contains", _, Some(part)) => (Test::Contains(part), 0..1),
            ("matches" | "glob", _, Some(pattern)) => {
                (Test::pattern(name, &pattern).map_err(Fault::new)?, 0..1)
            }
            _ => return Ok(None),
        };
        Ok(arguments.get(operands).map(|operands| Tested {
            test,
            operands: operands.iter().collect(),
            negated: false,
        }))
    }

    fn repeat(&mut self, each: &'t Loop) -> Lowered {
        let is_optional = matches!(each.kind, LoopKind::OptMap | LoopKind::OptFlatMap);
        let range = self.lower(&each.range)?;
        let tick = Test::Tick {
            level: self.variables.len(),
            steps: 4 + each.test.iter().chain(&each.yields).map(steps).sum::<usize>(),
        };
        self.variables.push((&each.variable, !self.is_lent(&each.range)));
        let test = each.test.as_ref().map_or(Ok(boolean(true)), |test| self.lower(test))?;
        let yields = each.yields.as_ref().map_or(Ok(boolean(true)), |yields| self.lower(yields))?;
        self.variables.pop();
        let tick = self.slot(Slot::Test { test: tick, several: false });
        let paid = |goes_on| operator(operators::IN, vec![goes_on, tick.clone()]);

        let so_far = || node(Expr::Ident(RESULT.to_owned()));
        let unsettled = |result| operator(operators::NOT_STRICTLY_FALSE, vec![result]);
        let adding = |test, more| choice(test, operator(operators::ADD, vec![so_far(), more]), so_far());
        let (accu_init, goes_on, loop_step) = match each.kind {
            LoopKind::All => {
                (boolean(true), unsettled(so_far()), operator(operators::LOGICAL_AND, vec![so_far(), test]))
            }
            LoopKind::Exists => (
                boolean(false),
                unsettled(not(so_far())),
                operator(operators::LOGICAL_OR, vec![so_far(), test]),
            ),
            LoopKind::ExistsOne => (int(0), boolean(true), adding(test, int(1))),
            // The interpreter builds a list in place only under a constant condition, so the step pays.
            _ => (
                list(Vec::new()),
                boolean(true),
                adding(choice(paid(boolean(true)), test, boolean(false)), list(vec![yields])),
            ),
        };
        let collects = is_optional || each.kind == LoopKind::Collect;
        let fold = node(Expr::Comprehension(Box::new(ComprehensionExpr {
            iter_range: if is_optional { function("items", vec![range]) } else { range },
            iter_var: each.variable.clone(),
            iter_var2: None,
            accu_var: RESULT.to_owned(),
            accu_init,
            loop_cond: if collects { goes_on } else { paid(goes_on) },
            loop_step,
            result: so_far(),
        })));
        let first = |list| operator(operators::OPT_INDEX, vec![list, int(0)]);
        Ok(match each.kind {
            LoopKind::ExistsOne => operator(operators::EQUALS, vec![fold, int(1)]),
            LoopKind::OptMap => first(fold),
            LoopKind::OptFlatMap => {
                standard("orValue", true, vec![first(fold), standard("optional.none", false, Vec::new())])
            }
            _ => fold,
        })
    }
}

/// Whether a tree is `host(x)` or `url(x).host`.
fn is_host(tree: &Tree) -> bool {
    match &tree.form {
        Form::Field { of, name, .. } => name == "host" && of.argument_of("url").is_some(),
        _ => tree.argument_of("host").is_some(),
    }
}

/// A comparison with a constant.
fn comparison<'t>(op: Op, left: &'t Tree, right: &'t Tree) -> Option<Tested<'t>> {
    let tested = |test, operand| Some(Tested { test, operands: vec![operand], negated: op == Op::NotEqual });
    match op {
        Op::Equal | Op::NotEqual => {
            match (Tree::as_type_test(left, right), left.as_literal(), right.as_literal()) {
                (Some((operand, Tree { form: Form::Name(name), .. })), ..) => {
                    tested(Test::Is(Kinds::from_cel_name(name)?), operand)
                }
                (_, _, Some(literal)) => tested(Test::Equals(literal.clone()), left),
                (_, Some(literal), _) => tested(Test::Equals(literal.clone()), right),
                _ => None,
            }
        }
        Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual => {
            tested(Test::Compare(op, right.as_literal()?.clone()), left)
        }
        Op::In => tested(Test::one_of(right.as_literals()?), left),
        _ => None,
    }
}
