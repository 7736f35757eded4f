//! A folder of `.ics` files, as vdirsyncer and khal keep them.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use noodle::{Error, Result};
use tempfile::NamedTempFile;

use super::{Expected, Fetched, MAX_BYTES, Tagged, conflict};

/// Within one tick of a file system's clock, a file can change again and keep its times.
const TICK: Duration = Duration::from_secs(2);

pub(crate) struct Folder(pub PathBuf);

impl Folder {
    pub fn list(&self) -> Result<Vec<Tagged>> {
        let unreadable = |error| {
            Error::new(format!("Its folder cannot be read: {error}. The operator must check its `path`."))
        };
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.0).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.')
                || !Path::new(&name).extension().is_some_and(|end| end.eq_ignore_ascii_case("ics"))
            {
                continue;
            }
            let file =
                if entry.file_type()?.is_symlink() { fs::metadata(entry.path()) } else { entry.metadata() };
            let is_settled = |file: &fs::Metadata| {
                file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > TICK))
            };
            let tag = |file: fs::Metadata| {
                format!("{:x} {:x} {:x} {:x}", file.ino(), file.len(), file.ctime(), file.ctime_nsec())
            };
            files.push((name, file.ok().filter(is_settled).map(tag)));
        }
        Ok(files)
    }

    /// `None` if it has gone meanwhile.
    pub fn fetch(&self, tagged: Tagged) -> Option<Fetched> {
        let path = self.0.join(&tagged.0);
        match read(&path) {
            Err(_) if !path.is_symlink() && !path.exists() && !tagged.0.contains('\u{fffd}') => None,
            content => Some((tagged, content.map_err(|error| error.to_string()))),
        }
    }

    pub fn create(&self, name: &str, bytes: &[u8]) -> Result<Tagged> {
        draft(&self.0, bytes)?.persist_noclobber(self.0.join(name)).map_err(|error| error.error)?;
        File::open(&self.0)?.sync_all()?;
        Ok((name.to_owned(), None))
    }

    pub fn replace(&self, old: Expected, bytes: Option<&[u8]>) -> Result<()> {
        let path = self.0.join(old.name);
        let target = path.canonicalize().map_err(|_| conflict())?;
        let draft = bytes.map(|bytes| draft(target.parent().unwrap_or(&self.0), bytes)).transpose()?;
        // Other programs take no lock, so the comparison comes as late as it can.
        let folder = File::open(&self.0)?;
        folder.lock()?;
        if read(&target).ok().as_deref() != Some(old.bytes) {
            return Err(conflict());
        }
        match draft {
            Some(draft) => {
                draft.as_file().set_permissions(fs::metadata(&target)?.permissions())?;
                draft.persist(target).map_err(|error| error.error)?;
            }
            None => fs::remove_file(path)?,
        }
        Ok(folder.sync_all()?)
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    let file = fs::metadata(path)?;
    if !file.is_file() || file.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is not a file of at most {} MiB", MAX_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(file.len() as usize);
    File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Its name starts with a dot and has no `.ics`, so no program takes it for an item.
fn draft(folder: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let unwritable =
        |error: io::Error| Error::new(format!("Its folder cannot be written: {}.", error.kind()));
    let mut file = NamedTempFile::new_in(folder).map_err(unwritable)?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).map_err(unwritable)?;
    Ok(file)
}
