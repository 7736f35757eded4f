//! The provider behind the real broker, on a folder.
#![cfg(test)]

use noodle::{RefusalCode, Value, json};
use noodle_broker::testing::TestBroker;
use noodle_tool_reminders::Reminders;

/// A bot with the list `home`, for an operator in Berlin.
struct Fridge {
    kit: TestBroker,
    folder: tempfile::TempDir,
}

impl Fridge {
    fn new() -> Self {
        let (kit, folder) = (TestBroker::new(Reminders::default()), tempfile::tempdir().unwrap());
        kit.declare("home", json!({"path": folder.path()})).assign("reminder-list", &["home"]);
        kit.settings(json!({"timezone": "Europe/Berlin"}));
        Self { kit, folder }
    }

    /// With another program's reminder. A space ends a line.
    fn with(lines: &str) -> Self {
        let fridge = Self::new();
        let text = format!("BEGIN:VCALENDAR BEGIN:VTODO UID:a {lines} END:VTODO END:VCALENDAR ");
        std::fs::write(fridge.folder.path().join("a.ics"), text.replace(' ', "\r\n")).unwrap();
        fridge
    }

    fn file(&self) -> String {
        std::fs::read_to_string(self.folder.path().read_dir().unwrap().next().unwrap().unwrap().path())
            .unwrap()
    }

    /// The result's data, or its text.
    fn call(&self, tool: &str, mut arguments: Value) -> Value {
        arguments["list"] = "home".into();
        let result = self.kit.call(tool, arguments);
        result.structured_content.clone().unwrap_or_else(|| result.to_text().into())
    }

    fn titles(&self, arguments: Value) -> String {
        let found = self.call("reminders", arguments);
        found["reminders"].as_array().unwrap().iter().map(|own| own["title"].as_str().unwrap()).collect()
    }

    /// Changes the first reminder, and gives it as it then is.
    fn change(&self, tool: &str, mut arguments: Value) -> Value {
        let first = &self.call("reminders", json!({"include_done": true}))["reminders"][0];
        (arguments["id"], arguments["version"]) = (first["id"].clone(), first["version"].clone());
        let result = self.call(tool, arguments);
        result.get("reminder").cloned().unwrap_or(result)
    }
}

#[test]
fn it_is_pinned() {
    noodle_broker::assert_pinned!(bundled: noodle_tool_reminders::bundled());
}

#[test]
fn open_reminders_come_by_due_date_and_then_by_priority() {
    let fridge = Fridge::new();
    for (title, due, priority) in [
        ("a", None, None),
        ("b", None, Some("low")),
        ("c", None, Some("high")),
        ("d", Some("2027-03-02"), None),
        ("e", Some("2027-03-01T23:30"), Some("medium")),
    ] {
        fridge.call("create", json!({"title": title, "due": due, "priority": priority}));
    }
    assert_eq!(fridge.titles(json!({})), "edcba");
    assert_eq!(fridge.titles(json!({"due_by": "2027-03-01"})), "e");
    let done = fridge.change("complete", json!({}));
    assert_eq!(
        [&done["due"], &done["priority"], &done["done"]],
        [&json!("2027-03-01T23:30:00+01:00"), &json!("medium"), &json!(true)]
    );
    assert_eq!(fridge.change("delete", json!({})), "Deleted.");
    fridge.change("update", json!({"priority": "none"}));
    assert_eq!(fridge.titles(json!({})), "bac");
    assert_eq!(fridge.titles(json!({"include_done": true})), "bace");
    assert_eq!(fridge.kit.lints(&["id"]), [""; 0]);
}

