//! The presets, against the tools that the real servers list.

use std::collections::BTreeSet;

use noodle_broker::review::lint;
use noodle_host::overlay::{Fits, Terms, presets};
use noodle_schemas::Tool;
use serde_json::{Value, json};

use super::stand_in::{StandIn, project_with, saved_tools, tools_of};
use crate::{
    harness::{Project, shared_tools},
    raw_client::{RawClient, refusal, text},
};

/// GitHub's parameters that its server puts into a URL or takes as a ref, a query or a global id.
const GITHUB_BY_RULE: &str =
    "base base_ref branch commentNodeID commitID expectedHeadSha from_branch ghsaId head path
    query ref resource_id sha tag threadId tree_sha workflow_id";

/// For each preset, the parameters without a mark, grouped by why they need none.
const UNMARKED: [(&str, &[&str]); 5] = [
    ("fetch", &["max_length raw start_index"]),
    (
        "filesystem",
        &[
            // Content, and settings.
            "content newText oldText dryRun head sortBy tail",
            // Matched against the names below the marked folder.
            "excludePatterns pattern",
        ],
    ),
    (
        "git",
        &[
            "branch_type context_lines max_count message",
            // Bounded by a rule.
            "base_branch branch_name contains end_timestamp not_contains revision start_timestamp target",
        ],
    ),
    (
        "github",
        &[
            GITHUB_BY_RULE,
            // Numbers and names that GitHub looks up within the repository, or its organization's fields.
            "alertNumber category commentId comment_id discussionNumber duplicate_of field_id field_name
             field_option_name findingNumber issue_number issue_type job_id labels milestone name new_name pullNumber
             related_issue_number run_id single_select_option_id type",
            // People.
            "actor assignees author login reviewers",
            // Content.
            "body color commit_message commit_title content custom_instructions date_value description inputs message
             number_value rationale text_value title value",
            // Filters and pages.
            "affects after before cveId cwes lastReadAt modified page path_filter perPage per_page published
             secret_type since sort tool_name until updated",
            // Numbers, switches and fixed words.
            "action affiliation allow_symlink_write confidence confidence_threshold delete detail direction draft
             ecosystem end_line event failed_only fields filter includeReplies isWithdrawn is_suggestion line
             maintainer_can_modify merge_method method order orderBy reaction recursive resolution return_content
             severity side startLine startSide start_line state state_reason status subjectType tail_lines",
        ],
    ),
    (
        "playwright",
        &[
            // Parts of the open page, and what is typed into them.
            "accessibleName data element endElement endTarget items key name promptText regex role startElement
             startTarget target text textGone value values",
            // Filters, labels and captions.
            "description filter isolatedContext title",
            // CSS, which a rule refuses.
            "highlight point style",
            // Numbers, switches and fixed words.
            "accept action all boxes button clickCount colorScheme contrast cursor delay deltaX deltaY depth doubleClick
             duration endX endY forcedColors fps fullPage height index level maxResults media modifiers omitBackground
             part position reducedMotion scale slowly startX startY state static submit time type width x y",
        ],
    ),
];

fn real_tools(preset: &str) -> Option<Vec<Tool>> {
    Some(
        saved_tools(&shared_tools(preset)?)
            .into_iter()
            .map(|tool| Tool::from_listed(tool).unwrap())
            .collect(),
    )
}

/// The preset on a stand-in that lists these tools. Nothing asks but the preset's own rules.
fn behind(preset: &str, tools: &[Value]) -> (Project, StandIn) {
    let allow = "[[rules]]\nname = 'all'\ntools = ['s']\nallow = 'true'";
    project_with(
        |own| StandIn::listing(own, "s", tools),
        &format!("preset = '{preset}'\nsandbox = false\n{allow}"),
    )
}

#[test]
fn every_tool_and_parameter_of_the_real_servers_is_classified() {
    assert!(presets::names().eq(UNMARKED.map(|(name, _)| name)));
    for (preset, groups) in UNMARKED {
        let Some(tools) = real_tools(preset) else { return };
        let applied = Terms::of_preset(preset).unwrap().apply(tools, &mut Fits::default());
        for (tool, why) in &applied.withheld {
            assert!(!why.contains("mark"), "{preset}/{tool}: {why}");
        }
        let mut unmarked = BTreeSet::new();
        for tool in applied.tools.iter().filter(|tool| !applied.withheld.contains_key(&tool.name)) {
            assert!(
                tool.annotations.read_only() || tool.annotations.destructive_hint.is_some(),
                "{}",
                tool.name
            );
            let overlays = &applied.connection.tools[&tool.name].overlays;
            let is_marked = |pointer| overlays.iter().any(|overlay| overlay.at.contains(pointer));
            let parameters = lint::parameters(tool);
            unmarked
                .extend(parameters.iter().filter(|own| !is_marked(&own.pointer)).map(|own| own.name.clone()));
        }
        let classified: BTreeSet<_> =
            groups.iter().flat_map(|own| own.split_whitespace()).map(String::from).collect();
        let differing: Vec<_> = unmarked.symmetric_difference(&classified).collect();
        assert!(differing.is_empty(), "{preset}: unclassified, or no longer there: {differing:?}");
    }
}

