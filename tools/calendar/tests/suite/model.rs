//! Random changes to random series, beside the same changes to a plain list of their occurrences.

use jiff::{ToSpan, civil::DateTime};
use noodle::{Value, json};

use crate::Desk;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Seen {
    start: DateTime,
    end: DateTime,
    title: String,
}

fn seen(event: &Value) -> Seen {
    let time = |key: &str| event[key].as_str().unwrap().parse().unwrap();
    Seen { start: time("start"), end: time("end"), title: event["title"].as_str().unwrap().into() }
}

#[test]
fn changes_to_a_series_are_the_same_changes_to_its_occurrences() {
    let rules = [
        "FREQ=DAILY;INTERVAL=9;COUNT=9",
        "FREQ=WEEKLY;COUNT=8",
        "FREQ=WEEKLY;BYDAY=MO,TH;UNTIL=20270410",
        "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,SU;COUNT=9",
        "FREQ=WEEKLY;INTERVAL=3;WKST=SU;BYDAY=SU,MO,SA;UNTIL=20270601T000000Z",
        "FREQ=MONTHLY;BYMONTHDAY=15;COUNT=9",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..60 {
        let (desk, rule) = (Desk::new(), rules[round % rules.len()]);
        let is_all_day = round % 5 == 0;
        let text = |time: DateTime| if is_all_day { time.date().to_string() } else { time.to_string() };
        desk.call(
            "create",
            json!({"title": "a", "start": text("2027-03-15T13:00".parse().unwrap()), "repeat": rule}),
        );
        let listing = || desk.events("2027-01-01", "2028-12-31");
        let mut steps = Vec::new();
        for step in 0..6 {
            let events = listing();
            let Some(event) = random.choice(&events) else { break };
            let scope = random.choice(["this", "this", "following", "following", "all"]).unwrap();
            let is_hit = |other: &Value| {
                let (own, named) = (other["occurrence"].as_str(), event["occurrence"].as_str());
                other["id"] == event["id"]
                    && (scope == "all" || own == named || scope == "following" && own > named)
            };
            let slot = |event: &Value| {
                event["occurrence"].as_str().map_or(seen(event).start, |slot| slot.parse().unwrap())
            };
            let shift = random.i64(-2..=2).days();
            let hours = if is_all_day { 0 } else { random.i64(-1..=1) };
            let moved = |time: DateTime| time + shift + hours.hours();

            let (others, hit): (Vec<_>, Vec<_>) = events.iter().partition(|other| !is_hit(other));
            let mut expected: Vec<_> = others.into_iter().map(seen).collect();
            let (tool, arguments) = if random.u8(..4) == 0 {
                ("delete", json!({"scope": scope}))
            } else {
                expected.extend(hit.into_iter().map(|other| {
                    // One that was moved on its own stays, unless it is the one that is named.
                    let old = seen(other);
                    let start = if other == event || old.start == slot(other) {
                        moved(slot(other))
                    } else {
                        old.start
                    };
                    let title = if scope == "this" { format!("{step}") } else { old.title };
                    Seen { start, end: start + old.end.duration_since(old.start), title }
                }));
                let title = (scope == "this").then(|| format!("{step}"));
                ("update", json!({"scope": scope, "start": text(moved(slot(event))), "title": title}))
            };
            let result = desk.change_event(tool, event, arguments.clone());
            steps.push(format!("{tool} {} {arguments}: {result}", event["occurrence"]));
            let mut found: Vec<_> = listing().iter().map(seen).collect();
            found.sort();
            expected.sort();
            assert_eq!(found, expected, "{rule} {steps:#?}");
        }
    }
}
