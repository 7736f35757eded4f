//! What the checker finds: mistakes, and doubts that any one of a rule's tools can settle.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    cel::{Syntax, Tree, span::Spans},
    error::Fault,
    wording::suggest,
};

#[derive(Debug, Clone)]
pub(crate) struct Mistake<'t> {
    pub(super) tree: &'t Tree,
    /// Whether to underline the tree's name or operator, and not all of it.
    pub(super) name_only: bool,
    pub(super) message: String,
    pub(super) help: Option<String>,
}

impl<'t> Mistake<'t> {
    pub(super) fn on(tree: &'t Tree, message: impl Into<String>) -> Self {
        Self { tree, name_only: false, message: message.into(), help: None }
    }

    pub(super) fn at_name(tree: &'t Tree, message: impl Into<String>) -> Self {
        Self { name_only: true, ..Self::on(tree, message) }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// What is equal for the same mistake on two tools.
    pub fn identity(&self) -> (u64, String) {
        (self.tree.id, self.message.clone())
    }

    /// A name that no tool knows gets its help from what all of them know.
    pub fn into_fault(self, syntax: &Syntax, doubts: &Doubts<'_>) -> Fault {
        let doubt = doubts
            .0
            .get(&self.tree.id)
            .and_then(Option::as_ref)
            .filter(|doubt| doubt.mistake.message == self.message);
        let spans = Spans::new(&syntax.text);
        let span = if self.name_only { spans.name(self.tree) } else { spans.whole(self.tree) };
        let help = doubt.map(|doubt| {
            suggest(doubt.word, &doubt.candidates.iter().map(String::as_str).collect::<Vec<_>>())
        });
        Fault { help: help.or(self.help), ..Fault::new(self.message) }.underline(&syntax.text, span)
    }
}

/// The fields and enum values that an expression names, by the id of the tree. `None` once a tool has it.
#[derive(Debug, Default)]
pub(crate) struct Doubts<'t>(BTreeMap<u64, Option<Doubt<'t>>>);

#[derive(Debug)]
struct Doubt<'t> {
    mistake: Mistake<'t>,
    word: &'t str,
    candidates: BTreeSet<String>,
}

impl<'t> Doubts<'t> {
    pub(super) fn settle(&mut self, tree: &Tree) {
        self.0.insert(tree.id, None);
    }

    pub(super) fn raise<'c>(
        &mut self,
        mistake: Mistake<'t>,
        word: &'t str,
        candidates: impl FnOnce() -> Vec<&'c str>,
    ) {
        let doubt = self.0.entry(mistake.tree.id).or_insert(Some(Doubt {
            mistake,
            word,
            candidates: BTreeSet::new(),
        }));
        if let Some(doubt) = doubt {
            doubt.candidates.extend(candidates().into_iter().map(str::to_owned));
        }
    }

    /// The first doubt that no tool settled.
    pub fn unsettled(&self) -> Option<Mistake<'t>> {
        self.0.values().flatten().next().map(|doubt| doubt.mistake.clone())
    }
}
