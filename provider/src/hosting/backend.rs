//! The places where a host can run a context's commands and keep its files.

use std::{io, path::PathBuf};

use super::{FsAction, Parcel};
use crate::{BotId, Command};

/// A computer: a local sandbox, a remote machine, or a stand-in. The broker has decided before it asks.
#[async_trait::async_trait]
pub trait Backend: Send + Sync {
    /// The folder in which its commands start, as they see it.
    async fn cwd(&self) -> io::Result<PathBuf>;

    /// Starts a command, for a bot or for a companion, and gives the [descriptors](Parcel::descriptors) of a process.
    /// When their socket closes, the command ends, with all that it started.
    async fn spawn(&self, owner: Option<&BotId>, command: Command) -> io::Result<Parcel>;

    /// Ends what a bot's commands have left running or, with `None`, everything.
    async fn stop(&self, owner: Option<&BotId>);

    /// Its files, unless they are the bot's workspace.
    fn files(&self) -> Option<&dyn Files> {
        None
    }
}

/// Files that are not in a workspace. The broker applies hidden and protected paths to them by name.
#[async_trait::async_trait]
pub trait Files: Send + Sync {
    /// Does as [`VirtualFs`](crate::VirtualFs) says. The path is relative, with no `..` in it; `.` is the top. Since
    /// a link could lead to another name, a path with one in it is refused.
    async fn apply(&self, action: FsAction, path: &str, bytes: Vec<u8>) -> io::Result<Parcel>;
}
