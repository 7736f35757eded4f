//! Pins. A connection's `tools.json` is what was reviewed, and a tool that differs from it is withheld.

use std::{
    collections::HashMap,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use noodle::{Arguments, Context, Manifest, Provider, Tool, ToolResult};
use noodle_broker::{
    Status, Upstream,
    review::{ProviderRecord, Snapshot},
};
use parking_lot::Mutex;

use crate::{Layout, Problem, review::stored};

/// What a connection's folder in the snapshots holds.
#[derive(Debug, Clone)]
pub(crate) enum Pin {
    /// Nothing: it has never been used.
    None,
    Found(Arc<ProviderRecord>),
    /// The rest of the snapshot says that there was one.
    Lost(Problem),
    Damaged(Problem),
}

impl Pin {
    pub fn path(layout: &Layout, connection: &str) -> PathBuf {
        layout.snapshots().join(connection).join(ProviderRecord::TOOLS_FILE)
    }

    pub fn read(layout: &Layout, connection: &str) -> Self {
        Self::read_by(layout, connection, |path, text| Self::parse(connection, path, &text))
    }

    fn read_by(layout: &Layout, connection: &str, parse: impl FnOnce(&Path, String) -> Self) -> Self {
        let (folder, path) = (layout.snapshots(), Self::path(layout, connection));
        if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            let is_expected =
                ["checks.cel", "terms.json"].iter().any(|name| path.with_file_name(name).exists())
                    || stored::text(&folder.join(Snapshot::SETUP_FILE))
                        .is_ok_and(|text| Snapshot::setup_lists(&text, connection));
            let problem = Problem::new(format!("{} is missing", path.display()));
            return if is_expected {
                Self::Lost(problem.help("restore it, or run `noodle snapshot`"))
            } else {
                Self::None
            };
        }
        stored::text(&path).map_or_else(Self::Damaged, |text| parse(&path, text))
    }

    fn parse(connection: &str, path: &Path, text: &str) -> Self {
        match ProviderRecord::read_tools(connection, &path.to_string_lossy(), text) {
            // That of a bundled provider, whose name the connection has taken.
            Ok(record) if !record.is_connection() && record.has_manifest => Self::None,
            Ok(record) => Self::Found(Arc::new(ProviderRecord::of_server(
                connection,
                &record.manifest.instructions,
                record.tools,
            ))),
            Err(damage) => Self::Damaged(stored::problem(damage)),
        }
    }

    /// Pins a connection at its first use. Of two hosts that do so at once, the first counts.
    pub fn create(layout: &Layout, record: &ProviderRecord) -> io::Result<()> {
        let path = Self::path(layout, &record.manifest.id);
        let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
        std::fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
        record.files().iter().take(1).try_for_each(|(_, text)| file.write_all(text.as_bytes()))?;
        file.as_file().sync_all()?;
        file.persist_noclobber(path).map(drop).map_err(|error| error.error)
    }

    pub fn problem(&self) -> Option<&Problem> {
        if let Self::Lost(problem) | Self::Damaged(problem) = self { Some(problem) } else { None }
    }
}

/// The text that each connection's pin had last, so that its bots share one parse of it.
#[derive(Default)]
pub(crate) struct Pins(Mutex<HashMap<String, (String, Pin)>>);

impl Pins {
    /// As [`Pin::read`].
    pub fn read(&self, layout: &Layout, connection: &str) -> Pin {
        Pin::read_by(layout, connection, |path, text| {
            let mut parsed = self.0.lock();
            let known = parsed.remove(connection).filter(|(known, _)| *known == text);
            let pin = known.map_or_else(|| Pin::parse(connection, path, &text), |(_, pin)| pin);
            parsed.insert(connection.to_owned(), (text, pin.clone()));
            pin
        })
    }
}

/// What is said of whatever waits for review.
pub(crate) const HOW_TO_REVIEW: &str = "review it with `noodle diff`, and accept it with `noodle snapshot`";

/// How a tool differs from the one that was reviewed, if it does.
pub(crate) fn departure(pin: &ProviderRecord, tool: &Tool) -> Option<&'static str> {
    let first = pin.tools.partition_point(|pinned| pinned.name < tool.name);
    match pin.tools.get(first).filter(|pinned| pinned.name == tool.name) {
        Some(pinned) if pinned == tool => None,
        Some(_) => Some("has changed"),
        None => Some("is new"),
    }
}

/// A pin in the place of its server, for a host that only decides.
pub(crate) struct Absent(pub Arc<ProviderRecord>);

#[async_trait::async_trait]
impl Provider for Absent {
    fn manifest(&self) -> Manifest {
        self.0.manifest.clone()
    }

    fn tools(&self) -> Vec<Tool> {
        self.0.tools.clone()
    }

    async fn call(self: Arc<Self>, _tool: &str, _arguments: Arguments, _context: Context) -> ToolResult {
        ToolResult::error("This broker only decides calls, and starts no server.")
    }
}

#[async_trait::async_trait]
impl Upstream for Absent {
    fn status(&self) -> Status {
        Status::Listed
    }

    async fn start(&self) {}

    async fn close(&self) {}
}
