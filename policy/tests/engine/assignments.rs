//! Which ids an assignment covers.

use noodle_policy::{IdSet, ToolPattern};
use serde_json::json;

use crate::rig::*;

#[test]
fn a_star_is_one_plain_segment() {
    let cases = [
        ("acme/*", "acme/api", true),
        ("acme/*", "acme/", false),
        ("acme/*", "acme/a/b", false),
        ("acme/*", "acme/.", false),
        ("acme/*", "acme/..", false),
        ("acme/*", "acme/...", true),
        ("acme/*", "acme/.github", true),
        ("acme/*", "acme/*", false),
        ("acme/*", "acme/a%2Fb", false),
        ("acme/*", "acme/é", false),
        ("acme/*", "Acme/api", false),
        ("*/*", "../x", false),
        ("*/*", "a/b", true),
        ("a*a", "a", false),
        ("a*a", "aa", false),
        ("*-*-x", "a-b-c-x", true),
        ("*-*-x", "a--x", false),
        ("**", "a", false),
        ("**", "ab", true),
        ("*.example.com", "a.b.example.com", true),
        ("*.example.com", "example.com", false),
    ];
    for (pattern, id, expected) in cases {
        assert_eq!(IdSet::from_iter([pattern]).contains(id), expected, "{pattern} on {id}");
    }
}

#[test]
fn a_set_lists_its_entries_once_and_says_which_covers_an_id() {
    let ids = IdSet::from_iter(["b", "a/*", "a/x", "b", "a/*"]);
    assert_eq!((ids.entries(), ids.len(), ids.is_empty()), (vec!["a/*", "a/x", "b"], 3, false));
    assert_eq!(["a/x", "b", "c"].map(|id| ids.covering(id)), [Some("a/*"), Some("b"), None]);
    assert_eq!(ids, IdSet::from_iter(["a/x", "a/*", "b"]));
}

#[test]
fn case_is_ignored_only_for_the_kinds_that_say_so() {
    let policy = load(&json!({"type": "object"}));
    let cases = [
        ("user", "aDA", true),
        ("user", "bob", false),
        ("repo", "mine", true),
        ("repo", "Mine", false),
        ("x", "mine", false),
    ];
    for (kind, id, expected) in cases {
        assert_eq!(policy.is_assigned(kind, id, &World::default()), expected, "{kind} {id}");
    }
}

#[test]
fn tool_patterns_match_provider_and_tool_apart() {
    let cases = [
        ("github", true),
        ("*", true),
        ("git*", true),
        ("git", false),
        ("github/merge_*", true),
        ("*/*_pull_*", true),
        ("*/merge", false),
        ("github/merge_pull*l_request", false),
        ("merge_pull_request", false),
    ];
    for (pattern, expected) in cases {
        assert_eq!(ToolPattern::new(pattern).matches("github", "merge_pull_request"), expected, "{pattern}");
    }
}
