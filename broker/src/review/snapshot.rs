//! What a snapshot holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use noodle::{Arguments, Context, Provider};
use noodle_policy::{Overlay, Rule};
use noodle_schemas::{Activation, Annotations, Manifest, Object, Tool, ToolResult};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Catalog, CatalogBuilder, Connection, ConnectionTool, Listed, listing, skill::Skill};

/// Providers and, from a host, the bots and rules that go with them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Snapshot {
    /// By id.
    pub providers: BTreeMap<String, ProviderRecord>,
    /// `None` in the test kit's snapshots, and in those of format 1.
    pub setup: Option<Setup>,
}

/// One provider.
#[derive(Debug, Clone, PartialEq)]
pub struct ProviderRecord {
    /// What it says about itself.
    pub manifest: Manifest,
    /// False if only the manifest's id and instructions were recorded, as in format 1.
    pub has_manifest: bool,
    /// Its tools as it lists them, before the operator's terms.
    pub tools: Vec<Tool>,
    /// `confined` and, for a confined connection, what it can reach. `None` if that was not recorded.
    pub confinement: Option<Object>,
    /// The operator's terms, if it is a connection and they were recorded.
    pub terms: Option<Terms>,
    /// Its compiled checks, for people to read.
    pub checks: Option<String>,
    /// Its skill, likewise.
    pub skill: Option<String>,
}

/// The operator's terms for a connection, as they apply to its tools.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    /// Whether its tools keep their own names in MCP.
    pub bare_names: bool,
    /// Its own rules and its preset's.
    pub rules: Vec<Rule>,
    /// By name. A tool that is not here is withheld.
    pub tools: BTreeMap<String, ToolTerms>,
}

/// The operator's terms for one tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolTerms {
    /// Whether it asks unless a rule allows it.
    pub asks: bool,
    /// Its marks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Overlay>,
    /// Why no bot gets it, if none does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withheld: Option<String>,
    /// What takes the place of the server's annotations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Annotations>,
    /// What takes the place of the server's `_meta`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta: Option<Object>,
}

/// What a host's configuration says.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Setup {
    /// By name.
    pub bots: BTreeMap<String, BotRecord>,
    /// The rules that belong to no connection.
    pub rules: Vec<Rule>,
    /// The kinds whose ids match in any case.
    pub ignore_case: BTreeSet<String>,
    /// Every other key, as it is written.
    pub settings: Object,
}

/// One bot's permissions, as they are written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BotRecord {
    /// Its folder.
    pub workspace: Option<String>,
    /// Patterns of paths that it cannot read.
    pub hidden: Vec<String>,
    /// Patterns of paths that it cannot change.
    pub protected: Vec<String>,
    /// What it has been granted.
    pub grants: BTreeSet<String>,
    /// Its resources, by kind.
    pub assigned: BTreeMap<String, Vec<String>>,
    /// Patterns of tools that it does not get.
    pub without: Vec<String>,
    /// Patterns of tools of which it gets only the read-only ones.
    pub read_only: Vec<String>,
    /// Every other key of its table.
    pub settings: Object,
}

impl Snapshot {
    /// The connections that the configuration has, and whose tools are not known.
    pub(super) fn unlisted_connections(&self) -> impl Iterator<Item = &String> {
        let tables = self.setup.iter().filter_map(|setup| setup.settings.get("connections")?.as_object());
        tables.flat_map(Object::keys).filter(|id| !self.providers.contains_key(*id))
    }

    /// Every rule.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        let own = self.providers.values().flat_map(|provider| &provider.terms).flat_map(|terms| &terms.rules);
        self.setup.iter().flat_map(|setup| &setup.rules).chain(own)
    }
}

impl ProviderRecord {
    /// A provider that is no connection. Its checks and skill are yet to be [described](Self::describe).
    pub fn of(provider: &dyn Provider, is_confined: bool) -> Self {
        let confinement = Object::from_iter([("confined".into(), json!(is_confined))]);
        Self { confinement: Some(confinement), ..Self::new(provider.manifest(), provider.tools()) }
    }

    /// A provider of which only this much is known.
    pub fn new(manifest: Manifest, mut tools: Vec<Tool>) -> Self {
        tools.sort_by(|left, right| left.name.cmp(&right.name));
        Self {
            manifest,
            has_manifest: true,
            tools,
            confinement: None,
            terms: None,
            checks: None,
            skill: None,
        }
    }

    /// Writes down the checks and the skill that a catalog has for it.
    pub fn describe(&mut self, catalog: &Catalog) {
        let own = catalog.tools().iter().filter(|tool| tool.manifest().id == self.manifest.id);
        let listed = Listed { manifest: self.manifest.clone(), tools: own.cloned().collect() };
        let checks: Vec<_> =
            listed.tools.iter().map(|tool| listing::checks(tool.path(), tool.policy())).collect();
        let Skill { text, references, .. } = Skill::of(&listed);
        let with_page = |all, (name, text)| format!("{all}\n<!-- references/{name} -->\n{text}");
        self.checks = Some(checks.join("\n"));
        self.skill = Some(references.iter().fold(text, with_page));
    }

    /// Whether it is someone else's server.
    pub fn is_connection(&self) -> bool {
        matches!(&self.manifest.activation, Activation::Granted { kind, .. } if kind == "connection")
    }

    /// The terms of one of its tools. Without recorded terms, a connection's tool has those of a bare one.
    pub(super) fn terms_of(&self, tool: &Tool) -> ToolTerms {
        match &self.terms {
            Some(terms) => terms.tools.get(&tool.name).cloned().unwrap_or_else(|| ToolTerms {
                withheld: Some("the snapshot has no terms for it".into()),
                ..ToolTerms::default()
            }),
            None => ToolTerms {
                asks: self.is_connection() && tool.annotations.destructive(),
                ..ToolTerms::default()
            },
        }
    }

    /// Adds it to a catalog, under its terms. Its tools can be decided on, but not called.
    #[must_use]
    pub fn add_to(&self, builder: CatalogBuilder) -> CatalogBuilder {
        let mut connection = Connection {
            bare_names: self.terms.as_ref().is_some_and(|own| own.bare_names),
            tools: BTreeMap::new(),
        };
        let mut tools = self.tools.clone();
        for tool in &mut tools {
            let ToolTerms { asks, marks, withheld, annotations, meta } = self.terms_of(tool);
            annotations.into_iter().for_each(|own| tool.annotations = own);
            meta.into_iter().for_each(|own| tool.meta = own);
            let terms = ConnectionTool { overlays: marks, asks, withheld: withheld.is_some() };
            connection.tools.insert(tool.name.clone(), terms);
        }
        let provider = Arc::new(Recorded { manifest: self.manifest.clone(), tools });
        if self.is_connection() { builder.connection(provider, connection) } else { builder.shared(provider) }
    }
}

struct Recorded {
    manifest: Manifest,
    tools: Vec<Tool>,
}

#[async_trait::async_trait]
impl Provider for Recorded {
    fn manifest(&self) -> Manifest {
        self.manifest.clone()
    }

    fn tools(&self) -> Vec<Tool> {
        self.tools.clone()
    }

    async fn call(self: Arc<Self>, _tool: &str, _arguments: Arguments, _context: Context) -> ToolResult {
        ToolResult::error("A snapshot cannot be called.")
    }
}
