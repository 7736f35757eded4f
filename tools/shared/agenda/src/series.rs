//! The components that share a UID, read into what queries need.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hasher},
};

use noodle::Result;

use crate::{
    DAY, Kind, fail,
    part::{Part, Properties, parameter},
    rule::Rule,
    time::{Clock, Length, Time},
    zone::Zones,
};

const MAX_RULES: usize = 8;

/// An item, with its recurrence and the occurrences that differ from the rest.
///
/// An occurrence's *slot* is the wall time at which the series would have it, on the clock of the first.
#[derive(Debug, Clone)]
pub struct Series {
    /// Its UID.
    pub id: String,
    /// Changes whenever anything in it does.
    pub version: String,
    /// An invitation to single occurrences has none.
    pub(crate) main: Option<Entry>,
    pub(crate) first: Option<Time>,
    pub(crate) rules: Vec<Rule>,
    /// Slots, some with a length of their own.
    pub(crate) added: BTreeMap<i64, Option<Length>>,
    pub(crate) removed: BTreeSet<i64>,
    /// Midnights of days on which a series with hours has no occurrence.
    pub(crate) removed_days: BTreeSet<i64>,
    pub(crate) overrides: BTreeMap<i64, Entry>,
}

/// What one component says.
#[derive(Debug, Clone)]
pub struct Entry {
    /// `SUMMARY`.
    pub title: String,
    /// `LOCATION`.
    pub location: Option<String>,
    /// `DESCRIPTION`.
    pub description: Option<String>,
    /// `STATUS`, in lower case.
    pub status: Option<String>,
    /// Each as `Name <address>`.
    pub attendees: Vec<String>,
    /// Whether it leaves its time free.
    pub is_transparent: bool,
    /// From 1, the highest, to 9.
    pub priority: Option<u8>,
    /// Whether it has an end or a duration.
    pub has_end: bool,
    /// Whether it is completed or cancelled.
    pub is_closed: bool,
    /// Which of the series' components it is.
    pub(crate) index: usize,
    pub(crate) start: Option<Time>,
    pub(crate) length: Length,
    /// Whether it overrides the later occurrences too.
    pub(crate) is_onward: bool,
    sequence: i64,
}

impl Series {
    pub(crate) fn read(kind: Kind, id: &str, parts: &[&Part], zones: &Zones) -> Result<Self> {
        let (mut mains, mut overrides) = (Vec::new(), Vec::new());
        for (index, part) in parts.iter().enumerate() {
            let entry = Entry::read(kind, index, part, zones)?;
            match part.time("RECURRENCE-ID", zones)? {
                Some(slot) => overrides.push((slot, entry)),
                None => mains.push((part, entry)),
            }
        }
        // Of two revisions of the same thing, the later holds.
        let (part, main) = mains.into_iter().max_by_key(|(_, entry)| entry.sequence).unzip();
        overrides.sort_by_key(|(_, entry)| entry.sequence);
        let first = main.as_ref().and_then(|main| main.start.clone());
        let mut series = Self {
            id: id.to_owned(),
            version: fingerprint(parts),
            main,
            first: first.or_else(|| overrides.first().map(|(slot, _)| slot.clone())),
            rules: Vec::new(),
            added: BTreeMap::new(),
            removed: BTreeSet::new(),
            removed_days: BTreeSet::new(),
            overrides: BTreeMap::new(),
        };
        let Some(first) = series.first.clone() else { return Ok(series) };
        series.overrides.extend(overrides.into_iter().map(|(slot, entry)| (slot.beside(&first), entry)));
        part.map(|part| series.read_recurrence(part, &first, zones)).transpose()?;
        Ok(series)
    }

