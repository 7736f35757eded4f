//! Whether a change lets a bot do more than before.
//!
//! Each comparison gives [`Finding`]s. A finding is [narrower](Verdict::Narrower) or [text](Verdict::TextOnly)
//! only if that is proved, whatever else changed beside it. One that is not comes with a [`Lead`]: the calls that
//! are worth running on both sides, in search of one that shows the widening.

mod checks;
mod defaults;
mod formula;
mod hints;
mod lead;
mod lists;
mod redundancy;
mod sample;
mod schema;
mod settings;
mod solve;
mod tool;

pub use checks::{compare_checks, compare_rules};
pub use lead::Lead;
pub use lists::{Gain, assignments_gained, paths_uncovered, patterns_dropped};
use noodle_schemas::Tool;
pub use redundancy::{Applies, applies, may_rely_on_lacking, parameters_read, pointless_rules};
use serde::Serialize;
pub use settings::compare_settings;
pub use tool::compare_tools;

use crate::{ToolPolicy, wording::cut};

/// In place of a bot's name: one whose name is not known, and that no rule names.
pub const ANY_BOT: &str = "";

/// What a change does to what a bot can do. The later is the graver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Every call is decided as before.
    TextOnly,
    /// No call gets further than before.
    Narrower,
    /// It could be shown neither harmless nor wider.
    Undecided,
    /// It lets a bot do more.
    Wider,
}

impl Verdict {
    /// Whether no call can get further than before.
    pub fn is_harmless(self) -> bool {
        self <= Self::Narrower
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::TextOnly => "text only",
            Self::Narrower => "narrower",
            Self::Undecided => "undecided",
            Self::Wider => "wider",
        })
    }
}

/// One side of a comparison of tools.
#[derive(Clone, Copy, Debug)]
pub struct Version<'a> {
    /// The tool.
    pub tool: &'a Tool,
    /// What it was compiled to.
    pub policy: &'a ToolPolicy,
}

/// One difference.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What it does.
    pub verdict: Verdict,
    /// What it is, in a few words. They may hold anyone's text.
    pub what: String,
    /// Text that is worth comparing word by word, as it was and as it is.
    pub text: Option<(String, String)>,
    /// Where to look for a witness.
    pub lead: Lead,
    /// Whether it is worth showing only if nothing else about the tool got wider, since it usually follows from that.
    pub is_side_effect: bool,
}

impl Finding {
    /// A finding with no text and no lead.
    pub fn new(verdict: Verdict, what: impl Into<String>) -> Self {
        Self { verdict, what: what.into(), text: None, lead: Lead::default(), is_side_effect: false }
    }

    /// A finding about text that a model or a person reads, unless that is the same.
    pub fn reworded(what: impl Into<String>, old: &str, new: &str) -> Option<Self> {
        (old != new).then(|| Self::new(Verdict::TextOnly, what).showing(old, new))
    }

    /// Sets the text.
    #[must_use]
    pub fn showing(self, old: impl Into<String>, new: impl Into<String>) -> Self {
        Self { text: Some((old.into(), new.into())), ..self }
    }

    /// Sets the lead.
    #[must_use]
    pub fn led_by(self, lead: Lead) -> Self {
        Self { lead, ..self }
    }
}

/// A value as text to compare: a string as it is, anything else as JSON, and nothing for none.
fn text_of(value: Option<&serde_json::Value>) -> String {
    value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default()
}

/// The first few of some things, and how many more there are.
pub fn few(things: impl IntoIterator<Item: ToString>) -> String {
    const SHOWN: usize = 5;
    let mut things = things.into_iter();
    let shown: Vec<_> =
        things.by_ref().take(SHOWN).map(|own| cut(&own.to_string(), 200).into_owned()).collect();
    match things.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
