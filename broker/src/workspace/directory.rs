//! An open folder as a tool sees it: walked by descriptor, without its hidden entries.

use std::{fs::File, io, sync::Arc};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, DirEntry, FileType, OpenOptions};
use noodle::{Entry, EntryKind, hosting::Directory};
use noodle_schemas::{Access, Refusal, RefusalCode};

use super::{Workspace, as_io, explain_io, ignores::Ignores, join, refuse};

#[derive(Clone)]
pub(super) struct OpenFolder {
    workspace: Workspace,
    path: String,
    depth: usize,
    dir: Arc<Dir>,
    ignores: Arc<Ignores>,
}

impl OpenFolder {
    /// Opens a resolved path.
    pub fn open(workspace: &Workspace, path: &str) -> io::Result<Self> {
        let dir = workspace.root.dir.clone();
        let ignores = Ignores::new(".", &dir, None);
        let top = Self { workspace: workspace.clone(), path: ".".into(), depth: 0, dir, ignores };
        path.split('/').filter(|name| *name != ".").try_fold(top, |folder, name| folder.descend(name))
    }

    fn descend(&self, name: &str) -> io::Result<Self> {
        let path = join(&self.path, name);
        if self.depth >= Workspace::MAX_DEPTH {
            return Err(as_io(refuse(
                &path,
                format_args!("is more than {} folders deep.", Workspace::MAX_DEPTH),
            )));
        }
        let dir = Arc::new(self.dir.open_dir_nofollow(name)?);
        let ignores = Ignores::new(&path, &dir, Some(&self.ignores));
        Ok(Self { workspace: self.workspace.clone(), path, depth: self.depth + 1, dir, ignores })
    }

    /// The path of an entry that a tool asks for by name, if it may have it.
    fn child(&self, name: &str, is_folder: bool) -> io::Result<String> {
        if matches!(name, "" | "." | "..") || name.contains('/') {
            let message = format!("{name:?} is not the name of something in {:?}.", self.path);
            return Err(as_io(Refusal::new(RefusalCode::OutsideWorkspace, message)));
        }
        let path = join(&self.path, name);
        if self.workspace.hidden.covers_entry(&path, is_folder) {
            self.workspace.admit(&path, Access::Read, is_folder).map_err(as_io)?;
        }
        Ok(path)
    }
}

impl Directory for OpenFolder {
    fn entries(&self) -> io::Result<Vec<Entry>> {
        let mut entries = list(&self.dir).map_err(|error| explain_io(&self.path, &error))?;
        entries.retain(|entry| {
            !self
                .workspace
                .hidden
                .covers_entry(&join(&self.path, &entry.name), entry.kind == EntryKind::Folder)
        });
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn file(&self, name: &str) -> io::Result<File> {
        let path = self.child(name, false)?;
        open_regular(&self.dir, name, &path).map_err(|error| explain_io(&path, &error))
    }

    fn folder(&self, name: &str) -> io::Result<Arc<dyn Directory>> {
        let path = self.child(name, true)?;
        Ok(Arc::new(self.descend(name).map_err(|error| explain_io(&path, &error))?))
    }

    fn is_ignored(&self, name: &str, is_folder: bool) -> bool {
        name == ".git" || self.ignores.leave_out(&join(&self.path, name), is_folder)
    }
}

/// Everything in a folder, hidden or not, in the system's order.
pub(super) fn list(dir: &Dir) -> io::Result<Vec<Entry>> {
    let entry = |entry: io::Result<DirEntry>| {
        let entry = entry?;
        let kind = type_of(&entry)?;
        Ok(match entry.file_name().into_string() {
            Ok(name) => Entry { name, kind: kind_of(kind) },
            Err(name) => Entry { name: name.to_string_lossy().into_owned(), kind: EntryKind::Other },
        })
    };
    dir.entries()?.map(entry).collect()
}

/// Some file systems leave an entry's type out of the listing.
pub(super) fn type_of(entry: &DirEntry) -> io::Result<FileType> {
    let listed = entry.file_type()?;
    if listed == FileType::unknown() { Ok(entry.metadata()?.file_type()) } else { Ok(listed) }
}

pub(super) fn kind_of(kind: FileType) -> EntryKind {
    match kind {
        kind if kind.is_file() => EntryKind::File,
        kind if kind.is_dir() => EntryKind::Folder,
        kind if kind.is_symlink() => EntryKind::Link,
        _ => EntryKind::Other,
    }
}

/// Opens a regular file to read. Without `nonblock`, opening a named pipe would wait for a writer.
pub(super) fn open_regular(dir: &Dir, name: &str, path: &str) -> io::Result<File> {
    let file = dir
        .open_with(name, OpenOptions::new().read(true).follow(FollowSymlinks::No).nonblock(true))?
        .into_std();
    match file.metadata()?.file_type() {
        kind if kind.is_file() => Ok(file),
        kind if kind.is_dir() => Err(as_io(refuse(path, "is a folder. Name a file."))),
        _ => Err(as_io(refuse(path, "is a pipe, socket or device. Name a regular file."))),
    }
}
