//! Guards what has an innocent name, but that a guarded path leads to. It looks once, when the workspace opens.

use std::{io::Read, sync::Arc};

use super::{
    Workspace,
    directory::{open_regular, type_of},
    git_config, join,
};

impl Workspace {
    /// `.env` or `.git/hooks/pre-commit` is often a link. Looks at the top of the workspace, and two levels into
    /// its protected folders.
    pub(super) fn guarding_link_targets(mut self) -> Self {
        let mut folders = vec![(".".to_owned(), 0)];
        while let Some((folder, depth)) = folders.pop() {
            for entry in self.root.dir.read_dir(&folder).into_iter().flatten().flatten() {
                let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), type_of(&entry)) else {
                    continue;
                };
                let path = join(&folder, &name);
                let worth_a_look =
                    if folder == ".git" { name == "hooks" } else { depth < 2 && name != "skills" };
                if kind.is_dir() && worth_a_look && self.protected.covers(&path, true) {
                    folders.push((path, depth + 1));
                } else if kind.is_symlink() {
                    let (links, target) = self.way(&path);
                    let is_folder = target.as_ref().is_none_or(|target| self.root.dir.is_dir(target));
                    if self.hidden.covers(&path, is_folder) || self.protected.covers(&path, is_folder) {
                        links.iter().skip(1).for_each(|link| self.protect(link));
                    }
                    let Some(target) = target else { continue };
                    for set in [&mut self.hidden, &mut self.protected] {
                        if set.covers(&path, is_folder) && !set.covers(&target, is_folder) {
                            Arc::make_mut(set).pin(&target);
                        }
                    }
                }
            }
        }
        self
    }

    /// Protects the hooks folder, file monitor and included files that the repository's configuration names.
    pub(super) fn guarding_what_git_runs(mut self) -> Self {
        let file = self.parent(".git/config").and_then(|(dir, name)| open_regular(&dir, name, name));
        let mut bytes = Vec::new();
        // Without a configuration there is nothing to guard.
        let _ = file.and_then(|mut file| file.read_to_end(&mut bytes));
        for path in git_config::paths(&String::from_utf8_lossy(&bytes)) {
            let (links, target) = self.way(&path);
            links.iter().chain(&target).for_each(|step| self.protect(step));
        }
        self
    }

    /// The links that a path goes through, and its end if that is inside. Whoever can replace one chooses the end.
    fn way(&self, path: &str) -> (Vec<String>, Option<String>) {
        let mut links = Vec::new();
        let note = |step: &str, _| {
            links.push(step.to_owned());
            Ok(())
        };
        let end = self.follow(path, true, note).ok().flatten();
        links.pop_if(|last| Some(&*last) == end.as_ref());
        (links, end)
    }

    fn protect(&mut self, path: &str) {
        if path != "." && !self.protected.covers(path, true) {
            Arc::make_mut(&mut self.protected).pin(path);
        }
    }
}
