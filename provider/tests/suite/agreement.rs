//! What a derived schema accepts, serde reads.

#![expect(dead_code, reason = "these types are only deserialized")]

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
};

use noodle::{Args, Resource, Value, json, schema_of};
use proptest::{
    collection,
    prelude::*,
    sample::{Index, select},
    test_runner::{RngSeed, TestRunner},
};
use serde::Deserialize;

use crate::stand_in::arguments;

#[derive(Args, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Call {
    #[noodle(resource = "repo")]
    all_repos: Vec<Resource>,
    numbers: (u8, i32, u64),
    size: Option<usize>,
    letters: BTreeSet<char>,
    options: Options,
    steps: BTreeMap<String, Step>,
    #[serde(flatten)]
    target: Target,
}

#[derive(Args, Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Options {
    depth: u32,
    ratio: f32,
    any: Value,
}

#[derive(Args, Deserialize)]
enum Step {
    Stop,
    Wait(i64),
    Then { next: Box<Self> },
}

#[derive(Args, Deserialize)]
#[serde(tag = "kind")]
enum Target {
    Nowhere,
    Page {
        #[noodle(url = "site")]
        url: String,
        port: u16,
    },
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let below: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(n, value)| (n.to_string(), value)).collect(),
        _ => Vec::new(),
    };
    below
        .into_iter()
        .flat_map(|(key, value)| pointers(value, &format!("{at}/{key}")))
        .chain([at.into()])
        .collect()
}

#[test]
fn what_the_schema_accepts_deserializes() {
    let valid = json!({
        "all-repos": ["a"], "numbers": [1, -1, 1], "size": 1, "letters": ["a"],
        "options": {"depth": 1, "ratio": 0.5, "any": []},
        "steps": {"a": "Stop", "b": {"Wait": 1}, "c": {"Then": {"next": "Stop"}}},
        "kind": "Page", "url": "https://example.com", "port": 80,
    });
    let edges = json!([
        null, true, 0, -1, 2.0, 2.5, 255, 256, 65536, i32::MAX, u32::MAX, 1_u64 << 32, i64::MIN, u64::MAX, 1e19, 1e30,
        "", "é", "ab", "Stop", "Nowhere", [], ["a", "a"], {}, {"Wait": 3.0}, {"Stop": null},
    ]);
    let validator = jsonschema::validator_for(&schema_of::<Call>()).unwrap();
    let change = (any::<Index>(), proptest::option::weighted(0.9, select(edges.as_array().unwrap().clone())));
    let accepted = Cell::new(0);
    let config = ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let outcome = TestRunner::new(config).run(&collection::vec(change, 1..3), |changes| {
        let mut value = valid.clone();
        for (place, new) in changes {
            let pointer = place.get(&pointers(&value, "")).clone();
            match (new, pointer.rsplit_once('/')) {
                (Some(new), _) => *value.pointer_mut(&pointer).unwrap() = new,
                (None, Some((parent, key))) => {
                    value.pointer_mut(parent).unwrap().as_object_mut().and_then(|parent| parent.remove(key));
                }
                (None, None) => {}
            }
        }
        if validator.is_valid(&value) {
            accepted.set(accepted.get() + 1);
            let error = arguments(value.clone()).parse::<Call>().err();
            prop_assert!(error.is_none(), "{value}: {error:?}");
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(accepted.get() > 400, "only {} were valid", accepted.get());
}
