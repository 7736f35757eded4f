//! A served page's console, its exceptions, and the requests that failed.

use std::collections::{HashMap, VecDeque};

use super::Tab;
use crate::{
    event::{Event, Object, Place},
    shortened,
};

const MAX_ENTRIES: usize = 500;
const MAX_CHARACTERS: usize = 2000;

/// One line of a log.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its number, from 1.
    pub number: u64,
    /// `exception`, or a console's level such as `log` or `error`.
    pub level: String,
    /// What it says.
    pub text: String,
    /// The URL of the file that caused it.
    pub file: Option<String>,
    /// The line there, from 1.
    pub line: Option<u32>,
    /// The URL that did not load, if that is what happened.
    pub request: Option<String>,
}

#[derive(Default)]
pub(super) struct Log {
    entries: VecDeque<Entry>,
    count: u64,
    /// What to say of each request under way, should it fail.
    requests: HashMap<String, Entry>,
}

impl Tab {
    /// The latest entries of its log, oldest first.
    pub fn log(&self) -> Vec<Entry> {
        self.state.borrow().log.entries.iter().cloned().collect()
    }
}

impl Log {
    pub fn note(&mut self, event: &Event) {
        let entry = match event {
            Event::Console { r#type, args, stack_trace } => {
                let text = args.iter().map(Object::text).collect::<Vec<_>>().join(" ");
                Some(Entry::new(
                    r#type,
                    &text,
                    stack_trace.as_ref().and_then(|stack| stack.call_frames.first()),
                ))
            }
            Event::Thrown { exception_details: thrown } => {
                Some(Entry::new("exception", &thrown.message(), Some(&thrown.place)))
            }
            // A worker speaks for itself, and a failed request is logged below, with the place that made it.
            Event::Logged { entry }
                if entry.level != "verbose"
                    && entry.source != "worker"
                    && !entry.text.starts_with("Failed to load resource") =>
            {
                Some(Entry::new(&entry.level, &entry.text, Some(&entry.place)))
            }
            // Chromium asks for the icon by itself.
            Event::Requested { request_id, request, initiator, .. }
                if !request.url.ends_with("/favicon.ico") =>
            {
                let request = Some(shortened(&request.url, MAX_CHARACTERS));
                self.requests.insert(
                    request_id.clone(),
                    Entry { request, ..Entry::new("error", "", Some(initiator)) },
                );
                None
            }
            Event::Responded { request_id, response, .. } => {
                let request = self.requests.remove(request_id).filter(|_| response.status >= 400);
                request.map(|entry| Entry { text: format!("HTTP {}", response.status), ..entry })
            }
            Event::Failed { request_id, error_text, r#type } => {
                // A page may call off a request of its own.
                let is_fault = r#type == "Document" || error_text != "net::ERR_ABORTED";
                self.requests
                    .remove(request_id)
                    .filter(|_| is_fault)
                    .map(|entry| Entry { text: error_text.clone(), ..entry })
            }
            _ => None,
        };
        let Some(entry) = entry else { return };
        self.count += 1;
        self.entries.push_back(Entry { number: self.count, ..entry });
        self.entries.drain(..self.entries.len().saturating_sub(MAX_ENTRIES));
    }
}

impl Entry {
    fn new(level: &str, text: &str, place: Option<&Place>) -> Self {
        let callers = place.iter().flat_map(|place| &place.stack).flat_map(|stack| &stack.call_frames);
        let place = place
            .into_iter()
            .chain(callers)
            .find(|place| place.url.as_ref().is_some_and(|url| !url.is_empty()));
        Self {
            number: 0,
            level: level.to_owned(),
            text: shortened(text, MAX_CHARACTERS),
            file: place.and_then(|place| Some(shortened(place.url.as_ref()?, MAX_CHARACTERS))),
            line: place.and_then(|place| place.line_number).map(|line| (line + 1.0) as u32),
            request: None,
        }
    }
}
