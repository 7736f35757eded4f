//! Compares what two policies check: for each old check, whether a call that the new policy passes can fail it.

use std::collections::{BTreeMap, BTreeSet};

use noodle_schemas::Mark;

use super::{
    Finding, Lead, Verdict,
    formula::{ERROR, FALSE, Formula, Outcomes, Subjects, TRUE},
    hints,
    lead::Blame,
    sample::Wishes,
    solve::{Answer, Demand, solve},
};
use crate::{Check, Effect, Source, ToolPolicy, check::Subject, compile::STACK_LEVELS, limits::with_stack};

/// How far a call gets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    /// It runs, at least with approval.
    Passes,
    /// It runs unasked.
    Allowed,
}

/// A check that stops fewer calls, or an `allow` rule that waives more.
struct Loosening<'p> {
    check: &'p Check,
    verdict: Verdict,
    lead: Lead,
}

/// What became of the marks and the author's checks, on one bot's calls.
pub fn compare_checks(old: &ToolPolicy, new: &ToolPolicy, bot: &str) -> Vec<Finding> {
    let counterpart = |check: &Check, policy: &'_ ToolPolicy| {
        let mut others = policy.checks.iter().filter(|other| other.source == check.source);
        let own = if std::ptr::eq(policy, new) { old } else { new };
        others
            .find(|other| own.checks.iter().all(|kept| kept.cel != other.cel))
            .map(|other| other.cel.clone())
    };
    let mut findings = Vec::new();
    let mut reported = Vec::new();
    for Loosening { check, verdict, lead } in loosenings(old, new, bot, false) {
        let finding = match counterpart(check, new) {
            Some(now) => {
                Finding::new(verdict, format!("the {} changed", check.source)).showing(&check.cel, now)
            }
            None => Finding::new(verdict, format!("the {} is gone: {}", check.source, check.cel)),
        };
        findings.push(finding.led_by(lead));
        reported.push(&check.source);
    }
    for Loosening { check, .. } in loosenings(new, old, bot, false) {
        findings.extend((!reported.contains(&&check.source)).then(|| {
            match counterpart(check, old) {
                Some(before) => Finding::new(Verdict::Narrower, format!("the {} changed", check.source))
                    .showing(before, &check.cel),
                None => Finding::new(Verdict::Narrower, format!("a new {}: {}", check.source, check.cel)),
            }
        }));
    }
    for check in &new.checks {
        let mut same = old.checks.iter().filter(|before| before.cel == check.cel);
        let before = same.next().or_else(|| old.checks.iter().find(|before| before.source == check.source));
        let before = before.and_then(Check::message);
        let what = format!("the message of the {}", check.source);
        findings.extend(Finding::reworded(
            what,
            before.unwrap_or_default(),
            check.message().unwrap_or_default(),
        ));
    }
    findings
}

/// What each rule, by name, now does to one bot's calls. One that is left out decides them as before.
pub fn compare_rules(old: &ToolPolicy, new: &ToolPolicy, bot: &str) -> BTreeMap<String, (Verdict, Lead)> {
    let tighter = loosenings(new, old, bot, true).into_iter();
    let tighter = tighter.map(|own| Loosening { verdict: Verdict::Narrower, lead: Lead::default(), ..own });
    let mut all: Vec<_> = tighter.chain(loosenings(old, new, bot, true)).collect();
    all.sort_by_key(|own| own.verdict);
    let named = all.into_iter().filter_map(|Loosening { check, verdict, lead }| match &check.source {
        Source::Rule { name, .. } => Some((name.clone(), (verdict, lead))),
        _ => None,
    });
    named.collect()
}

pub(super) fn effect(check: &Check) -> Option<Effect> {
    if let Source::Rule { effect, .. } = check.source { Some(effect) } else { None }
}

fn mark(check: &Check) -> Option<&Mark> {
    if let Subject::Mark { mark, .. } = &check.subject { Some(mark) } else { None }
}

