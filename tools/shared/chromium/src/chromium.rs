//! A running Chromium: its tabs, and where each event goes.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        browser::{GetVersionParams, SetDownloadBehaviorBehavior, SetDownloadBehaviorParams},
        fetch,
        target::{CloseTargetParams, CreateTargetParams, FilterEntry, SetAutoAttachParams, TargetFilter},
    },
    js_protocol::runtime::{EvaluateParams, RunIfWaitingForDebuggerParams},
};
use noodle::Result;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    Network, Options, Owner, Tab,
    event::{Event, Source, Target},
    failure,
    pipe::{self, Session},
    transfer::Transfers,
};

/// How long Chromium gets to answer the simplest command.
const PULSE: Duration = Duration::from_secs(4);
const OPENING: Duration = Duration::from_secs(20);
const LULL: Duration = Duration::from_millis(500);

/// A running Chromium. Dropping it closes it.
pub struct Chromium {
    pub(crate) engine: Arc<Engine>,
    description: String,
}

/// What tabs, and the task that reads the pipe, have of a Chromium.
pub(crate) struct Engine {
    pub session: Session,
    pub options: Options,
    pub transfers: Transfers,
    /// Asks it to close.
    pub closing: CancellationToken,
    /// Ends it without asking.
    pub hung: CancellationToken,
    /// It has gone, and its profile is free.
    pub ended: CancellationToken,
    /// By session: a tab has its own, and one for each worker and each frame in another process.
    tabs: Mutex<HashMap<String, Arc<Tab>>>,
    /// An empty tab that nobody has had.
    spare: Mutex<Weak<Tab>>,
    /// Held from asking for a tab until it has its owner.
    opening: tokio::sync::Mutex<()>,
}

impl Chromium {
    pub(crate) fn new(
        session: Session,
        options: Options,
        transfers: Transfers,
        description: String,
        closing: CancellationToken,
    ) -> Arc<Self> {
        let (hung, ended, tabs, spare, opening) = Default::default();
        let engine =
            Arc::new(Engine { session, options, transfers, closing, hung, ended, tabs, spare, opening });
        Arc::new(Self { engine, description })
    }

    /// Its version, and whether its own sandbox is on.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// Whether it has neither ended nor begun to.
    pub fn is_running(&self) -> bool {
        !self.engine.closing.is_cancelled()
    }

    /// Closes it, and waits until its profile is free.
    pub async fn close(&self) {
        self.engine.closing.cancel();
        self.engine.ended.cancelled().await;
    }

    /// Opens an empty tab.
    ///
    /// # Errors
    /// When the owner has its most tabs, or Chromium has ended or hangs.
    pub async fn open(&self, owner: &Arc<Owner>) -> Result<Arc<Tab>> {
        let engine = &self.engine;
        let _opening = engine.opening.lock().await;
        owner.check_room()?;
        let tab = engine.blank_tab().await?;
        owner.adopt(&tab)?;
        if let Network::Proxied(_) = engine.options.network {
            tokio::spawn(engine.clone().make_spare());
        }
        Ok(tab)
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        self.engine.closing.cancel();
    }
}

