//! Going from page to page, and waiting for what an action has set off.

use std::{sync::Arc, time::Duration};

use chromiumoxide_cdp::cdp::{
    browser_protocol::page::{
        GetNavigationHistoryParams, NavigateParams, NavigateToHistoryEntryParams, ReloadParams,
    },
    js_protocol::runtime::EvaluateParams,
};
use noodle::Result;
use serde::Deserialize;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use url::Url;

use super::{Tab, element::Frame, state::State};
use crate::{Network, Owner, failure, owner::Tally, quoted};

/// How long a navigation or a window that the page has asked for gets to begin.
const BEGINNING: Duration = Duration::from_millis(500);
/// How long pictures, frames and the like get, once a page has been parsed.
const LOADING: Duration = Duration::from_secs(5);
/// How long a script's requests get. Some never end.
const FETCHING: Duration = Duration::from_secs(2);
/// How long their answers get to arrive. One that the page does not read never ends.
const READING: Duration = Duration::from_millis(150);

/// How things stood before an action.
pub(super) struct Mark {
    pub clock: u64,
    pub owner: Arc<Owner>,
    pub tally: Tally,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History {
    current_index: usize,
    entries: Vec<Visit>,
}

#[derive(Deserialize)]
struct Visit {
    id: i64,
    url: String,
}

impl Tab {
    /// Reads a URL that a tab may go to.
    ///
    /// # Errors
    /// When it is not an http or https URL.
    pub fn web_url(text: &str) -> Result<Url> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| {
            failure!("{} is not a URL that starts with http:// or https://.", quoted(text, 200))
        })
    }

    pub(super) async fn navigate(&self, url: &str) -> Result<String> {
        let (url, mark) = (Self::web_url(url)?, self.mark()?);
        let outcome = self.session.call(NavigateParams::new(url.as_str())).await?;
        if outcome.is_download == Some(true) {
            let _ = timeout(LOADING, mark.owner.download_after(mark.tally.downloads)).await;
        } else if outcome.error_text.as_deref() == Some("net::ERR_ABORTED") {
            return Err(failure!("{url} did not load: it leads to no web page. The tab stays as it was."));
        }
        self.arrive(mark).await
    }

    pub(super) async fn travel(&self, steps: isize) -> Result<String> {
        let History { current_index, entries } =
            self.session.call_as(GetNavigationHistoryParams::default()).await?;
        let visit = current_index.checked_add_signed(steps).and_then(|index| entries.get(index));
        let visit = visit.filter(|visit| Self::web_url(&visit.url).is_ok());
        let visit = visit.ok_or_else(|| {
            failure!("The tab has no {} page.", if steps < 0 { "earlier" } else { "later" })
        })?;
        let mark = self.mark()?;
        self.session.call(NavigateToHistoryEntryParams::new(visit.id)).await?;
        self.arrive(mark).await
    }

    pub(super) async fn reload(&self) -> Result<String> {
        let mark = self.mark()?;
        self.session.call(ReloadParams::default()).await?;
        self.arrive(mark).await
    }

    pub(super) fn mark(&self) -> Result<Mark> {
        let (owner, clock) = (self.present_owner()?, self.state.borrow().clock);
        Ok(Mark { clock, tally: owner.tally(), owner })
    }

    pub(super) async fn arrive(&self, mark: Mark) -> Result<String> {
        self.quiet(&mark, None).await;
        if let Some(failure) = self.failure(&mark) {
            return Err(failure!("{failure}"));
        }
        Ok(self.report(&mark, self.describe().await?))
    }

    /// Waits for what an action has set off, and says what came of it.
    pub(super) async fn settle(&self, mark: Mark, frame: Option<&Frame>, done: &str) -> Result<String> {
        let has_moved = self.quiet(&mark, frame).await;
        let outcome = match self.failure(&mark) {
            Some(failure) => format!("{done}\n{failure}"),
            None if has_moved => format!("{done}\nNow at {}", self.describe().await?),
            None => done.to_owned(),
        };
        Ok(self.report(&mark, outcome))
    }

    pub(super) fn failure(&self, mark: &Mark) -> Option<String> {
        let state = self.state.borrow();
        let url =
            state.unreachable.as_ref().filter(|_| state.documents.get(&self.target) > Some(&mark.clock))?;
        Some(self.engine.options.network.explain(url, &state.error))
    }

    fn report(&self, mark: &Mark, outcome: String) -> String {
        let mut lines = vec![outcome];
        lines.extend(mark.owner.news(mark.tally));
        let state = self.state.borrow();
        if state.loading.get(&self.target) > Some(&mark.clock) {
            lines.push("The page is still loading.".into());
        }
        if state.chooser.as_ref().is_some_and(|chooser| chooser.opened > mark.clock) {
            lines.push("The page asks for a file. A browser's `upload` gives it one.".into());
        }
        lines.join("\n")
    }

    /// Waits until nothing that began after the mark is under way. Tells whether the page has navigated.
    async fn quiet(&self, mark: &Mark, frame: Option<&Frame>) -> bool {
        let since = |time: Option<&u64>| time > Some(&mark.clock);
        let is_loading = |state: &State| {
            since(state.loading.get(&self.target))
                || frame.is_some_and(|frame| since(state.loading.get(&frame.id)))
        };
        let is_fetching = |state: &State| state.fetches.values().any(|sent| *sent > mark.clock);
        let is_reading = |state: &State| state.bodies.values().any(|sent| *sent > mark.clock);
        let (mut loaded_by, mut fetched_by) = (None, None);
        loop {
            // The page's handlers, and the tasks that they have queued, come before this one.
            let turn = EvaluateParams {
                await_promise: Some(true),
                ..EvaluateParams::new("new Promise(setTimeout)")
            };
            let _ = timeout(BEGINNING, frame.map_or(&self.session, |frame| &frame.session).call(turn)).await;
            let _ = timeout(BEGINNING, self.until(|state| state.requested <= mark.clock)).await;
            let (loads, fetches) = {
                let state = self.state.borrow();
                (is_loading(&state), is_fetching(&state) || is_reading(&state))
            };
            let waited = if loads {
                let is_parsed = |state: &State| {
                    state.loading.get(&self.target).is_none_or(|began| *began <= mark.clock.max(state.parsed))
                };
                self.until(is_parsed).await;
                let deadline = *loaded_by.get_or_insert(Instant::now() + LOADING);
                timeout_at(deadline, self.until(|state| !is_loading(state))).await.map(|()| deadline)
            } else if fetches {
                let deadline = *fetched_by.get_or_insert(Instant::now() + FETCHING);
                let answered = timeout_at(deadline, self.until(|state| !is_fetching(state))).await;
                let read = timeout(READING, self.until(|state| !is_reading(state))).await;
                answered.and(read).map(|()| deadline)
            } else {
                break;
            };
            if !waited.is_ok_and(|deadline| Instant::now() < deadline) {
                break;
            }
        }
        let (has_opened, deadline) =
            (self.state.borrow().window_opened > mark.clock, Instant::now() + BEGINNING);
        while has_opened && mark.owner.tally().tabs == mark.tally.tabs && Instant::now() < deadline {
            sleep(Duration::from_millis(10)).await;
        }
        for tab in mark.owner.tabs().iter().filter(|tab| has_opened && tab.id() > mark.tally.tabs) {
            let _ = timeout(FETCHING, tab.until(|state| state.moved > 0 || state.has_ended)).await;
        }
        let (moved, aborted) = {
            let state = self.state.borrow();
            (state.moved, state.aborted)
        };
        if aborted > moved.max(mark.clock) && matches!(self.engine.options.network, Network::Proxied(_)) {
            let _ = timeout(FETCHING, mark.owner.download_after(mark.tally.downloads)).await;
        }
        moved > mark.clock
    }

    /// Waits for a page that something else is loading, such as a new window's, so that it is not read half made.
    pub(super) async fn readable(&self) {
        let is_parsed =
            |state: &State| state.loading.get(&self.target).is_none_or(|began| *began < state.parsed);
        let _ = timeout(LOADING, self.until(is_parsed)).await;
    }
}
