//! Times as iCalendar writes them, and as a bot gives and reads them.

use std::sync::Arc;

use ical::{recur::IcalRecurDateTime as Civil, tree::line::IcalLine, value::duration::IcalDuration};
use jiff::{civil::DateTime, fmt::temporal::Pieces};
use noodle::{Error, Result};

use crate::{Zone, fail, part::parameter, zone::Zones};

/// The seconds of a day on the wall.
pub const DAY: i64 = 86_400;
/// No date can be written that is later.
pub(crate) const END_OF_TIME: i64 = Civil::date(9999, 12, 30).seconds();

/// What a wall time is read on.
#[derive(Debug, Clone)]
pub(crate) enum Clock {
    Date,
    /// On the file's zone if it has one, and otherwise on the reader's.
    Floating(Option<Zone>),
    Utc,
    Named(Arc<str>, Zone),
}

#[derive(Debug, Clone)]
pub(crate) struct Time {
    pub wall: i64,
    pub clock: Clock,
}

/// How long something lasts: first so long on the wall, and then so many real seconds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Length {
    pub wall: i64,
    pub exact: i64,
}

/// A date or time from a bot.
#[derive(Debug, Clone, Copy)]
pub struct Given {
    /// For a date, that of its beginning.
    pub instant: i64,
    pub(crate) wall: i64,
    pub(crate) is_date: bool,
}

impl Clock {
    /// For a new time: a named zone, so that a series keeps its hour when the clocks change.
    pub fn of(home: &Zone) -> Self {
        let name = home.name().filter(|name| !name.ends_with("UTC"));
        name.map_or(Self::Utc, |name| Self::Named(name.into(), home.clone()))
    }

    pub fn is_date(&self) -> bool {
        matches!(self, Self::Date)
    }

    /// `None` if that depends on the reader.
    fn fixed_instant(&self, wall: i64) -> Option<i64> {
        match self {
            Self::Date | Self::Floating(None) => None,
            Self::Utc => Some(wall),
            Self::Named(_, zone) | Self::Floating(Some(zone)) => Some(zone.instant(wall)),
        }
    }

    fn fixed_wall(&self, instant: i64) -> Option<i64> {
        match self {
            Self::Date | Self::Floating(None) => None,
            Self::Utc => Some(instant),
            Self::Named(_, zone) | Self::Floating(Some(zone)) => Some(zone.wall(instant)),
        }
    }

    pub fn instant(&self, wall: i64, home: &Zone) -> i64 {
        self.fixed_instant(wall).unwrap_or_else(|| home.instant(wall))
    }

    pub fn wall(&self, instant: i64, home: &Zone) -> i64 {
        self.fixed_wall(instant).unwrap_or_else(|| home.wall(instant))
    }

    pub fn at(&self, wall: i64) -> Time {
        Time { wall, clock: self.clone() }
    }

    /// An instant on this clock, or in UTC if it is in the second run of an hour that a zone repeats.
    pub fn tell(&self, instant: i64, home: &Zone) -> Time {
        let wall = self.wall(instant, home);
        if self.fixed_instant(wall).is_none_or(|own| own == instant) {
            self.at(wall)
        } else {
            Self::Utc.at(instant)
        }
    }
}

impl Time {
    /// One of a property's values.
    pub fn read(text: &str, line: &IcalLine, zones: &Zones) -> Result<Self> {
        let time = Self::parse(text)
            .ok_or_else(|| Error::new(format!("its {} {text:?} is not a time", line.name.get())))?;
        let clock = match (time.clock, parameter(line, "TZID")) {
            (Clock::Floating(_), Some(name)) => Clock::Named(name.as_str().into(), zones.get(&name)?),
            (Clock::Floating(_), None) => Clock::Floating(zones.floating.clone()),
            (clock, _) => clock,
        };
        Ok(Self { clock, ..time })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let clock = match text.len() {
            8 => Clock::Date,
            16 => Clock::Utc,
            _ => Clock::Floating(None),
        };
        Some(Self { wall: Civil::parse(text).ok()?.seconds(), clock })
    }

    /// The same time on the clock of a series' start. Beside a time, a date means that time of that day.
    pub fn beside(&self, start: &Self) -> i64 {
        match (&self.clock, &start.clock) {
            (_, Clock::Date) => midnight(self.wall),
            (Clock::Date, _) => self.wall + start.wall.rem_euclid(DAY),
            (Clock::Floating(_), _) => self.wall,
            (Clock::Named(own, _), Clock::Named(other, _)) if own == other => self.wall,
            (own, other) => {
                own.fixed_instant(self.wall).and_then(|at| other.fixed_wall(at)).unwrap_or(self.wall)
            }
        }
    }

