//! Changes to how a series repeats. Its exceptions go along with the occurrences that they are for.

use ical::tree::{line::IcalLine, param::node::IcalParamNode};
use noodle::Result;

use super::{Change, Draft, Start, Timing};
use crate::{
    DAY, fail,
    part::{Properties, time_line},
    rule::Rule,
    time::{Clock, END_OF_TIME, Time, midnight},
};

impl Draft {
    /// Keeps only the occurrences before a slot.
    pub(super) fn end_before(&mut self, slot: i64) -> Result<()> {
        if let Some(first) = self.series.first.clone().filter(|_| self.series.main.is_some()) {
            let cut = |rule: &Rule| {
                let goes_on = rule.times(slot, END_OF_TIME).next().is_some();
                if goes_on { rule.ending(slot - 1) } else { Ok(rule.clone()) }
            };
            let rules = self.series.rules.iter().map(cut).collect::<Result<Vec<_>>>()?;
            self.write_rules(&rules)?;
            self.write_dates(&first, 0, |own| own < slot)?;
            if first.wall >= slot {
                self.edit_main()?.push_line(time_line("EXDATE", &first));
            }
            self.edit_main()?;
        }
        self.drop_overrides(|own| own >= slot)
    }

    /// Keeps only the occurrences from a slot on.
    pub(super) fn start_at(&mut self, slot: i64) -> Result<()> {
        let rule = self.only_rule()?.filter(|rule| rule.times(slot, END_OF_TIME).next().is_some());
        if rule.is_some_and(|rule| !rule.gives(slot)) {
            return Err(self.too_intricate());
        }
        let rule = rule.map(|rule| rule.starting(slot)).transpose()?;
        let (start, main) = (self.slot_time(slot)?, self.main()?.clone());
        self.place(main.index, Some(&(start.clone(), main.length)))?;
        self.write_rules(rule.as_slice())?;
        self.write_dates(&start, 0, |own| own >= slot)?;
        self.edit_main()?;
        self.drop_overrides(|own| own < slot)
    }

    /// Gives the series new times or a new rule. All of it moves as far as the named occurrence, or the first.
    pub(super) fn reschedule(&mut self, named: Option<i64>, change: &Change) -> Result<()> {
        let repeat = change.repeat.as_deref();
        change.timing.map_or(Ok(()), |timing| self.shift(named, timing, repeat))?;
        repeat.map_or(Ok(()), |repeat| self.set_rule(repeat))
    }

    fn shift(&mut self, named: Option<i64>, timing: Timing, repeat: Option<&str>) -> Result<()> {
        let main = self.main()?.clone();
        let alone = if main.has_end && main.length.roughly() == 0 { Start::Follows } else { Start::Stays };
        let Some(first) = main.start.clone().filter(|_| self.series.repeats()) else {
            let old = main.start.map(|start| (start, main.length));
            self.place(main.index, timing.apply(old.as_ref(), alone, &self.home)?.as_ref())?;
            return self.read_again();
        };
        let (slot, shown) = match named.map(|slot| self.occurrence(slot)).transpose()? {
            Some(found) if found.time.clock.is_date() == first.clock.is_date() => {
                (found.slot, (first.clock.at(found.time.beside(&first)), found.length))
            }
            found => (
                found.map_or(first.wall, |found| found.slot),
                (first.clock.at(named.unwrap_or(first.wall)), main.length),
            ),
        };
        let own = if repeat == Some("") { alone } else { Start::Leads };
        let Some((start, length)) = timing.apply(Some(&shown), own, &self.home)? else {
            return self.place(main.index, None);
        };
        let is_alike = start.clock.is_date() == first.clock.is_date();
        let (shift, length) = match timing {
            Timing::Span(None, _) => (0, length),
            Timing::Span(_, None) if is_alike => (start.beside(&first) - slot, main.length),
            _ if is_alike => (start.beside(&first) - slot, length),
            _ => (start.wall - slot, length),
        };
        let new = if is_alike { &first.clock } else { &start.clock }.at(first.wall + shift);

        if let Some(rule) = self.only_rule()?.filter(|_| repeat.is_none() && (shift != 0 || !is_alike)) {
            let Some(rule) = rule.moved(&new)? else {
                return fail(format!(
                    "It repeats by {}, which does not fit the new time. Give `repeat` too.",
                    rule.text
                ));
            };
            self.write_rules(&[rule])?;
        }
        self.place(main.index, Some(&(new.clone(), length)))?;
        self.write_dates(&new, shift, |_| true)?;
        for (own, entry) in self.series.overrides.clone() {
            let time = new.clock.at(own + shift);
            // One that was moved on its own stays where it was put.
            let is_in_place = entry.start.as_ref().is_none_or(|start| {
                start.clock.is_date() == first.clock.is_date() && start.beside(&first) == own
            });
            if Some(own) == named && matches!(timing, Timing::Span(None, _)) {
                self.place(entry.index, Some(&(start.clone(), length)))?;
            } else if is_in_place || Some(own) == named {
                let follows = entry.length == main.length
                    || !is_alike
                    || Some(own) == named && !matches!(timing, Timing::Span(_, None));
                self.place(entry.index, Some(&(time.clone(), if follows { length } else { entry.length })))?;
            }
            self.parts.get_mut(entry.index).ok_or_else(super::lost)?.set_time("RECURRENCE-ID", &time);
        }
        self.read_again()
    }

