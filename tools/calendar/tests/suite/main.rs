//! The provider behind the real broker, on folders. `tests/e2e/calendars.rs` has CalDAV, and a second opinion.
#![cfg(test)]

mod changing;
mod model;
mod races;
mod reading;

use std::path::PathBuf;

use noodle::{Value, json};
use noodle_broker::testing::TestBroker;
use noodle_tool_calendar::Calendar;

/// A bot with the calendar `work`, for an operator in Berlin.
struct Desk {
    kit: TestBroker,
    folder: tempfile::TempDir,
}

impl Desk {
    fn new() -> Self {
        let (kit, folder) = (TestBroker::new(Calendar::default()), tempfile::tempdir().unwrap());
        kit.declare("work", json!({"path": folder.path()})).assign("calendar", &["work"]);
        kit.settings(json!({"timezone": "Europe/Berlin"}));
        Self { kit, folder }
    }

    /// With `a.ics`, which has these events. A space ends a line, and `|` an event.
    fn with(events: &str) -> Self {
        let desk = Self::new();
        desk.write("a.ics", calendar(events));
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn files(&self) -> usize {
        self.folder.path().read_dir().unwrap().count()
    }

    /// The result's data, or its error as a string.
    fn call(&self, tool: &str, mut arguments: Value) -> Value {
        arguments.as_object_mut().unwrap().entry("calendar").or_insert("work".into());
        let result = self.kit.call(tool, arguments);
        result.structured_content.clone().unwrap_or_else(|| result.to_text().into())
    }

    #[track_caller]
    fn events(&self, from: &str, to: &str) -> Vec<Value> {
        let found = self.call("events", json!({"from": from, "to": to, "limit": 10_000, "full": true}));
        assert!(found["events"].is_array() && found["problems"].is_null(), "{found}");
        found["events"].as_array().unwrap().clone()
    }

    /// Each event of March and April 2027 as `start end title`, without the year and seconds.
    #[track_caller]
    fn spring(&self) -> Vec<String> {
        let time = |time: &Value| {
            time.as_str()
                .unwrap()
                .replace("2027-", "")
                .replace(":00+", "+")
                .replace("+01:00", "")
                .replace("+02:00", "s")
        };
        let line = |event: &Value| {
            format!("{} {} {}", time(&event["start"]), time(&event["end"]), event["title"].as_str().unwrap())
        };
        self.events("2027-03-01", "2027-04-30").iter().map(line).collect()
    }

    /// Calls `update` or `delete` on one of the events of [`spring`](Self::spring).
    fn change(&self, tool: &str, number: usize, arguments: Value) -> Value {
        self.change_event(tool, &self.events("2027-03-01", "2027-04-30")[number], arguments)
    }

    fn change_event(&self, tool: &str, event: &Value, mut arguments: Value) -> Value {
        for key in ["id", "version", "occurrence"] {
            arguments.as_object_mut().unwrap().entry(key).or_insert(event[key].clone());
        }
        self.call(tool, arguments)
    }
}

fn calendar(events: &str) -> String {
    let events =
        events.split('|').map(|event| format!("BEGIN:VEVENT {event} END:VEVENT ")).collect::<String>();
    format!("BEGIN:VCALENDAR VERSION:2.0 {events}END:VCALENDAR")
        .split_whitespace()
        .flat_map(|line| [line, "\r\n"])
        .collect()
}

#[track_caller]
fn says(result: &Value, words: &str) {
    assert!(result.to_string().contains(words), "expected {words:?} in {result}");
}

#[test]
fn it_is_pinned() {
    noodle_broker::assert_pinned!(bundled: noodle_tool_calendar::bundled());
}
