//! An HTTP client that sends a login's token, and renews it when the server turns it away.

use std::{collections::HashMap, io, sync::Arc};

use futures_util::stream::BoxStream;
use http::{HeaderName, HeaderValue};
use reqwest::RequestBuilder;
use rmcp::{
    model::{ClientJsonRpcMessage, ClientRequest},
    transport::common::http_header::HEADER_SESSION_ID,
    transport::streamable_http_client::{
        SseError, StreamableHttpClient, StreamableHttpPostResponse, StreamableHttpResponseLimits,
    },
};
use sse_stream::Sse;

use super::{Sanitizer, http::HttpError, post};
use crate::{Login, MAX_MESSAGE_BYTES};

type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub(super) struct Signed {
    pub http: reqwest::Client,
    pub login: Option<Login>,
    pub sanitizer: Sanitizer,
}

impl Signed {
    /// The token to send, which is a newer one than the `rejected` if there can be one.
    async fn token(&self, rejected: Option<&str>) -> Result<Option<String>, HttpError> {
        let Some(login) = &self.login else { return Ok(None) };
        let token = login.token(rejected).await.map_err(io::Error::other)?;
        Ok(token.inspect(|token| self.sanitizer.learn(token)))
    }

    /// A request that got a 401 was not acted on, so it is safe to send once more.
    async fn send<T, F>(&self, send: impl Fn(Option<String>) -> F) -> Result<T, HttpError>
    where
        F: Future<Output = Result<T, HttpError>>,
    {
        let Some(token) = self.token(None).await? else { return send(None).await };
        match send(Some(token.clone())).await {
            Err(rejection @ HttpError::AuthRequired(_)) => match self.token(Some(&token)).await? {
                Some(newer) if newer != token => send(Some(newer)).await,
                _ => Err(rejection),
            },
            outcome => outcome,
        }
    }
}

impl StreamableHttpClient for Signed {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        if matches!(&message, ClientJsonRpcMessage::Request(sent) if matches!(sent.request, ClientRequest::CallToolRequest(_)))
        {
            let request = |token: Option<String>| {
                let request = headers
                    .iter()
                    .fold(self.http.post(&*uri), |request, (name, value)| request.header(name, value));
                let request =
                    session.iter().fold(request, |request, id| request.header(HEADER_SESSION_ID, &**id));
                token.into_iter().fold(request, RequestBuilder::bearer_auth)
            };
            return self.send(|token| post::call(request(token), &message, session.is_some())).await;
        }
        let mut limits = StreamableHttpResponseLimits::default();
        (limits.max_sse_event_size, limits.max_json_response_size) = (MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES);
        self.send(|token| {
            self.http.post_message_with_response_limits(
                uri.clone(),
                message.clone(),
                session.clone(),
                token,
                headers.clone(),
                limits,
            )
        })
        .await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.send(|token| self.http.delete_session(uri.clone(), session.clone(), token, headers.clone()))
            .await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, HttpError> {
        self.send(|token| {
            self.http.get_stream_with_max_sse_event_size(
                uri.clone(),
                session.clone(),
                last_event.clone(),
                token,
                headers.clone(),
                MAX_MESSAGE_BYTES,
            )
        })
        .await
    }
}
