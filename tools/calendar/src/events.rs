//! The `events` tool.

use noodle::{Context, Resource, Result};
use noodle_shared_agenda::{Agenda, Given, Occurrence, View, Zone};

#[derive(noodle::Args, serde::Deserialize)]
pub struct Events {
    /// The calendar.
    #[noodle(resource = "calendar")]
    calendar: Resource,
    #[serde(flatten)]
    range: Range,
    #[serde(flatten)]
    view: View,
}

#[derive(noodle::Args, serde::Deserialize)]
pub struct Range {
    /// The date or time at which the range starts.
    from: String,
    /// The time at which it ends, or its last day.
    to: String,
    /// The zone in which times are read and shown, such as `Europe/Berlin`.
    pub timezone: Option<String>,
}

#[derive(noodle::Output, serde::Serialize)]
pub struct Found {
    events: Vec<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<String>,
    /// What could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<String>,
}

#[derive(noodle::Output, serde::Serialize)]
struct Event {
    id: String,
    version: String,
    /// Which one of a repeating event this is. It stays the same when that one is moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    occurrence: Option<String>,
    title: String,
    start: String,
    end: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeat: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    /// `tentative` or `cancelled`.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    /// False if it leaves its time free.
    #[serde(skip_serializing_if = "Option::is_none")]
    busy: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attendees: Vec<String>,
}

impl Events {
    pub async fn run(self, agenda: &Agenda, context: &Context) -> Result<Found> {
        let calendar = agenda.open(context, &self.calendar, self.range.timezone.as_deref()).await?;
        let (from, to) = self.range.instants(&calendar.home)?;
        calendar
            .query(move |calendar| {
                let (found, problems) = calendar.between(from, to)?;
                let (page, more) = self.view.page(found, |found| found.entry);
                let events = page.iter().map(|found| Event::of(found, &self.view, &calendar.home)).collect();
                Ok(Found { events, more, problems })
            })
            .await
    }
}

impl Range {
    pub fn instants(&self, home: &Zone) -> Result<(i64, i64)> {
        Ok((
            Given::parse("from", &self.from, home)?.instant,
            Given::parse("to", &self.to, home)?.through(home),
        ))
    }
}

impl Event {
    fn of(found: &Occurrence, view: &View, home: &Zone) -> Self {
        let (Occurrence { series, entry, .. }, (start, end)) = (found, found.shown(home));
        Self {
            id: series.id.clone(),
            version: series.version.clone(),
            occurrence: found.name(),
            title: entry.title.clone(),
            start,
            end,
            repeat: series.rule().map(Into::into),
            location: entry.location.clone(),
            description: view.description(entry),
            status: entry.status.clone().filter(|status| status != "confirmed"),
            busy: entry.is_transparent.then_some(false),
            attendees: if view.full { entry.attendees.clone() } else { Vec::new() },
        }
    }
}
