//! Decides what a running call may borrow. Each request is checked against the manifest and the current facts.

use std::{io, path::PathBuf, sync::Arc};

use noodle::{
    Command, Need,
    hosting::{Backend, FsAction, Lend, Parcel, Request, Tethers},
};
use noodle_schemas::{Mark, Refusal, RefusalCode};
use parking_lot::Mutex;

use super::{Gathered, Running};
use crate::{Profile, Workspace, lending::no_computers, workspace::as_io};

/// How many commands one call may have running on the bot's computer.
const MAX_COMMANDS: usize = 64;

/// What a call has of its bot's computer.
pub(super) struct Workplace {
    cwd: PathBuf,
    /// Dropped when the call ends, which ends its commands.
    pub commands: Mutex<Option<Tethers>>,
}

#[async_trait::async_trait]
impl Lend for Running {
    async fn lend(&self, request: Request, bytes: Vec<u8>) -> io::Result<Parcel> {
        let profile = self.allowed().await?;
        let (tool, lender) = (&self.checked.tool, self.broker.host().lender());
        let manifest = tool.manifest();
        let is_assigned = |id: &str| {
            let facts = Gathered::only(&profile);
            manifest.resources.as_ref().is_some_and(|own| tool.policy().is_assigned(&own.kind, id, &facts))
        };
        match request {
            Request::Fs(action, path) => self.fs(&profile, action, path, bytes).await,
            Request::Spawn(None, command) => self.spawn(&profile, command).await,
            Request::Settings => Parcel::of(lender.settings(manifest)?),
            Request::Resources => Parcel::of(Vec::from_iter(
                lender.resources(manifest)?.into_iter().filter(|id| is_assigned(id)),
            )),
            Request::Resource(id) => {
                if tool.loaded.resource_list.is_none() || !is_assigned(&id) {
                    self.check_named(Some(&id))?;
                }
                Parcel::of(lender.resource(manifest, Some(&id))?)
            }
            Request::Program(name) => {
                let is_it = |need: &Need| {
                    matches!(need, Need::Program(_)) && need.program_names().any(|own| own == name)
                };
                Parcel::of(lender.program(manifest, self.entitlement(&format!("program:{name}"), is_it)?)?)
            }
            Request::Stop(None) => Err(denied("Only the machine of a resource can be stopped.")),
            Request::Spawn(ref id, _) | Request::Stop(ref id) | Request::Companion(ref id) => {
                self.borrow(id.clone(), request).await
            }
        }
    }
}

impl Running {
    /// Finds the bot's computer, for a provider that needs it, and gives its folder.
    pub(super) async fn prepare_workplace(&self) -> io::Result<PathBuf> {
        let needs = &self.checked.tool.manifest().needs;
        if !needs.contains_key(&Need::Fs) && !needs.contains_key(&Need::Computer) {
            return Ok(PathBuf::new());
        }
        let (_, cwd) = self.computer(&*self.allowed().await?).await?;
        let commands = Mutex::new(Some(Tethers::default()));
        Ok(self.workplace.get_or_init(|| Workplace { cwd, commands }).cwd.clone())
    }

    /// The bot's computer as its permissions now have it, and the folder of that.
    async fn computer(&self, profile: &Profile) -> io::Result<(Option<Arc<dyn Backend>>, PathBuf)> {
        let (workspace, writable) = (workspace_of(profile)?, !self.checked.tool.is_read_only());
        let backend = self.broker.host().lender().computer(&self.checked.bot, workspace, writable)?;
        let cwd = match &backend {
            Some(backend) => backend.cwd().await?,
            None => workspace.path().to_owned(),
        };
        if self.workplace.get().is_some_and(|first| first.cwd != cwd) {
            return Err(denied("Your computer or workspace has changed. Call again."));
        }
        Ok((backend, cwd))
    }

    async fn allowed(&self) -> io::Result<Arc<Profile>> {
        self.check_not_ended().map_err(as_io)?;
        self.checked.decide_again(&self.broker).await.map_err(as_io)
    }

