//! The record, as it grows.

use axum::extract::Query;
use maud::{Markup, html};
use noodle_host::store::{Filter, LogEntry};
use serde::{Deserialize, Serialize};

use super::{
    Visit,
    page::{Fault, Section},
    text::{OUTCOMES, duration, exact, outcome, time},
};

const PAGE: u32 = 50;

#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    bot: String,
    outcome: String,
    tool: String,
    resource: String,
    before: Option<i64>,
}

pub async fn list(visit: Visit, Query(search): Query<Search>) -> Result<Markup, Fault> {
    let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let filter = Filter {
        bot: given(&search.bot),
        tool: given(&search.tool).map(Filter::tool_pattern),
        resource: given(&search.resource),
        outcome: serde_json::from_value(search.outcome.clone().into()).ok(),
        ..Filter::default()
    };
    let is_filtered =
        [&search.bot, &search.outcome, &search.tool, &search.resource].iter().any(|text| !text.is_empty());
    let (console, last) =
        (visit.console.clone(), search.before.map_or(i64::MAX, |before| before.saturating_sub(1)));
    // A search may read the whole record.
    let entries = tokio::task::spawn_blocking(move || console.log.read(&filter, 0..=last, PAGE)).await??;
    let config = visit.gateway().running.host.config().ok();
    let at = |before| {
        visit.to(format_args!(
            "activity?{}",
            serde_urlencoded::to_string(Search { before, ..search.clone() }).unwrap_or_default()
        ))
    };
    let content = html! {
        header .top {
            h1 { "Activity" }
            @if search.before.is_none() { button #pause .live type="button" aria-pressed="false" hidden { "Pause" } }
            p .muted { "Every call, newest first. Open one to see why it was decided as it was." }
        }
        form .filters role="search" {
            select name="bot" aria-label="Bot" {
                option value="" { "All bots" }
                @for bot in config.iter().flat_map(|config| config.bots()) { option selected[bot.as_str() == search.bot] { (bot) } }
            }
            select name="outcome" aria-label="Outcome" {
                option value="" { "All outcomes" }
                @for (word, _, label) in OUTCOMES { option value=(word) selected[word == search.outcome] { (label) } }
            }
            input name="tool" value=(search.tool) aria-label="Tool" placeholder="Tool";
            input name="resource" value=(search.resource) aria-label="Resource" placeholder="Resource";
            button { "Filter" }
        }
        div #calls data-live=[search.before.is_none().then_some("replace")] data-follows="record" {
            @if entries.is_empty() && is_filtered {
                (Section::Activity.empty("No call matches", html! { a href=(visit.to("activity")) { "Show all calls" } }))
            } @else if entries.is_empty() {
                (Section::Activity.empty("No calls yet", html! { "They appear here as bots make them, by any interface." }))
            } @else {
                ol .card.rows { @for entry in entries.iter().rev() { (row(&visit, entry)) } }
            }
            p .pager {
                @if search.before.is_some() { a .button href=(at(None)) { "Newest" } }
                @if let Some(oldest) = entries.first().filter(|_| entries.len() == PAGE as usize) { a #older .button href=(at(Some(oldest.id))) { "Older" } }
            }
        }
    };
    Ok(visit.page(Section::Activity, "Activity", content))
}

fn row(visit: &Visit, entry: &LogEntry) -> Markup {
    html! {
        li {
            a .call id={ "call" (entry.id) } href=(visit.to(format_args!("activity/{}", entry.id))) {
                (outcome(&entry.outcome))
                b .bot { (entry.bot) }
                span .what { code { (exact(&entry.tool)) } " " span .muted { (exact(&entry.resources.iter().take(4).cloned().collect::<Vec<_>>().join(", "))) } }
                span .took.muted { (duration(entry.duration_us)) }
                span .when.muted { (time(entry.time)) }
            }
        }
    }
}
