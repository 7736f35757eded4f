//! Which of a server's resources and prompts pass. Beside marks, each must be bounded too, or say that it needs no bound.

use std::time::Duration;

use noodle_broker::offer::{self, Kind, PromptTerms, UriPattern};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::{Problem, config::Config, overlay::Terms};

/// Which of a server's resources or prompts pass.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected true, or a list of patterns and of tables with the keys `uri` or `name`, `unmarked`, `resource` and `at`"
)]
pub enum Passed {
    /// All or none.
    All(bool),
    /// Those that fit one of these.
    Listed(Vec<PassedEntry>),
}

/// Some resources or prompts.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum PassedEntry {
    /// URIs or names, in which `*` is any text. In a URI, `{KIND}` is an id that the bot was assigned.
    Pattern(String),
    /// A pattern, with more about it.
    Table(PassedTable),
}

/// A pattern, with more about it.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PassedTable {
    /// Of resources: their URIs.
    uri: Option<String>,
    /// Of prompts: their name.
    name: Option<String>,
    /// That they name nothing which needs permission, although the connection's tools have marks.
    unmarked: bool,
    /// Of prompts: the kind of resource that their arguments name, which must be assigned.
    resource: Option<String>,
    /// Of prompts: the argument that names it, or several for a composite id.
    at: Vec<String>,
}

impl Config {
    /// What passes of a connection.
    pub(crate) fn passing(&self, terms: &Terms) -> Result<offer::Terms, Problem> {
        let table = terms.table();
        let resources = entries(&table.resources, |uri| PassedTable { uri, ..PassedTable::default() });
        let prompts = entries(&table.prompts, |name| PassedTable { name, ..PassedTable::default() });
        Ok(offer::Terms {
            resources: resources.map(|entry| self.uri_pattern(entry, terms)).collect::<Result<_, _>>()?,
            prompts: prompts.map(|entry| self.prompt_terms(entry, terms)).collect::<Result<_, _>>()?,
            is_marked: terms.has_marks(),
            marks_paths: terms.writes_files().is_some(),
            prefix: table.prefix != Some(false),
            timeout: Duration::from_secs(table.timeout.as_ref().map_or(120, |seconds| *seconds.get_ref())),
        })
    }

    fn uri_pattern(&self, entry: Spanned<PassedTable>, terms: &Terms) -> Result<UriPattern, Problem> {
        let PassedTable { uri: Some(uri), name: None, unmarked, resource: None, at: _ } = entry.get_ref()
        else {
            return Err(self.at(&entry, "an entry of `resources` has `uri`, and may have `unmarked`"));
        };
        let wrong = |why: &str| self.at(&entry, format!("{uri:?}: {why}"));
        let pattern = UriPattern::new(uri, |kind| self.ignores_case(kind)).map_err(wrong)?;
        if terms.writes_files().is_some() && uri.to_ascii_lowercase().starts_with("file:") {
            return Err(wrong("files would be a way round the path marks")
                .help("let the bot read them with the server's tools"));
        }
        if terms.has_marks() && pattern.is_open() && !unmarked {
            let help = format!(
                "bound it, as in \"repo://{{repo}}/*\", or if it names nothing that needs permission write {{ uri = {uri:?}, unmarked = true }}"
            );
            return Err(wrong("these resources would be a way round the connection's marks").help(help));
        }
        Ok(pattern)
    }

    fn prompt_terms(&self, entry: Spanned<PassedTable>, terms: &Terms) -> Result<PromptTerms, Problem> {
        let wrong = || {
            self.at(
                &entry,
                "an entry of `prompts` has `name`, and may have `unmarked`, or both `resource` and `at`",
            )
        };
        let PassedTable { uri: None, name: Some(name), unmarked, resource, at } = entry.get_ref().clone()
        else {
            return Err(wrong());
        };
        // A tool's mark has pointers, so one may be written here too.
        let at: Vec<_> = at.iter().map(|key| key.trim_start_matches('/').to_owned()).collect();
        let mark = match (resource, at.is_empty()) {
            (None, true) => None,
            (Some(kind), false) if !unmarked => {
                Some((Kind { ignore_case: self.ignores_case(&kind), name: kind }, at))
            }
            _ => return Err(wrong()),
        };
        Ok(PromptTerms { name, takes_arguments: mark.is_some() || unmarked || !terms.has_marks(), mark })
    }
}

/// Each as a table, at the place of the whole key.
fn entries(
    passed: &Option<Spanned<Passed>>,
    table_of: fn(Option<String>) -> PassedTable,
) -> impl Iterator<Item = Spanned<PassedTable>> {
    passed.iter().flat_map(move |passed| {
        let entries = match passed.get_ref().clone() {
            Passed::All(is_on) => Vec::from_iter(is_on.then(|| PassedEntry::Pattern("*".into()))),
            Passed::Listed(entries) => entries,
        };
        entries.into_iter().map(move |entry| match entry {
            PassedEntry::Pattern(pattern) => Spanned::new(passed.span(), table_of(Some(pattern))),
            PassedEntry::Table(table) => Spanned::new(passed.span(), table),
        })
    })
}
