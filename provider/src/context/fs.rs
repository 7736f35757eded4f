//! The bot's files, wherever the host keeps them.

use std::{io, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    EntryKind,
    hosting::{FsAction, Lend, Parcel, Request},
};

/// The bot's files, for a provider that needs `fs`. Paths start at [`Context::cwd`](crate::Context::cwd).
///
/// Each step is decided anew, and takes effect at once. Hidden and protected paths hold, and nothing outside the
/// folder can be reached: every method fails for those, with a refusal that `?` passes on to the bot.
#[derive(Clone)]
pub struct VirtualFs(pub(crate) Arc<dyn Lend>);

/// What is at a path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    /// Its path from [`Context::cwd`](crate::Context::cwd).
    pub path: String,
    /// What it is.
    pub kind: EntryKind,
    /// A file's size in bytes, and 0 for anything else.
    pub size: u64,
    /// When it last changed, in seconds since 1970.
    pub modified: i64,
}

impl VirtualFs {
    /// The most bytes in one read or write. Larger files go through handles.
    pub const MAX_BYTES: usize = 64 << 20;
    /// The most entries in one listing.
    pub const MAX_ENTRIES: usize = 200_000;

    /// All of a file.
    ///
    /// # Errors
    /// When there is no such file, or it has more than [`MAX_BYTES`](Self::MAX_BYTES).
    pub async fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        Ok(self.ask(FsAction::Read, path, Vec::new()).await?.bytes)
    }

    /// Makes or replaces a file, in one step, with the folders above it.
    ///
    /// # Errors
    /// When something else is there.
    pub async fn write(&self, path: &str, content: impl Into<Vec<u8>>) -> io::Result<()> {
        self.ask(FsAction::Write, path, content.into()).await.map(drop)
    }

    /// Adds to the end of a file, which is made if need be.
    ///
    /// # Errors
    /// When something else is there.
    pub async fn append(&self, path: &str, content: impl Into<Vec<u8>>) -> io::Result<()> {
        self.ask(FsAction::Append, path, content.into()).await.map(drop)
    }

    /// Removes a file, or a folder with all that is in it.
    ///
    /// # Errors
    /// When nothing is there, or something in it is hidden or protected.
    pub async fn delete(&self, path: &str) -> io::Result<()> {
        self.ask(FsAction::Delete, path, Vec::new()).await.map(drop)
    }

    /// Makes a folder and those above it, unless it exists.
    ///
    /// # Errors
    /// When something else is there.
    pub async fn make_folder(&self, path: &str) -> io::Result<()> {
        self.ask(FsAction::MakeFolder, path, Vec::new()).await.map(drop)
    }

    /// Everything below a folder, at any depth, sorted by path. Links are not followed.
    ///
    /// # Errors
    /// When there is no such folder, or it holds more than [`MAX_ENTRIES`](Self::MAX_ENTRIES).
    pub async fn list(&self, path: &str) -> io::Result<Vec<Stat>> {
        self.ask(FsAction::List, path, Vec::new()).await?.parse()
    }

    /// What is at a path.
    ///
    /// # Errors
    /// When nothing is.
    pub async fn stat(&self, path: &str) -> io::Result<Stat> {
        self.ask(FsAction::Stat, path, Vec::new()).await?.parse()
    }

    /// Whether anything is at a path.
    ///
    /// # Errors
    /// When the bot may not know.
    pub async fn exists(&self, path: &str) -> io::Result<bool> {
        match self.stat(path).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            found => found.map(|_| true),
        }
    }

    #[doc(hidden)]
    pub fn too_large() -> io::Error {
        let message = format!("one read or write may have at most {} MiB", Self::MAX_BYTES >> 20);
        io::Error::new(io::ErrorKind::FileTooLarge, message)
    }

    #[doc(hidden)]
    pub fn too_many() -> io::Error {
        io::Error::other(format!("it holds more than {} entries, so list a folder in it", Self::MAX_ENTRIES))
    }

    async fn ask(&self, action: FsAction, path: &str, content: Vec<u8>) -> io::Result<Parcel> {
        if content.len() > Self::MAX_BYTES {
            return Err(Self::too_large());
        }
        self.0.lend(Request::Fs(action, path.to_owned()), content).await
    }
}
