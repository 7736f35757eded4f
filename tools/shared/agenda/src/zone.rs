//! Time zones: those of the database, and those that a file defines.

use std::{collections::HashMap, sync::Arc};

use ical::tz::IcalTz;
use jiff::{Timestamp, tz::TimeZone};
use noodle::Result;
use windows_timezones::WindowsTimezone;

use crate::{
    DAY, fail,
    part::{Part, Properties},
};

/// The calendar repeats every 400 years, so a file's rules are worked out no further than this.
const LAST_YEAR: i32 = 2500;
const LAST_INSTANT: i64 = 16_725_225_600;
const CYCLE: i64 = 146_097 * DAY;

/// A time zone.
#[derive(Debug, Clone)]
pub struct Zone(Rules);

#[derive(Debug, Clone)]
enum Rules {
    Known(TimeZone),
    /// Each instant at which the offset changes, with the new one. The first is from the beginning of time.
    Own(Arc<[(i64, i32)]>),
}

/// What the zone names in one document mean.
#[derive(Debug, Clone, Default)]
pub(crate) struct Zones {
    defined: HashMap<String, Zone>,
    /// Google and Apple name a zone for the times that have none.
    pub floating: Option<Zone>,
}

/// Definitions that were worked out before, by their text: each file of a folder brings the same ones.
pub(crate) type Definitions = HashMap<Vec<u8>, Option<Zone>>;

impl Zone {
    pub(crate) fn system() -> Self {
        Self(Rules::Known(TimeZone::try_system().unwrap_or(TimeZone::UTC)))
    }

    /// By its IANA or Windows name.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::iana(name).or_else(|| Self::iana(name.parse::<WindowsTimezone>().ok()?.tzdb_id()))
    }

    fn iana(name: &str) -> Option<Self> {
        TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).map(|zone| Self(Rules::Known(zone)))
    }

    fn defined(definition: &Part) -> Option<Self> {
        // The library passes over what it cannot read, even for a trailing space, and half a zone gives wrong times.
        let lines: String =
            definition.to_string().lines().flat_map(|line| [line.trim_end(), "\r\n"]).collect();
        let text = format!("BEGIN:VCALENDAR\r\n{lines}END:VCALENDAR\r\n");
        let zone = IcalTz::of_components(&Part::parse(&text).ok()?.decode().components).pop()?;
        let read = zone.observances.iter().map(|own| (own.onsets.start.is_some(), own.onsets.rules.len()));
        let written = definition.parts().filter(|part| part.is("STANDARD") || part.is("DAYLIGHT"));
        if !read.eq(written.map(|part| (true, part.all("RRULE").count()))) {
            return None;
        }
        let transitions = zone.transitions(LAST_YEAR);
        let changes = transitions.iter().map(|at| (at.local.seconds() - i64::from(at.from), at.to));
        Some(Self(Rules::Own([(i64::MIN, transitions.first()?.from)].into_iter().chain(changes).collect())))
    }

    /// Its IANA name, if it has one.
    pub fn name(&self) -> Option<&str> {
        if let Rules::Known(zone) = &self.0 { zone.iana_name() } else { None }
    }

    /// What its clocks show at an instant.
    pub fn wall(&self, instant: i64) -> i64 {
        instant + self.offset(instant)
    }

    /// When its clocks show a time: the first time if they do twice, and by the old offset if they skip it.
    pub fn instant(&self, wall: i64) -> i64 {
        let before = self.offset(wall - DAY);
        let offset = self.offset(wall - before);
        wall - if offset == before || self.offset(wall - offset) == offset { offset } else { before }
    }

    pub(crate) fn offset(&self, instant: i64) -> i64 {
        i64::from(match &self.0 {
            Rules::Known(zone) => {
                let nearest = if instant < 0 { Timestamp::MIN } else { Timestamp::MAX };
                zone.to_offset(Timestamp::from_second(instant).unwrap_or(nearest)).seconds()
            }
            Rules::Own(changes) => {
                let instant = instant.min(LAST_INSTANT - (LAST_INSTANT - instant).rem_euclid(CYCLE));
                let past = changes.partition_point(|(at, _)| *at <= instant);
                changes.get(past.saturating_sub(1)).map_or(0, |(_, offset)| *offset)
            }
        })
    }
}

impl Zones {
    pub fn of(calendars: &[Part], known: &mut Definitions) -> Self {
        let mut zones = Self::default();
        for definition in calendars.iter().flat_map(Part::parts).filter(|part| part.is("VTIMEZONE")) {
            let name = definition.text("TZID").unwrap_or_default();
            // Exports cut a zone's history short, and go stale when a country changes its rules.
            let zone = Zone::iana(&name).or_else(|| {
                known.entry(definition.to_bytes()).or_insert_with(|| Zone::defined(definition)).clone()
            });
            zones.defined.extend(zone.map(|zone| (name, zone)));
        }
        let floating = calendars.iter().find_map(|calendar| calendar.text("X-WR-TIMEZONE"));
        Self { floating: floating.and_then(|name| zones.get(&name).ok()), ..zones }
    }

    pub fn get(&self, name: &str) -> Result<Zone> {
        // Some programs put their own name in front: `/mozilla.org/20070129_1/Europe/Berlin`.
        let by_ending =
            || name.match_indices('/').take(8).find_map(|(at, _)| Zone::iana(name.get(at + 1..)?));
        match self.defined.get(name).cloned().or_else(|| Zone::named(name)).or_else(by_ending) {
            Some(zone) => Ok(zone),
            None => {
                fail(format!("its time zone {name:?} is unknown, and the file has no sound definition of it"))
            }
        }
    }
}
