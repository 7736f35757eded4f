//! What is known of a tab from its events.

use std::collections::HashMap;

use chromiumoxide_cdp::cdp::{
    browser_protocol::{
        emulation::{SetDeviceMetricsOverrideParams, SetFocusEmulationEnabledParams},
        log, network,
        page::{self, SetInterceptFileChooserDialogParams},
    },
    js_protocol::runtime,
};

use super::{Tab, log::Log};
use crate::{
    Network,
    event::{Event, Frame},
    pipe::Session,
    quoted,
};

/// What a page on the web can turn a frame into. Chromium refuses it the rest, and this is a second line.
const WEB_SCHEMES: [&str; 6] = ["http:", "https:", "about:", "blob:", "data:", "chrome-error:"];

/// Times are counts of events, so that an action can tell what it has caused.
#[derive(Default)]
pub(super) struct State {
    pub clock: u64,
    pub has_ended: bool,
    pub has_crashed: bool,
    pub dialog: Option<Dialog>,
    /// The frames that have a session of their own.
    pub sessions: HashMap<String, Session>,
    /// When each frame got its document.
    pub documents: HashMap<String, u64>,
    /// When each frame that is loading began to.
    pub loading: HashMap<String, u64>,
    /// When the page asked for a navigation that has not begun.
    pub requested: u64,
    /// When the page last got another URL or document.
    pub moved: u64,
    pub parsed: u64,
    /// When a navigation last came to nothing, as one that turns into a download does.
    pub aborted: u64,
    pub window_opened: u64,
    /// When each of its scripts' unanswered requests was sent.
    pub fetches: HashMap<String, u64>,
    /// The same for those whose answer is still arriving.
    pub bodies: HashMap<String, u64>,
    /// The HTTP status of the page.
    pub status: Option<u16>,
    /// The URL of the page, if Chromium shows an error in its place.
    pub unreachable: Option<String>,
    /// Chromium's code for the last document that failed.
    pub error: String,
    pub chooser: Option<Chooser>,
    pub log: Log,
}

pub(super) struct Dialog {
    pub opened: u64,
    kind: String,
    message: String,
}

/// A file input that has asked for files.
#[derive(Clone)]
pub(super) struct Chooser {
    pub opened: u64,
    pub session: Session,
    pub node: i64,
    pub takes_several: bool,
}

impl State {
    /// Why the page cannot answer, if it cannot.
    pub fn obstacle(&self) -> Option<String> {
        Some(match (self.has_ended, self.has_crashed, &self.dialog) {
            (true, true, _) => "Chromium crashed or was ended. Open the page again.".into(),
            (true, false, _) => "The page has closed.".into(),
            (false, true, _) => "The page has crashed. Load it again.".into(),
            (false, false, dialog) => {
                let Dialog { kind, message, .. } = dialog.as_ref()?;
                format!("A dialog is open: {kind} {}. Answer it with `dialog`.", quoted(message, 2000))
            }
        })
    }
}

impl Tab {
    /// Asks for the events of the page, or of a frame in another process.
    pub(crate) fn watch(&self, session: &Session, frame: String) {
        session.tell(page::EnableParams::default());
        session.tell(SetInterceptFileChooserDialogParams::new(true));
        session.tell(network::EnableParams {
            max_total_buffer_size: Some(0),
            max_post_data_size: Some(1),
            ..Default::default()
        });
        if frame == self.target {
            let (width, height) = self.engine.options.size;
            session.tell(SetDeviceMetricsOverrideParams::new(width, height, 1.0, false));
            session.tell(SetFocusEmulationEnabledParams::new(true));
        }
        self.state.send_modify(|state| {
            state.documents.entry(frame.clone()).or_default();
            state.sessions.insert(frame, session.clone());
        });
    }

    /// Asks for the console of the page, or of one of its frames or workers.
    pub(crate) fn listen(&self, session: &Session) {
        if self.keeps_log() {
            session.tell(runtime::EnableParams::default());
            session.tell(log::EnableParams::default());
        }
    }

