//! The `create`, `update` and `delete` tools.

use noodle::{Context, Resource, Result};
use noodle_shared_agenda::{Agenda, Change, Given, Scope, Series, Timing, Zone};

#[derive(noodle::Args, serde::Deserialize)]
pub struct Create {
    /// The calendar.
    #[noodle(resource = "calendar")]
    calendar: Resource,
    /// What it is called.
    #[schemars(length(min = 1, max = 1000))]
    title: String,
    /// When it starts. A date makes it an all-day event.
    start: String,
    /// When it ends. By default it lasts an hour, or a day.
    end: Option<String>,
    #[serde(flatten)]
    details: Details,
}

#[derive(noodle::Args, serde::Deserialize)]
pub struct Update {
    #[serde(flatten)]
    target: Target,
    /// A new title.
    #[schemars(length(min = 1, max = 1000))]
    title: Option<String>,
    /// A new start for the `occurrence`, or else for the first one. The length stays, and the others in `scope`
    /// move as far.
    start: Option<String>,
    /// A new end, likewise.
    end: Option<String>,
    #[serde(flatten)]
    details: Details,
}

#[derive(noodle::Args, serde::Deserialize)]
pub struct Delete {
    #[serde(flatten)]
    target: Target,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Target {
    /// The calendar.
    #[noodle(resource = "calendar")]
    calendar: Resource,
    /// The event's `id`.
    id: String,
    /// Its `version` when you read it. If it has changed since, nothing is done.
    version: String,
    /// Its `occurrence`, if it repeats.
    occurrence: Option<String>,
    /// Which occurrences are meant. It is required if the event repeats.
    scope: Option<Scope>,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Details {
    /// The zone in which times are read, such as `Europe/Berlin`. A new event repeats by its clocks.
    timezone: Option<String>,
    /// An iCalendar rule, such as `FREQ=WEEKLY;BYDAY=MO,TH;UNTIL=20271231` or `FREQ=MONTHLY;BYDAY=-1FR;COUNT=6`.
    #[schemars(length(max = 1000))]
    repeat: Option<String>,
    /// Where it is.
    #[schemars(length(max = 1000))]
    location: Option<String>,
    /// Notes.
    #[schemars(length(max = 100_000))]
    description: Option<String>,
    /// Whether it takes up its time. A new event does.
    busy: Option<bool>,
}

#[derive(noodle::Output, serde::Serialize)]
pub struct Saved {
    /// Whether nothing is left of the event.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deleted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// For your next change to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

impl Create {
    pub async fn run(self, agenda: &Agenda, context: &Context) -> Result<Saved> {
        let calendar = agenda.open(context, &self.calendar, self.details.timezone.as_deref()).await?;
        let change = self.details.change(Some(self.title), Some(self.start), self.end, &calendar.home)?;
        calendar.create(change, Saved::of).await
    }
}

impl Update {
    pub async fn run(self, agenda: &Agenda, context: &Context) -> Result<Saved> {
        let Target { calendar, id, version, occurrence, scope } = self.target;
        let calendar = agenda.open(context, &calendar, self.details.timezone.as_deref()).await?;
        let change = self.details.change(self.title, self.start, self.end, &calendar.home)?;
        calendar
            .change(
                (id, version),
                move |draft| draft.update(occurrence.as_deref(), scope, &change),
                Saved::of,
            )
            .await
    }
}

impl Delete {
    pub async fn run(self, agenda: &Agenda, context: &Context) -> Result<Saved> {
        let Target { calendar, id, version, occurrence, scope } = self.target;
        let calendar = agenda.open(context, &calendar, None).await?;
        calendar
            .change((id, version), move |draft| draft.delete(occurrence.as_deref(), scope), Saved::of)
            .await
    }
}

impl Details {
    fn change(
        self,
        title: Option<String>,
        start: Option<String>,
        end: Option<String>,
        home: &Zone,
    ) -> Result<Change> {
        let read = |name, text: Option<String>| text.map(|text| Given::parse(name, &text, home)).transpose();
        let (start, end) = (read("start", start)?, read("end", end)?);
        let transparency = self.busy.map(|busy| if busy { "OPAQUE" } else { "TRANSPARENT" }.to_owned());
        Ok(Change {
            texts: vec![
                ("SUMMARY", title),
                ("LOCATION", self.location),
                ("DESCRIPTION", self.description),
                ("TRANSP", transparency),
            ],
            timing: start.or(end).map(|_| Timing::Span(start, end)),
            repeat: self.repeat,
        })
    }
}

impl Saved {
    fn of(series: Option<&Series>, _: &Zone) -> Self {
        let (id, version) = series.map(|series| (series.id.clone(), series.version.clone())).unzip();
        Self { deleted: series.is_none(), id, version }
    }
}
