//! Snapshots as files.

use noodle::json;
use noodle_broker::review::{Files, Snapshot, Style, Verdict, diff};

use crate::changes::base;

#[test]
fn the_files_do_not_depend_on_the_order_of_keys() {
    let mut reversed = base();
    let properties = reversed.0["tools"]["push"]["inputSchema"]["properties"].as_object_mut().unwrap();
    *properties = properties.clone().into_iter().rev().collect();
    assert_eq!(reversed.snapshot().files(), base().snapshot().files());
}

#[test]
fn a_file_that_is_missing_cut_short_or_newer_is_an_error_that_names_it() {
    let whole = base().snapshot().files();
    assert_eq!(
        Vec::from_iter(whole.keys()),
        ["bot.ann.json", "p/confinement.json", "p/terms.json", "p/tools.json", "setup.json"]
    );
    for (path, text) in &whole {
        let newer = text.replacen("\"version\": 2", "\"version\": 3", 1);
        let unversioned = text.replacen("\"version\": 2,", "", 1);
        for replacement in [None, Some(""), Some(&text[..text.len() / 2]), Some(&unversioned), Some(&newer)] {
            let mut files = whole.clone();
            files.remove(path);
            files.extend(replacement.map(|text| (path.clone(), text.to_owned())));
            let damage = Snapshot::read(&files).unwrap_err();
            assert_eq!((&damage.path, damage.is_newer), (path, replacement == Some(&newer)), "{damage}");
        }
    }
}

#[test]
fn the_test_kits_first_format_is_read() {
    let kit = |room: serde_json::Value| {
        let manifest =
            json!({"id": "p", "title": "P", "summary": "S", "instructions": "", "activation": "always"});
        let schema = json!({"type": "object", "properties": {"room": room}, "required": ["room"]});
        let text = json!({"manifest": manifest, "tools": [{"name": "greet", "inputSchema": schema}]});
        Snapshot::read(&Files::from([(
            "p/schemas.snap".into(),
            format!("---\nsource: a.rs\n---\n{text:#}\n"),
        )]))
        .unwrap()
    };
    let marked = kit(json!({"type": "string", "format": "noodle-resource", "noodle/kind": "room"}));
    let text = diff(&marked, &kit(json!({"type": "string"}))).render(Style::Plain);
    assert!(text.contains(r#"witness: p/greet {"room":"not-assigned"}"#), "{text}");

    // Without bots, a check may be for any name.
    let for_bots = |check: &str| kit(json!({"type": "string", "noodle/checks": [{"check": check}]}));
    let (one, two) = (for_bots(r#"bot == "ann""#), for_bots(r#"bot in ["ann", "bob"]"#));
    assert_eq!(
        [diff(&one, &two).verdict, diff(&two, &one).verdict],
        [Some(Verdict::Wider), Some(Verdict::Narrower)]
    );
}

#[test]
fn what_only_one_side_records_is_undecided() {
    let (whole, mut partial) = (base().snapshot(), base().snapshot());
    partial.setup = None;
    for report in [diff(&whole, &partial), diff(&partial, &whole)] {
        assert_eq!(report.verdict, Some(Verdict::Undecided));
        assert!(report.changes[0].what.contains("does not record bots"));
    }
}

#[test]
fn checks_that_differ_for_no_recorded_reason_are_undecided() {
    let [old, new] = ["assigned(\"repo\", args.repo)", "true"].map(|cel| {
        let mut snapshot = base().snapshot();
        snapshot.providers.get_mut("p").unwrap().checks = Some(cel.into());
        snapshot
    });
    assert_eq!(diff(&old, &new).verdict, Some(Verdict::Undecided));
}
