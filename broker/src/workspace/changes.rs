//! The handles of one call, and the commit that makes their changes real.

use std::{
    collections::HashMap,
    fs::{File, TryLockError},
    io,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use noodle::hosting::{Handles, Opened};
use noodle_schemas::{Access, Refusal, RefusalCode};

use super::{
    Workspace, as_io,
    departure::{Leaving, Plan},
    directory::{OpenFolder, open_regular},
    draft::{FileDraft, rename_new},
    explain, refuse,
};

/// How long a commit waits for other commits in the same workspace.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a call may change. Dropping it changes nothing.
#[derive(Default)]
pub(crate) struct Changes {
    drafts: Vec<Arc<FileDraft>>,
    departures: Vec<Arc<Leaving>>,
}

/// Changes that are on the disk, unnamed, and have the workspace's turn to be committed.
pub(crate) struct Staged {
    files: Vec<(Arc<FileDraft>, File)>,
    plans: Vec<(Arc<Leaving>, Plan)>,
    _turn: File,
}

/// A step of a commit that can be taken back when a later one fails.
enum Undo {
    Folder(Dir, String),
    File(Dir, String),
    Move { from: (Arc<Dir>, String), to: (Dir, String) },
}

impl Changes {
    /// Opens each resolved path, given with its access and the pointer to its argument.
    pub fn open(workspace: &Workspace, paths: &[(Access, &str, &str)]) -> Result<(Self, Handles), Refusal> {
        if paths.len() > Workspace::MAX_HANDLES {
            let message = format!("A call may name at most {} files. Split it.", Workspace::MAX_HANDLES);
            return Err(Refusal::new(RefusalCode::TooLarge, message));
        }
        let written = || {
            paths
                .iter()
                .filter(|(access, ..)| *access == Access::Write)
                .map(|(_, path, _)| (*path).to_owned())
        };
        let (mut changes, mut handles) = (Self::default(), HashMap::new());
        for (index, &(access, path, pointer)) in paths.iter().enumerate() {
            let also_changes = |&(other, other_path, _): &(Access, &str, &str)| {
                let below = |inner: &str, outer: &str| Path::new(inner).starts_with(outer);
                other.changes() && (below(path, other_path) || below(other_path, path))
            };
            if access.changes() && paths.iter().take(index).any(also_changes) {
                return Err(refuse(
                    path,
                    "is, holds or lies in another path that this call changes. Name separate paths.",
                )
                .at(pointer));
            }
            let opened = changes.open_one(workspace, path, access, written);
            handles.insert(
                (access, path.to_owned()),
                opened.map_err(|error| explain(path, &error).at(pointer))?,
            );
        }
        Ok((changes, handles))
    }

    fn open_one<I: Iterator<Item = String>>(
        &mut self,
        workspace: &Workspace,
        path: &str,
        access: Access,
        written: impl Fn() -> I,
    ) -> io::Result<Opened> {
        // What the path is may have changed since it was resolved, and a pattern can name only folders.
        let admit = |is_folder| workspace.admit(path, access, is_folder).map_err(as_io);
        let file = || {
            let (dir, name) = workspace.parent(path)?;
            admit(false)
                .and_then(|()| open_regular(&dir, name, path))
                .map(|file| Opened::File(Arc::new(file)))
        };
        let folder = || {
            let folder = OpenFolder::open(workspace, path)?;
            admit(true).map(|()| Opened::Folder(Arc::new(folder)))
        };
        Ok(match access {
            Access::Read => file()?,
            Access::Folder => folder()?,
            Access::Search => folder().or_else(|error| {
                if error.kind() == io::ErrorKind::NotADirectory { file() } else { Err(error) }
            })?,
            Access::Write => {
                Opened::New(push::<FileDraft>(&mut self.drafts, FileDraft::new_file(workspace, path)?))
            }
            Access::Edit => {
                let (file, draft) = FileDraft::edit(workspace, path)?;
                Opened::Edit(file, push::<FileDraft>(&mut self.drafts, draft))
            }
            Access::Move | Access::Delete => Opened::Entry(push::<Leaving>(
                &mut self.departures,
                Leaving::new(workspace, path, access, written().collect())?,
            )),
        })
    }

    /// Whether the tool left the workspace as it was.
    pub fn is_empty(&self) -> bool {
        !self.drafts.iter().any(|draft| draft.is_touched())
            && self.departures.iter().all(|entry| entry.plan().is_none())
    }

    /// Does the slow part of a commit, which shows nothing yet. Blocks.
    pub fn stage(self, workspace: &Workspace) -> Result<Staged, Refusal> {
        let mut files = Vec::new();
        for draft in self.drafts {
            let content = draft.take().map_err(|error| explain(&draft.path, &error))?;
            files.extend(content.map(|content| (draft, content)));
        }
        let plans =
            self.departures.into_iter().filter_map(|entry| entry.plan().map(|plan| (entry, plan))).collect();
        Ok(Staged { files, plans, _turn: take_turn(workspace).map_err(|error| explain(".", &error))? })
    }
}

impl Staged {
    /// Checks everything, then changes: first what can be undone, last what cannot. Blocks.
    pub fn commit(self, workspace: &Workspace) -> Result<(), Refusal> {
        workspace.check_in_place()?;
        for (draft, _) in &self.files {
            draft.verify().map_err(|error| explain(&draft.path, &error))?;
        }
        for (entry, plan) in &self.plans {
            entry.verify(workspace, plan).map_err(|error| explain(&entry.path, &error))?;
        }
        let mut undo = Vec::new();
        self.apply(workspace, &mut undo).inspect_err(|_| undo.drain(..).rev().for_each(Undo::run))
    }

    fn apply(&self, workspace: &Workspace, undo: &mut Vec<Undo>) -> Result<(), Refusal> {
        let (new, edited): (Vec<_>, Vec<_>) = self.files.iter().partition(|(draft, _)| draft.is_new_file());
        for (draft, content) in new {
            at(&draft.path, || {
                let (dir, name) = make_parents(workspace, &draft.path, undo)?;
                draft.publish(content, &dir, &name)?;
                undo.push(Undo::File(dir, name));
                Ok(())
            })?;
        }
        for (entry, plan) in &self.plans {
            let Plan::MoveTo(destination) = plan else { continue };
            at(destination, || {
                let (from_dir, from) = workspace.parent(&entry.path)?;
                let to = make_parents(workspace, destination, undo)?;
                rename_new(&from_dir, from, &to.0, &to.1)?;
                undo.push(Undo::Move { from: (from_dir, from.to_owned()), to });
                Ok(())
            })?;
        }
        for (draft, content) in edited {
            at(&draft.path, || {
                workspace.parent(&draft.path).and_then(|(dir, name)| draft.publish(content, &dir, name))
            })?;
        }
        for (entry, plan) in &self.plans {
            let Plan::Delete { recursive } = plan else { continue };
            at(&entry.path, || entry.remove(*recursive))?;
        }
        Ok(())
    }
}

impl Undo {
    /// The first failure is the one to report, so this one's own are dropped.
    fn run(self) {
        let _ = match self {
            Self::Folder(dir, name) => dir.remove_dir(name),
            Self::File(dir, name) => dir.remove_file(name),
            Self::Move { from, to } => rename_new(&to.0, &to.1, &from.0, &from.1),
        };
    }
}

fn at(path: &str, step: impl FnOnce() -> io::Result<()>) -> Result<(), Refusal> {
    step().map_err(|error| explain(path, &error))
}

fn push<T>(list: &mut Vec<Arc<T>>, item: T) -> Arc<T> {
    let item = Arc::new(item);
    list.push(item.clone());
    item
}

/// Makes a folder and those above it, unless they exist.
pub(super) fn make_folders(workspace: &Workspace, path: &str) -> io::Result<()> {
    make_parents(workspace, &format!("{path}/"), &mut Vec::new()).map(drop)
}

fn make_parents(workspace: &Workspace, path: &str, undo: &mut Vec<Undo>) -> io::Result<(Dir, String)> {
    let mut names = path.split('/');
    let last = names.next_back().unwrap_or(path);
    let mut dir = workspace.root.dir.try_clone()?;
    for name in names {
        match dir.create_dir(name) {
            Ok(()) => undo.push(Undo::Folder(dir.try_clone()?, name.to_owned())),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        dir = dir.open_dir_nofollow(name)?;
    }
    Ok((dir, last.to_owned()))
}

/// Commits in one workspace take turns, across processes too, so that of two edits at once the second sees the
/// first. The wait is bounded because anything that can read the folder can lock it.
fn take_turn(workspace: &Workspace) -> io::Result<File> {
    let folder = workspace.root.dir.open(".")?.into_std();
    let start = Instant::now();
    loop {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_micros(200))
            }
            Err(TryLockError::WouldBlock) => {
                return Err(io::Error::other("another program keeps the workspace locked"));
            }
            // NFS cannot lock a folder. The check for changes still stands there.
            Ok(()) | Err(TryLockError::Error(_)) => return Ok(folder),
        }
    }
}
