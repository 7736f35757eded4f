//! Finds the bytes of an expression that a node of its tree came from. Only errors need this.

use std::{ops::Range, sync::Arc};

use cel_interpreter::{ParseErrors, common::ast::SourceInfo, parser::pratt_parser::TokenKind};

use super::{
    syntax::{self, Form, Tree},
    text,
};
use crate::{error::Fault, limits::MAX_EXPRESSION_DEPTH, wording::cut};

pub(super) struct Spans {
    offsets: Option<Arc<SourceInfo>>,
    tokens: Vec<(TokenKind, Range<usize>)>,
}

impl Spans {
    pub fn new(text: &str) -> Self {
        // The parser gives out its offsets only with an error, so one is put after the end.
        let errors = syntax::parser(MAX_EXPRESSION_DEPTH).parse(&format!("{text}\n)")).err();
        let offsets = errors.and_then(|errors| errors.errors.into_iter().find_map(|error| error.source_info));
        Self { offsets, tokens: text::tokens(text).collect() }
    }

    /// The token that the parser made a node at: its literal, name, operator, dot or opening bracket.
    fn index(&self, id: u64) -> Option<usize> {
        let (start, _) = self.offsets.as_ref()?.offset_for(id)?;
        self.tokens.iter().position(|(_, span)| span.end > start as usize)
    }

    fn bytes(&self, tokens: Option<(usize, usize)>) -> Range<usize> {
        let (first, last) = tokens.unwrap_or((0, self.tokens.len().saturating_sub(1)));
        self.tokens
            .get(first)
            .zip(self.tokens.get(last))
            .map_or(0..0, |((_, first), (_, last))| first.start..last.end)
    }

    pub fn token(&self, id: u64) -> Range<usize> {
        self.bytes(self.index(id).map(|index| (index, index)))
    }

    fn kind(&self, index: usize) -> Option<TokenKind> {
        self.tokens.get(index).map(|(kind, _)| *kind)
    }

    /// The token with the name of a field or function, or with an operator.
    fn name_index(&self, tree: &Tree) -> Option<usize> {
        let index = self.index(tree.id)?;
        match (&tree.form, self.kind(index)?) {
            (Form::Has { .. }, _) => self.closing(index)?.checked_sub(1),
            (Form::Field { optional, .. }, TokenKind::TokDot) => Some(index + 1 + usize::from(*optional)),
            (Form::Call { .. } | Form::Loop(_), TokenKind::TokLeftParen) => index.checked_sub(1),
            (Form::Literal(_), TokenKind::TokMinus) => Some(index + 1),
            _ => Some(index),
        }
    }

    pub fn name(&self, tree: &Tree) -> Range<usize> {
        self.bytes(self.name_index(tree).map(|index| (index, index)))
    }

    pub fn whole(&self, tree: &Tree) -> Range<usize> {
        self.bytes(self.extent(tree).map(|(mut first, mut last)| {
            let depths = (first..=last).scan(0, |depth, index| {
                *depth += self.nesting(index);
                Some(*depth)
            });
            let (lowest, end) = depths.fold((0, 0), |(lowest, _), depth: isize| (lowest.min(depth), depth));
            first = first.saturating_sub(lowest.unsigned_abs());
            last += (end - lowest).unsigned_abs();
            (first, last.min(self.tokens.len().saturating_sub(1)))
        }))
    }

    fn extent(&self, tree: &Tree) -> Option<(usize, usize)> {
        let index = self.index(tree.id)?;
        let callee = (self.kind(index) == Some(TokenKind::TokLeftParen)).then(|| index.saturating_sub(1));
        let own = [Some(index), callee, self.name_index(tree), self.closing(index)].into_iter().flatten();
        let below = tree.children().into_iter().filter_map(|child| self.extent(child));
        own.map(|index| (index, index)).chain(below).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    fn nesting(&self, index: usize) -> isize {
        match self.kind(index) {
            Some(TokenKind::TokLeftParen | TokenKind::TokLeftBracket | TokenKind::TokLeftBrace) => 1,
            Some(TokenKind::TokRightParen | TokenKind::TokRightBracket | TokenKind::TokRightBrace) => -1,
            _ => 0,
        }
    }

    /// The bracket that closes the one at `opening`; any other token closes itself.
    fn closing(&self, opening: usize) -> Option<usize> {
        let mut depth = 0;
        (opening..self.tokens.len()).find(|index| {
            depth += self.nesting(*index);
            depth <= 0
        })
    }
}

pub(super) fn too_deep() -> Fault {
    Fault::new(format!("the expression is nested more than {MAX_EXPRESSION_DEPTH} levels deep"))
        .help("split it into several rules or checks")
}

pub(super) fn syntax_fault(text: &str, errors: &ParseErrors) -> Fault {
    if errors.errors.iter().any(|error| error.msg.contains("recursion")) {
        return too_deep();
    }
    let Some(error) = errors.errors.iter().find(|error| error.pos.0 > 0).or(errors.errors.first()) else {
        return Fault::new("this is not valid CEL");
    };
    let [line, column] = [error.pos.0, error.pos.1].map(|count| usize::try_from(count - 1).unwrap_or(0));
    let offset = text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column;
    let token = text::tokens(text).find(|(_, span)| span.end > offset).filter(|_| error.pos.0 > 0);
    let span = token.map_or(text.len()..text.len(), |(_, span)| span);
    let help = match text.get(span.clone()) {
        Some("=") => Some("compare with `==`"),
        Some("and" | "&") => Some("write `&&`"),
        Some("or" | "|") => Some("write `||`"),
        _ => None,
    };
    let message =
        format!("this is not valid CEL: {}", cut(error.msg.trim_start_matches("Syntax error: "), 200));
    Fault { help: help.map(str::to_owned), ..Fault::new(message) }.underline(text, span)
}
