//! One resource's documents: loading what has changed, queries, and saving a draft.

use std::{collections::HashMap, sync::Arc};

use noodle::{Context, Declared, Error, Result};
use parking_lot::Mutex;

use crate::{
    Change, Draft, Kind, Occurrence, Series, Zone,
    document::Document,
    fail,
    occurrence::MAX_OCCURRENCES,
    store::{Expected, Store, conflict},
    zone::Definitions,
};

/// The most occurrences that a collection gives for one range.
const MAX_IN_RANGE: usize = 500_000;
const MAX_PROBLEMS: usize = 20;

/// What lasts from call to call.
pub(crate) struct Shelf {
    pub declared: Declared,
    kind: Kind,
    store: Store,
    documents: Mutex<Arc<[Arc<Stored>]>>,
    /// Changes take turns, so that those to different series in one file do not conflict.
    turn: Mutex<()>,
}

pub(crate) struct Stored {
    name: String,
    tag: Option<String>,
    pub document: Arc<Document>,
}

/// A resource as it was when it was opened. An id is looked up in it, and nowhere else.
pub struct Collection {
    /// The zone in which the call's times are read and shown.
    pub home: Zone,
    shelf: Arc<Shelf>,
    documents: Arc<[Arc<Stored>]>,
    context: Context,
}

impl Shelf {
    pub fn new(kind: Kind, declared: Declared) -> Result<Self> {
        Ok(Self {
            store: Store::of(&declared)?,
            declared,
            kind,
            documents: Mutex::default(),
            turn: Mutex::default(),
        })
    }

    fn refresh(&self) -> Result<Arc<[Arc<Stored>]>> {
        // Held throughout, so that calls at once do not each parse a large file.
        let mut kept = self.documents.lock();
        let old: HashMap<_, _> = kept.iter().map(|stored| (stored.name.as_str(), stored)).collect();
        let (mut documents, mut wanted) = (Vec::new(), Vec::new());
        for (name, tag) in self.store.list()? {
            match old.get(name.as_str()).filter(|stored| tag.is_some() && stored.tag == tag) {
                Some(stored) => documents.push(Arc::clone(stored)),
                None => wanted.push((name, tag)),
            }
        }
        let mut known = Definitions::new();
        for ((name, tag), content) in self.store.fetch(wanted)? {
            let before = old.get(name.as_str()).map(|stored| &stored.document);
            let (tag, document) = match (content, before) {
                (Ok(bytes), Some(before)) if !bytes.is_empty() && before.bytes == bytes => {
                    (tag, before.clone())
                }
                (Ok(bytes), _) => (tag, Document::read(self.kind, bytes, &mut known).into()),
                (Err(why), _) => (None, Document { problems: vec![why], ..Document::default() }.into()),
            };
            documents.push(Arc::new(Stored { name, tag, document }));
        }
        *kept = documents.into();
        Ok(kept.clone())
    }

    /// Gives the id of the series that now holds the change.
    fn save(&self, draft: Draft) -> Result<String> {
        let create = |draft: Draft, beside: &Document| -> Result<_> {
            let bytes = beside.sibling(draft.parts);
            Ok((self.store.create(&format!("{}.ics", draft.series.id), &bytes)?, bytes, draft.series.id))
        };
        let Some(origin) = draft.origin.clone() else { return Ok(create(draft, &Document::default())?.2) };
        // A server takes one UID in a document. If the second write never comes, nothing is lost this way round.
        let rest = draft.rest.map(|rest| create(*rest, &origin.document)).transpose()?;
        let old = Expected { name: &origin.name, tag: origin.tag.as_deref(), bytes: &origin.document.bytes };
        let new = origin.document.replacing(self.kind, &draft.series.id, draft.parts);
        match (self.store.replace(old, new.as_deref()), rest) {
            (Ok(()), rest) => Ok(rest.map_or(draft.series.id, |(.., id)| id)),
            (Err(error), None) => Err(error),
            (Err(error), Some(((name, tag), bytes, id))) => {
                // Unless the old series is known to be whole, the new one may be all that holds these occurrences.
                let is_undone = error.to_string() == conflict().to_string()
                    && self
                        .store
                        .replace(
                            Expected { name: &name, tag: tag.as_deref().or(Some("*")), bytes: &bytes },
                            None,
                        )
                        .is_ok();
                if is_undone {
                    Err(error)
                } else {
                    fail(format!(
                        "{error} The later occurrences may now be there twice: the new ones have the id {id}."
                    ))
                }
            }
        }
    }
}

impl Collection {
    pub(crate) async fn load(shelf: Arc<Shelf>, home: Zone, context: Context) -> Result<Self> {
        let loading = shelf.clone();
        let documents = context.blocking(move || loading.refresh()).await?;
        let documents = documents.map_err(|error| Error::new(format!("{}: {error}", shelf.declared.id)))?;
        Ok(Self { home, shelf, documents, context })
    }

