//! The snapshot of a configuration, and what waits for review.

mod setup;
pub mod stored;

use std::{collections::BTreeMap, sync::Arc};

use noodle::Provider;
use noodle_broker::{
    Catalog,
    review::{self, ProviderRecord, Snapshot, Terms, ToolTerms, lint},
};
use serde_json::json;

use crate::{
    Problem, Problems, ServerReport,
    config::{Config, RuleSet},
    overlay::{self, Applied, Fits},
    pins::Pin,
};

/// Connections as they list themselves, by name.
pub type Servers = BTreeMap<String, ProviderRecord>;

/// A snapshot of things as they are.
pub struct Taken {
    /// The snapshot. What does not fit is withheld in it.
    pub snapshot: Snapshot,
    /// What in the configuration does not fit the connections' tools.
    pub problems: Vec<Problem>,
}

/// The servers that are up. Of one that lists other tools for another bot, each tool counts as it was first seen.
pub fn reached<'r>(reports: impl IntoIterator<Item = &'r ServerReport>) -> Servers {
    let mut all = BTreeMap::<_, (_, BTreeMap<_, _>)>::new();
    for report in reports.into_iter().filter(|report| report.is_up()) {
        let (_, tools) = all.entry(&report.name).or_insert((&report.instructions, BTreeMap::new()));
        report.listed.iter().for_each(|tool| _ = tools.entry(&tool.name).or_insert(tool));
    }
    let record = |(name, (instructions, tools)): (&String, (&String, BTreeMap<_, _>))| {
        (name.clone(), ProviderRecord::of_server(name, instructions, tools.into_values().cloned().collect()))
    };
    all.into_iter().map(record).collect()
}

impl Config {
    /// These servers, and the pin of each other connection that has one.
    ///
    /// # Errors
    /// When a pin is damaged, or is lost and has nothing to take its place.
    pub fn with_pins(&self, mut servers: Servers) -> Result<Servers, Problems> {
        let mut problems = Vec::new();
        for name in self.terms.keys() {
            match Pin::read(self.layout(), name) {
                Pin::Damaged(problem) => problems.push(problem),
                _ if servers.contains_key(name) => {}
                Pin::Lost(problem) => problems.push(problem),
                Pin::Found(pin) => drop(servers.insert(name.clone(), Arc::unwrap_or_clone(pin))),
                Pin::None => {}
            }
        }
        Problems::unless_empty(problems).map(|()| servers)
    }

    /// The snapshot of this configuration, with these built-in providers and these connections.
    ///
    /// # Errors
    /// When a rule is wrong whatever tools there are.
    pub fn snapshot(&self, providers: &[Arc<dyn Provider>], servers: Servers) -> Result<Taken, Problems> {
        let (mut rules, mut problems) = (RuleSet::new(self)?, Vec::new());
        let setup = self.setup(&rules.settings, &servers)?;
        let mut records = Servers::new();
        for (name, mut record) in servers {
            let Some(terms) = self.terms.get(&name) else { continue };
            let (applied, first) =
                (terms.apply(record.tools.clone(), &mut Fits::default()), rules.settings.rules.len());
            terms.add_rules(&mut rules, &applied.tools)?;
            problems.extend(applied.problems.iter().cloned());
            let mut own = rules.settings.rules.get(first..).unwrap_or_default().to_vec();
            own.sort_by(|left, right| left.name.cmp(&right.name));
            record.terms = Some(Terms { rules: own, ..recorded(&record, applied) });
            record.confinement = confinement(terms).as_object().cloned();
            records.insert(name, record);
        }
        let providers = self.own_providers(providers);
        let build = |is_strict: bool| {
            let mut settings = rules.settings.clone();
            settings.absent_providers.retain(|name| !is_strict || !records.contains_key(name));
            let builder =
                providers.iter().cloned().fold(Catalog::builder(), |builder, own| builder.shared(own));
            let builder = records.values().fold(builder, |builder, record| record.add_to(builder));
            builder.settings(settings).build().map_err(|errors| rules.locate_all(&errors))
        };
        let catalog = build(true).or_else(|faults| {
            problems.extend(faults.0);
            build(false)
        })?;
        for misfit in catalog.withheld() {
            problems.extend(misfit.errors.iter().map(|error| rules.locate(error)));
            let terms = records
                .get_mut(&misfit.provider)
                .and_then(|own| own.terms.as_mut()?.tools.get_mut(&misfit.tool));
            terms
                .into_iter()
                .for_each(|terms| terms.withheld = misfit.errors.first().map(|own| own.message.clone()));
        }
        let own = providers.iter().map(|provider| ProviderRecord::of(&**provider, provider.is_confined()));
        records.extend(own.map(|record| (record.manifest.id.clone(), record)));
        records.values_mut().for_each(|record| record.describe(&catalog));
        Ok(Taken { snapshot: Snapshot { providers: records, setup: Some(setup) }, problems })
    }