/// How a check must come out for a call to get that far.
fn needed(check: &Check, level: Level) -> Outcomes {
    match (effect(check), level) {
        (None, _) => TRUE,
        (Some(Effect::Deny), _) | (Some(Effect::Ask), Level::Allowed) => FALSE,
        _ => TRUE | FALSE,
    }
}

fn loosenings<'p>(old: &'p ToolPolicy, new: &'p ToolPolicy, bot: &str, of_rules: bool) -> Vec<Loosening<'p>> {
    let applying = |policy: &'p ToolPolicy| policy.checks().filter(|check| check.applies_to(bot));
    let identity = |check: &'p Check| {
        let is_steady = old.tool == new.tool || !check.cel.contains("tool");
        is_steady.then_some((check.cel.as_str(), effect(check), mark(check).is_some()))
    };
    let only_in = |policy: &'p ToolPolicy, other: &'p ToolPolicy| {
        let kept: BTreeSet<_> = applying(other).filter_map(identity).collect();
        let own =
            applying(policy).filter(move |check| identity(check).is_none_or(|own| !kept.contains(&own)));
        own.filter(|check| effect(check).is_some() == of_rules).collect::<Vec<_>>()
    };
    let (gone, mut waivers) = (only_in(old, new), only_in(new, old));
    waivers.retain(|check| effect(check) == Some(Effect::Allow) && old.ask_by_default && new.ask_by_default);
    if gone.is_empty() && waivers.is_empty() {
        return Vec::new();
    }
    with_stack(STACK_LEVELS, || {
        let mut question = Question::new(new, bot);
        let mut found = Vec::new();
        for check in gone {
            let formula = Formula::of(check, old, bot, &mut question.subjects);
            found.extend(question.can_fail(check, &formula));
        }
        let before =
            applying(old).filter(|check| !waivers.is_empty() && effect(check) == Some(Effect::Allow));
        let before = Formula::any(before.map(|check| Formula::of(check, old, bot, &mut question.subjects)));
        found.extend(waivers.into_iter().filter_map(|check| question.waives_more(check, &before)));
        found
    })
}

/// The policy that a call is taken to pass.
struct Question<'p> {
    policy: &'p ToolPolicy,
    checks: Vec<(&'p Check, Formula)>,
    /// What must be true for a call not to be asked about by default.
    waiver: Formula,
    subjects: Subjects,
}

impl<'p> Question<'p> {
    fn new(policy: &'p ToolPolicy, bot: &str) -> Self {
        let mut subjects = Subjects::default();
        let checks = policy.checks().filter(|check| check.applies_to(bot));
        let checks: Vec<_> =
            checks.map(|check| (check, Formula::of(check, policy, bot, &mut subjects))).collect();
        let allowing = checks.iter().filter(|(check, _)| effect(check) == Some(Effect::Allow));
        let waiver = match policy.ask_by_default {
            true => Formula::any(allowing.map(|(_, formula)| formula.clone())),
            false => Formula::Fixed(TRUE),
        };
        Self { policy, checks, waiver, subjects }
    }

