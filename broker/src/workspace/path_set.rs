//! A set of workspace paths: the defaults, the operator's patterns over them, and what no pattern can lift.
//!
//! Matching ignores case, because some file systems do.

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};

use super::Workspace;

/// A hidden or protected pattern that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the pattern {pattern:?} {problem}")]
pub struct PatternError {
    /// The pattern, as it was given.
    pub pattern: String,
    problem: String,
}

#[derive(Clone)]
pub(super) struct PathSet {
    defaults: &'static LazyLock<Gitignore>,
    patterns: Vec<String>,
    own: Gitignore,
    pinned: Vec<String>,
    folded_pins: Vec<String>,
}

impl PathSet {
    pub fn new(defaults: &'static LazyLock<Gitignore>) -> Self {
        Self {
            defaults,
            patterns: Vec::new(),
            own: Gitignore::empty(),
            pinned: Vec::new(),
            folded_pins: Vec::new(),
        }
    }

    pub fn extended(
        &self,
        workspace: &Workspace,
        patterns: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Self, PatternError> {
        let mut set = self.clone();
        for pattern in patterns {
            let pattern = pattern.as_ref();
            let fail = |problem| PatternError { pattern: pattern.to_owned(), problem };
            let line = as_gitignore_line(workspace, pattern).map_err(|problem| fail(problem.to_owned()))?;
            GitignoreBuilder::new(".")
                .allow_unclosed_class(false)
                .add_line(None, &line)
                .map_err(|error| fail(format!("is malformed: {error}")))?;
            set.patterns.push(line);
        }
        let mut builder = GitignoreBuilder::new(".");
        let added = set.patterns.iter().try_for_each(|line| builder.add_line(None, &folded(line)).map(drop));
        set.own = added.and_then(|()| builder.build()).map_err(|error| PatternError {
            pattern: set.patterns.last().cloned().unwrap_or_default(),
            problem: format!("is one too many: {error}"),
        })?;
        Ok(set)
    }

    pub fn pin(&mut self, path: &str) {
        let path = path.trim_matches('/').to_owned();
        if !self.pinned.contains(&path) {
            self.folded_pins.push(folded(&path).into_owned());
            self.pinned.push(path);
        }
    }

    /// The paths that are named one by one, from the top of the workspace, and whether each would be a folder.
    pub fn literals(&self) -> impl Iterator<Item = (&str, bool)> {
        let plain = self.patterns.iter().filter(|line| !line.contains(['*', '?', '[', '{', '!', '\\']));
        let pinned = self.pinned.iter().map(|path| (path.as_str(), Path::new(path).extension().is_none()));
        plain.map(|line| (line.trim_matches('/'), line.ends_with('/'))).chain(pinned)
    }

    /// Whether a resolved path is in the set, itself or through a folder above it.
    pub fn covers(&self, path: &str, is_folder: bool) -> bool {
        let path = folded(path);
        let folders = path.match_indices('/').filter_map(|(end, _)| Some((path.get(..end)?, true)));
        let mut by_default = false;
        for (level, is_folder) in folders.chain([(&*path, is_folder)]) {
            match self.verdict(level, is_folder) {
                Verdict::Named => return true,
                Verdict::Default => by_default = true,
                Verdict::Lifted => by_default = false,
                Verdict::Silent => {}
            }
        }
        by_default
    }

    /// [`covers`](Self::covers), for a path whose folder is known not to be covered.
    pub fn covers_entry(&self, path: &str, is_folder: bool) -> bool {
        matches!(self.verdict(&folded(path), is_folder), Verdict::Named | Verdict::Default)
    }

    /// Whether the operator, and not only a default, put this very path in the set.
    pub fn names(&self, path: &str, is_folder: bool) -> bool {
        matches!(self.verdict(&folded(path), is_folder), Verdict::Named)
    }

    fn verdict(&self, path: &str, is_folder: bool) -> Verdict {
        if path == "." {
            return Verdict::Silent;
        }
        if self.folded_pins.iter().any(|pinned| pinned == path) {
            return Verdict::Named;
        }
        match self.own.matched(path, is_folder) {
            Match::Ignore(_) => Verdict::Named,
            Match::Whitelist(_) => Verdict::Lifted,
            Match::None if self.defaults.matched(path, is_folder).is_ignore() => Verdict::Default,
            Match::None => Verdict::Silent,
        }
    }
}

impl PartialEq for PathSet {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns && self.pinned == other.pinned
    }
}

enum Verdict {
    Named,
    Default,
    Lifted,
    Silent,
}

fn folded(path: &str) -> Cow<'_, str> {
    if path.bytes().any(|b| b.is_ascii_uppercase() || !b.is_ascii()) {
        // A capital sigma has two small forms, and which one it gets depends on what follows.
        path.to_lowercase().replace('ς', "σ").into()
    } else {
        path.into()
    }
}

/// Git takes `./secrets` or `secrets\keys` without a word and matches nothing, which here would be a leak.
fn as_gitignore_line(workspace: &Workspace, pattern: &str) -> Result<String, &'static str> {
    let pattern = pattern.trim();
    let (lift, pattern) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
    let absolute = Some(Path::new(pattern)).filter(|path| path.is_absolute());
    let pattern = &match absolute.and_then(|path| workspace.strip_root(path)) {
        Some(inside) => format!("/{}{}", inside.display(), if pattern.ends_with('/') { "/" } else { "" }),
        None if absolute.is_some_and(|path| {
            path.iter().count() > 2 && Path::is_dir(&path.iter().take(3).collect::<PathBuf>())
        }) =>
        {
            return Err(
                "looks like a path outside the workspace: write it from the top of the workspace, starting with `./`",
            );
        }
        None => pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern).to_owned(),
    };
    let mut parts = pattern.trim_matches('/').split('/');
    if pattern.starts_with("~/")
        || pattern.starts_with("$HOME")
        || pattern.contains("${")
        || parts.clone().any(|part| part == "..")
    {
        return Err("leads out of the workspace: write it from the top of the workspace");
    }
    if parts.any(|part| part.is_empty() || part == ".") {
        return Err("has an empty or `.` part: write a path such as \"secrets/\", or \"*\" for everything");
    }
    if pattern.split('\\').skip(1).any(|rest| rest.starts_with(|c: char| c.is_alphanumeric() || c == '.')) {
        return Err("has a backslash: separate folders with `/`");
    }
    let escape = if pattern.starts_with('#') { "\\" } else { "" };
    Ok(format!("{lift}{escape}{pattern}"))
}