    /// How a server differs from its pin, under this configuration. `None` if it does not, or need not be reviewed.
    ///
    /// # Errors
    /// When the two cannot be compiled.
    pub fn unreviewed(
        &self,
        providers: &[Arc<dyn Provider>],
        server: &ProviderRecord,
    ) -> Result<Option<Unreviewed>, Problems> {
        let name = &server.manifest.id;
        let wants_pin = self.terms.get(name).is_some_and(|terms| terms.table().pin != Some(false));
        let Pin::Found(pin) = Pin::read(self.layout(), name) else { return Ok(None) };
        if !wants_pin || *pin == *server {
            return Ok(None);
        }
        let take =
            |record: &ProviderRecord| self.snapshot(providers, [(name.clone(), record.clone())].into());
        let (old, new) = (take(&pin)?, take(server)?);
        let report = review::diff(&old.snapshot, &new.snapshot);
        Ok(Some(Unreviewed { digest: review::digest([&old.snapshot, &new.snapshot]), report, taken: new }))
    }

    /// The lints of some tools. A connection's `reviewed` names the parameters that need no mark.
    pub fn lint_tools<'t>(
        &self,
        tools: impl IntoIterator<Item = &'t noodle_broker::CatalogTool>,
    ) -> Vec<String> {
        lint::of_tools(tools, |provider, name| {
            self.terms.get(provider).is_some_and(|terms| terms.has_reviewed(name))
        })
    }
}

/// A server that differs from its pin.
pub struct Unreviewed {
    /// What differs.
    pub report: review::Report,
    /// The same only for the same pin, server and configuration.
    pub digest: String,
    /// With the server as it is now.
    pub taken: Taken,
}

fn recorded(listed: &ProviderRecord, mut applied: Applied) -> Terms {
    let tools = listed.tools.iter().zip(applied.tools).map(|(listed, tool)| {
        let own = applied.connection.tools.remove(&tool.name).unwrap_or_default();
        let terms = ToolTerms {
            asks: own.asks,
            marks: own.overlays,
            withheld: applied.withheld.remove(&tool.name),
            annotations: Some(tool.annotations).filter(|own| *own != listed.annotations),
            meta: Some(tool.meta).filter(|own| *own != listed.meta),
        };
        (tool.name, terms)
    });
    Terms { tools: tools.collect(), bare_names: applied.connection.bare_names, rules: Vec::new() }
}

fn confinement(terms: &overlay::Terms) -> serde_json::Value {
    let Some(sandbox) = terms.sandbox().filter(|_| terms.table().url.is_none()) else {
        return json!({"confined": false});
    };
    let workspace: &[_] = match terms.writes_files() {
        None => &[],
        Some(false) => &["read"],
        Some(true) => &["read", "write"],
    };
    let [read, write] = [&sandbox.read, &sandbox.write].map(|paths| setup::sorted(paths));
    json!({"confined": true, "network": sandbox.network, "read": read, "write": write, "workspace": workspace})
}
