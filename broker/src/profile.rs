//! What one bot may do at one moment.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use noodle_policy::{IdSet, ToolPattern};
use noodle_schemas::Activation;

use crate::{Catalog, CatalogTool, Workspace};

/// A bot's permissions. The default has nothing, and so sees only tools that are always active and need no files.
#[derive(Debug, Clone, Default)]
pub struct Profile {
    /// Its resources, by kind.
    pub assignments: BTreeMap<String, Arc<IdSet>>,
    /// What it has been granted: a provider's id, or the `KIND/ID` of an activation.
    pub grants: BTreeSet<String>,
    /// Its files.
    pub workspace: Option<Workspace>,
    /// Providers and tools that it does not get.
    pub without: Vec<ToolPattern>,
    /// Providers and tools of which it gets only the read-only ones.
    pub read_only: Vec<ToolPattern>,
    /// Its tools and rules, for a host that changes them while it runs. Otherwise the broker's.
    pub catalog: Option<Catalog>,
}

impl Profile {
    /// The kind under which a host lists the bot's conversations, so that a provider can be active by
    /// `assigned:conversation`. Checks and resource lists do not rely on it: they ask the host each time.
    pub const CONVERSATION: &str = "conversation";

    /// Sets the resources of one kind. `*` in an id stands for one or more letters, digits, `.`, `_` or `-`.
    #[must_use]
    pub fn assign(mut self, kind: &str, ids: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.assignments.insert(kind.to_owned(), Arc::new(ids.into_iter().collect()));
        self
    }

    /// Adds a grant.
    #[must_use]
    pub fn grant(mut self, grant: &str) -> Self {
        self.grants.insert(grant.to_owned());
        self
    }

    /// Sets the workspace.
    #[must_use]
    pub fn workspace(self, workspace: Workspace) -> Self {
        Self { workspace: Some(workspace), ..self }
    }

    /// Whether a provider with this id and activation is active for the bot.
    pub fn activates(&self, provider: &str, activation: &Activation) -> bool {
        match activation {
            Activation::Always => true,
            Activation::Assigned { kind } => self.assignments.get(kind).is_some_and(|ids| !ids.is_empty()),
            Activation::Granted { kind, id } => {
                self.grants.contains(provider) || self.grants.contains(&format!("{kind}/{id}"))
            }
        }
    }

    pub(crate) fn sees(&self, tool: &CatalogTool) -> bool {
        self.activates(&tool.manifest().id, &tool.manifest().activation)
            && (self.workspace.is_some() || !tool.loaded.needs_workspace)
            && !names(&self.without, tool)
            && (tool.is_read_only() || !self.may_only_read(tool))
    }

    pub(crate) fn may_only_read(&self, tool: &CatalogTool) -> bool {
        names(&self.read_only, tool)
    }
}

fn names(patterns: &[ToolPattern], tool: &CatalogTool) -> bool {
    patterns.iter().any(|pattern| pattern.matches(&tool.manifest().id, &tool.declared().name))
}
