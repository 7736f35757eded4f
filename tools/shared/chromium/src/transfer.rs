//! Files on their way between a workspace and a page. They pass through a folder on the machine's disk.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use chromiumoxide_cdp::cdp::browser_protocol::browser::CancelDownloadParams;
use noodle::Result;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    sync::watch,
};

use crate::{Answer, failure, pipe::Session, quoted};

/// The most bytes in one download, or in the files of one upload.
pub const MAX_TRANSFER_BYTES: u64 = 1 << 30;

pub(crate) struct Transfers {
    folder: Arc<Dir>,
    /// The folder, as Chromium sees it.
    pub path: String,
    running: Mutex<HashMap<String, watch::Sender<Option<End>>>>,
    uploads: AtomicU64,
}

#[derive(Clone, Copy)]
enum End {
    Complete,
    TooLarge,
}

/// Dropping it cancels it, and removes its file.
pub(crate) struct Download {
    pub name: String,
    guid: String,
    end: watch::Receiver<Option<End>>,
    folder: Arc<Dir>,
    browser: Session,
}

/// Files that Chromium can read. Dropping this removes them.
pub struct Upload {
    pub(crate) paths: Vec<String>,
    name: String,
    folder: Arc<Dir>,
}

impl Transfers {
    pub fn new(folder: Dir, path: String) -> Self {
        Self { folder: Arc::new(folder), path, running: Mutex::default(), uploads: 0.into() }
    }

    pub fn begin(&self, browser: Session, guid: String, name: String) -> Download {
        let (sender, end) = watch::channel(None);
        self.running.lock().insert(guid.clone(), sender);
        Download { name, guid, end, folder: self.folder.clone(), browser }
    }

    pub fn progress(&self, browser: &Session, guid: String, bytes: f64, state: &str) {
        let end = match state {
            _ if bytes > MAX_TRANSFER_BYTES as f64 => Some(End::TooLarge),
            "inProgress" => return,
            "completed" => Some(End::Complete),
            _ => None,
        };
        let Some(download) = self.running.lock().remove(&guid) else { return };
        if download.send(end).is_err() {
            let _ = self.folder.remove_file(&guid);
        } else if let Some(End::TooLarge) = end {
            browser.tell(CancelDownloadParams::new(guid));
        }
    }

    pub fn end(&self) {
        self.running.lock().clear();
    }

    /// Stores files, given by name and size, whose bytes follow each other in a stream.
    pub async fn stage(&self, files: &[(String, u64)], stream: impl AsyncRead + Unpin) -> Result<Upload> {
        let name = format!("upload-{}", self.uploads.fetch_add(1, Ordering::Relaxed));
        let mut upload = Upload { paths: Vec::new(), name, folder: self.folder.clone() };
        let mut stream = BufReader::with_capacity(256 << 10, stream.take(MAX_TRANSFER_BYTES));
        for (index, (name, size)) in files.iter().enumerate() {
            // The page sees the name, so each file has a folder of its own.
            let folder = format!("{}/{index}", upload.name);
            let path = format!("{folder}/{}", name.rsplit('/').next().unwrap_or_default());
            self.folder.create_dir_all(folder)?;
            let file = self.folder.open_with(&path, OpenOptions::new().write(true).create_new(true))?;
            let mut file = tokio::fs::File::from_std(file.into_std());
            if tokio::io::copy_buf(&mut (&mut stream).take(*size), &mut file).await? < *size {
                return Err(failure!("{name} did not arrive whole."));
            }
            file.flush().await?;
            upload.paths.push(format!("{}/{path}", self.path));
        }
        Ok(upload)
    }
}

impl Download {
    pub async fn content(&self) -> Result<Answer> {
        let name = quoted(&self.name, 200);
        let end = self.end.clone().wait_for(Option::is_some).await.ok().and_then(|end| *end);
        match end {
            Some(End::Complete) => {}
            Some(End::TooLarge) => return Err(failure!("{name} is over {} GiB.", MAX_TRANSFER_BYTES >> 30)),
            None => {
                return Err(failure!("The download of {name} failed or was cut short. Nothing was saved."));
            }
        }
        // Chromium could have put a named pipe there.
        let at_once = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
        let file = self.folder.open_with(&self.guid, OpenOptions::new().read(true).custom_flags(at_once))?;
        let size = file.metadata()?.len();
        Ok(Answer::stream(format!("{name}, {size} bytes"), size, tokio::fs::File::from_std(file.into_std())))
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.browser.tell(CancelDownloadParams::new(self.guid.clone()));
        let _ = self.folder.remove_file(&self.guid);
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        let _ = self.folder.remove_dir_all(&self.name);
    }
}
