//! Gives each marked value its one spelling, and keeps the list of them.

use std::{borrow::Cow, collections::BTreeSet};

use noodle_schemas::{Mark, Refusal, RefusalCode};

use super::{Named, ResolvePath};
use crate::{
    address,
    ids::lower_case,
    wording::{argument, refusal},
};

pub(super) struct Speller<'a, 'r> {
    ignore_case: &'a BTreeSet<String>,
    pub resolve_path: &'a mut ResolvePath<'r>,
    pub named: Vec<Named>,
    /// Whether the arguments have to be validated again.
    pub changed: bool,
    /// Whether a relative path starts from its overlay's `base`.
    pub joins_bases: bool,
}

impl<'a, 'r> Speller<'a, 'r> {
    pub fn new(ignore_case: &'a BTreeSet<String>, resolve_path: &'a mut ResolvePath<'r>) -> Self {
        Self { ignore_case, resolve_path, named: Vec::new(), changed: false, joins_bases: true }
    }

    pub fn respell(&mut self, mark: &Mark, text: &mut String, pointer: &str) -> Result<(), Refusal> {
        let spelled = match mark {
            Mark::Resource { kind } if self.ignore_case.contains(kind) => lower_case(text),
            Mark::Url { .. } => Cow::Owned(address::parse_web(text).map(String::from).map_err(|reason| {
                let message = format!("{} must be a whole http or https URL ({reason}).", argument(pointer));
                refusal(RefusalCode::InvalidArguments, pointer.to_owned(), message)
            })?),
            Mark::File(access) => {
                Cow::Owned((self.resolve_path)(text, *access).map_err(|error| at(error, pointer))?)
            }
            Mark::Resource { .. } | Mark::Conversation | Mark::ConversationLink => return Ok(()),
        };
        if let Cow::Owned(spelled) = spelled {
            self.changed |= spelled != *text;
            *text = spelled;
        }
        Ok(())
    }
}

/// The host's refusal of a path, at the argument that holds it.
pub(super) fn at(error: Refusal, pointer: &str) -> Refusal {
    Refusal { check: error.check, ..refusal(error.code, pointer.to_owned(), error.message) }
}
