//! The calls to try in search of a witness.

use noodle_schemas::Mark;
use serde_json::Value;

use super::{
    Version,
    checks::ways_through,
    formula::place,
    hints,
    sample::{Wish, Wishes, place_of, sample},
};
use crate::{
    Effect, Explanation, Outcome, Source, ToolPolicy,
    cel::{Form, Syntax},
    check::Subject,
    compile::STACK_LEVELS,
    limits::with_stack,
};

/// How many calls are made from a lead's own hints, and how many more from the literals of the checks.
const AIMED: usize = 96;
const DRAWN: usize = 160;

/// What is known of a call that would show a widening. The default knows of none.
#[derive(Clone, Debug, Default)]
pub struct Lead {
    variants: Vec<Wishes>,
    blame: Blame,
}

/// What must have stopped the call before, for it to show this change and not another.
#[derive(Clone, Debug, Default)]
pub(super) enum Blame {
    #[default]
    Anything,
    Schema,
    /// The old check with this CEL.
    Check(String),
    /// The lack of the new `allow` rule with this CEL.
    Waiver(String),
}

impl Lead {
    pub(super) fn new(variants: Vec<Wishes>, blame: Blame) -> Self {
        Self { variants, blame }
    }

    /// Any call that the new policy lets through.
    pub fn any_call() -> Self {
        Self::new(vec![Wishes::new()], Blame::Anything)
    }

    /// A call that has one of the names where the tool has a mark. `name` spells one for a mark, if it is of use there.
    pub fn naming(
        policy: &ToolPolicy,
        names: &[String],
        name: impl Fn(&Mark, &str) -> Option<String>,
    ) -> Self {
        let variants = marked(policy).flat_map(|(mark, parts)| {
            let spelled = names.iter().filter_map(|own| name(mark, own)).collect::<Vec<_>>();
            spelled.into_iter().map(move |own| spread(parts, &own, Wish::Is))
        });
        Self::new(variants.collect(), Blame::Anything)
    }

    /// A call that has one of the ids where a rule or an author's check asks whether it is assigned.
    pub fn asking(policy: &ToolPolicy, kind: &str, ids: &[String]) -> Self {
        let checks = policy
            .checks()
            .filter(|check| !matches!(check.source, Source::Mark { .. }) && check.cel.contains("assigned"));
        let mut variants = Vec::new();
        for syntax in checks.filter_map(|check| Syntax::parse_generated(&check.cel).ok()) {
            for part in syntax.tree.descendants() {
                if let Form::Call { name, arguments, .. } = &part.form
                    && let ("assigned", Some((asked, operands))) = (name.as_str(), arguments.split_first())
                    && asked.as_str() == Some(kind)
                    && let Some(parts) = operands.iter().map(place).collect::<Option<Vec<_>>>()
                {
                    variants.extend(ids.iter().map(|id| spread(&parts, id, Wish::Is)));
                }
            }
        }
        Self::new(variants, Blame::Anything)
    }

    /// Whether it has no call to offer.
    pub fn is_cold(&self) -> bool {
        self.variants.is_empty()
    }

    /// Arguments to try, the likeliest first. `permitted` gives something that the bot may name at a mark.
    pub fn calls<'a>(
        &'a self,
        old: Option<&'a ToolPolicy>,
        new: Version<'a>,
        bot: &'a str,
        permitted: &dyn Fn(&Mark) -> Option<String>,
    ) -> impl Iterator<Item = Value> + use<'a> {
        let sides = move || [new.policy].into_iter().chain(old);
        let mut names = Wishes::new();
        for (mark, parts) in sides().flat_map(marked) {
            let name = permitted(mark).unwrap_or_default();
            let last = parts.last().map(|steps| crate::pointer::pattern(steps));
            let is_required =
                new.policy.marks.iter().any(|site| site.required && Some(&site.pointer) == last.as_ref());
            names.extend(spread(parts, &name, Wish::IfPresent).into_iter().filter(|_| !name.is_empty()));
            names.extend(parts.iter().filter(|_| is_required).map(|steps| (place_of(steps), Wish::Present)));
        }
        let plain = self.variants.iter().take(AIMED).map(|variant| (variant, Wishes::new()));
        // Most witnesses are among the plain ones, so the rest are worked out only when they are asked for.
        let helped = std::iter::once(()).filter(|()| !self.is_cold()).flat_map(move |()| {
            let (ways, pool) = with_stack(STACK_LEVELS, || {
                let pool: Wishes = sides().flat_map(|policy| hints::pool(policy, bot)).collect();
                (ways_through(new.policy, bot), pool)
            });
            let ways = ways.into_iter().filter(|way| !way.is_empty());
            let aimed = ways.flat_map(|way| self.variants.iter().map(move |variant| (variant, way.clone())));
            aimed.take(AIMED).chain(self.drawn(pool))
        });
        plain.chain(helped).map(move |(variant, help)| {
            // What is merely to be present takes its value from the help.
            sample(&new.tool.input_schema, variant.iter().chain(&help).chain(&names))
        })
    }

    /// Each wish of the pool alone, and then a few at a time, in an order that is always the same.
    fn drawn(&self, pool: Wishes) -> impl Iterator<Item = (&Wishes, Wishes)> {
        let (size, mut state) = (pool.len(), 0x9e37_79b9_7f4a_7c15_u64);
        let mut below = move |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % bound
        };
        (0..DRAWN.min(size * size)).filter_map(move |round| match round < size.min(DRAWN / 2) {
            true => Some((self.variants.first()?, vec![pool.get(round)?.clone()])),
            false => {
                let wishes = (0..=below(3)).filter_map(|_| pool.get(below(size)).cloned()).collect();
                Some((self.variants.get(below(self.variants.len()))?, wishes))
            }
        })
    }

    /// Whether a call that gets further than before does so because of this change. `old` has no checks if the call
    /// was refused before they ran.
    pub fn is_shown_by(&self, old: &Explanation, new: &Explanation) -> bool {
        match &self.blame {
            Blame::Anything => true,
            Blame::Schema => old.checks.is_empty() && matches!(old.decision, crate::Decision::Deny(_)),
            Blame::Check(cel) => {
                old.checks.iter().filter(|own| own.cel == *cel).any(|own| match (&own.source, &own.outcome) {
                    (_, Outcome::Error(_)) => true,
                    (Source::Rule { effect, .. }, outcome) => {
                        *effect != Effect::Allow && *outcome == Outcome::True
                    }
                    (_, outcome) => *outcome == Outcome::False,
                })
            }
            Blame::Waiver(cel) => {
                new.checks.iter().any(|own| own.cel == *cel && own.outcome == Outcome::True)
            }
        }
    }
}

type Parts = [Vec<crate::pointer::Step>];

fn marked(policy: &ToolPolicy) -> impl Iterator<Item = (&Mark, &Parts)> {
    policy.checks.iter().filter_map(|check| match &check.subject {
        Subject::Mark { mark, parts } => Some((mark, &parts[..])),
        _ => None,
    })
}

/// Gives each part of a composite id its share of a name.
fn spread(parts: &Parts, name: &str, wish: fn(Value) -> Wish) -> Wishes {
    let shares = name.splitn(parts.len(), '/');
    parts.iter().zip(shares).map(|(steps, share)| (place_of(steps), wish(share.into()))).collect()
}