    /// Runs a query on a thread of its own, since rules can take long.
    ///
    /// # Errors
    /// As the query.
    pub async fn query<T: Send + 'static>(
        self,
        query: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.context.clone().blocking(move || query(&self)).await?
    }

    /// Everything in it, until the call is cancelled.
    pub fn series(&self) -> impl Iterator<Item = &Series> {
        self.documents
            .iter()
            .flat_map(|stored| &stored.document.series)
            .take_while(|series| !series.repeats() || !self.context.is_cancelled())
    }

    /// The occurrences that overlap a range of instants, by their start, and what is left out of them.
    ///
    /// # Errors
    /// When the range is empty, or holds too many.
    pub fn between(&self, from: i64, to: i64) -> Result<(Vec<Occurrence<'_>>, Vec<String>)> {
        if to <= from {
            return fail("`to` must be later than `from`.");
        }
        let (mut all, mut problems) = (Vec::new(), Vec::new());
        for series in self.series() {
            match series.between(from, to, &self.home) {
                Some(found) => all.extend(found),
                None => problems.push(format!(
                    "the {} {:?} is left out: it repeats over {MAX_OCCURRENCES} times in this range",
                    self.shelf.kind.noun,
                    series.main.as_ref().map_or(&series.id, |main| &main.title),
                )),
            }
            if all.len() > MAX_IN_RANGE {
                return fail(format!(
                    "That range holds over {MAX_IN_RANGE} occurrences. Ask for a shorter one."
                ));
            }
        }
        all.sort_unstable_by_key(|found| (found.start, found.end, &found.series.id, found.slot));
        Ok((all, self.problems(problems)))
    }

    /// Each file that could not be read in full, with the reason, and any further problems.
    pub fn problems(&self, more: Vec<String>) -> Vec<String> {
        let id = &self.shelf.declared.id;
        let of_files = self.documents.iter().flat_map(|stored| {
            let name = stored.name.rsplit('/').next().unwrap_or_default();
            stored.document.problems.iter().map(move |problem| format!("{id}/{name}: {problem}"))
        });
        let mut problems: Vec<_> =
            of_files.chain(more.iter().map(|problem| format!("{id}: {problem}"))).collect();
        problems.sort_unstable();
        if let unshown @ 1.. = problems.len().saturating_sub(MAX_PROBLEMS) {
            problems.truncate(MAX_PROBLEMS);
            problems.push(format!("{id}: and {unshown} more"));
        }
        problems
    }

    /// Adds a series, and shows it as it was stored.
    ///
    /// # Errors
    /// When it is not sound, or cannot be stored.
    pub async fn create<T: Send + 'static>(
        self,
        change: Change,
        show: fn(Option<&Series>, &Zone) -> T,
    ) -> Result<T> {
        self.query(move |own| own.save(Draft::new(own.shelf.kind, &own.home, &change)?, show)).await
    }

    /// Changes a series that still has the version that the bot read, and shows what is left of it.
    ///
    /// # Errors
    /// As `edit`, and when the series is not here or has changed.
    pub async fn change<T: Send + 'static>(
        self,
        (id, version): (String, String),
        edit: impl FnOnce(&mut Draft) -> Result<()> + Send + 'static,
        show: fn(Option<&Series>, &Zone) -> T,
    ) -> Result<T> {
        self.query(move |own| {
            let _turn = own.shelf.turn.lock();
            let mut draft = own.draft(&id, &version)?;
            edit(&mut draft)?;
            own.save(draft, show)
        })
        .await
    }

    fn draft(&self, id: &str, version: &str) -> Result<Draft> {
        let latest = self.shelf.documents.lock().clone();
        let all = latest
            .iter()
            .flat_map(|stored| stored.document.series.iter().map(move |series| (stored, series)));
        let named: Vec<_> = all.filter(|(_, series)| series.id == id).collect();
        let mut current = named.iter().filter(|(_, series)| series.version == version);
        let noun = self.shelf.kind.noun;
        match (current.next(), current.next()) {
            (Some((stored, series)), None) => Draft::of(self.shelf.kind, &self.home, stored, series),
            (Some((one, _)), Some((other, _))) => fail(format!(
                "That {noun} is in both {} and {}. A person must remove one.",
                one.name, other.name
            )),
            (None, _) if named.is_empty() => {
                fail(format!("{} has no {noun} with the id {id:?}.", self.shelf.declared.id))
            }
            (None, _) => Err(conflict()),
        }
    }

    fn save<T>(&self, draft: Draft, show: fn(Option<&Series>, &Zone) -> T) -> Result<T> {
        self.context.authorize_blocking()?;
        let id = self.shelf.save(draft)?;
        // A server rewrites what it is given, and the next change needs the version that it made.
        let documents = self
            .shelf
            .refresh()
            .map_err(|error| Error::new(format!("It was saved, but could not be read back. {error}")))?;
        Ok(show(
            documents.iter().flat_map(|stored| &stored.document.series).find(|series| series.id == id),
            &self.home,
        ))
    }
}
