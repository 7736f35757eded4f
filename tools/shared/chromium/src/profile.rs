//! A profile on a machine's disk, which one Chromium at a time may use, among all brokers.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
    time::Duration,
};

use cap_std::{ambient_authority, fs::Dir};
use noodle::{Result, Site, json};
use tokio::time::{Instant, sleep};

use crate::failure;

/// How long another broker gets to let go.
const PATIENCE: Duration = Duration::from_secs(6);

/// The right to use a profile. It ends when this is dropped, or with the process.
pub(crate) struct Profile {
    _lock: File,
    /// Whoever waits for the profile holds a shared lock on this.
    queue: File,
}

impl Profile {
    /// The locks are beside the disk, out of Chromium's reach.
    pub async fn lock(site: &Site, name: &str) -> Result<Self> {
        let folder = site.resource.folder.join("locks");
        std::fs::create_dir_all(&folder)?;
        let open =
            |suffix| File::options().create(true).append(true).open(folder.join(format!("{name}.{suffix}")));
        let (lock, queue, deadline) = (open("lock")?, open("queue")?, Instant::now() + PATIENCE);
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error.into()),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                    return Err(failure!(
                        "Another Noodle process has it open. Try again once that has closed its pages, or has ended."
                    ));
                }
                Err(TryLockError::WouldBlock) => drop(queue.try_lock_shared()),
            }
            sleep(Duration::from_millis(25)).await;
        }
        queue.unlock()?;
        Ok(Self { _lock: lock, queue })
    }

    /// Whether another broker is waiting for it.
    pub fn is_wanted(&self) -> bool {
        let is_wanted = matches!(self.queue.try_lock(), Err(TryLockError::WouldBlock));
        let _ = self.queue.unlock();
        is_wanted
    }

    /// Clears what the last Chromium left, and gives the folder for uploads and downloads.
    ///
    /// Chromium can write to the disk, so no link that leads out of it is followed.
    pub fn prepare(&self, disk: &Path, name: &str, is_lasting: bool) -> io::Result<Dir> {
        std::fs::create_dir_all(disk)?;
        let disk = Dir::open_ambient_dir(disk, ambient_authority())?;
        if !is_lasting && disk.exists(name) {
            disk.remove_dir_all(name)?;
        }
        disk.create_dir_all(format!("{name}/profile/Default"))?;
        let own = disk.open_dir(name)?;
        // Chromium's own lock holds a process id, which means nothing in a new sandbox.
        for stale in ["SingletonLock", "SingletonSocket", "SingletonCookie"] {
            let _ = own.remove_file(format!("profile/{stale}"));
        }
        if !own.exists("profile/Default/Preferences") {
            own.write("profile/Default/Preferences", preferences())?;
        }
        let _ = own.remove_dir_all("transfers");
        own.create_dir_all("transfers")?;
        own.open_dir("transfers")
    }
}

/// What has no flag: a PDF is downloaded, and nothing typed is kept or looked up.
fn preferences() -> String {
    json!({
        "alternate_error_pages": {"enabled": false},
        "autofill": {"profile_enabled": false, "credit_card_enabled": false},
        "browser": {"enable_spellchecking": false},
        "credentials_enable_service": false,
        "net": {"network_prediction_options": 2},
        "plugins": {"always_open_pdf_externally": true},
        "profile": {"password_manager_leak_detection": false},
        "safebrowsing": {"enabled": false},
        "search": {"suggest_enabled": false},
        "spellcheck": {"dictionaries": [], "dictionary": ""},
    })
    .to_string()
}
