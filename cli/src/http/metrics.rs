//! `/metrics`, for Prometheus. No label comes from what a client sends, so their number is bounded.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
};
use noodle_broker::BotId;
use noodle_host::store::Holder;
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

use super::{Gateway, Rejection};

type By<const LABELS: usize, M> = Family<[(&'static str, String); LABELS], M>;

const BUCKETS: [f64; 12] = [0.0005, 0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0];

pub struct Metrics {
    registry: Registry,
    requests: By<2, Counter>,
    calls: By<3, Counter>,
    durations: By<1, Histogram>,
    limited: By<2, Counter>,
    running: By<1, Gauge>,
    sessions: By<1, Gauge>,
    servers: By<2, Gauge>,
    waiting: Gauge,
    pub connections: Gauge,
}

impl Metrics {
    pub fn new() -> Self {
        let mut all = Registry::with_prefix("noodle");
        let durations = By::<1, Histogram>::new_with_constructor(|| Histogram::new(BUCKETS));
        all.register("call_duration_seconds", "How long calls took", durations.clone());
        Self {
            requests: added(&mut all, "http_requests", "Requests that were answered"),
            calls: added(&mut all, "calls", "Calls that have ended"),
            limited: added(&mut all, "limited", "Requests that were over one of a bot's limits"),
            running: added(&mut all, "running_requests", "Requests that are being answered"),
            sessions: added(&mut all, "sessions", "Open sessions of revision 2025-11-25"),
            servers: added(&mut all, "server_up", "Whether the last attempt to reach a bot's server worked"),
            waiting: added(&mut all, "approvals_waiting", "Calls that wait for a person"),
            connections: added(&mut all, "connections", "Open TCP connections"),
            durations,
            registry: all,
        }
    }

    pub fn request(&self, route: &str, status: StatusCode) {
        self.requests.get_or_create(&[("route", route.into()), ("status", status.as_str().into())]).inc();
    }

    pub fn call(&self, bot: &BotId, tool: &str, outcome: &str, duration: Duration) {
        // The encoder escapes nothing, and `provider/tool` may have any of a server's characters.
        let tool = tool.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "_");
        self.calls
            .get_or_create(&[("bot", bot.to_string()), ("tool", tool), ("outcome", outcome.into())])
            .inc();
        self.durations.get_or_create(&[("bot", bot.to_string())]).observe(duration.as_secs_f64());
    }

    pub fn limited(&self, bot: &BotId, limit: &str) {
        self.limited.get_or_create(&[("bot", bot.to_string()), ("limit", limit.into())]).inc();
    }
}

fn added<M: prometheus_client::registry::Metric + Clone + Default>(
    registry: &mut Registry,
    name: &str,
    help: &str,
) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

pub async fn answer(
    State(gateway): State<Arc<Gateway>>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Rejection> {
    // They show what each bot does, which is no other bot's business.
    if gateway.bearer(&headers)?.holder != Holder::Metrics {
        return Err(Rejection::new(
            StatusCode::FORBIDDEN,
            "Metrics take a token from `noodle token --metrics`.",
        ));
    }
    let Metrics { registry, running, sessions, servers, waiting, .. } = &gateway.metrics;
    servers.clear();
    for (bot, load) in gateway.bots.loads() {
        let label = || ("bot", bot.to_string());
        running.get_or_create(&[label()]).set(load.running as i64);
        sessions.get_or_create(&[label()]).set(load.sessions as i64);
        for server in
            gateway.running.host.servers(&bot).iter().filter(|own| own.status != noodle_broker::Status::New)
        {
            servers.get_or_create(&[label(), ("server", server.name.clone())]).set(server.is_up().into());
        }
    }
    waiting.set(gateway.app.store.approvals().waiting().unwrap_or_default().into());
    let mut text = String::new();
    let _ = encode(&mut text, registry);
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
