//! The controller that the calendar and reminder tools share. Another such tool is another [`Kind`].
//!
//! An [`Agenda`] opens a resource as a [`Collection`] of documents. The components in a document that share a UID
//! are a [`Series`], which has [`Occurrence`]s. A change is made to a [`Draft`] of a series, and then saved.
//!
//! A *wall* time is what a clock shows, and an *instant* is a point in time. Both count seconds from 1970.

mod collection;
mod document;
mod draft;
mod occurrence;
mod page;
mod part;
mod rule;
mod series;
mod store;
mod time;
mod zone;

use std::{collections::HashMap, sync::Arc};

pub use collection::Collection;
pub use draft::{Change, Draft, Scope, Timing};
use noodle::{Context, Error, Result};
pub use occurrence::Occurrence;
pub use page::View;
use parking_lot::Mutex;
pub use series::{Entry, Series};
pub use store::Source;
pub use time::{DAY, Given};
pub use zone::Zone;

/// What a tool keeps in its collections.
#[derive(Debug, Clone, Copy)]
pub struct Kind {
    /// The iCalendar component, such as `VEVENT`.
    pub component: &'static str,
    /// The property that says when one ends, such as `DTEND`.
    pub end: &'static str,
    /// Whether one may have no time, or only an end.
    pub may_lack_start: bool,
    /// What one is called in messages.
    pub noun: &'static str,
}

/// A provider's settings.
#[derive(noodle::Args, serde::Deserialize)]
pub struct Settings {
    /// The zone in which times are read and shown, such as `Europe/Berlin`. By default it is this machine's.
    timezone: Option<String>,
}

/// The collections of one kind.
pub struct Agenda {
    kind: Kind,
    /// By resource. Each call asks the store what has changed, and parses only that.
    loaded: Mutex<HashMap<String, Arc<collection::Shelf>>>,
}

/// An entry of a resource list.
#[derive(noodle::Output, serde::Serialize)]
pub struct Listed {
    id: String,
}

/// What a bot needs to say "tomorrow at nine".
#[derive(noodle::Output, serde::Serialize)]
pub struct Present {
    /// The zone in which times are read and shown unless you name another.
    #[serde(skip_serializing_if = "Option::is_none")]
    timezone: Option<String>,
    now: String,
}

impl Agenda {
    /// One that has loaded nothing yet.
    pub fn new(kind: Kind) -> Self {
        Self { kind, loaded: Mutex::default() }
    }

    /// The bot's resources, and the time in the operator's zone.
    ///
    /// # Errors
    /// When the host cannot say.
    pub async fn list(context: &Context) -> Result<(Vec<Listed>, Present)> {
        let zone = Self::zone(context, None).await?;
        let present =
            Present { timezone: zone.name().map(Into::into), now: zone.show(time::Time::now().wall) };
        Ok((context.resources().await?.into_iter().map(|id| Listed { id }).collect(), present))
    }

    /// The zone that the call asks for, or else the operator's.
    ///
    /// # Errors
    /// When there is no such zone.
    pub async fn zone(context: &Context, asked: Option<&str>) -> Result<Zone> {
        let (name, whose) = match asked {
            Some(name) => (Some(name.to_owned()), ""),
            None => (context.settings::<Settings>().await?.timezone, " in the operator's settings"),
        };
        let Some(name) = name else { return Ok(Zone::system()) };
        Zone::named(&name).ok_or_else(|| {
            Error::new(format!(
                "The `timezone` {name:?}{whose} is unknown. Use a name such as Europe/Berlin."
            ))
        })
    }

    /// A resource that the call names, as it is now, seen from a zone.
    ///
    /// # Errors
    /// When its folder or server cannot be read.
    pub async fn open(&self, context: &Context, id: &str, timezone: Option<&str>) -> Result<Collection> {
        let (declared, home) = (context.resource(id).await?, Self::zone(context, timezone).await?);
        let kept = self.loaded.lock().get(id).filter(|shelf| shelf.declared == declared).cloned();
        let shelf = match kept {
            Some(shelf) => shelf,
            None => {
                let shelf = Arc::new(collection::Shelf::new(self.kind, declared)?);
                self.loaded.lock().insert(id.to_owned(), shelf.clone());
                shelf
            }
        };
        Collection::load(shelf, home, context.clone()).await
    }
}

/// A failure, in a sentence for the model.
fn fail<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(message))
}
