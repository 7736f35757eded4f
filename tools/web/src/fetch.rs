//! The `fetch` tool, which gives a document a page at a time.

use std::{collections::HashMap, sync::Arc};

use noodle::{BotId, Context, Error, Result};
use noodle_shared_address::Reach;
use parking_lot::Mutex;

use crate::{
    document,
    request::{self, Answer},
};

/// About 10,000 tokens of prose. Clients cut or refuse results that are much longer.
const PAGE_BYTES: usize = 40_000;
/// Enough of an error page to learn the reason.
const ERROR_BYTES: usize = 2000;

#[derive(noodle::Args, serde::Deserialize)]
pub struct Fetch {
    /// The address, with `http://` or `https://`.
    #[noodle(url = "site")]
    url: String,
    /// Which page of a long document, counting from 1. The first page always fetches it anew.
    #[schemars(range(min = 1))]
    page: Option<usize>,
}

/// The long document that each bot last began, so that its pages fit together even if the site changes.
#[derive(Default)]
pub struct Reading(Mutex<HashMap<BotId, Arc<Fetched>>>);

struct Fetched {
    url: String,
    /// A change to the operator's list may put the document out of reach.
    reach: Reach,
    text: String,
}

impl Fetch {
    pub async fn run(self, reading: &Reading, context: &Context) -> Result<String> {
        let (reach, number) = (context.settings().await?, self.page.unwrap_or(1));
        let kept = reading.0.lock().get(context.bot()).cloned();
        if let Some(kept) = kept.filter(|kept| number > 1 && kept.url == self.url && kept.reach == reach) {
            return page(&kept.text, number);
        }
        let response = match request::get(&self.url, &reach, "gzip").await? {
            Answer::Here(response) => response,
            Answer::Elsewhere(advice) => return Ok(advice),
        };
        let status = response.status();
        let text = document::read(response, context).await;
        if !status.is_success() {
            let text = text.unwrap_or_default();
            return Err(Error::new(format!(
                "The server answered {status}.\n\n{}",
                cut(&text, ERROR_BYTES).0
            )));
        }
        let text = text?;
        let page = page(&text, number);
        let mut reading = reading.0.lock();
        if text.len() > PAGE_BYTES {
            reading.insert(context.bot().clone(), Arc::new(Fetched { url: self.url, reach, text }));
        } else if reading.get(context.bot()).is_some_and(|kept| kept.url == self.url) {
            reading.remove(context.bot());
        }
        page
    }
}

fn page(text: &str, number: usize) -> Result<String> {
    let next = |(_, rest): &(_, _)| {
        Some(*rest).filter(|rest: &&str| !rest.is_empty()).map(|rest| cut(rest, PAGE_BYTES))
    };
    let pages: Vec<_> = std::iter::successors(Some(cut(text, PAGE_BYTES)), next).collect();
    let count = pages.len();
    match pages.get(number - 1) {
        None => Err(Error::new(format!("The last page is {count}. Give a smaller `page`."))),
        Some(("", _)) => Ok("[There is no text. The page may need a browser.]".into()),
        Some((page, "")) => Ok((*page).into()),
        Some((page, _)) => {
            Ok(format!("{page}\n[Page {number} of {count}. For more, call again with page={}.]", number + 1))
        }
    }
}

/// Splits off at most `bytes`, after a line if one ends in their second half.
fn cut(text: &str, bytes: usize) -> (&str, &str) {
    let (most, rest) = text.split_at(text.floor_char_boundary(bytes));
    let line_end = most.rfind('\n').filter(|end| !rest.is_empty() && *end > bytes / 2);
    text.split_at(line_end.map_or(most.len(), |end| end + 1))
}
