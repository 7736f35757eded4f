//! Keeps git, inside and outside, from acting on what a sandbox does to the work tree.
//!
//! Inside, a hidden file looks deleted, and a protected one stays behind at a checkout; the next commit would record
//! both. So guarded paths are *frozen*: outside a sparse checkout, with the skip-worktree bit. Outside, placeholders
//! look untracked, and `git clean` would remove them, so they are excluded.
//!
//! All of it is noted in `info/exclude`, on which each sandbox holds a shared lock. The last one undoes what is
//! noted there, also for one that was killed.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, unlinkat};
use serde_json::json;

use super::{
    descriptor::{create_new, open_exactly, unless_there},
    git::{Worktree, pattern},
};

/// A note is this and its JSON, after a line end of its own and before one line that belongs to it.
const NOTE: &str = "\n# while a noodle sandbox runs: ";
const SPARSE: &str = "sparse-checkout";
const SPARSE_HEAD: &str = "# for a noodle sandbox, and unused outside it\n/*\n";
/// Another process may hold git's index, or our own lock, for a moment.
const ATTEMPTS: usize = 100;
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub struct Overlooked {
    git: PathBuf,
    root: PathBuf,
    /// The `info` folder of this work tree, which for a linked one is not that of the repository.
    info: PathBuf,
    exclude: File,
    /// `None` if the user has a sparse checkout of their own.
    sparse: Option<File>,
}

/// What `info/exclude` holds.
#[derive(Default)]
struct Notes {
    /// The user's own lines, and the notes of other work trees.
    others: Vec<u8>,
    frozen: BTreeSet<PathBuf>,
    /// Files that had the bit before, and keep it.
    kept: BTreeSet<PathBuf>,
}

impl Overlooked {
    /// `None` for a workspace that is not the top of a repository.
    pub fn open(git: PathBuf, root: &Path) -> io::Result<Option<Self>> {
        let (root, worktree) = (root.canonicalize()?, Worktree::of(root));
        let (own, common) =
            worktree.map_or((root.join(".git"), root.join(".git")), |tree| (tree.own, tree.common));
        if !common.join("HEAD").is_file() {
            return Ok(None);
        }
        let (own, common) = (own.canonicalize()?, common.canonicalize()?);
        let exclude = open_info(&common, "exclude", "")?;
        patiently(|| Ok(exclude.try_lock_shared()?))?;
        let sparse = open_info(&own, SPARSE, SPARSE_HEAD)?;
        let sparse = contents(&sparse)?.starts_with(SPARSE_HEAD.as_bytes()).then_some(sparse);
        Ok(Some(Self { git, root, info: own.join("info"), exclude, sparse }))
    }

