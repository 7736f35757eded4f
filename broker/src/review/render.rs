//! A report for a terminal, and for a pull request.

use std::collections::HashMap;

use noodle_policy::{
    Decision,
    diff::{Verdict, few},
};
use noodle_schemas::visible;

use super::{Change, Report, Witness, Word};

/// How many unchanged words are shown on each side of a change.
const CONTEXT: usize = 8;
/// The most characters of a witness's arguments that are shown. JSON has them all.
const MAX_SHOWN: usize = 600;

/// How a [`Report`] is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// Plain text.
    Plain,
    /// Text with ANSI colours.
    Coloured,
    /// GitHub's Markdown. Everyone else's text is in code spans and blocks, where it can do nothing.
    Markdown,
}

impl Report {
    /// One line, such as `2 wider, 1 text only.`
    pub fn summary(&self) -> String {
        let runs = self.changes.chunk_by(|left, right| left.verdict == right.verdict);
        let counts: Vec<_> =
            runs.filter_map(|run| Some(format!("{} {}", run.len(), run.first()?.verdict))).collect();
        if counts.is_empty() { "No changes.".into() } else { counts.join(", ") + "." }
    }

    /// The whole report, with the same change in several places shown once.
    pub fn render(&self, style: Style) -> String {
        let (mut groups, mut places) = (Vec::<Vec<&Change>>::new(), HashMap::new());
        for change in &self.changes {
            let place = *places
                .entry((change.verdict, &change.what, marked(&change.words, Style::Plain)))
                .or_insert(groups.len());
            match groups.get_mut(place) {
                Some(group) => group.push(change),
                None => groups.push(vec![change]),
            }
        }
        let entries: String = groups.iter().filter_map(|group| entry(group, style)).collect();
        match style {
            Style::Markdown => format!("### Noodle: {}\n\n{entries}", self.summary()).trim_end().to_owned(),
            _ if entries.is_empty() => self.summary(),
            _ => format!("{entries}\n{}", self.summary()),
        }
    }
}

fn entry(group: &[&Change], style: Style) -> Option<String> {
    let Change { verdict, what, words, .. } = group.first()?;
    let subjects = few(group.iter().map(|change| &change.subject));
    let mut details = Vec::from_iter((!words.is_empty()).then(|| marked(words, style)));
    details.extend(group.iter().find_map(|change| change.witness.as_ref()).into_iter().flat_map(witness));
    let indented = |indent: &str| details.iter().map(|line| format!("{indent}{line}\n")).collect::<String>();
    Some(match style {
        Style::Markdown => {
            let fence = backticks(&details.concat(), 3);
            let block = if details.is_empty() {
                String::new()
            } else {
                format!("  {fence}text\n{}  {fence}\n", indented("  "))
            };
            format!("- **{verdict}** {}: {}\n{block}", code(&subjects), code(what))
        }
        _ => {
            let colour = match verdict {
                Verdict::Wider => "1;31",
                Verdict::Undecided => "1;33",
                Verdict::Narrower => "32",
                Verdict::TextOnly => "2",
            };
            format!(
                "{} {subjects}: {what}\n{}",
                painted(&format!("{verdict:<10}"), colour, style),
                indented(&" ".repeat(11))
            )
        }
    })
}

fn witness(Witness { bot, provider, tool, arguments, old, new }: &Witness) -> [String; 3] {
    let arguments = arguments.to_string();
    let end = arguments.floor_char_boundary(MAX_SHOWN);
    let shown = format!(
        "{}{}",
        arguments.get(..end).unwrap_or_default(),
        if end < arguments.len() { "…" } else { "" }
    );
    let caller = bot.as_ref().map(|bot| format!("{bot} calls ")).unwrap_or_default();
    let decided = |decision: &Decision| match decision {
        Decision::Allow => "allow".into(),
        Decision::Ask { message, .. } => format!("ask: {message}"),
        Decision::Deny(refusal) => format!("deny: {}", refusal.message),
    };
    [
        format!("witness: {caller}{provider}/{tool} {shown}"),
        format!("  old: {}", decided(old)),
        format!("  new: {}", decided(new)),
    ]
    .map(|line| visible(&line).into_owned())
}

/// As `git diff --word-diff` shows it. The text itself cannot end a mark or start one.
fn marked(words: &[Word], style: Style) -> String {
    let safe = |text: &str| {
        text.replace("[-", "\\u005b-")
            .replace("-]", "-\\u005d")
            .replace("{+", "\\u007b+")
            .replace("+}", "+\\u007d")
    };
    let shown = words.iter().enumerate().map(|(index, word)| match word {
        Word::Removed(text) => painted(&format!("[-{}-]", safe(text)), "31", style),
        Word::Added(text) => painted(&format!("{{+{}+}}", safe(text)), "32", style),
        Word::Same(text) => {
            let all: Vec<_> = text.split(' ').collect();
            let [head, tail] =
                [index > 0, index + 1 < words.len()].map(|is_beside| if is_beside { CONTEXT } else { 0 });
            match all
                .get(..head)
                .zip(all.get(all.len().saturating_sub(tail)..))
                .filter(|_| all.len() > head + tail + 2)
            {
                Some((head, tail)) => safe(&[head, &["…"], tail].concat().join(" ")),
                None => safe(text),
            }
        }
    });
    shown.collect()
}

fn painted(text: &str, colour: &str, style: Style) -> String {
    if style == Style::Coloured { format!("\x1b[{colour}m{text}\x1b[0m") } else { text.to_owned() }
}

/// More backticks than the text has in a row.
fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|own| own != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (fence, space) = (backticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{text}{space}{fence}")
}
