//! `noodle check`.

use std::collections::{BTreeMap, BTreeSet};

use noodle::json;
use noodle_broker::{Status, review::lint};
use noodle_host::{Problem, config::Config};
use noodle_schemas::visible;

use crate::{
    app::{App, Purpose, Surveyed},
    failure::{self, DONE, Outcome, REFUSED, WRONG},
    output::{self, count, line},
};

/// What is found, without the repeats that come of bots sharing a connection.
#[derive(Default)]
struct Findings {
    errors: BTreeMap<String, Problem>,
    down: BTreeMap<String, String>,
    withheld: BTreeMap<String, String>,
    /// What a pin holds back until it is reviewed.
    waiting: BTreeSet<String>,
    warnings: BTreeSet<String>,
}

pub async fn run(app: &App, json: bool) -> Outcome {
    app.with_broker(Purpose::Check, async |running| {
        let (config, surveyed) = (running.host.config()?, running.survey().await?);
        let mut findings = Findings::of(app, &config, &surveyed);
        findings.warnings.extend(crate::diagnosis::warnings(app, &config));
        let mut bots = BTreeMap::new();
        for Surveyed { bot, .. } in &surveyed {
            let listed = running.broker.list_ready(bot).await?;
            bots.insert(bot.as_str(), BTreeMap::from_iter(listed.into_iter().map(|own| (own.manifest.id, own.tools.len()))));
        }
        if json {
            let Findings { errors, down, withheld, waiting, warnings } = &findings;
            output::json(&json!({"bots": bots, "errors": errors.keys().collect::<Vec<_>>(), "down": down, "withheld": withheld, "waiting": waiting, "warnings": warnings}));
        } else {
            for (bot, providers) in bots {
                let providers: Vec<_> = providers.iter().map(|(id, tools)| format!("{id} ({})", count(*tools, "tool"))).collect();
                line(format_args!("{bot}: {}", if providers.is_empty() { "no tools".into() } else { providers.join(", ") }));
            }
            findings.print(config.rule_names().count());
        }
        Ok(findings.status())
    })
    .await
}

impl Findings {
    fn of(app: &App, config: &Config, surveyed: &[Surveyed]) -> Self {
        let mut found = Self::default();
        for server in surveyed.iter().flat_map(|own| &own.servers) {
            found.errors.extend(server.problems.iter().map(|problem| (problem.to_string(), problem.clone())));
            found.withheld.extend(
                server.withheld.iter().map(|(tool, why)| (format!("{}/{tool}", server.name), why.clone())),
            );
            if let Status::Down(why) = &server.status {
                found.down.insert(server.name.clone(), why.clone());
            }
            found.warnings.extend(server.lacks_pin.clone());
            for (what, sentence) in server.waiting() {
                found.warnings.extend((what == server.name).then_some(sentence));
                found.waiting.insert(what);
            }
        }
        let servers = surveyed.iter().flat_map(|own| &own.servers).filter(|server| server.is_up());
        let tools: BTreeSet<_> = servers
            .flat_map(|server| server.listed.iter().map(|tool| (server.name.as_str(), tool.name.as_str())))
            .collect();
        found.errors.extend(
            config
                .patterns_matching_none_of(&Vec::from_iter(tools))
                .into_iter()
                .map(|problem| (problem.to_string(), problem)),
        );
        // The operator can do nothing about the tools that come with Noodle, which their own tests lint.
        let is_theirs =
            |id: &String| app.added.contains(id) || config.connections().any(|(name, _)| name == id);
        let tools =
            surveyed.iter().flat_map(|own| own.catalog.tools()).filter(|tool| is_theirs(&tool.manifest().id));
        let tools = BTreeMap::from_iter(tools.map(|tool| (tool.path(), &**tool)));
        found.warnings.extend(config.lint_tools(tools.into_values()));
        if found.down.is_empty() {
            let views: Vec<_> = surveyed.iter().map(|own| (own.bot.as_str(), &own.catalog)).collect();
            let own_rules = BTreeSet::from_iter(config.rule_names());
            found.warnings.extend(lint::of_rules(&views, |name| own_rules.contains(name)));
            found.warnings.extend(unused_kinds(config, surveyed));
        }
        found
    }

    fn print(&self, rules: usize) {
        self.withheld
            .iter()
            .for_each(|(tool, why)| _ = line(format_args!("withheld: {}: {}", visible(tool), visible(why))));
        self.warnings.iter().for_each(|warning| _ = line(format_args!("warning: {}", visible(warning))));
        self.down.iter().for_each(|(name, why)| output::note(format_args!("error: {name} is down: {why}")));
        self.errors.values().for_each(|problem| failure::show("error", problem));
        if self.status() == DONE {
            line(format_args!("The configuration loads, with {}.", count(rules, "rule")));
        }
    }

    fn status(&self) -> u8 {
        match (self.errors.is_empty(), self.down.is_empty()) {
            (false, _) => WRONG,
            (true, false) => REFUSED,
            (true, true) => DONE,
        }
    }
}

/// A kind that no mark, list or check names is most likely a typo.
fn unused_kinds(config: &Config, surveyed: &[Surveyed]) -> Vec<String> {
    let tools = || surveyed.iter().flat_map(|own| own.catalog.tools());
    let is_used = |kind: &str| {
        tools().any(|tool| {
            lint::kinds(tool.policy()).any(|own| own == kind)
                || tool
                    .declared()
                    .resource_list()
                    .is_ok_and(|list| list.is_some_and(|list| list.kind == kind))
                || tool
                    .policy()
                    .checks()
                    .any(|check| check.cel().contains("assigned(") && check.cel().contains(kind))
        })
    };
    config
        .kinds()
        .filter(|kind| !is_used(kind))
        .map(|kind| format!("no tool uses resources of the kind `{kind}`"))
        .collect()
}