    pub(super) fn set_rule(&mut self, text: &str) -> Result<()> {
        self.only_rule()?;
        let main = self.main()?.clone();
        let first =
            main.start.filter(|_| main.has_end || !self.kind.may_lack_start).map(|first| match first.clock {
                // Exports give single items in UTC, in which a series would change its hour with the seasons.
                Clock::Utc if !self.series.repeats() => Clock::of(&self.home).tell(first.wall, &self.home),
                _ => first,
            });
        let rule = match (text, &first) {
            ("", _) => None,
            (_, None) => return fail("What repeats needs a `due`."),
            (_, Some(first)) => Some(Rule::given(text, first)?),
        };
        let stays = |slot: i64| {
            rule.as_ref().is_some_and(|rule| rule.gives(slot))
                || self.series.added.contains_key(&slot)
                || self.series.first.as_ref().is_some_and(|first| first.wall == slot)
        };
        if let Some((_, entry)) =
            self.series.overrides.iter().find(|(slot, entry)| !stays(**slot) && !entry.is_closed)
        {
            let when = entry.start.as_ref().map(|start| self.home.show(start.instant(&self.home)));
            return fail(format!(
                "The occurrence at {} was changed on its own, and the new rule has no place for it. Delete it \
                 first, or use the scope `following` after it.",
                when.unwrap_or_default()
            ));
        }
        // The standard counts a rule from DTSTART, even where only the end matters.
        if let (Some(_), Some(first), Some(part)) = (&rule, first, self.parts.get_mut(main.index)) {
            part.set_time("DTSTART", &first);
            if main.has_end && !self.series.repeats() {
                self.place(main.index, Some(&(first, main.length)))?;
            }
        }
        self.write_rules(rule.as_slice())?;
        self.read_again()
    }

    /// Several rules, or an override for "this and future", cannot be moved or split faithfully.
    fn only_rule(&self) -> Result<Option<&Rule>> {
        if self.series.rules.len() > 1 || self.series.overrides.values().any(|entry| entry.is_onward) {
            return Err(self.too_intricate());
        }
        Ok(self.series.rules.first())
    }

    fn write_rules(&mut self, rules: &[Rule]) -> Result<()> {
        let index = self.main()?.index;
        let part = self.parts.get_mut(index).ok_or_else(super::lost)?;
        let lines = rules.iter().map(|rule| IcalLine::text("RRULE", rule.text.clone()));
        if rules.len() == 1 && part.all("RRULE").count() == 1 {
            lines.for_each(|line| part.put(line));
        } else {
            part.unset("RRULE");
            lines.for_each(|line| _ = part.push_line(line));
        }
        Ok(())
    }

    /// Writes the added and removed slots that stay, moved by `shift`, on the clock of `first`.
    fn write_dates(&mut self, first: &Time, shift: i64, stays: impl Fn(i64) -> bool) -> Result<()> {
        let (index, series) = (self.main()?.index, &self.series);
        let hour = series.first.as_ref().map_or(0, |old| old.wall.rem_euclid(DAY));
        let mut lines = Vec::new();
        for (slot, length) in series.added.iter().filter(|(slot, _)| stays(**slot)) {
            let time = first.clock.at(slot + shift);
            let mut line = time_line("RDATE", &time);
            if let Some(length) = length.filter(|_| !first.clock.is_date()) {
                line.value =
                    IcalLine::text("RDATE", format!("{}/{}", time.written(), length.written())).value;
                line.params.push(IcalParamNode::parse("VALUE=PERIOD"));
            }
            lines.push(line);
        }
        let removed =
            series.removed.iter().filter(|slot| stays(**slot)).map(|slot| first.clock.at(slot + shift));
        let days = series.removed_days.iter().map(|day| Clock::Date.at(midnight(day + hour + shift)));
        lines.extend(removed.chain(days).map(|time| time_line("EXDATE", &time)));

        let part = self.parts.get_mut(index).ok_or_else(super::lost)?;
        ["RDATE", "EXDATE"].iter().for_each(|name| part.unset(name));
        lines.into_iter().for_each(|line| _ = part.push_line(line));
        Ok(())
    }
}