#[test]
fn each_real_server_is_recognised_as_its_own_preset_only() {
    for server in presets::names().chain(["everything", "memory", "notion", "sequential-thinking", "time"]) {
        let Some(tools) = real_tools(server) else { return };
        assert_eq!(presets::recognise(&tools), presets::names().find(|name| *name == server));
    }
}

#[test]
fn each_preset_checks_clean_with_all_its_tools_and_with_a_few() {
    for preset in presets::names() {
        let Some(tools) = shared_tools(preset).map(|path| saved_tools(&path)) else { return };
        let (project, server) = behind(preset, &tools);
        for some in std::iter::once(&tools[..]).chain(tools.chunks(12)).chain([&tools[..1]]) {
            server.list(some);
            let found = project.run("check --json").json();
            assert_eq!((&found["errors"], &found["down"]), (&json!([]), &json!({})), "{preset}");
            assert!(!found["warnings"].to_string().contains("looks like"), "{found}");
        }
    }
}

/// The least that a schema takes, with a value at `pointer` if that is not empty.
fn sample(schema: &Value, pointer: &[&str], planted: &str) -> Value {
    let schema = ["oneOf", "anyOf"].iter().find_map(|key| schema[key].get(0)).unwrap_or(schema);
    let inside = |key: &str, inner: &Value| match pointer {
        [last] if *last == key => json!(planted),
        [next, rest @ ..] if *next == key => sample(inner, rest, planted),
        _ => sample(inner, &[], planted),
    };
    let is_wanted = |key: &&String| {
        pointer.first() == Some(&key.as_str())
            || schema["required"].as_array().is_some_and(|required| required.contains(&json!(key)))
    };
    match schema["type"].as_str() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        Some("object") => {
            let keys =
                schema["properties"].as_object().into_iter().flat_map(|all| all.keys()).filter(is_wanted);
            keys.map(|key| (key.clone(), inside(key, &schema["properties"][key]))).collect()
        }
        Some("array") => json!([inside("*", &schema["items"])]),
        Some("number" | "integer") => json!(1),
        Some("boolean") => json!(true),
        _ => json!("plain"),
    }
}

#[test]
fn no_tool_of_the_github_preset_reaches_an_unassigned_repository() {
    let (Some(path), Some(tools)) = (shared_tools("github"), real_tools("github")) else { return };
    let (project, server) = behind("github", &saved_tools(&path));
    let mut client = RawClient::new(&project);
    let given = tools_of(&mut client, "s");
    let public = ["get_me", "list_global_security_advisories", "search_orgs", "search_users"];
    let mut reached = Vec::new();
    for tool in &tools {
        let (name, parameters) = (format!("s__{}", tool.name), lint::parameters(tool));
        let has = |pointer: &str| parameters.iter().any(|own| own.pointer == pointer);
        let arguments = |pointer: &str, value: &str| {
            let mut all = sample(&tool.input_schema, &pointer.split('/').skip(1).collect::<Vec<_>>(), value);
            let query = if has("/repo") { "crash label:bug" } else { "repo:Acme/api main path:src" };
            for (key, own) in [("/owner", "ACME"), ("/repo", "api"), ("/query", query)] {
                if has(key) && key != pointer {
                    all[&key[1..]] = own.into();
                }
            }
            all
        };
        let result = client.call(&name, arguments("", ""));
        if !given.contains(&tool.name) {
            assert_eq!(refusal(&result), "unknown_tool");
            continue;
        }
        if tool.name != "issue_dependency_read" {
            assert_eq!(refusal(&result), "", "{name}: {result}");
            reached.push(tool.name.clone());
        }
        for parameter in parameters.iter().filter(|own| own.is_text && !public.contains(&tool.name.as_str()))
        {
            let values: &[&str] = match parameter.name.as_str() {
                "owner" | "repo" | "related_owner" | "related_repo" => {
                    &["other", "api/../other", "api?", "..", ""]
                }
                "commentNodeID" | "threadId" => &["PRRT_other"],
                "query" => &[
                    "repo:other/api x",
                    "repo:acme/api repo:other/api",
                    "repo:acme/api\trepo:other/api",
                    "repo:acme/api label:a\nORG:other",
                    "repo:acme/api path:a\"user:other\"",
                    "repo:acme/api,other/api",
                    "repo:acme/api OR other",
                    "repo:acme/api \"a\"OR other",
                    "x OR other",
                    "x) other",
                ],
                // The server sends these in a query string or a body, where they name nothing else.
                "branch" if parameter.pointer != "/branch" => &[],
                "path" if tool.name == "push_files" => &[],
                "head" | "base" if tool.name == "list_pull_requests" => &[],
                "path" | "commitID" | "expectedHeadSha" | "ghsaId" | "resource_id" | "workflow_id" => {
                    &["../../other/x", "a/%2E%2e/other", "..%2fother", "other/..#", "other?a", "..\\other"]
                }
                name if GITHUB_BY_RULE.split_whitespace().any(|own| own == name) => {
                    &["../../../other/x", "%2e%2e/other", "other#", "other?a", "other:main"]
                }
                _ => &[],
            };
            for value in values {
                let result = client.call(&name, arguments(&parameter.pointer, value));
                let check = &result["_meta"]["noodle/refusal"]["check"];
                assert!(
                    check.is_string() && refusal(&result) != "approval_required",
                    "{name} {value}: {result}"
                );
            }
        }
        if has("/repo") {
            let mut without = arguments("", "");
            without.as_object_mut().unwrap().remove("repo");
            assert_ne!(refusal(&client.call(&name, without)), "", "{name}");
        }
    }
    let calls = server.received("tools/call");
    assert!(calls.iter().map(|call| call["params"]["name"].as_str().unwrap()).eq(&reached));
    assert!(calls.iter().all(|call| !call["params"]["arguments"].to_string().contains("other")));
    assert_eq!((given.len(), tools.len()), (94, 117));
}

