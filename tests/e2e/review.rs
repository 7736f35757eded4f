//! Snapshots, pins, the diff and the lints, through the program.

mod diffs;
mod guide;
mod pins;
mod reports;
mod snapshots;
mod unmarked_greeter;

use serde_json::Value;

use crate::{
    connections::stand_in::{StandIn, project_with, tool_of},
    harness::Project,
};

const TEAM_MARK: &str = "[[connections.s.marks]]\ntools = ['*']\nresource = 'team'\nat = '/team'\n";
const COMMIT: &str = "git add -A; git -c user.name=T -c user.email=t@example.com commit -qm change";

fn two_tools() -> [Value; 2] {
    ["a", "b"].map(|name| tool_of(name, &["team", "text"]))
}

/// A project whose bot has the connection `s`, with two tools that are marked.
fn connected(more: &str) -> (Project, StandIn) {
    project_with(|own| StandIn::listing(own, "s", &two_tools()), &format!("{more}\n{TEAM_MARK}"))
}

/// Replaces text in the configuration.
#[track_caller]
fn edit<'p>(project: &'p Project, old: &str, new: &str) -> &'p Project {
    assert!(project.configuration().contains(old));
    project.write(".noodle/noodle.toml", project.configuration().replace(old, new))
}
