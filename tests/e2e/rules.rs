//! Rules, through `noodle check`, `explain`, `test` and `compile`.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::harness::{Project, shared_tools};

const RULES: &str = r#"
[[rules]]
name = "no-locks"
tools = ["files/write", "files/read"]
deny = 'args.path == "Cargo.lock"'
message = "Leave the lock file to cargo."

[[rules]]
name = "whole-folders"
tools = ["files/delete"]
ask = "args.recursive"
"#;

#[test]
fn no_spelling_of_a_path_dodges_a_rule() {
    let project = Project::with(RULES);
    symlink("Cargo.lock", project.write("Cargo.lock", "").path("link")).unwrap();
    for path in ["Cargo.lock", "./x/../Cargo.lock", "link", project.path("Cargo.lock").to_str().unwrap()] {
        project
            .noodle(&["tool", "files", "read", "--path", path])
            .expect(1, &["Leave the lock file to cargo."]);
    }
}

#[test]
fn a_mistyped_rule_is_underlined_where_it_stands_in_the_file() {
    let rule = |tools: &str, condition: &str| {
        Project::with(&format!("[[rules]]\nname = 'r'\ntools = ['{tools}']\ndeny = {condition}")).run("check")
    };
    let underlined = "   | deny = 'args.pth == \"é\"'\n   |              ^^^\n";
    rule("files/read", r#"'args.pth == "é"'"#)
        .expect(2, &["noodle.toml:11", underlined, "did you mean `path`"]);
    rule("files/read", "'''\ntrue &&\n  args.path == 3'''").expect(2, &["noodle.toml:13"]);
    rule("files/read", r#""args.pth == \"a\"""#).expect(2, &["noodle.toml:11", "^^^"]);
    rule("files/read", "'args.start_line > 1'").expect(2, &["has("]);
    for condition in [
        r#"'args.path.startsWith("./db/")'"#,
        r#"'args.path == "/etc/passwd"'"#,
        r#"'args.path.glob("./*.rs")'"#,
        r#"'args.path in ["db/"]'"#,
    ] {
        rule("files/read", condition).expect(2, &["never matches"]);
    }
    rule("files/read", r#"'args.path.startsWith("db/") || args.path.endsWith("/") || args.path == "."'"#)
        .ok();
    rule("files/raed", "'true'").expect(2, &["noodle.toml:10", "files/read"]);
}

#[test]
fn explain_shows_each_check_and_calls_nothing() {
    let project = Project::with(RULES);
    let explain =
        |tool, input| project.noodle(&["explain", "--bot", "coder", "files", tool, "--input", input]);
    explain("write", r#"{"path":"./a","content":""}"#)
        .expect(0, &["allow", "mark on /path: true", "in_workspace(args.path)", "args.path = \"a\""]);
    explain("write", r#"{"path":"Cargo.lock","content":""}"#)
        .expect(1, &["deny: Leave the lock", "no-locks"]);
    explain("delete", r#"{"path":"a","recursive":"true"}"#).expect(3, &["ask", "args.recursive = true"]);
    explain("read", r#"{"path":".env"}"#).expect(1, &["hidden", "before any check"]);
    explain("read", "{").expect(2, &["not JSON"]);
    let data = project.noodle(&["explain", "--json", "files", "delete", "--input", r#"{"path":"a"}"#]).json();
    assert_eq!(
        (&data["decision"], &data["arguments"]),
        (&json!("allow"), &json!({"path": "a", "recursive": false}))
    );
    assert_eq!(data["checks"][1]["outcome"], "false");
    assert_eq!(
        (project.read("a"), project.log().len(), project.run("approvals").ok()),
        (None, 0, "No call is held.\n")
    );
}

#[test]
fn test_runs_a_table_and_names_the_rules_that_no_case_reached() {
    let project = Project::with(RULES);
    let case = |tool: &str, input: &str, rest: &str| {
        format!("[[cases]]\ntool = 'files/{tool}'\ninput = {input}\n{rest}\n")
    };
    let passing = case("read", "{ path = 'Cargo.lock' }", "expect = 'deny'\nrule = 'no-locks'")
        + &case("delete", r#"'{"path": "a", "recursive": null}'"#, "expect = 'allow'");
    project
        .write(".noodle/tests.toml", &passing)
        .run("test")
        .expect(0, &["2 passed, 0 failed", "No case reached the rule whole-folders"]);
    for (failing, words) in [
        (case("read", "{ path = 'a' }", "expect = 'deny'"), "expected deny, got allow"),
        (
            case("read", "{ path = '../a' }", "expect = 'deny'\nrule = 'no-locks'"),
            "expected deny by no-locks",
        ),
        (case("raed", "{ path = 'a' }", "expect = 'deny'"), "unknown_tool"),
        (case("read", "{ pth = 'a' }", "expect = 'deny'"), "invalid_arguments"),
    ] {
        project
            .write("t.toml", failing)
            .run("test t.toml")
            .expect(1, &["t.toml:2", words, "0 passed, 1 failed"]);
    }
    project
        .write("t.toml", case("read", "{}", "expct = 'deny'"))
        .run("test t.toml")
        .expect(2, &["did you mean `expect`"]);
    project.write("t.toml", "").run("test t.toml").expect(2, &["no [[cases]]"]);
}

#[test]
fn compile_prints_checks_and_exits_2_on_a_bad_mark() {
    let project = Project::new();
    let list = |format: &str| {
        let schema = json!({"type": "object", "required": ["b"], "properties": {"b": {"type": "string", "format": format, "noodle/kind": "browser"}}});
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "open", "description": null, "inputSchema": schema}]}}).to_string()
    };
    project
        .write("t.json", list("noodle-resource"))
        .run("compile t.json")
        .expect(0, &["open\n", "assigned(\"browser\", args.b)"]);
    project
        .write("t.json", list("noodle-resorce"))
        .run("compile t.json")
        .expect(2, &["noodle-resorce", "open"]);
    project.write("t.json", "{}").run("compile t.json").expect(2, &["no list of tools"]);
    let Some(github) = shared_tools("github") else { return };
    assert_eq!(
        project.noodle(&["compile", "--json", github.to_str().unwrap()]).json()["tools"]
            .as_array()
            .unwrap()
            .len(),
        117
    );
}
