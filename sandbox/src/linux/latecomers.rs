//! Covers what becomes hidden after a sandbox has started, such as a `.env` that the user then makes.
//!
//! Nothing is remembered: a path is covered if it names the same file inside as outside.

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, fs::MetadataExt},
    },
    path::Path,
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    fs::inotify::{self, CreateFlags, WatchFlags},
};

use super::{
    kernel::{Cover, cover_inside},
    overlooked::Overlooked,
    process::{Namespace, Process, State},
    watch::folder_inside,
};
use crate::{Error, Rescan, error::Doing};

/// The least time between looks. A look that takes long is made rarer, so that it costs a few percent of a core.
const INTERVAL: Duration = Duration::from_millis(500);

/// Looks for as long as the sandbox lives: now and then, and at once when something appears at the top.
pub fn follow(
    root: &Path,
    rescan: Rescan,
    namespace: &Arc<Namespace>,
    git: Weak<Overlooked>,
) -> Result<(), Error> {
    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).doing("watch the workspace")?;
    inotify::add_watch(&events, root, WatchFlags::CREATE | WatchFlags::MOVED_TO).doing_to("watch", root)?;
    let namespace = Arc::downgrade(namespace);
    let work = move || {
        let mut cost = Duration::ZERO;
        loop {
            wait(&events, INTERVAL.max(cost * 30));
            let first = match namespace.upgrade()?.state() {
                State::Running(first) if first.is_confined() => first,
                State::Ended => return Some(()),
                _ => continue,
            };
            let start = Instant::now();
            // What cannot be covered now, because it is being moved or removed, is met again next time.
            let mut covered = (rescan.0)();
            covered.retain(|path| hide(&first, path).is_ok_and(|is_new| is_new));
            if let Some(git) = git.upgrade().filter(|_| !covered.is_empty()) {
                let paths = || covered.iter().map(|path| &**path);
                let _ = git.exclude(paths()).and_then(|()| git.freeze(paths()));
            }
            cost = start.elapsed();
            thread::sleep(cost * 3);
        }
    };
    thread::Builder::new().name("sandbox-rescan".into()).spawn(work).map(drop).doing("start a thread")
}

fn wait(events: &OwnedFd, most: Duration) {
    let _ = poll(&mut [PollFd::new(events, PollFlags::IN)], Timespec::try_from(most).ok().as_ref());
    while rustix::io::read(events, &mut [0; 4096]).is_ok() {}
}

/// Tells whether it was not covered before.
fn hide(first: &Process, path: &Path) -> io::Result<bool> {
    let (outside, inside) = (fs::symlink_metadata(path)?, fs::symlink_metadata(first.view(path))?);
    if (outside.dev(), outside.ino()) != (inside.dev(), inside.ino()) || outside.is_symlink() {
        return Ok(false);
    }
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let cover = if outside.is_dir() { Cover::EmptyFolder } else { Cover::Copy(c"/dev/null".into()) };
    cover_inside(
        File::open(first.file("ns/mnt"))?,
        folder_inside(first, folder)?,
        cover,
        CString::new(name.as_bytes())?,
    )
    .map(|()| true)
}
