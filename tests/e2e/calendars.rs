//! Calendars and reminders: on a real CalDAV server, and beside independent programs.
#![cfg(all(feature = "calendar", feature = "reminders"))]

use std::{
    fs::File,
    net::TcpListener,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::harness::{Background, NOODLE, Project, Ran, installed, repository, wait_for};

const MEETING: &str = "BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:test\nBEGIN:VEVENT\nUID:weekly meeting@example.org\n\
    DTSTAMP:20270101T000000Z\nDTSTART;TZID=Europe/Berlin:20270315T090000\nDTEND;TZID=Europe/Berlin:20270315T100000\n\
    RRULE:FREQ=WEEKLY;COUNT=4\nSUMMARY:Planning & <more>\nX-ROOM;X-FLOOR=2:Blue\n\
    BEGIN:VALARM\nACTION:DISPLAY\nDESCRIPTION:Go\nTRIGGER:-PT5M\nEND:VALARM\nEND:VEVENT\nEND:VCALENDAR\n";

/// A project whose bot has the calendar `work` and the list `chores`, both in one collection on Radicale.
struct Office {
    project: Project,
    python: PathBuf,
    url: String,
    _server: Background,
}

impl Office {
    fn open() -> Option<Self> {
        let (python, project) = (installed("venv/bin/python")?, Project::new());
        project.write("../users", "ada:s3cret").write("../meeting.ics", MEETING);
        // Radicale cannot choose a port itself.
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let options = format!(
            "-m radicale --config --hosts 127.0.0.1:{port} --storage-filesystem-folder ../radicale \
             --auth-type htpasswd --auth-htpasswd-filename ../users --auth-htpasswd-encryption plain \
             --auth-delay 0 --logging-level info"
        );
        let log = File::create(project.path("../log")).unwrap();
        let mut server =
            Background(project.command(&python).args(options.split(' ')).stderr(log).spawn().unwrap());
        wait_for("Radicale", || {
            let log = project.read("../log")?;
            assert!(server.0.try_wait().unwrap().is_none(), "{log}");
            log.contains("server ready").then_some(())
        });
        let url = format!("http://127.0.0.1:{port}/ada/work/");
        let account = format!("url = '{url}'\nusername = '${{DAV_USER}}'\npassword = '${{DAV_PASSWORD}}'");
        project.configure(&format!(
            "assigned = {{ calendar = ['work'], reminder-list = ['chores'] }}\n\
             [providers.calendar]\ntimezone = 'Europe/Berlin'\n\
             [resources.calendar.work]\n{account}\n[resources.reminder-list.chores]\n{account}"
        ));
        peer(&project, &python, &["put", &url, "../meeting.ics"]).ok();
        Some(Self { project, python, url, _server: server })
    }

    fn agent(&self, password: &str, words: &[&str]) -> Ran {
        let mut command = self.project.command(NOODLE);
        Ran::of(command.env("DAV_USER", "ada").env("DAV_PASSWORD", password).args(["run", "--"]).args(words))
    }

    fn call(&self, provider: &str, tool: &str, arguments: Value) -> Ran {
        self.agent("s3cret", &["messenger", "tool", provider, tool, "--input", &arguments.to_string()])
    }

    fn events(&self) -> Value {
        let range = json!({"calendar": "work", "from": "2027-03-01", "to": "2027-04-30"});
        self.call("calendar", "events", range).json()["events"].clone()
    }

    fn change(&self, tool: &str, event: &Value, mut arguments: Value) -> Ran {
        arguments["calendar"] = "work".into();
        for key in ["id", "version", "occurrence"] {
            arguments[key] = event[key].clone();
        }
        self.call("calendar", tool, arguments)
    }

    /// What an independent client finds.
    fn seen(&self) -> Value {
        peer(&self.project, &self.python, &["get", &self.url, "2027-03-01", "2027-05-01", "Europe/Berlin"])
            .json()
    }
}

fn peer(project: &Project, python: &Path, words: &[&str]) -> Ran {
    Ran::of(project.command(python).arg(repository("tests/e2e/calendars/calendar_peer.py")).args(words))
}

/// As the peer prints them.
fn rows(events: &Value) -> Value {
    let row = |event: &Value| ["start", "end", "title"].map(|key| event[key].as_str().unwrap().to_owned());
    let mut rows: Vec<_> = events.as_array().unwrap().iter().map(row).collect();
    rows.sort();
    json!(rows)
}

#[test]
fn a_bot_moves_one_occurrence_and_another_client_sees_exactly_that() {
    let Some(office) = Office::open() else { return };
    let (before, events) = (office.seen(), office.events());
    assert_eq!((rows(&events), events.as_array().unwrap().len()), (before["events"].clone(), 4));

    office.change("update", &events[2], json!({"scope": "this", "start": "2027-03-30T14:00"})).ok();

    let (after, mut expected) = (office.seen(), before["events"].clone());
    expected[2] = json!(["2027-03-30T14:00:00+02:00", "2027-03-30T15:00:00+02:00", "Planning & <more>"]);
    assert_eq!(after["events"], expected);
    let [old, new] = [&before, &after].map(|seen| seen["texts"][0].as_str().unwrap());
    let series = &old[old.find("BEGIN:VEVENT").unwrap()..old.find("END:VEVENT").unwrap()];
    assert!(new.contains(series) && new.matches("X-ROOM;X-FLOOR=2:Blue").count() == 2, "{new}");
    assert_eq!(new.matches("BEGIN:VALARM").count(), 2);

    office.change("delete", &events[0], json!({"scope": "all"})).expect(1, &["Someone has changed it"]);
    assert_eq!(office.seen(), after);
}

#[test]
fn every_other_change_reaches_the_server_too() {
    let Some(office) = Office::open() else { return };
    office
        .change("update", &office.events()[2], json!({"scope": "following", "start": "2027-03-31T08:00"}))
        .ok();
    office.change("delete", &office.events()[0], json!({"scope": "this"})).ok();
    let new = json!({"calendar": "work", "title": "Tea", "start": "2027-03-13T16:00", "timezone": "America/New_York", "repeat": "FREQ=DAILY;COUNT=2"});
    office.call("calendar", "create", new).ok();
    let new = json!({"list": "chores", "title": "Bins", "due": "2027-03-01", "repeat": "FREQ=WEEKLY"});
    let made = &office.call("reminders", "create", new).json()["reminder"];
    let target = json!({"list": "chores", "id": made["id"], "version": made["version"]});
    office.call("reminders", "complete", target).expect(0, &["2027-03-08"]);

    let (seen, events) = (office.seen(), office.events());
    let starts: Vec<_> =
        seen["events"].as_array().unwrap().iter().map(|row| &row[0].as_str().unwrap()[5..16]).collect();
    assert_eq!(starts, ["03-13T22:00", "03-14T21:00", "03-22T09:00", "03-31T08:00", "04-07T08:00"]);
    assert_eq!(rows(&events), seen["events"]);
    assert!(seen["texts"].to_string().contains("DUE;VALUE=DATE:20270308"), "{seen}");
    office.change("delete", &events[0], json!({"scope": "all"})).expect(0, &["deleted"]);
    assert_eq!(office.events().as_array().unwrap().len(), 3);

    // The account stays in the host, and a mistake in it is named.
    assert!(!office.agent("s3cret", &["env"]).ok().contains("s3cret"));
    let list = ["messenger", "tool", "reminders", "reminders", "--list", "chores"];
    office.agent("wrong", &list).expect(1, &["401", "`password`"]);
    for (old, new, words) in
        [("/ada/work/", "/ada/", "not that of one calendar"), ("/ada/", "/ada/gone/", "404")]
    {
        office.project.write(".noodle/noodle.toml", office.project.configuration().replace(old, new));
        office.agent("s3cret", &list).expect(1, &[words]);
    }
}

#[test]
fn a_random_calendar_has_the_occurrences_that_recurring_ical_events_finds() {
    let Some(python) = installed("venv/bin/python") else { return };
    let project =
        Project::with("assigned = { calendar = ['work'] }\n[resources.calendar.work]\npath = '../../work'");
    project.write("../work/all.ics", "");
    peer(&project, &python, &["random", "../work/all.ics", "1500", "1"]).ok();
    for (from, to, zone) in [
        ("2026-10-01T12:00", "2027-04-15T12:00", "Europe/Berlin"),
        ("2032-02-20T00:00", "2032-04-10T00:00", "America/Los_Angeles"),
    ] {
        let expected = peer(&project, &python, &["events", "../work/all.ics", from, to, zone]).json();
        let found = project
            .run(&format!(
                "tool calendar events --calendar work --from {from} --to {to} --timezone {zone} --limit 10000"
            ))
            .json();
        let (found, expected) = (rows(&found["events"]), expected.as_array().unwrap());
        let found = found.as_array().unwrap();
        let only = |one: &[Value], other: &[Value]| {
            one.iter().filter(|row| !other.contains(row)).cloned().collect::<Value>()
        };
        assert!(
            found == expected && found.len() > 200,
            "only here: {}\nonly there: {}",
            only(found, expected),
            only(expected, found)
        );
    }
}

#[test]
fn the_manual_does_what_it_shows() {
    crate::docs::follow("docs/calendars.md");
}
