//! What a diff finds.

use std::time::Duration;

use noodle_policy::{
    Decision,
    diff::{Finding, Verdict},
};
use noodle_schemas::visible;
use serde::Serialize;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

/// Every change between two snapshots, the gravest first. Its texts have invisible characters written as escapes.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Report {
    /// That of the gravest change, if there is any.
    pub verdict: Option<Verdict>,
    /// The changes.
    pub changes: Vec<Change>,
}

/// One change.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    /// What it does.
    pub verdict: Verdict,
    /// What it is in: `PROVIDER`, `PROVIDER/TOOL`, `bot NAME`, `rule NAME`, `kind NAME`, `settings` or `snapshot`.
    pub subject: String,
    /// What it is.
    pub what: String,
    /// The text that changed, if any, word by word.
    pub words: Vec<Word>,
    /// A call that shows a widening.
    pub witness: Option<Witness>,
}

/// A run of words in a text that changed. In JSON it is an object with one of the three keys.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Word {
    /// In both versions.
    Same(String),
    /// Only in the old one.
    Removed(String),
    /// Only in the new one.
    Added(String),
}

/// A call that gets further under the new policy than under the old. Both have decided it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Witness {
    /// Who makes it. `None` if the snapshots have no bots.
    pub bot: Option<String>,
    /// The provider.
    pub provider: String,
    /// The tool.
    pub tool: String,
    /// The arguments.
    pub arguments: Value,
    /// The old policy's decision.
    pub old: Decision,
    /// The new one's.
    pub new: Decision,
}

impl Report {
    pub(super) fn new(mut changes: Vec<Change>) -> Self {
        changes.sort_by_key(|change| std::cmp::Reverse(change.verdict));
        Self { verdict: changes.first().map(|change| change.verdict), changes }
    }

    /// Whether nothing is wider or undecided.
    pub fn is_harmless(&self) -> bool {
        self.verdict.is_none_or(Verdict::is_harmless)
    }
}

impl Change {
    /// A witness settles what was undecided.
    pub(super) fn new(subject: &str, finding: Finding, witness: Option<Witness>) -> Self {
        Self {
            verdict: if witness.is_some() { Verdict::Wider } else { finding.verdict },
            subject: visible(subject).into_owned(),
            what: visible(&finding.what).into_owned(),
            words: finding.text.map(|(old, new)| words(&old, &new)).unwrap_or_default(),
            witness,
        }
    }
}

fn words(old: &str, new: &str) -> Vec<Word> {
    // Past the time, the result is still right, but shows more as changed than has.
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_words(old, new);
    let (mut words, mut removed, mut added, mut same) =
        (Vec::new(), String::new(), String::new(), String::new());
    let mut flush = |texts: [&mut String; 3]| {
        let runs = texts
            .into_iter()
            .zip([Word::Removed, Word::Added, Word::Same])
            .filter(|(text, _)| !text.is_empty());
        words.extend(runs.map(|(text, word)| word(visible(&std::mem::take(text)).into_owned())));
    };
    for change in diff.iter_all_changes() {
        if change.tag() == ChangeTag::Equal {
            same += change.value();
            continue;
        }
        // A space between two changed words is no reason to show them apart.
        if same == " " && !removed.is_empty() && !added.is_empty() {
            removed += &same;
            added += &std::mem::take(&mut same);
        } else if !same.is_empty() {
            flush([&mut removed, &mut added, &mut same]);
        }
        *(if change.tag() == ChangeTag::Delete { &mut removed } else { &mut added }) += change.value();
    }
    flush([&mut removed, &mut added, &mut same]);
    words
}
