//! The file system of a sandbox: what is mounted where.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    ops::Bound,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use crate::{
    Error,
    error::Doing,
    resolve::{Resolved, resolve},
};

/// bubblewrap takes 9,000 words, and a mount needs up to four.
const MAX_MOUNTS: usize = 2000;

#[derive(Clone, PartialEq, Eq)]
pub enum Mount {
    /// The same path outside.
    Bind {
        writable: bool,
    },
    /// A folder outside that is shown as the home folder.
    Home(PathBuf),
    /// An empty folder that is thrown away.
    Scratch,
    Processes,
    Devices,
    Link(PathBuf),
    Seed(Vec<u8>),
    /// Stands over something hidden.
    Mask {
        is_folder: bool,
    },
}

impl Mount {
    pub const READ: Self = Self::Bind { writable: false };
    pub const WRITE: Self = Self::Bind { writable: true };
}

/// What a path outside must go on being, for as long as the sandbox runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guarded {
    HiddenFile,
    ProtectedFile,
    /// A folder or link, on which other mounts may depend.
    Fixed,
}

pub struct Layout {
    /// By path, so a folder comes before what is in it. No path here has a link in it.
    pub mounts: BTreeMap<PathBuf, Mount>,
    /// Links in writable folders that must keep leading where they do.
    pub pinned_links: BTreeSet<PathBuf>,
    /// The links on the way to what was granted.
    links: BTreeMap<PathBuf, PathBuf>,
    guarded: BTreeMap<PathBuf, Guarded>,
}

impl Layout {
    pub fn new(user_home: &Path, private_home: Option<&Path>) -> Result<Self, Error> {
        let scratch = ["/tmp", "/var/tmp", "/run"].map(|path| (path.into(), Mount::Scratch));
        let mut mounts = BTreeMap::from_iter(scratch);
        mounts.extend([("/proc".into(), Mount::Processes), ("/dev".into(), Mount::Devices)]);
        let home = match private_home {
            None => Mount::Scratch,
            Some(folder) => {
                let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
                Mount::Home(made.and_then(|()| folder.canonicalize()).doing_to("make", folder)?)
            }
        };
        // A service's home folder may be one that it cannot even look at.
        let Resolved { path, links } =
            resolve(user_home).unwrap_or(Resolved { path: user_home.into(), links: Vec::new() });
        mounts.insert(path, home);
        Ok(Self {
            mounts,
            links: links.into_iter().collect(),
            pinned_links: BTreeSet::new(),
            guarded: BTreeMap::new(),
        })
    }

    /// Mounts something that was asked for by name.
    pub fn grant(&mut self, path: &Path, mount: Mount) -> Result<(), Error> {
        let resolved = fs::metadata(path).and_then(|_| resolve(path)).doing_to("grant", path)?;
        self.pinned_links.extend(resolved.links.iter().map(|(link, _)| link.clone()));
        self.links.extend(resolved.links);
        self.mounts.insert(resolved.path, mount);
        Ok(())
    }

    /// Makes something readable if it exists, and leaves it as it is if it can already be seen.
    pub fn supply(&mut self, path: &Path) {
        let Ok(resolved) = fs::metadata(path).and_then(|_| resolve(path)) else { return };
        self.links.extend(resolved.links);
        if !self.is_bound(&resolved.path) {
            self.mounts.entry(resolved.path).or_insert(Mount::READ);
        }
    }

    /// Puts an empty folder over one that can be seen. What is mounted below it still shows.
    pub fn veil(&mut self, folder: &Path) {
        if self.is_bound(folder) {
            self.mounts.insert(folder.to_owned(), Mount::Scratch);
        }
    }

    pub fn hide(&mut self, path: &Path) -> Result<(), Error> {
        let path = self.restricted(path)?;
        for below in self.binds_from(&path) {
            self.mounts.remove(&below);
        }
        if self.is_bound(&path) {
            let is_folder = path.is_dir();
            if path.exists() {
                self.mounts.retain(|below, mount| {
                    !(matches!(mount, Mount::Mask { .. }) && below.starts_with(&path))
                });
                self.mounts.insert(path.clone(), Mount::Mask { is_folder });
            }
            self.guarded.insert(path, if is_folder { Guarded::Fixed } else { Guarded::HiddenFile });
        }
        self.check_size()
    }

    /// `hold` makes sure that something is at the path, since only what exists can be mounted on.
    pub fn protect(&mut self, path: &Path, hold: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), Error> {
        let path = self.restricted(path)?;
        if !matches!(self.serving(&path), Some(Mount::Mask { .. }))
            && self.is_in_writable(&path)
            && !path.is_symlink()
        {
            hold(&path).doing_to("protect", &path)?;
            self.mounts.insert(path.clone(), Mount::READ);
            self.guarded
                .insert(path.clone(), if path.is_dir() { Guarded::Fixed } else { Guarded::ProtectedFile });
        }
        for below in self.binds_from(&path) {
            self.mounts.insert(below, Mount::READ);
        }
        self.check_size()
    }

