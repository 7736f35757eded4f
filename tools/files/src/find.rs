//! The tools that give names: `list` and `glob`.

use globset::{GlobBuilder, GlobSet};
use noodle::{Context, EntryKind, Error, Folder, Result};

use crate::{
    page::{name, page},
    walk::{Walk, note},
};

#[derive(noodle::Args, serde::Deserialize)]
pub struct List {
    /// The folder.
    #[noodle(file = "folder")]
    path: Folder,
    /// Lines of output to skip, to go on after a cut.
    skip: Option<u32>,
}

#[derive(noodle::Args, serde::Deserialize)]
pub struct Glob {
    /// The folder to start from.
    #[noodle(file = "folder")]
    path: Folder,
    /// Paths from that folder: `*.md` is in the folder itself, `**/*.{rs,toml}` at any depth.
    #[schemars(length(min = 1, max = 4096), example = &"**/*.txt")]
    pattern: String,
    /// Also look at what .gitignore and .ignore name.
    #[serde(default)]
    include_ignored: bool,
    /// Lines of output to skip, to go on after a cut.
    skip: Option<u32>,
}

impl List {
    pub fn run(self) -> Result<String> {
        let lines = self.path.entries()?.into_iter().map(|entry| {
            let suffix = match entry.kind {
                EntryKind::Folder => "/",
                EntryKind::Link => "@",
                EntryKind::File | EntryKind::Other => "",
            };
            name(&entry.name).into_owned() + suffix
        });
        Ok(page(lines, self.skip.unwrap_or(0) as usize, "The folder is empty."))
    }
}

impl Glob {
    pub fn run(self, context: &Context) -> Result<String> {
        let pattern = glob(&self.pattern)?;
        let mut walk = Walk::new(self.path, self.include_ignored, context)?;
        let lines = walk
            .by_ref()
            .filter(|found| pattern.is_match(found.relative_path()))
            .map(|found| name(&found.path).into_owned());
        Ok(page(lines, self.skip.unwrap_or(0) as usize, "No file matches.") + &note(&walk.failures))
    }
}

/// A pattern in which `*` stays within one folder.
pub fn glob(pattern: &str) -> Result<GlobSet> {
    if pattern.starts_with(['/', '!']) || pattern.split('/').any(|part| part == "..") {
        return Err(Error::new(
            "A pattern starts from `path`, so it cannot begin with `/` or `!`, or hold `..`.",
        ));
    }
    Ok(GlobSet::new([GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build()?])?)
}
