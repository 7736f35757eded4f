//! Providers, with their tools compiled.

mod list;
mod memo;
mod tool;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
    sync::{Arc, OnceLock, atomic::AtomicBool},
};

pub use list::ToolList;
pub use memo::Memo;
use noodle::Provider;
use noodle_policy::{LoadError, Origin, Overlay, Rule, Settings, ToolPolicy, ToolSource};
use noodle_schemas::{Activation, Manifest, Mark, ProviderId, Tool, view};
pub use tool::CatalogTool;
use tool::Loaded;

use crate::Profile;

/// Every tool that a broker can call, each with its checks. Clones share it.
#[derive(Clone, Default)]
pub struct Catalog(Arc<Tools>);

#[derive(Default)]
struct Tools {
    in_order: Vec<Arc<CatalogTool>>,
    by_name: HashMap<String, Arc<CatalogTool>>,
    withheld: Vec<Withheld>,
}

/// Gathers providers and rules.
#[derive(Default)]
pub struct CatalogBuilder {
    providers: Vec<(Arc<dyn Provider>, Option<Connection>)>,
    settings: Settings,
}

/// The operator's terms for someone else's server.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Connection {
    /// Whether its tools keep their own names in MCP.
    pub bare_names: bool,
    /// The terms for each tool. One that is not here is withheld.
    pub tools: BTreeMap<String, ConnectionTool>,
}

/// The operator's terms for one tool of a [`Connection`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ConnectionTool {
    /// Its marks.
    pub overlays: Vec<Overlay>,
    /// Whether it asks unless a rule allows it.
    pub asks: bool,
    /// Whether no bot gets it. Rules may still name it.
    pub withheld: bool,
}

/// A connection's tool that no bot gets, because its marks or rules do not fit it.
#[derive(Debug, Clone, PartialEq)]
pub struct Withheld {
    /// The connection.
    pub provider: String,
    /// The tool.
    pub tool: String,
    /// What does not fit.
    pub errors: Vec<LoadError>,
}

/// Everything that kept a catalog from loading.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
pub struct CatalogError(pub Vec<LoadError>);

impl Catalog {
    /// Starts a catalog.
    pub fn builder() -> CatalogBuilder {
        CatalogBuilder::default()
    }

    /// Every tool, provider by provider.
    pub fn tools(&self) -> &[Arc<CatalogTool>] {
        &self.0.in_order
    }

    /// A tool, as `provider/tool` or by its name in MCP.
    pub fn find(&self, name: &str) -> Option<&Arc<CatalogTool>> {
        self.0.by_name.get(name)
    }

    /// Whether both were compiled once, by way of a [`Memo`], and differ at most in who serves their tools.
    pub(crate) fn is_twin_of(&self, other: &Self) -> bool {
        self.tools().len() == other.tools().len()
            && self.tools().iter().zip(other.tools()).all(|(own, its)| Arc::ptr_eq(&own.loaded, &its.loaded))
    }

    /// The tools of connections that did not load.
    pub fn withheld(&self) -> &[Withheld] {
        &self.0.withheld
    }
}

impl CatalogBuilder {
    /// Adds a provider.
    #[must_use]
    pub fn provider(self, provider: impl Provider) -> Self {
        self.shared(Arc::new(provider))
    }

    /// Adds a provider that something else holds too.
    #[must_use]
    pub fn shared(mut self, provider: Arc<dyn Provider>) -> Self {
        self.providers.push((provider, None));
        self
    }

    /// Adds someone else's server. A tool of it that does not load is withheld alone.
    #[must_use]
    pub fn connection(mut self, provider: Arc<dyn Provider>, terms: Connection) -> Self {
        self.providers.push((provider, Some(terms)));
        self
    }

    /// Adds an operator's rule.
    #[must_use]
    pub fn rule(mut self, rule: Rule) -> Self {
        self.settings.rules.push(rule);
        self
    }

    /// Sets the kinds that ignore case and the known bots, and adds the rules.
    #[must_use]
    pub fn settings(mut self, mut settings: Settings) -> Self {
        settings.rules.splice(..0, self.settings.rules.drain(..));
        Self { settings, ..self }
    }

