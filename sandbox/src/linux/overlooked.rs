//! Keeps git, inside and outside, from acting on what a sandbox does to the work tree.
//!
//! Inside, a tracked hidden file looks deleted, and `git commit -a` would delete it: so it gets the skip-worktree
//! bit. Outside, placeholders look untracked, and `git clean` would remove them: so they are excluded. Both are
//! noted in `info/exclude`, which each sandbox holds a shared lock on. The last one undoes all that is noted there,
//! also for one that was killed.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use rustix::fs::{Mode, OFlags, mkdirat};

use super::{
    descriptor::{create_new, open_exactly, unless_there},
    git::{Worktree, ignore_line},
};

/// Starts a line that says what the next one is for, and is followed by the work tree and path, as JSON.
const NOTE: &str = "# while a noodle sandbox runs: ";
/// Another process may hold git's index, or our own lock, for a moment.
const ATTEMPTS: usize = 100;
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub struct Overlooked {
    git: PathBuf,
    root: PathBuf,
    exclude: File,
}

impl Overlooked {
    /// `None` for a workspace that is not the top of a repository.
    pub fn start<'a>(
        git: PathBuf,
        root: &Path,
        placeholders: impl Iterator<Item = &'a Path>,
        hidden: impl Iterator<Item = &'a Path>,
    ) -> io::Result<Option<Self>> {
        let root = root.canonicalize()?;
        let repository = Worktree::of(&root).map_or(root.join(".git"), |worktree| worktree.common);
        if !repository.join("HEAD").is_file() {
            return Ok(None);
        }
        // The program could have put links here, to have us write elsewhere.
        unless_there(mkdirat(
            open_exactly(&repository.canonicalize()?, OFlags::PATH)?,
            "info",
            Mode::from(0o755),
        ))?;
        let info = repository.canonicalize()?.join("info");
        create_new(&open_exactly(&info, OFlags::PATH)?, "exclude".as_ref(), 0o644, b"")?;
        let exclude = File::from(open_exactly(
            &info.join("exclude"),
            OFlags::RDWR | OFlags::APPEND | OFlags::NONBLOCK,
        )?);
        if !exclude.metadata()?.is_file() {
            return Err(io::Error::other("info/exclude is not a regular file"));
        }
        patiently(|| Ok(exclude.try_lock_shared()?))?;
        let mut this = Self { git, root, exclude };

        let hidden: Vec<_> = hidden.filter_map(|path| path.strip_prefix(&this.root).ok()).collect();
        let tracked = if hidden.is_empty() { Vec::new() } else { this.tracked(&hidden)? };
        let excluded = placeholders.filter_map(ignore_line).map(|line| format!("\n{NOTE}{line}"));
        let skipped = tracked.iter().map(|path| {
            format!("\n{NOTE}{}\n#", serde_json::json!([this.root.as_os_str().as_bytes(), path]))
        });
        // Noted first, so that nothing is ever done that is not noted.
        this.exclude
            .write_all(String::from_iter(excluded.chain(skipped).map(|entry| entry + "\n")).as_bytes())?;
        this.set_bit("--skip-worktree", &tracked)?;
        Ok(Some(this))
    }

    /// The files at or below these paths that git tracks and looks at.
    fn tracked(&self, paths: &[&Path]) -> io::Result<Vec<Vec<u8>>> {
        let listed = self.git().args(["ls-files", "-v", "-z", "--"]).args(paths).output()?;
        Ok(listed
            .stdout
            .split(|byte| *byte == 0)
            .filter_map(|entry| entry.strip_prefix(b"H "))
            .map(<[u8]>::to_vec)
            .collect())
    }

    fn set_bit(&self, flag: &str, paths: &[Vec<u8>]) -> io::Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        patiently(|| {
            let mut git = self
                .git()
                .args(["update-index", flag, "-z", "--stdin"])
                .stdin(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let written = git.stdin.take().map(|mut input| input.write_all(&paths.join(&0)));
            let output = git.wait_with_output()?;
            written.transpose()?;
            if output.status.success() {
                Ok(())
            } else {
                Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim()))
            }
        })
    }

    fn git(&self) -> Command {
        let mut git = Command::new(&self.git);
        git.args(["--literal-pathspecs", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"])
            .current_dir(&self.root);
        for variable in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            git.env_remove(variable);
        }
        git
    }

    fn undo(&mut self) -> io::Result<()> {
        self.exclude.unlock()?;
        self.exclude.try_lock()?;
        let mut text = Vec::new();
        self.exclude.rewind()?;
        self.exclude.read_to_end(&mut text)?;
        let (mut kept, mut skipped, mut lines) =
            (Vec::<&[u8]>::new(), Vec::new(), text.split_inclusive(|byte| *byte == b'\n'));
        let mut before = None;
        while let Some(line) = lines.next() {
            let Some(note) = line.strip_prefix(NOTE.as_bytes()) else {
                kept.extend(before.replace(line));
                continue;
            };
            let (previous, next) = (before.take().unwrap_or_default(), lines.next().unwrap_or_default());
            match serde_json::from_slice::<(Vec<u8>, Vec<u8>)>(note) {
                // Another work tree of the same repository, whose own next sandbox clears it.
                Ok((root, _)) if root != self.root.as_os_str().as_bytes() => {
                    kept.extend([previous, line, next])
                }
                found => {
                    skipped.extend(found.ok().map(|(_, path)| path));
                    kept.push(previous.strip_suffix(b"\n").unwrap_or(previous));
                }
            }
        }
        // Those that have left the index since would fail the whole update.
        let listed = if skipped.is_empty() {
            Vec::new()
        } else {
            self.git().args(["ls-files", "-z"]).output()?.stdout
        };
        let listed: std::collections::HashSet<_> = listed.split(|byte| *byte == 0).collect();
        skipped.retain(|path| listed.contains(path.as_slice()));
        self.set_bit("--no-skip-worktree", &skipped)?;
        // The notes are usually at the end, and then the user's own lines are never rewritten.
        let kept = [kept.concat(), before.unwrap_or_default().to_vec()].concat();
        let same = kept.iter().zip(&text).take_while(|(a, b)| a == b).count();
        self.exclude.set_len(same as u64)?;
        self.exclude.write_all(kept.get(same..).unwrap_or_default())
    }
}

impl Drop for Overlooked {
    fn drop(&mut self) {
        // What is not undone now stays noted.
        let _ = self.undo();
    }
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
