//! The `reminders` provider: reads and changes a bot's to-do lists.

mod change;
mod listing;

use noodle::{Context, Result};
use noodle_shared_agenda::{Agenda, Kind, Listed, Present, Settings, Source};

const REMINDER: Kind = Kind { component: "VTODO", end: "DUE", may_lack_start: true, noun: "reminder" };

/// The provider.
pub struct Reminders(Agenda);

/// It runs in the host, where the accounts' passwords stay.
pub fn bundled() -> noodle::Bundled {
    noodle::Bundled::built_in(Reminders::default())
}

impl Default for Reminders {
    fn default() -> Self {
        Self(Agenda::new(REMINDER))
    }
}

#[derive(noodle::Output, serde::Serialize)]
struct Lists {
    lists: Vec<Listed>,
    #[serde(flatten)]
    present: Present,
}

/// Read and change the reminders in your to-do lists.
///
/// A reminder may be due on a date, or at a time such as `2027-03-31T14:30`, which is in the call's `timezone` unless
/// it has an offset. To change one, copy its `id` and `version` from `reminders`. Tell the user of any `problems`:
/// reminders may be missing.
#[noodle::provider(activation = "assigned:reminder-list", settings = Settings, resources("reminder-list" = Source))]
impl Reminders {
    /// List your lists, with the present time and the usual time zone.
    #[tool(read_only, open_world = false, resource_list = "reminder-list", path = "/lists")]
    async fn lists(&self, context: Context) -> Result<Lists> {
        Agenda::list(&context).await.map(|(lists, present)| Lists { lists, present })
    }

    /// List the open reminders of a list, by when they are due and then by priority.
    #[tool(read_only, open_world = false)]
    async fn reminders(&self, args: listing::Listing, context: Context) -> Result<listing::Found> {
        args.run(&self.0, &context).await
    }

    /// Add a reminder.
    #[tool(destructive = false, open_world = false)]
    async fn create(&self, args: change::Create, context: Context) -> Result<change::Saved> {
        args.run(&self.0, &context).await
    }

    /// Change a reminder, with all its repeats. What you leave out stays as it is, and empty text clears a field.
    #[tool(destructive, open_world = false)]
    async fn update(&self, args: change::Update, context: Context) -> Result<change::Saved> {
        args.run(&self.0, &context).await
    }

    /// Mark a reminder as done. One that repeats becomes due at its next time.
    #[tool(destructive = false, open_world = false)]
    async fn complete(&self, args: change::Target, context: Context) -> Result<change::Saved> {
        args.complete(&self.0, &context).await
    }

    /// Delete a reminder, with all its repeats, for good.
    #[tool(destructive, open_world = false)]
    async fn delete(&self, args: change::Target, context: Context) -> Result<&'static str> {
        args.delete(&self.0, &context).await
    }
}