    /// Asks first of the checks that take the place of `old`, which is quick, and then of all.
    fn ask(&self, goal: &[Demand<'_>], level: Level, old: &Check) -> Answer {
        let with = |counts: &dyn Fn(&Check) -> bool| {
            // A mark also respells its value, which no other check does in its place.
            let checks = self
                .checks
                .iter()
                .filter(|(own, _)| counts(own) && (mark(old).is_none() || mark(own).is_some()));
            let demands = checks.map(|(check, formula)| (formula, needed(check, level)));
            let waiver = (level == Level::Allowed).then_some((&self.waiver, TRUE));
            solve(
                &Vec::from_iter(goal.iter().copied().chain(demands).chain(waiver)),
                &self.subjects,
                self.policy,
            )
        };
        match with(&|own| succeeds(own, old)) {
            Answer::Impossible => Answer::Impossible,
            near => Some(with(&|_| true)).filter(|all| !matches!(all, Answer::TooHard)).unwrap_or(near),
        }
    }

    fn can_fail<'o>(&self, old: &'o Check, formula: &Formula) -> Option<Loosening<'o>> {
        let goals = match effect(old) {
            None => vec![(FALSE, Level::Allowed), (FALSE, Level::Passes)],
            Some(Effect::Deny) => vec![(TRUE, Level::Allowed), (TRUE, Level::Passes)],
            Some(Effect::Ask) => vec![(TRUE, Level::Allowed)],
            Some(Effect::Allow) => Vec::new(),
        };
        goals.into_iter().chain([(ERROR, Level::Passes)]).find_map(|(outcome, level)| {
            let successor = self.checks.iter().find(|(own, _)| succeeds(own, old)).map(|(_, own)| own);
            // Whether a check that is gone could ever have failed is not known.
            let is_clear = successor.map_or(outcome != ERROR, |own| self.is_comparable(formula, own));
            let (verdict, mut variants) =
                self.judge(self.ask(&[(formula, outcome)], level, old), is_clear)?;
            if let Subject::Mark { mark, parts } = &old.subject {
                variants = hints::strangers(mark, parts, &variants);
            }
            Some(Loosening { check: old, verdict, lead: Lead::new(variants, Blame::Check(old.cel.clone())) })
        })
    }

    fn waives_more(&self, check: &'p Check, before: &Formula) -> Option<Loosening<'p>> {
        let (_, formula) = self.checks.iter().find(|(own, _)| std::ptr::eq(*own, check))?;
        let answer = self.ask(&[(formula, TRUE), (before, FALSE)], Level::Allowed, check);
        let (verdict, variants) = self.judge(answer, self.is_comparable(before, formula))?;
        Some(Loosening { check, verdict, lead: Lead::new(variants, Blame::Waiver(check.cel.clone())) })
    }

    fn judge(&self, answer: Answer, is_clear: bool) -> Option<(Verdict, Vec<Wishes>)> {
        match answer {
            Answer::Impossible => None,
            Answer::TooHard => Some((Verdict::Undecided, vec![Wishes::new()])),
            Answer::Possible(classes) => Some((
                if is_clear { Verdict::Wider } else { Verdict::Undecided },
                hints::variants(&classes, &self.subjects),
            )),
        }
    }

    /// False if each has something that is not understood and that the other lacks: they may mean the same.
    fn is_comparable(&self, left: &Formula, right: &Formula) -> bool {
        let obscure = |formula: &Formula| {
            let is_obscure =
                |index: &usize| self.subjects.get_index(*index).is_some_and(|own| own.1.place.is_none());
            formula.subjects().into_iter().filter(is_obscure).collect::<BTreeSet<_>>()
        };
        let (left, right) = (obscure(left), obscure(right));
        left.is_subset(&right) || right.is_subset(&left)
    }
}

/// Whether a check has the name or the place of an old one.
fn succeeds(check: &Check, old: &Check) -> bool {
    match (&check.source, &old.source) {
        (Source::Rule { name, .. }, Source::Rule { name: before, .. }) => name == before,
        (now, before) => now == before,
    }
}

/// Arguments with which a call would get past the checks, as far as they are understood.
pub(super) fn ways_through(policy: &ToolPolicy, bot: &str) -> Vec<Wishes> {
    let question = Question::new(policy, bot);
    let ways = [Level::Allowed, Level::Passes].into_iter().flat_map(|level| {
        let demands = question.checks.iter().map(|(check, formula)| (formula, needed(check, level)));
        let demands = demands.chain((level == Level::Allowed).then_some((&question.waiver, TRUE)));
        let answer = solve(&Vec::from_iter(demands), &question.subjects, policy);
        question.judge(answer, true).map(|(_, variants)| variants).unwrap_or_default()
    });
    ways.collect()
}
