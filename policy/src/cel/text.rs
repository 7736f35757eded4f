//! Writes CEL. Text from a schema gets in only through [`literal`], or as a plain identifier.

use std::{fmt::Write, ops::Range};

use cel_interpreter::parser::pratt_parser::{Lexer, TokenKind};
use serde_json::Value;

use crate::pointer::Step;

/// The tokens that mean something, with their bytes.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (TokenKind, Range<usize>)> {
    let mut lexer = Lexer::new(text);
    std::iter::repeat_with(move || lexer.lex())
        .take(text.len())
        .take_while(|token| token.kind != TokenKind::TokEnd)
        .filter(|token| !matches!(token.kind, TokenKind::TokWhitespace | TokenKind::TokComment))
        .map(|token| (token.kind, text.floor_char_boundary(token.start)..text.ceil_char_boundary(token.end)))
}

/// A string literal in which nothing is invisible.
pub(crate) fn literal(text: &str) -> String {
    let mut literal = String::from('"');
    for c in text.chars() {
        // Writing to a `String` cannot fail.
        let _ = match c {
            '"' | '\\' => write!(literal, "\\{c}"),
            ' '..='~' => write!(literal, "{c}"),
            '\0'..='\u{ffff}' => write!(literal, "\\u{:04x}", u32::from(c)),
            _ => write!(literal, "\\U{:08x}", u32::from(c)),
        };
    }
    literal + "\""
}

/// `value` is one of these strings or booleans, or with `negated`, none of them.
pub(crate) fn one_of(value: &str, constants: &[Value], negated: bool) -> String {
    let constants: Vec<_> = constants
        .iter()
        .map(|constant| constant.as_str().map_or_else(|| constant.to_string(), literal))
        .collect();
    match (constants.as_slice(), negated) {
        ([only], false) => format!("{value} == {only}"),
        ([only], true) => format!("{value} != {only}"),
        (_, false) => format!("{value} in [{}]", constants.join(", ")),
        (_, true) => format!("!({value} in [{}])", constants.join(", ")),
    }
}

fn is_identifier(key: &str) -> bool {
    key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && tokens(key).next() == Some((TokenKind::TokIdent, 0..key.len()))
}

pub(crate) fn member(of: &str, key: &str) -> String {
    if is_identifier(key) { format!("{of}.{key}") } else { format!("{of}[{}]", literal(key)) }
}

/// The value that a key or an index leads to.
pub(crate) fn step(of: &str, step: &Step) -> String {
    match step {
        Step::Key(key) => member(of, key),
        Step::Index(index) => format!("{of}[{index}]"),
        _ => of.to_owned(),
    }
}

pub(crate) fn has(of: &str, key: &str) -> String {
    if is_identifier(key) {
        format!("has({of}.{key})")
    } else {
        format!("{of}[?{}].hasValue()", literal(key))
    }
}

/// The names for loop variables that `avoided` does not use.
pub(crate) struct Variables<'t> {
    pub avoided: &'t str,
    pub made: Vec<String>,
}

impl Variables<'_> {
    pub fn next(&mut self, stem: &str) -> String {
        let is_free = |name: &String| {
            !self.made.contains(name)
                && !tokens(self.avoided).any(|(_, span)| self.avoided.get(span) == Some(name))
        };
        let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
        let name = names.find(is_free).unwrap_or_default();
        self.made.push(name.clone());
        name
    }
}

/// An author's check on one line, without comments, and with `value` for `self`.
pub(crate) fn with_self(check: &str, value: &str) -> String {
    let mut written = String::new();
    let (mut end, mut is_field) = (0, false);
    for (kind, span) in tokens(check) {
        if span.start > end && end > 0 {
            written.push(' ');
        }
        end = span.end;
        let token = check.get(span).unwrap_or_default();
        written.push_str(if token == "self" && !is_field { value } else { token });
        is_field = kind == TokenKind::TokDot || (is_field && kind == TokenKind::TokQuestion);
    }
    written
}
