//! Tools that differ from their pins.

use axum::{Form, response::Redirect};
use maud::{Markup, html};
use noodle_broker::{
    Decision, Status,
    review::{Change, Word},
};
use noodle_policy::diff::Verdict;
use serde::Deserialize;

use super::{
    Visit,
    page::{Fault, Section},
    text::{avatar, exact, pill},
};
use crate::{output::count, review};

pub async fn show(visit: Visit) -> Result<Markup, Fault> {
    let (app, running) = (visit.app().clone(), visit.gateway().running.clone());
    let waiting = tokio::task::spawn_blocking(move || review::waiting(&app, &running)).await??;
    let host = &visit.gateway().running.host;
    let config = host.config()?;
    let servers: Vec<_> = config.bots().flat_map(|bot| host.servers(bot)).collect();
    let mut unseen: Vec<_> = servers
        .iter()
        .filter(|server| !servers.iter().any(|own| own.name == server.name && own.is_up()))
        .collect();
    unseen.sort_by_key(|server| (&server.name, server.status == Status::New));
    unseen.dedup_by_key(|server| &server.name);
    let content = html! {
        header .top { h1 { "Review" } p .muted { "A server's tool that is new or has changed is withheld from every bot until you accept it." } }
        div .stack {
            @for review::Waiting { connection, digest, report } in &waiting {
                article .card.rows.change {
                    header .row { (avatar(connection)) h2 { (connection) } span .muted { (count(report.changes.len(), "change")) } }
                    @for change in &report.changes { (finding(change)) }
                    footer .row {
                        span .muted { "Accepting writes " code { "snapshots/" (connection) } }
                        form method="post" {
                            input type="hidden" name="connection" value=(connection);
                            input type="hidden" name="digest" value=(digest);
                            button .primary name="do" value="accept" aria-label={ "Accept the changes to " (connection) } { "Accept" }
                        }
                    }
                }
            }
            @if waiting.is_empty() {
                (Section::Review.empty("Nothing to review", html! { "Each server that has been reached lists the tools that were pinned." }))
            }
        }
        @if !unseen.is_empty() {
            section {
                h2 { "Not reached, so not compared" }
                div .card.rows {
                    @for server in unseen {
                        div .row { div .grow {
                            b { (server.name) } " "
                            @match &server.status {
                                Status::Down(why) => { (pill("bad", "Down")) pre .muted { (exact(why)) } },
                                _ => span .muted { "no bot has needed it yet" },
                            }
                        } }
                    }
                    form .row method="post" { button name="do" value="reach" { "Reach them now" } }
                }
            }
        }
    };
    Ok(visit.page(Section::Review, "Review", content))
}

fn finding(Change { verdict, subject, what, words, witness }: &Change) -> Markup {
    let decided = |decision: &Decision| match decision {
        Decision::Allow => "allowed",
        Decision::Ask { .. } => "held",
        Decision::Deny(_) => "refused",
    };
    html! {
        div .finding {
            @match verdict {
                Verdict::Wider => (pill("bad", "Wider")),
                Verdict::Undecided => (pill("warn", "Undecided")),
                Verdict::Narrower => (pill("good", "Narrower")),
                _ => (pill("plain", "Text only")),
            }
            p { code { b { (subject) } } ": " (what) }
            @if !words.is_empty() {
                pre .diff { code {
                    @for word in words {
                        @match word { Word::Same(text) => (text), Word::Removed(text) => del .bad { (text) }, Word::Added(text) => ins .good { (text) } }
                    }
                } }
            }
            @if let Some(witness) = witness {
                p .diff {
                    span .muted { "This call" @if let Some(bot) = &witness.bot { " by " (bot) } " was " (decided(&witness.old)) ", and would be " (decided(&witness.new)) ": " }
                    code { (exact(&witness.arguments.to_string())) }
                }
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "lowercase")]
pub enum Action {
    /// The digest is of what was shown, so nothing that came later is accepted unseen.
    Accept {
        connection: String,
        digest: String,
    },
    Reach,
}

pub async fn act(visit: Visit, Form(action): Form<Action>) -> Result<Redirect, Fault> {
    let (app, running) = (visit.app().clone(), visit.gateway().running.clone());
    let Action::Accept { connection, digest } = action else {
        let (config, mut lists) = (running.host.config()?, tokio::task::JoinSet::new());
        for bot in config.bots() {
            visit.gateway().bots.wake(bot);
            let (broker, bot) = (running.broker.clone(), bot.clone());
            lists.spawn(async move { broker.list(&bot).await });
        }
        lists.join_all().await;
        return Ok(Redirect::to(&visit.to("review")));
    };
    let done = format!("Accepted the tools of {connection}. Bots get them now.");
    let is_accepted =
        tokio::task::spawn_blocking(move || review::accept(&app, &running, &connection, &digest)).await??;
    let stale =
        || "Those are no longer the changes that wait, so nothing was accepted. Read them again.".to_owned();
    Ok(visit.conclude("review", is_accepted.then_some(done).ok_or_else(stale)))
}
