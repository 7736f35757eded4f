//! Puts a connection's terms on the tools that its server lists.

use std::collections::{BTreeMap, BTreeSet};

use noodle_broker::{Connection, ConnectionTool};
use noodle_schemas::{Mark, Tool, each_schema, keys};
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

/// Which marks have fitted which tools in a server's earlier lists. It tells a typo from a server that changed.
#[derive(Debug, Clone, Default)]
pub struct Fits(BTreeSet<(usize, String)>);

impl Terms {
    /// Marks each tool, or says why it is withheld.
    pub fn apply(&self, tools: Vec<Tool>, fits: &mut Fits) -> Applied {
        let mut applied = Applied { tools, ..Applied::default() };
        applied.connection.bare_names = self.own.table.prefix == Some(false);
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
        self.report_unknown_tools(&mut applied);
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
        fits.0.extend(fitted.iter().map(|name| (number, name.clone())));
        let has_fitted = |name: &str| fits.0.contains(&(number, name.to_owned()));
        let mut problem =
            |message: String| applied.problems.push(layer.source.problem(placed.entry.span(), message));
        let is_named = |name: &String| entry.tools.contains(name);
        let mut suspects: Vec<_> =
            unfitted.iter().filter(|name| is_named(name) || has_fitted(name)).cloned().collect();
        for name in suspects.iter().filter(|name| is_own && !has_fitted(name)) {
            problem(format!("{}/{name} has no parameter at {at}", self.name));
        }
        // A mark with a typo leaves some tool with less checking than was meant, and nobody can say which.
        let is_missing = |name: &&String| {
            !name.contains('*') && !has_fitted(name) && !applied.tools.iter().any(|tool| tool.name == **name)
        };
        if let Some(name) = entry.tools.iter().find(is_missing).filter(|_| is_own) {
            let problem =
                layer.source.problem(placed.entry.span(), format!("{} has no tool `{name}`", self.name));
            applied.problems.push(problem.suggest(name, applied.tools.iter().map(|tool| tool.name.as_str())));
            suspects = applied.tools.iter().map(|tool| tool.name.clone()).collect();
        } else if is_own && suspects.is_empty() && !fits.0.iter().any(|(own, _)| *own == number) {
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

    fn report_unknown_tools(&self, applied: &mut Applied) {
        let Layer { source, table, .. } = &self.own;
        let lists = [&table.unmarked, &table.read_only, &table.additive, &table.destructive];
        for pattern in lists.into_iter().flatten().chain(table.withheld.keys()) {
            let names = || applied.tools.iter().map(|tool| tool.name.as_str());
            if !names().any(|name| matches(pattern.get_ref(), name)) {
                let problem = source
                    .problem(pattern.span(), format!("{} has no tool `{}`", self.name, pattern.get_ref()));
                applied.problems.push(problem.suggest(pattern.get_ref(), names()));
            }
        }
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