#[test]
fn the_presets_let_ordinary_calls_through_and_stop_the_rest() {
    let mine = |mut more: Value| {
        (more["owner"], more["repo"]) = ("acme".into(), "api".into());
        more
    };
    let link = |owner| {
        let link = json!({"method": "add", "type": "blocking", "issue_number": 1, "related_issue_number": 2});
        let mut link = mine(link);
        (link["related_owner"], link["related_repo"]) = (json!(owner), "api".into());
        link
    };
    type Call = (&'static str, Value, &'static str);
    let table: [(&str, &[Call]); 5] = [
        (
            "github",
            &[
                (
                    "get_file_contents",
                    mine(json!({"path": "C#/a..b/[id].cs", "ref": "refs/heads/fix/a"})),
                    "",
                ),
                ("list_pull_requests", mine(json!({"head": "acme:fix"})), ""),
                ("search_issues", mine(json!({"query": "label:\"good first\" -author:me order"})), ""),
                ("issue_dependency_write", link("acme"), ""),
                ("issue_dependency_write", link("other"), "not_assigned"),
                ("issue_read", mine(json!({"method": "get_parent", "issue_number": 1})), "approval_required"),
            ],
        ),
        (
            "fetch",
            &[
                ("fetch", json!({"url": "https://example.com/a"}), ""),
                ("fetch", json!({"url": "https://example.com@other.example/"}), "not_assigned"),
            ],
        ),
        (
            "filesystem",
            &[
                ("read_multiple_files", json!({"paths": ["a", "../b"]}), "outside_workspace"),
                ("move_file", json!({"source": ".mcp.json", "destination": "a"}), "protected"),
                ("move_file", json!({"source": "a", "destination": ".git/hooks/pre-commit"}), "protected"),
            ],
        ),
        (
            "git",
            &[
                ("git_diff", json!({"repo_path": ".", "target": "main..HEAD~1"}), ""),
                ("git_diff", json!({"repo_path": ".", "target": "--output=a"}), "denied"),
                ("git_create_branch", json!({"repo_path": ".", "branch_name": "../../config"}), "denied"),
                ("git_add", json!({"repo_path": "sub", "files": ["../a"]}), ""),
                ("git_add", json!({"repo_path": "sub", "files": ["../../a"]}), "outside_workspace"),
                ("git_add", json!({"repo_path": ".", "files": [".env"]}), "hidden"),
            ],
        ),
        (
            "playwright",
            &[
                ("browser_tabs", json!({"action": "list"}), ""),
                ("browser_tabs", json!({"action": "new", "url": "https://other.example"}), "not_assigned"),
                ("browser_navigate", json!({"url": "file:///etc/passwd"}), "invalid_arguments"),
                ("browser_set_storage_state", json!({"filename": ".mcp.json"}), ""),
                ("browser_snapshot", json!({"filename": ".mcp.json"}), "protected"),
                ("browser_file_upload", json!({"paths": [".env"]}), "hidden"),
                ("browser_highlight", json!({"target": "e1", "style": "color: red"}), "denied"),
                ("browser_evaluate", json!({"function": "() => 1"}), "unknown_tool"),
            ],
        ),
    ];
    for (preset, calls) in table {
        let Some(path) = shared_tools(preset) else { return };
        let (project, _) = behind(preset, &saved_tools(&path));
        let mut client = RawClient::new(&project);
        for (tool, arguments, expected) in calls {
            let result = client.call(&format!("s__{tool}"), arguments.clone());
            assert_eq!(refusal(&result), *expected, "{tool} {arguments}: {}", text(&result));
        }
    }
}
