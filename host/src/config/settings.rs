//! `[providers.ID]`, `[resources.KIND.ID]` and `[bots.NAME.computer]`: tables whose keys a schema decides.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    sync::LazyLock,
};

use noodle::{ComputerSettings, Manifest, Secret, SettingPath};
use noodle_broker::BotId;
use serde_json::{Value, json};
use toml::Spanned;

use super::{
    Config,
    paths::tidy,
    secrets::{self, Expander},
    workspaces::ways_to,
};
use crate::Problem;

/// A table of settings, with the place of each key and value.
pub(crate) type Table = BTreeMap<Spanned<String>, Spanned<toml::Value>>;

static COMPUTER: LazyLock<Value> = LazyLock::new(noodle::settings_schema::<ComputerSettings>);

impl Config {
    /// The ids of the declared resources of a kind, sorted.
    pub fn declared(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.file.resources.get(kind).into_iter().flat_map(BTreeMap::keys).map(|id| id.get_ref().as_str())
    }

    /// A provider's settings, ready for use.
    pub(crate) fn provider_settings(&self, provider: &Manifest) -> io::Result<Value> {
        let found = self.file.providers.get(provider.id.as_str()).zip(provider.settings.as_ref());
        found.map_or(Ok(json!({})), |(table, schema)| self.fill_in(table, schema))
    }

    /// A resource's id as it is declared, and its settings, ready for use.
    pub(crate) fn resource_settings(
        &self,
        provider: &Manifest,
        id: &str,
    ) -> Option<(&str, io::Result<Value>)> {
        let own = provider.resources.as_ref()?;
        let (tables, ignores_case) =
            (self.file.resources.get(own.kind.as_str())?, self.ignores_case(&own.kind));
        let similar =
            || tables.iter().find(|(name, _)| ignores_case && name.get_ref().eq_ignore_ascii_case(id));
        let (name, table) = tables.get_key_value(id).or_else(similar)?;
        Some((name.get_ref(), self.fill_in(table, &own.settings)))
    }

    pub(crate) fn computer_settings(&self, bot: &BotId) -> io::Result<ComputerSettings> {
        let Some(bot) = self.bot(bot) else { return Ok(ComputerSettings::default()) };
        Ok(serde_json::from_value(self.fill_in(&bot.computer, &COMPUTER)?)?)
    }

    /// The variables that settings take their secrets from.
    pub(super) fn settings_variables(&self) -> BTreeSet<String> {
        let tables =
            self.file.resources.values().flat_map(BTreeMap::values).chain(self.file.providers.values());
        let mut values: Vec<_> = tables.flat_map(BTreeMap::values).map(Spanned::get_ref).collect();
        let mut names = BTreeSet::new();
        while let Some(value) = values.pop() {
            match value {
                toml::Value::Array(items) => values.extend(items),
                toml::Value::Table(table) => values.extend(table.values()),
                other => names.extend(other.as_str().and_then(secrets::only_variable).map(str::to_owned)),
            }
        }
        names
    }

