//! Giving a page files, and getting it to send one.

use std::time::Duration;

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        dom::{BackendNodeId, SetFileInputFilesParams},
        page::NavigateParams,
    },
    js_protocol::runtime::EvaluateParams,
};
use noodle::{Result, Value};
use tokio::{io::AsyncRead, time::timeout};

use super::{Tab, element::READYING};
use crate::{
    Answer, Upload,
    action::{Click, duration},
    failure,
};

/// How long a server gets to begin a download.
const BEGINNING: Duration = Duration::from_secs(25);

impl Tab {
    /// Puts files where Chromium can read them. They are given by name and size, and their bytes follow each other.
    ///
    /// # Errors
    /// When they do not arrive whole, or cannot be stored.
    pub async fn stage(&self, files: &[(String, u64)], stream: impl AsyncRead + Unpin) -> Result<Upload> {
        self.engine.transfers.stage(files, stream).await
    }

    /// Gives files to a file input, or to whatever asks for them when it is clicked.
    ///
    /// # Errors
    /// When the element is neither.
    pub async fn upload(&self, reference: &str, upload: Upload) -> Result<Answer> {
        let _turn = self.turn.lock().await;
        let work = async {
            let (element, mark) = (self.element(reference)?, self.mark()?);
            if !self.finish::<bool>(&element, "choose", Value::Null).await? {
                self.press(&element, &Click::default()).await?;
            }
            let asked = self.until(|state| state.chooser.as_ref().is_some_and(|own| own.opened > mark.clock));
            let asked = timeout(READYING, asked).await.ok();
            let chooser = asked.and_then(|()| self.state.borrow().chooser.clone());
            let chooser =
                chooser.ok_or_else(|| failure!("The element was clicked, and asked for no file."))?;
            if upload.paths.len() > 1 && !chooser.takes_several {
                return Err(failure!("The element takes one file."));
            }
            let mut files = SetFileInputFilesParams::new(upload.paths.clone());
            files.backend_node_id = Some(BackendNodeId::new(chooser.node));
            mark.owner.keep_upload(upload);
            let mark = self.mark()?;
            chooser.session.call(files).await?;
            Ok(self.settle(mark, Some(&element.frame), "The page has the files.").await?.into())
        };
        self.watch_over(duration(None), false, work).await
    }

    /// Clicks an element, and waits until a download has begun.
    ///
    /// # Errors
    /// When none does.
    pub async fn download_by_click(&self, reference: &str) -> Result<()> {
        self.begin_download(async { self.press(&self.element(reference)?, &Click::default()).await }).await
    }

    /// Downloads a URL, even one that Chromium would show. The tab goes there, so it should be a new one.
    ///
    /// # Errors
    /// When the URL gives no file.
    pub async fn download_url(&self, url: &str) -> Result<()> {
        let start = async {
            let mark = self.mark()?;
            let outcome = self.session.call(NavigateParams::new(Self::web_url(url)?.as_str())).await?;
            if outcome.is_download == Some(true) {
                return Ok(());
            }
            self.arrive(mark).await?;
            if let Some(status @ 400..) = self.state.borrow().status {
                return Err(failure!("The server answered with HTTP {status}. Nothing was saved."));
            }
            let save = "Object.assign(document.createElementNS('http://www.w3.org/1999/xhtml', 'a'), \
                        {href: location.href, download: ''}).click()";
            self.session
                .call_as::<Value, _>(EvaluateParams { user_gesture: Some(true), ..EvaluateParams::new(save) })
                .await?;
            Ok(())
        };
        self.begin_download(start).await
    }

    async fn begin_download(&self, start: impl Future<Output = Result<()>>) -> Result<()> {
        let _turn = self.turn.lock().await;
        let mark = self.mark()?;
        let work = async {
            start.await?;
            let left = self.until(|state| state.unreachable.is_some() && state.moved > mark.clock);
            tokio::select! {
                () = mark.owner.download_after(mark.tally.downloads) => Ok(String::new().into()),
                _ = timeout(BEGINNING, left) => {
                    Err(failure!("No download began. {}", self.failure(&mark).unwrap_or_default()))
                }
            }
        };
        self.watch_over(duration(None), false, work).await.map(drop)
    }
}
