//! Opens workspaces, and refuses every layout in which a bot could rewrite its own permissions.

use std::path::{Path, PathBuf};

use noodle_broker::{PatternError, Workspace};
use toml::Spanned;

use super::{Bot, Config, File};
use crate::{
    Layout, Problem,
    layout::{FOLDER, from_home},
    problem::Source,
};

impl Config {
    pub(super) fn open_workspace(&self, bot: &Bot) -> Result<Option<Workspace>, Problem> {
        let Some(written) = &bot.workspace else {
            return match bot.hidden.first().or(bot.protected.first()) {
                Some(pattern) => Err(self
                    .at(pattern, "this bot has no workspace to apply this in")
                    .help("add `workspace = \"..\"`")),
                None => Ok(None),
            };
        };
        let path = self.existing(written)?;
        let mut workspace = Workspace::open(&path)
            .map_err(|error| self.at(written, format!("{}: {error}", path.display())))?;
        workspace = workspace.with_drafts_in(&self.layout.drafts());
        let root = workspace.path().to_owned();
        if [self.layout.state(), self.layout.snapshots()].iter().any(|own| root.starts_with(real(own))) {
            return Err(self
                .at(written, "this workspace is in Noodle's own state or snapshots")
                .help("choose another folder"));
        }
        let own = [self.layout.file().to_owned(), self.layout.snapshots(), self.layout.state()];
        for inside in own.iter().flat_map(|own| ways_to(own)).filter_map(|place| relative(&root, &place)) {
            let Some(end) = inside.split('/').position(|name| name == FOLDER) else {
                let message = format!(
                    "this workspace holds the configuration, through `{inside}`, so the bot could rewrite its own permissions"
                );
                return Err(self.at(written, message).help(format!(
                    "keep the configuration in a `{FOLDER}` folder, or outside the workspace"
                )));
            };
            workspace =
                workspace.always_protecting(&inside.split('/').take(end + 1).collect::<Vec<_>>().join("/"));
        }
        if let Some(state) = relative(&root, &real(&self.layout.state())) {
            workspace = workspace.always_hiding(&state);
        }
        let texts = |patterns: &[Spanned<String>]| {
            patterns.iter().map(|pattern| pattern.get_ref().clone()).collect::<Vec<_>>()
        };
        let bad_pattern = |error: PatternError| {
            let place =
                bot.hidden.iter().chain(&bot.protected).find(|pattern| *pattern.get_ref() == error.pattern);
            self.at(place.unwrap_or(written), error.to_string())
        };
        workspace
            .hiding(texts(&bot.hidden))
            .and_then(|workspace| workspace.protecting(texts(&bot.protected)))
            .map(Some)
            .map_err(bad_pattern)
    }

    /// A bot could swap the inner folder for a link, and so choose what the other bot reaches.
    pub(super) fn overlapping_workspaces(&self) -> Vec<Problem> {
        let problem = |(name, bot): (&Spanned<String>, &Bot)| {
            let written = bot.workspace.as_ref()?;
            let ways = ways_to(&self.existing(written).ok()?);
            let holds =
                |workspace: &Workspace| ways.iter().any(|way| relative(workspace.path(), way).is_some());
            let (outer, _) = self.workspaces().find(|(_, workspace)| holds(workspace))?;
            let message = format!(
                "the workspace of `{}` is, or is reached through, a path in that of `{outer}`",
                name.get_ref()
            );
            Some(self.at(written, message).help("give them the same folder, or separate ones"))
        };
        self.file.bots.iter().filter_map(problem).collect()
    }
}

/// Where each workspace is, without the work of loading the whole configuration.
///
/// # Errors
/// When the file cannot be read.
pub fn workspace_folders(layout: &Layout) -> Result<Vec<PathBuf>, Problem> {
    let file: File = Source::read(layout.file())?.parse()?;
    let written = file.bots.values().filter_map(|bot| bot.workspace.as_ref());
    Ok(written
        .filter_map(|own| layout.folder().join(from_home(own.get_ref().as_ref())).canonicalize().ok())
        .collect())
}

/// A path with its links resolved, as far as it exists.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => real(parent).join(name),
        None => path.to_owned(),
    })
}

/// Where a path really is, and where each link is that leads there. Whoever can change one of these chooses it.
pub(super) fn ways_to(path: &Path) -> Vec<PathBuf> {
    let (mut ways, mut left) = (vec![real(path)], vec![path.to_owned()]);
    while let Some(path) = left.pop().filter(|_| ways.len() < 64) {
        for link in path.ancestors() {
            let (Ok(target), Some(parent), Some(name)) = (link.read_link(), link.parent(), link.file_name())
            else {
                continue;
            };
            ways.push(real(parent).join(name));
            left.push(real(parent).join(target));
        }
    }
    ways
}

/// The path from `root` to something strictly inside it.
fn relative(root: &Path, path: &Path) -> Option<String> {
    Some(path.strip_prefix(root).ok()?.to_string_lossy().into_owned()).filter(|inside| !inside.is_empty())
}
