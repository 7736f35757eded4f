//! The operator's login.
//!
//! A session has two secrets: a cookie, and a key in every address. Browsers send a host's cookies to all of its
//! ports, where a bot may have a server of its own, so the cookie is only for paths under the key. The key also
//! keeps another site from making up a form's address.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Form,
    extract::{FromRequestParts, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use noodle::json;
use noodle_host::store::{Holder, Token, Tokens};
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use super::{
    Console,
    page::{self, Fault, Notice},
};
use crate::{app::App, http::Gateway};

const LIFETIME: Duration = Duration::from_secs(12 * 3600);
/// Past this, the oldest is signed out.
const MAX_SESSIONS: usize = 256;

/// By key.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, Arc<Session>>>);

struct Session {
    cookie: String,
    token: Token,
    since: Instant,
    /// What the next page says of the last change.
    notice: Mutex<Option<Notice>>,
}

/// A request of someone who is signed in.
pub struct Visit {
    pub(super) console: Arc<Console>,
    key: String,
    session: Arc<Session>,
    /// Whether a page is only bringing itself up to date.
    is_refresh: bool,
}

impl FromRequestParts<Arc<Console>> for Visit {
    type Rejection = Redirect;

    async fn from_request_parts(request: &mut Parts, console: &Arc<Console>) -> Result<Self, Redirect> {
        let key = request.uri.path().split('/').nth(2).unwrap_or_default();
        let cookies = request.headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let mut given =
            cookies.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().strip_prefix("noodle="));
        let session = console.sessions.0.lock().get(key).cloned().filter(|session| {
            given.any(|cookie| cookie.as_bytes().ct_eq(session.cookie.as_bytes()).into())
                && session.since.elapsed() < LIFETIME
                && console.gateway.tokens.is_valid(&session.token.id).unwrap_or(false)
        });
        let session = session.ok_or_else(|| Redirect::to("/console"))?;
        Ok(Self {
            console: console.clone(),
            key: key.to_owned(),
            session,
            is_refresh: request.headers.contains_key("noodle-refresh"),
        })
    }
}

impl Visit {
    pub fn gateway(&self) -> &Gateway {
        &self.console.gateway
    }

    pub fn app(&self) -> &App {
        &self.gateway().app
    }

    /// The address of one of the console's pages.
    pub fn to(&self, path: impl std::fmt::Display) -> String {
        format!("/console/{}/{path}", self.key)
    }

    /// The label of the token that was signed in with.
    pub fn operator(&self) -> &str {
        Some(self.session.token.label.as_str()).filter(|label| !label.is_empty()).unwrap_or("operator")
    }

    pub fn take_notice(&self) -> Option<Notice> {
        self.session.notice.lock().take_if(|_| !self.is_refresh)
    }

    /// Logs what came of a change, and goes to a page that says it.
    pub fn conclude(&self, path: impl std::fmt::Display, outcome: Notice) -> Redirect {
        let (Ok(message) | Err(message)) = &outcome;
        self.gateway().journal.info(
            "console",
            json!({"token": self.session.token.id, "done": outcome.is_ok(), "message": message}),
        );
        *self.session.notice.lock() = Some(outcome);
        Redirect::to(&self.to(path))
    }
}

#[derive(serde::Deserialize)]
pub struct SignIn {
    token: String,
}

pub async fn form() -> Markup {
    form_with(None)
}

fn form_with(problem: Option<&str>) -> Markup {
    page::alone(
        "Sign in",
        html! {
            h1 { "Sign in to Noodle" }
            form method="post" action="/console" data-sign-in {
                label for="token" { "Operator's token" }
                input #token name="token" type="password" required autofocus autocomplete="current-password" placeholder="noodle_…"
                    aria-invalid=[problem.map(|_| "true")] aria-describedby="problem";
                p #problem .problem role="alert" { (problem.unwrap_or_default()) }
                button .primary { "Sign in" }
            }
            p .muted { "To make one, run " code { "noodle token --operator" } }
        },
    )
}

pub(super) async fn sign_in(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Form(given): Form<SignIn>,
) -> Result<Response, Fault> {
    let refuse = |why| Ok((StatusCode::FORBIDDEN, form_with(Some(why))).into_response());
    let token = match console.gateway.tokens.verify(given.token.trim())? {
        Some(token) if token.holder == Holder::Operator => token,
        Some(_) => return refuse("That is not an operator's token, so it does not open the console."),
        None => return refuse("That token is wrong, has lapsed or has been revoked."),
    };
    console
        .gateway
        .journal
        .info("console", json!({"token": token.id, "done": true, "message": "Signed in."}));
    let (key, cookie) = (Tokens::random::<16>()?, Tokens::random::<32>()?);
    let is_https = headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let (secure, seconds) = (if is_https { "; Secure" } else { "" }, LIFETIME.as_secs());
    let set_cookie = format!(
        "noodle={cookie}; Path=/console/{key}/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"
    );
    let mut sessions = console.sessions.0.lock();
    let oldest = sessions.iter().min_by_key(|(_, own)| own.since).map(|(key, _)| key.clone());
    oldest.filter(|_| sessions.len() >= MAX_SESSIONS).and_then(|key| sessions.remove(&key));
    sessions.insert(
        key.clone(),
        Arc::new(Session { cookie, token, since: Instant::now(), notice: Mutex::default() }),
    );
    Ok(([(header::SET_COOKIE, set_cookie)], Redirect::to(&format!("/console/{key}/"))).into_response())
}

pub async fn sign_out(visit: Visit) -> impl IntoResponse {
    visit.console.sessions.0.lock().remove(&visit.key);
    ([(header::SET_COOKIE, format!("noodle=; Path={}; Max-Age=0", visit.to("")))], Redirect::to("/console"))
}
