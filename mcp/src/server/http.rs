//! Streamable HTTP for one holder of a credential.
//!
//! rmcp's own transport starts a service, with its tasks and queues, for each session and each request that has none.
//! Here a request is one future, which its response owns: so it costs little, and dropping it cancels the call.

mod headers;
mod reply;
mod sessions;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, header::ALLOW};
use noodle_broker::{BotId, Broker};
use reply::{Outlet, Refused, Reply};
use rmcp::{
    ErrorData, Peer, RoleServer, Service,
    model::{
        ClientJsonRpcMessage, ClientRequest, GetMeta, InitializeRequestParams, JsonRpcMessage,
        JsonRpcRequest, RequestId, ServerResult, SubscriptionFilter, SubscriptionsAcknowledgedNotification,
        SubscriptionsAcknowledgedNotificationParams, SubscriptionsListenResult,
    },
    service::{RequestContext, serve_directly},
};
use sessions::{Session, Sessions};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    Exchanges, Observer, Server, Shared, boxed_wire, news,
    way::{Origin, Way},
};
use crate::wire;

/// One bot's tools over streamable HTTP, in either revision.
///
/// It has its own sessions and its own calls that wait for input, so make one for each credential, and no client
/// can reach another's. Whoever listens checks the credential, `Host` and `Origin`, and bounds the body.
pub struct HttpServer {
    shared: Arc<Shared>,
    sessions: Sessions,
    /// rmcp's handler wants one with each request. Nothing is sent through it.
    nobody: Peer<RoleServer>,
    closed: CancellationToken,
    _closes_when_dropped: DropGuard,
}

