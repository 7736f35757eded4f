//! Random changes, held against what real brokers do with random calls.

use std::{collections::BTreeMap, io::Write};

use noodle_broker::review::{Style, Verdict};

use crate::{
    random::{Edit, Random},
    world::{reach, replay},
};

const EDITS: [Edit; 10] = [
    Edit::Assignment,
    Edit::Bound,
    Edit::Values,
    Edit::NewRule,
    Edit::RuleLiteral,
    Edit::Rule,
    Edit::Schema,
    Edit::Mark,
    Edit::Annotation,
    Edit::Bot,
];
const CALLS: usize = 150;

#[derive(Default)]
struct Tally {
    changes: usize,
    harmless: usize,
    undecided: usize,
    wider: usize,
    witnessed: usize,
    /// Those for which a random call was newly allowed.
    caught: usize,
}

/// `REVIEW_CASES` in the environment asks for more cases, and prints the tally.
#[tokio::test]
async fn a_change_that_lets_a_call_further_is_never_called_harmless() {
    let asked = std::env::var("REVIEW_CASES").ok().map(|cases| cases.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let mut tallies = BTreeMap::<_, Tally>::new();
    for seed in 0..asked.unwrap_or(300) {
        let mut random = Random(fastrand::Rng::with_seed(seed));
        let old = random.world();
        let edits: Vec<_> = (0..random.pick(&[1, 1, 2, 3])).map(|_| random.pick(&EDITS)).collect();
        let new = edits.iter().fold(old.clone(), |world, edit| random.edit(&world, *edit));
        let Some((before, now)) = old.broker(folder.path()).zip(new.broker(folder.path())) else { continue };
        let report = old.diff(&new);
        let Some(verdict) = report.verdict.or((old != new).then_some(Verdict::TextOnly)) else { continue };
        let story = || {
            format!(
                "seed {seed}, {edits:?}:\n{}\nold: {}\nnew: {}",
                report.render(Style::Plain),
                old.0,
                new.0
            )
        };

        let mut is_caught = false;
        for _ in 0..CALLS {
            let (bot, tool, arguments) = random.call(&new);
            let (reached, prepared) = reach(&now, bot, tool, &arguments).await;
            // What the tool gets is the call. Another spelling of one that passed before is nothing new.
            if reached > 0
                && reach(&before, bot, tool, &arguments).await.0 < reached
                && reach(&before, bot, tool, &prepared).await.0 < reached
            {
                assert!(!verdict.is_harmless(), "{bot} can now call {tool} with {arguments}; {}", story());
                is_caught = true;
            }
        }
        let edit = if let [only] = edits[..] { Some(only) } else { None };
        // Taking away what a rule asks about is no everyday assignment.
        let is_asked_about =
            edit == Some(Edit::Assignment) && old.0["rules"].to_string().contains("assigned");
        let is_everyday = edit.is_some_and(|edit| edit <= Edit::RuleLiteral) && !is_asked_about;
        let is_undecided = report.changes.iter().any(|change| change.verdict == Verdict::Undecided);
        assert!(!(is_everyday && is_undecided), "an everyday change is undecided; {}", story());
        let is_witnessed = replay(&report, &before, &now).await > 0;
        for name in [edit.map_or("several".into(), |edit| format!("{edit:?}")), "all".into()] {
            let tally = tallies.entry(name).or_default();
            tally.changes += 1;
            tally.harmless += usize::from(verdict.is_harmless());
            tally.undecided += usize::from(verdict == Verdict::Undecided);
            tally.wider += usize::from(verdict == Verdict::Wider);
            tally.caught += usize::from(is_caught);
            tally.witnessed += usize::from(is_caught && is_witnessed);
        }
    }
    for (name, Tally { changes, harmless, undecided, wider, witnessed, caught }) in
        tallies.iter().filter(|_| asked.is_some())
    {
        let line = format!(
            "{name}: {changes} changes, {harmless} harmless, {undecided} undecided, {wider} wider; \
             {caught} let a random call further, {witnessed} of them with a witness"
        );
        writeln!(std::io::stderr(), "{line}").unwrap();
    }
    let Tally { changes, harmless, undecided, witnessed, caught, .. } = tallies["all"];
    assert!(
        harmless * 4 > changes && caught * 8 > changes,
        "{harmless} harmless and {caught} caught, of {changes}"
    );
    assert!(undecided * 20 < changes, "{undecided} of {changes} are undecided");
    assert!(witnessed * 10 > caught * 8, "{witnessed} witnesses for {caught} widenings");
}
