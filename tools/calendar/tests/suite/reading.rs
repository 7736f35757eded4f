//! `list`, `events` and `free`.

use noodle::{RefusalCode, json};

use crate::{Desk, calendar, says};

pub const GOOGLE: &str = include_str!("../exports/google.ics");
pub const OUTLOOK: &str = include_str!("../exports/outlook.ics");
pub const APPLE: &str = include_str!("../exports/apple.ics");

#[test]
fn exports_read_the_same_however_they_were_saved() {
    let saves: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| text.replace("\r\n", "\n").trim_end().into(),
        |text| format!("\u{feff}{text}\r\n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        // Folded inside each character of several bytes.
        |text| {
            text.bytes()
                .flat_map(|byte| if byte >= 0xc0 { vec![byte, b'\r', b'\n', b' '] } else { vec![byte] })
                .collect()
        },
    ];
    for save in saves {
        let desk = Desk::new();
        desk.write("google.ics", save(GOOGLE));
        desk.write("Two In One.ICS", save(&format!("{OUTLOOK}{APPLE}")));
        assert_eq!(
            desk.spring(),
            [
                "03-01T15:00 03-01T15:30 Stand-up",
                "03-04 03-05 Fair",
                "03-06 03-07 Fair",
                "03-10T18:00 03-10T19:00 Call",
                "03-12 03-13 Birthday",
                "03-15T16:00 03-15T17:00 West",
                "03-17T16:30 03-17T17:00 Stand-up, late",
                "03-20T11:00 03-20T20:30 Flight ✈",
                "03-22T14:00 03-22T14:30 Stand-up",
                "03-23T14:00 03-23T15:00 Büro",
                "03-29T15:00s 03-29T15:30s Stand-up",
                "03-30T14:00s 03-30T15:00s Büro",
            ]
        );
        let first = &desk.events("2027-03-01", "2027-03-01")[0];
        assert_eq!(first["description"], "First line\nSecond; line");
        assert_eq!(first["attendees"], json!(["Front desk <desk@example.org>"]));
    }
}

#[test]
fn times_follow_the_standard_where_it_is_subtle() {
    let berlin = "DTSTART;TZID=Europe/Berlin";
    for (what, event, expected) in [
        (
            "a skipped hour is read by the old offset",
            format!("{berlin}:20270327T023000 RRULE:FREQ=DAILY;COUNT=3"),
            &["03-27T02:30 03-27T02:30 ", "03-28T03:30s 03-28T03:30s ", "03-29T02:30s 03-29T02:30s "][..],
        ),
        (
            "a day is on the wall",
            format!("{berlin}:20270327T120000 DURATION:P1D"),
            &["03-27T12:00 03-28T12:00s "],
        ),
        (
            "hours are real",
            format!("{berlin}:20270327T120000 DURATION:PT24H"),
            &["03-27T12:00 03-28T13:00s "],
        ),
        (
            "an end gives each occurrence the same real length",
            format!("{berlin}:20270320T220000 DTEND:20270321T050000Z RRULE:FREQ=WEEKLY;COUNT=2"),
            &["03-20T22:00 03-21T06:00 ", "03-27T22:00 03-28T07:00s "],
        ),
        (
            "UTC has no summer",
            "DTSTART:20270327T120000Z RRULE:FREQ=DAILY;UNTIL=20270328".into(),
            &["03-27T13:00 03-27T13:00 ", "03-28T14:00s 03-28T14:00s "],
        ),
        (
            "exceptions may be on other clocks, or whole days",
            format!(
                "{berlin}:20270301T003000 RRULE:FREQ=DAILY;COUNT=4 EXDATE:20270228T233000Z,20270301T233000Z EXDATE;VALUE=DATE:20270303"
            ),
            &["03-04T00:30 03-04T00:30 "],
        ),
        (
            "an added period has its own length",
            format!(
                "{berlin}:20270101T090000 RDATE;VALUE=PERIOD:20270302T090000Z/PT2H,20270303T090000Z/20270303T093000Z"
            ),
            &["03-02T10:00 03-02T12:00 ", "03-03T10:00 03-03T10:30 "],
        ),
        (
            "a month without the day is skipped",
            "DTSTART;VALUE=DATE:20270131 RRULE:FREQ=MONTHLY".into(),
            &["03-31 04-01 "],
        ),
        (
            "an override moves in from outside the range, or out of it",
            format!(
                "UID:a {berlin}:20270205T090000 RRULE:FREQ=MONTHLY;COUNT=2|UID:a RECURRENCE-ID:20270205T080000Z {berlin}:20270320T090000|UID:a RECURRENCE-ID:20270305T080000Z {berlin}:20280101T090000"
            ),
            &["03-20T09:00 03-20T09:00 "],
        ),
        (
            "an override may be for the future too",
            format!(
                "UID:a {berlin}:20270101T090000 RRULE:FREQ=MONTHLY;COUNT=3|UID:a RECURRENCE-ID;RANGE=THISANDFUTURE:20270101T080000Z {berlin}:20270201T100000 SUMMARY:b"
            ),
            &["03-04T10:00 03-04T10:00 b", "04-01T10:00s 04-01T10:00s b"],
        ),
        (
            "the later revision holds",
            "UID:a SEQUENCE:2 DTSTART:20270302|UID:a SEQUENCE:1 DTSTART:20270301".into(),
            &["03-02 03-03 "],
        ),
        (
            "a zone may have a prefix",
            "DTSTART;TZID=/example.org/1/Asia/Tokyo:20270302T090000".into(),
            &["03-02T01:00 03-02T01:00 "],
        ),
    ] {
        assert_eq!(Desk::with(&event).spring(), expected, "{what}");
    }
    let twice =
        Desk::with(&format!("{berlin}:20271031T023000 DURATION:PT1H")).events("2027-10-31", "2027-10-31");
    assert_eq!(
        [&twice[0]["start"], &twice[0]["end"]],
        ["2027-10-31T02:30:00+02:00", "2027-10-31T02:30:00+01:00"]
    );
}

