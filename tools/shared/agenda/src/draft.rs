//! Changes to a series: to one occurrence, to that and the following, or to all.

mod recurrence;
mod timing;

use std::sync::Arc;

use ical::tree::line::IcalLine;
use noodle::{Error, Result};
use timing::Start;
pub use timing::Timing;

use crate::{
    Entry, Kind, Occurrence, Series, Zone,
    collection::Stored,
    fail,
    part::{Part, Properties, time_line},
    series::sequence,
    time::Time,
    zone::Zones,
};

/// Which occurrences a change is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, noodle::Args, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "a comment on each would turn the schema's plain list into alternatives")]
pub enum Scope {
    This,
    Following,
    All,
}

/// What to change. All else stays as it is.
#[derive(Default)]
pub struct Change {
    /// Properties to set. Empty text removes one, and `None` leaves it alone.
    pub texts: Vec<(&'static str, Option<String>)>,
    /// When it happens.
    pub timing: Option<Timing>,
    /// A recurrence rule. Empty text removes it.
    pub repeat: Option<String>,
}

/// A series that is being changed. Nothing is stored until its collection saves it.
#[derive(Clone)]
pub struct Draft {
    kind: Kind,
    home: Zone,
    zones: Zones,
    /// What `parts` said when they were last read.
    pub(crate) series: Series,
    pub(crate) parts: Vec<Part<'static>>,
    pub(crate) origin: Option<Arc<Stored>>,
    /// The later occurrences, if they have become a series of their own.
    pub(crate) rest: Option<Box<Draft>>,
}

impl Draft {
    pub(crate) fn of(kind: Kind, home: &Zone, origin: &Arc<Stored>, series: &Series) -> Result<Self> {
        let mut parts = origin.document.parts(kind, &series.id)?;
        for part in parts.iter_mut().filter(|part| part.text("UID").is_none()) {
            part.set_text("UID", &series.id);
        }
        let (home, zones) = (home.clone(), origin.document.zones.clone());
        Ok(Self {
            kind,
            home,
            zones,
            series: series.clone(),
            parts,
            origin: Some(origin.clone()),
            rest: None,
        })
    }

    pub(crate) fn new(kind: Kind, home: &Zone, change: &Change) -> Result<Self> {
        let (id, zones, mut part) = (new_id(), Zones::default(), Part::empty(kind.component));
        part.set_text("UID", &id);
        part.set_time("DTSTAMP", &Time::now());
        part.set_time("CREATED", &Time::now());
        change.texts().for_each(|(name, text)| part.set_text(name, text));
        if let Some(timing) = &change.timing {
            timing::place(kind, &mut part, timing.apply(None, Start::Follows, home)?.as_ref(), home, &zones)?;
        }
        let series = Series::read(kind, &id, &[&part], &zones)?;
        let mut draft =
            Self { kind, home: home.clone(), zones, series, parts: vec![part], origin: None, rest: None };
        if let Some(repeat) = change.repeat.as_deref().filter(|repeat| !repeat.is_empty()) {
            change.timing.iter().try_for_each(|timing| timing.check_offset(home))?;
            draft.set_rule(repeat)?;
        }
        Ok(draft)
    }

    /// Changes it, or some of its occurrences.
    ///
    /// # Errors
    /// When the arguments do not fit it, or the change would lose something.
    pub fn update(&mut self, occurrence: Option<&str>, scope: Option<Scope>, change: &Change) -> Result<()> {
        if change.texts().next().is_none() && change.timing.is_none() && change.repeat.is_none() {
            return fail("Nothing was given to change.");
        }
        match self.aim(occurrence, scope)? {
            (Scope::This, Some(_)) if change.repeat.is_some() => {
                fail("One occurrence cannot have its own `repeat`. Use the scope `following` or `all`.")
            }
            (Scope::This, Some(slot)) => self.update_one(slot, change),
            (Scope::Following, Some(slot)) => {
                let mut rest = self.clone();
                rest.start_at(slot)?;
                rest.series.id = new_id();
                rest.parts.iter_mut().for_each(|part| part.set_text("UID", &rest.series.id));
                rest.update_all(Some(slot), change)?;
                self.rest = Some(rest.into());
                self.end_before(slot)
            }
            (_, slot) => self.update_all(slot, change),
        }
    }

