//! Snapshots on disk.

use std::{
    io,
    path::{Path, PathBuf},
};

use noodle_broker::review::{Damage, Files, ProviderRecord, Snapshot};

use crate::{Problem, layout::write_atomically, problem::Source};

/// What git or an editor may do to a file's text, undone.
pub fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

pub(crate) fn text(path: &Path) -> Result<String, Problem> {
    Source::read(path).map(|source| plain(&source.text))
}

/// What is wrong with a file, and what to do about it.
pub fn problem(damage: Damage) -> Problem {
    Problem::new(damage.to_string()).help(match damage.is_newer {
        true => "upgrade Noodle",
        false => "restore it, or delete it and run `noodle snapshot`",
    })
}

/// The snapshot's files in a folder, which need not exist.
///
/// # Errors
/// When one cannot be read.
pub fn read(folder: &Path) -> Result<Files, Problem> {
    let names = |folder: &Path| match folder.read_dir() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(Vec::new())
        }
        entries => entries
            .and_then(|entries| {
                entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
            })
            .map_err(|error| Problem::io(folder, &error)),
    };
    let mut paths = Vec::new();
    for name in names(folder)? {
        let below = if name.contains('.') { Vec::new() } else { names(&folder.join(&name))? };
        paths.extend(below.into_iter().map(|own| format!("{name}/{own}")).chain([name.clone()]));
    }
    let paths = paths.into_iter().filter(|path| Snapshot::has_file(path));
    paths.map(|path| text(&folder.join(&path)).map(|text| (path, text))).collect()
}

/// The files of the one provider whose folder this is, if it is one.
///
/// # Errors
/// When one cannot be read.
pub fn read_provider(folder: &Path) -> Result<Files, Problem> {
    let names = ProviderRecord::file_names().filter(|name| folder.join(name).exists());
    let own = names.map(|name| Ok((name, text(&folder.join(name))?))).collect::<Result<Vec<_>, Problem>>()?;
    // A copy of the folder may have any name.
    let named = |(_, text): &(_, String)| {
        let file: serde_json::Value = serde_json::from_str(text.get(text.find('{')?..)?).ok()?;
        Some(file.pointer("/manifest/id")?.as_str()?.to_owned())
    };
    let id = own
        .iter()
        .find_map(named)
        .unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into());
    Ok(own.into_iter().map(|(name, text)| (format!("{id}/{name}"), text)).collect())
}

/// What it takes to bring a folder up to date.
#[derive(Debug)]
pub struct Update {
    folder: PathBuf,
    /// What the folder holds.
    pub stored: Files,
    /// The files to write, and with no text those to remove, in the order to do it in.
    changes: Vec<(String, Option<String>)>,
}

impl Update {
    /// With `only`, just that provider's files are touched.
    ///
    /// # Errors
    /// When the folder cannot be read, or has a file of a newer format.
    pub fn new(folder: &Path, snapshot: &Snapshot, only: Option<&str>) -> Result<Self, Problem> {
        let (stored, mut current) = (read(folder)?, snapshot.files());
        Snapshot::refuse_newer(&stored).map_err(|damage| problem(damage.in_folder(folder.display())))?;
        // The folder may be one that other files are in, and those must stay.
        let is_ours = |path: &str| match path.split_once('/') {
            _ if path.ends_with(".snap") => false,
            Some((id, _)) => stored
                .get(&format!("{id}/{}", ProviderRecord::TOOLS_FILE))
                .is_some_and(|text| ProviderRecord::read_tools(id, path, text).is_ok()),
            None => stored.contains_key(Snapshot::SETUP_FILE),
        };
        let gone = stored.keys().filter(|path| !current.contains_key(*path) && is_ours(path));
        let gone: Vec<_> = gone.map(|path| (path.clone(), None)).collect();
        current.retain(|path, text| stored.get(path) != Some(text));
        let mut changes: Vec<_> = current.into_iter().map(|(path, text)| (path, Some(text))).collect();
        // The list of all files comes after them, so that it never names one that is not there.
        changes.sort_by_key(|(path, _)| path == Snapshot::SETUP_FILE);
        changes.extend(gone);
        changes
            .retain(|(path, _)| only.is_none_or(|id| path.split_once('/').is_some_and(|(own, _)| own == id)));
        Ok(Self { folder: folder.to_owned(), stored, changes })
    }

    /// Each file that differs, with what it holds and what it is to hold.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, Option<&String>, Option<&String>)> {
        self.changes.iter().map(|(path, text)| (self.folder.join(path), self.stored.get(path), text.as_ref()))
    }

    /// Writes and removes them.
    ///
    /// # Errors
    /// When one cannot be.
    pub fn apply(&self) -> Result<(), Problem> {
        for (path, text) in &self.changes {
            let path = self.folder.join(path);
            match text {
                Some(text) => write_atomically(&path, text, 0o666)?,
                None => {
                    std::fs::remove_file(&path).map_err(|error| Problem::io(&path, &error))?;
                    // It fails unless the folder is empty.
                    let _ = path.parent().filter(|folder| *folder != self.folder).map(std::fs::remove_dir);
                }
            }
        }
        Ok(())
    }
}