#[test]
fn a_zone_that_a_file_defines_holds_in_any_year() {
    let desk = Desk::new();
    desk.write("a.ics", OUTLOOK.replace("COUNT=2;", ""));
    for year in [2027, 2499, 2500, 2501, 7777] {
        let events = desk.events(&format!("{year}-03-23"), &format!("{year}-12-31"));
        assert!(
            events.len() >= 40
                && events.iter().all(|event| event["start"].as_str().unwrap().contains("T14:00"))
        );
    }
}

#[test]
fn a_zone_is_read_whole_or_not_at_all() {
    let desk = Desk::new();
    desk.write("a.ics", OUTLOOK.replace("\r\n", " \r\n"));
    assert_eq!(desk.spring()[3..], ["03-23T14:00 03-23T15:00 Büro", "03-30T14:00s 03-30T15:00s Büro"]);
    desk.write("a.ics", OUTLOOK.replace("TZOFFSETTO:+0200", "TZOFFSETTO:two"));
    says(&desk.call("events", json!({"from": "2027-03-01", "to": "2027-03-31"})), "no sound definition");
}

#[test]
fn floating_times_and_dates_are_the_readers() {
    let desk = Desk::with(
        "DTSTART:20270302T090000 SUMMARY:Run|DTSTART;VALUE=DATE:20270302|DTSTART:20270302T200000Z",
    );
    let found =
        desk.call("events", json!({"from": "2027-03-02", "to": "2027-03-02", "timezone": "Asia/Tokyo"}));
    let starts: Vec<_> = found["events"].as_array().unwrap().iter().map(|event| &event["start"]).collect();
    assert_eq!(starts, ["2027-03-02", "2027-03-02T09:00:00+09:00"]);
}

#[test]
fn a_range_has_its_start_and_not_its_end() {
    let desk = Desk::with(
        "DTSTART:20270302T090000Z DURATION:PT1H|DTSTART:20270302T100000Z|DTSTART:20270302T110000Z DURATION:PT1H",
    );
    assert_eq!(desk.events("2027-03-02T10:00Z", "2027-03-02 12:00").len(), 1);
    assert_eq!(desk.events("2027-03-02T09:59:59Z", "2027-03-02T11:00:01+00:00").len(), 3);
    for (from, to, zone, words) in [
        ("03/02/2027", "2027-03-02", "UTC", "Write it like"),
        ("2027-03-28T02:30", "2027-04-01", "Europe/Berlin", "clocks skip"),
        ("2027-03-03", "2027-03-02", "UTC", "later than"),
        ("2027-03-02", "2027-03-02", "Mars/Olympus", "is unknown"),
    ] {
        says(&desk.call("events", json!({"from": from, "to": to, "timezone": zone})), words);
    }
}

#[test]
fn what_is_damaged_is_named_and_hides_nothing_else() {
    let good = "DTSTART:20270302 SUMMARY:Good";
    let beside = |bad: &str| calendar(&format!("SUMMARY:Bad {bad}|{good}")).into_bytes();
    for (content, seen, words) in [
        (b"<html>".to_vec(), 1, "no BEGIN:VCALENDAR"),
        (Vec::new(), 1, "no BEGIN:VCALENDAR"),
        (calendar(good).replace('\n', "").into(), 1, "CR alone"),
        (
            calendar(&format!("{good}|{good} UID:b"))
                .replace("UID:b\r\nEND:VEVENT\r\nEND:VCALENDAR", "UI")
                .into(),
            2,
            "damaged",
        ),
        ("BEGIN:VCALENDAR\n".repeat(100_000).into(), 1, "damaged"),
        (beside(""), 2, "no DTSTART"),
        (beside("DTSTART:20270230"), 2, "is not a time"),
        (beside("DTSTART;TZID=Nowhere:20270302T090000"), 2, "is unknown"),
        (beside("DTSTART:20270302 DTEND:20270301"), 2, "ends before"),
        (beside("DTSTART:20270302 DURATION:P99999999999999W"), 2, "malformed"),
        (beside("DTSTART:20270302 RRULE:FREQ=OFTEN"), 2, "unusable"),
        (beside("DTSTART:20270302 RRULE:FREQ=YEARLY;RSCALE=HEBREW"), 2, "Gregorian"),
        (beside("DTSTART:19700101T000000Z RRULE:FREQ=SECONDLY;COUNT=4000000000"), 2, "limits"),
        (calendar(good).bytes().map(|byte| if byte == b'd' { 0xe9 } else { byte }).collect(), 2, "UTF-8"),
    ] {
        let desk = Desk::with(good);
        desk.write("b.ics", content);
        desk.write("._a.ics", "\0");
        desk.write("displayname", "Work");
        let found = desk.call("events", json!({"from": "2027-03-01", "to": "2027-03-31"}));
        assert_eq!(
            (found["events"].as_array().unwrap().len(), found["problems"].as_array().unwrap().len()),
            (seen, 1),
            "{found}"
        );
        says(&found["problems"], "work/b.ics: ");
        says(&found["problems"], words);
    }
}