    pub(crate) fn has_frame(&self, id: &str) -> bool {
        self.state.borrow().documents.contains_key(id)
    }

    pub(crate) fn note(&self, session: Session, event: Event) {
        if let Event::Navigated { frame } = &event
            && frame.id == self.target
            && !WEB_SCHEMES.iter().any(|scheme| frame.url.starts_with(scheme))
        {
            self.end(false);
            return self.discard();
        }
        self.state.send_modify(|state| {
            state.clock += 1;
            if self.keeps_log() {
                state.log.note(&event);
            }
            self.apply(state, session, event);
        });
    }

    fn keeps_log(&self) -> bool {
        matches!(self.engine.options.network, Network::Served(_))
    }

    fn apply(&self, state: &mut State, session: Session, event: Event) {
        let now = state.clock;
        match event {
            Event::Crashed {} if session.id == self.session.id => {
                (state.has_crashed, state.dialog) = (true, None)
            }
            Event::FrameAttached { frame_id } => drop(state.documents.entry(frame_id).or_insert(now)),
            // Otherwise it moves to another process.
            Event::FrameDetached { frame_id, reason } if reason == "remove" => {
                state.documents.remove(&frame_id);
                state.sessions.remove(&frame_id);
                state.loading.remove(&frame_id);
            }
            Event::NavigationRequested { disposition } if disposition == "currentTab" => {
                state.requested = now
            }
            Event::LoadingStarted { frame_id } => {
                state.loading.insert(frame_id, now);
                state.requested = 0;
            }
            Event::LoadingStopped { frame_id } => drop(state.loading.remove(&frame_id)),
            Event::Navigated { frame: Frame { id, unreachable_url, .. } } => {
                if id == self.target {
                    state.fetches.clear();
                    state.bodies.clear();
                    state.sessions.retain(|frame, _| *frame == id);
                    state.documents.clear();
                    state.loading.retain(|frame, _| *frame == id);
                    state.status = state.status.filter(|_| unreachable_url.is_none());
                    (state.unreachable, state.chooser, state.moved) = (unreachable_url, None, now);
                } else if state.sessions.get(&id).is_some_and(|own| own.id != session.id) {
                    state.sessions.remove(&id);
                }
                state.documents.insert(id, now);
            }
            Event::Moved { frame_id } if frame_id == self.target => state.moved = now,
            Event::Parsed {} if session.id == self.session.id => state.parsed = now,
            Event::WindowOpened {} => state.window_opened = now,
            Event::DialogOpened { r#type, message } => {
                state.dialog = Some(Dialog { opened: now, kind: r#type, message });
            }
            Event::DialogClosed {} => state.dialog = None,
            Event::ChooserOpened { backend_node_id: node, mode } => {
                state.chooser =
                    Some(Chooser { opened: now, session, node, takes_several: mode == "selectMultiple" });
            }
            Event::Requested { request_id, r#type, .. }
                if matches!(r#type.as_deref(), Some("Fetch" | "XHR")) =>
            {
                state.fetches.insert(request_id, now);
            }
            Event::Responded { r#type, frame_id, response, .. }
                if r#type == "Document" && frame_id.as_ref() == Some(&self.target) =>
            {
                state.status = Some(response.status);
            }
            Event::Responded { request_id, .. } => {
                state.bodies.extend(state.fetches.remove_entry(&request_id))
            }
            Event::Finished { request_id } => drop(state.bodies.remove(&request_id)),
            Event::Failed { request_id, r#type, error_text } => {
                state.fetches.remove(&request_id);
                state.bodies.remove(&request_id);
                match (r#type.as_str(), error_text.as_str()) {
                    ("Document", "net::ERR_ABORTED") => state.aborted = now,
                    ("Document", _) => state.error = error_text,
                    _ => {}
                }
            }
            _ => {}
        }
    }
}
