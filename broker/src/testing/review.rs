//! The test kit's snapshots and lints.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::Ordering},
};

use noodle::{Bundled, Provider};
use noodle_schemas::{Mark, Need};

use super::{TestBroker, load};
use crate::{
    CatalogTool, Profile,
    review::{ProviderRecord, lint},
};

type Pins = (PathBuf, Vec<(&'static str, String)>);

impl TestBroker {
    /// What `noodle check` would warn of, and each destructive tool that has not called `authorize` on this broker.
    /// Ask after calling them. `reviewed` names the parameters that look like paths or ids, and need no mark.
    pub fn lints(&self, reviewed: &[&str]) -> Vec<String> {
        let profile = Profile::default();
        let tools = || self.broker.catalog(&profile).tools().iter().map(Arc::as_ref);
        // The broker itself decides again before it commits a file, and at each use of what it lends.
        let is_guarded = |tool: &CatalogTool| {
            tool.loaded.has_authorized.load(Ordering::Relaxed)
                || [Need::Fs, Need::Computer, Need::Machine]
                    .iter()
                    .any(|need| tool.manifest().needs.contains_key(need))
                || tool
                    .policy()
                    .marks()
                    .iter()
                    .any(|site| matches!(site.mark, Mark::File(access) if access.changes()))
        };
        let careless = tools().filter(|tool| tool.declared().annotations.destructive() && !is_guarded(tool));
        let careless = careless.map(|tool| {
            format!(
                "{} is destructive and never called `authorize` in this test: call it just before what cannot be undone",
                tool.path()
            )
        });
        lint::of_tools(tools(), |_, name| reviewed.contains(&name)).into_iter().chain(careless).collect()
    }
}

/// The folder for a provider's snapshots, and the name and text of each.
#[track_caller]
pub fn pins(provider: impl Provider, package: &str) -> Pins {
    pins_as(provider.is_confined(), Arc::new(provider), package)
}

/// [`pins`], for a tool as it is bundled.
#[track_caller]
pub fn pins_of_bundled(bundled: Bundled, package: &str) -> Pins {
    match bundled {
        Bundled::Extension(provider) => pins_as(true, provider, package),
        Bundled::BuiltIn(provider) => pins_as(false, provider, package),
    }
}

#[track_caller]
fn pins_as(is_confined: bool, provider: Arc<dyn Provider>, package: &str) -> Pins {
    let mut record = ProviderRecord::of(&*provider, is_confined);
    record.describe(&load(provider));
    let package = Path::new(package);
    let root = package.ancestors().find(|folder| folder.join("Cargo.lock").exists()).unwrap_or(package);
    let files = record.files().into_iter().map(|([_, name], text)| (name.trim_end_matches(".snap"), text));
    (root.join("snapshots").join(&record.manifest.id), files.collect())
}

/// Pins a provider's schemas, confinement, checks and skill with insta, in `snapshots/ID/` beside `Cargo.lock`.
///
/// `assert_pinned!(bundled: …)` takes a [`Bundled`](noodle::Bundled), which says whether it will be confined.
#[macro_export]
macro_rules! assert_pinned {
    (bundled: $bundled:expr $(,)?) => {
        $crate::assert_pinned!(@ $crate::testing::pins_of_bundled($bundled, env!("CARGO_MANIFEST_DIR")))
    };
    (@ $pins:expr) => {{
        let (folder, pins) = $pins;
        let mut settings = $crate::testing::insta::Settings::clone_current();
        settings.set_snapshot_path(folder);
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let _bound = settings.bind_to_scope();
        for (name, text) in pins {
            $crate::testing::insta::assert_snapshot!(name, text);
        }
    }};
    ($provider:expr $(,)?) => {
        $crate::assert_pinned!(@ $crate::testing::pins($provider, env!("CARGO_MANIFEST_DIR")))
    };
}
