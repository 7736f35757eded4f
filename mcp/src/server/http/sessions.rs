//! The sessions of revision 2025-11-25. They keep no results for a stream to resume from, so none is delivered later
//! than it was decided.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::StatusCode;
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerNotification};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{
    Refused, Server, Way,
    reply::{QUEUED_EVENTS, event},
};

/// Past this, the one that was used longest ago is ended: many clients never end theirs.
const MAX_SESSIONS: usize = 2048;

#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<String, Arc<Session>>>);

pub(super) struct Session {
    id: String,
    pub server: Arc<Server>,
    pub takes_questions: bool,
    news: Arc<News>,
    ended: CancellationToken,
    state: Mutex<State>,
}

struct State {
    running: HashMap<RequestId, CancellationToken>,
    questions: HashMap<RequestId, oneshot::Sender<Value>>,
    asked: i64,
    last_used: Instant,
}

/// The stream that `GET` opens, and what came while it was not open.
#[derive(Default)]
struct News(Mutex<(Option<mpsc::Sender<Bytes>>, Vec<Bytes>)>);

/// A request that a cancellation can name, until this is dropped.
pub(super) struct Running {
    session: Arc<Session>,
    id: RequestId,
    pub ended: CancellationToken,
}

impl Sessions {
    /// Gives its id.
    pub fn open(&self, server: Server, takes_questions: bool, closed: &CancellationToken) -> String {
        let id = uuid::Uuid::new_v4().to_string();
        let state =
            State { running: HashMap::new(), questions: HashMap::new(), asked: 0, last_used: Instant::now() }
                .into();
        let (server, news, ended) = (Arc::new(server), Arc::default(), closed.child_token());
        let mut all = self.0.lock();
        if all.len() >= MAX_SESSIONS {
            let oldest = all
                .values()
                .filter_map(|own| Some((own.idle_since()?, &own.id)))
                .min()
                .map(|(_, id)| id.clone());
            oldest.and_then(|id| all.remove(&id));
        }
        all.insert(
            id.clone(),
            Arc::new(Session { id: id.clone(), server, takes_questions, news, ended, state }),
        );
        id
    }

    pub fn get(&self, id: &str) -> Option<Arc<Session>> {
        self.0.lock().get(id).cloned()
    }

    pub fn len(&self) -> usize {
        self.0.lock().len()
    }

    pub fn end(&self, session: &Session) {
        self.0.lock().remove(&session.id);
        session.ended.cancel();
    }

    pub fn end_idle(&self, patience: Duration) {
        self.0
            .lock()
            .retain(|_, session| session.idle_since().is_none_or(|since| since.elapsed() < patience));
    }
}

impl Session {
    pub fn begin(self: &Arc<Self>, id: &RequestId) -> Result<Running, Refused> {
        let (running, ended) = (&mut self.state.lock().running, self.ended.child_token());
        if running.contains_key(id) {
            return Err(Refused::new(StatusCode::BAD_REQUEST, "A request with this id is still running."));
        }
        running.insert(id.clone(), ended.clone());
        Ok(Running { session: self.clone(), id: id.clone(), ended })
    }

    /// A notification, or the answer to a question.
    pub async fn take(&self, message: ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Notification(sent) => match sent.notification {
                ClientNotification::InitializedNotification(_) => self.server.announce_to(self.news()).await,
                ClientNotification::CancelledNotification(cancelled) => {
                    let state = self.state.lock();
                    cancelled
                        .params
                        .request_id
                        .and_then(|id| state.running.get(&id))
                        .into_iter()
                        .for_each(CancellationToken::cancel);
                }
                _ => {}
            },
            JsonRpcMessage::Response(answer) => {
                self.state.lock().questions.remove(&answer.id).map(|asker| asker.send(json!(answer.result)));
            }
            JsonRpcMessage::Error(failed) => {
                drop(failed.id.and_then(|id| self.state.lock().questions.remove(&id)))
            }
            JsonRpcMessage::Request(_) => {}
        }
    }

    /// The id for a question, and its answer.
    pub fn await_answer(&self) -> (RequestId, oneshot::Receiver<Value>) {
        let (mut state, (asker, answer)) = (self.state.lock(), oneshot::channel());
        state.asked += 1;
        let id = RequestId::Number(state.asked);
        state.questions.retain(|_, asker| !asker.is_closed());
        state.questions.insert(id.clone(), asker);
        (id, answer)
    }

    pub fn news(&self) -> Arc<dyn Way> {
        self.news.clone()
    }

    /// It takes the place of any that is open.
    pub fn open_news(&self) -> mpsc::Receiver<Bytes> {
        let ((open, missed), (sender, events)) = (&mut *self.news.0.lock(), mpsc::channel(QUEUED_EVENTS));
        missed.drain(..).for_each(|event| drop(sender.try_send(event)));
        *open = Some(sender);
        events
    }

    fn idle_since(&self) -> Option<Instant> {
        let state = self.state.lock();
        state.running.is_empty().then_some(state.last_used)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut state = self.session.state.lock();
        state.running.remove(&self.id);
        state.last_used = Instant::now();
    }
}

#[async_trait::async_trait]
impl Way for News {
    async fn notify(&self, notification: ServerNotification) -> bool {
        let (event, open) = (event(&JsonRpcMessage::notification(notification)), self.0.lock().0.clone());
        let is_sent = match open {
            Some(stream) => stream.send(event.clone()).await.is_ok(),
            None => false,
        };
        let missed = &mut self.0.lock().1;
        if !is_sent && missed.len() < QUEUED_EVENTS && !missed.contains(&event) {
            missed.push(event);
        }
        true
    }
}