impl HttpServer {
    /// A server with no sessions yet.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn new(broker: Broker, bot: BotId, observer: Option<Observer>) -> Self {
        let closed = CancellationToken::new();
        let shared = Arc::new(Shared {
            broker,
            bot,
            exchanges: Exchanges::default(),
            observer,
            ended: closed.child_token(),
        });
        shared.exchanges.activity.lock().last = Some(Instant::now());
        let nowhere = boxed_wire(tokio::io::empty(), tokio::io::sink(), CancellationToken::new());
        let nobody = serve_directly(Server::new(shared.clone()), nowhere, None).peer().clone();
        Self {
            shared,
            sessions: Sessions::default(),
            nobody,
            _closes_when_dropped: closed.clone().drop_guard(),
            closed,
        }
    }

    /// Answers a `POST`, `GET` or `DELETE`. Dropping the future or the response's body cancels the call.
    pub async fn handle(&self, request: Request<Bytes>) -> Reply {
        let (http::request::Parts { method, headers, .. }, body) = request.into_parts();
        let reply = match method {
            Method::POST => self.post(headers, body).await,
            Method::GET if headers::has_sessions(&headers) => self
                .session(&headers)
                .map(|session| reply::stream(session.open_news(), self.shared.ended.clone())),
            Method::DELETE if headers::has_sessions(&headers) => self.session(&headers).map(|session| {
                self.sessions.end(&session);
                reply::empty(StatusCode::OK)
            }),
            _ => {
                let mut reply = reply::empty(StatusCode::METHOD_NOT_ALLOWED);
                let allowed = if headers::has_sessions(&headers) { "GET, POST, DELETE" } else { "POST" };
                reply.headers_mut().insert(ALLOW, HeaderValue::from_static(allowed));
                Ok(reply)
            }
        };
        reply.unwrap_or_else(Refused::into_reply)
    }

    /// Whether a body starts new work. One that does not, a cancellation or an answer, helps running work to end.
    pub fn is_request(body: &[u8]) -> bool {
        // By the reader that `handle` uses, so that the two cannot differ.
        match wire::parse(body) {
            Ok(message) => matches!(message, JsonRpcMessage::Request(_)),
            Err(answer) => answer.is_some_and(|answer| answer.get("id").is_some_and(|id| !id.is_null())),
        }
    }

    /// How many sessions of the older revision are open.
    pub fn sessions(&self) -> usize {
        self.sessions.len()
    }

    /// Ends the sessions that have had no request for this long, and tells whether the whole server has had none.
    pub fn end_idle(&self, patience: Duration) -> bool {
        self.sessions.end_idle(patience);
        let activity = self.shared.exchanges.activity.lock();
        activity.running == 0 && activity.last.is_none_or(|last| last.elapsed() >= patience)
    }

    /// Ends the streams that only wait for news, and lets calls run on.
    pub fn end_subscriptions(&self) {
        self.shared.ended.cancel();
    }

    /// Ends every stream and call, as dropping it does.
    pub fn close(&self) {
        self.closed.cancel();
    }

    fn session(&self, headers: &HeaderMap) -> Result<Arc<Session>, Refused> {
        let gone =
            || Refused::new(StatusCode::NOT_FOUND, "The session has ended. Send `initialize` for another.");
        self.sessions.get(headers::session_id(headers)?).ok_or_else(gone)
    }

    async fn post(&self, headers: HeaderMap, body: Bytes) -> Result<Reply, Refused> {
        // A client opens its stream again by itself, so only this is a sign that anyone uses it.
        self.shared.exchanges.activity.lock().last = Some(Instant::now());
        headers::check_json(&headers)?;
        let message = match wire::parse(&body) {
            Ok(message) => message,
            Err(Some(answer)) if answer.get("id").is_some_and(|id| !id.is_null()) => {
                return Ok(reply::json(StatusCode::OK, &answer));
            }
            Err(Some(answer)) => return Ok(reply::json(StatusCode::BAD_REQUEST, &answer)),
            Err(None) => return Err(Refused::new(StatusCode::BAD_REQUEST, "That is not an MCP message.")),
        };
        drop(body);
        match message {
            JsonRpcMessage::Request(JsonRpcRequest { id, request, .. }) => {
                let started = self.start(&headers, id.clone(), request).map_err(|refused| refused.of(id))?;
                // They keep the buffer that they were read into from being used again.
                drop(headers);
                Ok(started.await)
            }
            other => Box::pin(self.take(&headers, other)).await.map(|()| reply::empty(StatusCode::ACCEPTED)),
        }
    }

    /// A notification or an answer. Without sessions, none means anything.
    async fn take(&self, headers: &HeaderMap, message: ClientJsonRpcMessage) -> Result<(), Refused> {
        if headers::has_sessions(headers) {
            self.session(headers)?.take(message).await;
        }
        Ok(())
    }

    fn start(
        &self,
        headers: &HeaderMap,
        id: RequestId,
        mut request: ClientRequest,
    ) -> Result<BoxFuture<'_, Reply>, Refused> {
        if let ClientRequest::InitializeRequest(hello) = request {
            return Ok(Box::pin(self.open_session(id, hello.params)));
        }
        let session = match headers::is_stateless(headers, &request) {
            true => headers::check_stateless(headers, &request).map(|()| None)?,
            false => Some(self.session(headers)?),
        };
        let mut context = RequestContext::new(id.clone(), self.nobody.clone());
        std::mem::swap(&mut context.meta, request.get_meta_mut());
        let (mut outlet, events) = Outlet::new(session.clone());
        let (is_stateless, running) =
            (session.is_none(), session.as_ref().map(|session| session.begin(&id)).transpose()?);
        let ended =
            running.as_ref().map_or_else(|| self.closed.child_token(), |running| running.ended.clone());
        let server = session
            .as_ref()
            .map_or_else(|| Arc::new(Server::new(self.shared.clone())), |session| session.server.clone());
        let work = match request {
            ClientRequest::SubscriptionsListenRequest(listen) if is_stateless => {
                outlet.subscription = Some(id.clone());
                listen_on(server, outlet, id.clone(), news::accepted(&listen.params.notifications)).boxed()
            }
            request => {
                let way: Arc<dyn Way> = Arc::new(outlet);
                context.extensions.insert(match session {
                    Some(session) => {
                        Origin { way, news: session.news(), takes_questions: session.takes_questions }
                    }
                    None => {
                        let takes_questions =
                            context.meta.client_capabilities().is_some_and(|able| able.elicitation.is_some());
                        Origin { way: way.clone(), news: way, takes_questions }
                    }
                });
                async move { (server.handle_request(request, context).await, drop(running)).0 }.boxed()
            }
        };
        Ok(Box::pin(reply::answer(id, work, events, ended, is_stateless)))
    }

    async fn open_session(&self, id: RequestId, hello: InitializeRequestParams) -> Reply {
        let server = Server::new(self.shared.clone());
        match server.greet(&hello).await {
            Ok(result) => {
                let session =
                    self.sessions.open(server, hello.capabilities.elicitation.is_some(), &self.closed);
                let mut reply =
                    reply::json(StatusCode::OK, &JsonRpcMessage::<(), _, ()>::response(result, id));
                reply
                    .headers_mut()
                    .extend(session.parse().ok().map(|session| (headers::SESSION_ID, session)));
                reply
            }
            Err(error) => Refused::from(error).of(id).into_reply(),
        }
    }
}

async fn listen_on(
    server: Arc<Server>,
    outlet: Outlet,
    id: RequestId,
    accepted: SubscriptionFilter,
) -> Result<ServerResult, ErrorData> {
    let acknowledgment = SubscriptionsAcknowledgedNotificationParams::new(accepted.clone());
    outlet.notify(SubscriptionsAcknowledgedNotification::new(acknowledgment).into()).await;
    server.shared.ended.run_until_cancelled(news::announce(&server.shown, &accepted, &outlet)).await;
    Ok(ServerResult::SubscriptionsListenResult(SubscriptionsListenResult::complete(id)))
}
