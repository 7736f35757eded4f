//! The broker's side of [`Context`] and the handles. Tool authors need nothing here.
//!
//! These traits carry no authority of their own: whoever implements one supplies the files.

mod backend;
mod lending;

use std::{collections::HashMap, fs::File, io, path::PathBuf, sync::Arc};

pub use backend::{Backend, Files};
pub use lending::{FsAction, Lend, Parcel, Request, Tethers, computer, find_program};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Access, Arguments, BotId, Context, Entry, Progress, Refusal, Result, VirtualFs};

/// What stands behind a [`Context`].
#[async_trait::async_trait]
pub trait Supervisor: Lend {
    /// Who is calling.
    fn bot(&self) -> &BotId;
    /// Decides the call again.
    async fn authorize(&self) -> Result<(), Refusal>;
    /// Passes progress on.
    fn progress(&self, progress: Progress);
    /// Passes a question on.
    async fn elicit(&self, request: Value) -> Result<Value>;
    /// Fires when the call ends.
    fn cancellation(&self) -> &CancellationToken;
    /// A value that each of the call's blocking threads keeps until it is done.
    fn busy(&self) -> Box<dyn Send> {
        Box::new(())
    }
}

/// New content that takes effect only if the call succeeds.
pub trait Draft: Send + Sync {
    /// Adds bytes at the end.
    ///
    /// # Errors
    /// When they cannot be stored.
    fn append(&self, bytes: &[u8]) -> io::Result<()>;

    /// Makes these bytes the whole content.
    ///
    /// # Errors
    /// When they cannot be stored.
    fn set(&self, bytes: &[u8]) -> io::Result<()>;
}

/// An open folder. A `name` is one path component, and links are never followed.
pub trait Directory: Send + Sync {
    /// What is in it, by name, without hidden entries.
    ///
    /// # Errors
    /// When it cannot be read.
    fn entries(&self) -> io::Result<Vec<Entry>>;

    /// Opens a regular file in it.
    ///
    /// # Errors
    /// When there is none, or it is hidden.
    fn file(&self, name: &str) -> io::Result<File>;

    /// Opens a folder in it.
    ///
    /// # Errors
    /// When there is none, or it is hidden.
    fn folder(&self, name: &str) -> io::Result<Arc<dyn Directory>>;

    /// Whether the workspace's ignore files leave out this entry.
    fn is_ignored(&self, name: &str, is_folder: bool) -> bool;
}

/// An entry that leaves its place only if the call succeeds.
pub trait Departure: Send + Sync {
    /// What it is.
    fn kind(&self) -> crate::EntryKind;

    /// Plans its removal, with what is below it if `recursive`.
    ///
    /// # Errors
    /// When it is a folder that cannot go as asked.
    fn delete(&self, recursive: bool) -> io::Result<()>;

    /// Plans its move to a path that the same call may write.
    ///
    /// # Errors
    /// When it cannot go there.
    fn move_to(&self, path: &str) -> io::Result<()>;
}

/// What the broker opened for one marked path.
#[derive(Clone)]
pub enum Opened {
    /// For `read`, and for `search` on a file.
    File(Arc<File>),
    /// For `write`.
    New(Arc<dyn Draft>),
    /// For `edit`: the file as it is, and what will replace it.
    Edit(Arc<File>, Arc<dyn Draft>),
    /// For `folder`, and for `search` on a folder.
    Folder(Arc<dyn Directory>),
    /// For `move` and `delete`.
    Entry(Arc<dyn Departure>),
}

/// What was opened for a call, by access and path.
pub type Handles = HashMap<(Access, String), Opened>;

/// Makes the context of a call.
pub fn context(supervisor: Arc<dyn Supervisor>, cwd: PathBuf) -> Context {
    Context { fs: VirtualFs(supervisor.clone()), computer: computer(supervisor.clone()), cwd, supervisor }
}

/// The result of a call whose tool panicked, or whose process ended. What it said then may hold anything, and goes
/// only to standard error.
pub fn crashed() -> crate::ToolResult {
    crate::ToolResult::error("The tool crashed. It may have done some of its work.")
}

/// What stands behind a context, for passing a call on to another process.
pub fn supervisor(context: &Context) -> &Arc<dyn Supervisor> {
    &context.supervisor
}

/// What was opened for a call, for passing it on to another process.
pub fn handles(arguments: &Arguments) -> &Handles {
    &arguments.handles
}

/// Makes the arguments of a call, with what was opened for each access and path in them.
pub fn arguments(value: Arc<Value>, handles: Handles) -> Arguments {
    Arguments { value, handles }
}
