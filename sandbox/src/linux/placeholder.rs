//! Stand-ins for protected paths that do not exist, since only what exists can be mounted on.
//!
//! A placeholder is known by its sticky bit, so a later run can clear up after one that was killed, with no
//! record kept anywhere. Each sandbox that uses it holds a shared lock on it, and the last one removes it.

use std::{
    ffi::OsStr,
    fs::{self, File, Metadata, Permissions},
    io::{self, Read},
    os::{
        fd::OwnedFd,
        unix::fs::{MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, unlinkat};

use super::descriptor::{create_new, is_at, open_exactly, unless_there};
use crate::program::name_of;

const STICKY: u32 = 0o1000;
/// Each attempt fails only if another sandbox removes the placeholder at that very moment.
const ATTEMPTS: usize = 100;

/// The placeholders that one sandbox holds, folders before what is in them.
#[derive(Debug, Default)]
pub struct Placeholders(Vec<(PathBuf, File)>);

impl Placeholders {
    /// Makes sure that something stays at `path`, which has no link in it.
    pub fn hold(&mut self, path: &Path, is_folder: bool) -> io::Result<()> {
        for _ in 0..ATTEMPTS {
            match self.try_hold(path, is_folder) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                held => return held,
            }
        }
        Err(io::ErrorKind::ResourceBusy.into())
    }

    fn try_hold(&mut self, path: &Path, is_folder: bool) -> io::Result<()> {
        let is_real = fs::symlink_metadata(path).is_ok_and(|found| !is_placeholder(&found));
        if is_real || self.0.iter().any(|(held, _)| held == path) {
            return Ok(());
        }
        self.try_hold(path.parent().ok_or(io::ErrorKind::InvalidInput)?, true)?;
        let (folder, name) = open_parent(path)?;
        if is_folder {
            unless_there(mkdirat(&folder, name, Mode::from(STICKY | 0o755)))?;
        } else {
            create_new(&folder, name, STICKY | 0o644, content(path).as_bytes())?;
        }
        let file = File::from(open_exactly(path, OFlags::RDONLY | OFlags::NONBLOCK)?);
        file.lock_shared()?;
        if !is_at(&file, path) {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.0.push((path.into(), file));
        Ok(())
    }

    /// Those that hold no other. What is made in a folder that is only the way to one is real work.
    pub fn leaves(&self) -> impl Iterator<Item = &Path> {
        let all = || self.0.iter().map(|(path, _)| &**path);
        all().filter(move |path| all().all(|other| other.parent() != Some(path)))
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        // Two sandboxes that end together would each keep the other from a folder, unless both let go first.
        for (_, file) in &self.0 {
            let _ = file.unlock();
        }
        for (path, file) in self.0.iter().rev() {
            // What cannot be removed now is still a placeholder to the next run.
            let _ = release(path, file);
        }
    }
}

fn release(path: &Path, mut file: &File) -> io::Result<()> {
    // Whoever removes the last placeholder in a folder removes the folder, and must not find it locked by us.
    let mut entries = path.read_dir().into_iter().flatten().flatten();
    if entries.any(|entry| entry.metadata().is_ok_and(|found| is_placeholder(&found))) {
        return Ok(());
    }
    file.try_lock()?;
    let found = file.metadata()?;
    if !is_at(file, path) || !is_placeholder(&found) {
        return Ok(());
    }
    let is_unused = if found.is_dir() {
        path.read_dir()?.next().is_none()
    } else {
        let mut held = Vec::new();
        Read::take(&mut file, 64).read_to_end(&mut held)?;
        held.is_empty() || held == content(path).as_bytes()
    };
    if is_unused {
        let (folder, name) = open_parent(path)?;
        unlinkat(folder, name, if found.is_dir() { AtFlags::REMOVEDIR } else { AtFlags::empty() })?;
    } else {
        // Someone has put it to use, so it is theirs.
        file.set_permissions(Permissions::from_mode(found.mode() & 0o6777))?;
    }
    file.unlock()
}

/// Shared folders such as `/tmp` are sticky too, but others can write to them.
fn is_placeholder(found: &Metadata) -> bool {
    found.mode() & (STICKY | 0o022) == STICKY && (found.is_file() || found.is_dir())
}

fn open_parent(path: &Path) -> io::Result<(OwnedFd, &OsStr)> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok((open_exactly(folder, OFlags::PATH)?, name))
}

/// What says "nothing is set" to the programs that read the file.
fn content(path: &Path) -> &'static str {
    match name_of(path) {
        "commondir" => "./\n",
        ".mcp.json" | "mcp.json" => "{\"mcpServers\": {}}\n",
        name if name.ends_with(".json") || name.ends_with(".jsonc") => "{}\n",
        _ => "",
    }
}

/// For a protected path that has gone since it was listed, as another sandbox's placeholder does.
pub fn is_usually_folder(path: &Path) -> bool {
    let name = name_of(path);
    path.extension().is_none()
        && !name.ends_with("rc")
        && !["commondir", "config", ".gitmodules"].contains(&name)
}
