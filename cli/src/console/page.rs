//! What every page has around it.

use std::collections::BTreeSet;

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};
use noodle_host::{Problem, Problems, store::StoreError};

use super::Visit;

/// What came of a change, in a sentence.
pub type Notice = Result<String, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Approvals,
    Activity,
    Bots,
    Review,
    Conversations,
}

impl Section {
    const ALL: [Self; 5] = [Self::Approvals, Self::Activity, Self::Bots, Self::Review, Self::Conversations];

    /// Its name, its address and the outline of its icon.
    fn about(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Approvals => (
                "Approvals",
                "",
                "M12 3l7.5 3v5.5c0 4.5-3 8-7.5 9.5-4.5-1.5-7.5-5-7.5-9.5V6zM8.7 12l2.4 2.4 4.3-4.6",
            ),
            Self::Activity => ("Activity", "activity", "M3 12h4l2.5-7 5 14 2.5-7h4"),
            Self::Bots => (
                "Bots",
                "bots",
                "M7 8h10a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3v-6a3 3 0 0 1 3-3zM12 8V4M9 13v2M15 13v2",
            ),
            Self::Review => (
                "Review",
                "review",
                "M7 3h7l5 5v11a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM12 8.5v5M9.5 11h5M9.5 17h5",
            ),
            Self::Conversations => (
                "Conversations",
                "conversations",
                "M6 4.5h12a3 3 0 0 1 3 3V14a3 3 0 0 1-3 3h-6l-5 4v-4H6a3 3 0 0 1-3-3V7.5a3 3 0 0 1 3-3z",
            ),
        }
    }

    fn icon(self) -> Markup {
        html! { svg .icon viewBox="0 0 24 24" aria-hidden="true" { path d=(self.about().2) {} } }
    }

    /// What a page shows in place of an empty list.
    pub fn empty(self, title: &str, more: Markup) -> Markup {
        html! { div #empty .empty { (self.icon()) h2 { (title) } p { (more) } } }
    }
}

impl Visit {
    pub(super) fn page(&self, section: Section, title: &str, content: Markup) -> Markup {
        let servers =
            self.gateway().bots.loads().into_keys().flat_map(|bot| self.gateway().running.host.servers(&bot));
        let changed = servers
            .filter(|server| server.has_unreviewed())
            .map(|server| server.name)
            .collect::<BTreeSet<_>>()
            .len();
        let waiting = self.app().store.approvals().waiting().unwrap_or_default();
        document(
            title,
            html! {
                body data-root=(self.to("")) {
                    a .skip href="#main" { "Skip to the page" }
                    header .side {
                        a .brand href=(self.to("")) { img src="/console/icon.svg" alt="" width="28" height="28"; "Noodle" }
                        nav aria-label="Sections" {
                            @for own in Section::ALL {
                                @let (name, path, _) = own.about();
                                a href=(self.to(path)) aria-current=[(own == section).then_some("page")] {
                                    (own.icon()) span { (name) }
                                    @if own == Section::Approvals { b #waiting .count hidden[waiting == 0] { (waiting) } }
                                @if own == Section::Review && changed > 0 { b .count { (changed) } }
                                }
                            }
                        }
                        form .who method="post" action=(self.to("sign-out")) {
                            span .muted { (self.operator()) } button .quiet { "Sign out" }
                        }
                    }
                    main #main tabindex="-1" {
                        p #offline .notice.bad role="status" hidden { "Noodle does not answer, so this page may be out of date." }
                        @if let Err(problems) = self.gateway().running.host.config() {
                            p .notice.bad role="alert" { b { "Calls are refused until noodle.toml is fixed. " } (problems) }
                        }
                        @match self.take_notice() {
                            Some(Ok(text)) => p .notice.good role="status" { (text) },
                            Some(Err(text)) => p .notice.bad role="alert" { (text) },
                            None => {}
                        }
                        (content)
                    }
                }
            },
        )
    }
}

/// A page for someone who may not be signed in.
pub fn alone(title: &str, content: Markup) -> Markup {
    document(
        title,
        html! {
            body .alone { main .card { img src="/console/icon.svg" alt="" width="48" height="48"; (content) } }
        },
    )
}

fn document(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · Noodle" }
                link rel="icon" href="/console/icon.svg";
                link rel="stylesheet" href="/console/console.css";
                script type="module" src="/console/console.js" {}
            }
            (body)
        }
    }
}

/// Why there is no page.
pub struct Fault(StatusCode, String);

impl Fault {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, message.into())
    }

    pub fn not_found(message: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let title = self.0.canonical_reason().unwrap_or("Error");
        let content = html! { h1 { (title) } p .words { (self.1) } a .button href="/console" { "Back to the console" } };
        (self.0, alone(title, content)).into_response()
    }
}

macro_rules! from_failures {
    ($($error:ty),*) => {$(
        impl From<$error> for Fault {
            fn from(error: $error) -> Self {
                Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
            }
        }
    )*};
}
from_failures!(StoreError, Problem, Problems, tokio::task::JoinError);

impl From<crate::failure::Failure> for Fault {
    fn from(failure: crate::failure::Failure) -> Self {
        Problems::from(failure).into()
    }
}
