//! `/mcp`: from a token to its bot, within the bot's limits.

use std::{pin::pin, sync::Arc};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use http_body_util::BodyExt;
use noodle::json;
use noodle_broker::BotId;
use noodle_host::store::{Holder, Token};
use noodle_mcp::{EndedCall, HttpServer, Observer};

use super::{Gateway, Rejection, bots::Share};

/// A cancellation or an answer is taken even from a bot that is at its limit, if it is no larger than this.
const SMALL_BYTES: usize = 64 << 10;
/// How many of the largest bodies a bot may have in memory.
const LARGEST_BODIES: usize = 4;

pub async fn answer(State(gateway): State<Arc<Gateway>>, request: Request) -> Result<Response, Rejection> {
    let token = gateway.bearer(request.headers())?;
    let mut response = admit(&gateway, &token, request).await.into_response();
    if !response.status().is_success() {
        response.extensions_mut().insert(token);
    }
    Ok(response)
}

async fn admit(gateway: &Arc<Gateway>, token: &Token, request: Request) -> Result<Response, Rejection> {
    let Holder::Bot(bot) = &token.holder else {
        return Err(Rejection::new(
            StatusCode::FORBIDDEN,
            "That is not a bot's token. Make one with `noodle token BOT`.",
        ));
    };
    if gateway.running.host.config().is_ok_and(|config| config.bot(bot).is_none()) {
        return Err(Rejection::new(
            StatusCode::FORBIDDEN,
            "The token's bot is no longer in the configuration.",
        ));
    }
    let settings = gateway.settings();
    let limits = settings.limits(bot);
    let make =
        || HttpServer::new(gateway.running.broker.clone(), bot.clone(), Some(observer(gateway, bot, token)));
    let (server, usage) = gateway.bots.server(bot, token, make);
    let over =
        |limit: &str, message: String| (gateway.metrics.limited(bot, limit), Rejection::too_many(message)).1;

    let (mut parts, body) = request.into_parts();
    parts.headers.remove(header::AUTHORIZATION);
    let share = if gateway.draining.is_cancelled() {
        Err(Rejection::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "The server is shutting down. Try again in 1 second.",
        )
        .retry_after(1))
    } else if !usage.keeps_rate(limits.rate) {
        Err(over("rate", format!("This bot may make {} requests a second.", limits.rate)))
    } else if parts.method == Method::POST {
        let full = || {
            over("concurrency", format!("This bot may have {} requests running at once.", limits.concurrency))
        };
        usage.enter(limits.concurrency).map(Some).ok_or_else(full)
    } else {
        // A session has one stream of this kind at most.
        Ok(None)
    };
    let late = |_| Rejection::new(StatusCode::REQUEST_TIMEOUT, "The request's body did not arrive in time.");
    let (mut share, body) = match share {
        Ok(mut share) => {
            let reading =
                read(body, if share.is_some() { limits.body_bytes } else { SMALL_BYTES }, share.as_mut());
            let body = tokio::time::timeout(settings.client_timeout(), reading).await.map_err(late)?;
            (share, body.inspect_err(|_| gateway.metrics.limited(bot, "body"))?)
        }
        Err(rejection) => {
            match tokio::time::timeout(settings.client_timeout(), read(body, SMALL_BYTES, None)).await {
                Ok(Ok(body)) if parts.method != Method::GET && !HttpServer::is_request(&body) => (None, body),
                _ => return Err(rejection),
            }
        }
    };
    let response = server.handle(Request::from_parts(parts, body)).await;
    // The closure keeps the share for as long as the answer is being sent.
    Ok(response.map(|body| match share.take() {
        Some(share) => Body::new(body.map_err(move |never| (&share, never).1)),
        None => Body::new(body),
    }))
}

async fn read(body: Body, most: usize, mut share: Option<&mut Share>) -> Result<Bytes, Rejection> {
    let too_large = || {
        let size = if most == SMALL_BYTES { "64 KiB".into() } else { format!("{} MiB", most >> 20) };
        Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("A request's body may have {size}. Send less: trying again will not help."),
        )
    };
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let (mut body, mut whole) = (pin!(body), Vec::new());
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|_| Rejection::new(StatusCode::BAD_REQUEST, "The request's body broke off."))?;
        let Some(data) = frame.data_ref() else { continue };
        if whole.len() + data.len() > most {
            return Err(too_large());
        }
        if share.as_mut().is_some_and(|share| !share.hold(data.len(), LARGEST_BODIES * most)) {
            return Err(Rejection::too_many(format!(
                "This bot's running requests may have {} MiB in all.",
                (LARGEST_BODIES * most) >> 20
            )));
        }
        whole.extend_from_slice(data);
    }
    Ok(whole.into())
}

fn observer(gateway: &Arc<Gateway>, bot: &BotId, token: &Token) -> Observer {
    let (gateway, bot, token) = (Arc::downgrade(gateway), bot.clone(), token.id.clone());
    Arc::new(move |EndedCall { tool, refusal, is_error, duration, .. }| {
        let Some(gateway) = gateway.upgrade() else { return };
        let code = json!(refusal);
        let outcome = code.as_str().unwrap_or(if is_error { "failed" } else { "ok" });
        gateway.metrics.call(&bot, tool.unwrap_or_default(), outcome, duration);
        let milliseconds = duration.as_micros() as f64 / 1000.0;
        gateway.journal.info(
            "call",
            json!({"bot": bot, "token": token, "tool": tool, "outcome": outcome, "ms": milliseconds}),
        );
    })
}
