//! One recurrence rule: its text, which changes only part by part, and the times that it gives.

use ical::recur::{
    IcalRecurDateTime as Civil, IcalRecurFreq, IcalRecurRule, IcalRecurSkip, expand::IcalRecurExpand,
};
use noodle::{Error, Result};

use crate::{
    DAY, fail,
    time::{END_OF_TIME, Time},
};

/// A rule with a count has to be walked from its start.
pub(crate) const MAX_COUNT: u32 = 100_000;
/// All the times of a period, which may be a year, are held at once.
const MAX_TIMES_A_DAY: usize = 1440;
const WEEKDAYS: [&str; 7] = ["MO", "TU", "WE", "TH", "FR", "SA", "SU"];
const PARTS: &str = "FREQ UNTIL COUNT INTERVAL BYSECOND BYMINUTE BYHOUR BYDAY BYMONTHDAY BYYEARDAY BYWEEKNO \
    BYMONTH BYSETPOS WKST";

#[derive(Debug, Clone)]
pub(crate) struct Rule {
    pub text: String,
    /// With `until` on the clock of `start`.
    parsed: IcalRecurRule,
    start: Time,
}

impl Rule {
    pub fn read(text: &str, start: &Time) -> Result<Self> {
        let malformed =
            |why: &dyn std::fmt::Display| Error::new(format!("its rule {text:?} is unusable ({why})"));
        let parsed = IcalRecurRule::parse(text).map_err(|error| malformed(&error))?;
        let times = [&parsed.by_hour, &parsed.by_minute, &parsed.by_second].map(|all| all.len().max(1));
        if parsed.scale.as_deref().is_some_and(|scale| scale != "GREGORIAN") {
            return Err(malformed(&"only the Gregorian calendar is known"));
        }
        if parsed.count > Some(MAX_COUNT)
            || times.into_iter().fold(1, usize::saturating_mul) > MAX_TIMES_A_DAY
        {
            return Err(malformed(&format!(
                "the limits are a COUNT of {MAX_COUNT} and {MAX_TIMES_A_DAY} times a day"
            )));
        }
        let mut rule = Self { text: text.trim().to_owned(), parsed, start: start.clone() };
        rule.parsed.until = rule.part("UNTIL").and_then(Time::parse).map(|until| {
            Civil::from_seconds(if until.clock.is_date() {
                until.wall + DAY - 1
            } else if start.clock.is_date() {
                until.wall
            } else {
                until.beside(start)
            })
        });
        Ok(rule)
    }

