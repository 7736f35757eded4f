//! Calls that wait for a person.

use axum::{Form, extract::Path, response::Redirect};
use maud::{Markup, html};
use noodle::Value;
use noodle_host::store::{Approval, ApprovalStatus};

use super::{
    Named, Visit,
    page::{Fault, Section},
    text::{avatar, exact, pill, time},
};
use crate::output::count;

pub async fn list(visit: Visit) -> Result<Markup, Fault> {
    let open = visit.app().store.approvals().open()?;
    let content = html! {
        header .top { h1 { "Approvals" } p .muted { "An approved call runs once, with exactly the arguments that you see here." } }
        // Nothing here moves by itself, so that a click never lands on another call than the one that was read.
        div #held .stack data-live="keep" data-follows="store" {
            @for held in &open { (card(&visit, held)) }
            @if open.is_empty() {
                (Section::Approvals.empty("Nothing is waiting", html! { "When a rule asks, or a tool may destroy something, the call appears here." }))
            }
        }
    };
    Ok(visit.page(Section::Approvals, "Approvals", content))
}

fn card(visit: &Visit, held: &Approval) -> Markup {
    let Approval { id, bot, tool, arguments, workspace, rule, reason, expires, status, .. } = held;
    let is_waiting = *status == ApprovalStatus::Waiting;
    html! {
        // One that is approved elsewhere is a new card, and the old one is greyed out.
        article id={ (id) @if !is_waiting { "-approved" } } .card.held {
            header {
                (avatar(bot))
                h2 { (bot) span .muted { " wants to call " } code { (exact(tool)) } }
                @if is_waiting { (pill("warn", "Waiting")) } @else { (pill("good", "Approved")) }
            }
            p .reason { (exact(reason)) " " span .muted { @if rule == "default" { "Asked by default." } @else { "Rule " code { (exact(rule)) } } } }
            (self::arguments(arguments))
            p .meta {
                span { code { (id) } }
                @if let Some(folder) = workspace { span { "Paths start from " code { (exact(folder)) } } }
                span { "Lapses " (time(*expires)) }
            }
            footer {
                // Two forms, so that Enter in the reason rejects.
                form .reject method="post" action=(visit.to(format_args!("approvals/{id}"))) {
                    input name="reason" aria-label="Why not, for the bot" placeholder="Why not? (optional)" autocomplete="off";
                    button .danger name="answer" value="reject" { "Reject" }
                }
                @if is_waiting {
                    form method="post" action=(visit.to(format_args!("approvals/{id}"))) {
                        button .primary name="answer" value="approve" { "Approve" }
                    }
                }
            }
        }
    }
}

/// Whole and uncut.
pub fn arguments(arguments: &Value) -> Markup {
    let members = arguments.as_object().into_iter().flatten();
    html! {
        @if members.clone().next().is_none() { p .muted { "No arguments." } }
        dl .arguments {
            @for (name, value) in members {
                div {
                    dt { code { (exact(name)) } small { (kind(value)) } }
                    dd { pre { code { @match value { Value::String(text) => (exact(text)), other => (exact(&format!("{other:#}"))) } } } }
                }
            }
        }
    }
}

fn kind(value: &Value) -> String {
    match value {
        Value::String(text) if text.is_empty() => "empty text".into(),
        Value::String(text) if text.contains('\n') => {
            format!("text, {}", count(text.lines().count(), "line"))
        }
        Value::String(_) => "text".into(),
        Value::Array(items) => count(items.len(), "item"),
        Value::Number(_) => "number".into(),
        _ => "JSON".into(),
    }
}

#[derive(serde::Deserialize)]
#[serde(tag = "answer", rename_all = "lowercase")]
pub enum Answer {
    Approve,
    Reject { reason: String },
}

pub(super) async fn answer(
    visit: Visit,
    Path(Named { id }): Path<Named>,
    Form(answer): Form<Answer>,
) -> Result<Redirect, Fault> {
    let approvals = visit.app().store.approvals();
    let (was_open, done) = match answer {
        Answer::Approve => (
            approvals.approve(&id).await?,
            format!("Approved {id}. It runs when its bot waits for it or repeats it."),
        ),
        Answer::Reject { reason } => (approvals.reject(&id, reason.trim()).await?, format!("Rejected {id}.")),
    };
    let late = || "That call has been answered already, or has lapsed. Nothing changed.".to_owned();
    Ok(visit.conclude("", was_open.then_some(done).ok_or_else(late)))
}
