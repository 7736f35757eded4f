//! Why a tool or a rule did not load.

use std::{fmt, ops::Range};

use noodle_schemas::visible;

/// A fault in a schema, an overlay or a rule.
#[derive(Clone, Debug, PartialEq)]
pub struct LoadError {
    /// What is wrong. For a rule it begins with the rule's name.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// What has to be edited.
    pub origin: Origin,
    /// The CEL at fault.
    pub expression: Option<String>,
    /// The bytes of [`expression`](Self::expression) at fault.
    pub span: Option<Range<usize>>,
}

/// Where a [`LoadError`] is.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// In a tool's schema, `_meta` or overlay.
    Tool {
        /// The tool's provider.
        provider: String,
        /// The tool's name.
        tool: String,
        /// A JSON pointer into the schema; for an overlay, its own pointer. Empty for the whole tool.
        pointer: String,
    },
    /// In a rule.
    Rule {
        /// The rule's place in [`Settings::rules`](crate::Settings::rules).
        index: usize,
        /// Which of its fields.
        part: RulePart,
    },
}

/// A field of a [`Rule`](crate::Rule).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RulePart {
    /// Its name.
    Name,
    /// Its tool patterns.
    Tools,
    /// Its bots.
    Bots,
    /// Its CEL.
    Condition,
}

/// A load error before it is known which tool or rule it belongs to.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fault {
    pub message: String,
    pub help: Option<String>,
    pub pointer: String,
    pub spot: Option<(String, Range<usize>)>,
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn at(self, pointer: &str) -> Self {
        Self { pointer: pointer.to_owned(), ..self }
    }

    pub fn underline(self, expression: &str, span: Range<usize>) -> Self {
        Self { spot: Some((expression.to_owned(), span)), ..self }
    }

    pub fn in_tool(mut self, provider: &str, tool: &str) -> LoadError {
        let pointer = std::mem::take(&mut self.pointer);
        self.with_origin(Origin::Tool { provider: provider.to_owned(), tool: tool.to_owned(), pointer })
    }

    pub fn in_rule(self, index: usize, name: &str, part: RulePart) -> LoadError {
        Self { message: format!("rule {name:?}: {}", self.message), ..self }
            .with_origin(Origin::Rule { index, part })
    }

    fn with_origin(self, origin: Origin) -> LoadError {
        let (expression, span) = self.spot.unzip();
        LoadError { message: self.message, help: self.help, origin, expression, span }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match &self.origin {
            Origin::Tool { provider, tool, pointer } if pointer.is_empty() => format!("{provider}/{tool}: "),
            Origin::Tool { provider, tool, pointer } => format!("{provider}/{tool} at {pointer}: "),
            Origin::Rule { .. } => String::new(),
        };
        // A server chose the names in it, and it is going to a terminal.
        f.write_str(&visible(&(place + &self.message)))?;
        if let (Some(expression), Some(span)) = (&self.expression, &self.span) {
            underline(f, expression, span)?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {}", visible(help)))
    }
}

/// Writes the line that the span starts on, or the part of a long one around it, with carets below.
fn underline(f: &mut fmt::Formatter<'_>, expression: &str, span: &Range<usize>) -> fmt::Result {
    const AROUND: usize = 80;
    let Some((before, rest)) = expression.split_at_checked(span.start) else { return Ok(()) };
    let before: Vec<char> = before.chars().rev().take_while(|c| *c != '\n').take(AROUND).collect();
    let rest: String = rest.chars().take_while(|c| *c != '\n').take(2 * AROUND).collect();
    let width = rest.char_indices().take_while(|(offset, _)| *offset < span.len()).count().max(1);
    let line: String = before
        .iter()
        .rev()
        .copied()
        .chain(rest.chars())
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    write!(f, "\n    {line}\n    {}{}", " ".repeat(before.len()), "^".repeat(width))
}

impl std::error::Error for LoadError {}
