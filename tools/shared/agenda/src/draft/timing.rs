//! From the times that a bot gives to those that a component holds.

use ical::tree::line::IcalLine;
use noodle::Result;

use crate::{
    DAY, Given, Kind, Zone, fail,
    part::{Part, Properties},
    time::{Clock, Length, Time},
    zone::Zones,
};

/// When something starts, and for how long.
pub(super) type Placement = (Time, Length);

/// New times.
#[derive(Debug, Clone, Copy)]
pub enum Timing {
    /// A start, which keeps the length, an end, or both.
    Span(Option<Given>, Option<Given>),
    /// When it is due, or `None` for never.
    Due(Option<Given>),
}

/// What becomes of a start that another program gave, when the due time changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// It was the due time, and remains that.
    Follows,
    Stays,
    /// In a series, it keeps its distance.
    Leads,
}

impl Timing {
    pub(super) fn apply(
        &self,
        old: Option<&Placement>,
        own: Start,
        home: &Zone,
    ) -> Result<Option<Placement>> {
        let clock = old.map(|(start, _)| &start.clock);
        let alike = |new: &Time| old.filter(|(start, _)| start.clock.is_date() == new.clock.is_date());
        match *self {
            Self::Span(start, end) => {
                let start = start.map(|start| start.on(clock, home)).or(old.map(|(start, _)| start.clone()));
                let Some(start) = start else { return fail("Give a `start`.") };
                let usual = if start.clock.is_date() {
                    Length { wall: DAY, exact: 0 }
                } else {
                    Length { wall: 0, exact: 3600 }
                };
                let length = match end {
                    Some(end) => length(&start, &end.on(Some(&start.clock), home))?,
                    None => alike(&start).map_or(usual, |(_, length)| *length),
                };
                Ok(Some((start, length)))
            }
            Self::Due(None) if own == Start::Leads => {
                fail("What repeats needs a `due`. Clear `repeat` first.")
            }
            Self::Due(None) => Ok(None),
            Self::Due(Some(due)) => {
                let due = due.on(clock, home);
                let start = match (alike(&due), own) {
                    (Some((_, lead)), Start::Leads) => due.clock.at(due.wall - lead.roughly()),
                    (Some((start, _)), Start::Stays) if start.instant(home) < due.instant(home) => {
                        start.clone()
                    }
                    _ => due.clone(),
                };
                let length = Length::between(&start, &due);
                Ok(Some((start, length)))
            }
        }
    }

    /// An offset does not say when the clocks change, nor on which weekday the time falls elsewhere.
    pub(super) fn check_offset(&self, home: &Zone) -> Result<()> {
        match self {
            Self::Span(Some(time), _) | Self::Due(Some(time))
                if !time.is_date && home.wall(time.instant) != time.wall =>
            {
                fail(format!(
                    "That offset is not the one of {}. Give the `timezone` in which it repeats.",
                    home.name().unwrap_or("this machine")
                ))
            }
            _ => Ok(()),
        }
    }
}

fn length(start: &Time, end: &Time) -> Result<Length> {
    let length = Length::between(start, end);
    match (start.clock.is_date(), end.clock.is_date(), length.roughly()) {
        (true, true, ..=0) => fail("`end` is the day after the last one, so it must be later than `start`."),
        (false, false, ..0) => fail("`end` is before `start`."),
        (start, end, _) if start != end => fail("`start` and `end` must both be dates, or both have a time."),
        _ => Ok(length),
    }
}

/// Writes the times in the form that the component has: with an end, or with a duration.
pub(super) fn place(
    kind: Kind,
    part: &mut Part,
    placement: Option<&Placement>,
    home: &Zone,
    zones: &Zones,
) -> Result<()> {
    let Some((start, length)) = placement else {
        if part.text("DTSTART") == part.text(kind.end) {
            part.unset("DTSTART");
        }
        part.unset(kind.end);
        part.unset("DURATION");
        return Ok(());
    };
    if !kind.may_lack_start || part.has("DTSTART") {
        part.set_time("DTSTART", start);
    }
    if part.has("DURATION") && part.has("DTSTART") && !part.has(kind.end) {
        part.put(IcalLine::text("DURATION", length.written()));
    } else if length.exact == 0 {
        part.set_time(kind.end, &start.clock.at(start.wall + length.wall));
    } else {
        // A flight lands in another zone than it leaves.
        let own = part.time(kind.end, zones)?.map(|end| end.clock);
        let own = own.filter(|own| matches!((own, &start.clock), (Clock::Named(..), Clock::Named(..))));
        part.set_time(kind.end, &own.as_ref().unwrap_or(&start.clock).tell(length.end(start, home), home));
    }
    Ok(())
}
