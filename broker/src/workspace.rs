//! A bot's folder, and the only way into it.
//!
//! A path is first *resolved* to a name with no links or `..` in it, which is what checks and rules see. It is
//! then *opened* one component at a time, by descriptor, following no link. So whatever is swapped in between,
//! the only thing that can open is what has that name inside the workspace.

mod changes;
mod defaults;
mod departure;
mod directory;
mod draft;
mod fs;
mod git_config;
mod ignores;
mod indirect;
mod path_set;
mod resolve;
mod survey;
#[cfg(test)]
mod tests;

use std::{
    fmt, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
pub(crate) use changes::Changes;
use noodle_schemas::{Access, Refusal, RefusalCode};
use path_set::PathSet;
pub use path_set::PatternError;
pub use survey::Survey;

/// A folder that a bot's file arguments are confined to. Clones share it.
#[derive(Clone)]
pub struct Workspace {
    root: Arc<Root>,
    hidden: Arc<PathSet>,
    protected: Arc<PathSet>,
    drafts: Option<Arc<Path>>,
}

struct Root {
    dir: Arc<Dir>,
    path: PathBuf,
    /// Its device and inode.
    identity: (u64, u64),
}

impl Workspace {
    /// The longest path, in bytes, that a call may name.
    pub const MAX_PATH_BYTES: usize = 4096;
    /// The most folders that may lie between the workspace and a file.
    pub const MAX_DEPTH: usize = 128;
    /// The most files that one call may open.
    pub const MAX_HANDLES: usize = 256;

    /// Opens a folder, or a link to one, with the default hidden and protected paths.
    ///
    /// This takes its authority from the process. Everything else goes through the folder that it opens.
    ///
    /// # Errors
    /// When the folder cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref().canonicalize()?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
        let found = rustix::fs::fstat(&dir)?;
        #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
        let identity = (found.st_dev as u64, found.st_ino as u64);
        let workspace = Self {
            root: Arc::new(Root { dir: Arc::new(dir), path, identity }),
            hidden: Arc::new(PathSet::new(&defaults::HIDDEN)),
            protected: Arc::new(PathSet::new(&defaults::PROTECTED)),
            drafts: None,
        };
        Ok(workspace.guarding_what_git_runs().guarding_link_targets())
    }

    /// Adds paths that cannot be read, listed, searched or changed, as gitignore patterns. `!` lifts one.
    ///
    /// # Errors
    /// When a pattern is malformed, or could never match.
    pub fn hiding(mut self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, PatternError> {
        self.hidden = Arc::new(self.hidden.extended(&self, patterns)?);
        Ok(self.guarding_link_targets())
    }

    /// Adds paths that cannot be made, changed, moved or removed, as gitignore patterns. `!` lifts one.
    ///
    /// # Errors
    /// When a pattern is malformed, or could never match.
    pub fn protecting(mut self, patterns: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, PatternError> {
        self.protected = Arc::new(self.protected.extended(&self, patterns)?);
        Ok(self.guarding_link_targets())
    }

    /// Hides one workspace-relative path and all below it, whatever the patterns say.
    #[must_use]
    pub fn always_hiding(mut self, path: &str) -> Self {
        Arc::make_mut(&mut self.hidden).pin(path);
        self
    }

    /// Protects one workspace-relative path and all below it, whatever the patterns say.
    #[must_use]
    pub fn always_protecting(mut self, path: &str) -> Self {
        Arc::make_mut(&mut self.protected).pin(path);
        self
    }

    /// Names a private folder for the instant in which an edit's content has a name but is not yet in place. A
    /// process that is killed just then leaves a file there, and not beside the original. The folder is made if its
    /// parent exists, and is passed over if it is on another file system.
    #[must_use]
    pub fn with_drafts_in(self, folder: &Path) -> Self {
        Self { drafts: Some(folder.into()), ..self }
    }

    /// Where the folder is, with links resolved.
    pub fn path(&self) -> &Path {
        &self.root.path
    }

    /// The folder itself, for the host's own writing, to which hidden and protected paths do not apply.
    pub fn dir(&self) -> &Dir {
        &self.root.dir
    }

    /// Whether the open folder is still the one at its path. If not, open it again: calls are refused until then.
    pub fn is_in_place(&self) -> bool {
        self.path().metadata().is_ok_and(|found| (found.dev(), found.ino()) == self.root.identity)
    }

    pub(crate) fn check_in_place(&self) -> Result<(), Refusal> {
        let moved = || {
            Refusal::new(RefusalCode::Unavailable, "Your workspace has been moved or replaced. Try again.")
        };
        if self.is_in_place() { Ok(()) } else { Err(moved()) }
    }

    /// Whether both are the same folder.
    pub(crate) fn is_at(&self, other: &Self) -> bool {
        self.path() == other.path() && self.root.identity == other.root.identity
    }

    /// Whether both hide the same paths.
    pub(crate) fn hides_as(&self, other: &Self) -> bool {
        self.hidden == other.hidden
    }

    /// Refuses a resolved path that is hidden or, for an access that changes it, protected.
    pub(crate) fn admit(&self, path: &str, access: Access, is_folder: bool) -> Result<(), Refusal> {
        if self.hidden.covers(path, is_folder) {
            let message = format!(
                "{path:?} is hidden from you. Use another path, or ask the operator for what you need."
            );
            return Err(Refusal::new(RefusalCode::Hidden, message));
        }
        if access.changes() && self.protected.covers(path, is_folder) {
            let message = format!(
                "{path:?} is protected and cannot be changed. Use another path, or ask the operator to make the change."
            );
            return Err(Refusal::new(RefusalCode::Protected, message));
        }
        Ok(())
    }

    /// Opens the folder that holds a resolved path, and gives the path's last component.
    fn parent<'p>(&self, path: &'p str) -> io::Result<(Arc<Dir>, &'p str)> {
        let mut names = path.split('/');
        let last = names.next_back().unwrap_or(path);
        let dir =
            names.try_fold(self.root.dir.clone(), |dir, name| dir.open_dir_nofollow(name).map(Arc::new))?;
        Ok((dir, last))
    }
}

impl PartialEq for Workspace {
    fn eq(&self, other: &Self) -> bool {
        self.is_at(other) && self.hidden == other.hidden && self.protected == other.protected
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workspace").field(&self.root.path).finish()
    }
}

/// The resolved path of an entry in a folder.
fn join(folder: &str, name: &str) -> String {
    if folder == "." { name.to_owned() } else { [folder, "/", name].concat() }
}

/// A refusal about the state of a path.
fn refuse(path: &str, what: impl fmt::Display) -> Refusal {
    Refusal::new(RefusalCode::File, format!("{path:?} {what}"))
}

/// Says what the system said about a path, in words that tell a model what to change.
fn explain(path: &str, error: &io::Error) -> Refusal {
    if let Some(refusal) = error.get_ref().and_then(|inner| inner.downcast_ref::<Refusal>()) {
        return refusal.clone();
    }
    match error.kind() {
        io::ErrorKind::NotFound => refuse(path, "does not exist. Paths start at the workspace."),
        io::ErrorKind::AlreadyExists => {
            refuse(path, "already exists, and this call only makes new ones. Choose another path.")
        }
        io::ErrorKind::NotADirectory => refuse(path, "needs a folder where there is something else."),
        _ => refuse(path, format_args!("cannot be used: {error}.")),
    }
}

/// Carries a refusal through an interface that speaks `io::Error`.
pub(crate) fn as_io(refusal: Refusal) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, refusal)
}

/// [`explain`], for a handle's methods.
fn explain_io(path: &str, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), explain(path, error))
}
