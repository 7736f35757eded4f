//! Puts a connection's terms on the tools that its server lists.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter::repeat,
};

use noodle_broker::{Connection, ConnectionTool};
use noodle_schemas::{Mark, Tool, each_schema, keys, visible};
use serde_json::json;
use toml::Spanned;

use super::{Layer, Placed, Terms, What, matches};
use crate::Problem;

pub(super) const NO_MARK: &str = "it has no mark: give it one, or list it under `unmarked`";

/// A server's tools under the operator's terms.
#[derive(Debug, Clone, Default)]
pub struct Applied {
    /// The tools, with the operator's annotations, timeout and resource lists.
    pub tools: Vec<Tool>,
    /// What the broker is to do with each.
    pub connection: Connection,
    /// Why, for each tool that no bot gets.
    pub withheld: BTreeMap<String, String>,
    /// What the operator wrote that fits nothing.
    pub problems: Vec<Problem>,
}

/// What a server's earlier lists had. It tells a typo from a server that changed.
#[derive(Debug, Clone, Default)]
pub struct Fits {
    /// The number of a mark, and a tool that it fitted.
    marks: BTreeSet<(usize, String)>,
    tools: BTreeSet<String>,
}

impl Terms {
    /// Marks each tool, or says why it is withheld.
    pub fn apply(&self, tools: Vec<Tool>, fits: &mut Fits) -> Applied {
        let mut applied = Applied { tools, ..Applied::default() };
        applied.connection.bare_names = self.own.table.prefix == Some(false);
        fits.tools.extend(applied.tools.iter().map(|tool| tool.name.clone()));
        let mut marked = BTreeSet::new();
        let marks = self.layers().flat_map(|layer| layer.marks.iter().map(move |placed| (layer, placed)));
        for (number, (layer, placed)) in marks.enumerate() {
            marked.extend(self.place(layer, placed, number, fits, &mut applied));
        }
        let declares = |tool: &Tool| self.own.table.declared && declares_marks(tool);
        for tool in &mut applied.tools {
            self.annotate(tool);
            let is_marked = marked.contains(&tool.name) || declares(tool);
            if let Some(reason) = self.reason_to_withhold(&tool.name, is_marked || !self.has_marks()) {
                applied.withheld.entry(tool.name.clone()).or_insert(reason);
            }
            let terms = applied.connection.tools.entry(tool.name.clone()).or_default();
            terms.asks = tool.annotations.destructive();
        }
        self.report_unknown_tools(fits, &mut applied);
        for name in applied.withheld.keys() {
            applied.connection.tools.entry(name.clone()).or_default().withheld = true;
        }
        applied
    }

    /// Puts one mark on its tools, and gives their names.
    fn place(
        &self,
        layer: &Layer,
        placed: &Placed,
        number: usize,
        fits: &mut Fits,
        applied: &mut Applied,
    ) -> Vec<String> {
        let entry = placed.entry.get_ref();
        let is_own = std::ptr::eq(layer, &self.own);
        let at = entry.at.join(", ");
        let (mut fitted, mut unfitted) = (Vec::new(), Vec::new());
        let is_for = |name: &str| {
            entry.tools.iter().any(|pattern| matches(pattern, name))
                && !entry.except.iter().any(|pattern| matches(pattern, name))
        };
        for tool in applied.tools.iter_mut().filter(|tool| is_for(&tool.name)) {
            let terms: &mut ConnectionTool = applied.connection.tools.entry(tool.name.clone()).or_default();
            match &placed.what {
                What::Argument(overlay) if overlay.fits(tool) => terms.overlays.push(overlay.clone()),
                What::Argument(_) => {
                    unfitted.push(tool.name.clone());
                    continue;
                }
                What::Result(list) => drop(tool.meta.insert(keys::RESOURCE_LIST.into(), json!(list))),
            }
            fitted.push(tool.name.clone());
        }
        fits.marks.extend(fitted.iter().map(|name| (number, name.clone())));
        let has_fitted = |name: &str| fits.marks.contains(&(number, name.to_owned()));
        let mut problem =
            |message: String| applied.problems.push(layer.source.problem(placed.entry.span(), message));
        let is_named = |name: &String| entry.tools.contains(name);
        let mut suspects: Vec<_> =
            unfitted.iter().filter(|name| is_named(name) || has_fitted(name)).cloned().collect();
        for name in suspects.iter().filter(|name| is_own && !has_fitted(name)) {
            problem(format!("{}/{name} has no parameter at {at}", self.name));
        }
        let is_known = entry.tools.iter().all(|pattern| fits.tools.iter().any(|name| matches(pattern, name)));
        if is_own && is_known && suspects.is_empty() && !fits.marks.iter().any(|(own, _)| *own == number) {
            problem(format!("this mark fits no tool of {}: none of those that it names has {at}", self.name));
            suspects = if unfitted.is_empty() {
                applied.tools.iter().map(|tool| tool.name.clone()).collect()
            } else {
                unfitted
            };
        }
        applied
            .withheld
            .extend(suspects.into_iter().map(|name| (name, format!("the mark at {at} does not fit"))));
        fitted
    }

