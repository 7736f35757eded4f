//! One tool of a catalog.

use std::{
    fmt,
    sync::{Arc, OnceLock, atomic::AtomicBool},
    time::Duration,
};

use noodle::Provider;
use noodle_policy::ToolPolicy;
use noodle_schemas::{Manifest, ResourceList, Tool, view};

/// A tool and its compiled checks.
pub struct CatalogTool {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) loaded: Arc<Loaded>,
}

/// What does not depend on whose process serves it.
pub(crate) struct Loaded {
    pub timeout: Duration,
    pub resource_list: Option<ResourceList>,
    pub needs_workspace: bool,
    /// Someone else's server cannot take a handle, so it gets the checked path.
    pub takes_paths: bool,
    /// Whether any call has asked for a new decision, which the test kit's lints look at.
    pub has_authorized: AtomicBool,
    pub(super) is_read_only: bool,
    pub(super) manifest: Arc<Manifest>,
    pub(super) declared: Tool,
    pub(super) policy: ToolPolicy,
    pub(super) path: String,
    pub(super) mcp_name: String,
    pub(super) view: OnceLock<Tool>,
}

impl CatalogTool {
    /// Its name as `provider/tool`.
    pub fn path(&self) -> &str {
        &self.loaded.path
    }

    /// Its provider's manifest.
    pub fn manifest(&self) -> &Manifest {
        &self.loaded.manifest
    }

    /// The tool as its provider declared it, with its marks.
    pub fn declared(&self) -> &Tool {
        &self.loaded.declared
    }

    /// The tool as a model sees it, under its name in MCP.
    pub fn view(&self) -> &Tool {
        self.loaded.view.get_or_init(|| Tool {
            name: self.loaded.mcp_name.clone(),
            ..view::portable(&self.loaded.declared)
        })
    }

    /// Its name on a command line: its own, unless that has characters that a shell or a file system would mind.
    pub fn command_name(&self) -> String {
        view::tool_name(None, &self.loaded.declared.name)
    }

    /// Its checks.
    pub fn policy(&self) -> &ToolPolicy {
        &self.loaded.policy
    }

    /// Whether it says that it changes nothing, and has no mark that says otherwise.
    pub fn is_read_only(&self) -> bool {
        self.loaded.is_read_only
    }
}

impl fmt::Debug for CatalogTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.path())
    }
}
