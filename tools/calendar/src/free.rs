//! The `free` tool.

use noodle::{Context, Error, Resource, Result};
use noodle_shared_agenda::{Agenda, DAY, Zone};

use crate::events::Range;

const MAX_GAPS: usize = 200;
const MAX_DAYS: i64 = 3660;

#[derive(noodle::Args, serde::Deserialize)]
pub struct Free {
    /// The calendars.
    #[noodle(resource = "calendar")]
    #[schemars(length(min = 1, max = 50))]
    calendars: Vec<Resource>,
    #[serde(flatten)]
    range: Range,
    /// The shortest time that is of use. The default is 30.
    #[schemars(range(min = 1))]
    minutes: Option<u32>,
    /// Only these hours of each day, such as `09:00-17:30`.
    #[schemars(regex(pattern = "^([01][0-9]|2[0-3]):[0-5][0-9]-(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$"))]
    hours: Option<String>,
}

#[derive(noodle::Output, serde::Serialize)]
pub struct Gaps {
    free: Vec<Gap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<String>,
    /// What could not be read, and may take up some of this time.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<String>,
}

#[derive(noodle::Output, serde::Serialize)]
struct Gap {
    start: String,
    end: String,
}

impl Free {
    pub async fn run(self, agenda: &Agenda, context: &Context) -> Result<Gaps> {
        let timezone = self.range.timezone.as_deref();
        let home = Agenda::zone(context, timezone).await?;
        let (from, to) = self.range.instants(&home)?;
        if to - from > MAX_DAYS * DAY {
            return Err(Error::new(format!("Ask for at most {MAX_DAYS} days.")));
        }
        let mut busy = self
            .hours
            .as_deref()
            .map(|hours| off_hours(hours, from, to, &home))
            .transpose()?
            .unwrap_or_default();
        let mut problems = Vec::new();
        for id in &self.calendars {
            let (times, unread) = agenda
                .open(context, id, timezone)
                .await?
                .query(move |calendar| {
                    let (found, problems) = calendar.between(from, to)?;
                    let taken =
                        found.iter().filter(|found| !found.entry.is_transparent && !found.entry.is_closed);
                    Ok((taken.map(|found| (found.start, found.end)).collect::<Vec<_>>(), problems))
                })
                .await?;
            busy.extend(times);
            problems.extend(unread);
        }
        let shortest = i64::from(self.minutes.unwrap_or(30)) * 60;
        let mut gaps = gaps(busy, from, to).filter(|(start, end)| end - start >= shortest);
        let free = gaps
            .by_ref()
            .take(MAX_GAPS)
            .map(|(start, end)| Gap { start: home.show(start), end: home.show(end) })
            .collect();
        let more =
            gaps.next().map(|(start, _)| format!("For more, call again with from={}.", home.show(start)));
        Ok(Gaps { free, more, problems })
    }
}

/// From the end of each day's hours to the start of the next day's. The hours may run past midnight.
fn off_hours(hours: &str, from: i64, to: i64, home: &Zone) -> Result<Vec<(i64, i64)>> {
    let numbers = hours.split([':', '-']).map(str::parse).collect::<Result<Vec<i64>, _>>()?;
    let [hour, minute, end_hour, end_minute] = <[i64; 4]>::try_from(numbers.as_slice())?;
    let (opens, closes) = (hour * 3600 + minute * 60, end_hour * 3600 + end_minute * 60);
    let reopens = if closes > opens { opens + DAY } else { opens };
    let days = home.wall(from).div_euclid(DAY) - 1..=home.wall(to).div_euclid(DAY);
    Ok(days.map(|day| (home.instant(day * DAY + closes), home.instant(day * DAY + reopens))).collect())
}

fn gaps(mut busy: Vec<(i64, i64)>, from: i64, to: i64) -> impl Iterator<Item = (i64, i64)> {
    busy.retain(|(start, end)| start < end && *start < to);
    busy.sort_unstable();
    busy.into_iter().chain([(to, to)]).scan(from, |free_from, (start, end)| {
        let gap = (*free_from, start);
        *free_from = end.max(*free_from);
        Some(gap)
    })
}