    /// Deletes it, or some of its occurrences.
    ///
    /// # Errors
    /// When the arguments do not fit it.
    pub fn delete(&mut self, occurrence: Option<&str>, scope: Option<Scope>) -> Result<()> {
        match self.aim(occurrence, scope)? {
            (Scope::This, Some(slot)) if self.series.occurrences(&self.home).nth(1).is_some() => {
                let time = self.slot_time(slot)?;
                if self.series.main.is_some() {
                    self.edit_main()?.push_line(time_line("EXDATE", &time));
                }
                self.drop_overrides(|own| own == slot)
            }
            (Scope::Following, Some(slot)) => self.end_before(slot),
            _ => {
                self.parts.clear();
                Ok(())
            }
        }
    }

    /// Makes a change that closes its current occurrence. A plain series moves on to its next one instead.
    ///
    /// # Errors
    /// When it is closed already.
    pub fn close(&mut self, change: &Change) -> Result<()> {
        let Some((_, current)) = self.series.current(&self.home).filter(|(entry, _)| !entry.is_closed) else {
            return fail(format!("That {} is done already.", self.kind.noun));
        };
        let slot = current.map(|current| current.slot);
        let is_plain =
            self.series.overrides.is_empty() && self.series.added.is_empty() && self.series.rules.len() < 2;
        let next = self.series.occurrences(&self.home).nth(1).map(|next| next.slot);
        match (slot, next) {
            (Some(slot), _) if !is_plain => self.update_one(slot, change),
            (_, Some(next)) => self.start_at(next),
            _ => self.update_all(None, change),
        }
    }

    /// The name of its first open occurrence, if it repeats.
    pub fn current(&self) -> Option<String> {
        self.series.current(&self.home)?.1?.name()
    }

    /// The scope that is meant, and the slot of the occurrence that is named.
    fn aim(&self, occurrence: Option<&str>, scope: Option<Scope>) -> Result<(Scope, Option<i64>)> {
        let noun = self.kind.noun;
        if !self.series.repeats() {
            return Ok((Scope::All, None));
        }
        let Some(scope) = scope else {
            return fail(format!("That {noun} repeats. Give `scope`: `this`, `following` or `all`."));
        };
        let Some(name) = occurrence else {
            return if scope == Scope::All { Ok((scope, None)) } else { fail("Give the `occurrence` too.") };
        };
        let found = Time::parse(name).and_then(|time| self.series.find(time.wall, &self.home));
        let Some(slot) = found.filter(|found| found.name().as_deref() == Some(name)).map(|found| found.slot)
        else {
            return fail(format!(
                "That {noun} has no occurrence {name:?}. Copy `occurrence` from the listing."
            ));
        };
        let is_first = self.series.occurrences(&self.home).next().is_some_and(|first| first.slot == slot);
        if scope == Scope::This && self.series.overrides.get(&slot).is_some_and(|entry| entry.is_onward) {
            return Err(self.too_intricate());
        }
        Ok((if scope == Scope::Following && is_first { Scope::All } else { scope }, Some(slot)))
    }

    fn update_one(&mut self, slot: i64, change: &Change) -> Result<()> {
        let found = self.occurrence(slot)?;
        let (index, old) = (found.entry.index, (found.time.clone(), found.length));
        let is_own = self.series.overrides.contains_key(&slot);
        let new = change
            .timing
            .as_ref()
            .map(|timing| timing.apply(Some(&old), Start::Stays, &self.home))
            .transpose()?;
        let index = if is_own { index } else { self.detach(index, slot)? };
        if !is_own || new.is_some() {
            self.place(index, new.unwrap_or(Some(old)).as_ref())?;
        }
        let part = self.edit(index)?;
        change.texts().for_each(|(name, text)| part.set_text(name, text));
        self.read_again()
    }