    /// In UTC, unless it depends on the reader.
    pub fn universal(&self) -> Self {
        match &self.clock {
            Clock::Named(_, zone) => Clock::Utc.at(zone.instant(self.wall)),
            _ => self.clone(),
        }
    }

    pub fn instant(&self, home: &Zone) -> i64 {
        self.clock.instant(self.wall, home)
    }

    pub fn written(&self) -> String {
        let Civil { year, month, day, hour, minute, second } = Civil::from_seconds(self.wall);
        match self.clock {
            Clock::Date => format!("{year:04}{month:02}{day:02}"),
            Clock::Utc => format!("{year:04}{month:02}{day:02}T{hour:02}{minute:02}{second:02}Z"),
            _ => format!("{year:04}{month:02}{day:02}T{hour:02}{minute:02}{second:02}"),
        }
    }

    pub fn now() -> Self {
        Clock::Utc.at(jiff::Timestamp::now().as_second())
    }
}

impl Length {
    pub fn between(start: &Time, end: &Time) -> Self {
        match start.clock.fixed_instant(start.wall).zip(end.clock.fixed_instant(end.wall)) {
            Some((start, end)) => Self { wall: 0, exact: end - start },
            None => Self { wall: end.wall - start.wall, exact: 0 },
        }
    }

    pub fn read(text: &str) -> Result<Self> {
        let is_sane = |amount: i64, unit: i64| amount.unsigned_abs() < (END_OF_TIME / unit).unsigned_abs();
        match IcalDuration::from(text.trim()).nominal() {
            Some((days, exact)) if is_sane(days, DAY) && is_sane(exact, 1) => {
                Ok(Self { wall: days * DAY, exact })
            }
            _ => fail(format!("its duration {text:?} is malformed")),
        }
    }

    pub fn written(self) -> String {
        match (self.wall / DAY, self.wall % DAY + self.exact) {
            (days, 0) => format!("P{days}D"),
            (0, seconds) => format!("PT{seconds}S"),
            (days, seconds) => format!("P{days}DT{seconds}S"),
        }
    }

    /// Right but for a change of the clocks.
    pub fn roughly(self) -> i64 {
        self.wall + self.exact
    }

    pub fn end(self, start: &Time, home: &Zone) -> i64 {
        start.clock.instant(start.wall + self.wall, home) + self.exact
    }
}

impl Given {
    /// Reads the argument `name`. A time without an offset is on the clocks of `home`.
    ///
    /// # Errors
    /// When it is malformed, or those clocks skip it.
    pub fn parse(name: &str, text: &str, home: &Zone) -> Result<Self> {
        let pieces = Pieces::parse(text.trim()).ok();
        let Some(pieces) =
            pieces.filter(|pieces| pieces.time_zone_annotation().is_none() && pieces.date().year() > 0)
        else {
            return fail(format!(
                "`{name}` is {text:?}. Write it like 2027-03-31, 2027-03-31T14:30 or 2027-03-31T14:30:00+02:00."
            ));
        };
        let written = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let wall = written.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs();
        let (is_date, offset) = (pieces.time().is_none(), pieces.to_numeric_offset());
        let instant = offset.map_or_else(|| home.instant(wall), |offset| wall - i64::from(offset.seconds()));
        if !is_date && offset.is_none() && home.wall(instant) != wall {
            return fail(format!("`{name}` is {text}, which the clocks skip that day. Give another time."));
        }
        Ok(Self { instant, wall, is_date })
    }

    /// As the end of a range, in which a date includes its whole day.
    pub fn through(self, home: &Zone) -> i64 {
        if self.is_date { home.instant(self.wall + DAY) } else { self.instant }
    }

    /// On the clock of the time that it replaces, if there is one and it shows hours.
    pub(crate) fn on(self, clock: Option<&Clock>, home: &Zone) -> Time {
        match clock.filter(|clock| !clock.is_date()) {
            _ if self.is_date => Clock::Date.at(self.wall),
            Some(clock) => clock.tell(self.instant, home),
            None => Clock::of(home).tell(self.instant, home),
        }
    }
}

impl Zone {
    /// An instant in RFC 3339, with this zone's offset.
    pub fn show(&self, instant: i64) -> String {
        // The format has no seconds in an offset, which zones had until a century ago.
        let minutes = self.offset(instant) / 60;
        let wall = instant + minutes * 60;
        let (sign, hours, minutes) =
            (if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60);
        let Civil { year, month, day, hour, minute, second } = Civil::from_seconds(wall);
        format!(
            "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{sign}{hours:02}:{minutes:02}"
        )
    }
}

pub(crate) fn show_date(wall: i64) -> String {
    let Civil { year, month, day, .. } = Civil::from_seconds(wall);
    format!("{year:04}-{month:02}-{day:02}")
}

pub(crate) fn midnight(wall: i64) -> i64 {
    wall - wall.rem_euclid(DAY)
}
