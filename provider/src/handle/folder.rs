//! Handles to a folder and what is below it.

use std::{io, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{ReadFile, handle};
use crate::hosting::{Directory, Opened};

/// An open folder to read: a field marked `file = "folder"`. Nothing above it can be reached.
#[derive(Clone)]
pub struct Folder {
    name: String,
    directory: Arc<dyn Directory>,
}

/// A folder or one file, to read: a field marked `file = "search"`.
#[derive(Clone)]
pub enum Searchable {
    /// The path named a file.
    File(ReadFile),
    /// The path named a folder.
    Folder(Folder),
}

/// One thing in a folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// Its name in the folder.
    pub name: String,
    /// What it is.
    pub kind: EntryKind,
}

/// What an entry is. A link is not followed to find out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A pipe, socket or device, or anything whose name is not UTF-8.
    Other,
}

handle!(Folder, Folder, |name| Opened::Folder(directory) => Self { name, directory });
handle!(Searchable, Search, |name|
    Opened::File(file) => Self::File(ReadFile::new(name, file)),
    Opened::Folder(directory) => Self::Folder(Folder { name, directory }),
);

impl Folder {
    /// Its path from the workspace, for messages: `.` for the workspace itself.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path from the workspace of something in it.
    pub fn name_of(&self, entry: &str) -> String {
        if self.name == "." { entry.to_owned() } else { [&self.name, "/", entry].concat() }
    }

    /// What is in it, sorted by name, without what is hidden from the bot.
    ///
    /// # Errors
    /// When it cannot be read.
    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        self.directory.entries()
    }

    /// Opens a file below it, following no link.
    ///
    /// # Errors
    /// When there is no such regular file, or it is hidden, or the path has `..`.
    pub fn file(&self, path: &str) -> io::Result<ReadFile> {
        match path.rsplit_once('/') {
            Some((parent, name)) => self.folder(parent)?.file(name),
            None => Ok(ReadFile::new(self.name_of(path), Arc::new(self.directory.file(path)?))),
        }
    }

    /// Opens a folder below it, following no link.
    ///
    /// # Errors
    /// When there is no such folder, or it is hidden, or the path has `..`.
    pub fn folder(&self, path: &str) -> io::Result<Self> {
        path.split('/').try_fold(self.clone(), |parent, name| {
            Ok(Self { name: parent.name_of(name), directory: parent.directory.folder(name)? })
        })
    }

    /// Whether `.gitignore`, `.ignore` or git's `info/exclude`, here or higher in the workspace, leave an entry
    /// out. The broker answers, because a tool cannot read above its folder.
    pub fn is_ignored(&self, entry: &Entry) -> bool {
        self.directory.is_ignored(&entry.name, entry.kind == EntryKind::Folder)
    }
}

impl Searchable {
    /// Its path from the workspace, for messages.
    pub fn name(&self) -> &str {
        match self {
            Self::File(file) => file.name(),
            Self::Folder(folder) => folder.name(),
        }
    }
}
