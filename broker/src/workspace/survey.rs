//! Where the hidden and protected paths are right now, for those who enforce them with mounts.

use std::{io, path::PathBuf};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;

use super::{PathSet, Workspace, defaults, directory::type_of, join};

/// The hidden and protected paths of a workspace at one moment, as absolute paths.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Survey {
    /// What exists and is hidden.
    pub hidden: Vec<PathBuf>,
    /// What exists and is protected. Of a git folder, only what makes git run a program.
    pub protected: Vec<PathBuf>,
    /// Well-known or named protected paths that do not exist, and whether each would be a folder.
    pub reserved: Vec<(PathBuf, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Open,
    Protected,
    InGit,
    InPackages,
}

impl Workspace {
    /// Walks the whole workspace. Blocks.
    ///
    /// # Errors
    /// When a folder cannot be read, since a hidden file could then be missed.
    pub fn survey(&self) -> io::Result<Survey> {
        let mut survey = Survey::default();
        self.survey_folder(&self.root.dir, ".", self.path().to_owned(), Place::Open, &mut survey)?;
        for (name, is_folder) in defaults::RESERVED.into_iter().chain(self.protected.literals()) {
            // Patterns ignore case, so the path may be there in another.
            let path = self.path().join(name);
            let same = |found: &PathBuf| found.as_os_str().eq_ignore_ascii_case(&path);
            if self.protected.covers(name, is_folder)
                && path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
                && !survey.protected.iter().any(same)
            {
                survey.reserved.push((path, is_folder));
            }
        }
        Ok(survey)
    }

    fn survey_folder(
        &self,
        dir: &Dir,
        folder: &str,
        absolute: PathBuf,
        place: Place,
        survey: &mut Survey,
    ) -> io::Result<()> {
        let failed =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", absolute.display()));
        if folder.split('/').count() > Self::MAX_DEPTH {
            survey.hidden.push(absolute);
            return Ok(());
        }
        let is_git_folder =
            place == Place::InGit && dir.is_file("HEAD") && (dir.exists("objects") || dir.exists("gitdir"));
        if is_git_folder {
            for (name, is_folder) in defaults::IN_GIT_FOLDER {
                match dir.symlink_metadata(name) {
                    _ if !self.protected.covers(&join(folder, name), is_folder) => {}
                    Ok(_) => survey.protected.push(absolute.join(name)),
                    Err(_) => survey.reserved.push((absolute.join(name), is_folder)),
                }
            }
        }
        for entry in dir.entries().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = entry.file_name();
            let path = join(folder, &name.to_string_lossy());
            let kind = type_of(&entry).map_err(failed)?;
            // A link to a folder is held to the patterns for folders, or removing it would lift them.
            let is_folder = kind.is_dir() || (kind.is_symlink() && absolute.join(&name).is_dir());
            let is_hidden = if place == Place::InPackages { PathSet::names } else { PathSet::covers_entry };
            if is_hidden(&self.hidden, &path, is_folder) {
                survey.hidden.push(absolute.join(&name));
                continue;
            }
            let inside = match place {
                Place::Protected => Place::Protected,
                Place::InGit | Place::InPackages if !self.protected.names(&path, is_folder) => place,
                _ if defaults::PACKAGES.iter().any(|own| name == *own)
                    && !self.protected.covers_entry(&path, is_folder) =>
                {
                    Place::InPackages
                }
                _ if !self.protected.covers_entry(&path, is_folder) => Place::Open,
                _ if kind.is_dir() && name == ".git" && !self.protected.names(&path, true) => Place::InGit,
                _ => {
                    survey.protected.push(absolute.join(&name));
                    Place::Protected
                }
            };
            if kind.is_dir() && !(is_git_folder && name == "objects") {
                match dir.open_dir_nofollow(&name).and_then(|below| below.entries().map(|_| below)) {
                    Ok(below) => self.survey_folder(&below, &path, absolute.join(&name), inside, survey)?,
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                    // What cannot be listed cannot be vouched for.
                    Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                        survey.hidden.push(absolute.join(&name))
                    }
                    Err(error) => return Err(failed(error)),
                }
            }
        }
        Ok(())
    }
}
