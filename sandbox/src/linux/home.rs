//! Prepares a home folder that is kept between runs, in which the last run may have left anything.

use std::{ffi::OsStr, io, os::fd::OwnedFd, path::Path};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, mkdirat, openat, statat, symlinkat, unlinkat};

use super::{
    descriptor::{create_new, open_exactly, unless_there},
    layout::{Layout, Mount},
};
use crate::{Error, error::Doing};

/// Makes the links, seeds and mount points in it. bubblewrap could, but would follow a link left in the way.
pub fn furnish(layout: &mut Layout) -> Result<(), Error> {
    let mut done = Vec::new();
    for (path, mount) in &layout.mounts {
        let Some((shown_at, Mount::Home(home))) = path.parent().and_then(|folder| layout.mount_of(folder))
        else {
            continue;
        };
        let inside = path.strip_prefix(shown_at).unwrap_or(path);
        place(home, inside, mount).doing_to("prepare", &home.join(inside))?;
        if matches!(mount, Mount::Link(_) | Mount::Seed(_)) {
            done.push(path.clone());
        }
    }
    layout.mounts.retain(|path, _| !done.contains(path));
    Ok(())
}

fn place(home: &Path, inside: &Path, mount: &Mount) -> io::Result<()> {
    let mut folder = open_exactly(home, OFlags::PATH)?;
    let mut names = inside.iter();
    let Some(last) = names.next_back() else { return Ok(()) };
    for name in names {
        remove_link(&folder, name)?;
        unless_there(mkdirat(&folder, name, Mode::RWXU))?;
        folder = openat(
            &folder,
            name,
            OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
    }
    remove_link(&folder, last)?;
    match mount {
        Mount::Link(target) => unless_there(symlinkat(target, &folder, last)).map(drop),
        Mount::Seed(content) => create_new(&folder, last, 0o600, content),
        _ => Ok(()),
    }
}

fn remove_link(folder: &OwnedFd, name: &OsStr) -> io::Result<()> {
    let found = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW);
    if found.is_ok_and(|found| FileType::from_raw_mode(found.st_mode).is_symlink()) {
        unlinkat(folder, name, AtFlags::empty())?;
    }
    Ok(())
}
