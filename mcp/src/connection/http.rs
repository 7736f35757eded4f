//! The transport toward a remote server, and its errors in plain words.

use std::{error::Error, time::Duration};

use reqwest::header::HeaderValue;
use rmcp::{
    ServiceError,
    service::ClientInitializeError,
    transport::{
        StreamableHttpClientTransport,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};

use super::{Endpoint, Sanitizer, signed::Signed};
use crate::{LoginError, MAX_MESSAGE_BYTES};

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;

/// `None` for a process.
pub(super) fn transport(
    endpoint: &Endpoint,
    sanitizer: &Sanitizer,
) -> Result<Option<StreamableHttpClientTransport<Signed>>, String> {
    let (url, headers, login) = match endpoint {
        Endpoint::Process(_) => return Ok(None),
        Endpoint::Http { url, headers } => (url.as_str(), headers, None),
        Endpoint::SignedIn { login, headers } => (login.url(), headers, Some(login.clone())),
    };
    let url = reqwest::Url::parse(url).map_err(|error| format!("its `url` is malformed: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err("its `url` must start with https:// or http://".into());
    }
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    for (name, value) in headers {
        let malformed = || format!("the header {name:?} has a character that HTTP does not allow");
        let mut value = HeaderValue::from_str(value).map_err(|_| malformed())?;
        value.set_sensitive(true);
        config.custom_headers.insert(name.parse().map_err(|_| malformed())?, value);
    }
    (config.max_sse_event_size, config.max_json_response_size) = (MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES);
    config.max_concurrent_requests = 1024;
    // A new session may have other tools, which must be listed and held to their pins before any is called.
    config.reinit_on_expired_session = false;
    let client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(15));
    let http = client.build().map_err(|error| error.to_string())?;
    Ok(Some(StreamableHttpClientTransport::with_client(
        Signed { http, login, sanitizer: sanitizer.clone() },
        config,
    )))
}

/// Whether the server turned a request away unread, because it has forgotten the session.
pub(super) fn has_expired(error: &ServiceError) -> bool {
    matches!(error, ServiceError::TransportSend(sent) if matches!(sent.error.downcast_ref(), Some(HttpError::SessionExpired)))
}

pub(super) fn explain_start(error: &ClientInitializeError, server: &str) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => explain(error, server),
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain_start(fallback, server),
        error => explain(error, server),
    }
}

/// The deepest cause. Those above it name rmcp's types, and repeat the address, which may hold a token.
pub(super) fn explain(error: &(dyn Error + 'static), server: &str) -> String {
    match (error.downcast_ref(), error.source()) {
        (Some(HttpError::Client(error)), _) => explain(error, server),
        (Some(HttpError::Io(error)), _) if error.get_ref().is_some_and(|cause| cause.is::<LoginError>()) => {
            error.to_string()
        }
        (Some(HttpError::AuthRequired(_)), _) => format!(
            "it wants a login (HTTP 401): run `noodle login {server}`, with `--url URL` if it has not been added, or give it an Authorization header"
        ),
        (Some(HttpError::InsufficientScope(wanted)), _) => format!(
            "its login does not allow that (HTTP 403): add {} to its `oauth.scopes`, and run `noodle login {server}`",
            wanted.required_scope.as_ref().map_or("what it needs".into(), |scope| format!("{scope:?}"))
        ),
        (_, Some(cause)) => explain(cause, server),
        (_, None) if error.is::<reqwest::Error>() => "the request failed".into(),
        (_, None) => error.to_string(),
    }
}
