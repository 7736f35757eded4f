//! The lints of `noodle check`, and `noodle permissions`.

use serde_json::json;

use super::connected;
use crate::connections::stand_in::tool_of;

#[test]
fn check_has_each_lint() {
    let rule = |name: &str, least: u8| {
        format!(
            "[[rules]]\nname = '{name}'\ntools = ['s/a']\ndeny = 'has(args.text) && size(args.text) > {least}'\n"
        )
    };
    let (project, server) = connected(&(rule("long", 10) + &rule("longer", 20)));
    let mut odd = tool_of("b", &["team", "text", "log_file", "due<"]);
    odd["description"] = "".into();
    server.list(&[tool_of("a", &["team", "text"]), odd]);
    project.run("check").expect(
        0,
        &[
            "s: /log_file looks like a path but has no mark, in b",
            "s: there is no description, in b",
            "s: the parameter \"due<\" is not 1 to 64 letters",
            "no tool uses resources of the kind `repo`",
            "the rule \"longer\" decides nothing, since \"long\" applies",
            "the rule \"long\" reads `text`, which s/b also has",
        ],
    );
}

#[test]
fn permissions_is_one_row_for_each_tool_that_the_bot_gets() {
    let rules = "destructive = ['b']\n[[rules]]\nname = 'quiet'\ntools = ['s/a']\nask = 'has(args.text)'";
    let (project, _) = connected(rules);
    project.configure("[bots.idle]");
    let table = project.run("permissions --bot coder");
    let rows: Vec<_> =
        table.ok().lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for row in [
        "s/a reads team: 7, red if quiet -",
        "s/b destroys team: 7, red always -",
        "files/read reads workspace: read never -",
    ] {
        assert!(rows.contains(&row.to_owned()), "{row} is not in {rows:#?}");
    }
    let idle = project.run("permissions --bot idle --json").json();
    assert!(
        idle["tools"].as_array().unwrap().iter().all(|row| !row["tool"].as_str().unwrap().starts_with("s/"))
    );
    assert_eq!(idle["approver"], json!("operator"));
    project.run("permissions").expect(2, &["--bot"]);
}
