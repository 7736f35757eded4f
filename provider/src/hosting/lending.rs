//! What a context asks for beyond its call's handles, in a form that can cross to another process.

use std::{
    io::{self, Write},
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Command, Manifest, Need, VirtualComputer};

/// Answers the requests of a [`Context`](crate::Context), or of a companion.
#[async_trait::async_trait]
pub trait Lend: Send + Sync {
    /// Carries out a request. `bytes` is the content for a write.
    async fn lend(&self, _request: Request, _bytes: Vec<u8>) -> io::Result<Parcel> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "This host lends nothing but handles."))
    }
}

/// One thing that a context asks for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Something done with a path of the bot's files.
    Fs(FsAction, String),
    /// A command, on the machine of a resource or else on the bot's computer.
    Spawn(Option<String>, Command),
    /// The end of everything on the machine of a resource, or else on a companion's own.
    Stop(Option<String>),
    /// The provider's settings.
    Settings,
    /// The ids of its resources that the bot has.
    Resources,
    /// The [`Declared`](crate::Declared) resource of this id.
    Resource(String),
    /// A channel to the companion of a resource, or else to the provider's one companion.
    Companion(Option<String>),
    /// Where a program is that the manifest names.
    Program(String),
}

/// What is done with a path. Each is a method of [`VirtualFs`](crate::VirtualFs).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the methods say what each does")]
pub enum FsAction {
    Read,
    Write,
    Append,
    Delete,
    MakeFolder,
    List,
    Stat,
}

/// The answer to a [`Request`].
#[derive(Debug, Default)]
pub struct Parcel {
    /// What is data.
    pub data: Value,
    /// The content of a file.
    pub bytes: Vec<u8>,
    /// A socket first, with which the loan ends. For a process, its three streams follow, which do not block.
    ///
    /// A process's socket gives its exit status as one byte, and takes a new size for its terminal as rows and
    /// columns, two big-endian bytes each.
    pub descriptors: Vec<OwnedFd>,
}

/// The lender's hold on what it has lent. Dropping it ends each loan, whoever has the descriptors by then.
#[derive(Debug, Default)]
pub struct Tethers(Vec<UnixStream>);

impl FsAction {
    /// Whether it changes anything.
    pub fn changes(self) -> bool {
        !matches!(self, Self::Read | Self::List | Self::Stat)
    }
}

impl Parcel {
    /// An answer that is only data.
    ///
    /// # Errors
    /// When it is not JSON.
    pub fn of(data: impl Serialize) -> io::Result<Self> {
        Ok(Self { data: serde_json::to_value(data)?, ..Self::default() })
    }

    /// Its data, as a type.
    ///
    /// # Errors
    /// When it is something else.
    pub fn parse<T: DeserializeOwned>(self) -> io::Result<T> {
        Ok(serde_json::from_value(self.data)?)
    }
}

impl Tethers {
    /// Holds on to the loan in a parcel, if it has one.
    ///
    /// # Errors
    /// When there are no more descriptors.
    pub fn hold(&mut self, parcel: &Parcel) -> io::Result<()> {
        let Some(tether) = parcel.descriptors.first() else { return Ok(()) };
        self.count();
        self.0.push(tether.try_clone()?.into());
        Ok(())
    }

    /// Forgets the loans that have ended, and counts the others.
    pub fn count(&mut self) -> usize {
        self.0.retain(|mut tether| tether.write(&[]).is_ok());
        self.0.len()
    }
}

impl Drop for Tethers {
    fn drop(&mut self) {
        for tether in &self.0 {
            let _ = tether.shutdown(Shutdown::Both);
        }
    }
}

/// Makes the computer that a companion runs its program on.
pub fn computer(lender: Arc<dyn Lend>) -> VirtualComputer {
    VirtualComputer { lender, machine: None }
}

/// Finds the program that an entitlement of this manifest asks for. The system's folders come before `PATH`.
///
/// # Errors
/// When it is not installed, with the command that installs it.
pub fn find_program(manifest: &Manifest, need: &Need) -> io::Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = ["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from).into_iter();
    let mut folders = folders.chain(std::env::split_paths(&path)).filter(|folder| folder.is_absolute());
    let is_program = |path: &PathBuf| {
        let mode = std::os::unix::fs::MetadataExt::mode;
        Path::metadata(path).is_ok_and(|found| found.is_file() && mode(&found) & 0o111 != 0)
    };
    let found =
        folders.find_map(|folder| need.program_names().map(|name| folder.join(name)).find(is_program));
    found.ok_or_else(|| {
        let fix =
            manifest.install.as_ref().map(|command| format!(" The operator installs it with `{command}`."));
        let name = need.program_names().next().unwrap_or_default();
        io::Error::new(
            io::ErrorKind::NotFound,
            format!("{name} is not installed.{}", fix.unwrap_or_default()),
        )
    })
}
