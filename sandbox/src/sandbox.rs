//! The description of a sandbox.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fmt,
    path::PathBuf,
    process::Command,
    sync::Arc,
};

use crate::{Error, Guard, platform};

/// Variables that name CA certificates. The files of those in `env` are readable.
pub const CERTIFICATE_VARIABLES: [&str; 7] = [
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
];

/// Variables that say how to reach the network.
pub const PROXY_VARIABLES: [&str; 8] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

/// The system's programs: the `PATH` of a sandbox whose `env` has none.
pub const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Where a sandbox has the files that are made for it.
pub(crate) const OWN_FOLDER: &str = "/run/noodle-sandbox";

/// What a confined program may reach, besides the system's programs and libraries and its own.
///
/// Every path has the same name inside as outside.
#[derive(Clone, Default)]
pub struct Sandbox {
    /// The folder to work in.
    pub workspace: Option<Workspace>,
    /// How to learn, while the program runs, what else in the workspace has become hidden.
    pub rescan: Option<Rescan>,
    /// Files, folders and sockets to read. They must exist.
    pub read: Vec<PathBuf>,
    /// Files, folders and sockets to read and change. They must exist.
    pub write: Vec<PathBuf>,
    /// Never visible, whatever else is granted.
    pub hide: Vec<PathBuf>,
    /// Not shown as part of the system, as a project in `/usr/src` would be, or of the program's own files. A grant still
    /// shows it, or part of it.
    pub veil: Vec<PathBuf>,
    /// Never writable, whatever else is granted.
    pub read_only: Vec<PathBuf>,
    /// Files that the program starts with and may change, without effect on those of the same name outside.
    /// In a `home` that is kept, each is written once.
    pub seeds: BTreeMap<PathBuf, Vec<u8>>,
    /// Whether it shares this machine's network, `localhost` included.
    pub network: bool,
    /// The whole environment, besides `HOME`, `TMPDIR`, git's settings and a default `PATH`. A `HOME` here says
    /// where the user's home folder is, in place of this process's.
    pub env: BTreeMap<OsString, OsString>,
    /// A private folder to show as the home folder, and to keep. It may be inside `hide` or `read_only`.
    /// Without one, the home folder starts empty and is thrown away.
    pub home: Option<PathBuf>,
    /// Where the program starts. The default is the workspace, or else the home folder.
    pub cwd: Option<PathBuf>,
    /// Whether it shares this process's terminal, if there is one.
    pub terminal: bool,
    /// Whether it can make sandboxes of its own, as a browser does. That would undo a workspace's protected paths,
    /// so with a workspace it cannot.
    pub nests: bool,
}

/// A folder, and the paths in it that are hidden or protected. All are absolute.
#[derive(Debug, Clone, Default)]
pub struct Workspace {
    /// The folder.
    pub root: PathBuf,
    /// Whether it can be changed.
    pub writable: bool,
    /// What cannot be read. For a link, that is what it leads to.
    pub hidden: Vec<PathBuf>,
    /// What cannot be changed, moved or removed. For a link, that is also what it leads to.
    pub protected: Vec<PathBuf>,
    /// What does not exist, and cannot be made.
    pub reserved: Vec<Reserved>,
}

/// Gives the workspace's hidden paths as they are now. It is called again and again, on a thread of its own.
#[derive(Clone)]
pub struct Rescan(pub Arc<dyn Fn() -> Vec<PathBuf> + Send + Sync>);

/// A protected path that does not exist. A placeholder stands there while the sandbox lives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reserved {
    /// The path.
    pub path: PathBuf,
    /// Whether other programs expect a folder there.
    pub is_folder: bool,
}

/// A program that is ready to start in its sandbox.
#[derive(Debug)]
pub struct Confined {
    /// Set its standard streams and nothing else, and spawn it once. The sandbox dies with the *thread* that
    /// spawns it, so use one that lasts, and not one of a pool for blocking work.
    pub command: Command,
    /// Keep this until the process has ended. Dropping it ends the process and all its children.
    pub guard: Guard,
}

impl Sandbox {
    /// Prepares a program, which is looked for on the `PATH` of `env`, and granted its own
    /// [files](crate::program_files).
    ///
    /// # Errors
    /// When this machine cannot confine it, or it or a granted path does not exist.
    pub fn command(&self, program: &OsStr, args: &[OsString]) -> Result<Confined, Error> {
        platform::confine(self, program, args)
    }

    /// The user's real home folder, at whose path the private one is shown.
    pub(crate) fn user_home(&self) -> PathBuf {
        let home = self.variable("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        home.filter(|home| home.is_absolute() && home.parent().is_some())
            .unwrap_or_else(|| "/home/sandbox".into())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str)
    }
}

impl Confined {
    /// Runs the program to its end, passing on signals, and gives its exit status: 128 + N for signal N.
    ///
    /// From then on this process no longer dies of the signals that were passed on, so it should exit soon.
    ///
    /// # Errors
    /// When it cannot be started, or its guard had to end it.
    pub fn run(self) -> Result<u8, Error> {
        platform::run(self)
    }
}

/// Leaves out the values of `env` and `seeds`, which hold secrets.
impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("workspace", &self.workspace)
            .field("read", &self.read)
            .field("write", &self.write)
            .field("network", &self.network)
            .field("env", &self.env.keys())
            .finish_non_exhaustive()
    }
}
