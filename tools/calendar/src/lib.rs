//! The `calendar` provider: reads and changes the events in a bot's calendars.

mod change;
mod events;
mod free;

use noodle::{Context, Result};
use noodle_shared_agenda::{Agenda, Kind, Listed, Present, Settings, Source};

const EVENT: Kind = Kind { component: "VEVENT", end: "DTEND", may_lack_start: false, noun: "event" };

/// The provider.
pub struct Calendar(Agenda);

/// It runs in the host, where the accounts' passwords stay.
pub fn bundled() -> noodle::Bundled {
    noodle::Bundled::built_in(Calendar::default())
}

impl Default for Calendar {
    fn default() -> Self {
        Self(Agenda::new(EVENT))
    }
}

#[derive(noodle::Output, serde::Serialize)]
struct Calendars {
    calendars: Vec<Listed>,
    #[serde(flatten)]
    present: Present,
}

/// Read and change the events in your calendars, and find free time.
///
/// Write a time like `2027-03-31T14:30`, which is in the call's `timezone`, or with an offset. An all-day event has
/// dates, and its `end` is the day after its last. To change or delete an event, copy its `id` and `version`, and
/// if it repeats its `occurrence`, from `events`. Tell the user of any `problems`: events may be missing.
#[noodle::provider(activation = "assigned:calendar", settings = Settings, resources("calendar" = Source))]
impl Calendar {
    /// List your calendars, with the present time and the usual time zone.
    #[tool(read_only, open_world = false, resource_list = "calendar", path = "/calendars")]
    async fn list(&self, context: Context) -> Result<Calendars> {
        Agenda::list(&context).await.map(|(calendars, present)| Calendars { calendars, present })
    }

    /// List the events in a range of time, with each occurrence of those that repeat.
    #[tool(read_only, open_world = false)]
    async fn events(&self, args: events::Events, context: Context) -> Result<events::Found> {
        args.run(&self.0, &context).await
    }

    /// Find the times at which several calendars are all free.
    #[tool(read_only, open_world = false)]
    async fn free(&self, args: free::Free, context: Context) -> Result<free::Gaps> {
        args.run(&self.0, &context).await
    }

    /// Add an event.
    #[tool(destructive = false, open_world = false)]
    async fn create(&self, args: change::Create, context: Context) -> Result<change::Saved> {
        args.run(&self.0, &context).await
    }

    /// Change an event: one occurrence, that and the following, or all. What you leave out stays as it is, and
    /// empty text clears a field. With `following`, those occurrences get a new `id`.
    #[tool(destructive, open_world = false)]
    async fn update(&self, args: change::Update, context: Context) -> Result<change::Saved> {
        args.run(&self.0, &context).await
    }

    /// Delete an event, for good: one occurrence, that and the following, or all.
    #[tool(destructive, open_world = false)]
    async fn delete(&self, args: change::Delete, context: Context) -> Result<change::Saved> {
        args.run(&self.0, &context).await
    }
}
