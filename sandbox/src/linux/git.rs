//! What `git commit` needs inside: the user's name, and the repository of a linked worktree.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use super::{
    layout::{Layout, Mount},
    system,
};
use crate::{Error, program::head, sandbox::OWN_FOLDER};

/// The user's settings that are carried in. None is a credential, and none runs a program.
const CARRIED: &str =
    r"^((user|author|committer)\.(name|email)|init\.defaultbranch|core\.(autocrlf|excludesfile))$";

/// A workspace whose repository is somewhere else.
pub struct Worktree {
    pointer: PathBuf,
    pub own: PathBuf,
    pub common: PathBuf,
}

impl Worktree {
    pub fn of(root: &Path) -> Option<Self> {
        let pointer = root.canonicalize().ok()?.join(".git");
        let follow =
            |from: &Path, text: &str| from.join(text.trim_end_matches(['\r', '\n'])).canonicalize().ok();
        let own = follow(root, head(&pointer).strip_prefix("gitdir: ")?)?;
        let common = own.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?.to_owned();
        // Anyone who can write to the workspace can point it at a repository; only git points one back.
        (follow(&own, &head(&own.join("gitdir")))? == pointer).then_some(Self { pointer, own, common })
    }

    /// Mounts the repository as the workspace is mounted, and gives what must be protected in it.
    pub fn grant(&self, layout: &mut Layout, mount: &Mount) -> Result<Vec<PathBuf>, Error> {
        layout.grant(&self.common, mount.clone())?;
        layout.grant(&self.common.join("worktrees"), Mount::READ)?;
        layout.grant(&self.own, mount.clone())?;
        let within =
            |folder: &Path, names: &str| Vec::from_iter(names.split(' ').map(|name| folder.join(name)));
        let common = within(&self.common, "commondir config config.worktree hooks modules");
        let own = within(&self.own, "commondir config.worktree gitdir modules");
        Ok([common, own, vec![self.pointer.clone()]].concat())
    }
}

/// Gives git the user's identity, and has it overlook placeholders and hidden paths, as `git add -A` must.
pub fn add_settings<'a>(
    root: &Path,
    home: &Path,
    untrusted: &[PathBuf],
    unlisted: impl Iterator<Item = &'a Path>,
    seeds: &mut BTreeMap<PathBuf, Vec<u8>>,
    env: &mut BTreeMap<OsString, OsString>,
) {
    let (config_path, ignore_path) =
        (Path::new(OWN_FOLDER).join("gitconfig"), Path::new(OWN_FOLDER).join("gitignore"));
    let mut settings = user_settings(root, home, untrusted);
    let theirs = settings.insert("core.excludesfile".into(), ignore_path.display().to_string());
    // These do nothing in a repository that has no file of patterns: see `overlooked`.
    let sparse = [
        ("core.sparseCheckout", "true"),
        ("core.sparseCheckoutCone", "false"),
        ("sparse.expectFilesOutsideOfPatterns", "true"),
    ];
    settings.extend(sparse.map(|(key, value)| (key.into(), value.into())));
    let theirs =
        home.join(theirs.as_deref().map_or(".config/git/ignore", |path| path.trim_start_matches("~/")));

    let mut ignore = fs::read_to_string(theirs).unwrap_or_default();
    ignore.extend(unlisted.filter_map(ignore_line));
    let config = settings.iter().filter_map(|(key, value)| {
        let (section, name) = key.split_once('.')?;
        let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        Some(format!("[{section}]\n{name} = \"{value}\"\n"))
    });
    seeds.extend([(config_path.clone(), String::from_iter(config).into()), (ignore_path, ignore.into())]);
    env.insert("GIT_CONFIG_SYSTEM".into(), config_path.into());
}

/// git is asked, in the workspace, since only it knows which of the user's includes apply there.
fn user_settings(root: &Path, home: &Path, untrusted: &[PathBuf]) -> BTreeMap<String, String> {
    let output = system::program("git", untrusted).and_then(|git| {
        let mut git = Command::new(git);
        git.args(["config", "--show-scope", "--null", "--get-regexp", CARRIED]);
        git.current_dir(root).env("HOME", home).stdin(Stdio::null()).output().ok()
    });
    let output =
        output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let fields: Vec<_> = output.split('\0').collect();
    // The repository's own settings are there inside, and must not choose a file for us to read.
    let users = fields.as_chunks().0.iter().filter(|[scope, _]| ["system", "global"].contains(scope));
    users
        .filter_map(|[_, entry]| entry.split_once('\n'))
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

fn ignore_line(path: &Path) -> Option<String> {
    let top = path.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
    Some(format!("\n{}", pattern(path.strip_prefix(top).ok()?)?))
}

/// The gitignore pattern for just this path, from the top of its repository.
pub fn pattern(inside: &Path) -> Option<String> {
    let inside = inside.to_str().filter(|inside| !inside.contains('\n'))?;
    let escaped = inside.chars().flat_map(|c| r"\*?[ ".contains(c).then_some('\\').into_iter().chain([c]));
    Some(format!("/{}", String::from_iter(escaped)))
}