    fn read_recurrence(&mut self, part: &Part, first: &Time, zones: &Zones) -> Result<()> {
        if part.text("EXRULE").is_some() {
            return fail("it has an EXRULE, which the standard has dropped");
        }
        for text in part.all("RRULE").map(|line| line.raw_value_str()).filter(|text| !text.trim().is_empty())
        {
            self.rules.push(Rule::read(&text, first)?);
        }
        if self.rules.len() > MAX_RULES {
            return fail(format!("it has more than {MAX_RULES} rules"));
        }
        let values = |name| {
            part.all(name)
                .flat_map(|line| line.value.decode_list().into_iter().map(move |text| (text, line)))
                .filter(|(text, _)| !text.trim().is_empty())
        };
        for (text, line) in values("RDATE") {
            let (start, end) = text.split_once('/').map_or((&*text, None), |(start, end)| (start, Some(end)));
            let start = Time::read(start, line, zones)?;
            let length = end.map(|end| match Time::read(end, line, zones) {
                Ok(end) => Ok(Length::between(&start, &end)),
                Err(_) => Length::read(end),
            });
            self.added
                .insert(start.beside(first), length.transpose()?.filter(|length| length.roughly() >= 0));
        }
        for (text, line) in values("EXDATE") {
            match Time::read(&text, line, zones)? {
                Time { wall, clock: Clock::Date } if !first.clock.is_date() => self.removed_days.insert(wall),
                time => self.removed.insert(time.beside(first)),
            };
        }
        Ok(())
    }

    /// Whether it has occurrences that can be told apart.
    pub fn repeats(&self) -> bool {
        !(self.rules.is_empty() && self.added.is_empty() && self.overrides.is_empty())
    }

    /// Its rule, as iCalendar writes it.
    pub fn rule(&self) -> Option<&str> {
        self.rules.first().map(|rule| rule.text.as_str())
    }
}

impl Entry {
    fn read(kind: Kind, index: usize, part: &Part, zones: &Zones) -> Result<Self> {
        let (start, end) = (part.time("DTSTART", zones)?, part.time(kind.end, zones)?);
        if start.is_none() && !kind.may_lack_start {
            return fail("it has no DTSTART");
        }
        let duration = part.text("DURATION").map(|text| Length::read(&text)).transpose()?;
        let mut length = start
            .as_ref()
            .zip(end.as_ref())
            .map(|(start, end)| Length::between(start, end))
            .or(duration)
            .unwrap_or_default();
        let has_end = end.is_some() || duration.is_some();
        let mut start = start.or(end.clone());
        if kind.may_lack_start
            && let Some(end) = end
            && (length.roughly() < 0
                || start.as_ref().is_some_and(|start| start.clock.is_date() != end.clock.is_date()))
        {
            // Programs that show only the due date leave any start behind when they change it.
            (start, length) = (Some(end), Length::default());
        }
        if length.roughly() < 0 {
            return fail("it ends before it starts");
        }
        if start.as_ref().is_some_and(|start| start.clock.is_date()) {
            let days = (length.roughly() + DAY - 1) / DAY;
            length = Length { wall: days.max((!kind.may_lack_start).into()) * DAY, exact: 0 };
        }
        let status = part.text("STATUS").map(|status| status.to_ascii_lowercase());
        let attendees = part.all("ATTENDEE").map(|line| {
            let address = line.raw_value_str();
            let address = address.trim();
            let address = address
                .split_at_checked(7)
                .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("mailto:"))
                .map_or(address, |(_, address)| address);
            parameter(line, "CN").map_or(address.to_owned(), |name| format!("{name} <{address}>"))
        });
        Ok(Self {
            title: part.text("SUMMARY").unwrap_or_default(),
            location: part.text("LOCATION"),
            description: part.text("DESCRIPTION"),
            attendees: attendees.collect(),
            is_transparent: part.text("TRANSP").is_some_and(|text| text.eq_ignore_ascii_case("TRANSPARENT")),
            priority: part.text("PRIORITY").and_then(|text| text.parse().ok()).filter(|level| *level > 0),
            has_end,
            is_closed: status
                .as_deref()
                .map_or(part.has("COMPLETED"), |status| matches!(status, "completed" | "cancelled")),
            status,
            index,
            start,
            length,
            is_onward: part
                .all("RECURRENCE-ID")
                .filter_map(|line| parameter(line, "RANGE"))
                .any(|range| range.eq_ignore_ascii_case("THISANDFUTURE")),
            sequence: sequence(part),
        })
    }
}

pub(crate) fn sequence(part: &Part) -> i64 {
    part.text("SEQUENCE").and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// Short, since a bot copies it. It has to notice a change, and not to resist a forger.
pub(crate) fn fingerprint(parts: &[&Part]) -> String {
    let mut hasher = DefaultHasher::new();
    for part in parts {
        hasher.write(&part.to_bytes());
    }
    format!("v{:010x}", hasher.finish() >> 24)
}
