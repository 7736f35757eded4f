//! The `reminders` tool.

use noodle::{Context, Resource, Result};
use noodle_shared_agenda::{Agenda, Entry, Given, Occurrence, Series, View, Zone};

#[derive(noodle::Args, serde::Deserialize)]
pub struct Listing {
    /// The list.
    #[noodle(resource = "reminder-list")]
    list: Resource,
    /// Only those that are due by this time, or by the end of this date.
    due_by: Option<String>,
    /// Also give those that are done or cancelled.
    #[serde(default)]
    include_done: bool,
    /// The zone in which times are read and shown, such as `Europe/Berlin`.
    timezone: Option<String>,
    #[serde(flatten)]
    view: View,
}

#[derive(noodle::Output, serde::Serialize)]
pub struct Found {
    reminders: Vec<Reminder>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<String>,
    /// What could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<String>,
}

#[derive(noodle::Output, serde::Serialize)]
pub struct Reminder {
    id: String,
    version: String,
    title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    due: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<Priority>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeat: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    done: bool,
}

#[derive(Clone, Copy, noodle::Args, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    High,
    Medium,
    Low,
    None,
}

/// A reminder as it stands: for one that repeats, its first open occurrence.
pub struct Standing<'a> {
    series: &'a Series,
    entry: &'a Entry,
    due: Option<Occurrence<'a>>,
}

impl Listing {
    pub async fn run(self, agenda: &Agenda, context: &Context) -> Result<Found> {
        let list = agenda.open(context, &self.list, self.timezone.as_deref()).await?;
        let by = self.due_by.map(|text| Given::parse("due_by", &text, &list.home)).transpose()?;
        // The end of a date is the start of the next, on which others are due.
        let by = by.map(|by| by.instant.max(by.through(&list.home) - 1));
        list.query(move |list| {
            let mut all: Vec<_> =
                list.series().filter_map(|series| Standing::of(series, &list.home)).collect();
            all.retain(|own| {
                (self.include_done || !own.entry.is_closed) && by.is_none_or(|by| own.due() <= by)
            });
            all.sort_unstable_by_key(|own| {
                (
                    own.entry.is_closed,
                    own.due(),
                    own.entry.priority.unwrap_or(u8::MAX),
                    &own.entry.title,
                    &own.series.id,
                )
            });
            let (page, more) = self.view.page(all, |own| own.entry);
            let reminders = page.iter().map(|own| own.shown(&self.view, &list.home)).collect();
            Ok(Found { reminders, more, problems: list.problems(Vec::new()) })
        })
        .await
    }
}

impl<'a> Standing<'a> {
    pub fn of(series: &'a Series, home: &Zone) -> Option<Self> {
        let (entry, occurrence) = series.current(home)?;
        Some(Self { series, entry, due: occurrence.filter(|_| entry.has_end) })
    }

    fn due(&self) -> i64 {
        self.due.as_ref().map_or(i64::MAX, |due| due.end)
    }

    pub fn shown(&self, view: &View, home: &Zone) -> Reminder {
        Reminder {
            id: self.series.id.clone(),
            version: self.series.version.clone(),
            title: self.entry.title.clone(),
            due: self.due.as_ref().map(|due| due.shown(home).1),
            priority: self.entry.priority.map(|level| match level {
                ..5 => Priority::High,
                5 => Priority::Medium,
                6.. => Priority::Low,
            }),
            repeat: self.series.rule().map(Into::into),
            description: view.description(self.entry),
            done: self.entry.is_closed,
        }
    }
}

impl Priority {
    /// As iCalendar counts.
    pub fn level(self) -> &'static str {
        match self {
            Self::High => "1",
            Self::Medium => "5",
            Self::Low => "9",
            Self::None => "",
        }
    }
}
