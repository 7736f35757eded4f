//! New content for a file. It has no name until it is published, so a call that dies leaves nothing.

use std::{
    fs::{File, Metadata, Permissions},
    hash::{BuildHasher, DefaultHasher, Hasher, RandomState},
    io::{self, Seek, Write},
    os::unix::fs::{FileExt, MetadataExt, PermissionsExt},
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, OpenOptions};
use noodle::hosting::Draft;
use parking_lot::Mutex;

use super::{Workspace, as_io, directory::open_regular, explain_io, refuse};

pub(super) struct FileDraft {
    pub path: String,
    workspace: Workspace,
    /// What the content replaces, for an edit.
    original: Option<Original>,
    content: Mutex<Content>,
}

enum Content {
    Untouched,
    Written(File),
    /// A write failed, so the file is not whole even if the tool overlooks the error.
    Broken,
    Taken,
}

struct Original {
    metadata: Metadata,
    /// File times move in ticks. For a file changed within the last one, only its bytes show a second change.
    digest: Option<u64>,
}

impl FileDraft {
    pub fn new_file(workspace: &Workspace, path: &str) -> io::Result<Self> {
        let draft = Self::empty(workspace, path, None);
        draft.verify()?;
        Ok(draft)
    }

    pub fn edit(workspace: &Workspace, path: &str) -> io::Result<(Arc<File>, Self)> {
        let (dir, name) = workspace.parent(path)?;
        let file = open_regular(&dir, name, path)?;
        let metadata = file.metadata()?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |now| now.as_secs());
        let digest =
            (now.abs_diff(metadata.ctime().unsigned_abs()) <= 2).then(|| digest(&file)).transpose()?;
        Ok((Arc::new(file), Self::empty(workspace, path, Some(Original { metadata, digest }))))
    }

    fn empty(workspace: &Workspace, path: &str, original: Option<Original>) -> Self {
        Self {
            path: path.into(),
            workspace: workspace.clone(),
            original,
            content: Mutex::new(Content::Untouched),
        }
    }

    pub fn is_new_file(&self) -> bool {
        self.original.is_none()
    }

    pub fn is_touched(&self) -> bool {
        !matches!(*self.content.lock(), Content::Untouched)
    }

    /// Ends the tool's writing, and puts the content on the disk.
    pub fn take(&self) -> io::Result<Option<File>> {
        match std::mem::replace(&mut *self.content.lock(), Content::Taken) {
            Content::Untouched | Content::Taken => Ok(None),
            Content::Broken => {
                Err(as_io(refuse(&self.path, "could not be written whole, so nothing was changed.")))
            }
            Content::Written(file) => {
                if let Some(Original { metadata, .. }) = &self.original {
                    // Only root may give a file away; anyone else's edit is theirs, as with any editor.
                    let _ = std::os::unix::fs::fchown(&file, Some(metadata.uid()), Some(metadata.gid()));
                    file.set_permissions(Permissions::from_mode(metadata.mode() & 0o777))?;
                }
                file.sync_data()?;
                Ok(Some(file))
            }
        }
    }

    /// Checks that the place is as it was: free for a new file, unchanged for an edit.
    pub fn verify(&self) -> io::Result<()> {
        let place = self.workspace.parent(&self.path);
        let Some(original) = &self.original else {
            return match place.and_then(|(dir, name)| dir.symlink_metadata(name)) {
                Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                Err(error) => Err(error),
            };
        };
        let stamp =
            |m: &Metadata| (m.dev(), m.ino(), m.len(), m.mtime(), m.mtime_nsec(), m.ctime(), m.ctime_nsec());
        let unchanged = place.and_then(|(dir, name)| {
            let file = open_regular(&dir, name, &self.path)?;
            let same_bytes = original.digest.map_or(Ok(true), |was| digest(&file).map(|is| is == was))?;
            Ok(same_bytes && stamp(&file.metadata()?) == stamp(&original.metadata))
        });
        match unchanged {
            Ok(true) => Ok(()),
            _ => Err(as_io(refuse(
                &self.path,
                "changed during the call, so it was left as it is. Read it and try again.",
            ))),
        }
    }

    /// Gives the content its name, in one step.
    pub fn publish(&self, content: &File, dir: &Dir, name: &str) -> io::Result<()> {
        if self.is_new_file() {
            match link_unnamed(content, dir, name) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {}
                linked => return linked,
            }
        }
        // No system call puts an unnamed file in another's place, so the content has a passing name.
        let passing = format!(".noodle-{:016x}", RandomState::new().hash_one(&self.path));
        let aside = self.drafts_folder().filter(|aside| link_unnamed(content, aside, &passing).is_ok());
        let named = match aside {
            Some(_) => Ok(()),
            None => link_unnamed(content, dir, &passing).or_else(|_| self.copy(content, dir, &passing)),
        };
        let from = aside.as_ref().unwrap_or(dir);
        let moved = named.and_then(|()| {
            if self.is_new_file() {
                rename_new(from, &passing, dir, name)
            } else {
                from.rename(&passing, dir, name)
            }
        });
        moved.inspect_err(|_| drop(from.remove_file(&passing)))
    }

    fn drafts_folder(&self) -> Option<Dir> {
        let folder = self.workspace.drafts.as_ref()?;
        let _ = std::fs::create_dir(folder);
        Dir::open_ambient_dir(folder, cap_std::ambient_authority()).ok()
    }

    fn copy(&self, mut content: &File, dir: &Dir, name: &str) -> io::Result<()> {
        let mut copy = dir.open_with(name, OpenOptions::new().write(true).create_new(true))?.into_std();
        if !self.is_new_file() {
            copy.set_permissions(content.metadata()?.permissions())?;
        }
        content.rewind()?;
        io::copy(&mut content, &mut copy)?;
        copy.sync_data()
    }

    fn write(&self, change: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let mut content = self.content.lock();
        let file = match std::mem::replace(&mut *content, Content::Broken) {
            Content::Untouched => self.nearest_folder().and_then(|dir| unnamed_file(&dir)),
            Content::Written(file) => Ok(file),
            Content::Broken | Content::Taken => {
                Err(io::Error::other("the call has ended, or an earlier write failed"))
            }
        };
        let written = file.and_then(|mut file| change(&mut file).map(|()| file));
        *content = Content::Written(written.map_err(|error| explain_io(&self.path, &error))?);
        Ok(())
    }

    /// The deepest folder on the way to the file that exists, which is on the file system that will hold it.
    fn nearest_folder(&self) -> io::Result<Dir> {
        let mut dir = self.workspace.root.dir.try_clone()?;
        for name in self.path.rsplit_once('/').into_iter().flat_map(|(folder, _)| folder.split('/')) {
            let Ok(below) = dir.open_dir_nofollow(name) else { break };
            dir = below;
        }
        Ok(dir)
    }
}