    fn entitlement(&self, name: &str, is_it: impl Fn(&Need) -> bool) -> io::Result<&Need> {
        let found = self.checked.tool.manifest().needs.keys().find(|need| is_it(need));
        found.ok_or_else(|| {
            denied(format!(
                "This tool's manifest does not ask for `{name}`. Its author adds that to `needs`."
            ))
        })
    }

    fn workplace(&self, need: &Need) -> io::Result<&Workplace> {
        self.entitlement(&need.to_string(), |own| own == need)?;
        self.workplace.get().ok_or_else(no_computers)
    }

    /// Only a resource that the broker verified, or no resource for a provider that has none.
    fn check_named(&self, id: Option<&str>) -> io::Result<()> {
        let is_named = match (&self.checked.tool.manifest().resources, id) {
            (Some(own), Some(id)) => {
                self.checked.values_of(&Mark::Resource { kind: own.kind.clone() }).contains(&id)
            }
            (resources, id) => resources.is_none() && id.is_none(),
        };
        let refusal = || {
            Refusal::new(
                RefusalCode::NotAssigned,
                "The tool asked for a resource that this call does not name.",
            )
        };
        if is_named { Ok(()) } else { Err(as_io(refusal())) }
    }

    async fn fs(
        &self,
        profile: &Profile,
        action: FsAction,
        path: String,
        bytes: Vec<u8>,
    ) -> io::Result<Parcel> {
        let (workplace, workspace) = (self.workplace(&Need::Fs)?, workspace_of(profile)?.clone());
        if action.changes() && self.checked.tool.is_read_only() {
            return Err(denied("This tool says that it is read-only, so it cannot change files."));
        }
        match self.computer(profile).await?.0.as_ref().and_then(|backend| backend.files()) {
            Some(files) => workspace.fs_elsewhere(files, &workplace.cwd, action, &path, bytes).await,
            None => tokio::task::spawn_blocking(move || workspace.fs(action, &path, &bytes)).await?,
        }
    }

    async fn spawn(&self, profile: &Profile, command: Command) -> io::Result<Parcel> {
        let Workplace { commands, .. } = self.workplace(&Need::Computer)?;
        if commands.lock().as_mut().is_some_and(|running| running.count() >= MAX_COMMANDS) {
            return Err(denied(format!("A call may run at most {MAX_COMMANDS} commands at once.")));
        }
        let parcel = self
            .computer(profile)
            .await?
            .0
            .ok_or_else(no_computers)?
            .spawn(Some(&self.checked.bot), command)
            .await?;
        commands.lock().as_mut().ok_or_else(|| denied("The call has ended."))?.hold(&parcel)?;
        Ok(parcel)
    }

    async fn borrow(&self, id: Option<String>, request: Request) -> io::Result<Parcel> {
        match request {
            Request::Companion(_) => {
                self.entitlement("companion:NAME", |need| matches!(need, Need::Companion(_)))?
            }
            _ => self.entitlement("machine", |need| *need == Need::Machine)?,
        };
        self.check_named(id.as_deref())?;
        let borrower = self.broker.borrow(&self.checked.bot, &self.checked.tool, id).await?;
        // A loss just before the bot became a user would otherwise go unnoticed.
        if let Err(refusal) = self.allowed().await {
            self.broker.reclaim().await;
            return Err(refusal);
        }
        match request {
            Request::Spawn(_, command) => borrower.spawn(command).await,
            Request::Stop(_) => borrower.stop().await,
            _ => borrower.channel(),
        }
    }
}

fn workspace_of(profile: &Profile) -> io::Result<&Workspace> {
    let none = || {
        as_io(Refusal::new(RefusalCode::OutsideWorkspace, "This tool needs a workspace, and you have none."))
    };
    profile.workspace.as_ref().ok_or_else(none)
}

fn denied(message: impl Into<String>) -> io::Error {
    as_io(Refusal::new(RefusalCode::Denied, message))
}