    pub(super) fn settings_problems(&self, providers: &[&Manifest]) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (id, table) in &self.file.providers {
            let with_settings =
                || providers.iter().filter_map(|own| Some((own.id.as_str(), own.settings.as_ref()?)));
            match with_settings().find(|(own, _)| own == id.get_ref()) {
                Some((_, schema)) => problems.extend(self.table_problem(id, table, schema)),
                None => problems.push(
                    self.at(id, format!("no provider `{}` has settings", id.get_ref()))
                        .suggest(id.get_ref(), with_settings().map(|(own, _)| own)),
                ),
            }
        }
        let kinds = || providers.iter().filter_map(|own| own.resources.as_ref());
        for (kind, tables) in &self.file.resources {
            if !kinds().any(|own| own.kind == *kind.get_ref()) {
                let problem = self.at(
                    kind,
                    format!("no provider has resources of the kind `{}` to declare", kind.get_ref()),
                );
                problems.push(problem.suggest(kind.get_ref(), kinds().map(|own| own.kind.as_str())));
            }
            for (id, table) in tables {
                if id.get_ref().is_empty() || id.get_ref().contains('*') || id.get_ref().len() > 64 {
                    problems.push(self.at(id, "a resource's name has 1 to 64 bytes, and no `*`"));
                }
                let schemas = kinds().filter(|own| own.kind == *kind.get_ref());
                problems.extend(schemas.filter_map(|own| self.table_problem(id, table, &own.settings)));
            }
        }
        for (name, bot) in self.file.bots.iter().filter(|(_, bot)| !bot.computer.is_empty()) {
            problems.extend(self.table_problem(name, &bot.computer, &COMPUTER));
        }
        problems
    }

    fn table_problem(&self, name: &Spanned<String>, table: &Table, schema: &Value) -> Option<Problem> {
        let properties = schema.get("properties").and_then(Value::as_object);
        for (key, written) in table {
            let Some(property) = properties.and_then(|all| all.get(key.get_ref())) else {
                let known = properties.into_iter().flatten().map(|(known, _)| known.as_str());
                return Some(
                    self.at(key, format!("unknown key `{}`", key.get_ref()))
                        .suggest(key.get_ref(), known)
                        .unquoted(),
                );
            };
            let checked = each_formatted(&mut json!(written), property, &mut |format, text| match format {
                Secret::FORMAT if secrets::only_variable(text).is_none() => {
                    Err(secrets::written_out_at(&self.source, written.span()))
                }
                SettingPath::FORMAT => self.check_data_path(written, text),
                _ => Ok(()),
            });
            if let Err(problem) = checked {
                return Some(problem);
            }
        }
        let settings = as_json(table);
        let error = jsonschema::validator_for(schema).ok()?.validate(&settings).err()?;
        let key = error.instance_path().as_str().split('/').nth(1).unwrap_or_default();
        Some(match table.get(key) {
            Some(written) => self.at(written, format!("`{key}` does not fit: {error}")),
            None => self.at(name, format!("the settings of `{}` do not fit: {error}", name.get_ref())),
        })
    }

    /// With a resource's data in its workspace, a bot would need no assignment to reach it.
    fn check_data_path(&self, written: &Spanned<toml::Value>, text: &str) -> Result<(), Problem> {
        let path = tidy(&self.absolute(text));
        let (ways, real) = (ways_to(&path), path.canonicalize().unwrap_or(path));
        let overlaps = |root: &std::path::Path| {
            let is_state =
                real.starts_with(self.layout.state().canonicalize().unwrap_or(self.layout.state()));
            root.starts_with(&real) || (!is_state && ways.iter().any(|way| way.starts_with(root)))
        };
        match self.workspaces().find(|(_, workspace)| overlaps(workspace.path())) {
            Some((bot, _)) => Err(self
                .at(
                    written,
                    format!(
                        "this path overlaps the workspace of `{bot}`, who could reach it without permission"
                    ),
                )
                .help("keep it outside every workspace, or in `state/`")),
            None => Ok(()),
        }
    }

    /// Makes paths absolute, and fills in secrets.
    fn fill_in(&self, table: &Table, schema: &Value) -> io::Result<Value> {
        let (mut settings, layout) = (as_json(table), &self.layout);
        let mut values = Expander { layout, workspace: None, secrets: BTreeSet::new(), files: Vec::new() };
        each_formatted(&mut settings, schema, &mut |format, text| {
            match format {
                SettingPath::FORMAT => *text = tidy(&self.absolute(text)).to_string_lossy().into_owned(),
                Secret::FORMAT => *text = values.expand("token", text)?,
                _ => {}
            }
            Ok(())
        })
        .map_err(|why: String| io::Error::other(format!("The operator has to fix a setting: {why}.")))?;
        Ok(settings)
    }
}

fn as_json(table: &Table) -> Value {
    table.iter().map(|(key, value)| (key.get_ref(), json!(value))).collect()
}

/// Visits each string that the schema gives a format.
fn each_formatted<E>(
    value: &mut Value,
    schema: &Value,
    visit: &mut impl FnMut(&str, &mut String) -> Result<(), E>,
) -> Result<(), E> {
    let branches = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema.get(key)?.as_array());
    branches.flatten().try_for_each(|branch| each_formatted(value, branch, visit))?;
    match value {
        Value::String(text) => {
            schema.get("format").and_then(Value::as_str).map_or(Ok(()), |format| visit(format, text))
        }
        Value::Array(items) => (items.iter_mut())
            .try_for_each(|item| schema.get("items").map_or(Ok(()), |own| each_formatted(item, own, visit))),
        Value::Object(fields) => fields.iter_mut().try_for_each(|(key, field)| {
            let own =
                schema.get("properties").and_then(|all| all.get(key)).or(schema.get("additionalProperties"));
            own.map_or(Ok(()), |own| each_formatted(field, own, visit))
        }),
        _ => Ok(()),
    }
}
