//! A context's `fs`: in the workspace itself, or by its hidden and protected paths somewhere else.

use std::{
    io::{self, Read, Write},
    path::{Component, Path},
};

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{MetadataExt, OpenOptions};
use noodle::{
    EntryKind, Stat, VirtualFs,
    hosting::{Directory, Files, FsAction, Opened, Parcel},
};
use noodle_schemas::{Access, Refusal, RefusalCode};

use super::{
    Changes, Workspace, as_io,
    changes::make_folders,
    directory::{OpenFolder, kind_of, open_regular},
    explain_io, join, refuse,
};

impl Workspace {
    /// Blocks.
    pub(crate) fn fs(&self, action: FsAction, given: &str, bytes: &[u8]) -> io::Result<Parcel> {
        let path = &self.resolve(given, access_of(action)).map_err(as_io)?.ok_or_else(outside)?;
        let exists = || self.stat(path).is_ok();
        let done = |()| Parcel::default();
        let outcome = match action {
            FsAction::Read => self.read(path).map(|bytes| Parcel { bytes, ..Parcel::default() }),
            FsAction::Stat => self.stat(path).and_then(Parcel::of),
            FsAction::List => self.list(path).and_then(Parcel::of),
            FsAction::Write if exists() => self.commit(Access::Edit, path, bytes).map(done),
            FsAction::Append if exists() => self.append(path, bytes).map(done),
            FsAction::Write | FsAction::Append => self.commit(Access::Write, path, bytes).map(done),
            FsAction::Delete => {
                self.stat(path).and_then(|_| self.commit(Access::Delete, path, bytes)).map(done)
            }
            FsAction::MakeFolder => self
                .admit(path, Access::Write, true)
                .map_err(as_io)
                .and_then(|()| make_folders(self, path))
                .map(done),
        };
        outcome.map_err(|error| explain_io(path, &error))
    }

    pub(crate) async fn fs_elsewhere(
        &self,
        files: &dyn Files,
        cwd: &Path,
        action: FsAction,
        given: &str,
        bytes: Vec<u8>,
    ) -> io::Result<Parcel> {
        let path = &by_name(cwd, given).ok_or_else(outside)?;
        let apply = async |action, bytes| {
            files.apply(action, path, bytes).await.map_err(|error| explain_io(path, &error))
        };
        let admit = |path: &str, is_folder| self.admit(path, access_of(action), is_folder).map_err(as_io);
        admit(path, matches!(action, FsAction::List | FsAction::MakeFolder))?;
        match action {
            FsAction::List => {
                let mut entries: Vec<Stat> = apply(action, bytes).await?.parse()?;
                entries.retain(|entry| admit(&entry.path, entry.kind == EntryKind::Folder).is_ok());
                entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
                Parcel::of(entries)
            }
            FsAction::Stat | FsAction::Delete => {
                let found: Stat = apply(FsAction::Stat, Vec::new()).await?.parse()?;
                admit(path, found.kind == EntryKind::Folder)?;
                if action == FsAction::Stat {
                    return Parcel::of(found);
                }
                if found.kind == EntryKind::Folder {
                    let below: Vec<Stat> = apply(FsAction::List, Vec::new()).await?.parse()?;
                    // The usual refusal would give away a hidden name.
                    if path == "."
                        || below.iter().any(|own| admit(&own.path, own.kind == EntryKind::Folder).is_err())
                    {
                        let message =
                            format!("{path:?} holds something that is hidden or protected, so it stays.");
                        return Err(as_io(Refusal::new(RefusalCode::Protected, message)));
                    }
                }
                apply(action, bytes).await
            }
            _ => apply(action, bytes).await,
        }
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let ((dir, name), mut bytes) = (self.parent(path)?, Vec::new());
        open_regular(&dir, name, path)?.take(VirtualFs::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > VirtualFs::MAX_BYTES { Err(VirtualFs::too_large()) } else { Ok(bytes) }
    }

    fn stat(&self, path: &str) -> io::Result<Stat> {
        let (dir, name) = self.parent(path)?;
        let found = dir.symlink_metadata(name)?;
        let size = if found.is_file() { found.len() } else { 0 };
        Ok(Stat { path: path.into(), kind: kind_of(found.file_type()), size, modified: found.mtime() })
    }

    fn list(&self, path: &str) -> io::Result<Vec<Stat>> {
        let mut found = Vec::new();
        self.list_below(&OpenFolder::open(self, path)?, path, &mut found)?;
        found.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    fn list_below(&self, folder: &dyn Directory, path: &str, found: &mut Vec<Stat>) -> io::Result<()> {
        for entry in folder.entries()? {
            let path = join(path, &entry.name);
            // It may have gone since, or have a name that is not UTF-8.
            found.extend(self.stat(&path));
            if found.len() > VirtualFs::MAX_ENTRIES {
                return Err(VirtualFs::too_many());
            }
            if entry.kind == EntryKind::Folder {
                self.list_below(&*folder.folder(&entry.name)?, &path, found)?;
            }
        }
        Ok(())
    }

    fn append(&self, path: &str, bytes: &[u8]) -> io::Result<()> {
        let (dir, name) = self.parent(path)?;
        let mut file =
            dir.open_with(name, OpenOptions::new().append(true).follow(FollowSymlinks::No).nonblock(true))?;
        // Through a second name, this would change a file that may be protected or outside.
        if file.metadata().is_ok_and(|found| found.is_file() && found.nlink() == 1) {
            return file.write_all(bytes);
        }
        Err(as_io(refuse(path, "is not a regular file with only one name, so nothing can be added to it.")))
    }

    /// Makes one change, as a call with one handle would.
    fn commit(&self, access: Access, path: &str, bytes: &[u8]) -> io::Result<()> {
        let (changes, handles) = Changes::open(self, &[(access, path, "")]).map_err(as_io)?;
        handles.values().try_for_each(|opened| match opened {
            Opened::New(draft) | Opened::Edit(_, draft) => draft.set(bytes),
            Opened::Entry(entry) => entry.delete(true),
            Opened::File(_) | Opened::Folder(_) => Ok(()),
        })?;
        changes.stage(self).and_then(|staged| staged.commit(self)).map_err(as_io)
    }
}

fn access_of(action: FsAction) -> Access {
    match action {
        FsAction::Delete => Access::Delete,
        _ if action.changes() => Access::Write,
        _ => Access::Read,
    }
}

/// The path from `cwd`, without `.` and `..`, unless it leads outside.
fn by_name(cwd: &Path, given: &str) -> Option<String> {
    let mut names = Vec::new();
    for part in Path::new(given).strip_prefix(cwd).unwrap_or(Path::new(given)).components() {
        match part {
            Component::Normal(name) => names.push(name.to_str().filter(|name| !name.contains('\0'))?),
            Component::ParentDir => _ = names.pop()?,
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(if names.is_empty() { ".".into() } else { names.join("/") })
}

fn outside() -> io::Error {
    as_io(Refusal::new(RefusalCode::OutsideWorkspace, "Use a path inside your workspace."))
}
