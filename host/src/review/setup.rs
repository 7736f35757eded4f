//! The bots, rules and settings of a configuration, as a snapshot has them.
//!
//! Keys are taken out of the file as they are recorded elsewhere, and all that is left is kept as it is written. So a
//! key that is added to the configuration is in the snapshot without a word about it here.

use std::collections::BTreeSet;

use noodle_broker::{
    BotId, Settings,
    review::{BotRecord, Setup},
};
use noodle_schemas::Object;
use serde_json::Value;
use toml::Spanned;

use super::Servers;
use crate::{
    Problem,
    config::{Config, RuleSet},
    overlay::presets,
    problem::Source,
};

/// The keys of a bot that a [`BotRecord`] has.
const OF_A_BOT: [&str; 7] =
    ["assigned", "grants", "hidden", "protected", "read_only", "without", "workspace"];
/// The keys of a connection whose effect is in its terms or its confinement.
const OF_A_CONNECTION: [&str; 12] = [
    "additive",
    "destructive",
    "ignore_case",
    "marks",
    "prefix",
    "preset",
    "read_only",
    "rules",
    "sandbox",
    "timeout",
    "unmarked",
    "withheld",
];

impl Config {
    /// A bot's permissions, as they are written.
    ///
    /// # Errors
    /// When a rule is malformed.
    pub fn bot_record(&self, bot: &BotId) -> Result<BotRecord, Problem> {
        Ok(self
            .setup(&RuleSet::new(self)?.settings, &Servers::new())?
            .bots
            .remove(bot.as_str())
            .unwrap_or_default())
    }

    /// `rules` has those that belong to no connection. One that is not among `servers` keeps all its keys.
    pub(super) fn setup(&self, rules: &Settings, servers: &Servers) -> Result<Setup, Problem> {
        let mut settings = without(written(&self.source)?, &["rules", "version"]);
        let mut take = |key: &str| without(settings.remove(key).unwrap_or_default(), &[]);
        let (mut tables, connections, kinds) = (take("bots"), take("connections"), take("kinds"));
        let bots = self.file.bots.iter().map(|(name, bot)| {
            let texts = |list: &[Spanned<String>]| list.iter().map(|own| own.get_ref().clone()).collect();
            let assigned = bot.assigned.iter().filter(|(_, ids)| !ids.is_empty());
            let record = BotRecord {
                workspace: bot.workspace.as_ref().map(|own| own.get_ref().clone()),
                hidden: texts(&bot.hidden),
                protected: texts(&bot.protected),
                grants: sorted(&bot.grants).into_iter().collect(),
                assigned: assigned
                    .map(|(kind, ids)| (kind.to_string(), Vec::from_iter(BTreeSet::from_iter(ids.clone()))))
                    .collect(),
                without: sorted(&bot.without),
                read_only: sorted(&bot.read_only),
                settings: without(tables.remove(name.get_ref()).unwrap_or_default(), &OF_A_BOT),
            };
            (name.get_ref().clone(), record)
        });
        let bots = bots.collect();
        let connections = connections.into_iter().map(|(name, table)| {
            let preset = table.get("preset").and_then(Value::as_str).and_then(presets::text);
            let preset = preset
                .map(|text| written(&Source { path: name.clone().into(), text: text.to_owned().into() }));
            let mut rest = without(table, if servers.contains_key(&name) { &OF_A_CONNECTION } else { &[] });
            let mut from_preset = without(preset.transpose()?.unwrap_or_default(), &OF_A_CONNECTION);
            from_preset.remove("reviewed");
            rest.extend((!from_preset.is_empty()).then(|| ("preset".to_owned(), from_preset.into())));
            Ok((name, Value::Object(rest)))
        });
        let kinds = kinds.into_iter().map(|(name, table)| (name, without(table, &["ignore_case"])));
        settings.insert("connections".into(), connections.collect::<Result<Object, Problem>>()?.into());
        settings.insert("kinds".into(), kinds.filter(|(_, rest)| !rest.is_empty()).collect());
        settings.retain(|_, table| table.as_object().is_none_or(|table| !table.is_empty()));
        Ok(Setup { bots, rules: rules.rules.clone(), ignore_case: rules.ignore_case.clone(), settings })
    }
}

/// No secret is filled in, and a file that has one written out does not load.
fn written(source: &Source) -> Result<Value, Problem> {
    source.parse::<toml::Table>().map(|table| serde_json::json!(table))
}

fn without(table: Value, keys: &[&str]) -> Object {
    let Value::Object(mut table) = table else { return Object::new() };
    table.retain(|key, _| !keys.contains(&key.as_str()));
    table
}

pub(super) fn sorted(list: &[Spanned<String>]) -> Vec<String> {
    BTreeSet::from_iter(list.iter().map(|own| own.get_ref().clone())).into_iter().collect()
}
