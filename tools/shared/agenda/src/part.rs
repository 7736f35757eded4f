//! Reads and sets the properties of one component. Every other line keeps its bytes.

use ical::tree::{
    cst::{IcalCst, IcalItem},
    leaf::IcalLeaf,
    line::IcalLine,
    param::node::IcalParamNode,
};
use noodle::Result;

use crate::{
    time::{Clock, Time},
    zone::Zones,
};

/// A component: a calendar, an event, a zone's definition.
pub(crate) type Part<'a> = IcalCst<'a>;

/// These describe a value, and so go when it does.
const ABOUT_THE_VALUE: [&str; 5] = ["ALTREP", "CHARSET", "ENCODING", "TZID", "VALUE"];

pub(crate) trait Properties<'a> {
    fn is(&self, component: &str) -> bool;
    fn parts<'s>(&'s self) -> impl Iterator<Item = &'s Part<'a>>
    where
        'a: 's;
    fn lines<'s>(&'s self) -> impl Iterator<Item = &'s IcalLine<'a>>
    where
        'a: 's;
    /// Replaces the first property of that name, whose other parameters stay, or adds it.
    fn put(&mut self, line: IcalLine<'a>);
    fn unset(&mut self, name: &str);

    fn all<'s>(&'s self, name: &str) -> impl Iterator<Item = &'s IcalLine<'a>>
    where
        'a: 's,
    {
        self.lines().filter(move |line| is_named(line, name))
    }

    fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    fn text(&self, name: &str) -> Option<String> {
        self.all(name)
            .next()
            .map(|line| line.value.decode().trim().to_owned())
            .filter(|text| !text.is_empty())
    }

    fn time(&self, name: &str, zones: &Zones) -> Result<Option<Time>> {
        self.all(name).next().map(|line| Time::read(&line.raw_value_str(), line, zones)).transpose()
    }

    /// Empty text removes the property.
    fn set_text(&mut self, name: &'static str, text: &str) {
        if text.is_empty() {
            return self.unset(name);
        }
        // The format can escape a line feed, and no other control character.
        let text =
            text.replace("\r\n", "\n").replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ");
        let mut line = IcalLine::text(name, "");
        line.value.set(&[text]);
        self.put(line);
    }

    fn set_time(&mut self, name: &'static str, time: &Time) {
        self.put(time_line(name, time));
    }
}

impl<'a> Properties<'a> for Part<'a> {
    fn is(&self, component: &str) -> bool {
        self.begin.as_ref().is_some_and(|begin| begin.raw_value_str().trim().eq_ignore_ascii_case(component))
    }

    fn parts<'s>(&'s self) -> impl Iterator<Item = &'s Part<'a>>
    where
        'a: 's,
    {
        self.items
            .iter()
            .filter_map(|item| if let IcalItem::Component(part) = item { Some(&**part) } else { None })
    }

    fn lines<'s>(&'s self) -> impl Iterator<Item = &'s IcalLine<'a>>
    where
        'a: 's,
    {
        self.items.iter().filter_map(|item| if let IcalItem::Prop(line) = item { Some(line) } else { None })
    }

    fn put(&mut self, mut line: IcalLine<'a>) {
        let old = self.items.iter_mut().find_map(|item| match item {
            IcalItem::Prop(old) if is_named(old, line.name.get()) => Some(old),
            _ => None,
        });
        let Some(old) = old else {
            self.push_line(line);
            return;
        };
        let stays = |param: &IcalParamNode| {
            !ABOUT_THE_VALUE.iter().any(|name| param.name.get().eq_ignore_ascii_case(name))
        };
        line.params.extend(old.params.drain(..).filter(stays));
        *old = line;
    }

    fn unset(&mut self, name: &str) {
        self.items.retain(|item| !matches!(item, IcalItem::Prop(line) if is_named(line, name)));
    }
}

fn is_named(line: &IcalLine, name: &str) -> bool {
    line.name.get().eq_ignore_ascii_case(name)
}

pub(crate) fn parameter(line: &IcalLine, name: &str) -> Option<String> {
    let found = line.params.iter().find(|param| param.name.get().eq_ignore_ascii_case(name))?;
    // Outlook leaves the commas in a zone's name unquoted.
    let values: Vec<_> = found.values.iter().map(IcalLeaf::get).collect();
    Some(values.join(",").trim_matches('"').to_owned())
}

pub(crate) fn time_line(name: &'static str, time: &Time) -> IcalLine<'static> {
    let mut line = IcalLine::text(name, time.written());
    match &time.clock {
        Clock::Date => line.params.push(IcalParamNode::parse("VALUE=DATE")),
        Clock::Named(zone, _) => {
            let quote = if zone.contains([',', ':', ';']) { "\"" } else { "" };
            let values = vec![IcalLeaf(format!("{quote}{zone}{quote}").into())];
            line.params.push(IcalParamNode { values, ..IcalParamNode::parse("TZID=") });
        }
        Clock::Floating(_) | Clock::Utc => {}
    }
    line
}
