//! `create`, `update` and `delete`.

use std::os::unix::fs::PermissionsExt;

use noodle::json;

use crate::{
    Desk,
    reading::{APPLE, GOOGLE, OUTLOOK},
    says,
};

const WEEKLY: &str = "UID:a SUMMARY:a DTSTART;TZID=Europe/Berlin:20270315T090000 DURATION:PT1H RRULE:FREQ=WEEKLY;COUNT=3;BYDAY=MO";

/// The lines of `old` that `new` lacks.
fn lost<'a>(old: &'a str, new: &str) -> Vec<&'a str> {
    let mut rest = new.split_inclusive('\n');
    let is_kept =
        |line: &&str| rest.clone().position(|own| own == *line).and_then(|at| rest.nth(at)).is_some();
    let (_, lost): (Vec<_>, Vec<_>) = old.split_inclusive('\n').partition(is_kept);
    lost.into_iter().map(str::trim_end).collect()
}

#[test]
fn a_new_series_keeps_its_hour_and_brings_its_zone() {
    let desk = Desk::new();
    let repeat = "rrule:freq=weekly;until=20270329";
    let saved = desk.call("create", json!({"title": "a", "start": "2027-03-22T09:00", "repeat": repeat}));
    desk.call("create", json!({"title": "b", "start": "2027-03-01", "end": "2027-03-04"}));
    assert_eq!(desk.spring(), ["03-01 03-04 b", "03-22T09:00 03-22T10:00 a", "03-29T09:00s 03-29T10:00s a"]);
    let file = desk.read(&format!("{}.ics", saved["id"].as_str().unwrap()));
    assert!(
        file.contains("BEGIN:VTIMEZONE\r\nTZID:Europe/Berlin") && file.contains("UNTIL=20270329T215959Z"),
        "{file}"
    );
    assert_eq!(
        desk.change("delete", 1, json!({"version": saved["version"], "scope": "all"})),
        json!({"deleted": true})
    );
    says(&desk.change("update", 0, json!({"title": "c"})), "version");
    assert_eq!(desk.files(), 1);
    assert_eq!(desk.kit.lints(&["id"]), [""; 0]);
}

#[test]
fn an_event_in_utc_that_begins_to_repeat_keeps_its_local_hour() {
    let desk = Desk::with("DTSTART:20270322T080000Z DTEND:20270322T090000Z");
    desk.change("update", 0, json!({"repeat": "FREQ=WEEKLY;COUNT=2"}));
    assert_eq!(desk.spring(), ["03-22T09:00 03-22T10:00 ", "03-29T09:00s 03-29T10:00s "]);
}

#[test]
fn text_stays_text_in_short_lines() {
    let desk = Desk::new();
    let text = format!("a\\n;b,c:\"d\"\nEND:VEVENT\n{}", "é".repeat(400));
    let saved =
        desk.call("create", json!({"title": "x\rATTENDEE:y", "start": "2027-03-22", "description": text}));
    let event = &desk.events("2027-03-22", "2027-03-22")[0];
    assert_eq!((&event["title"], &event["description"]), (&json!("x ATTENDEE:y"), &json!(text)));
    assert!(
        desk.read(&format!("{}.ics", saved["id"].as_str().unwrap())).lines().all(|line| line.len() <= 75)
    );
    says(
        &desk.call("events", json!({"from": "2027-03-22", "to": "2027-03-22"})),
        "[Cut. Ask with full=true.]",
    );
}

#[test]
fn an_unsound_event_is_refused_with_the_reason() {
    let desk = Desk::new();
    for (start, end, repeat, words) in [
        ("2027-03-22", Some("2027-03-22"), "", "day after the last"),
        ("2027-03-22", Some("2027-03-23T10:00"), "", "both be dates"),
        ("2027-03-22T10:00", Some("2027-03-22T09:00"), "", "before `start`"),
        ("2027-03-22", None, "weekly", "no part of a rule"),
        ("2027-03-22", None, "FREQ=DAILY\nSUMMARY=x", "no part of a rule"),
        ("2027-03-22", None, "FREQ=DAILY;COUNT=2;UNTIL=20280101", "COUNT"),
        ("2027-03-22", None, "FREQ=HOURLY", "all day"),
        ("2027-03-22", None, "FREQ=WEEKLY;BYDAY=TU", "first date"),
        ("2027-03-22T20:00-08:00", None, "FREQ=WEEKLY", "Give the `timezone`"),
    ] {
        says(
            &desk.call("create", json!({"title": "a", "start": start, "end": end, "repeat": repeat})),
            words,
        );
    }
    assert_eq!(desk.files(), 0);
}

