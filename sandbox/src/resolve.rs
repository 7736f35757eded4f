//! Follows a path as the kernel would, and remembers the links on the way.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

/// Linux's own limit.
const MAX_LINKS: usize = 40;

pub(crate) struct Resolved {
    /// Absolute, without links or `..`. If a file stands where a folder should be, this is that file.
    pub path: PathBuf,
    /// Each link that was followed, and what it holds.
    pub links: Vec<(PathBuf, PathBuf)>,
}

pub(crate) fn resolve(path: &Path) -> io::Result<Resolved> {
    let mut resolved = Resolved { path: PathBuf::new(), links: Vec::new() };
    let mut rest = std::path::absolute(path)?;
    loop {
        let mut components = rest.components();
        let Some(component) = components.next() else { return Ok(resolved) };
        let mut after = components.as_path().to_owned();
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.path.pop()),
            _ => resolved.path.push(component),
        }
        match fs::symlink_metadata(&resolved.path) {
            Ok(found) if found.is_symlink() && resolved.links.len() < MAX_LINKS => {
                let target = fs::read_link(&resolved.path)?;
                after = target.join(after);
                resolved.links.push((resolved.path.clone(), target));
                resolved.path.pop();
            }
            Ok(found) if !found.is_dir() => return Ok(resolved),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        rest = after;
    }
}
