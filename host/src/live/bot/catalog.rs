//! Compiles one bot's servers, so that a fault takes away no more tools than it must, and no fewer.
//!
//! The operator's terms are held strictly to the tools that were reviewed: what does not fit those is a typo. A
//! server that has changed since loses only the tools that changed under a mark or a rule.

use std::sync::Arc;

use noodle::Manifest;
use noodle_broker::{Catalog, Memo, ToolList, ToolPattern, Upstream, review::lint};
use noodle_policy::{Origin, Source};

use crate::{
    Problem, ServerReport,
    config::RuleSet,
    live::{Loaded, server::Overlaid},
    overlay::{Applied, Terms},
};

/// One server, while a catalog is built.
pub(super) struct View<'a> {
    pub terms: &'a Terms,
    pub upstream: Arc<dyn Upstream>,
    pub manifest: Manifest,
    pub now: Applied,
    /// The tools that were reviewed, if it now has others.
    pub before: Option<Applied>,
    pub report: ServerReport,
}

/// The catalog with the servers that are up, if any are, and a report on each.
pub(super) fn compile(
    loaded: &Loaded,
    memo: &Memo,
    mut views: Vec<View<'_>>,
) -> (Option<Catalog>, Vec<ServerReport>) {
    let mut usable: Vec<_> = views.iter_mut().filter(|view| view.report.is_up()).collect();
    let mut catalog = build_what_loads(loaded, memo, &mut usable, true);
    if let Some(reviewed) = catalog.as_ref().filter(|_| usable.iter().any(|view| view.before.is_some())) {
        usable.iter_mut().for_each(|view| view.withhold_what_slipped_its_rules(reviewed));
        catalog = build_what_loads(loaded, memo, &mut usable, false);
    }
    let report =
        |View { now, report, .. }| ServerReport { withheld: now.withheld, problems: now.problems, ..report };
    (catalog, views.into_iter().map(report).collect())
}

/// Leaves out each server that a faulty rule could have been meant for, until the rest load.
fn build_what_loads(
    loaded: &Loaded,
    memo: &Memo,
    usable: &mut Vec<&mut View<'_>>,
    as_reviewed: bool,
) -> Option<Catalog> {
    while !usable.is_empty() {
        let faults = match build(loaded, memo, usable, as_reviewed) {
            Ok(catalog) => return Some(catalog),
            Err(faults) => faults,
        };
        let is_meant = |view: &View<'_>| {
            faults
                .patterns
                .iter()
                .any(|pattern| ToolPattern::new(pattern).matches_provider(&view.report.name))
        };
        let means_any = usable.iter().any(|view| is_meant(view));
        for view in usable.extract_if(.., |view| !means_any || is_meant(view)) {
            view.now.problems.extend(faults.problems.iter().cloned());
            view.report
                .listed
                .iter()
                .for_each(|tool| view.now.withhold(&tool.name, "a rule does not load".into()));
        }
    }
    None
}

struct Faults {
    problems: Vec<Problem>,
    /// The tools of the rules at fault.
    patterns: Vec<String>,
}

impl From<Problem> for Faults {
    fn from(problem: Problem) -> Self {
        Self { problems: vec![problem], patterns: Vec::new() }
    }
}

fn build(
    loaded: &Loaded,
    memo: &Memo,
    views: &mut [&mut View<'_>],
    as_reviewed: bool,
) -> Result<Catalog, Faults> {
    let mut rules = RuleSet::new(&loaded.config)?;
    let mut builder =
        loaded.providers.iter().cloned().fold(Catalog::builder(), |builder, own| builder.shared(own));
    for view in views.iter() {
        let applied = view.before.as_ref().filter(|_| as_reviewed).unwrap_or(&view.now);
        if as_reviewed || view.before.is_none() {
            rules.settings.absent_providers.remove(&view.report.name);
        }
        view.terms.add_rules(&mut rules, &applied.tools)?;
        let (upstream, manifest, tools) =
            (view.upstream.clone(), view.manifest.clone(), ToolList::new(&applied.tools));
        builder =
            builder.connection(Arc::new(Overlaid { upstream, manifest, tools }), applied.connection.clone());
    }
    let catalog = builder.settings(rules.settings.clone()).build_with(memo).map_err(|errors| {
        let at_fault = errors.0.iter().filter_map(|error| match error.origin {
            Origin::Rule { index, .. } => rules.settings.rules.get(index),
            _ => None,
        });
        Faults {
            problems: rules.locate_all(&errors).0,
            patterns: at_fault.flat_map(|rule| rule.tools.clone()).collect(),
        }
    })?;
    for withheld in catalog.withheld() {
        let Some(view) = views.iter_mut().find(|view| view.report.name == withheld.provider) else {
            continue;
        };
        let reasons: Vec<_> = withheld.errors.iter().map(|error| error.message.as_str()).collect();
        view.now.withhold(&withheld.tool, reasons.join("; "));
        view.now.problems.extend(withheld.errors.iter().map(|error| rules.locate(error)));
    }
    Ok(catalog)
}

impl View<'_> {
    /// `has(args.branch) && …` still loads when `branch` has been renamed, and then stops nothing.
    fn withhold_what_slipped_its_rules(&mut self, reviewed: &Catalog) {
        for tool in self.report.listed.iter() {
            let Some(old) = reviewed.find(&format!("{}/{}", self.report.name, tool.name)) else { continue };
            let rules =
                || old.policy().checks().filter(|check| matches!(check.source(), Source::Rule { .. }));
            if old.declared().input_schema == tool.input_schema || rules().next().is_none() {
                continue;
            }
            let kept = lint::parameters(tool);
            let mut gone = lint::parameters(old.declared());
            gone.retain(|parameter| !kept.iter().any(|own| own.pointer == parameter.pointer));
            if let Some(read) = gone.iter().find(|own| rules().any(|rule| rule.cel().contains(&own.name))) {
                self.now
                    .withhold(&tool.name, format!("a rule reads {}, which it no longer has", read.pointer));
            }
        }
    }
}
