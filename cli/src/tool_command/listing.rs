//! The lists of providers and of tools.

use noodle::json;
use noodle_broker::Listed;
use noodle_schemas::{Tool, visible};

use crate::output::indented;

pub fn providers(command: &str, listed: &[Listed], as_json: bool) -> String {
    if as_json {
        return format!(
            "{}\n",
            json!({ "providers": listed.iter().map(|own| &own.manifest).collect::<Vec<_>>() })
        );
    }
    let rows = listed.iter().map(|own| (own.manifest.id.clone(), own.manifest.summary.as_str()));
    match listed {
        [] => "You have no tools.\n".into(),
        _ => format!("{}\nList a provider's tools with `{command} PROVIDER`.\n", table(rows.collect())),
    }
}

pub fn tools(command: &str, Listed { manifest, tools }: &Listed, as_json: bool) -> String {
    if as_json {
        let views: Vec<_> =
            tools.iter().map(|tool| Tool { name: tool.command_name(), ..tool.view().clone() }).collect();
        return format!("{}\n", json!({ "provider": manifest, "tools": views }));
    }
    let about = indented(format!("{}\n\n{}", manifest.summary, manifest.instructions).trim_end(), "");
    let rows =
        table(tools.iter().map(|tool| (tool.command_name(), tool.declared().description.as_str())).collect());
    format!("{about}\n\n{rows}\nSee a tool's flags with `{command} {} TOOL --help`.\n", manifest.id)
}

/// Names, each with the first sentence of its description.
fn table(rows: Vec<(String, &str)>) -> String {
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let row = |(name, about): &(String, &str)| {
        let first = about
            .trim_start()
            .lines()
            .next()
            .and_then(|line| line.split_inclusive(". ").next())
            .unwrap_or_default();
        format!("{name:width$}  {}\n", visible(first.trim_end()))
    };
    rows.iter().map(row).collect()
}
