//! What the operator hears of a server.

use std::collections::BTreeMap;

use noodle_broker::{Status, ToolList};
use noodle_schemas::visible;

use crate::{Problem, pins::HOW_TO_REVIEW};

/// What is known of a server, for the operator.
#[derive(Debug, Clone)]
pub struct ServerReport {
    /// The connection.
    pub name: String,
    /// Whether it has been reached.
    pub status: Status,
    /// Its tools, as it lists them.
    pub listed: ToolList,
    /// Its instructions, as it gives them.
    pub instructions: String,
    /// Why, for each tool that no bot gets.
    pub withheld: BTreeMap<String, String>,
    /// What in the configuration does not fit its tools.
    pub problems: Vec<Problem>,
    /// Why it has no pin on disk, although it should: until it has, a change between two runs goes unreviewed.
    pub lacks_pin: Option<String>,
    /// The tools that differ from its pin, and so are withheld.
    pub unreviewed: Vec<String>,
    /// Whether its instructions differ from the pinned ones, which bots keep getting.
    pub has_new_instructions: bool,
    /// Whether it lacks tools that are pinned.
    pub has_dropped_tools: bool,
}

impl ServerReport {
    /// Whether its tools are known.
    pub fn is_up(&self) -> bool {
        self.status == Status::Listed
    }

    /// Whether it differs from its pin.
    pub fn has_unreviewed(&self) -> bool {
        !self.unreviewed.is_empty() || self.has_new_instructions || self.has_dropped_tools
    }

    /// What bots do not get until it is reviewed: each as `CONNECTION/TOOL` or `CONNECTION`, with a sentence about it.
    pub fn waiting(&self) -> impl Iterator<Item = (String, String)> {
        let tools = self.unreviewed.iter().filter_map(|tool| {
            let path = format!("{}/{}", self.name, visible(tool));
            Some((path.clone(), format!("{path} is withheld: {}", self.withheld.get(tool)?)))
        });
        let instructions = format!("{} has new instructions, which are withheld: {HOW_TO_REVIEW}", self.name);
        tools.chain(self.has_new_instructions.then(|| (self.name.clone(), instructions)))
    }
}
