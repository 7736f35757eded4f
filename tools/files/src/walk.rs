//! Every file below a folder, in the order of their names.

use std::{sync::Arc, vec};

use noodle::{Context, Entry, EntryKind, Folder, Result};

pub struct Walk<'a> {
    /// The folders on the way down, each with what is left of it.
    open: Vec<(Arc<Folder>, vec::IntoIter<Entry>)>,
    /// How much of a path is the way to the top folder.
    prefix: usize,
    include_ignored: bool,
    context: &'a Context,
    /// Why some folders were left out.
    pub failures: Vec<String>,
}

/// Anything but a folder.
pub struct Found {
    pub folder: Arc<Folder>,
    pub entry: Entry,
    /// Its path from the workspace.
    pub path: String,
    prefix: usize,
}

impl<'a> Walk<'a> {
    pub fn new(top: Folder, include_ignored: bool, context: &'a Context) -> Result<Self> {
        let (entries, prefix) = (top.entries()?.into_iter(), top.name_of("").len());
        Ok(Self {
            open: vec![(Arc::new(top), entries)],
            prefix,
            include_ignored,
            context,
            failures: Vec::new(),
        })
    }
}

impl Iterator for Walk<'_> {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        loop {
            let (folder, entries) = self.open.last_mut()?;
            let Some(entry) = entries.next() else {
                self.open.pop();
                continue;
            };
            if entry.name == ".git" || (!self.include_ignored && folder.is_ignored(&entry)) {
                continue;
            }
            if entry.kind != EntryKind::Folder {
                return Some(Found {
                    path: folder.name_of(&entry.name),
                    folder: folder.clone(),
                    entry,
                    prefix: self.prefix,
                });
            }
            if self.context.is_cancelled() {
                return None;
            }
            match folder.folder(&entry.name).and_then(|below| Ok((below.entries()?, below))) {
                Ok((entries, below)) => self.open.push((Arc::new(below), entries.into_iter())),
                Err(error) => self.failures.push(error.to_string()),
            }
        }
    }
}

impl Found {
    /// Its path from the folder where the walk began.
    pub fn relative_path(&self) -> &str {
        self.path.get(self.prefix..).unwrap_or_default()
    }
}

/// A last line for output that is not the whole truth.
pub fn note(failures: &[String]) -> String {
    failures
        .first()
        .map(|first| format!("[{} could not be read. The first: {first}]\n", failures.len()))
        .unwrap_or_default()
}
