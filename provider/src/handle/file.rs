//! Handles to one regular file.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::fs::FileExt,
    sync::Arc,
};

use super::handle;
use crate::hosting::{Draft, Opened};

/// An open file to read: a field marked `file = "read"`. Each clone has its own position.
#[derive(Clone)]
pub struct ReadFile {
    name: String,
    file: Arc<File>,
    position: u64,
}

/// A new file: a field marked `file = "write"`.
///
/// It appears, whole, when the call succeeds, if anything was written to it (even no bytes).
#[derive(Clone)]
pub struct WriteFile {
    name: String,
    draft: Arc<dyn Draft>,
}

/// An existing file to change: a field marked `file = "edit"`.
#[derive(Clone)]
pub struct EditFile {
    original: ReadFile,
    draft: Arc<dyn Draft>,
}

handle!(ReadFile, Read, |name| Opened::File(file) => Self::new(name, file));
handle!(WriteFile, Write, |name| Opened::New(draft) => Self { name, draft });
handle!(EditFile, Edit, |name| Opened::Edit(file, draft) => Self { original: ReadFile::new(name, file), draft });

impl ReadFile {
    pub(super) fn new(name: String, file: Arc<File>) -> Self {
        Self { name, file, position: 0 }
    }

    /// Its path from the workspace, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its size in bytes.
    ///
    /// # Errors
    /// When the system cannot say.
    pub fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    /// All of it.
    ///
    /// # Errors
    /// When it cannot be read.
    pub fn contents(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(usize::try_from(self.size()?).unwrap_or(usize::MAX))?;
        Self { position: 0, ..self.clone() }.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// All of it, as text.
    ///
    /// # Errors
    /// When it cannot be read, or is not UTF-8.
    pub fn text(&self) -> io::Result<String> {
        String::from_utf8(self.contents()?).map_err(|error| {
            io::Error::new(io::ErrorKind::InvalidData, format!("{} is not UTF-8 text: {error}", self.name))
        })
    }
}

impl Read for ReadFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for ReadFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size()?.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl WriteFile {
    /// Its path from the workspace, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Makes these bytes the whole content. To write in pieces, use [`Write`].
    ///
    /// # Errors
    /// When they cannot be stored.
    pub fn save(&self, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.draft.set(content.as_ref())
    }
}

impl Write for WriteFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.append(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl EditFile {
    /// Its path from the workspace, for messages.
    pub fn name(&self) -> &str {
        self.original.name()
    }

    /// The file as it was when the call began.
    pub fn original(&self) -> ReadFile {
        self.original.clone()
    }

    /// Gives the content that replaces the file, atomically, when the call succeeds.
    ///
    /// # Errors
    /// When it cannot be stored.
    pub fn save(&self, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.draft.set(content.as_ref())
    }
}
