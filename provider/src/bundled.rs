//! How a tool that comes with the `noodle` program wants to be run.

use std::sync::Arc;

use crate::Provider;

/// What a bundled tool's crate gives from its function `bundled`.
#[derive(Clone)]
pub enum Bundled {
    /// In a confined process of its own for each bot, with only the entitlements that it declares.
    Extension(Arc<dyn Provider>),
    /// Inside the host, where a credential or a bot's identity must stay.
    BuiltIn(Arc<dyn Provider>),
}

impl Bundled {
    /// An [`Extension`](Self::Extension).
    pub fn extension(provider: impl Provider) -> Self {
        Self::Extension(Arc::new(provider))
    }

    /// A [`BuiltIn`](Self::BuiltIn).
    pub fn built_in(provider: impl Provider) -> Self {
        Self::BuiltIn(Arc::new(provider))
    }
}
