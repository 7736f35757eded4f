//! From a path as a bot wrote it to the one name that it has in the workspace.

use std::{
    collections::VecDeque,
    os::unix::fs::MetadataExt,
    path::{Component, Path},
};

use noodle_schemas::{Access, Refusal, RefusalCode};

use super::{Workspace, explain, refuse};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

impl Workspace {
    /// The path from the workspace, with no links, `.` or `..` in it, or `None` if it leads outside.
    /// What it names need not exist.
    pub(crate) fn resolve(&self, path: &str, access: Access) -> Result<Option<String>, Refusal> {
        if path.len() > Self::MAX_PATH_BYTES {
            let message = format!("A path may have at most {} bytes.", Self::MAX_PATH_BYTES);
            return Err(Refusal::new(RefusalCode::TooLarge, message));
        }
        if path.contains('\0') {
            return Err(Refusal::new(RefusalCode::InvalidArguments, "A path cannot hold a NUL character."));
        }
        self.check_in_place()?;
        if path == "~" || path.starts_with("~/") {
            return Ok(None);
        }
        self.follow(path, !matches!(access, Access::Move | Access::Delete), |path, is_folder| {
            self.admit(path, access, is_folder)
        })
    }

    /// Walks a path. `admit` sees every link on the way, since a hidden name may be a link, and the end.
    pub(super) fn follow(
        &self,
        given: &str,
        follow_last: bool,
        mut admit: impl FnMut(&str, bool) -> Result<(), Refusal>,
    ) -> Result<Option<String>, Refusal> {
        let mut walk = Walk { workspace: self, done: Vec::new(), left: VecDeque::new() };
        let (mut links, mut is_folder) = (0, true);
        if !walk.take_on(Path::new(given)) {
            return Ok(None);
        }
        while let Some(name) = walk.left.pop_front() {
            if name == ".." {
                is_folder = true;
                if walk.done.pop().is_none() && !walk.come_back() {
                    return Ok(None);
                }
                continue;
            }
            walk.done.push(name);
            if walk.done.len() > Self::MAX_DEPTH {
                let message = format!("A path may go at most {} folders deep.", Self::MAX_DEPTH);
                return Err(Refusal::new(RefusalCode::TooLarge, message));
            }
            let here = walk.done.join("/");
            let found = self.root.dir.symlink_metadata(&here).ok();
            is_folder = found.as_ref().is_some_and(|found| found.is_dir());
            let more = !walk.left.is_empty();
            if found.is_some_and(|found| found.is_symlink()) && (more || follow_last) {
                admit(&here, more)?;
                links += 1;
                if links > MAX_LINKS {
                    return Err(refuse(given, "has too many symbolic links, or a loop of them."));
                }
                let target =
                    self.root.dir.read_link_contents(&here).map_err(|error| explain(given, &error))?;
                walk.done.pop();
                is_folder = true;
                if !walk.take_on(&target) {
                    return Ok(None);
                }
            }
        }
        let resolved = if walk.done.is_empty() { ".".to_owned() } else { walk.done.join("/") };
        admit(&resolved, is_folder)?;
        Ok(Some(resolved))
    }

    /// The rest of an absolute path after the workspace, which it may spell through links of its own.
    pub(super) fn strip_root<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.strip_prefix(self.path()).ok().or_else(|| {
            let root = self.path().metadata().ok()?;
            let is_root = |found: std::fs::Metadata| (found.dev(), found.ino()) == (root.dev(), root.ino());
            // With `..` allowed, the answer would show which folders exist outside.
            let mut starts =
                path.ancestors().filter(|start| start.components().all(|part| part != Component::ParentDir));
            path.strip_prefix(starts.find(|start| start.metadata().is_ok_and(is_root))?).ok()
        })
    }
}

struct Walk<'w> {
    workspace: &'w Workspace,
    done: Vec<String>,
    left: VecDeque<String>,
}

impl Walk<'_> {
    /// Puts a path before what is left. False if it starts outside.
    fn take_on(&mut self, path: &Path) -> bool {
        let relative = if path.is_absolute() {
            self.done.clear();
            self.workspace.strip_root(path)
        } else {
            Some(path)
        };
        let Some(text) = relative.and_then(Path::to_str) else { return false };
        for name in text.rsplit('/').filter(|name| !name.is_empty() && *name != ".") {
            self.left.push_front(name.to_owned());
        }
        true
    }

    /// After `..` at the top: whether the rest leads straight back in, as `../work/file` does.
    fn come_back(&mut self) -> bool {
        let mut path = self.workspace.path().to_owned();
        path.pop();
        while self.left.pop_front_if(|name| name == "..").is_some() {
            path.pop();
        }
        path.extend(self.left.drain(..));
        path.starts_with(self.workspace.path()) && self.take_on(&path)
    }
}
