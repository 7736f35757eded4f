//! Keeps mounts in force when a path is replaced from outside, as editors and `git config` do.
//!
//! A mount is on a file, not on its name: the kernel drops it when another file is renamed over that one. A file
//! is then covered again. Whatever cannot be ends the sandbox.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::{CString, OsStr},
    fs::{self, File},
    io,
    mem::MaybeUninit,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use rustix::{
    event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll},
    fs::{
        Mode, OFlags,
        inotify::{self, CreateFlags, ReadFlags, WatchFlags},
    },
    io::{Errno, retry_on_intr},
};

use super::{
    descriptor::is_at,
    kernel::{Cover, cover_inside},
    layout::Guarded,
    process::{Namespace, Process, State},
};
use crate::{Error, error::Doing};

/// How long a protected file may be absent, as it is while some editors save.
const GRACE: Duration = Duration::from_millis(250);
const RETRY: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };

#[derive(Debug)]
pub struct Watch {
    stop: Arc<OwnedFd>,
    lost: Arc<OnceLock<PathBuf>>,
    thread: Option<JoinHandle<()>>,
}

impl Watch {
    pub fn start(
        guarded: BTreeMap<PathBuf, Guarded>,
        namespace: Arc<Namespace>,
    ) -> Result<Option<Self>, Error> {
        if guarded.is_empty() {
            return Ok(None);
        }
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK);
        let events = events.doing("watch the workspace (see `sysctl fs.inotify.max_user_instances`)")?;
        let mut folders = HashMap::new();
        for folder in guarded.keys().filter_map(|path| path.parent()).filter(|folder| folder.is_dir()) {
            let changes = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
            folders.insert(
                inotify::add_watch(&events, folder, changes).doing_to("watch", folder)?,
                folder.into(),
            );
        }
        let stop = Arc::new(eventfd(0, EventfdFlags::CLOEXEC).doing("watch the workspace")?);
        let lost = Arc::new(OnceLock::new());
        let mut watcher = Watcher {
            events,
            stop: Arc::clone(&stop),
            folders,
            guarded,
            changed: BTreeMap::new(),
            namespace,
        };
        let report = Arc::clone(&lost);
        let thread = thread::Builder::new().name("sandbox-watch".into()).spawn(move || {
            if let Err(path) = watcher.run() {
                report.get_or_init(|| path);
                watcher.namespace.end();
            }
        });
        Ok(Some(Self { stop, lost, thread: Some(thread.doing("start a thread")?) }))
    }

    pub fn lost(&self) -> Option<&Path> {
        self.lost.get().map(PathBuf::as_path)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if rustix::io::write(&self.stop, &1_u64.to_ne_bytes()).is_ok() {
            self.thread.take().map(JoinHandle::join);
        }
    }
}

struct Watcher {
    events: OwnedFd,
    stop: Arc<OwnedFd>,
    folders: HashMap<i32, PathBuf>,
    guarded: BTreeMap<PathBuf, Guarded>,
    /// What waits to be covered again, and since when.
    changed: BTreeMap<PathBuf, Instant>,
    namespace: Arc<Namespace>,
}

impl Watcher {
    /// Runs until it is stopped, or gives the path that it cannot keep guarded.
    fn run(&mut self) -> Result<(), PathBuf> {
        while self.wait().map_err(|_| self.guarded.keys().next().cloned().unwrap_or_default())? {
            if self.changed.is_empty() {
                continue;
            }
            match self.namespace.state() {
                State::Ended => break,
                State::Running(first) if first.is_confined() => self.repair(&first)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Notes what has changed, and says whether to go on.
    fn wait(&mut self) -> io::Result<bool> {
        let mut sources = [PollFd::new(&self.stop, PollFlags::IN), PollFd::new(&self.events, PollFlags::IN)];
        retry_on_intr(|| poll(&mut sources, (!self.changed.is_empty()).then_some(&RETRY)))?;
        let [stop, _] = sources.map(|source| source.revents());
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        loop {
            let event = match reader.next() {
                Err(Errno::AGAIN) => return Ok(stop.is_empty()),
                event => event?,
            };
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                return Err(io::ErrorKind::QuotaExceeded.into());
            }
            let place = self.folders.get(&event.wd()).zip(event.file_name());
            let path = place.map(|(folder, name)| folder.join(OsStr::from_bytes(name.to_bytes())));
            if let Some(path) = path.filter(|path| self.guarded.contains_key(path)) {
                self.changed.entry(path).or_insert_with(Instant::now);
            }
        }
    }

    fn repair(&mut self, first: &Process) -> Result<(), PathBuf> {
        for (path, since) in std::mem::take(&mut self.changed) {
            let guarded = self.guarded.get(&path).copied().unwrap_or(Guarded::Fixed);
            match cover(first, &path, guarded).map_err(|error| error.kind()) {
                Ok(()) => {}
                Err(io::ErrorKind::NotFound) if guarded == Guarded::HiddenFile && !path.exists() => {}
                Err(io::ErrorKind::NotFound) if since.elapsed() < GRACE => {
                    self.changed.insert(path, since);
                }
                Err(_) => return Err(path),
            }
        }
        Ok(())
    }
}

fn cover(first: &Process, path: &Path, guarded: Guarded) -> io::Result<()> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    if guarded == Guarded::Fixed || !fs::symlink_metadata(path)?.is_file() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let name = CString::new(name.as_bytes())?;
    let source = if guarded == Guarded::HiddenFile { c"/dev/null".into() } else { name.clone() };
    cover_inside(File::open(first.file("ns/mnt"))?, folder_inside(first, folder)?, Cover::Copy(source), name)
}

/// The program can rearrange its scratch folders, so the path inside must be shown to be the one outside.
pub fn folder_inside(first: &Process, folder: &Path) -> io::Result<OwnedFd> {
    let inside =
        File::from(rustix::fs::open(first.view(folder), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?);
    if is_at(&inside, folder) { Ok(inside.into()) } else { Err(io::ErrorKind::Unsupported.into()) }
}
