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
            check.cel().trim().replace('\n', "\n  ")
        )
    });
    let lines: String = lines.collect();
    format!("{}\n{}", visible(name), if lines.is_empty() { "  // no checks\n" } else { &lines })
}
