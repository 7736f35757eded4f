//! The console: pages for the operator, made on the server. `maud` escapes all that is put into them.

mod activity;
mod approvals;
mod bots;
mod conversations;
mod decision;
mod page;
mod review;
mod session;
mod text;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{DefaultBodyLimit, Request, State},
    http::{HeaderValue, Method, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use noodle::{Attachment, json};
use noodle_host::store::{Conversations, Log};
use page::Fault;
use session::{Sessions, Visit};

use crate::http::Gateway;

/// Nothing inline runs, nothing comes from elsewhere, and no other page may frame these.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

struct Console {
    gateway: Arc<Gateway>,
    sessions: Sessions,
    log: Log,
}

pub fn router(gateway: &Arc<Gateway>) -> Router {
    let console = Arc::new(Console {
        gateway: gateway.clone(),
        sessions: Sessions::default(),
        log: Log::new(&gateway.app.layout),
    });
    let asset = |media_type, text: &'static str| get(([(header::CONTENT_TYPE, media_type)], text));
    let with_a_file = DefaultBodyLimit::max(Attachment::MAX_BYTES + (2 << 20));
    Router::new()
        .route("/console", get(session::form).post(session::sign_in))
        .route("/console/", get(session::form))
        .route("/console/console.css", asset("text/css", include_str!("console/assets/console.css")))
        .route("/console/console.js", asset("text/javascript", include_str!("console/assets/console.js")))
        .route("/console/icon.svg", asset("image/svg+xml", include_str!("console/assets/icon.svg")))
        .route("/console/{key}/", get(approvals::list))
        .route("/console/{key}/pulse", get(pulse))
        .route("/console/{key}/sign-out", post(session::sign_out))
        .route("/console/{key}/approvals/{id}", post(approvals::answer))
        .route("/console/{key}/activity", get(activity::list))
        .route("/console/{key}/activity/{id}", get(decision::show).post(decision::try_arguments))
        .route("/console/{key}/bots", get(bots::list))
        .route("/console/{key}/bots/{id}", get(bots::show).post(bots::change))
        .route("/console/{key}/review", get(review::show).post(review::act))
        .route("/console/{key}/conversations", get(conversations::list).post(conversations::create))
        .route(
            "/console/{key}/conversations/{id}",
            get(conversations::show).post(conversations::send).layer(with_a_file),
        )
        .route("/console/{key}/conversations/{id}/members", post(conversations::set_member))
        .route("/console/{key}/conversations/{id}/files/{message}", get(conversations::file))
        .layer(middleware::from_fn_with_state(console.clone(), guard))
        .with_state(console)
}

async fn guard(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    // The server has checked any `Origin`, and a browser sends one with each form.
    if request.method() == Method::POST && !request.headers().contains_key(header::ORIGIN) {
        return Fault::new(StatusCode::FORBIDDEN, "A change must come from one of the console's own pages.")
            .into_response();
    }
    // Only the login reads a body from someone who is not signed in.
    let patience = if request.uri().path() == "/console" {
        console.gateway.settings().client_timeout()
    } else {
        Duration::MAX
    };
    let late = |_| Fault::new(StatusCode::REQUEST_TIMEOUT, "The form did not arrive in time.");
    let mut response = tokio::time::timeout(patience, next.run(request)).await.map_err(late).into_response();
    let headers = response.headers_mut();
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(POLICY));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.insert("cross-origin-opener-policy", HeaderValue::from_static("same-origin"));
    headers.insert("cross-origin-resource-policy", HeaderValue::from_static("same-origin"));
    response
}

/// What an open page asks each second, to learn whether it is out of date.
async fn pulse(visit: Visit) -> Result<String, Fault> {
    let store = &visit.app().store;
    Ok(json!({"store": store.revision().await?, "record": visit.console.log.last()?, "waiting": store.approvals().waiting()?}).to_string())
}

/// The `{id}` of a route.
#[derive(serde::Deserialize)]
struct Named<T = String> {
    id: T,
}
