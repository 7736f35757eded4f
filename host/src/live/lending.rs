//! What the host lends to providers: the file's settings and resources, and computers.

use std::{io, path::PathBuf, sync::Arc};

use noodle::{Activation, ComputerSettings, Declared, Manifest, Need, hosting::Backend};
use noodle_broker::{BotId, Catalog, Lender, Workspace, lending::undeclared};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::ConfigHost;
use crate::config::Config;

const ESCAPED_IN_FOLDER: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// Makes computers. The host knows neither sandboxes nor SSH.
pub trait Computers: Send + Sync {
    /// A bot's computer, for one call.
    ///
    /// # Errors
    /// When the settings cannot work.
    fn computer(
        &self,
        settings: ComputerSettings,
        workspace: &Workspace,
        writable: bool,
    ) -> io::Result<Arc<dyn Backend>>;

    /// A resource's machine, not yet started.
    ///
    /// # Errors
    /// When the settings cannot work.
    fn machine(&self, provider: &Manifest, resource: &Declared) -> io::Result<Arc<dyn Backend>>;
}

impl ConfigHost {
    /// Lets providers run commands. Only the first call counts.
    pub fn lend_computers(&self, computers: Box<dyn Computers>) {
        self.computers.get_or_init(|| computers);
    }

    fn config_for_tool(&self) -> io::Result<Arc<Config>> {
        self.config()
            .map_err(|_| io::Error::other("The configuration is being edited, or is broken. Try again."))
    }
}

impl Lender for ConfigHost {
    fn settings(&self, provider: &Manifest) -> io::Result<Value> {
        self.config_for_tool()?.provider_settings(provider)
    }

    fn resources(&self, provider: &Manifest) -> io::Result<Vec<String>> {
        let config = self.config_for_tool()?;
        Ok(provider.resources.iter().flat_map(|own| config.declared(&own.kind)).map(str::to_owned).collect())
    }

    fn resource(&self, provider: &Manifest, id: Option<&str>) -> io::Result<Declared> {
        let config = self.config_for_tool()?;
        let (id, settings, folder) = match provider.resources.as_ref().zip(id) {
            Some((own, id)) => {
                let (id, settings) =
                    config.resource_settings(provider, id).ok_or_else(|| undeclared(provider, Some(id)))?;
                let [kind, name] = [&own.kind, id].map(|text| utf8_percent_encode(text, ESCAPED_IN_FOLDER));
                (id, settings?, format!("resources/{kind}/{name}"))
            }
            None => ("", config.provider_settings(provider)?, format!("providers/{}", provider.id)),
        };
        Ok(Declared { id: id.to_owned(), settings, folder: config.layout().private(&folder)? })
    }

    fn program(&self, provider: &Manifest, need: &Need) -> io::Result<PathBuf> {
        self.config_for_tool()?.admit_program(provider, ().program(provider, need)?)
    }

    fn computer(
        &self,
        bot: &BotId,
        workspace: &Workspace,
        writable: bool,
    ) -> io::Result<Option<Arc<dyn Backend>>> {
        let settings = self.config_for_tool()?.computer_settings(bot)?;
        self.computers.get().map(|computers| computers.computer(settings, workspace, writable)).transpose()
    }

    fn machine(&self, provider: &Manifest, resource: &Declared) -> io::Result<Arc<dyn Backend>> {
        match self.computers.get() {
            Some(computers) => computers.machine(provider, resource),
            None => ().machine(provider, resource),
        }
    }
}

/// `program/NAME`, for each provider that is active by such a grant and whose programs are installed.
pub(super) fn program_grants(catalog: &Catalog) -> Vec<String> {
    let mut manifests: Vec<_> = catalog.tools().iter().map(|tool| tool.manifest()).collect();
    manifests.dedup_by_key(|manifest| &manifest.id);
    let grant = |manifest: &Manifest| {
        let Activation::Granted { kind, id } = &manifest.activation else { return None };
        let mut programs = manifest.needs.keys().filter(|need| need.program_names().next().is_some());
        (kind == "program" && programs.all(|need| noodle::hosting::find_program(manifest, need).is_ok()))
            .then(|| format!("{kind}/{id}"))
    };
    manifests.into_iter().filter_map(grant).collect()
}
