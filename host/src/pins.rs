//! Snapshots: each provider's schemas, checks and skill as files to review. Those of a connection are also pins:
//! a tool that differs from its pin is withheld.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
};

use noodle_broker::{Catalog, Listed, listing, skill::Skill};
use noodle_schemas::Tool;
use serde::{Deserialize, Serialize};

use crate::{Layout, Problem, ServerReport, layout::write_atomically};

const VERSION: u32 = 1;
const TOOLS: &str = "tools.json";

/// A provider as it describes itself, before the operator's terms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    version: u32,
    pub instructions: String,
    pub tools: Vec<Tool>,
}

impl Pin {
    pub fn path(layout: &Layout, provider: &str) -> PathBuf {
        layout.snapshots().join(provider).join(TOOLS)
    }

    pub fn read(path: &Path) -> Result<Option<Self>, Problem> {
        let broken = |why: String| {
            Problem::new(format!("{}: {why}", path.display())).help("restore it, or run `noodle snapshot`")
        };
        match std::fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(broken(error.to_string())),
            Ok(text) => match serde_json::from_str::<Self>(&text)
                .map_err(|error| broken(error.to_string()))?
            {
                pin if pin.version == VERSION => Ok(Some(pin)),
                pin => {
                    Err(broken(format!("it has version {}, and this Noodle reads {VERSION}", pin.version)))
                }
            },
        }
    }

    /// Why a tool is not the one that was reviewed.
    pub fn objection(&self, tool: &Tool) -> Option<String> {
        let how = match self.tools.iter().find(|pinned| pinned.name == tool.name) {
            Some(pinned) if pinned == tool => return None,
            Some(_) => "has changed",
            None => "is new",
        };
        Some(format!(
            "it {how} since the snapshot: review it with `noodle snapshot --check`, and accept it with `noodle snapshot`"
        ))
    }
}

/// The text of each file, by its path in the snapshots folder.
#[derive(Debug, Default)]
pub struct Snapshot(BTreeMap<PathBuf, String>);

/// A file that is not as a [`Snapshot`] has it.
#[derive(Debug)]
pub struct Difference {
    /// Its path.
    pub path: PathBuf,
    /// What it holds.
    pub stored: String,
    /// What it would hold.
    pub current: String,
}

impl Snapshot {
    /// Adds the providers of a catalog, and the servers behind it.
    pub fn add(&mut self, catalog: &Catalog, servers: &[ServerReport]) {
        for provider in Listed::group(catalog.tools()) {
            let folder = Path::new(&provider.manifest.id);
            let checks: Vec<_> =
                provider.tools.iter().map(|tool| listing::checks(tool.path(), tool.policy())).collect();
            let Skill { text, references, .. } = Skill::of(&provider);
            self.0.insert(folder.join("checks.cel"), checks.join("\n"));
            self.0.insert(
                folder.join("skill.md"),
                references.into_values().fold(text, |all, page| all + "\n" + &page),
            );
            let tools = provider.tools.iter().map(|tool| tool.declared().clone()).collect();
            self.pin(&provider.manifest.id, &provider.manifest.instructions, tools);
        }
        for server in servers.iter().filter(|server| server.is_up()) {
            self.pin(&server.name, &server.instructions, server.listed.clone());
        }
    }

    fn pin(&mut self, provider: &str, instructions: &str, tools: Vec<Tool>) {
        let pin = Pin { version: VERSION, instructions: instructions.to_owned(), tools };
        // A reviewer must see what a description hides in invisible characters.
        let lines = format!("{:#}", serde_json::json!(pin))
            .lines()
            .map(|line| format!("{}\n", noodle_schemas::visible(line)))
            .collect();
        self.0.insert(Path::new(provider).join(TOOLS), lines);
    }

    /// Keeps one provider's files.
    pub fn keep_only(&mut self, provider: &str) {
        self.0.retain(|path, _| path.starts_with(provider));
    }

    /// The files in a folder that differ.
    pub fn differences(&self, folder: &Path) -> Vec<Difference> {
        let difference = |(path, current): (&PathBuf, &String)| {
            let path = folder.join(path);
            let stored = std::fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
            (stored != *current).then(|| Difference { path, stored, current: current.clone() })
        };
        self.0.iter().filter_map(difference).collect()
    }

    /// Writes the files that differ, and gives their paths.
    ///
    /// # Errors
    /// When one cannot be written.
    pub fn write(&self, folder: &Path) -> Result<Vec<PathBuf>, Problem> {
        self.differences(folder)
            .into_iter()
            .map(|file| write_atomically(&file.path, &file.current, 0o666).map(|()| file.path))
            .collect()
    }
}