    /// Copies a component to describe one occurrence alone.
    fn detach(&mut self, index: usize, slot: i64) -> Result<usize> {
        let mut part = self.part(index)?.clone();
        ["RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"].iter().for_each(|name| part.unset(name));
        part.set_time("RECURRENCE-ID", &self.slot_time(slot)?);
        self.parts.push(part);
        Ok(self.parts.len() - 1)
    }

    fn update_all(&mut self, named: Option<i64>, change: &Change) -> Result<()> {
        let main = self.series.main.as_ref().map(|main| self.part(main.index).cloned()).transpose()?;
        let own = |slot: i64| self.series.overrides.get(&slot).map(|entry| entry.index);
        let named_index = named.and_then(own);
        for (index, part) in self.parts.iter_mut().enumerate() {
            // What one occurrence has of its own is not the series' to overwrite.
            let follows = |name| {
                Some(index) == named_index
                    || main.as_ref().is_none_or(|main| main.text(name) == part.text(name))
            };
            let texts: Vec<_> = change.texts().filter(|(name, _)| follows(name)).collect();
            texts.iter().for_each(|(name, text)| part.set_text(name, text));
        }
        if change.timing.is_some() || change.repeat.is_some() {
            self.reschedule(named, change)?;
        }
        (0..self.parts.len()).try_for_each(|index| self.edit(index).map(drop))?;
        self.read_again()
    }

    fn drop_overrides(&mut self, goes: impl Fn(i64) -> bool) -> Result<()> {
        let first = self.slot_time(self.series.first.as_ref().map_or(0, |first| first.wall))?;
        let slot = |part: &Part| Some(part.time("RECURRENCE-ID", &self.zones).ok()??.beside(&first));
        self.parts.retain(|part| !slot(part).is_some_and(&goes));
        self.read_again()
    }

    /// A component, marked as revised so that other programs take the change.
    fn edit(&mut self, index: usize) -> Result<&mut Part<'static>> {
        let is_stored = self.origin.is_some();
        let part = self.parts.get_mut(index).ok_or_else(lost)?;
        if is_stored {
            part.put(IcalLine::text("SEQUENCE", sequence(part).saturating_add(1).to_string()));
            part.set_time("DTSTAMP", &Time::now());
            part.set_time("LAST-MODIFIED", &Time::now());
        }
        Ok(part)
    }

    fn edit_main(&mut self) -> Result<&mut Part<'static>> {
        self.edit(self.main()?.index)
    }

    fn main(&self) -> Result<&Entry> {
        let only_some =
            || Error::new("Only single occurrences of that series are here. Use the scope `this`.");
        self.series.main.as_ref().ok_or_else(only_some)
    }

    fn part(&self, index: usize) -> Result<&Part<'static>> {
        self.parts.get(index).ok_or_else(lost)
    }

    fn occurrence(&self, slot: i64) -> Result<Occurrence<'_>> {
        self.series.find(slot, &self.home).ok_or_else(lost)
    }

    fn slot_time(&self, slot: i64) -> Result<Time> {
        Ok(self.series.first.as_ref().ok_or_else(lost)?.clock.at(slot))
    }

    fn place(&mut self, index: usize, placement: Option<&timing::Placement>) -> Result<()> {
        timing::place(
            self.kind,
            self.parts.get_mut(index).ok_or_else(lost)?,
            placement,
            &self.home,
            &self.zones,
        )
    }

    /// This also makes sure that nothing is saved which could not be read.
    fn read_again(&mut self) -> Result<()> {
        let parts: Vec<_> = self.parts.iter().collect();
        self.series = Series::read(self.kind, &self.series.id, &parts, &self.zones)
            .map_err(|why| Error::new(format!("Nothing was changed, since after that {why}.")))?;
        Ok(())
    }

    fn too_intricate(&self) -> Error {
        Error::new(format!(
            "That {} repeats in a way that this change would spoil. Change other single occurrences, or delete it \
             and create it anew.",
            self.kind.noun
        ))
    }
}

impl Change {
    /// The present instant, as a property holds it.
    pub fn now() -> String {
        Time::now().written()
    }

    fn texts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.texts.iter().filter_map(|(name, text)| Some((*name, text.as_deref()?)))
    }
}

fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn lost() -> Error {
    Error::new("Nothing was changed: that part of the series was not found.")
}