#[test]
fn each_scope_changes_its_occurrences_and_no_others() {
    let [first, second, third] =
        ["03-15T09:00 03-15T10:00 a", "03-22T09:00 03-22T10:00 a", "03-29T09:00s 03-29T10:00s a"];
    let moved = json!({"start": "2027-03-23T11:00", "title": "b"});
    for (tool, scope, mut arguments, expected) in [
        ("update", "this", moved.clone(), vec![first, "03-23T11:00 03-23T12:00 b", third]),
        (
            "update",
            "following",
            moved.clone(),
            vec![first, "03-23T11:00 03-23T12:00 b", "03-30T11:00s 03-30T12:00s b"],
        ),
        (
            "update",
            "all",
            moved,
            vec!["03-16T11:00 03-16T12:00 b", "03-23T11:00 03-23T12:00 b", "03-30T11:00s 03-30T12:00s b"],
        ),
        ("update", "this", json!({"start": "2027-03-22"}), vec![first, "03-22 03-23 a", third]),
        (
            "update",
            "all",
            json!({"start": "2027-03-22"}),
            vec!["03-15 03-16 a", "03-22 03-23 a", "03-29 03-30 a"],
        ),
        ("update", "following", json!({"repeat": ""}), vec![first, second]),
        (
            "update",
            "following",
            json!({"repeat": "FREQ=DAILY;COUNT=2"}),
            vec![first, second, "03-23T09:00 03-23T10:00 a"],
        ),
        ("delete", "this", json!({}), vec![first, third]),
        ("delete", "following", json!({}), vec![first]),
        ("delete", "all", json!({}), vec![]),
    ] {
        let desk = Desk::with(WEEKLY);
        arguments["scope"] = scope.into();
        let result = desk.change(tool, 1, arguments.clone());
        assert_eq!(desk.spring(), expected, "{tool} {arguments}: {result}");
    }
}

#[test]
fn a_change_that_is_unclear_or_would_lose_something_is_refused() {
    let monthly = "UID:a DTSTART:20270301T090000Z RRULE:FREQ=MONTHLY;BYDAY=1MO";
    let changed = format!("{WEEKLY}|UID:a RECURRENCE-ID:20270322T080000Z DTSTART:20270323T080000Z");
    let onward = changed.replace("RECURRENCE-ID", "RECURRENCE-ID;RANGE=THISANDFUTURE");
    for (events, arguments, words) in [
        (WEEKLY, json!({"title": "b"}), "Give `scope`"),
        (WEEKLY, json!({"scope": "all"}), "Nothing was given"),
        (WEEKLY, json!({"title": "b", "scope": "this", "occurrence": null}), "Give the `occurrence`"),
        (
            WEEKLY,
            json!({"title": "b", "scope": "this", "occurrence": "20270316T090000"}),
            "has no occurrence",
        ),
        (WEEKLY, json!({"title": "b", "scope": "all", "id": "../a"}), "has no event"),
        (WEEKLY, json!({"repeat": "FREQ=DAILY", "scope": "this"}), "its own `repeat`"),
        (monthly, json!({"start": "2027-03-02T10:00", "scope": "all"}), "Give `repeat` too"),
        (&changed, json!({"repeat": "FREQ=MONTHLY", "scope": "all"}), "changed on its own"),
        (&onward, json!({"start": "2027-03-15T10:00", "scope": "all"}), "would spoil"),
        (&format!("{WEEKLY} stray"), json!({"title": "b", "scope": "all"}), "damaged"),
    ] {
        let desk = Desk::with(events);
        let (before, found) =
            (desk.read("a.ics"), desk.call("events", json!({"from": "2027-03-01", "to": "2027-03-31"})));
        says(&desk.change_event("update", &found["events"][0], arguments), words);
        assert_eq!((desk.read("a.ics"), desk.files()), (before, 1));
    }
}