    /// Compiles every tool.
    ///
    /// # Errors
    /// With every mark, check, rule or name that is wrong.
    pub fn build(self) -> Result<Catalog, CatalogError> {
        let mut errors = Vec::new();
        let (mut ids, mut pending) = (BTreeSet::new(), Vec::new());
        for (provider, connection) in &self.providers {
            let manifest = Arc::new(provider.manifest());
            if let Err(error) = manifest.id.parse::<ProviderId>() {
                errors.push(fault(&manifest.id, "", error));
            } else if !ids.insert(manifest.id.clone()) {
                errors.push(fault(&manifest.id, "", "two providers have this id: rename one"));
            }

            pending.extend(provider.tools().into_iter().map(|tool| Pending {
                provider,
                connection: connection.as_ref(),
                manifest: manifest.clone(),
                tool,
            }));
        }
        let compiled =
            noodle_policy::compile(&pending.iter().map(Pending::source).collect::<Vec<_>>(), &self.settings);
        errors.extend(compiled.errors);

        let mut tools = Tools::default();
        for (pending, policy) in pending.into_iter().zip(compiled.tools) {
            let (provider, tool) = (pending.manifest.id.clone(), pending.tool.name.clone());
            if pending
                .connection
                .is_some_and(|terms| terms.tools.get(&tool).is_none_or(|terms| terms.withheld))
            {
                continue;
            }
            let is_foreign = pending.connection.is_some();
            match policy.and_then(|policy| {
                pending
                    .load(policy)
                    .and_then(|tool| tools.add(tool))
                    .map_err(|error| vec![fault(&provider, &tool, error)])
            }) {
                Ok(()) => {}
                Err(errors) if is_foreign => tools.withheld.push(Withheld { provider, tool, errors }),
                Err(own) => errors.extend(own),
            }
        }
        let mut seen = BTreeSet::new();
        errors.retain(|error| seen.insert(error.to_string()));
        if errors.is_empty() { Ok(Catalog(Arc::new(tools))) } else { Err(CatalogError(errors)) }
    }
}

struct Pending<'a> {
    provider: &'a Arc<dyn Provider>,
    connection: Option<&'a Connection>,
    manifest: Arc<Manifest>,
    tool: Tool,
}

impl Pending<'_> {
    fn source(&self) -> ToolSource<'_> {
        let mut source = ToolSource::new(&self.manifest.id, &self.tool);
        if let Some(terms) = self.connection.and_then(|connection| connection.tools.get(&self.tool.name)) {
            source.overlays = &terms.overlays;
            source.ask_by_default = terms.asks;
        }
        source
    }

    fn load(self, policy: ToolPolicy) -> Result<CatalogTool, String> {
        let Self { provider, connection, manifest, tool } = self;
        let resource_list = tool.resource_list().map_err(|error| error.to_string())?;
        let required = || policy.marks().iter().filter(|site| site.required).map(|site| &site.mark);
        if let Activation::Assigned { kind } = &manifest.activation
            && resource_list.as_ref().is_none_or(|list| list.kind != *kind)
            && !required().any(|mark| match mark {
                Mark::Resource { kind: own } | Mark::Url { kind: own } => own == kind,
                Mark::Conversation => kind == Profile::CONVERSATION,
                Mark::File(_) | Mark::ConversationLink => false,
            })
        {
            return Err(format!(
                "its provider is active by `assigned:{kind}`, so it must require a resource of that kind or be a \
                 resource list: add a required argument marked `resource = \"{kind}\"`"
            ));
        }
        if tool.name.is_empty() {
            return Err("a tool needs a name".into());
        }
        let changes_files =
            policy.marks().iter().any(|site| matches!(site.mark, Mark::File(access) if access.changes()));
        let prefix = Some(manifest.id.as_str()).filter(|_| connection.is_none_or(|terms| !terms.bare_names));
        let needs_workspace = required().any(|mark| matches!(mark, Mark::File(_)));
        let loaded = Loaded {
            timeout: tool.timeout().map_err(|error| error.to_string())?,
            resource_list,
            needs_workspace,
            takes_paths: connection.is_some(),
            has_authorized: AtomicBool::new(false),
            is_read_only: tool.annotations.read_only() && !changes_files,
            path: format!("{}/{}", manifest.id, tool.name),
            mcp_name: view::tool_name(prefix, &tool.name),
            view: OnceLock::new(),
            manifest,
            declared: tool,
            policy,
        };
        Ok(CatalogTool { provider: provider.clone(), loaded: Arc::new(loaded) })
    }
}

impl Tools {
    fn add(&mut self, tool: CatalogTool) -> Result<(), String> {
        let Loaded { path, mcp_name, .. } = &*tool.loaded;
        if let Some(other) = [path, mcp_name].into_iter().find_map(|name| self.by_name.get(name)) {
            return Err(format!(
                "{} is already called {}: rename one, or keep the prefix",
                other.path(),
                other.loaded.mcp_name
            ));
        }
        self.insert(Arc::new(tool));
        Ok(())
    }

    fn insert(&mut self, tool: Arc<CatalogTool>) {
        self.by_name
            .extend([&tool.loaded.path, &tool.loaded.mcp_name].map(|name| (name.clone(), tool.clone())));
        self.in_order.push(tool);
    }
}

fn fault(provider: &str, tool: &str, message: impl ToString) -> LoadError {
    let origin = Origin::Tool { provider: provider.into(), tool: tool.into(), pointer: String::new() };
    LoadError { message: message.to_string(), help: None, origin, expression: None, span: None }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.tools()).finish()
    }
}