    /// Has git pass over these paths if it does not track them.
    pub fn exclude<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let notes = self.inside(paths).filter_map(|path| Some(self.note("excluded", path, &pattern(path)?)));
        (&self.exclude).write_all(String::from_iter(notes).as_bytes())
    }

    /// Has git take what it tracks at or below these paths for unchanged.
    pub fn freeze<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
        let mut paths = BTreeSet::from_iter(self.inside(paths).map(Path::to_owned));
        let (mut tracked, noted) = (self.tracked()?, self.notes()?.frozen);
        // A sparse checkout would take the user's own bits from files that its patterns leave in.
        paths.extend(
            tracked
                .iter()
                .filter(|(_, has_bit)| *has_bit && self.sparse.is_some())
                .map(|(path, _)| path.clone()),
        );
        tracked.retain(|(path, _)| is_within(path, &paths));
        let kept = tracked.iter().filter(|(path, has_bit)| *has_bit && !is_within(path, &noted));
        // Noted first, so that nothing is ever done that is not noted.
        let notes = kept
            .map(|(path, _)| self.note("kept", path, "#"))
            .chain(paths.iter().map(|path| self.note("frozen", path, "#")));
        (&self.exclude).write_all(String::from_iter(notes).as_bytes())?;
        if let Some(mut sparse) = self.sparse.as_ref() {
            sparse.write_all(
                String::from_iter(paths.iter().filter_map(|path| Some(format!("!{}\n", pattern(path)?))))
                    .as_bytes(),
            )?;
        }
        self.set_bit("--skip-worktree", tracked.iter().filter(|(_, has_bit)| !has_bit).map(|(path, _)| path))
    }

    fn undo(&self) -> io::Result<()> {
        self.exclude.unlock()?;
        self.exclude.try_lock()?;
        let Notes { others, frozen, kept } = self.notes()?;
        let tracked = self.tracked()?;
        let ours = tracked
            .iter()
            .filter(|(path, has_bit)| *has_bit && is_within(path, &frozen) && !kept.contains(path));
        self.set_bit("--no-skip-worktree", ours.map(|(path, _)| path))?;
        // The notes are usually at the end, and then the user's own lines are never rewritten.
        let same = others.iter().zip(contents(&self.exclude)?).take_while(|(a, b)| *a == b).count();
        self.exclude.set_len(same as u64)?;
        (&self.exclude).write_all(others.get(same..).unwrap_or_default())?;
        if self.sparse.is_some() {
            unlinkat(open_exactly(&self.info, OFlags::PATH)?, SPARSE, AtFlags::empty())?;
        }
        Ok(())
    }

    /// Those that are in the work tree and not in its repository, from its top.
    fn inside<'a>(&self, paths: impl Iterator<Item = &'a Path>) -> impl Iterator<Item = &'a Path> {
        let inside = paths.filter_map(|path| path.strip_prefix(&self.root).ok());
        inside.filter(|path| !path.as_os_str().is_empty() && path.iter().all(|name| name != ".git"))
    }

    fn note(&self, kind: &str, path: &Path, line: &str) -> String {
        format!("{NOTE}{}\n{line}\n", json!([kind, self.root.to_string_lossy(), path.to_string_lossy()]))
    }

    fn notes(&self) -> io::Result<Notes> {
        let (text, mut notes) = (contents(&self.exclude)?, Notes::default());
        let mut rest = text.as_slice();
        while let Some(start) = rest.windows(NOTE.len()).position(|window| window == NOTE.as_bytes()) {
            let (before, note) = rest.split_at(start);
            let mut lines = note.get(NOTE.len()..).unwrap_or_default().split_inclusive(|byte| *byte == b'\n');
            let (fields, line) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
            let (note, after) = note.split_at(NOTE.len() + fields.len() + line.len());
            notes.others.extend(before);
            match serde_json::from_slice::<(String, String, PathBuf)>(fields) {
                Ok((kind, ..)) if kind == "excluded" => {}
                // Its own next sandbox clears it.
                Ok((_, root, _)) if root != self.root.to_string_lossy() => notes.others.extend(note),
                Ok((kind, _, path)) if kind == "kept" => drop(notes.kept.insert(path)),
                found => notes.frozen.extend(found.ok().map(|(.., path)| path)),
            }
            rest = after;
        }
        notes.others.extend(rest);
        Ok(notes)
    }

    /// The files in the index, and whether each has the bit.
    fn tracked(&self) -> io::Result<Vec<(PathBuf, bool)>> {
        let listed = self.git().args(["ls-files", "-t", "-z"]).output()?.stdout;
        let entries =
            listed.split(|byte| *byte == 0).filter_map(|entry| str::from_utf8(entry).ok()?.split_once(' '));
        let entries = entries.filter(|(tag, _)| ["H", "S"].contains(tag));
        Ok(entries.map(|(tag, path)| (path.into(), tag == "S")).collect())
    }

    fn set_bit<'a>(&self, flag: &str, paths: impl Iterator<Item = &'a PathBuf>) -> io::Result<()> {
        let list = String::from_iter(paths.map(|path| format!("{}\0", path.display())));
        if list.is_empty() {
            return Ok(());
        }
        patiently(|| {
            let mut git = self.git();
            let mut git = git
                .args(["update-index", flag, "-z", "--stdin"])
                .stdin(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let written = git.stdin.take().map(|mut input| input.write_all(list.as_bytes()));
            let output = git.wait_with_output()?;
            if !output.status.success() {
                return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim()));
            }
            written.transpose().map(drop)
        })
    }

    fn git(&self) -> Command {
        let mut git = Command::new(&self.git);
        git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]).current_dir(&self.root);
        for variable in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            git.env_remove(variable);
        }
        git
    }
}

impl Drop for Overlooked {
    fn drop(&mut self) {
        // What is not undone now stays noted.
        let _ = self.undo();
    }
}

/// Opens a file in `info`, made if need be. The program could have put links there, to have us write elsewhere.
fn open_info(repository: &Path, name: &str, content: &str) -> io::Result<File> {
    unless_there(mkdirat(open_exactly(repository, OFlags::PATH)?, "info", Mode::from(0o755)))?;
    let info = repository.join("info");
    create_new(&open_exactly(&info, OFlags::PATH)?, name.as_ref(), 0o644, content.as_bytes())?;
    let file = File::from(open_exactly(&info.join(name), OFlags::RDWR | OFlags::APPEND | OFlags::NONBLOCK)?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other(format!("info/{name} is not a regular file")))
    }
}

fn contents(file: &File) -> io::Result<Vec<u8>> {
    let length = usize::try_from(file.metadata()?.len()).ok().filter(|length| *length < 64 << 20);
    let mut bytes = vec![0; length.ok_or(io::ErrorKind::FileTooLarge)?];
    file.read_exact_at(&mut bytes, 0).map(|()| bytes)
}

fn is_within(path: &Path, paths: &BTreeSet<PathBuf>) -> bool {
    path.ancestors().any(|above| paths.contains(above))
}

fn patiently(mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    for _ in 1..ATTEMPTS {
        if attempt().is_ok() {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
    attempt()
}
