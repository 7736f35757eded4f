//! Where a collection's documents are kept.

mod caldav;
mod folder;

use noodle::{Declared, Error, Result, Secret, SettingPath};

use crate::fail;

/// No export of a real calendar comes near it.
const MAX_BYTES: u64 = 64 << 20;

/// A resource's settings. With none, it is a private folder in the host's state.
#[derive(noodle::Args, serde::Deserialize)]
#[schemars(extend("dependentRequired" = {"username": ["url", "password"], "password": ["url", "username"]}))]
pub struct Source {
    /// A folder of `.ics` files.
    path: Option<SettingPath>,
    /// A CalDAV collection, in place of a folder.
    #[schemars(regex(pattern = "^https?://[^/@]+(/|$)"))]
    url: Option<String>,
    /// Who to sign in to it as.
    username: Option<Secret>,
    /// Their password.
    password: Option<Secret>,
}

pub(crate) enum Store {
    Folder(folder::Folder),
    CalDav(caldav::CalDav),
}

/// A document's name, and a tag that changes when it does. Without a tag it has to be read again.
pub(crate) type Tagged = (String, Option<String>);

/// A document's content, or why that cannot be had.
pub(crate) type Fetched = (Tagged, Result<Vec<u8>, String>);

/// A document as it was read. A write fails if it is no longer so.
#[derive(Clone, Copy)]
pub(crate) struct Expected<'a> {
    pub name: &'a str,
    pub tag: Option<&'a str>,
    pub bytes: &'a [u8],
}

impl Store {
    pub fn of(declared: &Declared) -> Result<Self> {
        Ok(match declared.parse()? {
            Source { path: Some(_), url: Some(_), .. } => {
                return fail(format!(
                    "The operator gave `{}` both a `path` and a `url`, and must remove one.",
                    declared.id
                ));
            }
            Source { url: Some(url), username, password, .. } => {
                Self::CalDav(caldav::CalDav::new(&url, username.zip(password))?)
            }
            Source { path: Some(path), .. } => Self::Folder(folder::Folder(path.0)),
            Source { .. } => {
                std::fs::create_dir_all(&declared.folder)?;
                Self::Folder(folder::Folder(declared.folder.clone()))
            }
        })
    }

    // These block: the collection calls them on a thread of its own, where a cancelled call cannot stop halfway.

    pub fn list(&self) -> Result<Vec<Tagged>> {
        match self {
            Self::Folder(folder) => folder.list(),
            Self::CalDav(server) => server.list(),
        }
    }

    pub fn fetch(&self, wanted: Vec<Tagged>) -> Result<Vec<Fetched>> {
        match self {
            Self::Folder(folder) => {
                Ok(wanted.into_iter().filter_map(|tagged| folder.fetch(tagged)).collect())
            }
            Self::CalDav(server) => server.fetch(&wanted),
        }
    }

    /// Adds a document under a file name that is not taken.
    pub fn create(&self, name: &str, bytes: &[u8]) -> Result<Tagged> {
        match self {
            Self::Folder(folder) => folder.create(name, bytes),
            Self::CalDav(server) => server.create(name, bytes),
        }
    }

    /// Replaces a document or, with `None`, deletes it.
    pub fn replace(&self, old: Expected, bytes: Option<&[u8]>) -> Result<()> {
        match self {
            Self::Folder(folder) => folder.replace(old, bytes),
            Self::CalDav(server) => server.replace(old, bytes),
        }
    }
}

pub(crate) fn conflict() -> Error {
    Error::new(
        "Someone has changed it since you read it, so nothing was done. Read it again for its new `version`.",
    )
}
