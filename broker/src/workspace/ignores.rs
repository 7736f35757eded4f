//! The ignore files that bear on one folder: its own, and those above it in the workspace.

use std::{
    io::Read,
    sync::{Arc, OnceLock},
};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::directory::open_regular;

/// Far more than any real ignore file holds.
const MAX_BYTES: u64 = 1 << 20;

pub(super) struct Ignores {
    /// How much of a workspace path is the way to this folder.
    prefix: usize,
    dir: Arc<Dir>,
    above: Option<Arc<Ignores>>,
    own: OnceLock<Own>,
}

struct Own {
    patterns: Option<Gitignore>,
    is_repository: bool,
}

impl Ignores {
    pub fn new(path: &str, dir: &Arc<Dir>, above: Option<&Arc<Self>>) -> Arc<Self> {
        let prefix = if path == "." { 0 } else { path.len() + 1 };
        Arc::new(Self { prefix, dir: dir.clone(), above: above.cloned(), own: OnceLock::new() })
    }

    /// The nearest file that speaks of the path decides, and a repository heeds nothing above itself.
    pub fn leave_out(&self, path: &str, is_folder: bool) -> bool {
        let own = self.own.get_or_init(|| self.read());
        let found = own
            .patterns
            .as_ref()
            .zip(path.get(self.prefix..))
            .map(|(own, path)| own.matched(path, is_folder));
        match found {
            Some(found) if !found.is_none() => found.is_ignore(),
            _ => {
                !own.is_repository
                    && self.above.as_ref().is_some_and(|above| above.leave_out(path, is_folder))
            }
        }
    }

    fn read(&self) -> Own {
        let git = self.dir.open_dir_nofollow(".git").ok();
        let info = git.as_ref().and_then(|git| git.open_dir_nofollow("info").ok());
        // Later lines win, so the file that ranks highest comes last.
        let files =
            [(info.as_ref(), "exclude"), (Some(&*self.dir), ".gitignore"), (Some(&*self.dir), ".ignore")];
        let mut builder = None;
        for file in files.into_iter().filter_map(|(dir, name)| open_regular(dir?, name, name).ok()) {
            let mut bytes = Vec::new();
            // As in git, what cannot be read or understood ignores nothing.
            let _ = file.take(MAX_BYTES).read_to_end(&mut bytes);
            let builder = builder.get_or_insert_with(|| GitignoreBuilder::new("."));
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                let _ = builder.add_line(None, line);
            }
        }
        Own { patterns: builder.and_then(|builder| builder.build().ok()), is_repository: git.is_some() }
    }
}