impl Engine {
    pub async fn prepare(&self) -> Result<()> {
        let mut downloads = SetDownloadBehaviorParams::new(SetDownloadBehaviorBehavior::Deny);
        match self.options.network {
            Network::Served(_) => _ = self.session.call(fetch::EnableParams::default()).await?,
            Network::Proxied(_) => {
                downloads.behavior = SetDownloadBehaviorBehavior::AllowAndName;
                (downloads.download_path, downloads.events_enabled) =
                    (Some(self.transfers.path.clone()), Some(true));
            }
        }
        let pages = TargetFilter::new(vec![FilterEntry { r#type: Some("page".into()), exclude: None }]);
        tokio::try_join!(self.session.call(downloads), self.session.call(attach_to(Some(pages)))).map(drop)
    }

    pub fn is_idle(&self) -> bool {
        self.opening.try_lock().is_ok() && self.find(|tab| !self.is_spare(tab)).is_none()
    }

    fn is_spare(&self, tab: &Tab) -> bool {
        std::ptr::eq(self.spare.lock().as_ptr(), tab)
    }

    /// The spare tab, or else a new one. The caller holds `opening`.
    async fn blank_tab(&self) -> Result<Arc<Tab>> {
        let spare = std::mem::take(&mut *self.spare.lock()).upgrade();
        if let Some(crashed) = spare.as_ref().filter(|spare| spare.obstacle().is_some()) {
            crashed.discard();
        } else if let Some(spare) = spare {
            return Ok(spare);
        }
        let make = async {
            // A window of its own keeps each tab visible, and so drawn.
            let create = CreateTargetParams { new_window: Some(true), ..CreateTargetParams::default() };
            let target = self.session.call(create).await?.target_id;
            let tab = self.find(|tab| tab.target == *target.inner());
            let tab = tab.ok_or_else(|| failure!("The new tab has closed. Try again."))?;
            // A page that is sent on before it has taken its settings loses its first events.
            tab.session.call(EvaluateParams::new("0")).await.map(|_| tab)
        };
        match timeout(OPENING, make).await {
            Ok(made) => made,
            Err(_) => {
                self.check_pulse().await.and(Err(failure!("Chromium was too busy to open a tab. Try again.")))
            }
        }
    }

    /// A window and its process take longer to make than most pages to load, so the next is made in a lull.
    async fn make_spare(self: Arc<Self>) {
        let mut sent = 0;
        while std::mem::replace(&mut sent, self.session.pipe.sent()) != sent {
            sleep(LULL).await;
        }
        let _opening = self.opening.lock().await;
        if let Ok(tab) = self.blank_tab().await {
            *self.spare.lock() = Arc::downgrade(&tab);
        }
    }

    /// Ends a Chromium that answers nothing.
    pub async fn check_pulse(&self) -> Result<()> {
        if timeout(PULSE, self.session.call(GetVersionParams::default())).await.is_ok() {
            return Ok(());
        }
        self.hung.cancel();
        self.ended.cancelled().await;
        Err(failure!("Chromium stopped answering, and was ended with its pages. Open the page again."))
    }

    pub fn end(&self) {
        let was_asked = self.closing.is_cancelled();
        self.closing.cancel();
        for (_, tab) in std::mem::take(&mut *self.tabs.lock()) {
            tab.end(!was_asked);
        }
        self.transfers.end();
        self.session.pipe.end();
    }

    /// Takes one message. An event has had its effect before the answer that follows it is delivered.
    pub fn receive(self: &Arc<Self>, message: Vec<u8>) {
        let Some(message) = self.session.pipe.deliver(message) else { return };
        let Ok(event) = pipe::parse(&message) else { return };
        let source = pipe::parse(&message).ok().and_then(|source: Source| source.session_id);
        let tab = source.as_ref().and_then(|id| self.tabs.lock().get(id).cloned());
        match event {
            Event::Attached { session_id, target_info } => self.attach(session_id, target_info, tab),
            Event::Detached { session_id } => {
                let tab = self.tabs.lock().remove(&session_id);
                if let Some(tab) = tab.filter(|tab| tab.session.id.as_ref() == Some(&session_id)) {
                    tab.end(false);
                    self.tabs.lock().retain(|_, other| !Arc::ptr_eq(other, &tab));
                }
                self.session.pipe.abandon(&session_id);
            }
            Event::Intercepted { request_id, request, resource_type } => {
                self.options.network.serve(
                    self.session.clone(),
                    request_id,
                    request,
                    resource_type == "Document",
                );
            }
            Event::DownloadBegan { frame_id, guid, suggested_filename } => {
                let download = self.transfers.begin(self.session.clone(), guid, suggested_filename);
                if let Some(owner) = self.find(|tab| tab.has_frame(&frame_id)).and_then(|tab| tab.owner()) {
                    owner.keep_download(download);
                }
            }
            Event::DownloadProgress { guid, total_bytes, received_bytes, state } => {
                self.transfers.progress(&self.session, guid, total_bytes.max(received_bytes), &state);
            }
            event => {
                if let Some((tab, id)) = tab.zip(source) {
                    tab.note(self.session.child(id), event);
                }
            }
        }
    }

    fn find(&self, fits: impl Fn(&Tab) -> bool) -> Option<Arc<Tab>> {
        self.tabs.lock().values().find(|tab| fits(tab)).cloned()
    }

    /// Sets up a page, a frame or a worker, which waits for that before it runs.
    fn attach(self: &Arc<Self>, id: String, target: Target, parent: Option<Arc<Tab>>) {
        let session = self.session.child(id.clone());
        let tab = match parent {
            Some(tab) => tab,
            None if target.r#type == "page" => self.welcome(&session, &target),
            None => return session.tell(RunIfWaitingForDebuggerParams::default()),
        };
        if matches!(target.r#type.as_str(), "page" | "iframe") {
            tab.watch(&session, target.target_id);
        }
        tab.listen(&session);
        self.tabs.lock().insert(id, tab);
        // Not only to frames: Chromium makes a worker wait too, even if a filter leaves it out.
        session.tell(attach_to(None));
        session.tell(RunIfWaitingForDebuggerParams::default());
    }

    /// A new page belongs to the owner of the page that opened it, or to whoever asked for it. Any other is closed.
    fn welcome(self: &Arc<Self>, session: &Session, target: &Target) -> Arc<Tab> {
        let tab = Tab::new(self.clone(), session.clone(), target.target_id.clone());
        let opener = self.find(|other| target.opener_id.as_ref().is_some_and(|id| other.has_frame(id)));
        if opener.and_then(|opener| opener.owner()).is_none_or(|owner| owner.adopt(&tab).is_err()) {
            let (engine, stray) = (self.clone(), Arc::downgrade(&tab));
            tokio::spawn(async move {
                let _opening = engine.opening.lock().await;
                if let Some(stray) =
                    Weak::upgrade(&stray).filter(|tab| tab.owner().is_none() && !engine.is_spare(tab))
                {
                    engine.session.tell(CloseTargetParams::new(stray.target.clone()));
                }
            });
        }
        tab
    }
}

fn attach_to(filter: Option<TargetFilter>) -> SetAutoAttachParams {
    SetAutoAttachParams { flatten: Some(true), filter, ..SetAutoAttachParams::new(true, true) }
}
