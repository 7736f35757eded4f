//! Moving and removing. A folder goes only if everything in it may.

use std::{io, path::Path};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use noodle::{EntryKind, hosting::Departure};
use noodle_schemas::{Access, Refusal, RefusalCode};
use parking_lot::Mutex;

use super::{
    Workspace, as_io,
    directory::{kind_of, list},
    explain_io, join, refuse,
};

pub(super) struct Leaving {
    pub path: String,
    workspace: Workspace,
    access: Access,
    kind: EntryKind,
    /// The paths that the same call may write, which are the only places to move to.
    destinations: Vec<String>,
    plan: Mutex<Option<Plan>>,
}

#[derive(Clone)]
pub(super) enum Plan {
    Delete { recursive: bool },
    MoveTo(String),
}

impl Leaving {
    pub fn new(
        workspace: &Workspace,
        path: &str,
        access: Access,
        destinations: Vec<String>,
    ) -> io::Result<Self> {
        if path == "." {
            return Err(as_io(refuse(path, "is the workspace itself, which stays where it is.")));
        }
        let (dir, name) = workspace.parent(path)?;
        let kind = kind_of(dir.symlink_metadata(name)?.file_type());
        Ok(Self {
            path: path.into(),
            workspace: workspace.clone(),
            access,
            kind,
            destinations,
            plan: Mutex::new(None),
        })
    }

    pub fn plan(&self) -> Option<Plan> {
        self.plan.lock().clone()
    }

    /// Checks a plan against what is there now, and against the hidden and protected paths of `workspace`.
    pub fn verify(&self, workspace: &Workspace, plan: &Plan) -> io::Result<()> {
        let (dir, name) = workspace.parent(&self.path)?;
        let kind = kind_of(dir.symlink_metadata(name)?.file_type());
        admit(workspace, &self.path, kind)?;
        let destination = match plan {
            Plan::MoveTo(to) if Path::new(to).starts_with(&self.path) => {
                return Err(as_io(refuse(&self.path, "cannot be moved into itself.")));
            }
            Plan::MoveTo(to) => admit(workspace, to, kind).map(|()| Some(to.as_str()))?,
            Plan::Delete { .. } => None,
        };
        if kind != EntryKind::Folder {
            return Ok(());
        }
        let folder = dir.open_dir_nofollow(name)?;
        if matches!(plan, Plan::Delete { recursive: false }) && folder.entries()?.next().is_some() {
            return Err(as_io(refuse(
                &self.path,
                "is a folder that is not empty, and the call is not recursive.",
            )));
        }
        self.verify_below(workspace, &folder, &self.path, destination, 0)
    }

    fn verify_below(
        &self,
        workspace: &Workspace,
        dir: &Dir,
        from: &str,
        to: Option<&str>,
        depth: usize,
    ) -> io::Result<()> {
        if depth > Workspace::MAX_DEPTH {
            return Err(as_io(refuse(
                &self.path,
                format_args!("goes more than {} folders deep.", Workspace::MAX_DEPTH),
            )));
        }
        for entry in list(dir)? {
            let (from, to) = (join(from, &entry.name), to.map(|to| join(to, &entry.name)));
            if entry.kind == EntryKind::Other && dir.symlink_metadata(&entry.name).is_err() {
                return Err(as_io(refuse(&from, "has a name that is not UTF-8, so it cannot be checked.")));
            }
            if counts_as_folder(entry.kind).any(|is_folder| workspace.hidden.covers_entry(&from, is_folder)) {
                // The usual refusal would give away its name.
                let message = format!(
                    "{:?} holds something that is hidden from you, so it stays. Name its entries one by one.",
                    self.path
                );
                return Err(as_io(Refusal::new(RefusalCode::Hidden, message)));
            }
            for path in [Some(&from), to.as_ref()].into_iter().flatten() {
                admit(workspace, path, entry.kind)?;
            }
            if entry.kind == EntryKind::Folder {
                self.verify_below(
                    workspace,
                    &dir.open_dir_nofollow(&entry.name)?,
                    &from,
                    to.as_deref(),
                    depth + 1,
                )?;
            }
        }
        Ok(())
    }

    pub fn remove(&self, recursive: bool) -> io::Result<()> {
        let (dir, name) = self.workspace.parent(&self.path)?;
        match self.kind {
            EntryKind::Folder if recursive => dir.remove_dir_all(name),
            EntryKind::Folder => dir.remove_dir(name),
            _ => dir.remove_file(name),
        }
    }

    fn propose(&self, plan: Plan, access: Access) -> io::Result<()> {
        if access != self.access {
            return Err(as_io(refuse(&self.path, format_args!("was not given for `{access}`."))));
        }
        self.verify(&self.workspace, &plan).map_err(|error| explain_io(&self.path, &error))?;
        *self.plan.lock() = Some(plan);
        Ok(())
    }
}

/// A link may lead to a folder, and so stand in for one: it is held to the patterns for both.
fn counts_as_folder(kind: EntryKind) -> impl Iterator<Item = bool> {
    [kind == EntryKind::Folder].into_iter().chain((kind == EntryKind::Link).then_some(true))
}

/// Refuses a path that something of this kind may not leave or come to.
fn admit(workspace: &Workspace, path: &str, kind: EntryKind) -> io::Result<()> {
    counts_as_folder(kind)
        .try_for_each(|is_folder| workspace.admit(path, Access::Write, is_folder))
        .map_err(as_io)
}

impl Departure for Leaving {
    fn kind(&self) -> EntryKind {
        self.kind
    }

    fn delete(&self, recursive: bool) -> io::Result<()> {
        self.propose(Plan::Delete { recursive }, Access::Delete)
    }

    fn move_to(&self, path: &str) -> io::Result<()> {
        if !self.destinations.iter().any(|destination| destination == path) {
            return Err(as_io(refuse(path, "is not a new path of this call.")));
        }
        self.propose(Plan::MoveTo(path.into()), Access::Move)
    }
}