#[test]
fn completing_one_that_repeats_moves_it_on_until_its_rule_ends() {
    let created = Fridge::new();
    created.call("create", json!({"title": "a", "due": "2027-03-22T09:00", "repeat": "FREQ=WEEKLY;COUNT=3"}));
    assert!(created.file().contains("DTSTART;TZID=Europe/Berlin:20270322T090000"));
    let due = "DUE;TZID=Europe/Berlin:20270322T090000";
    for fridge in [
        created,
        Fridge::with(&format!("{due} RRULE:FREQ=WEEKLY;UNTIL=20270405T070000Z")),
        Fridge::with(&format!("{due} RDATE:20270329T070000Z,20270405T070000Z")),
        Fridge::with(&format!("{due} DTSTART;TZID=Europe/Berlin:20270322T080000 RRULE:FREQ=WEEKLY;COUNT=3")),
    ] {
        for (due, is_done) in [("03-29", false), ("04-05", false), ("04-05", true)] {
            let now = fridge.change("complete", json!({}));
            assert!(now["due"] == format!("2027-{due}T09:00:00+02:00") && now["done"] == is_done, "{now}");
        }
        assert_eq!(fridge.change("complete", json!({})), "That reminder is done already.");
        assert_eq!(fridge.change("update", json!({"reopen": true}))["done"], false);
    }
}

#[test]
fn occurrences_that_another_program_completed_are_passed_over() {
    let fridge = Fridge::with(
        "DTSTART:20270301 DUE:20270301 RRULE:FREQ=DAILY EXDATE:20270302 END:VTODO \
         BEGIN:VTODO UID:a RECURRENCE-ID:20270301 DUE:20270301 COMPLETED:20270301T100000Z",
    );
    assert_eq!(fridge.change("complete", json!({}))["due"], "2027-03-04");
    assert_eq!(fridge.change("update", json!({"due": "2027-03-10"}))["due"], "2027-03-10");
}

#[test]
fn a_due_date_can_be_set_moved_and_cleared_and_the_rest_stays() {
    let fridge = Fridge::with("DTSTART;VALUE=DATE:20270301 RELATED-TO:parent X-APPLE-SORT-ORDER:7");
    assert!(fridge.change("update", json!({"title": "b"}))["due"].is_null());
    assert_eq!(fridge.change("update", json!({"due": "2027-03-05"}))["due"], "2027-03-05");
    assert_eq!(fridge.change("update", json!({"due": "2027-03-09"}))["due"], "2027-03-09");
    assert!(fridge.change("update", json!({"due": ""}))["due"].is_null());
    assert!(
        fridge.file().contains("DTSTART;VALUE=DATE:20270301\r\nRELATED-TO:parent\r\nX-APPLE-SORT-ORDER:7")
    );
    assert_eq!(fridge.change("update", json!({"repeat": "FREQ=DAILY"})), "What repeats needs a `due`.");
    fridge.change("update", json!({"due": "2027-02-01T08:00", "repeat": "FREQ=WEEKLY;BYDAY=MO"}));
    assert_eq!(fridge.change("update", json!({"due": "2027-02-02T09:00"}))["repeat"], "FREQ=WEEKLY;BYDAY=TU");
    assert_eq!(
        fridge.change("update", json!({"due": ""})),
        "What repeats needs a `due`. Clear `repeat` first."
    );
    let cleared = fridge.change("update", json!({"due": "", "repeat": ""}));
    assert!(cleared["done"] == false && cleared["due"].is_null() && cleared["repeat"].is_null(), "{cleared}");
}

#[test]
fn a_repeated_call_does_not_complete_twice() {
    let fridge = Fridge::new();
    let made = &fridge.call("create", json!({"title": "a", "due": "2027-03-01", "repeat": "FREQ=DAILY"}))["reminder"];
    let target = json!({"id": made["id"], "version": made["version"]});
    assert_eq!(fridge.call("complete", target.clone())["reminder"]["due"], "2027-03-02");
    assert!(fridge.call("complete", target).as_str().unwrap().starts_with("Someone has changed it"));
}

#[test]
fn a_bot_reaches_only_its_lists_and_only_their_reminders() {
    let fridge =
        Fridge::with("SUMMARY:a END:VTODO BEGIN:VEVENT UID:b DTSTART:20270301 END:VEVENT BEGIN:VTODO UID:c");
    fridge.kit.declare("private", json!({}));
    assert_eq!(
        fridge.kit.call("lists", json!({})).structured_content.unwrap()["lists"],
        json!([{"id": "home"}])
    );
    assert_eq!(fridge.kit.refused("reminders", json!({"list": "private"})).code, RefusalCode::NotAssigned);
    fridge.change("delete", json!({}));
    fridge.change("delete", json!({}));
    assert!(!fridge.file().contains("VTODO") && fridge.file().contains("UID:b"));
}
