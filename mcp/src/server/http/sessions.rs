//! The sessions of revision 2025-11-25.
//!
//! rmcp's own keep results for streams to resume from, and let a call run on when its client has gone. These keep
//! nothing, so a result is never delivered later than it was decided, and closing a stream cancels its call.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer,
    model::{
        CancelledNotification, CancelledNotificationParam, ClientJsonRpcMessage, ClientNotification,
        GetExtensions, GetMeta, JsonRpcMessage, ProgressToken, RequestId, ServerJsonRpcMessage,
        ServerNotification,
    },
    transport::{
        Transport,
        common::server_side_http::session_id,
        streamable_http_server::session::{ServerSseMessage, SessionId, SessionManager},
    },
};
use tokio::sync::mpsc;

use crate::server::client::OfCall;

/// Past this, the one that was used longest ago is ended: many clients never end theirs.
const MAX_SESSIONS: usize = 2048;
const QUEUED_MESSAGES: usize = 16;

#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<SessionId, Arc<Mutex<Session>>>>);

#[derive(Debug, thiserror::Error)]
#[error("the session has ended")]
pub(super) struct Gone;

type Outlet = mpsc::Sender<ServerJsonRpcMessage>;

/// Dropping it ends its streams and cancels its calls.
struct Session {
    inbox: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    requests: HashMap<RequestId, (Outlet, Option<ProgressToken>)>,
    /// The stream that `GET` opens, for what belongs to no request.
    standalone: Option<Outlet>,
    /// What came while that was not open.
    missed: Vec<ServerJsonRpcMessage>,
    last_used: Instant,
}

