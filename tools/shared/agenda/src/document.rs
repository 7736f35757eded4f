//! One `.ics` file, or one resource on a server.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap},
};

use encoding_rs::{Encoding, UTF_8};
use ical::tree::{cst::IcalItem, line::IcalLine};
use noodle::Result;

use crate::{
    Kind, Series, fail,
    part::{Part, Properties, parameter},
    series::fingerprint,
    time::Time,
    zone::{Definitions, Zones},
};

#[derive(Default)]
pub(crate) struct Document {
    pub bytes: Vec<u8>,
    pub series: Vec<Series>,
    pub zones: Zones,
    /// What is left out, and why.
    pub problems: Vec<String>,
}

impl Document {
    pub fn read(kind: Kind, bytes: Vec<u8>, known: &mut Definitions) -> Self {
        let text = utf8(&bytes);
        let (calendars, damage) = parse(&text);
        let zones = Zones::of(&calendars, known);
        let mut problems =
            Vec::from_iter(damage.map(|damage| format!("it is damaged, so items may be missing: {damage}")));

        let (mut groups, mut places) = (Vec::<(String, Vec<&Part>)>::new(), HashMap::new());
        for part in calendars
            .iter()
            .flat_map(Part::parts)
            .filter(|part| part.is(kind.component) && part.end.is_some())
        {
            let id = id_of(part);
            match places.get(&id).and_then(|place| groups.get_mut::<usize>(*place)) {
                Some((_, parts)) => parts.push(part),
                None => {
                    places.insert(id.clone(), groups.len());
                    groups.push((id, vec![part]));
                }
            }
        }
        let mut series = Vec::with_capacity(groups.len());
        for (id, parts) in groups {
            let title = || parts.iter().find_map(|part| part.text("SUMMARY")).unwrap_or_else(|| id.clone());
            match Series::read(kind, &id, &parts, &zones) {
                Ok(read) => series.push(read),
                Err(why) => problems.push(format!("the {} {:?} is left out: {why}", kind.noun, title())),
            }
        }
        // A fold may split a character, so only whole lines tell.
        let is_foreign =
            |part: &Part| part.lines().any(|line| std::str::from_utf8(&line.raw_value()).is_err());
        if std::str::from_utf8(&text).is_err() && calendars.iter().flat_map(Part::parts).any(is_foreign) {
            problems.push("it is not saved as UTF-8, so each \u{fffd} stands for another character".into());
        }
        drop(calendars);
        Self { series, zones, problems, bytes }
    }

    /// The components of one series.
    pub fn parts(&self, kind: Kind, id: &str) -> Result<Vec<Part<'static>>> {
        let text = utf8(&self.bytes);
        let (calendars, damage) = parse(&text);
        if let Some(damage) = damage {
            return fail(format!("Its file is damaged, and a person must repair it first: {damage}."));
        }
        let parts = calendars
            .iter()
            .flat_map(Part::parts)
            .filter(|part| part.is(kind.component) && id_of(part) == id);
        Ok(parts.map(|part| part.clone().into_static()).collect())
    }

    /// Its bytes with other components for one series, or `None` if nothing would be left.
    pub fn replacing(&self, kind: Kind, id: &str, parts: Vec<Part<'static>>) -> Option<Vec<u8>> {
        let text = utf8(&self.bytes);
        let (mut calendars, mut parts) = (parse(&text).0, Some(parts));
        let is_old = |item: &IcalItem| matches!(item, IcalItem::Component(part) if part.is(kind.component) && id_of(part) == id);
        for calendar in &mut calendars {
            let Some(place) = calendar.items.iter().position(is_old) else { continue };
            calendar.items.retain(|item| !is_old(item));
            let parts = parts.take().unwrap_or_default();
            let zones = definitions(&parts, |name| {
                definition(calendar, name).is_none().then(|| from_database(name))?
            });
            calendar.items.splice(
                place..place,
                zones.into_iter().chain(parts).map(|part| IcalItem::Component(part.into())),
            );
        }
        let is_empty = calendars.iter().flat_map(Part::parts).all(|part| part.is("VTIMEZONE"));
        // New lines end as the file's own do.
        let has_returns = text.contains(&b'\r');
        (!is_empty).then(|| {
            calendars.iter().flat_map(Part::to_bytes).filter(|byte| has_returns || *byte != b'\r').collect()
        })
    }

    /// A new document for one series, in which zone names mean what they do in this one.
    pub fn sibling(&self, parts: Vec<Part<'static>>) -> Vec<u8> {
        let text = utf8(&self.bytes);
        let (own, mut calendar) = (parse(&text).0, Part::v2());
        calendar.push_line(IcalLine::text("PRODID", "-//Noodle//Agenda//EN"));
        let floating = own.iter().find_map(|own| own.text("X-WR-TIMEZONE"));
        calendar.set_text("X-WR-TIMEZONE", &floating.unwrap_or_default());
        let copy = |name: &str| own.iter().find_map(|own| Some(definition(own, name)?.clone().into_static()));
        for part in
            definitions(&parts, |name| copy(name).or_else(|| from_database(name))).into_iter().chain(parts)
        {
            calendar.push_component(part);
        }
        calendar.to_bytes()
    }
}

/// Bytes stay bytes where they can, so that what is not understood is written back as it was.
fn utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != UTF_8 => encoding.decode(bytes).0.into_owned().into_bytes().into(),
        mark => bytes.get(mark.map_or(0, |(_, length)| length)..).unwrap_or_default().into(),
    }
}

/// What could be read, and what is wrong with the rest.
fn parse(text: &[u8]) -> (Vec<Part<'_>>, Option<String>) {
    let read = Part::parse_recovering(text);
    let damage = if read.calendars.iter().any(|part| part.is("VCALENDAR")) {
        let stray = || read.calendars.iter().any(|part| part.begin.is_some() && !part.is("VCALENDAR"));
        read.problems
            .first()
            .map(|problem| problem.to_string().chars().take(120).collect())
            .or_else(|| stray().then(|| "something is outside BEGIN:VCALENDAR".into()))
    } else if text.contains(&b'\r') && !text.contains(&b'\n') {
        Some("its lines end in CR alone, and need CR LF".into())
    } else {
        Some("it has no BEGIN:VCALENDAR".into())
    };
    (read.calendars, damage)
}

/// One that lacks a UID goes by its content, and gets that as its UID when it is changed.
fn id_of(part: &Part) -> String {
    part.text("UID").unwrap_or_else(|| fingerprint(&[part]))
}

/// A definition of each zone that some components name, where `find` has one.
fn definitions(parts: &[Part], find: impl Fn(&str) -> Option<Part<'static>>) -> Vec<Part<'static>> {
    let names: BTreeSet<_> =
        parts.iter().flat_map(Part::lines).filter_map(|line| parameter(line, "TZID")).collect();
    names.iter().filter_map(|name| find(name)).collect()
}

fn definition<'a>(calendar: &'a Part<'a>, name: &str) -> Option<&'a Part<'a>> {
    calendar.parts().find(|part| part.is("VTIMEZONE") && part.text("TZID").as_deref() == Some(name))
}

fn from_database(name: &str) -> Option<Part<'static>> {
    ical::tzdb::vtimezone(name, Time::now().wall)
}