impl Draft for FileDraft {
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.write(|file| file.write_all(bytes))
    }

    fn set(&self, bytes: &[u8]) -> io::Result<()> {
        self.write(|file| {
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(bytes)
        })
    }
}

/// Renames, unless the new name is taken.
pub(super) fn rename_new(from_dir: &Dir, from: &str, to_dir: &Dir, to: &str) -> io::Result<()> {
    match rustix::fs::renameat_with(from_dir, from, to_dir, to, rustix::fs::RenameFlags::NOREPLACE) {
        // NFS lacks the flag, but has hard links, which never replace either.
        Err(rustix::io::Errno::INVAL) => {
            from_dir.hard_link(from, to_dir, to).and_then(|()| from_dir.remove_file(from))
        }
        renamed => Ok(renamed?),
    }
}

fn digest(file: &File) -> io::Result<u64> {
    let (mut hasher, mut buffer, mut position) = (DefaultHasher::new(), [0; 16 << 10], 0);
    loop {
        let count = file.read_at(&mut buffer, position)?;
        if count == 0 {
            return Ok(hasher.finish());
        }
        hasher.write(buffer.get(..count).unwrap_or_default());
        position += count as u64;
    }
}

#[cfg(target_os = "linux")]
fn unnamed_file(dir: &Dir) -> io::Result<File> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    match rustix::fs::openat(dir, ".", flags, Mode::from_raw_mode(0o666)) {
        Err(rustix::io::Errno::OPNOTSUPP) => tempfile::tempfile(),
        opened => Ok(opened?.into()),
    }
}

#[cfg(target_os = "linux")]
fn link_unnamed(file: &File, dir: &Dir, name: &str) -> io::Result<()> {
    let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(rustix::fs::linkat(rustix::fs::CWD, path, dir, name, rustix::fs::AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn unnamed_file(_: &Dir) -> io::Result<File> {
    tempfile::tempfile()
}

#[cfg(not(target_os = "linux"))]
fn link_unnamed(_: &File, _: &Dir, _: &str) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