impl Sessions {
    pub fn len(&self) -> usize {
        self.0.lock().len()
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub fn end_idle(&self, patience: Duration) {
        self.0
            .lock()
            .retain(|_, session| session.lock().idle_since().is_none_or(|since| since.elapsed() < patience));
    }

    pub fn end_standalone_streams(&self) {
        self.0.lock().values().for_each(|session| session.lock().standalone = None);
    }

    fn get(&self, id: &SessionId) -> Result<Arc<Mutex<Session>>, Gone> {
        self.0.lock().get(id).cloned().ok_or(Gone)
    }

    fn start(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Result<Answers, Gone> {
        let (handle, (outlet, messages)) = (self.get(id)?, mpsc::channel(QUEUED_MESSAGES));
        let JsonRpcMessage::Request(request) = &message else { return Err(Gone) };
        let (id, mut session) = (request.id.clone(), handle.lock());
        if session.requests.contains_key(&id) {
            let error = ErrorData::invalid_request("A request with this id is still running.", None);
            drop(outlet.try_send(ServerJsonRpcMessage::error(error, Some(id))));
            return Ok(Answers { messages, request: None });
        }
        session.requests.insert(id.clone(), (outlet, request.request.get_meta().get_progress_token()));
        session.deliver(message)?;
        Ok(Answers { messages, request: Some((Arc::downgrade(&handle), id)) })
    }
}

impl Session {
    fn idle_since(&self) -> Option<Instant> {
        self.requests.is_empty().then_some(self.last_used)
    }

    fn deliver(&mut self, message: ClientJsonRpcMessage) -> Result<(), Gone> {
        self.last_used = Instant::now();
        self.inbox.send(message).map_err(|_| Gone)
    }

    fn cancel(&mut self, id: RequestId) {
        self.requests.remove(&id);
        let cancelled = CancelledNotification::new(CancelledNotificationParam::new(Some(id), None));
        drop(self.deliver(ClientJsonRpcMessage::notification(cancelled.into())));
    }

    /// The stream of the request that a message belongs to, if it belongs to one, and that is still open.
    fn stream_for(&mut self, message: &ServerJsonRpcMessage) -> Option<Option<Outlet>> {
        self.last_used = Instant::now();
        let route = match message {
            JsonRpcMessage::Response(response) => self.requests.remove(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref().and_then(|id| self.requests.remove(id)),
            JsonRpcMessage::Request(sent) => {
                self.requests.get(&sent.request.extensions().get::<OfCall>()?.0).cloned()
            }
            JsonRpcMessage::Notification(sent) => {
                let ServerNotification::ProgressNotification(report) = &sent.notification else {
                    return None;
                };
                self.requests
                    .values()
                    .find(|(_, token)| token.as_ref() == Some(&report.params.progress_token))
                    .cloned()
            }
        };
        Some(route.map(|(outlet, _)| outlet))
    }

    fn announce(&mut self, message: ServerJsonRpcMessage) {
        match self.standalone.as_ref().filter(|outlet| !outlet.is_closed()) {
            Some(outlet) => drop(outlet.try_send(message)),
            None if self.missed.len() < QUEUED_MESSAGES => self.missed.push(message),
            None => {}
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        std::mem::take(&mut self.requests).into_keys().for_each(|id| self.cancel(id));
    }
}

/// What the server sends on one stream. Dropping it before its end cancels its request.
struct Answers {
    messages: mpsc::Receiver<ServerJsonRpcMessage>,
    request: Option<(Weak<Mutex<Session>>, RequestId)>,
}

impl Answers {
    fn into_events(mut self) -> impl Stream<Item = ServerSseMessage> + Send + Sync + 'static {
        futures_util::stream::poll_fn(move |context| self.poll(context)).map(ServerSseMessage::from_message)
    }

    fn poll(
        &mut self,
        context: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Option<ServerJsonRpcMessage>> {
        self.messages.poll_recv(context)
    }
}

impl Drop for Answers {
    fn drop(&mut self) {
        self.messages.close();
        let Some((session, id)) = self.request.take() else { return };
        let Some(session) = session.upgrade() else { return };
        let mut session = session.lock();
        // An open one is that of a later request with the same id.
        if session.requests.get(&id).is_some_and(|(outlet, _)| outlet.is_closed()) {
            session.cancel(id);
        }
    }
}

pub(super) struct SessionWire {
    session: Weak<Mutex<Session>>,
    inbox: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
}

impl Transport<RoleServer> for SessionWire {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let delivery = self.session.upgrade().and_then(|session| {
            let mut session = session.lock();
            match session.stream_for(&message) {
                Some(outlet) => Some(Some((outlet?, message))),
                None => {
                    session.announce(message);
                    Some(None)
                }
            }
        });
        async move {
            match delivery.ok_or(io::ErrorKind::BrokenPipe)? {
                Some((outlet, message)) => {
                    outlet.send(message).await.map_err(|_| io::ErrorKind::BrokenPipe.into())
                }
                None => Ok(()),
            }
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.inbox.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl SessionManager for Sessions {
    type Error = Gone;
    type Transport = SessionWire;

    async fn create_session(&self) -> Result<(SessionId, SessionWire), Gone> {
        let ((sender, inbox), id) = (mpsc::unbounded_channel(), session_id());
        let (requests, standalone, missed) = Default::default();
        let session = Session { inbox: sender, requests, standalone, missed, last_used: Instant::now() };
        let (session, mut all) = (Arc::new(Mutex::new(session)), self.0.lock());
        if all.len() >= MAX_SESSIONS {
            let oldest =
                all.iter().filter_map(|(id, own)| Some((own.lock().idle_since()?, id.clone()))).min();
            oldest.and_then(|(_, id)| all.remove(&id));
        }
        all.insert(id.clone(), session.clone());
        Ok((id, SessionWire { session: Arc::downgrade(&session), inbox }))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, Gone> {
        self.start(id, message)?.messages.recv().await.ok_or(Gone)
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool, Gone> {
        Ok(self.get(id).is_ok())
    }

    fn is_session_gone(&self, _: &Gone) -> bool {
        true
    }

    async fn close_session(&self, id: &SessionId) -> Result<(), Gone> {
        self.0.lock().remove(id);
        Ok(())
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Gone> {
        self.start(id, message).map(Answers::into_events)
    }

    async fn accept_message(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Result<(), Gone> {
        let session = self.get(id)?;
        let mut session = session.lock();
        // A cancelled request gets no answer, which would have ended its stream.
        if let JsonRpcMessage::Notification(sent) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &sent.notification
        {
            cancelled.params.request_id.as_ref().and_then(|id| session.requests.remove(id));
        }
        session.deliver(message)
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Gone> {
        let (session, (outlet, messages)) = (self.get(id)?, mpsc::channel(QUEUED_MESSAGES));
        let mut session = session.lock();
        session.missed.drain(..).for_each(|message| drop(outlet.try_send(message)));
        session.standalone = Some(outlet);
        Ok(Answers { messages, request: None }.into_events())
    }

    async fn resume(
        &self,
        id: &SessionId,
        _: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Gone> {
        self.create_standalone_stream(id).await
    }
}