#[test]
fn an_endless_rule_is_bounded_and_a_long_listing_comes_in_pages() {
    let desk = Desk::with(
        "SUMMARY:Tick DTSTART:19700101T000000Z RRULE:FREQ=SECONDLY|SUMMARY:Tea DTSTART:19700101 RRULE:FREQ=DAILY|\
         DTSTART:19700101T000000Z RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
    );
    let found = desk.call("events", json!({"from": "2027-01-01", "to": "2027-12-31"}));
    says(&found["problems"], "repeats over 10000 times");
    assert_eq!(found["more"], "There are 365. For more, call again with skip=100.");
    let found =
        desk.call("events", json!({"from": "2027-01-01", "to": "2027-12-31", "skip": 364, "search": "TEA"}));
    assert!(found["events"][0]["start"] == "2027-12-31" && found["more"].is_null(), "{found}");
    assert_eq!(desk.events("2027-01-01T12:00:00", "2027-01-01T12:00:03").len(), 4);
}

#[test]
fn a_change_to_the_folder_shows_at_once() {
    let desk = Desk::with("DTSTART:20270302 SUMMARY:a");
    for title in ["b", "c", "d"] {
        desk.write("a.ics", calendar(&format!("DTSTART:20270302 SUMMARY:{title}")));
        let long_ago = std::time::UNIX_EPOCH;
        if title == "c" {
            std::fs::File::open(desk.path("a.ics")).unwrap().set_modified(long_ago).unwrap();
        }
        assert_eq!(desk.spring(), [format!("03-02 03-03 {title}")]);
    }
    std::fs::remove_file(desk.path("a.ics")).unwrap();
    assert!(desk.spring().is_empty());
    desk.kit.declare("work", json!({"path": desk.path("missing")}));
    says(&desk.call("events", json!({"from": "2027-03-01", "to": "2027-03-31"})), "folder cannot be read");
}

#[test]
fn a_bot_sees_only_its_calendars() {
    let desk = Desk::new();
    desk.kit.declare("private", json!({}));
    let listed = desk.kit.call("list", json!({})).structured_content.unwrap();
    assert_eq!(
        (&listed["calendars"], &listed["timezone"]),
        (&json!([{"id": "work"}]), &json!("Europe/Berlin"))
    );
    let asked = json!({"calendars": ["work", "private"], "from": "2027-03-01", "to": "2027-03-01"});
    assert_eq!(desk.kit.refused("free", asked).code, RefusalCode::NotAssigned);
}

#[test]
fn free_time_is_what_no_calendar_takes() {
    let desk = Desk::with(
        "DTSTART:20270327T080000 DURATION:PT2H RRULE:FREQ=DAILY|DTSTART:20270327T083000 DURATION:PT30M|\
         DTSTART:20270327 TRANSP:TRANSPARENT|DTSTART:20270327T120000 DURATION:PT1H STATUS:CANCELLED|DTSTART:20270329",
    );
    desk.kit.declare("home", json!({})).assign("calendar", &["work", "home"]);
    desk.call("create", json!({"calendar": "home", "title": "Dentist", "start": "2027-03-28T10:20"}));
    let free = |hours: &str| {
        let asked =
            json!({"calendars": ["work", "home"], "from": "2027-03-27", "to": "2027-03-29", "hours": hours});
        let found = desk.kit.call("free", asked).structured_content.unwrap();
        let time = |time: &noodle::Value| time.as_str().unwrap()[8..16].to_owned();
        found["free"]
            .as_array()
            .unwrap()
            .iter()
            .map(|gap| time(&gap["start"]) + " " + &time(&gap["end"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(free("09:00-17:00"), ["27T10:00 27T17:00", "28T11:20 28T17:00"]);
    assert_eq!(free("22:00-06:00"), ["27T00:00 27T06:00", "27T22:00 28T06:00", "28T22:00 29T00:00"]);
    assert_eq!(free("00:00-24:00"), ["27T00:00 27T08:00", "27T10:00 28T08:00", "28T11:20 29T00:00"]);
}
