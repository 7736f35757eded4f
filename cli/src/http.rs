//! `noodle serve --http`: MCP for every bot, health, metrics and the console, on one port.

mod bots;
mod journal;
mod listener;
mod mcp;
mod metrics;
mod rejection;
mod site;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Redirect, Response},
    routing::{any, get},
};
use bots::Bots;
pub use journal::Journal;
use listener::Listener;
pub use listener::address;
use metrics::Metrics;
use noodle::json;
use noodle_host::{
    config::http::HttpSettings,
    store::{Holder, Token, Tokens},
};
use parking_lot::Mutex;
use rejection::Rejection;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{
    app::{App, Purpose, Running},
    console,
    failure::{DONE, Outcome},
};

/// How soon a revoked token's streams end.
const SWEEP: Duration = Duration::from_millis(200);

/// What every request shares.
pub struct Gateway {
    pub app: App,
    pub running: Running,
    pub tokens: Tokens,
    pub bots: Bots,
    pub journal: Journal,
    /// Cancelled when a shutdown begins.
    pub draining: CancellationToken,
    metrics: Metrics,
    /// As they last were in a file that loaded.
    settings: Mutex<Arc<HttpSettings>>,
}

pub async fn serve(app: &App, address: std::net::SocketAddr) -> Outcome {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hang_up = signal(SignalKind::hangup())?;
    let journal = Journal::start()?;
    let warnings = journal.clone();
    let running = app.start_with(
        Purpose::Serve,
        Arc::new(move |text| warnings.warn("host", json!({ "message": text }))),
    )?;
    let config = running.host.config()?;
    let listener = Listener::bind(address, &config).await?;
    let gateway = Arc::new(Gateway {
        app: app.clone(),
        running,
        tokens: Tokens::new(&app.layout),
        bots: Bots::default(),
        journal,
        draining: CancellationToken::new(),
        metrics: Metrics::new(),
        settings: Mutex::new(Arc::new(config.http().clone())),
    });
    let url = listener.url()?;
    gateway
        .journal
        .info("listening", json!({"mcp": format!("{url}/mcp"), "console": format!("{url}/console")}));

    let until_drained = async {
        loop {
            tokio::select! {
                _ = hang_up.recv() => listener.reload_certificate(&gateway),
                _ = interrupt.recv() => break,
                _ = terminate.recv() => break,
            }
        }
        tokio::select! {
            () = gateway.drain() => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    };
    tokio::select! {
        () = until_drained => {}
        () = listener.accept(&gateway, router(&gateway)) => {}
        () = gateway.keep_house() => {}
    }
    let cut_off = gateway.bots.running();
    gateway.bots.close();
    listener.close().await;
    gateway.running.close().await;
    gateway.journal.info("stopped", json!({ "cut_off": cut_off }));
    gateway.journal.flush();
    Ok(DONE)
}

fn router(gateway: &Arc<Gateway>) -> Router {
    Router::new()
        .route("/mcp", any(mcp::answer))
        .route("/metrics", get(metrics::answer))
        .route("/health", get(health))
        .route("/", get(Redirect::to("/console")))
        .with_state(gateway.clone())
        .merge(console::router(gateway))
        .fallback(async || {
            Rejection::new(StatusCode::NOT_FOUND, "MCP is at /mcp, and the console at /console.")
        })
        .layer(middleware::from_fn_with_state(gateway.clone(), around))
}

/// What holds for every address.
async fn around(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    // Not the path itself, which anyone can choose and which holds a secret in the console.
    let route = ["mcp", "metrics", "health", "console"]
        .into_iter()
        .find(|own| request.uri().path().split('/').nth(1) == Some(own));
    let (route, peer) =
        (route.unwrap_or("other"), request.extensions().get::<listener::Ends>().map(|ends| ends.peer));
    // A load balancer asks for health by any name, and learns nothing else.
    let checked = if route == "health" { Ok(()) } else { site::check(&gateway.settings(), &request) };
    let mut response = match checked {
        Ok(()) => next.run(request).await,
        Err(rejection) => rejection.into_response(),
    };
    let status = response.status();
    gateway.metrics.request(route, status);
    if status.is_client_error() || status.is_server_error() {
        let (why, token) = (response.extensions().get::<Rejection>(), response.extensions().get::<Token>());
        let (why, id) = (why.map(Rejection::message), token.map(|token| &token.id));
        let holder = token.map(|token| token.holder.to_string());
        gateway.journal.warn("refused", json!({"route": route, "status": status.as_u16(), "peer": peer, "token": id, "holder": holder, "message": why}));
    }
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn health(State(gateway): State<Arc<Gateway>>) -> (StatusCode, &'static str) {
    match gateway.running.host.config() {
        _ if gateway.draining.is_cancelled() => (StatusCode::SERVICE_UNAVAILABLE, "draining\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the configuration is broken\n"),
        Ok(_) => (StatusCode::OK, "ok\n"),
    }
}

impl Gateway {
    pub fn settings(&self) -> Arc<HttpSettings> {
        self.settings.lock().clone()
    }

    /// The token in a request, if it is one that works.
    fn bearer(&self, headers: &HeaderMap) -> Result<Token, Rejection> {
        let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, secret)) = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Err(Rejection::unauthorized(
                "Send `Authorization: Bearer TOKEN`, with a token from `noodle token`.",
            ));
        };
        let found = self.tokens.verify(secret.trim()).map_err(|error| {
            self.journal.warn("store", json!({"message": error.to_string()}));
            Rejection::new(StatusCode::SERVICE_UNAVAILABLE, "Tokens cannot be checked. Tell the operator.")
                .retry_after(5)
        })?;
        found.ok_or_else(|| Rejection::unauthorized("The token is wrong, has lapsed or has been revoked."))
    }

    /// Follows the settings, and ends what has been revoked or is idle. It never returns.
    async fn keep_house(&self) {
        loop {
            tokio::time::sleep(SWEEP).await;
            let config = self.running.host.config().ok();
            if let Some(config) = config.as_ref().filter(|config| *config.http() != *self.settings()) {
                *self.settings.lock() = Arc::new(config.http().clone());
            }
            let is_void = |token: &Token| {
                let is_gone = matches!((&token.holder, &config), (Holder::Bot(bot), Some(config)) if config.bot(bot).is_none());
                is_gone || !self.tokens.is_valid(&token.id).unwrap_or(false)
            };
            for token in self.bots.end_tokens(is_void) {
                self.journal.info("revoked", json!({"token": token.id, "holder": token.holder.to_string()}));
            }
            for bot in self.bots.end_idle(self.settings().idle()) {
                self.journal.info("idle", json!({ "bot": bot }));
                self.running.host.rest(&bot);
            }
        }
    }

    /// Turns new requests away, and waits for those that are running.
    async fn drain(&self) {
        self.draining.cancel();
        let (since, patience) = (Instant::now(), self.settings().drain());
        self.journal.info("draining", json!({"seconds": patience.as_secs()}));
        loop {
            self.bots.end_subscriptions();
            if self.bots.running() == 0 || since.elapsed() >= patience {
                return;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}
