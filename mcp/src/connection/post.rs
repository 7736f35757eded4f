//! Posts a call to a remote server, and reads its result in one pass.
//!
//! rmcp finds a result's type by trying each in turn on a buffered copy, which for a large one costs several times
//! what reading it does.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::{StreamExt, stream};
use reqwest::{
    RequestBuilder, Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE},
};
use rmcp::{
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        auth::WWWAuthenticateParams,
        streamable_http_client::{
            AuthRequiredError, InsufficientScopeError, StreamableHttpPostResponse as Answer,
        },
    },
};
use sse_stream::SseStream;

use super::http::HttpError;
use crate::{MAX_MESSAGE_BYTES, wire::Plain};

/// How long a stream that has given its result is read on, so that its connection can be used again.
const AFTERMATH: Duration = Duration::from_secs(1);

pub(super) async fn call(
    request: RequestBuilder,
    message: &ClientJsonRpcMessage,
    has_session: bool,
) -> Result<Answer, HttpError> {
    let response = request.header(ACCEPT, "application/json, text/event-stream").json(message).send().await?;
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let is_stream =
        header(CONTENT_TYPE).is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"));
    let status = response.status();
    match (status, header(WWW_AUTHENTICATE)) {
        (StatusCode::UNAUTHORIZED, challenge) => {
            return Err(HttpError::AuthRequired(AuthRequiredError::new(challenge.unwrap_or_default())));
        }
        (StatusCode::FORBIDDEN, Some(challenge)) => {
            let scope = WWWAuthenticateParams::parse(&challenge, response.url()).scope;
            return Err(HttpError::InsufficientScope(InsufficientScopeError::new(challenge, scope)));
        }
        (StatusCode::NOT_FOUND, _) if has_session => return Err(HttpError::SessionExpired),
        (StatusCode::ACCEPTED | StatusCode::NO_CONTENT, _) => return Ok(Answer::Accepted),
        _ if status.is_success() && is_stream => return Ok(events(response).await),
        _ => {}
    }
    let body = whole(response).await?;
    let result = status
        .is_success()
        .then(|| serde_json::from_slice::<Plain>(&body).ok())
        .flatten()
        .map(Plain::into_message);
    let error = || {
        serde_json::from_slice(&body)
            .ok()
            .filter(|own| matches!(own, ServerJsonRpcMessage::Error(failed) if failed.id.is_some()))
    };
    // Its body is left out, since cutting that short could leave half a secret.
    let unexpected = || HttpError::UnexpectedServerResponse(format!("HTTP {status}, with no result").into());
    Ok(Answer::Json(result.or_else(error).ok_or_else(unexpected)?, None))
}

async fn whole(mut response: Response) -> Result<Vec<u8>, HttpError> {
    let mut body = Vec::with_capacity(
        response.content_length().map_or(0, |length| MAX_MESSAGE_BYTES.min(length as usize)),
    );
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_MESSAGE_BYTES {
            return Err(HttpError::ResponseBodyTooLarge { max_size: MAX_MESSAGE_BYTES });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The result, if that is the first message. Otherwise the whole stream, for rmcp to read and resume.
async fn events(response: Response) -> Answer {
    let pending = Arc::new(AtomicUsize::new(0));
    let counted = pending.clone();
    let bytes = response.bytes_stream().map(move |chunk| match chunk {
        Ok(chunk) if counted.fetch_add(chunk.len(), Relaxed) <= MAX_MESSAGE_BYTES => Ok(chunk),
        Ok(_) => Err(io::Error::other(format!("its answer is over {} MiB", MAX_MESSAGE_BYTES >> 20))),
        Err(error) => Err(io::Error::other(error.without_url())),
    });
    let mut events =
        SseStream::from_bytes_stream(bytes).inspect(move |_| pending.store(0, Relaxed)).boxed().fuse();
    let mut read = Vec::from_iter(events.next().await);
    // A stream that can be resumed starts with an event that has only an id.
    if matches!(&read[..], [Ok(event)] if event.data.as_deref().is_none_or(str::is_empty)) {
        read.extend(events.next().await);
    }
    let data = read.last().and_then(|event| event.as_ref().ok()?.data.as_deref());
    let Some(result) = data.and_then(|data| serde_json::from_str::<Plain>(data).ok()) else {
        return Answer::Sse(stream::iter(read).chain(events).boxed(), None);
    };
    tokio::spawn(tokio::time::timeout(AFTERMATH, async move { events.next().await.is_none() }));
    Answer::Json(result.into_message(), None)
}
