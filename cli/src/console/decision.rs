//! One call in the record, and why it was decided as it was.

use axum::{Form, extract::Path};
use maud::{Markup, html};
use noodle::Value;
use noodle_broker::{BotId, Decision, Explained};
use noodle_host::store::{Filter, LogEntry};
use noodle_policy::{CheckReport, Outcome, Source};

use super::{
    Named, Visit, approvals,
    page::{Fault, Section},
    text::{duration, exact, outcome, pill, time},
};

#[derive(serde::Deserialize)]
pub struct Trial {
    arguments: String,
}

pub(super) async fn show(visit: Visit, Path(Named { id }): Path<Named<i64>>) -> Result<Markup, Fault> {
    page(visit, id, None).await
}

pub(super) async fn try_arguments(
    visit: Visit,
    Path(Named { id }): Path<Named<i64>>,
    Form(trial): Form<Trial>,
) -> Result<Markup, Fault> {
    page(visit, id, Some(trial.arguments)).await
}

async fn page(visit: Visit, id: i64, tried: Option<String>) -> Result<Markup, Fault> {
    let entry = visit.console.log.read(&Filter::default(), id..=id, 1)?.pop();
    let entry = entry.ok_or(Fault::not_found(
        "That entry is no longer in the record. A call that was running gets a new one when it ends.",
    ))?;
    let bot: BotId = entry.bot.parse().map_err(|_| Fault::not_found("That entry names no bot."))?;
    let broker = &visit.gateway().running.broker;
    visit.gateway().bots.wake(&bot);
    let tool = broker.find(&bot, &entry.tool).await.ok();
    let text = tried.or_else(|| entry.arguments.as_ref().map(|arguments| format!("{arguments:#}")));
    let verdict = match text.as_deref().filter(|_| tool.is_some()).map(serde_json::from_str::<Value>) {
        Some(Ok(arguments)) => {
            Some(broker.explain(&bot, &entry.tool, arguments).await.map_err(|refusal| refusal.message))
        }
        Some(Err(error)) => Some(Err(format!("That is not JSON: {error}."))),
        None => None,
    };
    let content = html! {
        a .back href=(visit.to("activity")) { "Activity" }
        header .top { h1 { code { (exact(&entry.tool)) } } (outcome(&entry.outcome)) p .lead { (summary(&entry)) } }
        dl .card.facts {
            div { dt { "Bot" } dd { a href=(visit.to(format_args!("bots/{bot}"))) { (bot) } } }
            div { dt { "When" } dd { (time(entry.time)) } }
            div { dt { "Took" } dd { (duration(entry.duration_us)) } }
            div { dt { "Decision" } dd { (entry.decision) @if let Some(code) = &entry.code { ", " code { (code) } } } }
            @if !entry.resources.is_empty() {
                div .wide { dt { "Named" } dd .chips { @for resource in &entry.resources { code .chip { (exact(resource)) } } } }
            }
            @if let Some(check) = &entry.check { div .wide { dt { "Decided by" } dd { pre { code { (exact(check)) } } } } }
        }
        @if let Some(arguments) = &entry.arguments { section { h2 { "Arguments" } (approvals::arguments(arguments)) } }
        @if let Some(tool) = &tool {
            section #checks {
                h2 { "Checks, as they are now" }
                @match &verdict {
                    Some(Ok(explained)) => (evaluated(explained)),
                    _ => {
                        @if let Some(Err(why)) = &verdict { p .notice.bad { (exact(why)) } }
                        @let checks: Vec<_> = tool.policy().checks().filter(|check| check.applies_to(bot.as_str())).collect();
                        @if checks.is_empty() { p .muted { "This tool has no marks, checks or rules." } }
                        ol .stack {
                            @for check in checks {
                                @let name = match check.source() { Source::Rule { name, .. } => name, _ => check.cel() };
                                li .card.check {
                                    h3 { (check.source()) @if entry.check.as_deref() == Some(name) { (pill("warn", "Decided this call")) } }
                                    pre { code { (exact(check.cel().trim())) } }
                                    @if let Some(message) = check.message() { p .muted { (exact(message)) } }
                                }
                            }
                        }
                    }
                }
            }
            section {
                h2 { label for="arguments" { "Try arguments" } }
                p .muted {
                    "See how each check comes out. Nothing is called."
                    @if entry.arguments.is_none() { " The record keeps a call's own arguments only with " code { "arguments = true" } " in " code { "[record]" } "." }
                }
                form .stack method="post" action="#checks" {
                    textarea #arguments .mono name="arguments" rows="5" spellcheck="false" { (text.unwrap_or_else(|| blank(&tool.view().input_schema))) }
                    div { button { "Explain" } }
                }
            }
        }
    };
    Ok(visit.page(Section::Activity, "A call", content))
}

