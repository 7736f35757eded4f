//! A response: plain JSON if the answer is all that there is to send, and otherwise a stream of events.

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture, stream};
use http::{HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use rmcp::{
    ErrorData,
    model::{
        ElicitRequest, ErrorCode, GetMeta, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
        ServerNotification, ServerRequest, ServerResult,
    },
};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{Session, Way};

/// Proxies and clients give up on a response that is silent for long.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
pub(super) const QUEUED_EVENTS: usize = 16;

pub type Reply = Response<UnsyncBoxBody<Bytes, Infallible>>;

/// Why a request goes no further.
pub(super) struct Refused(StatusCode, Box<ErrorData>, Option<RequestId>);

/// The way into one request's response.
pub(super) struct Outlet {
    events: mpsc::Sender<Bytes>,
    /// Where the answer to a question arrives.
    session: Option<Arc<Session>>,
    /// What each notification is marked with.
    pub subscription: Option<RequestId>,
}

/// Work, and the events that come before its answer. `None` is the answer of work that was cancelled.
struct Flow {
    work: BoxFuture<'static, Option<ServerJsonRpcMessage>>,
    answer: Option<Option<ServerJsonRpcMessage>>,
    events: mpsc::Receiver<Bytes>,
}

pub(super) async fn answer(
    id: RequestId,
    work: BoxFuture<'static, Result<ServerResult, ErrorData>>,
    events: mpsc::Receiver<Bytes>,
    ended: CancellationToken,
    is_stateless: bool,
) -> Reply {
    let work = ended.run_until_cancelled_owned(work).map(|outcome| match outcome? {
        Ok(result) => Some(JsonRpcMessage::response(result, id)),
        Err(error) => Some(JsonRpcMessage::error(error, Some(id))),
    });
    let mut flow = Flow { work: work.boxed(), answer: None, events };
    match (flow.next_event().await, &flow.answer) {
        (None, Some(Some(JsonRpcMessage::Error(failed))))
            if is_stateless && failed.error.code == ErrorCode::METHOD_NOT_FOUND =>
        {
            json(StatusCode::NOT_FOUND, failed)
        }
        (None, Some(Some(answer))) => json(StatusCode::OK, answer),
        (first, _) => flow.into_reply(first),
    }
}

/// A stream that belongs to no request, until its sender goes or `ended`.
pub(super) fn stream(mut events: mpsc::Receiver<Bytes>, ended: CancellationToken) -> Reply {
    let (outlet, relayed) = mpsc::channel(1);
    let relay = async move {
        loop {
            outlet.send(events.recv().await?).await.ok()?;
        }
    };
    let work = ended.run_until_cancelled_owned(relay).map(Option::flatten).boxed();
    Flow { work, answer: None, events: relayed }.into_reply(Some(comment()))
}

pub(super) fn json(status: StatusCode, message: &impl Serialize) -> Reply {
    let mut reply = Response::new(Full::from(serde_json::to_vec(message).unwrap_or_default()).boxed_unsync());
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    *reply.status_mut() = status;
    reply
}

pub(super) fn empty(status: StatusCode) -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = status;
    reply
}

pub(super) fn event(message: &ServerJsonRpcMessage) -> Bytes {
    let mut event = b"data: ".to_vec();
    let _ = serde_json::to_writer(&mut event, message);
    event.extend(b"\n\n");
    event.into()
}

fn comment() -> Bytes {
    Bytes::from_static(b":\n\n")
}

impl Flow {
    /// `None` when the work has its answer, and all that came before it has been given.
    async fn next_event(&mut self) -> Option<Bytes> {
        if self.answer.is_none() {
            tokio::select! {
                biased;
                answer = &mut self.work => self.answer = Some(answer),
                Some(event) = self.events.recv() => return Some(event),
                () = async { tokio::time::sleep(KEEP_ALIVE).await } => return Some(comment()),
            }
        }
        self.events.try_recv().ok()
    }

    fn into_reply(mut self, first: Option<Bytes>) -> Reply {
        // A client that stops reading stops the stream, which must not stop work that others may queue behind.
        if self.answer.is_none() {
            self.work =
                AbortOnDropHandle::new(tokio::spawn(self.work)).map(|done| done.ok().flatten()).boxed();
        }
        let next = async |(mut flow, first): (Self, Option<Bytes>)| {
            let event = match first {
                None => flow.next_event().await,
                first => first,
            };
            let event = event.or_else(|| flow.answer.as_mut()?.take().as_ref().map(self::event))?;
            Some((Ok(Frame::data(event)), (flow, None)))
        };
        let mut reply = Response::new(StreamBody::new(stream::unfold((self, first), next)).boxed_unsync());
        reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        reply.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        reply
    }
}

impl Outlet {
    pub fn new(session: Option<Arc<Session>>) -> (Self, mpsc::Receiver<Bytes>) {
        let (events, receiver) = mpsc::channel(QUEUED_EVENTS);
        (Self { events, session, subscription: None }, receiver)
    }
}

#[async_trait::async_trait]
impl Way for Outlet {
    async fn notify(&self, mut notification: ServerNotification) -> bool {
        if let Some(id) = &self.subscription {
            notification.get_meta_mut().set_subscription_id(id.clone());
        }
        let event = event(&JsonRpcMessage::notification(notification));
        self.events.send(event).await.is_ok()
    }

    async fn ask(&self, question: ElicitRequest) -> noodle::Result<Value> {
        let unanswered = || noodle::Error::new("The client gave no answer.");
        let (id, answer) = self.session.as_ref().ok_or_else(unanswered)?.await_answer();
        let event = event(&JsonRpcMessage::request(ServerRequest::ElicitRequest(question), id));
        self.events.send(event).await.map_err(|_| unanswered())?;
        answer.await.map_err(|_| unanswered())
    }
}

impl Refused {
    pub fn new(status: StatusCode, message: &'static str) -> Self {
        Self(status, ErrorData::invalid_request(message, None).into(), None)
    }

    pub fn of(self, id: RequestId) -> Self {
        Self(self.0, self.1, Some(id))
    }

    pub fn into_reply(self) -> Reply {
        json(self.0, &ServerJsonRpcMessage::error(*self.1, self.2))
    }
}

impl From<ErrorData> for Refused {
    fn from(error: ErrorData) -> Self {
        Self(StatusCode::BAD_REQUEST, error.into(), None)
    }
}
