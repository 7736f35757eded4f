//! Streamable HTTP for one holder of a credential.

mod sessions;

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use noodle_broker::{BotId, Broker};
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use sessions::Sessions;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Exchanges, Observer, Server, Shared};
use crate::wire::{self, Salvage};

/// One bot's tools over streamable HTTP, in either revision.
///
/// It has its own sessions and its own calls that wait for input, so make one for each credential, and no client
/// can reach another's. Whoever listens checks the credential, `Host` and `Origin`, and bounds the body.
pub struct HttpServer {
    service: StreamableHttpService<Server, Sessions>,
    sessions: Arc<Sessions>,
    shared: Arc<Shared>,
    _closes_when_dropped: DropGuard,
}

impl HttpServer {
    /// A server with no sessions yet.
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
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            // Streams cannot be resumed, so their events have no ids.
            .with_sse_retry(None)
            .with_max_request_body_bytes(usize::MAX)
            .with_cancellation_token(closed.clone());
        let (sessions, for_each) = (Arc::new(Sessions::default()), shared.clone());
        let service =
            StreamableHttpService::new(move || Ok(Server::new(for_each.clone())), sessions.clone(), config);
        Self { service, sessions, shared, _closes_when_dropped: closed.drop_guard() }
    }

    /// Answers a `POST`, `GET` or `DELETE`. Dropping the future or the response's body cancels the call.
    pub async fn handle(&self, request: Request<Bytes>) -> Response<BoxBody<Bytes, Infallible>> {
        // A client opens its stream again by itself, which is no sign that anyone uses it.
        if request.method() != Method::GET {
            self.shared.exchanges.activity.lock().last = Some(Instant::now());
        }
        let (body, is_post) = (request.body().clone(), request.method() == Method::POST);
        let response = self.service.handle(request.map(Full::new)).await;
        if !is_post || response.status() != StatusCode::BAD_REQUEST {
            return response;
        }
        // What cannot be parsed gets the answer that it would get on stdio.
        let Err(Some(answer)) = wire::parse(&body) else { return response };
        let mut response = Response::new(Full::from(answer.to_string()).boxed());
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if answer.get("result").is_none() {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
        response
    }

    /// Whether a body starts new work. One that does not, a cancellation or an answer, helps running work to end.
    pub fn is_request(body: &[u8]) -> bool {
        Salvage::from(body).is_request()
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
        self.sessions.end_standalone_streams();
    }

    /// Ends every session, stream and call, as dropping it does.
    pub fn close(&self) {
        self.service.config.cancellation_token.cancel();
        self.sessions.clear();
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.sessions.clear();
    }
}