/// The required arguments, empty.
fn blank(schema: &Value) -> String {
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    format!("{:#}", required.filter_map(Value::as_str).map(|name| (name, "")).collect::<Value>())
}

fn summary(entry: &LogEntry) -> &'static str {
    match (entry.outcome.as_str(), entry.code.as_deref().unwrap_or_default()) {
        ("ok", _) if entry.decision == "ask" => "A person approved it, and it ran.",
        ("ok", _) => "Every check passed, and it ran.",
        ("started", _) => "It was allowed and has started. It is still running, or its broker died.",
        ("waiting", _) => "It needed a person's approval, so it was held and did not run.",
        ("withheld", _) => {
            "The bot lost permission while it ran, and did not get the result. The action may have happened."
        }
        ("cancelled", _) => "The caller gave up. The action may have happened.",
        ("failed", "timeout") => "It was allowed, and ran out of time.",
        ("failed", _) => "It was allowed, and the tool failed.",
        (_, "unknown_tool") => "There is no such tool, or the bot does not have it.",
        (_, "invalid_arguments") => "The arguments did not fit the tool's schema, so no check ran.",
        (_, "too_large") => "The arguments were too large or too deep, so no check ran.",
        (_, "not_assigned") => "It named something that the bot was not assigned.",
        (_, "outside_workspace") => "A path led out of the bot's workspace.",
        (_, "hidden") => "It named a path that is hidden from the bot.",
        (_, "protected") => "It would have changed a path that is protected.",
        (_, "file") => "A path was missing, taken or of the wrong type.",
        (_, "not_member") => "It named a conversation that the bot does not belong to.",
        (_, "not_posted") => "It named a link that nobody sent in that conversation.",
        (_, "check_failed") => "One of the checks of the tool's author was false.",
        (_, "denied") => "A rule, or a person, said no.",
        (_, "evaluation_error") => "A check could not be evaluated, which refuses.",
        (_, "unavailable") => "The configuration or the store could not be read, which refuses.",
        _ => "The bot may not have that, so no server was asked.",
    }
}

fn evaluated(Explained { explanation, .. }: &Explained) -> Markup {
    html! {
        @match &explanation.decision {
            Decision::Allow => p .notice.good { b { "Allow. " } "With these arguments, every check passes." },
            Decision::Ask { message, .. } => p .notice.warn { b { "Ask. " } (exact(message)) },
            Decision::Deny(refusal) => p .notice.bad { b { "Deny. " } (exact(&refusal.message)) },
        }
        ol .stack { @for check in &explanation.checks { (report(check)) } }
    }
}

fn report(check: &CheckReport) -> Markup {
    let verdict = match (&check.outcome, &check.source) {
        (Outcome::Error(_), _) => pill("bad", "Error"),
        (Outcome::True, Source::Rule { .. }) => pill("warn", "Applies"),
        (Outcome::False, Source::Rule { .. }) => pill("plain", "Does not apply"),
        (Outcome::True, _) => pill("good", "Passes"),
        (Outcome::False, _) => pill("bad", "Refuses"),
    };
    html! {
        li .card.check {
            h3 { (check.source) (verdict) }
            pre { code { (exact(check.cel.trim())) } }
            @if let Outcome::Error(error) = &check.outcome { p .problem { (exact(error)) } }
            @for (name, value) in &check.values { p .muted { "where " code { (exact(&format!("{name} = {value}"))) } } }
        }
    }
}
