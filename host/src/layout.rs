//! Where the configuration, the snapshots and the private state are.

use std::{
    fs::{DirBuilder, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};

use crate::{Problem, config::Config};

pub(crate) const FOLDER: &str = ".noodle";
const FILE: &str = "noodle.toml";

const FIRST_CONFIGURATION: &str = r#"# Who may do what. A running broker follows edits; `noodle check` checks them.
version = 1

[bots.coder]
workspace = ".."  # relative to this file: the project
# hidden = ["secrets/"]       # cannot be read; added to .env and the like
# protected = ["Cargo.lock"]  # cannot be changed; added to .git, .mcp.json and the like
"#;

/// The place of one `noodle.toml`, and of what sits beside it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout {
    file: PathBuf,
}

impl Layout {
    /// The layout around a configuration file, or in a folder.
    ///
    /// # Errors
    /// When the current folder cannot be found.
    pub fn at(path: &Path) -> Result<Self, Problem> {
        // An MCP client starts its command with no shell to do this.
        let path = &from_home(path);
        let path = std::path::absolute(path).map_err(|error| Problem::io(path, &error))?;
        let file = match path.is_dir() {
            true if path.join(FILE).exists() || path.ends_with(FOLDER) => path.join(FILE),
            true => path.join(FOLDER).join(FILE),
            false => path,
        };
        Ok(Self { file })
    }

    /// The default layout for a project.
    pub fn in_project(project: &Path) -> Self {
        Self { file: project.join(FOLDER).join(FILE) }
    }

    /// The nearest `.noodle/noodle.toml` in a folder or above it.
    ///
    /// # Errors
    /// When there is none, or when someone else could have written it.
    pub fn find(start: &Path) -> Result<Self, Problem> {
        let mut found =
            start.ancestors().map(Self::in_project).filter(|layout| layout.file.symlink_metadata().is_ok());
        let nearest = found.next().ok_or_else(|| {
            Problem::new(format!("there is no {FOLDER}/{FILE} here or above"))
                .help("run `noodle init`, or pass --config PATH")
        })?;
        let doubt = |why: String| {
            Problem::new(format!("{} {why}", nearest.file.display()))
                .help("if you trust it, pass it with --config")
        };
        let (owner, me) =
            (nearest.folder().metadata().map_or(0, |found| found.uid()), rustix::process::geteuid().as_raw());
        if owner != me && owner != 0 && nearest.folder().parent() != Some(start) {
            return Err(doubt("belongs to another user".into()));
        }
        for outer in found.filter_map(|outer| Config::load(&outer).ok()) {
            if let Some((bot, _)) =
                outer.workspaces().find(|(_, workspace)| nearest.file.starts_with(workspace.path()))
            {
                return Err(doubt(format!(
                    "is in the workspace of `{bot}`, from {}, who may have written it",
                    outer.layout().file.display()
                )));
            }
        }
        Ok(nearest)
    }

    /// Writes a working configuration, unless there is one. Tells whether it did.
    ///
    /// # Errors
    /// When the files cannot be made.
    pub fn init(&self) -> Result<bool, Problem> {
        let text = match self.folder().ends_with(FOLDER) {
            true => FIRST_CONFIGURATION.to_owned(),
            // A workspace may hold its configuration only in a `.noodle` folder.
            false => FIRST_CONFIGURATION.replace(
                "\"..\"  # relative to this file: the project",
                "\"workspace\"  # relative to this file",
            ),
        };
        let create = |path: &Path, text: &str| match std::fs::File::create_new(path) {
            Ok(mut file) => file.write_all(text.as_bytes()).map(|()| true),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error),
        };
        let write = || {
            std::fs::create_dir_all(self.folder())?;
            create(&self.folder().join(".gitignore"), "/state/\n")?;
            let is_new = create(&self.file, &text)?;
            if is_new && !self.folder().ends_with(FOLDER) {
                std::fs::create_dir_all(self.folder().join("workspace"))?;
            }
            Ok(is_new)
        };
        write().map_err(|error| Problem::io(&self.file, &error))
    }

    /// `noodle.toml`.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The folder that holds it, from which its paths start.
    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new("/"))
    }

    /// Where snapshots go.
    pub fn snapshots(&self) -> PathBuf {
        self.folder().join("snapshots")
    }

    /// The private folder, which may not exist yet.
    pub fn state(&self) -> PathBuf {
        self.folder().join("state")
    }

    pub(crate) fn drafts(&self) -> PathBuf {
        self.state().join("drafts")
    }

    /// Removes what killed brokers left. A live one's draft is there for well under a second.
    pub(crate) fn sweep_drafts(&self) {
        let is_old = |draft: &std::fs::DirEntry| {
            draft
                .metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age.as_secs() > 24 * 3600))
        };
        for draft in self.drafts().read_dir().into_iter().flatten().flatten().filter(is_old) {
            let _ = std::fs::remove_file(draft.path());
        }
    }

    /// A folder in the state (or the state itself, for `""`), made if need be, that only this user can enter.
    ///
    /// # Errors
    /// When it cannot be made so.
    pub fn private(&self, name: &str) -> io::Result<PathBuf> {
        let (state, folder) = (self.state(), self.state().join(name));
        let make = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            if state.metadata()?.mode() & 0o077 != 0 {
                std::fs::set_permissions(&state, Permissions::from_mode(0o700))?;
            }
            if !state.join(".gitignore").exists() {
                std::fs::write(state.join(".gitignore"), "*\n")?;
            }
            Ok(())
        };
        make().map_err(|error: io::Error| {
            io::Error::new(error.kind(), format!("{}: {error}", folder.display()))
        })?;
        Ok(folder)
    }
}

/// A path with `~` at its start made the home folder.
pub(crate) fn from_home(path: &Path) -> PathBuf {
    let home = path.strip_prefix("~").ok().zip(std::env::home_dir());
    home.map_or_else(|| path.to_owned(), |(rest, home)| home.join(rest))
}

/// Replaces a file in one step, keeping its mode. A new one gets `mode`, less the umask.
pub(crate) fn write_atomically(path: &Path, content: &str, mode: u32) -> Result<(), Problem> {
    let write = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        std::fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        if let Ok(old) = path.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(content.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| Problem::io(path, &error))
}
