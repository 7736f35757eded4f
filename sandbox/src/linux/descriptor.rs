//! Files by descriptor, for places where a confined process can swap a name for a link.

use std::{
    ffi::OsStr,
    fs::{self, File, Metadata},
    io::{self, Write},
    os::{
        fd::OwnedFd,
        unix::fs::{FileExt, MetadataExt},
    },
    path::Path,
};

use rustix::{
    fs::{CWD, MemfdFlags, Mode, OFlags, ResolveFlags, memfd_create, openat, openat2},
    io::Errno,
};

use crate::{Error, error::Doing};

/// Opens a path in which nothing is a link, whatever has been swapped since it was resolved.
pub fn open_exactly(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(openat2(CWD, path, flags | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)?)
}

/// Makes a file, unless something has that name.
pub fn create_new(folder: &OwnedFd, name: &OsStr, mode: u32, content: &[u8]) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let file = unless_there(openat(folder, name, flags, Mode::from(mode)))?;
    file.map_or(Ok(()), |file| File::from(file).write_all(content))
}

/// What was made, or nothing if something was there already.
pub fn unless_there<T>(made: rustix::io::Result<T>) -> io::Result<Option<T>> {
    match made {
        Err(Errno::EXIST) => Ok(None),
        made => Ok(Some(made?)),
    }
}

/// Whether the path names this very file.
pub fn is_at(file: &File, path: &Path) -> bool {
    let identity = |found: io::Result<Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
    identity(fs::symlink_metadata(path)).is_some_and(|there| Some(there) == identity(file.metadata()))
}

pub fn in_memory(content: &[u8]) -> Result<File, Error> {
    let file = memfd_create("noodle-sandbox", MemfdFlags::CLOEXEC).map(File::from).map_err(io::Error::from);
    file.and_then(|file| file.write_all_at(content, 0).map(|()| file)).doing("make a file in memory")
}
