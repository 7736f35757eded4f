//! What one bot has in a Chromium. Tabs, references and downloads are looked up here and nowhere else.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use noodle::Result;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    Answer, Tab, failure, quoted,
    transfer::{Download, Upload},
};

/// How many uploads, and how many downloads that were not saved, are kept.
const MAX_KEPT: usize = 16;

/// One bot's tabs and files. Dropping it closes them.
pub struct Owner {
    most: usize,
    tabs: Mutex<Tabs>,
    /// No reference is given twice, so one from another tab or an earlier page names nothing.
    references: AtomicU64,
    downloads: watch::Sender<Downloads>,
    uploads: Mutex<VecDeque<Upload>>,
}

#[derive(Default)]
struct Tabs {
    open: BTreeMap<u32, Arc<Tab>>,
    last: u32,
    current: Option<u32>,
    /// Whether Chromium took them with it.
    were_lost: bool,
}

#[derive(Default)]
struct Downloads {
    count: u64,
    unsaved: VecDeque<(u64, Arc<Download>)>,
}

/// How many tabs and downloads an owner has had.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    pub tabs: u32,
    pub downloads: u64,
}

impl Owner {
    /// An owner of at most so many tabs.
    pub fn new(most: usize) -> Self {
        let (tabs, references, downloads, uploads) = Default::default();
        Self { most, tabs, references, downloads, uploads }
    }

    /// Its tabs, oldest first.
    pub fn tabs(&self) -> Vec<Arc<Tab>> {
        self.tabs.lock().open.values().cloned().collect()
    }

    /// One of its tabs, which becomes the current one, or else the current one.
    ///
    /// # Errors
    /// When it has no such tab.
    pub fn tab(&self, id: Option<u32>) -> Result<Arc<Tab>> {
        let mut tabs = self.tabs.lock();
        let Some(tab) = id.or(tabs.current).and_then(|id| tabs.open.get(&id)).cloned() else {
            return Err(match id {
                _ if tabs.were_lost => {
                    failure!("Chromium ended, and your tabs with it. `open` starts it again.")
                }
                Some(id) => failure!("You have no tab {id}. `tabs` lists yours."),
                None => failure!("You have no tab open. Call `open`."),
            });
        };
        tabs.current = Some(tab.id());
        Ok(tab)
    }

    pub(crate) fn check_room(&self) -> Result<()> {
        if self.tabs.lock().open.len() < self.most {
            return Ok(());
        }
        Err(failure!("You have {} tabs open, which is the most. Close one.", self.most))
    }

    pub(crate) fn adopt(self: &Arc<Self>, tab: &Arc<Tab>) -> Result<()> {
        self.check_room()?;
        let mut tabs = self.tabs.lock();
        let id = tabs.last + 1;
        tab.belong_to(self, id);
        tabs.open.insert(id, tab.clone());
        (tabs.last, tabs.current, tabs.were_lost) = (id, tabs.current.or(Some(id)), false);
        Ok(())
    }

    pub(crate) fn forget(&self, id: u32, was_lost: bool) {
        let mut tabs = self.tabs.lock();
        tabs.open.remove(&id);
        tabs.were_lost |= was_lost;
        if tabs.current.is_none_or(|current| current == id) {
            tabs.current = tabs.open.keys().next_back().copied();
        }
    }

    pub(crate) fn new_reference(&self) -> u64 {
        self.references.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) fn tally(&self) -> Tally {
        Tally { tabs: self.tabs.lock().last, downloads: self.downloads.borrow().count }
    }

    /// A line for each tab and download that has come since.
    pub(crate) fn news(&self, since: Tally) -> Vec<String> {
        let tabs = self.tabs().into_iter().filter(|tab| tab.id() > since.tabs);
        let tabs = tabs.map(|tab| format!("The page opened tab {}.", tab.id()));
        let downloads = self.downloads.borrow();
        let downloads = downloads.unsaved.iter().filter(|(number, _)| *number > since.downloads);
        let began = |(_, download): &(u64, Arc<Download>)| {
            format!("A download of {} began. `download` saves it.", quoted(&download.name, 200))
        };
        tabs.chain(downloads.map(began)).collect()
    }

    /// A page reads a chosen file when it likes, so the file has to stay.
    pub(crate) fn keep_upload(&self, upload: Upload) {
        push(&mut self.uploads.lock(), upload);
    }

    pub(crate) fn keep_download(&self, download: Download) {
        self.downloads.send_modify(|downloads| {
            downloads.count += 1;
            push(&mut downloads.unsaved, (downloads.count, Arc::new(download)));
        });
    }

    /// Waits until a download has begun after the first so many.
    pub(crate) async fn download_after(&self, count: u64) {
        let _ = self.downloads.subscribe().wait_for(|downloads| downloads.count > count).await;
    }

    /// Waits for the end of the latest download that has not been saved, and gives its content.
    ///
    /// # Errors
    /// When there is none, or it fails.
    pub async fn take_download(&self) -> Result<Answer> {
        let latest = self.downloads.borrow().unsaved.back().cloned();
        let (number, download) =
            latest.ok_or_else(|| failure!("No download is waiting. Give a `ref` to click, or a `url`."))?;
        let content = download.content().await;
        self.downloads.send_modify(|downloads| downloads.unsaved.retain(|(other, _)| *other != number));
        content
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.tabs.get_mut().open.values().for_each(|tab| tab.discard());
    }
}

fn push<T>(kept: &mut VecDeque<T>, item: T) {
    kept.push_back(item);
    kept.drain(..kept.len().saturating_sub(MAX_KEPT));
}
