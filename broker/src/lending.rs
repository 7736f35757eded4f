//! What a host lends to providers whose manifests ask: settings, resources, computers and companions.

mod loans;
mod memory;
mod memory_computer;

use std::{io, path::PathBuf, sync::Arc};

pub(crate) use loans::Loans;
pub use memory::MemoryLender;
pub use memory_computer::{Exited, MemoryComputer};
use noodle::{Companion, Declared, hosting::Backend};
use noodle_schemas::{BotId, Manifest, Need};
use serde_json::{Value, json};

use crate::Workspace;

/// The host's side of a context. The broker has decided before it asks, and bots read these errors.
///
/// By default there are no settings, resources or computers, and `fs` is the bot's workspace.
pub trait Lender: Send + Sync {
    /// A provider's settings.
    ///
    /// # Errors
    /// When the host cannot say.
    fn settings(&self, _provider: &Manifest) -> io::Result<Value> {
        Ok(json!({}))
    }

    /// The ids of a provider's declared resources, sorted.
    ///
    /// # Errors
    /// When the host cannot say.
    fn resources(&self, _provider: &Manifest) -> io::Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// One of them or, with `None`, the provider's own settings and folder.
    ///
    /// # Errors
    /// With [`undeclared`], when there is none.
    fn resource(&self, provider: &Manifest, id: Option<&str>) -> io::Result<Declared> {
        Err(undeclared(provider, id))
    }

    /// The program that an entitlement asks for.
    ///
    /// # Errors
    /// When it is not installed, or not to be trusted.
    fn program(&self, provider: &Manifest, need: &Need) -> io::Result<PathBuf> {
        noodle::hosting::find_program(provider, need)
    }

    /// A bot's computer for one step of a call, if the host has any. Unless `writable`, the call should change no file.
    ///
    /// # Errors
    /// When the host cannot say.
    fn computer(
        &self,
        _bot: &BotId,
        _workspace: &Workspace,
        _writable: bool,
    ) -> io::Result<Option<Arc<dyn Backend>>> {
        Ok(None)
    }

    /// A machine for a resource, which starts with its first command. The broker keeps it while it is in use.
    ///
    /// # Errors
    /// When the host has none.
    fn machine(&self, _provider: &Manifest, _resource: &Declared) -> io::Result<Arc<dyn Backend>> {
        Err(no_computers())
    }

    /// What to use in place of a provider's companion and its machine.
    fn stand_in(&self, _provider: &Manifest) -> Option<Arc<dyn Companion>> {
        None
    }
}

/// The lender of a host that has none.
impl Lender for () {}

/// The error for a resource that the bot was assigned, and that nobody has declared.
pub fn undeclared(provider: &Manifest, id: Option<&str>) -> io::Error {
    let message = match provider.resources.as_ref().zip(id) {
        Some((own, id)) => {
            format!("There is no {0} {id:?}. The operator declares it with [resources.{0}.NAME].", own.kind)
        }
        None => format!("This host keeps no resources for {}.", provider.id),
    };
    io::Error::new(io::ErrorKind::NotFound, message)
}

pub(crate) fn no_computers() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "This host has no computer to run commands on.")
}