#[test]
fn an_update_keeps_every_other_line() {
    let zoned = "\"(UTC+01:00) Amsterdam, Berlin\":20270323T";
    let (end, start) = (format!("DTEND;TZID={zoned}150000"), format!("DTSTART;TZID={zoned}140000"));
    for (file, number, arguments, replaced, added) in [
        (GOOGLE, 3, json!({"title": "b", "scope": "this"}), vec![], "ATTENDEE;CUTYPE"),
        (
            OUTLOOK,
            3,
            json!({"title": "b", "scope": "all"}),
            vec!["SUMMARY;LANGUAGE=de:Büro"],
            "SUMMARY;LANGUAGE=de:b\r\n",
        ),
        (
            OUTLOOK,
            3,
            json!({"start": "2027-03-23T15:00", "scope": "all"}),
            vec![&end, &start],
            &format!("DTEND;TZID={zoned}160000"),
        ),
        (
            &APPLE.replace("\r\n", "\n"),
            1,
            json!({"start": "2027-03-20T12:00"}),
            vec!["DTSTART;TZID=Europe/Lisbon:20270320T100000", "DTEND;TZID=Asia/Kolkata:20270321T010000"],
            "DTEND;TZID=Asia/Kolkata:20270321T020000\n",
        ),
    ] {
        let desk = Desk::new();
        desk.write("a.ics", file);
        std::fs::set_permissions(desk.path("a.ics"), PermissionsExt::from_mode(0o640)).unwrap();
        says(&desk.change("update", number, arguments), "\"version\"");
        let new = desk.read("a.ics");
        assert_eq!(lost(file, &new), replaced, "{new}");
        assert!(new.matches(added).count() > file.matches(added).count(), "{new}");
        assert_eq!(new.contains('\r'), file.contains('\r'));
        assert_eq!(desk.path("a.ics").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}

#[test]
fn a_split_series_takes_its_zone_along() {
    let desk = Desk::new();
    desk.write("a.ics", OUTLOOK);
    desk.change("update", 4, json!({"title": "b", "scope": "following"}));
    assert_eq!(desk.spring()[3..], ["03-23T14:00 03-23T15:00 Büro", "03-30T14:00s 03-30T15:00s b"]);
}

#[test]
fn an_event_without_a_uid_or_its_series_can_be_changed() {
    let desk =
        Desk::with("DTSTART:20270301 RRULE:FREQ=DAILY;COUNT=2|UID:b RECURRENCE-ID:20270305 DTSTART:20270306");
    desk.change("update", 1, json!({"title": "b", "scope": "this"}));
    desk.change("update", 2, json!({"start": "2027-03-07", "scope": "this"}));
    assert_eq!(desk.spring(), ["03-01 03-02 ", "03-02 03-03 b", "03-07 03-08 "]);
}

#[test]
fn someone_elses_change_is_never_overwritten() {
    let desk = Desk::with(WEEKLY);
    let event = desk.events("2027-03-01", "2027-03-31").remove(1);
    let theirs = desk.read("a.ics").replace("SUMMARY:a", "SUMMARY:z");
    desk.write("a.ics", &theirs);
    says(
        &desk.change_event("update", &event, json!({"title": "b", "scope": "following"})),
        "Someone has changed it",
    );
    says(&desk.change_event("delete", &event, json!({"scope": "all"})), "Someone has changed it");
    assert_eq!((desk.read("a.ics"), desk.files()), (theirs, 1));

    // Of changes at once by several hosts, from one version, one wins, and the others leave nothing behind.
    let event = desk.events("2027-03-01", "2027-03-31").remove(1);
    let change = || {
        let host = Desk::new();
        host.kit.declare("work", json!({"path": desk.folder.path()}));
        host.change_event("update", &event, json!({"title": "b", "scope": "following"}))
    };
    let results =
        std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(change)).map(|call| call.join().unwrap()));
    assert_eq!(results.iter().filter(|result| result.is_object()).count(), 1, "{results:?}");
    assert_eq!((desk.spring().len(), desk.files()), (3, 2));
}

#[test]
fn changes_at_once_to_different_events_of_one_file_all_hold() {
    let events: Vec<_> = (1..=6).map(|day| format!("UID:{day} DTSTART:2027030{day}")).collect();
    let desk = &Desk::with(&events.join("|"));
    std::thread::scope(|scope| {
        for event in desk.events("2027-03-01", "2027-03-31") {
            scope.spawn(move || desk.change_event("update", &event, json!({"title": "b"})));
        }
    });
    assert!(desk.spring().iter().all(|event| event.ends_with(" b")), "{:?}", desk.spring());
}

#[test]
fn an_id_is_looked_up_only_in_the_calendar_that_was_named() {
    let desk = Desk::with(WEEKLY);
    desk.kit.declare("home", json!({})).assign("calendar", &["work", "home"]);
    says(&desk.change("delete", 0, json!({"calendar": "home", "scope": "all"})), "home has no event");
    assert_eq!(desk.spring().len(), 3);
}
