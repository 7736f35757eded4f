//! When a series happens.

use std::collections::BTreeSet;

use crate::{
    DAY, Entry, Series, Zone,
    time::{END_OF_TIME, Length, Time, midnight, show_date},
};

/// The most occurrences that one series gives for one range.
pub(crate) const MAX_OCCURRENCES: usize = 10_000;

/// One time that a series happens.
#[derive(Debug, Clone)]
pub struct Occurrence<'a> {
    /// What it is part of.
    pub series: &'a Series,
    /// What describes it.
    pub entry: &'a Entry,
    /// The instant at which it starts.
    pub start: i64,
    /// The instant at which it ends.
    pub end: i64,
    pub(crate) slot: i64,
    pub(crate) time: Time,
    pub(crate) length: Length,
}

impl Series {
    /// The occurrences that overlap a range of instants, in no order, or `None` if there are too many.
    pub(crate) fn between(&self, from: i64, to: i64, home: &Zone) -> Option<Vec<Occurrence<'_>>> {
        // Most items happen once, and so far from the range that their zone cannot matter.
        let length = self.main.as_ref().map_or(0, |main| main.length.roughly());
        let is_near = |first: &&Time| first.wall - 2 * DAY < to && first.wall + length + 2 * DAY > from;
        let Some(first) = self.first.as_ref().filter(|first| self.repeats() || is_near(first)) else {
            return Some(Vec::new());
        };
        let overlaps = |found: &Occurrence| found.start < to && (found.end > from || found.start >= from);
        let mut slots: BTreeSet<_> = self.listed_slots().collect();
        if !self.rules.is_empty() {
            // Near a change of the clocks, an instant may stand for the wall time by either offset.
            let walls = |instant: i64| [-DAY, DAY].map(|away| first.clock.wall(instant + away, home) - away);
            let ([high, or_high], earliest) = (walls(to), |[one, other]: [i64; 2]| one.min(other));
            let onward = self.overrides.iter().filter(|(_, entry)| entry.is_onward);
            let mut stretches = self.main.iter().map(|main| (&first.wall, main)).chain(onward).peekable();
            while let Some((begins, entry)) = stretches.next() {
                let shift = entry.start.as_ref().map_or(0, |start| start.beside(first) - begins);
                let ends = stretches.peek().map_or(END_OF_TIME, |(next, _)| **next - 1);
                let low = earliest(walls(from - entry.length.exact)) - entry.length.wall;
                let (low, high) = ((low - shift).max(*begins), (high.max(or_high) - shift).min(ends));
                for slot in self.rules.iter().flat_map(|rule| rule.times(low, high)) {
                    if slots.insert(slot)
                        && slots.len() > 2 * MAX_OCCURRENCES + self.added.len() + self.overrides.len()
                    {
                        return None;
                    }
                }
            }
        }
        let found: Vec<_> =
            slots.into_iter().filter_map(|slot| self.in_slot(slot, home)).filter(overlaps).collect();
        (found.len() <= MAX_OCCURRENCES).then_some(found)
    }

    /// Every occurrence, in the order of their slots.
    pub(crate) fn occurrences<'a>(&'a self, home: &Zone) -> impl Iterator<Item = Occurrence<'a>> {
        let listed = self.listed_slots().collect::<BTreeSet<_>>().into_iter();
        let by_rule = self
            .rules
            .iter()
            .map(|rule| Box::new(rule.times(i64::MIN, END_OF_TIME)) as Box<dyn Iterator<Item = _>>);
        let mut sources: Vec<_> = by_rule.chain([Box::new(listed) as _]).map(Iterator::peekable).collect();
        let slots = std::iter::from_fn(move || {
            let next = sources.iter_mut().filter_map(|source| source.peek().copied()).min()?;
            sources.iter_mut().for_each(|source| _ = source.next_if_eq(&next));
            Some(next)
        });
        slots.take(MAX_OCCURRENCES).filter_map(|slot| self.in_slot(slot, home))
    }

    /// What describes it now, and when that is: the first occurrence that is open, or else the last.
    pub fn current(&self, home: &Zone) -> Option<(&Entry, Option<Occurrence<'_>>)> {
        let is_over = self.main.as_ref().is_some_and(|main| main.is_closed);
        let open = self.occurrences(home).find(|found| is_over || !found.entry.is_closed);
        match open.or_else(|| self.occurrences(home).last()) {
            Some(found) => Some((found.entry, Some(found))),
            None => Some((self.main.as_ref()?, None)),
        }
    }

    /// The occurrence in a slot, if the series has one there.
    pub(crate) fn find(&self, slot: i64, home: &Zone) -> Option<Occurrence<'_>> {
        let exists =
            self.listed_slots().any(|own| own == slot) || self.rules.iter().any(|rule| rule.gives(slot));
        exists.then(|| self.in_slot(slot, home))?
    }

    /// Those that need no rule.
    fn listed_slots(&self) -> impl Iterator<Item = i64> {
        // Some programs delete every occurrence by ending the rule before it starts.
        let is_cut = |start: &i64| {
            !self.rules.is_empty()
                && self.rules.iter().all(|rule| rule.until().is_some_and(|until| until < midnight(*start)))
        };
        let start = self
            .main
            .as_ref()
            .and_then(|main| Some(main.start.as_ref()?.wall))
            .filter(|start| !is_cut(start));
        start.into_iter().chain(self.added.keys().copied()).chain(self.overrides.keys().copied())
    }

    fn in_slot(&self, slot: i64, home: &Zone) -> Option<Occurrence<'_>> {
        if self.removed.contains(&slot) || self.removed_days.contains(&midnight(slot)) {
            return None;
        }
        let first = self.first.as_ref()?;
        let onward = || self.overrides.range(..slot).rfind(|(_, entry)| entry.is_onward);
        let (entry, time, length) = if let Some(entry) = self.overrides.get(&slot) {
            (entry, entry.start.clone().unwrap_or_else(|| first.clock.at(slot)), entry.length)
        } else if let Some((begins, entry)) = onward() {
            (entry, first.clock.at(slot + entry.start.as_ref()?.beside(first) - begins), entry.length)
        } else {
            let main = self.main.as_ref()?;
            (main, first.clock.at(slot), self.added.get(&slot).copied().flatten().unwrap_or(main.length))
        };
        let start = time.instant(home);
        Some(Occurrence {
            series: self,
            entry,
            start,
            end: length.end(&time, home).max(start),
            slot,
            time,
            length,
        })
    }
}

impl Occurrence<'_> {
    /// What tells it from the others of its series, wherever it is moved. `None` if there are no others.
    pub fn name(&self) -> Option<String> {
        let first = self.series.first.as_ref().filter(|_| self.series.repeats())?;
        Some(first.clock.at(self.slot).written())
    }

    /// Its start and end in RFC 3339: dates if it lasts all day.
    pub fn shown(&self, home: &Zone) -> (String, String) {
        if self.time.clock.is_date() {
            (show_date(self.time.wall), show_date(self.time.wall + self.length.roughly() / DAY * DAY))
        } else {
            (home.show(self.start), home.show(self.end))
        }
    }
}
