//! Gives the host its computers and machines: sandboxes here, or other machines over SSH.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use noodle::{ComputerSettings, Declared, Manifest, Need, hosting::Backend};
use noodle_broker::Workspace;
use noodle_host::{ConfigHost, Layout};
use noodle_sandbox::{
    DEFAULT_PATH, LocalComputer, LocalMachine, Relaunch, Sandbox, SshComputer, program_files,
};
use parking_lot::Mutex;

use crate::confinement;

pub fn lend(host: &ConfigHost, layout: &Layout) {
    host.lend_computers(Box::new(Computers { layout: layout.clone(), remote: Mutex::default() }));
}

struct Computers {
    layout: Layout,
    /// A bot's remote computer keeps its connection between calls.
    remote: Mutex<Vec<(ComputerSettings, SshComputer)>>,
}

impl noodle_host::Computers for Computers {
    fn computer(
        &self,
        settings: ComputerSettings,
        workspace: &Workspace,
        writable: bool,
    ) -> io::Result<Arc<dyn Backend>> {
        let mut remote = self.remote.lock();
        if !remote.iter().any(|(known, _)| *known == settings) {
            remote.extend(SshComputer::new(settings.clone()).map(|computer| (settings.clone(), computer)));
        }
        if let Some((_, computer)) = remote.iter().find(|(known, _)| *known == settings) {
            return Ok(Arc::new(computer.clone()));
        }
        let (layout, workspace) = (self.layout.clone(), workspace.clone());
        Ok(Arc::new(LocalComputer::new(workspace.path().to_owned(), move || {
            Ok(furnish(confinement::sandbox(&layout, Some((&workspace, writable)))?, &settings))
        })))
    }

    fn machine(&self, provider: &Manifest, resource: &Declared) -> io::Result<Arc<dyn Backend>> {
        // A companion's settings are its own. What its machine gets is in the manifest.
        let settings: ComputerSettings =
            if provider.needs.contains_key(&Need::Machine) { resource.parse()? } else { Default::default() };
        if let Some(remote) = SshComputer::lasting(settings.clone()) {
            return Ok(Arc::new(remote));
        }
        let mut sandbox = furnish(confinement::sandbox(&self.layout, None)?, &settings);
        sandbox.home = Some(resource.disk());
        for need in provider.needs.keys() {
            match need {
                Need::CompanionNetwork => sandbox.network = true,
                Need::Read(path) => {
                    sandbox.read.extend(Some(PathBuf::from(path)).filter(|path| path.exists()))
                }
                Need::Companion(_) => {
                    let program = noodle::hosting::find_program(provider, need)?;
                    sandbox.read.extend(program_files(program.as_os_str(), &[], DEFAULT_PATH.as_ref()));
                    sandbox.nests = true;
                }
                _ => {}
            }
        }
        Ok(Arc::new(LocalMachine::new(sandbox, Relaunch::new())))
    }
}

/// Adds the network and the paths of the settings. Of the operator's `PATH`, it keeps what those paths hold.
fn furnish(mut sandbox: Sandbox, settings: &ComputerSettings) -> Sandbox {
    sandbox.network = settings.network;
    sandbox.read = settings.read.iter().map(|path| path.0.clone()).collect();
    let own = std::env::var_os("PATH").unwrap_or_default();
    let is_granted = |folder: &Path| sandbox.read.iter().any(|granted| folder.starts_with(granted));
    let folders = std::env::split_paths(&own)
        .filter(|folder| is_granted(folder))
        .chain(std::env::split_paths(DEFAULT_PATH));
    let path = std::env::join_paths(folders).unwrap_or(DEFAULT_PATH.into());
    sandbox.env.insert("PATH".into(), path);
    sandbox
}
