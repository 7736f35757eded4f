//! A tool's checks as a reviewer reads them, in snapshots and from `noodle compile`.

use noodle_policy::ToolPolicy;
use noodle_schemas::visible;

/// The tool's name, then each check's CEL under a comment that says where it came from.
pub fn checks(name: &str, policy: &ToolPolicy) -> String {
    let lines = policy.checks().map(|check| {
        let message = check.message().map(|message| format!(": {}", visible(message))).unwrap_or_default();
        format!(
            "  // {}{message}\n  {}\n",
            visible(&check.source().to_string()),
            check.cel().trim().lines().map(visible).collect::<Vec<_>>().join("\n  ")
        )
    });
    let lines: String = lines.collect();
    format!("{}\n{}", visible(name), if lines.is_empty() { "  // no checks\n" } else { &lines })
}

#[cfg(test)]
mod tests {
    use noodle_policy::{Settings, ToolSource, compile};
    use noodle_schemas::Tool;
    use serde_json::json;

    #[test]
    fn a_servers_check_cannot_move_the_cursor() {
        let checks = json!([{"check": "self != '\u{1b}[2K\u{202e}'"}]);
        let text = json!({"type": "string", "noodle/checks": checks});
        let tool = Tool::new("t", "", json!({"type": "object", "properties": {"a": text}}));
        let policies = compile(&[ToolSource::new("p", &tool)], &Settings::default()).into_result().unwrap();
        let listing = super::checks("t", &policies[0]);
        assert!(listing.ends_with("(args.a != '\\u001b[2K\\u202e')\n"), "{listing:?}");
    }
}
