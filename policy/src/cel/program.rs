//! An expression that is ready to run.

use std::{collections::BTreeSet, sync::OnceLock};

use cel_interpreter::{ExecutionError, IdedExpr, Value};

use super::{
    Call, Syntax, Tree, budget,
    functions::ROOT,
    lookup::{Scope, Slot},
    lower::Lowering,
    scalar::Scalar,
};
use crate::{
    error::Fault,
    limits::{EVALUATION_BUDGET, with_stack},
    wording::cut,
};

#[derive(Debug)]
pub(crate) struct Program {
    tree: IdedExpr,
    slots: Vec<Slot>,
    /// How deep the interpreter recurses in it.
    depth: usize,
}

fn depth(tree: &IdedExpr) -> usize {
    use cel_interpreter::common::ast::{EntryExpr, Expr};
    let below: Vec<&IdedExpr> = match &tree.expr {
        Expr::Call(call) => call.args.iter().collect(),
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Comprehension(fold) => vec![&fold.iter_range, &fold.loop_cond, &fold.loop_step],
        Expr::Map(map) => {
            let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => Some([&entry.key, &entry.value]),
                EntryExpr::StructField(_) => None,
            });
            entries.flatten().collect()
        }
        _ => Vec::new(),
    };
    1 + below.into_iter().map(depth).max().unwrap_or(0)
}

impl Program {
    pub fn new(syntax: &Syntax, ignore_case: &BTreeSet<String>) -> Result<Self, Fault> {
        Self::of_tree(&syntax.tree, syntax.depth, ignore_case)
    }

    /// For an expression, or a part of one, that is at most `levels` deep.
    pub fn of_tree(tree: &Tree, levels: usize, ignore_case: &BTreeSet<String>) -> Result<Self, Fault> {
        with_stack(levels, || {
            let mut lowering = Lowering::new(ignore_case);
            let tree = lowering.lower(tree)?;
            Ok(Self { depth: depth(&tree), tree, slots: lowering.slots })
        })
    }

    /// The verdict, or why there is none. It spends from the budget that the caller has filled.
    pub fn run(&self, call: &Call<'_>) -> Result<bool, String> {
        budget::restart();
        let scope = Scope { slots: &self.slots, call, error: OnceLock::new() };
        let verdict = with_stack(self.depth, || {
            let mut context = ROOT.new_inner_scope();
            context.set_variable_resolver(&scope);
            Value::resolve_val(&self.tree, &context).map(|value| match Scalar::of(value.as_ref()) {
                Scalar::Bool(verdict) => Some(verdict),
                _ => None,
            })
        });
        match verdict {
            _ if budget::spend(1).is_err() => Err(format!("it takes more than {EVALUATION_BUDGET} steps")),
            Ok(verdict) => verdict.ok_or_else(|| "its result is not a boolean".to_owned()),
            Err(error) => {
                let kept =
                    scope.error.get().filter(|_| matches!(error, ExecutionError::UndeclaredReference(_)));
                let reason = match kept.map_or(&error, AsRef::as_ref) {
                    ExecutionError::FunctionError { function, message } if function.is_empty() => {
                        message.clone()
                    }
                    other => other.to_string(),
                };
                Err(cut(&reason, 200).into_owned())
            }
        }
    }
}
