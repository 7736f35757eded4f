//! The processes of a sandbox, seen from outside.

use std::{
    fs::{self, File},
    os::{
        fd::OwnedFd,
        unix::{
            fs::{FileExt, MetadataExt},
            process::ExitStatusExt,
        },
    },
    path::{Path, PathBuf},
    process::ExitStatus,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    io::retry_on_intr,
    process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal},
};
use serde_json::Value;

use super::descriptor::in_memory;
use crate::{Error, error::Doing};

/// A sandbox's processes, found through the note that bubblewrap writes when it starts them.
#[derive(Debug)]
pub struct Namespace {
    info: File,
}

pub enum State {
    NotStarted,
    /// With its first process, whose end is the end of them all.
    Running(Process),
    Ended,
}

/// One process, which a later one with its number cannot be taken for.
pub struct Process {
    id: Pid,
    handle: OwnedFd,
}

/// As a shell gives it: 128 + N for signal N.
pub fn exit_status(status: ExitStatus) -> u8 {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

impl Namespace {
    pub fn new() -> Result<Self, Error> {
        in_memory(&[]).map(|info| Self { info })
    }

    /// Where bubblewrap is to write its note.
    pub fn info(&self) -> Result<OwnedFd, Error> {
        self.info.try_clone().map(Into::into).doing("copy a descriptor")
    }

    pub fn state(&self) -> State {
        let mut note = vec![0; 1024];
        let length = self.info.read_at(&mut note, 0).unwrap_or(0);
        note.truncate(length);
        let Ok(note) = serde_json::from_slice::<Value>(&note) else { return State::NotStarted };
        let number = |key| note.get(key).and_then(Value::as_u64);
        let first = number("child-pid").and_then(|id| Process::open(id.try_into().ok()?));
        let is_ours = |first: &Process| {
            fs::metadata(first.file("ns/pid")).is_ok_and(|found| Some(found.ino()) == number("pid-namespace"))
        };
        first.filter(is_ours).map_or(State::Ended, State::Running)
    }

    /// The program itself, once it has been started.
    pub fn program(&self) -> Option<Process> {
        let State::Running(first) = self.state() else { return None };
        let parent = first.id.to_string();
        let mut ids = fs::read_dir("/proc")
            .ok()?
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.find_map(|id| {
            let process = Process::open(id)?;
            (process.status("PPid")? == parent && process.status("NSpid")?.ends_with("\t2"))
                .then_some(process)
        })
    }

    /// Kills every process, and waits until they are gone.
    pub fn end(&self) {
        if let State::Running(first) = self.state() {
            first.signal(Signal::KILL);
            let _ = retry_on_intr(|| poll(&mut [PollFd::new(&first.handle, PollFlags::IN)], None));
        }
    }
}

impl Process {
    fn open(id: i32) -> Option<Self> {
        let id = Pid::from_raw(id)?;
        Some(Self { id, handle: pidfd_open(id, PidfdFlags::empty()).ok()? })
    }

    /// A process that has ended needs no signal.
    pub fn signal(&self, signal: Signal) {
        let _ = pidfd_send_signal(&self.handle, signal);
    }

    pub fn is_stopped(&self) -> bool {
        self.status("State").is_some_and(|state| state.starts_with('T'))
    }

    /// bubblewrap gives up its capabilities once every mount is made.
    pub fn is_confined(&self) -> bool {
        self.status("CapPrm").is_some_and(|held| held.bytes().all(|digit| digit == b'0'))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.id).into()
    }

    /// How to reach, from outside, what an absolute path means to this process.
    pub fn view(&self, path: &Path) -> PathBuf {
        self.file("root").join(path.strip_prefix("/").unwrap_or(path))
    }

    fn status(&self, field: &str) -> Option<String> {
        let status = fs::read(self.file("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(":\t")).map(Into::into)
    }
}
