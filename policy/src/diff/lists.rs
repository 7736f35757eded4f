//! Whether one list of patterns covers another: assignments, tools, and hidden or protected paths.

use std::borrow::Cow;

use super::{Verdict, hints::globbed};
use crate::{IdSet, ToolPattern, address::host_pattern, ids::lower_case};

/// An entry that lets a bot name what it could not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gain {
    /// The entry, as it is written.
    pub entry: String,
    /// Wider, or undecided if other entries may make up for it.
    pub verdict: Verdict,
    /// Names that are likely to show it.
    pub examples: Vec<String>,
}

/// The entries of `new` that cover an id which none of `old` does.
pub fn assignments_gained(old: &[String], new: &[String], ignore_case: bool) -> Vec<Gain> {
    let as_id: fn(&str) -> Cow<'_, str> = if ignore_case { lower_case } else { |id| id.into() };
    // The same kind may be that of a URL's host.
    let spellings =
        [as_id, host_pattern].map(|spell| (spell, old.iter().map(|own| spell(own)).collect::<IdSet>()));
    let kept: std::collections::BTreeSet<_> = old.iter().collect();
    let gained = new.iter().filter(|entry| {
        !kept.contains(entry) && !spellings.iter().all(|(spell, old)| is_covered(&spell(entry), old))
    });
    let gain = |entry: &String| Gain {
        entry: entry.clone(),
        verdict: Verdict::Wider,
        examples: ["example", "x", "0"].map(|word| entry.replace('*', word)).into(),
    };
    gained.map(gain).collect()
}

/// If a character that a wildcard lacks can stand for each star, the wildcard's own stars took it, and so would
/// take anything else.
fn is_covered(entry: &str, ids: &IdSet) -> bool {
    if !entry.contains('*') {
        return ids.contains(entry);
    }
    ('0'..='9').chain('a'..='z').any(|probe| {
        ids.covering(&entry.replace('*', &probe.to_string())).is_some_and(|own| !own.contains(probe))
    })
}

/// The tool patterns of `old` that mean a tool, now or later, which none of `new` does.
pub fn patterns_dropped<'p>(old: &'p [String], new: &[String]) -> Vec<&'p str> {
    let now: Vec<_> = new.iter().map(|pattern| ToolPattern::new(pattern)).collect();
    let is_kept = |pattern: &str| {
        let (provider, tool) = pattern.split_once('/').unwrap_or((pattern, "*"));
        // A star in a name can be matched only by a star.
        now.iter().any(|own| own.matches(provider, tool))
    };
    old.iter().map(String::as_str).filter(|pattern| !is_kept(pattern)).collect()
}

/// The gitignore patterns through which `new` may cover less than `old`: one that is gone, or a `!` that is new or
/// has come to follow what it lifts.
pub fn paths_uncovered(old: &[String], new: &[String]) -> Vec<Gain> {
    let is_lift = |pattern: &&String| pattern.trim_start().starts_with('!');
    let lifts_after = |list: &'_ [String], pattern: &String| {
        let after = list.iter().rev().take_while(|own| *own != pattern);
        after.filter(is_lift).cloned().collect::<Vec<_>>()
    };
    let is_kept = |pattern: &String| {
        let lifted = lifts_after(old, pattern);
        let is_above = |own: &String| {
            let folder = own.trim_matches('/');
            let is_plain =
                !own.contains(['*', '?', '[', '{', '\\', '!', ' ']) && !own.starts_with(['/', '.']);
            is_plain
                && pattern.strip_prefix(folder).is_some_and(|rest| rest.len() > 1 && rest.starts_with('/'))
        };
        (new.contains(pattern)
            && lifts_after(new, pattern).iter().all(|own| !old.contains(own) || lifted.contains(own)))
            || new.iter().any(|own| is_above(own) && lifts_after(new, own).is_empty())
    };
    let has_replacement = new.iter().any(|own| !is_lift(&own) && !old.contains(own));
    let gone = old.iter().filter(|own| !is_lift(own) && !is_kept(own));
    let gone = gone.map(|own| (own, has_replacement || new.contains(own)));
    let lifts = new.iter().filter(|own| is_lift(own) && !old.contains(own)).map(|own| (own, false));
    let gain = |(entry, is_unsure): (&String, bool)| {
        let examples = [entry].into_iter().chain(new.iter().filter(is_lift)).flat_map(|pattern| {
            let path =
                globbed(pattern.trim().trim_start_matches('!').trim_start_matches("./").trim_matches('/'));
            [format!("{path}/file"), path].into_iter().rev()
        });
        let verdict = if is_unsure { Verdict::Undecided } else { Verdict::Wider };
        Gain { entry: entry.clone(), verdict, examples: examples.collect() }
    };
    gone.chain(lifts).map(gain).collect()
}