    /// A bot's rule. It is held to the standard, since other programs will read it.
    pub fn given(text: &str, start: &Time) -> Result<Self> {
        let text = text.trim().to_ascii_uppercase();
        let text = text.trim_start_matches("RRULE:").trim_end_matches(';');
        let advice = "Write `repeat` like FREQ=WEEKLY;BYDAY=MO,TH;UNTIL=20271231.";
        let is_part = |part: &str| {
            part.split_once('=').is_some_and(|(name, value)| {
                PARTS.split(' ').any(|known| known == name)
                    && value.split(',').all(|item| {
                        !item.is_empty()
                            && item.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c))
                    })
            })
        };
        if let Some(part) = text.split(';').find(|part| !is_part(part)) {
            return fail(format!("{part:?} is no part of a rule. {advice}"));
        }
        let rule = Self::read(text, start)
            .map_err(|error| Error::new(format!("It cannot repeat: {error}. {advice}")))?;
        if let Some(problem) = rule.parsed.problems().first() {
            return fail(format!("{problem}. {advice}"));
        }
        if start.clock.is_date() && ["HOUR", "MINUTE", "SECOND"].iter().any(|unit| text.contains(unit)) {
            return fail("What lasts all day cannot repeat by the hour. Give it a time.");
        }
        // Programs disagree on whether such a start is an occurrence.
        if !rule.gives(start.wall) {
            return fail(format!(
                "{text} does not give the first date itself. Start on a date that it gives."
            ));
        }
        rule.until().map_or(Ok(rule.clone()), |until| rule.ending(until))
    }

    /// The wall times from `first` to `last`.
    pub fn times(&self, first: i64, last: i64) -> impl Iterator<Item = i64> + use<> {
        // Without an end, a rule that gives nothing would be searched to the year 9999.
        let (first, last) = (first.max(self.start.wall), last.min(self.until().unwrap_or(END_OF_TIME)));
        let times = (first <= last && self.has_a_month_in(first, last)).then(|| {
            // A year's first week may begin in December, but no year that begins after `until` is searched.
            let until = if self.parsed.by_week_no.is_empty() { last } else { last + 3 * DAY };
            let rule = IcalRecurRule { until: Some(Civil::from_seconds(until)), ..self.parsed.clone() };
            let mut times = IcalRecurExpand::new(rule, Civil::from_seconds(self.start.wall));
            times.skip_to(Civil::from_seconds(first));
            times
        });
        times.into_iter().flatten().map(|time| time.seconds()).take_while(move |wall| *wall <= last)
    }

    /// Spares the search of two whole years, day by day, for a birthday that is in another month.
    fn has_a_month_in(&self, first: i64, last: i64) -> bool {
        let rule = &self.parsed;
        let month_of = |wall| {
            let time = Civil::from_seconds(wall);
            time.year * 12 + i32::from(time.month)
        };
        let (first, last) = (month_of(first), month_of(last));
        let is_in_range = |month: i32| (month - first).rem_euclid(12) <= last - first;
        if rule.skip != IcalRecurSkip::Omit {
            // A day that its month lacks may move to the next.
            true
        } else if !rule.by_month.is_empty() {
            rule.by_month.iter().any(|month| is_in_range(month.number.into()))
        } else if rule.freq != IcalRecurFreq::Yearly {
            true
        } else if !rule.by_week_no.is_empty() {
            // In any year, week N lies between these days of 1970.
            let ends = |week: i64| [7 * week - 11, 7 * week + 2].map(|day| month_of(day * DAY));
            rule.by_week_no.iter().any(|week| *week < 0 || ends((*week).into()).into_iter().any(is_in_range))
        } else {
            let names_days = rule.by_day.len() + rule.by_month_day.len() + rule.by_year_day.len() > 0;
            names_days || is_in_range(month_of(self.start.wall))
        }
    }

    pub fn gives(&self, wall: i64) -> bool {
        self.times(wall, wall).next().is_some()
    }

    pub fn until(&self) -> Option<i64> {
        self.parsed.until.map(|until| until.seconds())
    }

    /// The same times, up to and with `last`.
    pub fn ending(&self, last: i64) -> Result<Self> {
        let until = self.start.clock.at(last.min(END_OF_TIME)).universal().written();
        self.with("COUNT", None)?.with("UNTIL", Some(&until))
    }

    /// The same times from `first` on, which must be one of them.
    pub fn starting(&self, first: i64) -> Result<Self> {
        let left = self.parsed.count.map(|_| self.times(first, END_OF_TIME).count().to_string());
        Self::read(&self.with("COUNT", left.as_deref())?.text, &self.start.clock.at(first))
    }

    /// Each time moved as far as the start is, if a rule can say that.
    pub fn moved(&self, start: &Time) -> Result<Option<Self>> {
        let shift = start.wall - self.start.wall;
        let days = start.wall.div_euclid(DAY) - self.start.wall.div_euclid(DAY);
        let turn = |names: &str| {
            let turned = names.split(',').map(|name| {
                let day = WEEKDAYS.iter().position(|day| day.eq_ignore_ascii_case(name))?;
                WEEKDAYS.get((day + days.rem_euclid(7) as usize) % 7).copied()
            });
            turned.collect::<Option<Vec<_>>>().map(|names| names.join(","))
        };
        let mut rule = Self::read(&self.text, start)?;
        if let Some(weekdays) = self.part("BYDAY").and_then(turn).filter(|_| days % 7 != 0) {
            rule = rule.with("BYDAY", Some(&weekdays))?;
            if self.parsed.interval > 1 {
                rule = rule.with("WKST", turn(self.part("WKST").unwrap_or("MO")).as_deref())?;
            }
        }
        if days != 0 && self.parsed.by_month_day.len() == 1 {
            rule = rule.with("BYMONTHDAY", Some(&Civil::from_seconds(start.wall).day.to_string()))?;
        }
        if let Some(until) = self.until() {
            // A date cannot say at what hour the rule ended, so go by its last time.
            let last = self.times(until - DAY + 1, until).last().unwrap_or(until);
            rule = rule.ending(last + shift)?;
        }
        let sample = |rule: &Self| {
            rule.times(i64::MIN, END_OF_TIME).take(200).map(|wall| wall - rule.start.wall).collect::<Vec<_>>()
        };
        Ok((sample(self) == sample(&rule)).then_some(rule))
    }

    fn part(&self, name: &str) -> Option<&str> {
        let mut parts = self.text.split(';').filter_map(|part| part.split_once('='));
        parts.find(|(own, _)| own.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    fn with(&self, name: &str, value: Option<&str>) -> Result<Self> {
        let stays =
            |part: &&str| part.split_once('=').is_some_and(|(own, _)| !own.trim().eq_ignore_ascii_case(name));
        let new = value.map(|value| format!("{name}={value}"));
        let parts: Vec<_> = self.text.split(';').filter(stays).chain(new.as_deref()).collect();
        Self::read(&parts.join(";"), &self.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_gives_the_times_that_a_walk_from_the_start_finds_in_it() {
        let start = Time::parse("20240229T090000").unwrap();
        let end = start.wall + 5 * 366 * DAY;
        for text in [
            "FREQ=YEARLY",
            "FREQ=YEARLY;COUNT=2",
            "FREQ=YEARLY;BYMONTH=1,12",
            "FREQ=YEARLY;BYMONTHDAY=1",
            "FREQ=YEARLY;BYDAY=20MO",
            "FREQ=YEARLY;BYYEARDAY=-1",
            "FREQ=YEARLY;BYWEEKNO=1;BYDAY=MO",
            "FREQ=YEARLY;BYWEEKNO=-1;BYDAY=SU",
            "FREQ=WEEKLY;BYMONTH=6;UNTIL=20260615",
            "FREQ=MONTHLY",
            "RSCALE=GREGORIAN;FREQ=YEARLY;SKIP=FORWARD",
        ] {
            let rule = Rule::read(text, &start).unwrap();
            let walk = IcalRecurExpand::new(rule.parsed.clone(), Civil::from_seconds(start.wall));
            let all: Vec<_> = walk.map(|time| time.seconds()).take_while(|wall| *wall < end).collect();
            assert!(all.len() > 1, "{text}");
            for first in (start.wall - 40 * DAY..end - 400 * DAY).step_by(2 * DAY as usize) {
                for last in [0, 9, 45, 380].map(|days| first + days * DAY) {
                    let expected = all.iter().copied().filter(|wall| (first..=last).contains(wall));
                    assert!(rule.times(first, last).eq(expected), "{text} from {first} to {last}");
                }
            }
        }
    }

    #[test]
    fn no_day_of_any_week_is_passed_over() {
        let start = Time::parse("20000101").unwrap();
        for week in 1..=53 {
            let text = format!("FREQ=YEARLY;BYWEEKNO={week};BYDAY={}", WEEKDAYS.join(","));
            let rule = Rule::read(&text, &start).unwrap();
            // The calendar repeats after 28 years.
            let days = Vec::from_iter(rule.times(start.wall, start.wall + 29 * 366 * DAY));
            assert!(days.len() >= 35 && days.iter().all(|day| rule.has_a_month_in(*day, *day)), "{text}");
        }
    }
}
