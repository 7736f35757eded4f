//! Paths in the file: relative to it, or to the home folder after `~/`.

use std::path::{Component, Path, PathBuf};

use toml::Spanned;

use super::Config;
use crate::{Problem, layout::from_home};

impl Config {
    /// A path as it is written, made absolute.
    pub(crate) fn absolute(&self, path: &str) -> PathBuf {
        self.layout.folder().join(from_home(path.as_ref()))
    }

    /// [`absolute`](Self::absolute), for a path that must be there.
    pub(crate) fn existing(&self, path: &Spanned<String>) -> Result<PathBuf, Problem> {
        if path.get_ref().trim().is_empty() {
            return Err(self.at(path, "the path is empty"));
        }
        let written = self.absolute(path.get_ref());
        let real = written.canonicalize().map_err(|error| {
            self.at(path, format!("{}: {error}", tidy(&written).display()))
                .help("a relative path starts from the folder of this file")
        })?;
        // Behind a link, `..` leads somewhere else than it seems to.
        if self.layout.folder().is_symlink()
            && tidy(&written).canonicalize().is_ok_and(|seeming| seeming != real)
        {
            let message = format!("this is {}, since the configuration's folder is a link", real.display());
            return Err(self.at(path, message).help("write an absolute path"));
        }
        Ok(if tidy(&written).canonicalize().is_ok_and(|seeming| seeming == real) {
            tidy(&written)
        } else {
            real
        })
    }

    /// A connection's command, in which a word that names a file beside the configuration, or starts with `./`,
    /// `../` or `~/`, is made absolute. The server does not start in that folder.
    pub(crate) fn command_word(&self, word: &str, is_program: bool) -> String {
        let starts_as_path =
            matches!(Path::new(word).components().next(), Some(Component::CurDir | Component::ParentDir))
                || word.starts_with("~/");
        let path = self.absolute(word);
        let is_path = starts_as_path || if is_program { word.contains('/') } else { path.is_file() };
        if is_path && !word.starts_with(['/', '$']) {
            tidy(&path).to_string_lossy().into_owned()
        } else {
            word.to_owned()
        }
    }
}

/// Without `.` and `..`, and without looking at the disk.
pub(super) fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidied, part| {
        match part {
            Component::ParentDir => _ = tidied.pop(),
            part => tidied.push(part),
        }
        tidied
    })
}
