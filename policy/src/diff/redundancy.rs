//! Questions about one policy: what its rules read, and which of them decide nothing.

use std::collections::BTreeSet;

use super::{
    checks::effect,
    formula::{ERROR, FALSE, Formula, Subjects, TRUE, can_fail, place},
    solve::{Answer, Demand, solve},
};
use crate::{
    Check, Effect, Source, ToolPolicy,
    cel::{Form, LoopKind, Op, Syntax, Tree},
    compile::STACK_LEVELS,
    limits::with_stack,
};

/// Each rule is held against each other one, so a tool with more is passed over.
const MAX_RULES_COMPARED: usize = 200;

/// When a check is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applies {
    /// On no call.
    Never,
    /// On some calls, as far as can be told.
    Sometimes,
    /// On every call.
    Always,
}

/// When one of a policy's checks is true on a bot's calls.
pub fn applies(check: &Check, policy: &ToolPolicy, bot: &str) -> Applies {
    with_stack(STACK_LEVELS, || {
        let mut subjects = Subjects::default();
        let formula = Formula::of(check, policy, bot, &mut subjects);
        let never =
            |outcomes| matches!(solve(&[(&formula, outcomes)], &subjects, policy), Answer::Impossible);
        match (never(TRUE), never(FALSE | ERROR)) {
            (true, _) => Applies::Never,
            (false, true) => Applies::Always,
            (false, false) => Applies::Sometimes,
        }
    })
}

/// Each rule that can be true on this bot's calls to the tool, with another rule that then always does as much.
/// Of two that mean the same, the later is the pointless one.
pub fn pointless_rules<'p>(policy: &'p ToolPolicy, bot: &str) -> Vec<(&'p str, Option<&'p str>)> {
    with_stack(STACK_LEVELS, || {
        let mut subjects = Subjects::default();
        let rules = policy.rules.all().filter(|check| check.applies_to(bot));
        let rules: Vec<_> = rules
            .filter_map(|check| match &check.source {
                Source::Rule { name, effect } => {
                    Some((name.as_str(), *effect, Formula::of(check, policy, bot, &mut subjects)))
                }
                _ => None,
            })
            .collect();
        let never = |demands: &[Demand<'_>]| matches!(solve(demands, &subjects, policy), Answer::Impossible);
        let implies = |left: &Formula, right: &Formula| never(&[(left, TRUE), (right, FALSE | ERROR)]);
        let live = rules.iter().enumerate().filter(|(_, (.., own))| !never(&[(own, TRUE)]));
        let judged = live.map(|(index, (name, effect, own))| {
            let mut others = rules.iter().enumerate().filter(|_| rules.len() <= MAX_RULES_COMPARED);
            let stronger = others.find(|(place, (_, other_effect, other))| {
                *place != index
                    && other_effect <= effect
                    && implies(own, other)
                    && (other_effect < effect || *place < index || !implies(other, own))
            });
            (*name, stronger.map(|(_, (name, ..))| *name))
        });
        judged.collect()
    })
}

/// The top-level parameters that a check names.
pub fn parameters_read(check: &Check) -> BTreeSet<String> {
    let Ok(syntax) = Syntax::parse_generated(&check.cel) else { return BTreeSet::new() };
    let names = syntax.tree.descendants().filter_map(|part| match &part.form {
        Form::Field { of, name, .. } | Form::Has { of, name } if place(of)?.is_empty() => Some(name.clone()),
        Form::Index { of, index, .. } if place(of)?.is_empty() => index.as_str().map(str::to_owned),
        _ => None,
    });
    names.collect()
}

/// Whether taking a resource of this kind from the bot could let one of its calls get further, as it does under
/// `deny = 'assigned("frozen", args.repo)'`.
pub fn may_rely_on_lacking(policy: &ToolPolicy, bot: &str, kind: &str) -> bool {
    /// Whether the tree is true only the more, or with `rises` false only the less, for more assignments.
    fn is_monotone(tree: &Tree, kind: &str, rises: bool) -> bool {
        let asks = |part: &Tree| {
            matches!(&part.form, Form::Call { name, arguments, .. }
                if name == "assigned" && arguments.first().and_then(Tree::as_str) == Some(kind))
        };
        let is_apart = |part: &Tree| !part.descendants().any(asks);
        match &tree.form {
            Form::Not(of) => is_monotone(of, kind, !rises),
            Form::Binary(Op::And | Op::Or, left, right) => {
                is_monotone(left, kind, rises) && is_monotone(right, kind, rises)
            }
            Form::Loop(each) if matches!(each.kind, LoopKind::All | LoopKind::Exists) => {
                is_apart(&each.range)
                    && each.test.iter().chain(&each.yields).all(|own| is_monotone(own, kind, rises))
            }
            _ => is_apart(tree) || (rises && asks(tree) && tree.children().into_iter().all(is_apart)),
        }
    }
    let suspects = policy.checks().filter(|check| {
        check.applies_to(bot)
            && !matches!(check.source, Source::Mark { .. })
            && check.cel.contains("assigned")
    });
    with_stack(STACK_LEVELS, || {
        suspects.into_iter().any(|check| {
            let Ok(Syntax { tree, .. }) = Syntax::parse_generated(&check.cel) else { return true };
            let is_apart = is_monotone(&tree, kind, true) && is_monotone(&tree, kind, false);
            // An error refuses, so a rule that fails less often lets more through.
            let may_fail = effect(check).is_some() && can_fail(&tree, policy);
            !is_apart
                && (may_fail
                    || !is_monotone(&tree, kind, matches!(effect(check), None | Some(Effect::Allow))))
        })
    })
}
