//! The `create`, `update`, `complete` and `delete` tools.

use noodle::{Context, Resource, Result};
use noodle_shared_agenda::{Agenda, Change, Draft, Given, Scope, Series, Timing, View, Zone};

use crate::listing::{Priority, Reminder, Standing};

#[derive(noodle::Args, serde::Deserialize)]
pub struct Create {
    /// The list.
    #[noodle(resource = "reminder-list")]
    list: Resource,
    /// What is to be done.
    #[schemars(length(min = 1, max = 1000))]
    title: String,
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
    #[serde(flatten)]
    details: Details,
    /// Open it again, if it was done.
    #[serde(default)]
    reopen: bool,
}

#[derive(noodle::Args, serde::Deserialize)]
pub struct Target {
    /// The list.
    #[noodle(resource = "reminder-list")]
    list: Resource,
    /// The reminder's `id`.
    id: String,
    /// Its `version` when you read it. If it has changed since, nothing is done.
    version: String,
}

#[derive(noodle::Args, serde::Deserialize)]
struct Details {
    /// The date or time at which it is due.
    due: Option<String>,
    /// The zone in which times are read and shown, such as `Europe/Berlin`.
    timezone: Option<String>,
    /// How much it matters.
    priority: Option<Priority>,
    /// An iCalendar rule, such as `FREQ=WEEKLY;BYDAY=MO,TH` or `FREQ=MONTHLY;COUNT=6`. It needs a `due`.
    #[schemars(length(max = 1000))]
    repeat: Option<String>,
    /// Notes.
    #[schemars(length(max = 100_000))]
    description: Option<String>,
}

#[derive(noodle::Output, serde::Serialize)]
pub struct Saved {
    /// As it is now.
    #[serde(skip_serializing_if = "Option::is_none")]
    reminder: Option<Reminder>,
}

impl Create {
    pub async fn run(self, agenda: &Agenda, context: &Context) -> Result<Saved> {
        let list = agenda.open(context, &self.list, self.details.timezone.as_deref()).await?;
        let mut change = self.details.change(Some(self.title), &list.home)?;
        change.texts.extend(status(false));
        list.create(change, Saved::of).await
    }
}

impl Update {
    pub async fn run(self, agenda: &Agenda, context: &Context) -> Result<Saved> {
        let Target { list, id, version } = self.target;
        let list = agenda.open(context, &list, self.details.timezone.as_deref()).await?;
        let mut change = self.details.change(self.title, &list.home)?;
        change.texts.extend(self.reopen.then(|| status(false)).into_iter().flatten());
        let edit =
            move |draft: &mut Draft| draft.update(draft.current().as_deref(), Some(Scope::All), &change);
        list.change((id, version), edit, Saved::of).await
    }
}

impl Target {
    pub async fn complete(self, agenda: &Agenda, context: &Context) -> Result<Saved> {
        let change = Change { texts: status(true).into(), ..Change::default() };
        let list = agenda.open(context, &self.list, None).await?;
        list.change((self.id, self.version), move |draft| draft.close(&change), Saved::of).await
    }

    pub async fn delete(self, agenda: &Agenda, context: &Context) -> Result<&'static str> {
        let list = agenda.open(context, &self.list, None).await?;
        list.change((self.id, self.version), |draft| draft.delete(None, Some(Scope::All)), |_, _| "Deleted.")
            .await
    }
}

impl Details {
    fn change(self, title: Option<String>, home: &Zone) -> Result<Change> {
        let read = |text: String| (!text.is_empty()).then(|| Given::parse("due", &text, home)).transpose();
        let priority = self.priority.map(|priority| priority.level().to_owned());
        Ok(Change {
            texts: vec![("SUMMARY", title), ("DESCRIPTION", self.description), ("PRIORITY", priority)],
            timing: self.due.map(read).transpose()?.map(Timing::Due),
            repeat: self.repeat,
        })
    }
}

/// Programs differ in which of the three they look at.
fn status(is_done: bool) -> [(&'static str, Option<String>); 3] {
    let (status, time, percent) =
        if is_done { ("COMPLETED", Change::now(), "100") } else { ("NEEDS-ACTION", String::new(), "") };
    [("STATUS", Some(status.into())), ("COMPLETED", Some(time)), ("PERCENT-COMPLETE", Some(percent.into()))]
}

impl Saved {
    fn of(series: Option<&Series>, home: &Zone) -> Self {
        Self {
            reminder: series.and_then(|series| Some(Standing::of(series, home)?.shown(&View::whole(), home))),
        }
    }
}