    fn reason_to_withhold(&self, tool: &str, is_bounded: bool) -> Option<String> {
        // The operator's own word on a tool, by name, comes before the preset's.
        let own = &self.own;
        let is_claimed = own.table.unmarked.iter().any(|name| name.get_ref() == tool)
            || own.marks.iter().any(|placed| placed.entry.get_ref().tools.iter().any(|name| name == tool));
        let layers = self.layers().filter(|layer| !is_claimed || std::ptr::eq(*layer, own));
        let named = layers
            .flat_map(|layer| &layer.table.withheld)
            .find(|(pattern, _)| matches(pattern.get_ref(), tool));
        let is_listed = self.layers().any(|layer| any_matches(&layer.table.unmarked, tool));
        match named {
            Some((_, reason)) => Some(reason.clone()),
            None if is_bounded || is_listed => None,
            None => Some(NO_MARK.into()),
        }
    }

    fn annotate(&self, tool: &mut Tool) {
        for Layer { table, .. } in self.layers() {
            let effects = [
                (&table.read_only, true, false),
                (&table.additive, false, false),
                (&table.destructive, false, true),
            ];
            for (_, read_only, destructive) in
                effects.into_iter().filter(|(patterns, ..)| any_matches(patterns, &tool.name))
            {
                (tool.annotations.read_only_hint, tool.annotations.destructive_hint) =
                    (Some(read_only), Some(destructive));
            }
            tool.meta.extend(
                table.timeout.as_ref().map(|seconds| (keys::TIMEOUT.to_owned(), json!(seconds.get_ref()))),
            );
        }
    }

    /// A typo in what restricts leaves some tool with less checking than was meant, and nobody can say which.
    fn report_unknown_tools(&self, fits: &Fits, applied: &mut Applied) {
        let Layer { source, table, marks } = &self.own;
        let written = |pattern: &'_ Spanned<String>| (pattern.get_ref().clone(), pattern.span());
        let marked = marks.iter().flat_map(|Placed { entry, .. }| {
            entry.get_ref().tools.iter().map(|pattern| (pattern.clone(), entry.span()))
        });
        let restricting = table.destructive.iter().chain(table.withheld.keys()).map(written).chain(marked);
        let permitting =
            [&table.unmarked, &table.read_only, &table.additive].into_iter().flatten().map(written);
        for ((pattern, span), restricts) in restricting.zip(repeat(true)).chain(permitting.zip(repeat(false)))
        {
            if fits.tools.iter().any(|name| matches(&pattern, name)) {
                continue;
            }
            let names: Vec<_> = fits.tools.iter().map(|name| visible(name)).collect();
            let problem = source.problem(span, format!("{} has no tool `{pattern}`", self.name));
            applied.problems.push(problem.suggest(&pattern, names.iter().map(AsRef::as_ref)));
            let suspects = applied.tools.iter().filter(|_| restricts);
            applied
                .withheld
                .extend(suspects.map(|tool| (tool.name.clone(), format!("`{pattern}` may have meant it"))));
        }
    }
}

impl Applied {
    /// Keeps a tool from every bot. The first reason is the one that is shown.
    pub(crate) fn withhold(&mut self, tool: &str, reason: String) {
        self.withheld.entry(tool.to_owned()).or_insert(reason);
        self.connection.tools.entry(tool.to_owned()).or_default().withheld = true;
    }
}

fn any_matches(patterns: &[Spanned<String>], tool: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern.get_ref(), tool))
}

fn declares_marks(tool: &Tool) -> bool {
    let mut found = tool.meta.contains_key(keys::RESOURCE_LIST);
    each_schema(&mut tool.input_schema.clone(), |schema| {
        found |= Mark::of(schema) != Ok(None) || schema.contains_key(keys::CHECKS)
    });
    found
}