    /// After each step, since a step takes longer the more mounts there are.
    fn check_size(&self) -> Result<(), Error> {
        if self.mounts.len() > MAX_MOUNTS {
            return Err(Error::Invalid(format!(
                "there are too many hidden and protected paths to mount (over {MAX_MOUNTS}): name their folders, not each file"
            )));
        }
        Ok(())
    }

    /// Where a restriction really applies. The links that lead there must then stay as they are.
    fn restricted(&mut self, path: &Path) -> Result<PathBuf, Error> {
        let resolved = resolve(path).doing_to("guard", path)?;
        self.pinned_links.extend(resolved.links.into_iter().map(|(link, _)| link));
        Ok(resolved.path)
    }

    /// Adds the links and seeds, and keeps the folders above every mount in their place.
    pub fn finish(&mut self, seeds: BTreeMap<PathBuf, Vec<u8>>) -> Result<(), Error> {
        let links =
            std::mem::take(&mut self.links).into_iter().map(|(link, target)| (link, Mount::Link(target)));
        let mut made: Vec<_> = links.collect();
        for (path, content) in seeds {
            let folder = path.parent().map(resolve).transpose().doing_to("seed", &path)?;
            let Some((folder, name)) = folder.map(|folder| folder.path).zip(path.file_name()) else {
                continue;
            };
            if self.serving(&folder).is_none() {
                self.mounts.insert(folder.clone(), Mount::Scratch);
            }
            made.push((folder.join(name), Mount::Seed(content)));
        }
        for (path, mount) in made {
            if matches!(self.serving(&path), None | Some(Mount::Scratch | Mount::Home(_))) {
                self.mounts.entry(path).or_insert(mount);
            }
        }

        let links = std::mem::take(&mut self.pinned_links);
        self.pinned_links = links.into_iter().filter(|link| self.is_in_writable(link)).collect();
        self.guarded.extend(self.pinned_links.iter().map(|link| (link.clone(), Guarded::Fixed)));

        // A mount point cannot be renamed, but a folder above it can, unless that is one too.
        let above = self.mounts.keys().chain(&self.pinned_links).flat_map(|path| path.ancestors().skip(1));
        let loose: BTreeSet<_> =
            above.filter(|folder| self.serving(folder) == Some(&Mount::WRITE)).map(PathBuf::from).collect();
        self.mounts.extend(loose.into_iter().map(|folder| (folder, Mount::WRITE)));
        self.check_size()
    }

    /// What would lose its mount if it were replaced from outside, with the visible folders above it.
    pub fn guarded(&self) -> BTreeMap<PathBuf, Guarded> {
        let is_seen = |path: &Path| path.parent().is_some_and(|folder| self.is_bound(folder));
        let above = self.guarded.keys().flat_map(|path| path.ancestors().skip(1));
        let above = above.map(|folder| (folder.to_owned(), Guarded::Fixed));
        self.guarded.clone().into_iter().chain(above).filter(|(path, _)| is_seen(path)).collect()
    }

    pub fn masked(&self) -> impl Iterator<Item = &Path> {
        self.mounts.iter().filter(|(_, mount)| matches!(mount, Mount::Mask { .. })).map(|(path, _)| &**path)
    }

    pub fn read_only(&self) -> impl Iterator<Item = &Path> {
        let read_only =
            self.mounts.iter().filter(|(_, mount)| matches!(mount, Mount::Bind { writable: false }));
        read_only.map(|(path, _)| &**path)
    }

    pub fn shows(&self, path: &Path) -> bool {
        resolve(path).is_ok_and(|Resolved { path, .. }| match self.mounts.get(&path) {
            Some(Mount::Mask { .. }) => false,
            Some(_) => true,
            None => path.parent().is_none() || (self.is_bound(&path) && path.exists()),
        })
    }

    /// The mount that a path is on, and where that is.
    pub fn mount_of(&self, path: &Path) -> Option<(&PathBuf, &Mount)> {
        path.ancestors().find_map(|folder| self.mounts.get_key_value(folder))
    }

    fn serving(&self, path: &Path) -> Option<&Mount> {
        self.mount_of(path).map(|(_, mount)| mount)
    }

    pub fn is_bound(&self, path: &Path) -> bool {
        matches!(self.serving(path), Some(Mount::Bind { .. }))
    }

    fn is_in_writable(&self, path: &Path) -> bool {
        path.parent().and_then(|folder| self.serving(folder)) == Some(&Mount::WRITE)
    }

    fn binds_from(&self, path: &Path) -> Vec<PathBuf> {
        let below = self.mounts.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        let below = below.take_while(|(below, _)| below.starts_with(path));
        below
            .filter(|(_, mount)| matches!(mount, Mount::Bind { .. }))
            .map(|(below, _)| below.clone())
            .collect()
    }
}
