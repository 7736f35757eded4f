//! A bot's computer on this machine: a new sandbox around its workspace for each command.

use std::{ffi::OsString, io, path::PathBuf, sync::Arc};

use noodle::{
    BotId, Command,
    hosting::{Backend, Parcel},
};

use super::{process, tag_of, tagged, words};
use crate::{Confined, Sandbox};

/// Runs each command in a sandbox of its own, which ends with it.
pub struct LocalComputer {
    cwd: PathBuf,
    describe: Arc<dyn Fn() -> io::Result<Sandbox> + Send + Sync>,
}

impl LocalComputer {
    /// `describe` is called before each command, and may block. Its sandbox must show `cwd`.
    pub fn new(cwd: PathBuf, describe: impl Fn() -> io::Result<Sandbox> + Send + Sync + 'static) -> Self {
        Self { cwd, describe: Arc::new(describe) }
    }
}

#[noodle::async_trait]
impl Backend for LocalComputer {
    async fn cwd(&self) -> io::Result<PathBuf> {
        Ok(self.cwd.clone())
    }

    async fn spawn(&self, owner: Option<&BotId>, command: Command) -> io::Result<Parcel> {
        let (command, describe, cwd) =
            (tagged(command, tag_of("local", owner)), self.describe.clone(), self.cwd.clone());
        let start = move || {
            // The variables are set inside. What a sandbox is granted follows its own, which must not be the tool's.
            let variables = command.env.iter().map(|(name, value)| format!("{name}={value}"));
            let words: Vec<OsString> = variables.chain(words(&command)?).map(Into::into).collect();
            let sandbox = Sandbox { cwd: Some(cwd), ..describe()? };
            let Confined { command: confined, guard } =
                sandbox.command("/usr/bin/env".as_ref(), &words).map_err(io::Error::other)?;
            process::start(confined, command.terminal, move |_| drop(guard))
        };
        tokio::task::spawn_blocking(start).await?
    }

    async fn stop(&self, _: Option<&BotId>) {}
}
